//! Launching a kernel. The usual launch is inlined, makes no system call and allocates nothing.

use alloc::sync::Arc;
use alloc::vec;
use alloc::vec::Vec;
use core::ptr::NonNull;

use hsa_queue::{Dispatch, Packet};

use crate::builtin::Transfer;
use crate::command::{Command, Uses, Work};
use crate::engine::Engine;
use crate::grid::Shape;
use crate::history::{Access, OrderCheck, Resource};
use crate::list::{Step, Tape};
use crate::trace::{self, Record};
use crate::{Arguments, Event, Grid, Kernel, LaunchProblem, Queue, Result};

/// A kernel's own arguments, in some form.
pub(crate) trait Payload {
    /// Whether a use of one of its resources may have to follow others.
    const IS_ORDERING: bool = true;

    /// Checks them against `kernel`. Their local memory starts at `local_start`, and this returns its end.
    fn check(&self, kernel: &Kernel, local_start: u64) -> Result<u64, LaunchProblem>;

    fn for_each_use(&self, visit: impl FnMut(&Arc<Resource>, Access));

    /// # Safety
    ///
    /// They were checked, and the kernel's `argument_bytes` can be written at `arguments`.
    unsafe fn write(&self, kernel: &Kernel, local_start: u64, arguments: NonNull<u8>);
}

/// A launch whose arguments and shape suit its kernel.
pub(crate) struct Launch<'a, P: ?Sized> {
    kernel: &'a Kernel,
    payload: &'a P,
    shape: Shape,
    /// Where the local memory of the arguments starts.
    local_start: u64,
    local_bytes: u32,
    transfer: Option<Transfer>,
}

/// What the host gives a launch through its hidden arguments.
#[derive(Clone, Default)]
pub(crate) struct Services {
    pub printf: Option<Arc<Resource>>,
    /// What it times goes here.
    pub regions: Option<Arc<Resource>>,
    /// What it enqueues goes here.
    pub log: Option<Arc<Resource>>,
    /// Its number among the kernels that share the log.
    pub task: u64,
}

impl Queue {
    /// Runs `kernel` once for each work-item of `grid`, and returns at once unless 1,024 commands are in flight.
    ///
    /// What the kernel prints appears before the queue's next command starts, or [`finish`](Self::finish) returns.
    /// A kernel that enqueues others is complete once those are, and its event times only that last moment.
    ///
    /// # Safety
    ///
    /// The kernel is foreign code. With these arguments it stays within its buffers, its program's variables
    /// and its stack, and writes only the buffers that are passed as `&mut`. Whatever else it reaches through
    /// raw addresses is kept alive and unraced until it is complete.
    #[inline(always)]
    pub unsafe fn launch<const N: usize>(
        &self,
        kernel: &Kernel,
        grid: impl Into<Grid<N>>,
        arguments: impl Arguments,
    ) -> Result<Event> {
        // SAFETY: as the caller vouches.
        unsafe { self.launch_as(None, kernel, grid.into(), arguments) }
    }

    /// # Safety
    ///
    /// As for [`launch`](Self::launch).
    #[inline(always)]
    pub(crate) unsafe fn launch_as<const N: usize>(
        &self,
        transfer: Option<Transfer>,
        kernel: &Kernel,
        grid: Grid<N>,
        arguments: impl Arguments,
    ) -> Result<Event> {
        // The slow path starts afresh, errors included, so that this one keeps nothing for it.
        if let Ok(launch) = Launch::new(kernel, &grid, arguments.values().as_ref())
            // SAFETY: the caller vouches for the kernel.
            && let Some(event) = unsafe { Launch { transfer, ..launch }.publish_in_order(self, Event::clone) }
        {
            return Ok(event);
        }
        let slowly = move || {
            let values = arguments.values();
            let launch =
                Launch::new(kernel, &grid, values.as_ref()).map_err(|problem| kernel.refuse(problem))?;
            // SAFETY: as above.
            unsafe { Launch { transfer, ..launch }.enqueue(self) }.map(|[_, complete]| complete)
        };
        out_of_line(slowly)
    }
}

#[cold]
#[inline(never)]
fn out_of_line<T>(rare: impl FnOnce() -> T) -> T {
    rare()
}

