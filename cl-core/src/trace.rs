//! What a profiler is told: each kernel and transfer, with its times.

use alloc::boxed::Box;
use alloc::collections::VecDeque;
use core::ops::Range;

use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

pub use crate::clock::interpolate;
use crate::engine::Mark;
use crate::{Device, Kernel};

/// Receives a [`Platform`](crate::Platform)'s work. It must not call the library to enqueue or wait.
pub trait Tracer: Sync {
    /// The subject for this kernel's records, which is at least [`Record::FIRST_KERNEL`].
    fn kernel(&self, kernel: &Kernel) -> u32;

    /// Where the records of one of the device's hardware queues go.
    fn log(&self, device: Device) -> Box<dyn Log>;

    /// Takes what a launch has timed of one region.
    #[cfg(feature = "profile")]
    fn region(&self, subject: u32, name: &str, samples: &[crate::regions::Sample]);

    /// Takes the number of a launch's samples that found no room.
    #[cfg(feature = "profile")]
    fn lost_samples(&self, subject: u32, count: u64);
}

/// The records of one hardware queue. They come once the host has noticed their completion.
pub trait Log: Send {
    /// Takes a record.
    fn append(&mut self, record: &Record);

    /// Says that a wait has ended, which is a good moment to [read the clocks](Device::read_clocks).
    fn after_wait(&mut self);
}

/// A complete command.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
pub struct Record {
    /// One of the constants here, or what [`Tracer::kernel`] gave.
    pub subject: u32,
    /// Which of the device's queues has it, from one. Zero stands for the library's own.
    pub queue: u32,
    /// A transfer's bytes, or a kernel's work-items.
    pub amount: u64,
    /// The work-items in a group.
    pub group_items: u32,
    /// The local memory of a group.
    pub local_bytes: u32,
    /// The [`stamp`] of when the host asked for it.
    pub enqueued: u64,
    /// The device's counter at its start.
    pub start: u64,
    /// The device's counter at its end.
    pub end: u64,
}

impl Record {
    /// From the host to the device.
    pub const UPLOAD: u32 = 1;
    /// From the device to the host.
    pub const DOWNLOAD: u32 = 2;
    /// Within the device.
    pub const COPY: u32 = 3;
    /// A fill.
    pub const FILL: u32 = 4;
    /// An upload in many pieces. Its start and end are [stamps](stamp).
    pub const STREAMED_UPLOAD: u32 = 5;
    /// A download in many pieces. Its start and end are [stamps](stamp).
    pub const STREAMED_DOWNLOAD: u32 = 6;
    /// The least subject of a kernel.
    pub const FIRST_KERNEL: u32 = 7;

    /// A queue whose commands are the pieces of a streamed transfer, and have no records of their own.
    pub(crate) const SILENT_QUEUE: u32 = u32::MAX;
}

/// The CPU's time-stamp counter. Asking the kernel's clock would double what a record costs.
#[inline]
pub fn stamp() -> u64 {
    // SAFETY: every x86-64 CPU has the instruction.
    unsafe { core::arch::x86_64::_rdtsc() }
}

/// The records of a ring's packets, until those are complete.
pub(crate) struct InFlight {
    pub log: Box<dyn Log>,
    records: VecDeque<(Mark, Record)>,
}

impl InFlight {
    pub fn new(log: Box<dyn Log>, most: usize) -> Box<Self> {
        Box::new(Self { log, records: VecDeque::with_capacity(most) })
    }

    #[inline]
    pub fn add(&mut self, mark: Mark, record: &Record) {
        if record.queue != Record::SILENT_QUEUE {
            self.records.push_back((mark, *record));
        }
    }

    /// Logs the oldest records, for as long as `ticks_at` finds them complete.
    #[inline]
    pub fn harvest(&mut self, ticks_at: impl Fn(Mark) -> Option<Range<u64>>) {
        while let Some((mark, record)) = self.records.front_mut()
            && let Some(ticks) = ticks_at(*mark)
        {
            (record.start, record.end) = (ticks.start, ticks.end);
            self.log.append(record);
            self.records.pop_front();
        }
    }
}
