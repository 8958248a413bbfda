//! Which GPUs hold the current bytes of each part of a buffer.

use alloc::vec;
use alloc::vec::Vec;
use core::ops::Range;

/// A bit for each GPU of a context. With none, the bytes were never written.
pub(super) type Holders = u64;

/// Runs of bytes, each with its end and its holders.
#[derive(Debug)]
pub(super) struct Ownership(Vec<(usize, Holders)>);

impl Ownership {
    pub fn new(size: usize) -> Self {
        Self(vec![(size, 0)])
    }

    /// The parts of `range` that `gpu` lacks, each with a GPU that has it.
    pub fn missing(&self, range: &Range<usize>, gpu: usize) -> Vec<(Range<usize>, usize)> {
        let lacks = |&(ref part, holders): &(Range<usize>, Holders)| {
            !part.is_empty() && holders != 0 && holders >> gpu & 1 == 0
        };
        let parts =
            self.runs().map(|(run, holders)| (run.start.max(range.start)..run.end.min(range.end), holders));
        parts.filter(lacks).map(|(part, holders)| (part, holders.trailing_zeros() as usize)).collect()
    }

    /// Notes that `gpu` has `range`, and alone if it writes there.
    pub fn grant(&mut self, range: &Range<usize>, gpu: usize, is_write: bool) {
        let mut runs = Vec::<(usize, Holders)>::new();
        for (run, holders) in self.runs() {
            let inside = if is_write { 1 << gpu } else { holders | 1 << gpu };
            let cut = |at: usize| at.clamp(run.start, run.end);
            for (end, holders) in [(cut(range.start), holders), (cut(range.end), inside), (run.end, holders)]
            {
                match runs.last_mut() {
                    last if last.as_ref().map_or(0, |last| last.0) == end => {}
                    Some(last) if last.1 == holders => last.0 = end,
                    _ => runs.push((end, holders)),
                }
            }
        }
        self.0 = runs;
    }

    fn runs(&self) -> impl Iterator<Item = (Range<usize>, Holders)> {
        self.0.iter().scan(0, |start, &(end, holders)| Some((core::mem::replace(start, end)..end, holders)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_gpu_is_brought_the_latest_bytes() {
        let mut random = fastrand::Rng::with_seed(5);
        let (mut ownership, mut latest, mut copies) = (Ownership::new(64), [0; 64], [[0; 64]; 3]);
        for step in 1..2000 {
            let (gpu, start, is_write) = (random.usize(..3), random.usize(..64), random.bool());
            let range = start..random.usize(start..=64);
            for (part, holder) in ownership.missing(&range, gpu) {
                let from = copies[holder];
                copies[gpu][part.clone()].copy_from_slice(&from[part]);
            }
            ownership.grant(&range, gpu, is_write);
            assert_eq!(copies[gpu][range.clone()], latest[range.clone()]);
            if is_write {
                copies[gpu][range.clone()].fill(step);
                latest[range].fill(step);
            }
            assert!(ownership.0.windows(2).all(|pair| pair[0].0 < pair[1].0 && pair[0].1 != pair[1].1));
        }
    }
}
