//! The `nexus` command.

mod arguments;
mod commands;
mod home;
mod terminal;

use std::process::ExitCode;

use clap::Parser;

use arguments::{Arguments, Command};
use terminal::Failed;

fn main() -> ExitCode {
    let Arguments { command, store } = Arguments::parse();
    home::choose_store(store);
    terminal::start_logging(matches!(&command, Command::Serve(serve) if serve.log_json));
    // One thread is the quickest way to serve one client. HTTP has many.
    let mut builder = match &command {
        Command::Serve(serve) if serve.http.is_some() => tokio::runtime::Builder::new_multi_thread(),
        Command::Dev(_) => tokio::runtime::Builder::new_multi_thread(),
        _ => tokio::runtime::Builder::new_current_thread(),
    };
    let done = builder.enable_all().build().map_err(Failed::from).and_then(|runtime| {
        let done = runtime.block_on(commands::run(command));
        // A read of standard input cannot be interrupted, and would hold up the exit.
        runtime.shutdown_timeout(std::time::Duration::from_millis(50));
        done
    });
    done.map_or_else(Failed::report, |()| ExitCode::SUCCESS)
}
