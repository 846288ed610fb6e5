//! The JavaScript in a panel: whether it is valid, what it mentions, what it needs, and how it is packaged to run.

mod capability_inference;
mod db;
mod depth;
mod free_names;
mod import;
pub mod literal;
mod long_literals;
mod module;
mod parse;
mod script;
mod typescript;

use std::collections::BTreeSet;

use oxc_allocator::Allocator;

use crate::diagnostic::{Code, Findings};
use crate::{Capabilities, Capability, CapabilityKind, Options, Snippet};
pub use capability_inference::{Needs, Shape};
pub use db::DbMethod;
pub use depth::with_stack_for;
pub use free_names::Mentions;
pub use import::{Import, ImportBinding, ImportKind};
pub use long_literals::long_literals;
pub use module::{Export, Exports, MODULE_EXTENSIONS, Module, ModuleError};
pub use parse::{Form, is_object_body};
pub use script::Script;

/// The names that the runtime gives to code.
pub const API: [&str; 22] = [
    "$state",
    "$db",
    "$args",
    "$tools",
    "$emit",
    "$log",
    "$view",
    "$ext",
    "$scope",
    "$time",
    "$fail",
    "$caller",
    "$reply",
    "$progress",
    "$ask",
    "$files",
    "$jobs",
    "$job",
    "$request",
    "$assert",
    "$events",
    "$fake",
];
/// The member of a frame that holds the imported variables.
const IMPORTS: &str = "$imports";
/// Those of [`API`] that only a test has.
pub const TEST_API: [&str; 3] = ["$assert", "$events", "$fake"];
/// The members of those that have fixed ones.
pub const MEMBERS: [(&str, &[&str]); 9] = [
    ("$reply", &["text", "image", "audio", "resource", "link"]),
    ("$ask", &["elicit", "sample", "roots", "can"]),
    ("$assert", &["equal", "ok", "rejects"]),
    ("$fake", &["returns", "fails", "calls", "answer", "caller", "advance", "elapse", "jobs", "request"]),
    ("$files", &["put", "bytes", "text"]),
    ("$jobs", &["run", "cancel"]),
    ("$job", &["id", "attempt"]),
    ("$request", &["method", "path", "query", "headers", "text", "json", "form", "bytes"]),
    ("$caller", &["name", "roles", "hasRole"]),
];

/// The methods of `$state`. A declared name hides one.
pub const STATE_METHODS: [&str; 7] = ["get", "set", "delete", "has", "keys", "update", "hasOwnProperty"];
/// The methods of `$ext` itself.
pub const EXTENSION_METHODS: [&str; 3] = ["exists", "list", "methods"];

/// Shared code is analysed again with each routine that uses it. This bounds the total.
const MAX_SHARED_BYTES: usize = 16 << 20;

/// A piece of JavaScript that can be run: a handler's body, a computed value, a binding.
#[derive(Debug, Default)]
pub struct Routine {
    /// The code as written.
    pub code: Snippet,
    /// What it may do.
    pub capabilities: Capabilities,
    /// The code without its types, if it is TypeScript.
    stripped: Option<Snippet>,
    form: Form,
    /// The members of its frame that it uses, itself or through the script.
    api: Vec<&'static str>,
    /// The arguments and loop variables that it uses by their bare names.
    bare: Locals,
    /// The statements of the script that it needs.
    statements: Vec<usize>,
}

/// Variables that come from outside the code.
#[derive(Clone, Debug, Default)]
pub struct Locals {
    pub args: Vec<String>,
    pub scope: Vec<String>,
}

impl Locals {
    pub fn contains(&self, name: &str) -> bool {
        self.args.iter().chain(&self.scope).any(|local| local == name)
    }
}

impl Routine {
    /// Whether it uses one of the runtime's names, itself or through the script.
    pub(crate) fn uses(&self, api: &str) -> bool {
        self.api.contains(&api)
    }

    /// Whether it may use an imported module, itself or through a tool that it calls.
    pub fn may_import(&self) -> bool {
        self.uses(IMPORTS) || self.uses("$tools")
    }

    /// Whether it runs any of the script.
    pub(crate) fn uses_script(&self) -> bool {
        !self.statements.is_empty()
    }

    /// A script whose value is a function. Given an object with `$state` and the other names, that function runs
    /// the code and returns its result, or a promise of it. It takes only the names that the code uses.
    pub fn unit(&self, script: &Script) -> Snippet {
        let mut unit = Snippet::default();
        // Only `with` can make a variable follow a module's own, and strict code cannot say it.
        let (before, after) = match script.has_live_import(&self.statements) {
            true => ("(function($frame){with($frame.$imports)return function(){\"use strict\";return", "}()($frame)})"),
            false => ("\"use strict\";", ""),
        };
        unit.push_generated(&format!("{before}(function({{{}}}){{\n", self.api.join(",")));
        script.write(&self.statements, self.uses(IMPORTS), &mut unit);
        unit.push_generated("{");
        for (names, source) in [(&self.bare.args, "$args"), (&self.bare.scope, "$scope")] {
            if !names.is_empty() {
                unit.push_generated(&format!("let{{{}}}={source};", names.join(",")));
            }
        }
        unit.push_generated("return");
        let code = self.stripped.as_ref().unwrap_or(&self.code);
        let is_plain = self.form == Form::Body && !code.text().contains("await");
        unit.append(&if is_plain { Form::PlainBody } else { self.form }.wrap(code));
        unit.push_generated(match self.form {
            // By the time that the server hears of an event, the browser has dealt with it.
            Form::Callback => "()({preventDefault(){},stopPropagation(){},...$args.event})}})",
            _ => "()}})",
        });
        unit.push_generated(after);
        unit
    }

