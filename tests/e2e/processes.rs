//! Several processes on one home.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use serde_json::json;

use crate::support::{Client, Scratch, assert_fails, counter, eventually, panel, tool};

fn stall(scratch: &Scratch, client: &mut Client, tool: &str) -> u64 {
    let stalled = client.begin(tool, json!({}));
    eventually("the call holds the lease", || scratch.has_lease_for("stall"));
    stalled
}

#[test]
fn processes_that_start_together_mount_once_and_lose_no_update() {
    let scratch = Scratch::with(&counter(
        "<Lifecycle on='mount'><Handler>await $time.sleep(20); $state.n += 100</Handler></Lifecycle>",
    ));
    let mut seen: Vec<u64> = thread::scope(|scope| {
        let calls = [(); 8].map(|()| scope.spawn(|| scratch.json("call p.nxml inc")["value"].as_u64().unwrap()));
        calls.map(|call| call.join().unwrap()).into()
    });
    seen.sort_unstable();
    assert_eq!(seen, Vec::from_iter(101..=108));
}

#[test]
fn what_one_process_answered_the_other_reads_and_announces() {
    let source = counter(&tool("get", "return $state.n"))
        .replace("</Data>", "<Computed name='twice' value='$state.n * 2'/></Data>");
    let scratch = Scratch::with(&source);
    let (mut writer, mut reader) = (scratch.serve("p.nxml"), scratch.serve("p.nxml"));
    reader.listen(json!({ "resourceSubscriptions": ["nexus://p/computed"] }));
    writer.value("inc");
    assert_eq!(reader.notice("notifications/resources/updated")["params"]["uri"], "nexus://p/computed");
    for n in 2..20 {
        writer.value("inc");
        assert_eq!(reader.value("get"), n * 2 - 2);
        assert_eq!(reader.value("inc"), n * 2 - 1);
        assert_eq!(writer.read("computed")["twice"], n * 4 - 2);
    }
}

#[test]
fn a_slow_call_holds_up_only_writers_of_its_keys_and_its_death_frees_them() {
    let scratch = Scratch::new();
    let stalling = ("stall", "$state.a = 9; await $time.sleep(1e6)");
    let tools = [stalling, ("incA", "return ++$state.a"), ("incB", "return ++$state.b"), ("getA", "return $state.a")];
    scratch.write("w/p.nxml", panel(&["a:number", "b:number"], &tools.map(|(name, body)| tool(name, body)).concat()));
    scratch.write("w/q.nxml", counter("").replace("id=\"p\"", "id=\"q\""));
    let mut holder = scratch.serve("w");
    stall(&scratch, &mut holder, "p__stall");

    let mut patient = scratch.serve("w");
    assert_eq!([patient.value("q__inc"), patient.value("p__getA"), patient.value("p__incB")], [1, 0, 1]);
    let waiting = patient.begin("p__incA", json!({}));
    scratch.write("home/config.toml", "[limits]\nlease_ms = 200");
    assert_fails(&scratch.serve("w").call("p__incA", json!({})), "BUSY", "`stall`");
    assert_eq!([holder.value("p__incB"), holder.value("p__incB")], [2, 3], "the holder's other calls go ahead");

    assert!(!patient.has_replied(waiting));
    holder.kill();
    assert_eq!((patient.finish(waiting)["value"].clone(), patient.value("p__getA")), (json!(1), json!(1)));
}

#[test]
fn a_process_that_is_never_idle_still_gives_way() {
    let scratch = Scratch::with(&counter(&tool("nap", "await $time.sleep(2); return ++$state.n")));
    let is_done = AtomicBool::new(false);
    thread::scope(|scope| {
        scope.spawn(|| {
            let mut busy = scratch.serve("p.nxml");
            let mut open: std::collections::VecDeque<u64> = (0..20).map(|_| busy.begin("nap", json!({}))).collect();
            while !is_done.load(Ordering::Relaxed) {
                open.push_back(busy.begin("nap", json!({})));
                assert_eq!(busy.finish(open.pop_front().unwrap())["success"], true);
            }
        });
        let mut other = scratch.serve("p.nxml");
        eventually("the load has begun", || other.read("state")["n"].as_u64() > Some(5));
        let results = [(); 10].map(|()| other.call("inc", json!({}))["success"].clone());
        is_done.store(true, Ordering::Relaxed);
        assert_eq!(results, [true; 10]);
    });
}

#[test]
fn a_process_that_is_stuck_in_a_commit_holds_others_for_lease_ms() {
    let scratch = Scratch::with(&counter(""));
    scratch.write("home/config.toml", "[limits]\nlease_ms = 300");
    let mut client = scratch.serve("p.nxml");
    client.value("inc");
    let stuck = rusqlite::Connection::open(scratch.path("home/state.db")).unwrap();
    stuck.execute_batch("BEGIN IMMEDIATE").unwrap();
    assert_fails(&client.call("inc", json!({})), "BUSY", "another process");
    drop(stuck);
    assert_eq!(client.value("inc"), 2);
}
