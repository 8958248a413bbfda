//! Setting arguments and launching: the calls that programs make most.

use std::hint::{black_box, cold_path};

use cl_core::Grid;
use cl_core::opencl::DeviceQueues;
use codeobj::{Access, ArgumentKind};
use opencl_sys::*;

use crate::abi::{In, Out};
use crate::bound::Bound;
use crate::buffer::Buffer;
use crate::context::Context;
use crate::device_queue::{self, DeviceQueue};
use crate::event::Event;
use crate::handle::{Handle, Kind, Object};
use crate::image::Image;
use crate::kernel::Kernel;
use crate::queue::{Events, Queue};
use crate::sampler::Sampler;
use crate::status::{Result, guard, require, status};

pub extern "C" fn set_argument(kernel: Handle<Kernel>, index: cl_uint, size: usize, value: In<u8>) -> cl_int {
    let Ok(kernel) = kernel.get() else {
        cold_path();
        return CL_INVALID_KERNEL;
    };
    if let Some(bound) = kernel.bound(index as usize)
        && size == size_of::<cl_mem>()
        && let Some(buffer) = value.cast().read()
        && bound.is(buffer)
    {
        return CL_SUCCESS;
    }
    cold_path();
    change_argument(kernel, index as usize, size, value)
}

/// The usual kinds of argument have a function each, as then their values stay in registers.
#[inline(never)]
extern "C" fn change_argument(kernel: &Object<Kernel>, index: usize, size: usize, value: In<u8>) -> cl_int {
    match kernel.core().parameter(index) {
        Some((ArgumentKind::GlobalBuffer, _)) if size == size_of::<cl_mem>() => {
            set_buffer(kernel, index, value.cast().read().unwrap_or_default())
        }
        Some((ArgumentKind::ByValue, expected)) if size == expected => set_value(kernel, index, size, value),
        _ => set_other(kernel, index, size, value),
    }
}

/// The body of a call that sets an argument.
#[inline(always)]
fn changing(
    kernel: &Kernel,
    index: usize,
    bound: Bound,
    set: impl FnOnce(&mut cl_core::opencl::Kernel) -> Result,
) -> cl_int {
    // SAFETY: only those calls come here.
    status(|| unsafe { kernel.change(index, bound, set) })
}

#[inline(never)]
extern "C" fn set_buffer(kernel: &Object<Kernel>, index: usize, handle: Handle<Buffer>) -> cl_int {
    changing(kernel, index, Bound::to(handle), |core| {
        if handle.is_null() {
            core.set_address(index, 0);
        } else {
            let buffer = handle.get()?;
            require(*buffer.context == *kernel.context && buffer.pipe.is_none(), CL_INVALID_MEM_OBJECT)?;
            core.set_buffer(index, &buffer.core);
        }
        Ok(())
    })
}

#[inline(never)]
extern "C" fn set_value(kernel: &Object<Kernel>, index: usize, size: usize, value: In<u8>) -> cl_int {
    changing(kernel, index, Bound::default(), |core| {
        value.slice(size).map(|bytes| core.set_bytes(index, bytes)).ok_or(CL_INVALID_ARG_VALUE)
    })
}

#[inline(never)]
extern "C" fn set_other(kernel: &Object<Kernel>, index: usize, size: usize, value: In<u8>) -> cl_int {
    changing(kernel, index, Bound::default(), |core| {
        match core.parameter(index).ok_or(CL_INVALID_ARG_INDEX)? {
            (ArgumentKind::GlobalBuffer | ArgumentKind::ByValue, _) => return Err(CL_INVALID_ARG_SIZE),
            (ArgumentKind::DynamicSharedPointer, _) => {
                require(value.is_null(), CL_INVALID_ARG_VALUE)?;
                require(size > 0, CL_INVALID_ARG_SIZE)?;
                core.set_local(index, size);
            }
            (ArgumentKind::Pipe, _) => {
                let pipe = object::<Buffer>(size, value)?;
                require(pipe.context == kernel.context && pipe.pipe.is_some(), CL_INVALID_MEM_OBJECT)?;
                core.set_buffer(index, &pipe.core);
            }
            (ArgumentKind::Queue, _) => {
                let queue = object::<DeviceQueue>(size, value)?;
                require(queue.settings.context == kernel.context, CL_INVALID_DEVICE_QUEUE)?;
                kernel.queue_bytes.lock().insert(index, queue.bytes);
                core.set_address(index, queue.handle().address() as u64);
            }
            (ArgumentKind::Image, _) => set_image(&kernel.context, core, index, object(size, value)?)?,
            (ArgumentKind::Sampler, _) => {
                require(size != size_of::<cl_sampler>() || !value.is_null(), CL_INVALID_SAMPLER)?;
                let sampler = object::<Sampler>(size, value)?;
                require(sampler.context == kernel.context, CL_INVALID_SAMPLER)?;
                core.set_sampler(index, &sampler.core);
            }
        }
        Ok(())
    })
}

