//! Moves between lanes, and between registers chosen at run time.

use super::Machine;
use crate::Rule;
use crate::memory::Fault;
use crate::row::{self, LANES, Row};
use crate::step::{Destination, LaneStep, Pattern, Relative, Scalar, Shuffle};
use crate::wave::{Wave, register};

impl Machine<'_> {
    pub(super) fn lane_step(&self, step: &LaneStep, wave: &mut Wave) -> Result<(), Fault> {
        let width = wave.halves * LANES;
        match *step {
            LaneStep::Read { dst, src, lane } => {
                // With no lane active this comes to lane 0.
                let first_active = wave.mask(register::EXEC).trailing_zeros().into();
                let lane = lane.map_or(first_active, |lane| wave.read(lane)) as usize % width;
                wave.write(dst, wave.files[lane / LANES][src].0[lane % LANES].into());
            }
            LaneStep::Write { dst, src, lane } => {
                let lane = wave.read(lane) as usize % width;
                wave.files[lane / LANES][dst].0[lane % LANES] = wave.read(src) as u32;
            }
            LaneStep::Shuffle(ref step) => {
                for half in 0..wave.halves {
                    shuffle(step, wave, half);
                }
            }
            LaneStep::Matrix(ref product) => product.run(&mut wave.files[..wave.halves]),
            LaneStep::MoveVector { dst, src, relative } => {
                let [from, to] = relative.offsets(wave.word(register::M0));
                let (src, dst) = (self.indexed_vgpr(src, from)?, self.indexed_vgpr(dst, to)?);
                for half in 0..wave.halves {
                    let (value, lanes) = (wave.files[half][src], wave.lanes(register::EXEC, half));
                    self.simd.merge(&mut wave.files[half][dst], &value, lanes);
                }
            }
            LaneStep::MoveScalar { dst, src, relative } => move_scalar(wave, dst, src, relative)?,
        }
        Ok(())
    }

    fn indexed_vgpr(&self, base: u16, offset: usize) -> Result<u16, Fault> {
        match usize::from(base) + offset {
            number if offset == 0 || number < self.vgprs.into() => Ok(number as u16),
            number => Err(self.register_fault(&format!("v{number}, indexed by m0,"))),
        }
    }
}

fn move_scalar(wave: &mut Wave, dst: Destination, src: Scalar, relative: Relative) -> Result<(), Fault> {
    let [from, to] = relative.offsets(wave.word(register::M0));
    let indexed = |base: u8, offset: usize| match usize::from(base) + offset {
        number if offset == 0 || number + usize::from(dst.pair) < register::VCC.into() => Ok(number as u8),
        number => {
            Err(Fault::rule(Rule::RegisterOutOfRange, format!("s{number}, indexed by m0, does not exist")))
        }
    };
    let value = match src {
        Scalar::Word(base) | Scalar::Pair(base) => wave.pair(indexed(base, from)?),
        _ => wave.read(src),
    };
    wave.write(Destination { register: indexed(dst.register, to)?, ..dst }, value);
    Ok(())
}

fn shuffle(&Shuffle { dst, src, route }: &Shuffle, wave: &mut Wave, half: usize) {
    let (file, exec) = (&wave.files[half], wave.lanes(register::EXEC, half));
    let addressed =
        |row: u16, offset: u32, lane: usize| (file[row].0[lane].wrapping_add(offset) / 4) as usize % LANES;
    let mut values = &file[src];
    let sources: [Option<u8>; LANES] = match route.pattern {
        Pattern::Fixed(sources) => sources,
        Pattern::Selected { selectors: [low, high], across } => {
            let selectors = wave.read(high) << 32 | wave.read(low);
            std::array::from_fn(|lane| {
                Some(
                    (lane as u8 & 16 ^ if across { 16 } else { 0 })
                        | (selectors >> (lane % 16 * 4)) as u8 & 15,
                )
            })
        }
        Pattern::Gather { addresses, offset } => {
            std::array::from_fn(|lane| Some(addressed(addresses, offset, lane) as u8))
        }
        Pattern::Scatter { addresses, offset } => {
            let mut sources = [None; LANES];
            for lane in row::each(exec) {
                sources[addressed(addresses, offset, lane)] = Some(lane as u8);
            }
            sources
        }
        Pattern::OtherHalf => {
            values = &wave.files[1 - half][src];
            std::array::from_fn(|lane| Some(lane as u8))
        }
    };
    let readable = if route.reads_inactive { u32::MAX } else { exec };
    let source = |lane: usize| {
        sources[lane].map(|source| usize::from(source) % LANES).filter(|&source| row::has(readable, source))
    };
    let shuffled = Row::from_fn(|lane| source(lane).map_or(0, |source| values.0[source]));
    let fed = if route.zero_fill { u32::MAX } else { row::lanes_where(|lane| source(lane).is_some()) };
    wave.files[half][dst] = shuffled;
    wave.scalars[usize::from(register::SHUFFLED) + half] =
        exec & fed & (route.enabled >> (half * LANES)) as u32;
}
