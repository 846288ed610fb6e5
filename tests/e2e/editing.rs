//! Editing, moving and copying panels that hold data.

use std::fs;

use serde_json::json;

use crate::support::{Client, Scratch, assert_fails, counter, eventually, panel, tool};

fn problems(client: &mut Client) -> String {
    client.read("meta")["problems"].to_string()
}

#[test]
fn a_save_by_renaming_is_picked_up_and_announced() {
    let scratch = Scratch::with(&counter(""));
    let mut client = scratch.serve("p.nxml");
    client.listen(json!({ "toolsListChanged": true }));
    for round in 1..=3 {
        scratch.write(".p.nxml.new", counter(&tool("round", &format!("return {round}"))));
        fs::rename(scratch.path("p.nxml"), scratch.path("p.nxml~")).unwrap();
        fs::rename(scratch.path(".p.nxml.new"), scratch.path("p.nxml")).unwrap();
        client.notice("notifications/tools/list_changed");
        assert_eq!([client.value("round"), client.value("inc")], [round; 2]);
    }
}

#[test]
fn a_call_under_way_finishes_on_the_old_code_before_its_key_is_migrated() {
    let scratch = Scratch::with(&panel(&["n:string"], &tool("set", "await $time.sleep(1000); return $state.n = '41'")));
    let mut client = scratch.serve("p.nxml");
    let slow = client.begin("set", json!({}));
    client.read("state");
    scratch.write(
        "p.nxml",
        panel(&["count:number was='n' migrate='Number($old)'"], &tool("inc", "return ++$state.count")),
    );
    eventually("the edit is loaded", || client.has_tool("inc"));
    assert_eq!((client.finish(slow)["value"].clone(), client.value("inc")), (json!("41"), json!(42)));
    let history = client.read("history");
    assert_eq!(
        Vec::from_iter(history.as_array().unwrap().iter().map(|commit| &commit["tool"])),
        ["inc", "migrate", "set"]
    );
}

#[test]
fn an_edit_that_would_lose_data_is_refused_until_it_is_mended() {
    let scratch = Scratch::with(&counter(""));
    let mut client = scratch.serve("p.nxml");
    client.value("inc");
    let edits = [
        ("n:list", "cannot hold a number"),
        ("n:list migrate='$old.a.b'", "TypeError"),
        ("n:list migrate='$old'", "result of `migrate`"),
        ("n:lsit", "INVALID_TYPE"),
    ];
    for (count, (key, words)) in edits.into_iter().enumerate() {
        scratch.write("p.nxml", panel(&[key], ""));
        eventually(words, || problems(&mut client).contains(words));
        assert_eq!(client.value("inc"), count + 2);
    }
    assert_eq!(scratch.run("check p.nxml", 1).0.matches("error").count(), 1);
    scratch.write("p.nxml", panel(&["n:list migrate='[$old]'"], ""));
    eventually("the problem is gone", || problems(&mut client) == "[]");
    assert_eq!(client.read("state"), json!({ "n": [5] }));
}

#[test]
fn a_server_whose_file_is_gone_keeps_serving() {
    let scratch = Scratch::with(&counter(""));
    let mut client = scratch.serve("p.nxml");
    client.value("inc");
    fs::remove_file(scratch.path("p.nxml")).unwrap();
    eventually("it is noticed", || problems(&mut client).contains("cannot read"));
    assert_eq!(client.value("inc"), 2);
    scratch.write("p.nxml", counter(""));
    eventually("it is back", || problems(&mut client) == "[]");
}

#[test]
fn a_workspace_follows_its_folders() {
    let scratch = Scratch::new();
    scratch.write("home/panels/a.nxml", counter(""));
    scratch.write("home/panels/b.nxml", counter(&tool("second", "return $state.n")));
    let mut client = scratch.start(scratch.command("serve"));
    assert_eq!((client.value("p__inc"), client.has_tool("p__second")), (json!(1), false));
    assert!(scratch.log().contains("b.nxml: the id `p` is taken by"), "{}", scratch.log());

    client.listen(json!({ "resourceSubscriptions": ["nexus://p/state"] }));
    fs::remove_file(scratch.path("home/panels/a.nxml")).unwrap();
    eventually("the second file is refused the state", || scratch.log().contains("--adopt"));
    fs::rename(scratch.path("home/panels/b.nxml"), scratch.path("home/panels/a.nxml")).unwrap();
    eventually("it is an edit of the first", || client.has_tool("p__second"));
    client.notice("notifications/resources/updated");
    scratch.write("home/panels/new/deep/Żółć list.NXML", counter("").replace(" id=\"p\"", ""));
    eventually("a new folder is searched", || scratch.log().contains("loaded") && scratch.log().contains("list.NXML"));
    assert_eq!(client.value("p__second"), 1);
}

