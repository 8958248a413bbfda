//! Command queues, and what all commands have in common.

use std::ops::Deref;

use cl_core::opencl::{self, Order, QueueOptions};
use opencl_sys::*;

use crate::abi::{Answer, In, Out};
use crate::context::Context;
use crate::device::Device;
use crate::device_info::QUEUE_PROPERTIES;
use crate::device_queue;
use crate::event::{self, Event};
use crate::handle::{Handle, Held, Kind, Object};
use crate::status::{Result, created, require, status};

pub struct Queue {
    pub core: opencl::Queue,
    pub settings: Settings,
}

/// What a queue on the host or on the device was made with.
#[derive(Clone)]
pub struct Settings {
    pub context: Held<Context>,
    /// Its device's place in the context.
    pub device: usize,
    pub flags: cl_command_queue_properties,
    properties: Vec<cl_queue_properties>,
}

impl Deref for Queue {
    type Target = Settings;

    #[inline]
    fn deref(&self) -> &Settings {
        &self.settings
    }
}

impl Settings {
    pub fn answer(&self, name: cl_command_queue_info, reference_count: Answer) -> Result<Answer> {
        Ok(match name {
            CL_QUEUE_CONTEXT => self.context.handle().answer(),
            CL_QUEUE_DEVICE => self.context.devices[self.device].handle().answer(),
            CL_QUEUE_REFERENCE_COUNT => reference_count,
            CL_QUEUE_PROPERTIES => Answer::ulong(self.flags),
            CL_QUEUE_PROPERTIES_ARRAY => Answer::of(&self.properties[..]),
            CL_QUEUE_DEVICE_DEFAULT => self
                .context
                .default_queue(self.device)
                .map(|queue| queue.handle())
                .unwrap_or_default()
                .answer(),
            _ => return Err(CL_INVALID_VALUE),
        })
    }
}

impl Kind for Queue {
    const INVALID: cl_int = CL_INVALID_COMMAND_QUEUE;
}

/// The last three arguments of a command: its wait list, and where its event goes.
pub struct Events(pub cl_uint, pub In<Handle<Event>>, pub Out<Handle<Event>>);

impl Object<Queue> {
    /// Checks the wait list, has `enqueue` make the command, and gives out its event.
    pub fn command(
        &self,
        command_type: cl_command_type,
        Events(count, list, out): Events,
        enqueue: impl FnOnce(&[&opencl::Event]) -> cl_core::Result<opencl::Event>,
    ) -> Result {
        let mut waits = Vec::new();
        for event in list.list(count).ok_or(CL_INVALID_EVENT_WAIT_LIST)? {
            let event = event.get().map_err(|_| CL_INVALID_EVENT_WAIT_LIST)?;
            require(event.context == self.context, CL_INVALID_CONTEXT)?;
            waits.push(&event.core);
        }
        let event = enqueue(&waits).map_err(|error| self.context.report(error))?;
        self.give_out(command_type, event, &out);
        Ok(())
    }

    #[inline(always)]
    pub fn give_out(
        &self,
        command_type: cl_command_type,
        event: impl Into<opencl::Event>,
        out: &Out<Handle<Event>>,
    ) {
        if !out.is_null() {
            out.set(Event::of_command(self, command_type, event.into()));
        }
    }
}

fn new(
    context: Handle<Context>,
    device: Handle<Device>,
    properties: &[cl_queue_properties],
    flags_and_size: impl FnOnce() -> Result<(u64, Option<u64>)>,
) -> Result<Handle<Queue>> {
    let context = context.get()?;
    let (device, (flags, size)) = (context.place_of(device)?, flags_and_size()?);
    let settings = Settings { context: context.hold(), device, flags, properties: properties.into() };
    let on_device = CL_QUEUE_ON_DEVICE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
    if flags & !(CL_QUEUE_ON_DEVICE_DEFAULT | CL_QUEUE_PROFILING_ENABLE) == on_device {
        return device_queue::create(settings, size);
    }
    require(flags & !QUEUE_PROPERTIES == 0 && size.is_none(), CL_INVALID_VALUE)?;
    let order =
        if flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE != 0 { Order::OutOfOrder } else { Order::InOrder };
    let options = QueueOptions { order, is_profiled: flags & CL_QUEUE_PROFILING_ENABLE != 0 };
    let core = opencl::Queue::new(&context.core, device, options).map_err(|error| context.report(error))?;
    Ok(Handle::new(Queue { core, settings }))
}

