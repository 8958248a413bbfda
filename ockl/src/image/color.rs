//! A colour as a texel's bytes, for fills.

use alloc::vec::Vec;

use half::f16;

use super::format::{Number, Selector};
use super::{Error, Format};

/// Red, green, blue and alpha, as a kernel would write them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Color {
    /// For normalized and floating-point formats. It is linear, also for sRGB.
    Float([f32; 4]),
    /// For formats of signed integers.
    Signed([i32; 4]),
    /// For formats of unsigned integers.
    Unsigned([u32; 4]),
}

impl Format {
    /// These words as the kind of colour that the format takes.
    pub fn color_of(self, words: [u32; 4]) -> Color {
        match self.number() {
            Number::Signed => Color::Signed(words.map(u32::cast_signed)),
            Number::Unsigned => Color::Unsigned(words),
            _ => Color::Float(words.map(f32::from_bits)),
        }
    }

    /// The texel that is nearest to `color`.
    pub fn pack(self, color: Color) -> Result<Vec<u8>, Error> {
        let (mut texel, mut shift) = (0u128, 0);
        for (&bits, channel) in
            self.channel_bits().iter().zip([Selector::X, Selector::Y, Selector::Z, Selector::W])
        {
            if let Some(component) = self.swizzle().0.iter().position(|&selector| selector == channel) {
                let value = encode(self.number(), bits, color, component).ok_or(Error::Color)?;
                texel |= u128::from(value & u32::MAX >> (32 - bits)) << shift;
            }
            shift += bits;
        }
        Ok(texel.to_le_bytes()[..self.bytes()].into())
    }
}

fn encode(number: Number, bits: u32, color: Color, component: usize) -> Option<u32> {
    let (most, most_signed) = (u32::MAX >> (32 - bits), i32::MAX >> (32 - bits));
    // The cast makes zero of a NaN.
    let scale =
        |value: f32, least: f32, most: u32| libm::rintf(value.clamp(least, 1.0) * most as f32) as i32 as u32;
    Some(match (number, color) {
        (Number::Unsigned, Color::Unsigned(values)) => values[component].min(most),
        (Number::Signed, Color::Signed(values)) => {
            values[component].clamp(-most_signed - 1, most_signed) as u32
        }
        (Number::Float, Color::Float(values)) if bits == 16 => {
            f16::from_f32(values[component]).to_bits().into()
        }
        (Number::Float, Color::Float(values)) => values[component].to_bits(),
        (Number::Snorm, Color::Float(values)) => scale(values[component], -1.0, most_signed as u32),
        (Number::Srgb, Color::Float(values)) if component < 3 => scale(gamma(values[component]), 0.0, most),
        (Number::Unorm | Number::Srgb, Color::Float(values)) => scale(values[component], 0.0, most),
        _ => return None,
    })
}

fn gamma(linear: f32) -> f32 {
    if linear < 0.003_130_8 { 12.92 * linear } else { 1.055 * libm::powf(linear, 1.0 / 2.4) - 0.055 }
}
