//! `nexus check`.

use std::path::{Path, PathBuf};

use nexus_core::config::Config;
use nexus_core::{Findings, Severity, grants, source};
use serde_json::{Value as Json, json};

use super::{Needs, open};
use crate::arguments::{Check, Hosting, Target};
use crate::home::home;
use crate::terminal::{self, Failed};

pub async fn run(check: &Check) -> Result<(), Failed> {
    let (config, found) = (home().config()?, source::find(&check.paths));
    if found.files.is_empty() && found.errors.is_empty() {
        return Err("there is no panel to check in these folders".into());
    }
    let checked = found
        .files
        .iter()
        .map(|path| check_file(path, check, &config).unwrap_or_else(|reason| source::inaccessible(path, reason)));
    let unreadable = found.errors.iter().map(|(folder, error)| source::inaccessible(folder, error.to_string()));
    let (mut listed, mut errors) = (Vec::new(), 0);
    for findings in checked.chain(unreadable) {
        errors += findings.diagnostics.iter().filter(|diagnostic| diagnostic.severity == Severity::Error).count();
        for diagnostic in &findings.diagnostics {
            let mut entry = json!({ "file": findings.file });
            entry
                .as_object_mut()
                .zip(json!(diagnostic).as_object_mut())
                .into_iter()
                .for_each(|(entry, fields)| entry.append(fields));
            listed.push(entry);
        }
        if !check.json {
            terminal::print_findings(&findings)?;
        }
    }
    let mut report = json!({ "valid": errors == 0, "diagnostics": listed });
    if check.replay && errors == 0 {
        report["replay"] = replay(&found.files, check).await?;
    }
    if check.json {
        terminal::print_json(&report)?;
    } else {
        tracing::info!(
            "{}: {}, {}",
            count(found.files.len(), "file"),
            count(errors, "error"),
            count(listed.len() - errors, "warning")
        );
    }
    if errors == 0 { Ok(()) } else { Err(Failed::Reported) }
}

/// It commits nothing, not even a migration.
async fn replay(files: &[PathBuf], check: &Check) -> Result<Json, Failed> {
    let (mut calls, mut different) = (0, Vec::new());
    for file in files {
        let target =
            Target { file: file.clone(), hosting: Hosting { caller: check.caller.clone(), ..Hosting::default() } };
        let opened = open(&target, Needs::StateThatFits).await?;
        let replayed = opened.panel.reactor().replay(&opened.panel.reactor().program(), &opened.caller).await?;
        if !check.json {
            let heading = format!(
                "{}: {} run again, {} different\n",
                file.display(),
                count(replayed.calls, "call"),
                replayed.different.len()
            );
            terminal::print_text(&String::from_iter(
                [heading].into_iter().chain(replayed.different.iter().map(described)),
            ))?;
        }
        calls += replayed.calls;
        different.extend(replayed.different.into_iter().map(|mut difference| {
            difference["file"] = file.display().to_string().into();
            difference
        }));
    }
    Ok(json!({ "calls": calls, "different": different }))
}

fn described(call: &Json) -> String {
    let arguments = call.get("arguments").map_or(String::new(), Json::to_string);
    let parts = ["value", "patch"]
        .into_iter()
        .filter_map(|part| Some(format!("  {part} was {}, and is now {}", call.get(part)?["was"], call[part]["now"])));
    let heading = format!("version {}: {} {arguments}", call["version"], call["tool"].as_str().unwrap_or_default());
    let lines = [heading]
        .into_iter()
        .chain(parts)
        .chain(call["error"].as_str().map(|error| format!("  it now fails with {error}")));
    lines.map(|line| format!("  {}\n", terminal::plain(&line))).collect()
}

fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

fn check_file(path: &Path, check: &Check, Config { limits, panels, .. }: &Config) -> Result<Findings, String> {
    let mut bytes = source::read(path, limits).map_err(|error| error.to_string())?;
    if check.fix
        && !source::is_built(path)
        && let Some(program) = source::check(&bytes, path, false, limits).0
        && let Some(fixed) = nexus_nxml::declare_capabilities(&bytes, &program.panel)
    {
        nexus_files::replace(path, &fixed).map_err(|error| error.to_string())?;
        tracing::info!("wrote the inferred capabilities into {}", path.display());
        bytes = fixed;
    }
    let (program, findings) = source::check(&bytes, path, check.strict, limits);
    // A grant is the home's to give, so the lack of one is no finding about the file.
    for missing in program.iter().flat_map(|program| grants::missing_from(panels, program)) {
        tracing::warn!("{}: {missing}", path.display());
    }
    Ok(findings)
}