pub extern "C" fn create(
    context: Handle<Context>,
    device: Handle<Device>,
    flags: cl_command_queue_properties,
    code: Out<cl_int>,
) -> Handle<Queue> {
    let checked = || require(flags & !QUEUE_PROPERTIES == 0, CL_INVALID_VALUE).map(|()| (flags, None));
    created(code, || new(context, device, &[], checked))
}

pub extern "C" fn create_with_properties(
    context: Handle<Context>,
    device: Handle<Device>,
    properties: In<cl_queue_properties>,
    code: Out<cl_int>,
) -> Handle<Queue> {
    let properties = properties.terminated(2);
    let flags_and_size = || {
        let [mut flags, mut size] = [None; 2];
        for &[name, value] in properties.as_chunks().0 {
            let given = match u32::try_from(name) {
                Ok(CL_QUEUE_PROPERTIES) => &mut flags,
                Ok(CL_QUEUE_SIZE) => &mut size,
                _ => return Err(CL_INVALID_VALUE),
            };
            require(given.replace(value).is_none(), CL_INVALID_VALUE)?;
        }
        Ok((flags.unwrap_or(0), size))
    };
    created(code, || new(context, device, properties, flags_and_size))
}

/// Commands are submitted as they are enqueued.
pub extern "C" fn flush(queue: Handle<Queue>) -> cl_int {
    status(|| queue.get().map(drop))
}

pub extern "C" fn finish(queue: Handle<Queue>) -> cl_int {
    status(|| queue.get().and_then(|queue| queue.core.finish().map_err(|error| queue.context.report(error))))
}

pub extern "C" fn marker_with_list(
    queue: Handle<Queue>,
    count: cl_uint,
    list: In<Handle<Event>>,
    out: Out<Handle<Event>>,
) -> cl_int {
    status(|| {
        queue.get().and_then(|queue| {
            queue.command(CL_COMMAND_MARKER, Events(count, list, out), |waits| queue.core.marker(waits))
        })
    })
}

pub extern "C" fn barrier_with_list(
    queue: Handle<Queue>,
    count: cl_uint,
    list: In<Handle<Event>>,
    out: Out<Handle<Event>>,
) -> cl_int {
    status(|| {
        queue.get().and_then(|queue| {
            queue.command(CL_COMMAND_BARRIER, Events(count, list, out), |waits| queue.core.barrier(waits))
        })
    })
}

pub extern "C" fn marker(queue: Handle<Queue>, out: Out<Handle<Event>>) -> cl_int {
    status(|| {
        let queue = queue.get()?;
        require(!out.is_null(), CL_INVALID_VALUE)?;
        let event = queue.core.marker(&[]).map_err(|error| queue.context.report(error))?;
        queue.give_out(CL_COMMAND_MARKER, event, &out);
        Ok(())
    })
}

pub extern "C" fn barrier(queue: Handle<Queue>) -> cl_int {
    status(|| {
        queue
            .get()
            .and_then(|queue| queue.core.barrier(&[]).map(drop).map_err(|error| queue.context.report(error)))
    })
}

pub extern "C" fn wait_for_events(queue: Handle<Queue>, count: cl_uint, list: In<Handle<Event>>) -> cl_int {
    status(|| {
        let (queue, events) = (queue.get()?, event::of_one_context(count, list)?);
        require(events[0].context == queue.context, CL_INVALID_CONTEXT)?;
        let waits: Vec<_> = events.iter().map(|event| &event.core).collect();
        queue.core.barrier(&waits).map(drop).map_err(|error| queue.context.report(error))
    })
}
