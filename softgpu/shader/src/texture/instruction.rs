//! What an image or formatted-buffer instruction asks for, and where its operands lie.

use super::Texel;
use crate::step::{Part, Scalar};

/// The kind of image, by the numbers of an instruction's DIM. A descriptor's type is eight more.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dimension {
    D1,
    D2,
    D3,
    Cube,
    D1Array,
    D2Array,
}

impl Dimension {
    /// Multisampled images have none.
    pub fn of(code: u32) -> Option<Self> {
        [Self::D1, Self::D2, Self::D3, Self::Cube, Self::D1Array, Self::D2Array].get(code as usize).copied()
    }

    /// The coordinates that count texels.
    pub fn axes(self) -> usize {
        match self {
            Self::D1 | Self::D1Array => 1,
            Self::D2 | Self::D2Array | Self::Cube => 2,
            Self::D3 => 3,
        }
    }

    /// Whether a layer or a face follows them.
    pub fn has_layers(self) -> bool {
        matches!(self, Self::Cube | Self::D1Array | Self::D2Array)
    }
}

/// Where the mip level comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lod {
    Zero,
    Given,
    Gradients { are_halves: bool },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    Load,
    Store,
    Sample,
    Gather,
}

/// The registers that hold the channels.
#[derive(Clone, Copy, Debug)]
pub struct Data {
    pub first: u16,
    /// The channels that are there, one after the other.
    pub mask: u8,
    /// Where the first lies. Unless that is the whole register, each has 16 bits.
    pub part: Part,
}

impl Data {
    pub fn registers(self) -> u8 {
        let channels = self.mask.count_ones() as u8;
        if self.part == Part::Whole { channels } else { channels.div_ceil(2) }
    }

    /// Each channel with its register and its part of that.
    pub fn places(self) -> impl Iterator<Item = (usize, u16, Part)> {
        (0..4).filter(move |channel| self.mask >> channel & 1 != 0).zip(0..).map(move |(channel, n)| {
            match self.part {
                Part::Whole => (channel, self.first + n, Part::Whole),
                first => (channel, self.first + n / 2, Part::half(n % 2 == 1 || first == Part::High)),
            }
        })
    }
}

#[derive(Clone, Debug)]
pub struct ImageAccess {
    pub operation: Operation,
    pub lod: Lod,
    /// gfx9 states only whether there are layers, and has a 1D one here.
    pub dimension: Dimension,
    pub data: Data,
    /// The channel of a gather.
    pub gathered: usize,
    /// The registers of as many address words as any instruction takes.
    pub addresses: [u16; Self::MOST_ADDRESSES],
    /// Whether coordinates and levels have 16 bits.
    pub has_half_addresses: bool,
    pub is_unnormalized: bool,
    /// The first scalar registers of the descriptors.
    pub resource: u8,
    pub sampler: u8,
    /// Whether a load misses the compute unit's cache.
    pub coherent: bool,
}

/// One lane's address. Each value is in the low bits of its word.
#[derive(Default)]
pub struct Address {
    pub gradients: [[u32; 3]; 2],
    /// The coordinates, then the layer and the level if there are any.
    pub body: Texel,
}

impl ImageAccess {
    pub const MOST_ADDRESSES: usize = 9;

    pub fn has_sampler(&self) -> bool {
        matches!(self.operation, Operation::Sample | Operation::Gather)
    }

    /// The address's runs of values, each with whether two share a word: two gradients and the body.
    fn runs(&self, dimension: Dimension) -> [(usize, bool); 3] {
        let gradient = match self.lod {
            Lod::Gradients { are_halves } => (dimension.axes(), are_halves),
            _ => (0, false),
        };
        let body =
            dimension.axes() + usize::from(dimension.has_layers()) + usize::from(self.lod == Lod::Given);
        [gradient, gradient, (body, self.has_half_addresses)]
    }

    pub fn address_words(&self, dimension: Dimension) -> usize {
        self.runs(dimension)
            .iter()
            .map(|&(values, are_halves)| values.div_ceil(1 + usize::from(are_halves)))
            .sum()
    }

    pub fn address(&self, dimension: Dimension, word: impl Fn(u16) -> u32) -> Address {
        let (mut address, mut next) = (Address::default(), 0);
        let Address { gradients: [across, down], body } = &mut address;
        for (values, (count, are_halves)) in
            [&mut across[..], down, body].into_iter().zip(self.runs(dimension))
        {
            for (n, value) in values[..count].iter_mut().enumerate() {
                *value = match are_halves {
                    true => word(self.addresses[next + n / 2]) >> (n % 2 * 16) & 0xffff,
                    false => word(self.addresses[next + n]),
                };
            }
            next += count.div_ceil(1 + usize::from(are_halves));
        }
        address
    }
}

/// A load or a store of a buffer's records, converted as its descriptor says.
#[derive(Clone, Debug)]
pub struct FormattedAccess {
    pub is_store: bool,
    pub data: Data,
    pub descriptor: u8,
    pub indices: u16,
    pub offsets: u16,
    pub base: Scalar,
    pub offset: i32,
    pub coherent: bool,
}
