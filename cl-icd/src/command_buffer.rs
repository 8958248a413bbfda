//! `cl_khr_command_buffer`. Each call that records is the call that enqueues, on a queue that records.

use std::ffi::c_void;
use std::ptr::NonNull;
use std::sync::OnceLock;

use cl_core::opencl::CommandList;
use kfd::Mutex;
use ockl::Capability;
use opencl_sys::*;

use crate::abi::{Answer, In, Out};
use crate::buffer::Buffer;
use crate::event::Event;
use crate::handle::{self, Handle, Held, Kind, Object};
use crate::image::Image;
use crate::kernel::Kernel;
use crate::queue::{Events, Queue};
use crate::status::{Result, created, require, status};
use crate::{image_transfer, launch, svm, transfer};

pub const EXTENSION: Capability = Capability { name: "cl_khr_command_buffer", version: [0, 9, 8] };

pub struct CommandBuffer {
    queue: Held<Queue>,
    properties: Vec<cl_command_buffer_properties_khr>,
    /// Where commands go until the list is made, and how many have gone there.
    recording: Mutex<(Held<Queue>, cl_sync_point_khr)>,
    list: OnceLock<CommandList>,
}

impl Kind for CommandBuffer {
    const INVALID: cl_int = CL_INVALID_COMMAND_BUFFER_KHR;
}

extern "C" fn create(
    count: cl_uint,
    queues: In<Handle<Queue>>,
    properties: In<cl_command_buffer_properties_khr>,
    code: Out<cl_int>,
) -> Handle<CommandBuffer> {
    created(code, || {
        let queue = queues.read().filter(|_| count == 1).ok_or(CL_INVALID_VALUE)?.get()?;
        let (properties, known_flags) = (
            properties.terminated(2),
            CL_COMMAND_BUFFER_SIMULTANEOUS_USE_KHR | CL_COMMAND_BUFFER_MUTABLE_KHR,
        );
        match *properties {
            [] | [0] | [CL_COMMAND_BUFFER_FLAGS_KHR, 0, 0] => {}
            // These are of extensions that build on this one.
            [CL_COMMAND_BUFFER_FLAGS_KHR, flags, 0] if flags & !known_flags == 0 => {
                return Err(CL_INVALID_PROPERTY);
            }
            _ => return Err(CL_INVALID_VALUE),
        }
        let recording = Object::new(Queue { core: queue.core.recording(), settings: queue.settings.clone() });
        let (queue, recording) = (queue.hold(), Mutex::new((recording, 0)));
        Ok(Handle::new(CommandBuffer {
            queue,
            properties: properties.into(),
            recording,
            list: OnceLock::new(),
        }))
    })
}

extern "C" fn finalize(buffer: Handle<CommandBuffer>) -> cl_int {
    status(|| {
        let buffer = buffer.get()?;
        let (queue, _) = &*buffer.recording.lock();
        require(buffer.list.get().is_none(), CL_INVALID_OPERATION)?;
        let list = queue.core.take_list().map_err(|error| queue.context.report(error))?;
        buffer.list.set(list).map_err(|_| CL_INVALID_OPERATION)
    })
}

extern "C" fn enqueue(
    queue_count: cl_uint,
    queues: In<Handle<Queue>>,
    buffer: Handle<CommandBuffer>,
    count: cl_uint,
    list: In<Handle<Event>>,
    out: Out<Handle<Event>>,
) -> cl_int {
    status(|| {
        let buffer = buffer.get()?;
        let commands = buffer.list.get().ok_or(CL_INVALID_OPERATION)?;
        let queue = match queues.list(queue_count) {
            Some([]) => &*buffer.queue,
            Some([other]) => other.get()?,
            _ => return Err(CL_INVALID_VALUE),
        };
        require(queue.context == buffer.queue.context, CL_INVALID_CONTEXT)?;
        require(queue.device == buffer.queue.device, CL_INVALID_DEVICE)?;
        queue.command(CL_COMMAND_COMMAND_BUFFER_KHR, Events(count, list, out), |waits| {
            queue.core.replay(commands, waits)
        })
    })
}

extern "C" fn info(
    buffer: Handle<CommandBuffer>,
    name: cl_command_buffer_info_khr,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    status(|| {
        let buffer = buffer.get()?;
        match name {
            CL_COMMAND_BUFFER_QUEUES_KHR => buffer.queue.handle().answer(),
            CL_COMMAND_BUFFER_NUM_QUEUES_KHR => Answer::uint(1),
            CL_COMMAND_BUFFER_REFERENCE_COUNT_KHR => buffer.reference_count(),
            CL_COMMAND_BUFFER_STATE_KHR if buffer.list.get().is_some() => {
                Answer::uint(CL_COMMAND_BUFFER_STATE_EXECUTABLE_KHR)
            }
            CL_COMMAND_BUFFER_STATE_KHR => Answer::uint(CL_COMMAND_BUFFER_STATE_RECORDING_KHR),
            CL_COMMAND_BUFFER_PROPERTIES_ARRAY_KHR => Answer::of(&buffer.properties[..]),
            CL_COMMAND_BUFFER_CONTEXT_KHR => buffer.queue.context.handle().answer(),
            _ => return Err(CL_INVALID_VALUE),
        }
        .send(room, value, size)
    })
}

/// The last four arguments of a call that records.
struct SyncPoints(cl_uint, In<cl_sync_point_khr>, Out<cl_sync_point_khr>, Out<usize>);

