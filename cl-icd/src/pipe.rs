//! Pipes, which are memory objects that only kernels touch.

use cl_core::opencl::Memory;
use opencl_sys::*;

use crate::abi::{Answer, In, Out};
use crate::buffer::Buffer;
use crate::context::Context;
use crate::device_info::max_allocation;
use crate::handle::Handle;
use crate::status::{created, require, status};

pub const MAX_PACKET_BYTES: u32 = 64 << 10;
const FLAGS: cl_mem_flags = CL_MEM_READ_WRITE | CL_MEM_HOST_NO_ACCESS;

#[derive(Clone, Copy)]
pub struct Pipe {
    packet_bytes: u32,
    capacity: u32,
}

pub extern "C" fn create(
    context: Handle<Context>,
    flags: cl_mem_flags,
    packet_bytes: cl_uint,
    capacity: cl_uint,
    properties: In<isize>,
    code: Out<cl_int>,
) -> Handle<Buffer> {
    created(code, || {
        let context = context.get()?;
        require(flags & !FLAGS == 0 && properties.is_null(), CL_INVALID_VALUE)?;
        let (size, header) = ockl::pipe::empty(packet_bytes as usize, capacity as usize)
            .filter(|_| (1..=MAX_PACKET_BYTES).contains(&packet_bytes))
            .ok_or(CL_INVALID_PIPE_SIZE)?;
        require(
            context.devices.iter().any(|device| size <= max_allocation(device)),
            CL_MEM_OBJECT_ALLOCATION_FAILURE,
        )?;
        let core =
            Memory::new(&context.core, size, false, Some(&header)).map_err(|error| context.report(error))?;
        let flags = if flags == 0 { FLAGS } else { flags };
        Ok(Handle::new(Buffer {
            pipe: Some(Pipe { packet_bytes, capacity }),
            ..Buffer::plain(core, context, flags)
        }))
    })
}

pub extern "C" fn info(
    pipe: Handle<Buffer>,
    name: cl_pipe_info,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    status(|| {
        let pipe = pipe.get()?.pipe.ok_or(CL_INVALID_MEM_OBJECT)?;
        match name {
            CL_PIPE_PACKET_SIZE => Answer::uint(pipe.packet_bytes),
            CL_PIPE_MAX_PACKETS => Answer::uint(pipe.capacity),
            CL_PIPE_PROPERTIES => Answer(Vec::new()),
            _ => return Err(CL_INVALID_VALUE),
        }
        .send(room, value, size)
    })
}
