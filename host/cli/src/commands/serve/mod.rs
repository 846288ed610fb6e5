//! `nexus serve`.

mod http;
mod reporter;

use std::path::PathBuf;
use std::time::Duration;

use futures_util::future::OptionFuture;
use nexus_authoring::agent::Studio;
use nexus_core::catalog::{Catalog, Naming};
use nexus_core::records::Records;
use nexus_core::workspace::{Admission, Workspace};
use nexus_core::{Caller, records};
use nexus_discovery::detect;
use nexus_discovery::options::Options;
use nexus_discovery::registry::{self, Registrar};
use nexus_discovery::routes::Routes;
use nexus_mcp::Endpoint;
use nexus_web::Pages;
use tokio::sync::watch;

use super::dev::Workbench;
use crate::arguments::Serve;
use crate::home::{self, Home};
use crate::live_config;
use crate::terminal::Failed;
use http::Listening;
use reporter::Reporter;

/// Some clients drop what goes beyond these.
const ADVISABLE_TOOLS: usize = 40;
const ADVISABLE_NAME: usize = 50;

pub async fn run(
    Serve { paths, http, compact, author, exposure, hosting, .. }: Serve,
    workbench: Option<Workbench>,
) -> Result<(), Failed> {
    let address = http.as_deref().map(|text| http::address(text, &exposure)).transpose()?;
    if let Some(missing) = paths.iter().find(|path| !path.exists()) {
        return Err(format!("there is no file or folder {}", missing.display()).into());
    }
    let is_one_file = matches!(&paths[..], [path] if !path.is_dir());
    if author && !paths.is_empty() && !paths.iter().any(|path| path.is_dir()) {
        return Err(Failed::Usage("--author needs a folder to write panels into; name one, or no path at all".into()));
    }
    if hosting.memory && (author || exposure.auth) {
        // The record of who wrote a file outlasts the process, and tokens are made by another.
        home::records().await?;
    }
    let Home { host, gateway, config } = Home::open(&hosting).await?;
    let (detects, discovers) = (detect::Options::of(&config)?.at_start, Options::of(&config)?.enabled);
    // Over HTTP, the server itself stops waiting after this long.
    let patience = if address.is_some() { Duration::MAX } else { nexus_front::Settings::of(&config)?.shutdown() };
    // The address is known before any panel runs, so that none can reach it.
    let listener = match address {
        Some(address) => Some(Listening::start(address, exposure, &host, gateway.clone(), &config).await?),
        None => None,
    };

    let paths = if paths.is_empty() { vec![home_panels()?] } else { paths };
    let folder = paths.iter().find(|path| path.is_dir()).map(std::path::absolute).transpose()?;
    let mut workspace = Workspace::new(&host, paths, Admission { adopt: hosting.adopt, despite_state: false });
    let diagnostics = workbench.as_ref().map(|workbench| workbench.diagnostics.clone());
    let mut reporter = Reporter::new(&host, diagnostics);
    workspace.scan().await.into_iter().for_each(|notice| reporter.report(notice));
    if let Some(folder) = folder.as_ref().filter(|_| nexus_core::is_shared(&host)) {
        nexus_discovery::spread::place(&host, folder).await;
        workspace.scan().await.into_iter().for_each(|notice| reporter.report(notice));
        tokio::spawn(nexus_discovery::spread::follow(host.clone(), folder.clone()));
    }
    if is_one_file && host.panels().is_empty() && workbench.is_none() {
        return Err(Failed::Reported);
    }
    reporter.is_serving = true;
    let mut catalog = Catalog::new(&host, if is_one_file { Naming::Own } else { Naming::Prefixed });
    if compact {
        catalog = catalog.compact();
    } else {
        advise(&catalog);
    }
    let (own_host, (pending, pending_approvals)) = (host.clone(), watch::channel(0));
    let pipeline = nexus_discovery::with_store(home::folder().unwrap_or_default(), records(&host).clone(), move |_| {
        Ok(own_host.clone())
    });
    if !is_one_file {
        tokio::spawn(nexus_discovery::approvals::follow_pending(pipeline.clone(), pending));
    }
    let registry = if hosting.memory { Records::in_memory() } else { records(&host).clone() };
    let registrar = Registrar::new(pipeline.clone(), registry.clone(), &host, gateway.clone().filter(|_| !is_one_file));
    tokio::spawn(registrar.clone().run());
    let mut tools = if discovers && !is_one_file && gateway.is_some() {
        nexus_discovery::tools::all(&pipeline)
    } else {
        Vec::new()
    };
    if let Some(folder) = folder.filter(|_| author) {
        let base_url = listener.as_ref().map(Listening::base_url);
        tools.extend(
            Studio {
                host: host.clone(),
                pipeline,
                registrar: registrar.clone(),
                folder,
                base_url,
                writing: Default::default(),
            }
            .tools(),
        );
    }
    catalog = catalog.with_tools(tools);
    let caller = Caller::new(hosting.caller.as_deref().unwrap_or("orchestrator"));
    let routes = Routes {
        registrar,
        catalog: catalog.clone(),
        public_url: listener.as_ref().and_then(|own| own.public_url.clone()),
        caller,
    };
    if let Some(gateway) = &gateway {
        if detects && !is_one_file {
            super::detect::mention_new(&config);
        }
        tokio::spawn(live_config::follow(host.clone(), gateway.clone(), config, !is_one_file));
    }
    tokio::spawn(workspace.watch(move |notice| reporter.report(notice)));

    let mut endpoint = nexus_mcp::with_catalog(Endpoint::new(&host), catalog);
    let mut pages = nexus_web::with_pending_approvals(Pages::new(&host), pending_approvals);
    if let Some(caller) = hosting.caller.map(Caller::new) {
        endpoint = nexus_mcp::with_fixed_caller(endpoint, caller.clone());
        pages = nexus_web::with_fixed_caller(pages, caller);
    }
    if let (Some(workbench), Some(listener)) = (workbench, &listener) {
        workbench.show(listener.address, &host.panels())?;
        pages = nexus_web::with_diagnostics(pages, workbench.diagnostics);
    }
    close_at_signal(endpoint.clone(), patience)?;
    let serve = async {
        let served = match listener {
            Some(listener) => listener.serve(&endpoint, pages, routes.router()).await,
            None => serve_stdio(&endpoint).await,
        };
        endpoint.close();
        served
    };
    let delivering = address.map(|_| tokio::spawn(registry::deliver(registry, nexus_mcp::closed(&endpoint))));
    let (served, (), _) =
        tokio::join!(serve, host.run_timers(nexus_mcp::closed(&endpoint)), OptionFuture::from(delivering));
    if let Some(gateway) = gateway {
        gateway.close().await;
    }
    Ok(served?)
}

