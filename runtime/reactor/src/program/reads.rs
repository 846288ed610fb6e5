//! What each binding of the view may read.

use nexus_nxml::{Capability, CapabilityKind};

use super::{Name, Program};

#[derive(Default)]
pub struct Reads {
    /// Directly, or through computed values.
    pub keys: Vec<usize>,
    pub locals: Vec<usize>,
    /// Those that it names.
    pub computed: Vec<usize>,
    /// The private keys that it reads itself. What a computed value gives away is the author's choice.
    pub private: Vec<usize>,
}

impl Program {
    pub(crate) fn reads(&self, binding: usize) -> &Reads {
        self.reads[binding].get_or_init(|| {
            let tokens = &self.panel.bindings[binding].routine.tokens;
            let mut reads = Reads { keys: self.keys_behind(tokens).into_iter().collect(), ..Reads::default() };
            for Capability { name, .. } in tokens.iter().filter(|token| token.kind == CapabilityKind::Read) {
                match self.name(name) {
                    Some(Name::Local(index)) => reads.locals.push(index),
                    Some(Name::Computed(index)) => reads.computed.push(index),
                    _ => {}
                }
            }
            let is_private = |key: &&usize| {
                self.keys[**key].is_private && tokens.allow(CapabilityKind::Read, &self.keys[**key].name)
            };
            reads.private = reads.keys.iter().filter(is_private).copied().collect();
            reads
        })
    }

    /// Whether a change to this key can change what an agent reads of the view.
    pub(crate) fn feeds_view(&self, key: &str) -> bool {
        let Some(Name::Key(key)) = self.name(key) else { return false };
        let mut reads = (0..self.reads.len()).map(|binding| self.reads(binding));
        reads.any(|reads| reads.private.is_empty() && reads.keys.contains(&key))
    }
}
