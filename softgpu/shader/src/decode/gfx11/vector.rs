//! gfx11's vector ALU encodings.

use super::{Decoder, vector_opcodes as opcodes};
use crate::decode::{Instruction, Operand, Source, VectorForm, VectorInstruction, patterns};
use crate::ops::value::Ty;
use crate::ops::{float::*, integer::*};
use crate::step::Route;
use crate::wave::register;

/// In the order of their opcodes, whose low bits are a [`crate::ops::kernel::Control`].
pub const FLOAT_CONDITIONS: [&str; 16] =
    ["f", "lt", "eq", "le", "gt", "lg", "ge", "o", "u", "nge", "nlg", "ngt", "nle", "neq", "nlt", "t"];
const INTEGER_CONDITIONS: [&str; 8] = ["f", "lt", "eq", "le", "gt", "ne", "ge", "t"];

const VCC: Operand = Operand::Sgpr(register::VCC);
const VGPR: u32 = 256;
const DPP8: u32 = 233;
const DPP8_READING_INACTIVE: u32 = 234;
const DPP16: u32 = 250;

/// An instruction whose lane masks, if it has any, are VCC.
fn implicit(form: VectorForm) -> VectorInstruction {
    VectorInstruction { form, flags_in: VCC, flags_out: VCC, ..Default::default() }
}

