//! The default of a private key is as private as its value. These take it out of a panel's text, and put it back.

use crate::diagnostic::Findings;
use crate::markup::{self, Element};
use crate::{MAX_SOURCE_DEPTH, Span, boolean_word};

fn parse(text: &str) -> Option<Element> {
    markup::parse(text, MAX_SOURCE_DEPTH, &mut Findings::default())
}

fn private_keys(root: &Element) -> impl Iterator<Item = &Element> {
    let keys = root.children_named("Data").flat_map(|data| data.children_named("State"));
    keys.filter(|key| key.text("private").and_then(boolean_word) == Some(true))
}

/// The attribute, with the white space before it.
fn default_of(text: &str, key: &Element) -> Option<Span> {
    key.attribute("default")
        .map(|default| Span::new(text[..default.name_span.start].trim_end().len(), default.written.end))
}

/// The text without them. Of one that cannot be parsed, nothing is known to be safe, and nothing is left.
pub fn without_private_defaults(text: &str) -> String {
    let Some(root) = parse(text) else { return String::new() };
    let mut hidden = text.to_owned();
    for span in Vec::from_iter(private_keys(&root).filter_map(|key| default_of(text, key))).into_iter().rev() {
        hidden.replace_range(span.start..span.end, "");
    }
    hidden
}

/// Gives each private key that has no default the one that it has in `earlier`.
pub fn with_private_defaults(text: &str, earlier: &str) -> String {
    let mut restored = text.to_owned();
    let Some((root, earlier_root)) = parse(text).zip(parse(earlier)) else { return restored };
    for key in Vec::from_iter(private_keys(&root).filter(|key| key.attribute("default").is_none())).into_iter().rev() {
        let same = private_keys(&earlier_root)
            .find(|old| old.text("name") == key.text("name") || old.text("name") == key.text("was"));
        if let Some((default, last)) = same.and_then(|old| default_of(earlier, old)).zip(key.attributes.last()) {
            restored.insert_str(last.written.end, &earlier[default.start..default.end]);
        }
    }
    restored
}

#[test]
fn no_depth_keeps_a_private_default_in_the_text() {
    let nested = |depth: usize| {
        let view = "<Row>".repeat(depth) + &"</Row>".repeat(depth);
        format!(
            "<NexusPanel><Data><State name='k' private='true' default='quince'/></Data><View>{view}</View></NexusPanel>"
        )
    };
    let text = nested(300);
    let hidden = without_private_defaults(&text);
    assert_eq!(hidden, text.replace(" default='quince'", ""));
    assert_eq!(with_private_defaults(&hidden, &text), text);
    assert_eq!(without_private_defaults(&nested(MAX_SOURCE_DEPTH)), "");
}
