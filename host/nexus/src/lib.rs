//! Embed Nexus: panels with typed state that lasts, and tools that run in a WebAssembly sandbox.
//!
//! ```
//! # use serde_json::json;
//! # const COUNTER: &str = r#"<NexusPanel id="counter">
//! #   <Data><State name="count" type="number"/></Data>
//! #   <Logic><Tool name="increment"><Arg name="by" type="number"/><Handler>return $state.count += by</Handler></Tool></Logic>
//! # </NexusPanel>"#;
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let counter = nexus::Host::new().load(COUNTER).await?;
//! let mut changes = counter.changes();
//! counter.call("increment", json!({ "by": 2 })).await?;
//! assert_eq!(counter.state().await?, json!({ "count": 2 }));
//! assert_eq!(changes.next().await.changed, ["count"]);
//! # Ok(()) }
//! ```
//!
//! A [`Host`] is made once and shared. A [`Panel`] is a cheap handle on one loaded panel. Each call is a
//! transaction that gives an [`Outcome`] or a [`CallError`].
//!
//! | Feature | Adds |
//! |---|---|
//! | `sqlite` | `HostBuilder::sqlite`: state on disk, shared with other processes |
//! | `postgres` | `HostBuilder::postgres`: state in a database that many machines share |
//! | `http` | The extension `nexus.http`, and `HostBuilder::allow_net` |
//! | `mcp` | `mcp::Endpoint`: an MCP server to mount in an axum router |
//! | `discovery` | `discovery::Pipeline`: search, introspection and approval, with stages of your own |
//! | `web` | `web::Pages`: the panels' live pages, to mount in an axum router |
//!
//! What these pages show keeps working in later releases. Items hidden from them, and the `nexus-*` crates behind this
//! one, are not for apps and may change.

pub use nexus_core::{
    BuildError, CallError, CallOptions, Caller, Change, Changes, Code, Diagnostic, Event, Extension, ExtensionContext,
    ExtensionError, Failure, Findings, Host, HostBuilder, Limits, LoadError, Location, LogLine, Outcome, Panel,
    Position, Question, ResourceInfo, Severity, ToolInfo, ViewCommand,
};

/// The host's panels as an MCP server, inside your own axum app.
///
/// ```
/// use nexus::{Caller, Host, mcp::Endpoint};
///
/// #[derive(Clone)]
/// struct SignedIn(String); // put there by your authentication layer
///
/// let endpoint = Endpoint::new(&Host::new())
///     .allow_host("tools.example.com")
///     .caller(|request| Some(Caller::new(&request.extensions.get::<SignedIn>()?.0)));
/// let app: axum::Router = axum::Router::new().merge(endpoint.router());
/// ```
#[cfg(feature = "mcp")]
pub mod mcp {
    pub use nexus_mcp::Endpoint;
}

/// The live pages of the host's panels, inside your own axum app.
///
/// ```
/// let pages = nexus::web::Pages::new(&nexus::Host::new()).allow_host("tools.example.com");
/// let app: axum::Router = axum::Router::new().nest("/panels", pages.router());
/// ```
#[cfg(feature = "web")]
pub mod web {
    pub use nexus_web::Pages;
}

/// The discovery pipeline of a home, with stages of your own.
///
/// ```
/// use nexus::discovery::{Candidate, DiscoveryStage, Pipeline, Running, Search};
///
/// struct Intranet;
///
/// impl DiscoveryStage for Intranet {
///     fn run<'a>(&'a self, search: &'a mut Search) -> Running<'a, ()> {
///         search.candidates.push(Candidate::new("rooms", "Books meeting rooms", "https://rooms.example/mcp"));
///         Box::pin(async { Ok(()) })
///     }
/// }
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// # let folder = tempfile::tempdir()?;
/// # let home = folder.path();
/// std::fs::write(home.join("config.toml"), "[server_discovery_pipeline]\nquery_pipeline_order = ['intranet', 'rank']")?;
/// let pipeline = Pipeline::builder(home).discovery_stage("intranet", Intranet).build()?;
/// assert_eq!(pipeline.discover(Search::new("book a room")).await?.candidates[0].source, "intranet");
/// # Ok(()) }
/// ```
#[cfg(feature = "discovery")]
pub mod discovery {
    pub use nexus_discovery::approvals::{Approval, Decided, Kind, RiskLevel, Status, Verdict};
    pub use nexus_discovery::{
        ApprovalStage, Candidate, DiscoveryStage, Introspection, IntrospectionStage, Pipeline, PipelineBuilder,
        PipelineError, Running, Search, Staged, StagedFile, StagingStage, Target,
    };
}
