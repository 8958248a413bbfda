//! The one platform, and the search for its devices.

use std::ffi::{c_char, c_void};
use std::ptr;
use std::sync::{LazyLock, OnceLock};

use cl_core::{Compiler, Error};
use ockl::Capability;
use opencl_sys::*;

use crate::abi::{Answer, In, Out};
use crate::command_buffer;
use crate::device::Device;
use crate::dispatch::DISPATCH;
use crate::handle::{Handle, Held, Kind, Object};
use crate::status::{Result, require, status};

pub const VERSION: [u32; 3] = [3, 0, 0];
/// Programs search this for "1.0" and the like, so only `CL_DRIVER_VERSION` has our release.
pub const VERSION_TEXT: &str = "OpenCL 3.0 BareCL";
/// Those of every device, besides the compiler's.
pub const EXTENSIONS: &[Capability] =
    &[Capability { name: "cl_khr_icd", version: [1, 0, 0] }, command_buffer::EXTENSION];

pub struct Platform {
    /// They are looked for at the first call that asks for them. That takes no GPU.
    devices: OnceLock<Vec<Held<Device>>>,
}

impl Kind for Platform {
    const INVALID: cl_int = CL_INVALID_PLATFORM;
}

pub static PLATFORM: LazyLock<Held<Platform>> =
    LazyLock::new(|| Object::new(Platform { devices: OnceLock::new() }));
pub static COMPILER: LazyLock<&dyn Compiler> =
    LazyLock::new(|| barecl::compiler().expect("the ICD has the feature"));

unsafe extern "C" {
    static stdout: *mut libc::FILE;
}

/// Prints through C's stream, so that the text keeps its place among the program's own.
fn print(text: &[u8]) {
    // SAFETY: the stream is libc's, and the bytes are valid.
    unsafe {
        libc::fwrite(text.as_ptr().cast(), 1, text.len(), stdout);
        libc::fflush(stdout);
    }
}

impl Platform {
    pub fn devices_of(&self, device_type: cl_device_type) -> Result<&[Held<Device>]> {
        let known = CL_DEVICE_TYPE_DEFAULT
            | CL_DEVICE_TYPE_CPU
            | CL_DEVICE_TYPE_GPU
            | CL_DEVICE_TYPE_ACCELERATOR
            | CL_DEVICE_TYPE_CUSTOM;
        require(
            device_type == CL_DEVICE_TYPE_ALL || device_type != 0 && device_type & !known == 0,
            CL_INVALID_DEVICE_TYPE,
        )?;
        require(device_type & (CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_DEFAULT) != 0, CL_DEVICE_NOT_FOUND)?;
        let devices = self.devices.get_or_init(find_devices);
        require(!devices.is_empty(), CL_DEVICE_NOT_FOUND)?;
        Ok(if device_type & CL_DEVICE_TYPE_GPU != 0 { devices } else { &devices[..1] })
    }
}

fn find_devices() -> Vec<Held<Device>> {
    let find = |backend: barecl::Backend| {
        let mut devices = barecl::Device::all()?;
        // Most programs take the first.
        devices.sort_by_key(|device| backend.platform.rank(**device));
        Ok(devices)
    };
    let devices = barecl::Backend::get_printing_to(print).and_then(find).unwrap_or_else(|error| {
        // OpenCL has no way to say why there is no device. Where another vendor's may serve, say nothing.
        if !matches!(
            error,
            Error::Driver(kfd::Error::NoGpu | kfd::Error::NotBound | kfd::Error::UnknownChip(_))
        ) {
            eprintln!("BareCL: {error}");
        }
        Vec::new()
    });
    devices.into_iter().map(|device| Object::new(Device::root(device))).collect()
}

/// A null platform means this one.
fn platform<'a>(handle: Handle<Platform>) -> Result<&'a Object<Platform>> {
    if handle.is_null() { Ok(&PLATFORM) } else { handle.get() }
}

