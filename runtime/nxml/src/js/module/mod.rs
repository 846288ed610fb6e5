//! An imported file, as a script whose value is a function. `library/modules.js` in the reactor runs those functions.
//!
//! ES modules, CommonJS and JSON all take this one form, so that each can load the others. The text is edited in
//! place, which keeps every position in it traceable.

mod declarations;
mod edits;
mod references;

use std::collections::BTreeMap;

use oxc_allocator::Allocator;
use oxc_ast::ast::Program;
use oxc_parser::Parser;
use oxc_semantic::SemanticBuilder;
use oxc_span::{SourceType, Span};

use super::parse::SyntaxError;
use super::typescript::{UnusedImports, strip_types};
use super::{Import, depth};
use crate::{Position, Snippet, Source};
use edits::Edits;

/// The extensions of the files that can be imported, in the order in which they are tried.
pub const MODULE_EXTENSIONS: [&str; 7] = ["js", "ts", "mjs", "mts", "cjs", "cts", "json"];

/// Far above handlers' limit, as compilers and minifiers write long runs of `a = b = c` and `a ? b : c ? d : e`.
const MAX_DEPTH: usize = 5_000;

/// A file that is ready to be linked.
#[derive(Debug)]
pub struct Module {
    /// Its text.
    pub source: Source,
    /// The script that stands for it.
    pub code: Snippet,
    /// What it loads. The script refers to them by position.
    pub imports: Vec<Import>,
    /// What it exports, if it is an ES module.
    pub exports: Option<Exports>,
    /// Whether it may call `fetch`.
    pub mentions_fetch: bool,
}

/// The exports of an ES module.
#[derive(Debug, Default)]
pub struct Exports {
    /// By name.
    pub named: BTreeMap<String, Export>,
    /// The positions of the imports in its `export * from`.
    pub stars: Vec<usize>,
}

/// Where an export gets its value.
#[derive(Debug)]
pub enum Export {
    /// From a variable of the module.
    Local {
        /// The variable.
        variable: String,
        /// Whether the module assigns to it.
        is_live: bool,
    },
    /// From the import at this position: the export of this name, or the whole module.
    Forwarded(usize, Option<String>),
}

/// Why a file cannot be a module.
#[derive(Debug, thiserror::Error)]
#[error("line {}, column {}: {message}", position.line, position.column)]
pub struct ModuleError {
    position: Position,
    message: String,
}

impl Module {
    /// The extension of `name` gives the language. Where it leaves the kind of module open, the syntax decides.
    pub fn compile(name: &str, text: &str) -> Result<Self, ModuleError> {
        let source = Source::new(text);
        let extension = name.rsplit('.').next().unwrap_or_default().to_ascii_lowercase();
        if extension == "json" {
            return Self::of_json(source);
        }
        if extension == "css" {
            let style =
                format!("Object.assign(document.createElement('style'),{{textContent:{}}})", quoted(source.text()));
            return Ok(Self::generated(source, &format!("document.head.append({style})")));
        }
        let source_type = match extension.as_str() {
            "mjs" | "mts" => SourceType::mjs(),
            "cjs" | "cts" => SourceType::cjs(),
            _ => SourceType::unambiguous(),
        };
        let mut code = Snippet::new(source.text(), 0);
        if depth::is_plainly_too_deep(code.text(), MAX_DEPTH) {
            return Err(ModuleError { position: source.position(0), message: too_deep().message });
        }
        if extension.ends_with("ts") {
            let source_type = source_type.with_typescript(true);
            let measured = depth::with_stack_for_types(code.text(), 0, || measure(&code, source_type));
            let height = located(measured, &source, &code)?;
            let strip = || strip_types(&code, source_type, UnusedImports::Drop);
            let stripped = depth::with_stack_for_types(code.text(), height, strip);
            code = located(stripped, &source, &code)?;
        }
        let compiled = depth::with_stack_for_code(code.text(), || Self::of_javascript(&source, &code, source_type));
        located(compiled, &source, &code)
    }

