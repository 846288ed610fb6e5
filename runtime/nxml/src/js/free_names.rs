//! The outside names that a piece of code refers to. Strings, comments, properties and local variables do not count.

use std::collections::HashSet;

use oxc_ast::ast::{
    Argument, ArrowFunctionBody, CallExpression, Expression, IdentifierReference, ImportExpression, MemberExpression,
    Statement, UnaryExpression, UnaryOperator,
};
use oxc_ast_visit::{Visit, walk};
use oxc_semantic::{Scoping, SymbolId};
use oxc_span::GetSpan;

use super::API;
use super::parse::Parsed;
use crate::markup::Segment;
use crate::{Snippet, Span, Spanned};

#[derive(Default)]
pub struct Mentions {
    /// Each use of a variable that the code does not declare.
    pub free: Vec<Spanned<String>>,
    /// The variables whose existence it asks about.
    pub probed: HashSet<String>,
    /// Each `$api.name`, as the API's name and the member's.
    pub members: Vec<(&'static str, Spanned<String>)>,
    /// Each `$db.collection.method`, as those two names.
    pub db_methods: Vec<(String, Spanned<String>)>,
    /// The tool of each `$jobs.run` that names one.
    pub job_tools: Vec<Spanned<String>>,
    /// If the code is a chain of members such as `a.b[c]`: its variable, and then each member.
    pub path: Vec<Segment>,
    /// If the code is an object literal: its keys.
    pub keys: Vec<Spanned<String>>,
    /// Whether the code is a body that only declares a function, or states one.
    pub is_lone_function: bool,
    /// Each `import(…)`.
    pub dynamic_imports: Vec<Span>,
    names: HashSet<String>,
}

impl Mentions {
    pub(super) fn in_program(parsed: &Parsed<'_>, code: &Snippet) -> Self {
        let mut collector = Collector { scoping: &parsed.scoping, code, mentions: Self::default() };
        collector.visit_program(parsed.program);
        let members = match parsed.expression() {
            Some(Expression::ObjectExpression(object)) => object.properties.as_slice(),
            _ => &[],
        };
        let keys = members.iter().filter_map(|member| {
            let key = &member.as_property()?.key;
            Some(Spanned { value: key.static_name()?.into_owned(), span: collector.span(key.span()) })
        });
        Self {
            path: parsed.expression().and_then(|chain| path(chain, code)).unwrap_or_default(),
            keys: keys.collect(),
            is_lone_function: parsed.wrapped_body().is_some_and(is_lone_function),
            ..collector.mentions
        }
    }

    pub fn uses(&self, name: &str) -> bool {
        self.names.contains(name)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.names.iter().map(String::as_str)
    }
}

fn is_lone_function(body: &ArrowFunctionBody<'_>) -> bool {
    let ArrowFunctionBody::FunctionBody(body) = body else { return false };
    match body.statements.as_slice() {
        [Statement::FunctionDeclaration(_)] => true,
        [Statement::ExpressionStatement(only)] => only.expression.without_parentheses().is_function(),
        _ => false,
    }
}

fn path(mut chain: &Expression<'_>, code: &Snippet) -> Option<Vec<Segment>> {
    let mut steps = Vec::new();
    while let Some(member) = chain.get_member_expr() {
        steps.push(match (member.static_property_name(), member) {
            (Some(name), _) => Segment::Literal(name.into()),
            (None, MemberExpression::ComputedMemberExpression(computed)) => {
                let span = computed.expression.span();
                Segment::Hole(code.slice(span.start as usize..span.end as usize))
            }
            _ => return None,
        });
        chain = member.object();
    }
    steps.push(Segment::Literal(chain.get_identifier_reference()?.name.to_string()));
    steps.reverse();
    Some(steps)
}

/// The declaration that a variable refers to, if the code holds it.
pub fn declaration(scoping: &Scoping, variable: &IdentifierReference<'_>) -> Option<SymbolId> {
    scoping.get_reference(variable.reference_id.get()?).symbol_id()
}

struct Collector<'c> {
    scoping: &'c Scoping,
    code: &'c Snippet,
    mentions: Mentions,
}

impl Collector<'_> {
    fn span(&self, span: oxc_span::Span) -> Span {
        self.code.span_of(span.start as usize..span.end as usize)
    }

    /// Which of the runtime's names an expression is.
    fn api(&self, expression: &Expression<'_>) -> Option<&'static str> {
        let Expression::Identifier(variable) = expression else { return None };
        API.into_iter().find(|api| variable.name == *api).filter(|_| declaration(self.scoping, variable).is_none())
    }
}

impl<'a> Visit<'a> for Collector<'_> {
    fn visit_identifier_reference(&mut self, variable: &IdentifierReference<'a>) {
        if declaration(self.scoping, variable).is_none() {
            self.mentions.names.insert(variable.name.to_string());
            self.mentions.free.push(Spanned { value: variable.name.to_string(), span: self.span(variable.span) });
        }
    }

    fn visit_call_expression(&mut self, call: &CallExpression<'a>) {
        if let (Some(member), Some(Argument::StringLiteral(tool))) =
            (call.callee.as_member_expression(), call.arguments.first())
            && (self.api(member.object()), member.static_property_name()) == (Some("$jobs"), Some("run"))
        {
            self.mentions.job_tools.push(Spanned { value: tool.value.to_string(), span: self.span(tool.span) });
        }
        walk::walk_call_expression(self, call);
    }

    fn visit_import_expression(&mut self, import: &ImportExpression<'a>) {
        self.mentions.dynamic_imports.push(self.span(import.span));
        walk::walk_import_expression(self, import);
    }

    fn visit_unary_expression(&mut self, unary: &UnaryExpression<'a>) {
        walk::walk_unary_expression(self, unary);
        // `typeof window` is how code asks whether a global exists, which is no mistake.
        if unary.operator == UnaryOperator::Typeof && unary.argument.is_identifier_reference() {
            let span = self.span(unary.argument.span());
            let probed = self.mentions.free.pop_if(|variable| variable.span == span);
            self.mentions.probed.extend(probed.map(|variable| variable.value));
        }
    }

    fn visit_member_expression(&mut self, member: &MemberExpression<'a>) {
        if let Some((span, name)) = member.static_property_info() {
            let named = || Spanned { value: name.into(), span: self.span(span) };
            if let Some(api) = self.api(member.object()) {
                self.mentions.members.push((api, named()));
            } else if let Some(inner) = member.object().as_member_expression()
                && self.api(inner.object()) == Some("$db")
                && let Some(collection) = inner.static_property_name()
            {
                self.mentions.db_methods.push((collection.into(), named()));
            }
        }
        walk::walk_member_expression(self, member);
    }
}
