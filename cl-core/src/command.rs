//! A command that needs more than its place in a ring: a barrier, scratch, room, or something on the host.

use alloc::boxed::Box;
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::ptr::{self, NonNull};

use hsa_queue::{Dispatch, Packet};

use crate::engine::{Engine, Mark, Marks};
use crate::event::Stage;
use crate::history::{Access, Resource};
use crate::ring::{Batch, Closed, Ring};
use crate::trace::{self, Record};
use crate::{Error, Event, Result};

pub(crate) struct Command {
    pub engine: &'static Engine,
    work: Work,
    pub uses: Uses,
    pub waits: Vec<Event>,
    record: Option<Box<Record>>,
}

pub(crate) type Uses = Vec<(Arc<Resource>, Access)>;

pub(crate) enum Work {
    /// Nothing but to wait.
    Marker,
    /// A kernel whose arguments go in its slot of the ring.
    Kernel(Dispatch, Vec<u8>),
    Packet(Packet),
    Batch(Arc<Batch>),
}

pub(crate) enum Attempt {
    Published(Event),
    /// The ring has no room until the event is complete.
    Full(Event),
    /// Scratch cannot grow, or another device is not done, until the event is complete.
    Held(Event),
}

impl Command {
    /// # Safety
    ///
    /// The work is sound to run after its `waits` and the conflicts of its `uses`, which cover all the memory
    /// that it touches. Its engine has reserved its scratch, and a kernel's arguments fit in a slot.
    pub unsafe fn new(engine: &'static Engine, work: Work, uses: Uses) -> Self {
        Self { engine, work, uses, waits: Vec::new(), record: None }
    }

    /// The same command, of which a tracer is told this and the time now.
    pub fn traced(self, record: Record) -> Self {
        let tracer = self.engine.context.device.tracer();
        Self { record: tracer.map(|_| Box::new(Record { enqueued: trace::stamp(), ..record })), ..self }
    }

    /// Publishes the command, or defers it if something on the host holds it. Blocks while the ring is full.
    pub fn enqueue(mut self) -> Result<Event> {
        let context = self.engine.context;
        let backlog = context.device.0.backlog;
        context.check()?;
        if self.uses.iter().any(|(resource, _)| !ptr::eq(resource.context, context))
            || self.waits.iter().any(|event| !event.belongs_to(backlog))
        {
            return Err(Error::WrongDevice);
        }
        while self.uses.iter().all(|(resource, _)| !resource.has_deferred_use())
            && self.waits.iter().all(|event| event.stage() != Stage::OnHost)
        {
            match self.attempt(None)? {
                Attempt::Published(event) => return Ok(event),
                Attempt::Full(event) => event.wait()?,
                Attempt::Held(_) => break,
            }
        }
        backlog.defer(self)
    }

    /// Publishes the command if that needs no wait. None of its `waits` is still on the host.
    pub fn attempt(&mut self, event: Option<&Event>) -> Result<Attempt> {
        let (engine, context) = (self.engine, self.engine.context);
        context.check()?;
        let mut marks = Marks::default();
        for awaited in &self.waits {
            match (awaited.stage(), awaited.position()) {
                (Stage::Cancelled, _) => return Err(Error::Cancelled),
                (_, None) => {}
                (_, Some((other, mark))) if ptr::eq(other.context, context) => {
                    marks[other.number] = marks[other.number].max(mark);
                }
                // A GPU cannot see another's signals.
                (_, Some(_)) if awaited.has_signalled() => {}
                (_, Some((other, _))) => {
                    return other.context.check().map(|()| Attempt::Held(awaited.clone()));
                }
            }
        }
        for (resource, access) in &self.uses {
            let conflicts = resource.conflicts(*access);
            marks = core::array::from_fn(|number| marks[number].max(conflicts[number]));
        }
        marks[engine.number] = 0;

        // An engine completes its packets in order, so it is enough to wait for each other engine's latest.
        let mut awaited: Vec<_> =
            context.engines().filter_map(|other| other.pending_at(marks[other.number])).collect();
        let barrier =
            |events: &[Event]| Packet::barrier(core::array::from_fn(|at| events.get(at).map(Event::signal)));
        let blocked = |closed| match closed {
            Closed::Full(event) => Ok(Attempt::Full(event)),
            Closed::Draining(event) => Ok(Attempt::Held(event)),
        };

        let mut ring = engine.ring.lock();
        let in_own_packet = if matches!(self.work, Work::Marker) { Packet::MAX_DEPENDENCIES } else { 0 };
        while awaited.len() > in_own_packet {
            if let Some(closed) = ring.open(1, None)? {
                return blocked(closed);
            }
            let first = awaited.len().saturating_sub(Packet::MAX_DEPENDENCIES);
            // SAFETY: the ring is open, and keeps the signals.
            let (mark, _) = unsafe { ring.publish(barrier(&awaited[first..])) };
            ring.keep(mark, awaited.drain(first..));
        }
        let count = if let Work::Batch(batch) = &self.work { batch.packets.len() } else { 1 };
        if let Some(closed) = ring.open(count, event)? {
            return blocked(closed);
        }
        // SAFETY: the ring is open and holds the barrier, and the resources keep their memory until the mark.
        let (mark, event) = unsafe { self.publish(&mut ring, barrier(&awaited)) }?;
        ring.keep(mark, awaited.drain(..));
        self.uses.iter().for_each(|(resource, access)| resource.note(engine, mark, *access));
        Ok(Attempt::Published(event))
    }

    /// A marker's packet is `barrier`.
    ///
    /// # Safety
    ///
    /// The ring is open for the work, and all that the work must follow comes before it.
    unsafe fn publish(&self, ring: &mut Ring, barrier: Packet) -> Result<(Mark, Event)> {
        let (packet, record) =
            match (&self.work, self.record.as_deref().copied().filter(|_| ring.is_traced())) {
                (Work::Marker, record) => (barrier, record),
                (Work::Packet(packet), record) => (*packet, record),
                (Work::Kernel(dispatch, arguments), record) => {
                    let slot = ring.next_arguments();
                    // SAFETY: the arguments fit, and the slot's last packet is complete.
                    unsafe {
                        slot.copy_from_nonoverlapping(NonNull::from(&arguments[..]).cast(), arguments.len())
                    };
                    (Packet::dispatch(&Dispatch { arguments: slot.addr().get() as u64, ..*dispatch }), record)
                }
                // SAFETY: as the caller and `new`'s caller vouch.
                (Work::Batch(batch), None) => return Ok(unsafe { ring.publish_together(&batch.packets) }),
                // Only a packet with a signal of its own has times.
                (Work::Batch(batch), Some(Record { queue, enqueued, .. })) => {
                    let (last, record) = (batch.packets.len() - 1, |at: usize| Record {
                        queue,
                        enqueued,
                        ..batch.records[at]
                    });
                    ring.unshare(last)?;
                    for (at, &packet) in batch.packets[..last].iter().enumerate() {
                        ring.trace(&record(at));
                        // SAFETY: as above.
                        unsafe { ring.publish(packet) };
                    }
                    (batch.packets[last], Some(record(last)))
                }
            };
        record.iter().for_each(|record| ring.trace(record));
        // SAFETY: as the caller and `new`'s caller vouch.
        Ok(unsafe { ring.publish(packet) })
    }
}
