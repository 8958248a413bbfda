//! What a process holds of a GPU that it has taken.

use alloc::boxed::Box;
use alloc::sync::Arc;
use core::sync::atomic::{AtomicU32, Ordering};

use codeobj::Target;
use hsa_queue::Monitor;
use kfd::{Deadline, Driver, Gpu, Mutex};

use crate::builtin::Builtins;
use crate::clock::Clock;
use crate::engine::{Engine, MAX_ENGINES, MAX_WHOLE_ENGINES};
use crate::lazy::Lazy;
use crate::memory::Allocator;
use crate::signal_pool::SignalPool;
use crate::stream::CopyEngine;
use crate::suspects::Images;
use crate::{Device, Error, Result, Suspects};

pub(crate) struct Context {
    pub device: Device,
    pub driver: &'static Driver,
    pub gpu: &'static Gpu<'static>,
    pub monitor: &'static Monitor<'static>,
    pub target: Target,
    pub allocator: Allocator,
    pub signals: SignalPool,
    pub builtins: Lazy<Builtins>,
    pub copy_engine: CopyEngine,
    pub clock: Clock,
    pub images: Images,
    pub queues_made: AtomicU32,
    suspects: spin::Once<Arc<Suspects>>,
    engines: [spin::Once<Engine>; MAX_ENGINES],
    making_engine: Mutex<()>,
}

impl Context {
    pub fn new(device: Device) -> Result<Self> {
        // Whatever fails here is tried again by the next call, so nothing is leaked before the last step.
        let (gpu, target) = (device.acquire()?, device.target()?);
        let monitor = Monitor::new(gpu)?;
        hsa_queue::install_trap_handler(&monitor)?;
        Ok(Self {
            device,
            driver: gpu.driver(),
            gpu,
            monitor: Box::leak(Box::new(monitor)),
            target,
            allocator: Allocator::default(),
            signals: SignalPool::default(),
            builtins: Lazy::new(),
            copy_engine: CopyEngine::default(),
            clock: Clock::default(),
            images: Images::default(),
            queues_made: AtomicU32::new(0),
            suspects: spin::Once::new(),
            engines: [const { spin::Once::new() }; MAX_ENGINES],
            making_engine: Mutex::new(()),
        })
    }

    /// Whether the device takes work. A forked child must ask before it takes any lock.
    #[inline]
    pub fn is_usable(&self) -> bool {
        !self.driver.is_forked() && !self.monitor.is_lost()
    }

    /// [`is_usable`](Self::is_usable), with the reason.
    #[inline]
    pub fn check(&self) -> Result<()> {
        if self.is_usable() { Ok(()) } else { self.explain() }
    }

    #[cold]
    fn explain(&self) -> Result<()> {
        if self.driver.is_forked() {
            return Err(kfd::Error::Forked.into());
        }
        self.monitor.loss().map_or(Ok(()), |cause| Err(self.give_up(cause)))
    }

    /// Gives the device up for good, and returns the error that every call gets from now on. The caller holds no
    /// ring's lock.
    pub fn give_up(&self, cause: hsa_queue::Error) -> Error {
        let node = self.gpu.node();
        let cause = self.monitor.give_up(cause);
        let suspects = self.suspects.call_once(|| Arc::new(Suspects::find(self, cause))).clone();
        Error::DeviceLost { cause, suspects, firmware: node.firmware, sdma_firmware: node.sdma_firmware }
    }

    /// Waits until `is_done`, or returns false at the deadline. `before_sleep` asks for an interrupt.
    pub fn wait(
        &self,
        is_done: &dyn Fn() -> bool,
        deadline: Deadline,
        before_sleep: &dyn Fn(),
    ) -> Result<bool> {
        let mut check = || {
            before_sleep();
            self.engines().try_for_each(|engine| engine.ring.lock().queue.check())
        };
        let limit = self.device.wait_limit().map_or(Deadline::NEVER, Deadline::after);
        let outcome = self.monitor.wait_until(is_done, deadline.min(limit), &mut check);
        self.flush_trace();
        match outcome {
            Ok(()) => Ok(true),
            Err(hsa_queue::Error::TimedOut) if deadline <= limit => Ok(false),
            Err(hsa_queue::Error::TimedOut) => Err(self.give_up(hsa_queue::Error::Stalled)),
            Err(hsa_queue::Error::Driver(kfd::Error::Forked)) => Err(kfd::Error::Forked.into()),
            // After a failed wait nobody knows what the GPU still uses.
            Err(cause) => Err(self.give_up(cause)),
        }
    }

    /// Tells the tracer, if there is one, of the commands that are complete.
    pub fn flush_trace(&self) {
        if self.device.tracer().is_some() && !self.driver.is_forked() {
            self.engines().for_each(|engine| engine.ring.lock().flush_trace());
        }
    }

    /// The engines that exist, in the order of their numbers.
    pub fn engines(&self) -> impl Iterator<Item = &Engine> {
        self.engines.iter().map_while(spin::Once::get)
    }

    /// An engine that no queue uses, or else a new one, or else the least shared.
    pub fn engine_for_queue(&'static self, is_limited: bool) -> Result<&'static Engine> {
        let most = if is_limited { MAX_ENGINES - MAX_WHOLE_ENGINES } else { MAX_WHOLE_ENGINES };
        let _turn = self.making_engine.lock();
        let alike = || self.engines().filter(|engine| engine.units.is_some() == is_limited);
        let users = |engine: &&Engine| engine.queues.load(Ordering::Relaxed);
        match alike().min_by_key(users) {
            Some(engine) if users(&engine) == 0 || alike().count() == most => Ok(engine),
            least_shared => {
                let number = self.engines().count();
                let made = self.engines[number].try_call_once(|| Engine::new(self, number, is_limited));
                // Short of memory or of hardware queues, sharing still works.
                made.or_else(|error| least_shared.ok_or(error))
            }
        }
    }

    /// An engine for the library's own short commands: an idle one, if there is any.
    pub fn engine_for_errand(&'static self) -> Result<&'static Engine> {
        self.idle_engine().or_else(|| self.engines().next()).map_or_else(|| self.engine_for_queue(false), Ok)
    }

    pub fn idle_engine(&self) -> Option<&Engine> {
        self.engines().find(|engine| engine.ring.lock().last_pending().is_none())
    }

    /// Takes the error of work that has no caller. Dropping that work quietly would give wrong results.
    pub fn fail_unobserved(&self, error: &Error) {
        if let Error::Driver(cause) = error {
            self.give_up((*cause).into());
        }
    }
}