/// The object of an argument that cannot be null.
fn object<'a, T: Kind>(size: usize, value: In<u8>) -> Result<&'a Object<T>> {
    require(size == size_of::<Handle<T>>(), CL_INVALID_ARG_SIZE)?;
    value.cast::<Handle<T>>().read().ok_or(CL_INVALID_ARG_VALUE)?.get()
}

#[inline(never)]
fn set_image(
    context: &Object<Context>,
    core: &mut cl_core::opencl::Kernel,
    index: usize,
    image: &Object<Image>,
) -> Result {
    let facts = &core.facts().arguments[index];
    require(*image.memory.context == *context && image.suits(facts), CL_INVALID_MEM_OBJECT)?;
    let forbidden = match facts.access {
        Some(Access::ReadOnly) => CL_MEM_WRITE_ONLY,
        Some(Access::WriteOnly) => CL_MEM_READ_ONLY,
        Some(Access::ReadWrite) | None => CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY,
    };
    require(image.memory.flags & forbidden == 0, CL_INVALID_ARG_VALUE)?;
    core.set_image(index, &image.core);
    Ok(())
}

pub extern "C" fn range(
    queue: Handle<Queue>,
    kernel: Handle<Kernel>,
    dimensions: cl_uint,
    offset: In<usize>,
    size: In<usize>,
    group: In<usize>,
    count: cl_uint,
    list: In<Handle<Event>>,
    out: Out<Handle<Event>>,
) -> cl_int {
    if dimensions == 1 && offset.is_null() && count == 0 && list.is_null() && out.is_null() {
        return plain_range::<1, false>(queue, kernel, dimensions, offset, size, group, count, list, out);
    }
    cold_path();
    other_range(queue, kernel, dimensions, offset, size, group, count, list, out)
}

#[inline(never)]
extern "C" fn other_range(
    queue: Handle<Queue>,
    kernel: Handle<Kernel>,
    dimensions: cl_uint,
    offset: In<usize>,
    size: In<usize>,
    group: In<usize>,
    count: cl_uint,
    list: In<Handle<Event>>,
    out: Out<Handle<Event>>,
) -> cl_int {
    let call = match dimensions {
        _ if count != 0 || !list.is_null() || !out.is_null() => range_with_events,
        1 => plain_range::<1, true>,
        2 => plain_range::<2, true>,
        3 => plain_range::<3, true>,
        _ => range_with_events,
    };
    // Through a pointer, each stays a function of its own.
    black_box(call)(queue, kernel, dimensions, offset, size, group, count, list, out)
}

/// A launch that has no events. It shares a function with no other, as then its values stay in registers.
#[inline(always)]
extern "C" fn plain_range<const N: usize, const MAY_HAVE_OFFSET: bool>(
    queue: Handle<Queue>,
    kernel: Handle<Kernel>,
    _: cl_uint,
    offset: In<usize>,
    size: In<usize>,
    group: In<usize>,
    _: cl_uint,
    _: In<Handle<Event>>,
    _: Out<Handle<Event>>,
) -> cl_int {
    let offset = if MAY_HAVE_OFFSET { offset } else { In::NULL };
    let launch = || {
        let ((queue, kernel), grid) = (checked(queue, kernel)?, Sizes { offset, size, group }.grid::<N>());
        // SAFETY: the program answers for its kernel, and may not release a buffer that a call is using.
        unsafe { queue.core.launch_in_order(kernel.core(), &grid, |_| ()) }.ok_or(CL_INVALID_VALUE)
    };
    match guard(launch) {
        Ok(()) => CL_SUCCESS,
        Err(_) => range_with_events(queue, kernel, N as u32, offset, size, group, 0, In::NULL, Out::NULL),
    }
}

