//! Who may use the HTTP server, and how it stops.

use serde_json::json;

use crate::support::{Scratch, counter, eventually, fetch, tool};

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

#[test]
fn an_address_that_others_could_reach_is_refused() {
    let scratch = Scratch::with(&counter(""));
    assert!(scratch.refusal("serve p.nxml --http 0.0.0.0:0").contains("127.0.0.1"));
    assert!(scratch.run("serve p.nxml --http nonsense", 2).1.contains("127.0.0.1:8080"));
}

#[test]
#[cfg(unix)]
fn sigterm_finishes_the_calls_under_way() {
    let scratch = Scratch::with(&counter(&tool("slow", "await $time.sleep(1500); return ++$state.n")));
    let (mut server, address) = scratch.serve_http("p.nxml");
    let slow =
        std::thread::spawn(move || fetch(&address, "/mcp", &[], Some(("tools/call", json!({ "name": "slow" })))));
    eventually("the call holds the lease", || scratch.has_lease_for("slow"));
    assert!(server.terminate().success());
    assert!(slow.join().unwrap().1.contains(r#""value":1"#));
}
