//! A descriptor's format and channel selectors: bytes in memory to registers, and back.

use std::sync::LazyLock;

use gfx_chip::Generation;
use half::f16;

use super::{Texel, refusal};
use crate::memory::Fault;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Number {
    Unorm,
    Snorm,
    Uscaled,
    Sscaled,
    Uint,
    Sint,
    Float,
    Srgb,
}

use Number::*;

const FIXED: &[Number] = &[Unorm, Snorm, Uscaled, Sscaled, Uint, Sint];
const ANY: &[Number] = &[Unorm, Snorm, Uscaled, Sscaled, Uint, Sint, Float];
const WIDE: &[Number] = &[Uint, Sint, Float];

/// The channels' bits from the lowest up, gfx9's data format, and for gfx10 and for gfx11 on the first of a run of
/// codes with those numbers. It is "Data Formats" in the manuals, without packed floats and compressed blocks.
type Row = ([u8; 4], u64, [(u64, &'static [Number]); 2]);

const FORMATS: &[Row] = &[
    ([8, 0, 0, 0], 1, [(1, FIXED); 2]),
    ([16, 0, 0, 0], 2, [(7, ANY); 2]),
    ([8, 8, 0, 0], 3, [(14, FIXED); 2]),
    ([32, 0, 0, 0], 4, [(20, WIDE); 2]),
    ([16, 16, 0, 0], 5, [(23, ANY); 2]),
    ([2, 10, 10, 10], 8, [(44, FIXED), (32, &[Unorm, Snorm, Uint, Sint])]),
    ([10, 10, 10, 2], 9, [(50, FIXED), (36, FIXED)]),
    ([8, 8, 8, 8], 10, [(56, FIXED), (42, FIXED)]),
    ([32, 32, 0, 0], 11, [(62, WIDE), (48, WIDE)]),
    ([16, 16, 16, 16], 12, [(65, ANY), (51, ANY)]),
    ([32, 32, 32, 32], 14, [(75, WIDE), (61, WIDE)]),
    ([8, 8, 8, 8], 10, [(130, &[Srgb]), (66, &[Srgb])]),
    ([5, 6, 5, 0], 16, [(133, &[Unorm]), (68, &[Unorm])]),
    ([5, 5, 5, 1], 17, [(134, &[Unorm]), (69, &[Unorm])]),
];

const GFX9_NUMBERS: [(u64, Number); 8] =
    [(0, Unorm), (1, Snorm), (2, Uscaled), (3, Sscaled), (4, Uint), (5, Sint), (7, Float), (9, Srgb)];

static LINEAR: LazyLock<[f32; 256]> = LazyLock::new(|| {
    std::array::from_fn(|code| match code as f64 / 255.0 {
        value @ ..=0.04045 => (value / 12.92) as f32,
        value => libm::pow((value + 0.055) / 1.055, 2.4) as f32,
    })
});

#[derive(Clone, Copy, Debug)]
pub struct Format {
    bits: [u8; 4],
    number: Number,
    selectors: [u8; 4],
}

impl Format {
    /// `code` is the format's field, and `number` is gfx9's second one.
    pub(super) fn new(generation: Generation, code: u64, number: u64, selectors: u64) -> Result<Self, Fault> {
        let find = |&(bits, gfx9, runs): &Row| {
            let (first, numbers) = runs[usize::from(generation >= Generation::Gfx11)];
            let number = match generation {
                Generation::Gfx9 if code != gfx9 => return None,
                Generation::Gfx9 => {
                    GFX9_NUMBERS.iter().find(|pair| pair.0 == number && numbers.contains(&pair.1))?.1
                }
                _ => *numbers.get(code.checked_sub(first)? as usize)?,
            };
            Some((bits, number))
        };
        let selectors = [0, 3, 6, 9].map(|shift| (selectors >> shift & 7) as u8);
        match FORMATS.iter().find_map(find) {
            _ if selectors.iter().any(|selector| matches!(selector, 2 | 3)) => {
                Err(refusal(format!("the channel selectors {selectors:?} hold a reserved value")))
            }
            Some((bits, number)) => Ok(Self { bits, number, selectors }),
            None => Err(refusal(format!("format {code} is invalid, or is not emulated"))),
        }
    }

    /// The format in the last word of a buffer's descriptor.
    pub fn of_buffer(generation: Generation, word: u32) -> Result<Self, Fault> {
        let field = |first: u32, width: u32| u64::from(word >> first & ((1 << width) - 1));
        match generation {
            Generation::Gfx9 => Self::new(generation, field(15, 4), field(12, 3), field(0, 12)),
            Generation::Gfx10_1 | Generation::Gfx10_3 => Self::new(generation, field(12, 7), 0, field(0, 12)),
            Generation::Gfx11 | Generation::Gfx12 => Self::new(generation, field(12, 6), 0, field(0, 12)),
        }
    }

    pub fn bytes(&self) -> usize {
        self.bits.iter().map(|&bits| usize::from(bits)).sum::<usize>() / 8
    }

    pub fn is_integer(&self) -> bool {
        matches!(self.number, Uint | Sint)
    }

    pub fn one(&self) -> u32 {
        if self.is_integer() { 1 } else { 1f32.to_bits() }
    }

    /// The stored channels.
    pub fn decode(&self, mut stored: u128) -> Texel {
        std::array::from_fn(|channel| {
            let bits = u32::from(self.bits[channel]);
            if bits == 0 {
                return 0;
            }
            let (most, signed) = (u32::MAX >> (32 - bits), (stored as i32) << (32 - bits) >> (32 - bits));
            let unsigned = stored as u32 & most;
            stored >>= bits;
            match self.number {
                Uint => unsigned,
                Sint => signed as u32,
                Float if bits == 32 => unsigned,
                Float => f16::from_bits(unsigned as u16).to_f32().to_bits(),
                Srgb if channel < 3 => LINEAR[unsigned as usize].to_bits(),
                Unorm | Srgb => (unsigned as f32 / most as f32).to_bits(),
                Snorm => (signed as f32 / (most / 2) as f32).max(-1.0).to_bits(),
                Uscaled => (unsigned as f32).to_bits(),
                Sscaled => (signed as f32).to_bits(),
            }
        })
    }

    /// Red, green, blue and alpha, from the stored channels.
    pub fn select(&self, stored: Texel) -> Texel {
        self.selectors.map(|selector| match selector {
            0 => 0,
            1 => self.one(),
            channel => stored[usize::from(channel % 4)],
        })
    }

    /// A stored channel takes the first of red, green, blue and alpha that selects it.
    pub fn encode(&self, texel: Texel) -> Result<u128, Fault> {
        let mut stored = 0;
        for (channel, bits) in
            self.bits.map(u32::from).into_iter().enumerate().rev().filter(|pair| pair.1 != 0)
        {
            let source = self.selectors.iter().position(|&selector| usize::from(selector) == 4 + channel);
            let (word, most) = (source.map_or(0, |source| texel[source]), u32::MAX >> (32 - bits));
            let (value, half) = (f32::from_bits(word), (most / 2) as i32);
            let nearest =
                |value: f32, least: i32, most: i32| (value.round_ties_even() as i32).clamp(least, most);
            let code = match self.number {
                Uint => word.min(most),
                Sint => (word as i32).clamp(-half - 1, half) as u32,
                Float if bits == 32 => word,
                Float => f16::from_f32(value).to_bits().into(),
                Unorm => nearest(value * most as f32, 0, most as i32) as u32,
                Snorm => nearest(value * half as f32, -half, half) as u32,
                Uscaled | Sscaled | Srgb => {
                    return Err(refusal(format!(
                        "a store to the {:?} format, which is only read",
                        self.number
                    )));
                }
            };
            stored = stored << bits | u128::from(code & most);
        }
        Ok(stored)
    }

    /// A channel as a 16-bit operand.
    pub fn narrow(&self, word: u32) -> u32 {
        if self.is_integer() { word } else { f16::from_f32(f32::from_bits(word)).to_bits().into() }
    }

    pub fn widen(&self, half: u16) -> u32 {
        match self.number {
            Uint => half.into(),
            Sint => half as i16 as u32,
            _ => f16::from_bits(half).to_f32().to_bits(),
        }
    }
}
