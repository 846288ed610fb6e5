//! A list in chunks. A new version shares every chunk that it did not change.

use std::ops::Range;
use std::sync::Arc;

use super::Value;

const CHUNK: usize = 256;

/// A JSON array.
#[derive(Clone, Debug)]
pub struct List(Arc<Chunks>);

#[derive(Debug)]
struct Chunks {
    chunks: Box<[Chunk]>,
    size: usize,
    depth: usize,
}

#[derive(Clone, Debug)]
struct Chunk {
    items: Arc<[Value]>,
    /// The index after its last item.
    end: usize,
    size: usize,
    depth: usize,
}

impl Chunk {
    fn range(&self) -> Range<usize> {
        self.end - self.items.len()..self.end
    }
}

impl List {
    /// The number of items.
    pub fn len(&self) -> usize {
        self.0.chunks.last().map_or(0, |chunk| chunk.end)
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.0.chunks.is_empty()
    }

    /// One item.
    pub fn get(&self, index: usize) -> Option<&Value> {
        self.iter_from(index).next()
    }

    /// The items.
    pub fn iter(&self) -> impl Iterator<Item = &Value> {
        self.0.chunks.iter().flat_map(|chunk| chunk.items.iter())
    }

    pub(crate) fn iter_from(&self, start: usize) -> impl Iterator<Item = &Value> {
        self.chunks_from(start).iter().flat_map(move |chunk| &chunk.items[start.saturating_sub(chunk.range().start)..])
    }

    fn chunks_from(&self, start: usize) -> &[Chunk] {
        &self.0.chunks[self.0.chunks.partition_point(|chunk| chunk.end <= start)..]
    }

    /// The address and the positions of each chunk. Equal addresses mean equal items.
    pub(crate) fn runs(&self) -> impl Iterator<Item = (usize, Range<usize>)> {
        self.0.chunks.iter().map(|chunk| (chunk.items.as_ptr().addr(), chunk.range()))
    }

    /// This list with the items in `range` replaced.
    pub(crate) fn splice(&self, range: Range<usize>, item: Option<Value>) -> Self {
        let mut spliced = ListBuilder::default();
        spliced.share(self, 0..range.start);
        item.into_iter().for_each(|item| spliced.push(item));
        spliced.share(self, range.end..self.len());
        spliced.finish()
    }

    pub(crate) fn address(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    pub(super) fn size(&self) -> usize {
        self.0.size
    }

    pub(super) fn depth(&self) -> usize {
        self.0.depth
    }
}

impl PartialEq for List {
    fn eq(&self, other: &Self) -> bool {
        if self.address() == other.address() {
            return true;
        }
        let shared = self.runs().zip(other.runs()).take_while(|(ours, theirs)| ours == theirs).last();
        let start = shared.map_or(0, |((_, range), _)| range.end);
        self.len() == other.len() && self.size() == other.size() && self.iter_from(start).eq(other.iter_from(start))
    }
}

/// Makes a list from new items and from parts of other lists.
#[derive(Default)]
pub struct ListBuilder {
    closed: Vec<Chunk>,
    open: Vec<Value>,
}

impl ListBuilder {
    pub fn len(&self) -> usize {
        self.closed.last().map_or(0, |chunk| chunk.end) + self.open.len()
    }

    pub fn push(&mut self, item: Value) {
        self.open.push(item);
        if self.open.len() == CHUNK {
            self.close();
        }
    }

    /// Adds the items of `list` in `range`, and gives their size.
    pub fn share(&mut self, list: &List, range: Range<usize>) -> usize {
        let mut size = 0;
        for chunk in list.chunks_from(range.start).iter().take_while(|chunk| chunk.range().start < range.end) {
            let held = chunk.range();
            let items = &chunk.items[range.start.saturating_sub(held.start)..range.end.min(held.end) - held.start];
            if items.len() == held.len() {
                self.close();
                self.add(chunk.clone());
                size += chunk.size;
            } else {
                items.iter().for_each(|item| self.push(item.clone()));
                size += size_of_items(items);
            }
        }
        size
    }

    fn close(&mut self) {
        if !self.open.is_empty() {
            let items: Arc<[Value]> = self.open.drain(..).collect();
            let depth = items.iter().map(Value::depth).max().unwrap_or(0);
            self.add(Chunk { size: size_of_items(&items), depth, items, end: 0 });
        }
    }

    /// Neighbours that fit in one chunk are joined, so that edits do not grind a list into ever smaller chunks.
    fn add(&mut self, mut chunk: Chunk) {
        if let Some(last) = self.closed.pop_if(|last| last.items.len() + chunk.items.len() <= CHUNK) {
            chunk.items = last.items.iter().chain(chunk.items.iter()).cloned().collect();
            chunk.size += last.size;
            chunk.depth = chunk.depth.max(last.depth);
        }
        chunk.end = self.closed.last().map_or(0, |last| last.end) + chunk.items.len();
        self.closed.push(chunk);
    }

    pub fn finish(mut self) -> List {
        self.close();
        let size = self.closed.iter().map(|chunk| chunk.size).sum::<usize>().max(1) + 1;
        let depth = self.closed.iter().map(|chunk| chunk.depth).max().unwrap_or(0) + 1;
        List(Arc::new(Chunks { chunks: self.closed.into(), size, depth }))
    }
}

/// With a comma or a bracket after each.
fn size_of_items(items: &[Value]) -> usize {
    items.iter().map(|item| item.size() + 1).sum()
}
