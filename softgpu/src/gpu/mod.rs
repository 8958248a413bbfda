//! The hardware's side: memory, caches, the command processor and the copy engines.

mod aql;
mod buffer;
mod cache;
mod code;
mod launch;
mod pm4;
mod queue;
mod scratch;
mod sdma;
mod signal;
mod vm;
mod workers;

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

pub use aql::check_new_aql_queue;
pub use buffer::{Backing, Buffer};
pub use queue::{Engine, Queue};
pub use vm::Vm;

use crate::config::{GpuConfig, Linux};
use crate::model::SaveArea;
use crate::{Access, Config, Violation};

// The apertures of `kfd_init_apertures_v9` in `kfd_flat_memory.c`.
pub const GPUVM: Range<u64> = 1 << 16..1 << 47;
pub const LDS_APERTURE: u64 = 1 << 48;
pub const SCRATCH_APERTURE: u64 = 2 << 48;
pub const APERTURE_BYTES: u64 = 1 << 32;

/// Why an engine stops working on its queue.
#[derive(Debug)]
pub enum Halt {
    /// The queue was destroyed, or something else has stopped it. There is nothing to report.
    Stopped,
    PageFault(u64, Access),
    Broken(Violation),
}

impl From<Violation> for Halt {
    fn from(violation: Violation) -> Self {
        Self::Broken(violation)
    }
}

/// One GPU, shared by all processes.
pub struct Gpu {
    /// The position in the configuration.
    pub index: usize,
    pub id: u32,
    pub config: GpuConfig,
    /// Both count those of all XCCs.
    pub compute_units: u32,
    pub shader_engines: u32,
    pub xccs: u32,
    pub counter_khz: u32,
    pub vram_bytes: u64,
    pub vram_used: AtomicU64,
    pub free_sdma_queues: AtomicU32,
    /// What preemption writes.
    pub save_area: SaveArea,
    /// What this kernel believes that it writes.
    pub demanded_save_area: SaveArea,
    powered_on: Instant,
    dispatches: AtomicU64,
    is_stalled: AtomicBool,
    vms: Mutex<Vec<Weak<Vm>>>,
}

impl Gpu {
    pub const SHADER_MHZ: u32 = 2400;

    pub fn new(machine: &Config, index: usize) -> Self {
        let config = machine.gpus[index].clone();
        let (chip, model, traits) = (config.chip, config.model, config.traits);
        let vram_mib = match model.vram_mib {
            Some(own) if !config.apu => own,
            // Before 6.10 an APU had only its carve-out.
            _ if config.carve_out || machine.linux == Linux::V6_1 => 512,
            _ => 8 << 10,
        };
        let compute_units = config.compute_units.unwrap_or(model.compute_units / model.xccs * config.xccs);
        // Every XCC has as many compute units as the others.
        let xccs = (1..=config.xccs).rfind(|&xccs| compute_units.is_multiple_of(xccs)).unwrap_or(1);
        let shader_engines =
            xccs * (model.shader_engines / model.xccs).min((compute_units / xccs).div_ceil(2));
        let save_area = |vgpr_bytes| SaveArea::new(chip, compute_units / xccs, shader_engines, vgpr_bytes);
        let is_understated = machine.linux == Linux::V6_12 && chip.name == "gfx1151";
        let sdma_queues = model.sdma_engines * traits.sdma_queues;
        Self {
            index,
            // Like Linux's hash: 16 bits, not zero, and in no order.
            id: (index as u32 + 1) * 0x9e37 % 0xffff,
            compute_units,
            shader_engines,
            xccs,
            counter_khz: config.clock_khz.unwrap_or(model.counter_khz),
            vram_bytes: config.vram_mib.unwrap_or(vram_mib) << 20,
            vram_used: AtomicU64::new(0),
            free_sdma_queues: AtomicU32::new(if config.no_sdma { 0 } else { sdma_queues }),
            save_area: save_area(chip.vgpr_bytes_per_cu),
            demanded_save_area: save_area(if is_understated { 0x4_0000 } else { chip.vgpr_bytes_per_cu }),
            powered_on: Instant::now(),
            dispatches: AtomicU64::new(0),
            is_stalled: AtomicBool::new(false),
            vms: Mutex::default(),
            config,
        }
    }

    pub fn is_large_bar(&self) -> bool {
        self.config.large_bar || self.config.apu
    }

    /// The counter behind timestamps. It has nothing in common with the host's clocks but its drifting rate.
    pub fn ticks(&self) -> u64 {
        self.ticks_at(Instant::now())
    }

    pub fn ticks_at(&self, time: Instant) -> u64 {
        let millihertz = u128::from(self.counter_khz) * (1_000_000 + self.config.drift_ppm) as u128;
        ((0x5a + self.index as u64) << 48) + self.count(millihertz, time, 0)
    }

    /// The shader clock's counter, whose low 32 bits soon wrap.
    pub fn cycles(&self) -> u64 {
        self.count(u128::from(Self::SHADER_MHZ) * 1_000_000_000, Instant::now(), u32::MAX - 1000)
    }

    /// A counter that starts at `start`, unless the configuration says when its low 32 bits wrap.
    fn count(&self, millihertz: u128, time: Instant, start: u32) -> u64 {
        let during = |time: Duration| (time.as_nanos() * millihertz / 1_000_000_000_000) as u64;
        let start = self.config.wraps_after.map_or(start, |time| (during(time) as u32).wrapping_neg());
        u64::from(start) + during(time - self.powered_on)
    }

    pub fn stall(&self) {
        self.is_stalled.store(true, SeqCst);
    }

    pub fn is_stalled(&self) -> bool {
        self.is_stalled.load(SeqCst)
    }

    pub fn reset(&self) {
        let vms: Vec<Arc<Vm>> = self.vms.lock().iter().filter_map(Weak::upgrade).collect();
        for vm in vms {
            vm.stop();
            vm.events.hardware_exception(self.id, false);
        }
    }

    /// Counts a dispatch, unless this is where the GPU was told to fail.
    fn admit_dispatch(&self) -> Result<(), Halt> {
        let earlier = Some(self.dispatches.fetch_add(1, SeqCst));
        if earlier == self.config.reset_after {
            self.reset();
        } else if earlier == self.config.stall_after {
            self.stall();
        } else {
            return Ok(());
        }
        Err(Halt::Stopped)
    }
}
