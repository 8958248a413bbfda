//! gfx11's scalar encodings.

use super::{Decoder, NULL, scalar_opcodes as opcodes, vector};
use crate::CacheOp;
use crate::decode::{
    Instruction, Operand, ScalarForm, ScalarInstruction, Source, VectorForm, VectorInstruction, sign_extend,
};
use crate::ops::float::{v_cmp_f16, v_cmp_f32};
use crate::ops::value::Ty;
use crate::scoreboard::Counters;
use crate::step::{Field, HardwareRegister, Query, ScalarLoad};

const MESSAGE_INTERRUPT: u32 = 1;
const MESSAGE_FREE_VGPRS: u32 = 3;
const MESSAGE_GET_DOORBELL: u32 = 128;
const MESSAGE_GET_REALTIME: u32 = 131;

impl Decoder<'_> {
    pub(super) fn scalar(&mut self) -> Option<Instruction> {
        let immediate = self.words[0] as i16;
        let (first, second) = (self.bits(7, 0), self.bits(15, 8));
        let mut dst = self.operand(self.bits(22, 16))?;
        let mut src = [Operand::Null; 2];
        let form = match self.bits(31, 23) {
            0x17f => self.look_up("SOPP", opcodes::sopp, self.bits(22, 16))?,
            0x17e => {
                src = [self.operand(first)?, self.operand(second)?];
                if let opcode @ (65..=78 | 81..=94) = self.bits(22, 16) {
                    return self.float_comparison(opcode, src);
                }
                dst = Operand::Null;
                self.look_up("SOPC", opcodes::sopc, self.bits(22, 16))?
            }
            0x17d => {
                let form = self.look_up("SOP1", opcodes::sop1, second)?;
                if !matches!(form, ScalarForm::Query(_) | ScalarForm::GetPc) {
                    src[0] = self.operand(first)?;
                }
                form
            }
            0x160.. => {
                src[0] = Operand::Integer(immediate.into());
                self.look_up("SOPK", opcodes::sopk, self.bits(27, 23))?
            }
            _ => {
                src = [self.operand(first)?, self.operand(second)?];
                self.look_up("SOP2", opcodes::sop2, self.bits(29, 23))?
            }
        };
        self.resolve(ScalarInstruction { form, dst, src, immediate })
    }

    /// Interprets the immediates whose meaning belongs to this generation.
    fn resolve(&mut self, instruction: ScalarInstruction) -> Option<Instruction> {
        let ScalarInstruction { form, dst, src, immediate } = instruction;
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
            ScalarForm::GetRegister => Instruction::GetRegister { dst, field: self.field()? },
            ScalarForm::SetRegister => Instruction::SetRegister { src: dst, field: self.field()? },
            ScalarForm::SetRegisterToLiteral => {
                Instruction::SetRegister { src: self.literal()?, field: self.field()? }
            }
            ScalarForm::Message => match self.bits(7, 0) {
                MESSAGE_INTERRUPT => Instruction::Interrupt,
                MESSAGE_FREE_VGPRS => Instruction::Nop,
                _ => return None,
            },
            ScalarForm::Query(ty) => match self.bits(7, 0) {
                MESSAGE_GET_DOORBELL => Instruction::Query { dst, ty, query: Query::Doorbell },
                MESSAGE_GET_REALTIME => Instruction::Query { dst, ty, query: Query::SteadyCounter },
                _ => return None,
            },
            ScalarForm::Wait => Instruction::Wait(vec![
                (Counters::VECTOR, self.bits(15, 10) as u8),
                (Counters::LDS_AND_SCALAR, self.bits(9, 4) as u8),
            ]),
            ScalarForm::WaitFor(counters) if dst == Operand::Null => {
                Instruction::Wait(vec![(counters, self.bits(5, 0) as u8)])
            }
            ScalarForm::WaitForStores if dst == Operand::Null => Instruction::WaitForStores,
            ScalarForm::WaitFor(_) | ScalarForm::WaitForStores => return None,
            ScalarForm::WaitIdle => Instruction::Wait(vec![(Counters::ALL, 0)]),
            ScalarForm::Cache(op) => Instruction::Cache(op),
            ScalarForm::Nop => Instruction::Nop,
            ScalarForm::Illegal => Instruction::Illegal,
            _ => Instruction::Scalar(instruction),
        })
    }

    fn float(&mut self, form: VectorForm, dst: Operand, [a, b]: [Operand; 2]) -> Option<VectorInstruction> {
        let src = [a, b, Operand::Null].map(Source::from);
        let instruction = self.with_literal(VectorInstruction { form, dst, src, ..Default::default() })?;
        self.has_scalar_floats().then_some(instruction)
    }

    fn float_comparison(&mut self, opcode: u32, src: [Operand; 2]) -> Option<Instruction> {
        let (op, ty) = if opcode < 80 { (&v_cmp_f32, "f32") } else { (&v_cmp_f16, "f16") };
        self.name = format!("s_cmp_{}_{ty}", vector::FLOAT_CONDITIONS[opcode as usize % 16]);
        let instruction = self.float(VectorForm::Plain(op), Operand::Null, src)?;
        Some(Instruction::ScalarFloat(VectorInstruction { control: opcode as u8 % 16, ..instruction }))
    }

    fn field(&self) -> Option<Field> {
        let register = match self.bits(5, 0) {
            1 => HardwareRegister::Mode,
            2 => HardwareRegister::Status,
            3 => HardwareRegister::TrapStatus,
            7 | 24 => HardwareRegister::Zero,
            15 => HardwareRegister::Apertures,
            20 => HardwareRegister::ScratchLow,
            21 => HardwareRegister::ScratchHigh,
            23 => HardwareRegister::Place,
            29 => HardwareRegister::Cycles(20),
            _ => return None,
        };
        Some(Field { register, shift: self.bits(10, 6) as u8, mask: u32::MAX >> (31 - self.bits(15, 11)) })
    }

    pub(super) fn smem(&mut self) -> Option<Instruction> {
        let opcode = self.bits(25, 18);
        let (name, op) = match opcode {
            0..=4 | 8..=12 => return self.scalar_load(opcode >= 8, 1 << (opcode % 8)),
            32 => ("s_gl1_inv", CacheOp::InvalidateL1),
            33 => ("s_dcache_inv", CacheOp::InvalidateScalar),
            _ => return self.unknown("SMEM", opcode),
        };
        self.name = name.into();
        Some(Instruction::Cache(op))
    }

    fn scalar_load(&mut self, buffer: bool, words: u8) -> Option<Instruction> {
        self.name = format!("s_{}load_b{}", if buffer { "buffer_" } else { "" }, 32 * u32::from(words));
        let (dst, base) = (self.bits(12, 6), 2 * self.bits(5, 0));
        let aligned = dst.is_multiple_of(words.min(4).into()) && (!buffer || base.is_multiple_of(4));
        if !aligned || dst + u32::from(words) > NULL || base >= NULL {
            return None;
        }
        Some(Instruction::ScalarLoad(ScalarLoad {
            dst: dst as u8,
            words,
            base: base as u8,
            buffer,
            offset: sign_extend(self.bits(52, 32), 21),
            register_offset: self.operand(self.bits(63, 57))?.scalar(Ty::U32)?,
        }))
    }
}
