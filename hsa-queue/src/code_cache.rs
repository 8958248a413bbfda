//! The PM4 commands that invalidate the instruction caches. ROCr's `amd_gpu_pm4.h` has the encodings.

use gfx_chip::Generation;

use crate::layout::{self, Pm4Packet};
use crate::packet::{Packet, ordered};

const OP_INDIRECT_BUFFER: u32 = 0x3f;
const OP_ACQUIRE_MEM: u32 = 0x58;
const INDIRECT_BUFFER_VALID: u32 = 1 << 23;

/// On gfx9: invalidate the instruction and scalar caches, and write back and invalidate L2.
const COHERENCY_ACTIONS: u32 = 1 << 29 | 1 << 27 | 1 << 23 | 1 << 18;
/// From gfx10 on: invalidate the instruction, scalar, vector, L1 and L2 caches.
const CACHE_CONTROL: u32 = 1 | 1 << 7 | 1 << 8 | 1 << 9 | 1 << 14;
/// The largest size, which with base zero covers all addresses.
const EVERYTHING: [u32; 2] = [u32::MAX, 0xff];

/// The header of a type 3 command of `dwords` in all.
const fn header(op: u32, dwords: u32) -> u32 {
    3 << 30 | (dwords - 2) << 16 | op << 8
}

/// The `ACQUIRE_MEM` command that drops all cached code and descriptors.
pub(crate) fn invalidation(generation: Generation) -> &'static [u32] {
    const GFX9: [u32; 7] =
        [header(OP_ACQUIRE_MEM, 7), COHERENCY_ACTIONS, EVERYTHING[0], EVERYTHING[1], 0, 0, 0];
    const LATER: [u32; 8] =
        [header(OP_ACQUIRE_MEM, 8), 0, EVERYTHING[0], EVERYTHING[1], 0, 0, 0, CACHE_CONTROL];
    if generation == Generation::Gfx9 { &GFX9 } else { &LATER }
}

/// The packet that runs `dwords` of PM4 commands at `address`, which is executable.
pub(crate) fn jump(address: u64, dwords: usize) -> Packet {
    Packet::from(Pm4Packet {
        header: ordered(layout::PACKET_TYPE_VENDOR_SPECIFIC),
        format: layout::VENDOR_FORMAT_PM4,
        jump: [
            header(OP_INDIRECT_BUFFER, 4),
            address as u32,
            (address >> 32) as u32,
            dwords as u32 | INDIRECT_BUFFER_VALID,
        ],
        remaining_dwords: 10,
        ..Pm4Packet::default()
    })
}
