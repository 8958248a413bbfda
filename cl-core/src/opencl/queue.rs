//! Command queues: wait lists, out-of-order execution, markers and barriers.

use alloc::sync::Arc;
use alloc::vec::Vec;
use core::ops::Range;
use core::time::Duration;

use kfd::Mutex;

use super::list::Errand;
use super::{Context, Event, Memory};
use crate::event::Stage;
use crate::{Error, Result};

/// How a queue orders its commands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Order {
    /// Each follows the one before.
    #[default]
    InOrder,
    /// A command that waits on the host lets later ones pass.
    OutOfOrder,
}

/// What a queue is made with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct QueueOptions {
    /// How it orders its commands.
    pub order: Order,
    /// Whether its events have [times](Event::times).
    pub is_profiled: bool,
}

/// A queue on one device of a context. Commands go to the GPU as soon as they can, so there is nothing to flush.
pub struct Queue {
    pub(super) main: crate::Queue,
    pub(super) context: Arc<Context>,
    pub(super) device: usize,
    pub(super) gpu: usize,
    pub(super) options: QueueOptions,
    aside: Mutex<Aside>,
    /// What a replay must bring to the GPU, if this queue records.
    pub(super) errands: Option<Mutex<Vec<Errand>>>,
}

/// The commands of an out-of-order queue that wait on the host, each on a queue of its own.
#[derive(Default)]
struct Aside {
    /// Their last packets, since the last barrier.
    events: Vec<crate::Event>,
    /// The length at which complete ones are next dropped.
    limit: usize,
    last_barrier: Option<crate::Event>,
}

/// A range of a buffer that a command uses, and whether it may write there.
pub(super) type Use<'a> = (&'a Memory, Range<usize>, bool);

impl Queue {
    /// Makes a queue on one of the context's devices.
    pub fn new(context: &Arc<Context>, device: usize, options: QueueOptions) -> Result<Self> {
        let super::Device { gpu, units } = &context.devices[device];
        let main = gpu.queue_on(units.clone())?;
        if options.is_profiled {
            gpu.sample_clock()?;
        }
        Ok(Self {
            main,
            context: context.clone(),
            device,
            gpu: context.gpu_of(device),
            options,
            aside: Mutex::default(),
            errands: None,
        })
    }

    /// A queue on the same device that keeps its commands for [a list](Self::take_list). Give it only launches,
    /// copies and fills, with nothing to wait for.
    pub fn recording(&self) -> Self {
        let (main, context) = (self.main.recording(), self.context.clone());
        Self {
            main,
            context,
            options: QueueOptions::default(),
            aside: Mutex::default(),
            errands: Some(Mutex::default()),
            ..*self
        }
    }

    /// A command that is complete when `waits` are, or with none when all commands so far are.
    pub fn marker(&self, waits: &[&Event]) -> Result<Event> {
        let mut earlier = Vec::new();
        if waits.is_empty() {
            earlier.extend(
                self.aside
                    .lock()
                    .events
                    .iter()
                    .filter(|event| event.stage() == Stage::OnHost)
                    .cloned()
                    .map(Event::from),
            );
        }
        let waits: Vec<_> = waits.iter().copied().chain(&earlier).collect();
        self.submit(&waits, &[], |queue| {
            // A marker that is set aside must still follow what the main queue holds.
            let main = (!earlier.is_empty()).then(|| self.main.wait_for([])).transpose()?;
            Ok(queue.wait_for(&main)?.into())
        })
    }

    /// A [marker](Self::marker) that all later commands follow.
    pub fn barrier(&self, waits: &[&Event]) -> Result<Event> {
        let marker = self.marker(waits)?;
        if self.options.order == Order::OutOfOrder && marker.last.stage() == Stage::OnHost {
            let mut aside = self.aside.lock();
            // If the marker was cancelled meanwhile, there is nothing to follow.
            aside.last_barrier = ignoring_cancellation(self.main.wait_for([&marker.last]).map(Some), None)?;
        }
        Ok(marker)
    }

