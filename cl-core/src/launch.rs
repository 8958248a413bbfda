//! Launching a kernel. The usual launch is inlined, makes no system call and allocates nothing.

use alloc::sync::Arc;
use alloc::vec;
use core::ptr::NonNull;

use hsa_queue::{Dispatch, Packet, Scratch};

use crate::arguments::{Form, Value};
use crate::command::{Command, Work};
use crate::engine::Engine;
use crate::grid::Shape;
use crate::history::{Access, Resource};
use crate::{Arguments, Event, Grid, Kernel, LaunchProblem, Queue, Result};

/// A launch whose arguments and shape suit its kernel.
#[derive(Clone, Copy)]
pub(crate) struct Launch<'a> {
    kernel: &'a Kernel,
    values: &'a [Value<'a>],
    shape: Shape,
    /// Where the local memory of the arguments starts.
    own_local_bytes: u32,
    local_bytes: u32,
}

impl Queue {
    /// Runs `kernel` once for each work-item of `grid`, and returns at once unless 1,024 commands are in flight.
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
        let grid = grid.into();
        // The slow path starts afresh, errors included, so that this one keeps nothing for it.
        if let Ok(launch) = Launch::new(kernel, &grid, arguments.values().as_ref())
            // SAFETY: the caller vouches for the kernel.
            && let Some(event) = unsafe { launch.publish_in_order(self) }
        {
            return Ok(event);
        }
        // SAFETY: as above.
        unsafe { self.launch_slowly(kernel, grid, arguments.values().as_ref()) }
    }

    /// # Safety
    ///
    /// As for [`launch`](Self::launch).
    #[cold]
    #[inline(never)]
    unsafe fn launch_slowly<const N: usize>(
        &self,
        kernel: &Kernel,
        grid: Grid<N>,
        values: &[Value],
    ) -> Result<Event> {
        let launch = Launch::new(kernel, &grid, values).map_err(|problem| kernel.refuse(problem))?;
        self.engine.context.check()?;
        // SAFETY: the caller vouches for the kernel, and so for its program's constructors.
        unsafe {
            kernel.program.construct(self)?;
            launch.enqueue(self, Access::Read)
        }
    }
}

impl<'a> Launch<'a> {
    #[inline(always)]
    pub fn new<const N: usize>(
        kernel: &'a Kernel,
        grid: &Grid<N>,
        values: &'a [Value],
    ) -> Result<Self, LaunchProblem> {
        kernel.check(values)?;
        let shape = grid.resolve(&kernel.groups)?;
        let own_local_bytes =
            u64::from(kernel.fixed_local_bytes).saturating_add(grid.extra_local_bytes() as u64);
        let mut needed = own_local_bytes;
        for (value, parameter) in values.iter().zip(&kernel.parameters) {
            if let Form::Local(bytes) = value.0 {
                place_local(&mut needed, bytes, parameter.alignment);
            }
        }
        if needed > kernel.max_local_bytes.into() {
            return Err(LaunchProblem::LocalMemory { needed, limit: kernel.max_local_bytes });
        }
        Ok(Self {
            kernel,
            values,
            shape,
            own_local_bytes: own_local_bytes as u32,
            local_bytes: needed as u32,
        })
    }

    /// Publishes the launch if it needs nothing but its place in the ring.
    ///
    /// # Safety
    ///
    /// As for [`Queue::launch`].
    #[inline(always)]
    unsafe fn publish_in_order(&self, queue: &Queue) -> Option<Event> {
        let (engine, kernel) = (queue.engine, self.kernel);
        let mut is_in_order = kernel.fits_slot && !self.shape.is_empty() && engine.context.is_usable();
        self.for_each_use(queue, Access::Read, |resource, access| {
            is_in_order = is_in_order && resource.is_in_order(engine, access);
        });
        if !is_in_order {
            return None;
        }
        let mut ring = engine.ring.lock();
        if !ring.is_open(kernel.scratch_per_wave) {
            return None;
        }
        let arguments = ring.next_arguments();
        // SAFETY: the arguments fit in the slot, whose last packet is complete. The ring is open, everything
        // that the launch uses is in order there, and is kept until the mark. The caller vouches for the kernel.
        let (mark, event) = unsafe {
            self.write_arguments(arguments, engine);
            ring.publish(Packet::dispatch(&self.dispatch(arguments.addr().get() as u64)))
        };
        self.for_each_use(queue, Access::Read, |resource, access| {
            resource.note_in_order(engine, mark, access)
        });
        Some(event)
    }

