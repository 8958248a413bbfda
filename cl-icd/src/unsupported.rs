//! The entry points of optional features that no device has. Each checks its first handle, and refuses.
//!
//! The table passes them more arguments than they take, which the C calling convention ignores.

use std::ffi::c_void;
use std::ptr;

use opencl_sys::*;

use crate::abi::Out;
use crate::context::Context;
use crate::handle::{Handle, Kind};
use crate::status::status;

pub extern "C" fn refuse<T: Kind, const CODE: cl_int>(handle: Handle<T>) -> cl_int {
    status(|| handle.get().and(Err(CODE)))
}

/// For calls on a type of object that cannot exist.
pub extern "C" fn fail<const CODE: cl_int>() -> cl_int {
    CODE
}

pub extern "C" fn nothing() -> *mut c_void {
    ptr::null_mut()
}

/// Makes a function that refuses to create an object, and has as many arguments between its first and its code.
macro_rules! refuse_to_create {
    ($($name:ident($first:ty; $($skipped:ident)*);)*) => {$(
        pub extern "C" fn $name(handle: Handle<$first>, $($skipped: usize,)* code: Out<cl_int>) -> *mut c_void {
            code.set(refuse::<_, CL_INVALID_OPERATION>(handle));
            nothing()
        }
    )*};
}

refuse_to_create! {
    create_of_3(Context; _b);
    create_of_4(Context; _b _c);
    create_of_6(Context; _b _c _d _e);
}
