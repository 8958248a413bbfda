//! Machine code to instructions that no longer depend on the generation.
//!
//! Each generation has a module with its bit fields and its opcode tables. A table gives an opcode's mnemonic and
//! its form: the operation, and the way its operands are wired to it.

mod gfx11;
mod patterns;

use gfx_chip::{Chip, Generation};
use half::{bf16, f16};

use crate::CacheOp;
use crate::ops::atomic::Atomic;
use crate::ops::kernel::VectorOp;
use crate::ops::matrix::Matrix;
use crate::ops::scalar::ScalarOp;
use crate::ops::value::Ty;
use crate::scoreboard::Counters;
use crate::step::{Condition, Field, Part, Query, Relative, Route, Scalar, ScalarLoad, Transfer, Width};

/// The most words in an instruction that the core can execute.
pub const MAX_WORDS: usize = 3;

pub type Words = [u32; MAX_WORDS];

/// What the core needs to know of a generation.
#[derive(Debug)]
pub struct InstructionSet {
    pub decode: fn(&Chip, Words) -> Decoded,
    /// How far instruction fetch may run past the current instruction, in bytes.
    pub fetch_ahead: u64,
}

impl InstructionSet {
    pub fn of(chip: &Chip) -> Option<&'static Self> {
        match chip.generation {
            Generation::Gfx11 => Some(&gfx11::INSTRUCTION_SET),
            Generation::Gfx9 | Generation::Gfx10_1 | Generation::Gfx10_3 | Generation::Gfx12 => None,
        }
    }
}

pub struct Decoded {
    /// The mnemonic, or the encoding and opcode where the tables have none.
    pub name: String,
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
    /// A shuffle through the local memory's crossbar.
    Crossbar {
        dst: u16,
        src: u16,
        route: Route,
    },
    /// An operation that does nothing but count as a local memory access.
    LocalNop,
    ScalarLoad(ScalarLoad),
    Wait(Vec<(Counters, u8)>),
    WaitForStores,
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
    Interrupt,
    Cache(CacheOp),
    Nop,
    Illegal,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Operand {
    Vgpr(u8),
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
            Self::Vgpr(_) => return None,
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
    GetPc,
    SetPc,
    SwapPc,
    Call,
    Branch(Condition),
    Barrier,
    End,
    Sleep,
    Trap,
    ReturnFromTrap,
    SetHalt,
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
    WaitIdle,
    Cache(CacheOp),
    Nop,
    Illegal,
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
    },
    SwapHalves,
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
            Self::MoveRelative(_) | Self::ReadFirstLane | Self::SwapHalves => 1,
            Self::PermuteRows { .. } | Self::Matrix(_) => 3,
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

/// A source of a vector instruction, with its modifiers.
#[derive(Clone, Copy, Debug, Default)]
pub struct Source {
    pub operand: Operand,
    /// Whether a 16-bit operation reads the high half.
    pub high: bool,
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
    pub src: [Source; 3],
    /// The lane masks that it reads and writes, if its operation does.
    pub flags_in: Operand,
    pub flags_out: Operand,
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
    Swizzle,
    Gather,
    Scatter,
    Nop,
}

/// Defines functions from an opcode to its mnemonic and form. Without `= FORM`, an entry means the operation of
/// the same name.
macro_rules! opcodes {
    ($($(#[$doc:meta])* $table:ident -> $type:ident { $($opcode:literal $name:ident $(= $form:expr)?,)* })*) => {$(
        $(#[$doc])*
        pub fn $table(opcode: u32) -> Option<(&'static str, $type)> {
            static TABLE: &[(u32, &str, $type)] = &[$(($opcode, stringify!($name), opcodes!(@ $name $($form)?)),)*];
            TABLE.iter().find(|entry| entry.0 == opcode).map(|entry| (entry.1, entry.2))
        }
    )*};
    (@ $name:ident) => { Plain(&$name) };
    (@ $name:ident $form:expr) => { $form };
}
use opcodes;

/// Bits `high` down to `low` of an instruction's first two words.
fn bits(words: Words, high: u32, low: u32) -> u32 {
    ((u64::from(words[1]) << 32 | u64::from(words[0])) << (63 - high) >> (63 - high + low)) as u32
}

fn sign_extend(value: u32, width: u32) -> i32 {
    (value << (32 - width)) as i32 >> (32 - width)
}
