//! The literals that span lines, whose white space is part of their value.

use oxc_allocator::Allocator;
use oxc_ast::ast::{StringLiteral, TemplateElement};
use oxc_ast_visit::Visit;

use super::parse::{self, Form};
use crate::diagnostic::Findings;
use crate::{Snippet, Span};

struct Literals<'a>(&'a Snippet, Vec<Span>);

impl Literals<'_> {
    fn add(&mut self, span: oxc_span::Span) {
        let range = span.start as usize..span.end as usize;
        self.1
            .extend(self.0.text().get(range.clone()).filter(|text| text.contains('\n')).map(|_| self.0.span_of(range)));
    }
}

impl<'a> Visit<'a> for Literals<'_> {
    fn visit_template_element(&mut self, element: &TemplateElement<'a>) {
        self.add(element.span);
    }

    fn visit_string_literal(&mut self, literal: &StringLiteral<'a>) {
        self.add(literal.span);
    }
}

/// Their places in the file, or `None` if the code does not parse.
pub fn long_literals(code: &Snippet, max_depth: usize) -> Option<Vec<Span>> {
    let (arena, wrapped) = (Allocator::default(), Form::Body.wrap(code));
    let parsed = parse::parse(&arena, &wrapped, Form::Body, max_depth, &mut Findings::default())?;
    let mut literals = Literals(&wrapped, Vec::new());
    literals.visit_program(parsed.program);
    Some(literals.1)
}
