//! The manual's Rust examples, word for word. `tests/manual` runs its other examples.

use std::fs;
use std::path::PathBuf;

use nexus::discovery::{Candidate, DiscoveryStage, Pipeline, Running, Search, Status, Target, Verdict};
use nexus::{Caller, Extension, ExtensionContext, ExtensionError, Host};
use serde_json::json;

use crate::support::{Mock, Scratch, fetch, panel, repository, tool};

type Ended = Result<(), Box<dyn std::error::Error>>;

/// The Markdown files at a path, to any depth.
fn pages_in(path: PathBuf) -> Vec<PathBuf> {
    if path.is_dir() {
        return fs::read_dir(path).unwrap().flat_map(|entry| pages_in(entry.unwrap().path())).collect();
    }
    Vec::from_iter(path.extension().is_some_and(|extension| extension == "md").then_some(path))
}

#[test]
fn every_rust_example_is_in_this_file() {
    let squeezed = |code: &str| String::from_iter(code.split_whitespace());
    let (tested, mut count) = (squeezed(include_str!("manual.rs")), 0);
    for page in pages_in(repository().join("docs")).into_iter().chain([repository().join("README.md")]) {
        let text = fs::read_to_string(&page).unwrap();
        for example in text.split("```rust\n").skip(1).filter_map(|rest| rest.split("```").next()) {
            assert!(tested.contains(&squeezed(example)), "{} has an untested example:\n{example}", page.display());
            count += 1;
        }
    }
    assert!(count > 0);
}

#[tokio::test(flavor = "multi_thread")]
#[expect(clippy::print_stdout, reason = "an example shows its result")]
async fn an_app_calls_a_panel_and_mounts_its_page() -> Ended {
    let scratch = Scratch::new();
    let (home, panels) = (&scratch.path("home"), repository().join("panels"));
    let host = nexus::Host::builder().sqlite(home).cache(home.join("cache")).build()?;
    let counter = host.load_file(panels.join("counter.nxml")).await?;
    let outcome = counter.call("increment", serde_json::json!({ "by": 3 })).await?;
    println!("{:?} at version {}", outcome.value, outcome.version);
    assert_eq!((outcome.value, outcome.version), (Some(json!(3)), 1));

    let acme = counter.instance("acme");
    acme.call("increment", serde_json::json!({})).await?;
    assert_eq!([acme.state().await?, counter.state().await?], [json!({ "count": 1 }), json!({ "count": 3 })]);

    let pages = nexus::web::Pages::new(&host).allow_host("tools.example.com");
    let app: axum::Router = axum::Router::new().nest("/panels", pages.router());
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    let address = listener.local_addr()?.to_string();
    tokio::spawn(axum::serve(listener, app).into_future());
    assert_eq!(fetch(&address, "/panels/p/counter", &["Host: tools.example.com"], None).0, 200);
    Ok(())
}

#[tokio::test]
async fn an_app_adds_an_extension() -> Ended {
    async fn lookup(context: ExtensionContext, id: u32) -> Result<String, ExtensionError> {
        if context.caller.name() != "sales" {
            return Err(ExtensionError::Denied("only sales may look customers up".into()));
        }
        Ok(format!("company {id}"))
    }

    let host = Host::builder().extension("app.crm", Extension::new().method("lookup", lookup)).build()?;
    let source =
        panel(&[], &("<Extension name='app.crm'/>".to_owned() + &tool("t", "return await $ext.crm.lookup(7)")));
    let panel = host.load(source).await?;
    assert_eq!(panel.with_caller(Caller::new("sales")).call("t", json!({})).await?.value, Some(json!("company 7")));
    assert_eq!(panel.call("t", json!({})).await.unwrap_err().code(), "PERMISSION_DENIED");
    Ok(())
}

static ROOMS: std::sync::LazyLock<Mock> = std::sync::LazyLock::new(|| {
    let spec = json!({ "openapi": "3.0.0", "paths": { "/rooms": { "post": { "operationId": "book" } } } });
    Mock::start(move |_| ("200 OK\r\nContent-Type: application/json".into(), spec.to_string().into()))
});

struct Intranet;

impl DiscoveryStage for Intranet {
    fn run<'a>(&'a self, search: &'a mut Search) -> Running<'a, ()> {
        search.candidates.push(Candidate::new("rooms", "Books meeting rooms", &ROOMS.url("/openapi.json")));
        Box::pin(async { Ok(()) })
    }
}

#[tokio::test]
async fn an_app_adds_a_discovery_stage() -> Ended {
    let scratch = Scratch::new();
    scratch.write("home/config.toml", "[server_discovery_pipeline]\nquery_pipeline_order = ['intranet', 'rank']");
    let home = &scratch.path("home");
    let pipeline = Pipeline::builder(home).discovery_stage("intranet", Intranet).build()?;
    let found = pipeline.discover(Search::new("book a room")).await?;
    let request = pipeline.request(Target::new(&found.candidates[0].name), "ida").await?;
    pipeline.decide(&request.id, Verdict::Approve, "ida").await?; // introspects it, and queues its tools
    assert_eq!(request.status, Status::Pending);
    assert!(scratch.json("approvals list --json").to_string().contains("book"));
    Ok(())
}

mod budget {
    use nexus_guest::{Context, Error, Result};

    #[derive(serde::Deserialize)]
    struct Spend {
        amount: f64,
    }

    fn spend(context: &mut Context, Spend { amount }: Spend) -> Result<f64> {
        let left = context.get::<f64>("budget")? - amount;
        if left < 0.0 {
            return Err(Error::reject("that is over the budget"));
        }
        context.set("budget", &left)?;
        Ok(left)
    }

    nexus_guest::handlers!(spend);

    #[test]
    fn a_guest_is_tested_with_a_fake() {
        let mut fake = nexus_guest::Fake::new().with_state("budget", 10);
        assert_eq!(fake.call(spend, Spend { amount: 4.0 }), Ok(6.0));
        assert_eq!(fake.state("budget"), 6.0);
    }
}

mod closing {
    use nexus_guest::{Ask, Block, Context, Error, Level, NoArguments, Result};

    #[derive(serde::Deserialize)]
    struct Answer {
        action: String,
    }

    fn close(context: &mut Context, _: NoArguments) -> Result<f64> {
        let left: f64 = context.get("budget")?;
        let Answer { action } = context.ask(Ask::Elicit, "sure", format!("Give back {left}?"))?;
        if action != "accept" {
            return Err(Error::reject("the budget stays open"));
        }
        context.set("budget", &0)?;
        context.progress(1.0, Some(1.0), Some("closed"));
        context.log(Level::Info, "closed the budget");
        context.reply(Block::ResourceLink { uri: "budget://left", name: "left" })?;
        Ok(left)
    }

    fn left(context: &mut Context, _: NoArguments) -> Result<f64> {
        context.get("budget")
    }

    nexus_guest::handlers!(close, left);

    #[test]
    fn a_guest_asks_and_reports() {
        let answering = |action: &str| {
            let mut fake = nexus_guest::Fake::new()
                .with_state("budget", 10)
                .with_answer("sure", serde_json::json!({ "action": action }));
            (fake.call(close, NoArguments {}).ok(), fake.call(left, NoArguments {}))
        };
        assert_eq!(answering("accept"), (Some(10.0), Ok(0.0)));
        assert_eq!(answering("decline"), (None, Ok(10.0)));
    }
}
