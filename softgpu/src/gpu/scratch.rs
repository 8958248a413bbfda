//! A queue's scratch, as the firmware derives it from `amd_queue_t` (ROCr's `AqlQueue::InitScratchSRD`).

use hsa_queue::layout::AmdQueue;
use softgpu_shader::Scratch;

use super::{Halt, Vm};
use crate::Access;
use crate::report::require;

/// Scratch and the count of its slots.
#[derive(Clone, Copy, Default)]
pub struct Slots {
    pub scratch: Scratch,
    pub count: u32,
}

/// The fields that describe scratch.
pub fn fields(queue: &AmdQueue) -> (u32, [u32; 4], u64, u32) {
    let address = queue.scratch_backing_memory_location;
    (
        queue.compute_tmpring_size,
        queue.scratch_resource_descriptor,
        address,
        queue.scratch_wave64_lane_byte_size,
    )
}

/// Whether the firmware sees no need to ask for more.
pub fn suffices(queue: &AmdQueue, bytes_per_wave: u64) -> bool {
    u64::from(queue.scratch_wave64_lane_byte_size) * 64 >= bytes_per_wave
}

/// The slots for a dispatch, for which the scratch [`suffices`].
pub fn slots(vm: &Vm, queue: &AmdQueue, bytes_per_wave: u64, waves_per_group: u32) -> Result<Slots, Halt> {
    let traits = vm.gpu.config.traits;
    let (ring_size, descriptor, base, _) = fields(queue);
    let (gpu, waves) = (&vm.gpu, ring_size & 0xfff);
    let engines_per_xcc = gpu.shader_engines / gpu.xccs;
    let per_xcc = if traits.scratch_counts_per_engine { waves * engines_per_xcc } else { waves };
    let waves_per_engine = per_xcc / engines_per_xcc;
    let wave_size = (ring_size >> 12 & ((1 << traits.scratch_size_bits) - 1)) * traits.scratch_granule;
    let bytes_per_xcc = u64::from(per_xcc) * u64::from(wave_size);

    require!(
        u64::from(wave_size) >= bytes_per_wave && ring_size >> (12 + traits.scratch_size_bits) == 0,
        ScratchDescription,
        "compute_tmpring_size is {ring_size:#x}, and a wave needs {bytes_per_wave} bytes"
    );
    require!(
        per_xcc.is_multiple_of(engines_per_xcc),
        ScratchDescription,
        "{waves} waves do not divide among {engines_per_xcc} engines"
    );
    let (flags, format) = traits.scratch_descriptor;
    let size = descriptor[2].max(bytes_per_xcc.min(u32::MAX.into()) as u32);
    let expected = [base as u32, (base >> 32) as u32 | flags, size, format];
    require!(
        descriptor == expected,
        ScratchDescription,
        "the descriptor is {descriptor:08x?}, not {expected:08x?}"
    );
    require!(
        waves_per_engine >= waves_per_group,
        ScratchSlots,
        "an engine has {waves_per_engine} slots, and a work-group needs {waves_per_group}"
    );
    // Each XCC's slots start a descriptor's size after those of the one before.
    let last_xcc = u64::from(gpu.xccs - 1) * u64::from(size);
    let is_mapped = vm.walk(base, (last_xcc + bytes_per_xcc) as usize, Access::Write, |_, _| Ok(())).is_ok();
    require!(
        is_mapped,
        ScratchSlots,
        "the {} slots of {wave_size} bytes at {base:#x} are not all mapped",
        per_xcc * gpu.xccs
    );
    let count = (last_xcc / u64::from(wave_size)) as u32 + per_xcc;
    Ok(Slots { scratch: Scratch { base, wave_size, descriptor }, count })
}
