//! The pointers that entry points take.
//!
//! Only a C caller can make one, and OpenCL obliges it to pass null or memory that stays valid during the call,
//! for the count that the specification pairs with the pointer. Entry points pass exactly that count here.

use std::ffi::{CStr, c_char, c_void};
use std::{ptr, slice};

use opencl_sys::{CL_INVALID_VALUE, cl_bool};
use zerocopy::{Immutable, IntoBytes};

use crate::status::{Result, require};

/// Memory that the call reads.
#[repr(transparent)]
pub struct In<T>(*const T);

/// Memory that the call writes, unless it is null.
#[repr(transparent)]
pub struct Out<T>(*mut T);

/// What a program wants passed to its callback.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct UserData(*mut c_void);

// SAFETY: OpenCL lets callbacks run on any thread.
unsafe impl Send for UserData {}
// SAFETY: it is never read through.
unsafe impl Sync for UserData {}

impl UserData {
    /// Data with no callback is an error.
    pub fn check<F>(self, callback: &Option<F>) -> Result {
        require(callback.is_some() || self.0.is_null(), CL_INVALID_VALUE)
    }
}

impl<T> Clone for In<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for In<T> {}

impl<T> In<T> {
    pub const NULL: Self = Self(ptr::null());

    #[inline]
    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    #[inline]
    pub fn cast<U>(self) -> In<U> {
        In(self.0.cast())
    }

    #[inline]
    pub fn read(self) -> Option<T>
    where
        T: Copy,
    {
        // SAFETY: see the module's comment.
        (!self.is_null()).then(|| unsafe { self.0.read_unaligned() })
    }

    #[inline]
    pub fn slice<'a>(self, len: usize) -> Option<&'a [T]> {
        // SAFETY: see the module's comment.
        (!self.is_null()).then(|| unsafe { slice::from_raw_parts(self.0, len) })
    }

    /// A list that may be empty, for which the pointer must then be null.
    pub fn list<'a>(self, len: u32) -> Option<&'a [T]> {
        (self.is_null() == (len == 0)).then(|| self.slice(len as usize).unwrap_or_default())
    }

    /// A list of items of `step` elements that ends in a zero, with that zero. It is empty for null.
    pub fn terminated<'a>(self, step: usize) -> &'a [T]
    where
        T: Copy + Default + PartialEq,
    {
        // SAFETY: see the module's comment. The list goes on until an item starts with zero.
        let is_end = |&at: &usize| unsafe { *self.0.add(at) } == T::default();
        let end = (!self.is_null()).then(|| (0..).step_by(step).find(is_end)).flatten();
        end.and_then(|end| self.slice(end + 1)).unwrap_or_default()
    }
}

impl In<c_char> {
    pub fn bytes<'a>(self) -> Option<&'a [u8]> {
        // SAFETY: see the module's comment.
        (!self.is_null()).then(|| unsafe { CStr::from_ptr(self.0) }.to_bytes())
    }
}

impl<T> Out<T> {
    pub const NULL: Self = Self(ptr::null_mut());

    #[inline]
    pub fn is_null(&self) -> bool {
        self.0.is_null()
    }

    #[inline]
    pub fn set(&self, value: T) {
        self.set_all([value]);
    }

    /// Writes `values`, for which the caller has stated room.
    #[inline]
    pub fn set_all(&self, values: impl IntoIterator<Item = T>) {
        if !self.is_null() {
            // SAFETY: see the module's comment.
            values
                .into_iter()
                .enumerate()
                .for_each(|(at, value)| unsafe { self.0.add(at).write_unaligned(value) });
        }
    }

    /// What the program has left in memory that is both read and written.
    pub fn contents<U>(&self) -> In<U> {
        In(self.0.cast_const().cast())
    }
}

/// The answer to a query.
pub struct Answer(pub Vec<u8>);

impl Answer {
    pub fn of<T: IntoBytes + Immutable + ?Sized>(value: &T) -> Self {
        Self(value.as_bytes().into())
    }

    pub fn uint(value: u32) -> Self {
        Self::of(&value)
    }

    pub fn ulong(value: u64) -> Self {
        Self::of(&value)
    }

    pub fn size(value: usize) -> Self {
        Self::of(&value)
    }

    pub fn bool(value: bool) -> Self {
        Self::of(&cl_bool::from(value))
    }

    pub fn text(text: impl AsRef<[u8]>) -> Self {
        Self([text.as_ref(), &[0]].concat())
    }

    /// Gives the answer to a query whose last three arguments these are.
    pub fn send(self, room: usize, value: Out<u8>, size: Out<usize>) -> Result {
        if !value.is_null() {
            require(room >= self.0.len(), CL_INVALID_VALUE)?;
            // SAFETY: see the module's comment.
            unsafe { ptr::copy_nonoverlapping(self.0.as_ptr(), value.0, self.0.len()) };
        }
        size.set(self.0.len());
        Ok(())
    }
}
