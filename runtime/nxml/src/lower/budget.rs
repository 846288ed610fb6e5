//! A bound on what a short text can stand for.
//!
//! Many tools can refer to one long handler, and many routines can each be given a long list of tokens. Unbounded,
//! the checker's time and memory would grow with the square of the file's size.

use std::cell::Cell;

use crate::Options;

/// What may be repeated, as a multiple of the largest file.
const FILES: usize = 32;
/// About the length of a token as it is written.
const TOKEN_BYTES: usize = 16;

/// The bytes that may still be repeated. Once it is spent the panel is refused, so the rest may be left out.
pub struct Budget(Cell<usize>);

impl Budget {
    pub fn new(options: &Options) -> Self {
        Self(Cell::new(options.max_bytes.max(Options::default().max_bytes).saturating_mul(FILES)))
    }

    /// Gives whether there was enough.
    pub fn spend(&self, bytes: usize) -> bool {
        self.0.set(self.0.get().saturating_sub(bytes));
        !self.is_spent()
    }

    pub fn spend_capabilities(&self, count: usize) -> bool {
        self.spend(count.saturating_mul(TOKEN_BYTES))
    }

    pub fn is_spent(&self) -> bool {
        self.0.get() == 0
    }
}
