//! The vector ALU encodings.

use gfx_chip::Generation;

use super::decoder::Decoder;
use super::{Instruction, Operand, Piece, Source, VectorForm, VectorInstruction, meanings, patterns};
use crate::ops::integer::v_mov_b32;
use crate::ops::value::Ty;
use crate::step::Route;
use crate::wave::register;

const VCC: Operand = Operand::Sgpr(register::VCC);
const VGPR: u32 = 256;
const DPP8: u32 = 233;
const DPP8_READING_INACTIVE: u32 = 234;
const SDWA: u32 = 249;
const DPP16: u32 = 250;
const SCALES: [i8; 4] = [0, 1, 2, -1];

impl Decoder<'_> {
    /// The operation of an opcode. Its lane masks, if it has any, are VCC.
    fn operation(&mut self, encoding: &'static str, opcode: u32) -> Option<VectorInstruction> {
        let name = self.mnemonic(encoding, opcode)?;
        let is_gfx9 = self.chip.generation == Generation::Gfx9;
        let mut instruction = VectorInstruction { flags_in: VCC, flags_out: VCC, ..Default::default() };
        if encoding == "VOPC" {
            let (kind, condition) = name.strip_prefix("v_")?.split_once('_')?;
            let (op, control) = meanings::comparison(condition)?;
            (instruction.form, instruction.control) = (VectorForm::Plain(op), control);
            match kind {
                "cmpx" if is_gfx9 => instruction.flags_to_exec = true,
                "cmpx" => instruction.flags_out = Operand::Sgpr(register::EXEC),
                _ => {}
            }
            return Some(instruction);
        }
        instruction.form = meanings::vector(name)?;
        // As LLVM's `zeroesHigh16BitsOfDest` has it.
        instruction.clears_high = is_gfx9 && (matches!(encoding, "VOP1" | "VOP2") || name.contains("legacy"));
        // gfx12 spreads its matrices over the lanes in another way.
        let is_other_matrix =
            matches!(instruction.form, VectorForm::Matrix(_)) && self.chip.generation != Generation::Gfx11;
        (!is_other_matrix).then_some(instruction)
    }

    /// The one-word encodings. From gfx11 on, bit 7 of a 16-bit register's number selects its high half.
    pub(super) fn short(&mut self, encoding: &'static str, opcode: u32) -> Option<Instruction> {
        let mut instruction = self.operation(encoding, opcode)?;
        let form = instruction.form;
        if let VectorForm::Nop = form {
            // It is not settled whether a no-op takes the further word that these announce.
            let is_extended = matches!(self.bits(8, 0), DPP8 | DPP8_READING_INACTIVE | SDWA | DPP16);
            return (!is_extended).then_some(Instruction::Nop);
        }
        let has_halves = self.is_from(Generation::Gfx11) && !matches!(form, VectorForm::PackedAccumulate(_));
        let (dst, src) = form
            .op()
            .filter(|_| has_halves)
            .map_or((Ty::U32, [Ty::U32; 3]), |op| (op.signature.dst, op.signature.src));
        let split = |operand, ty: Ty| match operand {
            Operand::Vgpr(number) if ty.bits() == 16 => (Operand::Vgpr(number % 128), number >= 128),
            _ => (operand, false),
        };
        (instruction.dst, instruction.dst_high) = split(self.destination(form, self.bits(24, 17))?, dst);
        let code = self.bits(8, 0);
        if code == SDWA && !self.is_from(Generation::Gfx11) {
            return self.sub_dword(instruction, encoding == "VOPC");
        }
        let operands = [self.first_source(code, &mut instruction)?, Operand::Vgpr(self.bits(16, 9) as u8)];
        for n in 0..form.source_fields().min(2) {
            let (operand, high) = split(operands[n], src[n]);
            instruction.src[n] = Source { high, ..operand.into() };
            if code == DPP16 {
                instruction.src[n].negate = self.bit(52 + 2 * n as u32);
                instruction.src[n].absolute = self.bit(53 + 2 * n as u32);
            }
        }
        let instruction = self.with_literal(instruction)?;
        finish(instruction)
    }

    /// The further word that selects bytes or halves of the operands, up to gfx10.
    fn sub_dword(&mut self, mut instruction: VectorInstruction, is_comparison: bool) -> Option<Instruction> {
        self.length += 1;
        if !matches!(instruction.form, VectorForm::Plain(_)) {
            return None;
        }
        let registers = [self.bits(39, 32), self.bits(16, 9)];
        for (n, register) in (0..).zip(registers).take(instruction.form.source_fields()) {
            let low = 48 + 8 * n;
            let (piece, code) =
                (self.bits(low + 2, low), register + if self.bit(low + 7) { 0 } else { VGPR });
            instruction.src[n as usize] = Source {
                piece: Some(Piece::numbered(piece, self.bit(low + 3))?).filter(|piece| piece.bits < 32),
                negate: self.bit(low + 4),
                absolute: self.bit(low + 5),
                ..self.operand(code)?.into()
            };
        }
        if is_comparison {
            if self.bit(47) && instruction.flags_out == VCC {
                instruction.flags_out = self.operand(self.bits(46, 40))?;
            }
        } else {
            let unused = self.bits(44, 43);
            let piece = Piece::numbered(self.bits(42, 40), unused == 1)?;
            instruction.dst_piece = (piece.bits < 32).then_some((piece, unused == 2));
            instruction.clears_high = true;
            (instruction.clamp, instruction.scale) = (self.bit(45), SCALES[self.bits(47, 46) as usize]);
        }
        Some(Instruction::Vector(instruction))
    }

    fn destination(&mut self, form: VectorForm, code: u32) -> Option<Operand> {
        match form {
            VectorForm::ReadFirstLane | VectorForm::ReadLane | VectorForm::OnScalars(_) => {
                self.scalar_destination(code)
            }
            _ => self.operand(VGPR + code),
        }
    }

    fn scalar_destination(&mut self, code: u32) -> Option<Operand> {
        self.operand(code).filter(|_| code < 128)
    }

    /// The first source, which may announce a further word that describes a shuffle.
    fn first_source(&mut self, code: u32, instruction: &mut VectorInstruction) -> Option<Operand> {
        let (word, is_rdna) = (self.words[self.length], self.is_from(Generation::Gfx10_1));
        instruction.route = Some(match code {
            _ if self.length > 1 && !self.is_from(Generation::Gfx11) => return self.operand(code),
            DPP8 | DPP8_READING_INACTIVE if is_rdna => {
                Route { reads_inactive: code != DPP8, ..Route::zero_filled(patterns::dpp8(word >> 8)) }
            }
            DPP16 => Route {
                pattern: patterns::dpp16(self.chip, word >> 8 & 0x1ff)?,
                reads_inactive: is_rdna && word >> 18 & 1 != 0,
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
        let (encoding, opcode) = match self.bits(25, 16) {
            opcode if self.set.mnemonic("VOP3", opcode).is_some() => ("VOP3", opcode),
            opcode @ 0..256 => ("VOPC", opcode),
            opcode @ 256..320 => ("VOP2", opcode - 256),
            opcode => match opcode.checked_sub(self.layout.long_vop1) {
                Some(short @ 0..128) => ("VOP1", short),
                _ => ("VOP3", opcode),
            },
        };
        let mut instruction = self.operation(encoding, opcode)?;
        use VectorForm::{AddLiteral, MultiplyLiteral, PackedAccumulate, Swap};
        if let MultiplyLiteral(_) | AddLiteral(_) | PackedAccumulate(_) | Swap(_) = instruction.form {
            return None;
        }
        self.long_sources(&mut instruction)?;
        instruction.scale = SCALES[self.bits(60, 59) as usize];
        let signature = instruction.form.op().map(|op| op.signature);
        if signature.is_some_and(|signature| signature.reads_flags && signature.sources() == 2) {
            instruction.flags_in = instruction.src[2].operand;
        }
        if encoding == "VOPC" {
            if instruction.flags_out == VCC {
                instruction.flags_out = self.scalar_destination(self.bits(7, 0))?;
            }
        } else if signature.is_some_and(|signature| signature.writes_flags) {
            instruction.flags_out = self.operand(self.bits(14, 8))?;
            return Some(Instruction::Vector(instruction));
        }
        for (n, source) in (0..).zip(&mut instruction.src) {
            (source.absolute, source.high) = (self.bit(8 + n), self.bit(11 + n));
        }
        instruction.dst_high = self.bit(14);
        if let VectorForm::TruthTable(op) = instruction.form {
            let table = self.bits(60, 59) << 6 | self.bits(10, 8) << 3 | self.bits(63, 61);
            instruction.src = instruction.src.map(|it| Source { high: it.high, ..it.operand.into() });
            (instruction.form, instruction.control) = (VectorForm::Plain(op), table as u8);
        }
        finish(instruction)
    }

    pub(super) fn vop3p(&mut self) -> Option<Instruction> {
        let mut instruction = self.operation("VOP3P", self.bits(22, 16))?;
        self.long_sources(&mut instruction)?;
        let selects = match instruction.form {
            VectorForm::Dot(_) => !self.is_from(Generation::Gfx11),
            _ => true,
        };
        for (n, source) in (0..).zip(&mut instruction.src) {
            source.second_negate = self.bit(8 + n);
            if selects {
                (source.high, source.second_high) = (self.bit(11 + n), self.bit([59, 60, 14][n as usize]));
            }
        }
        finish(instruction)
    }

    pub(super) fn vopd(&mut self) -> Option<Instruction> {
        let first_dst = self.bits(63, 56);
        let first = self.dual_half(self.bits(25, 22), first_dst, 0)?;
        let first_name = self.name;
        let second = self.dual_half(self.bits(21, 17), self.bits(55, 49) << 1 | !first_dst & 1, 32)?;
        self.label = Some(format!("{first_name} :: {}", self.name));
        Some(Instruction::Dual(Box::new([first, second])))
    }

    fn dual_half(&mut self, opcode: u32, dst: u32, low: u32) -> Option<VectorInstruction> {
        let form = meanings::vector(&self.mnemonic("VOPD", opcode)?.replacen("dual_", "", 1))?;
        let operands = [
            self.operand(self.bits(low + 8, low))?,
            Operand::Vgpr(self.bits(low + 16, low + 9) as u8),
            Operand::Null,
        ];
        let (dst, src) = (Operand::Vgpr(dst as u8), operands.map(Source::from));
        self.with_literal(VectorInstruction { form, dst, src, flags_in: VCC, ..Default::default() })
    }
}

/// Resolves the forms that only say which kind of register an operand is.
fn finish(mut instruction: VectorInstruction) -> Option<Instruction> {
    match instruction.form {
        VectorForm::OnScalars(op) => {
            (instruction.form, instruction.dst_high) = (VectorForm::Plain(op), false);
            return Some(Instruction::ScalarFloat(instruction));
        }
        VectorForm::MoveAccumulator { from, to } => {
            let accumulator = |operand, wanted| match operand {
                Operand::Vgpr(number) if wanted => Some(Operand::Agpr(number)),
                _ => (!wanted).then_some(operand),
            };
            instruction.src[0] = accumulator(instruction.src[0].operand, from)?.into();
            instruction.dst = accumulator(instruction.dst, to)?;
            instruction.form = VectorForm::Plain(&v_mov_b32);
        }
        _ => {}
    }
    Some(Instruction::Vector(instruction))
}
