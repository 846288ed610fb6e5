//! All that the command prints. Results go to standard output, and everything else to standard error.

use std::fmt;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::Path;
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};

use miette::{GraphicalReportHandler, GraphicalTheme, LabeledSpan, MietteDiagnostic, NamedSource, Report};
use nexus_core::{Diagnostic, Findings, LoadError, Severity};
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::fmt::format::Writer;
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormatFields};
use tracing_subscriber::prelude::*;
use tracing_subscriber::registry::LookupSpan;

/// A line longer than this is not shown as an excerpt.
const MAX_EXCERPT_LINE: usize = 400;

static LOGS_JSON: AtomicBool = AtomicBool::new(false);

/// Why the command ends without success.
pub enum Failed {
    /// The work failed, for this reason.
    Because(String),
    /// The work failed, and that has been said.
    Reported,
    /// The command line is wrong.
    Usage(String),
}

impl Failed {
    pub fn report(self) -> ExitCode {
        if let Self::Because(message) | Self::Usage(message) = &self {
            tracing::error!("{message}");
        }
        ExitCode::from(if matches!(self, Self::Usage(_)) { 2 } else { 1 })
    }
}

impl<E: fmt::Display> From<E> for Failed {
    fn from(error: E) -> Self {
        Self::Because(error.to_string())
    }
}

/// `NEXUS_LOG` takes a filter such as `debug` or `rmcp=trace`.
pub fn start_logging(as_json: bool) {
    LOGS_JSON.store(as_json, Ordering::Relaxed);
    let default = || Targets::new().with_target("nexus", Level::INFO).with_default(LevelFilter::OFF);
    // Whatever the filter says, the reason for a failure is shown.
    let with_errors = |filter: Targets| {
        if filter.would_enable("nexus", &Level::ERROR) { filter } else { filter.with_target("nexus", Level::INFO) }
    };
    let filter =
        std::env::var("NEXUS_LOG").ok().and_then(|filter| filter.parse().ok()).map_or_else(default, with_errors);
    let lines = tracing_subscriber::fmt::layer().with_writer(io::stderr).log_internal_errors(false);
    let lines = if as_json { lines.json().flatten_event(true).boxed() } else { lines.event_format(Plain).boxed() };
    tracing_subscriber::registry().with(lines).with(filter).init();
}

struct Plain;

impl<S: Subscriber + for<'a> LookupSpan<'a>, F: for<'a> FormatFields<'a> + 'static> FormatEvent<S, F> for Plain {
    fn format_event(&self, context: &FmtContext<'_, S, F>, mut writer: Writer<'_>, event: &Event<'_>) -> fmt::Result {
        writer.write_str(match *event.metadata().level() {
            Level::ERROR => "error: ",
            Level::WARN => "warning: ",
            _ => "",
        })?;
        context.format_fields(writer.by_ref(), event)?;
        writeln!(writer)
    }
}

/// Indented for a person, and on one line for a program.
pub fn print_json(value: &impl serde::Serialize) -> Result<(), Failed> {
    let mut out = BufWriter::new(io::stdout().lock());
    let written = if out.get_ref().is_terminal() {
        serde_json::to_writer_pretty(&mut out, value)
    } else {
        serde_json::to_writer(&mut out, value)
    };
    finish(written.map_err(io::Error::from).and_then(|()| writeln!(out)).and_then(|()| out.flush()))
}

pub fn print_text(text: &str) -> Result<(), Failed> {
    finish(io::stdout().write_all(text.as_bytes()))
}

/// Text from another program, which must not be able to steer the terminal.
pub fn plain(text: &str) -> String {
    let is_hidden = |letter| matches!(letter, '\u{AD}' | '\u{200B}' | '\u{200E}' | '\u{200F}' | '\u{202A}'..='\u{202E}' | '\u{2060}'..='\u{2069}' | '\u{FEFF}' | '\u{E0000}'..='\u{E007F}');
    let shown = |letter: char| match letter {
        '\n' | '\r' | '\t' => " ".into(),
        _ if letter.is_control() || is_hidden(letter) => letter.escape_unicode().to_string(),
        _ => letter.to_string(),
    };
    text.chars().map(shown).collect()
}

