//! An engine's packets in flight. Each has an event, and room for its kernel's arguments.
//!
//! Every packet has the barrier bit, so an engine completes them in order. Of packets that are published together,
//! only the last has a signal. The others pass over their slots, whose events stay complete.

use alloc::boxed::Box;
use alloc::collections::VecDeque;
use alloc::vec::Vec;
use core::ptr::NonNull;

use hsa_queue::layout::DispatchPacket;
use hsa_queue::{AqlQueue, Packet, Scratch};

use crate::context::Context;
use crate::engine::Mark;
use crate::memory::Extent;
use crate::trace::{InFlight, Record};
use crate::{Error, Event, Result};

/// How many packets can be in flight.
pub(crate) const WINDOW: usize = 1024;
/// Room for the hidden arguments and 768 bytes of the user's.
pub(crate) const ARGUMENT_BYTES: usize = 1024;

/// The most packets that are published together.
pub(crate) const MAX_BATCH: usize = WINDOW / 2;

/// One to [`MAX_BATCH`] dispatches whose arguments are in place, and what a profile says of each.
pub(crate) struct Batch {
    pub packets: Vec<Packet>,
    pub records: Vec<Record>,
}

pub(crate) struct Ring {
    pub queue: AqlQueue<'static>,
    context: &'static Context,
    engine: usize,
    /// A slot's event is used again once the packet is complete and nobody else holds it.
    events: Box<[Event; WINDOW]>,
    arguments: Extent,
    /// Packets that need less scratch for a wave than this can go in. It is zero while `larger_scratch` waits.
    scratch_bound: u64,
    /// Scratch to install as soon as the ring has drained.
    larger_scratch: Option<Scratch<'static>>,
    /// Events that the barrier packet at a mark names, so that they must not be used again before it is complete.
    awaited: VecDeque<(Mark, Event)>,
    /// The mark of the last packet that only raises an interrupt.
    wake_up: Mark,
    trace: Option<Box<InFlight>>,
}

/// Why a ring takes no packet until an event of its own is complete.
pub(crate) enum Closed {
    Full(Event),
    Draining(Event),
}

impl Ring {
    pub fn new(context: &'static Context, engine: usize) -> Result<Self> {
        // The GPU's read index lags, so its ring is larger than the window.
        let queue = AqlQueue::new(context.monitor, 2 * WINDOW)?;
        let events = (0..WINDOW).map(|_| Event::for_slot(context, engine)).collect::<Result<Vec<_>>>()?;
        let Ok(events) = events.into_boxed_slice().try_into() else {
            unreachable!("one event for each slot")
        };
        Ok(Self {
            queue,
            context,
            engine,
            events,
            arguments: Extent::on_host(context, WINDOW * ARGUMENT_BYTES)?,
            scratch_bound: 1,
            larger_scratch: None,
            awaited: VecDeque::new(),
            wake_up: 0,
            trace: context.device.tracer().map(|tracer| InFlight::new(tracer.log(context.device), WINDOW)),
        })
    }

    #[inline]
    fn next_slot(&self) -> usize {
        self.queue.next_index() as usize % WINDOW
    }

    /// Whether a packet that needs `scratch` bytes for a wave can be published as things are.
    #[inline(always)]
    pub fn is_open(&mut self, scratch: u64) -> bool {
        let event = &self.events[self.next_slot()];
        // SAFETY: a slot's event is a command's.
        scratch < self.scratch_bound
            && unsafe { event.signal_unchecked() }.is_complete()
            && event.is_unshared()
            && self.queue.has_room(1)
    }

    /// The same for `count` packets [together](Self::publish_together), which a traced ring does not take.
    pub fn is_open_for(&mut self, count: usize, scratch: u64) -> bool {
        scratch < self.scratch_bound
            && !self.is_traced()
            && self.first_pending_of(count).is_none()
            && self.events[(self.next_slot() + count - 1) % WINDOW].is_unshared()
            && self.queue.has_room(count as u64)
    }

    /// The first of the next `count` slots whose last packet is not complete.
    fn first_pending_of(&self, count: usize) -> Option<usize> {
        (self.next_slot()..self.next_slot() + count).find(|slot| !self.events[slot % WINDOW].has_signalled())
    }

