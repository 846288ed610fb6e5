//! Finds where a `{...}` of JavaScript ends, before that JavaScript can be parsed.

use super::Segment;
use crate::diagnostic::{Code, Findings};
use crate::{Snippet, Span};

/// The offset of the brace that closes the one at the start of `text`.
pub fn closing(text: &str) -> Option<usize> {
    let bytes = text.as_bytes();
    // Holds `{` for each open brace and a backtick for each open template literal.
    let mut open = Vec::new();
    let (mut at, mut previous) = (0, b'{');
    while let Some(&byte) = bytes.get(at) {
        let next = bytes.get(at + 1).copied();
        if open.last() == Some(&b'`') {
            match (byte, next) {
                (b'\\', _) => at += 1,
                (b'`', _) => drop(open.pop()),
                (b'$', Some(b'{')) => {
                    open.push(b'{');
                    at += 1;
                }
                _ => {}
            }
        } else {
            match (byte, next) {
                (b'{' | b'`', _) => open.push(byte),
                (b'}', _) if open.len() == 1 => return Some(at),
                (b'}', _) => drop(open.pop()),
                (b'/', Some(b'/')) => at += text[at..].find('\n')?,
                (b'/', Some(b'*')) => at += text[at + 2..].find("*/")? + 3,
                (b'/', _) if b"{([,;:=!&|?>+-*%".contains(&previous) => at += literal_length(&bytes[at..])?,
                (b'"' | b'\'', _) => at += literal_length(&bytes[at..])?,
                _ => {}
            }
        }
        if let Some(&last) = bytes.get(at).filter(|last| !last.is_ascii_whitespace()) {
            previous = last;
        }
        at += 1;
    }
    None
}

/// The offset of the delimiter that ends a string or a regular expression.
fn literal_length(bytes: &[u8]) -> Option<usize> {
    let (delimiter, mut in_class, mut at) = (bytes[0], false, 1);
    loop {
        match *bytes.get(at)? {
            b'\\' => at += 1,
            b'\n' => return None,
            b'[' if delimiter == b'/' => in_class = true,
            b']' => in_class = false,
            byte if byte == delimiter && !in_class => return Some(at),
            _ => {}
        }
        at += 1;
    }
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
