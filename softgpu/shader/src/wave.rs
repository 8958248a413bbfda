//! The registers of one wave.

use crate::ops::rounding::Rounding;
use crate::ops::value::Ty;
use crate::row::{File, LANES};
use crate::step::{Destination, Scalar};

/// What registers and local memory hold before their first write: a NaN as a float or as the top of a double,
/// and no valid address as the top of a pointer.
pub const POISON: u32 = 0x7ff5_dead;

/// The scalar registers that have names. Those below 128 are numbered as gfx11 encodes them.
pub mod register {
    use gfx_chip::{Chip, Generation};

    pub const VCC: u8 = 106;
    pub const TTMP: u8 = 108;
    pub const M0: u8 = 125;
    pub const EXEC: u8 = 126;
    /// The first register that no instruction can write by number.
    pub const HIDDEN: u8 = 128;
    /// Takes writes to the null register, 16 registers wide.
    pub const SINK: u8 = 144;
    pub const SAVED: u8 = 160;
    /// The lanes that a shuffle lets through.
    pub const SHUFFLED: u8 = 162;
    /// A lane mask that holds lane 0 alone.
    pub const FIRST_LANE: u8 = 164;
    pub const SHARED_BASE: u8 = 166;
    pub const SHARED_LIMIT: u8 = 168;
    pub const PRIVATE_BASE: u8 = 170;
    pub const PRIVATE_LIMIT: u8 = 172;
    /// The address of the scratch slot that the wave was given.
    pub const SLOT: u8 = 174;

    /// The pair that scratch and flat instructions take the slot's address from.
    pub fn flat_scratch(chip: &Chip) -> u8 {
        if chip.generation == Generation::Gfx9 { 102 } else { 176 }
    }
}

/// The MODE register.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Mode(pub u32);

impl Mode {
    pub const ROUND_SHIFT: u32 = 0;
    pub const DENORM_SHIFT: u32 = 4;
    pub const DX10_CLAMP: u32 = 1 << 8;
    pub const IEEE: u32 = 1 << 9;
    pub const FP16_OVERFLOW: u32 = 1 << 23;
    pub const VGPR_INDEXING: u32 = 1 << 27;

    /// Of four bits from `shift`, the two that govern `ty`.
    fn field(self, shift: u32, ty: Ty) -> u32 {
        self.0 >> (shift + if ty == Ty::F32 { 0 } else { 2 }) & 3
    }

    pub fn with_field(self, shift: u32, value: u32) -> Self {
        Self(self.0 & !(0xf << shift) | (value & 0xf) << shift)
    }

    pub fn rounding(self, ty: Ty) -> Rounding {
        Rounding::from_field(self.field(Self::ROUND_SHIFT, ty))
    }

    pub fn flushes_inputs(self, ty: Ty) -> bool {
        ty.format().is_some() && self.field(Self::DENORM_SHIFT, ty) & 1 == 0
    }

    pub fn flushes_results(self, ty: Ty) -> bool {
        ty.format().is_some() && self.field(Self::DENORM_SHIFT, ty) & 2 == 0
    }

    pub fn has(self, bit: u32) -> bool {
        self.0 & bit != 0
    }
}

/// Whether a wave can run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Ready,
    AtBarrier,
    Halted,
    Ended,
}

#[derive(Debug)]
pub struct Wave {
    /// One more than a `u8` can index, so that pairs need no bounds check.
    pub scalars: [u32; 257],
    pub scc: bool,
    /// Lanes 0 to 31 and lanes 32 to 63.
    pub files: [File; 2],
    /// How many of the files are in use.
    pub halves: usize,
    pub mode: Mode,
    pub trap_status: u32,
    /// STATUS.HALT, which takes effect outside the trap handler.
    pub halt: bool,
    pub in_handler: bool,
    /// Set from an exception until the wave is at the handler's first instruction.
    pub entering_handler: bool,
    /// How often it has signalled the barrier, and waited for it.
    pub arrivals: u32,
    pub waits: u32,
    /// Its position in the work-group.
    pub index: usize,
    pub state: State,
    /// The node of the graph that it runs next.
    pub node: usize,
    /// Where it would go on if it is halted.
    pub resume_pc: u64,
}

impl Wave {
    pub fn new(index: usize) -> Self {
        Self {
            scalars: [0; 257],
            scc: false,
            files: [File::new(0), File::new(LANES)],
            halves: 1,
            mode: Mode::default(),
            trap_status: 0,
            halt: false,
            in_handler: false,
            entering_handler: false,
            arrivals: 0,
            waits: 0,
            index,
            state: State::Ended,
            node: 0,
            resume_pc: 0,
        }
    }

    #[inline(always)]
    pub fn word(&self, register: u8) -> u32 {
        self.scalars[usize::from(register)]
    }

    #[inline(always)]
    pub fn pair(&self, register: u8) -> u64 {
        u64::from(self.word(register)) | u64::from(self.scalars[usize::from(register) + 1]) << 32
    }

    #[inline(always)]
    pub fn set_pair(&mut self, register: u8, value: u64) {
        self.scalars[usize::from(register)] = value as u32;
        self.scalars[usize::from(register) + 1] = (value >> 32) as u32;
    }

    /// The part of a lane mask that belongs to one file.
    #[inline(always)]
    pub fn lanes(&self, register: u8, half: usize) -> u32 {
        self.scalars[usize::from(register) + half % 2]
    }

    /// A lane mask, as wide as the wave.
    #[inline(always)]
    pub fn mask(&self, register: u8) -> u64 {
        if self.halves == 1 { self.word(register).into() } else { self.pair(register) }
    }

    #[inline(always)]
    pub fn read(&self, source: Scalar) -> u64 {
        match source {
            Scalar::Word(register) => self.word(register).into(),
            Scalar::Pair(register) => self.pair(register),
            Scalar::Constant(value) => value,
            Scalar::Scc => self.scc.into(),
        }
    }

    #[inline(always)]
    pub fn write(&mut self, destination: Destination, value: u64) {
        if destination.pair {
            self.set_pair(destination.register, value);
        } else {
            self.scalars[usize::from(destination.register)] = value as u32;
        }
    }
}
