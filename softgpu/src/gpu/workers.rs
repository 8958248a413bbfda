//! Runs a dispatch's work-groups: on the queue's thread, and on helpers once it has lasted a while.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use kfd::uapi;
use parking_lot::Mutex;
use softgpu_shader::{Bus, CacheOp, Counts, Executor, Group, Options, Refusal, Stop, Window};

use super::cache::Line;
use super::launch::Launch;
use super::vm::{Place, permits};
use super::{Buffer, Halt, Queue, Vm, signal};
use crate::report::violation;
use crate::{Access, Fault, Rule, Violation};

/// Starting helpers costs a good part of this.
const SOLO: Duration = Duration::from_micros(300);
/// A worker remembers this many buffers.
const TRANSLATIONS: usize = 32;

pub fn executor(vm: &Vm) -> Executor {
    Executor::new(Options { strictest: vm.platform.config.strict_caches, ..Options::default() })
}

/// What the workers of one dispatch share.
struct Job<'j> {
    queue: &'j Queue,
    launch: &'j Launch,
    counts: [u64; 3],
    total: u64,
    /// Hardware promises no order, so a hostile machine sometimes starts from the end.
    is_reversed: bool,
    next: AtomicU64,
    has_failed: AtomicBool,
    failure: Mutex<Option<Stop>>,
    executed: Mutex<Counts>,
}

pub fn run(queue: &Queue, launch: &Launch, own_executor: &mut Executor) -> Result<Counts, Halt> {
    let platform = &queue.vm.platform;
    let counts = launch.dispatch.group_counts().map(u64::from);
    let job = &Job {
        queue,
        launch,
        counts,
        total: counts.into_iter().fold(1, u64::saturating_mul),
        is_reversed: platform.chaos.one_in(2),
        next: AtomicU64::new(0),
        has_failed: AtomicBool::new(false),
        failure: Mutex::new(None),
        executed: Mutex::default(),
    };
    let with_slots =
        if launch.scratch_slots == 0 { u32::MAX } else { launch.scratch_slots / launch.waves_per_group };
    let workers = job.total.min(platform.threads.min(with_slots).into()) as u32;
    thread::scope(|scope| {
        let solo_since = Cell::new((workers > 1).then(Instant::now));
        job.work(0, own_executor, &|| {
            if solo_since.get().is_some_and(|since| since.elapsed() > SOLO)
                && job.next.load(Relaxed) < job.total
            {
                solo_since.set(None);
                for worker in 1..workers {
                    let helper = thread::Builder::new().name("softgpu-shader".into());
                    // Without a helper the work only takes longer.
                    _ = helper
                        .spawn_scoped(scope, move || job.work(worker, &mut executor(&queue.vm), &|| ()));
                }
            }
        });
    });
    let (executed, failure) = (*job.executed.lock(), job.failure.lock().take());
    let mut counters = platform.log.counters.lock();
    counters.wave_instructions += executed.wave_instructions;
    counters.lane_instructions += executed.lane_instructions;
    drop(counters);
    failure.map_or(Ok(executed), |stop| Err(explain(&queue.vm, stop)))
}

fn explain(vm: &Vm, stop: Stop) -> Halt {
    match stop {
        Stop::Killed => Halt::Stopped,
        Stop::PageFault { address, access, .. } => Halt::PageFault(address, access),
        Stop::Halted { pc } => {
            vm.platform.log.faults.lock().push(Fault::Halted { pc });
            Halt::Stopped
        }
        Stop::Unsupported { .. } => violation!(NotEmulated, "{stop}").into(),
        Stop::Rule { rule, detail, pc } => {
            Violation { rule: Rule::Shader(rule), detail: format!("{detail}, pc {pc:#x}") }.into()
        }
    }
}

impl Job<'_> {
    fn work(&self, worker: u32, executor: &mut Executor, recruit: &dyn Fn()) {
        let (vm, launch) = (&*self.queue.vm, self.launch);
        let mut port = Port {
            job: self,
            vm,
            recruit,
            buffers: Vec::new(),
            lines: Vec::new(),
            unmappings: vm.unmappings(),
        };
        // Even a one-wave grid gets the highest slot, so that a short allocation shows.
        let scratch_slot = launch.scratch_slots.saturating_sub((worker + 1) * launch.waves_per_group);
        loop {
            let taken = self.next.fetch_add(1, Relaxed);
            if taken >= self.total {
                break;
            }
            let (index, [x, y, _]) =
                (if self.is_reversed { self.total - 1 - taken } else { taken }, self.counts);
            let group = Group {
                id: [index % x, index / x % y, index / x / y].map(|id| id as u32),
                scratch_slot,
                xcc: (index % u64::from(vm.gpu.xccs)) as u32,
            };
            let outcome = match port.poll() {
                true => executor.run_group(&mut port, &vm.code.decoded, &launch.dispatch, group),
                false => Err(Stop::Killed),
            };
            if let Err(stop) = outcome {
                self.failure.lock().get_or_insert(stop);
                self.has_failed.store(true, Relaxed);
                break;
            }
        }
        *self.executed.lock() += executor.take_counts();
    }
}

