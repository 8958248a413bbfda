//! Keeps the memory of the objects that were destroyed last, so that a stale handle still leads to its header.

use std::sync::Weak;
use std::sync::atomic::{AtomicUsize, Ordering};

use kfd::Mutex;

const OBJECTS: usize = 4096;

type Kept = Option<Weak<dyn Send + Sync>>;

static SLOTS: [Mutex<Kept>; OBJECTS] = [const { Mutex::new(None) }; OBJECTS];
static NEXT: AtomicUsize = AtomicUsize::new(0);

/// An object's hold on its own memory. Dropping it puts that in quarantine, and frees the oldest there.
pub struct Allocation(Kept);

impl Allocation {
    pub fn of<T: Send + Sync + 'static>(object: Weak<T>) -> Self {
        Self(Some(object))
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        // In a forked child a slot can be locked for good.
        if let Some(mut slot) = SLOTS[NEXT.fetch_add(1, Ordering::Relaxed) % OBJECTS].try_lock() {
            std::mem::swap(&mut *slot, &mut self.0);
        }
    }
}
