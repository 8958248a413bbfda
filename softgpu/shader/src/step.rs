//! The steps that instructions are lowered to. They know nothing of encodings, and the float mode is built in.

use crate::CacheOp;
use crate::ops::atomic::Atomic;
use crate::ops::kernel::{Slots, VectorOp};
use crate::ops::matrix::Product;
use crate::ops::rounding::Rounding;
use crate::ops::value::Ty;
use crate::row::LANES;
use crate::texture::{FormattedAccess, ImageAccess};
use crate::wave::{Mode, register};

/// A value that all lanes share.
#[derive(Clone, Copy, Debug)]
#[repr(u8)]
pub enum Scalar {
    Word(u8),
    Pair(u8),
    Constant(u64),
    Scc,
}

/// One or two scalar registers to write.
#[derive(Clone, Copy, Debug)]
pub struct Destination {
    pub register: u8,
    pub pair: bool,
}

impl Destination {
    pub const NONE: Self = Self { register: register::SINK, pair: false };
}

/// A part of a vector register.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Part {
    #[default]
    Whole,
    Low,
    High,
}

impl Part {
    pub fn half(high: bool) -> Self {
        if high { Self::High } else { Self::Low }
    }

    /// `old`, with this part replaced by the low bits of `new`.
    #[inline(always)]
    pub fn insert(self, old: u32, new: u32) -> u32 {
        match self {
            Self::Whole => new,
            Self::Low => old & !0xffff | new & 0xffff,
            Self::High => old & 0xffff | new << 16,
        }
    }

    #[inline(always)]
    pub fn shift(self) -> u32 {
        if self == Self::High { 16 } else { 0 }
    }
}

#[derive(Debug)]
#[repr(u8)]
pub enum Step {
    Scalar {
        run: fn(u64, u64, bool) -> (u64, bool),
        dst: Destination,
        src: [Scalar; 2],
    },
    /// Copies a scalar into every lane of a row, or of two.
    Splat {
        dst: u16,
        src: Scalar,
        pair: bool,
    },
    Prepare(Prepare),
    Compute(Compute),
    Finish(Finish),
    Transfer(Transfer),
    Image(Box<ImageAccess>),
    Formatted(Box<FormattedAccess>),
    ScalarLoad(ScalarLoad),
    /// Counts this many instructions for the active lanes, ahead of a change to them.
    Count(u32),
    Lanes(LaneStep),
    System(SystemStep),
}

/// Applies input modifiers, into a temporary row.
#[derive(Clone, Copy, Debug)]
pub struct Prepare {
    pub dst: u16,
    pub src: u16,
    /// The type before `widen`.
    pub ty: Ty,
    pub part: Part,
    /// Sign bits to clear, then to flip, in the top register.
    pub clear: u32,
    pub flip: u32,
    pub flush: bool,
    /// Converts an `f16` to an `f32`.
    pub widen: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Compute {
    pub op: &'static VectorOp,
    pub slots: Slots,
    /// The scalar register that holds the lanes to compute.
    pub lanes: u8,
    /// The scalar registers that it reads and writes lane masks in.
    pub flags_in: u8,
    pub flags_out: u8,
    pub ieee: bool,
    pub rounding: Rounding,
}

/// Applies output modifiers to a temporary row, and stores it.
#[derive(Clone, Copy, Debug)]
pub struct Finish {
    pub dst: u16,
    pub src: u16,
    pub ty: Ty,
    pub part: Part,
    pub lanes: u8,
    /// The power of two to multiply by.
    pub scale: i8,
    pub flush: bool,
    /// Clamps to `[0, 1]`.
    pub clamp: bool,
    pub clamps_nan: bool,
}

/// Which register numbers `m0` is added to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relative {
    Source,
    Destination,
    Both,
    /// The low half of `m0` goes to the source and the high half to the destination.
    Separate,
    /// The low byte of `m0` goes to the operands that its bits 12 and 15 select.
    Selected,
}

impl Relative {
    /// The source's and the destination's offset.
    pub fn offsets(self, m0: u32) -> [usize; 2] {
        match self {
            Self::Source => [m0, 0],
            Self::Destination => [0, m0],
            Self::Both => [m0, m0],
            Self::Separate => [m0 & 0x3ff, m0 >> 16 & 0x3ff],
            Self::Selected => [12, 15].map(|bit| (m0 >> bit & 1) * (m0 & 0xff)),
        }
        .map(|offset| offset as usize)
    }
}

/// A step that moves values between lanes or between registers chosen at run time.
#[derive(Debug)]
pub enum LaneStep {
    /// Reads the given lane, or else the first active one.
    Read {
        dst: Destination,
        src: u16,
        lane: Option<Scalar>,
    },
    Write {
        dst: u16,
        src: Scalar,
        lane: Scalar,
    },
    Shuffle(Box<Shuffle>),
    Matrix(Box<Product>),
    MoveVector {
        dst: u16,
        src: u16,
        relative: Relative,
    },
    MoveScalar {
        dst: Destination,
        src: Scalar,
        relative: Relative,
    },
}

/// Fills a temporary row from other lanes, and sets [`register::SHUFFLED`].
#[derive(Clone, Copy, Debug)]
pub struct Shuffle {
    pub dst: u16,
    pub src: u16,
    pub route: Route,
}

/// Where each lane of a shuffle reads.
#[derive(Clone, Copy, Debug)]
pub struct Route {
    pub pattern: Pattern,
    /// Whether inactive lanes can be read.
    pub reads_inactive: bool,
    /// Whether a lane with nothing to read gets zero. Otherwise it is left out.
    pub zero_fill: bool,
    /// The lanes that take part at all.
    pub enabled: u64,
}