impl Decoder<'_> {
    pub(super) fn vop1(&mut self) -> Option<Instruction> {
        let form = self.look_up("VOP1", opcodes::vop1, self.bits(16, 9))?;
        self.short(implicit(form))
    }

    pub(super) fn vop2(&mut self) -> Option<Instruction> {
        let form = self.look_up("VOP2", opcodes::vop2, self.bits(30, 25))?;
        self.short(implicit(form))
    }

    pub(super) fn vopc(&mut self) -> Option<Instruction> {
        let instruction = self.comparison(self.bits(24, 17))?;
        self.short(instruction)
    }

    fn comparison(&mut self, opcode: u32) -> Option<VectorInstruction> {
        let index = opcode as usize % 128;
        let (op, ty, conditions): (_, _, &[&str]) = match index {
            0..=15 => (&v_cmp_f16, "f16", &FLOAT_CONDITIONS),
            16..=31 => (&v_cmp_f32, "f32", &FLOAT_CONDITIONS),
            32..=47 => (&v_cmp_f64, "f64", &FLOAT_CONDITIONS),
            49..=54 => (&v_cmp_i16, "i16", &INTEGER_CONDITIONS),
            57..=62 => (&v_cmp_u16, "u16", &INTEGER_CONDITIONS),
            64..=71 => (&v_cmp_i32, "i32", &INTEGER_CONDITIONS),
            72..=79 => (&v_cmp_u32, "u32", &INTEGER_CONDITIONS),
            80..=87 => (&v_cmp_i64, "i64", &INTEGER_CONDITIONS),
            88..=95 => (&v_cmp_u64, "u64", &INTEGER_CONDITIONS),
            125 => (&v_cmp_class_f16, "f16", &["class"]),
            126 => (&v_cmp_class_f32, "f32", &["class"]),
            127 => (&v_cmp_class_f64, "f64", &["class"]),
            _ => return self.unknown("VOPC", opcode),
        };
        let control = index % conditions.len();
        let (prefix, flags_out) =
            if opcode < 128 { ("v_cmp", VCC) } else { ("v_cmpx", Operand::Sgpr(register::EXEC)) };
        self.name = format!("{prefix}_{}_{ty}", conditions[control]);
        Some(VectorInstruction { control: control as u8, flags_out, ..implicit(VectorForm::Plain(op)) })
    }

    /// The operands of the one-word encodings, where bit 7 of a 16-bit register's number selects its high half.
    fn short(&mut self, mut instruction: VectorInstruction) -> Option<Instruction> {
        let form = instruction.form;
        if let VectorForm::Nop = form {
            return Some(Instruction::Nop);
        }
        let packed = matches!(form, VectorForm::PackedAccumulate(_));
        let (dst, src) = form
            .op()
            .filter(|_| !packed)
            .map_or((Ty::U32, [Ty::U32; 3]), |op| (op.signature.dst, op.signature.src));
        let split = |operand, ty: Ty| match operand {
            Operand::Vgpr(number) if ty.bits() == 16 => (Operand::Vgpr(number % 128), number >= 128),
            _ => (operand, false),
        };
        let code = self.bits(8, 0);
        let operands = [self.first_source(code, &mut instruction)?, Operand::Vgpr(self.bits(16, 9) as u8)];
        for n in 0..form.source_fields().min(2) {
            let (operand, high) = split(operands[n], src[n]);
            instruction.src[n] = Source { high, ..operand.into() };
            if code == DPP16 {
                instruction.src[n].negate = self.bit(52 + 2 * n as u32);
                instruction.src[n].absolute = self.bit(53 + 2 * n as u32);
            }
        }
        (instruction.dst, instruction.dst_high) = split(self.destination(form, self.bits(24, 17))?, dst);
        Some(Instruction::Vector(self.with_literal(instruction)?))
    }

    fn destination(&mut self, form: VectorForm, code: u32) -> Option<Operand> {
        match form {
            VectorForm::ReadFirstLane | VectorForm::ReadLane => self.scalar_destination(code),
            _ => self.operand(VGPR + code),
        }
    }

    fn scalar_destination(&mut self, code: u32) -> Option<Operand> {
        self.operand(code).filter(|_| code < 128)
    }

    /// The first source, which may announce a further word that describes a shuffle.
    fn first_source(&mut self, code: u32, instruction: &mut VectorInstruction) -> Option<Operand> {
        let word = self.words[self.length];
        instruction.route = Some(match code {
            DPP8 | DPP8_READING_INACTIVE => {
                Route { reads_inactive: code != DPP8, ..Route::zero_filled(patterns::dpp8(word >> 8)) }
            }
            DPP16 => Route {
                pattern: patterns::dpp16(word >> 8 & 0x1ff)?,
                reads_inactive: word >> 18 & 1 != 0,
                zero_fill: word >> 19 & 1 != 0,
                enabled: patterns::enabled_lanes(word >> 28, word >> 24 & 0xf),
            },
            _ => return self.operand(code),
        });
        self.length += 1;
        Some(Operand::Vgpr(word as u8))
    }

    /// Puts the literal in its place among the sources, for the forms that always have one.
    pub(super) fn with_literal(&mut self, mut instruction: VectorInstruction) -> Option<VectorInstruction> {
        if let VectorForm::MultiplyLiteral(op) | VectorForm::AddLiteral(op) = instruction.form {
            instruction.src[2] = self.literal()?.into();
            if matches!(instruction.form, VectorForm::MultiplyLiteral(_)) {
                instruction.src.swap(1, 2);
            }
            instruction.form = VectorForm::Plain(op);
        }
        Some(instruction)
    }

    /// The sources of the two-word encodings, with the modifiers that they share.
    fn long_sources(&mut self, instruction: &mut VectorInstruction) -> Option<()> {
        for n in 0..instruction.form.source_fields() as u32 {
            let code = self.bits(40 + 9 * n, 32 + 9 * n);
            let operand = if n == 0 { self.first_source(code, instruction)? } else { self.operand(code)? };
            instruction.src[n as usize] = Source { negate: self.bit(61 + n), ..operand.into() };
        }
        instruction.clamp = self.bit(15);
        instruction.dst = self.destination(instruction.form, self.bits(7, 0))?;
        Some(())
    }

    pub(super) fn vop3(&mut self) -> Option<Instruction> {
        let opcode = self.bits(25, 16);
        let mut instruction = match opcode {
            0..256 => self.comparison(opcode)?,
            256..384 => implicit(self.look_up("VOP2", opcodes::vop2, opcode - 256)?),
            384..512 => implicit(self.look_up("VOP1", opcodes::vop1, opcode - 384)?),
            _ => implicit(self.look_up("VOP3", opcodes::vop3, opcode)?),
        };
        use VectorForm::{AddLiteral, MultiplyLiteral, PackedAccumulate, Swap};
        if let MultiplyLiteral(_) | AddLiteral(_) | PackedAccumulate(_) | Swap(_) = instruction.form {
            return None;
        }
        self.long_sources(&mut instruction)?;
        instruction.scale = [0, 1, 2, -1][self.bits(60, 59) as usize];
        let signature = instruction.form.op().map(|op| op.signature);
        if signature.is_some_and(|signature| signature.reads_flags && signature.sources() == 2) {
            instruction.flags_in = instruction.src[2].operand;
        }
        if opcode >= 256 && signature.is_some_and(|signature| signature.writes_flags) {
            instruction.flags_out = self.operand(self.bits(14, 8))?;
            return Some(Instruction::Vector(instruction));
        }
        if opcode < 128 {
            instruction.flags_out = self.scalar_destination(self.bits(7, 0))?;
        }
        for (n, source) in (0..).zip(&mut instruction.src) {
            (source.absolute, source.high) = (self.bit(8 + n), self.bit(11 + n));
        }
        instruction.dst_high = self.bit(14);
        Some(Instruction::Vector(instruction))
    }

    pub(super) fn vop3p(&mut self) -> Option<Instruction> {
        let mut instruction = implicit(self.look_up("VOP3P", opcodes::vop3p, self.bits(22, 16))?);
        self.long_sources(&mut instruction)?;
        for (n, source) in (0..).zip(&mut instruction.src) {
            source.second_negate = self.bit(8 + n);
            source.high = self.bit(11 + n);
            source.second_high = self.bit([59, 60, 14][n as usize]);
        }
        Some(Instruction::Vector(instruction))
    }

    pub(super) fn vopd(&mut self) -> Option<Instruction> {
        let first_dst = self.bits(63, 56);
        let first = self.dual_half(self.bits(25, 22), first_dst, 0)?;
        let first_name = self.name.clone();
        let second = self.dual_half(self.bits(21, 17), self.bits(55, 49) << 1 | !first_dst & 1, 32)?;
        self.name = format!("{first_name} :: {}", self.name);
        Some(Instruction::Dual(Box::new([first, second])))
    }

    fn dual_half(&mut self, opcode: u32, dst: u32, low: u32) -> Option<VectorInstruction> {
        let form = self.look_up("VOPD", opcodes::vopd, opcode)?;
        let operands = [
            self.operand(self.bits(low + 8, low))?,
            Operand::Vgpr(self.bits(low + 16, low + 9) as u8),
            Operand::Null,
        ];
        let (dst, src) = (Operand::Vgpr(dst as u8), operands.map(Source::from));
        self.with_literal(VectorInstruction { dst, src, ..implicit(form) })
    }
}
