//! The `nexus` crate, as an app uses it.

use nexus::discovery::{
    Approval, ApprovalStage, Introspection, IntrospectionStage, Pipeline, PipelineError, Running, StagedFile,
    StagingStage, Status, Target, Verdict,
};
use nexus::{Caller, Host, LoadError, Panel};
use serde_json::json;

use crate::support::{Mock, Scratch, cache, counter, fetch, load, panel, tool};

fn builder() -> nexus::HostBuilder {
    Host::builder().cache(cache().join("nexus"))
}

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
    let app = axum::Router::new().nest("/api", endpoint.router()).nest("/own", endpoint.unprefixed().router());
    tokio::spawn(axum::serve(listener, app).into_future());

    let call =
        |host| fetch(&address, "/api/mcp", &["X-User: buyer", host], Some(("tools/call", json!({ "name": "p__who" }))));
    assert!(call("Host: app.example").1.contains(r#""value":"buyer""#));
    assert_eq!(call("Host: other.example").0, 403);
    assert_eq!(scratch.json("call p.nxml inc")["value"], 2);
    assert_eq!(host.panel("p").unwrap().state().await.unwrap(), json!({ "n": 2 }));
    assert!(
        fetch(&address, "/own/mcp", &[], Some(("tools/call", json!({ "name": "inc" })))).1.contains(r#""value":3"#)
    );
}

/// A stage of each kind that follows a search.
struct Office;

impl IntrospectionStage for Office {
    fn run<'a>(&'a self, _: &'a Target) -> Running<'a, Option<Introspection>> {
        let spec = json!({ "openapi": "3.0.0", "paths": { "/rooms": { "get": { "operationId": "rooms" } } } });
        Box::pin(async move { Introspection::of_openapi(&spec, Some("https://office.example/")).map(Some) })
    }
}

impl StagingStage for Office {
    fn files(&self, server_id: &str, found: &Introspection) -> Result<Vec<StagedFile>, PipelineError> {
        Ok(vec![StagedFile::manifest("about.txt", format!("{server_id} has {}", found.tools()[0]["name"]))])
    }
}

impl ApprovalStage for Office {
    fn review<'a>(&'a self, _: &'a Approval) -> Running<'a, Option<Verdict>> {
        Box::pin(async { Ok(Some(Verdict::Approve)) })
    }
}

#[tokio::test]
async fn an_apps_stages_introspect_stage_and_approve() {
    let (scratch, site) = (Scratch::new(), Mock::echo());
    scratch.write(
        "home/config.toml",
        "[server_discovery_pipeline]\nintrospection_order = ['own']\nstaging.layout = 'own'",
    );
    let builder =
        Pipeline::builder(scratch.path("home")).introspection_stage("own", Office).staging_stage("own", Office);
    let pipeline = builder.approval_stage(Office).build().unwrap();
    let mut target = Target::new(site.url("/"));
    target.name = Some("office".into());
    pipeline.introspect(target, "ida").await.unwrap();
    assert_eq!(pipeline.approvals().await.unwrap()[0].status, Status::Approved);
    let about = std::fs::read_to_string(scratch.path("home/capabilities/servers/approved/office/about.txt")).unwrap();
    assert_eq!(about, r#"office has "rooms""#);
    assert!(site.requests().is_empty());
}

#[test]
fn the_crate_alone_brings_no_server_and_no_database() {
    let arguments = ["tree", "--offline", "--package", "nexus", "--edges", "normal", "--prefix", "none"];
    let output = std::process::Command::new(env!("CARGO")).args(arguments).output().unwrap();
    let tree = String::from_utf8(output.stdout).unwrap();
    let has = |name: &str| tree.lines().any(|line| line.split(' ').next() == Some(name));
    assert!(has("wasmtime") && !["rmcp", "axum", "hyper", "clap", "rusqlite"].into_iter().any(has), "{tree}");
}