/// Rows with their columns lined up. Without a row, `otherwise` is said on standard error.
pub fn print_table(rows: &[Vec<String>], otherwise: &str) -> Result<(), Failed> {
    if rows.is_empty() {
        tracing::info!("{otherwise}");
    }
    let width = |column: usize| {
        rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.chars().count()).max().unwrap_or(0)
    };
    let widths = Vec::from_iter((0..rows.iter().map(Vec::len).max().unwrap_or(0)).map(width));
    let line = |row: &Vec<String>| {
        let cells = String::from_iter(
            row.iter().zip(&widths).map(|(cell, width)| format!("{:width$}  ", plain(cell), width = (*width).min(60))),
        );
        format!("{}\n", cells.trim_end())
    };
    print_text(&String::from_iter(rows.iter().map(line)))
}

/// Asks a person. Without a terminal the answer is no.
pub fn confirm(question: &str) -> bool {
    let mut answer = String::new();
    let mut ask = || write!(io::stderr(), "{question} [y/N] ").and_then(|()| io::stdin().read_line(&mut answer));
    io::stdin().is_terminal() && ask().is_ok() && matches!(answer.trim().to_ascii_lowercase().as_str(), "y" | "yes")
}

pub fn print_findings(findings: &Findings) -> Result<(), Failed> {
    finish(write_findings(findings, &mut io::stdout()))
}

/// A reader that has seen enough, such as `head`, is no failure.
pub fn finish(written: io::Result<()>) -> Result<(), Failed> {
    match written {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(format!("cannot write the output: {error}").into())
        }
        _ => Ok(()),
    }
}

pub fn log_findings(findings: &Findings) {
    if !LOGS_JSON.load(Ordering::Relaxed) {
        return drop(write_findings(findings, &mut io::stderr()));
    }
    for Diagnostic { severity, code, message, position, help, .. } in &findings.diagnostics {
        let (file, line, column) = (&findings.file, position.line, position.column);
        match severity {
            Severity::Error => tracing::error!(file, line, column, %code, help, "{message}"),
            _ => tracing::warn!(file, line, column, %code, help, "{message}"),
        }
    }
}

pub fn log_refusal(path: &Path, error: &LoadError) {
    match error {
        LoadError::Invalid(findings) => log_findings(findings),
        LoadError::Read { .. } | LoadError::NotOwner { .. } => tracing::error!("{error}"),
        _ => tracing::error!("{}: {error}", path.display()),
    }
}

fn write_findings(findings: &Findings, out: &mut (impl Write + IsTerminal)) -> io::Result<()> {
    let has_colour = out.is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
    let theme = if has_colour { GraphicalTheme::unicode() } else { GraphicalTheme::none() };
    let handler = GraphicalReportHandler::new_themed(theme).with_links(false).with_wrap_lines(false);
    for diagnostic in &findings.diagnostics {
        let mut text = String::new();
        handler.render_report(&mut text, excerpt(findings, diagnostic).as_ref()).map_err(io::Error::other)?;
        writeln!(out, "{text}")?;
    }
    Ok(())
}

fn excerpt(
    findings: &Findings,
    Diagnostic { severity, code, message, position, help, span, .. }: &Diagnostic,
) -> Report {
    let (severity, word) = if *severity == Severity::Error {
        (miette::Severity::Error, "error")
    } else {
        (miette::Severity::Warning, "warning")
    };
    let heading = format!("{}:{}:{}: {word} {code}", findings.file, position.line, position.column);
    let mut shown = MietteDiagnostic::new(plain(message)).with_code(plain(&heading)).with_severity(severity);
    shown.help = help.as_deref().map(plain);
    // The excerpt has the lines before and after, too.
    let mut lines = findings.text.lines().skip(position.line.saturating_sub(2)).take(3);
    if findings.text.is_empty() || lines.any(|line| line.len() > MAX_EXCERPT_LINE) {
        return Report::new(shown);
    }
    let length = findings.text.get(span.start..span.end).and_then(|text| text.lines().next()).map_or(0, str::len);
    // Each stand-in is as long as its control character, so that the span still fits.
    let is_control = |letter: char| letter.is_control() && !"\n\t".contains(letter);
    let text =
        findings.text.replace(|letter: char| letter.is_ascii() && is_control(letter), "?").replace(is_control, "¿");
    Report::new(shown.with_label(LabeledSpan::new(None, span.start, length)))
        .with_source_code(NamedSource::new(plain(&findings.file), text))
}
