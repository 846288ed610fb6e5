//! `nexus serve`.

use std::net::{SocketAddr, ToSocketAddrs};
use std::path::PathBuf;

use axum::routing::get;
use axum::serve::ListenerExt;
use nexus_core::catalog::Catalog;
use nexus_core::workspace::{self, Admission, Notice, Workspace};
use nexus_core::{Caller, Host, grants, reactor};
use nexus_mcp::Endpoint;
use tokio::net::TcpListener;

use crate::arguments::Serve;
use crate::terminal::Failed;
use crate::{home, terminal};

/// Some clients drop what goes beyond these.
const ADVISABLE_TOOLS: usize = 40;
const ADVISABLE_NAME: usize = 50;

pub async fn run(Serve { paths, http, hosting }: Serve) -> Result<(), Failed> {
    let address = http.as_deref().map(loopback_address).transpose()?;
    if let Some(missing) = paths.iter().find(|path| !path.exists()) {
        return Err(format!("there is no file or folder {}", missing.display()).into());
    }
    let is_one_file = matches!(&paths[..], [path] if !path.is_dir());
    let host = home::host(&hosting)?;
    // The address is known before any panel runs, so that none can reach it.
    let listener = match address {
        Some(address) => Some(listen(&host, address).await?),
        None => None,
    };

    let paths = if paths.is_empty() { vec![home_panels()?] } else { paths };
    let mut workspace = Workspace::new(&host, paths, Admission { adopt: hosting.adopt, despite_state: false });
    let mut reporter = Reporter { host: host.clone(), is_serving: false, has_mentioned_inference: false };
    workspace.scan().await.into_iter().for_each(|notice| reporter.report(notice));
    if is_one_file && host.panels().is_empty() {
        return Err(Failed::Reported);
    }
    reporter.is_serving = true;
    advise(&host, !is_one_file);
    tokio::spawn(workspace.watch(move |notice| reporter.report(notice)));

    let mut endpoint = if is_one_file { Endpoint::new(&host).unprefixed() } else { Endpoint::new(&host) };
    if let Some(name) = &hosting.caller {
        endpoint = nexus_mcp::with_fixed_caller(endpoint, Caller::new(name));
    }
    close_at_signal(endpoint.clone())?;
    let serve = async {
        let served = match listener {
            Some(listener) => serve_http(&endpoint, listener).await,
            None => serve_stdio(&endpoint).await,
        };
        endpoint.close();
        served
    };
    Ok(tokio::join!(serve, host.run_timers(nexus_mcp::closed(&endpoint))).0?)
}

async fn serve_stdio(endpoint: &Endpoint) -> std::io::Result<()> {
    if std::io::IsTerminal::is_terminal(&std::io::stdin()) {
        tracing::info!("waiting for an MCP client on standard input; for HTTP, add --http 127.0.0.1:8080");
    }
    nexus_mcp::serve_stdio(endpoint).await
}

fn home_panels() -> Result<PathBuf, Failed> {
    let folder = home::folder()?.join("panels");
    std::fs::create_dir_all(&folder).map_err(|error| format!("cannot make {}: {error}", folder.display()))?;
    Ok(folder)
}

fn loopback_address(text: &str) -> Result<SocketAddr, Failed> {
    let complete = if text.trim_start_matches(':').parse::<u16>().is_ok() {
        format!("127.0.0.1:{}", text.trim_start_matches(':'))
    } else {
        text.into()
    };
    let unreadable = || Failed::Usage(format!("--http needs an address such as 127.0.0.1:8080, not `{text}`"));
    let address = complete
        .to_socket_addrs()
        .ok()
        .and_then(|found| found.min_by_key(SocketAddr::is_ipv6))
        .ok_or_else(unreadable)?;
    if !address.ip().is_loopback() {
        return Err(format!(
            "{address} could be reached from other machines, and Nexus has no authentication; use 127.0.0.1"
        )
        .into());
    }
    Ok(address)
}

async fn listen(host: &Host, address: SocketAddr) -> Result<TcpListener, Failed> {
    let listener = TcpListener::bind(address).await;
    let listener = listener.map_err(|error| format!("cannot listen at {address}: {error}; choose another port"))?;
    grants::guard_address(host, listener.local_addr()?);
    Ok(listener)
}

async fn serve_http(endpoint: &Endpoint, listener: TcpListener) -> std::io::Result<()> {
    tracing::info!("serving MCP at http://{}/mcp", listener.local_addr()?);
    let router = nexus_mcp::guard_loopback(endpoint.router().route("/healthz", get(async || "ok\n")));
    let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
    axum::serve(listener, router).with_graceful_shutdown(nexus_mcp::closed(endpoint)).await
}

/// The first signal lets the calls under way finish. A second one ends the process.
fn close_at_signal(endpoint: Endpoint) -> std::io::Result<()> {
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
        tokio::select! { _ = terminate.recv() => {}, _ = interrupt.recv() => {} }
        std::process::exit(1);
    });
    Ok(())
}

fn advise(host: &Host, is_prefixed: bool) {
    let tools = Catalog::new(host, is_prefixed).tools();
    if host.panels().is_empty() {
        tracing::warn!("there is no panel to serve yet; .nxml files are loaded as they appear");
    }
    if tools.len() > ADVISABLE_TOOLS {
        tracing::warn!(
            "there are {} tools, and some clients show only {ADVISABLE_TOOLS}; nexus_call reaches all of them",
            tools.len()
        );
    }
    if let Some(long) = tools.iter().find(|tool| tool.name.len() > ADVISABLE_NAME) {
        tracing::warn!(
            "some clients drop tools whose names are as long as `{}`; shorten the panel's id or the tool's name",
            long.name
        );
    }
}

/// Tells the operator what the workspace did.
struct Reporter {
    host: Host,
    is_serving: bool,
    has_mentioned_inference: bool,
}

impl Reporter {
    fn report(&mut self, notice: Notice) {
        match notice {
            Notice::Loaded { panel, warnings } => {
                terminal::log_findings(&warnings);
                if self.is_serving {
                    tracing::info!("loaded {}", warnings.file);
                }
                let infers = reactor(&panel)
                    .program()
                    .panel
                    .handlers
                    .iter()
                    .any(|handler| !handler.declared && !handler.routine.is_callback());
                if infers && !std::mem::replace(&mut self.has_mentioned_inference, true) {
                    tracing::info!(
                        "handlers that declare no capabilities get inferred ones; `nexus check --fix {}` writes them down",
                        warnings.file
                    );
                }
                grants::missing(&self.host, &panel).iter().for_each(|missing| tracing::warn!("{missing}"));
                workspace::prepare_in_background(&panel);
            }
            Notice::Refused { path, error } => terminal::log_refusal(&path, &error),
            Notice::Removed { path } => tracing::info!("{} is gone; its state is kept", path.display()),
        }
    }
}