impl Route {
    /// Every lane takes part, and inactive ones read as zero.
    pub fn zero_filled(pattern: Pattern) -> Self {
        Self { pattern, reads_inactive: false, zero_fill: true, enabled: u64::MAX }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Pattern {
    Fixed([Option<u8>; 2 * LANES]),
    /// Four bits for each lane of a row of 16 select within that row, or within its neighbour.
    Selected {
        selectors: [Scalar; 2],
        across: bool,
    },
    /// The same, with each lane's four bits in a row.
    SelectedByLane {
        selectors: u16,
        across: bool,
    },
    /// A row holds the byte address of the lane to read, within the lane's half unless `whole_wave`.
    Gather {
        addresses: u16,
        offset: u32,
        whole_wave: bool,
    },
    /// A row holds the byte address of the lane to write.
    Scatter {
        addresses: u16,
        offset: u32,
        whole_wave: bool,
    },
    /// The lane whose number differs in these bits.
    Flipped(u8),
}

/// The size of a load or store, and where it lies in the registers.
#[derive(Clone, Copy, Debug)]
pub struct Width {
    pub bytes: u8,
    pub signed: bool,
    pub part: Part,
}

pub const fn bytes(bytes: u8) -> Width {
    Width { bytes, signed: false, part: Part::Whole }
}

pub const fn signed(bytes: u8) -> Width {
    Width { bytes, signed: true, part: Part::Whole }
}

impl Width {
    pub const fn low(self) -> Self {
        Self { part: Part::Low, ..self }
    }

    pub const fn high(self) -> Self {
        Self { part: Part::High, ..self }
    }

    pub fn registers(self) -> u8 {
        self.bytes.div_ceil(4)
    }

    /// Extends the bytes that were loaded to a register's width.
    #[inline(always)]
    pub fn extend(self, loaded: u32) -> u32 {
        let spare = 32 - 8 * u32::from(self.bytes.min(4));
        if self.signed { ((loaded << spare) as i32 >> spare) as u32 } else { loaded }
    }
}

/// A vector memory access. Each lane's address is `base + offset` plus its value in `row`.
#[derive(Clone, Copy, Debug)]
pub struct Transfer {
    pub space: Space,
    pub base: Scalar,
    pub offset: i32,
    pub row: u16,
    /// Whether `row` starts a pair that holds 64 bits.
    pub pair: bool,
    pub action: Action,
    /// Whether a load misses the compute unit's cache.
    pub coherent: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    Global,
    /// Global, local or private, by aperture.
    Flat,
    Local,
    /// With the pair of scalar registers that holds the address of the wave's slot.
    Private {
        origin: u8,
    },
    /// Through the descriptor in four scalar registers, with a row of record numbers.
    Buffer {
        descriptor: u8,
        indices: u16,
    },
}

#[derive(Clone, Copy, Debug)]
pub enum Action {
    Load { dst: u16, width: Width },
    Store { src: u16, width: Width },
    Atomic { op: Atomic, ty: Ty, src: [u16; 2], dst: Option<u16> },
}

impl Action {
    #[inline(always)]
    pub fn bytes(self) -> u32 {
        match self {
            Self::Load { width, .. } | Self::Store { width, .. } => width.bytes.into(),
            Self::Atomic { ty, .. } => ty.bits() / 8,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct ScalarLoad {
    pub dst: u8,
    pub width: Width,
    /// The registers that hold the address, or a buffer's descriptor.
    pub base: u8,
    pub buffer: bool,
    pub offset: i32,
    pub register_offset: Scalar,
}

/// A register that `s_getreg` and `s_setreg` reach.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HardwareRegister {
    Mode,
    Status,
    /// The part of the status that gfx12 keeps apart for the trap handler.
    PrivateState,
    TrapStatus,
    Apertures,
    ScratchLow,
    ScratchHigh,
    /// Which wave slot of which compute unit this is.
    Place,
    Xcc,
    /// Some bits of the shader clock.
    Cycles {
        skip: u8,
        bits: u8,
    },
    /// State that is always zero here, such as the counts of outstanding loads.
    Zero,
}

#[derive(Clone, Copy, Debug)]
pub struct Field {
    pub register: HardwareRegister,
    pub shift: u8,
    pub mask: u32,
}

/// What a returning message asks for.
#[derive(Clone, Copy, Debug)]
pub enum Query {
    Doorbell,
    SteadyCounter,
    Cycles,
    WaveIndex,
}

#[derive(Clone, Copy, Debug)]
pub enum SystemStep {
    Get {
        dst: Destination,
        field: Field,
    },
    Set {
        src: Scalar,
        field: Field,
    },
    SetMode(Mode),
    Query {
        dst: Destination,
        query: Query,
    },
    Interrupt,
    /// Signals the work-group's barrier. SCC can tell whether the wave was the first.
    Arrive {
        tells_if_first: bool,
    },
    /// Makes earlier stores visible to other threads before later loads.
    Fence,
    Cache(CacheOp),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Condition {
    Always,
    Never,
    SccClear,
    SccSet,
    VccZero,
    VccNotZero,
    ExecZero,
    ExecNotZero,
}

/// How a block ends.
#[derive(Clone, Debug)]
#[repr(u8)]
pub enum Exit {
    Branch(Condition, u64),
    Jump(Scalar),
    /// Waits until all waves have signalled the barrier.
    Barrier,
    End,
    Sleep,
    Trap(u8),
    ReturnFromTrap(Scalar),
    SetHalt(bool),
    Illegal,
    Stop(Box<crate::Stop>),
}

impl Exit {
    pub const NEXT: Self = Self::Branch(Condition::Never, 0);
}
