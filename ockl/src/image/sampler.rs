//! How images are sampled, and the S# that says so.

use gfx_chip::Chip;

use super::Error;
use super::fields::{self, CLAMPS, FILTERS, MIP_FILTER, UNNORMALIZED};

/// The size of a sampler's descriptor, which is aligned to 16 bytes. The hardware reads the first four.
pub const SAMPLER_WORDS: usize = 8;

/// Levels of detail have 8 bits behind the point, and 4 before it.
const LOD_STEPS: f32 = 256.0;
const MAX_LOD: f32 = 4095.0 / LOD_STEPS;

/// What lies outside an image.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Addressing {
    /// The kernel does not look there.
    None,
    /// The nearest texel.
    #[default]
    ClampToEdge,
    /// Zeros, with an alpha of one if the format has no alpha.
    ClampToBorder,
    /// Copies of the image.
    Repeat,
    /// Copies, every other one mirrored.
    MirroredRepeat,
}

impl Addressing {
    /// Every mode.
    pub const ALL: [Self; 5] =
        [Self::Repeat, Self::MirroredRepeat, Self::ClampToEdge, Self::ClampToBorder, Self::None];

    fn code(self) -> u64 {
        match self {
            Self::None | Self::Repeat => 0,
            Self::MirroredRepeat => 1,
            Self::ClampToEdge => 2,
            Self::ClampToBorder => 6,
        }
    }
}

/// What lies between texels, or between mip levels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Filter {
    /// The nearest.
    #[default]
    Nearest = 0,
    /// A blend of the neighbours, with weights in steps of 1/256.
    Linear = 1,
}

/// How a kernel samples images. The default takes the nearest texel, by its own coordinates.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sampling {
    /// Whether coordinates run from 0 to 1. Otherwise they count texels.
    pub is_normalized: bool,
    /// What lies outside the image.
    pub addressing: Addressing,
    /// What lies between texels.
    pub filter: Filter,
    /// What lies between mip levels. With none, only the largest level is read.
    pub mip_filter: Option<Filter>,
    /// The least and the greatest level of detail.
    pub lods: [f32; 2],
}

impl Default for Sampling {
    fn default() -> Self {
        Self {
            is_normalized: false,
            addressing: Addressing::default(),
            filter: Filter::Nearest,
            mip_filter: Some(Filter::Nearest),
            lods: [0.0, MAX_LOD],
        }
    }
}

impl Sampling {
    /// Whether a sampler can be like this.
    pub fn check(&self) -> Result<(), Error> {
        if !self.is_normalized && matches!(self.addressing, Addressing::Repeat | Addressing::MirroredRepeat) {
            return Err(Error::Repeat);
        }
        (self.lods[0] <= self.lods[1]).ok_or(Error::LodRange)
    }

    /// The descriptor for `chip`.
    pub fn descriptor(&self, chip: &Chip) -> Result<[u32; SAMPLER_WORDS], Error> {
        if !chip.has_images {
            return Err(Error::NoImages(chip.name));
        }
        self.check()?;
        let mut words = [0; SAMPLER_WORDS];
        CLAMPS.iter().for_each(|field| field.put(&mut words, self.addressing.code()));
        FILTERS.iter().for_each(|field| field.put(&mut words, self.filter as u64));
        UNNORMALIZED.put(&mut words, (!self.is_normalized).into());
        MIP_FILTER.put(&mut words, self.mip_filter.map_or(0, |filter| filter as u64 + 1));
        for (field, lod) in fields::of(chip.generation).lods.into_iter().zip(self.lods) {
            field.put(&mut words, (lod.clamp(0.0, MAX_LOD) * LOD_STEPS) as u64);
        }
        Ok(words)
    }

    /// A sampling for which [`descriptor`](Self::descriptor) gives these words, if there is any.
    pub fn decode(chip: &Chip, words: &[u32; SAMPLER_WORDS]) -> Option<Self> {
        let filter = |code: u64| if code == 0 { Filter::Nearest } else { Filter::Linear };
        let with = |addressing| Self {
            is_normalized: UNNORMALIZED.get(words) == 0,
            addressing,
            filter: filter(FILTERS[0].get(words)),
            mip_filter: MIP_FILTER.get(words).checked_sub(1).map(filter),
            lods: fields::of(chip.generation).lods.map(|field| field.get(words) as f32 / LOD_STEPS),
        };
        Addressing::ALL.map(with).into_iter().find(|sampling| sampling.descriptor(chip).as_ref() == Ok(words))
    }
}
