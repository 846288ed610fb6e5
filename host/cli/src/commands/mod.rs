//! What each command does.

mod approvals;
mod build;
mod bundle;
mod call;
mod check;
mod config;
mod detect;
mod discover;
mod fmt;
mod install;
mod jobs;
mod kit;
mod migrate;
mod new;
mod serve;
mod server;
mod state;
mod test;
mod token;

use nexus_core::workspace::{LoadOptions, Notice, Workspace};
use nexus_core::{Caller, Findings, Host, HostBuilder, Panel};
use nexus_server::Services;

use crate::arguments::{Arguments, Command, Detect, Target};
use crate::home::{home, host_options};
use crate::terminal::{self, Failed};

pub async fn run(command: Command) -> Result<(), Failed> {
    survive_file_size_limit();
    match command {
        Command::Serve(serve) => serve::serve(serve).await,
        Command::Dev(dev) => serve::dev(dev).await,
        Command::Check(check) => check::run(&check).await,
        Command::New(new) => new::run(new),
        Command::Test(test) => test::run(test).await,
        Command::Fmt(fmt) => fmt::run(fmt).await,
        Command::Lsp { strict, .. } => Ok(nexus_authoring::lsp::serve(&home().config()?.limits, strict)?),
        Command::Install(install) => install::run(install),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut <Arguments as clap::CommandFactory>::command(), "nexus", &mut script);
            terminal::print_text(&String::from_utf8_lossy(&script))
        }
        Command::Call { target, tool, arguments, answer } => call::run(&target, &tool, &arguments, &answer).await,
        Command::Read { target, resource } => state::read(&target, &resource).await,
        Command::Build { file, output, strict } => build::run(file, &output, strict).await,
        Command::Pack(pack) => bundle::pack(pack).await,
        Command::ServeBundle(bundle) => bundle::serve(bundle).await,
        Command::Undo { target, version } => state::undo(&target, version).await,
        Command::Restore { target, version } => state::restore(&target, version).await,
        Command::Export { target } => state::export(&target).await,
        Command::Import { target, export } => state::import(&target, &export).await,
        Command::Reset { target, erase: false, .. } => state::reset(&target).await,
        Command::Reset { target, erase: true, .. } => state::erase(&target).await,
        Command::Jobs(command) => jobs::run(command).await,
        Command::Server(command) => server::run(command).await,
        Command::Token(command) => token::run(command).await,
        Command::Embed => embed().await,
        Command::Migrate => migrate::run().await,
        Command::Kit(command) => kit::run(command),
        Command::Config(command) => config::run(&command),
        Command::Detect(detect) => detect::run(detect).await,
        Command::Discover(discover) => discover::search(discover).await,
        Command::Introspect(introspect) => discover::introspect(introspect).await,
        Command::Approvals(command) => approvals::run(command).await,
        Command::TestMcpDetection(detect) => detect::run(Detect { probe: true, ..detect }).await,
    }
}

async fn embed() -> Result<(), Failed> {
    // Ctrl-C in a terminal reaches this process too, and the app must still be able to finish its calls.
    tokio::spawn(tokio::signal::ctrl_c());
    nexus_embed::serve(home().folder.clone().into_iter().fold(home().host_builder(), HostBuilder::guard_home)).await;
    Ok(())
}

/// Writing past `ulimit -f` ends a process that does not handle the signal. Handled, it is a failed write.
fn survive_file_size_limit() {
    #[cfg(unix)]
    {
        const SIGXFSZ: i32 = 25;
        drop(tokio::signal::unix::signal(SIGXFSZ.into()));
    }
}

/// The one panel that a command works on.
struct Opened {
    host: Host,
    gateway: Option<std::sync::Arc<nexus_gateway::Gateway>>,
    panel: Panel,
    caller: Caller,
    warnings: Findings,
}

/// What a command needs of the stored state.
#[derive(PartialEq)]
enum Needs {
    StateThatFits,
    /// These commands are the way out when it does not fit.
    AnyState,
    /// The same, of all callers unless one is named.
    EveryState,
}

async fn open(Target { file, hosting }: &Target, needs: Needs) -> Result<Opened, Failed> {
    if file.is_dir() {
        return Err(Failed::Usage(format!("{} is a folder; name one panel's file", file.display())));
    }
    let Services { host, gateway, .. } = home().open(&host_options(hosting)?).await?;
    let load_options = LoadOptions { adopt: hosting.adopt, despite_state: needs != Needs::StateThatFits };
    match Workspace::new(&host, vec![file.clone()], load_options).scan().await.pop() {
        Some(Notice::Loaded { panel, warnings }) => {
            if hosting.caller.is_none() && needs != Needs::EveryState && panel.reactor().program().panel.is_per_caller {
                tracing::warn!(
                    "each caller has its own state here, and this is that of `cli`; choose another with --as NAME"
                );
            }
            let caller = hosting.named_caller().unwrap_or_else(|| Caller::new(crate::home::OPERATOR).operator());
            Ok(Opened { host, gateway, panel: panel.with_caller(caller.clone()), caller, warnings })
        }
        Some(Notice::Refused { path, error }) => {
            terminal::log_refusal(&path, &error);
            Err(Failed::Reported)
        }
        _ => Err(format!("{} was not loaded", file.display()).into()),
    }
}

/// Prints a result object, which also says whether the work failed.
fn print_answer(answer: nexus_catalog::Answer) -> Result<(), Failed> {
    let object = answer.into_object();
    terminal::print_json(&object)?;
    if object["success"] == true {
        return Ok(());
    }
    // Whoever redirected the result would otherwise see no reason.
    if !std::io::IsTerminal::is_terminal(&std::io::stdout()) {
        tracing::error!("{}", object["error"].as_str().unwrap_or_default());
    }
    if let Some(key) = object["questions"][0]["key"].as_str() {
        tracing::info!("answer it with --answer {}='{{\"action\":\"accept\",\"content\":{{}}}}'", terminal::plain(key));
    }
    Err(Failed::Reported)
}
