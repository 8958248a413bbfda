//! Shared virtual memory: buffers that have one address on the host and on every GPU of a context.

use alloc::collections::BTreeMap;
use alloc::sync::Arc;
use core::ops::Range;
use core::ptr::NonNull;

use kfd::{Mutex, Usage};

use super::{Context, Event, Memory, Queue};
use crate::Result;

/// When the host and kernels see each other's writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grain {
    /// At maps and unmaps.
    Coarse,
    /// Where commands synchronise, with no map.
    Fine,
    /// Also through atomics, while kernels run.
    Atomic,
}

/// The allocations of a context, by their addresses. Each is aligned to a page.
#[derive(Default)]
pub struct SharedMemory(Mutex<BTreeMap<usize, Arc<Memory>>>);

impl SharedMemory {
    /// Allocates `size` bytes.
    pub fn allocate(&self, context: &Arc<Context>, size: usize, grain: Grain) -> Result<NonNull<u8>> {
        let owner = context.gpus[0].context()?;
        // Device memory is far faster, but only one GPU reaches it.
        let is_on_host = grain != Grain::Coarse || context.gpus.len() > 1;
        let allocate = || {
            let mut memory = match grain {
                _ if !is_on_host => owner.cleared(owner.gpu.allocate_shadowed(size)?)?,
                Grain::Atomic => owner.gpu.allocate_host(size, Usage::Data)?.into_memory(),
                _ => owner.gpu.allocate_cached_host(size)?,
            };
            for gpu in &context.gpus[1..] {
                memory.share_with(gpu.context()?.gpu)?;
            }
            Ok(memory)
        };
        let memory =
            Memory::shared(context, owner.allocator.retry_when_short(owner, allocate)?, size, is_on_host)?;
        let start = memory.host_start()?;
        self.0.lock().insert(start.addr().get(), memory);
        Ok(start)
    }

    /// Frees the allocation that starts at `address`, if there is one. No kernel may still reach it.
    pub fn free(&self, address: usize) {
        let freed = self.0.lock().remove(&address);
        drop(freed);
    }

    /// The allocation that has `address`, and its part from there on.
    pub fn find(&self, address: usize) -> Option<(Arc<Memory>, Range<usize>)> {
        let allocations = self.0.lock();
        let (start, memory) = allocations.range(..=address).next_back()?;
        (address - start < memory.size()).then(|| (memory.clone(), address - start..memory.size()))
    }
}

impl Queue {
    /// Runs `work` on the host as a command of this queue. It must not wait for other commands.
    pub fn call(&self, work: impl FnOnce() + Send + 'static, waits: &[&Event]) -> Result<Event> {
        let work = |_: &crate::Queue| {
            work();
            Ok(())
        };
        self.submit(waits, &[], |queue| queue.run_on_host(work).map(Event::spanning))
    }
}
