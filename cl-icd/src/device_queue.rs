//! Queues on the device. They share a C type with the host's, but take no command from the host.

use std::sync::{Arc, Weak};

use opencl_sys::*;

use crate::abi::{Answer, Out};
use crate::context::Context;
use crate::device::Device;
use crate::handle::{self, Handle, Held, Kind, Object};
use crate::queue::{Queue, Settings};
use crate::status::{Result, require, status};

pub const PREFERRED_BYTES: u32 = cl_core::DeviceQueue::DEFAULT_BYTES;
pub const MAX_BYTES: u32 = 64 << 20;
/// A queue holds nothing between launches, so more would work too.
pub const MAX_QUEUES: u32 = 16;

pub struct DeviceQueue {
    pub settings: Settings,
    pub bytes: u32,
}

impl Kind for DeviceQueue {
    const INVALID: cl_int = CL_INVALID_DEVICE_QUEUE;
}

impl Context {
    pub fn default_queue(&self, device: usize) -> Option<Held<DeviceQueue>> {
        self.default_queues.lock()[device].upgrade()
    }
}

/// A device has one default queue, which a second request for one gets too.
pub fn create(settings: Settings, bytes: Option<u64>) -> Result<Handle<Queue>> {
    let bytes =
        u32::try_from(bytes.unwrap_or(PREFERRED_BYTES.into())).ok().filter(|&bytes| bytes <= MAX_BYTES);
    let (context, device, flags) = (settings.context.clone(), settings.device, settings.flags);
    let mut queue = Object::new(DeviceQueue { settings, bytes: bytes.ok_or(CL_INVALID_VALUE)? });
    if flags & CL_QUEUE_ON_DEVICE_DEFAULT != 0 {
        let default: &mut Weak<_> = &mut context.default_queues.lock()[device];
        queue = default.upgrade().unwrap_or(queue);
        *default = Arc::downgrade(&queue);
    }
    Ok(Handle::from(queue).cast())
}

pub extern "C" fn set_default(
    context: Handle<Context>,
    device: Handle<Device>,
    queue: Handle<DeviceQueue>,
) -> cl_int {
    status(|| {
        let context = context.get()?;
        let (device, queue) = (context.place_of(device)?, queue.get().map_err(|_| CL_INVALID_COMMAND_QUEUE)?);
        require(
            *queue.settings.context == *context && queue.settings.device == device,
            CL_INVALID_COMMAND_QUEUE,
        )?;
        context.default_queues.lock()[device] = Arc::downgrade(&queue.hold());
        Ok(())
    })
}

pub extern "C" fn retain_either(queue: Handle<DeviceQueue>) -> cl_int {
    if queue.get().is_ok() { handle::retain(queue) } else { handle::retain(queue.cast::<Queue>()) }
}

pub extern "C" fn release_either(queue: Handle<DeviceQueue>) -> cl_int {
    if queue.get().is_ok() { handle::release(queue) } else { handle::release(queue.cast::<Queue>()) }
}

pub extern "C" fn info_of_either(
    queue: Handle<DeviceQueue>,
    name: cl_command_queue_info,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    status(|| {
        match (queue.get(), queue.cast::<Queue>().get(), name) {
            (Ok(queue), _, CL_QUEUE_SIZE) => Answer::uint(queue.bytes),
            (Ok(queue), ..) => queue.settings.answer(name, queue.reference_count())?,
            (_, Ok(queue), _) if name != CL_QUEUE_SIZE => {
                queue.settings.answer(name, queue.reference_count())?
            }
            _ => return Err(CL_INVALID_COMMAND_QUEUE),
        }
        .send(room, value, size)
    })
}
