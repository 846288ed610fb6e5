//! What a panel is doing, beside its state: the calls that are waiting, and what was logged lately.
//!
//! It belongs to this process, and is never stored.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use serde::Serialize;
use tokio::sync::watch;

use super::Panel;
use crate::run::Draft;
use crate::{CallError, Caller, LogLine, Program, Snapshot};

const MAX_LOGGED: usize = 500;

/// A line that a call logged, or why it failed.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct LoggedLine {
    time: u64,
    tool: String,
    #[serde(skip)]
    caller: Caller,
    #[serde(flatten)]
    line: LogLine,
}

#[derive(Default)]
pub struct Activity {
    waiting: Mutex<BTreeMap<u64, Waiting>>,
    logged: Mutex<VecDeque<LoggedLine>>,
    pulse: watch::Sender<()>,
}

struct Waiting {
    tool: String,
    program: Arc<Program>,
    draft: Draft,
}

/// Shows a call's writes to keys in open views, until it is dropped.
pub struct Preview<'a> {
    activity: &'a Activity,
    program: &'a Arc<Program>,
    tool: &'a str,
    number: OnceLock<u64>,
}

impl Preview<'_> {
    pub fn show(&self, draft: &Draft) {
        let mut waiting = self.activity.waiting.lock();
        let number = *self.number.get_or_init(|| waiting.keys().next_back().map_or(0, |last| last + 1));
        let shown = Waiting {
            tool: self.tool.into(),
            program: self.program.clone(),
            draft: Draft { writes: draft.writes.clone(), ..Draft::of(draft.base.clone()) },
        };
        if waiting.insert(number, shown).is_none_or(|before| before.draft.writes != draft.writes) {
            self.activity.pulse.send_replace(());
        }
    }
}

impl Drop for Preview<'_> {
    fn drop(&mut self) {
        if let Some(number) = self.number.get() {
            self.activity.waiting.lock().remove(number);
            self.activity.pulse.send_replace(());
        }
    }
}

impl Activity {
    pub fn preview<'a>(&'a self, program: &'a Arc<Program>, tool: &'a str) -> Preview<'a> {
        Preview { activity: self, program, tool, number: OnceLock::new() }
    }

    /// The state with what the waiting calls have written so far, and the tools of those calls.
    pub fn laid_over(&self, program: &Arc<Program>, snapshot: Arc<Snapshot>) -> (Draft, Vec<String>) {
        let (mut state, mut tools) = (Draft::of(snapshot), Vec::new());
        for Waiting { tool, program: own, draft } in self.waiting.lock().values() {
            tools.extend((!tools.contains(tool)).then(|| tool.clone()));
            for (key, value) in draft.writes.iter().filter(|_| Arc::ptr_eq(own, program)) {
                // Otherwise the call has committed by now, or builds on a commit that is not durable yet.
                if draft.base.version_of(&program.keys[*key].name) == state.base.version_of(&program.keys[*key].name) {
                    state.writes.insert(*key, value.clone());
                }
            }
        }
        (state, tools)
    }

    pub fn log(&self, tool: &str, caller: &Caller, lines: &[LogLine], warnings: &[String], error: Option<&CallError>) {
        if lines.is_empty() && warnings.is_empty() && error.is_none() {
            return;
        }
        let failure =
            error.map(|error| LogLine { level: "error".into(), message: format!("{}: {error}", error.code()) });
        let warnings = warnings.iter().map(|warning| LogLine { level: "warn".into(), message: warning.clone() });
        let (mut logged, time) = (self.logged.lock(), crate::now_ms());
        logged.extend(lines.iter().cloned().chain(warnings).chain(failure).map(|line| LoggedLine {
            time,
            tool: tool.into(),
            caller: caller.clone(),
            line,
        }));
        let excess = logged.len().saturating_sub(MAX_LOGGED);
        logged.drain(..excess);
        self.pulse.send_replace(());
    }
}

impl Panel {
    /// The latest lines that calls in this process logged and that this viewer may read, oldest first.
    pub fn logs(&self, viewer: &Caller) -> Vec<LoggedLine> {
        let program = self.program();
        self.0
            .activity
            .logged
            .lock()
            .iter()
            .filter(|line| program.lets_oversee(viewer, line.caller.name()))
            .cloned()
            .collect()
    }

    /// Changes when a call starts or stops waiting, has written more, or has logged.
    pub fn activity(&self) -> watch::Receiver<()> {
        self.0.activity.pulse.subscribe()
    }
}
