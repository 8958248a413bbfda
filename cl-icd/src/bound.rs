//! The buffers that a kernel's arguments are set to. Many programs set every argument before every launch.

use std::sync::atomic::{AtomicU64, Ordering};

use crate::buffer::Buffer;
use crate::handle::Handle;

/// Goes up whenever a buffer is destroyed, after which another can have its handle. It is never zero.
static EPOCH: AtomicU64 = AtomicU64::new(1);

/// The buffer that one argument is set to, if that is known.
#[derive(Clone, Copy, Default)]
pub struct Bound {
    handle: usize,
    epoch: u64,
}

impl Bound {
    #[inline(always)]
    pub fn to(buffer: Handle<Buffer>) -> Self {
        Self { handle: buffer.address(), epoch: EPOCH.load(Ordering::Relaxed) }
    }

    /// Whether it is known to be that buffer, which is then alive.
    #[inline(always)]
    pub fn is(&self, buffer: Handle<Buffer>) -> bool {
        self.handle == buffer.address() && self.epoch == EPOCH.load(Ordering::Relaxed)
    }
}

/// A part of each buffer, whose end starts a new epoch.
pub struct Lifetime;

impl Drop for Lifetime {
    fn drop(&mut self) {
        // A thread that gets the same handle anew has synchronised with this one through the allocator.
        EPOCH.fetch_add(1, Ordering::Relaxed);
    }
}
