//! A panel's text, and places in it.

use serde::Serialize;

/// A range of bytes in [`Source::text`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Span {
    /// The first byte.
    pub start: usize,
    /// One past the last byte.
    pub end: usize,
}

impl Span {
    pub(crate) fn new(start: usize, end: usize) -> Self {
        Self { start, end }
    }

    pub(crate) fn at(offset: usize) -> Self {
        Self::new(offset, offset)
    }
}

/// A place as a person counts it: lines and characters, from 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Position {
    /// The line.
    pub line: usize,
    /// The character in that line.
    pub column: usize,
}

/// Decoded text with `\n` line ends, however the file was saved.
#[derive(Clone, Debug)]
pub struct Source {
    text: String,
    line_starts: Vec<usize>,
}

impl Source {
    /// Makes the line ends plain.
    pub fn new(text: &str) -> Self {
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        let line_starts = std::iter::once(0).chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
        Self { text, line_starts }
    }

    /// The whole text.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The byte offset of a line and a column as editors count them: from 0, and in UTF-16.
    pub fn offset_of(&self, line: usize, column: usize) -> usize {
        let Some(&start) = self.line_starts.get(line) else { return self.text.len() };
        let (text, mut units) = (self.text[start..].split('\n').next().unwrap_or_default(), 0);
        let is_reached = |(_, letter): &(usize, char)| {
            units += letter.len_utf16();
            units > column
        };
        start + text.char_indices().find(is_reached).map_or(text.len(), |(at, _)| at)
    }

    /// The reverse of that.
    pub fn editor_position(&self, offset: usize) -> (usize, usize) {
        let (line, offset) = (self.position(offset).line - 1, self.text.floor_char_boundary(offset));
        (line, self.text[self.line_starts[line]..offset].encode_utf16().count())
    }

    /// The line and column of a byte offset.
    pub fn position(&self, offset: usize) -> Position {
        let offset = self.text.floor_char_boundary(offset);
        let line = self.line_starts.partition_point(|&start| start <= offset);
        Position { line, column: self.text[self.line_starts[line - 1]..offset].chars().count() + 1 }
    }
}
