//! Kernels that enqueue kernels. They only log their commands, and the host launches those in rounds.
//!
//! Each launch from the host gets a log of its own. Between rounds none of its kernels runs, so the host can
//! read and rewrite the log freely.

use alloc::boxed::Box;
use alloc::collections::BTreeMap;
use alloc::sync::Arc;
use alloc::vec;
use alloc::vec::Vec;
use core::array::from_fn;

use codeobj::{ArgumentKind, CodeObject};
use ockl::enqueue::{self, COMMANDS_OFFSET, Command, Handle, Header, MAX_EVENTS};
use zerocopy::{FromZeros, IntoBytes};

use crate::arguments::{Argument, Form, Value};
use crate::callbacks::Kind;
use crate::history::{Access, Resource};
use crate::launch::{Launch, Services};
use crate::{Buffer, Error, Event, Grid, Kernel, Program, Queue, Result, UserEvent, View, ViewMut};

/// The status of a command that did not run: OpenCL's `CLK_ENQUEUE_FAILURE`.
const FAILED: i32 = -101;

/// The argument for a `queue_t`: the launch's device queue, which is also the default one.
#[derive(Clone, Copy, Debug)]
pub struct DeviceQueue;

impl DeviceQueue {
    /// A queue's size, unless [`Kernel::with_device_queue`] sets another.
    pub const DEFAULT_BYTES: u32 = 256 << 10;
    /// What kernels see as the queue. Any value but zero serves.
    const HANDLE: u64 = 1;
}

impl Argument for DeviceQueue {
    fn value(&self) -> Value<'_> {
        Value(Form::Pointer(ArgumentKind::Queue, Self::HANDLE, None))
    }
}

/// The device queues of a launch.
#[derive(Clone, Copy, Debug)]
pub struct DeviceQueues {
    /// Their room together.
    pub bytes: u32,
    /// The default one's handle, or zero.
    pub default: u64,
}

impl Default for DeviceQueues {
    fn default() -> Self {
        Self { bytes: DeviceQueue::DEFAULT_BYTES, default: DeviceQueue::HANDLE }
    }
}

impl Kernel {
    /// Sets the room for the commands that one generation of this kernel's descendants enqueues. A command
    /// takes 80 bytes and its block.
    #[must_use]
    pub fn with_device_queue(mut self, bytes: u32) -> Self {
        self.device_queues.bytes = bytes;
        self
    }
}

/// Fills in the runtime handles of blocks, in an image that is loaded at `base`.
pub(crate) fn fill_handles(object: &CodeObject, base: u64, image: &mut [u8]) {
    for kernel in object.contents().kernels() {
        let symbol = kernel.device_enqueue_symbol.as_ref().and_then(|name| object.contents().symbol(name));
        if let Some(symbol) = symbol.filter(|symbol| symbol.size as usize == size_of::<Handle>()) {
            let handle = Handle {
                descriptor: base + kernel.descriptor_offset,
                private_bytes: kernel.private_segment_size,
                local_bytes: kernel.group_segment_size,
            };
            image[symbol.offset as usize..][..size_of::<Handle>()].copy_from_slice(handle.as_bytes());
        }
    }
}

/// Enqueues `launch`, and behind it all that it enqueues. Those hold the launch's `uses` too. It returns the
/// events of the launch and of the end of its descendants.
///
/// # Safety
///
/// The blocks of `kernel`'s program are sound to run on what the launch uses.
pub(crate) unsafe fn around(
    queue: &Queue,
    kernel: &Kernel,
    uses: Vec<(Arc<Resource>, Access)>,
    mut services: Services,
    launch: &dyn Fn(&Services) -> Result<Event>,
) -> Result<[Event; 2]> {
    let DeviceQueues { bytes, default } = kernel.device_queues;
    let (own, done) = (queue.sibling(), queue.device().user_event());
    let header = Header { room: bytes.into(), default_queue: default, ..Header::default() };
    let mut log = own.allocate::<u8>(COMMANDS_OFFSET + bytes as usize)?;
    own.fill(log.view_mut(..COMMANDS_OFFSET)?, 0)?;
    own.write(log.view_mut(..size_of::<Header>())?, header.as_bytes())?;
    services.log = Some(View::from(&log).resource.clone());

    let root = launch(&services)?;
    let mut end = queue.marker();
    end.uses.extend(uses);
    end.waits.push(done.event().clone());
    let end = end.enqueue()?;
    let scheduler = Box::new(Scheduler {
        queue: own,
        program: kernel.program.clone(),
        blocks: BTreeMap::new(),
        log,
        services,
        events: Vec::new(),
        tasks: BTreeMap::from([(0, Task::new(0, None))]),
        last_task: 0,
        waiting: Vec::new(),
        running: vec![(0, root.clone())],
    });
    scheduler.resume_after(&root, done);
    Ok([root, end])
}

