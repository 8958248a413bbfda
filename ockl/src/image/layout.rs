//! Where the texels of a linear image lie. Each slice holds its part of every mip level.

use gfx_chip::Chip;

use super::fields::{self, Fields};
use super::{Error, Shape, Spec, has_free_pitch};

/// What a chosen row pitch is a multiple of, in bytes. Every level takes room as if its rows were too.
pub const ROW_ALIGNMENT: usize = 256;

/// An image that a chip can have, and how that lays it out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    spec: Spec,
    pub(super) fields: &'static Fields,
    /// The room for a row of the largest level.
    row_room: usize,
}

/// Where one mip level lies in its image, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Level {
    /// Its first texel.
    pub offset: usize,
    /// From one row to the next.
    pub row_pitch: usize,
    /// From one slice to the next.
    pub slice_pitch: usize,
}

impl Layout {
    /// The tightest layout.
    pub fn new(chip: &Chip, spec: Spec) -> Result<Self, Error> {
        spec.check(chip)?;
        let unit = if spec.shape == Shape::Buffer { 1 } else { ROW_ALIGNMENT };
        let row_room = (spec.size[0] * spec.format.bytes()).next_multiple_of(unit);
        Ok(Self { spec, fields: fields::of(chip.generation), row_room })
    }

    /// A layout with rows `row_pitch` bytes apart. Only a 2D image of one level has a choice.
    pub fn with_pitch(chip: &Chip, spec: Spec, row_pitch: usize) -> Result<Self, Error> {
        let tightest = Self::new(chip, spec)?;
        if row_pitch == tightest.level(0).row_pitch {
            return Ok(tightest);
        }
        let most =
            tightest.fields.pitch.map_or(0, |field| (field.largest() as usize + 1) * spec.format.bytes());
        let has_choice = has_free_pitch(chip) && spec.shape == Shape::D2 && spec.levels == 1;
        if has_choice
            && (tightest.row_room..=most).contains(&row_pitch)
            && row_pitch.is_multiple_of(ROW_ALIGNMENT)
        {
            Ok(Self { row_room: row_pitch, ..tightest })
        } else {
            Err(Error::Pitch(row_pitch))
        }
    }

    /// What the image is.
    pub fn spec(&self) -> &Spec {
        &self.spec
    }

    /// The size of the whole image.
    pub fn bytes(&self) -> usize {
        self.room_for(0..self.spec.levels) * self.spec.size[2]
    }

    /// Where one of the image's levels lies.
    pub fn level(&self, level: usize) -> Level {
        let levels = self.spec.levels;
        assert!(level < levels, "the image has no level {level}");
        let (offset, row_pitch) = if self.fields.stacks_levels || self.has_plain_rows() {
            (self.room_for(0..level), self.row_room)
        } else {
            (self.room_for(level + 1..levels), self.row_bytes(level).next_multiple_of(self.fields.row_unit))
        };
        Level { offset, row_pitch, slice_pitch: self.room_for(0..levels) }
    }

    /// Whether it has one level and no slices, so that only the descriptor decides its pitch.
    pub(super) fn has_plain_rows(&self) -> bool {
        self.spec.levels == 1 && matches!(self.spec.shape, Shape::Buffer | Shape::D1 | Shape::D2)
    }

    /// Levels take room as if odd sizes were rounded up, though their own sizes are rounded down.
    fn row_bytes(&self, level: usize) -> usize {
        self.spec.size[0].div_ceil(1 << level) * self.spec.format.bytes()
    }

    fn room_for(&self, levels: core::ops::Range<usize>) -> usize {
        let row_room = |level| match level == 0 || self.fields.stacks_levels {
            true => self.row_room,
            false => self.row_bytes(level).next_multiple_of(ROW_ALIGNMENT),
        };
        levels.map(|level| row_room(level) * self.spec.size[1].div_ceil(1 << level)).sum()
    }
}
