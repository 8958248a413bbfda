//! gfx11's vector memory encodings.

use super::{Decoder, NULL, memory_opcodes as opcodes};
use crate::CacheOp;
use crate::decode::{Instruction, MemoryForm, Operand, patterns, sign_extend};
use crate::ops::value::Ty;
use crate::row::{LANE_OFFSETS, NUMBERS};
use crate::step::{Action, Pattern, Route, Scalar, Space, Transfer};
use crate::wave::register;

const ZEROS: u16 = NUMBERS;

/// The access of a plain form. An atomic's second value follows its first unless `second` says where it is.
fn action(form: MemoryForm, dst: u16, src: u16, second: Option<u16>, returns: bool) -> Option<Action> {
    Some(match form {
        MemoryForm::Load(width) => Action::Load { dst, width },
        MemoryForm::Store(width) => Action::Store { src, width },
        MemoryForm::Modify(op, ty) | MemoryForm::Returning(op, ty) => {
            let returns = returns || matches!(form, MemoryForm::Returning(..));
            let second = second.unwrap_or(src + u16::from(ty.registers()));
            Action::Atomic { op, ty, src: [src, second], dst: returns.then_some(dst) }
        }
        _ => return None,
    })
}

impl Decoder<'_> {
    fn vgpr(&self, low: u32) -> u16 {
        self.bits(low + 7, low) as u16
    }

    pub(super) fn ds(&mut self) -> Option<Instruction> {
        let form = self.look_up("DS", opcodes::ds, self.bits(25, 18))?;
        let global_data_share = self.bit(17);
        if global_data_share {
            return None;
        }
        let [row, src, second, dst] = [32, 40, 48, 56].map(|low| self.vgpr(low));
        let offset = self.bits(15, 0);
        let transfer = |form, dst, src, offset: u32| {
            let action = action(form, dst, src, Some(second), false)?;
            let (space, base) = (Space::Local, Scalar::Constant(0));
            Some(Transfer { space, base, offset: offset as i32, row, pair: false, action, coherent: false })
        };
        let crossbar = |src, pattern| Instruction::Crossbar { dst, src, route: Route::zero_filled(pattern) };
        Some(match form {
            MemoryForm::Pair(&form, stride) => {
                let size = transfer(form, dst, src, 0)?.action.bytes();
                let unit = size * u32::from(stride);
                Instruction::TransferPair([
                    transfer(form, dst, src, (offset & 0xff) * unit)?,
                    transfer(form, dst + size as u16 / 4, second, (offset >> 8) * unit)?,
                ])
            }
            MemoryForm::ByLane(&form) => Instruction::Transfer(Transfer {
                base: Scalar::Word(register::M0),
                row: LANE_OFFSETS,
                ..transfer(form, dst, src, offset)?
            }),
            MemoryForm::Swizzle => crossbar(row, patterns::swizzle(offset)),
            MemoryForm::Gather => crossbar(src, Pattern::Gather { addresses: row, offset }),
            MemoryForm::Scatter => crossbar(src, Pattern::Scatter { addresses: row, offset }),
            MemoryForm::Nop => Instruction::LocalNop,
            _ => Instruction::Transfer(transfer(form, dst, src, offset)?),
        })
    }

    fn memory_form(&mut self, prefix: &str, opcode: u32) -> Option<MemoryForm> {
        let form = self.look_up(&prefix.to_uppercase(), opcodes::memory, opcode)?;
        self.name = format!("{prefix}_{}", self.name);
        Some(form)
    }

    pub(super) fn flat(&mut self) -> Option<Instruction> {
        let (space, prefix) = match self.bits(17, 16) {
            0 => (Space::Flat, "flat"),
            1 => (Space::Private, "scratch"),
            2 => (Space::Global, "global"),
            _ => return self.illegal(),
        };
        let mut form = self.memory_form(prefix, self.bits(24, 18))?;
        let (mut row, saddr, coherent) = (self.vgpr(32), self.bits(54, 48), self.bit(14));
        let mut offset = sign_extend(self.bits(12, 0), 13);
        let (base, mut pair) = match space {
            Space::Flat => {
                offset &= 0xfff;
                (Scalar::Constant(0), true)
            }
            Space::Private => {
                row = if self.bit(55) { row } else { ZEROS };
                (self.operand(saddr)?.scalar(Ty::U32)?, false)
            }
            _ if saddr % 2 != 0 => return None,
            _ => (self.operand(saddr)?.scalar(Ty::U64)?, saddr == NULL),
        };
        if let (MemoryForm::ByLane(&inner), Space::Global) = (form, space) {
            (form, row, pair) = (inner, LANE_OFFSETS, false);
        }
        let action = action(form, self.vgpr(56), self.vgpr(40), None, coherent)?;
        Some(Instruction::Transfer(Transfer { space, base, offset, row, pair, action, coherent }))
    }

    pub(super) fn mubuf(&mut self) -> Option<Instruction> {
        let (name, op) = match self.bits(25, 18) {
            43 => ("buffer_gl0_inv", CacheOp::InvalidateVectorL0),
            44 => ("buffer_gl1_inv", CacheOp::InvalidateL1),
            opcode => return self.buffer_access(opcode),
        };
        self.name = name.into();
        Some(Instruction::Cache(op))
    }

    fn buffer_access(&mut self, opcode: u32) -> Option<Instruction> {
        let form = self.memory_form("buffer", opcode)?;
        let (address, data, coherent) = (self.vgpr(32), self.vgpr(40), self.bit(14));
        let (reports_residency, has_offset, has_index) = (self.bit(53), self.bit(54), self.bit(55));
        let base = self.operand(self.bits(63, 56)).filter(|base| !matches!(base, Operand::Literal(_)))?;
        let descriptor = 4 * self.bits(52, 48);
        if reports_residency || descriptor >= NULL {
            return None;
        }
        Some(Instruction::Transfer(Transfer {
            space: Space::Buffer {
                descriptor: descriptor as u8,
                indices: if has_index { address } else { ZEROS },
            },
            base: base.scalar(Ty::U32)?,
            offset: self.bits(11, 0) as i32,
            row: if has_offset { address + u16::from(has_index) } else { ZEROS },
            pair: false,
            action: action(form, data, data, None, coherent)?,
            coherent,
        }))
    }
}