fn list<T: Kind>(objects: &[Held<T>], room: cl_uint, ids: Out<Handle<T>>, count: Out<cl_uint>) {
    ids.set_all(objects.iter().take(room as usize).map(|object| object.handle()));
    count.set(objects.len() as u32);
}

fn check_list<T>(room: cl_uint, ids: &Out<T>, count: &Out<cl_uint>) -> Result {
    require(if ids.is_null() { !count.is_null() } else { room > 0 }, CL_INVALID_VALUE)
}

pub extern "C" fn ids(room: cl_uint, ids: Out<Handle<Platform>>, count: Out<cl_uint>) -> cl_int {
    status(|| {
        check_list(room, &ids, &count).map(|()| list(std::slice::from_ref(&*PLATFORM), room, ids, count))
    })
}

pub extern "C" fn device_ids(
    handle: Handle<Platform>,
    device_type: cl_device_type,
    room: cl_uint,
    ids: Out<Handle<Device>>,
    count: Out<cl_uint>,
) -> cl_int {
    status(|| {
        let platform = platform(handle)?;
        check_list(room, &ids, &count)?;
        count.set(0);
        list(platform.devices_of(device_type)?, room, ids, count);
        Ok(())
    })
}

pub extern "C" fn info(
    handle: Handle<Platform>,
    name: cl_platform_info,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    status(|| {
        platform(handle)?;
        match name {
            CL_PLATFORM_PROFILE => Answer::text("FULL_PROFILE"),
            CL_PLATFORM_VERSION => Answer::text(VERSION_TEXT),
            CL_PLATFORM_NUMERIC_VERSION => Answer::uint(version(VERSION)),
            CL_PLATFORM_NAME | CL_PLATFORM_VENDOR | CL_PLATFORM_ICD_SUFFIX_KHR => Answer::text("BareCL"),
            CL_PLATFORM_EXTENSIONS => names(EXTENSIONS),
            CL_PLATFORM_EXTENSIONS_WITH_VERSION => names_with_versions(EXTENSIONS),
            CL_PLATFORM_HOST_TIMER_RESOLUTION => Answer::ulong(1),
            _ => return Err(CL_INVALID_VALUE),
        }
        .send(room, value, size)
    })
}

pub fn version([major, minor, patch]: [u32; 3]) -> cl_version {
    make_version(major, minor, patch)
}

pub fn names(capabilities: &[Capability]) -> Answer {
    Answer::text(capabilities.iter().map(|capability| capability.name).collect::<Vec<_>>().join(" "))
}

/// An array of `cl_name_version`.
pub fn names_with_versions(capabilities: &[Capability]) -> Answer {
    let entry = |capability: &Capability| {
        let mut entry = [&version(capability.version).to_ne_bytes(), capability.name.as_bytes()].concat();
        entry.resize(size_of::<cl_name_version>(), 0);
        entry
    };
    Answer(capabilities.iter().flat_map(entry).collect())
}

pub extern "C" fn extension_function(name: In<c_char>) -> *mut c_void {
    match name.bytes() {
        Some(b"clIcdGetPlatformIDsKHR") => {
            DISPATCH.clGetPlatformIDs.map_or(ptr::null_mut(), |call| call as *mut c_void)
        }
        Some(b"clGetKernelSubGroupInfoKHR") => crate::kernel::sub_group_info as *mut c_void,
        Some(b"clGetPlatformInfo") => {
            DISPATCH.clGetPlatformInfo.map_or(ptr::null_mut(), |call| call as *mut c_void)
        }
        other => other.and_then(command_buffer::entry_point).unwrap_or(ptr::null_mut()),
    }
}

pub extern "C" fn extension_function_for(handle: Handle<Platform>, name: In<c_char>) -> *mut c_void {
    handle.get().map_or(ptr::null_mut(), |_| extension_function(name))
}

/// The compiler is a process of its own, so there is nothing to unload.
pub extern "C" fn unload_compiler() -> cl_int {
    CL_SUCCESS
}

pub extern "C" fn unload_platform_compiler(handle: Handle<Platform>) -> cl_int {
    status(|| handle.get().map(drop))
}