impl<'a, P: Payload + ?Sized> Launch<'a, P> {
    #[inline(always)]
    pub fn new<const N: usize>(
        kernel: &'a Kernel,
        grid: &Grid<N>,
        payload: &'a P,
    ) -> Result<Self, LaunchProblem> {
        let local_start = u64::from(kernel.fixed_local_bytes).saturating_add(grid.extra_local_bytes() as u64);
        let needed = payload.check(kernel, local_start)?;
        let shape = grid.resolve(&kernel.groups)?;
        if needed > kernel.max_local_bytes.into() {
            return Err(LaunchProblem::LocalMemory { needed, limit: kernel.max_local_bytes });
        }
        Ok(Self { kernel, payload, shape, local_start, local_bytes: needed as u32, transfer: None })
    }

    /// Publishes the launch if it needs nothing but its place in the ring, and shows its event to `keep`.
    ///
    /// # Safety
    ///
    /// As for [`Queue::launch`].
    #[inline(always)]
    pub unsafe fn publish_in_order<T>(&self, queue: &Queue, keep: impl FnOnce(&Event) -> T) -> Option<T> {
        let (engine, kernel) = (queue.engine, self.kernel);
        let mut order = OrderCheck::new(engine);
        order.add(&queue.order, Access::Write);
        order.add(&kernel.code, Access::Read);
        if P::IS_ORDERING {
            self.payload.for_each_use(|resource, access| order.add(resource, access));
        }
        if !order.has_passed() || !engine.context.is_usable() || self.shape.is_empty() {
            core::hint::cold_path();
            return None;
        }
        let mut ring = engine.ring.lock();
        if !ring.is_open(kernel.scratch_in_order) {
            return None;
        }
        if ring.is_traced() {
            core::hint::cold_path();
            ring.trace(&Record { enqueued: trace::stamp(), ..self.record(queue) });
        }
        let arguments = ring.next_arguments();
        // SAFETY: the arguments fit in the slot, whose last packet is complete. The ring is open, everything
        // that the launch uses is in order there, and is kept until the mark. The caller vouches for the kernel.
        let (mark, event) = unsafe {
            ring.publish_with(
                &[],
                Packet::dispatch(&self.dispatch(arguments.addr().get() as u64)),
                #[inline(always)]
                |event| {
                    self.write_arguments(arguments, engine, [0; 4]);
                    keep(event)
                },
            )
        };
        let number = engine.number;
        self.for_each_use(queue, Access::Read, |resource, access| {
            resource.note_in_order(number, mark, access)
        });
        Some(event)
    }

    /// Enqueues the launch, with all that it needs before and behind it. It returns the launch's own event, and
    /// one that also covers the kernels that it enqueues.
    ///
    /// # Safety
    ///
    /// As for [`Queue::launch`].
    pub unsafe fn enqueue(&self, queue: &Queue) -> Result<[Event; 2]> {
        let (context, kernel) = (queue.engine.context, self.kernel);
        context.check()?;
        // SAFETY: the caller vouches for the kernel, and so for its program's constructors.
        unsafe { kernel.program.construct(queue) }?;
        if let Some(tape) = &queue.tape {
            return self.put_on(tape, queue).map(|()| [tape.done.clone(), tape.done.clone()]);
        }
        // SAFETY: as the caller vouches.
        let alone = |services: &Services| unsafe { self.enqueue_alone(queue, Access::Read, services) };
        let with_children = |services: Services| {
            #[cfg(feature = "device-enqueue")]
            if kernel.enqueues && kernel.device_queues.bytes > 0 {
                let uses = self.uses(queue, Access::Read);
                // SAFETY: the caller vouches for the kernel, and so for what it enqueues.
                return unsafe { crate::device_queue::around(queue, kernel, uses, services, &alone) };
            }
            alone(&services).map(|event| [event.clone(), event])
        };
        let timed = |printf: Option<&Arc<Resource>>| {
            let services = Services { printf: printf.cloned(), ..Services::default() };
            #[cfg(feature = "profile")]
            if kernel.has_regions {
                return crate::regions::around(queue, kernel, self.shape.items(), services, &with_children);
            }
            with_children(services)
        };
        if !kernel.prints {
            return timed(None);
        }
        let printer =
            context.device.0.printer.get().ok_or_else(|| kernel.refuse(LaunchProblem::NoPrinter))?;
        printer.around(queue, &kernel.program, &|buffer| timed(Some(buffer)))
    }

    fn put_on(&self, tape: &Tape, queue: &Queue) -> Result<()> {
        let kernel = self.kernel;
        #[cfg(feature = "device-enqueue")]
        if kernel.enqueues {
            return Err(kernel.refuse(LaunchProblem::NotRecordable));
        }
        if kernel.prints {
            return Err(kernel.refuse(LaunchProblem::NotRecordable));
        }
        if !self.shape.is_empty() {
            tape.add(Step {
                dispatch: self.dispatch(0),
                arguments: self.arguments(queue.engine, [0; 4]),
                alignment: kernel.facts().kernarg_align as usize,
                uses: self.uses(queue, Access::Read),
                scratch_per_wave: kernel.scratch_per_wave,
                record: self.record(queue),
            });
        }
        Ok(())
    }