struct Scheduler {
    queue: Queue,
    program: Program,
    /// The blocks' kernels, by their descriptors' addresses.
    blocks: BTreeMap<u64, Kernel>,
    log: Buffer<u8>,
    services: Services,
    /// The log's events, as of this round.
    events: Vec<enqueue::Event>,
    /// The commands that are not complete, by their completion actions. The host's launch has zero.
    tasks: BTreeMap<usize, Task>,
    last_task: usize,
    waiting: Vec<(usize, Command)>,
    running: Vec<(usize, Event)>,
}

struct Task {
    parent: usize,
    event: Option<usize>,
    /// Its children that are not complete, and itself until it has ended.
    open: usize,
    has_failed: bool,
    /// Its start and its end.
    ticks: [u64; 2],
}

impl Task {
    fn new(parent: usize, event: Option<usize>) -> Self {
        Self { parent, event, open: 1, has_failed: false, ticks: [0; 2] }
    }
}

impl Scheduler {
    /// Dropping `done` fails the launch.
    fn resume_after(mut self: Box<Self>, last: &Event, done: UserEvent) {
        let resume = move |outcome: Result<()>| match outcome.and_then(|()| self.round()) {
            Ok(Some(last)) => self.resume_after(&last, done),
            Ok(None) => done.complete(),
            Err(error) => self.queue.engine.context.fail_unobserved(&error),
        };
        last.call_back(Kind::Task, Box::new(resume));
    }

    /// Takes in what the last round logged, and launches what can run. It returns the last of those launches.
    fn round(&mut self) -> Result<Option<Event>> {
        let mut header = self.read_log()?;
        let mut now = 0;
        for (task, event) in core::mem::take(&mut self.running) {
            let ticks = event.ticks()?;
            now = ticks.end;
            self.tasks.entry(task).and_modify(|task| task.ticks = [ticks.start, ticks.end]);
            self.close(task, false, now);
        }
        let ready = self.take_ready(now);
        self.write_times()?;
        if ready.is_empty() {
            // What is left has failed, or waits for an event that nothing can set any more.
            return if self.tasks.is_empty() { Ok(None) } else { Err(Error::Cancelled) };
        }
        header.used = 0;
        let state = [header.as_bytes(), self.events.as_bytes()].concat();
        self.queue.write(self.log.view_mut(..state.len())?, &state)?;
        for (task, command) in ready {
            let event = self.launch(task, command)?;
            self.running.push((task, event));
        }
        Ok(self.running.last().map(|(_, event)| event.clone()))
    }

    /// The log is foreign code's work, so nothing in it is trusted.
    fn read_log(&mut self) -> Result<Header> {
        let mut header = Header::new_zeroed();
        self.queue.read(self.log.view(..size_of::<Header>())?, header.as_mut_bytes())?;
        self.events.resize(MAX_EVENTS.min(header.events_tried as usize), FromZeros::new_zeroed());
        // The cursor wraps, and must not seem to have reached fewer events then.
        if header.events_tried as usize > MAX_EVENTS {
            header.events_tried = (MAX_EVENTS + header.events_tried as usize % MAX_EVENTS) as u32;
        }
        let events = self.events.as_mut_bytes();
        if !events.is_empty() {
            self.queue
                .read(self.log.view(size_of::<Header>()..size_of::<Header>() + events.len())?, events)?;
        }
        let commands =
            self.queue.download(self.log.view(COMMANDS_OFFSET..COMMANDS_OFFSET + header.used as usize)?)?;
        let mut rest = &commands[..];
        while !rest.is_empty() {
            let command = Command::take(&mut rest).ok_or(Error::Cancelled)?;
            let mut events = command.waits.iter().map(|&event| event as usize).chain(command.event);
            let parent =
                self.tasks.get_mut(&command.parent).filter(|_| events.all(|event| event < self.events.len()));
            parent.ok_or(Error::Cancelled)?.open += 1;
            self.last_task += 1;
            self.tasks.insert(self.last_task, Task::new(command.parent, command.event));
            self.waiting.push((self.last_task, command));
        }
        Ok(header)
    }

