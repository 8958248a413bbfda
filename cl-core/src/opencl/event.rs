//! The event of an OpenCL command, which may take several packets and work on the host.

use core::time::Duration;

use crate::event::Stage;
use crate::{Error, Result};

/// A command's state and times, or a user event's state.
#[derive(Clone, Debug)]
pub struct Event {
    /// When the command was enqueued, if its queue is profiled.
    pub(super) queued: Duration,
    /// The packet that it starts with, if that is not the last.
    pub(super) first: Option<crate::Event>,
    pub(super) last: crate::Event,
    /// Whether the first packet is a kernel, and the rest is what that has caused.
    pub(super) ends_with_first: bool,
}

/// How far a command has come. The GPU does not say when one starts to run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Status {
    /// It waits on the host.
    Queued,
    /// The GPU has it.
    Submitted,
    /// It is done.
    Complete,
    /// It will never be done.
    Failed(Error),
}

/// A command's moments on `CLOCK_MONOTONIC_RAW`, in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Times {
    /// When it was enqueued, which also submits it.
    pub queued: Duration,
    /// When it started.
    pub start: Duration,
    /// When it ended.
    pub end: Duration,
    /// When the kernels that it enqueued had ended too.
    pub complete: Duration,
}

impl From<crate::Event> for Event {
    #[inline]
    fn from(last: crate::Event) -> Self {
        Self { queued: Duration::ZERO, first: None, last, ends_with_first: false }
    }
}

impl Event {
    /// The event of a command of one packet, which was enqueued at [that time](super::Queue::now).
    pub fn new(queued: Duration, packet: crate::Event) -> Self {
        Self { queued, ..packet.into() }
    }

    pub(super) fn spanning([first, last]: [crate::Event; 2]) -> Self {
        Self { first: Some(first), ..last.into() }
    }

    /// What is complete when the command is, for waits and callbacks.
    pub fn completion(&self) -> &crate::Event {
        &self.last
    }

    /// This event, once it is complete if `is_blocking`.
    pub fn awaited_if(self, is_blocking: bool) -> Result<Self> {
        if is_blocking {
            self.last.wait()?;
        }
        Ok(self)
    }

    /// How far the command has come.
    pub fn status(&self) -> Status {
        match self.last.is_complete() {
            Ok(true) => Status::Complete,
            Ok(false) if self.first.as_ref().unwrap_or(&self.last).stage() == Stage::OnHost => Status::Queued,
            Ok(false) => Status::Submitted,
            Err(error) => Status::Failed(error),
        }
    }

    /// Waits for a command of a profiled queue, and returns its times.
    pub fn times(&self) -> Result<Times> {
        let last = self.last.times()?;
        let first = self.first.as_ref().map_or(Ok(last.clone()), crate::Event::times)?;
        let end = if self.ends_with_first { first.end } else { last.end };
        // The two clocks are read a moment apart, which can put a prompt start before its call.
        Ok(Times { queued: self.queued.min(first.start), start: first.start, end, complete: last.end })
    }
}
