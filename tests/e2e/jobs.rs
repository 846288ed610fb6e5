//! `$jobs`, and `<Every cron>`.

use std::sync::{Arc, Barrier};
use std::time::Duration;

use serde_json::{Value as Json, json};

use crate::support::{Client, Mock, Scratch, assert_fails, eventually, panel, postgres, tool, with_tests};

const HOUR: u64 = 3_600_000;

/// `queue` takes the arguments of `$jobs.run`, and `note` logs who ran it.
fn source(more: &str) -> String {
    let tools = [
        tool("queue", "return $jobs.run(...x)"),
        tool("cancel", "return $jobs.cancel(x)"),
        tool("note", "$state.log.push([x, $caller.name, $job?.attempt ?? null])"),
        tool("flaky", "if ($job.attempt < x) throw new Error('down'); $state.log.push($job.attempt)"),
        tool("refuse", "$fail('never')"),
    ];
    panel(&["log:list"], &(tools.concat() + more))
}

fn queue(client: &mut Client, call: Json) -> String {
    let result = client.call("queue", json!({ "x": call }));
    result["value"].as_str().unwrap_or_else(|| panic!("{result}")).into()
}

fn listed(jobs: &Json, field: &str) -> Json {
    jobs.as_array().unwrap().iter().map(|job| job[field].clone()).collect()
}

fn passes(source: &str, tests: &[&str]) {
    Scratch::with(&with_tests(source, tests)).run("test p.nxml", 0);
}

#[test]
fn a_failure_is_retried_after_pauses_that_double_up_to_an_hour() {
    passes(
        &source(""),
        &[
            "await $tools.queue({x: ['flaky', {x: 4}]});
             await $fake.elapse(6900); $assert.equal($state.log, []);
             await $fake.elapse(200); $assert.equal([$state.log, $fake.jobs()], [[4], []])",
            "await $tools.queue({x: ['flaky', {x: 99}]});
             await $fake.elapse((4095 + 7 * 3600 - 1) * 1000); $assert.equal($fake.jobs().map(job => [job.status, job.attempt]), [['waiting', 19]]);
             await $fake.elapse(2000); $assert.equal($fake.jobs().map(job => [job.status, job.attempt]), [['failed', 20]])",
            "await $tools.queue({x: ['refuse']}); await $tools.queue({x: ['flaky', {x: 9}, {attempts: 2}]});
             await $fake.elapse(60000); $assert.equal($fake.jobs().map(job => [job.status, job.attempt]), [['failed', 1], ['failed', 2]])",
        ],
    );
}

#[test]
fn a_job_is_listed_once_while_it_moves_between_queues() {
    let scratch = Scratch::with(&source(&tool("again", "$jobs.run('again', {})")));
    let mut client = scratch.serve("p.nxml");
    client.value("again");
    for _ in 0..200 {
        assert_eq!(listed(&client.read("jobs"), "tool"), json!(["again"]));
    }
}

