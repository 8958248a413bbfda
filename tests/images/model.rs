//! What reading an image gives, by the formulas of OpenCL's and Vulkan's specifications.

use barecl::{Addressing, ChannelOrder, Filter, ImageSpec, Sampling, Shape};

pub type Texel = [f32; 4];

/// No channel is larger, and each is a whole number, which a half holds.
pub const RANGE: f32 = 255.0;

/// An image of floats.
#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    pub spec: ImageSpec,
    pub levels: Vec<Vec<Texel>>,
}

impl Model {
    pub fn random(spec: ImageSpec, random: &mut fastrand::Rng) -> Self {
        let mut model = Self { spec, levels: Vec::new() };
        for level in 0..spec.levels {
            let texels = (0..spec.size_of(level).iter().product()).map(|_: usize| model.random_texel(random));
            model.levels.push(texels.collect());
        }
        model
    }

    pub fn channels(&self) -> usize {
        if self.spec.format.order == ChannelOrder::Depth { 1 } else { 4 }
    }

    pub fn random_texel(&self, random: &mut fastrand::Rng) -> Texel {
        std::array::from_fn(|channel| if channel < self.channels() { random.u8(1..).into() } else { 0.0 })
    }

    /// A level as it lies in memory, with no gaps.
    pub fn stored(&self, level: usize) -> Vec<f32> {
        self.levels[level].iter().flat_map(|texel| &texel[..self.channels()]).copied().collect()
    }

    /// Where a texel is in its level, if it is in the image.
    pub fn index(&self, level: usize, at: [i64; 3]) -> Option<usize> {
        let size = self.spec.size_of(level).map(|side| side as i64);
        let is_inside = (0..3).all(|axis| (0..size[axis]).contains(&at[axis]));
        is_inside.then(|| ((at[2] * size[1] + at[1]) * size[0] + at[0]) as usize)
    }

    /// The border is transparent black.
    pub fn load(&self, level: usize, at: [i64; 3]) -> Texel {
        self.index(level, at).map_or([0.0; 4], |index| self.levels[level][index])
    }

    /// The coordinates that count texels.
    pub fn axes(&self) -> usize {
        match self.spec.shape {
            Shape::Buffer | Shape::D1 | Shape::D1Array => 1,
            Shape::D2 | Shape::D2Array | Shape::Cube => 2,
            Shape::D3 => 3,
        }
    }

    pub fn lod_of(&self, gradients: [[f32; 4]; 2]) -> f32 {
        let length = |gradient: [f32; 4]| {
            (0..self.axes())
                .map(|axis| (gradient[axis] * self.spec.size[axis] as f32).powi(2))
                .sum::<f32>()
                .sqrt()
        };
        length(gradients[0]).max(length(gradients[1])).log2()
    }

    /// `None` where the rounding of hardware could choose another texel or level.
    pub fn sample(&self, sampling: &Sampling, c: [f32; 4], lod: f32) -> Option<Texel> {
        let lod = f64::from(lod.clamp(sampling.lods[0], sampling.lods[1])).min(self.spec.levels as f64 - 1.0);
        let levels = taps(lod + 0.5, sampling.mip_filter.unwrap_or_default())?;
        let level =
            |(level, weight): (i64, f64)| Some((self.sample_level(sampling, c, level as usize)?, weight));
        Some(mix(levels.into_iter().map(level).collect::<Option<Vec<_>>>()?))
    }

    /// One channel of the texels around `c`. With the nearest filter, that is the corner of its texel.
    pub fn gather(&self, sampling: &Sampling, c: [f32; 4], channel: usize) -> Option<Texel> {
        let first = |axis: usize| match (self.position(sampling, c, 0, axis), sampling.filter) {
            (position, Filter::Nearest) => Some(clear_floor(position)? - 1),
            (position, Filter::Linear) => clear_floor(position - 0.5),
        };
        let (x, y) = (first(0)?, first(1)?);
        let corners = [[x, y + 1, 0], [x + 1, y + 1, 0], [x + 1, y, 0], [x, y, 0]];
        Some(corners.map(|at| self.addressed(sampling, 0, at)[channel]))
    }

    fn position(&self, sampling: &Sampling, c: [f32; 4], level: usize, axis: usize) -> f64 {
        f64::from(c[axis]) * if sampling.is_normalized { self.spec.size_of(level)[axis] as f64 } else { 1.0 }
    }

