//! Who may use the HTTP server, how it takes a call, and how it stops.

use std::io::Write;
use std::net::TcpStream;

use serde_json::{Value as Json, json};

use crate::support::{Scratch, counter, eventually, fetch, request, send, tool};

#[test]
fn every_route_refuses_other_sites_and_proxies() {
    let scratch = Scratch::with(&counter(""));
    let (_server, address) = scratch.serve_http("p.nxml");
    let inc = || Some(("tools/call", json!({ "name": "inc" })));
    let foreign = [
        "Host: other.example",
        "Origin: http://other.example",
        "Origin: null",
        "Origin: http://localhost:1",
        "X-Forwarded-For: 192.0.2.1",
        "Forwarded: for=x",
    ];
    for header in foreign {
        assert_eq!(
            [("/mcp", inc()), ("/healthz", None), ("/nothing", None)].map(|(path, mcp)| fetch(
                &address,
                path,
                &[header],
                mcp
            )
            .0),
            [403; 3],
            "{header}"
        );
    }
    let own = format!("Origin: http://{}", address.replace("127.0.0.1", "localhost"));
    assert!(fetch(&address, "/mcp", &[&own], inc()).1.contains(r#""value":1"#));
}

const CALL: [&str; 3] =
    ["Content-Type: application/json", "MCP-Protocol-Version: 2026-07-28", "Mcp-Method: tools/call"];

/// rmcp answers the calls that want progress, and no others.
#[test]
fn a_call_gets_the_same_answer_whether_or_not_it_wants_progress() {
    let tools = [
        ("echo", "return [x, $caller.name]"),
        ("fail", "$fail('no')"),
        ("ask", "return await $ask.elicit('sure', 'Sure?')"),
    ];
    let scratch = Scratch::with(&counter(&String::from_iter(tools.map(|(name, body)| tool(name, body)))));
    let (_server, address) = scratch.serve_http("p.nxml");
    let cases: [(&str, &[&str], u16); 9] = [
        ("echo", &["Mcp-Name: echo"], 200),
        ("fail", &["Mcp-Name: fail"], 200),
        ("missing", &["Mcp-Name: missing"], 200),
        ("ask", &["Mcp-Name: ask"], 400),
        ("echo", &[], 400),
        ("inc", &["Mcp-Name: echo"], 400),
        ("inc", &["Mcp-Name: inc", "Mcp-Name: echo"], 400),
        ("inc", &["Mcp-Name: inc", CALL[1]], 400),
        ("inc", &["Mcp-Name: inc", "Accept: text/html"], 406),
    ];
    for (name, headers, expected) in cases {
        let [plain, with_progress] = [None, Some(7)].map(|token| {
            let mut call = request(1, "tools/call", json!({ "name": name, "arguments": { "x": ["é", 1.5] } }));
            token.into_iter().for_each(|token| call["params"]["_meta"]["progressToken"] = token.into());
            let (status, _, body) =
                send(&address, "POST /mcp", &[&CALL, headers].concat(), call.to_string().as_bytes());
            (status, serde_json::from_str(&body).unwrap_or(Json::String(body)))
        });
        assert_eq!((&plain, plain.0), (&with_progress, expected), "{name} {headers:?}");
    }
}

#[test]
fn a_call_whose_client_hangs_up_changes_nothing() {
    let scratch = Scratch::with(&counter(&tool("slow", "$state.n = 100; await $time.sleep(3000)")));
    let (_server, address) = scratch.serve_http("p.nxml");
    let (body, mut stream) =
        (request(1, "tools/call", json!({ "name": "slow" })).to_string(), TcpStream::connect(&address).unwrap());
    let (headers, length) = (CALL.join("\r\n"), body.len());
    write!(
        stream,
        "POST /mcp HTTP/1.1\r\nHost: localhost\r\nMcp-Name: slow\r\n{headers}\r\nContent-Length: {length}\r\n\r\n{body}"
    )
    .unwrap();
    eventually("the call holds the lease", || scratch.has_lease_for("slow"));
    drop(stream);
    let (_, answer) = fetch(&address, "/mcp", &[], Some(("tools/call", json!({ "name": "inc" }))));
    assert!(answer.contains(r#""value":1,"#), "{answer}");
}

#[test]
fn an_address_that_others_could_reach_is_refused() {
    let scratch = Scratch::with(&counter(""));
    assert!(scratch.refusal("serve p.nxml --http 0.0.0.0:0").contains("127.0.0.1"));
    assert!(scratch.run("serve p.nxml --http nonsense", 2).1.contains("127.0.0.1:8080"));
}

#[test]
#[cfg(unix)]
fn a_signal_lets_the_calls_under_way_finish() {
    for name in ["TERM", "HUP"] {
        let scratch = Scratch::with(&counter(&tool("slow", "await $time.sleep(1500); return ++$state.n")));
        let (mut server, address) = scratch.serve_http("p.nxml");
        let slow =
            std::thread::spawn(move || fetch(&address, "/mcp", &[], Some(("tools/call", json!({ "name": "slow" })))));
        eventually("the call holds the lease", || scratch.has_lease_for("slow"));
        assert!(server.stop_with(name).success());
        assert!(slow.join().unwrap().1.contains(r#""value":1"#));
    }
}
