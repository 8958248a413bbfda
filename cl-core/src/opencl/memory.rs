//! Buffers and sub-buffers, with a copy on each GPU that uses them.

use alloc::alloc::{Layout, alloc, dealloc};
use alloc::boxed::Box;
use alloc::sync::Arc;
use alloc::vec;
use alloc::vec::Vec;
use core::ops::Range;
use core::ptr::NonNull;
use core::sync::atomic::{AtomicU64, AtomicUsize, Ordering};

use kfd::Mutex;

use super::ownership::Ownership;
use super::{Context, HostMemory, Placement, Region};
use crate::history::Resource;
use crate::lazy::Lazy;
use crate::memory::Extent;
use crate::{Queue, Result, View};

/// The most that a move between GPUs holds on the host at once.
const MOVE_BYTES: usize = 32 << 20;

/// Goes up whenever a [`Memory`] is dropped, and is never zero. While it stands still, a kernel knows its buffers to
/// be alive without looking at each.
pub(super) static EPOCH: AtomicU64 = AtomicU64::new(1);

/// A buffer, or a part of one.
pub struct Memory {
    pub(super) storage: Arc<Storage>,
    /// Where it lies in the storage.
    pub(super) range: Range<usize>,
    /// Whether kernels only read it.
    pub(super) is_read_only: bool,
    /// The copy and the address, in a context of one GPU.
    pub(super) only_copy: Option<(Arc<Resource>, u64)>,
    mappings: Mutex<Vec<Mapping>>,
    destructors: Mutex<Vec<Box<dyn FnOnce() + Send>>>,
    _parent: Option<Arc<Memory>>,
}

/// A part of a buffer that the host has mapped.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mapping {
    /// Its bytes in the buffer.
    pub range: Range<usize>,
    /// Whether the host may write it.
    pub is_write: bool,
}

pub(super) struct Storage {
    pub context: Arc<Context>,
    size: usize,
    copies: Box<[Lazy<Arc<Resource>>]>,
    /// Only host tasks hold it across a wait.
    ownership: Mutex<Ownership>,
    /// How many host tasks have yet to bring a part to their GPU.
    moves: AtomicUsize,
    /// What maps show.
    host: Lazy<HostCopy>,
    /// Whether every GPU uses that, and has no copy of its own.
    pub is_on_host: bool,
}

struct HostCopy {
    start: NonNull<u8>,
    /// The program's own memory has none.
    layout: Option<Layout>,
}

// SAFETY: it is plain memory, whose uses the program orders as OpenCL demands.
unsafe impl Send for HostCopy {}
// SAFETY: as above.
unsafe impl Sync for HostCopy {}

impl Memory {
    /// Makes a buffer of `size` bytes, whose first bytes are `contents` if there are any.
    pub fn new(
        context: &Arc<Context>,
        size: usize,
        is_read_only: bool,
        contents: Option<&[u8]>,
    ) -> Result<Arc<Self>> {
        let storage = Storage::new(context, size, false);
        if let Some(contents) = contents {
            assert!(contents.len() <= size, "the contents are larger than the buffer");
            let (queue, range) = (storage.errand_queue(0)?, 0..contents.len());
            queue.write_bytes(storage.view(0, &range)?, contents)?.map_or(Ok(()), |copy| copy.wait())?;
            storage.ownership.lock().grant(&range, 0, true);
        }
        Self::of(storage, 0..size, is_read_only, None)
    }

    /// Makes a buffer of `memory`, which the first GPU owns. The host and every GPU have its address mapped.
    pub(super) fn shared(
        context: &Arc<Context>,
        memory: kfd::Memory<'static>,
        size: usize,
        is_on_host: bool,
    ) -> Result<Arc<Self>> {
        let engines =
            (0..context.gpus.len()).map(|gpu| context.any_engine(gpu)).collect::<Result<Vec<_>>>()?;
        let (storage, memory) = (Storage::new(context, size, is_on_host), Extent::own(memory, None));
        let (start, address, mut memory) = (memory.host_start(), memory.address(), Some(memory));
        for (copy, engine) in storage.copies.iter().zip(engines) {
            copy.get_or_make(|| Ok(Resource::at(engine, address, memory.take(), false)))?;
        }
        storage.host.get_or_make(|| Ok(HostCopy { start, layout: None }))?;
        Self::of(storage, 0..size, false, None)
    }