    /// Ends the markers and the failed commands whose events are over, and returns the blocks that can run.
    fn take_ready(&mut self, now: u64) -> Vec<(usize, Command)> {
        let mut ready = Vec::new();
        loop {
            let before = self.waiting.len();
            for (task, command) in core::mem::take(&mut self.waiting) {
                let statuses = || command.waits.iter().map(|&event| self.events[event as usize].status);
                if statuses().any(|status| status > 0) {
                    self.waiting.push((task, command));
                    continue;
                }
                let has_failed = statuses().any(|status| status < 0);
                command.waits.iter().for_each(|&event| self.release(event as usize));
                if has_failed || command.range.descriptor == 0 {
                    self.tasks.entry(task).and_modify(|task| task.ticks = [now; 2]);
                    self.close(task, has_failed, now);
                } else {
                    ready.push((task, command));
                }
            }
            if self.waiting.len() == before {
                return ready;
            }
        }
    }

    /// Notes that a task or one of its children is over, and so completes those of its ancestors that can be.
    fn close(&mut self, mut id: usize, mut has_failed: bool, now: u64) {
        while let Some(task) = self.tasks.get_mut(&id) {
            task.open -= 1;
            task.has_failed |= has_failed;
            // The host's launch stays if it has failed, which is how the last round knows.
            if task.open > 0 || id == 0 && task.has_failed {
                return;
            }
            let (parent, event, [start, end]) = (task.parent, task.event, task.ticks);
            has_failed = task.has_failed;
            self.tasks.remove(&id);
            if let Some(event) = event {
                let device = self.queue.device();
                let since_start =
                    |ticks: u64| device.duration_of(ticks.saturating_sub(start)).as_nanos() as u64;
                self.events[event].nanoseconds = [since_start(end), since_start(now.max(end))];
                self.events[event].status = if has_failed { FAILED } else { 0 };
                self.release(event);
            }
            id = parent;
        }
    }

    fn release(&mut self, event: usize) {
        self.events[event].references = self.events[event].references.saturating_sub(1);
    }

    /// Serves `capture_event_profiling_info`.
    fn write_times(&mut self) -> Result<()> {
        for event in 0..self.events.len() {
            let enqueue::Event { status, times, nanoseconds, .. } = self.events[event];
            if times != 0 && status <= 0 {
                let to = View::from(&self.log).elsewhere(times, size_of_val(&nanoseconds));
                self.queue.write(ViewMut(to), nanoseconds.as_bytes())?;
                self.events[event].times = 0;
                self.release(event);
            }
        }
        Ok(())
    }

    fn launch(&mut self, task: usize, mut command: Command) -> Result<Event> {
        if self.blocks.is_empty() {
            for (index, facts) in self.program.kernels().iter().enumerate() {
                if facts.device_enqueue_symbol.is_some() {
                    let kernel = Kernel::new(&self.program, index)?;
                    self.blocks.insert(kernel.descriptor, kernel);
                }
            }
        }
        let kernel = self.blocks.get(&command.range.descriptor).ok_or(Error::Cancelled)?;
        // The two may differ in their padding.
        command.block.resize(kernel.parameters.first().map_or(0, |block| block.size as usize), 0);
        let locals = command.local_bytes.iter().map(|&bytes| Form::Local(bytes as usize));
        let values: Vec<_> = [Form::Bytes(&command.block)].into_iter().chain(locals).map(Value).collect();
        let launch = match command.dimensions {
            1 => Launch::new(kernel, &grid::<1>(&command), &values[..]),
            2 => Launch::new(kernel, &grid::<2>(&command), &values[..]),
            _ => Launch::new(kernel, &grid::<3>(&command), &values[..]),
        };
        self.services.task = task as u64;
        // SAFETY: `around`'s caller vouches for the blocks, and its last marker holds what they use.
        unsafe {
            launch.map_err(|problem| kernel.refuse(problem))?.enqueue_alone(
                &self.queue,
                Access::Read,
                &self.services,
            )
        }
    }
}

fn grid<const N: usize>(Command { range, .. }: &Command) -> Grid<N> {
    let grid = Grid::new(from_fn(|axis| range.size[axis] as usize))
        .offset(from_fn(|axis| range.offset[axis] as usize));
    if range.group.contains(&0) { grid } else { grid.group(from_fn(|axis| range.group[axis] as usize)) }
}
