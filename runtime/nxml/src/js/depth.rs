//! Keeps deep JavaScript from overflowing the stack.
//!
//! oxc recurses without a limit, and true depth is known only after parsing. So code that is plainly too deep is
//! refused unparsed, the rest is parsed on a stack that its worst case fits, and then the tree is measured.
//! The worst case is that of the whole text: only a parser can tell a bracket from one in a regular expression.

use oxc_ast::AstKind;
use oxc_ast::ast::{BindingPattern, Expression, Program, Statement, TSType};
use oxc_ast_visit::{Visit, walk};

use crate::markup::{Element, Node, Segment};

/// Each level of recursion consumes a punctuation mark or a word, and takes at most this much stack.
const STACK_PER_TOKEN: usize = if cfg!(debug_assertions) { 12 << 10 } else { 2 << 10 };
/// Stripping types recurses in crates that may not be optimised.
const STACK_PER_TYPESCRIPT_TOKEN: usize = 12 << 10;
/// Only parsing it takes less: 1.7 KiB for a nested tuple type, which is the most that was measured.
const STACK_PER_PARSED_TYPESCRIPT_TOKEN: usize = if cfg!(debug_assertions) { 12 << 10 } else { 4 << 10 };
/// What stripping takes for each level of a tree. A node may stand for several tokens.
const STACK_PER_TYPESCRIPT_NODE: usize = 4 * STACK_PER_TYPESCRIPT_TOKEN;
const STACK_PER_ELEMENT: usize = 16 << 10;
const BASE_STACK: usize = 1 << 20;
/// The levels that wrapping a piece of code adds.
const WRAPPER_DEPTH: usize = 4;

/// Runs `work` on a stack that any JavaScript under `root` fits. The stack is only address space until it is used.
/// Gives `None` if the system will not provide it.
pub fn with_stack_for<T: Send>(root: &Element, max_depth: usize, work: impl FnOnce() -> T + Send) -> Option<T> {
    let per_token = if root.attribute("lang").is_some() { STACK_PER_TYPESCRIPT_TOKEN } else { STACK_PER_TOKEN };
    let for_code = per_token.saturating_mul(most_tokens(root, max_depth));
    with_stack(for_code.saturating_add(STACK_PER_ELEMENT * levels(root)), work)
}

/// The same for a module in JavaScript.
pub fn with_stack_for_code<T: Send>(code: &str, work: impl FnOnce() -> T + Send) -> Option<T> {
    with_stack(STACK_PER_TOKEN.saturating_mul(nesting_tokens(code)), work)
}

/// The same for one in TypeScript, whose types are stripped only to the [`height`] given. With 0 it is only parsed.
pub fn with_stack_for_types<T: Send>(code: &str, height: usize, work: impl FnOnce() -> T + Send) -> Option<T> {
    let tokens = nesting_tokens(code);
    let for_parser = STACK_PER_PARSED_TYPESCRIPT_TOKEN.saturating_mul(tokens);
    let measured = for_parser.saturating_add(STACK_PER_TYPESCRIPT_NODE.saturating_mul(height));
    with_stack(measured.min(STACK_PER_TYPESCRIPT_TOKEN.saturating_mul(tokens)), work)
}

