//! The sub-allocator: many buffers in few of the kernel's, which each cost system calls and whole pages.

use alloc::vec::Vec;
use core::ops::Range;

use kfd::Memory;

use crate::free_list::FreeList;

/// The alignment of every allocation. It is a whole number of cache lines on every chip.
pub(crate) const GRANULE: usize = 256;
/// Blocks are multiples of the GPU's large page.
const BLOCK_UNIT: usize = 2 << 20;
/// A program with little data does not wait for a whole unit to be cleared.
const FIRST_DEVICE_BLOCK: usize = 256 << 10;
/// Blocks for small allocations grow with the heap, up to this.
const MAX_SHARED_BLOCK: usize = 32 << 20;
/// The most that is kept in empty blocks.
const MAX_SPARE: u64 = 64 << 20;
/// This many small allocations are kept whole after they are freed, as the next often has one of their sizes.
const RECENT: usize = 16;
const MAX_RECENT_BYTES: usize = 256 << 10;

/// Blocks never touch, as each has a guard page behind it. So no free range spans two.
#[derive(Default)]
pub(crate) struct Heap {
    /// In order of address.
    blocks: Vec<Memory<'static>>,
    free: FreeList,
    /// Addresses and lengths that are free but not in the list, the latest last.
    recent: heapless::Vec<(u64, usize), RECENT>,
    total_bytes: usize,
    /// Bytes in empty blocks.
    spare_bytes: u64,
}

impl Heap {
    /// Takes a freed allocation of exactly `len` bytes.
    #[inline]
    pub fn take_recent(&mut self, len: usize) -> Option<u64> {
        let place = self.recent.iter().rposition(|&(_, other)| other == len)?;
        Some(self.recent.swap_remove(place).0)
    }

    /// Takes `len` bytes, a multiple of [`GRANULE`], from a block that is there already.
    pub fn take(&mut self, len: usize) -> Option<u64> {
        if let Some(address) = self.take_recent(len) {
            return Some(address);
        }
        let range = self.free.take(len as u64).or_else(|| {
            self.merge_recent();
            self.free.take(len as u64)
        })?;
        if self.block_at(&range).is_some() {
            self.spare_bytes -= range.end - range.start;
        }
        Some(range.start)
    }

    /// How large a new block for `len` bytes should be.
    pub fn block_size_for(&self, len: usize, is_on_device: bool) -> usize {
        if is_on_device && self.total_bytes == 0 && len <= FIRST_DEVICE_BLOCK {
            return FIRST_DEVICE_BLOCK;
        }
        len.max((self.total_bytes / 8).min(MAX_SHARED_BLOCK))
            .checked_next_multiple_of(BLOCK_UNIT)
            .unwrap_or(len)
    }

    /// Adds a block, and takes its first `len` bytes.
    pub fn add_and_take(&mut self, block: Memory<'static>, len: usize) -> u64 {
        let range = span(&block);
        if block.size() > len {
            self.free.give(range.start + len as u64..range.end);
        }
        self.total_bytes += block.size();
        self.blocks.insert(self.blocks.partition_point(|other| other.address() < range.start), block);
        range.start
    }

    /// Takes back what [`take`](Self::take) gave.
    #[inline]
    pub fn give(&mut self, address: u64, len: usize) {
        if len > MAX_RECENT_BYTES || self.recent.push((address, len)).is_err() {
            self.merge_with_recent(address, len);
        }
    }

    #[inline(never)]
    fn merge_with_recent(&mut self, address: u64, len: usize) {
        if self.recent.is_full() {
            self.merge_recent();
        }
        self.merge(address, len);
    }

    fn merge_recent(&mut self) {
        while let Some((address, len)) = self.recent.pop() {
            self.merge(address, len);
        }
    }

    fn merge(&mut self, address: u64, len: usize) {
        let range = self.free.give(address..address + len as u64);
        let Some(block) = self.block_at(&range) else { return };
        let size = range.end - range.start;
        if self.spare_bytes + size <= MAX_SPARE {
            self.spare_bytes += size;
        } else {
            self.free.remove(range);
            self.total_bytes -= self.blocks.remove(block).size();
        }
    }

    /// Gives the empty blocks back to the kernel, and says whether there were any.
    pub fn trim(&mut self) -> bool {
        let before = self.total_bytes;
        self.merge_recent();
        let spare_bytes = core::mem::take(&mut self.spare_bytes);
        self.blocks.retain(|block| !self.free.remove(span(block)));
        self.total_bytes -= spare_bytes as usize;
        self.total_bytes < before
    }

    /// The place of the block that is exactly `range`.
    fn block_at(&self, range: &Range<u64>) -> Option<usize> {
        let place = self.blocks.binary_search_by_key(&range.start, Memory::address).ok()?;
        (span(&self.blocks[place]) == *range).then_some(place)
    }
}

fn span(block: &Memory) -> Range<u64> {
    block.address()..block.address() + block.size() as u64
}
