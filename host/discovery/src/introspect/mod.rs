//! From a target to its tools.

mod browser;
mod docs_page;
mod target;

use std::path::Path;
use std::sync::Arc;

use nexus_core::source;
use nexus_core::upstream::Item;
use nexus_gateway::openapi::{self, Api};
use nexus_gateway::{Health, Settings};
use nexus_net::address::AddressPolicy;
use nexus_net::urls;
use serde_json::Value as Json;

use crate::context::{Context, Named};
use crate::{PipelineError, Running, fetch};
pub use target::{Listed, Place, Release, Resolve, Target};

/// What a target turned out to be. A stage of your own makes one with [`Introspection::of_openapi`].
pub struct Introspection {
    pub(crate) found: Found,
    pub(crate) warnings: Vec<String>,
}

/// What was found.
pub enum Found {
    /// An MCP server.
    Mcp {
        /// How it was reached.
        launch: Box<Settings>,
        /// What it lists.
        tools: Vec<Item>,
        /// What it tells agents.
        instructions: Option<String>,
    },
    /// A web API.
    Api(Api),
    /// A panel's file.
    Panel {
        /// Its id.
        id: String,
        /// Its name for people.
        title: String,
        /// Its text.
        source: String,
        /// The hash of that.
        hash: String,
        /// The hosts that it wants to reach.
        hosts: Vec<String>,
        /// The definitions of its tools.
        tools: Vec<Json>,
    },
}

/// An introspection is opaque to an app's stages, and this opens it for the pipeline.
pub fn found_in(introspection: &mut Introspection) -> &mut Found {
    &mut introspection.found
}

impl From<Introspection> for Found {
    fn from(introspection: Introspection) -> Self {
        introspection.found
    }
}

impl Introspection {
    /// The operations of an OpenAPI document, as tools. Relative addresses in it are resolved against `url`.
    ///
    /// An operation that cannot be converted is left out. If none is left, the error is [`PipelineError::Failed`].
    pub fn of_openapi(document: &Json, url: Option<&str>) -> Result<Self, PipelineError> {
        let (api, warnings) = openapi::convert(document, url.and_then(urls::web_url).as_ref())?;
        Ok(Self { found: Found::Api(api), warnings })
    }

    /// The definitions of its tools, as MCP lists them.
    pub fn tools(&self) -> Vec<Json> {
        match &self.found {
            Found::Mcp { tools, .. } => tools.iter().map(|tool| tool.named(&tool.name)).collect(),
            Found::Api(api) => api.tools(),
            Found::Panel { tools, .. } => tools.clone(),
        }
    }

    /// `mcp`, `openapi`, `browser` or `panel`.
    pub fn source(&self) -> &'static str {
        match &self.found {
            Found::Mcp { .. } => "mcp",
            Found::Api(api) if api.is_from_page => "browser",
            Found::Api(_) => "openapi",
            Found::Panel { .. } => "panel",
        }
    }
}

#[derive(Clone, Copy)]
enum Method {
    Mcp,
    OpenApi,
    Browser,
}

struct BuiltinStage(Method, Arc<Context>);

pub(crate) fn stages(context: &Arc<Context>) -> Named<dyn IntrospectionStage> {
    let methods = [("mcp", Method::Mcp), ("openapi", Method::OpenApi), ("browser", Method::Browser)];
    methods.map(|(name, method)| (name.into(), Arc::new(BuiltinStage(method, context.clone())) as _)).into()
}

impl IntrospectionStage for BuiltinStage {
    fn run<'a>(&'a self, target: &'a Target) -> Running<'a, Option<Introspection>> {
        let (Self(method, context), url) = (self, target.url().and_then(urls::web_url));
        let (switches, time_limit) = (&context.options.introspection, context.options.timeout());
        Box::pin(async move {
            match (method, target.launch(), url, target.file()) {
                (Method::Mcp, _, Some(url), _) if !switches.mcp_http || openapi::is_named_as_spec(&url) => Ok(None),
                (Method::Mcp, Some(launch), ..) if launch.url.is_some() || switches.mcp_stdio => {
                    mcp(context, target.name.as_deref().unwrap_or("target"), launch).await.map(Some)
                }
                (Method::OpenApi, _, Some(url), _) if switches.openapi => fetch::within(time_limit, async {
                    spec(&url, AddressPolicy::of(&url).await, target.auth_env.as_deref()).await
                })
                .await
                .map(Some),
                (Method::OpenApi, .., Some(path)) if switches.openapi => {
                    Introspection::of_openapi(&openapi::parse(&read(path)?)?, None).map(Some)
                }
                (Method::Browser, _, Some(url), _) if switches.browser && !openapi::is_named_as_spec(&url) => {
                    browser::introspect(context, &url).await.map(Some)
                }
                _ => Ok(None),
            }
        })
    }
}

