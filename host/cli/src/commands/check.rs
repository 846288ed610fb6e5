//! `nexus check`.

use std::path::Path;

use nexus_core::config::Config;
use nexus_core::{Findings, Severity, grants, source};
use serde_json::json;

use crate::arguments::Check;
use crate::terminal::Failed;
use crate::{home, terminal};

pub fn run(check: &Check) -> Result<(), Failed> {
    let (config, found) = (home::config()?, source::find(&check.paths));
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
    if check.json {
        terminal::print_json(&json!({ "valid": errors == 0, "diagnostics": listed }))?;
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
        nexus_core::files::replace(path, &fixed).map_err(|error| error.to_string())?;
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
