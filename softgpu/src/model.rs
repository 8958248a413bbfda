//! The cards that can be simulated, and what differs between their generations.

use gfx_chip::{Chip, Generation};
use kfd::uapi::{self, PAGE_SIZE};

/// One product for each chip.
#[derive(Debug, PartialEq, Eq)]
pub struct Model {
    pub chip: &'static str,
    pub device_id: u32,
    pub pci_revision: u32,
    pub family: u32,
    pub external_revision: u32,
    /// Of all XCCs together.
    pub compute_units: u32,
    pub shader_engines: u32,
    pub sdma_engines: u32,
    pub xccs: u32,
    /// An APU has none of its own.
    pub vram_mib: Option<u64>,
    /// The rate of the timestamp counter.
    pub counter_khz: u32,
}

const fn apu(chip: &'static str, ids: [u32; 4], units: [u32; 2]) -> Model {
    let ([device_id, pci_revision, family, external_revision], [compute_units, shader_engines]) =
        (ids, units);
    Model {
        chip,
        device_id,
        pci_revision,
        family,
        external_revision,
        compute_units,
        shader_engines,
        sdma_engines: 1,
        xccs: 1,
        vram_mib: None,
        counter_khz: 100_000,
    }
}

const fn card(chip: &'static str, ids: [u32; 4], units: [u32; 2], vram_gib: u64) -> Model {
    Model { sdma_engines: 2, vram_mib: Some(vram_gib << 10), ..apu(chip, ids, units) }
}

impl Model {
    const fn ticking_at(self, counter_khz: u32) -> Self {
        Self { counter_khz, ..self }
    }
}

/// PCI ids are those of libdrm's `amdgpu.ids` and Linux's `amdgpu_drv.c`. Families and revisions are those of
/// `amdgpu_drm.h`, `soc15.c`, `nv.c`, `soc21.c` and `soc24.c`.
///
/// Sizes are only defaults, since a driver reads them from the topology. Unless a row says otherwise they are
/// from real cards, as Mesa's `amdgpu_devices.c` and the workloads of rocprofiler-compute record them.
pub const MODELS: &[Model] = &[
    card("gfx906", [0x66a1, 0x06, 141, 0x29], [60, 4], 16).ticking_at(25_000),
    card("gfx908", [0x738c, 0x01, 141, 0x32], [120, 8], 32).ticking_at(25_000),
    card("gfx90a", [0x740f, 0x02, 141, 0x3c], [104, 8], 64).ticking_at(25_000),
    Model { xccs: 8, ..card("gfx942", [0x74a1, 0x00, 141, 0x46], [304, 32], 192) },
    Model { xccs: 8, ..card("gfx950", [0x75a0, 0xc0, 141, 0x46], [128, 16], 192) },
    card("gfx1010", [0x731f, 0xc1, 143, 0x03], [40, 2], 8),
    card("gfx1030", [0x73bf, 0xc0, 143, 0x29], [80, 4], 16),
    apu("gfx1033", [0x163f, 0xae, 144, 0x01], [8, 1]),
    apu("gfx1035", [0x1681, 0xc7, 146, 0x20], [12, 1]),
    apu("gfx1036", [0x164e, 0xc1, 149, 0x02], [2, 1]),
    card("gfx1100", [0x744c, 0xc8, 145, 0x01], [96, 6], 24),
    card("gfx1102", [0x7480, 0xcf, 145, 0x10], [32, 2], 8),
    apu("gfx1103", [0x15bf, 0xc1, 148, 0x01], [12, 1]).ticking_at(99_810),
    apu("gfx1150", [0x150e, 0xc1, 150, 0x01], [16, 1]),
    card("gfx1201", [0x7550, 0xc0, 152, 0x51], [64, 4], 16),
    // Compute units and memory are from ROCm's table of GPU specifications. The engines are assumed.
    card("gfx900", [0x687f, 0xc0, 141, 0x01], [64, 4], 16).ticking_at(27_000),
    card("gfx1012", [0x7340, 0xc5, 143, 0x14], [22, 1], 8),
    card("gfx1031", [0x73df, 0xc1, 143, 0x32], [40, 2], 12),
    card("gfx1032", [0x73ff, 0xc1, 143, 0x3c], [32, 2], 8),
    card("gfx1101", [0x747e, 0xc8, 145, 0x20], [60, 3], 16),
    // All sizes are assumed.
    apu("gfx902", [0x15dd, 0x81, 142, 0x01], [11, 1]).ticking_at(25_000),
    card("gfx904", [0x69a0, 0x00, 141, 0x14], [20, 4], 4).ticking_at(27_000),
    apu("gfx909", [0x15dd, 0x85, 142, 0x79], [3, 1]).ticking_at(25_000),
    apu("gfx90c", [0x1636, 0x00, 142, 0x91], [7, 1]),
    card("gfx1011", [0x7362, 0xc3, 143, 0x0a], [36, 2], 8),
    apu("gfx1013", [0x13fe, 0x00, 143, 0x82], [24, 2]),
    card("gfx1034", [0x743f, 0xc1, 143, 0x46], [16, 1], 4),
    apu("gfx1151", [0x1586, 0xc1, 150, 0xc1], [40, 2]),
    apu("gfx1152", [0x1114, 0xc2, 150, 0x40], [8, 1]),
    // No source lists this chip, so it borrows its sibling's ids.
    apu("gfx1153", [0x1114, 0xc3, 150, 0x40], [4, 1]),
    card("gfx1200", [0x7590, 0xc0, 152, 0x40], [32, 2], 16),
];

