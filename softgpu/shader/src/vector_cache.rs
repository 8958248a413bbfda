//! What the compute units' vector caches may still hold.
//!
//! A line stays in a compute unit's cache until the kernel invalidates it, whoever else writes that memory
//! ("Memory Model" in LLVM's `AMDGPUUsage.rst`). In WGP mode any two waves may be on different compute units, so
//! each gets a cache of its own. A load breaks the rule if the cached bytes differ from those in memory.

use rustc_hash::FxHashMap;

use crate::memory::{Fault, Memory};
use crate::{Access, Rule};

const LINE: u64 = 128;

#[derive(Debug)]
pub struct VectorCaches {
    shared_by_group: bool,
    /// By cache, then by the line's address.
    lines: FxHashMap<usize, FxHashMap<u64, [u8; LINE as usize]>>,
}

impl VectorCaches {
    pub fn new(wgp_mode: bool) -> Self {
        Self { shared_by_group: !wgp_mode, lines: FxHashMap::default() }
    }

    fn cache(&mut self, wave: usize) -> &mut FxHashMap<u64, [u8; LINE as usize]> {
        self.lines.entry(if self.shared_by_group { 0 } else { wave }).or_default()
    }

    pub fn invalidate(&mut self, wave: usize) {
        self.cache(wave).clear();
    }

    /// A wave loaded `bytes` from memory, where hardware would have asked its cache.
    pub fn loaded(
        &mut self,
        wave: usize,
        address: u64,
        bytes: &[u8],
        memory: &mut Memory,
    ) -> Result<(), Fault> {
        let cache = self.cache(wave);
        for (n, &byte) in bytes.iter().enumerate() {
            let address = address.wrapping_add(n as u64);
            let (start, offset) = (address - address % LINE, (address % LINE) as usize);
            match cache.get(&start) {
                Some(line) if line[offset] != byte => {
                    let detail = format!(
                        "{address:#x} changed after wave {wave} cached it, and no invalidate came since"
                    );
                    return Err(Fault::rule(Rule::StaleVectorCache, detail));
                }
                Some(_) => {}
                None => {
                    let mut line = [0; LINE as usize];
                    memory.read(start, &mut line, Access::Read)?;
                    // Another thread may have written since the load, which by itself breaks no rule.
                    let own = (bytes.len() - n).min(line.len() - offset);
                    line[offset..][..own].copy_from_slice(&bytes[n..][..own]);
                    cache.insert(start, line);
                }
            }
        }
        Ok(())
    }

    /// A wave stored `bytes`, or saw them in memory itself.
    pub fn refreshed(&mut self, wave: usize, address: u64, bytes: &[u8]) {
        let cache = self.cache(wave);
        for (n, &byte) in bytes.iter().enumerate() {
            let address = address.wrapping_add(n as u64);
            if let Some(line) = cache.get_mut(&(address - address % LINE)) {
                line[(address % LINE) as usize] = byte;
            }
        }
    }
}
