//! Machine code for every opcode of every encoding, with random operands.

use gfx_chip::{Chip, Generation};

/// The lowest bit and the width of a field.
type Field = (u32, u32);
/// An encoding's fixed bits, its opcode and its other fields.
type Encoding = (u128, Field, &'static [Field]);

const LITERAL: u128 = 255;
const LONG_VECTOR: &[Field] =
    &[(0, 8), (8, 3), (11, 4), (15, 1), (32, 9), (41, 9), (50, 9), (59, 2), (61, 3)];
const VGPR_SOURCES: u128 = 256 << 32 | 256 << 41 | 256 << 50;
const SECOND_HALVES: u128 = 3 << 59 | 1 << 14;
const SDWA: &[Field] = &[(9, 8), (17, 8), (32, 8), (40, 2), (43, 1), (48, 1), (55, 1), (56, 2), (63, 1)];
const LOCAL: &[Field] = &[(0, 16), (32, 8), (40, 8), (48, 8), (56, 8)];
const EARLY_FLAT: &[Field] = &[(0, 11), (16, 1), (32, 8), (40, 8), (48, 7), (56, 8)];
const EARLY_BUFFER: &[Field] = &[(0, 12), (12, 2), (14, 1), (32, 8), (40, 8), (48, 5), (56, 8)];
const GFX11_FLAT: &[Field] = &[(0, 13), (14, 1), (32, 8), (40, 8), (48, 7), (55, 1), (56, 8)];
const GFX12_FLAT: &[Field] = &[(32, 8), (49, 1), (50, 2), (52, 1), (55, 8), (64, 8), (72, 24)];
const GFX10_IMAGE: &[Field] =
    &[(3, 3), (9, 3), (12, 2), (32, 7), (40, 7), (48, 4), (53, 4), (62, 1), (63, 1)];
const GFX11_IMAGE: &[Field] = &[
    (2, 3),
    (9, 3),
    (16, 1),
    (17, 1),
    (32, 7),
    (40, 7),
    (48, 4),
    (58, 4),
    (64, 7),
    (72, 7),
    (80, 7),
    (88, 7),
];
const GFX12_IMAGE: &[Field] =
    &[(0, 3), (5, 1), (6, 1), (23, 3), (32, 7), (43, 4), (64, 7), (72, 7), (80, 7), (88, 7)];
const SCALAR_LOAD: &[Field] = &[(0, 6), (6, 7), (32, 20), (57, 7)];

const SHARED: &[Encoding] = &[
    (0x8000_0000, (23, 7), &[(0, 8), (8, 8), (16, 7)]),
    (0xb000_0001, (23, 5), &[(0, 5), (6, 10), (16, 7)]),
    (0xb07c_0000, (23, 5), &[(0, 6)]),
    (0xb07d_0000, (23, 5), &[(0, 6)]),
    (0xbe80_0000, (8, 7), &[(0, 8), (16, 7)]),
    (0xbe80_0080, (8, 7), &[(0, 2), (16, 7)]),
    (0xbe80_00c1, (8, 7), &[]),
    (0xbf00_0000, (16, 7), &[(0, 8), (8, 8)]),
    (0xbf80_0001, (16, 7), &[(0, 1), (4, 12)]),
    (0xbf80_ffff, (16, 7), &[]),
    (0x0000_0100, (25, 6), &[(0, 9), (9, 8), (17, 8)]),
    (0x7c00_0000, (17, 8), &[(0, 9), (9, 8)]),
    (0x7e00_0100, (9, 7), &[(0, 9), (17, 8)]),
    (0xff01_0100_0000_00fa, (25, 6), &[(9, 8), (17, 8), (32, 8)]),
    (0xff01_5100_7e00_00fa, (9, 7), &[(17, 8), (32, 8)]),
];

const UP_TO_GFX10: &[Encoding] = &[
    (0x0004_0000_0000_00f9, (25, 6), SDWA),
    (0x0000_0600_7e00_00f9, (9, 7), &[(17, 8), (32, 8), (48, 2), (55, 1)]),
    (0x0000_8000_7c00_00f9, (17, 8), &[(9, 8), (32, 8), (40, 7), (48, 2), (55, 1), (56, 2), (63, 1)]),
    (0xdc00_0000, (18, 7), EARLY_FLAT),
    (0xdc00_4000, (18, 7), EARLY_FLAT),
    (0xdc00_8000, (18, 7), EARLY_FLAT),
    (0xe000_0000, (18, 7), EARLY_BUFFER),
];

const GFX9: &[Encoding] = &[
    (0xf000_0100, (18, 7), &[(9, 3), (12, 2), (32, 7), (40, 7), (48, 4), (53, 4), (63, 1)]),
    (0xc000_0000, (18, 8), &[(0, 6), (6, 7), (14, 1), (17, 1), (32, 7), (57, 7)]),
    (0xd000_0000, (16, 10), LONG_VECTOR),
    (0xd380_0000 | SECOND_HALVES | 256 << 32, (16, 7), LONG_VECTOR),
    (0xd800_0000, (17, 8), LOCAL),
    (0xdc00_4000 | 127 << 48, (18, 7), EARLY_FLAT),
    (0xdc00_8000 | 127 << 48, (18, 7), EARLY_FLAT),
];

/// With data in accumulation registers.
const CDNA2: &[Encoding] = &[
    (0xda00_0000, (17, 8), LOCAL),
    (0xdc00_8000 | 1 << 55, (18, 7), EARLY_FLAT),
    (0xe000_0000 | 1 << 55, (18, 7), EARLY_BUFFER),
    (0xdc00_6000, (18, 7), EARLY_FLAT),
];

const FROM_GFX10: &[Encoding] = &[
    (0x7e00_00e9, (9, 7), &[(17, 8), (32, 32)]),
    (0xd400_0000, (16, 10), LONG_VECTOR),
    (0xd400_0000 | 256 << 32, (16, 10), &[]),
    (0xd400_0000 | 256 << 32 | 256 << 41, (16, 10), &[]),
    (0xcc00_0000, (16, 7), LONG_VECTOR),
    (0xcc00_0000 | SECOND_HALVES | VGPR_SOURCES, (16, 7), LONG_VECTOR),
    (0xd800_0000, (18, 8), LOCAL),
];

const GFX10: &[Encoding] = &[
    (0xf000_0100, (18, 7), GFX10_IMAGE),
    (0xf000_0109, (18, 7), GFX10_IMAGE),
    (0xf000_0112, (18, 7), &[(32, 7), (64, 7), (72, 7), (80, 7), (88, 7)]),
    (0xf400_0000, (18, 8), SCALAR_LOAD),
    (0xdc00_0000 | 125 << 48, (18, 7), EARLY_FLAT),
    (0xdc00_4000 | 125 << 48, (18, 7), EARLY_FLAT),
    (0xdc00_8000 | 125 << 48, (18, 7), EARLY_FLAT),
];

const FROM_GFX11: &[Encoding] = &[
    (0xe9_d400_0000, (16, 10), &[(0, 8), (41, 9), (50, 9)]),
    (0xc800_0000, (17, 9), &[(0, 9), (9, 8), (32, 9), (41, 8), (49, 7), (56, 8)]),
];

const GFX11: &[Encoding] = &[
    (0xf400_0000, (18, 8), SCALAR_LOAD),
    (0xdc00_0000 | 124 << 48, (18, 7), GFX11_FLAT),
    (0xdc01_0000, (18, 7), GFX11_FLAT),
    (0xdc02_0000, (18, 7), GFX11_FLAT),
    (0xdc02_0000 | 124 << 48, (18, 7), GFX11_FLAT),
    (0xe000_0000, (18, 8), &[(0, 12), (14, 1), (32, 8), (40, 8), (48, 5), (54, 2), (56, 8)]),
    (0xf000_0100, (18, 8), GFX11_IMAGE),
    (0xf000_0109, (18, 8), GFX11_IMAGE),
];

const GFX12: &[Encoding] = &[
    (0xf400_0000, (13, 6), SCALAR_LOAD),
    (0xec00_007c, (14, 7), GFX12_FLAT),
    (0xed00_0004, (14, 7), GFX12_FLAT),
    (0xed00_007c, (14, 7), GFX12_FLAT),
    (0xee00_0006, (14, 7), GFX12_FLAT),
    (0xee00_007c, (14, 7), GFX12_FLAT),
    (0xc400_0000 | 1 << 55, (14, 7), &[(0, 7), (32, 8), (43, 5), (52, 1), (62, 2), (64, 8), (72, 23)]),
    (0xd040_0000, (14, 8), GFX12_IMAGE),
    (0xe440_0000 | 8 << 55, (14, 8), GFX12_IMAGE),
];

/// Up to `tries` instructions for each opcode, each of three words.
pub fn samples(chip: &Chip, tries: u32) -> Vec<[u32; 3]> {
    let groups: &[&[Encoding]] = match chip.generation {
        Generation::Gfx9 if chip.max_vgprs > 256 => &[SHARED, UP_TO_GFX10, GFX9, CDNA2],
        Generation::Gfx9 => &[SHARED, UP_TO_GFX10, GFX9],
        Generation::Gfx10_1 | Generation::Gfx10_3 => &[SHARED, UP_TO_GFX10, FROM_GFX10, GFX10],
        Generation::Gfx11 => &[SHARED, FROM_GFX10, FROM_GFX11, GFX11],
        Generation::Gfx12 => &[SHARED, FROM_GFX10, FROM_GFX11, GFX12],
    };
    let mut random = fastrand::Rng::with_seed(chip.version.into());
    let mut samples = Vec::new();
    for &(fixed, (shift, width), fields) in groups.iter().copied().flatten() {
        for opcode in 0..1 << width {
            // Fields that an opcode does not use must be zero, so most samples leave some so.
            for density in 0..if fields.is_empty() { 1 } else { tries } {
                let mut bits = fixed | opcode << shift;
                for &(shift, width) in fields {
                    if random.u32(0..if width < 5 { 5 * tries } else { tries }) < density {
                        let changed = bits ^ random.u128(0..1 << width) << shift;
                        // LLVM 22 crashes on a literal where there is no room for one.
                        if chip.generation >= Generation::Gfx11
                            || changed >> shift & ((1 << width) - 1) != LITERAL
                            || width == 9 && shift == 0
                        {
                            bits = changed;
                        }
                    }
                }
                samples.push([0, 32, 64].map(|shift| (bits >> shift) as u32));
            }
        }
    }
    // It also crashes on gfx12's `s_get_barrier_state` of a literal.
    samples.retain(|[first, ..]| chip.generation != Generation::Gfx12 || first & 0xff80_ffff != 0xbe80_50ff);
    samples
}
