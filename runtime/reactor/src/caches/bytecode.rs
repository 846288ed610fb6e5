//! The routines and libraries that have been compiled.

use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::Mutex;

/// Compiled code, by the file name that it has in stack traces.
#[derive(Default)]
pub struct Bytecode(pub Mutex<Cache>);

#[derive(Default)]
pub struct Cache {
    pub by_name: HashMap<String, Arc<[u8]>>,
    pub bytes: usize,
}
