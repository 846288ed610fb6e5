//! What each binding of the view may read.

use std::collections::BTreeSet;
use std::sync::Arc;

use nexus_nxml::{Capability, CapabilityKind};

use super::{Name, Program};

#[derive(Default)]
pub struct Reads {
    /// Directly, or through computed values.
    pub keys: Vec<usize>,
    pub collections: Vec<Arc<str>>,
    pub locals: Vec<usize>,
    /// Those that it names.
    pub computed: Vec<usize>,
    /// The private keys that it reads itself. What a computed value gives away is the author's choice.
    pub private: Vec<usize>,
}

impl Program {
    pub(crate) fn reads(&self, binding: usize) -> &Reads {
        self.reads[binding].get_or_init(|| {
            let capabilities = &self.panel.bindings[binding].routine.capabilities;
            let (keys, collections) =
                (self.keys_behind(capabilities).into_iter().collect(), self.collections_behind(capabilities));
            let mut reads = Reads { keys, collections, ..Reads::default() };
            for Capability { name, .. } in
                capabilities.iter().filter(|capability| capability.kind == CapabilityKind::Read)
            {
                match self.name(name) {
                    Some(Name::Local(index)) => reads.locals.push(index),
                    Some(Name::Computed(index)) => reads.computed.push(index),
                    _ => {}
                }
            }
            let is_private = |key: &&usize| {
                self.keys[**key].is_private && capabilities.allow(CapabilityKind::Read, &self.keys[**key].name)
            };
            reads.private = reads.keys.iter().filter(is_private).copied().collect();
            reads
        })
    }

    /// The names of the keys and the collections that these bindings may read.
    pub(crate) fn read_by(&self, bindings: impl Iterator<Item = usize>) -> BTreeSet<Arc<str>> {
        let reads = bindings.map(|binding| self.reads(binding));
        reads
            .flat_map(|reads| reads.keys.iter().map(|key| &self.keys[*key].name).chain(&reads.collections))
            .cloned()
            .collect()
    }

    /// Whether a change to this key or collection can change what an agent reads of the view.
    pub(crate) fn feeds_view(&self, name: &str) -> bool {
        self.read_by((0..self.reads.len()).filter(|binding| self.reads(*binding).private.is_empty())).contains(name)
    }
}
