//! Where each generation keeps the fields of its encodings: "Microcode Formats" in AMD's instruction set manuals.
//! Fields that never moved are not listed.

use crate::step::HardwareRegister::{self, *};

/// The highest and the lowest bit of a field.
pub type Bits = (u32, u32);

/// A family of encodings that starts with the same bits.
#[derive(Clone, Copy, Debug)]
pub enum Format {
    ScalarMemory,
    Vop3,
    Vop3p,
    Dual,
    Local,
    Flat,
    Buffer,
    /// With the heading of its opcodes.
    Image(&'static str),
    Unsupported(&'static str),
}

#[derive(Debug)]
pub struct Layout {
    /// The encodings whose top two bits are set: their first bits, how many those are, and their length in words.
    pub formats: &'static [(u32, u32, Format, usize)],
    /// How far instruction fetch may run past an instruction's first word: as far as LLVM pads code.
    pub fetch_ahead: u64,
    /// The operand codes of `m0` and of the register that reads as zero.
    pub m0: u32,
    pub null: Option<u32>,
    /// The opcode that the first one-source operation has in the long encoding.
    pub long_vop1: u32,
    pub registers: &'static [(u32, HardwareRegister)],
    pub local: LocalFields,
    pub flat: FlatFields,
    pub buffer: BufferFields,
}

#[derive(Debug)]
pub struct LocalFields {
    pub opcode: Bits,
    pub global_data_share: Option<u32>,
    /// The bit that puts the data in accumulation registers.
    pub accumulators: Option<u32>,
}

/// How a vector memory instruction uses the caches.
#[derive(Debug)]
pub struct Policy {
    /// The bit that makes an atomic return the old value.
    pub returns: u32,
    /// The bits of which any makes a load miss the compute unit's cache.
    pub coherent: Bits,
}

#[derive(Debug)]
pub struct FlatFields {
    pub opcode: Bits,
    pub segment: Bits,
    pub offset: Bits,
    /// Whether the offset keeps its sign bit where the segment is not given.
    pub signed_flat_offset: bool,
    pub scalar_base: Bits,
    /// The lowest bits of the address's, the data's and the result's register.
    pub vgprs: [u32; 3],
    /// The bit that says that a scratch access has a vector address. Without it, one has if it lacks a base.
    pub vector_address: Option<u32>,
    pub to_local: Option<u32>,
    pub accumulators: Option<u32>,
    pub policy: Policy,
}

#[derive(Debug)]
pub struct BufferFields {
    pub opcode: Bits,
    pub offset: Bits,
    pub scalar_offset: Bits,
    /// The field, and how many registers a step in it is.
    pub descriptor: (Bits, u32),
    /// The lowest bits of the address's and the data's register.
    pub vgprs: [u32; 2],
    pub has_offset: u32,
    pub has_index: u32,
    /// The bits that ask for a report of residency, or for a load into local memory.
    pub unsupported: &'static [u32],
    pub accumulators: Option<u32>,
    pub policy: Policy,
}

pub const GFX9: Layout = Layout {
    formats: &[
        (0b110000, 6, Format::ScalarMemory, 2),
        (0b110001, 6, Format::Unsupported("EXP"), 2),
        (0b1_1010_0111, 9, Format::Vop3p, 2),
        (0b110100, 6, Format::Vop3, 2),
        (0b110101, 6, Format::Unsupported("VINTRP"), 1),
        (0b110110, 6, Format::Local, 2),
        (0b110111, 6, Format::Flat, 2),
        (0b111000, 6, Format::Buffer, 2),
        (0b111010, 6, Format::Unsupported("MTBUF"), 2),
        (0b111100, 6, Format::Image("MIMG"), 2),
    ],
    // LLVM pads nothing here, so this is only the second word.
    fetch_ahead: 4,
    m0: 124,
    null: None,
    long_vop1: 320,
    registers: &GFX9_REGISTERS,
    local: LocalFields { opcode: (24, 17), global_data_share: Some(16), accumulators: None },
    flat: FlatFields {
        opcode: (24, 18),
        segment: (15, 14),
        offset: (12, 0),
        signed_flat_offset: false,
        scalar_base: (54, 48),
        vgprs: [32, 40, 56],
        vector_address: None,
        to_local: Some(13),
        accumulators: None,
        policy: Policy { returns: 16, coherent: (16, 16) },
    },
    buffer: BufferFields {
        opcode: (24, 18),
        offset: (11, 0),
        scalar_offset: (63, 56),
        descriptor: ((52, 48), 4),
        vgprs: [32, 40],
        has_offset: 12,
        has_index: 13,
        unsupported: &[16, 55],
        accumulators: None,
        policy: Policy { returns: 14, coherent: (14, 14) },
    },
};

const GFX9_REGISTERS: [(u32, HardwareRegister); 7] =
    [(1, Mode), (2, Status), (3, TrapStatus), (4, Place), (7, Zero), (15, Apertures), (20, Xcc)];

pub const CDNA2: Layout = Layout {
    fetch_ahead: 16 * 64,
    local: LocalFields { accumulators: Some(25), ..GFX9.local },
    flat: FlatFields { accumulators: Some(55), ..GFX9.flat },
    buffer: BufferFields { unsupported: &[16], accumulators: Some(55), ..GFX9.buffer },
    ..GFX9
};

pub const CDNA3: Layout = Layout {
    flat: FlatFields {
        vector_address: Some(13),
        to_local: None,
        policy: Policy { returns: 16, coherent: (25, 25) },
        ..CDNA2.flat
    },
    buffer: BufferFields { policy: Policy { returns: 14, coherent: (15, 15) }, ..CDNA2.buffer },
    ..CDNA2
};

pub const GFX10: Layout = Layout {
    formats: &[
        (0b110010, 6, Format::Unsupported("VINTRP"), 1),
        (0b1100_1100, 8, Format::Vop3p, 2),
        (0b110101, 6, Format::Vop3, 2),
        (0b110110, 6, Format::Local, 2),
        (0b110111, 6, Format::Flat, 2),
        (0b111000, 6, Format::Buffer, 2),
        (0b111010, 6, Format::Unsupported("MTBUF"), 2),
        (0b111100, 6, Format::Image("MIMG"), 2),
        (0b111101, 6, Format::ScalarMemory, 2),
        (0b111110, 6, Format::Unsupported("EXP"), 2),
    ],
    fetch_ahead: 3 * 64,
    m0: 124,
    null: Some(125),
    long_vop1: 384,
    registers: &[
        (1, Mode),
        (2, Status),
        (3, TrapStatus),
        (7, Zero),
        (15, Apertures),
        (20, ScratchLow),
        (21, ScratchHigh),
        (23, Place),
        (24, Zero),
        (29, Cycles { skip: 0, bits: 20 }),
    ],
    local: LocalFields { opcode: (25, 18), global_data_share: Some(17), accumulators: None },
    flat: FlatFields { offset: (11, 0), ..GFX9.flat },
    buffer: BufferFields { opcode: (25, 18), ..GFX9.buffer },
};

pub const GFX11: Layout = Layout {
    formats: &[
        (0b110010, 6, Format::Dual, 2),
        (0b1100_1100, 8, Format::Vop3p, 2),
        (0b1100_1101, 8, Format::Unsupported("VINTERP"), 2),
        (0b1100_1110, 8, Format::Unsupported("LDSDIR"), 1),
        (0b110101, 6, Format::Vop3, 2),
        (0b110110, 6, Format::Local, 2),
        (0b110111, 6, Format::Flat, 2),
        (0b111000, 6, Format::Buffer, 2),
        (0b111010, 6, Format::Unsupported("MTBUF"), 2),
        (0b111100, 6, Format::Image("MIMG"), 2),
        (0b111101, 6, Format::ScalarMemory, 2),
        (0b111110, 6, Format::Unsupported("EXP"), 2),
    ],
    fetch_ahead: 3 * 128,
    m0: 125,
    null: Some(124),
    flat: FlatFields {
        segment: (17, 16),
        vector_address: Some(55),
        to_local: None,
        policy: Policy { returns: 14, coherent: (14, 14) },
        ..GFX9.flat
    },
    buffer: BufferFields { has_offset: 54, has_index: 55, unsupported: &[53], ..GFX10.buffer },
    ..GFX10
};

pub const GFX12: Layout = Layout {
    formats: &[
        (0b110001, 6, Format::Buffer, 3),
        (0b110010, 6, Format::Dual, 2),
        (0b1100_1100, 8, Format::Vop3p, 2),
        (0b1100_1101, 8, Format::Unsupported("VINTERP"), 2),
        (0b1100_1110, 8, Format::Unsupported("VDSDIR"), 1),
        (0b110100, 6, Format::Image("MIMG"), 3),
        (0b110101, 6, Format::Vop3, 2),
        (0b110110, 6, Format::Local, 2),
        (0b111001, 6, Format::Image("VSAMPLE"), 3),
        (0b111011, 6, Format::Flat, 3),
        (0b111101, 6, Format::ScalarMemory, 2),
        (0b111110, 6, Format::Unsupported("EXP"), 2),
    ],
    registers: &[
        (1, Mode),
        (2, Status),
        (4, PrivateState),
        (7, Zero),
        (17, TrapStatus),
        (18, Zero),
        (19, Zero),
        (20, ScratchLow),
        (21, ScratchHigh),
        (23, Place),
        (24, Zero),
        (26, Zero),
        (29, Cycles { skip: 0, bits: 32 }),
        (30, Cycles { skip: 32, bits: 32 }),
    ],
    local: LocalFields { global_data_share: None, ..GFX11.local },
    flat: FlatFields {
        opcode: (21, 14),
        segment: (25, 24),
        offset: (95, 72),
        signed_flat_offset: true,
        scalar_base: (6, 0),
        vgprs: [64, 55, 32],
        vector_address: Some(49),
        to_local: None,
        accumulators: None,
        policy: Policy { returns: 52, coherent: (51, 50) },
    },
    buffer: BufferFields {
        opcode: (21, 14),
        offset: (95, 72),
        scalar_offset: (6, 0),
        descriptor: ((49, 41), 1),
        vgprs: [64, 32],
        has_offset: 62,
        has_index: 63,
        unsupported: &[22],
        accumulators: None,
        policy: Policy { returns: 52, coherent: (51, 50) },
    },
    ..GFX11
};
