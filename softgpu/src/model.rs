//! The cards that can be simulated, and what differs between their generations.

use gfx_chip::{Chip, Generation};
use kfd::uapi::PAGE_SIZE;

/// One product for each chip. Names and PCI ids are those of libdrm's `amdgpu.ids`; families and revisions
/// are those of Linux's `amdgpu_drm.h` and `soc21.c`.
#[derive(Debug, PartialEq, Eq)]
pub struct Model {
    pub chip: &'static str,
    pub device_id: u32,
    pub pci_revision: u32,
    pub family: u32,
    pub external_revision: u32,
    pub compute_units: u32,
    pub shader_engines: u32,
    pub sdma_engines: u32,
    /// An APU has none of its own.
    pub vram_mib: Option<u64>,
}

const fn model(chip: &'static str, ids: [u32; 4], units: [u32; 3], vram_mib: Option<u64>) -> Model {
    let ([device_id, pci_revision, family, external_revision], [compute_units, shader_engines, sdma_engines]) =
        (ids, units);
    Model {
        chip,
        device_id,
        pci_revision,
        family,
        external_revision,
        compute_units,
        shader_engines,
        sdma_engines,
        vram_mib,
    }
}

pub const MODELS: &[Model] = &[
    model("gfx1100", [0x744c, 0xc8, 145, 0x01], [96, 6, 2], Some(24 << 10)),
    model("gfx1101", [0x747e, 0xc8, 145, 0x20], [60, 3, 2], Some(16 << 10)),
    model("gfx1102", [0x7480, 0xcf, 145, 0x10], [32, 2, 2], Some(8 << 10)),
    model("gfx1103", [0x15bf, 0xc1, 148, 0x01], [12, 1, 1], None),
    model("gfx1150", [0x150e, 0xc1, 150, 0x01], [16, 1, 1], None),
    model("gfx1151", [0x1586, 0xc1, 150, 0xc1], [40, 2, 1], None),
    model("gfx1152", [0x1114, 0xc2, 150, 0x40], [8, 1, 1], None),
    // Those sources do not list this chip, so it borrows its sibling's ids.
    model("gfx1153", [0x1114, 0xc3, 150, 0x40], [4, 1, 1], None),
];

/// Stands for every other chip. It can be listed, opened and given memory, but takes no queue.
pub const PLACEHOLDER: Model = model("", [0; 4], [2, 1, 1], Some(8 << 10));

/// What the kernel and the firmware do differently for each generation.
#[derive(Debug)]
pub struct Traits {
    pub simds_per_cu: u32,
    pub waves_per_simd: u32,
    pub arrays_per_engine: u32,
    pub scratch_slots_per_cu: u32,
    /// SDMA queues on each engine, and how many of them the kernel keeps.
    pub sdma_queues: (u32, u32),
    /// The unit of a wave's size in `COMPUTE_TMPRING_SIZE`, and the width of that field.
    pub scratch_granule: u32,
    pub scratch_size_bits: u32,
    /// The flags in word 1 of the scratch descriptor, and all of word 3.
    pub scratch_descriptor: (u32, u32),
    /// Bytes of control stack for each wave.
    pub control_stack_entry: u32,
    /// The widths of the byte counts in SDMA's copy and fill packets.
    pub sdma_count_bits: (u32, u32),
}

impl Traits {
    /// Other generations' chips are placeholders so far, and borrow gfx11's figures.
    pub fn of(_: Generation) -> &'static Self {
        const GFX11: Traits = Traits {
            simds_per_cu: 2,
            waves_per_simd: 16,
            arrays_per_engine: 2,
            scratch_slots_per_cu: 32,
            sdma_queues: (8, 2),
            scratch_granule: 256,
            scratch_size_bits: 15,
            scratch_descriptor: (0x4000_0000, 0x2081_4fac),
            control_stack_entry: 12,
            sdma_count_bits: (30, 22),
        };
        &GFX11
    }
}

/// The sizes of a compute queue's save area, from `kfd_queue_ctx_save_restore_size` in `kfd_queue.c`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SaveArea {
    pub control_stack: u32,
    /// The control stack, the registers and local memory.
    pub context: u32,
    pub debug: u32,
}

impl SaveArea {
    pub fn new(chip: &Chip, traits: &Traits, compute_units: u32, vgpr_bytes_per_cu: u32) -> Self {
        const SGPR_AND_HARDWARE_REGISTERS: u32 = 0x4000 + 0x1000;
        const HEADER_AND_END_MARK: u32 = 40 + 8;
        let pages = |bytes: u32| bytes.next_multiple_of(PAGE_SIZE as u32);
        let waves = compute_units * 32;
        let control_stack = pages(HEADER_AND_END_MARK + waves * traits.control_stack_entry);
        let per_cu = vgpr_bytes_per_cu + SGPR_AND_HARDWARE_REGISTERS + chip.max_lds_per_group;
        Self {
            control_stack,
            context: control_stack + pages(compute_units * per_cu),
            debug: (waves * 32).next_multiple_of(64),
        }
    }
}
