//! All that threads and the GPU share memory through. The loom tests compile the other files with a model of this.

use core::ptr::NonNull;
pub(crate) use core::sync::atomic::{AtomicBool, AtomicI64, AtomicU32, AtomicU64, Ordering, fence};

pub(crate) use kfd::{Mutex, MutexGuard, now};
pub(crate) use rustix::thread::futex;

/// A plain store to a ring, which a later atomic one publishes.
///
/// # Safety
///
/// As for [`NonNull::write`].
#[inline(always)]
pub(crate) unsafe fn fill<T>(slot: NonNull<T>, value: T) {
    // SAFETY: as the caller vouches.
    unsafe { slot.write(value) }
}
