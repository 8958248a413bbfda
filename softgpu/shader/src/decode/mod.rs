//! Machine code to instructions that no longer depend on the generation.
//!
//! An instruction set gives the place of each field (`layout`) and the mnemonic of each opcode (`opcodes`). A mnemonic
//! has one form for all generations (`meanings`): the operation, and the way its operands are wired to it.

mod decoder;
mod image;
mod layout;
mod meanings;
mod memory;
mod patterns;
mod scalar;
mod set;
mod vector;

use std::borrow::Cow;

use half::{bf16, f16};

use crate::CacheOp;
use crate::ops::atomic::Atomic;
use crate::ops::kernel::VectorOp;
use crate::ops::matrix::Matrix;
use crate::ops::scalar::ScalarOp;
use crate::ops::value::Ty;
use crate::scoreboard::Counters;
use crate::step::{Condition, Field, Part, Query, Relative, Route, Scalar, ScalarLoad, Transfer, Width};
use crate::texture::{FormattedAccess, ImageAccess};

pub use set::InstructionSet;

/// The most words in an instruction that the core can execute.
pub const MAX_WORDS: usize = 5;

pub type Words = [u32; MAX_WORDS];

pub struct Decoded {
    /// The mnemonic, or the encoding and opcode where the tables have none.
    pub name: Cow<'static, str>,
    pub words: usize,
    /// `None` if the core cannot execute it.
    pub instruction: Option<Instruction>,
}

