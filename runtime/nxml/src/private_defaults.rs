//! The default of a private key is as private as its value. These take it out of a panel's text, and put it back.

use crate::diagnostic::Findings;
use crate::markup::{self, Element};
use crate::{Options, Span, boolean_word};

fn parse(text: &str) -> Element {
    markup::parse(text, Options::default().max_depth, &mut Findings::default()).unwrap_or_default()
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

/// The text without them.
pub fn without_private_defaults(text: &str) -> String {
    let (root, mut hidden) = (parse(text), text.to_owned());
    for span in Vec::from_iter(private_keys(&root).filter_map(|key| default_of(text, key))).into_iter().rev() {
        hidden.replace_range(span.start..span.end, "");
    }
    hidden
}

/// Gives each private key that has no default the one that it has in `earlier`.
pub fn with_private_defaults(text: &str, earlier: &str) -> String {
    let (root, earlier_root, mut restored) = (parse(text), parse(earlier), text.to_owned());
    for key in Vec::from_iter(private_keys(&root).filter(|key| key.attribute("default").is_none())).into_iter().rev() {
        let same = private_keys(&earlier_root)
            .find(|old| old.text("name") == key.text("name") || old.text("name") == key.text("was"));
        if let Some((default, last)) = same.and_then(|old| default_of(earlier, old)).zip(key.attributes.last()) {
            restored.insert_str(last.written.end, &earlier[default.start..default.end]);
        }
    }
    restored
}
