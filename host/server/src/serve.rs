//! Wires a host, its workspace, the gateway and the registry into one server, and runs that.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::OptionFuture;
use nexus_approvals::{Pipeline, agent_tools, panel_replication};
use nexus_authoring::agent::AuthoringTools;
use nexus_catalog::Catalog;
use nexus_core::tool_names::Naming;
use nexus_core::workspace::{Backlog, LoadOptions, Notice, Workspace};
use nexus_core::{Caller, Host};
use nexus_discovery::options::Options;
use nexus_mcp::Endpoint;
use nexus_registry::Registrar;
use nexus_registry::routes::Routes;
use nexus_store::Records;
use nexus_web::{Diagnostics, Pages};
use tokio::sync::watch;

use crate::home::{Home, HostOptions, Services};
use crate::http::{self, HttpServer};
use crate::settings::{Exposure, Settings};
use crate::{ServerError, config_reload};

/// Some clients drop what goes beyond these.
const ADVISABLE_TOOLS: usize = 40;
const ADVISABLE_NAME: usize = 50;

/// What to serve, and how.
pub struct ServeOptions {
    /// Files and folders. With none, the home's own folder of panels is served.
    pub paths: Vec<PathBuf>,
    /// Where to serve HTTP, in place of stdio.
    pub address: Option<SocketAddr>,
    /// Who can reach that.
    pub exposure: Exposure,
    /// How panels run.
    pub host: HostOptions,
    /// Whether the files that are there at the start take over their ids.
    pub adopt: bool,
    /// The name of every caller who has no token.
    pub caller: Option<Caller>,
    /// Whether only the built-in tools are listed.
    pub compact: bool,
    /// Whether agents may write panels.
    pub author: bool,
    /// Whether the checker's findings are laid over the pages.
    pub shows_diagnostics: bool,
}

impl ServeOptions {
    /// Whether it is one panel by itself, and no workspace.
    pub fn is_one_file(&self) -> bool {
        matches!(&self.paths[..], [path] if !path.is_dir())
    }
}

/// A server that has loaded its panels, or the first of very many, and does not answer yet.
pub struct Server {
    /// Its host, gateway and config.
    pub services: Services,
    /// What loading the panels has brought up.
    pub notices: Vec<Notice>,
    options: ServeOptions,
    home: PathBuf,
    workspace: Workspace,
    backlog: Option<Backlog>,
    /// Where new panels go.
    folder: Option<PathBuf>,
    http: Option<HttpServer>,
    discovers: bool,
    shutdown: Duration,
}

impl Server {
    /// Opens the home, takes the address, and loads the panels.
    pub async fn start(home: &Home, options: ServeOptions) -> Result<Self, ServerError> {
        options.address.into_iter().try_for_each(|address| http::check_exposure(address, &options.exposure))?;
        if let Some(missing) = options.paths.iter().find(|path| !path.exists()) {
            return Err(ServerError::MissingPath(missing.clone()));
        }
        if options.host.memory && (options.author || options.exposure.requires_token) {
            // The record of who wrote a file outlasts the process, and tokens are made by another.
            home.records()?;
        }
        let services = home.open(&options.host).await?;
        let (discovers, shutdown) =
            (Options::of(&services.config)?.enabled, Settings::of(&services.config)?.shutdown());
        // The address is known before any panel runs, so that none can reach it.
        let binding = options.address.map(|address| HttpServer::bind(address, &options.exposure, home, &services));
        let http = OptionFuture::from(binding).await.transpose()?;

        let paths = if options.paths.is_empty() { vec![home.panels_folder()?] } else { options.paths.clone() };
        let folder = paths.iter().find(|path| path.is_dir()).map(std::path::absolute).transpose()?;
        let mut workspace =
            Workspace::new(&services.host, paths, LoadOptions { adopt: options.adopt, despite_state: false });
        // Over HTTP, an answer to `/healthz` says that all is loaded.
        let backlog = if http.is_none() && !services.host.is_shared() { workspace.begin().await } else { None };
        let mut notices = if backlog.is_none() { workspace.scan().await } else { Vec::new() };
        if let Some(folder) = folder.as_ref().filter(|_| services.host.is_shared()) {
            panel_replication::place(&services.host, folder).await;
            notices.extend(workspace.scan().await);
            tokio::spawn(panel_replication::follow(services.host.clone(), folder.clone()));
        }
        let home = home.folder.clone().unwrap_or_default();
        Ok(Self { services, notices, options, home, workspace, backlog, folder, http, discovers, shutdown })
    }

    /// Where it serves HTTP.
    pub fn address(&self) -> Option<SocketAddr> {
        self.http.as_ref().map(|http| http.address)
    }

