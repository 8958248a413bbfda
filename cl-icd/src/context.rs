//! Contexts.

use std::ffi::{CString, c_char, c_void};
use std::ptr;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};

use cl_core::{Error, opencl};
use kfd::Mutex;
use opencl_sys::*;

use crate::abi::{Answer, In, Out, UserData};
use crate::device::Device;
use crate::device_queue::DeviceQueue;
use crate::handle::{Handle, Held, Kind, Object};
use crate::platform::PLATFORM;
use crate::status::{Result, code_of, created, require, status};

type Notify = extern "C" fn(*const c_char, *const c_void, usize, UserData);

pub struct Context {
    pub core: Arc<opencl::Context>,
    pub devices: Vec<Held<Device>>,
    pub shared: opencl::SharedMemory,
    /// One for each device.
    pub default_queues: Mutex<Vec<Weak<Object<DeviceQueue>>>>,
    properties: Vec<cl_context_properties>,
    notify: Option<(Notify, UserData)>,
    has_printed: AtomicBool,
    destructors: Mutex<Vec<Box<dyn FnOnce() + Send>>>,
}

impl Kind for Context {
    const INVALID: cl_int = CL_INVALID_CONTEXT;
}

impl Context {
    /// The place of one of this context's devices.
    pub fn place_of(&self, device: Handle<Device>) -> Result<usize> {
        let device = device.get()?;
        self.devices.iter().position(|own| **own == *device).ok_or(CL_INVALID_DEVICE)
    }

    /// Passes on the cause of an error, which its code cannot tell, and returns the code.
    #[cold]
    pub fn report(&self, error: Error) -> cl_int {
        let code = code_of(&error);
        if let Some((notify, data)) = self.notify {
            notify(CString::new(error.to_string()).unwrap_or_default().as_ptr(), ptr::null(), 0, data);
        } else if code == CL_OUT_OF_RESOURCES
            && !matches!(error, Error::Launch { .. })
            && !self.has_printed.swap(true, Ordering::Relaxed)
        {
            eprintln!("BareCL: {error}");
        }
        code
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        self.destructors.get_mut().drain(..).rev().for_each(|destructor| destructor());
    }
}

fn check_properties(properties: &[cl_context_properties]) -> Result {
    let pairs = properties.as_chunks::<2>().0;
    for (index, &[name, value]) in pairs.iter().enumerate() {
        require(pairs[..index].iter().all(|earlier| earlier[0] != name), CL_INVALID_PROPERTY)?;
        match name {
            CL_CONTEXT_PLATFORM => {
                require(value as usize == PLATFORM.handle().address(), CL_INVALID_PLATFORM)?
            }
            CL_CONTEXT_INTEROP_USER_SYNC => require(matches!(value, 0 | 1), CL_INVALID_PROPERTY)?,
            _ => return Err(CL_INVALID_PROPERTY),
        }
    }
    Ok(())
}

fn new(
    properties: In<cl_context_properties>,
    notify: Option<Notify>,
    data: UserData,
    devices: impl FnOnce() -> Result<Vec<Held<Device>>>,
) -> Result<Handle<Context>> {
    let properties = properties.terminated(2);
    check_properties(properties)?;
    data.check(&notify)?;
    let devices = devices()?;
    Ok(Handle::new(Context {
        core: opencl::Context::new(devices.iter().map(|device| device.core.clone()).collect()),
        shared: opencl::SharedMemory::default(),
        default_queues: Mutex::new(devices.iter().map(|_| Weak::new()).collect()),
        devices,
        properties: properties.into(),
        notify: notify.map(|notify| (notify, data)),
        has_printed: AtomicBool::new(false),
        destructors: Mutex::default(),
    }))
}

pub extern "C" fn create(
    properties: In<cl_context_properties>,
    count: cl_uint,
    devices: In<Handle<Device>>,
    notify: Option<Notify>,
    data: UserData,
    code: Out<cl_int>,
) -> Handle<Context> {
    let distinct = || {
        let mut distinct = Vec::new();
        for device in devices.list(count).filter(|_| count > 0).ok_or(CL_INVALID_VALUE)? {
            let device = device.get()?.hold();
            if !distinct.contains(&device) {
                distinct.push(device);
            }
        }
        Ok(distinct)
    };
    created(code, || new(properties, notify, data, distinct))
}

pub extern "C" fn create_from_type(
    properties: In<cl_context_properties>,
    device_type: cl_device_type,
    notify: Option<Notify>,
    data: UserData,
    code: Out<cl_int>,
) -> Handle<Context> {
    created(code, || new(properties, notify, data, || Ok(PLATFORM.devices_of(device_type)?.to_vec())))
}

pub fn handles(devices: impl Iterator<Item = impl AsRef<Object<Device>>>) -> Answer {
    Answer::of(&devices.map(|device| device.as_ref().handle().address()).collect::<Vec<_>>()[..])
}

pub extern "C" fn info(
    context: Handle<Context>,
    name: cl_context_info,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    status(|| {
        let context = context.get()?;
        match name {
            CL_CONTEXT_REFERENCE_COUNT => context.reference_count(),
            CL_CONTEXT_NUM_DEVICES => Answer::uint(context.devices.len() as u32),
            CL_CONTEXT_DEVICES => handles(context.devices.iter()),
            CL_CONTEXT_PROPERTIES => Answer::of(&context.properties[..]),
            _ => return Err(CL_INVALID_VALUE),
        }
        .send(room, value, size)
    })
}

pub extern "C" fn on_destruction(
    handle: Handle<Context>,
    callback: Option<extern "C" fn(Handle<Context>, UserData)>,
    data: UserData,
) -> cl_int {
    status(|| {
        let (context, callback) = (handle.get()?, callback.ok_or(CL_INVALID_VALUE)?);
        context.destructors.lock().push(Box::new(move || callback(handle, data)));
        Ok(())
    })
}
