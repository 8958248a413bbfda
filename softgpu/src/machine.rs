//! A computer with software GPUs.

use std::num::NonZero;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::thread;

use kfd::Errno;

use crate::chaos::Chaos;
use crate::gpu::Gpu;
use crate::in_process::InProcess;
use crate::kernel::Sysfs;
use crate::report::Log;
use crate::{Config, Counters, DispatchReport, Fault, Holdings, Record, Violation};

/// Linux and its GPUs, as one process sees them through [`kfd::System`].
///
/// It has no threads but one for each queue, and helpers while a long dispatch runs.
pub struct Machine {
    pub(crate) platform: Arc<Platform>,
    pub(crate) in_process: InProcess,
}

/// What all of a machine's processes share.
pub(crate) struct Platform {
    pub config: Config,
    pub gpus: Vec<Arc<Gpu>>,
    pub sysfs: Sysfs,
    pub chaos: Chaos,
    pub log: Log,
    /// The most threads that one dispatch runs on.
    pub threads: u32,
    /// Bytes of host memory that buffers hold.
    pub gtt_used: AtomicU64,
}

impl Platform {
    /// The size of the simulated host's memory.
    pub const RAM_BYTES: u64 = 16 << 30;
    /// TTM lets GPUs have half of it.
    pub const GTT_BYTES: u64 = Self::RAM_BYTES / 2;
}

impl Machine {
    /// Makes a machine on which nothing has run.
    pub fn new(config: Config) -> Self {
        let gpus: Vec<_> = (0..config.gpus.len()).map(|index| Arc::new(Gpu::new(&config, index))).collect();
        let cores = || thread::available_parallelism().map_or(1, NonZero::get) as u32;
        let platform = Platform {
            sysfs: Sysfs::new(&config, &gpus),
            gpus,
            chaos: Chaos::new(config.hostile),
            log: Log::default(),
            threads: config.threads.unwrap_or_else(cores),
            gtt_used: AtomicU64::new(0),
            config,
        };
        Self { platform: Arc::new(platform), in_process: InProcess::new() }
    }

    /// The rules broken so far, first to last.
    pub fn violations(&self) -> Vec<Violation> {
        self.platform.log.violations.lock().clone()
    }

    /// Calls `listener` for each rule that is broken from now on, on any thread, before the program is told.
    /// It must not make system calls on this machine.
    pub fn on_violation(&self, listener: impl Fn(&Violation) + Send + Sync + 'static) {
        self.platform.log.listeners.lock().push(Arc::new(listener));
    }

    /// Calls `listener` for each dispatch that ends well from now on, on its queue's thread, before its
    /// completion is signalled. It must not make system calls on this machine.
    pub fn on_dispatch(&self, listener: impl Fn(&DispatchReport) + Send + Sync + 'static) {
        self.platform.log.dispatch_listeners.lock().push(Arc::new(listener));
    }

    /// The faults so far, first to last.
    pub fn faults(&self) -> Vec<Fault> {
        self.platform.log.faults.lock().clone()
    }

    /// The totals so far. A command is counted before its completion is signalled.
    pub fn counters(&self) -> Counters {
        *self.platform.log.counters.lock()
    }

    /// What this process holds now.
    pub fn holdings(&self) -> Holdings {
        let Counters { live_allocations: buffers, live_queues: queues, .. } = self.counters();
        Holdings { buffers, queues, ..self.in_process.holdings() }
    }

    /// The queues and packets so far. It is empty without the `record` option.
    pub fn record(&self) -> Record {
        self.platform.log.record.lock().clone()
    }

    /// Makes the GPU at this position in the configuration stop working, silently and for good.
    ///
    /// # Panics
    ///
    /// If there is no such GPU.
    pub fn stall(&self, gpu: usize) {
        self.platform.gpus[gpu].stall();
    }

    /// Resets the GPU at this position in the configuration, as Linux does after a hang.
    ///
    /// # Panics
    ///
    /// If there is no such GPU.
    pub fn reset(&self, gpu: usize) {
        self.platform.gpus[gpu].reset();
    }

    /// Lets `calls` more system calls pass, and makes the next one fail with `errno` and have no effect.
    /// `close` and `unmap` neither count nor fail.
    pub fn fail_call(&self, calls: u64, errno: Errno) {
        *self.in_process.failure.lock() = Some((calls, errno));
    }

    /// Undoes [`fail_call`](Self::fail_call), and says whether that failure was still to come.
    pub fn call_off_failure(&self) -> bool {
        self.in_process.failure.lock().take().is_some()
    }
}
