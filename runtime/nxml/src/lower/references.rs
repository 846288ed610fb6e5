//! Checks the names that code refers to against what the panel declares.

use super::Lowering;
use crate::diagnostic::Code;
use crate::js::{API, Analysis, EXTENSION_METHODS, Form, Locals, MEMBERS, Mentions, STATE_METHODS, TEST_API};
use crate::{Capability, CapabilityKind, Severity, Snippet, Span, Spanned};

/// Globals of browsers and of Node that the sandbox does not have.
const FORBIDDEN_GLOBALS: &str = "window document XMLHttpRequest eval Function frames parent top WebSocket Worker \
    SharedWorker ServiceWorker importScripts localStorage sessionStorage indexedDB caches cookieStore navigator \
    location history alert confirm prompt open close print postMessage addEventListener removeEventListener \
    dispatchEvent setInterval requestAnimationFrame cancelAnimationFrame performance require process Buffer";

/// Those that it has.
const GLOBALS: &str = "undefined NaN Infinity parseInt parseFloat isNaN isFinite decodeURI decodeURIComponent encodeURI \
    encodeURIComponent escape unescape Object Array Number Boolean String Symbol BigInt Math JSON Date RegExp \
    Error EvalError RangeError ReferenceError SyntaxError TypeError URIError AggregateError SuppressedError \
    InternalError Map Set WeakMap WeakSet WeakRef FinalizationRegistry Promise Proxy Reflect Iterator \
    ArrayBuffer SharedArrayBuffer DataView Int8Array Uint8Array Uint8ClampedArray Int16Array Uint16Array \
    Int32Array Uint32Array BigInt64Array BigUint64Array Float16Array Float32Array Float64Array DOMException \
    DisposableStack AsyncDisposableStack console crypto structuredClone TextEncoder TextDecoder URL \
    URLSearchParams atob btoa arguments globalThis self global Intl setTimeout clearTimeout queueMicrotask fetch \
    Request Response Headers FormData Blob File AbortController AbortSignal Event EventTarget CryptoKey SubtleCrypto";

/// Where code stands. The view is held to its references; logic is only warned.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Context {
    Logic,
    /// A computed value or a migration.
    Derived,
    /// A handler that stands inside its tool, and so serves no other.
    OwnHandler,
    Test,
    /// An arrow function in the view.
    Callback,
    Binding,
}

