//! Data written as JSON or as a JavaScript literal, read without running anything.

use oxc_allocator::Allocator;
use oxc_ast::ast::{Expression, NumericLiteral, ObjectPropertyKind, UnaryOperator};
use oxc_ast_visit::Visit;
use serde_json::Value as Json;

use super::parse::{Form, parse};
use crate::diagnostic::Findings;
use crate::{Snippet, integers};

/// As deep as serde_json reads.
const MAX_DEPTH: usize = 128;

pub fn read(text: &str) -> Option<Json> {
    serde_json::from_str(text).ok().or_else(|| {
        let (arena, code) = (Allocator::default(), Form::Expression.wrap(&Snippet::new(text, 0)));
        value(parse(&arena, &code, Form::Expression, MAX_DEPTH, &mut Findings::default())?.expression()?)
    })
}

/// The digits of the first integer in a literal that JavaScript would round.
pub fn rounded_integer(text: &str) -> Option<String> {
    struct First(Option<String>);

    impl Visit<'_> for First {
        fn visit_numeric_literal(&mut self, literal: &NumericLiteral<'_>) {
            let digits = literal.raw.map(|raw| raw.replace('_', ""));
            self.0 = self.0.take().or(digits.filter(|digits| integers::is_rounded(digits)));
        }
    }
    if !text.as_bytes().split(|byte| !byte.is_ascii_digit() && *byte != b'_').any(|digits| digits.len() > 15) {
        return None;
    }
    let (arena, code, mut first) = (Allocator::default(), Form::Expression.wrap(&Snippet::new(text, 0)), First(None));
    first.visit_expression(parse(&arena, &code, Form::Expression, MAX_DEPTH, &mut Findings::default())?.expression()?);
    first.0
}

/// A whole number is kept as an integer, so that it prints as one.
pub fn number(value: f64) -> Option<Json> {
    let is_whole = value.fract() == 0.0 && value.abs() < 2f64.powi(53);
    if is_whole { Some((value as i64).into()) } else { serde_json::Number::from_f64(value).map(Json::Number) }
}

fn value(expression: &Expression<'_>) -> Option<Json> {
    match expression.without_parentheses() {
        Expression::NullLiteral(_) => Some(Json::Null),
        Expression::BooleanLiteral(literal) => Some(literal.value.into()),
        Expression::NumericLiteral(literal) => number(literal.value),
        Expression::StringLiteral(literal) => Some(literal.value.as_str().into()),
        Expression::TemplateLiteral(literal) => Some(literal.single_quasi()?.as_str().into()),
        Expression::UnaryExpression(unary) => match unary.operator {
            UnaryOperator::UnaryNegation => number(-value(&unary.argument)?.as_f64()?),
            UnaryOperator::UnaryPlus => number(value(&unary.argument)?.as_f64()?),
            _ => None,
        },
        Expression::ArrayExpression(array) => array.elements.iter().map(|item| value(item.as_expression()?)).collect(),
        Expression::ObjectExpression(object) => {
            let member = |property: &ObjectPropertyKind<'_>| {
                let property = property.as_property()?;
                Some((property.key.static_name()?.into_owned(), value(&property.value)?))
            };
            object.properties.iter().map(member).collect::<Option<_>>().map(Json::Object)
        }
        _ => None,
    }
}
