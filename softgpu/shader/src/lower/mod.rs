//! Instructions to steps, and to their effects on the scoreboard.

mod image;
mod lanes;
mod memory;
mod scalar;
mod vector;

use std::collections::BTreeSet;

use gfx_chip::{Chip, Generation};

use crate::decode::{Instruction, InstructionSet, MAX_WORDS, Operand};
use crate::ops::value::Ty;
use crate::row::TEMPORARY;
use crate::scoreboard::{Counters, Effect, Span};
use crate::step::{Destination, Exit, HardwareRegister, Part, Query, Scalar, Step, SystemStep};
use crate::wave::{Mode, register};

/// One instruction, lowered.
pub struct Lowered {
    pub steps: Vec<Step>,
    pub effects: Vec<Effect>,
    /// Set if the instruction ends its block.
    pub exit: Option<Exit>,
    /// The mode after the instruction, unless it ends its block.
    pub mode: Mode,
    /// Whether it is more than a wait, a no-op or a cache operation.
    pub counted: bool,
    pub writes_exec: bool,
    generation: Generation,
    wave64: bool,
    next_pc: u64,
    next_temporary: u16,
}

/// Lowers an instruction that ends at `next_pc`. `None` if its operands make no sense.
pub fn lower(
    chip: &Chip,
    instruction: Instruction,
    next_pc: u64,
    mode: Mode,
    wave64: bool,
) -> Option<Lowered> {
    let mut lowered = Lowered {
        steps: Vec::new(),
        effects: Vec::new(),
        exit: None,
        mode,
        counted: true,
        writes_exec: false,
        generation: chip.generation,
        wave64,
        next_pc,
        next_temporary: TEMPORARY + 4,
    };
    lowered.instruction(instruction)?;
    Some(lowered)
}

impl Lowered {
    fn instruction(&mut self, instruction: Instruction) -> Option<()> {
        match instruction {
            Instruction::Scalar(instruction) => self.scalar(instruction)?,
            Instruction::Vector(instruction) => self.vector(instruction)?,
            Instruction::Dual(pair) if !self.wave64 => self.simultaneously(*pair)?,
            Instruction::Dual(_) | Instruction::Illegal => self.exit = Some(Exit::Illegal),
            Instruction::ScalarFloat(instruction) => self.scalar_float(instruction)?,
            Instruction::Transfer(transfer) => self.transfer(transfer),
            Instruction::TransferPair(pair) => self.transfer_pair(pair),
            Instruction::Tally(transfer) => self.tally(transfer)?,
            Instruction::Crossbar { dst, src, route } => self.crossbar(dst, src, route),
            Instruction::LocalNop => {
                self.effects.push(Effect::Issue(Counters::LDS, None));
                self.counted = false;
            }
            Instruction::Image(access) => self.image(access),
            Instruction::Formatted(access) => self.formatted(access),
            Instruction::ScalarLoad(load) => self.scalar_load(load),
            Instruction::Wait { counts, stores } => {
                self.effects
                    .extend(counts.into_iter().map(|(counters, count)| Effect::Wait(counters, count)));
                self.steps.extend(stores.then_some(Step::System(SystemStep::Fence)));
                self.counted = false;
            }
            Instruction::GetRegister { dst, field } => {
                let dst = self.destination(dst, Ty::U32)?;
                self.system(SystemStep::Get { dst, field });
            }
            Instruction::SetRegister { src, field } => {
                let src = self.source(src, Ty::U32)?;
                self.system(SystemStep::Set { src, field });
                self.exit = match field.register {
                    HardwareRegister::Mode => Some(Exit::NEXT),
                    _ => None,
                };
            }
            Instruction::Query { dst, ty, query } => {
                let dst = self.destination(dst, ty)?;
                self.effects
                    .push(Effect::Issue(Counters::SCALAR, self.effects.last().and_then(|used| used.span())));
                self.system(SystemStep::Query { dst, query });
            }
            Instruction::DoorbellToExec => {
                let dst = self.destination(Operand::Sgpr(register::EXEC), Ty::U32)?;
                self.system(SystemStep::Query { dst, query: Query::Doorbell });
            }
            Instruction::VectorCache { op, is_load } => {
                self.steps.extend(op.map(|op| Step::System(SystemStep::Cache(op))));
                self.effects.extend(is_load.then_some(Effect::Issue(Counters::VECTOR, None)));
                self.counted = false;
            }
            Instruction::Interrupt => self.system(SystemStep::Interrupt),
            Instruction::Cache(op) => {
                self.system(SystemStep::Cache(op));
                self.counted = false;
            }
            Instruction::Nop => self.counted = false,
        }
        Some(())
    }