    /// Makes a buffer that starts as the program's memory at `start`, and is mapped there.
    ///
    /// # Safety
    ///
    /// The memory has `size` bytes, and stays valid until the buffer's destructors run.
    pub unsafe fn using(
        context: &Arc<Context>,
        start: NonNull<u8>,
        size: usize,
        is_read_only: bool,
    ) -> Result<Arc<Self>> {
        // SAFETY: as the caller vouches.
        let memory = Self::new(
            context,
            size,
            is_read_only,
            Some(unsafe { core::slice::from_raw_parts(start.as_ptr(), size) }),
        )?;
        memory.storage.host.get_or_make(|| Ok(HostCopy { start, layout: None }))?;
        Ok(memory)
    }

    /// Gives a box of a new buffer its first bytes.
    ///
    /// # Safety
    ///
    /// The rows of `from` can be read.
    pub(super) unsafe fn start_as(&self, from: HostMemory, place: Placement, region: Region) -> Result<()> {
        let (queue, base) = (self.storage.errand_queue(0)?, from.base.as_ptr());
        // SAFETY: as the caller vouches.
        unsafe { queue.write_box(self.view(0)?, place, base, from.place, region) }?;
        queue.finish()?;
        self.storage.ownership.lock().grant(&self.range, 0, true);
        Ok(())
    }

    /// Makes a sub-buffer.
    pub fn part(self: &Arc<Self>, range: Range<usize>, is_read_only: bool) -> Result<Arc<Self>> {
        Self::of(self.storage.clone(), self.within(&range), is_read_only, Some(self.clone()))
    }

    fn of(
        storage: Arc<Storage>,
        range: Range<usize>,
        is_read_only: bool,
        parent: Option<Arc<Self>>,
    ) -> Result<Arc<Self>> {
        let only_copy = (storage.copies.len() == 1).then(|| storage.view(0, &range)).transpose()?;
        let only_copy = only_copy.map(|view| (view.resource.clone(), view.address));
        let (mappings, destructors) = Default::default();
        Ok(Arc::new(Self { storage, range, is_read_only, only_copy, mappings, destructors, _parent: parent }))
    }

    /// The size in bytes.
    pub fn size(&self) -> usize {
        self.range.len()
    }

    /// Where a sub-buffer starts in its buffer.
    pub fn offset(&self) -> usize {
        self.range.start
    }

    /// Whether a box of this shares a byte with one of `other`.
    pub fn overlaps(&self, place: Placement, other: &Self, other_place: Placement, region: Region) -> bool {
        let [ours, theirs] = [(self, place), (other, other_place)]
            .map(|(memory, place)| Placement { offset: memory.offset() + place.offset, ..place });
        Arc::ptr_eq(&self.storage, &other.storage) && ours.overlaps(theirs, region)
    }

    /// Has `destructor` called, before earlier ones, once the buffer is dropped and no command uses the host's
    /// memory for it.
    pub fn on_drop(&self, destructor: Box<dyn FnOnce() + Send>) {
        self.destructors.lock().push(destructor);
    }

    /// How many maps have no unmap yet.
    pub fn map_count(&self) -> usize {
        self.mappings.lock().len()
    }

    /// Where maps show the first byte.
    pub(super) fn host_start(&self) -> Result<NonNull<u8>> {
        let size = self.storage.size;
        let host = self.storage.host.get_or_make(|| {
            let layout = Layout::from_size_align(size.max(1), kfd::uapi::PAGE_SIZE).ok();
            // SAFETY: the size is not zero.
            let start = layout.and_then(|layout| NonNull::new(unsafe { alloc(layout) }));
            Ok(HostCopy {
                start: start.ok_or(kfd::Error::OutOfMemory { bytes: size, kind: "host" })?,
                layout,
            })
        })?;
        // SAFETY: the range lies within the storage.
        Ok(unsafe { host.start.add(self.range.start) })
    }

    pub(super) fn add_mapping(&self, mapping: Mapping) {
        self.mappings.lock().push(mapping);
    }

    /// Takes the latest of the maps that gave `pointer`.
    pub(super) fn take_mapping(&self, pointer: *const u8) -> Option<Mapping> {
        let start = self.storage.host.get()?.start.addr().get() + self.range.start;
        let mut mappings = self.mappings.lock();
        let place = mappings.iter().rposition(|mapping| start + mapping.range.start == pointer.addr())?;
        Some(mappings.remove(place))
    }

