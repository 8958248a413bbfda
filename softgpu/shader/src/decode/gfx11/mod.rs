//! The encodings of gfx11, from "Microcode Formats" in AMD's RDNA 3 instruction set manual.

mod memory;
mod memory_opcodes;
mod scalar;
mod scalar_opcodes;
mod vector;
mod vector_opcodes;

use gfx_chip::Chip;

use super::{Decoded, Instruction, InstructionSet, Operand, Words, bits};
use crate::wave::register;

/// LLVM pads code with three cache lines of 128 bytes for the prefetcher.
pub static INSTRUCTION_SET: InstructionSet = InstructionSet { decode, fetch_ahead: 3 * 128 };

const NULL: u32 = 124;

/// One instruction while it is being decoded. Its methods give `None` for what the core cannot execute.
struct Decoder<'a> {
    chip: &'a Chip,
    words: Words,
    name: String,
    /// The words before the literal.
    length: usize,
    has_literal: bool,
}

fn decode(chip: &Chip, words: Words) -> Decoded {
    let mut decoder = Decoder { chip, words, name: String::new(), length: 1, has_literal: false };
    let instruction = decoder.instruction();
    Decoded { name: decoder.name, words: decoder.length + usize::from(decoder.has_literal), instruction }
}

impl Decoder<'_> {
    fn instruction(&mut self) -> Option<Instruction> {
        let top = self.words[0] >> 24;
        self.length = if top >= 0xc0 { 2 } else { 1 };
        match top {
            0x00 | 0x01 => self.illegal(),
            0x02..=0x7b => self.vop2(),
            0x7c | 0x7d => self.vopc(),
            0x7e | 0x7f => self.vop1(),
            0x80..=0xbf => self.scalar(),
            0xc8..=0xcb => self.vopd(),
            0xcc => self.vop3p(),
            0xcd => self.unknown("VINTERP", self.bits(22, 16)),
            0xce => self.unknown("LDSDIR", self.bits(21, 20)),
            0xd4..=0xd7 => self.vop3(),
            0xd8..=0xdb => self.ds(),
            0xdc..=0xdf => self.flat(),
            0xe0..=0xe3 => self.mubuf(),
            0xe8..=0xeb => self.unknown("MTBUF", self.bits(18, 15)),
            0xf0..=0xf3 => self.unknown("MIMG", self.bits(25, 18)),
            0xf4..=0xf7 => self.smem(),
            0xf8..=0xfb => self.unknown("EXP", 0),
            _ => self.illegal(),
        }
    }

    fn bits(&self, high: u32, low: u32) -> u32 {
        bits(self.words, high, low)
    }

    fn bit(&self, bit: u32) -> bool {
        self.bits(bit, bit) != 0
    }

    fn illegal(&mut self) -> Option<Instruction> {
        (self.name, self.length) = ("v_illegal".into(), 1);
        Some(Instruction::Illegal)
    }

    fn unknown<T>(&mut self, encoding: &str, opcode: u32) -> Option<T> {
        self.name = format!("{encoding} opcode {opcode}");
        None
    }

    fn look_up<T>(
        &mut self,
        encoding: &str,
        table: fn(u32) -> Option<(&'static str, T)>,
        opcode: u32,
    ) -> Option<T> {
        let Some((name, form)) = table(opcode) else { return self.unknown(encoding, opcode) };
        self.name = name.into();
        Some(form)
    }

    /// Whether the chip is RDNA 3.5, which adds scalar floats.
    fn has_scalar_floats(&self) -> bool {
        self.chip.name.starts_with("gfx115")
    }

    fn literal(&mut self) -> Option<Operand> {
        let literal = *self.words.get(self.length)?;
        self.has_literal = true;
        Some(Operand::Literal(literal))
    }

    fn operand(&mut self, code: u32) -> Option<Operand> {
        Some(match code {
            NULL => Operand::Null,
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
