//! Which calls wait for which, and what is left of one that does not finish.

use std::pin::pin;
use std::task::Poll;

use futures_util::future::{join_all, poll_immediate};
use nexus_core::{CallError, Caller, Panel};
use serde_json::{Value as Json, json};

use crate::support::{load, load_with, panel, tool};

async fn value(panel: &Panel, tool: &str) -> Json {
    panel.call(tool, json!({})).await.unwrap().value.unwrap_or_default()
}

fn two_counters() -> String {
    let tools = [
        ("stall", "$state.a = 100; $emit('stalled'); await $time.sleep(1e6)"),
        ("incA", "return ++$state.a"),
        ("incB", "return ++$state.b"),
        ("getA", "return $state.a"),
        ("copyA", "return $state.b = $state.twiceA"),
    ];
    let source = panel(&["a:number", "b:number"], &tools.map(|(name, body)| tool(name, body)).concat());
    source.replace("</Data>", "<Computed name='twiceA' value='$state.a * 2'/></Data>")
}

#[tokio::test]
async fn a_waiting_call_holds_up_only_what_conflicts_with_it() {
    let panel = load(&two_counters()).await;
    let mut changes = panel.changes();
    let mut stalled = Box::pin(panel.call("stall", json!({})));
    assert!(poll_immediate(&mut stalled).await.is_none());
    let (mut writer, mut own_reader) = (pin!(value(&panel, "incA")), pin!(value(&panel, "getA")));

    let others = async {
        assert_eq!(value(&panel, "incB").await, 1);
        assert_eq!(value(&panel.with_caller(Caller::new("other")), "getA").await, 0);
        assert_eq!(panel.state().await.unwrap(), json!({ "a": 0, "b": 1 }));
    };
    tokio::select! {
        biased;
        _ = &mut stalled => panic!("it sleeps"),
        _ = &mut writer => panic!("it writes the same key"),
        _ = &mut own_reader => panic!("it comes after its caller's write"),
        () = others => {}
    }
    let mut through_computed = pin!(value(&panel, "copyA"));
    assert!(poll_immediate(&mut through_computed).await.is_none());

    drop(stalled);
    assert_eq!(tokio::join!(through_computed, own_reader, writer), (json!(2), json!(1), json!(1)));
    assert_eq!(changes.next().await.events, []);
}

#[tokio::test(flavor = "multi_thread")]
async fn calls_from_many_threads_lose_no_update() {
    let source = panel(
        &["n:number"],
        &tool("inc", "const n = $state.n; if (n % 8 === 0) await $time.sleep(0); return $state.n = n + 1"),
    );
    let home = tempfile::tempdir().unwrap();
    let panel = crate::support::builder().sqlite(home.path()).build().unwrap().load(source).await.unwrap();
    let tasks = (0..200)
        .map(|_| panel.clone())
        .map(|panel| tokio::spawn(async move { value(&panel, "inc").await.as_u64().unwrap() }));
    let mut seen: Vec<u64> = join_all(tasks).await.into_iter().map(Result::unwrap).collect();
    seen.sort_unstable();
    assert_eq!(seen, Vec::from_iter(1..=200));
}

#[tokio::test]
async fn a_call_dropped_at_any_point_is_whole_or_absent() {
    let source = panel(&["a:number", "b:number"], &tool("both", "$state.a++; await $time.sleep(1); $state.b++"));
    let home = tempfile::tempdir().unwrap();
    let panel = crate::support::builder().sqlite(home.path()).build().unwrap().load(source).await.unwrap();
    for polls in 1.. {
        let (mut call, mut left) = (Box::pin(panel.call("both", json!({}))), polls);
        let poll_some = std::future::poll_fn(|task| {
            left -= 1;
            let progress = call.as_mut().poll(task).map(|result| result.is_ok());
            if progress.is_pending() && left == 0 { Poll::Ready(false) } else { progress }
        });
        let has_finished = poll_some.await;
        drop(call);
        let version = panel.call("both", json!({})).await.unwrap().version;
        assert_eq!(panel.state().await.unwrap(), json!({ "a": version, "b": version }));
        if has_finished {
            assert!(polls > 2, "the call waits for a timer and for the disk");
            break;
        }
    }
}

#[tokio::test]
async fn a_full_queue_refuses_calls_until_there_is_room() {
    let panel = load_with(&two_counters(), |limits| limits.queued_calls = 2).await;
    let mut queued = [Box::pin(panel.call("stall", json!({}))), Box::pin(panel.call("incA", json!({})))];
    for call in &mut queued {
        assert!(poll_immediate(call).await.is_none());
    }
    assert!(
        matches!(panel.call("incB", json!({})).await, Err(CallError::Busy(failure)) if failure.message.contains("queued_calls"))
    );
    drop(queued);
    assert_eq!(value(&panel, "incB").await, 1);
}

