//! All that a process records, but its commands.

use borsh::{BorshDeserialize, BorshSerialize};

/// One item of a process's journal. Times are nanoseconds of `CLOCK_MONOTONIC_RAW`, and a device is named by
/// its node's index.
#[derive(Clone, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
#[allow(missing_docs, reason = "each variant's comment covers its fields")]
pub enum Entry {
    /// Who this is. It comes first, and its release is that of the library.
    Process { release: String, id: u32, program: String },
    /// A hardware queue, and the file with its [records](cl_core::trace::Record).
    Log { file: String, device: u32, description: String, counter_hz: u64, is_software: bool },
    /// A device's counter and the host's clock at one moment.
    Clock { device: u32, ticks: u64, time: u64 },
    /// The kernel that later records call `subject`, and that is at `address` from now on.
    Kernel { subject: u32, address: u64, facts: KernelFacts },
    /// A call of the compiler.
    Build { step: String, start: u64, end: u64, input_bytes: u64, has_failed: bool },
    /// What a launch has timed of one region: the fields of each [`Sample`](cl_core::regions::Sample).
    Region { subject: u32, name: String, samples: Vec<(u64, u64, bool)> },
    /// How many samples of a launch found no room.
    LostSamples { subject: u32, count: u64 },
    /// What a software GPU has counted in one dispatch: instructions by class, and bytes loaded, stored and local.
    Counts { address: u64, nanoseconds: u64, instructions: Vec<u64>, bytes: [u64; 3] },
}

/// What a kernel needs of a GPU.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, BorshSerialize, BorshDeserialize)]
#[allow(missing_docs, reason = "the fields are those of `codeobj::Kernel`")]
pub struct KernelFacts {
    pub name: String,
    pub chip: String,
    pub wave_size: u32,
    pub vgpr_count: u32,
    pub sgpr_count: u32,
    pub private_segment_size: u32,
    /// Whether a work-group may spread over two compute units.
    pub wgp_mode: bool,
}

impl KernelFacts {
    /// The facts of `kernel` on the chip of this name.
    pub fn new(kernel: &codeobj::Kernel, chip: &str) -> Self {
        let &codeobj::Kernel { wave_size, vgpr_count, sgpr_count, private_segment_size, .. } = kernel;
        let (name, wgp_mode) = (kernel.name.clone(), kernel.descriptor.rsrc1.wgp_mode());
        Self { name, chip: chip.into(), wave_size, vgpr_count, sgpr_count, private_segment_size, wgp_mode }
    }
}
