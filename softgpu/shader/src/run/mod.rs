//! Executes blocks of steps.

mod buffer;
mod image;
mod lanes;
mod modifiers;
mod rows;
mod system;
mod transfer;

use gfx_chip::Chip;

use crate::code::{Block, Entry, registers_for};
use crate::graph::Graph;
use crate::memory::{Fault, Memory};
use crate::ops::kernel::Env;
use crate::row::{LANES, Row};
use crate::simd::Simd;
use crate::step::{Compute, Condition, Exit, Step};
use crate::vector_cache::VectorCaches;
use crate::wave::{State, Wave, register};
use crate::{Counts, Dispatch, Rule, Stop};
use system::Exception;

/// What the waves of a work-group share.
pub struct Machine<'a> {
    pub chip: &'a Chip,
    pub dispatch: &'a Dispatch,
    pub simd: Simd,
    pub memory: Memory<'a>,
    pub lds: &'a mut [u8],
    /// Present in the strictest mode.
    pub caches: Option<VectorCaches>,
    pub xcc: u32,
    /// How many vector registers, and how many accumulation registers, a wave has.
    pub registers: [u16; 2],
    /// The most times that any wave has signalled the barrier.
    pub arrivals: u32,
    /// How many bytes of private memory a lane has.
    pub private_size: u32,
    pub counts: &'a mut Counts,
    /// The steps left before the device is polled and the next wave runs.
    pub until_poll: isize,
}

