//! Waiting for a GPU: spin briefly, then sleep on an event, and watch for faults throughout.

use core::time::Duration;

use kfd::{Deadline, Event, Gpu, Mailbox, Watch};

use crate::sync::{self, AtomicBool, AtomicU32, Mutex, Ordering, futex};
use crate::{Error, Signal};

/// Long enough for a small kernel, whose result an interrupt would delay.
const SPIN: Duration = Duration::from_micros(100);
/// Polls between two looks at the clock.
const POLLS: usize = 32;
/// Interrupts can be lost, so a sleep is cut off after a quarter of the wait so far, within these bounds.
const SHORTEST_SLEEP: Duration = Duration::from_millis(2);
const LONGEST_SLEEP: Duration = Duration::from_millis(100);

// The bits of `Monitor::round`.
const HAS_SLEEPER: u32 = 1;
const HAS_FOLLOWERS: u32 = 2;
const NEXT_ROUND: u32 = 4;

/// Waits for one GPU's signals, and remembers if the GPU is lost.
///
/// All the GPU's signals and queues share one event. Before interface 1.14 an event can lose a wake-up when
/// two threads sleep on it, so one thread sleeps there, and the others sleep on a futex until it wakes.
pub struct Monitor<'g> {
    gpu: &'g Gpu<'g>,
    event: Event<'g>,
    mailbox: Mailbox,
    watch: Watch<'g>,
    round: AtomicU32,
    is_lost: AtomicBool,
    loss: Mutex<Option<Error>>,
    trap_report: Mutex<Option<&'static AtomicU32>>,
}

impl<'g> Monitor<'g> {
    /// Starts to watch `gpu`.
    pub fn new(gpu: &'g Gpu<'g>) -> Result<Self, Error> {
        let (event, mailbox) = Event::for_signals(gpu)?;
        Ok(Self {
            gpu,
            event,
            mailbox,
            watch: Watch::new(gpu)?,
            round: AtomicU32::new(0),
            is_lost: AtomicBool::new(false),
            loss: Mutex::new(None),
            trap_report: Mutex::new(None),
        })
    }

    /// The GPU that this watches.
    #[inline]
    pub fn gpu(&self) -> &'g Gpu<'g> {
        self.gpu
    }

    pub(crate) fn mailbox(&self) -> Mailbox {
        self.mailbox
    }

    pub(crate) fn watch_trap_report(&self, report: &'static AtomicU32) {
        *self.trap_report.lock() = Some(report);
    }

    /// What the trap handler has reported through memory, in the form of the kernel's payload.
    pub(crate) fn trap_report(&self) -> u64 {
        self.trap_report.lock().map_or(0, |report| report.load(Ordering::Acquire).into())
    }

    /// Whether a wait has found a fault. That is permanent.
    #[inline]
    pub fn is_lost(&self) -> bool {
        self.is_lost.load(Ordering::Relaxed)
    }

    /// The first fault that a wait has found, if any.
    pub fn loss(&self) -> Option<Error> {
        *self.loss.lock()
    }

    /// Gives the GPU up, so that every wait ends. Returns the first cause, which may not be this one.
    pub fn give_up(&self, cause: Error) -> Error {
        let first = *self.loss.lock().get_or_insert(cause);
        if !self.is_lost.swap(true, Ordering::Relaxed) {
            self.wake();
        }
        first
    }

    /// Makes the threads in [`wait_until`](Self::wait_until) ask again, after the CPU has changed the answer.
    pub fn wake(&self) {
        // A thread that is about to sleep finds the round changed, and one that sleeps gets the event.
        if self.round.fetch_add(NEXT_ROUND, Ordering::SeqCst) & HAS_SLEEPER != 0 {
            // If this fails, sleepers still wake within their bound.
            let _ = self.event.set();
        }
    }

    /// Makes a pending signal's completion wake this monitor's sleepers.
    pub fn arm(&self, signal: &Signal) {
        signal.arm(self.mailbox);
    }

    /// Waits until `signal` is complete.
    ///
    /// `check` runs before each sleep. It should [check](crate::AqlQueue::check) every queue that the signal
    /// depends on, and an error from it gives the GPU up.
    pub fn wait(
        &self,
        signal: &Signal,
        deadline: Deadline,
        check: &mut dyn FnMut() -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.wait_until(&|| signal.is_complete(), deadline, &mut || {
            self.arm(signal);
            check()
        })
    }

    /// Waits until `is_done`, which is asked after each interrupt, and now and then without one.
    pub fn wait_until(
        &self,
        is_done: &dyn Fn() -> bool,
        deadline: Deadline,
        check: &mut dyn FnMut() -> Result<(), Error>,
    ) -> Result<(), Error> {
        if self.gpu.driver().is_forked() {
            return Err(kfd::Error::Forked.into());
        }
        if is_done() {
            return Ok(());
        }
        let start = sync::now();
        let spin = if self.is_lost() { Duration::ZERO } else { deadline.left_at(start).min(SPIN) };
        while sync::now() - start < spin {
            for _ in 0..POLLS {
                if is_done() {
                    return Ok(());
                }
                core::hint::spin_loop();
            }
        }

        let mut has_timed_out = false;
        loop {
            // Read before the checks: if a sleeper takes this thread's wake-up after them, the round has moved on.
            let round = self.round.load(Ordering::SeqCst);
            let health = self.loss().map_or_else(&mut *check, Err).map_err(|cause| self.give_up(cause));
            if is_done() {
                return Ok(());
            }
            health?;
            if has_timed_out {
                return Err(Error::TimedOut);
            }
            let now = sync::now();
            let left = deadline.left_at(now);
            has_timed_out = left.is_zero();
            self.sleep(round, ((now - start) / 4).clamp(SHORTEST_SLEEP, LONGEST_SLEEP).min(left), is_done)?;
        }
    }

    /// Sleeps until the next interrupt or `timeout`, unless the round is no longer `round`.
    fn sleep(&self, round: u32, timeout: Duration, is_done: &dyn Fn() -> bool) -> Result<(), Error> {
        let role = if round & HAS_SLEEPER == 0 { HAS_SLEEPER } else { HAS_FOLLOWERS };
        if self.round.compare_exchange(round, round | role, Ordering::SeqCst, Ordering::SeqCst).is_err() {
            return Ok(());
        }
        if role == HAS_FOLLOWERS {
            let timeout = futex::Timespec::try_from(timeout).ok();
            // However the sleep ends, the caller looks again.
            let _ = futex::wait(&self.round, futex::Flags::PRIVATE, round | role, timeout.as_ref());
            return Ok(());
        }
        let outcome = self.watch.sleep(&self.event, timeout, is_done);
        if let Ok(Some(exception)) = outcome {
            self.give_up(exception.into());
        }
        let next = |round: u32| round.wrapping_add(NEXT_ROUND) & !(HAS_SLEEPER | HAS_FOLLOWERS);
        if self.round.update(Ordering::SeqCst, Ordering::SeqCst, next) & HAS_FOLLOWERS != 0 {
            // If this fails, followers still wake within their bound.
            let _ = futex::wake(&self.round, futex::Flags::PRIVATE, i32::MAX as u32);
        }
        Ok(outcome.map(drop)?)
    }
}
