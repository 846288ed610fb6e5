//! Findings: what is wrong, where, and the way out.

use std::fmt;

use serde::Serialize;

use crate::{Position, Source, Span};

/// Past this many findings of one severity the rest are noise, and looking for suggestions gets expensive.
const MAX_FINDINGS: usize = 200;

/// Whether a finding stops the panel from loading.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Severity {
    /// It does.
    Error,
    /// It does not.
    Warning,
}

/// The kind of a finding. An error stops the panel from loading, and a warning does not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[non_exhaustive]
pub enum Code {
    /// An error. Some JavaScript in the file is not valid, or a `Script` breaks its rules or declares a name twice.
    CompilationError,
    /// An error. A computed value depends on itself.
    ComputedCycle,
    /// A warning. A handler declares `fs:write`, `fs:delete`, `network:unrestricted`, `exec` or `system`.
    DangerousCapability,
    /// An error. Two extensions have the same alias.
    DuplicateExtensionAlias,
    /// An error. Two `Lifecycle` elements have the same `on`.
    DuplicateLifecycle,
    /// An error. Two keys, collections or computed values have the same name, or `was` names one that is in use.
    DuplicateState,
    /// An error. Two tools, or two prompts, have the same name.
    DuplicateTool,
    /// An error. Two components have the same `id`.
    DuplicateViewId,
    /// A warning. A handler has no code.
    EmptyHandler,
    /// A warning. Code uses a global of browsers or of Node that the sandbox does not have.
    ForbiddenGlobal,
    /// An error. Something that is declared as a token is not one, or code does more than it may in its place. A
    /// resource, a prompt and a `GET` route may only read and ask, and a binding or a computed value may not write
    /// rows.
    InvalidCapability,
    /// An error. A default does not fit its type or its schema, or holds an integer that JavaScript would round.
    InvalidDefault,
    /// An error. An id, a name or the path of a route breaks its rule, or two routes have the same method and path.
    InvalidIdentifier,
    /// An error, or a warning in a widget. An import names a module of Node, or a file, a package or an export that is
    /// missing, broken or out of reach.
    InvalidImport,
    /// An error. The `locale` or the `timeZone` is not known.
    InvalidLocale,
    /// An error. The WebAssembly module of a handler, or a built panel, cannot be used.
    InvalidModule,
    /// An error outside an `Iterate`, and a warning inside one. The view uses a member of `$scope` that no loop gives.
    InvalidScopeReference,
    /// An error. A type is unknown, a schema is not valid, or a constraint does not suit the type.
    InvalidType,
    /// Usually a warning. Something is valid, but is unlikely to do what you meant, and the message says what to write
    /// instead.
    ///
    /// In code, this may be a variable or an argument that is not declared, a handler that is only a function, a method
    /// that collections lack, a `search` without fields, or a job that both sends and writes.
    ///
    /// In a declaration, it may be a default such as `0` without a `type`, a boolean default that is no boolean, a
    /// repeated attribute, text inside `State`, `Computed` or `Arg`, an indexed field that looks misspelt, or a
    /// `migrate` for several versions that ignores `$oldVersion`. It may also be `allOf`, `anyOf` or `oneOf` at the
    /// root of an `inputSchema`, which some models refuse.
    ///
    /// In the view, it may be an expression without braces, a value that a prop does not have, a missing prop, a call
    /// in place of an event handler, a `bind` to the row of a collection, a `Slider` that cannot move, a child of a
    /// `Table` that is no `Column`, or an `as` that is no name.
    LikelyMistake,
    /// An error, or a warning for a widget. The file or its imports are too large, its elements, code or defaults nest
    /// too deeply, or a collection has too many indexes. Code may also be too intricate to check, or repeat tokens and
    /// handlers in too many places.
    LimitExceeded,
    /// A warning. The code of a handler needs a token that the handler does not declare.
    MissingCapability,
    /// An error. The markup or its encoding is broken, an element is out of place or repeated, or an attribute or a
    /// handler is missing. It also covers an impossible value such as a `cron` that never fires, an argument that is
    /// declared twice, and a handler that has both code and `wasm`.
    ParseError,
    /// An error. A `wasm` handler declares no tokens, or the tokens of a handler would have to be inferred under
    /// `--strict`.
    UndeclaredCapabilities,
    /// A warning. Code uses an alias that no `Extension` has, or uses `fetch` in a panel without `nexus.http`.
    UndeclaredExtension,
    /// An error in the view, and a warning elsewhere. Code or a token names a key or a collection that is not declared,
    /// or `bind` does not name a place in state. It is always an error to use a local key outside a binding, or to
    /// `reset` a key that is not local.
    UndefinedStateReference,
    /// An error if `trigger` names no tool, if the view names an internal tool, or if `Every` names a tool that it
    /// cannot call. A warning if an event, `$tools` or `$jobs.run` names no tool.
    UndefinedToolReference,
    /// A warning. The element or the component does not take this attribute.
    UnknownAttribute,
    /// A warning. There is no component of this name, so only its children are shown.
    UnknownComponent,
    /// A warning. The `on` of a `Lifecycle` is `update`, `error`, `focus` or `blur`, which never fire.
    UnknownLifecycle,
    /// An error. `nexus check` cannot read a file or a folder, or cannot write a file for `--fix`.
    UnreadableFile,
    /// A warning. No code and no binding uses this key.
    UnusedState,
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// One finding.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Diagnostic {
    /// Whether it stops the panel.
    pub severity: Severity,
    /// Its kind.
    pub code: Code,
    /// What is wrong.
    pub message: String,
    /// Where it starts.
    #[serde(flatten)]
    pub position: Position,
    /// The way out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub help: Option<String>,
    /// The bytes at fault, in the text with plain line ends.
    #[serde(skip)]
    #[doc(hidden)]
    pub span: Span,
}

