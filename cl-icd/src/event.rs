//! Events, user events, callbacks and profiling.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicI32, Ordering};

use cl_core::UserEvent;
use cl_core::opencl::{self, Status, Times};
use kfd::Mutex;
use opencl_sys::*;

use crate::abi::{Answer, In, Out, UserData};
use crate::context::Context;
use crate::handle::{Handle, Held, Kind, Object};
use crate::queue::Queue;
use crate::status::{Result, code_of, created, require, status};

pub struct Event {
    pub core: opencl::Event,
    pub context: Held<Context>,
    origin: Origin,
}

enum Origin {
    Command { queue: Held<Queue>, command_type: cl_command_type, times: OnceLock<Times> },
    User { unset: Mutex<Option<UserEvent>>, given: AtomicI32 },
}

impl Kind for Event {
    const INVALID: cl_int = CL_INVALID_EVENT;
}

impl Event {
    pub fn of_command(
        queue: &Object<Queue>,
        command_type: cl_command_type,
        core: opencl::Event,
    ) -> Handle<Self> {
        let origin = Origin::Command { queue: queue.hold(), command_type, times: OnceLock::new() };
        Handle::new(Self { core, context: queue.context.clone(), origin })
    }

    fn execution_status(&self) -> cl_int {
        match (self.core.status(), &self.origin) {
            (Status::Queued, Origin::User { .. }) | (Status::Submitted, _) => CL_SUBMITTED,
            (Status::Queued, _) => CL_QUEUED,
            (Status::Complete, _) => CL_COMPLETE,
            (Status::Failed(_), Origin::User { given, .. }) if given.load(Ordering::Relaxed) < 0 => {
                given.load(Ordering::Relaxed)
            }
            (Status::Failed(error), _) => code_of(&error),
        }
    }
}

/// The events of a list that must not be empty.
pub fn of_one_context<'a>(count: cl_uint, list: In<Handle<Event>>) -> Result<Vec<&'a Object<Event>>> {
    let list = list.list(count).filter(|_| count > 0).ok_or(CL_INVALID_VALUE)?;
    let events = list.iter().map(|event| event.get()).collect::<Result<Vec<_>>>()?;
    require(events.iter().all(|event| event.context == events[0].context), CL_INVALID_CONTEXT)?;
    Ok(events)
}

pub extern "C" fn wait(count: cl_uint, list: In<Handle<Event>>) -> cl_int {
    status(|| {
        let mut outcome = Ok(());
        for event in of_one_context(count, list)? {
            if let Err(error) = event.core.completion().wait() {
                event.context.report(error);
                outcome = Err(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
            }
        }
        outcome
    })
}

pub extern "C" fn info(
    event: Handle<Event>,
    name: cl_event_info,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    status(|| {
        let event = event.get()?;
        let (queue, command_type) = match &event.origin {
            Origin::Command { queue, command_type, .. } => (queue.handle(), *command_type),
            Origin::User { .. } => (Handle::default(), CL_COMMAND_USER),
        };
        match name {
            CL_EVENT_COMMAND_QUEUE => queue.answer(),
            CL_EVENT_CONTEXT => event.context.handle().answer(),
            CL_EVENT_COMMAND_TYPE => Answer::uint(command_type),
            CL_EVENT_COMMAND_EXECUTION_STATUS => Answer::of(&event.execution_status()),
            CL_EVENT_REFERENCE_COUNT => event.reference_count(),
            _ => return Err(CL_INVALID_VALUE),
        }
        .send(room, value, size)
    })
}

pub extern "C" fn profiling_info(
    event: Handle<Event>,
    name: cl_profiling_info,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    status(|| {
        let event = event.get()?;
        let Origin::Command { queue, times, .. } = &event.origin else {
            return Err(CL_PROFILING_INFO_NOT_AVAILABLE);
        };
        require(queue.flags & CL_QUEUE_PROFILING_ENABLE != 0, CL_PROFILING_INFO_NOT_AVAILABLE)?;
        let pick: fn(&Times) -> _ = match name {
            CL_PROFILING_COMMAND_QUEUED | CL_PROFILING_COMMAND_SUBMIT => |times| times.queued,
            CL_PROFILING_COMMAND_START => |times| times.start,
            CL_PROFILING_COMMAND_END => |times| times.end,
            CL_PROFILING_COMMAND_COMPLETE => |times| times.complete,
            _ => return Err(CL_INVALID_VALUE),
        };
        require(event.execution_status() == CL_COMPLETE, CL_PROFILING_INFO_NOT_AVAILABLE)?;
        let found = event.core.times().map_err(|error| event.context.report(error))?;
        Answer::ulong(pick(times.get_or_init(|| found)).as_nanos() as u64).send(room, value, size)
    })
}

pub extern "C" fn create_user(context: Handle<Context>, code: Out<cl_int>) -> Handle<Event> {
    created(code, || {
        let context = context.get()?.hold();
        let user = context.devices[0].core.gpu.user_event();
        let core = user.event().clone().into();
        let origin = Origin::User { unset: Mutex::new(Some(user)), given: AtomicI32::new(CL_SUBMITTED) };
        Ok(Handle::new(Event { core, context, origin }))
    })
}

pub extern "C" fn set_user_status(event: Handle<Event>, new: cl_int) -> cl_int {
    status(|| {
        let Origin::User { unset, given } = &event.get()?.origin else { return Err(CL_INVALID_EVENT) };
        require(new <= CL_COMPLETE, CL_INVALID_VALUE)?;
        let user = unset.lock().take().ok_or(CL_INVALID_OPERATION)?;
        // Setting the event publishes this.
        given.store(new, Ordering::Relaxed);
        if new == CL_COMPLETE {
            user.complete()
        } else {
            user.cancel()
        };
        Ok(())
    })
}

/// A state that has not been reached yet is reported when the command is over, as OpenCL allows.
pub extern "C" fn on_status(
    event: Handle<Event>,
    wanted: cl_int,
    callback: Option<extern "C" fn(Handle<Event>, cl_int, UserData)>,
    data: UserData,
) -> cl_int {
    status(|| {
        let event = event.get()?;
        let callback = callback
            .filter(|_| matches!(wanted, CL_SUBMITTED | CL_RUNNING | CL_COMPLETE))
            .ok_or(CL_INVALID_VALUE)?;
        let held = event.hold();
        let call = move || {
            callback(
                held.handle(),
                Some(held.execution_status()).filter(|&code| code < 0).unwrap_or(wanted),
                data,
            )
        };
        if event.execution_status() <= wanted {
            call();
        } else {
            event.core.completion().on_complete(move |_| call());
        }
        Ok(())
    })
}
