//! `nexus_read` with `afterVersion` and `waitMs`.

use serde_json::{Value as Json, json};

use crate::support::{Scratch, counter, postgres, tool};

fn after(version: u64, wait: u64) -> Json {
    json!({ "uri": "nexus://p/state", "afterVersion": version, "waitMs": wait })
}

fn a_waiter_hears_of_another_process(store: &str) {
    let scratch =
        Scratch::with(&counter(&(tool("click", "$emit('clicked', ++$state.n)") + &tool("wave", "$emit('waved')"))));
    let call = |tool: &str| scratch.run(&format!("call p.nxml {tool}{store}"), 0);
    let mut client = scratch.serve(&format!("p.nxml{store}"));
    assert_eq!(
        client.call("nexus_read", after(0, 20)),
        json!({ "success": true, "version": 0, "value": { "n": 0 }, "events": [] })
    );

    let waiting = client.begin("nexus_read", after(0, 80_000));
    client.read("state");
    call("wave");
    call("click");
    let answer = client.finish(waiting);
    assert_eq!(
        [&answer["version"], &answer["events"]],
        [&json!(1), &json!([{ "name": "waved" }, { "name": "clicked", "payload": 1 }])]
    );

    call("click");
    assert_eq!(
        client.call("nexus_read", after(1, 80_000))["events"],
        json!([{ "name": "clicked", "payload": 2 }]),
        "it came between two waits"
    );
    call("wave");
    assert_eq!(client.call("nexus_read", after(2, 0))["events"], json!([{ "name": "waved" }]), "it changed no state");
    assert_eq!(client.call("nexus_read", after(2, 0))["events"], json!([]));
    let waiting = client.begin("nexus_read", after(2, 600_000));
    assert!(client.end_input().success(), "a wait does not hold up the end");
    assert_eq!(client.finish(waiting)["version"], 2);
}

#[test]
fn a_waiter_hears_of_another_process_on_sqlite() {
    a_waiter_hears_of_another_process("");
}

#[test]
#[ignore = "needs PostgreSQL; tests/run starts one"]
fn a_waiter_hears_of_another_node() {
    a_waiter_hears_of_another_process(&postgres::new_store());
}

#[test]
fn a_waiter_that_has_missed_events_is_told() {
    let scratch = Scratch::with(&counter(&tool("click", "$emit('clicked', ++$state.n)")));
    let mut client = scratch.serve("p.nxml --memory");
    (0..300).for_each(|_| drop(client.value("click")));
    let answer = client.call("nexus_read", after(0, 0));
    assert!(answer["warnings"][0].as_str().unwrap().contains("only the latest events"));
    assert_eq!(answer["events"].as_array().unwrap().last().unwrap()["payload"], 300);
    assert_eq!(client.call("nexus_read", after(298, 0)).get("warnings"), None);
}

#[test]
fn a_waiter_is_told_of_missed_events_that_changed_no_state() {
    let scratch = Scratch::with(&counter(&tool("wave", "$emit('waved')")));
    let mut client = scratch.serve("p.nxml --memory");
    assert_eq!(client.call("nexus_read", after(0, 0)).get("warnings"), None);
    // The second time, a commit follows the events that are lost.
    for last in ["wave", "inc"] {
        (0..300).for_each(|_| drop(client.call("wave", json!({}))));
        client.call(last, json!({}));
        let answer = client.call("nexus_read", after(0, 0));
        assert!(answer["warnings"][0].as_str().unwrap().contains("only the latest events"));
    }
}
