//! How many of a kernel's waves a SIMD holds at once. The sizes are those of LLVM's `AMDGPUBaseInfo.cpp`.

use barecl::profile::KernelFacts;
use gfx_chip::{Chip, Generation};

pub struct Occupancy {
    pub waves: u32,
    pub most: u32,
    /// What keeps `waves` below `most`.
    pub limit: Option<&'static str>,
}

/// A work-group as it is launched.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Group {
    pub items: u32,
    pub local_bytes: u32,
}

impl Occupancy {
    pub fn of(kernel: &KernelFacts, chip: &Chip, group: Group) -> Self {
        let is_gfx9 = chip.generation == Generation::Gfx9;
        let rdna_registers = chip.vgpr_bytes_per_cu / 2 / (4 * kernel.wave_size);
        // Registers are handed out in blocks.
        let (registers, blocks, most) = match chip.generation {
            Generation::Gfx9 => (chip.max_vgprs, 64, if chip.max_vgprs > 256 { 8 } else { 10 }),
            Generation::Gfx10_1 => (rdna_registers, 128, 20),
            _ => (rdna_registers, 64, 16),
        };
        let by_vgprs = blocks / kernel.vgpr_count.max(1).div_ceil(registers / blocks);
        let by_sgprs = match kernel.sgpr_count {
            _ if !is_gfx9 => most,
            ..=80 => 10,
            81..=88 => 9,
            89..=100 => 8,
            _ => 7,
        };

        // The SIMDs that share a group's local memory and barrier.
        let (simds, compute_units) = match (is_gfx9, kernel.wgp_mode) {
            (true, _) => (4, 1),
            (false, true) => (4, 2),
            (false, false) => (2, 1),
        };
        let waves_in_group = group.items.max(1).div_ceil(kernel.wave_size);
        let waves_of = |groups: u32| groups.saturating_mul(waves_in_group).div_ceil(simds);
        let by_local =
            (compute_units * chip.max_lds_per_group).checked_div(group.local_bytes).map_or(most, waves_of);
        let barriers = if waves_in_group > 1 { 16 * compute_units } else { u32::MAX };
        let by_group = waves_of((most * simds / waves_in_group).min(barriers));

        let limits = [
            (by_vgprs, "vector registers"),
            (by_sgprs, "scalar registers"),
            (by_local, "local memory"),
            (by_group, "work-group size"),
        ];
        let least = limits.into_iter().filter(|&(waves, _)| waves < most).min_by_key(|&(waves, _)| waves);
        Self { waves: least.map_or(most, |(waves, _)| waves), most, limit: least.map(|(_, limit)| limit) }
    }
}
