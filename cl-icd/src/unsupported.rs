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
    create_of_5(Context; _b _c _d);
    create_of_6(Context; _b _c _d _e);
    create_of_7(Context; _b _c _d _e _f);
    create_of_8(Context; _b _c _d _e _f _g);
    create_of_10(Context; _b _c _d _e _f _g _h _i);
    map_image(crate::queue::Queue; _b _c _d _e _f _g _h _i _j _k);
}

pub extern "C" fn image_formats(
    context: Handle<Context>,
    _flags: cl_mem_flags,
    _image_type: cl_mem_object_type,
    room: cl_uint,
    formats: Out<cl_image_format>,
    count: Out<cl_uint>,
) -> cl_int {
    status(|| {
        context.get()?;
        crate::status::require(formats.is_null() || room > 0, CL_INVALID_VALUE)?;
        count.set(0);
        Ok(())
    })
}
