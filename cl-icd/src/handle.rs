//! The objects behind OpenCL's handles. A handle is an `Arc`, whose count is the reference count.

use std::ffi::c_void;
use std::ops::Deref;
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::cl_int;

use crate::abi::Answer;
use crate::dispatch::DISPATCH;
use crate::quarantine;
use crate::status::{Result, status};

/// A type of object.
pub trait Kind: Send + Sync + 'static {
    /// The error for a bad handle of this type.
    const INVALID: cl_int;
    /// What tells the types apart.
    const TAG: cl_int = Self::INVALID;

    /// Whether retaining and releasing do nothing.
    fn is_permanent(&self) -> bool {
        false
    }
}

#[repr(C)]
pub struct Object<T> {
    header: Header,
    value: T,
    _allocation: quarantine::Allocation,
}

/// The loader expects its table first, in the objects of every vendor.
#[repr(C)]
struct Header {
    dispatch: &'static cl_icd_dispatch,
    /// [`Kind::TAG`], or zero once the object is gone.
    kind: cl_int,
    /// How many of the references are the program's.
    given: AtomicU32,
}

// SAFETY: the table never changes, and the entries that are raw pointers are null.
unsafe impl Send for Header {}
// SAFETY: as above.
unsafe impl Sync for Header {}

impl Drop for Header {
    fn drop(&mut self) {
        // SAFETY: it is this value's own field. The store must outlast the value.
        unsafe { (&raw mut self.kind).write_volatile(0) };
    }
}

/// A reference that one object holds to another.
pub type Held<T> = Arc<Object<T>>;

/// What a program passes for an object: null, or a handle that some OpenCL call gave it and that it still holds
/// or that is in [quarantine].
#[repr(transparent)]
pub struct Handle<T>(*const Object<T>);

// SAFETY: objects are `Send` and `Sync`.
unsafe impl<T: Kind> Send for Handle<T> {}

impl<T: Kind> Object<T> {
    pub fn new(value: T) -> Held<T> {
        let header = Header { dispatch: &DISPATCH.0, kind: T::TAG, given: AtomicU32::new(0) };
        Arc::new_cyclic(|own| Self { header, value, _allocation: quarantine::Allocation::of(own.clone()) })
    }

    /// The handle, with no reference of its own.
    pub fn handle(&self) -> Handle<T> {
        Handle(self)
    }

    pub fn hold(&self) -> Held<T> {
        let object = self.in_arc();
        // SAFETY: every object lives in an `Arc`, and this takes a count of its own.
        unsafe {
            Arc::increment_strong_count(object);
            Arc::from_raw(object)
        }
    }

    pub fn reference_count(&self) -> Answer {
        Answer::uint(if self.is_permanent() { 1 } else { Arc::strong_count(&self.hold()) as u32 - 1 })
    }

    /// A pointer that may reach the counts in front of the object.
    fn in_arc(&self) -> *const Self {
        ptr::with_exposed_provenance(ptr::from_ref(self).addr())
    }
}

impl<T> Deref for Object<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> PartialEq for Object<T> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        ptr::eq(self, other)
    }
}

impl<T: Kind> Handle<T> {
    /// Makes an object, and gives the program its first reference.
    pub fn new(value: T) -> Self {
        Self::from(Object::new(value))
    }

    /// A handle that a struct of the program's holds.
    pub fn of(pointer: *mut c_void) -> Self {
        Self(pointer.cast())
    }

    #[inline]
    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    /// The object, which the program keeps alive during its call.
    #[inline]
    pub fn get<'a>(self) -> Result<&'a Object<T>> {
        // SAFETY: a handle of any vendor and type starts with a table. Only one with ours is read further.
        unsafe {
            let header = self.0.cast::<Header>();
            let is_ours =
                !header.is_null() && ptr::eq(header.cast::<*const cl_icd_dispatch>().read(), &DISPATCH.0);
            if is_ours && (*header).kind == T::TAG { Ok(&*self.0) } else { Err(T::INVALID) }
        }
    }

    /// The same handle, for where OpenCL has one type for two of ours.
    pub fn cast<U>(self) -> Handle<U> {
        Handle(self.0.cast())
    }

    pub fn address(self) -> usize {
        self.0.addr()
    }

    pub fn answer(self) -> Answer {
        Answer::size(self.address())
    }
}

impl<T> From<Held<T>> for Handle<T> {
    fn from(held: Held<T>) -> Self {
        held.header.given.fetch_add(1, Ordering::Relaxed);
        let object = Arc::into_raw(held);
        object.expose_provenance();
        Self(object)
    }
}

impl<T> Clone for Handle<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Handle<T> {}

impl<T> Default for Handle<T> {
    fn default() -> Self {
        Self(ptr::null())
    }
}

pub extern "C" fn retain<T: Kind>(handle: Handle<T>) -> cl_int {
    status(|| handle.get().map(|object| _ = (!object.is_permanent()).then(|| Handle::from(object.hold()))))
}

pub extern "C" fn release<T: Kind>(handle: Handle<T>) -> cl_int {
    status(|| {
        let object = handle.get()?;
        if !object.is_permanent() {
            let one_less = |given: u32| given.checked_sub(1);
            object
                .header
                .given
                .try_update(Ordering::Relaxed, Ordering::Relaxed, one_less)
                .or(Err(T::INVALID))?;
            // SAFETY: the program had this reference, and gives it up.
            unsafe { Arc::decrement_strong_count(handle.0) };
        }
        Ok(())
    })
}
