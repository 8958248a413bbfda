//! Command lists: launches, copies and fills that are checked and laid out once, and replayed with one doorbell.

use alloc::boxed::Box;
use alloc::collections::BTreeMap;
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::fmt;

use hsa_queue::{Dispatch, Packet};
use kfd::Mutex;

use crate::command::{Command, Uses, Work};
use crate::history::{Access, OrderCheck, Resource};
use crate::ring::{Batch, MAX_BATCH};
use crate::trace::Record;
use crate::{Arguments, Element, Event, Grid, Kernel, Queue, Result, View, ViewMut};

/// Collects commands for a [`CommandList`]. [`Queue::recorder`] makes one.
pub struct Recorder(Queue);

/// Commands that [`Queue::replay`] runs in order, as often as it is called.
///
/// It keeps their buffers and programs alive. A replay is ordered with other uses of those buffers as its
/// commands would be, if they were enqueued at that moment.
pub struct CommandList(Vec<Part>);

/// As many commands as go in a ring at once.
struct Part {
    batch: Arc<Batch>,
    uses: Uses,
    scratch_per_wave: u64,
}

/// Where a list keeps its kernels' arguments.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ArgumentMemory {
    /// Host memory, as for single launches.
    #[default]
    Host,
    /// Device memory, which a card reads without crossing its link.
    Device,
}

/// What a recording queue has been given.
pub(crate) struct Tape {
    /// It stands for each recorded command's event.
    pub done: Event,
    steps: Mutex<Vec<Step>>,
}

pub(crate) struct Step {
    pub dispatch: Dispatch,
    pub arguments: Vec<u8>,
    pub alignment: usize,
    pub uses: Uses,
    pub scratch_per_wave: u64,
    pub record: Record,
}

impl Tape {
    pub fn add(&self, step: Step) {
        self.steps.lock().push(step);
    }
}

impl Queue {
    /// Starts a command list for this queue's device.
    pub fn recorder(&self) -> Recorder {
        Recorder(self.recording())
    }

    /// A queue whose launches go on a tape.
    pub(crate) fn recording(&self) -> Self {
        let mut queue = self.sibling();
        queue.order.keep_out_of_order();
        queue.tape = Some(Box::new(Tape { done: self.device().done(), steps: Mutex::default() }));
        queue
    }

    /// Makes a list of what a [`recording`](Self::recording) queue has been given.
    pub(crate) fn take_list(&self, memory: ArgumentMemory) -> Result<CommandList> {
        let steps =
            self.tape.as_ref().map(|tape| core::mem::take(&mut *tape.steps.lock())).unwrap_or_default();
        let own = self.silent();
        steps
            .chunks(MAX_BATCH)
            .map(|steps| Part::new(&own, &self.order, steps, memory))
            .collect::<Result<_>>()
            .map(CommandList)
    }

    /// Runs a list's commands after those so far. The event is that of the last one.
    pub fn replay(&self, list: &CommandList) -> Result<Event> {
        let mut last = None;
        for part in &list.0 {
            last = Some(part.publish_in_order(self).map_or_else(|| part.enqueue(self), Ok)?);
        }
        last.map_or_else(|| self.wait_for([]), Ok)
    }
}

impl Recorder {
    /// Records a [launch](Queue::launch), with the values that its arguments have now. The kernel may not print
    /// or enqueue, and its regions are not timed.
    ///
    /// # Safety
    ///
    /// As for [`Queue::launch`], at every replay.
    pub unsafe fn launch<const N: usize>(
        &mut self,
        kernel: &Kernel,
        grid: impl Into<Grid<N>>,
        arguments: impl Arguments,
    ) -> Result<()> {
        // SAFETY: as the caller vouches.
        unsafe { self.0.launch(kernel, grid, arguments) }.map(drop)
    }

    /// Records a [copy](Queue::copy).
    pub fn copy<'a, T: Element + 'a>(
        &mut self,
        to: impl Into<ViewMut<'a, T>>,
        from: impl Into<View<'a, T>>,
    ) -> Result<()> {
        self.0.copy(to, from).map(drop)
    }

