//! Finds an instruction's encoding, and reads the operands that all encodings share.

use std::borrow::Cow;

use gfx_chip::{Chip, Generation};

use super::layout::{Bits, Format, Layout};
use super::{Decoded, Instruction, InstructionSet, Operand, Words};
use crate::wave::register;

/// One instruction while it is being decoded. Its methods give `None` for what the core cannot execute.
pub(super) struct Decoder<'a> {
    pub chip: &'a Chip,
    pub set: &'static InstructionSet,
    pub layout: &'static Layout,
    pub words: Words,
    pub name: &'static str,
    /// What to call an instruction that has no single mnemonic.
    pub label: Option<String>,
    /// The words before the literal.
    pub length: usize,
    has_literal: bool,
}

impl InstructionSet {
    pub fn decode(&'static self, chip: &Chip, words: Words) -> Decoded {
        let (set, layout) = (self, self.layout);
        let mut decoder =
            Decoder { chip, set, layout, words, name: "", label: None, length: 1, has_literal: false };
        let instruction = decoder.instruction();
        Decoded {
            name: decoder.label.map_or(decoder.name.into(), Cow::Owned),
            words: decoder.length + usize::from(decoder.has_literal),
            instruction,
        }
    }
}

impl Decoder<'_> {
    fn instruction(&mut self) -> Option<Instruction> {
        match self.bits(31, 24) {
            0x00 | 0x01 if self.is_from(Generation::Gfx10_1) => return self.illegal(),
            0x00..=0x7b => return self.short("VOP2", self.bits(30, 25)),
            0x7c | 0x7d => return self.short("VOPC", self.bits(24, 17)),
            0x7e | 0x7f => return self.short("VOP1", self.bits(16, 9)),
            0x80..=0xbf => return self.scalar(),
            _ => {}
        }
        let found = self.layout.formats.iter().find(|(start, count, ..)| self.bits(31, 32 - count) == *start);
        let Some(&(.., format, length)) = found else { return self.illegal() };
        self.length = length;
        match format {
            Format::ScalarMemory => self.smem(),
            Format::Vop3 => self.vop3(),
            Format::Vop3p => self.vop3p(),
            Format::Dual => self.vopd(),
            Format::Local => self.ds(),
            Format::Flat => self.flat(),
            Format::Buffer => self.mubuf(),
            Format::Image(encoding) => self.mimg(encoding),
            Format::Unsupported(encoding) => {
                self.name = encoding;
                None
            }
        }
    }

    fn mimg(&mut self, encoding: &'static str) -> Option<Instruction> {
        let (opcode, address_words) = match self.chip.generation {
            Generation::Gfx9 => (self.bits(24, 18), 0),
            Generation::Gfx10_1 | Generation::Gfx10_3 => {
                (self.bits(0, 0) << 7 | self.bits(24, 18), self.bits(2, 1))
            }
            Generation::Gfx11 => (self.bits(25, 18), self.bits(0, 0)),
            Generation::Gfx12 => (self.bits(21, 14), 0),
        };
        self.length += address_words as usize;
        self.mnemonic(encoding, opcode)?;
        self.image()
    }

    pub fn is_from(&self, generation: Generation) -> bool {
        self.chip.generation >= generation
    }

    /// Bits `high` down to `low` of the first four words.
    pub fn bits(&self, high: u32, low: u32) -> u32 {
        let all = self.words[..4].iter().rfold(0, |all, &word| all << 32 | u128::from(word));
        (all << (127 - high) >> (127 - high + low)) as u32
    }

    pub fn bit(&self, bit: u32) -> bool {
        self.bits(bit, bit) != 0
    }

    pub fn field(&self, (high, low): Bits) -> u32 {
        self.bits(high, low)
    }

    pub fn signed_field(&self, (high, low): Bits) -> i32 {
        let spare = 31 - (high - low);
        (self.bits(high, low) << spare) as i32 >> spare
    }

    /// Whether the generation has a bit, and it is set.
    pub fn has(&self, bit: Option<u32>) -> bool {
        bit.is_some_and(|bit| self.bit(bit))
    }

    pub fn illegal(&mut self) -> Option<Instruction> {
        (self.name, self.length) = ("v_illegal", 1);
        Some(Instruction::Illegal)
    }

    /// Names the instruction.
    pub fn mnemonic(&mut self, encoding: &'static str, opcode: u32) -> Option<&'static str> {
        let name = self.set.mnemonic(encoding, opcode);
        match name {
            Some(name) => self.name = name,
            None => self.label = Some(format!("{encoding} opcode {opcode}")),
        }
        name
    }

    pub fn literal(&mut self) -> Option<Operand> {
        self.has_literal = true;
        (self.length == 1 || self.is_from(Generation::Gfx10_1))
            .then_some(Operand::Literal(self.words[self.length]))
    }

    pub fn operand(&mut self, code: u32) -> Option<Operand> {
        Some(match code {
            _ if code == self.layout.m0 => Operand::Sgpr(register::M0),
            124 | 125 => self.layout.null.map(|_| Operand::Null)?,
            0..128 => Operand::Sgpr(code as u8),
            128..=192 => Operand::Integer(code as i32 - 128),
            193..=208 => Operand::Integer(192 - code as i32),
            235 => Operand::Sgpr(register::SHARED_BASE),
            236 => Operand::Sgpr(register::SHARED_LIMIT),
            237 => Operand::Sgpr(register::PRIVATE_BASE),
            238 => Operand::Sgpr(register::PRIVATE_LIMIT),
            240..=248 => Operand::Float(code as u8 - 240),
            253 => Operand::Scc,
            255 => self.literal()?,
            256.. => Operand::Vgpr(code as u8),
            _ => return None,
        })
    }
}
