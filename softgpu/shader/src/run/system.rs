//! Hardware registers, messages and traps.
//!
//! Bit positions are those of the kernel's `gc_11_0_0_sh_mask.h`. The kernel's first-level trap handler is not
//! executed; [`Machine::raise`] leaves a wave as `cwsr_trap_handler_gfx10.asm` does.

use std::sync::atomic;

use super::Machine;
use crate::CacheOp;
use crate::step::{Field, HardwareRegister, Query, Scalar, SystemStep};
use crate::wave::{Mode, State, Wave, register};

const STATUS_SCC: u32 = 0;
const STATUS_PRIVILEGED: u32 = 5;
const STATUS_TRAP_ENABLED: u32 = 6;
const STATUS_EXEC_ZERO: u32 = 9;
const STATUS_VCC_ZERO: u32 = 10;
const STATUS_HALT: u32 = 13;
const STATUS_VALID: u32 = 16;
const TRAP_STATUS_MEMORY_VIOLATION: u32 = 1 << 8;
const TRAP_STATUS_ILLEGAL_INSTRUCTION: u32 = 1 << 11;
const TTMP11_DEBUGGER_ATTACHED: u32 = 1 << 23;
const TRAP_ID_ABORT: u8 = 2;
const PC_BITS: u32 = 48;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Exception {
    Trap(u8),
    IllegalInstruction,
    MemoryViolation,
}

impl Machine<'_> {
    pub(super) fn system_step(&mut self, step: SystemStep, wave: &mut Wave) {
        match step {
            SystemStep::Get { dst, field } => {
                let value = self.get(field.register, wave) >> field.shift & field.mask;
                wave.write(dst, value.into());
            }
            SystemStep::Set { src, field } => self.set(field, wave.read(src) as u32, wave),
            SystemStep::SetMode(mode) => wave.mode = mode,
            SystemStep::Query { dst, query: Query::Doorbell } => {
                wave.write(dst, self.memory.bus().doorbell_id().into())
            }
            SystemStep::Query { dst, query: Query::SteadyCounter } => {
                wave.write(dst, self.memory.bus().steady_counter())
            }
            SystemStep::Interrupt => self.memory.bus().interrupt(wave.word(register::M0)),
            SystemStep::Fence => atomic::fence(atomic::Ordering::SeqCst),
            SystemStep::Cache(op) => {
                if let (CacheOp::InvalidateVectorL0, Some(caches)) = (op, &mut self.caches) {
                    caches.invalidate(wave.index);
                }
                self.memory.cache_op(op);
            }
        }
    }

    fn is_privileged(&self, wave: &Wave) -> bool {
        wave.in_handler || self.chip.privileged_waves
    }

    fn get(&mut self, register: HardwareRegister, wave: &Wave) -> u32 {
        match register {
            HardwareRegister::Mode => wave.mode.0,
            HardwareRegister::Status => [
                (STATUS_SCC, wave.scc),
                (STATUS_PRIVILEGED, self.is_privileged(wave)),
                (STATUS_TRAP_ENABLED, true),
                (STATUS_EXEC_ZERO, wave.mask(register::EXEC) == 0),
                (STATUS_VCC_ZERO, wave.mask(register::VCC) == 0),
                (STATUS_HALT, wave.halt),
                (STATUS_VALID, true),
            ]
            .into_iter()
            .map(|(bit, set)| u32::from(set) << bit)
            .sum(),
            HardwareRegister::TrapStatus => wave.trap_status,
            HardwareRegister::Apertures => {
                (self.dispatch.lds_aperture >> 48 << 16 | self.dispatch.scratch_aperture >> 48) as u32
            }
            HardwareRegister::ScratchLow => wave.scratch as u32,
            HardwareRegister::ScratchHigh => (wave.scratch >> 32) as u32,
            // Waves are dealt to the four SIMDs of the first work-group processor in turn.
            HardwareRegister::Place => (((wave.index % 4) << 8) | (wave.index / 4)) as u32,
            HardwareRegister::Cycles(bits) => (self.memory.bus().cycle_counter() % (1 << bits)) as u32,
            HardwareRegister::Zero => 0,
        }
    }

    fn set(&mut self, Field { register, shift, mask }: Field, value: u32, wave: &mut Wave) {
        let new = self.get(register, wave) & !(mask << shift) | (value & mask) << shift;
        match register {
            HardwareRegister::Mode => wave.mode = Mode(new),
            HardwareRegister::Status if self.is_privileged(wave) => {
                wave.scc = new >> STATUS_SCC & 1 != 0;
                set_halt(wave, new >> STATUS_HALT & 1 != 0);
            }
            HardwareRegister::TrapStatus => wave.trap_status = new,
            HardwareRegister::ScratchLow => wave.scratch = wave.scratch >> 32 << 32 | u64::from(new),
            HardwareRegister::ScratchHigh => {
                wave.scratch = u64::from(new) << 32 | u64::from(wave.scratch as u32)
            }
            _ => {}
        }
    }

    /// Takes an exception at `pc`, and gives the address to go on from.
    #[cold]
    pub(super) fn raise(&mut self, wave: &mut Wave, exception: Exception, pc: u64) -> u64 {
        let mut trap_id = 0;
        match exception {
            // LLVM's `FeaturePrivEnabledTrap2NopBug`.
            Exception::Trap(TRAP_ID_ABORT) if self.chip.privileged_waves => return pc.wrapping_add(4),
            Exception::Trap(id) => trap_id = id,
            Exception::IllegalInstruction => wave.trap_status |= TRAP_STATUS_ILLEGAL_INSTRUCTION,
            Exception::MemoryViolation => wave.trap_status |= TRAP_STATUS_MEMORY_VIOLATION,
        }
        let Some(handler) =
            self.dispatch.trap_handler.filter(|handler| handler.code != 0 && !wave.in_handler)
        else {
            if trap_id != 0 {
                return pc.wrapping_add(4);
            }
            wave.state = State::Halted;
            return pc;
        };
        (wave.in_handler, wave.entering_handler) = (true, true);
        let ttmp = |n: u8| register::TTMP + n;
        wave.set_pair(ttmp(0), (pc % (1 << PC_BITS)) | (u64::from(trap_id) << PC_BITS));
        wave.set_pair(ttmp(2), handler.code);
        wave.scalars[usize::from(ttmp(11))] &= !TTMP11_DEBUGGER_ATTACHED;
        wave.scalars[usize::from(ttmp(12))] = self.get(HardwareRegister::Status, wave);
        wave.set_pair(ttmp(14), handler.data);
        wave.scc = true;
        handler.code
    }
}

pub fn set_halt(wave: &mut Wave, halt: bool) {
    wave.halt = halt;
    if halt && !wave.in_handler {
        wave.state = State::Halted;
    }
}

pub fn return_from_trap(wave: &mut Wave, target: Scalar) -> u64 {
    wave.in_handler = false;
    set_halt(wave, wave.halt);
    ((wave.read(target) << (64 - PC_BITS)) as i64 >> (64 - PC_BITS)) as u64
}