impl Machine<'_> {
    /// The length of a turn in steps.
    pub const TURN: isize = 8192;

    /// Runs a wave until it waits, ends or has had its share.
    pub fn take_turn(&mut self, graph: &mut Graph, wave: &mut Wave) -> Result<(), Stop> {
        let simd = self.simd;
        if wave.halves == 1 {
            simd.run(
                #[inline(always)]
                |simd| self.run::<1>(simd, graph, wave),
            )?;
        } else {
            simd.run(
                #[inline(always)]
                |simd| self.run::<2>(simd, graph, wave),
            )?;
        }
        if self.until_poll <= 0 {
            self.until_poll = Self::TURN;
            self.memory.poll()?;
        }
        Ok(())
    }

    #[inline(always)]
    fn run<const HALVES: usize>(
        &mut self,
        simd: Simd,
        graph: &mut Graph,
        wave: &mut Wave,
    ) -> Result<(), Stop> {
        while self.until_poll > 0 && wave.state == State::Ready {
            let node = graph.node(wave.node);
            let block = &*node.block;
            if self.lacks(block.registers) {
                return Err(self.missing_register(block));
            }
            self.until_poll -= block.steps.len() as isize + 1;
            let pc = match self.run_steps::<HALVES>(simd, block, wave) {
                Ok(()) => self.leave(block, wave)?,
                Err((pc, Fault::Violation(_))) => self.raise(wave, Exception::MemoryViolation, pc),
                Err((pc, fault)) => return Err(fault.at(pc)),
            };
            let pc = pc & !3;
            match wave.state {
                State::Ended | State::Halted => wave.resume_pc = pc,
                // Hardware lets every load land before it enters the handler.
                _ if std::mem::take(&mut wave.entering_handler) => {
                    let entry = Entry { pc, mode: wave.mode, ..node.entry };
                    wave.node = graph.start(entry, &mut self.memory)?;
                }
                _ => wave.node = graph.follow(wave.node, pc, wave.mode, &mut self.memory)?,
            }
        }
        Ok(())
    }

    /// A fault comes with the address of its instruction.
    #[inline(always)]
    fn run_steps<const HALVES: usize>(
        &mut self,
        simd: Simd,
        block: &Block,
        wave: &mut Wave,
    ) -> Result<(), (u64, Fault)> {
        for step in &block.steps {
            if let Err(fault) = self.step::<HALVES>(simd, step, wave) {
                let index = block.steps.element_offset(step).unwrap_or(0);
                return Err((block.step_pcs[index], fault));
            }
        }
        self.counts.add_instructions(&block.counted);
        self.count_lanes(wave, block.counted_at_exit);
        Ok(())
    }

    #[inline(always)]
    fn step<const HALVES: usize>(&mut self, simd: Simd, step: &Step, wave: &mut Wave) -> Result<(), Fault> {
        match step {
            Step::Scalar { run, dst, src } => {
                let (value, scc) = run(wave.read(src[0]), wave.read(src[1]), wave.scc);
                wave.write(*dst, value);
                wave.scc = scc;
            }
            Step::Splat { dst, src, pair } => {
                let value = wave.read(*src);
                for file in &mut wave.files[..HALVES] {
                    file[*dst] = Row::splat(value as u32);
                    if *pair {
                        file[dst + 1] = Row::splat((value >> 32) as u32);
                    }
                }
            }
            Step::Prepare(prepare) => {
                for file in &mut wave.files[..HALVES] {
                    prepare.apply(file);
                }
            }
            Step::Compute(compute) => self.compute::<HALVES>(simd, compute, wave),
            Step::Finish(finish) => {
                for half in 0..HALVES {
                    let lanes = wave.lanes(finish.lanes, half);
                    finish.apply(simd, &mut wave.files[half], lanes);
                }
            }
            Step::Transfer(transfer) => {
                self.counts.add_transfer(transfer, wave.mask(register::EXEC).count_ones());
                for half in 0..HALVES {
                    self.transfer(simd, transfer, wave, half)?;
                }
            }
            Step::Image(access) => self.image(access, wave)?,
            Step::Formatted(access) => self.formatted(access, wave)?,
            Step::ScalarLoad(load) => self.scalar_load(load, wave)?,
            Step::Count(instructions) => self.count_lanes(wave, *instructions),
            Step::Lanes(step) => self.lane_step(step, wave)?,
            Step::System(step) => self.system_step(*step, wave),
        }
        Ok(())
    }

    #[inline(always)]
    fn compute<const HALVES: usize>(&self, simd: Simd, compute: &Compute, wave: &mut Wave) {
        let mut flags = [0; HALVES];
        for (half, flags) in flags.iter_mut().enumerate() {
            let env = Env {
                exec: wave.lanes(compute.lanes, half),
                flags: wave.lanes(compute.flags_in, half),
                ieee: compute.ieee,
                first_lane: (half * LANES) as u8,
            };
            *flags = compute.op.run(simd, &mut wave.files[half], &compute.slots, env, compute.rounding);
        }
        wave.scalars[compute.flags_out.into()..][..HALVES].copy_from_slice(&flags);
    }

    #[inline(always)]
    fn count_lanes(&mut self, wave: &Wave, instructions: u32) {
        self.counts.lane_instructions += u64::from(instructions * wave.mask(register::EXEC).count_ones());
    }

    /// Takes a block's exit, and gives the address to go on from.
    #[inline(always)]
    fn leave(&mut self, block: &Block, wave: &mut Wave) -> Result<u64, Stop> {
        match block.exit {
            Exit::Branch(condition, target) if holds(condition, wave) => return Ok(target),
            Exit::Branch(..) => {}
            Exit::Jump(target) => return Ok(wave.read(target)),
            Exit::Barrier => {
                (wave.state, wave.waits, wave.resume_pc) =
                    (State::AtBarrier, wave.waits.wrapping_add(1), block.last_pc)
            }
            Exit::End => wave.state = State::Ended,
            Exit::Sleep => self.until_poll = 0,
            Exit::Trap(id) => return Ok(self.raise(wave, Exception::Trap(id), block.last_pc)),
            Exit::Illegal => return Ok(self.raise(wave, Exception::IllegalInstruction, block.last_pc)),
            Exit::ReturnFromTrap(target) => return Ok(system::return_from_trap(wave, target)),
            Exit::SetHalt(halt) => system::set_halt(wave, halt),
            Exit::Stop(ref stop) => return Err((**stop).clone()),
        }
        Ok(block.next_pc)
    }

    #[inline(always)]
    fn lacks(&self, [vgprs, agprs]: [u16; 2]) -> bool {
        vgprs > self.registers[0] || agprs > self.registers[1]
    }

    #[cold]
    fn missing_register(&self, block: &Block) -> Stop {
        let beyond = block.vector_spans().find(|&(_, span)| self.lacks(registers_for(span)));
        let (pc, name) = beyond.map_or((block.last_pc, String::new()), |(pc, span)| (pc, span.to_string()));
        self.register_fault(&name).at(pc)
    }

    fn register_fault(&self, name: &str) -> Fault {
        let count = self.registers[usize::from(name.starts_with('a'))];
        let detail = format!("{name} lies beyond the {count} vector registers in the descriptor");
        Fault::rule(Rule::RegisterOutOfRange, detail)
    }
}

#[inline(always)]
fn holds(condition: Condition, wave: &Wave) -> bool {
    match condition {
        Condition::Always => true,
        Condition::Never => false,
        Condition::SccClear => !wave.scc,
        Condition::SccSet => wave.scc,
        Condition::VccZero => wave.mask(register::VCC) == 0,
        Condition::VccNotZero => wave.mask(register::VCC) != 0,
        Condition::ExecZero => wave.mask(register::EXEC) == 0,
        Condition::ExecNotZero => wave.mask(register::EXEC) != 0,
    }
}
