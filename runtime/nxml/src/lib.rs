//! Reads NXML: bytes in, a typed syntax tree and every finding out.
//!
//! The crate is pure. It does no I/O and runs no panel code, so one checker serves the loader, the command line and
//! editors. Text passes through three stages: `markup` finds the elements, `lower` gives them meaning, and `js`
//! analyses the JavaScript inside them.

pub mod assist;
mod ast;
mod capability;
mod declare_capabilities;
mod diagnostic;
mod encoding;
mod format;
pub mod integers;
mod js;
pub mod json_tokens;
mod lower;
mod markup;
mod names;
mod private_defaults;
mod snippet;
mod source;
mod uri_template;
mod view;
mod vocabulary;

use std::collections::BTreeSet;

pub use ast::*;
pub use capability::{Capabilities, Capability, CapabilityKind};
pub use declare_capabilities::declare_capabilities;
use diagnostic::Findings;
pub use diagnostic::{Code, Diagnostic, Severity, did_you_mean};
pub use encoding::{DecodeError, decode_text};
pub use format::format;
pub use js::{
    DbMethod, Export, Exports, Import, ImportBinding, ImportKind, MODULE_EXTENSIONS, Module, ModuleError, Routine,
    Script,
};
pub use lower::{TABLE_COLUMN, TABLE_ROW, WIDGET_PROP, boolean_word, is_boolean, known_prop};
pub use names::{
    client_safe_name, composed, distinct_safe_name, id_from_stem, is_role, is_valid_id, renamed_arguments,
};
pub use private_defaults::{with_private_defaults, without_private_defaults};
pub use snippet::Snippet;
pub use source::{Position, Source, Span};
pub use uri_template::UriTemplate;
pub use view::{Binding, Child, Component, Place, Prop, PropValue, Root, TextPart};

/// The most that a host may allow as [`Options::max_depth`].
pub const MAX_SOURCE_DEPTH: usize = 1_000;

/// How to check a file.
#[derive(Clone, Debug)]
pub struct Options {
    /// The file's name without its extension, from which a panel without an `id` gets one.
    pub file_stem: String,
    /// Refuse handlers that declare no capabilities.
    pub strict: bool,
    /// The largest file accepted.
    pub max_bytes: usize,
    /// The deepest nesting of elements, and of JavaScript.
    pub max_depth: usize,
    /// The specifiers in `<Script>` behind which a module may call `fetch`. Code that uses one needs its token.
    pub fetching_imports: BTreeSet<String>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            file_stem: "panel".into(),
            strict: false,
            max_bytes: 1 << 20,
            max_depth: 200,
            fetching_imports: BTreeSet::new(),
        }
    }
}

/// What [`check`] found.
#[derive(Debug)]
pub struct Report {
    /// The decoded text that spans point into.
    pub source: Source,
    /// As much of the panel as could be read. It is fit to run only if [`Report::is_valid`].
    pub panel: Panel,
    /// Errors and warnings, in the order of the file.
    pub diagnostics: Vec<Diagnostic>,
}

impl Report {
    /// Whether there is no error. Warnings do not stop a panel.
    pub fn is_valid(&self) -> bool {
        self.diagnostics.iter().all(|diagnostic| diagnostic.severity != Severity::Error)
    }
}

/// Parses and checks a panel. Any input gives a report.
pub fn check(bytes: &[u8], options: &Options) -> Report {
    let mut findings = Findings::default();
    let (source, readable) = read(bytes, options, &mut findings);
    let root = readable.then(|| markup::parse(source.text(), options.max_depth, &mut findings)).flatten();
    let panel = root.and_then(|root| {
        let lowered = js::with_stack_for(&root, options.max_depth, || lower::panel(&root, options, &mut findings));
        if lowered.is_none() {
            findings
                .error(Code::LimitExceeded, root.name_span, "the JavaScript in this file is too intricate to check")
                .help("split the largest handler, or move its data into a state default");
        }
        lowered
    });
    Report { diagnostics: findings.locate(&source), panel: panel.unwrap_or_default(), source }
}

fn read(bytes: &[u8], options: &Options, findings: &mut Findings) -> (Source, bool) {
    let too_large = |findings: &mut Findings| {
        findings
            .error(Code::LimitExceeded, Span::at(0), format!("the file is larger than {} bytes", options.max_bytes))
            .help("split the panel, or raise `source_bytes` under [limits]");
        (Source::new(""), false)
    };
    // The limit counts decoded text, so that a file fits in every encoding or in none.
    if bytes.len() > max_file_bytes(options.max_bytes) {
        return too_large(findings);
    }
    match encoding::decode(bytes) {
        Ok(decoded) => match Source::new(&decoded.text) {
            source if source.text().len() > options.max_bytes => too_large(findings),
            source => (source, true),
        },
        Err(error) => {
            let source = Source::new(&error.readable_start);
            findings
                .error(Code::ParseError, Span::at(source.text().len()), error.cause.to_string())
                .help(error.cause.way_out());
            (source, false)
        }
    }
}

/// How much of a file is worth reading, given a limit on its text: UTF-16 and CRLF can each double the size.
pub fn max_file_bytes(max_bytes: usize) -> usize {
    max_bytes.saturating_mul(4).saturating_add(2)
}