pub enum Instruction {
    Scalar(ScalarInstruction),
    Vector(VectorInstruction),
    /// Two operations that both read before either writes.
    Dual(Box<[VectorInstruction; 2]>),
    /// A float operation on scalar registers. A comparison sets SCC.
    ScalarFloat(VectorInstruction),
    Transfer(Transfer),
    /// Two accesses from one address register.
    TransferPair([Transfer; 2]),
    /// An atomic by the count of active lanes, which all get the old value.
    Tally(Transfer),
    /// A shuffle through the local memory's crossbar.
    Crossbar {
        dst: u16,
        src: u16,
        route: Route,
    },
    /// An operation that does nothing but count as a local memory access.
    LocalNop,
    Image(Box<ImageAccess>),
    Formatted(Box<FormattedAccess>),
    ScalarLoad(ScalarLoad),
    Wait {
        counts: Vec<(Counters, u8)>,
        stores: bool,
    },
    GetRegister {
        dst: Operand,
        field: Field,
    },
    SetRegister {
        src: Operand,
        field: Field,
    },
    Query {
        dst: Operand,
        ty: Ty,
        query: Query,
    },
    /// Puts the doorbell's id in the low word of EXEC.
    DoorbellToExec,
    Interrupt,
    Cache(CacheOp),
    /// An operation on a cache of vector memory. `op` is `None` for the caches that the core does not model.
    VectorCache {
        op: Option<CacheOp>,
        is_load: bool,
    },
    Nop,
    Illegal,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Operand {
    Vgpr(u8),
    /// An accumulation register.
    Agpr(u8),
    /// Numbered as in [`crate::wave::register`].
    Sgpr(u8),
    #[default]
    Null,
    Integer(i32),
    /// An inline float, by its place in [`FLOATS`].
    Float(u8),
    Literal(u32),
    Scc,
}

/// The inline floats. The last is 1/(2π), which the hardware cuts short as a double.
const FLOATS: [f64; 9] = [0.5, -0.5, 1.0, -1.0, 2.0, -2.0, 4.0, -4.0, f64::from_bits(0x3fc4_5f30_6dc9_c882)];

impl Operand {
    /// The operand as a value of type `ty`, unless it is a vector register.
    pub fn scalar(self, ty: Ty) -> Option<Scalar> {
        let wide = ty.bits() == 64;
        Some(match self {
            Self::Vgpr(_) | Self::Agpr(_) => return None,
            Self::Sgpr(register) if wide => Scalar::Pair(register),
            Self::Sgpr(register) => Scalar::Word(register),
            Self::Scc => Scalar::Scc,
            Self::Null => Scalar::Constant(0),
            Self::Integer(value) if wide => Scalar::Constant(i64::from(value) as u64),
            Self::Integer(value) => Scalar::Constant((value as u32).into()),
            Self::Literal(bits) => Scalar::Constant(match ty {
                Ty::F64 => u64::from(bits) << 32,
                Ty::I64 => i64::from(bits as i32) as u64,
                _ => bits.into(),
            }),
            Self::Float(index) => {
                let value = FLOATS[usize::from(index)];
                Scalar::Constant(match ty {
                    Ty::F16 | Ty::F16x2 => f16::from_f64(value).to_bits().into(),
                    Ty::Bf16 | Ty::Bf16x2 => {
                        bf16::from_bits(((value as f32).to_bits() >> 16) as u16).to_bits().into()
                    }
                    _ if wide => value.to_bits(),
                    _ => (value as f32).to_bits().into(),
                })
            }
        })
    }
}

#[derive(Clone, Copy, Debug)]
pub enum ScalarForm {
    Plain(&'static ScalarOp),
    /// The destination is also the second source.
    Update(&'static ScalarOp),
    /// Combines the source with EXEC into EXEC, and gives the old EXEC.
    SaveExec(&'static ScalarOp),
    /// The same, but gives the new EXEC.
    WriteExec(&'static ScalarOp),
    MoveRelative(Relative, Ty),
    /// `m0` is the destination and the second source.
    UpdateM0(&'static ScalarOp),
    /// Starts and ends the mode of gfx9 in which `m0` is added to the numbers of vector registers.
    IndexOn,
    IndexOff,
    GetPc,
    SetPc,
    SwapPc,
    Call,
    Branch(Condition),
    /// Both halves of a barrier, which gfx12 has apart.
    Barrier,
    Arrive {
        tells_if_first: bool,
    },
    AwaitArrivals,
    End,
    Sleep,
    Trap,
    ReturnFromTrap,
    SetHalt,
    /// Halts after an interrupt, or after no message.
    SendAndHalt,
    RoundMode,
    DenormMode,

    // The decoder turns the rest into other instructions, because their immediates differ by generation.
    CompareImmediate(&'static ScalarOp),
    Float(VectorForm),
    FloatOfHighHalf(&'static VectorOp),
    GetRegister,
    SetRegister,
    SetRegisterToLiteral,
    Message,
    Query(Ty),
    Wait,
    WaitFor(Counters),
    WaitForStores,
    /// Waits for local memory, and for either stores or loads.
    WaitForLocalAnd {
        stores: bool,
    },
    WaitIdle,
    Cache(CacheOp),
    Nop,
    Illegal,
}

#[derive(Clone, Copy, Debug)]
pub enum ScalarMemoryForm {
    Load(Width),
    Query(Query, Ty),
    Cache(CacheOp),
    Nop,
}

pub struct ScalarInstruction {
    pub form: ScalarForm,
    pub dst: Operand,
    pub src: [Operand; 2],
    pub immediate: i16,
}

#[derive(Clone, Copy, Debug, Default)]
pub enum VectorForm {
    Plain(&'static VectorOp),
    /// The destination is also the third source.
    Accumulate(&'static VectorOp),
    /// A literal is the second source, and the second operand the third.
    MultiplyLiteral(&'static VectorOp),
    /// A literal is the third source.
    AddLiteral(&'static VectorOp),
    /// A 16-bit operation on both halves.
    Packed(&'static VectorOp),
    PackedAccumulate(&'static VectorOp),
    /// A 32-bit operation on both registers of pairs.
    PackedWords(&'static VectorOp),
    /// Makes a pair from one register of each of two.
    JoinWords,
    /// An operation on four registers of the third source and of the result, told apart by `control`.
    FourWords(&'static VectorOp),
    Dot(&'static VectorOp),
    /// Each source is an `f32`, or an `f16` if its `second_high` is set.
    Mixed(&'static VectorOp, Part),
    Matrix(Matrix),
    Swap(&'static VectorOp),
    MoveRelative(Relative),
    ReadFirstLane,
    ReadLane,
    WriteLane,
    PermuteRows {
        across: bool,
        /// Whether each lane has a selector of its own, in a vector register.
        by_lane: bool,
    },
    SwapHalves,
    /// Exchanges the odd runs of this many lanes of the destination with the even ones of the source.
    SwapLanes(u8),

    // The decoder turns these three into others.
    /// The bits of the modifiers are the operation's `control`.
    TruthTable(&'static VectorOp),
    OnScalars(&'static VectorOp),
    MoveAccumulator {
        from: bool,
        to: bool,
    },
    #[default]
    Nop,
}

impl VectorForm {
    pub fn op(self) -> Option<&'static VectorOp> {
        match self {
            Self::Plain(op)
            | Self::Accumulate(op)
            | Self::MultiplyLiteral(op)
            | Self::AddLiteral(op)
            | Self::Packed(op)
            | Self::PackedAccumulate(op)
            | Self::PackedWords(op)
            | Self::FourWords(op)
            | Self::TruthTable(op)
            | Self::OnScalars(op)
            | Self::Dot(op)
            | Self::Mixed(op, _)
            | Self::Swap(op) => Some(op),
            _ => None,
        }
    }

    /// How many source fields of an encoding it uses, a lane mask's included.
    pub fn source_fields(self) -> usize {
        match self {
            Self::Nop => 0,
            Self::MoveRelative(_)
            | Self::ReadFirstLane
            | Self::SwapHalves
            | Self::SwapLanes(_)
            | Self::MoveAccumulator { .. } => 1,
            Self::PermuteRows { by_lane: false, .. } | Self::Matrix(_) => 3,
            Self::Accumulate(_)
            | Self::PackedAccumulate(_)
            | Self::MultiplyLiteral(_)
            | Self::AddLiteral(_) => 2,
            _ => self
                .op()
                .map_or(2, |op| (op.signature.sources() + usize::from(op.signature.reads_flags)).min(3)),
        }
    }
}

/// A byte or a half of a register.
#[derive(Clone, Copy, Debug)]
pub struct Piece {
    pub shift: u8,
    pub bits: u8,
    /// Whether its sign fills the bits above it.
    pub signed: bool,
}

impl Piece {
    /// The piece with a number of SDWA: four bytes, two halves, and the whole.
    fn numbered(number: u32, signed: bool) -> Option<Self> {
        let pieces = [(0, 8), (8, 8), (16, 8), (24, 8), (0, 16), (16, 16), (0, 32)];
        pieces.get(number as usize).map(|&(shift, bits)| Self { shift, bits, signed })
    }
}

/// A source of a vector instruction, with its modifiers.
#[derive(Clone, Copy, Debug, Default)]
pub struct Source {
    pub operand: Operand,
    /// Whether a 16-bit operation reads the high half.
    pub high: bool,
    pub piece: Option<Piece>,
    pub absolute: bool,
    pub negate: bool,
    /// `high` and `negate` for the second operation of a packed instruction.
    pub second_high: bool,
    pub second_negate: bool,
}

impl From<Operand> for Source {
    fn from(operand: Operand) -> Self {
        Self { operand, second_high: true, ..Self::default() }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct VectorInstruction {
    pub form: VectorForm,
    pub dst: Operand,
    /// Whether a 16-bit result goes to the high half.
    pub dst_high: bool,
    /// Whether a 16-bit result in the low half makes the high half zero.
    pub clears_high: bool,
    /// The piece that the result goes to, and whether the rest of the register stays.
    pub dst_piece: Option<(Piece, bool)>,
    pub src: [Source; 3],
    /// The lane masks that it reads and writes, if its operation does.
    pub flags_in: Operand,
    pub flags_out: Operand,
    /// Whether the mask that it writes also goes to EXEC.
    pub flags_to_exec: bool,
    /// See [`crate::ops::kernel::Control`].
    pub control: u8,
    pub clamp: bool,
    /// The power of two that the result is multiplied by.
    pub scale: i8,
    /// The shuffle that the first source goes through.
    pub route: Option<Route>,
}

#[derive(Clone, Copy, Debug)]
pub enum MemoryForm {
    Load(Width),
    Store(Width),
    /// An atomic that returns the old value only if the encoding has a bit that asks for it.
    Modify(Atomic, Ty),
    Returning(Atomic, Ty),
    /// Two accesses, with offsets that count in this many elements.
    Pair(&'static MemoryForm, u8),
    /// Lanes access consecutive words.
    ByLane(&'static MemoryForm),
    /// An atomic whose two values come in the other order.
    Reversed(&'static MemoryForm),
    Tally(Atomic),
    Swizzle,
    Gather {
        reads_inactive: bool,
    },
    Scatter,
    Cache(CacheOp),
    /// Invalidates the caches within the instruction's scope.
    Invalidate,
    /// An operation on L2, which only the fences of packets reach in this model.
    WriteBack,
    Nop,
}
