//! A hardware queue, which any number of [`Queue`](crate::Queue)s share.

use core::ops::Range;
use core::sync::atomic::{AtomicU32, AtomicU64, Ordering};

use hsa_queue::Scratch;
use kfd::Mutex;

use crate::context::Context;
use crate::ring::Ring;
use crate::{Event, Result};

/// How many engines have the whole GPU. Each costs tens of MiB of save area.
pub(crate) const MAX_WHOLE_ENGINES: usize = 4;
/// The others are limited to some compute units.
pub(crate) const MAX_ENGINES: usize = 16;

/// How many packets of an engine must be complete: a packet's index plus one, so zero asks for nothing.
pub(crate) type Mark = u64;

/// A [`Mark`] for each engine of a device.
pub(crate) type Marks = [Mark; MAX_ENGINES];

pub(crate) struct Engine {
    pub context: &'static Context,
    pub number: usize,
    /// Bit `number` is set, and from bit 20 on it has its context's address, which tells devices apart.
    pub tag: u64,
    /// Where the `amd_queue_t` is.
    pub address: u64,
    pub is_understated: bool,
    /// The compute units that it is limited to, if it is.
    pub units: Option<Mutex<Range<u32>>>,
    /// How many queues use this.
    pub queues: AtomicU32,
    pub ring: Mutex<Ring>,
    /// A mark that is known to be reached, which saves taking the lock.
    reached: AtomicU64,
}

impl Engine {
    pub fn new(context: &'static Context, number: usize, is_limited: bool) -> Result<Self> {
        const { assert!(align_of::<Context>() >= 1 << 3) };
        let ring = Ring::new(context, number)?;
        Ok(Self {
            context,
            number,
            tag: (core::ptr::from_ref(context).addr() as u64) << (20 - 3) | 1 << number,
            address: ring.queue.address(),
            is_understated: ring.queue.kernel_queue().has_understated_save_area(),
            units: is_limited.then(|| Mutex::new(0..0)),
            queues: AtomicU32::new(0),
            ring: Mutex::new(ring),
            reached: AtomicU64::new(0),
        })
    }

    /// Lets a limited engine use `units`, and those that it has if other queues share it.
    pub fn allow(&self, mut units: Range<u32>) -> Result<()> {
        let Some(mut allowed) = self.units.as_ref().map(Mutex::lock) else { return Ok(()) };
        if self.queues.load(Ordering::Relaxed) > 0 && !allowed.is_empty() {
            units = units.start.min(allowed.start)..units.end.max(allowed.end);
        }
        if *allowed != units {
            self.ring.lock().queue.kernel_queue().limit_to(units.clone())?;
            *allowed = units;
        }
        Ok(())
    }

    /// Makes sure that a wave can have this much scratch once the ring is open.
    pub fn reserve_scratch(&self, bytes_per_wave: u64) -> Result<()> {
        if bytes_per_wave > self.ring.lock().reserved_scratch() {
            let allocate = || Ok(Scratch::new(self.context.gpu, bytes_per_wave)?);
            let scratch = self.context.allocator.retry_when_short(self.context, allocate)?;
            self.ring.lock().reserve_scratch(scratch);
        }
        Ok(())
    }

    /// Whether the packet at `mark` is known to be complete, with no look at the ring.
    #[inline]
    pub fn has_reached(&self, mark: Mark) -> bool {
        // Passes on the acquire with which another thread saw the completion.
        mark <= self.reached.load(Ordering::Acquire)
    }

    /// The event of the packet at `mark`, unless that is complete. The caller holds no ring's lock.
    pub fn pending_at(&self, mark: Mark) -> Option<Event> {
        if self.has_reached(mark) {
            return None;
        }
        let event = self.ring.lock().pending_at(mark).cloned();
        if event.is_none() {
            self.reached.fetch_max(mark, Ordering::Release);
        }
        event
    }
}
