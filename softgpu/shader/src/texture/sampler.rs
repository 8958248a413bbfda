//! Sampler descriptors (S#).

use gfx_chip::Generation;

use super::{Bits, refusal};
use crate::memory::Fault;

/// Positions within a texel, and levels of detail, have eight bits behind the point.
pub const STEPS: i64 = 256;

#[derive(Debug)]
pub struct Sampler {
    clamps: [u64; 3],
    pub is_unnormalized: bool,
    /// Whether the nearest texel is found without rounding the position first.
    pub(super) truncates: bool,
    pub(super) joins_faces: bool,
    /// In steps.
    pub(super) lods: [i64; 2],
    pub(super) lod_bias: i64,
    /// Whether it blends when it magnifies, and when it minifies.
    pub(super) blends: [bool; 2],
    /// Without a filter of its own, depth follows the other axes.
    pub(super) blends_depth: Option<bool>,
    /// Without a filter, only the first level is read.
    pub(super) blends_levels: Option<bool>,
    /// Which of red, green, blue and alpha are one in the border.
    pub(super) border: [bool; 4],
}

impl Sampler {
    pub fn new(generation: Generation, words: [u32; 4]) -> Result<Self, Fault> {
        let mut bits = Bits::new(&words);
        let lod_width = if generation == Generation::Gfx12 { 13 } else { 12 };
        // These matter only to comparisons, to anisotropy, and to the precision of older chips.
        let idle: &[_] = match generation {
            Generation::Gfx9 => &[(12, 3), (31, 1), (94, 2)],
            _ => &[(12, 3), (93, 1)],
        };
        for &field in idle {
            bits.take(field);
        }
        let [blends_depth, blends_levels, border] = [88, 90, 126].map(|first| bits.take((first, 2)));
        if [blends_depth, blends_levels, border].contains(&3) {
            return Err(refusal("the S# has a filter or a border colour that is not emulated".into()));
        }
        let sampler = Self {
            clamps: [0, 3, 6].map(|first| bits.take((first, 3))),
            is_unnormalized: bits.take((15, 1)) != 0,
            truncates: bits.take((27, 1)) != 0,
            joins_faces: bits.take((28, 1)) == 0,
            lods: [32, 32 + lod_width].map(|first| bits.take((first, lod_width)) as i64),
            lod_bias: (bits.take((64, 14)) << 50) as i64 >> 50,
            blends: [84, 86].map(|first| bits.take((first, 1)) != 0),
            blends_depth: (blends_depth != 0).then_some(blends_depth == 2),
            blends_levels: (blends_levels != 0).then_some(blends_levels == 2),
            border: [border == 2, border == 2, border == 2, border != 0],
        };
        bits.finish("S#").map(|()| sampler)
    }

    /// The modes that blend half of the border at most stop a position at the image's edge.
    pub(super) fn limit(&self, axis: usize, position: f64, size: f64) -> f64 {
        match self.clamps[axis] {
            4 => position.clamp(0.0, size),
            5 => position.clamp(-size, size),
            _ => position,
        }
    }

    /// The texel for an index that may lie outside. It is still outside where the border is.
    pub(super) fn wrap(&self, axis: usize, index: i64, size: i64) -> i64 {
        let mirrored = |index: i64| if index < 0 { -1 - index } else { index };
        match self.clamps[axis] {
            0 => index.rem_euclid(size),
            1 => mirrored((index + size).rem_euclid(2 * size) - size),
            2 => index.clamp(0, size - 1),
            3 => mirrored(index).min(size - 1),
            4 | 6 => index,
            _ => mirrored(index),
        }
    }
}
