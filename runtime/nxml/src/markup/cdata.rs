//! CDATA sections around code, which people write out of habit.

use super::{CDATA, lexer};
use crate::Snippet;

/// The code without its markers. One that stands in a literal is part of that literal. `start` is its place in the file.
pub fn unwrapped(text: &str, start: usize) -> Snippet {
    let (mut code, mut copied, mut is_open) = (Snippet::default(), 0, false);
    // The last marker may follow a comment, and so be in no code.
    let last = text.trim_end().strip_suffix(CDATA.1).map(str::len);
    let offsets = text.contains(CDATA.0).then(|| lexer::code_offsets(text).chain(last));
    for at in offsets.into_iter().flatten() {
        let marker = if is_open { CDATA.1 } else { CDATA.0 };
        if at >= copied && text.as_bytes()[at..].starts_with(marker.as_bytes()) {
            code.push(&text[copied..at], start + copied);
            (copied, is_open) = (at + marker.len(), !is_open);
        }
    }
    code.push(&text[copied..], start + copied);
    code
}