/// How a chip replays an access that faults (`kfd_process_xnack_mode`, `amdgpu_gmc_noretry_set`).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Replay {
    Never,
    OnRequest,
    ByDefault,
}

/// What the kernel and the firmware do differently from chip to chip.
#[derive(Clone, Copy, Debug)]
pub struct Traits {
    pub simds_per_cu: u32,
    pub waves_per_simd: u32,
    pub arrays_per_engine: u32,
    pub scratch_slots_per_cu: u32,
    pub firmware: u32,
    /// Whether the firmware can report a queue's errors (`kfd_topology_set_dbg_firmware_support`).
    pub reports_exceptions: bool,
    pub replay: Replay,
    /// The flags of which any keeps a buffer out of L2: the `get_vm_pte` functions of `gmc_v*.c`.
    pub uncached_by: u32,
    /// Whether an AQL queue needs an end-of-pipe buffer, and whether it takes barrier-value packets.
    pub needs_end_of_pipe: bool,
    pub has_barrier_value: bool,
    /// The unit of a wave's size in `COMPUTE_TMPRING_SIZE`, and the width of that field.
    pub scratch_granule: u32,
    pub scratch_size_bits: u32,
    /// Whether that register counts the waves of an engine, and not of an XCC.
    pub scratch_counts_per_engine: bool,
    /// The flags in word 1 of the scratch descriptor, and all of word 3.
    pub scratch_descriptor: (u32, u32),
    /// SDMA queues on each engine that the kernel leaves to programs, and whether they work.
    pub sdma_queues: u32,
    pub has_user_sdma: bool,
    /// The widths of the byte counts in SDMA's copy and fill packets.
    pub sdma_count_bits: (u32, u32),
    /// The fewest bytes that one doorbell may announce.
    pub sdma_least_submission: u64,
    pub sdma_is_behind_l2: bool,
}

const VEGA: Traits = Traits {
    simds_per_cu: 4,
    waves_per_simd: 10,
    arrays_per_engine: 1,
    scratch_slots_per_cu: 32,
    firmware: 471,
    reports_exceptions: true,
    replay: Replay::Never,
    uncached_by: uapi::COHERENT | uapi::EXT_COHERENT | uapi::UNCACHED,
    needs_end_of_pipe: true,
    has_barrier_value: false,
    scratch_granule: 1024,
    scratch_size_bits: 13,
    scratch_counts_per_engine: false,
    scratch_descriptor: (0x8000_0000, 0x00ea_4fac),
    sdma_queues: 8,
    has_user_sdma: true,
    sdma_count_bits: (22, 22),
    sdma_least_submission: 0,
    sdma_is_behind_l2: false,
};

