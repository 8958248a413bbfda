//! The PM4 commands that an AQL vendor packet can jump to. The encodings are those of ROCr's `amd_gpu_pm4.h`.

use gfx_chip::Generation;
use hsa_queue::layout::Pm4Packet;
use zerocopy::IntoBytes;

use super::{Halt, Vm};
use crate::Access;
use crate::report::{require, violation};

const NOP: u8 = 0x10;
const INDIRECT_BUFFER: u8 = 0x3f;
const ACQUIRE_MEM: u8 = 0x58;

const JUMP_IS_VALID: u32 = 1 << 23;
/// The dwords of the packet after the count itself.
const REMAINING_DWORDS: u32 = 10;

/// How `ACQUIRE_MEM` asks for each action.
struct Actions {
    /// The command's length after its header, and which of those dwords holds the actions.
    dwords: usize,
    position: usize,
    invalidate_instructions: u32,
    invalidate_scalar: u32,
    invalidate_l2: u32,
    write_back_l2: u32,
}

/// `COHER_CNTL`.
const GFX9_ACTIONS: Actions = Actions {
    dwords: 6,
    position: 0,
    invalidate_instructions: 1 << 29,
    invalidate_scalar: 1 << 27,
    invalidate_l2: 1 << 23,
    write_back_l2: 1 << 18,
};

/// `GCR_CNTL`.
const LATER_ACTIONS: Actions = Actions {
    dwords: 7,
    position: 6,
    invalidate_instructions: 0b11,
    invalidate_scalar: 1 << 7,
    invalidate_l2: 1 << 14,
    write_back_l2: 1 << 15,
};

/// The operation and the count of dwords that follow, if this is the header of a type 3 command.
fn decode(header: u32) -> Option<(u8, usize)> {
    (header >> 30 == 3).then_some(((header >> 8) as u8, (header >> 16 & 0x3fff) as usize + 1))
}

/// The commands that `packet` jumps to.
pub fn fetch(vm: &Vm, packet: &Pm4Packet) -> Result<Vec<u32>, Halt> {
    let [header, low, high, control] = packet.jump;
    require!(
        decode(header) == Some((INDIRECT_BUFFER, 3))
            && low.is_multiple_of(4)
            && control & JUMP_IS_VALID != 0
            && packet.remaining_dwords == REMAINING_DWORDS,
        Pm4Malformed,
        "the jump is {:08x?}, and {} dwords are said to remain",
        packet.jump,
        packet.remaining_dwords
    );
    let mut commands = vec![0_u32; (control & 0xf_ffff) as usize];
    vm.read(u64::from(high & 0xffff) << 32 | u64::from(low), commands.as_mut_bytes(), Access::Execute)?;
    Ok(commands)
}

pub fn execute(vm: &Vm, mut commands: &[u32]) -> Result<(), Halt> {
    while let [header, rest @ ..] = commands {
        let command = decode(*header).and_then(|(op, len)| Some((op, rest.split_at_checked(len)?)));
        let (op, (body, next)) =
            command.ok_or_else(|| violation!(Pm4Malformed, "{header:#010x} starts no whole command"))?;
        match op {
            NOP => {}
            ACQUIRE_MEM => acquire(vm, body)?,
            _ => return Err(violation!(NotEmulated, "PM4 operation {op:#x}").into()),
        }
        commands = next;
    }
    Ok(())
}

/// A range is taken for everything.
fn acquire(vm: &Vm, body: &[u32]) -> Result<(), Halt> {
    let form = if vm.gpu.config.chip.generation == Generation::Gfx9 { GFX9_ACTIONS } else { LATER_ACTIONS };
    let (found, expected) = (body.len() + 1, form.dwords + 1);
    require!(found == expected, Pm4Malformed, "ACQUIRE_MEM has {found} dwords, not {expected}");
    require!(body[1] | body[2] != 0, Pm4Malformed, "ACQUIRE_MEM covers no bytes");
    let asks = |action: u32| body[form.position] & action != 0;
    // Invalidating L2 does not lose dirty lines.
    if asks(form.write_back_l2 | form.invalidate_l2) {
        vm.l2.write_back()?;
    }
    if asks(form.invalidate_l2) {
        vm.l2.invalidate()?;
    }
    // Constants beside the code come through the scalar cache.
    if asks(form.invalidate_instructions) && asks(form.invalidate_scalar) {
        vm.code.invalidate();
    }
    Ok(())
}
