//! Joins a kernel's metadata to its descriptor, and refuses what would hurt a GPU.

use gfx_chip::{Chip, Generation};
use zerocopy::FromBytes;

use crate::elf::Elf;
use crate::{Kernel, KernelDescriptor, KernelProblem, KernelRole, Symbol, limits};

const MAX_WORK_GROUP_SIZE: u32 = 1024;
const MAX_USER_SGPRS: u32 = 16;
const MIN_KERNARG_ALIGN: u32 = 16;
/// Firmware that preloads arguments enters this far past the entry point.
const PRELOAD_SKIP: u64 = 256;

pub(crate) fn attach_descriptor(
    kernel: &mut Kernel,
    symbol: Option<&Symbol>,
    elf: &Elf<'_>,
    chip: &Chip,
) -> Result<(), KernelProblem> {
    let &Symbol { offset, exported, .. } = symbol.ok_or(KernelProblem::NoDescriptor)?;
    let (descriptor, _) = elf
        .loaded_bytes(offset, false)
        .and_then(|bytes| KernelDescriptor::read_from_prefix(bytes).ok())
        .ok_or(KernelProblem::NoDescriptor)?;
    require(offset.is_multiple_of(KernelDescriptor::ALIGN), KernelProblem::MisalignedDescriptor)?;

    let entry = descriptor.entry(offset);
    require(entry.is_multiple_of(KernelDescriptor::ENTRY_ALIGN), KernelProblem::MisalignedEntry)?;
    let skip = if descriptor.kernarg_preload.length() == 0 { 0 } else { PRELOAD_SKIP };
    let code = elf.loaded_bytes(entry, true).unwrap_or_default();
    require(code.len() as u64 >= skip + 4, KernelProblem::EntryOutsideText)?;

    (kernel.descriptor_offset, kernel.descriptor) = (offset, descriptor);
    check_sizes(kernel)?;
    if let Some(what) = impossible_request(kernel, chip) {
        return Err(KernelProblem::Impossible(what));
    }
    check_agreement(kernel, chip)?;
    kernel.kernarg_align = kernel.kernarg_align.max(MIN_KERNARG_ALIGN);
    // Each file's own constructor is also marked, but the exported kernel already calls it.
    if !exported {
        kernel.role = KernelRole::Normal;
    }
    // Version 4 has the bit in the descriptor only.
    kernel.uses_dynamic_stack |= descriptor.properties.uses_dynamic_stack();
    Ok(())
}

fn check_sizes(kernel: &Kernel) -> Result<(), KernelProblem> {
    let align = kernel.kernarg_align;
    require(
        kernel.kernarg_size <= limits::KERNARG_SIZE
            && align.is_power_of_two()
            && align <= limits::KERNARG_ALIGN,
        KernelProblem::KernargSegment,
    )?;
    let most = kernel.max_flat_work_group_size;
    let required = kernel.required_work_group_size.unwrap_or([1; 3]).into_iter().fold(1, u32::saturating_mul);
    require(most <= MAX_WORK_GROUP_SIZE && (1..=most).contains(&required), KernelProblem::WorkGroupSize)
}

fn impossible_request(kernel: &Kernel, chip: &Chip) -> Option<&'static str> {
    let descriptor = &kernel.descriptor;
    let (rsrc1, rsrc2, preload) = (descriptor.rsrc1, descriptor.rsrc2, descriptor.kernarg_preload);
    let user_sgprs = u32::from(rsrc2.user_sgpr_count());
    let preload_end = 4 * (u32::from(preload.offset()) + u32::from(preload.length()));
    let set_by_hardware = rsrc1.priority() != 0
        || rsrc1.privileged()
        || rsrc1.debug_mode()
        || rsrc1.bulky()
        || rsrc1.cdbg_user()
        || rsrc2.trap_handler()
        || rsrc2.exception_address_watch()
        || rsrc2.exception_memory()
        || rsrc2.lds_blocks() != 0;
    Some(if set_by_hardware {
        "a mode that only the command processor may set"
    } else if descriptor.wave_size() == 32 && chip.generation == Generation::Gfx9 {
        "32-lane waves, which the chip lacks"
    } else if descriptor.vgprs(chip) > chip.max_vgprs {
        "more vector registers than a wave can have"
    } else if descriptor.group_segment_fixed_size > chip.max_lds_per_group {
        "more local memory than a work-group can have"
    } else if user_sgprs > MAX_USER_SGPRS || user_sgprs < descriptor.enabled_user_sgprs() {
        "over 16 user SGPRs, or fewer than it enables"
    } else if rsrc2.workitem_id() == 3 {
        "four work-item ids"
    } else if preload_end > kernel.kernarg_size.next_multiple_of(4) {
        "preloading from beyond the arguments"
    } else {
        return None;
    })
}

fn check_agreement(kernel: &Kernel, chip: &Chip) -> Result<(), KernelProblem> {
    let descriptor = &kernel.descriptor;
    let agree = |what, metadata, descriptor| {
        require(metadata == descriptor, KernelProblem::Disagreement { what, metadata, descriptor })
    };
    agree("local memory size", kernel.group_segment_size, descriptor.group_segment_fixed_size)?;
    agree("private memory size", kernel.private_segment_size, descriptor.private_segment_fixed_size)?;
    agree("wave size", kernel.wave_size, descriptor.wave_size())?;
    if descriptor.kernarg_size != 0 {
        agree("kernarg size", kernel.kernarg_size, descriptor.kernarg_size)?;
    }
    // The descriptor's count is rounded up, so only a shortfall is wrong.
    agree("vector register count", kernel.vgpr_count, descriptor.vgprs(chip).min(kernel.vgpr_count))
}

fn require(holds: bool, problem: KernelProblem) -> Result<(), KernelProblem> {
    holds.ok_or(problem)
}
