//! Hints for the typos that people and their editors make in JSON and TOML, which parsers describe poorly.

/// To follow an error about a line of JSON, counted from 1. It is empty if the line shows no known typo.
pub fn in_json(text: &str, line: usize) -> String {
    let line = text.lines().nth(line.saturating_sub(1)).unwrap_or_default();
    odd_character(line).or(line.contains(":\\").then(|| "; double each backslash in a path".into())).unwrap_or_default()
}

/// The same for a line of TOML.
pub fn in_toml(line: &str) -> String {
    let hint = match line.trim_start() {
        line if line.starts_with("//") || line.starts_with(';') => "; a comment starts with #",
        line if line.contains(":\\") => "; put a path with backslashes in single quotes",
        _ => "",
    };
    odd_character(line).unwrap_or_else(|| hint.into())
}

/// Whether a text is a Windows path in which `\t` or `\n` was read as an escape.
pub fn is_mangled_path(text: &str) -> bool {
    matches!(text.as_bytes(), [drive, b':', ..] if drive.is_ascii_alphabetic()) && text.contains(char::is_control)
}

/// A command line whose backslashes are a Windows path's, made fit to be split as a shell would. Within single quotes
/// they are kept as they are.
pub fn with_escaped_backslashes(line: &str) -> String {
    if line.contains('\'') { line.into() } else { line.replace('\\', "\\\\") }
}

fn odd_character(line: &str) -> Option<String> {
    let is_odd =
        |letter: &char| (!letter.is_ascii() && letter.is_whitespace()) || "“”‘’\u{200B}\u{FEFF}\0".contains(*letter);
    Some(match line.chars().find(is_odd)? {
        '\0' | '\u{FEFF}' => "; the line is in another encoding than the rest, so save the file again as UTF-8".into(),
        odd => {
            format!("; the line has the character U+{:04X}, where a plain space or quote may be meant", u32::from(odd))
        }
    })
}
