//! `<Script>`: statements that all routines share. Each routine takes along only those that it needs.

use std::collections::{BTreeSet, HashMap};

use oxc_allocator::Allocator;
use oxc_ast::ast::{ArrowFunctionExpression, AwaitExpression, BindingIdentifier, Function, IdentifierReference};
use oxc_ast_visit::{Visit, walk};
use oxc_semantic::{ScopeFlags, Scoping, SymbolId};
use oxc_span::GetSpan;

use super::free_names::{Mentions, declaration};
use super::parse::{Form, parse};
use super::{API, Analyser};
use crate::Snippet;
use crate::diagnostic::{Code, Findings};

/// The top-level statements of a panel's `<Script>` elements.
#[derive(Debug, Default)]
pub struct Script {
    statements: Vec<Statement>,
    declared_by: HashMap<String, Vec<usize>>,
    /// Statements that declare nothing. They may prepare what others declare, so they go along with any of them.
    effects: Vec<usize>,
}

#[derive(Debug)]
struct Statement {
    code: Snippet,
    /// The top-level and global names that it refers to.
    uses: BTreeSet<String>,
}

impl Script {
    pub(crate) fn declares(&self, name: &str) -> bool {
        self.declared_by.contains_key(name)
    }

    pub(super) fn needed_by<'a>(&self, names: impl Iterator<Item = &'a str>) -> Vec<usize> {
        let declaring = |name: &str| self.declared_by.get(name).into_iter().flatten().copied();
        let mut pending: Vec<usize> = names.flat_map(declaring).collect();
        if !pending.is_empty() {
            pending.extend(&self.effects);
        }
        let mut needed = BTreeSet::new();
        while let Some(index) = pending.pop() {
            if needed.insert(index) {
                pending.extend(self.statements[index].uses.iter().flat_map(|name| declaring(name)));
            }
        }
        needed.into_iter().collect()
    }

    pub(super) fn uses(&self, statements: &[usize], name: &str) -> bool {
        statements.iter().any(|&index| self.statements[index].uses.contains(name))
    }

    pub(super) fn size(&self, statements: &[usize]) -> usize {
        statements.iter().map(|&index| self.statements[index].code.text().len()).sum()
    }

    pub(super) fn write(&self, statements: &[usize], into: &mut Snippet) {
        for &index in statements {
            into.append(&self.statements[index].code);
            into.push_generated(";\n");
        }
    }
}

impl Analyser {
    /// Adds the statements of one `<Script>`, and gives what they mention.
    pub fn add_script(&mut self, code: &Snippet, findings: &mut Findings) -> Mentions {
        let arena = Allocator::default();
        let Some(parsed) = parse(&arena, code, Form::Script, self.max_depth, findings) else {
            return Mentions::default();
        };
        let first = self.script.statements.len();
        for statement in &parsed.program.body {
            let code = code.slice(statement.span().start as usize..statement.span().end as usize);
            let mut names = Names::new(&parsed.scoping);
            names.visit_statement(statement);
            if names.awaits || statement.is_module_declaration() {
                findings
                    .error(
                        Code::CompilationError,
                        code.span(),
                        "<Script> cannot import, export or await at its top level",
                    )
                    .help("declare plain functions and constants; every handler sees them");
                continue;
            }
            let index = self.script.statements.len();
            if names.declared.is_empty() {
                self.script.effects.push(index);
            }
            for name in names.declared {
                let is_taken = API.contains(&name.as_str());
                let earlier = self.script.declared_by.entry(name.clone()).or_default();
                if is_taken || earlier.first().is_some_and(|&earlier| earlier < first) {
                    findings
                        .error(Code::CompilationError, code.span(), format!("`{name}` is already declared"))
                        .help("rename it");
                }
                earlier.push(index);
            }
            self.script.statements.push(Statement { code, uses: names.used });
        }
        Mentions::in_program(&parsed, code)
    }
}

struct Names<'s> {
    scoping: &'s Scoping,
    declared: Vec<String>,
    used: BTreeSet<String>,
    awaits: bool,
}

impl<'s> Names<'s> {
    fn new(scoping: &'s Scoping) -> Self {
        Self { scoping, declared: Vec::new(), used: BTreeSet::new(), awaits: false }
    }

    fn is_top_level(&self, symbol: SymbolId) -> bool {
        self.scoping.symbol_scope_id(symbol) == self.scoping.root_scope_id()
    }
}

impl<'a> Visit<'a> for Names<'_> {
    fn visit_binding_identifier(&mut self, binding: &BindingIdentifier<'a>) {
        if binding.symbol_id.get().is_some_and(|symbol| self.is_top_level(symbol)) {
            self.declared.push(binding.name.to_string());
        }
    }

    fn visit_identifier_reference(&mut self, variable: &IdentifierReference<'a>) {
        if declaration(self.scoping, variable).is_none_or(|symbol| self.is_top_level(symbol)) {
            self.used.insert(variable.name.to_string());
        }
    }

    fn visit_await_expression(&mut self, expression: &AwaitExpression<'a>) {
        self.awaits = true;
        walk::walk_await_expression(self, expression);
    }

    fn visit_function(&mut self, function: &Function<'a>, flags: ScopeFlags) {
        let outside = self.awaits;
        walk::walk_function(self, function, flags);
        self.awaits = outside;
    }

    fn visit_arrow_function_expression(&mut self, arrow: &ArrowFunctionExpression<'a>) {
        let outside = self.awaits;
        walk::walk_arrow_function_expression(self, arrow);
        self.awaits = outside;
    }
}