    /// Serves until its input or `stop` ends, and the calls under way are answered. `report` hears of each later load.
    pub async fn run(
        self,
        stop: impl Future<Output = ()> + Send + 'static,
        mut report: impl FnMut(&Host, &Notice) + Send + 'static,
    ) -> std::io::Result<()> {
        let (host, is_workspace) = (self.services.host.clone(), !self.options.is_one_file());
        let (registrar, registry, pending_approvals) = self.start_registry();
        let catalog = self.catalog(&registrar);
        let Self { services, notices, options, mut workspace, backlog, http, shutdown, .. } = self;
        let Services { gateway, config, .. } = services;
        let diagnostics = options.shows_diagnostics.then(Diagnostics::default);
        let pages = Pages::new(&host).pending_approvals(pending_approvals).fixed_caller(options.caller.clone());
        let pages = diagnostics.iter().cloned().fold(pages, Pages::diagnostics);
        let show = move |notice: &Notice| diagnostics.iter().for_each(|diagnostics| diagnostics.note(notice));
        notices.into_iter().for_each(|notice| show(&notice));
        let watched = host.clone();
        let mut report = move |notice| (show(&notice), report(&watched, &notice)).1;

        let endpoint = Endpoint::new(&host).catalog(catalog.clone()).fixed_caller(options.caller.clone());
        let stopping = endpoint.clone();
        tokio::spawn(async move { (stop.await, stopping.close()) });
        let delivering = http.is_some().then(|| tokio::spawn(nexus_registry::deliver(registry, endpoint.closed())));
        let in_background = async {
            if let Some(backlog) = backlog {
                tokio::select! {
                    () = workspace.finish(backlog, &mut report) => {}
                    () = endpoint.closed() => return,
                }
            }
            if !options.compact {
                advise(&catalog);
            }
            if let Some(gateway) = &gateway {
                tokio::spawn(config_reload::follow(host.clone(), gateway.clone(), config, is_workspace));
            }
            tokio::spawn(registrar.clone().run());
            tokio::spawn(workspace.watch(report));
            host.run_timers(endpoint.closed()).await;
        };
        let serve = async {
            let Some(http) = http else { return serve_stdio(&endpoint, shutdown).await };
            let of_panels = nexus_web::routes::Routes::new(&host).fixed_caller(options.caller.clone());
            let caller = options.caller.unwrap_or_else(|| Caller::new("orchestrator"));
            let (registrar, catalog) = (registrar.clone(), catalog.clone());
            let api = Routes { registrar, catalog, public_url: http.public_origin.clone(), caller };
            let routes = endpoint.router().merge(pages.router()).merge(of_panels.router()).merge(api.router());
            http.serve(routes, async { (endpoint.closed().await, pages.close()).1 }).await;
            Ok(())
        };
        let ((), served, _) = tokio::join!(in_background, serve, OptionFuture::from(delivering));
        OptionFuture::from(gateway.as_ref().map(|gateway| gateway.close())).await;
        served
    }

    /// Gives the registrar, its records, and the number of requests that wait for approval.
    fn start_registry(&self) -> (Arc<Registrar>, Records, watch::Receiver<usize>) {
        let (Services { host, gateway, .. }, is_workspace) = (&self.services, !self.options.is_one_file());
        let (serving, (pending, pending_approvals)) = (host.clone(), watch::channel(0));
        let pipeline = Pipeline::new(self.home.clone(), host.records().clone(), move |_| Ok(serving.clone()));
        if is_workspace {
            tokio::spawn(nexus_approvals::follow_pending(pipeline.clone(), pending));
        }
        let records = if self.options.host.memory { Records::in_memory() } else { host.records().clone() };
        let registrar = Registrar::new(pipeline, records.clone(), host, gateway.clone().filter(|_| is_workspace));
        (registrar, records, pending_approvals)
    }

    fn catalog(&self, registrar: &Arc<Registrar>) -> Catalog {
        let (Services { host, gateway, .. }, is_workspace) = (&self.services, !self.options.is_one_file());
        let mut catalog = Catalog::new(host, if is_workspace { Naming::Prefixed } else { Naming::Own });
        if self.options.compact {
            catalog = catalog.compact();
        }
        let mut tools = Vec::new();
        if self.discovers && is_workspace && gateway.is_some() {
            tools.extend(agent_tools::all(&registrar.pipeline));
        }
        if let Some(folder) = self.folder.clone().filter(|_| self.options.author) {
            let base_url = self.http.as_ref().map(HttpServer::base_url);
            tools.extend(AuthoringTools::new(host, registrar.clone(), folder, base_url).tools());
        }
        catalog.with_tools(tools)
    }
}

async fn serve_stdio(endpoint: &Endpoint, shutdown: Duration) -> std::io::Result<()> {
    let overdue = async {
        endpoint.closed().await;
        tokio::time::sleep(shutdown).await;
    };
    tokio::select! {
        served = nexus_mcp::serve_stdio(endpoint) => served,
        () = overdue => Err(std::io::Error::other("some calls did not finish within `shutdown_ms` under [http]")),
    }
}

fn advise(catalog: &Catalog) {
    let tools = catalog.tools();
    let tools = Vec::from_iter(tools.iter().filter_map(|tool| tool["name"].as_str()));
    if tools.iter().all(|tool| tool.starts_with("nexus_")) {
        tracing::info!("there is no tool to serve yet; .nxml files and servers are taken up as they appear");
    }
    if tools.len() > ADVISABLE_TOOLS {
        tracing::warn!(
            "there are {} tools, and some clients show only {ADVISABLE_TOOLS}; with --compact, agents search for them instead",
            tools.len()
        );
    }
    if let Some(long) = tools.iter().find(|tool| tool.len() > ADVISABLE_NAME) {
        tracing::warn!(
            "some clients drop tools whose names are as long as `{long}`; shorten the panel's id or the server's name"
        );
    }
}
