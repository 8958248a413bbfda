//! The tracer of a profiled process.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{env, io, process};

use cl_core::regions::Sample;
use cl_core::trace::{Log, Record, Tracer};
use cl_core::{Device, Kernel};
use zerocopy::IntoBytes;

use super::journal::Writer;
use super::{Entry, KernelFacts, Reader};
use crate::Backend;

/// Readings of the clocks are this far apart at least, so that their jitter does not show in the rate between them.
const CLOCK_INTERVAL: Duration = Duration::from_millis(100);

pub(crate) struct Recorder {
    process: u32,
    /// What the names of its files start with. A process's id alone comes again, as after `exec`.
    stem: String,
    entries: Mutex<Writer>,
    /// What was last at each address, and its subject.
    kernels: Mutex<HashMap<u64, (KernelFacts, u32)>>,
    /// Gives subjects and files their numbers.
    numbers: AtomicU32,
    is_software: AtomicBool,
}

struct QueueLog {
    recorder: &'static Recorder,
    device: Device,
    records: Option<Writer>,
    last_reading: Option<Instant>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn create(name: &str) -> Option<Writer> {
    let path = super::directory()?.join(name);
    let complain = |error: &io::Error| eprintln!("BareCL: cannot profile to {}: {error}", path.display());
    Writer::create(&path).inspect_err(complain).ok()
}

impl Recorder {
    /// This process's, if it is profiled. A forked child gets its own.
    pub fn get() -> Option<&'static Self> {
        static CURRENT: Mutex<Option<&Recorder>> = Mutex::new(None);
        super::directory()?;
        let (mut current, id) = (lock(&CURRENT), process::id());
        if current.is_none_or(|recorder| recorder.process != id) {
            let stem = format!("{:020}-{id}", cl_core::now().as_nanos());
            let recorder = Box::leak(Box::new(Self {
                process: id,
                entries: Mutex::new(create(&format!("{stem}.{}", Reader::EXTENSION))?),
                stem,
                kernels: Mutex::default(),
                numbers: AtomicU32::new(Record::FIRST_KERNEL),
                is_software: AtomicBool::new(false),
            }));
            let program = env::args_os().next().unwrap_or_default().to_string_lossy().into();
            recorder.add(&Entry::Process { release: env!("CARGO_PKG_VERSION").into(), id, program });
            *current = Some(recorder);
        }
        *current
    }

    /// Starts to record a back end's work.
    pub fn follow(&'static self, backend: Backend) {
        self.is_software.store(backend.is_software, Ordering::Relaxed);
        backend.platform.trace_to(Box::leak(Box::new(self)));
    }

    /// Starts to record what a software machine counts.
    #[cfg(feature = "softgpu")]
    pub fn count_on(&'static self, machine: &softgpu::Machine) {
        machine.on_dispatch(|softgpu::DispatchReport { descriptor, counts, duration, .. }| {
            self.add(&Entry::Counts {
                address: *descriptor,
                nanoseconds: duration.as_nanos() as u64,
                instructions: counts.by_class.into(),
                bytes: [counts.bytes_loaded, counts.bytes_stored, counts.local_bytes],
            });
        });
    }

    pub fn add(&self, entry: &Entry) {
        // Only a list of over four billion samples could fail.
        borsh::to_vec(entry).iter().for_each(|bytes| lock(&self.entries).append(bytes));
    }
}

impl Tracer for &'static Recorder {
    fn kernel(&self, kernel: &Kernel) -> u32 {
        let facts = KernelFacts::new(kernel.facts(), kernel.program().device().chip().name);
        let (mut kernels, address) = (lock(&self.kernels), kernel.address());
        if let Some((_, subject)) = kernels.get(&address).filter(|(known, _)| *known == facts) {
            return *subject;
        }
        let subject = self.numbers.fetch_add(1, Ordering::Relaxed);
        self.add(&Entry::Kernel { subject, address, facts: facts.clone() });
        kernels.insert(address, (facts, subject));
        subject
    }

    fn log(&self, device: Device) -> Box<dyn Log> {
        let file = format!("{}.{}", self.stem, self.numbers.fetch_add(1, Ordering::Relaxed));
        let mut log = QueueLog { recorder: self, device, records: create(&file), last_reading: None };
        if log.records.is_some() {
            self.add(&Entry::Log {
                file,
                device: device.node().index,
                description: device.to_string(),
                counter_hz: device.counter_hz(),
                is_software: self.is_software.load(Ordering::Relaxed),
            });
        }
        log.after_wait();
        Box::new(log)
    }

    fn region(&self, subject: u32, name: &str, samples: &[Sample]) {
        let samples =
            samples.iter().map(|sample| (sample.nanoseconds, sample.cycles, sample.is_exact)).collect();
        self.add(&Entry::Region { subject, name: name.into(), samples });
    }

    fn lost_samples(&self, subject: u32, count: u64) {
        self.add(&Entry::LostSamples { subject, count });
    }
}

impl Log for QueueLog {
    fn append(&mut self, record: &Record) {
        if let Some(records) = &mut self.records {
            records.append(record.as_bytes());
        }
    }

    fn after_wait(&mut self) {
        if self.last_reading.is_none_or(|last| last.elapsed() >= CLOCK_INTERVAL)
            && let Some(sample) = self.device.read_clocks()
        {
            self.last_reading = Some(Instant::now());
            let (ticks, time) = (sample.gpu_ticks, sample.monotonic_raw.as_nanos() as u64);
            self.recorder.add(&Entry::Clock { device: self.device.node().index, ticks, time });
        }
    }
}