    /// Waits until all commands so far are complete or cancelled.
    pub fn finish(&self) -> Result<()> {
        let aside = self.aside.lock().events.clone();
        aside.iter().try_for_each(|event| ignoring_cancellation(event.wait(), ()))?;
        ignoring_cancellation(self.main.finish(), ())
    }

    /// Brings whole buffers to this queue's GPU.
    pub fn migrate(&self, buffers: &[&Memory], waits: &[&Event]) -> Result<Event> {
        let uses: Vec<_> = buffers.iter().map(|&buffer| (buffer, 0..buffer.size(), false)).collect();
        self.submit(waits, &uses, |queue| Ok(queue.wait_for([])?.into()))
    }

    /// The time for a command that is enqueued now, if the queue is profiled.
    #[inline(always)]
    pub fn now(&self) -> Duration {
        if self.options.is_profiled { kfd::raw_now() } else { Duration::ZERO }
    }

    /// Has `enqueue` put a command on a queue that has waited for `waits`, and has what it `uses`.
    pub(super) fn submit(
        &self,
        waits: &[&Event],
        uses: &[Use],
        enqueue: impl FnOnce(&crate::Queue) -> Result<Event>,
    ) -> Result<Event> {
        let (queued, engine) = (self.now(), self.main.engine);
        engine.context.check()?;
        let is_elsewhere =
            |event: &crate::Event| event.context().is_some_and(|other| !core::ptr::eq(other, engine.context));
        let mut awaited: Vec<_> =
            waits.iter().map(|event| &event.last).filter(|event| !self.follows(event)).cloned().collect();
        let is_held = awaited.iter().any(|event| event.stage() != Stage::Released || is_elsewhere(event));

        let own_queue = (is_held && self.options.order == Order::OutOfOrder).then(|| {
            awaited.extend(
                self.aside.lock().last_barrier.clone().filter(|barrier| barrier.stage() == Stage::OnHost),
            );
            self.main.sibling()
        });
        let queue = own_queue.as_ref().unwrap_or(&self.main);
        // This holds the wait until the command is behind it, so that a cancellation reaches both.
        let gate = is_held.then(|| queue.device().user_event());
        if !awaited.is_empty() {
            queue.wait_for(awaited.iter().chain(gate.as_ref().map(crate::UserEvent::event)))?;
        }
        let outcome = self.bring(queue, uses).and_then(|()| enqueue(queue));
        if let Some(gate) = gate {
            gate.complete();
        }

        let event = Event { queued, ..outcome? };
        if own_queue.is_some() {
            self.aside.lock().add(event.last.clone());
        }
        Ok(event)
    }

    /// Whether a new command here comes after `event` anyway.
    fn follows(&self, event: &crate::Event) -> bool {
        let is_earlier = |(engine, _): (&crate::engine::Engine, _)| {
            core::ptr::eq(engine, self.main.engine) || event.has_signalled()
        };
        event.stage() == Stage::Released && event.position().is_none_or(is_earlier)
    }

    fn bring(&self, queue: &crate::Queue, uses: &[Use]) -> Result<()> {
        for (memory, range, is_write) in uses {
            let range = memory.within(range);
            match &self.errands {
                _ if memory.only_copy.is_some() || memory.storage.is_on_host => {}
                Some(errands) => errands.lock().push((memory.storage.clone(), range, *is_write)),
                None => memory.storage.bring(queue, self.gpu, range, *is_write)?,
            }
        }
        Ok(())
    }
}

impl Aside {
    fn add(&mut self, event: crate::Event) {
        if self.events.len() >= self.limit {
            self.events.retain(|event| {
                event.stage() == Stage::OnHost || event.stage() == Stage::Released && event.outcome().is_err()
            });
            self.limit = 2 * self.events.len() + 8;
        }
        self.events.push(event);
    }
}

fn ignoring_cancellation<T>(outcome: Result<T>, instead: T) -> Result<T> {
    match outcome {
        Err(Error::Cancelled) => Ok(instead),
        other => other,
    }
}
