//! The state that waves start in: "Initial Kernel Execution State" in LLVM's `AMDGPUUsage.rst`.

use codeobj::KernelDescriptor;
use gfx_chip::{Chip, Generation};
use zerocopy::IntoBytes;

use crate::code::Entry;
use crate::memory::Memory;
use crate::row::{ACCUMULATORS, LANES, Row};
use crate::wave::{Mode, POISON, State, Wave, register};
use crate::{Access, Dispatch, Group, Rule, Stop};

const MAX_GROUP_ITEMS: u64 = 1024;
const MAX_USER_SGPRS: u32 = 16;
/// Firmware that preloads arguments skips the code that would load them.
const PRELOAD_PROLOGUE_BYTES: u64 = 256;

/// A work-group that is fit to start.
pub struct Launch<'a> {
    chip: &'a Chip,
    dispatch: &'a Dispatch,
    group: Group,
    /// Its size, which is smaller than the dispatch's at the far edges of the grid.
    size: [u32; 3],
    preloaded: Vec<u32>,
    pub entry: Entry,
}

impl<'a> Launch<'a> {
    pub fn new(
        chip: &'a Chip,
        dispatch: &'a Dispatch,
        group: Group,
        memory: &mut Memory,
    ) -> Result<Self, Stop> {
        let descriptor = &dispatch.descriptor;
        let mut pc = descriptor.entry(dispatch.descriptor_address);
        if let Some(detail) = problem(chip, dispatch, group, pc) {
            return Err(Stop::Rule { rule: Rule::InvalidDispatch, detail, pc });
        }
        let size = [0, 1, 2].map(|axis| {
            dispatch.group_size[axis]
                .min(dispatch.grid_size[axis] - group.id[axis] * dispatch.group_size[axis])
        });
        let mut preloaded = vec![0_u32; descriptor.kernarg_preload.length().into()];
        if !preloaded.is_empty() {
            let address =
                dispatch.kernarg_address.wrapping_add(4 * u64::from(descriptor.kernarg_preload.offset()));
            memory.read(address, preloaded.as_mut_bytes(), Access::Read).map_err(|fault| fault.at(pc))?;
            pc = pc.wrapping_add(PRELOAD_PROLOGUE_BYTES);
        }
        let entry = Entry { pc, mode: mode(chip, descriptor), wave64: descriptor.wave_size() == 64 };
        Ok(Self { chip, dispatch, group, size, preloaded, entry })
    }

    /// How many vector registers, and how many accumulation registers, a wave has.
    pub fn registers(&self) -> [u16; 2] {
        let descriptor = &self.dispatch.descriptor;
        let all = descriptor.vgprs(self.chip).min(self.chip.max_vgprs) as u16;
        match self.chip.name {
            "gfx908" => [all, all],
            _ if self.chip.max_vgprs > ACCUMULATORS.into() => {
                let first_accumulator = all.min(4 * (descriptor.rsrc3 as u16 % 64 + 1));
                [first_accumulator, (all - first_accumulator).min(ACCUMULATORS)]
            }
            _ => [all, 0],
        }
    }

    fn items(&self) -> u32 {
        self.size.iter().product()
    }

    pub fn waves(&self) -> usize {
        self.items().div_ceil(self.dispatch.descriptor.wave_size()) as usize
    }

