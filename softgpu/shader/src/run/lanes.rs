//! Moves between lanes, and between registers chosen at run time.

use super::Machine;
use crate::Rule;
use crate::memory::Fault;
use crate::row::{LANES, Row};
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
            LaneStep::Shuffle(ref step) => shuffle(step, wave),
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
            number if offset == 0 || number < self.registers[0].into() => Ok(number as u16),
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

fn shuffle(&Shuffle { dst, src, route }: &Shuffle, wave: &mut Wave) {
    let (exec, width) = (wave.mask(register::EXEC), wave.halves * LANES);
    let word = |row: u16, lane: usize| wave.files[lane / LANES % 2][row].0[lane % LANES];
    let addressed = |row: u16, offset: u32, whole_wave: bool, lane: usize| {
        let within = if whole_wave { width } else { LANES } - 1;
        (lane & !within | (word(row, lane).wrapping_add(offset) / 4) as usize & within) as u8
    };
    let in_row =
        |lane: usize, across: bool, selector: u8| (lane as u8 & !15 ^ u8::from(across) << 4) | selector & 15;
    let each =
        |source: &dyn Fn(usize) -> u8| std::array::from_fn(|lane| (lane < width).then(|| source(lane)));
    let sources: [Option<u8>; 2 * LANES] = match route.pattern {
        Pattern::Fixed(sources) => sources,
        Pattern::Selected { selectors: [low, high], across } => {
            let selectors = wave.read(high) << 32 | wave.read(low);
            each(&|lane| in_row(lane, across, (selectors >> (lane % 16 * 4)) as u8))
        }
        Pattern::SelectedByLane { selectors, across } => {
            each(&|lane| in_row(lane, across, word(selectors, lane) as u8))
        }
        Pattern::Gather { addresses, offset, whole_wave } => {
            each(&|lane| addressed(addresses, offset, whole_wave, lane))
        }
        Pattern::Scatter { addresses, offset, whole_wave } => {
            let mut sources = [None; 2 * LANES];
            for lane in (0..width).filter(|lane| exec >> lane & 1 != 0) {
                sources[usize::from(addressed(addresses, offset, whole_wave, lane))] = Some(lane as u8);
            }
            sources
        }
        Pattern::Flipped(bits) => each(&|lane| lane as u8 ^ bits),
    };
    let readable = if route.reads_inactive { u64::MAX } else { exec };
    let (mut shuffled, mut fed) = ([Row::ZERO; 2], if route.zero_fill { u64::MAX } else { 0 });
    for (lane, source) in sources.into_iter().enumerate().take(width) {
        if let Some(source) = source.filter(|source| readable >> source & 1 != 0) {
            shuffled[lane / LANES].0[lane % LANES] = word(src, source.into());
            fed |= 1 << lane;
        }
    }
    for (file, row) in wave.files.iter_mut().zip(shuffled) {
        file[dst] = row;
    }
    wave.set_pair(register::SHUFFLED, exec & fed & route.enabled);
}
