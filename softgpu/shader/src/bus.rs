//! Everything outside the core, as one trait that the device implements.

use std::ptr::NonNull;

/// What a wave wants to do with an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Access {
    /// Load data.
    Read,
    /// Store data.
    Write,
    /// Read, modify and write in one step.
    Atomic,
    /// Fetch instructions.
    Execute,
}

/// A range of GPU addresses that all allow one kind of [`Access`].
#[derive(Clone, Copy, Debug)]
pub struct Window {
    /// The first GPU address.
    pub start: u64,
    /// The length in bytes.
    pub len: u64,
    /// Where `start` lies in this process, or `None` if only [`Bus::read`] and [`Bus::write`] reach it.
    pub host: Option<NonNull<u8>>,
}

/// Why the device did not serve an access.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// The page is unmapped or lacks the permission.
    PageFault,
    /// The link to this memory carries no atomics.
    NoAtomics,
    /// The device has a reason of its own to end the work-group, which stops as killed.
    Kill,
}

/// A cache instruction that a wave executed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CacheOp {
    /// Invalidate the compute unit's vector cache.
    InvalidateVectorL0,
    /// Invalidate the shader array's cache.
    InvalidateL1,
    /// Invalidate the scalar cache.
    InvalidateScalar,
    /// Invalidate the instruction cache.
    InvalidateInstructions,
}

/// The device, as a work-group sees it. Each worker thread has a value of its own.
///
/// # Safety
/// The host memory of a [`Window`] must allow the access that was asked for, over its whole length, until the
/// next call of [`poll`](Bus::poll) or [`cache_op`](Bus::cache_op) or until the work-group ends. It must not be
/// covered by a Rust reference meanwhile, and `host` must equal `start` modulo 8.
pub unsafe trait Bus {
    /// Finds the window that holds `address`. The core remembers windows separately for each kind of access, so
    /// the device sees a work-group's first read, first write and first atomic in each.
    fn translate(&mut self, address: u64, access: Access) -> Result<Window, Refusal>;

    /// Reads from a window that has no host address. The range lies within that window.
    fn read(&mut self, address: u64, bytes: &mut [u8]) -> Result<(), Refusal>;

    /// Writes to a window that has no host address. The range lies within that window.
    ///
    /// An atomic on such a window is a read and a write under a lock that all executors share.
    fn write(&mut self, address: u64, bytes: &[u8]) -> Result<(), Refusal>;

    /// A wave executed a cache instruction.
    fn cache_op(&mut self, op: CacheOp);

    /// A wave sent the interrupt message, with this value in `m0`.
    fn interrupt(&mut self, m0: u32);

    /// The queue's doorbell id, in the low 10 bits.
    fn doorbell_id(&mut self) -> u32;

    /// The counter that runs at a fixed rate.
    fn steady_counter(&mut self) -> u64;

    /// The shader clock's counter. The core cuts it to the generation's width.
    fn cycle_counter(&mut self) -> u64;

    /// Called every few thousand instructions, and when a wave sleeps. Block here to pause the work-group;
    /// return `false` to kill it.
    fn poll(&mut self) -> bool;
}