fn read(path: &Path) -> Result<String, PipelineError> {
    let text = nexus_files::read_text(path)
        .map_err(|error| PipelineError::Failed(format!("cannot read {}: {error}", path.display())))?;
    text.ok_or_else(|| PipelineError::NotFound(format!("there is no file {}", path.display())))
}

async fn spec(url: &url::Url, policy: AddressPolicy, auth_env: Option<&str>) -> Result<Introspection, PipelineError> {
    let key = auth_env.and_then(|variable| std::env::var(variable).ok());
    let (url, text) = fetch::document(url, policy, key.as_deref()).await?;
    let convert = move || Introspection::of_openapi(&openapi::parse(&text)?, Some(url.as_str()));
    tokio::task::spawn_blocking(convert).await.map_err(PipelineError::failed)?
}

async fn mcp(context: &Context, name: &str, launch: &Settings) -> Result<Introspection, PipelineError> {
    if let Some(url) = launch.url.as_deref().and_then(urls::web_url) {
        AddressPolicy::Private.admit(&url).await?;
    }
    let gateway = context.gateway();
    // A package may have to be downloaded first.
    let time_limit =
        if launch.url.is_some() { context.options.timeout_ms } else { context.options.timeout_ms.saturating_mul(3) };
    let report = gateway.probe(name, &Settings { start_timeout_ms: Some(time_limit), ..launch.clone() }).await;
    gateway.close().await;
    match report.listing.filter(|_| report.health != Health::Unhealthy) {
        Some(listing) => Ok(Introspection {
            found: Found::Mcp {
                launch: launch.clone().into(),
                tools: listing.tools.clone(),
                instructions: listing.instructions.clone(),
            },
            warnings: report.warnings,
        }),
        None => Err(PipelineError::Failed(report.error.unwrap_or_else(|| "it lists nothing".into()))),
    }
}

/// A panel is checked, and none of its code runs.
fn panel(context: &Context, path: &Path) -> Result<Introspection, PipelineError> {
    let source = read(path)?;
    let (program, findings) = source::check(source.as_bytes(), path, false, &context.config.limits);
    let program = program.ok_or_else(|| PipelineError::Invalid(findings.to_string()))?;
    if !program.modules.is_empty() || !program.imports.modules.is_empty() {
        return Err(PipelineError::Invalid(
            "this panel has Rust handlers or imports; `nexus build` it into the home's panels folder instead".into(),
        ));
    }
    let (meta, hosts) = (&program.panel.meta, nexus_core::grants::wanted_hosts(&program)?);
    let tools = nexus_core::tools_of(&program).into_iter().map(nexus_catalog::definition).collect();
    let found = Found::Panel {
        id: meta.id.clone(),
        title: meta.title.clone(),
        source,
        hash: program.hash.clone(),
        hosts,
        tools,
    };
    Ok(Introspection { found, warnings: Vec::new() })
}

/// A way to learn a target's tools, named in `introspection_order`.
pub trait IntrospectionStage: Send + Sync + 'static {
    /// Gives `None` for a kind of target that it does not handle. After that or an error, the next stage is tried.
    fn run<'a>(&'a self, target: &'a Target) -> Running<'a, Option<Introspection>>;
}

/// Tries the stages in their order. If none succeeds, the error says what each met.
pub async fn run(
    context: &Context,
    stages: &[(String, Arc<dyn IntrospectionStage>)],
    target: &Target,
) -> Result<Introspection, PipelineError> {
    if let Some(path) =
        target.file().filter(|path| path.extension().is_some_and(|end| end.eq_ignore_ascii_case("nxml")))
    {
        return panel(context, path);
    }
    let mut reasons = Vec::new();
    for (name, stage) in stages {
        match stage.run(target).await {
            Ok(Some(found)) => return Ok(found),
            Ok(None) => {}
            Err(error) => reasons.push(format!("{name}: {error}")),
        }
    }
    if reasons.is_empty() {
        reasons.push(
            "no stage for its kind is on; see introspection_order and [server_discovery_pipeline.introspection]".into(),
        );
    }
    if target.launch().is_some_and(|launch| launch.command.is_some() && launch.args.is_empty()) {
        reasons.push(
            "It was taken for a command: a URL starts with https://, and a candidate is known after `nexus discover`"
                .into(),
        );
    }
    let shown = target.launch().map_or_else(|| target.text.clone(), Settings::target);
    Err(PipelineError::Failed(format!("{shown} cannot be introspected. {}", reasons.join(". "))))
}
