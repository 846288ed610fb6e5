//! XML's five named entities and numeric references. Any other `&` is JavaScript's, and stays.

use crate::Snippet;

const LONGEST_REFERENCE: usize = "&#x0010FFFF;".len();

pub fn decode(raw: &str, origin: usize) -> Snippet {
    let (mut decoded, mut copied) = (Snippet::default(), 0);
    for (at, _) in raw.match_indices('&') {
        let Some(length) = raw[at..].bytes().take(LONGEST_REFERENCE).position(|byte| byte == b';') else { continue };
        if at >= copied
            && let Ok(character) = quick_xml::escape::unescape(&raw[at..=at + length])
        {
            decoded.push(&raw[copied..at], origin + copied);
            decoded.push(&character, origin + at);
            copied = at + length + 1;
        }
    }
    decoded.push(&raw[copied..], origin + copied);
    decoded
}
