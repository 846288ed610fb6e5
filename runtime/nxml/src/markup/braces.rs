//! Finds where a `{...}` of JavaScript ends, before that JavaScript can be parsed.

use super::{Segment, lexer};
use crate::diagnostic::{Code, Findings};
use crate::{Snippet, Span};

/// The offset of the brace that closes the one at the start of `text`.
pub fn closing(text: &str) -> Option<usize> {
    let mut depth = 0_usize;
    lexer::code_offsets(text).find(|at| {
        match text.as_bytes()[*at] {
            b'{' => depth += 1,
            b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth == 0
    })
}

/// Splits an attribute's value into text and holes.
pub fn segments(value: &Snippet, findings: &mut Findings) -> Vec<Segment> {
    let (text, mut at, mut segments) = (value.text(), 0, Vec::new());
    while let Some(start) = text[at..].find('{').map(|length| at + length) {
        let Some(end) = closing(&text[start..]).map(|length| start + length) else {
            report_unclosed(value.span_of(start..start + 1), findings);
            break;
        };
        segments.extend((at < start).then(|| Segment::Literal(text[at..start].into())));
        segments.push(Segment::Hole(value.slice(start + 1..end)));
        at = end + 1;
    }
    segments.extend((at < text.len()).then(|| Segment::Literal(text[at..].into())));
    segments
}

pub fn report_unclosed(span: Span, findings: &mut Findings) {
    findings.error(Code::ParseError, span, "this `{` is never closed").help("add `}`; to show a brace, write {'{'}");
}