#[test]
fn state_follows_a_move_or_a_copy_but_not_a_stranger() {
    let scratch = Scratch::with(&counter(""));
    scratch.json("call p.nxml inc");
    scratch.write("copy.nxml", counter("").replace('\n', "\r\n"));
    assert_eq!(scratch.json("call copy.nxml inc")["value"], 2);

    scratch.write("copy.nxml", counter(&tool("more", "1")));
    let refusal = scratch.refusal("export copy.nxml");
    assert!(["p.nxml", "copy.nxml", "--adopt", "NEXUS_HOME"].iter().all(|words| refusal.contains(words)), "{refusal}");
    scratch.write("misfit.nxml", panel(&["n:string"], ""));
    scratch.refusal("read misfit.nxml state --adopt");
    assert_eq!(scratch.json("call p.nxml inc")["value"], 3, "a file that did not load took nothing over");

    fs::remove_file(scratch.path("p.nxml")).unwrap();
    assert!(scratch.refusal("call copy.nxml inc").contains("--adopt"), "the owner's leaving gives a stranger nothing");
    scratch.write("moved.nxml", counter(""));
    assert_eq!(scratch.json("call moved.nxml inc")["value"], 4);
    assert_eq!(scratch.json("call copy.nxml inc --adopt")["value"], 5);
}

#[test]
fn processes_with_different_versions_of_a_panel_leave_each_other_whole() {
    let old =
        panel(&["n:number", "age:string"], &(tool("inc", "return ++$state.n") + &tool("setAge", "$state.age = '41'")));
    let scratch = Scratch::with(&old);
    let mut old = scratch.serve("p.nxml");
    old.value("setAge");
    scratch.write(
        "new.nxml",
        panel(
            &["age:number migrate='Number($old)'", "tags:list"],
            &tool("grow", "$state.age++; $state.tags.push('x')"),
        ),
    );
    scratch.json("call new.nxml grow --adopt");

    assert_eq!(old.value("inc"), 1);
    assert_fails(&old.call("setAge", json!({})), "STATE_ERROR", "`age`");
    assert!(problems(&mut old).contains("`age`"));
    assert_eq!(scratch.json("export new.nxml")["state"], json!({ "age": 42, "tags": ["x"], "n": 1 }));
}

#[test]
fn a_renamed_key_is_not_started_anew_by_a_process_that_lags_and_comes_back_with_its_name() {
    let scratch = Scratch::with(&counter(""));
    let mut old = scratch.serve("p.nxml");
    old.value("inc");
    scratch.write("new.nxml", panel(&["count:number was='n' default='1'"], ""));
    assert_eq!(scratch.json("read new.nxml state --adopt"), json!({ "count": 1 }));
    assert_fails(&old.call("inc", json!({})), "STATE_ERROR", "`count`");
    scratch.write("new.nxml", panel(&["count:number default='9'"], ""));
    assert_eq!(scratch.json("read new.nxml state"), json!({ "count": 1 }));
    assert_eq!(scratch.json("call p.nxml inc --adopt")["value"], 2);
}

#[test]
fn a_running_process_does_not_convert_what_another_version_wrote() {
    let scratch = Scratch::with(&panel(&["n:number migrate='0'"], &tool("inc", "$state.n++")));
    let mut old = scratch.serve("p.nxml");
    old.value("inc");
    scratch.write("new.nxml", panel(&["n:string migrate='`was ${$old}`'"], ""));
    scratch.json("read new.nxml state --adopt");
    assert_eq!(old.read("state"), json!({ "n": "was 1" }));
}

#[test]
fn calls_keep_their_order_through_an_edit_that_migrates() {
    let source = |key: &str| {
        panel(
            &[key, "log:list"],
            &(tool("add", "$state.log.push(x); $state.n = $state.n")
                + &tool("slow", "$state.n = 1; await $time.sleep(500)")),
        )
    };
    let scratch = Scratch::with(&source("n:number"));
    let mut client = scratch.serve("p.nxml");
    client.begin("slow", json!({}));
    client.read("state");
    scratch.write("p.nxml", source("n:string migrate='String($old)'"));
    let mut sent = 0;
    eventually("the key is migrated", || {
        for _ in 0..5 {
            client.begin("add", json!({ "x": sent }));
            sent += 1;
        }
        client.read("state")["n"] == "1"
    });
    client.call("add", json!({ "x": sent }));
    assert_eq!(client.read("state")["log"], json!(Vec::from_iter(0..=sent)));
}
