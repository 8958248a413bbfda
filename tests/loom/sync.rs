//! Loom's side of `hsa-queue/src/sync.rs`. Words of GPU memory are found by their addresses.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::ops::Deref;
use std::ptr::NonNull;
use std::rc::Rc;
use std::time::Duration;

use loom::cell::UnsafeCell;
pub use loom::sync::MutexGuard;
pub use loom::sync::atomic::{AtomicBool, Ordering, fence};

thread_local! {
    // All of a model's threads run on one real thread.
    static MEMORY: RefCell<HashMap<usize, Rc<dyn Any>>> = RefCell::default();
    static CLOCK: Cell<Duration> = Cell::default();
}

/// Puts `model` in the place of what is at `address`. That must come before any thread that uses it.
pub fn place(address: usize, model: impl Any) {
    MEMORY.with_borrow_mut(|memory| memory.insert(address, Rc::new(model)));
}

/// Lasts until the end of the run.
pub fn at<'run, T: Any>(address: usize) -> &'run T {
    let model = MEMORY.with_borrow(|memory| Rc::as_ptr(&memory[&address]));
    // SAFETY: only `end_run` takes anything out, when the other threads have ended.
    unsafe { &*model }.downcast_ref().unwrap()
}

pub fn end_run() {
    drop(MEMORY.take());
}

macro_rules! atomics {
    ($($name:ident: $word:ty),*) => {$(
        pub struct $name(loom::sync::atomic::$name);

        impl $name {
            pub fn new(value: $word) -> Self {
                Self(loom::sync::atomic::$name::new(value))
            }

            pub unsafe fn from_ptr<'run>(word: *mut $word) -> &'run Self {
                at(word.addr())
            }

            pub fn update(&self, set: Ordering, fetch: Ordering, change: impl Fn($word) -> $word) -> $word {
                self.0.fetch_update(set, fetch, |word| Some(change(word))).unwrap()
            }
        }

        impl Deref for $name {
            type Target = loom::sync::atomic::$name;

            fn deref(&self) -> &Self::Target {
                &self.0
            }
        }
    )*};
}

atomics!(AtomicU32: u32, AtomicU64: u64, AtomicI64: i64);

pub unsafe fn fill<T: Any>(slot: NonNull<T>, value: T) {
    // SAFETY: loom panics if another access can race with this one.
    at::<UnsafeCell<T>>(slot.addr().get()).with_mut(|slot| unsafe { slot.write(value) });
}

/// What [`fill`] has left at `address`.
pub fn filled<T: Any + Copy>(address: usize) -> T {
    // SAFETY: loom panics if a write can race with this.
    at::<UnsafeCell<T>>(address).with(|slot| unsafe { *slot })
}

pub struct Mutex<T>(loom::sync::Mutex<T>);

impl<T> Mutex<T> {
    pub fn new(value: T) -> Self {
        Self(loom::sync::Mutex::new(value))
    }

    pub fn lock(&self) -> MutexGuard<'_, T> {
        self.0.lock().unwrap()
    }
}

/// It runs so fast that no wait spins.
pub fn now() -> Duration {
    CLOCK.replace(CLOCK.get() + Duration::from_secs(1))
}

/// A sleep never times out, so loom reports a lost wake-up as a deadlock.
pub mod futex {
    use loom::sync::{Condvar, Mutex};
    pub use rustix::thread::futex::{Flags, Timespec};

    use super::{AtomicU32, Ordering, at, place};

    const SLEEPERS: usize = 0;

    pub fn start_run() {
        place(SLEEPERS, (Mutex::new(()), Condvar::new()));
    }

    pub fn wait(word: &AtomicU32, _: Flags, expected: u32, _: Option<&Timespec>) -> Result<(), ()> {
        let (lock, sleepers) = at::<(Mutex<()>, Condvar)>(SLEEPERS);
        let turn = lock.lock().unwrap();
        (word.load(Ordering::Relaxed) == expected).then(|| drop(sleepers.wait(turn))).ok_or(())
    }

    pub fn wake(_: &AtomicU32, _: Flags, _: u32) -> Result<(), ()> {
        let (lock, sleepers) = at::<(Mutex<()>, Condvar)>(SLEEPERS);
        lock.lock().map(|_turn| sleepers.notify_all()).or(Err(()))
    }
}
