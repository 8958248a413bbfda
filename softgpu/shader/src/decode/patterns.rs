//! The lane patterns of DPP and of `ds_swizzle_b32`.

use crate::step::Pattern;

fn fixed(source: impl Fn(u32) -> Option<u32>) -> Pattern {
    Pattern::Fixed(std::array::from_fn(|lane| source(lane as u32).map(|source| source as u8 % 32)))
}

fn quads(selectors: u32) -> Pattern {
    fixed(|lane| Some(lane & !3 | selectors >> (lane % 4 * 2) & 3))
}

/// A pattern within rows of 16 lanes, from gfx10 on.
pub fn dpp16(control: u32) -> Option<Pattern> {
    let n = control % 16;
    let in_rows = |source: &dyn Fn(u32) -> u32| {
        fixed(|lane| Some(source(lane % 16)).filter(|&source| source < 16).map(|source| lane & 16 | source))
    };
    Some(match control {
        0..=0xff => quads(control),
        0x101..=0x10f => in_rows(&|lane| lane + n),
        0x111..=0x11f => in_rows(&|lane| lane.wrapping_sub(n)),
        0x121..=0x12f => in_rows(&|lane| lane.wrapping_sub(n) % 16),
        0x140 => in_rows(&|lane| lane ^ 15),
        0x141 => in_rows(&|lane| lane ^ 7),
        0x150..=0x15f => in_rows(&|_| n),
        0x160..=0x16f => in_rows(&|lane| lane ^ n),
        _ => return None,
    })
}

/// The lanes that DPP's masks enable: a bit for each row of 16, and one for each bank of 4 within a row.
pub fn enabled_lanes(rows: u32, banks: u32) -> u64 {
    (0..64)
        .filter(|lane| (rows >> (lane / 16)) & (banks >> (lane / 4 % 4)) & 1 != 0)
        .map(|lane| 1 << lane)
        .sum()
}

pub fn dpp8(selectors: u32) -> Pattern {
    fixed(|lane| Some(lane & !7 | selectors >> (lane % 8 * 3) & 7))
}

pub fn swizzle(control: u32) -> Pattern {
    let [low, middle, high] = [0, 5, 10].map(|shift| control >> shift & 31);
    match control {
        0xe000.. => fixed(|lane| Some(lane.reverse_bits() >> 27 >> low.count_ones() | lane & low)),
        0xc000.. => {
            let turn = if high & 1 == 0 { middle } else { 32 - middle };
            fixed(|lane| Some(lane & low | (lane + turn) & !low))
        }
        0x8000.. => quads(control),
        _ => fixed(|lane| Some((lane & low | middle) ^ high)),
    }
}
