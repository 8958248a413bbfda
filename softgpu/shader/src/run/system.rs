//! Hardware registers, messages and traps.
//!
//! Bit positions are those of the kernel's `cwsr_trap_handler_gfx*.asm` and register headers. That first-level trap
//! handler is not executed; [`Machine::raise`] leaves a wave as it does.

use std::sync::atomic;

use gfx_chip::Generation;

use super::Machine;
use crate::CacheOp;
use crate::step::{Field, HardwareRegister, Query, Scalar, SystemStep};
use crate::wave::{Mode, State, Wave, register};

const STATUS_PRIVILEGED: u32 = 5;
const STATUS_TRAP_ENABLED: u32 = 6;
const STATUS_EXEC_ZERO: u32 = 9;
const STATUS_VCC_ZERO: u32 = 10;
const STATUS_VALID: u32 = 16;
const TTMP_DEBUGGER_ATTACHED: u32 = 1 << 23;
const TRAP_ID_ABORT: u8 = 2;
const PC_BITS: u32 = 48;

/// Where a generation keeps what a trap handler looks at.
struct TrapBits {
    /// The register with SCC and the halt bit, and their places in it.
    state: HardwareRegister,
    scc: u32,
    halt: u32,
    /// Places in the trap status.
    memory_violation: u32,
    illegal_instruction: u32,
    /// The place of a trap's id beside the address of its instruction.
    trap_id: u32,
}

impl TrapBits {
    fn of(generation: Generation) -> Self {
        match generation {
            Generation::Gfx12 => Self {
                state: HardwareRegister::PrivateState,
                scc: 9,
                halt: 14,
                memory_violation: 4,
                illegal_instruction: 6,
                trap_id: 60,
            },
            _ => Self {
                state: HardwareRegister::Status,
                scc: 0,
                halt: 13,
                memory_violation: 8,
                illegal_instruction: 11,
                trap_id: PC_BITS,
            },
        }
    }
}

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
            SystemStep::Query { dst, query } => {
                let value = match query {
                    Query::Doorbell => self.memory.bus().doorbell_id().into(),
                    Query::SteadyCounter => self.memory.bus().steady_counter(),
                    Query::Cycles => self.memory.bus().cycle_counter(),
                    Query::WaveIndex => wave.index as u64,
                };
                wave.write(dst, value);
            }
            SystemStep::Arrive { tells_if_first } => {
                let is_first = wave.arrivals == self.arrivals;
                wave.arrivals = wave.arrivals.wrapping_add(1);
                self.arrivals = if is_first { wave.arrivals } else { self.arrivals };
                wave.scc = if tells_if_first { is_first } else { wave.scc };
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
        let (bits, scratch) = (TrapBits::of(self.chip.generation), register::flat_scratch(self.chip));
        let state = u32::from(wave.scc) << bits.scc | u32::from(wave.halt) << bits.halt;
        match register {
            HardwareRegister::Mode => wave.mode.0,
            HardwareRegister::Status => [
                (STATUS_PRIVILEGED, self.is_privileged(wave)),
                (STATUS_TRAP_ENABLED, true),
                (STATUS_EXEC_ZERO, wave.mask(register::EXEC) == 0),
                (STATUS_VCC_ZERO, wave.mask(register::VCC) == 0),
                (STATUS_VALID, true),
            ]
            .into_iter()
            .fold(if register == bits.state { state } else { 0 }, |all, (bit, set)| {
                all | u32::from(set) << bit
            }),
            HardwareRegister::PrivateState => state,
            HardwareRegister::TrapStatus => wave.trap_status,
            HardwareRegister::Apertures => {
                (self.dispatch.lds_aperture >> 48 << 16 | self.dispatch.scratch_aperture >> 48) as u32
            }
            HardwareRegister::ScratchLow => wave.word(scratch),
            HardwareRegister::ScratchHigh => wave.word(scratch + 1),
            // Waves are dealt to the four SIMDs of the first compute unit or work-group processor in turn.
            HardwareRegister::Place => {
                let simd_shift = if self.chip.generation == Generation::Gfx9 { 4 } else { 8 };
                (((wave.index % 4) << simd_shift) | (wave.index / 4)) as u32
            }
            HardwareRegister::Xcc => self.xcc,
            HardwareRegister::Cycles { skip, bits } => {
                ((self.memory.bus().cycle_counter() >> skip) % (1 << bits)) as u32
            }
            HardwareRegister::Zero => 0,
        }
    }

    fn set(&mut self, Field { register, shift, mask }: Field, value: u32, wave: &mut Wave) {
        let new = self.get(register, wave) & !(mask << shift) | (value & mask) << shift;
        let (bits, scratch) = (TrapBits::of(self.chip.generation), register::flat_scratch(self.chip));
        match register {
            HardwareRegister::Mode => wave.mode = Mode(new),
            _ if register == bits.state && self.is_privileged(wave) => {
                wave.scc = new >> bits.scc & 1 != 0;
                set_halt(wave, new >> bits.halt & 1 != 0);
            }
            HardwareRegister::TrapStatus => wave.trap_status = new,
            HardwareRegister::ScratchLow => wave.scalars[usize::from(scratch)] = new,
            HardwareRegister::ScratchHigh => wave.scalars[usize::from(scratch + 1)] = new,
            _ => {}
        }
    }

    /// Takes an exception at `pc`, and gives the address to go on from.
    #[cold]
    pub(super) fn raise(&mut self, wave: &mut Wave, exception: Exception, pc: u64) -> u64 {
        let (bits, mut trap_id) = (TrapBits::of(self.chip.generation), 0);
        match exception {
            // LLVM's `FeaturePrivEnabledTrap2NopBug`.
            Exception::Trap(TRAP_ID_ABORT) if self.chip.privileged_waves => return pc.wrapping_add(4),
            Exception::Trap(id) => trap_id = id,
            Exception::IllegalInstruction => wave.trap_status |= 1 << bits.illegal_instruction,
            Exception::MemoryViolation => wave.trap_status |= 1 << bits.memory_violation,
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
        wave.set_pair(ttmp(0), (pc % (1 << PC_BITS)) | (u64::from(trap_id) << bits.trap_id));
        wave.set_pair(ttmp(2), handler.code);
        let is_cdna3 = self.chip.generation == Generation::Gfx9 && self.chip.architected_flat_scratch;
        wave.scalars[usize::from(ttmp(if is_cdna3 { 13 } else { 11 }))] &= !TTMP_DEBUGGER_ATTACHED;
        wave.scalars[usize::from(ttmp(12))] = self.get(bits.state, wave);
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
