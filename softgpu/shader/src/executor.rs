//! Runs work-groups.

use crate::{Bus, CodeCache, Dispatch, Group, Stop};

/// How an [`Executor`] runs.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Also enforce [`Rule::StaleVectorCache`](crate::Rule::StaleVectorCache), which is slow.
    pub strictest: bool,
    /// Use baseline x86-64 instructions even where the host has more. The results are the same.
    pub baseline_simd: bool,
}

/// Executed instructions, leaving out waits, no-ops, scheduling hints and cache operations.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    /// Instructions, counted once for each wave.
    pub wave_instructions: u64,
    /// Instructions, counted once for each active lane.
    pub lane_instructions: u64,
}

/// The registers and local memory of one work-group, reused from one to the next.
#[derive(Debug)]
pub struct Executor {
    counts: Counts,
}

impl Executor {
    /// An executor that has run nothing yet.
    pub fn new(_options: Options) -> Self {
        Self { counts: Counts::default() }
    }

    /// Runs one work-group to its end.
    pub fn run_group(
        &mut self,
        _bus: &mut dyn Bus,
        code: &CodeCache,
        dispatch: &Dispatch,
        _group: Group,
    ) -> Result<(), Stop> {
        let name = format!("any on {:?}", code.chip);
        Err(Stop::Unsupported { name, pc: dispatch.descriptor_address, words: Vec::new() })
    }

    /// The counts since the last call.
    pub fn take_counts(&mut self) -> Counts {
        std::mem::take(&mut self.counts)
    }
}