impl Lowering<'_> {
    pub(super) fn analyse(&mut self, code: Snippet, form: Form, locals: &Locals, context: Context) -> Analysis {
        let analysis = self.analyser.analyse(code, form, locals, self.findings);
        self.check_references(&analysis.mentions, locals, context);
        if analysis.mentions.is_lone_function {
            self.findings
                .warning(Code::LikelyMistake, analysis.routine.code.span(), "nothing calls this function")
                .help("write only its body; the arguments are in `$args`");
        }
        let keys = analysis
            .needs
            .capabilities
            .iter()
            .filter(|capability| matches!(capability.kind, CapabilityKind::Read | CapabilityKind::Write));
        self.used_keys.extend(keys.map(|capability| capability.name.clone()));
        // Code that does not parse may use anything.
        if !analysis.is_valid {
            self.used_keys.insert(Capability::ANY.into());
        }
        analysis
    }

    pub(super) fn check_references(&mut self, mentions: &Mentions, locals: &Locals, context: Context) {
        for Spanned { value: name, span } in &mentions.free {
            let is_forbidden = FORBIDDEN_GLOBALS.split(' ').any(|global| global == name);
            if context != Context::Test && TEST_API.contains(&name.as_str()) {
                self.findings
                    .warning(Code::ForbiddenGlobal, *span, format!("`{name}` exists only in a <Test>"))
                    .help("to refuse a call, use `$fail(message)`");
            }
            let is_declared = locals.contains(name) || self.analyser.script.declares(name);
            if name.starts_with('$')
                && !is_declared
                && !matches!(name.as_str(), "$old" | "$oldVersion")
                && !API.contains(&name.as_str())
            {
                let finding = self.findings.warning(Code::LikelyMistake, *span, format!("`{name}` does not exist"));
                finding.suggest(name, API).help("state and computed values are under `$state`");
            }
            let is_guarded = mentions.probed.contains(name);
            if !(name.starts_with('$')
                || is_declared
                || is_forbidden
                || is_guarded
                || GLOBALS.split(' ').any(|global| global == name))
            {
                self.undefined_variable(name, *span, locals);
            }
            if name == "fetch" && !is_declared && self.analyser.http_alias.is_none() {
                self.findings
                    .warning(
                        Code::UndeclaredExtension,
                        *span,
                        "`fetch` needs the extension `nexus.http`, or it will fail",
                    )
                    .help("add <Extension name=\"nexus.http\"/> to <Logic>");
            }
            if is_forbidden && !is_declared {
                self.findings
                    .warning(Code::ForbiddenGlobal, *span, format!("`{name}` does not exist in the sandbox"))
                    .help(match name.as_str() {
                        "setInterval" => "use <Every>, `$jobs.run`, or a loop with `await $time.sleep(ms)`",
                        "XMLHttpRequest" => "declare the extension `nexus.http` and use `fetch`",
                        "localStorage" | "sessionStorage" | "indexedDB" => "keep it in `$state`",
                        "require" => "write an `import` in <Script>",
                        "Buffer" => "use `Uint8Array`, with `toBase64`, `toHex` and `TextDecoder`",
                        _ => "code that reaches it will throw; remove it",
                    });
            }
        }
        for span in &mentions.dynamic_imports {
            self.findings
                .warning(Code::ForbiddenGlobal, *span, "`import(…)` works only in an imported file, and throws here")
                .help("write an `import` statement in <Script>");
        }
        let is_logic = !matches!(context, Context::Callback | Context::Binding);
        let severity = if is_logic { Severity::Warning } else { Severity::Error };
        mentions.db_methods.iter().for_each(|(collection, method)| self.check_db_method(collection, method, context));
        for Spanned { value: name, span } in &mentions.job_tools {
            if !self.tool_names.contains(name) {
                self.unknown_tool(name, *span, Severity::Warning);
            }
        }
        for (api, Spanned { value: name, span }) in &mentions.members {
            if let Some((_, known)) =
                MEMBERS.iter().find(|(object, known)| object == api && !known.contains(&name.as_str()))
            {
                let finding = self.findings.warning(Code::LikelyMistake, *span, format!("`{api}` has no `{name}`"));
                finding.suggest(name, known.iter().copied()).help(format!("it has {}", known.join(", ")));
            }
            match *api {
                "$state" if STATE_METHODS.contains(&name.as_str()) => {}
                "$state" if context == Context::Binding && self.local(name).is_some() => {}
                "$state" => self.check_key(name, *span, severity),
                "$db" => self.check_collection(name, *span, severity),
                "$ext" if !EXTENSION_METHODS.contains(&name.as_str()) => self.check_alias(name, *span),
                "$tools" if !self.tool_names.contains(name) => self.unknown_tool(name, *span, Severity::Warning),
                "$args" if matches!(name.as_str(), "hasOwnProperty" | "toString" | "valueOf") => {}
                // A handler without <Arg>s may have an `inputSchema`, or be given anything.
                "$args" if context == Context::OwnHandler && !locals.args.is_empty() && !locals.contains(name) => self
                    .findings
                    .warning(Code::LikelyMistake, *span, format!("there is no argument `{name}`, so this is undefined"))
                    .suggest(name, locals.args.iter().map(String::as_str))
                    .help(format!("add <Arg name=\"{name}\"/>")),
                "$scope" if !is_logic => self.check_loop_variable(name, *span, locals),
                _ => {}
            }
        }
    }

    fn undefined_variable(&mut self, name: &str, span: Span, locals: &Locals) {
        let is_key = self.analyser.shape.contains_key(name) || self.local(name).is_some();
        let finding = self.findings.warning(Code::LikelyMistake, span, format!("`{name}` is not defined"));
        if is_key {
            return finding.help(format!("write `$state.{name}`"));
        }
        if self.analyser.collections.contains(name) {
            return finding.help(format!("write `$db.{name}`"));
        }
        let known = locals.args.iter().chain(&locals.scope).map(String::as_str).chain(API).chain(GLOBALS.split(' '));
        finding.suggest(name, known).help(match &locals.scope[..] {
            [] => "declare it with `const`, or as an <Arg>".into(),
            scope => format!("the loops around this give {}", scope.join(", ")),
        });
    }

    pub(super) fn local(&self, name: &str) -> Option<usize> {
        self.panel.locals.iter().position(|local| local.name == name)
    }

    pub(super) fn check_key(&mut self, name: &str, span: Span, severity: Severity) {
        if self.local(name).is_some() {
            self.findings
                .error(
                    Code::UndefinedStateReference,
                    span,
                    format!("`{name}` is local, so only bindings and `args` see it"),
                )
                .help(format!("pass it to a tool with args=\"{{ {name}: $state.{name} }}\", or remove local=\"true\"; a test sets it by $view.text({{ {name}: value }})"));
        } else if self.analyser.collections.contains(name) {
            self.findings
                .add(severity, Code::UndefinedStateReference, span, format!("`{name}` is a collection"))
                .help(format!("query it, as with `$db.{name}.find()`"));
        } else if !self.analyser.shape.contains_key(name) {
            let state = self.panel.state.iter().chain(&self.panel.locals).map(|state| &*state.name);
            let computed = self.panel.computed.iter().map(|computed| &*computed.name);
            self.findings
                .add(
                    severity,
                    Code::UndefinedStateReference,
                    span,
                    format!("there is no state key or computed value `{name}`"),
                )
                .suggest(name, state.chain(computed))
                .help(format!("add <State name=\"{name}\"/> to <Data>"));
        }
    }

    pub(super) fn check_alias(&mut self, alias: &str, span: Span) {
        let aliases = self.panel.extensions.iter().map(|extension| extension.alias.as_str());
        if !aliases.clone().any(|declared| declared == alias) {
            self.findings
                .warning(
                    Code::UndeclaredExtension,
                    span,
                    format!("no extension goes by `{alias}`, so calls to it will fail"),
                )
                .suggest(alias, aliases)
                .help(format!(
                    "add <Extension name=\"nexus.{alias}\"/>, or the name that your host gives it, to <Logic>"
                ));
        }
    }

    pub(super) fn unknown_tool(&mut self, name: &str, span: Span, severity: Severity) {
        self.findings
            .add(severity, Code::UndefinedToolReference, span, format!("there is no tool `{name}`"))
            .suggest(name, self.tool_names.iter().map(String::as_str))
            .help(format!("add <Tool name=\"{name}\"> to <Logic>"));
    }

    fn check_loop_variable(&mut self, name: &str, span: Span, locals: &Locals) {
        if !locals.contains(name) {
            let severity = if locals.scope.is_empty() { Severity::Error } else { Severity::Warning };
            self.findings
                .add(
                    severity,
                    Code::InvalidScopeReference,
                    span,
                    format!("no <Iterate> around this has the variable `{name}`"),
                )
                .suggest(name, locals.scope.iter().map(String::as_str))
                .help(format!("put it inside <Iterate items=\"...\" as=\"{name}\">"));
        }
    }
}
