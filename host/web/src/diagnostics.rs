//! What the checker found in the served files, to lay over the pages while a panel is being written.

use std::collections::BTreeMap;

use nexus_core::workspace::Notice;
use nexus_core::{Diagnostic, Findings, LoadError};
use serde_json::{Value as Json, json};
use tokio::sync::watch;

/// The findings for each file. Clones share them.
#[derive(Clone, Default)]
pub struct Diagnostics(pub(crate) watch::Sender<BTreeMap<String, Vec<Json>>>);

impl Diagnostics {
    /// Replaces what is known of the file that a notice is about.
    pub fn note(&self, notice: &Notice) {
        let (file, found) = match notice {
            Notice::Loaded { warnings: findings, .. } | Notice::Refused { error: LoadError::Invalid(findings), .. } => {
                (findings.file.clone(), findings.diagnostics.iter().map(|found| described(findings, found)).collect())
            }
            Notice::Refused { path, error } => {
                let file = path.display().to_string();
                let found =
                    json!({ "file": file, "severity": "error", "code": "NOT_LOADED", "message": error.to_string() });
                (file, vec![found])
            }
            Notice::Removed { path } => (path.display().to_string(), Vec::new()),
        };
        self.0.send_modify(|files| drop(files.insert(file, found)));
    }

    pub(crate) fn message(&self) -> Json {
        json!({ "type": "diagnostics", "diagnostics": Vec::from_iter(self.0.borrow().values().flatten()) })
    }
}

fn described(findings: &Findings, Diagnostic { severity, code, message, position, help, .. }: &Diagnostic) -> Json {
    let excerpt =
        findings.text.lines().nth(position.line.saturating_sub(1)).map(|line| nexus_reactor::shorten(line, 400));
    json!({
        "file": findings.file, "severity": severity, "code": code, "message": message, "help": help,
        "line": position.line, "column": position.column, "excerpt": excerpt,
    })
}