    /// Sets the registers that the descriptor asks for, and poisons the rest.
    pub fn start(&self, wave: &mut Wave, node: usize) {
        let Dispatch { descriptor, scratch, .. } = self.dispatch;
        let lanes = descriptor.wave_size();
        let first_item = wave.index as u32 * lanes;
        let slot = u64::from(self.group.scratch_slot) + wave.index as u64;
        let scratch_offset = slot.wrapping_mul(scratch.wave_size.into());
        wave.halves = lanes as usize / LANES;
        (wave.mode, wave.node, wave.state) = (self.entry.mode, node, State::Ready);
        (wave.scc, wave.halt, wave.in_handler, wave.trap_status) = (true, false, false, 0);
        (wave.arrivals, wave.waits) = (0, 0);

        wave.scalars[..register::HIDDEN.into()].fill(POISON);
        let (own, unset) = (scratch.base.wrapping_add(scratch_offset), u64::from(POISON) << 32);
        wave.set_pair(register::SLOT, own);
        wave.set_pair(
            register::flat_scratch(self.chip),
            if self.chip.architected_flat_scratch { own } else { unset },
        );
        self.set_scalars(wave, scratch_offset as u32);
        wave.set_pair(register::EXEC, u64::MAX >> (64 - lanes.min(self.items() - first_item)));
        wave.set_pair(register::FIRST_LANE, 1);
        for (base, limit, aperture) in [
            (register::SHARED_BASE, register::SHARED_LIMIT, self.dispatch.lds_aperture),
            (register::PRIVATE_BASE, register::PRIVATE_LIMIT, self.dispatch.scratch_aperture),
        ] {
            wave.set_pair(base, aperture);
            wave.set_pair(limit, aperture | u64::from(u32::MAX));
        }

        let (ids, [vgprs, agprs]) = (self.item_ids(first_item), self.registers());
        for (file, ids) in wave.files.iter_mut().zip(ids.as_chunks::<LANES>().0).take(wave.halves) {
            for row in (1..vgprs).chain(ACCUMULATORS..ACCUMULATORS + agprs) {
                file[row] = Row::splat(POISON);
            }
            file[0] = Row(*ids);
            if !self.chip.packed_work_item_ids {
                for axis in 0..=descriptor.rsrc2.workitem_id().min(2).into() {
                    file[axis] =
                        Row(*ids).map(|id| if id == POISON { id } else { id >> (10 * axis) & 0x3ff });
                }
            }
        }
    }

    fn set_scalars(&self, wave: &mut Wave, scratch_offset: u32) {
        let Dispatch { descriptor: KernelDescriptor { properties, rsrc2, .. }, .. } = self.dispatch;
        let dispatch = self.dispatch;
        let pair = |value: u64| [value as u32, (value >> 32) as u32];
        let (generation, index, [x, y, z]) = (self.chip.generation, wave.index as u32, self.group.id);
        let mut scratch_buffer = dispatch.scratch.descriptor;
        if matches!(generation, Generation::Gfx10_1 | Generation::Gfx10_3) {
            // The firmware fills in how many lanes are interleaved.
            scratch_buffer[3] |= (wave.halves as u32 + 1) << 21;
        }
        let user: [(bool, &[u32]); 8] = [
            (properties.private_segment_buffer(), &scratch_buffer),
            (properties.dispatch_ptr(), &pair(dispatch.packet_address)),
            (properties.queue_ptr(), &pair(dispatch.queue_address)),
            (properties.kernarg_segment_ptr(), &pair(dispatch.kernarg_address)),
            (properties.dispatch_id(), &pair(dispatch.dispatch_id)),
            (properties.flat_scratch_init(), &pair(dispatch.scratch.base)),
            (properties.private_segment_size(), &[dispatch.private_size.next_multiple_of(4)]),
            (true, &self.preloaded),
        ];
        // The first wave's flag, the wave's number and the number of waves.
        let numbered = if generation >= Generation::Gfx10_3 { index << 20 } else { 0 };
        let info = u32::from(index == 0) << 31 | numbered | self.waves() as u32;
        let mut system: &[(bool, &[u32])] = &[
            (rsrc2.workgroup_id_x(), &[x]),
            (rsrc2.workgroup_id_y(), &[y]),
            (rsrc2.workgroup_id_z(), &[z]),
            (rsrc2.workgroup_info(), &[info]),
            (rsrc2.private_segment() && !self.chip.architected_flat_scratch, &[scratch_offset]),
        ];
        if generation == Generation::Gfx12 {
            let has_y_and_z = rsrc2.workgroup_id_y() || rsrc2.workgroup_id_z();
            let y_and_z = if rsrc2.workgroup_id_z() { z << 16 | y } else { y };
            let ttmp7_to_9 =
                [if has_y_and_z { y_and_z } else { POISON }, u32::from(has_y_and_z) << 30 | index << 25, x];
            wave.scalars[usize::from(register::TTMP) + 7..][..3].copy_from_slice(&ttmp7_to_9);
            system = &[];
        }
        for (mut next, values) in [(0, &user[..]), (rsrc2.user_sgpr_count().into(), system)] {
            for (_, words) in values.iter().filter(|(enabled, _)| *enabled) {
                for &word in *words {
                    wave.scalars[next] = word;
                    next += 1;
                }
            }
        }
    }

