//! One start tag.

use std::collections::HashSet;

use quick_xml::events::attributes::{AttrError, Attributes};

use super::{Attribute, Element, braces, entities};
use crate::diagnostic::{Code, Findings};
use crate::{Snippet, Span};

pub struct Tag {
    pub element: Element,
    /// The offset after the tag.
    pub end: usize,
    pub is_empty: bool,
}

/// The name at the start of `text`.
pub fn name(text: &str) -> &str {
    &text[..text.find(|c: char| !c.is_alphanumeric() && !"_$-:".contains(c)).unwrap_or(text.len())]
}

/// Reads the tag whose `<` is at `start`.
pub fn read(text: &str, start: usize, findings: &mut Findings) -> Tag {
    let name = name(&text[start + 1..]);
    let name_span = Span::new(start + 1, start + 1 + name.len());
    let masked = mask_values(text, name_span.end, findings);
    let mut end = name_span.end + masked.len();
    let is_complete = text[end..].starts_with('>');
    if is_complete {
        end += 1;
    } else {
        findings
            .error(Code::ParseError, name_span, format!("the tag <{name} is incomplete"))
            .help("end it with `>` or `/>`");
    }
    let inside = masked.trim_end().strip_suffix('/');
    let attributes = attributes(text, inside.unwrap_or(&masked), name_span.end, findings);
    let element = Element { name: name.into(), name_span, attributes, ..Element::default() };
    Tag { element, end, is_empty: inside.is_some() || !is_complete }
}

/// The rest of the tag with each value replaced by quoted blanks of the same length. That is XML, whatever the
/// values held, and offsets into it still hold for the file.
fn mask_values(text: &str, start: usize, findings: &mut Findings) -> String {
    let mut masked = String::new();
    while let Some(character) = text[start + masked.len()..].chars().next() {
        let at = start + masked.len();
        let length = match character {
            '>' | '<' => break,
            '"' | '\'' => closing_quote(&text[at..]),
            '{' => braces::closing(&text[at..]),
            _ => {
                // Text pasted from a page has no-break spaces between its attributes.
                let is_blank = character.is_whitespace();
                if is_blank {
                    masked.push_str(&" ".repeat(character.len_utf8()))
                } else {
                    masked.push(character)
                }
                continue;
            }
        };
        if character == '"'
            && let Some(quote) = typographic_end(&text[at..at + length.unwrap_or(0)])
        {
            findings
                .warning(
                    Code::LikelyMistake,
                    Span::new(at + quote, at + quote + '”'.len_utf8()),
                    "this typographic quote does not end the value",
                )
                .help("use a straight one: \"");
        }
        let Some(length) = length else {
            let message = format!("the value that starts with this `{character}` never ends");
            findings.error(Code::ParseError, Span::new(at, at + 1), message).help("close it");
            masked.push_str(&" ".repeat(text[at..].find(['>', '<']).unwrap_or(text.len() - at)));
            break;
        };
        masked.extend(["\"", &" ".repeat(length - 1), "\""]);
    }
    masked
}

/// Where a value seems to end with `”`, which nothing opened, before the tag's end or another attribute.
fn typographic_end(value: &str) -> Option<usize> {
    let (before, after) = value.split_once('”').filter(|(before, _)| !before.contains(['“', '„']))?;
    let after = after.trim_start();
    (after.starts_with('>') || after.starts_with("/>") || after[name(after).len()..].starts_with('='))
        .then_some(before.len())
}

/// A backslash keeps a quote from ending the value.
fn closing_quote(text: &str) -> Option<usize> {
    let bytes = text.as_bytes();
    (1..bytes.len()).find(|&at| bytes[at] == bytes[0] && bytes[at - 1] != b'\\')
}

fn attributes(text: &str, masked: &str, origin: usize, findings: &mut Findings) -> Vec<Attribute> {
    let span_of = |part: &str| {
        let start = origin + (part.as_ptr().addr() - masked.as_ptr().addr());
        Span::new(start, start + part.len())
    };
    let mut found = Vec::new();
    for attribute in Attributes::html(masked, 0).with_checks(false) {
        let attribute = match attribute {
            Ok(attribute) => attribute,
            Err(error) => {
                let at = if let AttrError::ExpectedValue(at) = error { at } else { 0 };
                findings
                    .error(Code::ParseError, Span::at(origin + at), "an attribute lacks its value")
                    .help("write name=\"value\"");
                break;
            }
        };
        let (key, name_span) = (attribute.key.0, span_of(attribute.key.0));
        if key.is_empty() || name(key) != key {
            findings
                .error(Code::ParseError, name_span, "expected an attribute here")
                .help("write name=\"value\"; a value that holds \" needs ' around it");
            break;
        }
        let has_value = masked[name_span.end - origin..].trim_start().starts_with('=');
        let (value, braced) = if has_value {
            let span = span_of(&attribute.value);
            let raw = &text[span.start..span.end];
            match text.as_bytes()[span.start - 1] {
                b'{' => (Snippet::new(raw, span.start), true),
                b'"' | b'\'' => (entities::decode(raw, span.start), false),
                _ => {
                    findings
                        .error(Code::ParseError, span, format!("the value of `{key}` is not in quotes"))
                        .help("put straight quotes around it: \" or '");
                    (Snippet::new(raw, span.start), false)
                }
            }
        } else {
            (Snippet::new("true", name_span.start), false)
        };
        let inner = has_value.then(|| span_of(&attribute.value));
        let written = inner.map_or(Span::at(name_span.end), |inner| {
            Span::new(inner.start - 1, text.ceil_char_boundary(inner.end + 1))
        });
        found.push(Attribute { name: key.into(), name_span, written, value, braced });
    }
    // Of a repeated attribute, the last counts.
    let mut seen = HashSet::new();
    found.reverse();
    found.retain(|Attribute { name, name_span, .. }| {
        let is_last = seen.insert(name.clone());
        if !is_last {
            findings
                .warning(Code::LikelyMistake, *name_span, format!("`{name}` is given again, so this one is ignored"))
                .help("remove one of them");
        }
        is_last
    });
    found.reverse();
    found
}
