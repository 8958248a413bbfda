//! Reads, writes, copies, fills and maps.

use alloc::sync::Arc;
use core::ops::Range;
use core::ptr::NonNull;

use super::{Event, Mapping, Memory, Placement, Queue, Region};
use crate::transfer::SMALL_TRANSFER_BYTES;
use crate::{Error, Result, ViewMut};

/// A box in the program's memory.
#[derive(Clone, Copy, Debug)]
pub struct HostMemory {
    /// What the placement counts from.
    pub base: NonNull<u8>,
    /// Where the box lies.
    pub place: Placement,
}

// SAFETY: it is only an address. The calls that take one say when it may be used.
unsafe impl Send for HostMemory {}

impl HostMemory {
    fn base(self) -> *mut u8 {
        self.base.as_ptr()
    }
}

pub(super) fn span(place: Placement, region: Region) -> Range<usize> {
    place.offset..place.end(region).expect("the box lies in its buffer")
}

impl Queue {
    /// Copies a box of `from` to the host. A blocking read is complete, or has failed, on return.
    ///
    /// # Safety
    ///
    /// The rows of `to` can be written, and nothing else uses them until the command is over.
    pub unsafe fn read(
        &self,
        from: &Arc<Memory>,
        place: Placement,
        to: HostMemory,
        region: Region,
        is_blocking: bool,
        waits: &[&Event],
    ) -> Result<Event> {
        let (memory, gpu) = (from.clone(), self.gpu);
        let read = move |queue: &crate::Queue| {
            // SAFETY: as the caller vouches.
            unsafe { queue.read_box(memory.view(gpu)?, place, to.base(), to.place, region) }.map(|()| None)
        };
        let event = self.submit(waits, &[(from, span(place, region), false)], |queue| {
            self.on_host(queue, is_blocking, read)
        })?;
        event.awaited_if(is_blocking)
    }

    /// Copies a box from the host into `to`. A blocking write is complete, or has failed, on return.
    ///
    /// # Safety
    ///
    /// The rows of `from` can be read from when `waits` and earlier commands are complete until this one is over.
    pub unsafe fn write(
        &self,
        to: &Arc<Memory>,
        place: Placement,
        from: HostMemory,
        region: Region,
        is_blocking: bool,
        waits: &[&Event],
    ) -> Result<Event> {
        let (memory, gpu) = (to.clone(), self.gpu);
        // SAFETY: as the caller vouches. Only host tasks write the program's memory, and `on_host` follows those.
        let write = move |queue: &crate::Queue| unsafe {
            queue.write_box(memory.view(gpu)?, place, from.base(), from.place, region)
        };
        // A small write is staged, which needs no wait.
        let may_run_now = is_blocking || region.iter().product::<usize>() <= SMALL_TRANSFER_BYTES;
        let event = self.submit(waits, &[(to, span(place, region), true)], |queue| {
            self.on_host(queue, may_run_now, write)
        })?;
        event.awaited_if(is_blocking)
    }

    /// Copies between boxes that do not overlap.
    pub fn copy(
        &self,
        to: &Memory,
        to_place: Placement,
        from: &Memory,
        from_place: Placement,
        region: Region,
        waits: &[&Event],
    ) -> Result<Event> {
        let uses = [(from, span(from_place, region), false), (to, span(to_place, region), true)];
        let (to, from) = (ViewMut(to.view(self.gpu)?), from.view(self.gpu)?);
        self.submit(waits, &uses, |queue| Ok(queue.copy_box(to, to_place, from, from_place, region)?.into()))
    }

    /// Repeats `pattern`, of at most 64 MiB, over `range` of `to`.
    pub fn fill(&self, to: &Memory, range: Range<usize>, pattern: &[u8], waits: &[&Event]) -> Result<Event> {
        assert!(pattern.len() <= crate::builtin::MAX_PATTERN_BYTES);
        let view = ViewMut(to.view(self.gpu)?.part(range.start, range.len()));
        self.submit(waits, &[(to, range, true)], |queue| Ok(queue.fill_bytes(view, pattern)?.into()))
    }

    /// Shows a part of `memory`, which is not empty, on the host. With `discards`, its bytes are not fetched.
    ///
    /// # Safety
    ///
    /// Maps share one copy on the host. Until the command is over, no thread and no other command uses that part.
    pub unsafe fn map(
        &self,
        memory: &Arc<Memory>,
        mapping: Mapping,
        discards: bool,
        is_blocking: bool,
        waits: &[&Event],
    ) -> Result<(NonNull<u8>, Event)> {
        let (host, region) = Self::mapped(memory, &mapping)?;
        let event = if discards || memory.storage.is_on_host {
            self.migrate(&[], waits)?.awaited_if(is_blocking)?
        } else {
            // SAFETY: the host's copy lives as long as the buffer, and the caller vouches for the rest.
            unsafe { self.read(memory, host.place, host, region, is_blocking, waits) }?
        };
        memory.add_mapping(mapping);
        // SAFETY: the offset lies within the buffer.
        Ok((unsafe { host.base.add(host.place.offset) }, event))
    }

    /// Ends the latest of the maps that gave `pointer`.
    ///
    /// # Safety
    ///
    /// Until the command is over, no thread and no other command writes the host's copy of that part.
    pub unsafe fn unmap(&self, memory: &Arc<Memory>, pointer: *const u8, waits: &[&Event]) -> Result<Event> {
        let mapping = &memory.take_mapping(pointer).ok_or(Error::NotMapped)?;
        if !mapping.is_write || memory.storage.is_on_host {
            return self.migrate(&[], waits);
        }
        let (host, region) = Self::mapped(memory, mapping)?;
        // SAFETY: the host's copy lives as long as the buffer, and the caller vouches for the rest.
        unsafe { self.write(memory, host.place, host, region, false, waits) }
    }

    fn mapped(memory: &Memory, mapping: &Mapping) -> Result<(HostMemory, Region)> {
        let region = [memory.within(&mapping.range).len(), 1, 1];
        Ok((
            HostMemory { base: memory.host_start()?, place: Placement::packed(mapping.range.start, region) },
            region,
        ))
    }

    /// Does `work` in `queue`'s order: in this call if it may and nothing holds the queue, else as a host task.
    /// `work` returns its last command, if that may still run.
    fn on_host(
        &self,
        queue: &crate::Queue,
        may_run_now: bool,
        work: impl FnOnce(&crate::Queue) -> Result<Option<crate::Event>> + Send + 'static,
    ) -> Result<Event> {
        if !may_run_now || queue.order.has_deferred_use() {
            return queue
                .run_on_host(|queue| work(queue)?.map_or(Ok(()), |last| last.wait()))
                .map(Event::spanning);
        }
        if self.options.is_profiled {
            let first = queue.wait_for([])?;
            let last = work(queue)?.map_or_else(|| queue.wait_for([]), Ok)?;
            return Ok(Event::spanning([first, last]));
        }
        Ok(work(queue)?.unwrap_or_else(|| self.context.done.clone()).into())
    }
}
