//! What each buffer, program and queue remembers of the commands that use it.

use alloc::boxed::Box;
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::mem::MaybeUninit;
use core::sync::atomic::{AtomicU64, Ordering};

use kfd::Mutex;

use crate::context::Context;
use crate::engine::{Engine, MAX_ENGINES, Mark, Marks};
use crate::event::Stage;
use crate::memory::Extent;
use crate::{Event, Result};

/// The bit of [`Resource::ordered`] that is set while a deferred command uses the resource.
const DEFERRED: u64 = 1 << MAX_ENGINES;
/// The bit that sends every use the slow way: to a program's constructors, or to a recording queue's tape.
const HELD: u64 = DEFERRED << 1;
const ENGINES: u64 = (1 << MAX_ENGINES) - 1;

/// How a command uses a resource. Each command writes its queue, which is what keeps them in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Access {
    Read,
    Write,
}

/// Something that commands use. Its memory is freed once it is dropped and they are complete.
///
/// Rust's borrows keep a write from racing with another use, and an engine's lock orders the stores for that
/// engine. So most accesses here are relaxed.
pub(crate) struct Resource {
    pub context: &'static Context,
    /// Where the memory is on the GPU.
    pub address: u64,
    /// The engines that run after the last write without more ado: its own, and those that have read since.
    /// It has their [tags](Engine::tag) and the flags above, so that one comparison tells if a use is in order.
    ordered: AtomicU64,
    /// The last use on each engine.
    uses: [AtomicU64; MAX_ENGINES],
    /// The last write's mark, times [`MAX_ENGINES`], plus its engine.
    write: AtomicU64,
    deferred: Mutex<Option<Box<DeferredUses>>>,
    memory: Option<Extent>,
    /// Whether uses on different queues follow each other. In OpenCL they do not.
    is_ordering: bool,
}

/// The deferred commands that a new one may have to follow. Only the backlog's lock holder changes it.
#[derive(Default)]
struct DeferredUses {
    count: usize,
    write: Option<Event>,
    /// Those since the write.
    reads: Vec<Event>,
}

/// Finds out whether a command needs nothing but its place in one engine's ring. It has no branch for each use.
pub(crate) struct OrderCheck {
    tag: u64,
    /// By [`Access`].
    differences: [u64; 2],
}

impl OrderCheck {
    #[inline(always)]
    pub fn new(engine: &Engine) -> Self {
        Self { tag: engine.tag, differences: [0; 2] }
    }

    #[inline(always)]
    pub fn add(&mut self, resource: &Resource, access: Access) {
        self.differences[access as usize] |= resource.difference(self.tag);
    }

    #[inline(always)]
    pub fn has_passed(self) -> bool {
        // A read does not mind other engines' reads.
        let [read, write] = self.differences;
        read & (self.tag | !ENGINES) | write == 0
    }
}

impl Resource {
    /// A resource that nothing has used, and that `engine` is likely to use first.
    #[inline]
    pub fn new(engine: &Engine, memory: Option<Extent>) -> Arc<Self> {
        Self::with_ordering(engine, memory, true)
    }

    #[inline]
    pub fn with_ordering(engine: &Engine, memory: Option<Extent>, is_ordering: bool) -> Arc<Self> {
        Self::at(engine, memory.as_ref().map_or(0, Extent::address), memory, is_ordering)
    }

    /// With no `memory`, something else keeps what is at `address`.
    #[inline]
    pub fn at(engine: &Engine, address: u64, memory: Option<Extent>, is_ordering: bool) -> Arc<Self> {
        // Allocating first lets it be built in place.
        let room = Arc::new(MaybeUninit::<Self>::uninit());
        let resource = Self {
            is_ordering,
            context: engine.context,
            address,
            ordered: AtomicU64::new(engine.tag),
            uses: Default::default(),
            write: AtomicU64::new(0),
            deferred: Mutex::default(),
            memory,
        };
        // SAFETY: nothing else has the new `Arc`, which is then written.
        unsafe {
            Arc::as_ptr(&room).cast_mut().cast::<Self>().write(resource);
            room.assume_init()
        }
    }

    /// Whether it is staging, or other host memory of the library's.
    #[inline]
    pub fn is_on_host(&self) -> bool {
        self.memory.as_ref().is_some_and(Extent::is_on_host)
    }

