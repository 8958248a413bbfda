//! The lane patterns of DPP and of `ds_swizzle_b32`.

use gfx_chip::{Chip, Generation};

use crate::step::Pattern;

fn fixed(source: impl Fn(u32) -> Option<u32>) -> Pattern {
    Pattern::Fixed(std::array::from_fn(|lane| source(lane as u32).map(|source| source as u8)))
}

fn quads(selectors: u32) -> Pattern {
    fixed(|lane| Some(lane & !3 | selectors >> (lane % 4 * 2) & 3))
}

/// A pattern within rows of 16 lanes or, on gfx9, across the wave.
pub fn dpp16(chip: &Chip, control: u32) -> Option<Pattern> {
    let (n, is_gfx9) = (control % 16, chip.generation == Generation::Gfx9);
    let in_rows = |source: &dyn Fn(u32) -> u32| {
        fixed(|lane| Some(source(lane % 16)).filter(|&source| source < 16).map(|source| lane & !15 | source))
    };
    Some(match control {
        0..=0xff => quads(control),
        0x101..=0x10f => in_rows(&|lane| lane + n),
        0x111..=0x11f => in_rows(&|lane| lane.wrapping_sub(n)),
        0x121..=0x12f => in_rows(&|lane| lane.wrapping_sub(n) % 16),
        0x140 => in_rows(&|lane| lane ^ 15),
        0x141 => in_rows(&|lane| lane ^ 7),
        0x130 if is_gfx9 => fixed(|lane| (lane < 63).then_some(lane + 1)),
        0x134 if is_gfx9 => fixed(|lane| Some((lane + 1) % 64)),
        0x138 if is_gfx9 => fixed(|lane| lane.checked_sub(1)),
        0x13c if is_gfx9 => fixed(|lane| Some((lane + 63) % 64)),
        0x142 if is_gfx9 => fixed(|lane| (lane & 0x30).checked_sub(1)),
        0x143 if is_gfx9 => fixed(|lane| (lane & 0x20).checked_sub(1)),
        0x150..=0x15f if !is_gfx9 || chip.max_vgprs > 256 => in_rows(&|_| n),
        0x160..=0x16f if !is_gfx9 => in_rows(&|lane| lane ^ n),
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
    let in_halves = |source: &dyn Fn(u32) -> u32| fixed(|lane| Some((lane & 32) | (source(lane % 32) % 32)));
    match control {
        0xe000.. => in_halves(&|lane| lane.reverse_bits() >> 27 >> low.count_ones() | lane & low),
        0xc000.. => {
            let turn = if high & 1 == 0 { middle } else { 32 - middle };
            in_halves(&|lane| lane & low | (lane + turn) & !low)
        }
        0x8000.. => quads(control),
        _ => in_halves(&|lane| (lane & low | middle) ^ high),
    }
}
