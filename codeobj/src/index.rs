//! Finding a list's items by name or by number.

use alloc::vec::Vec;
use core::cmp::Ordering;
use core::hash::Hasher;

use rustc_hash::FxHasher;

/// The name of the item at a place. It is not generic, so that a program holds one copy of the sort.
type Names<'a> = &'a dyn Fn(usize) -> &'a [u8];

/// A number and the place of each item, sorted by number, then by name, then by place. So names whose hashes
/// collide are still found in logarithmic time.
#[derive(Clone, Debug)]
pub(crate) struct Index(Vec<(u64, usize)>);

impl Index {
    pub fn by_name(items: usize, name_at: Names) -> Self {
        Self::sorted((0..items).map(|at| (hash(name_at(at)), at)).collect(), name_at)
    }

    pub fn by_number(numbers: impl Iterator<Item = u64>) -> Self {
        Self::sorted(numbers.zip(0..).collect(), &|_| &[])
    }

    fn sorted(mut entries: Vec<(u64, usize)>, name_at: Names) -> Self {
        entries
            .sort_unstable_by(|a, b| if a.0 == b.0 { break_tie(name_at, a.1, b.1) } else { a.0.cmp(&b.0) });
        Self(entries)
    }

    /// The earliest item with that name.
    pub fn find_name(&self, name: &[u8], name_at: Names) -> Option<usize> {
        let wanted = hash(name);
        let is_before = |&(hash, at): &(u64, usize)| hash < wanted || hash == wanted && name_at(at) < name;
        self.0.get(self.0.partition_point(is_before)).map(|&(_, at)| at).filter(|&at| name_at(at) == name)
    }

    /// The item with the smallest number that is not below `least`.
    pub fn first_from(&self, least: u64) -> Option<usize> {
        self.0.get(self.0.partition_point(|&(number, _)| number < least)).map(|&(_, at)| at)
    }
}

#[cold]
#[inline(never)]
fn break_tie(name_at: Names, a: usize, b: usize) -> Ordering {
    (name_at(a), a).cmp(&(name_at(b), b))
}

fn hash(name: &[u8]) -> u64 {
    let mut hasher = FxHasher::default();
    hasher.write(name);
    hasher.finish()
}