impl Source {
    /// An error that a later stage found in a checked panel.
    pub fn error(&self, code: Code, span: Span, message: String, help: &str) -> Diagnostic {
        let position = self.position(span.start);
        Diagnostic { severity: Severity::Error, code, message, position, help: Some(help.into()), span }
    }
}

/// The question "did you mean ...?" about the known name closest to `name`, if one is close.
pub fn did_you_mean<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<String> {
    let allowed = (name.len() / 3).clamp(1, 3);
    let lower = name.to_lowercase();
    let distances = known
        .into_iter()
        .filter(|candidate| name.len() <= 128 && candidate.len().abs_diff(name.len()) <= allowed)
        .map(|candidate| (strsim::osa_distance(&lower, &candidate.to_lowercase()), candidate));
    let (distance, nearest) = distances.min_by_key(|(distance, _)| *distance)?;
    (distance <= allowed).then(|| format!("did you mean `{nearest}`?"))
}

#[derive(Default)]
pub struct Findings {
    found: Vec<Diagnostic>,
    errors: usize,
    warnings: usize,
}

/// A finding just made, to which help can be added. Empty once there are too many.
pub struct Finding<'a>(Option<&'a mut Diagnostic>);

impl Findings {
    pub fn error(&mut self, code: Code, span: Span, message: impl Into<String>) -> Finding<'_> {
        self.add(Severity::Error, code, span, message)
    }

    pub fn warning(&mut self, code: Code, span: Span, message: impl Into<String>) -> Finding<'_> {
        self.add(Severity::Warning, code, span, message)
    }

    pub fn add(&mut self, severity: Severity, code: Code, span: Span, message: impl Into<String>) -> Finding<'_> {
        let count = if severity == Severity::Error { &mut self.errors } else { &mut self.warnings };
        *count += 1;
        if *count > MAX_FINDINGS {
            return Finding(None);
        }
        let (message, position) = (message.into(), Position::default());
        self.found.push(Diagnostic { severity, code, message, position, help: None, span });
        Finding(self.found.last_mut())
    }

    pub fn is_full(&self) -> bool {
        self.errors >= MAX_FINDINGS
    }

    pub fn locate(mut self, source: &Source) -> Vec<Diagnostic> {
        self.found.sort_by_key(|diagnostic| diagnostic.span.start);
        self.found.dedup_by(|a, b| a.span == b.span && a.message == b.message);
        for diagnostic in &mut self.found {
            // The `true` that an attribute without a value stands for is not in the text.
            let Span { start, end } = diagnostic.span;
            diagnostic.span =
                Span::new(source.text().floor_char_boundary(start), source.text().floor_char_boundary(end));
            diagnostic.position = source.position(diagnostic.span.start);
        }
        self.found
    }
}

impl Finding<'_> {
    /// Says the way out, unless a suggestion already does.
    pub fn help(self, help: impl Into<String>) {
        if let Some(diagnostic) = self.0 {
            diagnostic.help.get_or_insert_with(|| help.into());
        }
    }

    pub fn suggest<'n>(mut self, name: &str, known: impl IntoIterator<Item = &'n str>) -> Self {
        if let Some(diagnostic) = &mut self.0 {
            diagnostic.help = did_you_mean(name, known);
        }
        self
    }
}