    fn system(&mut self, step: SystemStep) {
        self.steps.push(Step::System(step));
    }

    /// The type of a lane mask.
    fn mask_type(&self) -> Ty {
        if self.wave64 { Ty::U64 } else { Ty::U32 }
    }

    /// A fresh pair of temporary rows.
    fn temporary(&mut self) -> u16 {
        self.next_temporary += 2;
        self.next_temporary - 2
    }

    fn use_scalars(&mut self, first: u8, count: u8) {
        if first < register::HIDDEN {
            self.effects.push(Effect::Use(Span::scalars(first, count)));
        }
    }

    fn use_scalar(&mut self, source: Scalar) {
        match source {
            Scalar::Word(register) => self.use_scalars(register, 1),
            Scalar::Pair(register) => self.use_scalars(register, 2),
            Scalar::Constant(_) | Scalar::Scc => {}
        }
    }

    fn use_vectors(&mut self, first: u16, count: u8, part: Part) {
        // The row just past the last register comes from an operand that runs over the end.
        if first <= TEMPORARY {
            self.effects.push(Effect::Use(Span::vectors(first, count, part)));
        }
    }

    fn source(&mut self, operand: Operand, ty: Ty) -> Option<Scalar> {
        if ty == Ty::None {
            return Some(Scalar::Constant(0));
        }
        let source =
            operand.scalar(ty).filter(|source| !matches!(source, Scalar::Pair(first) if first % 2 != 0))?;
        self.use_scalar(source);
        Some(source)
    }

    fn destination(&mut self, operand: Operand, ty: Ty) -> Option<Destination> {
        match operand {
            _ if ty == Ty::None => Some(Destination::NONE),
            Operand::Null => Some(Destination::NONE),
            Operand::Sgpr(register)
                if register < register::HIDDEN && register.is_multiple_of(ty.registers()) =>
            {
                self.use_scalars(register, ty.registers());
                self.writes_exec |= register + ty.registers() > register::EXEC;
                Some(Destination { register, pair: ty.registers() == 2 })
            }
            _ => None,
        }
    }
}

/// What the core makes of one instruction.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Description {
    /// The mnemonic, without a suffix for the encoding.
    pub name: String,
    /// The length in 32-bit words.
    pub words: usize,
    /// The vector registers that it reads or writes. Accumulation registers count from 256.
    pub vgprs: BTreeSet<u16>,
    /// The scalar registers that it reads or writes by number, as gfx11 numbers them.
    pub sgprs: BTreeSet<u16>,
}

/// Describes the instruction at the start of `code`, or gives `None` if the core cannot execute it.
pub fn describe(chip: &Chip, wave_size: u32, code: &[u32]) -> Option<Description> {
    let words: [u32; MAX_WORDS] = std::array::from_fn(|n| code.get(n).copied().unwrap_or(0));
    let decoded = InstructionSet::of(chip).decode(chip, words);
    let lowered = lower(chip, decoded.instruction?, 0, Mode::default(), wave_size == 64)?;
    let registers = |vector| {
        let spans = lowered.effects.iter().filter_map(|effect| effect.span());
        spans.filter(|span| span.vector == vector).flat_map(Span::registers).collect()
    };
    let description = Description {
        name: decoded.name.into(),
        words: decoded.words,
        vgprs: registers(true),
        sgprs: registers(false),
    };
    (decoded.words <= code.len()).then_some(description)
}