    /// Where `range` of this lies in the storage.
    pub(super) fn within(&self, range: &Range<usize>) -> Range<usize> {
        assert!(range.start <= range.end && range.end <= self.size(), "the range is outside the buffer");
        self.range.start + range.start..self.range.start + range.end
    }

    /// All of this on one GPU.
    pub(super) fn view(&self, gpu: usize) -> Result<View<'_, u8>> {
        self.storage.view(gpu, &self.range)
    }
}

impl Storage {
    fn new(context: &Arc<Context>, size: usize, is_on_host: bool) -> Arc<Self> {
        Arc::new(Self {
            context: context.clone(),
            size,
            copies: context.gpus.iter().map(|_| Lazy::new()).collect(),
            ownership: Mutex::new(Ownership::new(size)),
            moves: AtomicUsize::new(0),
            host: Lazy::new(),
            is_on_host,
        })
    }

    fn view(&self, gpu: usize, range: &Range<usize>) -> Result<View<'_, u8>> {
        let copy = self.copies[gpu].get_or_make(|| {
            let engine = self.context.any_engine(gpu)?;
            Ok(Resource::with_ordering(engine, Some(Extent::on_device(engine.context, self.size)?), false))
        })?;
        Ok(View::new(copy, range.start as u64, range.len()))
    }

    fn errand_queue(&self, gpu: usize) -> Result<Queue> {
        Ok(Queue::on(self.context.gpus[gpu].context()?.engine_for_errand()?))
    }

    /// Makes sure that `range` is current on `queue`'s GPU when that queue gets there.
    ///
    /// Commands that wait on the host can run in another order than they were enqueued. So unless nothing is to
    /// be done and nothing can change that, a host task decides when the time comes.
    pub fn bring(
        self: &Arc<Self>,
        queue: &Queue,
        gpu: usize,
        range: Range<usize>,
        is_write: bool,
    ) -> Result<()> {
        self.view(gpu, &range)?;
        if !queue.order.has_deferred_use()
            && let Some(mut ownership) = self.ownership.try_lock()
            && self.moves.load(Ordering::Acquire) == 0
            && ownership.missing(&range, gpu).is_empty()
        {
            ownership.grant(&range, gpu, is_write);
            return Ok(());
        }
        let pending = PendingMove::new(self);
        queue.run_on_host(move |queue| pending.0.move_to(queue, gpu, range, is_write)).map(drop)
    }

    fn move_to(&self, queue: &Queue, gpu: usize, range: Range<usize>, is_write: bool) -> Result<()> {
        let mut ownership = self.ownership.lock();
        for (part, holder) in ownership.missing(&range, gpu) {
            let (source, mut bytes) = (self.errand_queue(holder)?, vec![0; part.len().min(MOVE_BYTES)]);
            for start in part.clone().step_by(MOVE_BYTES) {
                let chunk = start..part.end.min(start + MOVE_BYTES);
                source.read(self.view(holder, &chunk)?, &mut bytes[..chunk.len()])?;
                queue.write_bytes(self.view(gpu, &chunk)?, &bytes[..chunk.len()])?;
            }
        }
        queue.finish()?;
        ownership.grant(&range, gpu, is_write);
        Ok(())
    }
}

/// Counts a move until its task has run or is cancelled.
struct PendingMove(Arc<Storage>);

impl PendingMove {
    fn new(storage: &Arc<Storage>) -> Self {
        storage.moves.fetch_add(1, Ordering::Relaxed);
        Self(storage.clone())
    }
}

impl Drop for PendingMove {
    fn drop(&mut self) {
        self.0.moves.fetch_sub(1, Ordering::Release);
    }
}

impl Drop for HostCopy {
    fn drop(&mut self) {
        if let Some(layout) = self.layout {
            // SAFETY: it was allocated with this layout.
            unsafe { dealloc(self.start.as_ptr(), layout) };
        }
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        // Pairs with a kernel's check, which then sees that no reference is left.
        EPOCH.fetch_add(1, Ordering::Release);
        self.destructors.get_mut().drain(..).rev().for_each(|destructor| destructor());
    }
}
