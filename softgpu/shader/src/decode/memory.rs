//! The vector memory encodings.

use gfx_chip::Generation;

use super::decoder::Decoder;
use super::layout::Policy;
use super::{Instruction, MemoryForm, Operand, meanings, patterns};
use crate::CacheOp;
use crate::ops::value::Ty;
use crate::row::{ACCUMULATORS, LANE_OFFSETS, ZEROS};
use crate::step::{Action, Pattern, Route, Scalar, Space, Transfer};
use crate::wave::register;

/// The code of a flat instruction's scalar base that names no register.
const OFF: u32 = 127;
/// One more than the last scalar register that can be part of a run.
pub const SCALAR_RUNS_END: u32 = 124;

/// The operands of a buffer instruction.
pub(super) struct BufferAccess {
    pub data: u16,
    pub descriptor: u8,
    pub indices: u16,
    pub offsets: u16,
    pub base: Scalar,
    pub offset: i32,
    pub coherent: bool,
}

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
        MemoryForm::Reversed(&form) => action(form, dst, second?, Some(src), returns)?,
        _ => return None,
    })
}

impl Decoder<'_> {
    pub(super) fn vgpr(&self, low: u32) -> u16 {
        self.bits(low + 7, low) as u16
    }

    pub(super) fn data(&self, low: u32, accumulators: Option<u32>) -> u16 {
        self.vgpr(low) + if self.has(accumulators) { ACCUMULATORS } else { 0 }
    }

    pub(super) fn ds(&mut self) -> Option<Instruction> {
        let fields = &self.layout.local;
        let form = meanings::local(self.mnemonic("DS", self.field(fields.opcode))?)?;
        if self.has(fields.global_data_share) {
            return None;
        }
        let [src, second, dst] = [40, 48, 56].map(|low| self.data(low, fields.accumulators));
        let (row, offset) = (self.vgpr(32), self.bits(15, 0));
        let transfer = |form, dst, src, offset: u32| {
            let action = action(form, dst, src, Some(second), false)?;
            let (space, base) = (Space::Local, Scalar::Constant(0));
            Some(Transfer { space, base, offset: offset as i32, row, pair: false, action, coherent: false })
        };
        let from_m0 = |form, row| {
            Some(Transfer { base: Scalar::Word(register::M0), row, ..transfer(form, dst, src, offset)? })
        };
        let crossbar = |src, route| Instruction::Crossbar { dst, src, route };
        // RDNA 1 to 3 shuffle each half of a wave of 64 by itself.
        let whole_wave = matches!(self.chip.generation, Generation::Gfx9 | Generation::Gfx12);
        Some(match form {
            MemoryForm::Pair(&form, stride) => {
                let size = transfer(form, dst, src, 0)?.action.bytes();
                let unit = size * u32::from(stride);
                Instruction::TransferPair([
                    transfer(form, dst, src, (offset & 0xff) * unit)?,
                    transfer(form, dst + size as u16 / 4, second, (offset >> 8) * unit)?,
                ])
            }
            MemoryForm::ByLane(&form) => Instruction::Transfer(from_m0(form, LANE_OFFSETS)?),
            MemoryForm::Tally(op) => Instruction::Tally(from_m0(MemoryForm::Returning(op, Ty::U32), ZEROS)?),
            MemoryForm::Swizzle => crossbar(row, Route::zero_filled(patterns::swizzle(offset))),
            MemoryForm::Gather { reads_inactive } => {
                let pattern = Pattern::Gather { addresses: row, offset, whole_wave };
                crossbar(src, Route { reads_inactive, ..Route::zero_filled(pattern) })
            }
            MemoryForm::Scatter => {
                crossbar(src, Route::zero_filled(Pattern::Scatter { addresses: row, offset, whole_wave }))
            }
            MemoryForm::Nop => Instruction::LocalNop,
            _ => Instruction::Transfer(transfer(form, dst, src, offset)?),
        })
    }

    /// The form of an instruction whose mnemonic starts with the name of its encoding.
    fn memory_form(&self) -> Option<MemoryForm> {
        meanings::memory(self.name.split_once('_')?.1)
    }

    fn is_coherent(&self, policy: &Policy) -> bool {
        self.field(policy.coherent) != 0
    }

    fn cache(&self, form: MemoryForm, policy: &Policy) -> Option<Instruction> {
        let op = match form {
            MemoryForm::Cache(op) => Some(op),
            MemoryForm::Invalidate => self.is_coherent(policy).then_some(CacheOp::InvalidateVectorL0),
            MemoryForm::WriteBack => None,
            _ => return None,
        };
        // These generations count the instruction as a load.
        let is_load = match self.chip.generation {
            Generation::Gfx9 => true,
            Generation::Gfx12 => self.name.ends_with("_inv"),
            _ => false,
        };
        Some(Instruction::VectorCache { op, is_load })
    }

    pub(super) fn flat(&mut self) -> Option<Instruction> {
        let fields = &self.layout.flat;
        let (space, encoding) = match self.field(fields.segment) {
            0 => (Space::Flat, "FLAT"),
            1 => (Space::Private { origin: register::flat_scratch(self.chip) }, "SCRATCH"),
            2 => (Space::Global, "GLOBAL"),
            _ => return self.illegal(),
        };
        self.mnemonic(encoding, self.field(fields.opcode))?;
        let mut form = self.memory_form().filter(|_| !self.has(fields.to_local))?;
        if let cache @ Some(_) = self.cache(form, &fields.policy) {
            return cache;
        }
        let [address, src, dst] = fields.vgprs;
        let (mut row, code) = (self.vgpr(address), self.field(fields.scalar_base));
        let scalar = if code == OFF || space == Space::Flat { Operand::Null } else { self.operand(code)? };
        let mut offset = self.signed_field(fields.offset);
        let (base, mut pair) = match space {
            Space::Flat => {
                if !fields.signed_flat_offset {
                    offset &= (1 << fields.offset.0) - 1;
                }
                (Scalar::Constant(0), true)
            }
            Space::Private { .. } => {
                // gfx10 has two codes for no base, of which one also means no vector address.
                let implied = code == self.layout.null.unwrap_or(OFF);
                if !fields.vector_address.map_or(implied, |bit| self.bit(bit)) {
                    row = ZEROS;
                }
                (scalar.scalar(Ty::U32)?, false)
            }
            _ if matches!(scalar, Operand::Sgpr(first) if first % 2 != 0) => return None,
            _ => (scalar.scalar(Ty::U64)?, scalar == Operand::Null),
        };
        if let (MemoryForm::ByLane(&inner), Space::Global) = (form, space) {
            (form, row, pair) = (inner, LANE_OFFSETS, false);
        }
        let [src, dst] = [src, dst].map(|low| self.data(low, fields.accumulators));
        let action = action(form, dst, src, None, self.bit(fields.policy.returns))?;
        let coherent = self.is_coherent(&fields.policy);
        Some(Instruction::Transfer(Transfer { space, base, offset, row, pair, action, coherent }))
    }

    pub(super) fn mubuf(&mut self) -> Option<Instruction> {
        let fields = &self.layout.buffer;
        let name = self.mnemonic("MUBUF", self.field(fields.opcode))?;
        if name.starts_with("buffer") && name.contains("format") {
            let access = self.buffer_access()?;
            return self.formatted_buffer(access);
        }
        let form = self.memory_form()?;
        if let cache @ Some(_) = self.cache(form, &fields.policy) {
            return cache;
        }
        let BufferAccess { data, descriptor, indices, offsets, base, offset, coherent } =
            self.buffer_access()?;
        let action = action(form, data, data, None, self.bit(fields.policy.returns))?;
        let space = Space::Buffer { descriptor, indices };
        Some(Instruction::Transfer(Transfer {
            space,
            base,
            offset,
            row: offsets,
            pair: false,
            action,
            coherent,
        }))
    }

    fn buffer_access(&mut self) -> Option<BufferAccess> {
        let fields = &self.layout.buffer;
        let (address, has_index) = (self.vgpr(fields.vgprs[0]), self.bit(fields.has_index));
        let descriptor = self.field(fields.descriptor.0) * fields.descriptor.1;
        let base = self.operand(self.field(fields.scalar_offset))?;
        if fields.unsupported.iter().any(|&bit| self.bit(bit))
            || descriptor >= SCALAR_RUNS_END
            || !descriptor.is_multiple_of(4)
            || matches!(base, Operand::Literal(_))
        {
            return None;
        }
        Some(BufferAccess {
            data: self.data(fields.vgprs[1], fields.accumulators),
            descriptor: descriptor as u8,
            indices: if has_index { address } else { ZEROS },
            offsets: if self.bit(fields.has_offset) { address + u16::from(has_index) } else { ZEROS },
            base: base.scalar(Ty::U32)?,
            offset: self.field(fields.offset) as i32,
            coherent: self.is_coherent(&fields.policy),
        })
    }
}
