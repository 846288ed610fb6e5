//! A sorted map in chunks. A copy shares every chunk that neither has changed.

use std::borrow::Borrow;
use std::collections::HashSet;
use std::sync::Arc;

pub const CHUNK: usize = 256;

/// No chunk is empty.
#[derive(Clone, Debug)]
pub struct SortedMap<K, V>(Vec<Arc<Vec<(K, V)>>>);

impl<K: Ord + Clone, V: Clone> SortedMap<K, V> {
    pub fn from_sorted(mut entries: impl Iterator<Item = (K, V)>) -> Self {
        let next_chunk = || Some(Vec::from_iter(entries.by_ref().take(CHUNK))).filter(|chunk| !chunk.is_empty());
        Self(std::iter::from_fn(next_chunk).map(Arc::new).collect())
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &(K, V)> {
        self.0.iter().flat_map(|chunk| chunk.iter())
    }

    /// As `iter`, but the last entry of a chunk that `other` shares stands for all of it.
    pub fn iter_apart_from<'a>(&'a self, other: &Self) -> impl Iterator<Item = &'a (K, V)> + use<'a, K, V> {
        let shared: HashSet<_> = other.0.iter().map(Arc::as_ptr).collect();
        self.0
            .iter()
            .flat_map(move |chunk| &chunk[if shared.contains(&Arc::as_ptr(chunk)) { chunk.len() - 1 } else { 0 }..])
    }

    /// The chunk for a key, and its place or the place for it there.
    fn find<Q: Ord + ?Sized>(&self, key: &Q) -> Option<(usize, Result<usize, usize>)>
    where
        K: Borrow<Q>,
    {
        let number = self.0.partition_point(|chunk| chunk[0].0.borrow() <= key).saturating_sub(1);
        Some((number, self.0.get(number)?.binary_search_by(|(known, _)| known.borrow().cmp(key))))
    }

    pub fn get<Q: Ord + ?Sized>(&self, key: &Q) -> Option<&V>
    where
        K: Borrow<Q>,
    {
        let (number, place) = self.find(key)?;
        Some(&self.0[number][place.ok()?].1)
    }

    /// Gives the value that it replaces.
    pub fn insert(&mut self, key: K, value: V) -> Option<V> {
        let Some((number, place)) = self.find(&key) else {
            self.0.push(vec![(key, value)].into());
            return None;
        };
        let chunk = Arc::make_mut(&mut self.0[number]);
        match place {
            Ok(at) => return Some(std::mem::replace(&mut chunk[at].1, value)),
            Err(at) => chunk.insert(at, (key, value)),
        }
        if chunk.len() > CHUNK {
            let upper = chunk.split_off(CHUNK / 2);
            chunk.shrink_to_fit();
            self.0.insert(number + 1, upper.into());
        }
        None
    }

    pub fn remove<Q: Ord + ?Sized>(&mut self, key: &Q) -> Option<V>
    where
        K: Borrow<Q>,
    {
        let (number, place) = self.find(key)?;
        let at = place.ok()?;
        let (_, value) = Arc::make_mut(&mut self.0[number]).remove(at);
        // Small neighbours are joined, so that removals do not leave ever smaller chunks.
        let length = self.0[number].len();
        if length == 0 || number > 0 && self.0[number - 1].len() + length <= CHUNK / 2 {
            let rest = Arc::unwrap_or_clone(self.0.remove(number));
            if length > 0 {
                Arc::make_mut(&mut self.0[number - 1]).extend(rest);
            }
        }
        Some(value)
    }
}
