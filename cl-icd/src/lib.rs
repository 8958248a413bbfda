//! BareCL as an OpenCL 3.0 installable client driver: handles, argument checks, queries and error codes.
//! What the calls do is in [`cl_core::opencl`]. See `docs/opencl.md`.

#![allow(deprecated, reason = "the deprecated parts of the API are served too")]
#![allow(clippy::too_many_arguments, reason = "OpenCL fixes the signatures")]

mod abi;
mod bound;
mod buffer;
mod command_buffer;
mod context;
mod device;
mod device_info;
mod device_queue;
mod dispatch;
mod event;
mod handle;
mod image;
mod image_format;
mod image_transfer;
mod kernel;
mod launch;
mod memory;
mod pipe;
mod platform;
mod program;
mod quarantine;
mod queue;
mod sampler;
mod status;
mod svm;
mod transfer;
mod unsupported;

use std::ffi::{c_char, c_void};

use opencl_sys::{cl_int, cl_platform_id, cl_platform_info, cl_uint};

use crate::dispatch::DISPATCH;

// The loader finds these three by name. The table holds none of them, as the loader's own functions of the
// same names would take their place.

/// The loader's first call.
///
/// # Safety
///
/// The arguments are as `cl_khr_icd` specifies.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clIcdGetPlatformIDsKHR(
    room: cl_uint,
    ids: *mut cl_platform_id,
    count: *mut cl_uint,
) -> cl_int {
    // SAFETY: as the caller vouches.
    DISPATCH.clGetPlatformIDs.map_or(0, |call| unsafe { call(room, ids, count) })
}

/// Some loaders ask for the platform's extensions through this.
///
/// # Safety
///
/// The arguments are as OpenCL specifies.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clGetPlatformInfo(
    platform: cl_platform_id,
    name: cl_platform_info,
    room: usize,
    value: *mut c_void,
    size: *mut usize,
) -> cl_int {
    // SAFETY: as the caller vouches.
    DISPATCH.clGetPlatformInfo.map_or(0, |call| unsafe { call(platform, name, room, value, size) })
}

/// Finds [`clIcdGetPlatformIDsKHR`].
///
/// # Safety
///
/// `name` is null or a C string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clGetExtensionFunctionAddress(name: *const c_char) -> *mut c_void {
    // SAFETY: as the caller vouches.
    DISPATCH.clGetExtensionFunctionAddress.map_or(std::ptr::null_mut(), |call| unsafe { call(name) })
}