const FIRST_VEGA: Traits = Traits { sdma_queues: 2, sdma_least_submission: 256, ..VEGA };

const CDNA2: Traits =
    Traits { waves_per_simd: 8, firmware: 150, replay: Replay::OnRequest, has_barrier_value: true, ..VEGA };

const RDNA1: Traits = Traits {
    simds_per_cu: 2,
    waves_per_simd: 20,
    arrays_per_engine: 2,
    firmware: 146,
    scratch_descriptor: (0x8000_0000, 0x2181_4fac),
    sdma_is_behind_l2: true,
    ..VEGA
};

const RDNA2: Traits = Traits { waves_per_simd: 16, firmware: 104, sdma_count_bits: (30, 22), ..RDNA1 };

const RDNA3: Traits = Traits {
    firmware: 2280,
    scratch_granule: 256,
    scratch_size_bits: 15,
    scratch_counts_per_engine: true,
    scratch_descriptor: (0x4000_0000, 0x2081_4fac),
    sdma_queues: 6,
    ..RDNA2
};

const RDNA4: Traits = Traits { firmware: 2800, uncached_by: uapi::UNCACHED, scratch_size_bits: 18, ..RDNA3 };

impl Traits {
    pub fn of(chip: &Chip) -> Self {
        match (chip.name, chip.generation) {
            ("gfx900", _) => FIRST_VEGA,
            ("gfx902" | "gfx904" | "gfx909" | "gfx90c", _) => {
                Self { replay: Replay::ByDefault, ..FIRST_VEGA }
            }
            ("gfx90a", _) => Self { sdma_count_bits: (30, 22), ..CDNA2 },
            ("gfx942", _) => Self { needs_end_of_pipe: false, ..CDNA2 },
            ("gfx950", _) => Self { uncached_by: uapi::EXT_COHERENT | uapi::UNCACHED, ..CDNA2 },
            (_, Generation::Gfx9) => VEGA,
            ("gfx1013", _) => Self { reports_exceptions: false, has_user_sdma: false, ..RDNA1 },
            (_, Generation::Gfx10_1) => RDNA1,
            ("gfx1033" | "gfx1036", _) => Self { arrays_per_engine: 1, sdma_queues: 2, ..RDNA2 },
            ("gfx1035", _) => Self { reports_exceptions: false, sdma_queues: 2, ..RDNA2 },
            (_, Generation::Gfx10_3) => RDNA2,
            (_, Generation::Gfx11) => RDNA3,
            (_, Generation::Gfx12) => RDNA4,
        }
    }
}

/// The sizes of one XCC's part of a compute queue's save area, from `kfd_queue_ctx_save_restore_size`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SaveArea {
    pub control_stack: u32,
    /// The control stack, the registers and local memory.
    pub context: u32,
    pub debug: u32,
}

impl SaveArea {
    /// Linux counts the compute units of one XCC, and the engines of all.
    pub fn new(chip: &Chip, compute_units: u32, shader_engines: u32, vgpr_bytes_per_cu: u32) -> Self {
        const SGPR_AND_HARDWARE_REGISTERS: u32 = 0x4000 + 0x1000;
        const HEADER_AND_END_MARK: u32 = 40 + 8;
        let pages = |bytes: u32| bytes.next_multiple_of(PAGE_SIZE as u32);
        let (waves, entry, most) = match chip.version / 10000 {
            9 => ((compute_units * 40).min(shader_engines * 512), 8, u32::MAX),
            10 => (compute_units * 32, 12, 0x7000),
            _ => (compute_units * 32, 12, u32::MAX),
        };
        let control_stack = pages(HEADER_AND_END_MARK + waves * entry).min(most);
        let per_cu = vgpr_bytes_per_cu + SGPR_AND_HARDWARE_REGISTERS + chip.max_lds_per_group;
        Self {
            control_stack,
            context: control_stack + pages(compute_units * per_cu),
            debug: (waves * 32).next_multiple_of(64),
        }
    }
}
