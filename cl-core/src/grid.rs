//! The shape of a launch.

use core::hint::cold_path;

use crate::LaunchProblem;

/// The most work-items in a group that the library chooses: whole waves of either size, and few enough that
/// several groups share a compute unit.
const DEFAULT_GROUP_ITEMS: u32 = 256;
/// A chosen group's rows are at least this long, so that a wave's accesses are contiguous.
const DEFAULT_ROW_ITEMS: u32 = 32;

/// The work-items of a launch, in one to three dimensions. A `usize` or an array of them converts to one.
///
/// ```
/// # use cl_core::Grid;
/// let image = Grid::new([1920, 1080]).group([16, 16]).offset([0, 8]);
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Grid<const N: usize> {
    size: [usize; N],
    group: Option<[usize; N]>,
    offset: [usize; N],
    local_bytes: usize,
}

impl<const N: usize> Grid<N> {
    /// A grid of `size` work-items. If one size is zero, nothing runs.
    #[inline]
    pub const fn new(size: [usize; N]) -> Self {
        const { assert!(1 <= N && N <= 3, "a grid has one to three dimensions") };
        Self { size, group: None, offset: [0; N], local_bytes: 0 }
    }

    /// Sets the size of a work-group, which the library otherwise chooses. The last group in each dimension
    /// may be short, unless the kernel was built for whole groups, as HIP and OpenCL C 1.2 kernels are.
    #[inline]
    #[must_use]
    pub const fn group(self, group: [usize; N]) -> Self {
        Self { group: Some(group), ..self }
    }

    /// Sets the global id of the first work-item.
    #[inline]
    #[must_use]
    pub const fn offset(self, offset: [usize; N]) -> Self {
        Self { offset, ..self }
    }

    /// Adds local memory behind the kernel's own, for HIP's `extern __shared__`.
    #[inline]
    #[must_use]
    pub const fn shared_bytes(self, local_bytes: usize) -> Self {
        Self { local_bytes, ..self }
    }

    #[inline(always)]
    pub(crate) fn extra_local_bytes(&self) -> usize {
        self.local_bytes
    }

    /// Checks the grid against a kernel's rules, and chooses the group if there is none.
    #[inline(always)]
    pub(crate) fn resolve(&self, rules: &GroupRules) -> Result<Shape, LaunchProblem> {
        let (size, offset) = (widen(self.size, 1), widen(self.offset, 0));
        if u32::try_from(size[0] | size[1] | size[2]).is_err() {
            cold_path();
            return Err(LaunchProblem::GridSize);
        }
        let wraps = |axis: usize| offset[axis].checked_add(size[axis]).is_none();
        if wraps(0) || wraps(1) || wraps(2) {
            cold_path();
            return Err(LaunchProblem::GridOffset);
        }
        // Where paths join, arrays have `N` elements. So the compiler knows the others.
        let size @ [x, y, z] = narrow(size);
        let mut group: [u32; N] = match (self.group, rules.required) {
            (Some(group), _) => first(rules.check(widen(group, 1))?),
            (None, Some([x, y, z])) => {
                first(rules.check(widen(first::<_, N>([x as usize, y as usize, z as usize]), 1))?)
            }
            (None, None) => first(rules.choose(size, |_, most| most)),
        };
        let (mut whole_groups, mut remainder) = divide(size, group);
        if remainder.into_iter().fold(0, |all, part| all | part) & rules.forbidden_remainder != 0 {
            cold_path();
            if self.group.is_some() || rules.required.is_some() {
                return Err(LaunchProblem::UnevenGrid { size: [x, y, z], group: widen(group, 1) });
            }
            let [even, count] = rules.choose_even(x, y, z);
            (group, whole_groups, remainder) = (first(even), first(count), [0; N]);
        }
        let (group, whole_groups, remainder) = (widen(group, 1), widen(whole_groups, 1), widen(remainder, 0));
        if N > 1 && y.div_ceil(group[1]).max(z.div_ceil(group[2])) > rules.max_in_y_and_z {
            return Err(LaunchProblem::GroupCount { limit: rules.max_in_y_and_z });
        }
        let offset = [offset[0] as u64, offset[1] as u64, offset[2] as u64];
        Ok(Shape { dimensions: N as u16, size, group, whole_groups, remainder, offset })
    }
}

#[inline(always)]
fn widen<T: Copy, const N: usize>(values: [T; N], unused: T) -> [T; 3] {
    [values[0], if N > 1 { values[1] } else { unused }, if N > 2 { values[2] } else { unused }]
}

#[inline(always)]
fn first<T: Copy, const N: usize>(values: [T; 3]) -> [T; N] {
    *values.first_chunk().expect("a grid has at most three dimensions")
}

#[inline(always)]
fn divide<const N: usize>([x, y, z]: [u32; 3], group: [u32; N]) -> ([u32; N], [u32; N]) {
    let [a, b, c] = widen(group, 1);
    (first([x / a, y / b, z / c]), first([x % a, y % b, z % c]))
}

