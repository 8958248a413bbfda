//! The scalar encodings.

use gfx_chip::Generation;

use super::decoder::Decoder;
use super::memory::SCALAR_RUNS_END;
use super::{
    Instruction, Operand, ScalarForm, ScalarInstruction, ScalarMemoryForm, Source, VectorForm,
    VectorInstruction, meanings,
};
use crate::ops::value::Ty;
use crate::scoreboard::Counters;
use crate::step::{Field, Query, Scalar, ScalarLoad};

const MESSAGE_INTERRUPT: u32 = 1;
const MESSAGE_FREE_VGPRS: u32 = 3;
const MESSAGE_DOORBELL_TO_EXEC: u32 = 10;
const MESSAGE_GET_DOORBELL: u32 = 128;
const MESSAGE_GET_REALTIME: u32 = 131;
const WORK_GROUP_BARRIER: i16 = -1;

impl Decoder<'_> {
    pub(super) fn scalar(&mut self) -> Option<Instruction> {
        let immediate = self.words[0] as i16;
        let (encoding, opcode, sources) = match self.bits(31, 23) {
            0x17f => ("SOPP", self.bits(22, 16), 0),
            0x17e => ("SOPC", self.bits(22, 16), 2),
            0x17d => ("SOP1", self.bits(15, 8), 1),
            0x160.. => ("SOPK", self.bits(27, 23), 0),
            _ => ("SOP2", self.bits(29, 23), 2),
        };
        let name = self.mnemonic(encoding, opcode)?;
        let form = meanings::scalar(name);
        let sources = match form {
            Some(ScalarForm::Query(_) | ScalarForm::GetPc) => 0,
            Some(ScalarForm::IndexOn) => 1,
            _ => sources,
        };
        let mut src = [Operand::Integer(immediate.into()), Operand::Integer(self.bits(15, 8) as i32)];
        for n in 0..sources {
            src[n as usize] = self.operand(self.bits(8 * n + 7, 8 * n))?;
        }
        let dst = match encoding {
            "SOPP" | "SOPC" => Operand::Null,
            _ => self.operand(self.bits(22, 16))?,
        };
        match form {
            Some(form) => self.resolve(ScalarInstruction { form, dst, src, immediate }),
            None => {
                let (op, control) = meanings::comparison(name.strip_prefix("s_cmp_")?)?;
                let instruction = self.float(VectorForm::Plain(op), dst, src)?;
                Some(Instruction::ScalarFloat(VectorInstruction { control, ..instruction }))
            }
        }
    }

    /// Interprets the immediates whose meaning belongs to a generation.
    fn resolve(&mut self, instruction: ScalarInstruction) -> Option<Instruction> {
        let ScalarInstruction { form, dst, src, immediate } = instruction;
        let waits = |counts: &[(Counters, u32)], stores| Instruction::Wait {
            counts: counts.iter().map(|&(counters, count)| (counters, count as u8)).collect(),
            stores,
        };
        let is_gfx11 = self.is_from(Generation::Gfx11);
        Some(match form {
            ScalarForm::CompareImmediate(op) => {
                let value = if op.src[1] == Ty::I32 { immediate.into() } else { (immediate as u16).into() };
                let (form, src) = (ScalarForm::Plain(op), [dst, Operand::Integer(value)]);
                Instruction::Scalar(ScalarInstruction { form, dst: Operand::Null, src, immediate })
            }
            ScalarForm::Float(form) => Instruction::ScalarFloat(self.float(form, dst, src)?),
            ScalarForm::FloatOfHighHalf(op) => {
                let mut instruction = self.float(VectorForm::Plain(op), dst, src)?;
                instruction.src[0].high = true;
                Instruction::ScalarFloat(instruction)
            }
            ScalarForm::GetRegister => Instruction::GetRegister { dst, field: self.register_field()? },
            ScalarForm::SetRegister => Instruction::SetRegister { src: dst, field: self.register_field()? },
            ScalarForm::SetRegisterToLiteral => {
                Instruction::SetRegister { src: self.literal()?, field: self.register_field()? }
            }
            ScalarForm::Message => match self.bits(7, 0) {
                MESSAGE_INTERRUPT => Instruction::Interrupt,
                MESSAGE_FREE_VGPRS if is_gfx11 => Instruction::Nop,
                MESSAGE_DOORBELL_TO_EXEC if !is_gfx11 => Instruction::DoorbellToExec,
                _ => return None,
            },
            ScalarForm::SendAndHalt if self.bits(7, 0) > MESSAGE_INTERRUPT => return None,
            ScalarForm::Query(ty) => match self.bits(7, 0) {
                MESSAGE_GET_DOORBELL => Instruction::Query { dst, ty, query: Query::Doorbell },
                MESSAGE_GET_REALTIME => Instruction::Query { dst, ty, query: Query::SteadyCounter },
                _ => return None,
            },
            // The other barriers have names, or belong to the trap handler.
            ScalarForm::Arrive { .. } | ScalarForm::AwaitArrivals
                if src[0] != Operand::Integer(WORK_GROUP_BARRIER.into()) =>
            {
                return None;
            }
            ScalarForm::Wait if !self.is_from(Generation::Gfx12) => {
                let split = self.bits(15, 14) << 4 | self.bits(3, 0);
                let (vector, others) = match self.chip.generation {
                    Generation::Gfx9 => (split, self.bits(11, 8)),
                    Generation::Gfx11 => (self.bits(15, 10), self.bits(9, 4)),
                    _ => (split, self.bits(13, 8)),
                };
                let stores = vector == 0 && self.chip.generation == Generation::Gfx9;
                waits(&[(Counters::VECTOR, vector), (Counters::LDS_AND_SCALAR, others)], stores)
            }
            ScalarForm::Wait | ScalarForm::WaitIdle => waits(&[(Counters::ALL, 0)], true),
            ScalarForm::WaitFor(_) | ScalarForm::WaitForStores if dst != Operand::Null => return None,
            ScalarForm::WaitFor(counters) => waits(&[(counters, self.bits(5, 0))], false),
            ScalarForm::WaitForStores => waits(&[], true),
            ScalarForm::WaitForLocalAnd { stores } => {
                let other = if stores { Counters::NONE } else { Counters::VECTOR };
                waits(&[(other, self.bits(13, 8)), (Counters::LDS, self.bits(5, 0))], stores)
            }
            ScalarForm::Cache(op) => Instruction::Cache(op),
            ScalarForm::Nop => Instruction::Nop,
            ScalarForm::Illegal => Instruction::Illegal,
            _ => Instruction::Scalar(instruction),
        })
    }

    fn float(&mut self, form: VectorForm, dst: Operand, [a, b]: [Operand; 2]) -> Option<VectorInstruction> {
        let src = [a, b, Operand::Null].map(Source::from);
        self.with_literal(VectorInstruction { form, dst, src, ..Default::default() })
    }

    fn register_field(&self) -> Option<Field> {
        let &(_, register) = self.layout.registers.iter().find(|(id, _)| *id == self.bits(5, 0))?;
        Some(Field { register, shift: self.bits(10, 6) as u8, mask: u32::MAX >> (31 - self.bits(15, 11)) })
    }

    pub(super) fn smem(&mut self) -> Option<Instruction> {
        let is_gfx12 = self.is_from(Generation::Gfx12);
        let name = self.mnemonic("SMEM", if is_gfx12 { self.bits(18, 13) } else { self.bits(25, 18) })?;
        let (buffer, operation) = match name.strip_prefix("s_buffer_") {
            Some(operation) => (true, operation),
            None => (false, name.strip_prefix("s_")?),
        };
        let (dst, base) = (self.bits(12, 6), 2 * self.bits(5, 0));
        let width = match meanings::scalar_memory(operation)? {
            ScalarMemoryForm::Load(width) => width,
            ScalarMemoryForm::Query(query, ty) => {
                return Some(Instruction::Query { dst: self.operand(dst)?, ty, query });
            }
            ScalarMemoryForm::Cache(op) => return Some(Instruction::Cache(op)),
            ScalarMemoryForm::Nop => return Some(Instruction::Nop),
        };
        let words = u32::from(width.registers());
        let aligned =
            dst.is_multiple_of(words.next_power_of_two().min(4)) && (!buffer || base.is_multiple_of(4));
        if !aligned || dst + words > SCALAR_RUNS_END || base >= SCALAR_RUNS_END {
            return None;
        }
        let mut offset = self.signed_field((if is_gfx12 { 55 } else { 52 }, 32));
        let mut code = Some(self.bits(63, 57));
        if self.chip.generation == Generation::Gfx9 {
            let (has_register, has_immediate) = (self.bit(14), self.bit(17));
            if !has_register {
                code = (!has_immediate).then_some(self.bits(38, 32));
            }
            offset = if has_immediate { offset } else { 0 };
        }
        let register_offset = match code {
            Some(code) => self.operand(code)?.scalar(Ty::U32)?,
            None => Scalar::Constant(0),
        };
        let (dst, base) = (dst as u8, base as u8);
        Some(Instruction::ScalarLoad(ScalarLoad { dst, width, base, buffer, offset, register_offset }))
    }
}