fn with_stack<T: Send>(more: usize, work: impl FnOnce() -> T + Send) -> Option<T> {
    let size = BASE_STACK.saturating_add(more);
    std::thread::scope(|scope| {
        let worker = std::thread::Builder::new().stack_size(size).spawn_scoped(scope, work).ok()?;
        Some(worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}

fn levels(element: &Element) -> usize {
    1 + element.children().map(levels).max().unwrap_or(0)
}

fn most_tokens(element: &Element, max_depth: usize) -> usize {
    let tokens = |code: &str| if is_plainly_too_deep(code, max_depth) { 0 } else { nesting_tokens(code) };
    // A hole in an attribute is parsed even if the whole value looks too deep.
    let attributes = element.attributes.iter().map(|attribute| nesting_tokens(attribute.value.text()));
    let content = element.content.iter().map(|node| match node {
        Node::Element(child) => most_tokens(child, max_depth),
        Node::Text(segments) => {
            segments.iter().map(|segment| if let Segment::Hole(code) = segment { tokens(code.text()) } else { 0 }).sum()
        }
    });
    attributes.chain(content).fold(tokens(element.code.text()), usize::max)
}

/// Counts punctuation that can open a level, and words that are followed by white space or a string, as keywords are.
fn nesting_tokens(code: &str) -> usize {
    let ends_word =
        |pair: &[u8]| pair[0].is_ascii_lowercase() && (!pair[1].is_ascii_graphic() || matches!(pair[1], b'"' | b'\''));
    let marks = code.bytes().filter(|byte| byte.is_ascii_punctuation() && !b")]},;\"'_$".contains(byte));
    marks.count() + code.as_bytes().windows(2).filter(|pair| ends_word(pair)).count()
}

/// Looks for an unbroken run of openers and prefix operators that no string is likely to hold.
pub fn is_plainly_too_deep(code: &str, max_depth: usize) -> bool {
    let longest = max_depth.saturating_mul(50);
    code.split(|c: char| !"([{!~".contains(c)).any(|run| run.len() > longest)
}

pub fn exceeds(program: &Program<'_>, max_depth: usize) -> bool {
    let mut gauge = Gauge { room: max_depth.saturating_add(WRAPPER_DEPTH), exceeded: false };
    gauge.visit_program(program);
    gauge.exceeded
}

/// The most nodes on a way down the tree, with the links of chains.
pub fn height(program: &Program<'_>) -> usize {
    let mut height = Height { now: 0, most: 0 };
    height.visit_program(program);
    height.most
}

struct Height {
    now: usize,
    most: usize,
}

impl<'a> Visit<'a> for Height {
    fn enter_node(&mut self, _: AstKind<'a>) {
        self.now += 1;
        self.most = self.most.max(self.now);
    }

    fn leave_node(&mut self, _: AstKind<'a>) {
        self.now -= 1;
    }
}

struct Gauge {
    room: usize,
    exceeded: bool,
}

impl Gauge {
    fn descend(&mut self, levels: usize, visit: impl FnOnce(&mut Self)) {
        self.exceeded |= self.room < levels;
        if !self.exceeded {
            self.room -= levels;
            visit(self);
            self.room += levels;
        }
    }
}

/// Chains (`a + b + c`, `a.b().c()`, `else if`) read as flat, so their links are not counted as levels.
impl<'a> Visit<'a> for Gauge {
    fn visit_expression(&mut self, mut expression: &Expression<'a>) {
        loop {
            expression = match expression {
                Expression::BinaryExpression(link) => {
                    self.descend(1, |gauge| gauge.visit_expression(&link.right));
                    &link.left
                }
                Expression::LogicalExpression(link) => {
                    self.descend(1, |gauge| gauge.visit_expression(&link.right));
                    &link.left
                }
                Expression::CallExpression(link) => {
                    self.descend(1, |gauge| gauge.visit_arguments(&link.arguments));
                    &link.callee
                }
                Expression::StaticMemberExpression(link) => &link.object,
                other => return self.descend(1, |gauge| walk::walk_expression(gauge, other)),
            }
        }
    }

    fn visit_statement(&mut self, mut statement: &Statement<'a>) {
        while let Statement::IfStatement(branch) = statement {
            self.visit_expression(&branch.test);
            self.descend(1, |gauge| gauge.visit_statement(&branch.consequent));
            let Some(alternate) = &branch.alternate else { return };
            statement = alternate;
        }
        match statement {
            // A block is the level of the statement that owns it.
            Statement::BlockStatement(block) => {
                let levels = usize::from(block.body.iter().any(|inner| matches!(inner, Statement::BlockStatement(_))));
                self.descend(levels, |gauge| gauge.visit_statements(&block.body));
            }
            other => self.descend(1, |gauge| walk::walk_statement(gauge, other)),
        }
    }

    fn visit_binding_pattern(&mut self, pattern: &BindingPattern<'a>) {
        self.descend(1, |gauge| walk::walk_binding_pattern(gauge, pattern));
    }

    fn visit_ts_type(&mut self, r#type: &TSType<'a>) {
        self.descend(1, |gauge| walk::walk_ts_type(gauge, r#type));
    }
}
