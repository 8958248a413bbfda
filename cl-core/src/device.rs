//! One GPU.

use core::fmt;
use core::ops::Range;
use core::sync::atomic::{AtomicU64, Ordering};
use core::time::Duration;

use codeobj::Target;
use gfx_chip::{Chip, Generation};
use kfd::{Gpu, Node, RenderNode};

use crate::backlog::Backlog;
use crate::context::Context;
use crate::lazy::Lazy;
use crate::printf::Printer;
use crate::trace::Tracer;
use crate::{Error, Event, Program, Queue, Result, UserEvent};

/// A GPU. The process takes it at the first call that gives it work or memory.
#[derive(Clone, Copy)]
pub struct Device(pub(crate) &'static DeviceState);

pub(crate) struct DeviceState {
    pub render: RenderNode<'static>,
    pub backlog: &'static Backlog,
    pub printer: spin::Once<Printer>,
    pub tracer: spin::Once<&'static dyn Tracer>,
    /// In nanoseconds. All ones is none.
    wait_limit: AtomicU64,
    gpu: Lazy<Gpu<'static>>,
    context: Lazy<Context>,
}

impl DeviceState {
    pub fn new(render: RenderNode<'static>, backlog: &'static Backlog) -> Self {
        Self {
            render,
            backlog,
            printer: spin::Once::new(),
            tracer: spin::Once::new(),
            wait_limit: AtomicU64::new(u64::MAX),
            gpu: Lazy::new(),
            context: Lazy::new(),
        }
    }
}

impl Device {
    /// The facts about the chip, such as its name.
    pub fn chip(self) -> &'static Chip {
        self.0.render.chip()
    }

    /// What the kernel says of this GPU: compute units, memory, firmware and more.
    pub fn node(self) -> &'static Node {
        self.0.render.node()
    }

    /// A compute unit's data cache, if the kernel lists it.
    pub fn data_cache(self) -> Option<kfd::Cache> {
        self.0.render.data_cache()
    }

    /// Whether the GPU is part of the CPU and shares its memory.
    pub fn is_apu(self) -> bool {
        self.0.render.is_apu()
    }

    /// The rate of the steady counter, which also times commands.
    pub fn counter_hz(self) -> u64 {
        self.0.render.counter_hz()
    }

    /// How long that many ticks of the steady counter take.
    pub fn duration_of(self, ticks: u64) -> Duration {
        let counter_hz = self.counter_hz();
        Duration::new(ticks / counter_hz, (ticks % counter_hz * 1_000_000_000 / counter_hz) as u32)
    }

    /// Whether OpenCL C has this extension or optional feature here, such as `cl_khr_fp64` or `__opencl_c_pipes`.
    pub fn supports(self, name: &str) -> bool {
        ockl::extensions(self.chip())
            .chain(ockl::features(self.chip()))
            .any(|capability| capability.name == name)
    }

    /// Whether this version of OpenCL C is whole here.
    pub fn supports_language(self, major: u32, minor: u32) -> bool {
        ockl::language_versions(self.chip()).contains(&[major, minor, 0])
    }

    /// Makes a queue. The first four have a hardware queue each, and further ones share those.
    pub fn queue(self) -> Result<Queue> {
        Ok(Queue::new(self.context()?.engine_for_queue(false)?))
    }

    /// Makes a queue whose kernels run only on `units` of the GPU's [`units`](Self::units).
    ///
    /// Twelve such queues have a hardware queue each. Further ones share those, and then also their units.
    pub fn queue_on(self, units: Range<u32>) -> Result<Queue> {
        let (start, end, len) = (units.start as usize, units.end as usize, self.units() as usize);
        if start >= end || end > len {
            return Err(Error::OutOfBounds { start, end, len });
        }
        if end - start == len {
            return self.queue();
        }
        let (engine, width) = (self.context()?.engine_for_queue(true)?, self.unit_width());
        engine.allow(units.start * width..units.end * width)?;
        Ok(Queue::new(engine))
    }

    /// How many work-groups of the largest kind run side by side. From RDNA on, a unit is two compute units.
    pub fn units(self) -> u32 {
        self.node().compute_units / self.unit_width()
    }

    fn unit_width(self) -> u32 {
        if self.chip().generation == Generation::Gfx9 { 1 } else { 2 }
    }

    /// What code must be built for.
    pub fn target(self) -> Result<Target> {
        let (chip, driver) = (self.chip(), self.0.render.driver());
        Ok(Target { chip, xnack: chip.supports_xnack && driver.xnack()?, sramecc: self.node().sramecc() })
    }

    /// The time on `CLOCK_MONOTONIC_RAW`, read together with the GPU's counter. Each such reading makes later
    /// [times](crate::Event::times) follow the counter's drift more closely.
    pub fn sample_clock(self) -> Result<Duration> {
        let context = self.context()?;
        context.clock.sample(context.gpu)
    }

    /// Loads a code object, or the best entry of an offload bundle.
    pub fn load(self, file: &[u8]) -> Result<Program> {
        Program::load(self.context()?, file)
    }

    /// An event that the program itself completes. The queues of every device can wait for it.
    pub fn user_event(self) -> UserEvent {
        UserEvent::new(self.0.backlog)
    }

    /// Gives every later wait for this GPU a deadline, also those inside transfers, loads and launches. Linux reports
    /// no kernel that is stuck, so one wait that lasts longer than `limit` loses the device, which ends them all.
    ///
    /// Time that a command spends behind a user event does not count.
    pub fn set_wait_limit(self, limit: Option<Duration>) {
        let nanoseconds = limit.and_then(|limit| limit.as_nanos().try_into().ok());
        self.0.wait_limit.store(nanoseconds.unwrap_or(u64::MAX), Ordering::Relaxed);
    }

    pub(crate) fn wait_limit(self) -> Option<Duration> {
        let nanoseconds = self.0.wait_limit.load(Ordering::Relaxed);
        (nanoseconds != u64::MAX).then(|| Duration::from_nanos(nanoseconds))
    }

    pub(crate) fn acquire(self) -> Result<&'static Gpu<'static>> {
        self.0.gpu.get_or_make(|| Ok(self.0.render.acquire()?))
    }

    pub(crate) fn tracer(self) -> Option<&'static dyn Tracer> {
        self.0.tracer.get().copied().filter(|_| cfg!(feature = "profile"))
    }

    /// An event that is complete, and stands for no packet.
    pub(crate) fn done(self) -> Event {
        let user = self.user_event();
        let done = user.event().clone();
        user.complete();
        done
    }

    /// The steady counter and the host's clocks at one moment, if the process has taken the GPU and it answers.
    pub fn read_clocks(self) -> Option<kfd::ClockSample> {
        self.0.context.get()?.gpu.sample_clocks().ok()
    }

    /// How many bytes of device memory the kernel's driver has left to give.
    pub fn available_memory(self) -> Result<u64> {
        Ok(self.context()?.gpu.available_memory()?)
    }

    /// Whether the kernel gave this process's queues less room to save their waves than the chip needs. The
    /// GPU can then hang when it is shared, and only a newer kernel mends that. It is known once a queue exists.
    pub fn has_understated_save_area(self) -> bool {
        self.0
            .context
            .get()
            .and_then(|context| context.engines().next())
            .is_some_and(|first| first.is_understated)
    }

    pub(crate) fn context(self) -> Result<&'static Context> {
        // Another thread may have held the lock when the process forked.
        if self.0.render.driver().is_forked() {
            return Err(kfd::Error::Forked.into());
        }
        let context = self.0.context.get_or_make(|| Context::new(self))?;
        context.check()?;
        Ok(context)
    }
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        core::ptr::eq(self.0, other.0)
    }
}

impl Eq for Device {}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (node, kind) = (self.node(), if self.is_apu() { "APU" } else { "card" });
        write!(
            f,
            "{} ({kind}, {} compute units, {} MiB)",
            self.chip(),
            node.compute_units,
            node.vram_bytes >> 20
        )
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Device(node {}, {self})", self.node().index)
    }
}