    /// Makes the ring open for `count` packets whose scratch was [reserved](Self::reserve_scratch), if that needs
    /// no wait. With `event`, the last of them completes that one.
    pub fn open(&mut self, count: usize, event: Option<&Event>) -> Result<Option<Closed>> {
        if self.larger_scratch.is_some() {
            if let Some(last) = self.last_pending() {
                return Ok(Some(Closed::Draining(last.clone())));
            }
            self.install_scratch()?;
        }
        if let Some(slot) = self.first_pending_of(count) {
            // Waiting for half of the window, and not for one slot, saves a wake-up for every packet.
            let halfway = &self.events[(self.next_slot() + WINDOW / 2) % WINDOW];
            let event = if halfway.has_signalled() { &self.events[slot % WINDOW] } else { halfway };
            return Ok(Some(Closed::Full(event.clone())));
        }
        if !self.queue.has_room(count as u64) {
            return Err(self.give_up(hsa_queue::Error::ReadIndexStuck));
        }
        self.harvest();
        let slot = (self.next_slot() + count - 1) % WINDOW;
        match event {
            Some(event) => self.events[slot] = event.clone(),
            None => self.unshare_slot(slot)?,
        }
        Ok(None)
    }

    /// Lets the first `count` of the packets that the ring is open for be published one by one.
    pub fn unshare(&mut self, count: usize) -> Result<()> {
        (self.next_slot()..self.next_slot() + count).try_for_each(|slot| self.unshare_slot(slot % WINDOW))
    }

    fn unshare_slot(&mut self, slot: usize) -> Result<()> {
        if !self.events[slot].is_unshared() {
            self.events[slot] = Event::for_slot(self.context, self.engine)?;
        }
        Ok(())
    }

    /// Where the next packet's arguments go: [`ARGUMENT_BYTES`] of host memory, at the same address on the GPU.
    #[inline]
    pub fn next_arguments(&self) -> NonNull<u8> {
        // SAFETY: the extent has that many bytes for each slot.
        unsafe { self.arguments.host_start().add(self.next_slot() * ARGUMENT_BYTES) }
    }

    /// Gives `packet` to the GPU, and returns its mark and its event.
    ///
    /// # Safety
    ///
    /// The ring is open, and the packet is as [`AqlQueue::push`] asks, but for its signal and its scratch.
    #[inline(always)]
    pub unsafe fn publish(&mut self, packet: Packet) -> (Mark, Event) {
        // SAFETY: as the caller vouches.
        unsafe { self.publish_with(&[], packet, Event::clone) }
    }

    /// Gives `packets` to the GPU with one doorbell, and returns the mark and the event of the last.
    ///
    /// # Safety
    ///
    /// The ring is open for that many, and each is as for [`publish`](Self::publish).
    pub unsafe fn publish_together(&mut self, packets: &[Packet]) -> (Mark, Event) {
        let (last, earlier) = packets.split_last().expect("a batch is not empty");
        // SAFETY: as the caller vouches.
        unsafe { self.publish_with(earlier, *last, Event::clone) }
    }

    /// Calls `prepare` with the event of `last` just before the packets go to the GPU.
    ///
    /// # Safety
    ///
    /// As for [`publish`](Self::publish).
    #[inline(always)]
    pub unsafe fn publish_with<T>(
        &mut self,
        earlier: &[Packet],
        last: Packet,
        prepare: impl FnOnce(&Event) -> T,
    ) -> (Mark, T) {
        let index = self.queue.next_index() + earlier.len() as u64;
        let (event, mark) = (&self.events[index as usize % WINDOW], index + 1);
        // SAFETY: a slot's event is a command's.
        let signal = unsafe { event.begin(mark) };
        let prepared = prepare(event);
        // SAFETY: the slot keeps the signal until it is complete, and an open ring has the scratch and room.
        unsafe { self.queue.push_behind(earlier, &last.signalling(signal)) };
        (mark, prepared)
    }

    /// Keeps `events` from being used again before the barrier packet at `mark`, which names them, is complete.
    pub fn keep(&mut self, mark: Mark, events: impl Iterator<Item = Event>) {
        while self.awaited.front().is_some_and(|&(mark, _)| self.pending_at(mark).is_none()) {
            self.awaited.pop_front();
        }
        self.awaited.extend(events.map(|event| (mark, event)));
    }

