//! The commands that read a panel's state, or replace it without a tool.

use std::fs::File;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::Path;

use nexus_core::UndoScope;
use nexus_core::export::{self, ExportError};
use nexus_core::resource::Resource;

use super::{Needs, Opened, open, print_answer};
use crate::arguments::Target;
use crate::terminal::{Failed, finish, print_json, print_text};

pub async fn read(target: &Target, resource: &Resource) -> Result<(), Failed> {
    let Opened { panel, .. } = open(target, Needs::StateThatFits).await?;
    let content = panel.read(&format!("nexus://{}/{}", panel.id(), resource.name())).await?;
    content.as_str().map_or_else(|| print_json(&content), print_text)
}

pub async fn undo(target: &Target, version: Option<u64>) -> Result<(), Failed> {
    let Opened { panel, caller, .. } = open(target, Needs::StateThatFits).await?;
    print_answer(panel.reactor().undo(version, &caller, UndoScope::Anyone).await.into())
}

pub async fn restore(target: &Target, version: u64) -> Result<(), Failed> {
    let Opened { panel, caller, .. } = open(target, Needs::AnyState).await?;
    print_answer(panel.reactor().restore(version, &caller).await.into())
}

pub async fn export(target: &Target) -> Result<(), Failed> {
    let (Opened { panel, .. }, mut out) = (open(target, Needs::AnyState).await?, BufWriter::new(io::stdout()));
    match export::export(panel.reactor(), &mut out, io::stdout().is_terminal()).await {
        Ok(()) => finish(out.flush()),
        Err(ExportError::Write(error)) => finish(Err(error)),
        Err(ExportError::Read(error)) => Err(error.into()),
    }
}

pub async fn import(target: &Target, path: &Path) -> Result<(), Failed> {
    let file = open_to_read_again(path).map_err(|error| format!("cannot read {}: {error}", path.display()))?;
    let Opened { panel, caller, .. } = open(target, Needs::AnyState).await?;
    print_answer(export::import(panel.reactor(), &path.display().to_string(), file, &caller).await.into())
}

/// What comes through a pipe is kept in a file without a name.
fn open_to_read_again(path: &Path) -> io::Result<File> {
    let mut source: Box<dyn io::Read> = match path.to_str() {
        Some("-") => Box::new(io::stdin()),
        _ if path.is_file() => return File::open(path),
        _ => Box::new(File::open(path)?),
    };
    let mut copy = tempfile::tempfile()?;
    io::copy(&mut source, &mut copy).map(|_| copy)
}

pub async fn reset(target: &Target) -> Result<(), Failed> {
    let Opened { panel, caller, .. } = open(target, Needs::AnyState).await?;
    print_answer(panel.reactor().reset(&caller).await.into())
}

pub async fn erase(target: &Target) -> Result<(), Failed> {
    let Opened { host, panel, caller, .. } = open(target, Needs::EveryState).await?;
    let erased = match &target.hosting.caller {
        None => host.erase_panel(&panel, &caller).await,
        Some(_) if panel.reactor().program().panel.is_per_caller => host.erase_state(&panel, &caller).await,
        Some(name) => {
            let reason = format!(
                "all callers share this panel's state, so no part of it is {name}'s own; leave out --as to erase all of it"
            );
            return Err(Failed::Usage(reason));
        }
    };
    print_answer(erased.into())
}
