//! Text that remembers where in the file each part of it came from.

use std::ops::Range;

use crate::Span;

/// Text taken from a file, perhaps in pieces and with entities decoded, that can still be traced back to it.
#[derive(Clone, Debug, Default)]
pub struct Snippet {
    text: String,
    pieces: Vec<Piece>,
}

#[derive(Clone, Copy, Debug)]
struct Piece {
    start: usize,
    length: usize,
    origin: usize,
}

impl Snippet {
    pub(crate) fn new(text: &str, origin: usize) -> Self {
        let mut snippet = Self::default();
        snippet.push(text, origin);
        snippet
    }

    /// The text itself.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The file offset of a byte of the text. Generated text counts as the end of the piece before it.
    pub fn origin(&self, offset: usize) -> usize {
        let after = self.pieces.partition_point(|piece| piece.start <= offset);
        let piece = self.pieces.get(after.saturating_sub(1));
        piece.map_or(0, |piece| piece.origin + offset.saturating_sub(piece.start).min(piece.length))
    }

    /// Where the text lies in the file.
    pub fn span(&self) -> Span {
        self.span_of(0..self.text.len())
    }

    pub(crate) fn span_of(&self, range: Range<usize>) -> Span {
        let start = self.origin(range.start);
        Span::new(start, self.origin(range.end).max(start))
    }

    pub(crate) fn push(&mut self, text: &str, origin: usize) {
        self.pieces.push(Piece { start: self.text.len(), length: text.len(), origin });
        self.text.push_str(text);
    }

    pub(crate) fn push_generated(&mut self, text: &str) {
        self.text.push_str(text);
    }

    pub(crate) fn append(&mut self, other: &Snippet) {
        let shift = self.text.len();
        self.pieces.extend(other.pieces.iter().map(|piece| Piece { start: piece.start + shift, ..*piece }));
        self.text.push_str(&other.text);
    }

    /// A part of a snippet that holds no generated text.
    pub(crate) fn slice(&self, range: Range<usize>) -> Snippet {
        let mut part = Snippet::default();
        let first = self.pieces.partition_point(|piece| piece.start <= range.start).saturating_sub(1);
        for piece in self.pieces[first..].iter().take_while(|piece| piece.start <= range.end) {
            let start = piece.start.max(range.start);
            let end = (piece.start + piece.length).clamp(start, range.end);
            part.push(&self.text[start..end], piece.origin + start - piece.start);
        }
        part
    }

    pub(crate) fn trim(&self) -> Snippet {
        let end = self.text.trim_end().len();
        self.slice(end - self.text[..end].trim_start().len()..end)
    }
}