    /// Enqueues the launch's own command. `code` says how it counts as using its program.
    ///
    /// # Safety
    ///
    /// As for [`Queue::launch`].
    pub unsafe fn enqueue_alone(&self, queue: &Queue, code: Access, services: &Services) -> Result<Event> {
        let (engine, kernel) = (queue.engine, self.kernel);
        let (mut uses, Services { printf, regions, log, task }) = (self.uses(queue, code), services);
        uses.extend(
            [printf, regions, log].into_iter().flatten().map(|buffer| (buffer.clone(), Access::Write)),
        );
        if self.shape.is_empty() {
            // SAFETY: a marker touches nothing.
            return unsafe { Command::new(engine, Work::Marker, uses) }.enqueue();
        }
        engine.reserve_scratch(kernel.scratch_per_wave)?;

        let address = |buffer: &Option<Arc<Resource>>| buffer.as_ref().map_or(0, |buffer| buffer.address);
        let arguments = self.arguments(engine, [address(printf), address(regions), address(log), *task]);
        let work = if kernel.fits_slot {
            Work::Kernel(self.dispatch(0), arguments)
        } else {
            let alignment = kernel.facts().kernarg_align as usize;
            let mut address = 0;
            let staging = queue.stage(kernel.argument_bytes + alignment, |bytes| {
                let padding = bytes.as_ptr().align_offset(alignment);
                address = bytes[padding..].as_ptr().addr() as u64;
                bytes[padding..][..arguments.len()].copy_from_slice(&arguments);
                Ok(())
            })?;
            uses.push((staging, Access::Read));
            Work::Packet(Packet::dispatch(&self.dispatch(address)))
        };
        // SAFETY: the scratch is reserved, the uses are complete, and the caller vouches for the kernel.
        unsafe { Command::new(engine, work, uses) }.traced(self.record(queue)).enqueue()
    }

    fn arguments(&self, engine: &Engine, services: [u64; 4]) -> Vec<u8> {
        let mut bytes = vec![0; self.kernel.argument_bytes];
        // SAFETY: it has `argument_bytes`.
        unsafe { self.write_arguments(NonNull::from(&mut bytes[..]).cast(), engine, services) };
        bytes
    }

    #[inline(always)]
    fn record(&self, queue: &Queue) -> Record {
        let (subject, amount) = match self.transfer {
            Some(Transfer { subject, bytes }) => (subject, bytes as u64),
            None => (self.kernel.subject, self.shape.items()),
        };
        let group_items = self.shape.packet_group().into_iter().map(u32::from).product();
        Record {
            subject,
            queue: queue.number,
            amount,
            group_items,
            local_bytes: self.local_bytes,
            ..Record::default()
        }
    }

    fn uses(&self, queue: &Queue, code: Access) -> Uses {
        let mut uses = vec![];
        self.for_each_use(queue, code, |resource, access| uses.push((resource.clone(), access)));
        uses
    }

    #[inline(always)]
    fn for_each_use(&self, queue: &Queue, code: Access, mut visit: impl FnMut(&Arc<Resource>, Access)) {
        visit(&queue.order, Access::Write);
        visit(&self.kernel.code, code);
        self.payload.for_each_use(visit);
    }

    #[inline(always)]
    fn dispatch(&self, arguments: u64) -> Dispatch {
        Dispatch {
            descriptor: self.kernel.descriptor,
            arguments,
            dimensions: self.shape.dimensions,
            grid: self.shape.size,
            group: self.shape.packet_group(),
            local_bytes: self.local_bytes,
            private_bytes: self.kernel.private_bytes,
        }
    }

    /// # Safety
    ///
    /// The kernel's `argument_bytes` can be written at `arguments`.
    #[inline(always)]
    unsafe fn write_arguments(&self, arguments: NonNull<u8>, engine: &Engine, services: [u64; 4]) {
        let dynamic_local_bytes = self.local_bytes - self.kernel.fixed_local_bytes;
        // SAFETY: `new` checked the payload, and `argument_bytes` covers the hidden arguments.
        unsafe {
            self.payload.write(self.kernel, self.local_start, arguments);
            self.kernel.hidden.write(arguments, &self.shape, dynamic_local_bytes, services, engine);
        }
    }
}
