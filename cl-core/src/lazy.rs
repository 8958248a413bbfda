//! State that is made on first use.

use kfd::Mutex;

use crate::Result;

/// A value whose making can fail, and can take long enough that other threads should sleep meanwhile.
pub(crate) struct Lazy<T> {
    value: spin::Once<T>,
    making: Mutex<()>,
}

impl<T> Lazy<T> {
    pub const fn new() -> Self {
        Self { value: spin::Once::new(), making: Mutex::new(()) }
    }

    pub fn get(&self) -> Option<&T> {
        self.value.get()
    }

    /// The value. After a failure, the next call tries again.
    pub fn get_or_make(&self, make: impl FnOnce() -> Result<T>) -> Result<&T> {
        if let Some(value) = self.get() {
            return Ok(value);
        }
        let _turn = self.making.lock();
        self.value.try_call_once(make)
    }
}
