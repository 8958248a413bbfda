//! Signals, handed out one at a time from blocks that are kept for good.

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::ops::Deref;

use hsa_queue::{Signal, Signals};
use kfd::Mutex;

use crate::Result;
use crate::context::Context;
use crate::ring::WINDOW;

/// Enough for a new ring, with some to spare.
const BLOCK: usize = WINDOW + 64;

#[derive(Default)]
pub(crate) struct SignalPool(Mutex<Vec<&'static Signal>>);

/// A signal that goes back to its pool when dropped. By then no packet may name it.
pub(crate) struct PooledSignal {
    pub context: &'static Context,
    signal: &'static Signal,
}

impl PooledSignal {
    /// A signal that is complete.
    pub fn new(context: &'static Context) -> Result<Self> {
        let mut free = context.signals.0.lock();
        loop {
            if let Some(signal) = free.pop() {
                return Ok(Self { context, signal });
            }
            free.extend(Box::leak(Box::new(Signals::new(context.monitor, BLOCK)?)).iter().rev());
        }
    }
}

impl Deref for PooledSignal {
    type Target = Signal;

    #[inline]
    fn deref(&self) -> &Signal {
        self.signal
    }
}

impl Drop for PooledSignal {
    fn drop(&mut self) {
        if self.context.is_usable() {
            self.context.signals.0.lock().push(self.signal);
        }
    }
}
