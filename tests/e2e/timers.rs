//! `<Every>`.

use serde_json::{Value as Json, json};

use crate::support::{Client, Scratch, eventually, panel};

fn ticking(body: &str) -> String {
    let tick = format!("<Tool name='tick' visibility='internal'><Handler>{body}</Handler></Tool>");
    panel(&["log:list"], &format!("<Every interval='20ms' trigger='tick'/>{tick}"))
}

fn log(client: &mut Client) -> Vec<Json> {
    client.read("state")["log"].as_array().unwrap().clone()
}

fn wait_for_more(client: &mut Client, more: usize) -> Vec<Json> {
    let seen = log(client).len();
    eventually("the timer fires", || log(client).len() >= seen + more);
    log(client).split_off(seen)
}

#[test]
fn one_process_fires_a_timer_and_another_takes_it_over() {
    let scratch = Scratch::with(&ticking("$state.log.push('first ' + $caller.name)"));
    let mut first = scratch.serve("p.nxml");
    wait_for_more(&mut first, 1);
    scratch.write("second.nxml", ticking("$state.log.push('second ' + $caller.name)"));
    let mut second = scratch.serve("second.nxml --adopt");
    assert!(wait_for_more(&mut second, 30).iter().all(|entry| entry == "first timer"));
    first.kill();
    assert_eq!(wait_for_more(&mut second, 3).last().unwrap(), "second timer");
}

#[test]
fn beats_that_fall_during_a_call_are_skipped() {
    let scratch =
        Scratch::with(&ticking("if (!$state.log.length) await $time.sleep(600); $state.log.push(Date.now())"));
    let mut client = scratch.serve("p.nxml");
    eventually("the timer fires", || log(&mut client).len() >= 12);
    let times = log(&mut client);
    // Thirty beats that had piled up would follow each other at once. A slow machine only spreads them further.
    assert!(times[11].as_u64().unwrap() - times[0].as_u64().unwrap() >= 200, "{times:?}");
}

#[test]
fn a_timer_follows_edits_and_reports_its_failures() {
    let scratch = Scratch::with(&ticking("$fail('not now')"));
    let mut client = scratch.serve("p.nxml");
    eventually("the failure is reported", || client.read("meta")["problems"].to_string().contains("not now"));
    scratch.write("p.nxml", ticking("$state.log.push(1)"));
    wait_for_more(&mut client, 2);
    assert_eq!(client.read("meta")["problems"], json!([]));
    assert_eq!(scratch.log().matches("failed: not now").count(), 1);
    assert!(client.end_input().success());
    let stopped = scratch.json("read p.nxml state");
    assert_eq!(scratch.json("read p.nxml state"), stopped, "only a server fires timers");
}

#[test]
fn edits_neither_put_a_beat_off_nor_make_it_wait_for_another_timer() {
    let stall =
        "<Every interval='10ms' trigger='stall'/><Handler name='stall'>await $time.sleep(1e6)</Handler></Logic>";
    let source = ticking("$state.log.push(1)").replace("20ms", "1s").replace("</Logic>", stall);
    let scratch = Scratch::with(&source);
    let (mut client, mut edits) = (scratch.serve("p.nxml"), 0);
    eventually("the timer fires", || {
        edits += 1;
        scratch.write("p.nxml", format!("{source}<!-- {edits} -->"));
        std::thread::sleep(std::time::Duration::from_millis(200));
        log(&mut client).len() >= 2
    });
}