/// Checks what all such calls share, and has `enqueue` make the command. A list runs in order, which meets any
/// synchronisation point.
fn record(
    (buffer, queue, properties): (Handle<CommandBuffer>, Handle<Queue>, In<cl_command_properties_khr>),
    SyncPoints(count, list, out, mutable_handle): SyncPoints,
    enqueue: impl FnOnce(Handle<Queue>) -> cl_int,
) -> Result {
    let buffer = buffer.get()?;
    let (recording, recorded) = &mut *buffer.recording.lock();
    require(queue.is_null(), CL_INVALID_COMMAND_QUEUE)?;
    require(buffer.list.get().is_none(), CL_INVALID_OPERATION)?;
    require(properties.terminated(2).len() <= 1 && mutable_handle.is_null(), CL_INVALID_VALUE)?;
    let is_known = |points: &[_]| points.iter().all(|point| (1..=*recorded).contains(point));
    require(list.list(count).is_some_and(is_known), CL_INVALID_SYNC_POINT_WAIT_LIST_KHR)?;
    let code = enqueue(recording.handle());
    require(code == CL_SUCCESS, code)?;
    *recorded += 1;
    out.set(*recorded);
    Ok(())
}

extern "C" fn barrier(_: Handle<Queue>, _: cl_uint, _: In<Handle<Event>>, _: Out<Handle<Event>>) -> cl_int {
    CL_SUCCESS
}

/// Other memory would need the host's help at each replay.
extern "C" fn copy_shared(
    queue: Handle<Queue>,
    to: Option<NonNull<u8>>,
    from: Option<NonNull<u8>>,
    size: usize,
    count: cl_uint,
    list: In<Handle<Event>>,
    out: Out<Handle<Event>>,
) -> cl_int {
    let is_shared = |pointer: NonNull<u8>| {
        queue.get().is_ok_and(|queue| queue.context.shared.find(pointer.addr().get()).is_some())
    };
    if to.is_some_and(is_shared) && from.is_some_and(is_shared) {
        svm::copy(queue, CL_FALSE, to, from, size, count, list, out)
    } else {
        CL_INVALID_VALUE
    }
}

type Sizes = In<usize>;
type Triple = In<[usize; 3]>;

/// Makes `entry_point`, with a call that records for each call that enqueues and its own arguments.
macro_rules! entry_points {
    ($($name:literal => $enqueue:path, ($($argument:ident: $type:ty),*);)*) => {
        /// The extension's function of this name.
        pub fn entry_point(name: &[u8]) -> Option<*mut c_void> {
            Some(match name {
                b"clCreateCommandBufferKHR" => create as _,
                b"clFinalizeCommandBufferKHR" => finalize as _,
                b"clRetainCommandBufferKHR" => handle::retain::<CommandBuffer> as _,
                b"clReleaseCommandBufferKHR" => handle::release::<CommandBuffer> as _,
                b"clEnqueueCommandBufferKHR" => enqueue as _,
                b"clGetCommandBufferInfoKHR" => info as _,
                $($name => {
                    extern "C" fn command(
                        buffer: Handle<CommandBuffer>,
                        queue: Handle<Queue>,
                        properties: In<cl_command_properties_khr>,
                        $($argument: $type,)*
                        count: cl_uint,
                        list: In<cl_sync_point_khr>,
                        out: Out<cl_sync_point_khr>,
                        mutable_handle: Out<usize>,
                    ) -> cl_int {
                        let enqueue = |queue| $enqueue(queue, $($argument,)* 0, In::NULL, Out::NULL);
                        status(|| record((buffer, queue, properties), SyncPoints(count, list, out, mutable_handle), enqueue))
                    }
                    command as _
                })*
                _ => return None,
            })
        }
    };
}

entry_points! {
    b"clCommandBarrierWithWaitListKHR" => barrier, ();
    b"clCommandNDRangeKernelKHR" => launch::range,
        (kernel: Handle<Kernel>, dimensions: cl_uint, offset: Sizes, size: Sizes, group: Sizes);
    b"clCommandCopyBufferKHR" => transfer::copy,
        (from: Handle<Buffer>, to: Handle<Buffer>, from_offset: usize, to_offset: usize, size: usize);
    b"clCommandCopyBufferRectKHR" => transfer::copy_rectangle,
        (from: Handle<Buffer>, to: Handle<Buffer>, from_origin: Triple, to_origin: Triple, region: Triple,
         from_row_pitch: usize, from_slice_pitch: usize, to_row_pitch: usize, to_slice_pitch: usize);
    b"clCommandFillBufferKHR" => transfer::fill,
        (to: Handle<Buffer>, pattern: In<u8>, period: usize, offset: usize, size: usize);
    b"clCommandCopyImageKHR" => image_transfer::copy,
        (from: Handle<Image>, to: Handle<Image>, from_origin: Sizes, to_origin: Sizes, region: Triple);
    b"clCommandCopyImageToBufferKHR" => image_transfer::copy_to_buffer,
        (from: Handle<Image>, to: Handle<Buffer>, origin: Sizes, region: Triple, offset: usize);
    b"clCommandCopyBufferToImageKHR" => image_transfer::copy_from_buffer,
        (from: Handle<Buffer>, to: Handle<Image>, offset: usize, origin: Sizes, region: Triple);
    b"clCommandFillImageKHR" => image_transfer::fill, (to: Handle<Image>, color: In<u32>, origin: Sizes, region: Triple);
    b"clCommandSVMMemcpyKHR" => copy_shared, (to: Option<NonNull<u8>>, from: Option<NonNull<u8>>, size: usize);
    b"clCommandSVMMemFillKHR" => svm::fill, (address: usize, pattern: In<u8>, period: usize, size: usize);
}