async fn serve_stdio(endpoint: &Endpoint) -> std::io::Result<()> {
    if std::io::IsTerminal::is_terminal(&std::io::stdin()) {
        tracing::info!("waiting for an MCP client on standard input; for HTTP, add --http 127.0.0.1:8080");
    }
    nexus_mcp::serve_stdio(endpoint).await
}

fn home_panels() -> Result<PathBuf, Failed> {
    let folder = home::folder()?.join("panels");
    nexus_core::files::make_private_folder(&folder)
        .map_err(|error| format!("cannot make {}: {error}", folder.display()))?;
    Ok(folder)
}

/// The first signal lets the calls under way finish. A second one ends the process, as the end of `patience` does.
fn close_at_signal(endpoint: Endpoint, patience: Duration) -> std::io::Result<()> {
    #[cfg(unix)]
    let (mut terminate, mut interrupt) = {
        use tokio::signal::unix::{SignalKind, signal};
        (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?)
    };
    #[cfg(windows)]
    let (mut terminate, mut interrupt) = (tokio::signal::windows::ctrl_close()?, tokio::signal::windows::ctrl_c()?);
    tokio::spawn(async move {
        tokio::select! { _ = terminate.recv() => {}, _ = interrupt.recv() => {} }
        tracing::info!("finishing the calls under way; a second signal stops at once");
        endpoint.close();
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
            () = tokio::time::sleep(patience) => tracing::warn!("some calls did not finish within `shutdown_ms` under [http]"),
        }
        std::process::exit(1);
    });
    Ok(())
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
