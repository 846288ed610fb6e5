//! A server answers calls while it is still loading a large folder, and they go as they would afterwards.

use serde_json::json;

use crate::support::{Scratch, counter, eventually, panel, tool};

const PANELS: usize = 300;

fn with_id(source: &str, id: &str) -> String {
    source.replace("id=\"p\"", &format!("id=\"{id}\""))
}

fn large_folder() -> Scratch {
    let scratch = Scratch::new();
    for number in 0..PANELS {
        scratch.write(&format!("w/m{number:03}.nxml"), with_id(&counter(""), &format!("p{number}")));
    }
    scratch
}

#[test]
fn any_panel_can_be_called_first_and_lists_are_whole() {
    let scratch = large_folder();
    scratch.write("w/a.nxml", "<NexusPanel><Nonsense/></NexusPanel>");
    scratch.write("w/z.nxml", with_id(&panel(&[], &tool("inc", "return 'rival'")), "p299"));
    // From the second time on, the store knows which file has the id.
    for count in 1..=2 {
        let mut client = scratch.serve("w");
        client.initialize(json!({}));
        assert_eq!(client.value("p299__inc"), count);
        let tools = client.request("tools/list", json!({}))["result"]["tools"].take();
        let names = tools.as_array().unwrap().iter().map(|tool| tool["name"].as_str().unwrap());
        assert_eq!(names.filter(|name| name.ends_with("__inc")).count(), PANELS);
    }
    let log = scratch.log();
    assert!(
        log.matches("Nonsense").count() >= 2 && log.matches("z.nxml").count() >= 2 && !log.contains("loaded"),
        "{log}"
    );

    let mut client = scratch.serve("w");
    assert!(client.request("tools/call", json!({ "name": "p299x__inc" }))["error"].to_string().contains("p299__inc"));
    scratch.write("w/m150.nxml", with_id(&counter(&tool("new", "return 1")), "p150"));
    eventually("the edit is served", || client.has_tool("p150__new"));
}

#[test]
fn the_first_call_cannot_change_what_the_last_panel_imports() {
    let scratch = large_folder();
    let writer = format!("<Extension name='nexus.fs'/>{}", tool("write", "await $ext.fs.writeFile('z.js', '')"));
    scratch.write("w/a.nxml", with_id(&panel(&[], &writer), "a"));
    scratch.write("w/z.nxml", panel(&[], &format!("<Script>import z from './z.js'</Script>{}", tool("t", "return z"))));
    scratch.write("w/z.js", "export default 1");
    // With the engine in the cache, the call comes long before the last panel's turn.
    scratch.run("call w/m000.nxml inc", 0);
    let mut client = scratch.serve("w --allow-write w");
    assert_eq!(client.call("a__write", json!({}))["code"], "PERMISSION_DENIED");
    assert_eq!(client.value("p__t"), 1);
}

#[test]
fn the_first_call_can_be_cancelled() {
    let scratch = large_folder();
    scratch.write("w/a.nxml", counter(&tool("slow", "$state.n = 100; await $time.sleep(300)")));
    let mut client = scratch.serve("w");
    let slow = client.begin("p__slow", json!({}));
    client.cancel(slow);
    assert_eq!(client.value("p__inc"), 1);
}
