//! Writes inferred capabilities into a file, changing nothing else about it.

use quick_xml::escape::escape;

use crate::{Panel, encoding};

/// The file with a `capabilities` attribute on each `<Handler>` that had none, in its own encoding and line ends.
/// `panel` must be the valid result of checking `bytes`. Gives `None` if there is nothing to add.
pub fn declare_capabilities(bytes: &[u8], panel: &Panel) -> Option<Vec<u8>> {
    let mut undeclared: Vec<_> =
        panel.handlers.iter().filter(|handler| !handler.declared && !handler.routine.is_callback()).collect();
    if undeclared.is_empty() {
        return None;
    }
    undeclared.sort_by_key(|handler| handler.span.end);
    let mut undeclared = undeclared.into_iter().peekable();

    let decoded = encoding::decode(bytes).ok()?;
    let mut fixed = String::new();
    // Spans count in text whose CRLFs have become one byte.
    let mut offset = 0;
    for character in decoded.text.chars() {
        if let Some(handler) = undeclared.next_if(|handler| handler.span.end == offset) {
            fixed.push_str(&format!(" capabilities=\"{}\"", escape(handler.routine.capabilities.to_string())));
        }
        if !(character == '\n' && fixed.ends_with('\r')) {
            offset += character.len_utf8();
        }
        fixed.push(character);
    }
    Some(decoded.encode(&fixed))
}