    /// The ids of a wave's work-items, ten bits for each axis that the descriptor asks for.
    fn item_ids(&self, first_item: u32) -> [u32; 2 * LANES] {
        let [width, height, _] = self.size;
        let asked = u32::MAX >> (22 - 10 * u32::from(self.dispatch.descriptor.rsrc2.workitem_id().min(2)));
        let (mut x, mut y, mut z) =
            (first_item % width, first_item / width % height, first_item / width / height);
        let mut ids = [POISON; 2 * LANES];
        let count = (self.items() - first_item).min(self.dispatch.descriptor.wave_size());
        for id in &mut ids[..count as usize] {
            *id = (x | y << 10 | z << 20) & asked;
            x += 1;
            if x == width {
                (x, y, z) = if y + 1 == height { (0, 0, z + 1) } else { (0, y + 1, z) };
            }
        }
        ids
    }
}

fn mode(chip: &Chip, KernelDescriptor { rsrc1, .. }: &KernelDescriptor) -> Mode {
    let flag = |set: bool, bit: u32| if set { bit } else { 0 };
    // gfx12 has neither mode, and other uses for their bits.
    let has_modes = chip.generation != Generation::Gfx12;
    let flags = flag(has_modes && rsrc1.dx10_clamp(), Mode::DX10_CLAMP)
        | flag(has_modes && rsrc1.ieee_mode(), Mode::IEEE)
        | flag(rsrc1.fp16_overflow(), Mode::FP16_OVERFLOW);
    Mode(flags)
        .with_field(Mode::ROUND_SHIFT, (rsrc1.round_mode_32() | rsrc1.round_mode_16_64() << 2).into())
        .with_field(Mode::DENORM_SHIFT, (rsrc1.denorm_mode_32() | rsrc1.denorm_mode_16_64() << 2).into())
}

/// Why the group cannot start, if it cannot.
fn problem(chip: &Chip, dispatch: &Dispatch, group: Group, pc: u64) -> Option<String> {
    let Dispatch { descriptor, group_size, lds_size, private_size, scratch, .. } = dispatch;
    let items = group_size.iter().fold(1u64, |items, &size| items.saturating_mul(size.into()));
    let counts = dispatch.group_counts();
    let (enabled, declared) =
        (descriptor.enabled_user_sgprs(), u32::from(descriptor.rsrc2.user_sgpr_count()));
    let slot = u64::from(*private_size).next_multiple_of(4) * u64::from(descriptor.wave_size());
    Some(if !(1..=MAX_GROUP_ITEMS).contains(&items) {
        format!("a work-group of {group_size:?} does not have 1 to {MAX_GROUP_ITEMS} work-items")
    } else if (0..3).any(|axis| group.id[axis] >= counts[axis]) {
        format!("work-group {:?} lies outside a grid of {counts:?} groups", group.id)
    } else if chip.generation == Generation::Gfx12 && counts[1].max(counts[2]) > 1 << 16 {
        format!("{} has 16 bits for the second and third id of a grid of {counts:?} groups", chip.name)
    } else if chip.generation == Generation::Gfx9 && descriptor.wave_size() == 32 {
        format!("{} has no waves of 32", chip.name)
    } else if !pc.is_multiple_of(KernelDescriptor::ENTRY_ALIGN) {
        format!("the entry point is not aligned to {} bytes", KernelDescriptor::ENTRY_ALIGN)
    } else if *lds_size > chip.max_lds_per_group {
        format!("{lds_size} bytes of local memory exceed the {} of {}", chip.max_lds_per_group, chip.name)
    } else if enabled > declared || declared > MAX_USER_SGPRS {
        format!(
            "the descriptor enables {enabled} user SGPRs and declares {declared}, of at most {MAX_USER_SGPRS}"
        )
    } else if descriptor.kernarg_preload.length() != 0 && chip.max_vgprs <= ACCUMULATORS.into() {
        format!("{} cannot preload kernel arguments", chip.name)
    } else if slot > scratch.wave_size.into() {
        format!("a wave needs {slot} bytes of scratch, and the queue's slots have {}", scratch.wave_size)
    } else {
        return None;
    })
}
