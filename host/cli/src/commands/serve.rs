//! `nexus serve`, and `nexus dev`, which is `serve --http` for someone who is writing a panel.

use std::io::IsTerminal;
use std::net::{SocketAddr, ToSocketAddrs};

use nexus_core::Host;
use nexus_core::workspace::{self, Notice};
use nexus_server::{Exposure, Home, ServeOptions, Server};

use crate::arguments::{Dev, Serve};
use crate::home::{home, host_options};
use crate::terminal::{self, Failed};

pub async fn serve(serve: Serve) -> Result<(), Failed> {
    serve_in(home(), options(serve)?).await
}

pub async fn serve_in(home: &Home, options: ServeOptions) -> Result<(), Failed> {
    let (is_one_file, mut reporter) = (options.is_one_file(), Reporter::default());
    let server = start(home, options, &mut reporter).await?;
    if is_one_file && server.services.host.panels().is_empty() {
        return Err(Failed::Reported);
    }
    if server.address().is_none() && std::io::stdin().is_terminal() {
        tracing::info!("waiting for an MCP client on standard input; for HTTP, add --http 127.0.0.1:8080");
    }
    run(server, reporter).await
}

pub async fn dev(Dev { path, http, no_open, hosting }: Dev) -> Result<(), Failed> {
    let options = options(Serve { paths: vec![path], http: Some(http), hosting, ..Serve::default() })?;
    let mut reporter = Reporter::default();
    let server = start(home(), ServeOptions { shows_diagnostics: true, ..options }, &mut reporter).await?;
    if let Some(address) = server.address() {
        let url = match &server.services.host.panels()[..] {
            [panel] => format!("http://{address}/p/{}", panel.id()),
            _ => format!("http://{address}/"),
        };
        terminal::print_text(&format!("{url}\n"))?;
        if !no_open && open::that_detached(&url).is_err() {
            tracing::warn!("no browser could be started; open {url} yourself");
        }
    }
    run(server, reporter).await
}

fn options(Serve { paths, http, compact, author, exposure, hosting, .. }: Serve) -> Result<ServeOptions, Failed> {
    if author && !paths.is_empty() && paths.iter().all(|path| path.is_file()) {
        return Err(Failed::Usage("--author needs a folder to write panels into; name one, or no path at all".into()));
    }
    Ok(ServeOptions {
        paths,
        address: http.as_deref().map(address).transpose()?,
        exposure: Exposure { requires_token: exposure.auth, public_url: exposure.public_url },
        host: host_options(&hosting)?,
        adopt: hosting.adopt,
        caller: hosting.named_caller(),
        compact,
        author,
        shows_diagnostics: false,
    })
}

fn address(text: &str) -> Result<SocketAddr, Failed> {
    let port = text.trim_start_matches(':');
    let complete = if port.parse::<u16>().is_ok() { format!("127.0.0.1:{port}") } else { text.into() };
    let found = complete.to_socket_addrs().ok().and_then(|found| found.min_by_key(SocketAddr::is_ipv6));
    found.ok_or_else(|| Failed::Usage(format!("--http needs an address such as 127.0.0.1:8080, not `{text}`")))
}

async fn start(home: &Home, options: ServeOptions, reporter: &mut Reporter) -> Result<Server, Failed> {
    let is_workspace = !options.is_one_file();
    let server = Server::start(home, options).await?;
    let services = &server.services;
    server.notices.iter().for_each(|notice| reporter.report(&services.host, notice));
    if nexus_clients::Options::of(&services.config)?.at_start && is_workspace && services.gateway.is_some() {
        super::detect::mention_new(&services.config);
    }
    Ok(server)
}

async fn run(server: Server, reporter: Reporter) -> Result<(), Failed> {
    let mut reporter = Reporter { is_serving: true, ..reporter };
    Ok(server.run(first_signal()?, move |host, notice| reporter.report(host, notice)).await?)
}

/// The first signal lets the calls under way finish. A second one ends the process.
fn first_signal() -> std::io::Result<impl Future<Output = ()>> {
    #[cfg(unix)]
    let (mut terminate, mut interrupt, mut hangup) = {
        use tokio::signal::unix::{SignalKind, signal};
        let hangup = (!ignores_hangup()).then(|| signal(SignalKind::hangup())).transpose()?;
        (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?, hangup)
    };
    #[cfg(windows)]
    let (mut terminate, mut interrupt, mut hangup) = {
        use tokio::signal::windows::{ctrl_break, ctrl_c, ctrl_close};
        (ctrl_close()?, ctrl_c()?, Some(ctrl_break()?))
    };
    Ok(async move {
        let hangup = async { hangup.as_mut()?.recv().await };
        tokio::select! { _ = terminate.recv() => {}, _ = interrupt.recv() => {}, Some(()) = hangup => {} }
        tracing::info!("finishing the calls under way; a second signal stops at once");
        tokio::spawn(async move {
            tokio::select! { _ = terminate.recv() => {}, _ = interrupt.recv() => {} }
            std::process::exit(1);
        });
    })
}

/// As under `nohup`. A handler would undo that.
#[cfg(unix)]
#[expect(unsafe_code, reason = "there is no safe way to ask for a signal's action")]
fn ignores_hangup() -> bool {
    // SAFETY: zeroes are a valid `sigaction`, and without a new action the call changes nothing.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGHUP, std::ptr::null(), &raw mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}

/// Tells the operator what the workspace did.
#[derive(Default)]
struct Reporter {
    /// Loads are mentioned only after the start.
    is_serving: bool,
    has_mentioned_inference: bool,
}

impl Reporter {
    fn report(&mut self, host: &Host, notice: &Notice) {
        match notice {
            Notice::Loaded { panel, warnings } => {
                terminal::log_findings(warnings);
                if self.is_serving && !host.is_starting() {
                    tracing::info!("loaded {}", warnings.file);
                }
                let infers = panel
                    .reactor()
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
                host.missing_grants(panel).iter().for_each(|missing| tracing::warn!("{missing}"));
                panel.reactor().notices().iter().for_each(|notice| tracing::warn!("{}: {notice}", warnings.file));
                workspace::prepare_in_background(panel);
            }
            Notice::Refused { path, error } => terminal::log_refusal(path, error),
            Notice::Removed { path } => tracing::info!("{} is gone; its state is kept", path.display()),
        }
    }
}
