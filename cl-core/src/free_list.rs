//! Free address ranges: best fit, and merging of neighbours.

use alloc::collections::BTreeSet;
use core::ops::Range;

/// Every call takes time that grows with the logarithm of the number of ranges.
#[derive(Debug, Default)]
pub(crate) struct FreeList {
    /// Start and length.
    by_start: BTreeSet<(u64, u64)>,
    /// Length and start.
    by_len: BTreeSet<(u64, u64)>,
}

impl FreeList {
    /// Cuts `len` bytes from the front of the smallest range that has them, and returns that whole range.
    pub fn take(&mut self, len: u64) -> Option<Range<u64>> {
        let &(found, start) = self.by_len.range((len, 0)..).next()?;
        self.remove(start..start + found);
        if found > len {
            self.insert(start + len..start + found);
        }
        Some(start..start + found)
    }

    /// Frees `range`, and returns the free range that it is now a part of.
    pub fn give(&mut self, mut range: Range<u64>) -> Range<u64> {
        if let Some(&(start, len)) = self.by_start.range(..(range.start, 0)).next_back()
            && start + len == range.start
        {
            self.remove(start..range.start);
            range.start = start;
        }
        if let Some(&(start, len)) = self.by_start.range((range.end, 0)..).next()
            && start == range.end
        {
            self.remove(start..start + len);
            range.end += len;
        }
        self.insert(range.clone());
        range
    }

    /// Forgets `range`, if it is exactly one free range.
    pub fn remove(&mut self, range: Range<u64>) -> bool {
        let len = range.end - range.start;
        self.by_start.remove(&(range.start, len)) && self.by_len.remove(&(len, range.start))
    }

    fn insert(&mut self, range: Range<u64>) {
        let len = range.end - range.start;
        self.by_start.insert((range.start, len));
        self.by_len.insert((len, range.start));
    }
}

#[cfg(test)]
mod tests {
    use alloc::vec::Vec;

    use super::*;

    #[test]
    fn the_smallest_range_that_fits_is_used() {
        let mut list = FreeList::default();
        for range in [0..100, 200..210, 300..330] {
            list.give(range);
        }
        assert_eq!(
            [20, 10, 10, 101].map(|len| list.take(len)),
            [Some(300..330), Some(200..210), Some(320..330), None]
        );
    }

    #[test]
    fn random_use_never_overlaps_and_merges_back_into_one_range() {
        for seed in 0..20 {
            let (mut random, mut list) = (fastrand::Rng::with_seed(seed), FreeList::default());
            let mut taken = Vec::<Range<u64>>::new();
            list.give(1000..5000);
            for _ in 0..500 {
                let len = random.u64(1..200);
                if random.bool() && !taken.is_empty() {
                    list.give(taken.swap_remove(random.usize(..taken.len())));
                } else if let Some(Range { start, end }) = list.take(len) {
                    assert!(1000 <= start && start + len <= end && end <= 5000);
                    assert!(
                        taken.iter().all(|other| other.end <= start || end <= other.start),
                        "seed {seed}"
                    );
                    taken.push(start..start + len);
                }
            }
            for range in taken {
                list.give(range);
            }
            assert_eq!(list.take(4000), Some(1000..5000), "seed {seed}");
        }
    }
}
