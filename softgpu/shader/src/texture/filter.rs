//! One lane's sample or gather: the level, the texels around a position, and their blend.

use super::sampler::STEPS;
use super::surface::Level;
use super::{Dimension, Sampler, Surface, Texel, cube};
use crate::memory::Fault;

/// Reads the texel at an address.
pub type Fetch<'a> = dyn FnMut(u64) -> Result<u128, Fault> + 'a;

pub struct Sample<'a> {
    pub surface: &'a Surface,
    pub sampler: &'a Sampler,
    /// The coordinates, and behind them the layer if there is one.
    pub position: [f32; 4],
}

/// Along one axis: the first texel, and the weight of the next in steps.
type Taps = (i64, i64);

impl Sample<'_> {
    /// The level of detail at which a step along either gradient is at most a texel.
    pub fn lod_of(&self, gradients: [[f32; 3]; 2]) -> f32 {
        let level = &self.surface.levels()[0];
        let square = |gradient: [f32; 3]| -> f64 {
            (0..3).map(|axis| (f64::from(gradient[axis]) * self.scale(level, axis)).powi(2)).sum()
        };
        (libm::log2(square(gradients[0]).max(square(gradients[1]))) / 2.0) as f32
    }

    pub fn filter(&self, lod: f32, fetch: &mut Fetch) -> Result<Texel, Fault> {
        // Integers are not blended.
        let may_blend = !self.surface.format.is_integer();
        let (blends, (first, weight)) = self.choose_level(lod, may_blend);
        let levels = &self.surface.levels()[first as usize..];
        let mut texel = self.filter_level(&levels[0], blends, may_blend, fetch)?;
        if weight != 0 {
            let next = self.filter_level(&levels[1], blends, may_blend, fetch)?;
            texel = blend([(texel, STEPS - weight), (next, weight)]);
        }
        // "Sample ops flush denormals."
        let flush =
            |word: u32| if may_blend && f32::from_bits(word).is_subnormal() { word & 1 << 31 } else { word };
        Ok(self.surface.format.select(texel.map(flush)))
    }

    /// One channel of the four texels that a blend would read, from the lower left against the clock.
    pub fn gather(&self, lod: f32, channel: usize, fetch: &mut Fetch) -> Result<Texel, Fault> {
        let level = &self.surface.levels()[self.choose_level(lod, false).1.0 as usize];
        let [x, y] = [0, 1].map(|axis| self.taps(level, axis, true).0);
        let mut gathered = [0; 4];
        for (word, [x, y]) in gathered.iter_mut().zip([[x, y + 1], [x + 1, y + 1], [x + 1, y], [x, y]]) {
            *word = self.surface.format.select(self.texel(level, [x, y, 0], fetch)?)[channel];
        }
        Ok(gathered)
    }

    /// Whether texels are blended, and which levels are read.
    fn choose_level(&self, lod: f32, may_blend: bool) -> (bool, Taps) {
        let Sampler { lods: [least, most], lod_bias, blends, blends_levels, .. } = *self.sampler;
        let lod = (in_steps(lod.into()) + lod_bias).min(most).max(least);
        let last = (self.surface.levels().len() as i64 - 1) * STEPS;
        let levels = match blends_levels {
            None => (0, 0),
            Some(true) if may_blend => (lod.min(last) / STEPS, lod.min(last) % STEPS),
            Some(_) => ((lod.min(last) + STEPS / 2) / STEPS, 0),
        };
        (may_blend && blends[usize::from(lod > 0)], levels)
    }

    fn filter_level(
        &self,
        level: &Level,
        blends: bool,
        may_blend: bool,
        fetch: &mut Fetch,
    ) -> Result<Texel, Fault> {
        let blends = [blends, blends, may_blend && self.sampler.blends_depth.unwrap_or(blends)];
        let taps: [Taps; 3] = std::array::from_fn(|axis| match axis < self.surface.dimension.axes() {
            true => self.taps(level, axis, blends[axis]),
            false => (0, 0),
        });
        if taps.iter().all(|&(_, weight)| weight == 0) {
            return self.texel(level, taps.map(|(first, _)| first), fetch);
        }
        let mut corners = [([0; 4], 0); 8];
        for (corner, weighted) in corners.iter_mut().enumerate() {
            let is_next = |axis: usize| corner >> axis & 1 != 0;
            let weight =
                (0..3).map(|axis| if is_next(axis) { taps[axis].1 } else { STEPS - taps[axis].1 }).product();
            if weight != 0 {
                let at = std::array::from_fn(|axis| taps[axis].0 + i64::from(is_next(axis)));
                *weighted = (self.texel(level, at, fetch)?, weight);
            }
        }
        Ok(blend(corners))
    }

    fn scale(&self, level: &Level, axis: usize) -> f64 {
        let is_scaled = !self.sampler.is_unnormalized || self.surface.dimension == Dimension::Cube;
        if is_scaled { level.size[axis] as f64 } else { 1.0 }
    }

    fn taps(&self, level: &Level, axis: usize, blends: bool) -> Taps {
        let (mut coordinate, size) = (f64::from(self.position[axis]), level.size[axis] as i64);
        let is_cube = self.surface.dimension == Dimension::Cube;
        // Graphics drivers put a face between 1 and 2, and AMD's device library between 0 and 1.
        if is_cube && coordinate >= 1.0 {
            coordinate -= 1.0;
        }
        let position = self.sampler.limit(axis, coordinate * self.scale(level, axis), size as f64);
        let steps = in_steps(if blends || !self.sampler.truncates { position } else { position.floor() });
        let steps = if is_cube && self.sampler.joins_faces {
            steps.clamp(0, size * STEPS - i64::from(!blends))
        } else {
            steps
        };
        if blends {
            ((steps - STEPS / 2).div_euclid(STEPS), (steps - STEPS / 2).rem_euclid(STEPS))
        } else {
            (steps.div_euclid(STEPS), 0)
        }
    }

    /// The stored channels at indices that may lie outside the level.
    fn texel(&self, level: &Level, mut at: [i64; 3], fetch: &mut Fetch) -> Result<Texel, Fault> {
        let (Surface { dimension, format, border_order, .. }, size) =
            (self.surface, level.size.map(|side| side as i64));
        let layer = || self.position[dimension.axes()].floor() as i64;
        if *dimension == Dimension::Cube {
            let first = layer().div_euclid(8).min(size[2] / 6 - 1).max(0) * 6;
            let face = layer().rem_euclid(8).min(5);
            at[2] = first + face;
            if self.sampler.joins_faces {
                let Some([x, y, face]) = cube::fold([at[0], at[1]], face as usize, size[0]) else {
                    return self.corner(level, at, fetch);
                };
                at = [x, y, first + face];
            }
        } else if dimension.has_layers() {
            at[2] = layer().clamp(0, size[2] - 1);
        }
        for axis in 0..dimension.axes() {
            at[axis] = self.sampler.wrap(axis, at[axis], size[axis]);
        }
        Ok(match self.surface.address(level, at.map(|index| index as u64)) {
            Some(address) => format.decode(fetch(address)?),
            None => border_order.map(|channel| if self.sampler.border[channel] { format.one() } else { 0 }),
        })
    }

    /// Over a cube's corner lies the mean of the three texels that meet there.
    fn corner(&self, level: &Level, [x, y, z]: [i64; 3], fetch: &mut Fetch) -> Result<Texel, Fault> {
        let [near_x, near_y] = [x, y].map(|index| index.clamp(0, level.size[0] as i64 - 1));
        let mut three = [([0; 4], 1); 3];
        for (texel, [x, y]) in three.iter_mut().zip([[near_x, near_y], [x, near_y], [near_x, y]]) {
            texel.0 = self.texel(level, [x, y, z], fetch)?;
        }
        Ok(if self.surface.format.is_integer() { three[0].0 } else { blend(three) })
    }
}

/// The nearest step. A NaN is zero, and the limit leaves room for arithmetic.
fn in_steps(value: f64) -> i64 {
    ((value * STEPS as f64).round_ties_even() as i64).clamp(-1 << 48, 1 << 48)
}

fn blend<const N: usize>(texels: [(Texel, i64); N]) -> Texel {
    let total: i64 = texels.iter().map(|&(_, weight)| weight).sum();
    std::array::from_fn(|channel| {
        let term =
            |&(texel, weight): &(Texel, i64)| f64::from(f32::from_bits(texel[channel])) * weight as f64;
        ((texels.iter().map(term).sum::<f64>() / total as f64) as f32).to_bits()
    })
}
