//! The decoder against LLVM's disassembler, for every opcode of every encoding with random operands.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use gfx_chip::Chip;
use softgpu_shader::describe;
use testkit::DeviceCode;

/// An encoding's fixed bits, the place and width of its opcode, and those of its other fields.
type Encoding = (u64, (u32, u32), &'static [(u32, u32)]);

const LONG_VECTOR: &[(u32, u32)] =
    &[(0, 8), (8, 3), (11, 4), (15, 1), (32, 9), (41, 9), (50, 9), (59, 2), (61, 3)];
const FLAT: &[(u32, u32)] = &[(0, 13), (14, 1), (32, 8), (40, 8), (48, 7), (55, 1), (56, 8)];
const NO_BASE: u64 = 124 << 48;

const ENCODINGS: &[Encoding] = &[
    (0x8000_0000, (23, 7), &[(0, 8), (8, 8), (16, 7)]),
    (0xb000_0000, (23, 5), &[(0, 5), (6, 10), (16, 7)]),
    (0xb07c_0000, (23, 5), &[(0, 6)]),
    (0xbe80_0000, (8, 8), &[(0, 8), (16, 7)]),
    (0xbe80_0080, (8, 8), &[(0, 2), (16, 7)]),
    (0xbf00_0000, (16, 7), &[(0, 8), (8, 8)]),
    (0xbf80_0001, (16, 7), &[(0, 1), (4, 12)]),
    (0xf400_0000, (18, 8), &[(0, 6), (6, 7), (32, 21), (57, 7)]),
    (0x0000_0000, (25, 6), &[(0, 9), (9, 8), (17, 8)]),
    (0x7c00_0000, (17, 8), &[(0, 9), (9, 8)]),
    (0x7e00_0000, (9, 8), &[(0, 9), (17, 8)]),
    (0xff01_0100_0000_00fa, (25, 6), &[(9, 8), (17, 8), (32, 8)]),
    (0x7e00_00e9, (9, 8), &[(17, 8), (32, 32)]),
    (0xd400_0000, (16, 10), LONG_VECTOR),
    (0xe9_d400_0000, (16, 10), &[(0, 8), (41, 9), (50, 9)]),
    (0xcc00_0000, (16, 7), LONG_VECTOR),
    (0x1800_0000_cc00_4000, (16, 7), LONG_VECTOR),
    (0xc800_0000, (17, 9), &[(0, 9), (9, 8), (32, 9), (41, 8), (49, 7), (56, 8)]),
    (0xd800_0000, (18, 8), &[(0, 16), (32, 8), (40, 8), (48, 8), (56, 8)]),
    (0xdc00_0000 | NO_BASE, (18, 7), FLAT),
    (0xdc01_0000, (18, 7), FLAT),
    (0xdc02_0000, (18, 7), FLAT),
    (0xdc02_0000 | NO_BASE, (18, 7), FLAT),
    (0xe000_0000, (18, 8), &[(0, 12), (14, 1), (32, 8), (40, 8), (48, 5), (54, 2), (56, 8)]),
];

/// Parts of the mnemonics that the core leaves out: graphics, formatted buffers, the global data share, context
/// saving, and a few that no compiler emits.
const LEFT_OUT: &str = "format gws _gs_reg ordered bvh condxchg load_lds atc_probe subvector setkill wait_event \
    endpgm_saved sendmsghalt swaprel mqsad_u32 ds_append ds_consume singleuse";

/// Three words of instruction, then no-ops that bring the disassembler back into step.
const STRIDE: usize = 5;
const NOP: u32 = 0xbf80_0000;

fn samples() -> Vec<[u32; 3]> {
    let mut random = fastrand::Rng::with_seed(1);
    let mut samples = Vec::new();
    for &(fixed, (shift, width), fields) in ENCODINGS {
        for opcode in 0..1 << width {
            // Fields that an opcode does not use must be zero, so most samples leave some so.
            for density in 0..24 {
                let mut bits = fixed | opcode << shift;
                for &(shift, width) in fields {
                    if random.u32(0..if width < 5 { 128 } else { 24 }) < density {
                        bits ^= random.u64(0..1 << width) << shift;
                    }
                }
                samples.push([bits as u32, (bits >> 32) as u32, 0x1234_5678]);
            }
        }
    }
    samples
}

/// The text and length in words of each sample that LLVM knows.
fn disassembled(chip: &str, samples: &[[u32; 3]]) -> Vec<(usize, String, usize)> {
    let mut source = String::from(".text\nstart:\n");
    for [a, b, c] in samples {
        writeln!(source, ".long {a}, {b}, {c}, {NOP}, {NOP}").unwrap();
    }
    let listing = testkit::disassemble(&DeviceCode::assembly(&source).build(chip));
    let mut start = None;
    let parse = |line: &str| {
        let (text, encoding) = line.split_once("//")?;
        let (address, words) = encoding.split_once(':')?;
        let address = usize::from_str_radix(address.trim(), 16).ok()?;
        let offset = (address - *start.get_or_insert(address)) / 4;
        let words =
            words.split_whitespace().take_while(|word| word.len() == 8 && !word.starts_with('<')).count();
        let known = !text.contains(".long") && !line.contains("nvalid") && !line.contains("Warning");
        (known && offset.is_multiple_of(STRIDE)).then(|| (offset / STRIDE, text.trim().to_owned(), words))
    };
    listing.lines().filter_map(parse).collect()
}

fn mnemonic(text: &str) -> String {
    let first_words = text.split(" :: ").map(|half| half.split(' ').next().unwrap());
    let bare = first_words.map(|word| word.replace("_dpp", "").replace("_e32", "").replace("_e64", ""));
    bare.collect::<Vec<_>>().join(" :: ")
}

/// The registers that the text names with this letter.
fn registers(text: &str, letter: char) -> BTreeSet<u16> {
    let range = |word: &str| {
        let numbers = word.strip_prefix(letter)?.trim_matches(['[', ']']);
        let (first, last) = numbers.split_once(':').unwrap_or((numbers, numbers));
        Some(first.parse::<u16>().ok()?..=last.parse().ok()?)
    };
    text.split([' ', ',', '|', '-', '(', ')', '.']).filter_map(range).flatten().collect()
}

#[test]
fn names_lengths_and_registers_match_llvm() {
    let samples = samples();
    for chip in ["gfx1100", "gfx1151"].map(|name| Chip::by_name(name).unwrap()) {
        let (mut wrong, mut missing, mut known) = (BTreeMap::new(), BTreeMap::new(), BTreeSet::new());
        for (index, text, words) in disassembled(chip.name, &samples) {
            let name = mnemonic(&text);
            let Some(ours) = describe(chip, 32, &samples[index]) else {
                missing.insert(name, text);
                continue;
            };
            let numbered: BTreeSet<u16> = ours.sgprs.range(..106).copied().collect();

            if (&ours.name, ours.words, &ours.vgprs, &numbered)
                != (&name, words, &registers(&text, 'v'), &registers(&text, 's'))
            {
                wrong.insert(name.clone(), format!("{text} {:08x?} {ours:?}", samples[index]));
            }
            known.insert(name);
        }
        missing
            .retain(|name, _| !known.contains(name) && !LEFT_OUT.split(' ').any(|part| name.contains(part)));
        assert!(
            wrong.is_empty() && missing.is_empty(),
            "{}: wrong {wrong:#?}, missing {missing:#?}",
            chip.name
        );
        assert!(known.len() > 1200, "only {} mnemonics were compared", known.len());
    }
}