    fn sample_level(&self, sampling: &Sampling, c: [f32; 4], level: usize) -> Option<Texel> {
        if self.spec.shape == Shape::Cube {
            return self.sample_cube(sampling.filter, c, level);
        }
        let mut terms = vec![([0, 0, 0], 1.0)];
        if self.axes() < 3 {
            terms[0].0[2] = (c[self.axes()].round_ties_even() as i64).clamp(0, self.spec.size[2] as i64 - 1);
        }
        for axis in 0..self.axes() {
            let taps = taps(self.position(sampling, c, level, axis), sampling.filter)?;
            let spread = |(mut at, weight): ([i64; 3], f64)| {
                taps.iter().map(move |&(index, own)| {
                    at[axis] = index;
                    (at, weight * own)
                })
            };
            terms = terms.into_iter().flat_map(spread).collect();
        }
        Some(mix(terms
            .into_iter()
            .map(|(at, weight)| (self.addressed(sampling, level, at), weight))
            .collect()))
    }

    fn addressed(&self, sampling: &Sampling, level: usize, mut at: [i64; 3]) -> Texel {
        for (index, size) in at.iter_mut().zip(self.spec.size_of(level)).take(self.axes()) {
            let (size, twice) = (size as i64, index.rem_euclid(2 * size as i64));
            *index = match sampling.addressing {
                Addressing::None | Addressing::ClampToBorder => *index,
                Addressing::ClampToEdge => (*index).clamp(0, size - 1),
                Addressing::Repeat => twice % size,
                Addressing::MirroredRepeat => twice.min(2 * size - 1 - twice),
            };
        }
        self.load(level, at)
    }

    fn sample_cube(&self, filter: Filter, [x, y, z, layer]: [f32; 4], level: usize) -> Option<Texel> {
        let side = self.spec.size_of(level)[0] as f64;
        let first = 6 * (layer.round_ties_even() as i64).clamp(0, self.spec.size[2] as i64 / 6 - 1);
        let (face, [s, t]) = meet([x, y, z].map(f64::from));
        let mut terms = Vec::new();
        for (row, down) in taps(t * side, filter)? {
            for (column, across) in taps(s * side, filter)? {
                // A tap over an edge is found by looking just past the edge. Over a corner there is no texel.
                let is_over = |index: i64| !(0..side as i64).contains(&index);
                if is_over(row) && is_over(column) {
                    return None;
                }
                let centre =
                    [column, row].map(|index| ((index as f64 + 0.5) / side).clamp(-1e-6, 1.0 + 1e-6));
                let (face, place) = meet(direction(face, centre));
                let [x, y] = place.map(|part| (part * side) as i64);
                terms.push((self.load(level, [x, y, first + face as i64]), down * across));
            }
        }
        Some(mix(terms))
    }
}

/// The face that a direction meets, and where, from 0 to 1.
pub fn meet(to @ [x, y, z]: [f64; 3]) -> (usize, [f64; 2]) {
    let axis = (0..3).max_by(|&a, &b| to[a].abs().total_cmp(&to[b].abs())).unwrap();
    let face = 2 * axis + usize::from(to[axis] < 0.0);
    let place = [[-z, -y], [z, -y], [x, z], [x, -z], [x, -y], [-x, -y]][face];
    (face, place.map(|part| (part / to[axis].abs() + 1.0) / 2.0))
}

fn direction(face: usize, place: [f64; 2]) -> [f64; 3] {
    let [s, t] = place.map(|part| 2.0 * part - 1.0);
    [[1.0, -t, -s], [-1.0, -t, s], [s, 1.0, t], [s, -1.0, -t], [s, -t, 1.0], [-s, -t, -1.0]][face]
}

fn clear_floor(position: f64) -> Option<i64> {
    ((position - position.round()).abs() > 1.0 / 128.0).then_some(position.floor() as i64)
}

/// The indices that a filter reads around a position, with their weights.
fn taps(position: f64, filter: Filter) -> Option<Vec<(i64, f64)>> {
    let (first, weight) = ((position - 0.5).floor() as i64, (position - 0.5).rem_euclid(1.0));
    Some(match filter {
        Filter::Nearest => vec![(clear_floor(position)?, 1.0)],
        Filter::Linear if weight == 0.0 => vec![(first, 1.0)],
        Filter::Linear => vec![(first, 1.0 - weight), (first + 1, weight)],
    })
}

fn mix(terms: Vec<(Texel, f64)>) -> Texel {
    std::array::from_fn(|n| {
        terms.iter().map(|(texel, weight)| f64::from(texel[n]) * weight).sum::<f64>() as f32
    })
}