    fn of_json(source: Source) -> Result<Self, ModuleError> {
        if let Err(error) = serde_json::from_str::<serde::de::IgnoredAny>(source.text()) {
            let position = Position { line: error.line(), column: error.column().max(1) };
            let message = error.to_string().split(" at line ").next().unwrap_or_default().into();
            return Err(ModuleError { position, message });
        }
        let body = format!("module.exports=JSON.parse({})", quoted(source.text()));
        Ok(Self::generated(source, &body))
    }

    fn generated(source: Source, body: &str) -> Self {
        let mut code = Snippet::default();
        code.push_generated(&format!("(function(_,__,module){{{body}}})"));
        Self { source, code, imports: Vec::new(), exports: None, mentions_fetch: false }
    }

    fn of_javascript(source: &Source, code: &Snippet, source_type: SourceType) -> Result<Self, SyntaxError> {
        let arena = Allocator::default();
        let mut parsed = Parser::new(&arena, code.text(), source_type).parse();
        // Only CommonJS may return from its top level.
        if !parsed.diagnostics.is_empty() && !parsed.program.source_type.is_module() {
            parsed = Parser::new(&arena, code.text(), SourceType::cjs()).parse();
        }
        SyntaxError::first_of(parsed.diagnostics.iter())?;
        let program = &parsed.program;
        check_depth(program)?;
        let built = SemanticBuilder::new().with_check_syntax_error(true).build(program);
        SyntaxError::first_of(built.diagnostics.iter())?;

        let scoping = built.semantic.scoping();
        let mut edits = Edits::new(code);
        program.hashbang.iter().for_each(|line| edits.replace(line.span, ""));
        let mut declared = declarations::rewrite(program, scoping, &mut edits);
        let found = references::rewrite(program, scoping, &mut declared, &mut edits);
        if let Some(span) = found.unsupported {
            return Err(SyntaxError::at(span, "decorators and `accessor` are not supported"));
        }
        let is_es_module = program.source_type.is_module();
        let header = match is_es_module {
            true => declared.header(&edits.prefix, found.awaits),
            false => format!("(function(exports,require,module,{}){{", edits.prefix),
        };
        Ok(Self {
            source: source.clone(),
            code: edits.apply(&header, "\n})"),
            imports: declared.imports,
            exports: is_es_module.then_some(declared.exports),
            mentions_fetch: found.mentions_fetch,
        })
    }
}

/// The height of the tree of a module in TypeScript.
fn measure(code: &Snippet, source_type: SourceType) -> Result<usize, SyntaxError> {
    let arena = Allocator::default();
    let parsed = Parser::new(&arena, code.text(), source_type).parse();
    SyntaxError::first_of(parsed.diagnostics.iter())?;
    check_depth(&parsed.program)?;
    Ok(depth::height(&parsed.program))
}

fn check_depth(program: &Program<'_>) -> Result<(), SyntaxError> {
    if depth::exceeds(program, MAX_DEPTH) { Err(too_deep()) } else { Ok(()) }
}

fn too_deep() -> SyntaxError {
    let message = format!("it nests more than {MAX_DEPTH} deep; give the inner parts names of their own");
    SyntaxError::at(Span::new(0, 0), &message)
}

/// The outcome of a step on `code`. There is none if the system would not provide its stack.
fn located<T>(outcome: Option<Result<T, SyntaxError>>, source: &Source, code: &Snippet) -> Result<T, ModuleError> {
    let message = "it is too large to check in the memory that this process may reserve; \
                   split it, or raise `ulimit -d` and `ulimit -v`";
    let outcome = outcome.ok_or_else(|| ModuleError { position: source.position(0), message: message.into() })?;
    outcome.map_err(|error| ModuleError {
        position: source.position(code.origin(error.range.start)),
        message: error.message,
    })
}

/// A string literal.
pub(super) fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}