    /// Whether it is an arrow function in the view, which has no place to declare tokens.
    pub fn is_callback(&self) -> bool {
        self.form == Form::Callback
    }
}

/// A routine, still without tokens, and what was learnt from it.
#[derive(Default)]
pub struct Analysis {
    pub routine: Routine,
    pub mentions: Mentions,
    pub needs: Needs,
    pub is_valid: bool,
}

#[derive(Default)]
pub struct Analyser {
    pub script: Script,
    pub shape: Shape,
    /// The names under `$db`.
    pub collections: BTreeSet<String>,
    pub is_typescript: bool,
    /// What the panel calls `nexus.http`, whose token `fetch` needs.
    pub http_alias: Option<String>,
    fetching_imports: BTreeSet<String>,
    max_depth: usize,
    shared_bytes: usize,
}

impl Analyser {
    pub fn new(options: &Options) -> Self {
        Self { fetching_imports: options.fetching_imports.clone(), max_depth: options.max_depth, ..Self::default() }
    }

    /// Analyses code. If it is not valid, that is reported and the analysis is empty.
    pub fn analyse(&mut self, code: Snippet, form: Form, locals: &Locals, findings: &mut Findings) -> Analysis {
        let arena = Allocator::default();
        let mut routine = Routine { code, form, ..Routine::default() };
        if self.is_typescript {
            routine.stripped = parse::without_types(&routine.code, form, self.max_depth, findings);
            if routine.stripped.is_none() {
                return Analysis { routine, ..Analysis::default() };
            }
        }
        let wrapped = form.wrap(routine.stripped.as_ref().unwrap_or(&routine.code));
        let Some(parsed) = parse::parse(&arena, &wrapped, form, self.max_depth, findings) else {
            return Analysis { routine, ..Analysis::default() };
        };
        let mentions = Mentions::in_program(&parsed, &wrapped);

        let is_bare = |name: &&String| mentions.uses(name) && !API.contains(&name.as_str());
        routine.bare.args = locals.args.iter().filter(is_bare).cloned().collect();
        routine.bare.scope = locals.scope.iter().filter(is_bare).cloned().collect();
        routine.statements = self.script.needed_by(mentions.names().filter(|name| !locals.contains(name)));
        let uses = |name: &str| match name {
            "$args" if !routine.bare.args.is_empty() || form == Form::Callback => true,
            "$scope" if !routine.bare.scope.is_empty() => true,
            "fetch" if self.script.declares(name) || locals.contains(name) => false,
            _ => mentions.uses(name) || self.script.uses(&routine.statements, name),
        };
        routine.api = API.into_iter().chain([IMPORTS, "fetch"]).filter(|name| uses(name)).collect();
        let may_fetch = routine.uses("fetch")
            || (["globalThis", "self", "global"].into_iter().any(uses)
                && (wrapped.text().contains("fetch") || self.script.contains(&routine.statements, "fetch")))
            || self.script.specifiers(&routine.statements).any(|specifier| self.fetching_imports.contains(specifier));
        self.script.note_uses(&routine.statements);

        let mut needs = if routine.statements.is_empty() {
            capability_inference::needs(&parsed, self, &routine.bare)
        } else {
            self.needs_with_script(&routine, &wrapped, findings)
        };
        if let Some(alias) = self.http_alias.as_ref().filter(|_| may_fetch) {
            let capability = Capability::new(CapabilityKind::Extension, alias);
            needs.certain.extend(routine.uses("fetch").then(|| capability.clone()));
            needs.capabilities.insert(capability);
        }
        Analysis { routine, mentions, needs, is_valid: true }
    }

    fn needs_with_script(&mut self, routine: &Routine, wrapped: &Snippet, findings: &mut Findings) -> Needs {
        self.shared_bytes += self.script.size(&routine.statements);
        if self.shared_bytes > MAX_SHARED_BYTES {
            findings
                .error(Code::LimitExceeded, routine.code.span(), "too much of <Script> is used in too many places")
                .help("split the large functions, so that each handler uses only what it needs");
            return Needs::default();
        }
        let mut whole = Snippet::default();
        self.script.write(&routine.statements, false, &mut whole);
        whole.append(wrapped);
        let arena = Allocator::default();
        let parsed = parse::parse(&arena, &whole, Form::Script, self.max_depth, findings);
        parsed.map(|parsed| capability_inference::needs(&parsed, self, &routine.bare)).unwrap_or_default()
    }
}