#[test]
fn a_test_reaches_a_deadline_to_the_millisecond() {
    let logic = "<Tool name='start'><Handler>$state.end = Date.now() + 5000; $jobs.run('ring', {}, {at: $state.end, key: 'k'})</Handler></Tool>
        <Tool name='ring'><Handler>$state.end = null</Handler></Tool>";
    let source = panel(&["end:number"], logic)
        .replace("</Logic>", "</Logic><View><Text>{$state.end - Date.now()} left</Text></View>");
    passes(
        &source,
        &["for (let n = 0; n < 3; n++) await $tools.start(); $assert.ok($view.text().includes('\\n5000 left'));
           await $fake.elapse(4999); $assert.ok($view.text().includes('\\n1 left'));
           await $fake.elapse(1); $assert.equal($state.end, null)"],
    );
}

#[test]
fn jobs_run_by_their_times_and_a_key_keeps_the_latest() {
    passes(
        &source("<Every cron='0 9 * * *' trigger='note'/>"),
        &[
            "for (const [x, options] of [[1, {after: 30}], [2, {key: 'k'}], [3, {at: Date.now() + 20}], [4, {key: 'k', after: 40}], [5, {}]])
               await $tools.queue({x: ['note', {x}, options]});
             await $fake.elapse(100); $assert.equal($state.log.map(([x]) => x), [5, 3, 1, 4])",
            "await $fake.elapse(3 * 86400000); $assert.equal($state.log, Array(3).fill([null, 'timer', 1]))",
        ],
    );
}

#[test]
fn a_mistake_in_queueing_fails_the_call_that_made_it() {
    let scratch = Scratch::with(&source("<Tool name='typed'><Arg name='n' type='number'/><Handler>n</Handler></Tool>"));
    let mut client = scratch.serve("p.nxml");
    for (call, words) in [
        (json!(["noet"]), "did you mean `note`"),
        (json!(["typed", { "n": "many" }]), "`n`"),
        (json!(["note", {}, { "delay": 5 }]), "no option `delay`"),
        (json!(["note", {}, { "at": 1_900_000_000 }]), "milliseconds since 1970"),
        (json!(["note", {}, { "at": "soon" }]), "`at` must be"),
        (json!(["note", {}, { "at": 8.64e15 }]), "to the end of the year 9999"),
        (json!(["note", {}, { "after": 1e15 }]), "before the year 10000"),
        (json!(["note", {}, { "attempts": 0 }]), "from 1"),
    ] {
        assert_fails(&client.call("queue", json!({ "x": call })), "EXECUTION_ERROR", words);
    }
    assert_eq!(client.read("jobs"), json!([]));
}

#[test]
fn history_and_exports_cover_jobs() {
    let scratch = Scratch::with(&source(""));
    let mut client = scratch.serve("p.nxml");
    let later = |client: &mut Client, x: u32| queue(client, json!(["note", { "x": x }, { "after": HOUR, "key": "k" }]));
    let ids = || listed(&scratch.json("jobs list p.nxml --json"), "id");
    let (first, second) = (later(&mut client, 1), later(&mut client, 2));
    assert_eq!(ids(), json!([second]));
    client.call("nexus_undo", json!({ "panel": "p" }));
    assert_eq!(ids(), json!([first]), "the undo brings back the job that was replaced");
    let dry = client.call("nexus_call", json!({ "tool": "queue", "arguments": { "x": ["note"] }, "dryRun": true }));
    assert_eq!((listed(&dry["jobs"], "tool"), ids()), (json!(["note"]), json!([first])));

    scratch.write("dump.json", scratch.run("export p.nxml", 0).0);
    scratch.run("restore p.nxml 0", 0);
    assert_eq!(ids(), json!([]));
    scratch.run("import p.nxml dump.json", 0);
    assert_eq!(ids(), json!([first]));
    scratch.run(&format!("jobs retry p.nxml {first}"), 0);
    eventually("the job runs", || client.read("state")["log"] == json!([[1, "mcp", 1]]));
    later(&mut client, 3);
    scratch.run("reset p.nxml --yes", 0);
    assert_eq!(ids(), json!([]));
    assert!(scratch.refusal("jobs cancel p.nxml nothing").contains("there is no job `nothing`"));
}

#[test]
fn a_job_whose_tool_is_gone_fails_and_runs_once_that_is_back() {
    let scratch = Scratch::with(&source(&tool("extra", "$state.log.push('ran')")));
    let id = scratch.json(r#"call p.nxml queue x=["extra"]"#)["value"].as_str().unwrap().to_owned();
    scratch.write("p.nxml", panel(&["log:list"], ""));
    let mut client = scratch.serve("p.nxml");
    eventually("it fails", || client.read("jobs")[0]["status"] == "failed");
    assert!(scratch.run("jobs list p.nxml", 0).0.contains("no longer has the tool `extra`"));
    scratch.write("p.nxml", source(&tool("extra", "$state.log.push('ran')")));
    eventually("the edit is loaded", || client.has_tool("extra"));
    scratch.run(&format!("jobs retry p.nxml {id}"), 0);
    eventually("it runs", || client.read("state")["log"] == json!(["ran"]));
}

#[test]
fn a_job_runs_on_the_state_of_the_caller_who_queued_it() {
    let scratch = Scratch::with(&source("").replace("id=\"p\"", "id=\"p\" scope=\"caller\""));
    for name in ["ann", "bob"] {
        scratch.run(&format!(r#"call p.nxml queue x=["note",{{"x":"{name}"}}] --as {name}"#), 0);
    }
    let _server = scratch.serve("p.nxml");
    for name in ["ann", "bob"] {
        eventually("it runs", || {
            scratch.json(&format!("read p.nxml state --as {name}"))["log"] == json!([[name, name, 1]])
        });
    }
}

#[test]
fn a_job_that_is_cancelled_while_it_runs_changes_nothing() {
    let scratch = Scratch::with(&source(&tool("slow", "$state.log.push('slow'); await $time.sleep(60000)")));
    let mut client = scratch.serve("p.nxml");
    let id = queue(&mut client, json!(["slow"]));
    eventually("it starts", || client.read("jobs")[0]["status"] == "running");
    assert_eq!(client.call("cancel", json!({ "x": id }))["value"], false);
    scratch.run(&format!("jobs cancel p.nxml {id}"), 0);
    client.value("note");
    assert_eq!([client.read("state"), client.read("jobs")], [json!({ "log": [[null, "mcp", null]] }), json!([])]);
}

#[test]
fn stored_jobs_have_a_bound() {
    let scratch = Scratch::with(&source(""));
    scratch.write("home/config.toml", "[limits]\njob_bytes = 3000\n");
    let (mut client, large) = (scratch.serve("p.nxml"), json!(["note", { "x": "x".repeat(2000) }, { "after": HOUR }]));
    let id = queue(&mut client, large.clone());
    assert_fails(&client.call("queue", json!({ "x": large })), "RESOURCE_LIMIT", "job_bytes");
    assert_eq!(client.call("cancel", json!({ "x": id }))["value"], true);
    queue(&mut client, large);
}

#[test]
fn beats_that_were_missed_are_made_up_once() {
    let start = nexus_reactor::now_ms() / 1000 + 4;
    let seconds = Vec::from_iter((start..start + 3).map(|second| (second % 60).to_string())).join(",");
    let scratch = Scratch::with(&source(&format!("<Every cron='{seconds} * * * * *' trigger='note'/>")));
    let mut client = scratch.serve("p.nxml");
    let marker = queue(&mut client, json!(["refuse"]));
    eventually("the scheduler runs", || client.read("jobs")[1]["status"] == "failed");
    client.end_input();
    let (due, before) =
        (scratch.json("read p.nxml jobs")[0]["due"].as_u64().unwrap(), scratch.json("read p.nxml state"));
    std::thread::sleep(Duration::from_millis((due + 2500).saturating_sub(nexus_reactor::now_ms())));

    let mut client = scratch.serve("p.nxml");
    eventually("the beat is made up", || {
        let jobs = client.read("jobs");
        jobs[0]["due"].as_u64() > Some(due + 2000) && listed(&jobs, "id").as_array().unwrap()[1..] == [marker.as_str()]
    });
    let count = |state: &Json| state["log"].as_array().unwrap().len();
    assert_eq!(count(&client.read("state")), count(&before) + 1);
}

fn a_job_of_a_killed_process_is_taken_up_by_another(store: &str) {
    let mock = Mock::start(|request| {
        std::thread::sleep(Duration::from_secs(if request.contains("/1/") { 60 } else { 0 }));
        ("200 OK".into(), Vec::new())
    });
    let send =
        tool("send", "await $ext.http.get(`${x}/${$job.attempt}/${$job.id}`); $jobs.run('note', {x: $job.attempt})");
    let scratch = Scratch::with(&source(&format!("<Extension name='nexus.http'/>{send}")));
    let serve = || scratch.serve(&format!("p.nxml --allow-net {}{store}", mock.address));
    let mut first = serve();
    let id = queue(&mut first, json!(["send", { "x": mock.url("") }]));
    eventually("it is sent", || mock.requests().len() == 1);
    let mut second = serve();
    assert_eq!(listed(&second.read("jobs"), "status"), json!(["running"]));
    first.kill();
    eventually("it is done", || second.read("state")["log"] == json!([[2, "mcp", 1]]));
    assert!(mock.requests().len() == 2 && mock.requests().iter().all(|request| request.contains(&id)));
}

fn a_call_that_waits_holds_only_its_keys_in_other_processes(store: &str) {
    let release = Arc::new(Barrier::new(2));
    let released = release.clone();
    let mock = Mock::start(move |_| (released.wait(), ("200 OK".into(), Vec::new())).1);
    let tools = [
        tool("slow", "const a = $state.a; await $ext.http.get(x); return $state.a = a + 1"),
        tool("incA", "return ++$state.a"),
        tool("incB", "return ++$state.b"),
    ];
    let scratch =
        Scratch::with(&panel(&["a:number", "b:number"], &format!("<Extension name='nexus.http'/>{}", tools.concat())));
    let serve = || scratch.serve(&format!("p.nxml --allow-net {}{store}", mock.address));
    let (mut first, mut second) = (serve(), serve());
    let slow = first.begin("slow", json!({ "x": mock.url("/") }));
    eventually("it is sent", || mock.requests().len() == 1);
    let behind = second.begin("incA", json!({}));
    assert_eq!([second.value("incB"), first.value("incB"), second.value("incB")], [1, 2, 3]);
    assert!(!second.has_replied(behind));
    release.wait();
    assert_eq!([&first.finish(slow)["value"], &second.finish(behind)["value"]], [1, 2]);

    first.begin("slow", json!({ "x": mock.url("/") }));
    eventually("it is sent", || mock.requests().len() == 2);
    second.value("incB");
    first.kill();
    assert_eq!(second.value("incA"), 3, "its keys are free once its process has gone");
}

#[test]
fn processes_share_work_on_sqlite() {
    a_job_of_a_killed_process_is_taken_up_by_another("");
    a_call_that_waits_holds_only_its_keys_in_other_processes("");
}

#[test]
#[ignore = "needs PostgreSQL; tests/run starts one"]
fn processes_share_work_on_postgres() {
    a_job_of_a_killed_process_is_taken_up_by_another(&postgres::new_store());
    a_call_that_waits_holds_only_its_keys_in_other_processes(&postgres::new_store());
}
