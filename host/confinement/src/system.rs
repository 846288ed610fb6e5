//! A system on which no program can be confined. Linux has a module of its own in place of this.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::{ConfinementError, Policy};

/// Always fails here.
pub fn check_support() -> Result<(), ConfinementError> {
    Err(unsupported())
}

/// There are none here.
pub fn implied_files(_: &Command) -> Vec<PathBuf> {
    Vec::new()
}

/// Always fails here.
pub fn within<T: Send>(_: &[&Path], _: impl FnOnce() -> std::io::Result<T> + Send) -> Result<T, ConfinementError> {
    Err(unsupported())
}

fn unsupported() -> ConfinementError {
    ConfinementError::Unsupported("that needs Linux, on x86-64 or AArch64".into())
}

/// There is none here.
pub enum Confined {}

impl Confined {
    /// Always fails here.
    pub fn new(_: &mut Command, _: Policy) -> Result<Self, ConfinementError> {
        Err(unsupported())
    }

    /// Is never reached here.
    pub fn supervise(self, _: u32) -> Result<(), ConfinementError> {
        match self {}
    }
}
