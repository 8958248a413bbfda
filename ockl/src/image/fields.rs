//! Where each generation keeps the fields of its descriptors, and how it lays out linear images.
//!
//! The bits are those of ROCr's `resource_{ai,nv,gfx11,gfx12}.h`, and the layouts those of AMD's addrlib.

use gfx_chip::Generation;

/// A first bit, counted from the start of the descriptor, and a width.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Field(usize, usize);

impl Field {
    pub fn largest(self) -> u64 {
        (1 << self.1) - 1
    }

    /// Sets a field that is still zero.
    pub fn put(self, words: &mut [u32], value: u64) {
        assert!(value <= self.largest(), "{value} does not fit in {self:?}");
        for bit in (0..self.1).filter(|bit| value >> bit & 1 != 0) {
            words[(self.0 + bit) / 32] |= 1 << ((self.0 + bit) % 32);
        }
    }

    pub fn get(self, words: &[u32]) -> u64 {
        (0..self.1).map(|bit| u64::from(words[(self.0 + bit) / 32] >> ((self.0 + bit) % 32) & 1) << bit).sum()
    }
}

pub(super) const IMAGE_ADDRESS: Field = Field(0, 40);
pub(super) const IMAGE_TYPE: Field = Field(124, 4);
/// In image and buffer descriptors alike.
pub(super) const SELECTORS: [Field; 4] = [Field(96, 3), Field(99, 3), Field(102, 3), Field(105, 3)];

pub(super) const BUFFER_ADDRESS: Field = Field(0, 48);
pub(super) const BUFFER_STRIDE: Field = Field(48, 14);
pub(super) const BUFFER_RECORDS: Field = Field(64, 32);

pub(super) const CLAMPS: [Field; 3] = [Field(0, 3), Field(3, 3), Field(6, 3)];
pub(super) const UNNORMALIZED: Field = Field(15, 1);
/// For magnifying and for minifying.
pub(super) const FILTERS: [Field; 2] = [Field(84, 2), Field(86, 2)];
pub(super) const MIP_FILTER: Field = Field(90, 2);

/// How formats are numbered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Numbering {
    /// A code for the channels' sizes, and one for their meaning.
    Split,
    Gfx10,
    Gfx11,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Fields {
    pub numbering: Numbering,
    pub format: Field,
    pub buffer_format: Field,
    pub width: Field,
    pub height: Field,
    pub last_slice: Field,
    /// If it starts where `last_slice` does, only plain 1D and 2D images have it.
    pub pitch: Option<Field>,
    /// Of the view, and of the memory.
    pub last_levels: [Field; 2],
    pub border_swizzle: Field,
    /// The bit that must be set in an image descriptor, and in a buffer descriptor.
    pub resource_level: Option<[Field; 2]>,
    /// A sampler's least and greatest level of detail.
    pub lods: [Field; 2],
    /// What rows are rounded up to where no field says otherwise, in bytes.
    pub row_unit: usize,
    /// Whether mip levels share one pitch and follow each other from the largest, with the pitch field holding
    /// the rows of them all. Otherwise each has its own pitch, and the smallest comes first.
    pub stacks_levels: bool,
}

impl Fields {
    pub fn shares_pitch_field(&self) -> bool {
        self.pitch.is_some_and(|pitch| pitch.0 == self.last_slice.0)
    }
}

const GFX9: Fields = Fields {
    numbering: Numbering::Split,
    format: Field(52, 10),
    buffer_format: Field(108, 7),
    width: Field(64, 14),
    height: Field(78, 14),
    last_slice: Field(128, 13),
    pitch: Some(Field(141, 16)),
    last_levels: [Field(112, 4), Field(188, 4)],
    border_swizzle: Field(157, 3),
    resource_level: None,
    lods: [Field(32, 12), Field(44, 12)],
    row_unit: 256,
    stacks_levels: true,
};

const GFX10_1: Fields = Fields {
    numbering: Numbering::Gfx10,
    format: Field(52, 9),
    width: Field(62, 14),
    pitch: None,
    last_levels: [Field(112, 4), Field(164, 4)],
    border_swizzle: Field(121, 3),
    resource_level: Some([Field(95, 1), Field(120, 1)]),
    stacks_levels: false,
    ..GFX9
};

const GFX10_3: Fields = Fields { pitch: Some(Field(128, 14)), ..GFX10_1 };

const GFX11: Fields = Fields {
    numbering: Numbering::Gfx11,
    format: Field(52, 8),
    buffer_format: Field(108, 6),
    last_levels: [Field(112, 4), Field(48, 4)],
    resource_level: None,
    ..GFX10_3
};

const GFX12: Fields = Fields {
    format: Field(49, 8),
    width: Field(62, 16),
    height: Field(78, 16),
    last_slice: Field(128, 14),
    pitch: Some(Field(128, 16)),
    last_levels: [Field(111, 5), Field(44, 5)],
    lods: [Field(32, 13), Field(45, 13)],
    row_unit: 128,
    ..GFX11
};

pub(super) fn of(generation: Generation) -> &'static Fields {
    match generation {
        Generation::Gfx9 => &GFX9,
        Generation::Gfx10_1 => &GFX10_1,
        Generation::Gfx10_3 => &GFX10_3,
        Generation::Gfx11 => &GFX11,
        Generation::Gfx12 => &GFX12,
    }
}
