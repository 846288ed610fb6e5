//! The computed values that have been evaluated, with what each read.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;

use crate::collections::{Readership, RowReads};
use crate::{CallError, Value};

/// Past this many, the values that are one caller's are forgotten.
const MAX_KEPT: usize = 4096;

#[derive(Default)]
pub struct ComputedCache(pub Mutex<Cache>);

#[derive(Default)]
pub struct Cache {
    /// By the index of the computed value, and the caller if it depends on them.
    pub kept: HashMap<(usize, Option<String>), Arc<Evaluation>>,
    bytes: usize,
}

pub struct Evaluation {
    /// `None` stands for `undefined`.
    pub result: Result<Option<Value>, CallError>,
    pub reads: BTreeMap<usize, Value>,
    pub rows: RowReads,
    pub readership: Readership,
    pub warnings: Vec<String>,
    pub has_read_caller: bool,
    pub expires: Option<Instant>,
}

impl Cache {
    pub fn keep(&mut self, key: (usize, Option<String>), evaluation: &Arc<Evaluation>, most_bytes: usize) {
        self.bytes -= self.kept.remove(&key).map_or(0, |old| old.size());
        if self.bytes > most_bytes || self.kept.len() >= MAX_KEPT {
            self.bytes -=
                self.kept.extract_if(|(_, caller), _| caller.is_some()).map(|(_, old)| old.size()).sum::<usize>();
        }
        if self.bytes <= most_bytes {
            self.bytes += evaluation.size();
            self.kept.insert(key, evaluation.clone());
        }
    }
}

impl Evaluation {
    pub fn size(&self) -> usize {
        self.result.iter().flatten().map(Value::size).sum()
    }
}
