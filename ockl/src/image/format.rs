//! Texel formats, and the hardware's codes for them.

use super::Shape;
use super::fields::Numbering;

/// The channels of a texel, in the order of memory. The numbers are HSA's, which kernels find in the descriptor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "OpenCL's names")]
pub enum ChannelOrder {
    A = 0,
    R = 1,
    Rg = 3,
    Ra = 5,
    Rgb = 6,
    Rgba = 8,
    Bgra = 9,
    Argb = 10,
    Abgr = 11,
    Srgba = 14,
    Sbgra = 15,
    Intensity = 16,
    Luminance = 17,
    Depth = 18,
}

/// How channels are stored. The numbers are HSA's, but for the last, which HSA lacks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "OpenCL's names")]
pub enum ChannelType {
    Snorm8 = 0,
    Snorm16 = 1,
    Unorm8 = 2,
    Unorm16 = 3,
    Unorm555 = 5,
    Unorm565 = 6,
    Unorm101010 = 7,
    Signed8 = 8,
    Signed16 = 9,
    Signed32 = 10,
    Unsigned8 = 11,
    Unsigned16 = 12,
    Unsigned32 = 13,
    Half = 14,
    Float = 15,
    Unorm1010102 = 16,
}

/// What a texel holds. [`fits`](Self::fits) tells whether the hardware has it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Format {
    /// Its channels.
    pub order: ChannelOrder,
    /// How they are stored.
    pub channel_type: ChannelType,
}

/// What a channel's bits mean, by gfx9's code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Number {
    Unorm = 0,
    Snorm = 1,
    Unsigned = 4,
    Signed = 5,
    Float = 7,
    Srgb = 9,
}

/// What one of red, green, blue and alpha reads: a constant, or a stored channel from the lowest bits up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Selector {
    Zero = 0,
    One = 1,
    X = 4,
    Y = 5,
    Z = 6,
    W = 7,
}

/// The channels' sizes from the lowest bits up, gfx9's code for them, and the first of gfx10's and gfx11's.
const PACKINGS: [(&[u32], [u64; 3]); 13] = [
    (&[8], [1, 1, 1]),
    (&[16], [2, 7, 7]),
    (&[8, 8], [3, 14, 14]),
    (&[32], [4, 20, 20]),
    (&[16, 16], [5, 23, 23]),
    (&[2, 10, 10, 10], [8, 44, 32]),
    (&[10, 10, 10, 2], [9, 50, 36]),
    (&[8, 8, 8, 8], [10, 56, 42]),
    (&[32, 32], [11, 62, 48]),
    (&[16, 16, 16, 16], [12, 65, 51]),
    (&[32, 32, 32, 32], [14, 75, 61]),
    (&[5, 6, 5], [16, 133, 68]),
    (&[5, 5, 5, 1], [17, 134, 69]),
];

use ChannelOrder::*;
use ChannelType::*;

const ORDERS: [ChannelOrder; 14] =
    [R, A, Rg, Ra, Rgb, Rgba, Bgra, Argb, Abgr, Srgba, Sbgra, Intensity, Luminance, Depth];
#[rustfmt::skip]
const TYPES: [ChannelType; 16] = [
    Snorm8, Snorm16, Unorm8, Unorm16, Unorm555, Unorm565, Unorm101010, Unorm1010102,
    Signed8, Signed16, Signed32, Unsigned8, Unsigned16, Unsigned32, Half, Float,
];

impl Format {
    /// Four bytes that kernels see as floats from 0 to 1.
    pub const RGBA8: Self = Self::new(Rgba, Unorm8);

    /// The format with these parts.
    pub const fn new(order: ChannelOrder, channel_type: ChannelType) -> Self {
        Self { order, channel_type }
    }

    /// Every format that the hardware has for some shape.
    pub fn all() -> impl Iterator<Item = Self> {
        let pairs =
            ORDERS.into_iter().flat_map(|order| TYPES.map(|channel_type| Self { order, channel_type }));
        pairs.filter(|format| format.fits(Shape::D2))
    }