#[inline(never)]
extern "C" fn range_with_events(
    queue: Handle<Queue>,
    kernel: Handle<Kernel>,
    dimensions: cl_uint,
    offset: In<usize>,
    size: In<usize>,
    group: In<usize>,
    count: cl_uint,
    list: In<Handle<Event>>,
    out: Out<Handle<Event>>,
) -> cl_int {
    status(|| {
        let (queue, kernel) = checked(queue, kernel)?;
        let (sizes, events) = (Sizes { offset, size, group }, Events(count, list, out));
        match dimensions {
            1 => launch::<1>(queue, kernel, sizes, events),
            2 => launch::<2>(queue, kernel, sizes, events),
            3 => launch::<3>(queue, kernel, sizes, events),
            _ => Err(CL_INVALID_WORK_DIMENSION),
        }
    })
}

pub extern "C" fn task(
    queue: Handle<Queue>,
    kernel: Handle<Kernel>,
    count: cl_uint,
    list: In<Handle<Event>>,
    out: Out<Handle<Event>>,
) -> cl_int {
    status(|| {
        let (queue, kernel) = checked(queue, kernel)?;
        launch_slowly(CL_COMMAND_TASK, queue, kernel, &Grid::new([1]).group([1]), Events(count, list, out))
    })
}

#[inline(always)]
fn checked<'a>(queue: Handle<Queue>, kernel: Handle<Kernel>) -> Result<(&'a Object<Queue>, &'a Kernel)> {
    let (queue, kernel) = (queue.get()?, kernel.get()?);
    require(*queue.context == *kernel.context, CL_INVALID_CONTEXT)?;
    Ok((queue, kernel))
}

#[derive(Clone, Copy)]
struct Sizes {
    offset: In<usize>,
    size: In<usize>,
    group: In<usize>,
}

impl Sizes {
    #[inline(always)]
    fn grid<const N: usize>(self) -> Grid<N> {
        let read = |sizes: In<usize>| sizes.cast::<[usize; N]>().read();
        let grid = Grid::new(read(self.size).unwrap_or([0; N])).offset(read(self.offset).unwrap_or([0; N]));
        read(self.group).map_or(grid, |group| grid.group(group))
    }
}

#[inline(always)]
fn launch<const N: usize>(queue: &Object<Queue>, kernel: &Kernel, sizes: Sizes, events: Events) -> Result {
    if events.0 == 0 && events.1.is_null() && !events.2.is_null() {
        let queued = queue.core.now();
        // SAFETY: as in `plain_range`.
        let event = unsafe { queue.core.launch_in_order(kernel.core(), &sizes.grid::<N>(), Clone::clone) };
        if let Some(event) = event {
            queue.give_out(CL_COMMAND_NDRANGE_KERNEL, cl_core::opencl::Event::new(queued, event), &events.2);
            return Ok(());
        }
    }
    launch_slowly(CL_COMMAND_NDRANGE_KERNEL, queue, kernel, &sizes.grid::<N>(), events)
}

#[inline(never)]
fn launch_slowly<const N: usize>(
    command_type: cl_command_type,
    queue: &Object<Queue>,
    kernel: &Kernel,
    grid: &Grid<N>,
    events: Events,
) -> Result {
    kernel.core().on(queue.device).ok_or(CL_INVALID_PROGRAM_EXECUTABLE)?;
    let device_queues = || {
        let default = queue.context.default_queue(queue.device);
        let bytes = kernel
            .queue_bytes
            .lock()
            .values()
            .chain(default.as_ref().map(|queue| &queue.bytes))
            .fold(0, |sum, bytes| device_queue::MAX_BYTES.min(sum + bytes));
        DeviceQueues { bytes, default: default.map_or(0, |queue| queue.handle().address() as u64) }
    };
    // SAFETY: the program answers for its kernel.
    queue.command(command_type, events, |waits| unsafe {
        queue.core.launch(kernel.core(), grid, device_queues, waits)
    })
}
