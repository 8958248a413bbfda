//! What a process holds of a GPU that it has taken.

use alloc::boxed::Box;
use core::sync::atomic::Ordering;

use codeobj::Target;
use hsa_queue::Monitor;
use kfd::{Deadline, Driver, Gpu};

use crate::builtin::Builtins;
use crate::engine::{Engine, MAX_ENGINES};
use crate::lazy::Lazy;
use crate::memory::Allocator;
use crate::signal_pool::SignalPool;
use crate::stream::CopyEngine;
use crate::{Device, Error, Result};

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
    engines: [Lazy<Engine>; MAX_ENGINES],
}

impl Context {
    pub fn new(device: Device) -> Result<Self> {
        let gpu: &'static Gpu = Box::leak(Box::new(device.0.render.acquire()?));
        let monitor = Box::leak(Box::new(Monitor::new(gpu)?));
        hsa_queue::install_trap_handler(monitor)?;
        let (chip, driver) = (gpu.chip(), gpu.driver());
        Ok(Self {
            device,
            driver,
            gpu,
            monitor,
            target: Target {
                chip,
                xnack: chip.supports_xnack && driver.xnack()?,
                sramecc: gpu.node().sramecc(),
            },
            allocator: Allocator::default(),
            signals: SignalPool::default(),
            builtins: Lazy::new(),
            copy_engine: CopyEngine::default(),
            engines: [const { Lazy::new() }; MAX_ENGINES],
        })
    }

    /// Whether the device takes work. A forked child must ask before it takes any lock.
    #[inline]
    pub fn is_usable(&self) -> bool {
        !self.driver.is_forked() && !self.monitor.is_lost()
    }

    /// [`is_usable`](Self::is_usable), with the reason.
    pub fn check(&self) -> Result<()> {
        if self.is_usable() {
            return Ok(());
        }
        if self.driver.is_forked() {
            return Err(kfd::Error::Forked.into());
        }
        self.monitor.loss().map_or(Ok(()), |cause| Err(self.give_up(cause)))
    }

    /// Gives the device up for good, and returns the error that every call gets from now on.
    pub fn give_up(&self, cause: hsa_queue::Error) -> Error {
        let node = self.gpu.node();
        let cause = self.monitor.give_up(cause);
        Error::DeviceLost { cause, firmware: node.firmware, sdma_firmware: node.sdma_firmware }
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
        match self.monitor.wait_until(is_done, deadline, &mut check) {
            Ok(()) => Ok(true),
            Err(hsa_queue::Error::TimedOut) => Ok(false),
            Err(hsa_queue::Error::Driver(kfd::Error::Forked)) => Err(kfd::Error::Forked.into()),
            // After a failed wait nobody knows what the GPU still uses.
            Err(cause) => Err(self.give_up(cause)),
        }
    }

    /// The engines that exist, in the order of their numbers.
    pub fn engines(&self) -> impl Iterator<Item = &Engine> {
        self.engines.iter().map_while(Lazy::get)
    }

    /// An engine that no queue uses, or else a new one, or else the least shared.
    pub fn engine_for_queue(&'static self) -> Result<&'static Engine> {
        let users = |engine: &&Engine| engine.queues.load(Ordering::Relaxed);
        let (least_shared, count) = (self.engines().min_by_key(users), self.engines().count());
        match least_shared {
            Some(engine) if users(&engine) == 0 || count == MAX_ENGINES => Ok(engine),
            // Short of memory or of hardware queues, sharing still works.
            _ => self.make_engine(count).or_else(|error| least_shared.ok_or(error)),
        }
    }

    /// An engine for the library's own short commands: an idle one, if there is any.
    pub fn engine_for_errand(&'static self) -> Result<&'static Engine> {
        self.engines()
            .find(|engine| engine.ring.lock().last_pending().is_none())
            .map_or_else(|| self.make_engine(0), Ok)
    }

    fn make_engine(&'static self, number: usize) -> Result<&'static Engine> {
        self.engines[number].get_or_make(|| Engine::new(self, number))
    }
}
