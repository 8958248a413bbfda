//! Error codes, and the guard that keeps panics from crossing the ABI.

use std::panic::{AssertUnwindSafe, catch_unwind};

use cl_core::{Error, ImageError, LaunchProblem};
use opencl_sys::*;

use crate::abi::Out;

pub type Result<T = ()> = std::result::Result<T, cl_int>;

#[inline]
pub fn require(condition: bool, otherwise: cl_int) -> Result {
    condition.ok_or(otherwise)
}

#[inline(always)]
pub fn guard<T>(call: impl FnOnce() -> Result<T>) -> Result<T> {
    // Objects lock only briefly, and stay consistent throughout.
    catch_unwind(AssertUnwindSafe(call)).unwrap_or(Err(CL_OUT_OF_HOST_MEMORY))
}

/// The body of an entry point that returns a status.
#[inline(always)]
pub fn status(call: impl FnOnce() -> Result) -> cl_int {
    guard(call).err().unwrap_or(CL_SUCCESS)
}

/// The body of an entry point that returns an object or null, and leaves its status in `code`.
pub fn created<T: Default>(code: Out<cl_int>, call: impl FnOnce() -> Result<T>) -> T {
    let outcome = guard(call);
    code.set(*outcome.as_ref().err().unwrap_or(&CL_SUCCESS));
    outcome.unwrap_or_default()
}

pub fn code_of(error: &Error) -> cl_int {
    match error {
        Error::Driver(kfd::Error::OutOfMemory { kind: "device", .. }) => CL_MEM_OBJECT_ALLOCATION_FAILURE,
        Error::Driver(kfd::Error::OutOfMemory { kind: "host", .. }) => CL_OUT_OF_HOST_MEMORY,
        Error::Cancelled => CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST,
        Error::Image(ImageError::NoImages(_)) => CL_INVALID_OPERATION,
        Error::Image(ImageError::Size { .. }) => CL_INVALID_IMAGE_SIZE,
        Error::Image(_) => CL_IMAGE_FORMAT_NOT_SUPPORTED,
        Error::NotMapped => CL_INVALID_VALUE,
        Error::NoSuchKernel { .. } => CL_INVALID_KERNEL_NAME,
        Error::Launch { problem, .. } => match *problem {
            LaunchProblem::GroupSize { group, .. }
                if group.iter().any(|&size| size > crate::device_info::MAX_GROUP) =>
            {
                CL_INVALID_WORK_ITEM_SIZE
            }
            LaunchProblem::GroupSize { .. }
            | LaunchProblem::RequiredGroup { .. }
            | LaunchProblem::UnevenGrid { .. } => CL_INVALID_WORK_GROUP_SIZE,
            LaunchProblem::GridSize | LaunchProblem::GroupCount { .. } => CL_INVALID_GLOBAL_WORK_SIZE,
            LaunchProblem::GridOffset => CL_INVALID_GLOBAL_OFFSET,
            LaunchProblem::ArgumentUnset { .. } => CL_INVALID_KERNEL_ARGS,
            LaunchProblem::Unsupported(_) | LaunchProblem::NotRecordable => CL_INVALID_OPERATION,
            _ => CL_OUT_OF_RESOURCES,
        },
        _ => CL_OUT_OF_RESOURCES,
    }
}
