//! The instruction cache.

use gfx_chip::Chip;

/// One GPU's decoded code, shared by its worker threads.
///
/// Code is fetched and decoded when a wave first reaches it. Like a hardware instruction cache, it then stays
/// as it was, whatever happens to the memory, until [`invalidate`](Self::invalidate).
#[derive(Debug)]
pub struct CodeCache {
    pub(crate) chip: &'static Chip,
}

impl CodeCache {
    /// An empty cache that decodes for `chip`.
    pub fn new(chip: &'static Chip) -> Self {
        Self { chip }
    }

    /// Forgets all code. Work-groups that are running finish with what they have.
    pub fn invalidate(&self) {}
}