    /// What keeps a use on the engine with this [tag](Engine::tag) out of order.
    #[inline(always)]
    fn difference(&self, tag: u64) -> u64 {
        // Pairs with `end_deferral`, so that a command that the backlog has just published comes first.
        self.ordered.load(Ordering::Acquire) ^ tag
    }

    /// Notes a use that was [in order](OrderCheck). The caller holds the engine's lock.
    #[inline(always)]
    pub fn note_in_order(&self, engine: usize, mark: Mark, access: Access) {
        let number = engine % MAX_ENGINES;
        self.uses[number].store(mark, Ordering::Relaxed);
        if access == Access::Write {
            self.write.store(mark * MAX_ENGINES as u64 + number as u64, Ordering::Relaxed);
        }
    }

    /// Notes a use that follows its [`conflicts`](Self::conflicts). The caller holds the engine's lock.
    pub fn note(&self, engine: &Engine, mark: Mark, access: Access) {
        self.note_in_order(engine.number, mark, access);
        let kept = if access == Access::Read { u64::MAX } else { !ENGINES };
        self.ordered.update(Ordering::Release, Ordering::Relaxed, |ordered| ordered & kept | engine.tag);
    }

    /// Keeps every use out of order until [`allow_in_order`](Self::allow_in_order).
    pub fn keep_out_of_order(&self) {
        self.ordered.fetch_or(HELD, Ordering::Relaxed);
    }

    pub fn allow_in_order(&self) {
        self.ordered.fetch_and(!HELD, Ordering::Release);
    }

    /// The published commands that a new use must follow.
    pub fn conflicts(&self, access: Access) -> Marks {
        let write = self.write.load(Ordering::Relaxed);
        core::array::from_fn(|number| match access {
            _ if !self.is_ordering => 0,
            Access::Write => self.uses[number].load(Ordering::Relaxed),
            Access::Read if write as usize % MAX_ENGINES == number => write / MAX_ENGINES as u64,
            Access::Read => 0,
        })
    }

    pub fn has_deferred_use(&self) -> bool {
        self.ordered.load(Ordering::Acquire) & DEFERRED != 0
    }

    /// Adds the deferred commands that a new use must follow to `waits`.
    pub fn deferred_conflicts(&self, access: Access, waits: &mut Vec<Event>) {
        let Some(deferred) = &*self.deferred.lock() else { return };
        let reads = if access == Access::Write { &deferred.reads[..] } else { &[] };
        waits.extend(
            deferred.write.iter().chain(reads).filter(|event| event.stage() == Stage::OnHost).cloned(),
        );
    }

    /// Notes a deferred use, which waits for its [`deferred_conflicts`](Self::deferred_conflicts).
    pub fn begin_deferral(&self, event: &Event, access: Access) {
        if !self.is_ordering {
            return;
        }
        let mut guard = self.deferred.lock();
        let deferred = guard.get_or_insert_default();
        deferred.count += 1;
        self.ordered.fetch_or(DEFERRED, Ordering::Relaxed);
        if access == Access::Write {
            deferred.write = Some(event.clone());
            deferred.reads.clear();
        } else {
            if deferred.reads.len() > 2 * deferred.count {
                deferred.reads.retain(|read| read.stage() == Stage::OnHost);
            }
            deferred.reads.push(event.clone());
        }
    }

    /// Notes that a deferred use was published or cancelled.
    pub fn end_deferral(&self) {
        if !self.is_ordering {
            return;
        }
        let mut guard = self.deferred.lock();
        let deferred = guard.as_mut().expect("the deferral began");
        deferred.count -= 1;
        if deferred.count == 0 {
            *guard = None;
            self.ordered.fetch_and(!DEFERRED, Ordering::Release);
        }
    }

    /// The events of every use so far that may not be complete.
    pub fn pending_uses(&self) -> Result<Vec<Event>> {
        self.context.check()?;
        let mut events = Vec::new();
        // In this order, a command that is published meanwhile is found twice and not missed.
        self.deferred_conflicts(Access::Write, &mut events);
        let marks = self.context.engines().zip(self.conflicts(Access::Write));
        events.extend(marks.filter_map(|(engine, mark)| engine.pending_at(mark)));
        Ok(events)
    }
}

impl Drop for Resource {
    fn drop(&mut self) {
        if let Some(memory) = self.memory.take() {
            memory.free_after(self.context, &self.uses);
        }
    }
}