#[tokio::test]
async fn many_spinning_calls_do_not_starve_another_panel() {
    let host = crate::support::builder().build().unwrap();
    let spinner = host
        .load("<NexusPanel id='s'><Logic><Handler name='spin' timeout_ms='0'>for (;;);</Handler></Logic></NexusPanel>")
        .await
        .unwrap();
    let counter = host.load(crate::support::counter("")).await.unwrap();
    let count = async {
        for expected in 1..=20 {
            tokio::time::sleep(std::time::Duration::from_millis(5)).await;
            assert_eq!(value(&counter, "inc").await, expected);
        }
    };
    tokio::select! {
        _ = futures_util::future::select_all((0..50).map(|_| Box::pin(spinner.call("spin", json!({}))))) => panic!("they spin for a minute"),
        () = count => {}
    }
}

#[tokio::test]
async fn each_limit_can_be_set() {
    type Adjust = fn(&mut nexus_core::Limits);
    let cases: [(&str, Adjust, &str); 10] = [
        ("const end = Date.now() + 200; while (Date.now() < end);", |limits| limits.call_ms = 20, "TIMEOUT"),
        ("await $time.sleep(30); await $time.sleep(30)", |limits| limits.wait_ms = 40, "TIMEOUT"),
        ("try { new Uint8Array(2e7).fill(1) } catch {}", |limits| limits.memory_bytes = 8 << 20, "MEMORY_LIMIT"),
        ("new Uint8Array(2e7).fill(1)", |limits| limits.total_memory_bytes = 8 << 20, "MEMORY_LIMIT"),
        ("(function f(n) { if (n) f(n - 1) })(1500)", |limits| limits.stack_bytes = 128 << 10, "RECURSION_LIMIT"),
        ("return 'x'.repeat(200)", |limits| limits.value_bytes = 100, "RESOURCE_LIMIT"),
        ("$state.xs.push('x'.repeat(200))", |limits| limits.state_bytes = 100, "RESOURCE_LIMIT"),
        ("$state.xs.push([[[]]])", |limits| limits.value_depth = 3, "RESOURCE_LIMIT"),
        ("$emit('a'); $view.focus('b')", |limits| limits.events = 1, "RESOURCE_LIMIT"),
        ("try { $state.slow } catch { $fail('overran') }", |limits| limits.computed_ms = 5, "REJECTED"),
    ];
    let slow =
        "<Computed name='slow' value='(end => { while (Date.now() < end); return 1 })(Date.now() + 100)'/></Data>";
    for (body, adjust, code) in cases {
        let source = panel(&["xs:list"], &tool("t", body)).replace("</Data>", slow);
        load(&source).await.call("t", json!({})).await.unwrap_or_else(|error| panic!("{body}: {error}"));
        assert_eq!(load_with(&source, adjust).await.call("t", json!({})).await.unwrap_err().code(), code, "{body}");
    }
}

#[tokio::test]
async fn a_schema_cannot_make_the_host_work_for_ever() {
    let schema = json!({ "type": "array", "anyOf": vec![json!({ "items": { "$ref": "#" } }); 2] });
    let nest = tool("set", "let v = 0; for (let i = 0; i < 60; i++) v = [v]; $state.xs = v");
    let panel = load(&panel(&[&format!("xs:list schema='{schema}'")], &nest)).await;
    assert_eq!(panel.call("set", json!({})).await.unwrap_err().code(), "STATE_ERROR");
}

#[tokio::test]
async fn a_recursive_schema_checks_a_tree() {
    let schema = json!({ "required": ["name"], "properties": { "children": { "items": { "$ref": "#" } } } });
    let panel =
        load(&panel(&[&format!("tree:object default='null' schema='{schema}'")], &tool("set", "$state.tree = x")))
            .await;
    panel.call("set", json!({ "x": { "name": 1, "children": [{ "name": 2 }] } })).await.unwrap();
    let error = panel.call("set", json!({ "x": { "name": 1, "children": [{}] } })).await.unwrap_err();
    assert!(matches!(&error, CallError::State(failure) if failure.message.contains("tree/children/0")), "{error}");
}

#[tokio::test]
async fn the_clock_gives_no_two_calls_one_time() {
    let panel = load(&panel(&["ids:list"], &tool("add", "$state.ids.push(Date.now())"))).await;
    for _ in 0..2500 {
        panel.call("add", json!({})).await.unwrap();
    }
    let ids: Vec<u64> = serde_json::from_value(panel.state().await.unwrap()["ids"].take()).unwrap();
    assert!(ids.is_sorted_by(|earlier, later| earlier < later));
    assert!(ids[2499] <= nexus_reactor::now_ms() + 1000);
}

#[tokio::test]
async fn checking_an_argument_counts_against_the_time_limit() {
    let options = Vec::from_iter((1..=2000).map(|n| json!({ "const": -n })).chain([json!({ "type": "integer" })]));
    let schema = json!({ "items": { "anyOf": options } });
    let wide = format!(
        "<Tool name='t'><Arg name='v' type='list' schema='{schema}'/><Handler timeout_ms='100'>1</Handler></Tool>"
    );
    let error = load(&panel(&[], &wide)).await.call("t", json!({ "v": vec![1; 100_000] })).await.unwrap_err();
    assert_eq!(error.code(), "TIMEOUT", "{error}");
}