#[inline(always)]
fn narrow([x, y, z]: [usize; 3]) -> [u32; 3] {
    [x as u32, y as u32, z as u32]
}

impl From<usize> for Grid<1> {
    #[inline]
    fn from(size: usize) -> Self {
        Self::new([size])
    }
}

impl<const N: usize> From<[usize; N]> for Grid<N> {
    #[inline]
    fn from(size: [usize; N]) -> Self {
        Self::new(size)
    }
}

/// A checked grid. Unused dimensions have size 1.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Shape {
    pub dimensions: u16,
    pub size: [u32; 3],
    pub group: [u32; 3],
    pub whole_groups: [u32; 3],
    pub remainder: [u32; 3],
    pub offset: [u64; 3],
}

impl Shape {
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.size[0] == 0 || self.size[1] == 0 || self.size[2] == 0
    }

    #[inline(always)]
    pub fn items(&self) -> u64 {
        (u64::from(self.size[0]) * u64::from(self.size[1])).saturating_mul(self.size[2].into())
    }

    /// The group for the packet, in which it may not be larger than the grid.
    #[inline(always)]
    pub fn packet_group(&self) -> [u16; 3] {
        let at = |axis: usize| self.group[axis].min(self.size[axis]) as u16;
        [at(0), at(1), at(2)]
    }
}

/// The work-groups that a kernel was built for.
#[derive(Clone, Copy, Debug)]
pub(crate) struct GroupRules {
    /// 1 to 1024.
    max_items: u32,
    /// The most in a group that the library chooses.
    chosen_items: u32,
    required: Option<[u32; 3]>,
    /// All ones if every group must be whole, so that one test finds a short one.
    forbidden_remainder: u32,
    /// The most groups that the chip counts in either of those dimensions.
    max_in_y_and_z: u32,
}

impl GroupRules {
    pub fn new(max_items: u32, required: Option<[u32; 3]>, is_uniform: bool, max_in_y_and_z: u32) -> Self {
        let chosen_items = max_items.min(DEFAULT_GROUP_ITEMS);
        let forbidden_remainder = if is_uniform { u32::MAX } else { 0 };
        Self { max_items, chosen_items, required, forbidden_remainder, max_in_y_and_z }
    }

    #[inline(always)]
    fn check(&self, group: [usize; 3]) -> Result<[u32; 3], LaunchProblem> {
        let items = group[0].saturating_mul(group[1]).saturating_mul(group[2]);
        if items == 0 || items > self.max_items as usize {
            return Err(LaunchProblem::GroupSize { group, limit: self.max_items });
        }
        match self.required {
            Some(required) if required != narrow(group) => {
                Err(LaunchProblem::RequiredGroup { required, given: group })
            }
            _ => Ok(narrow(group)),
        }
    }

    /// A group that divides the grid, and how often it does.
    #[inline(never)]
    fn choose_even(&self, x: u32, y: u32, z: u32) -> [[u32; 3]; 2] {
        let group = self.choose([x, y, z], largest_divisor);
        [group, divide([x, y, z], group).0]
    }

    /// `shorten` gets a size of the grid and the most that a group can have there, and may return less.
    #[inline(always)]
    fn choose(&self, [x, y, z]: [u32; 3], shorten: impl Fn(u32, u32) -> u32) -> [u32; 3] {
        let fit = |size: u32, most: u32| shorten(size, size.min(most).max(1));
        let items = self.chosen_items;
        let x = fit(x, (items / y.saturating_mul(z).max(1)).max(DEFAULT_ROW_ITEMS).min(items));
        let y = fit(y, items / x);
        [x, y, fit(z, items / (x * y))]
    }
}

fn largest_divisor(size: u32, most: u32) -> u32 {
    (2..=most).rev().find(|&divisor| size.is_multiple_of(divisor)).unwrap_or(1)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rules(max_items: u32, is_uniform: bool) -> GroupRules {
        GroupRules::new(max_items, None, is_uniform, u32::MAX)
    }

    #[test]
    fn chosen_groups_are_full_where_they_can_be() {
        let chosen = |size: [usize; 3], rules| Grid::new(size).resolve(&rules).unwrap().group;
        assert_eq!(chosen([1000, 1, 1], rules(1024, false)), [256, 1, 1]);
        assert_eq!(chosen([1000, 1, 1], rules(1024, true)), [250, 1, 1]);
        assert_eq!(chosen([1920, 1080, 1], rules(256, false)), [32, 8, 1]);
        assert_eq!(chosen([1920, 2, 1], rules(256, false)), [128, 2, 1]);
        assert_eq!(chosen([4, 4, 100], rules(256, false)), [4, 4, 16]);
    }

    #[test]
    fn every_chosen_group_is_one_that_the_kernel_allows() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let rules = rules(random.u32(1..=1024), random.bool());
            let size = [(); 3].map(|()| random.u32(..) as usize >> random.u32(0..33));
            let shape = Grid::new(size).resolve(&rules).unwrap();
            assert_eq!(rules.check(shape.group.map(|items| items as usize)), Ok(shape.group), "{size:?}");
        }
    }
}
