//! A device's memory: where it comes from, and when it may be used again.

use alloc::boxed::Box;
use alloc::collections::VecDeque;
use alloc::sync::Arc;
use core::num::NonZero;
use core::ptr::NonNull;
use core::sync::atomic::{AtomicU64, Ordering};

use codeobj::Contents;
use kfd::{HostMemory, Memory, Mutex, Usage};

use crate::context::Context;
use crate::engine::{MAX_ENGINES, Marks};
use crate::heap::{GRANULE, Heap};
use crate::{Error, Event, Result};

/// A range of GPU addresses. It is leaked unless it goes to [`free_after`](Self::free_after).
pub(crate) struct Extent {
    address: NonZero<u64>,
    source: Source,
}

enum Source {
    Heap {
        place: Place,
        len: usize,
    },
    /// Code comes with what names its kernels after a fault.
    Own(core::mem::ManuallyDrop<Box<(Memory<'static>, Option<Arc<Contents>>)>>),
}

#[derive(Clone, Copy)]
enum Place {
    Device,
    Host,
    #[cfg(feature = "svm")]
    CachedHost,
}

#[derive(Default)]
pub(crate) struct Allocator(Mutex<State>);

#[derive(Default)]
struct State {
    heaps: [Heap; 3],
    /// Dropped extents that an engine still uses, in the order of their marks on that engine.
    in_use: [VecDeque<(Extent, Marks)>; MAX_ENGINES],
}

impl Extent {
    /// Device memory, with zeros or what this process has left there.
    #[inline(always)]
    pub fn on_device(context: &Context, len: usize) -> Result<Self> {
        Self::from_heap(context, Place::Device, len)
    }

    /// Host memory that the GPU can reach, with whatever it held before.
    pub fn on_host(context: &Context, len: usize) -> Result<Self> {
        Self::from_heap(context, Place::Host, len)
    }

    /// Host memory in which atomics work as far as they can: with the host's too if the link carries them.
    #[cfg(feature = "svm")]
    #[inline]
    pub fn shared(context: &Context, len: usize) -> Result<Self> {
        Self::from_heap(
            context,
            if context.gpu.node().host_atomics { Place::Host } else { Place::CachedHost },
            len,
        )
    }

    /// One of the kernel's buffers, whole.
    pub fn own(memory: Memory<'static>, code: Option<Arc<Contents>>) -> Self {
        Self::new(memory.address(), Source::Own(core::mem::ManuallyDrop::new(Box::new((memory, code)))))
    }

    #[inline]
    fn new(address: u64, source: Source) -> Self {
        Self { address: NonZero::new(address).expect("the GPU's addresses start above zero"), source }
    }

    #[inline(always)]
    fn from_heap(context: &Context, place: Place, bytes: usize) -> Result<Self> {
        context.check()?;
        // The kernel's driver refuses a size that cannot be rounded.
        let len = bytes.max(1).checked_next_multiple_of(GRANULE).unwrap_or(bytes);
        let recent = context.allocator.0.lock().heaps[place as usize].take_recent(len);
        let address = recent.map_or_else(|| Self::carve(context, place, bytes, len), Ok)?;
        Ok(Self::new(address, Source::Heap { place, len }))
    }

    /// Finds `len` bytes, of which `bytes` are needed, in a block that is there or in a new one.
    fn carve(context: &Context, place: Place, bytes: usize, len: usize) -> Result<u64> {
        let new_block = |size| match place {
            Place::Device => context.gpu.allocate_device(size, Usage::Data),
            Place::Host => context.gpu.allocate_host(size, Usage::Data).map(HostMemory::into_memory),
            #[cfg(feature = "svm")]
            Place::CachedHost => context.gpu.allocate_cached_host(size),
        };
        context.allocator.retry_when_short(context, || {
            let mut state = context.allocator.0.lock();
            state.sweep(context);
            let heap = &mut state.heaps[place as usize];
            if let Some(address) = heap.take(len) {
                return Ok(address);
            }
            let is_on_device = matches!(place, Place::Device);
            let size = heap.block_size_for(len, is_on_device);
            drop(state);
            let block = new_block(size).or_else(|_| new_block(bytes))?;
            let block = if is_on_device { context.cleared(block)? } else { block };
            Ok(context.allocator.0.lock().heaps[place as usize].add_and_take(block, len))
        })
    }

    #[inline]
    pub fn address(&self) -> u64 {
        self.address.get()
    }

    #[inline]
    pub fn is_on_host(&self) -> bool {
        matches!(self.source, Source::Heap { place: Place::Host, .. })
    }

    /// Where the CPU sees an extent that is [on the host](Self::on_host).
    #[inline]
    pub fn host_start(&self) -> NonNull<u8> {
        NonNull::with_exposed_provenance(NonZero::try_from(self.address).expect("the host has 64 bits"))
    }

    /// Frees the memory once every engine has reached its mark.
    pub fn free_after(self, context: &Context, marks: &[AtomicU64; MAX_ENGINES]) {
        // A lost GPU's innocent queues may still run, and a forked child must touch nothing.
        if !context.is_usable() {
            return;
        }
        let (mark, mut state) = (|mark: &AtomicU64| mark.load(Ordering::Relaxed), context.allocator.0.lock());
        if context.engines().zip(marks).all(|(engine, at)| engine.has_reached(mark(at))) {
            state.free(self);
        } else {
            state.free_after(context, self, marks.each_ref().map(mark));
        }
    }
}

impl Allocator {
    /// Frees the dropped memory that the GPU is now done with.
    pub fn sweep(&self, context: &Context) {
        self.0.lock().sweep(context);
    }

    /// Calls `allocate` until it finds memory, or no more can be had by freeing spare blocks and by waiting
    /// for dropped buffers.
    pub fn retry_when_short<T>(
        &self,
        context: &Context,
        mut allocate: impl FnMut() -> Result<T>,
    ) -> Result<T> {
        loop {
            let shortage = match allocate() {
                Err(shortage @ Error::Driver(kfd::Error::OutOfMemory { .. })) => shortage,
                other => return other,
            };
            let mut state = self.0.lock();
            let was_in_use = state.in_use.iter().any(|extents| !extents.is_empty());
            let oldest = state.sweep(context);
            let has_trimmed = state.heaps.iter_mut().fold(false, |any, heap| heap.trim() | any);
            drop(state);
            match oldest {
                Some(event) if !has_trimmed => event.wait()?,
                _ if has_trimmed || was_in_use => {}
                _ => return Err(shortage),
            }
        }
    }
}

impl State {
    fn free_after(&mut self, context: &Context, extent: Extent, marks: Marks) {
        if let Some(engine) =
            context.engines().find(|engine| engine.pending_at(marks[engine.number]).is_some())
        {
            let (number, extents) = (engine.number, &mut self.in_use[engine.number]);
            let mut marks = marks;
            // Holding it a little longer keeps the list in order at no cost.
            marks[number] = marks[number].max(extents.back().map_or(0, |(_, last)| last[number]));
            return extents.push_back((extent, marks));
        }
        self.free(extent);
    }

    #[inline(always)]
    fn free(&mut self, extent: Extent) {
        match extent.source {
            Source::Heap { place, len } => self.heaps[place as usize].give(extent.address.get(), len),
            Source::Own(memory) => drop(core::mem::ManuallyDrop::into_inner(memory)),
        }
    }

    /// Frees what it can, and returns an event that some of the rest waits for.
    fn sweep(&mut self, context: &Context) -> Option<Event> {
        let mut awaited = None;
        for engine in context.engines() {
            while let Some((extent, marks)) = self.in_use[engine.number].pop_front() {
                if let Some(event) = engine.pending_at(marks[engine.number]) {
                    self.in_use[engine.number].push_front((extent, marks));
                    awaited = Some(event);
                    break;
                }
                self.free_after(context, extent, marks);
            }
        }
        awaited
    }
}