/// One worker's connection to the device.
struct Port<'p> {
    job: &'p Job<'p>,
    vm: &'p Vm,
    recruit: &'p dyn Fn(),
    /// These keep the memory of the windows that were handed out.
    buffers: Vec<Arc<Buffer>>,
    lines: Vec<Arc<Line>>,
    unmappings: u64,
}

impl Port<'_> {
    fn buffer(&mut self, address: u64, access: Access) -> Result<&Arc<Buffer>, Refusal> {
        let holds = |buffer: &Arc<Buffer>| address.wrapping_sub(buffer.address) < buffer.len;
        let position = match self.buffers.iter().position(holds) {
            Some(position) => position,
            None => {
                self.buffers.push(self.vm.find(address, access).map_err(|_| Refusal::PageFault)?.buffer);
                self.buffers.len() - 1
            }
        };
        Some(&self.buffers[position]).filter(|buffer| permits(buffer, access)).ok_or(Refusal::PageFault)
    }
}

// SAFETY: a window lies in a buffer or a line that the port keeps until the next `poll`, and that is reached
// only through raw pointers and atomics. Buffers are page-aligned, and lines are arrays of 64-bit words.
unsafe impl Bus for Port<'_> {
    fn translate(&mut self, address: u64, access: Access) -> Result<Window, Refusal> {
        let vm = self.vm;
        let buffer = self.buffer(address, access)?;
        // An atomic on a cached page is done in L2, and never crosses the link.
        if access == Access::Atomic && !buffer.is_cached() && !vm.carries_atomics(buffer) {
            return Err(Refusal::NoAtomics);
        }
        // Copies cost time, and normally are made only where someone outside the GPU could tell.
        let is_observable = buffer.is_shared() || vm.platform.config.strict_caches;
        if access == Access::Execute || !buffer.is_cached() || !is_observable {
            return Ok(Window { start: buffer.address, len: buffer.len, host: buffer.pointer() });
        }
        let place = Place { buffer: Arc::clone(buffer), offset: address - buffer.address };
        let line = vm.l2.line(&place, access != Access::Read).map_err(|_| Refusal::PageFault)?;
        let window = Window { start: line.address, len: line.size(), host: Some(line.pointer()) };
        self.lines.push(line);
        Ok(window)
    }

    fn read(&mut self, address: u64, bytes: &mut [u8]) -> Result<(), Refusal> {
        let buffer = self.buffer(address, Access::Read)?;
        buffer.read(address - buffer.address, bytes).map_err(|_| Refusal::PageFault)
    }

    fn write(&mut self, address: u64, bytes: &[u8]) -> Result<(), Refusal> {
        let buffer = self.buffer(address, Access::Write)?;
        buffer.write(address - buffer.address, bytes).map_err(|_| Refusal::PageFault)
    }

    fn cache_op(&mut self, op: CacheOp) {
        if op == CacheOp::InvalidateInstructions {
            self.vm.code.decoded.invalidate();
        }
    }

    /// As `kfd_int_process_v*.c` read it: a queue's exception, or else an event's id.
    fn interrupt(&mut self, m0: u32) {
        const WAVE_EXCEPTIONS: u32 = (1 << uapi::EC_QUEUE_WAVE_APERTURE_VIOLATION) - 1;
        let (queue, exceptions) = (self.job.queue, m0 >> 10 & 0x3fff);
        let is_reported = exceptions & WAVE_EXCEPTIONS != 0
            && m0 & 0x3ff == queue.doorbell_id
            && self.vm.events.queue_exception(queue.parameters.ctx_save_restore_address, exceptions.into());
        if !is_reported {
            signal::interrupt(self.vm, m0 & 0xff_ffff);
        }
    }

    fn doorbell_id(&mut self) -> u32 {
        self.job.queue.doorbell_id
    }

    fn steady_counter(&mut self) -> u64 {
        self.vm.gpu.ticks()
    }

    fn cycle_counter(&mut self) -> u64 {
        self.vm.gpu.cycles()
    }

    fn poll(&mut self) -> bool {
        (self.recruit)();
        self.lines.clear();
        let may_run = self.job.queue.checkpoint().is_ok() && !self.job.has_failed.load(Relaxed);
        let unmappings = self.vm.unmappings();
        if unmappings != self.unmappings || self.buffers.len() > TRANSLATIONS {
            self.buffers.clear();
            self.unmappings = unmappings;
        }
        may_run
    }
}
