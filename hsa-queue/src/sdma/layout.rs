//! The SDMA packets that a copy or a fill needs, as ROCr's `sdma_registers.h` lays them out.
//!
//! A packet starts with a dword that holds the operation in its low byte and a sub-operation in the next.
//! A zero dword does nothing. Addresses are split into a low and a high dword.

use bitfield_struct::bitfield;
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

/// Copies bytes.
pub const OP_COPY: u8 = 1;
/// Stores a dword once all earlier packets have finished.
pub const OP_FENCE: u8 = 5;
/// Raises an interrupt.
pub const OP_TRAP: u8 = 6;
/// Polls a register or memory, or flushes the host data path.
pub const OP_POLL_REGMEM: u8 = 8;
/// Repeats a constant.
pub const OP_FILL: u8 = 11;
/// The [extra bits](Header::extra) of a fill whose constant is a dword.
pub const FILL_DWORDS: u16 = 2 << 14;
/// Writes back and invalidates caches, from gfx10 on.
pub const OP_GCR: u8 = 17;
/// The sub-operation of [`OP_GCR`] that user queues may use.
pub const SUB_OP_USER_GCR: u8 = 1;

/// The form of [`OP_POLL_REGMEM`] that flushes the host data path, the cache of CPU writes to VRAM.
pub const HDP_FLUSH: [u32; 6] = [OP_POLL_REGMEM as u32, 0, 0x8000_0000, 0, 0, 0];

/// The first dword of every packet.
#[bitfield(u32)]
#[derive(PartialEq, Eq, FromBytes, IntoBytes, Immutable, KnownLayout)]
pub struct Header {
    /// The operation.
    pub op: u8,
    /// The sub-operation.
    pub sub_op: u8,
    /// Bits whose meaning depends on the operation. A fence has its memory type in the low three.
    pub extra: u16,
}

/// A linear copy.
#[derive(Clone, Copy, Debug, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
pub struct CopyLinear {
    /// [`OP_COPY`], sub-operation 0.
    pub header: Header,
    /// The count of bytes, minus one.
    pub count: u32,
    /// Byte swapping; zero for none.
    pub parameters: u32,
    /// The address to read.
    pub source: [u32; 2],
    /// The address to write.
    pub destination: [u32; 2],
}

/// A fill with one dword.
#[derive(Clone, Copy, Debug, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
pub struct ConstantFill {
    /// [`OP_FILL`] with [`FILL_DWORDS`].
    pub header: Header,
    /// The address to write, a multiple of four.
    pub destination: [u32; 2],
    /// What to write.
    pub data: u32,
    /// The count of bytes, minus four.
    pub count: u32,
}

/// An ordered store of one dword.
#[derive(Clone, Copy, Debug, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
pub struct Fence {
    /// [`OP_FENCE`].
    pub header: Header,
    /// Where to store.
    pub address: [u32; 2],
    /// What to store.
    pub data: u32,
}

/// An interrupt.
#[derive(Clone, Copy, Debug, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
pub struct Trap {
    /// [`OP_TRAP`].
    pub header: Header,
    /// The id of the event to set, in 28 bits.
    pub context: u32,
}

/// The third dword of a [`CacheRequest`]. GL2 is the GPU's L2; GL1, GLV and GLK lie in front of it.
#[bitfield(u32)]
#[derive(PartialEq, Eq, FromBytes, IntoBytes, Immutable, KnownLayout)]
pub struct CacheControl {
    #[bits(22)]
    __: u32,
    /// Writes the scalar cache back.
    pub glk_write_back: bool,
    /// Invalidates the scalar cache.
    pub glk_invalidate: bool,
    /// Invalidates the vector caches.
    pub glv_invalidate: bool,
    /// Invalidates the L1 caches.
    pub gl1_invalidate: bool,
    #[bits(4)]
    __: u8,
    /// Invalidates the L2 cache.
    pub gl2_invalidate: bool,
    /// Writes the L2 cache back.
    pub gl2_write_back: bool,
}

/// A request to the caches, over all addresses while the range is zero.
#[derive(Clone, Copy, Debug, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
pub struct CacheRequest {
    /// [`OP_GCR`] with [`SUB_OP_USER_GCR`].
    pub header: Header,
    /// The start of the range.
    pub base: u32,
    /// What to do.
    pub control: CacheControl,
    /// The end of the range.
    pub limit: [u32; 2],
}