    /// Enqueues the launch, whatever it needs. `code` says how it counts as using its program.
    ///
    /// # Safety
    ///
    /// As for [`Queue::launch`].
    pub unsafe fn enqueue(&self, queue: &Queue, code: Access) -> Result<Event> {
        let (engine, kernel) = (queue.engine, self.kernel);
        let context = engine.context;
        let mut uses = vec![];
        self.for_each_use(queue, code, |resource, access| uses.push((resource.clone(), access)));
        if self.shape.is_empty() {
            // SAFETY: a marker touches nothing.
            return unsafe { Command::new(engine, Work::Marker, uses) }.enqueue();
        }
        if kernel.scratch_per_wave > engine.ring.lock().reserved_scratch() {
            let allocate = || Ok(Scratch::new(context.gpu, kernel.scratch_per_wave)?);
            let scratch = context.allocator.retry_when_short(context, allocate)?;
            engine.ring.lock().reserve_scratch(scratch);
        }

        // SAFETY: the slice has `argument_bytes`.
        let write = |bytes: &mut [u8]| unsafe { self.write_arguments(NonNull::from(bytes).cast(), engine) };
        let work = if kernel.fits_slot {
            let mut arguments = vec![0; kernel.argument_bytes];
            write(&mut arguments);
            Work::Kernel(self.dispatch(0), arguments)
        } else {
            let alignment = kernel.facts().kernarg_align as usize;
            let mut address = 0;
            let staging = queue.stage(kernel.argument_bytes + alignment, |bytes| {
                let padding = bytes.as_ptr().align_offset(alignment);
                address = bytes[padding..].as_ptr().addr() as u64;
                write(&mut bytes[padding..]);
                Ok(())
            })?;
            uses.push((staging, Access::Read));
            Work::Packet(Packet::dispatch(&self.dispatch(address)))
        };
        // SAFETY: the scratch is reserved, the uses are complete, and the caller vouches for the kernel.
        unsafe { Command::new(engine, work, uses) }.enqueue()
    }

    #[inline(always)]
    fn for_each_use(&self, queue: &Queue, code: Access, mut visit: impl FnMut(&Arc<Resource>, Access)) {
        visit(&queue.order, Access::Write);
        visit(&self.kernel.code, code);
        for value in self.values {
            if let Some((resource, access)) = value.resource() {
                visit(resource, access);
            }
        }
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
    unsafe fn write_arguments(&self, arguments: NonNull<u8>, engine: &Engine) {
        let mut local_end = self.own_local_bytes.into();
        for (value, parameter) in self.values.iter().zip(&self.kernel.parameters) {
            // SAFETY: the parameter lies within the arguments, and the value has its size.
            let put = |bytes: &[u8]| unsafe {
                arguments
                    .add(parameter.offset as usize)
                    .copy_from_nonoverlapping(NonNull::from(bytes).cast(), bytes.len());
            };
            match value.0 {
                Form::Bytes(bytes) => put(bytes),
                Form::Pointer(address, _) => put(&address.to_le_bytes()),
                Form::Local(bytes) => {
                    put(&(place_local(&mut local_end, bytes, parameter.alignment) as u32).to_le_bytes())
                }
            }
        }
        let dynamic_local_bytes = self.local_bytes - self.kernel.fixed_local_bytes;
        // SAFETY: `argument_bytes` covers the hidden arguments.
        unsafe { self.kernel.hidden.write(arguments, &self.shape, dynamic_local_bytes, engine) };
    }
}

/// Puts `bytes` of local memory at or behind `end`, moves that on, and returns where they start.
#[inline(always)]
fn place_local(end: &mut u64, bytes: usize, alignment: u32) -> u64 {
    let mask = u64::from(alignment) - 1;
    let start = end.saturating_add(mask) & !mask;
    *end = start.saturating_add(bytes as u64);
    start
}
