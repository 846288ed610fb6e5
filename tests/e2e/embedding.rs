//! The `nexus` crate, as an app uses it.

use nexus::{Caller, Host, LoadError, Panel};
use serde_json::json;

use crate::support::{Scratch, builder, counter, fetch, load, panel, tool};

#[test]
fn handles_and_futures_can_cross_threads() {
    fn shareable<T: Clone + Send + Sync + 'static>(handle: T) -> T {
        handle
    }
    let host: Host = shareable(builder().build().unwrap());
    let work = async move {
        let panel: Panel = shareable(host.load(counter("")).await.unwrap());
        panel.call("inc", json!({})).await.unwrap().value
    };
    let runtime = tokio::runtime::Runtime::new().unwrap();
    assert_eq!(runtime.block_on(runtime.spawn(work)).unwrap(), Some(json!(1)));
}

#[tokio::test]
async fn tools_and_resources_are_listed_and_read() {
    let panel = load(&counter(&tool("look", "return $state.n"))).await;
    assert_eq!(
        Vec::from_iter(panel.tools().iter().map(|tool| (&*tool.name, tool.read_only))),
        [("inc", false), ("look", true)]
    );
    assert_eq!(panel.resources()[0].uri, "nexus://p/state");
    assert_eq!(panel.read("nexus://p/state").await.unwrap(), json!({ "n": 0 }));
    assert_eq!(panel.read("nexus://other/state").await.unwrap_err().code(), "NOT_FOUND");
}

#[tokio::test]
async fn a_slow_follower_gets_one_change_without_private_values() {
    let source = panel(
        &["n:number", "pin:string private='true'"],
        &tool("t", "$state.n++; $state.pin += 's'; $emit('e', $state.n); $view.focus('box')"),
    );
    let panel = load(&source).await;
    let mut changes = panel.changes();
    for _ in 0..2 {
        panel.call("t", json!({})).await.unwrap();
    }
    let change = changes.next().await;
    assert_eq!((change.version, &change.changed[..]), (2, &["n", "pin"].map(String::from)[..]));
    assert_eq!(change.patch(), [json!({ "op": "replace", "path": "/n", "value": 2 })]);
    assert_eq!(json!(change.events), json!([{ "name": "e", "payload": 1 }, { "name": "e", "payload": 2 }]));
    assert_eq!(
        Vec::from_iter(change.commands.iter().map(|command| (&*command.component, &*command.command))),
        [("box", "focus"); 2]
    );
}

#[tokio::test]
async fn an_id_is_one_panel_until_it_is_reloaded() {
    let (host, edited) = (builder().build().unwrap(), counter(&tool("double", "return $state.n *= 2")));
    let panel = host.load(counter("")).await.unwrap();
    host.load(counter("")).await.unwrap().call("inc", json!({})).await.unwrap();
    assert!(matches!(host.load(&edited).await, Err(LoadError::IdInUse { .. })));
    assert!(matches!(panel.reload("<NexusPanel").await, Err(LoadError::Invalid(_))));
    panel.reload(&edited).await.unwrap();
    assert_eq!(panel.call("double", json!({})).await.unwrap().value, Some(json!(2)));
}

#[tokio::test(flavor = "multi_thread")]
async fn an_app_mounts_the_endpoint_and_shares_its_home_with_the_command() {
    let scratch = Scratch::with(&counter(&tool("who", "$state.n++; return $caller.name")));
    let host = builder().sqlite(scratch.path("home")).build().unwrap();
    host.load_file(scratch.path("p.nxml")).await.unwrap();
    let endpoint = nexus::mcp::Endpoint::new(&host)
        .allow_host("app.example")
        .caller(|request| Some(Caller::new(request.headers.get("x-user")?.to_str().ok()?)));
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap().to_string();
    tokio::spawn(axum::serve(listener, axum::Router::new().nest("/api", endpoint.router())).into_future());

    let call =
        |host| fetch(&address, "/api/mcp", &["X-User: buyer", host], Some(("tools/call", json!({ "name": "p__who" }))));
    assert!(call("Host: app.example").1.contains(r#""value":"buyer""#));
    assert_eq!(call("Host: other.example").0, 403);
    assert_eq!(scratch.json("call p.nxml inc")["value"], 2);
    assert_eq!(host.panel("p").unwrap().state().await.unwrap(), json!({ "n": 2 }));
}

#[test]
fn the_crate_alone_brings_no_server_and_no_database() {
    let arguments = ["tree", "--offline", "--package", "nexus", "--edges", "normal", "--prefix", "none"];
    let output = std::process::Command::new(env!("CARGO")).args(arguments).output().unwrap();
    let tree = String::from_utf8(output.stdout).unwrap();
    let has = |name: &str| tree.lines().any(|line| line.split(' ').next() == Some(name));
    assert!(has("wasmtime") && !["rmcp", "axum", "hyper", "clap", "rusqlite"].into_iter().any(has), "{tree}");
}
