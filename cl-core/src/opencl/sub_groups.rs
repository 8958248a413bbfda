//! How a kernel's work-groups are cut into sub-groups. A sub-group is a wave, and only the last can be short.

/// The sub-groups of one kernel on one device.
#[derive(Clone, Copy, Debug)]
pub struct SubGroups<'a>(pub &'a codeobj::Kernel);

impl SubGroups<'_> {
    /// The work-items in the largest sub-group of a work-group with this shape.
    pub fn largest(self, group: &[usize]) -> usize {
        items(group).min(self.0.wave_size as usize)
    }

    /// The sub-groups in a work-group with this shape.
    pub fn count(self, group: &[usize]) -> usize {
        items(group).div_ceil(self.0.wave_size as usize)
    }

    /// The sub-groups in the kernel's largest work-group.
    pub fn most(self) -> usize {
        self.count(&[self.0.max_flat_work_group_size as usize])
    }

    /// A work-group of `count` whole sub-groups that the kernel can be launched with in so many dimensions.
    pub fn group_of(self, count: usize, dimensions: usize) -> Option<[usize; 3]> {
        let wanted = count.checked_mul(self.0.wave_size as usize)?;
        let group =
            self.0.required_work_group_size.map_or([wanted, 1, 1], |sizes| sizes.map(|size| size as usize));
        let is_allowed = (1..=self.0.max_flat_work_group_size as usize).contains(&wanted);
        (is_allowed && items(group.get(..dimensions)?) == wanted && items(&group) == wanted).then_some(group)
    }
}

fn items(group: &[usize]) -> usize {
    group.iter().copied().fold(1, usize::saturating_mul)
}
