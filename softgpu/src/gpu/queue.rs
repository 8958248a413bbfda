//! What every queue has: a thread, a doorbell, two pointers, and a scheduler that can take it off the GPU.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use kfd::Errno;
use kfd::uapi::{self, CreateQueue};

use super::{Buffer, Halt, Vm, aql, sdma};
use crate::Access;
use crate::report::{require, violation};

/// What a doorbell holds until it is rung. The engine puts this back, so it sees a repeated value too.
const SILENT: u64 = u64::MAX;
/// A doorbell is a plain store, so it has to be polled: eagerly at first, then ever less often.
const EAGER: Duration = Duration::from_micros(50);
const LONGEST_DOZE: Duration = Duration::from_millis(16);
/// How long work may lie in a ring before its doorbell counts as forgotten.
const DOORBELL_PATIENCE: Duration = Duration::from_secs(3);

pub struct Queue {
    pub vm: Arc<Vm>,
    pub parameters: CreateQueue,
    pub doorbell_id: u32,
    doorbells: Buffer,
    /// The position in the machine's record, if one is kept.
    pub(super) record: Option<usize>,
    is_active: AtomicBool,
    /// Whether the queue has been put on the GPU since the engine last looked.
    is_reconnected: AtomicBool,
    is_destroyed: AtomicBool,
}

/// A queue and its thread. Dropping it kills the work in flight, and waits for the thread.
pub struct Engine {
    pub queue: Arc<Queue>,
    thread: Option<JoinHandle<()>>,
}

impl Engine {
    pub fn start(queue: Queue) -> Result<Self, Errno> {
        let queue = Arc::new(queue);
        queue.doorbells.swap(queue.doorbell_offset(), SILENT).map_err(|_| Errno::FAULT)?;
        let own = Arc::clone(&queue);
        let thread = thread::Builder::new().name("softgpu-queue".into()).spawn(move || {
            let is_aql = own.parameters.queue_type == uapi::QUEUE_TYPE_COMPUTE_AQL;
            let halt = match catch_unwind(AssertUnwindSafe(|| {
                if is_aql { aql::run(&own) } else { sdma::run(&own) }
            })) {
                Ok(Err(halt)) => halt,
                Err(_) => violation!(NotEmulated, "the software GPU panicked, which is a bug in it").into(),
            };
            own.vm.handle(halt);
        });
        Ok(Self { queue, thread: Some(thread.map_err(|_| Errno::NOMEM)?) })
    }

    pub fn wake(&self) {
        self.thread.iter().for_each(|thread| thread.thread().unpark());
    }

    pub fn set_active(&self, is_active: bool) {
        if is_active {
            self.queue.is_reconnected.store(true, SeqCst);
        }
        self.queue.is_active.store(is_active, SeqCst);
        self.wake();
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        self.queue.is_destroyed.store(true, SeqCst);
        self.wake();
        // The thread has reported its own panic.
        _ = self.thread.take().map(JoinHandle::join);
    }
}

impl Queue {
    pub fn new(
        vm: &Arc<Vm>,
        parameters: CreateQueue,
        doorbells: Buffer,
        doorbell_id: u32,
        record: Option<usize>,
    ) -> Self {
        Self {
            vm: Arc::clone(vm),
            parameters,
            doorbell_id,
            doorbells,
            record,
            is_active: AtomicBool::new(parameters.queue_percentage & 0xff != 0),
            is_reconnected: AtomicBool::new(false),
            is_destroyed: AtomicBool::new(false),
        }
    }

    fn doorbell_offset(&self) -> u64 {
        u64::from(self.doorbell_id) * 8
    }

    /// Blocks while the queue is off the GPU, and fails if it will never run again.
    pub(super) fn checkpoint(&self) -> Result<(), Halt> {
        loop {
            if self.is_destroyed.load(SeqCst) || self.vm.is_stopped() {
                return Err(Halt::Stopped);
            }
            if self.is_active.load(SeqCst) {
                return Ok(());
            }
            thread::park_timeout(LONGEST_DOZE);
        }
    }

    pub(super) fn take_reconnection(&self) -> bool {
        self.is_reconnected.load(SeqCst) && self.is_reconnected.swap(false, SeqCst)
    }

    /// Polls until `look` finds something.
    pub(super) fn wait_for<T>(&self, mut look: impl FnMut() -> Result<Option<T>, Halt>) -> Result<T, Halt> {
        let mut since = None;
        loop {
            self.checkpoint()?;
            if let Some(found) = look()? {
                return Ok(found);
            }
            match since.get_or_insert_with(Instant::now).elapsed() {
                idle if idle < EAGER => thread::yield_now(),
                idle => thread::park_timeout((idle / 8).min(LONGEST_DOZE)),
            }
        }
    }

    pub(super) fn write_pointer(&self) -> Result<u64, Halt> {
        let place = self.vm.find(self.parameters.write_pointer_address, Access::Read)?;
        place.buffer.load(place.offset)
    }

    pub(super) fn set_read_pointer(&self, value: u64) -> Result<(), Halt> {
        let place = self.vm.find(self.parameters.read_pointer_address, Access::Write)?;
        place.buffer.swap(place.offset, value).map(drop)
    }

    /// The doorbell's value, if it was rung since the last look.
    pub(super) fn take_doorbell(&self) -> Result<Option<u64>, Halt> {
        if self.doorbells.load::<u64>(self.doorbell_offset())? == SILENT {
            return Ok(None);
        }
        let value = self.doorbells.swap(self.doorbell_offset(), SILENT)?;
        require!(
            value >> 32 != SILENT >> 32,
            DoorbellWidth,
            "only a part of the doorbell was written: {value:#x}"
        );
        Ok(Some(value))
    }
}

/// Notices work that waits for a doorbell that never comes, which on hardware is a silent hang.
#[derive(Default)]
pub struct Neglect(Option<Instant>);

impl Neglect {
    pub fn check(&mut self, has_unannounced_work: bool) -> Result<(), Halt> {
        self.0 = has_unannounced_work.then(|| self.0.unwrap_or_else(Instant::now));
        let is_patient = self.0.is_none_or(|since| since.elapsed() < DOORBELL_PATIENCE);
        require!(
            is_patient,
            DoorbellMissing,
            "the write pointer has been ahead of the doorbell for {DOORBELL_PATIENCE:?}"
        );
        Ok(())
    }
}
