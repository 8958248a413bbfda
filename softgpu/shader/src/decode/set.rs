//! Instruction sets: a layout of fields, and the mnemonic of each opcode.

use std::sync::OnceLock;

use gfx_chip::{Chip, Generation};
use rustc_hash::FxHashMap;

use super::layout::{self, Layout};

type Mnemonics = FxHashMap<(&'static str, u32), &'static str>;

/// What the chips that run the same machine code have in common.
#[derive(Debug)]
pub struct InstructionSet {
    /// The first chip that had it.
    pub name: &'static str,
    pub layout: &'static Layout,
    table: &'static str,
    mnemonics: OnceLock<Mnemonics>,
}

const fn set(name: &'static str, layout: &'static Layout, table: &'static str) -> InstructionSet {
    InstructionSet { name, layout, table, mnemonics: OnceLock::new() }
}

static GFX9: &str = include_str!("opcodes/gfx9.txt");
static GFX10: &str = include_str!("opcodes/gfx10.txt");
static GFX11: &str = include_str!("opcodes/gfx11.txt");
static GFX12: &str = include_str!("opcodes/gfx12.txt");

static SETS: [InstructionSet; 14] = [
    set("gfx900", &layout::GFX9, GFX9),
    set("gfx904", &layout::GFX9, GFX9),
    set("gfx906", &layout::GFX9, GFX9),
    set("gfx908", &layout::GFX9, GFX9),
    set("gfx90a", &layout::CDNA2, GFX9),
    set("gfx942", &layout::CDNA3, GFX9),
    set("gfx950", &layout::CDNA3, GFX9),
    set("gfx1010", &layout::GFX10, GFX10),
    set("gfx1011", &layout::GFX10, GFX10),
    set("gfx1013", &layout::GFX10, GFX10),
    set("gfx1030", &layout::GFX10, GFX10),
    set("gfx1100", &layout::GFX11, GFX11),
    set("gfx1150", &layout::GFX11, GFX11),
    set("gfx1200", &layout::GFX12, GFX12),
];

impl InstructionSet {
    pub fn of(chip: &Chip) -> &'static Self {
        let name = match (chip.name, chip.generation) {
            ("gfx902" | "gfx909" | "gfx90c", _) => "gfx900",
            ("gfx1012", _) => "gfx1011",
            (name, Generation::Gfx9 | Generation::Gfx10_1) => name,
            (_, Generation::Gfx10_3) => "gfx1030",
            (name, Generation::Gfx11) if name.starts_with("gfx115") => "gfx1150",
            (_, Generation::Gfx11) => "gfx1100",
            (_, Generation::Gfx12) => "gfx1200",
        };
        SETS.iter().find(|set| set.name == name).expect("a test finds the set of every chip")
    }

    pub fn mnemonic(&self, encoding: &'static str, opcode: u32) -> Option<&'static str> {
        self.mnemonics.get_or_init(|| self.parse()).get(&(encoding, opcode)).copied()
    }

    fn parse(&self) -> Mnemonics {
        let mut mnemonics = Mnemonics::default();
        for (heading, entries) in self.table.split('[').filter_map(|section| section.split_once(']')) {
            let (encoding, sets) = heading.split_once(' ').unwrap_or((heading, self.name));
            if sets.split(' ').any(|set| set == self.name) {
                mnemonics.extend(entries.split_ascii_whitespace().filter_map(|entry| {
                    let (opcode, name) = entry.split_once('=')?;
                    Some(((encoding, opcode.parse().ok()?), name))
                }));
            }
        }
        mnemonics
    }
}
