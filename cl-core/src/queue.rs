//! An in-order queue of commands. Launches are in `launch.rs`, and transfers in `transfer.rs`.

use alloc::sync::Arc;
use alloc::vec;
use core::fmt;
use core::sync::atomic::Ordering;
use core::time::Duration;

use kfd::Deadline;

use crate::command::{Command, Work};
use crate::engine::Engine;
use crate::history::{Access, Resource};
use crate::{Device, Event, Result};

/// Runs commands on one device, each after the one before. Threads can share it.
///
/// Commands go to the GPU as they are enqueued, and carry on if the queue is dropped.
pub struct Queue {
    pub(crate) engine: &'static Engine,
    /// Every command writes this.
    pub(crate) order: Arc<Resource>,
}

impl Queue {
    pub(crate) fn on(engine: &'static Engine) -> Self {
        engine.queues.fetch_add(1, Ordering::Relaxed);
        Self { engine, order: Resource::new(engine, None) }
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
        self.order.pending_uses()?.iter().try_for_each(|event| event.wait_until(deadline))?;
        self.engine.context.allocator.sweep(self.engine.context);
        Ok(())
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
