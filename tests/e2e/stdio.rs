//! What the stdio transport promises beyond MCP itself. `tests/clients` has the official clients.

use std::io::{Read, Write};
use std::process::Stdio;

use serde_json::{Value as Json, json};

use crate::support::{Scratch, assert_fails, counter, eventually, panel, request, signal, tool};

#[test]
fn pipelined_calls_run_in_the_order_sent_even_behind_a_mount() {
    let mount = "<Lifecycle on='mount'><Handler>await $time.sleep(50); $state.xs = ['mounted']</Handler></Lifecycle>";
    let scratch = Scratch::with(&panel(
        &["xs:list"],
        &[mount, &tool("add", "$state.xs.push(x)"), &tool("count", "return $state.xs.length")].concat(),
    ));
    let mut client = scratch.serve("p.nxml");
    let counts: Vec<u64> = (0..300)
        .map(|x| {
            match x % 2 {
                0 => client.begin("add", json!({ "x": x })),
                _ => client.begin("nexus_call", json!({ "tool": "add", "arguments": { "x": x } })),
            };
            client.begin("count", json!({}))
        })
        .collect();
    assert_eq!(
        Vec::from_iter(counts.into_iter().map(|id| client.finish(id)["value"].clone())),
        Vec::from_iter((2..302).map(Json::from))
    );
    assert_eq!(
        client.read("state")["xs"],
        Json::from_iter([json!("mounted")].into_iter().chain((0..300).map(Json::from)))
    );
}

#[test]
fn the_list_of_tools_does_not_wait_for_a_mount() {
    let scratch =
        Scratch::with(&counter("<Lifecycle on='mount'><Handler>await $time.sleep(1e6)</Handler></Lifecycle>"));
    assert!(scratch.serve("p.nxml").has_tool("inc"));
}

#[test]
fn a_mount_that_fails_is_explained_and_tried_at_the_next_start() {
    let mount =
        |body: &str| counter(&format!("<Lifecycle on='mount'><Handler>$state.n = 7; {body}</Handler></Lifecycle>"));
    let scratch = Scratch::with(&mount("throw new Error('not today')"));
    let mut client = scratch.serve("p.nxml");
    assert!(client.read("meta")["problems"][0].as_str().unwrap().contains("not today"));
    assert_eq!(client.read("state"), json!({ "n": 0 }));
    drop(client);
    scratch.write("p.nxml", mount(""));
    assert_eq!(scratch.serve("p.nxml").value("inc"), 8);
}

#[test]
fn calls_under_way_are_answered_at_the_end_of_input_and_at_sigterm() {
    let scratch = Scratch::with(&counter(&tool("slow", "await $time.sleep(400); return ++$state.n")));
    for (expected, stop) in [
        (1, crate::support::Client::end_input as fn(&mut _) -> _),
        (2, |client: &mut crate::support::Client| client.stop_with("TERM")),
    ] {
        let mut client = scratch.serve("p.nxml");
        client.listen(json!({ "resourceSubscriptions": ["nexus://p/state"] }));
        let slow = client.begin("slow", json!({}));
        client.read("state");
        assert!(stop(&mut client).success());
        assert_eq!(client.finish(slow)["value"], expected);
    }
}

#[test]
fn a_cancelled_call_rolls_back() {
    let scratch = Scratch::with(&counter(&tool("stall", "$state.n = 50; await $time.sleep(1e6)")));
    let mut client = scratch.serve("p.nxml");
    let (stalled, queued) = (client.begin("stall", json!({})), client.begin("inc", json!({})));
    client.read("state");
    client.cancel(stalled);
    assert_eq!(client.finish(queued)["value"], 1);
}