    /// Whether the hardware has images of this format and that shape.
    pub fn fits(self, shape: Shape) -> bool {
        let is_pair = match (self.order, self.channel_type) {
            (order, Unorm555 | Unorm565) => order == Rgb && shape != Shape::Buffer,
            (order, Unorm101010) => order == Rgb,
            (order, Unorm1010102) => order == Rgba,
            (R | A | Rg | Ra | Rgba, _) => true,
            (Bgra | Argb | Abgr, stored) => matches!(stored, Snorm8 | Unorm8 | Signed8 | Unsigned8),
            (Srgba | Sbgra, stored) => stored == Unorm8 && shape != Shape::Buffer,
            (Intensity | Luminance, _) => !matches!(self.number(), Number::Signed | Number::Unsigned),
            (Depth, stored) => matches!(stored, Unorm16 | Float),
            (Rgb, _) => false,
        };
        is_pair && (self.order != Depth || matches!(shape, Shape::D2 | Shape::D2Array))
    }

    /// Whether kernels can write it. The hardware does not encode sRGB.
    pub fn is_writable(self) -> bool {
        self.number() != Number::Srgb
    }

    /// The size of a texel.
    pub fn bytes(self) -> usize {
        self.channel_bits().iter().sum::<u32>() as usize / 8
    }

    pub(super) fn channel_bits(self) -> &'static [u32] {
        let channels = match self.order {
            A | R | Intensity | Luminance | Depth => 1,
            Rg | Ra => 2,
            Rgb => 3,
            Rgba | Bgra | Argb | Abgr | Srgba | Sbgra => 4,
        };
        match self.channel_type {
            Snorm8 | Unorm8 | Signed8 | Unsigned8 => &[8; 4][..channels],
            Snorm16 | Unorm16 | Signed16 | Unsigned16 | Half => &[16; 4][..channels],
            Signed32 | Unsigned32 | Float => &[32; 4][..channels],
            Unorm555 => &[5, 5, 5, 1],
            Unorm565 => &[5, 6, 5],
            Unorm101010 => &[10, 10, 10, 2],
            Unorm1010102 => &[2, 10, 10, 10],
        }
    }

    pub(super) fn number(self) -> Number {
        match self.channel_type {
            Unorm8 if matches!(self.order, Srgba | Sbgra) => Number::Srgb,
            Unorm8 | Unorm16 | Unorm555 | Unorm565 | Unorm101010 | Unorm1010102 => Number::Unorm,
            Snorm8 | Snorm16 => Number::Snorm,
            Signed8 | Signed16 | Signed32 => Number::Signed,
            Unsigned8 | Unsigned16 | Unsigned32 => Number::Unsigned,
            Half | Float => Number::Float,
        }
    }

    /// The selectors of red, green, blue and alpha, and the code that orders a border colour to match.
    pub(super) fn swizzle(self) -> ([Selector; 4], u64) {
        use Selector::*;
        match self.order {
            A => ([Zero, Zero, Zero, X], 3),
            R => ([X, Zero, Zero, One], 1),
            Rg => ([X, Y, Zero, One], 0),
            Ra => ([X, Zero, Zero, Y], 1),
            Rgb => ([Z, Y, X, One], 4),
            Rgba if self.channel_type == Unorm1010102 => ([W, Z, Y, X], 2),
            Rgba | Srgba => ([X, Y, Z, W], 0),
            Bgra | Sbgra => ([Z, Y, X, W], 4),
            Argb => ([Y, Z, W, X], 3),
            Abgr => ([W, Z, Y, X], 2),
            Intensity => ([X, X, X, X], 0),
            Luminance => ([X, X, X, One], 1),
            Depth => ([X, Zero, Zero, Zero], 1),
        }
    }

    /// The descriptor's format field, for a format that [fits](Self::fits) `shape`.
    pub(super) fn code(self, numbering: Numbering, shape: Shape) -> u64 {
        let (bits, number) = (self.channel_bits(), self.number());
        let &(_, [gfx9, gfx10, gfx11]) =
            PACKINGS.iter().find(|(own, _)| *own == bits).expect("the hardware has the format");
        // A packing's codes run unorm, snorm, two scaled, unsigned, signed, float. 32 bits have only the last three.
        let step = (number as u64).min(6) - if bits[0] == 32 { Number::Unsigned as u64 } else { 0 };
        match (numbering, number) {
            (Numbering::Split, _) if shape == Shape::Buffer => gfx9 << 3 | number as u64,
            (Numbering::Split, _) => (number as u64) << 6 | gfx9,
            (Numbering::Gfx10, Number::Srgb) => 130,
            (Numbering::Gfx10, _) => gfx10 + step,
            (Numbering::Gfx11, Number::Srgb) => 66,
            (Numbering::Gfx11, _) => gfx11 + step,
        }
    }
}
