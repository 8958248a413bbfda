//! Runs work-groups.

use crate::code::check_prefetch;
use crate::graph::Graph;
use crate::launch::Launch;
use crate::memory::Memory;
use crate::run::Machine;
use crate::simd::Simd;
use crate::vector_cache::VectorCaches;
use crate::wave::{POISON, State, Wave};
use crate::{Bus, CodeCache, Counts, Dispatch, Group, Stop};

/// How an [`Executor`] runs.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Also enforce [`Rule::StaleVectorCache`](crate::Rule::StaleVectorCache), which is slow.
    pub strictest: bool,
    /// Use baseline x86-64 instructions even where the host has more. The results are the same.
    pub baseline_simd: bool,
}

/// The registers and local memory of one work-group, reused from one to the next.
#[derive(Debug)]
pub struct Executor {
    simd: Simd,
    strictest: bool,
    counts: Counts,
    waves: Vec<Wave>,
    lds: Vec<[u8; 4]>,
    graph: Option<Graph>,
}

impl Executor {
    /// An executor that has run nothing yet.
    pub fn new(options: Options) -> Self {
        Self {
            simd: if options.baseline_simd { Simd::BASELINE } else { Simd::best() },
            strictest: options.strictest,
            counts: Counts::default(),
            waves: Vec::new(),
            lds: Vec::new(),
            graph: None,
        }
    }

    /// Runs one work-group to its end.
    pub fn run_group(
        &mut self,
        bus: &mut dyn Bus,
        code: &CodeCache,
        dispatch: &Dispatch,
        group: Group,
    ) -> Result<(), Stop> {
        let (chip, descriptor) = (code.chip, &dispatch.descriptor);
        let mut memory = Memory::new(bus);
        let launch = Launch::new(chip, dispatch, group, &mut memory)?;
        check_prefetch(&mut memory, launch.entry.pc, descriptor.prefetch_bytes(chip.generation).into())?;

        let blocks = code.blocks();
        self.graph.take_if(|graph| !graph.is_of(&blocks));
        let graph = self.graph.get_or_insert_with(|| Graph::new(blocks));
        let first_node = graph.start(launch.entry, &mut memory)?;
        self.waves.extend((self.waves.len()..launch.waves()).map(Wave::new));
        let waves = &mut self.waves[..launch.waves()];
        for wave in &mut *waves {
            launch.start(wave, first_node);
        }
        self.lds.clear();
        self.lds.resize(dispatch.lds_size.div_ceil(4) as usize, POISON.to_le_bytes());

        let mut machine = Machine {
            chip,
            dispatch,
            simd: self.simd,
            memory,
            lds: &mut self.lds.as_flattened_mut()[..dispatch.lds_size as usize],
            caches: self.strictest.then(|| VectorCaches::new(descriptor.rsrc1.wgp_mode())),
            xcc: group.xcc,
            registers: launch.registers(),
            arrivals: 0,
            private_size: if descriptor.rsrc2.private_segment() { dispatch.private_size } else { 0 },
            counts: &mut self.counts,
            until_poll: Machine::TURN,
        };
        schedule(&mut machine, graph, waves)
    }

    /// The counts since the last call.
    pub fn take_counts(&mut self) -> Counts {
        let counts = std::mem::take(&mut self.counts);
        Counts { wave_instructions: counts.by_class.iter().sum(), ..counts }
    }
}

/// Gives the waves turns until none can run.
fn schedule(machine: &mut Machine, graph: &mut Graph, waves: &mut [Wave]) -> Result<(), Stop> {
    loop {
        for wave in waves.iter_mut().filter(|wave| wave.state == State::Ready) {
            machine.take_turn(graph, wave)?;
        }
        graph.prune(waves, &mut machine.memory)?;
        // A barrier does not wait for waves that have ended. The counts wrap.
        let live = waves.iter().filter(|wave| wave.state != State::Ended);
        let lag = live.map(|wave| machine.arrivals.wrapping_sub(wave.arrivals)).max();
        let Some(lag) = lag else { return Ok(()) };
        let completed = machine.arrivals.wrapping_sub(lag);
        for wave in waves.iter_mut().filter(|wave| wave.state == State::AtBarrier) {
            if completed.wrapping_sub(wave.waits) as i32 >= 0 {
                wave.state = State::Ready;
            }
        }
        let first = |state| waves.iter().find(|wave| wave.state == state);
        if let (None, Some(stuck)) = (first(State::Ready), first(State::Halted).or(first(State::AtBarrier))) {
            return Err(Stop::Halted { pc: stuck.resume_pc });
        }
    }
}
