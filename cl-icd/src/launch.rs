//! Setting arguments and launching: the calls that programs make most.

use cl_core::Grid;
use cl_core::opencl::DeviceQueues;
use codeobj::{Access, ArgumentKind};
use opencl_sys::*;

use crate::abi::{In, Out};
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
    // Many programs set every argument before every launch.
    if size == size_of::<cl_mem>()
        && let Ok(known) = kernel.get()
        && let Some(holds) = known.core().buffer_test(index as usize)
        && let Some(Ok(buffer)) = value.cast::<Handle<Buffer>>().read().map(Handle::get)
        && holds(&buffer.core)
    {
        return CL_SUCCESS;
    }
    change_argument(kernel, index, size, value)
}

#[inline(never)]
extern "C" fn change_argument(kernel: Handle<Kernel>, index: cl_uint, size: usize, value: In<u8>) -> cl_int {
    status(|| {
        let (kernel, index) = (kernel.get()?, index as usize);
        // SAFETY: OpenCL forbids other calls on the kernel during this one.
        let core = unsafe { &mut *kernel.core.get() };
        match core.parameter(index).ok_or(CL_INVALID_ARG_INDEX)? {
            (ArgumentKind::GlobalBuffer, _) => {
                require(size == size_of::<cl_mem>(), CL_INVALID_ARG_SIZE)?;
                let handle = value.cast::<Handle<Buffer>>().read().filter(|handle| !handle.is_null());
                let buffer = handle.map(Handle::get).transpose()?;
                require(
                    buffer.is_none_or(|buffer| *buffer.context == *kernel.context && buffer.pipe.is_none()),
                    CL_INVALID_MEM_OBJECT,
                )?;
                core.set_buffer(index, buffer.map(|buffer| &buffer.core));
            }
            (ArgumentKind::ByValue, expected) => {
                require(size == expected, CL_INVALID_ARG_SIZE)?;
                core.set_bytes(index, value.slice(size).ok_or(CL_INVALID_ARG_VALUE)?);
            }
            (ArgumentKind::DynamicSharedPointer, _) => {
                require(value.is_null(), CL_INVALID_ARG_VALUE)?;
                require(size > 0, CL_INVALID_ARG_SIZE)?;
                core.set_local(index, size);
            }
            (ArgumentKind::Pipe, _) => {
                let pipe = object::<Buffer>(size, value)?;
                require(pipe.context == kernel.context && pipe.pipe.is_some(), CL_INVALID_MEM_OBJECT)?;
                core.set_buffer(index, Some(&pipe.core));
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
    let call = match dimensions {
        _ if count != 0 || !list.is_null() || !out.is_null() => range_with_events,
        1 => plain_range::<1>,
        2 => plain_range::<2>,
        3 => plain_range::<3>,
        _ => range_with_events,
    };
    call(queue, kernel, dimensions, offset, size, group, count, list, out)
}

/// A launch that has no events. It has a function to itself, as then its values stay in registers.
#[inline(never)]
extern "C" fn plain_range<const N: usize>(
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
    let launch = || {
        let ((queue, kernel), grid) = (checked(queue, kernel)?, Sizes { offset, size, group }.grid::<N>());
        // SAFETY: the program answers for its kernel, and may not release a buffer that a call is using.
        require(unsafe { queue.core.launch_in_order(kernel.core(), &grid) }.is_some(), CL_INVALID_VALUE)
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
        if let Some(event) = unsafe { queue.core.launch_in_order(kernel.core(), &sizes.grid::<N>()) } {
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
