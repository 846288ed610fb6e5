//! CDATA sections around code, which people write out of habit.

use super::{CDATA, lexer};
use crate::Snippet;

/// The code without its markers. One that stands in a literal is part of that literal. `start` is its place in the file.
pub fn unwrapped(text: &str, start: usize) -> Snippet {
    let (mut code, mut copied, mut is_open) = (Snippet::default(), 0, false);
    // The last marker may follow a comment, and so be in no code.
    let last = text.trim_end().strip_suffix(CDATA.1).map(str::len);
    let offsets = text.contains(CDATA.0).then(|| lexer::code_offsets(text).chain(last));
    // XML's way to write the end marker inside a section is to begin a new section in the middle of it.
    let seam = [CDATA.1, CDATA.0].concat();
    let mut offsets = Vec::from_iter(offsets.into_iter().flatten());
    offsets.extend(text.match_indices(&seam).map(|(at, _)| at));
    offsets.sort_unstable();
    for at in offsets {
        let is_seam = is_open && text.as_bytes()[at..].starts_with(seam.as_bytes());
        let marker = if is_seam {
            &seam
        } else if is_open {
            CDATA.1
        } else {
            CDATA.0
        };
        if at >= copied && text.as_bytes()[at..].starts_with(marker.as_bytes()) {
            code.push(&text[copied..at], start + copied);
            (copied, is_open) = (at + marker.len(), is_seam || !is_open);
        }
    }
    code.push(&text[copied..], start + copied);
    code
}