#[test]
fn bad_requests_are_answered_and_do_no_harm() {
    let scratch = Scratch::with(&counter(""));
    scratch.write("home/config.toml", "[limits]\nvalue_bytes = 1000");
    let mut client = scratch.serve("p.nxml");
    assert_fails(&client.call("inc", json!({ "x": "y".repeat(2000) })), "RESOURCE_LIMIT", "value_bytes");
    let (deep, huge) = ("[".repeat(5000) + &"]".repeat(5000), format!("{:?}", "y".repeat(3 << 20)));
    let call =
        |argument: &str| format!(r#""method":"tools/call","params":{{"name":"inc","arguments":{{"x":{argument}}}}}"#);
    for line in ["not json", "", "[]", &format!(r#"{{"jsonrpc":"2.0","id":101,{}}}"#, call(&deep))] {
        client.write_line(line);
    }
    client.write_line(&format!(r#"{{"jsonrpc":"2.0","id":102,{}}}"#, call(&huge)));
    client.write_line(&format!(r#"{{{},"jsonrpc":"2.0","id":103}}"#, call(&huge)));
    assert_eq!([101, 102, 103].map(|id| client.reply(id)["error"]["code"].clone()), [-32700, -32600, -32600]);
    assert_eq!(client.value("inc"), 1);
}

#[test]
fn names_that_clients_would_refuse_are_listed_in_a_safe_form() {
    let (scratch, long) = (Scratch::new(), "t".repeat(64));
    let logic = format!(
        "<Tool name='$go'><Arg name='$n' type='number'/><Handler>return $n</Handler></Tool>{}",
        tool(&long, "return 'long'")
    );
    scratch.write("w/p.nxml", panel(&[], &logic));
    let mut client = scratch.serve("w");
    assert_eq!(client.call("p___go", json!({ "_n": 4 }))["value"], 4);
    let listed = client.request("tools/list", json!({}))["result"]["tools"][1]["name"].as_str().unwrap().to_owned();
    assert_eq!((listed.len(), client.value(&listed)), (64, json!("long")));
}

#[test]
fn a_stray_answer_or_a_list_for_a_request_changes_nothing() {
    let scratch = Scratch::with(&counter(""));
    let mut client = scratch.serve("p.nxml");
    assert_eq!(client.value("inc"), 1);
    let request = request(7, "tools/call", json!({ "name": "inc" }));
    client.write_line(r#"{"jsonrpc":"2.0","id":77,"result":{}}"#);
    client.write_line(&json!(["2.0", 7, "tools/call", request["params"]]).to_string());
    assert_eq!(client.value("inc"), 2);
}

#[test]
fn an_open_question_does_not_outlast_the_input() {
    let scratch = Scratch::with(&counter(&tool("ask", "await $ask.elicit('sure', 'Sure?')")));
    let mut client = scratch.serve("p.nxml");
    client.initialize(json!({ "elicitation": {} }));
    client.write_line(r#"{"jsonrpc":"2.0","id":91,"method":"tools/call","params":{"name":"ask"}}"#);
    assert!(client.end_input().success());
    assert_fails(&client.finish(91), "REJECTED", "no answer");
}

#[test]
fn answers_are_read_however_many_reads_wait_for_them() {
    let asking =
        "<Resource uri='x://q' name='q'><Handler>return (await $ask.elicit('a', 'Sure?')).action</Handler></Resource>";
    let scratch = Scratch::with(&counter(asking));
    let mut client = scratch.serve("p.nxml");
    client.initialize(json!({ "elicitation": {} }));
    for id in 100..140 {
        client.write_line(
            &json!({ "jsonrpc": "2.0", "id": id, "method": "resources/read", "params": { "uri": "x://q" } })
                .to_string(),
        );
    }
    for question in Vec::from_iter((100..140).map(|_| client.notice("elicitation/create"))) {
        client.write_line(
            &json!({ "jsonrpc": "2.0", "id": question["id"], "result": { "action": "decline" } }).to_string(),
        );
    }
    (100..140).for_each(|id| assert_eq!(client.reply(id)["result"]["contents"][0]["text"], "decline"));
}

#[test]
fn one_signal_ends_a_server_whose_client_has_stopped_reading() {
    let scratch = Scratch::with(&counter(&tool("large", "$state.n++; return 'x'.repeat(1e6)")));
    let mut server = scratch
        .command("serve p.nxml")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    writeln!(server.stdin.as_mut().unwrap(), "{}", request(1, "tools/call", json!({ "name": "large" }))).unwrap();
    server.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    signal(server.id(), "TERM");
    eventually("it has ended", || server.try_wait().unwrap().is_some());
    assert!(server.wait().unwrap().success());
}

#[test]
fn a_round_of_questions_that_is_sent_twice_commits_once() {
    let scratch = Scratch::with(&counter(&tool("pay", "await $ask.elicit('sure', 'Pay?'); return ++$state.n")));
    let mut client = scratch.serve("p.nxml");
    let mut pay = |id, mut params: Json| {
        params["name"] = "pay".into();
        let mut call = request(id, "tools/call", params);
        call["params"]["_meta"]["io.modelcontextprotocol/clientCapabilities"]["elicitation"] = json!({});
        client.write_line(&call.to_string());
        client.reply(id)["result"].take()
    };
    let mut paid = Vec::new();
    for first in [100, 200] {
        let answered = json!({ "requestState": pay(first, json!({}))["requestState"], "inputResponses": { "sure": { "action": "accept", "content": {} } } });
        paid.extend([1, 2].map(|n| pay(first + n, answered.clone())["structuredContent"]["value"].take()));
    }
    assert_eq!(paid, [1, 1, 2, 2]);
}

#[test]
fn a_request_that_parsing_would_change_or_blow_up_is_refused_unparsed() {
    let scratch = Scratch::with(&counter(""));
    let mut client = scratch.serve("p.nxml");
    assert_fails(&client.call("inc", json!({ "x": vec![[[0]]; 600_000] })), "RESOURCE_LIMIT", "memory_bytes");
    let call = request(100, "tools/call", json!({ "name": "inc", "arguments": { "x": 424_242 } })).to_string();
    client.write_line(&call.replace("424242", "123456789012345678901234567"));
    assert_fails(&client.finish(100), "INVALID_ARGUMENT", "123456789012345678901234567");
    assert_eq!(client.value("inc"), 1);
}

#[tokio::test]
async fn large_requests_wait_for_each_other_and_small_ones_never_do() {
    let mut limits = nexus_core::Limits::default();
    limits.total_memory_bytes = 64 << 20;
    let host = nexus_core::Host::builder().limits(limits).build().unwrap();
    let (budget, large) = (host.request_budget(), json!(vec![[0]; 20_000]).to_string());
    let first = budget.before_parsing(large.as_bytes()).await.unwrap();
    let mut second = std::pin::pin!(budget.before_parsing(large.as_bytes()));
    assert!(futures_util::FutureExt::now_or_never(&mut second).is_none());
    assert!(budget.before_parsing(b"{}").await.is_ok());
    drop(first);
    assert!(second.await.is_ok());
}

#[test]
fn a_model_is_not_sent_what_it_has_no_use_for() {
    let scratch = Scratch::with(&panel(&["notes:list"], &tool("add", "$state.notes.push(x)")));
    let mut client = scratch.serve("p.nxml");
    let tools = client.request("tools/list", json!({}))["result"]["tools"].to_string();
    assert!(tools.len() < 2200 && !tools.contains("nexus_input") && !tools.contains(r#""panel""#), "{tools}");

    let long = json!({ "x": "word ".repeat(60) });
    assert_eq!(client.call("add", json!({ "x": "short" }))["patch"][0]["value"], "short");
    assert_eq!(client.call("add", long.clone()), json!({ "success": true, "version": 2, "changed": ["notes"] }));
    assert!(client.call("nexus_call", json!({ "tool": "add", "arguments": long, "dryRun": true }))["patch"].is_array());
    assert_eq!(client.call("nexus_undo", json!({}))["version"], 3);
}
