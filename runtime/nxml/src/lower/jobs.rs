//! The tools that run as jobs: a tool's `task`, and the advice on those that others queue.

use std::collections::HashSet;

use super::{Lowering, values};
use crate::diagnostic::Code;
use crate::markup::Element;
use crate::{CapabilityKind, TaskSupport};

impl Lowering<'_> {
    pub(super) fn task_support(&mut self, tool: &Element) -> TaskSupport {
        let choices =
            [("true", TaskSupport::Optional), ("false", TaskSupport::Never), ("required", TaskSupport::Required)];
        let given = tool.attribute("task").and_then(|task| match values::boolean_word(task.value.text()) {
            Some(true) => Some(TaskSupport::Optional),
            Some(false) => Some(TaskSupport::Never),
            None => self.choice(task, Code::ParseError, &choices),
        });
        given.unwrap_or_default()
    }

    pub(super) fn warn_of_jobs_that_hold_keys(&mut self) {
        let capabilities = self.panel.handlers.iter().flat_map(|handler| handler.routine.capabilities.iter());
        let capabilities = capabilities.chain(self.needs.iter().flat_map(|needs| &needs.certain));
        let queued =
            capabilities.filter(|capability| capability.kind == CapabilityKind::Job).map(|capability| &capability.name);
        let scheduled = self.panel.schedules.iter().map(|schedule| &self.panel.tools[schedule.tool].name);
        let jobs = HashSet::<_>::from_iter(queued.chain(scheduled));
        for tool in self.panel.tools.iter().filter(|tool| jobs.contains(&tool.name)) {
            let capabilities = &self.panel.handlers[tool.handler].routine.capabilities;
            let written = capabilities.iter().find(|capability| capability.kind == CapabilityKind::Write);
            if let Some(key) = written.filter(|_| capabilities.has(CapabilityKind::Extension)) {
                let message = format!(
                    "while the job `{}` waits for an extension, it keeps other calls from `{}`",
                    tool.name, key.name
                );
                self.findings
                    .warning(Code::LikelyMistake, tool.span, message)
                    .help("make it two jobs: one that calls the extension, and then queues one that writes");
            }
        }
    }
}
