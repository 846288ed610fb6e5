//! A copy of the engine's memory.

pub const BLOCK: usize = 4096;
static ZEROS: [u8; BLOCK] = [0; BLOCK];

/// Reading a page that was never written costs no memory, and writing it would. Gives whether it held anything.
pub fn clear(block: &mut [u8]) -> bool {
    let is_used = *block != ZEROS[..block.len()];
    if is_used {
        block.fill(0);
    }
    is_used
}

/// Each block of the memory, unless it is all zeros, as the stack and the spare heap are.
pub struct Image(Vec<Option<Box<[u8]>>>);

impl Image {
    pub fn of(memory: &[u8]) -> Self {
        Self(memory.chunks(BLOCK).map(|block| (block != ZEROS).then(|| block.into())).collect())
    }

    /// A byte for each block says whether the block follows.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        for block in &self.0 {
            bytes.push(block.is_some().into());
            bytes.extend_from_slice(block.as_deref().unwrap_or_default());
        }
        bytes
    }

    pub fn from_bytes(mut bytes: &[u8]) -> Option<Self> {
        let mut blocks = Vec::new();
        while let Some(&follows) = bytes.split_off_first() {
            blocks.push(if follows == 0 { None } else { Some(bytes.split_off(..BLOCK)?.into()) });
        }
        Some(Self(blocks))
    }

    pub fn len(&self) -> usize {
        self.0.len() * BLOCK
    }

    /// Makes every byte of `memory` what it was. The guest is not trusted to say which ones it changed.
    pub fn restore(&self, memory: &mut [u8], may_be_written: impl Fn(usize) -> bool) {
        for (index, (block, saved)) in memory.chunks_mut(BLOCK).zip(&self.0).enumerate() {
            match saved {
                _ if !may_be_written(index) => {}
                Some(saved) => block.copy_from_slice(saved),
                None => _ = clear(block),
            }
        }
    }
}
