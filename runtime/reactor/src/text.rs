//! Text in messages.

/// Text from a caller or a handler, cut to a length that suits a message.
pub fn shorten(text: &str, max_bytes: usize) -> String {
    if text.len() <= max_bytes { text.into() } else { format!("{}…", &text[..text.floor_char_boundary(max_bytes)]) }
}
