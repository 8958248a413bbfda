//! Signals: words in host memory through which the GPU says that a command is done.

use core::cell::UnsafeCell;
use core::ops::{Deref, Range};

use kfd::{HostMemory, Mailbox, Usage};
use zerocopy::IntoBytes;

use crate::layout::{AmdSignal, SIGNAL_KIND_USER};
use crate::sync::{AtomicI64, AtomicU64, Ordering, fence};
use crate::{Error, Monitor};

/// A signal, which is pending until one command completes it.
///
/// Give it to one command at a time: without PCIe atomics, two writers could lose an update.
#[repr(C, align(64))]
pub struct Signal(UnsafeCell<AmdSignal>);

// SAFETY: every field that changes is reached as an atomic.
unsafe impl Sync for Signal {}

impl Signal {
    /// The bytes of a completed signal that can set the event behind `mailbox`.
    pub(crate) fn completed(mailbox: Mailbox) -> AmdSignal {
        AmdSignal { kind: SIGNAL_KIND_USER, event_id: mailbox.event_id, ..AmdSignal::default() }
    }

    /// What a packet holds to name this signal: its address, which is the same on the GPU.
    #[inline]
    pub fn handle(&self) -> u64 {
        self.0.get().addr() as u64
    }

    /// Makes the signal pending, ready for the next command.
    ///
    /// Its completion raises no interrupt unless a thread goes to sleep on it.
    #[inline]
    pub fn reset(&self) {
        // The release store that publishes the packet orders both.
        self.mailbox().store(0, Ordering::Relaxed);
        self.value().store(1, Ordering::Relaxed);
    }

    /// Whether the command is done. If so, what it wrote to host memory is visible.
    #[inline]
    pub fn is_complete(&self) -> bool {
        // Pairs with the packet's release fence, which the GPU performs before it changes the value.
        self.value().load(Ordering::Acquire) <= 0
    }

    /// The GPU's counter when the completed AQL packet started and ended.
    pub fn ticks(&self) -> Range<u64> {
        let signal = self.0.get();
        // SAFETY: the fields are aligned, live as long as `self`, and are only ever reached as atomics.
        let (start, end) = unsafe {
            (AtomicU64::from_ptr(&raw mut (*signal).start_ts), AtomicU64::from_ptr(&raw mut (*signal).end_ts))
        };
        start.load(Ordering::Relaxed)..end.load(Ordering::Relaxed)
    }

    /// Asks for an interrupt at completion. The GPU changes the value and then reads the mailbox, so a
    /// caller that still finds the signal pending after this will be woken.
    pub(crate) fn arm(&self, mailbox: Mailbox) {
        self.mailbox().store(mailbox.address, Ordering::Relaxed);
        // Keeps the caller's look at the value behind the store.
        fence(Ordering::SeqCst);
    }

    #[inline]
    pub(crate) fn value(&self) -> &AtomicI64 {
        // SAFETY: the field is aligned, lives as long as `self`, and is only ever reached as an atomic.
        unsafe { AtomicI64::from_ptr(&raw mut (*self.0.get()).value) }
    }

    #[inline]
    fn mailbox(&self) -> &AtomicU64 {
        // SAFETY: the field is aligned, lives as long as `self`, and is only ever reached as an atomic.
        unsafe { AtomicU64::from_ptr(&raw mut (*self.0.get()).event_mailbox_ptr) }
    }
}

/// A block of signals, which start out complete.
pub struct Signals<'g>(HostMemory<'g>);

impl<'g> Signals<'g> {
    /// Allocates at least `count` signals that `monitor` can wait for. A page holds 64.
    pub fn new(monitor: &Monitor<'g>, count: usize) -> Result<Self, Error> {
        let mut memory =
            monitor.gpu().allocate_host(count.saturating_mul(size_of::<Signal>()), Usage::Data)?;
        let signal = Signal::completed(monitor.mailbox());
        for offset in (0..memory.size()).step_by(size_of::<Signal>()) {
            memory.write(offset, signal.as_bytes());
        }
        Ok(Self(memory))
    }
}

impl Deref for Signals<'_> {
    type Target = [Signal];

    #[inline]
    fn deref(&self) -> &[Signal] {
        // SAFETY: `new` filled the page-aligned mapping with signals.
        unsafe {
            core::slice::from_raw_parts(self.0.start().cast().as_ptr(), self.0.size() / size_of::<Signal>())
        }
    }
}