    /// Makes sure of an interrupt after the last packet, if that is the one at `mark`.
    ///
    /// No source says that firmware looks at a signal's mailbox only at completion, so a mailbox that is set
    /// on a running packet may be missed. This packet has its own from the start.
    pub fn wake_after(&mut self, mark: Mark) {
        if mark == self.queue.next_index() && mark != self.wake_up && self.is_open(0) {
            self.harvest();
            let monitor = self.context.monitor;
            let arm = |event: &Event| event.arm(monitor);
            // SAFETY: the ring is open, and the packet names nothing.
            (self.wake_up, ()) = unsafe { self.publish_with(&[], Packet::barrier(Default::default()), arm) };
        }
    }

    /// The event of the published packet at `mark`, unless that is complete.
    pub fn pending_at(&self, mark: Mark) -> Option<&Event> {
        let index = mark.checked_sub(1).filter(|index| self.queue.next_index() - index <= WINDOW as u64)?;
        Some(&self.events[index as usize % WINDOW]).filter(|event| !event.has_signalled())
    }

    /// The event of the last packet, unless the ring has drained.
    pub fn last_pending(&self) -> Option<&Event> {
        self.pending_at(self.queue.next_index())
    }

    /// The first packet that is not complete, and those that were published together with it.
    pub fn oldest_dispatches(&self) -> impl Iterator<Item = DispatchPacket> {
        let end = self.queue.next_index();
        let mark = (end.saturating_sub(WINDOW as u64)..=end).find(|&mark| self.pending_at(mark).is_some());
        let packets = (0..mark.unwrap_or(0)).rev().take(MAX_BATCH).map(|index| self.queue.packet_at(index));
        packets
            .enumerate()
            .take_while(|(back, packet)| *back == 0 || packet.completion_signal == 0)
            .map(|(_, packet)| packet)
    }

    /// The arguments at `address`, if that is a slot's.
    pub fn arguments_at(&self, address: u64) -> &[u8] {
        // SAFETY: the extent has that many bytes, which the GPU only reads and only `&mut self` writes.
        let all = unsafe {
            core::slice::from_raw_parts(self.arguments.host_start().as_ptr(), WINDOW * ARGUMENT_BYTES)
        };
        all.get(address.wrapping_sub(self.arguments.address()) as usize..).unwrap_or_default()
    }

    #[inline(always)]
    pub fn is_traced(&self) -> bool {
        cfg!(feature = "profile") && self.trace.is_some()
    }

    /// Says what the next packet is. The ring is open.
    pub fn trace(&mut self, record: &Record) {
        self.harvest();
        if self.is_traced()
            && let Some(trace) = &mut self.trace
        {
            trace.add(self.queue.next_index() + 1, record);
        }
    }

    /// Logs a command that had no packet here.
    pub fn log(&mut self, record: &Record) {
        if self.is_traced()
            && let Some(trace) = &mut self.trace
        {
            trace.log.append(record);
        }
    }

    pub fn flush_trace(&mut self) {
        self.harvest();
        self.trace.iter_mut().for_each(|trace| trace.log.after_wait());
    }

    /// Logs the complete packets. That must come between a slot's completion and its next use.
    #[inline(always)]
    fn harvest(&mut self) {
        if self.is_traced()
            && let Some(trace) = &mut self.trace
        {
            trace.harvest(|mark| {
                let signal = self.events[(mark - 1) as usize % WINDOW].signal();
                signal.is_complete().then(|| signal.ticks())
            });
        }
    }

    /// The most scratch that a wave can have once the ring is open.
    pub fn reserved_scratch(&self) -> u64 {
        self.larger_scratch.as_ref().map_or(self.queue.scratch_bytes_per_wave(), Scratch::bytes_per_wave)
    }

    /// Closes the ring until it has drained, and then gives it `scratch`, if that is more than it has.
    pub fn reserve_scratch(&mut self, scratch: Scratch<'static>) {
        if scratch.bytes_per_wave() > self.reserved_scratch() {
            (self.larger_scratch, self.scratch_bound) = (Some(scratch), 0);
        }
    }

    /// Later calls say more, as they can look at the rings.
    fn give_up(&self, cause: hsa_queue::Error) -> Error {
        Error::Hardware(self.context.monitor.give_up(cause))
    }

    fn install_scratch(&mut self) -> Result<()> {
        if let Some(scratch) = self.larger_scratch.take() {
            // SAFETY: the only caller has seen the last packet complete, and holds the lock.
            unsafe { self.queue.set_scratch(scratch) }.map_err(|cause| self.give_up(cause))?;
            self.scratch_bound = self.queue.scratch_bytes_per_wave() + 1;
        }
        Ok(())
    }
}
