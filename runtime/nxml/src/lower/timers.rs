//! `<Every>`.

use std::time::Duration;

use super::Lowering;
use crate::diagnostic::Code;
use crate::markup::Element;
use crate::{Schedule, Severity, Snippet, Spanned, Timer, Visibility};

const UNITS: [(&str, f64); 4] = [("ms", 0.001), ("s", 1.0), ("m", 60.0), ("h", 3600.0)];
const LONGEST: Duration = Duration::from_secs(366 * 24 * 3600);

impl Lowering<'_> {
    pub(super) fn timer(&mut self, element: &Element) {
        self.expect(element);
        if self.panel.is_per_caller {
            self.findings
                .error(
                    Code::ParseError,
                    element.name_span,
                    "a timer has no caller, so it cannot run on each caller's own state",
                )
                .help("remove it, or remove scope=\"caller\"");
        }
        if let Some(cron) = element.attribute("cron") {
            return self.schedule(element, &cron.value);
        }
        let (interval, tool) = (self.interval(element), self.timed_tool(element));
        let timer = interval.zip(tool).map(|(interval, tool)| Timer { interval, tool });
        self.panel.timers.extend(timer.filter(|timer| !self.panel.timers.contains(timer)));
    }

    /// The runtime, which knows the time zones, checks the expression.
    fn schedule(&mut self, element: &Element, cron: &Snippet) {
        if let Some(interval) = element.attribute("interval") {
            self.findings
                .error(Code::ParseError, interval.name_span, "<Every> has either an `interval` or a `cron`")
                .help("remove one");
        }
        let cron = Spanned { value: Vec::from_iter(cron.text().split_whitespace()).join(" "), span: cron.span() };
        let tool = self.timed_tool(element);
        self.panel.schedules.extend(tool.map(|tool| Schedule { cron, tool }));
    }

    fn interval(&mut self, element: &Element) -> Option<Duration> {
        let value = &self.required(element, "interval")?.value;
        let text = value.text().trim();
        let seconds = UNITS
            .into_iter()
            .find_map(|(unit, seconds)| Some(text.strip_suffix(unit)?.trim().parse::<f64>().ok()? * seconds));
        let interval = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        let interval = interval.filter(|interval| (Duration::from_millis(1)..=LONGEST).contains(interval));
        if interval.is_none() {
            self.findings
                .error(
                    Code::ParseError,
                    value.span(),
                    format!("`{text}` is not an interval from a millisecond to a year"),
                )
                .help("write a number and ms, s, m or h, as in 30s; for a time of day, use cron=\"0 9 * * *\"");
        }
        interval
    }

    fn timed_tool(&mut self, element: &Element) -> Option<usize> {
        let trigger = &self.required(element, "trigger")?.value;
        let (name, span) = (trigger.text().trim(), trigger.span());
        let Some((index, tool)) =
            self.controls.get(name).and_then(|&index| Some((index, self.panel.tools.get(index)?)))
        else {
            self.unknown_tool(name, span, Severity::Error);
            return None;
        };
        if tool.visibility == Visibility::View {
            self.findings
                .error(
                    Code::UndefinedToolReference,
                    span,
                    format!("`{name}` is only for the view, so a timer cannot call it"),
                )
                .help("give the tool visibility=\"internal\"");
        } else if let Some(arg) = tool.args.iter().find(|arg| arg.required) {
            self.findings
                .error(
                    Code::UndefinedToolReference,
                    span,
                    format!("a timer passes no arguments, and `{name}` requires `{}`", arg.name),
                )
                .help("give the argument a default");
        }
        Some(index)
    }
}
