//! What one rendering learnt, kept for the next. A change of one row then evaluates that row's bindings and no others.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use super::Queries;
use super::rows::RowName;
use crate::collections::RowReads;
use crate::{Program, Snapshot, Value};

/// The values of a view's bindings, and the state for which they hold.
#[derive(Default)]
pub struct BindingCache {
    source: String,
    keys: Vec<Value>,
    locals: Vec<Value>,
    queries: Queries,
    top: Scope,
}

/// The value of one binding in one scope, or why it has none.
#[derive(Clone)]
pub struct CachedValue {
    pub result: Result<Value, Arc<str>>,
    pub expires: Option<Instant>,
    pub rows: RowReads,
    /// Of a loop's list.
    pub names: Option<Arc<[RowName]>>,
}

/// The top of the view, or one row.
#[derive(Default)]
struct Scope {
    item: Value,
    index: usize,
    known: HashMap<usize, CachedValue>,
    /// By the binding of their list, and their name.
    rows: HashMap<(usize, u64), Scope>,
}

struct OpenScope {
    scope: Scope,
    /// The rows of the last rendering. Those that this one does not reach are dropped.
    earlier_rows: HashMap<(usize, u64), Scope>,
    has_moved: bool,
}

/// The cache while a rendering reads and rewrites it.
pub struct OpenCache<'a> {
    program: &'a Program,
    snapshot: Arc<Snapshot>,
    cache: BindingCache,
    /// By binding: whether a key that it may read has changed.
    is_stale: Vec<bool>,
    now: Instant,
    current: OpenScope,
    outer: Vec<OpenScope>,
}

impl<'a> OpenCache<'a> {
    pub fn new(
        earlier: BindingCache,
        program: &'a Program,
        snapshot: Arc<Snapshot>,
        keys: Vec<Value>,
        locals: Vec<Value>,
        queries: Queries,
    ) -> Self {
        let earlier = Some(earlier).filter(|earlier| earlier.source == program.hash);
        let is_stale = earlier.as_ref().map_or_else(Vec::new, |earlier| {
            let differing =
                |now: &[Value], then: &[Value]| Vec::from_iter(now.iter().zip(then).map(|(now, then)| now != then));
            let (keys, locals) = (differing(&keys, &earlier.keys), differing(&locals, &earlier.locals));
            let is_stale = |binding| {
                let reads = program.reads(binding);
                reads.keys.iter().any(|key| keys[*key])
                    || reads.locals.iter().any(|key| locals[*key])
                    || queries.get(&binding) != earlier.queries.get(&binding)
            };
            (0..program.panel.bindings.len()).map(is_stale).collect()
        });
        let cache = BindingCache { source: program.hash.clone(), keys, locals, queries, top: Scope::default() };
        let current = OpenScope { scope: Scope::default(), earlier_rows: HashMap::new(), has_moved: false };
        let mut open = Self { program, snapshot, cache, is_stale, now: Instant::now(), current, outer: Vec::new() };
        open.current = open.open(earlier.map(|earlier| earlier.top).unwrap_or_default(), false);
        open
    }

    fn open(&self, mut scope: Scope, has_moved: bool) -> OpenScope {
        scope.known.retain(|binding, known| {
            let has_lost_its_index = has_moved && self.program.panel.bindings[*binding].uses_index;
            let has_expired = known.expires.is_some_and(|expires| self.now >= expires);
            !self.is_stale[*binding] && !has_lost_its_index && !has_expired && known.rows.hold(&self.snapshot)
        });
        OpenScope { earlier_rows: std::mem::take(&mut scope.rows), scope, has_moved }
    }

    pub fn get(&self, binding: usize) -> Option<&CachedValue> {
        self.current.scope.known.get(&binding)
    }

    pub fn insert(&mut self, binding: usize, known: CachedValue) {
        self.current.scope.known.insert(binding, known);
    }

    pub fn forget_rows(&mut self, list: usize) {
        self.current.earlier_rows.retain(|(binding, _), _| *binding != list);
    }

    pub fn enter(&mut self, list: usize, name: RowName, item: &Value, index: usize) {
        let earlier = self.current.earlier_rows.remove(&(list, name.hash)).filter(|earlier| earlier.item == *item);
        let earlier = earlier.unwrap_or_default();
        let has_moved = self.current.has_moved || earlier.index != index;
        let row = self.open(Scope { item: item.clone(), index, ..earlier }, has_moved);
        self.outer.push(std::mem::replace(&mut self.current, row));
    }

    pub fn leave(&mut self, list: usize, name: RowName) {
        if let Some(outer) = self.outer.pop() {
            let row = std::mem::replace(&mut self.current, outer);
            self.current.scope.rows.insert((list, name.hash), row.scope);
        }
    }

    pub fn close(self) -> BindingCache {
        BindingCache { top: self.current.scope, ..self.cache }
    }
}
