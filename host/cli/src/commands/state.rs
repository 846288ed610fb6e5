//! The commands that read a panel's state, or replace it without a tool.

use std::io::Read;
use std::path::Path;

use clap::ValueEnum;
use nexus_core::{UndoScope, export};

use super::{Needs, Opened, open, print_answer};
use crate::arguments::{Resource, Target};
use crate::terminal::{Failed, print_json, print_text};

/// More than the largest state that can be configured takes, even indented and in UTF-16.
const MAX_DUMP_BYTES: u64 = 2 << 30;

pub async fn read(target: &Target, resource: Resource) -> Result<(), Failed> {
    let Opened { panel, .. } = open(target, Needs::StateThatFits).await?;
    let name = resource.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default();
    let content = panel.read(&format!("nexus://{}/{name}", panel.id())).await?;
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
    print_json(&export::export(open(target, Needs::AnyState).await?.panel.reactor()).await?)
}

pub async fn import(target: &Target, path: &Path) -> Result<(), Failed> {
    let mut bytes = Vec::new();
    let read = match path.to_str() {
        Some("-") => std::io::stdin().take(MAX_DUMP_BYTES).read_to_end(&mut bytes),
        _ => std::fs::File::open(path).and_then(|file| file.take(MAX_DUMP_BYTES).read_to_end(&mut bytes)),
    };
    read.map_err(|error| format!("cannot read {}: {error}", path.display()))?;
    let Opened { panel, caller, .. } = open(target, Needs::AnyState).await?;
    print_answer(export::import(panel.reactor(), &path.display().to_string(), &bytes, &caller).await.into())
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
