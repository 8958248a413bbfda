//! The state that waves start in: "Initial Kernel Execution State" in LLVM's `AMDGPUUsage.rst`.

use codeobj::KernelDescriptor;
use gfx_chip::Chip;

use crate::code::Entry;
use crate::row::{LANES, Row};
use crate::wave::{Mode, POISON, State, Wave, register};
use crate::{Dispatch, Group, Rule, Stop};

const MAX_GROUP_ITEMS: u64 = 1024;
const MAX_USER_SGPRS: u32 = 16;

/// A work-group that is fit to start.
pub struct Launch<'a> {
    chip: &'a Chip,
    dispatch: &'a Dispatch,
    group: Group,
    /// Its size, which is smaller than the dispatch's at the far edges of the grid.
    size: [u32; 3],
    pub entry: Entry,
}

impl<'a> Launch<'a> {
    pub fn new(chip: &'a Chip, dispatch: &'a Dispatch, group: Group) -> Result<Self, Stop> {
        let descriptor = &dispatch.descriptor;
        let pc = descriptor.entry(dispatch.descriptor_address);
        if let Some(detail) = problem(chip, dispatch, group, pc) {
            return Err(Stop::Rule { rule: Rule::InvalidDispatch, detail, pc });
        }
        let size = [0, 1, 2].map(|axis| {
            dispatch.group_size[axis]
                .min(dispatch.grid_size[axis] - group.id[axis] * dispatch.group_size[axis])
        });
        let entry = Entry { pc, mode: mode(descriptor), wave64: descriptor.wave_size() == 64 };
        Ok(Self { chip, dispatch, group, size, entry })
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
        wave.scratch = scratch.base.wrapping_add(slot.wrapping_mul(scratch.wave_size.into()));
        wave.halves = lanes as usize / LANES;
        (wave.mode, wave.node, wave.state) = (self.entry.mode, node, State::Ready);
        (wave.scc, wave.halt, wave.in_handler, wave.trap_status) = (true, false, false, 0);

        wave.scalars[..register::HIDDEN.into()].fill(POISON);
        self.set_scalars(wave);
        wave.set_pair(register::EXEC, u64::MAX >> (64 - lanes.min(self.items() - first_item)));
        wave.set_pair(register::FIRST_LANE, 1);
        for (base, limit, aperture) in [
            (register::SHARED_BASE, register::SHARED_LIMIT, self.dispatch.lds_aperture),
            (register::PRIVATE_BASE, register::PRIVATE_LIMIT, self.dispatch.scratch_aperture),
        ] {
            wave.set_pair(base, aperture);
            wave.set_pair(limit, aperture | u64::from(u32::MAX));
        }

        let ids = self.item_ids(first_item);
        for (file, ids) in wave.files.iter_mut().zip(ids.as_chunks::<LANES>().0).take(wave.halves) {
            for row in 1..descriptor.vgprs(self.chip).min(256) as u16 {
                file[row] = Row::splat(POISON);
            }
            file[0] = Row(*ids);
        }
    }

    fn set_scalars(&self, wave: &mut Wave) {
        let Dispatch { descriptor: KernelDescriptor { properties, rsrc2, .. }, .. } = self.dispatch;
        let dispatch = self.dispatch;
        let pair = |value: u64| [value as u32, (value >> 32) as u32];
        let user: [(bool, &[u32]); 7] = [
            (properties.private_segment_buffer(), &dispatch.scratch.descriptor),
            (properties.dispatch_ptr(), &pair(dispatch.packet_address)),
            (properties.queue_ptr(), &pair(dispatch.queue_address)),
            (properties.kernarg_segment_ptr(), &pair(dispatch.kernarg_address)),
            (properties.dispatch_id(), &pair(dispatch.dispatch_id)),
            (properties.flat_scratch_init(), &pair(dispatch.scratch.base)),
            (properties.private_segment_size(), &[dispatch.private_size.next_multiple_of(4)]),
        ];
        let system: [(bool, &[u32]); 4] = [
            (rsrc2.workgroup_id_x(), &[self.group.id[0]]),
            (rsrc2.workgroup_id_y(), &[self.group.id[1]]),
            (rsrc2.workgroup_id_z(), &[self.group.id[2]]),
            // The first wave's flag, the wave's number and the number of waves.
            (
                rsrc2.workgroup_info(),
                &[u32::from(wave.index == 0) << 31 | (wave.index as u32) << 20 | self.waves() as u32],
            ),
        ];
        for (mut next, values) in [(0, &user[..]), (rsrc2.user_sgpr_count().into(), &system[..])] {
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

fn mode(KernelDescriptor { rsrc1, .. }: &KernelDescriptor) -> Mode {
    let flag = |set: bool, bit: u32| if set { bit } else { 0 };
    let flags = flag(rsrc1.dx10_clamp(), Mode::DX10_CLAMP)
        | flag(rsrc1.ieee_mode(), Mode::IEEE)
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
    } else if !pc.is_multiple_of(KernelDescriptor::ENTRY_ALIGN) {
        format!("the entry point is not aligned to {} bytes", KernelDescriptor::ENTRY_ALIGN)
    } else if *lds_size > chip.max_lds_per_group {
        format!("{lds_size} bytes of local memory exceed the {} of {}", chip.max_lds_per_group, chip.name)
    } else if enabled > declared || declared > MAX_USER_SGPRS {
        format!(
            "the descriptor enables {enabled} user SGPRs and declares {declared}, of at most {MAX_USER_SGPRS}"
        )
    } else if descriptor.kernarg_preload.length() != 0 {
        format!("{} cannot preload kernel arguments", chip.name)
    } else if slot > scratch.wave_size.into() {
        format!("a wave needs {slot} bytes of scratch, and the queue's slots have {}", scratch.wave_size)
    } else {
        return None;
    })
}
