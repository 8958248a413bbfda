//! An AQL ring with many producers.

use kfd::Deadline;

use crate::sync::{Mutex, MutexGuard};
use crate::{AqlQueue, Error, Packet, Signal};

/// A compute queue that any number of threads push to.
///
/// Producers take turns, so the GPU sees what it sees of a single one: no hole in the ring, and a doorbell
/// that never goes backwards. Reserving slots atomically would gain nothing, as the GPU cannot pass a slot
/// that is not written yet.
pub struct SharedAqlQueue<'g>(Mutex<AqlQueue<'g>>);

impl<'g> SharedAqlQueue<'g> {
    /// Shares `queue`.
    pub fn new(queue: AqlQueue<'g>) -> Self {
        Self(Mutex::new(queue))
    }

    /// The queue, for one thread alone until the guard is dropped.
    #[inline]
    pub fn lock(&self) -> MutexGuard<'_, AqlQueue<'g>> {
        self.0.lock()
    }

    /// Publishes a packet as soon as the ring has room, and returns its index.
    ///
    /// # Safety
    ///
    /// As for [`AqlQueue::push`].
    pub unsafe fn push(&self, packet: &Packet, deadline: Deadline) -> Result<u64, Error> {
        loop {
            let mut queue = self.lock();
            // SAFETY: the caller vouches for the packet.
            if let Ok(index) = unsafe { queue.push(packet) } {
                return Ok(index);
            }
            let monitor = queue.monitor();
            drop(queue);
            monitor.wait_until(&|| self.lock().has_room(1), deadline, &mut || self.lock().check())?;
        }
    }

    /// Waits for a signal of one of this queue's packets, while other threads go on pushing.
    pub fn wait(&self, signal: &Signal, deadline: Deadline) -> Result<(), Error> {
        let monitor = self.lock().monitor();
        monitor.wait(signal, deadline, &mut || self.lock().check())
    }
}
