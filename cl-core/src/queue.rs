//! An in-order queue of commands. Launches are in `launch.rs`, and transfers in `transfer.rs`.

use alloc::boxed::Box;
use alloc::sync::Arc;
use alloc::vec;
use core::fmt;
use core::sync::atomic::Ordering;
use core::time::Duration;

use kfd::Deadline;

use crate::callbacks::Kind;
use crate::command::{Command, Work};
use crate::engine::Engine;
use crate::history::{Access, Resource};
use crate::list::Tape;
use crate::trace::Record;
use crate::{Device, Error, Event, Result};

/// Runs commands on one device, each after the one before. Threads can share it.
///
/// Commands go to the GPU as they are enqueued, and carry on if the queue is dropped.
pub struct Queue {
    pub(crate) engine: &'static Engine,
    /// Every command writes this.
    pub(crate) order: Arc<Resource>,
    /// What a profile knows it by.
    pub(crate) number: u32,
    /// Where launches go instead of the GPU, if the queue records a list.
    pub(crate) tape: Option<Box<Tape>>,
}

impl Queue {
    /// A queue for the library's own commands.
    pub(crate) fn on(engine: &'static Engine) -> Self {
        Self::numbered(engine, 0)
    }

    /// A queue for the program.
    pub(crate) fn new(engine: &'static Engine) -> Self {
        Self::numbered(engine, engine.context.queues_made.fetch_add(1, Ordering::Relaxed).wrapping_add(1))
    }

    /// A queue with an order of its own, for commands that count as this one's.
    pub(crate) fn sibling(&self) -> Self {
        Self::numbered(self.engine, self.number)
    }

    /// The same, for commands that a profile leaves out.
    pub(crate) fn silent(&self) -> Self {
        Self::numbered(self.engine, Record::SILENT_QUEUE)
    }

    fn numbered(engine: &'static Engine, number: u32) -> Self {
        engine.queues.fetch_add(1, Ordering::Relaxed);
        Self { engine, order: Resource::new(engine, None), number, tape: None }
    }

    /// The device that runs the commands.
    pub fn device(&self) -> Device {
        self.engine.context.device
    }

    /// Holds later commands until `events` are complete, and returns an event for that moment. The events may
    /// be those of any queue or device, or user events. With none, this marks the end of the commands so far.
    pub fn wait_for<'a>(&self, events: impl IntoIterator<Item = &'a Event>) -> Result<Event> {
        let mut marker = self.marker();
        marker.waits.extend(events.into_iter().cloned());
        marker.enqueue()
    }

    /// Waits until the commands so far are complete.
    pub fn finish(&self) -> Result<()> {
        self.finish_by(Deadline::NEVER)
    }

    /// Like [`finish`](Self::finish), for at most `timeout`.
    pub fn finish_timeout(&self, timeout: Duration) -> Result<()> {
        self.finish_by(Deadline::after(timeout))
    }

    fn finish_by(&self, deadline: Deadline) -> Result<()> {
        let mut outcome = Ok(());
        for event in self.order.pending_uses()? {
            match event.wait_until(deadline) {
                // Commands before a cancelled one may still be running.
                Err(Error::Cancelled) => outcome = Err(Error::Cancelled),
                other => other?,
            }
        }
        self.engine.context.allocator.sweep(self.engine.context);
        self.engine.context.flush_trace();
        outcome
    }

    /// Runs `work` on the host, after the commands so far and before later ones. It gets a queue of its own.
    /// This returns the events of its start and its end.
    pub(crate) fn run_on_host(
        &self,
        work: impl FnOnce(&Queue) -> Result<()> + Send + 'static,
    ) -> Result<[Event; 2]> {
        let (engine, number, done) = (self.engine, self.number, self.device().user_event());
        let (start, end) = (self.wait_for([])?, self.wait_for([done.event()])?);
        let task = move |turn: Result<()>| match turn.and_then(|()| work(&Queue::numbered(engine, number))) {
            Ok(()) => done.complete(),
            Err(error) => engine.context.fail_unobserved(&error),
        };
        start.call_back(Kind::Task, Box::new(task));
        Ok([start, end])
    }

    /// A command that does nothing, in this queue's order.
    pub(crate) fn marker(&self) -> Command {
        // SAFETY: a marker touches nothing.
        unsafe { Command::new(self.engine, Work::Marker, vec![(self.order.clone(), Access::Write)]) }
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        self.engine.queues.fetch_sub(1, Ordering::Relaxed);
    }
}

impl fmt::Debug for Queue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Queue(on hardware queue {} of {:?})", self.engine.number, self.device())
    }
}