    /// Records a [fill](Queue::fill).
    pub fn fill<'a, T: Element + 'a>(&mut self, to: impl Into<ViewMut<'a, T>>, value: T) -> Result<()> {
        self.0.fill(to, value).map(drop)
    }

    /// Ends the recording.
    pub fn finish(self) -> Result<CommandList> {
        self.finish_in(ArgumentMemory::default())
    }

    /// Ends the recording, and says where the arguments go.
    pub fn finish_in(self, memory: ArgumentMemory) -> Result<CommandList> {
        self.0.take_list(memory)
    }
}

impl Part {
    fn new(queue: &Queue, order: &Arc<Resource>, steps: &[Step], memory: ArgumentMemory) -> Result<Self> {
        let len = steps.iter().map(|step| step.arguments.len() + step.alignment).sum();
        let on_device = (memory == ArgumentMemory::Device).then(|| queue.allocate::<u8>(len)).transpose()?;
        let mut packets = Vec::with_capacity(steps.len());
        let mut storage = queue.stage(len, |bytes| {
            let start = on_device.as_ref().map_or(bytes.as_ptr().addr(), |buffer| buffer.address() as usize);
            let mut end = start;
            for Step { dispatch, arguments, alignment, .. } in steps {
                let address = end.next_multiple_of(*alignment);
                end = address + arguments.len();
                bytes[address - start..end - start].copy_from_slice(arguments);
                packets.push(Packet::dispatch(&Dispatch { arguments: address as u64, ..*dispatch }));
            }
            Ok(())
        })?;
        if let Some(mut buffer) = on_device {
            queue.copy(&mut buffer, View::new(&storage, 0, len))?.wait()?;
            storage = View::from(&buffer).resource.clone();
        }

        let mut uses = BTreeMap::from([(Arc::as_ptr(&storage), (storage, Access::Read))]);
        for (resource, access) in steps.iter().flat_map(|step| &step.uses) {
            let (_, known) = uses.entry(Arc::as_ptr(resource)).or_insert_with(|| (resource.clone(), *access));
            *known = (*known).max(*access);
        }
        uses.remove(&Arc::as_ptr(order));
        Ok(Self {
            batch: Arc::new(Batch { packets, records: steps.iter().map(|step| step.record).collect() }),
            uses: uses.into_values().collect(),
            scratch_per_wave: steps.iter().map(|step| step.scratch_per_wave).max().unwrap_or(0),
        })
    }

    /// Publishes the commands if they need nothing but their places in the ring.
    fn publish_in_order(&self, queue: &Queue) -> Option<Event> {
        let engine = queue.engine;
        let mut order = OrderCheck::new(engine);
        order.add(&queue.order, Access::Write);
        self.uses.iter().for_each(|(resource, access)| order.add(resource, *access));
        let mut ring = (order.has_passed() && engine.context.is_usable()).then(|| engine.ring.lock())?;
        if !ring.is_open_for(self.batch.packets.len(), self.scratch_per_wave) {
            return None;
        }
        // SAFETY: the ring is open, and all that the commands use is in order there and is kept until the mark.
        // The recorder's caller vouches for the kernels.
        let (mark, event) = unsafe { ring.publish_together(&self.batch.packets) };
        queue.order.note_in_order(engine.number, mark, Access::Write);
        self.uses.iter().for_each(|(resource, access)| resource.note_in_order(engine.number, mark, *access));
        Some(event)
    }

    fn enqueue(&self, queue: &Queue) -> Result<Event> {
        queue.engine.context.check()?;
        queue.engine.reserve_scratch(self.scratch_per_wave)?;
        let uses = self.uses.iter().cloned().chain([(queue.order.clone(), Access::Write)]).collect();
        // SAFETY: the scratch is reserved, the uses are complete, and the recorder's caller vouches for the kernels.
        let command = unsafe { Command::new(queue.engine, Work::Batch(self.batch.clone()), uses) };
        command.traced(Record { queue: queue.number, ..Record::default() }).enqueue()
    }
}

impl fmt::Debug for CommandList {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "CommandList({} commands)",
            self.0.iter().map(|part| part.batch.packets.len()).sum::<usize>()
        )
    }
}
