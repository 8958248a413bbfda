//! Image descriptors (T#), and where a linear image's texels lie. The manuals leave that out, and AMD's addrlib
//! has it.

use gfx_chip::Generation::{self, *};

use super::{Bits, Dimension, Format, refusal};
use crate::memory::Fault;

/// A first bit and a width. A width of zero is a field that the generation lacks.
type Field = (u32, u32);

const NONE: Field = (0, 0);

/// The fields that move, in the order gfx9, gfx10, gfx11, gfx12.
const FORMAT: [Field; 4] = [(52, 6), (52, 9), (52, 8), (49, 8)];
const NUMBER_FORMAT: [Field; 4] = [(58, 4), NONE, NONE, NONE];
const WIDTH: [Field; 4] = [(64, 14), (62, 14), (62, 14), (62, 16)];
const HEIGHT: [Field; 4] = [(78, 14), (78, 14), (78, 14), (78, 16)];
const BASE_LEVEL: [Field; 4] = [(108, 4), (108, 4), (108, 4), (57, 5)];
const LAST_LEVEL: [Field; 4] = [(112, 4), (112, 4), (112, 4), (111, 5)];
const MAX_MIP: [Field; 4] = [(188, 4), (164, 4), (48, 4), (44, 5)];
const BORDER_SWIZZLE: [Field; 4] = [(157, 3), (121, 3), (121, 3), (121, 3)];
const BASE_ARRAY: [Field; 4] = [(160, 13), (144, 13), (144, 13), (144, 14)];
const RESOURCE_LEVEL: [Field; 4] = [NONE, (95, 1), NONE, NONE];
const PERFORMANCE: [Field; 4] = [(92, 3), (180, 3), (180, 3), (180, 3)];

/// For each stored channel, the one of a border colour that it gets.
const BORDER_ORDERS: [[usize; 4]; 6] =
    [[0, 1, 2, 3], [0, 3, 1, 2], [3, 2, 1, 0], [3, 0, 1, 2], [2, 1, 0, 3], [1, 0, 3, 2]];

const MOST_LEVELS: usize = 17;

#[derive(Clone, Copy, Debug, Default)]
pub struct Level {
    /// The width, the height and the slices.
    pub size: [u64; 3],
    start: u64,
    row_bytes: u64,
}

#[derive(Debug)]
pub struct Surface {
    pub dimension: Dimension,
    pub format: Format,
    pub(super) border_order: [usize; 4],
    levels: [Level; MOST_LEVELS],
    /// The levels of the view.
    view: std::ops::Range<usize>,
    slice_bytes: u64,
}

impl Surface {
    /// A descriptor of zeros is bound to nothing.
    pub fn new(generation: Generation, words: [u32; 8]) -> Result<Option<Self>, Fault> {
        let column = [Gfx10_1, Gfx11, Gfx12].iter().filter(|&&since| generation >= since).count();
        let mut bits = Bits::new(&words);
        let resource_level = bits.take(RESOURCE_LEVEL[column]);
        if bits.0 == [0; 2] {
            return Ok(None);
        }
        if RESOURCE_LEVEL[column] != NONE && resource_level == 0 {
            return Err(refusal("the T#'s resource level is clear".into()));
        }
        let (kind, tiling) = (bits.take((124, 4)) as u32, bits.take((116, 5)));
        let Some(dimension) = Dimension::of(kind.wrapping_sub(8)).filter(|_| tiling == 0) else {
            return Err(refusal(format!(
                "only linear images are emulated, not type {kind} in swizzle mode {tiling}"
            )));
        };
        let selectors = bits.take((96, 12));
        let format =
            Format::new(generation, bits.take(FORMAT[column]), bits.take(NUMBER_FORMAT[column]), selectors)?;
        let [width, height, base_level, last_level, max_mip, border, first_slice, _] =
            [WIDTH, HEIGHT, BASE_LEVEL, LAST_LEVEL, MAX_MIP, BORDER_SWIZZLE, BASE_ARRAY, PERFORMANCE]
                .map(|field| bits.take(field[column]));
        let has_slices = dimension.has_layers() || dimension == Dimension::D3;
        let slices = if has_slices { bits.take((128, 13)) + 1 } else { 1 };
        let pitch = match generation {
            Gfx9 => bits.take((141, 16)),
            Gfx10_3 | Gfx11 if !has_slices => bits.take((128, 14)),
            Gfx12 if !has_slices => bits.take((128, 16)),
            _ => 0,
        };
        let base = (bits.take((0, 40)) << 24) as i64 >> 16;
        bits.finish("T#")?;

        let is_sound = base_level <= last_level && last_level <= max_mip && (max_mip as usize) < MOST_LEVELS;
        let Some(&border_order) =
            BORDER_ORDERS.get(border as usize).filter(|_| is_sound && first_slice < slices)
        else {
            return Err(refusal("the T#'s levels, slices or border swizzle are out of range".into()));
        };
        let mut surface = Self {
            dimension,
            format,
            border_order,
            levels: Default::default(),
            view: base_level as usize..last_level as usize + 1,
            slice_bytes: 0,
        };
        let size = [width + 1, if dimension.axes() > 1 { height + 1 } else { 1 }, slices - first_slice];
        surface.lay_out(generation, size, max_mip as usize + 1, pitch + 1)?;
        let start = (base as u64).wrapping_add(first_slice * surface.slice_bytes);
        surface.levels.iter_mut().for_each(|level| level.start = level.start.wrapping_add(start));
        Ok(Some(surface))
    }

    fn lay_out(
        &mut self,
        generation: Generation,
        size: [u64; 3],
        levels: usize,
        pitch: u64,
    ) -> Result<(), Fault> {
        let ([width, height, slices], bytes) = (size, self.format.bytes() as u64);
        let row_unit = if generation == Gfx12 { 128 } else { 256 };
        let is_stated = levels == 1 && (generation == Gfx9 || pitch > width);
        if is_stated && (pitch < width || !(pitch * bytes).is_multiple_of(row_unit)) {
            return Err(refusal(format!("a pitch of {pitch} does not suit {width} texels of {bytes} bytes")));
        }
        for step in 0..levels {
            // gfx9 starts with the largest level and keeps its pitch. Later chips start with the smallest.
            let level = if generation == Gfx9 { step } else { levels - 1 - step };
            let room = if generation == Gfx9 { width } else { width.div_ceil(1 << level) };
            let row = if is_stated { pitch } else { room } * bytes;
            let depth = if self.dimension == Dimension::D3 { slices >> level } else { slices };
            self.levels[level] = Level {
                size: [width >> level, height >> level, depth].map(|side| side.max(1)),
                start: self.slice_bytes,
                row_bytes: row.next_multiple_of(row_unit),
            };
            self.slice_bytes += row.next_multiple_of(256) * height.div_ceil(1 << level);
        }
        // With mip levels, gfx9's field counts the rows of a slice.
        if generation == Gfx9 && levels > 1 {
            self.slice_bytes = pitch * self.levels[0].row_bytes;
        }
        Ok(())
    }

    pub fn levels(&self) -> &[Level] {
        &self.levels[self.view.clone()]
    }

    /// Where a texel lies, unless it is outside the level.
    pub fn address(&self, level: &Level, [x, y, z]: [u64; 3]) -> Option<u64> {
        let is_inside = x < level.size[0] && y < level.size[1] && z < level.size[2];
        let offset = || z * self.slice_bytes + y * level.row_bytes + x * self.format.bytes() as u64;
        is_inside.then(|| level.start.wrapping_add(offset()))
    }
}
