//! The decoder against LLVM's disassembler.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use codeobj::CodeObject;
use gfx_chip::{Chip, Generation};
use softgpu_shader::describe;
use testkit::DeviceCode;
use zerocopy::IntoBytes;

use crate::encodings::samples;

/// Why the core leaves instructions out, and parts of their mnemonics.
const LEFT_OUT: &[(&str, &str)] = &[
    (
        "image instructions that OCKL has no function for",
        "image_atomic image_get image_msaa _pck _by2 _by4 gather4h gather8h tbuffer",
    ),
    (
        "samples with a comparison, an offset, a bias, a clamp or coarse gradients",
        "sample_c sample_o sample_b sample_d_o sample_d_cl sample_l_o sample_lz_o gather4_c gather4_o gather4_b \
        gather4_l_o gather4_lz_o",
    ),
    ("for graphics", "interp _gs_reg ordered bvh screen_partition s_wait_event"),
    ("they use the global data share", "gws"),
    ("for the kernel's trap handler", "setkill endpgm_saved rfe_restore"),
    ("matrix products, but for gfx11's", "mfma swmmac wmma"),
    ("they only feed matrix products", "fp8 bf8 scalef32 cvt_sr_ _tr_"),
    ("transfers straight between memory and local memory", "_lds_"),
    (
        "for named barriers and dynamic registers, which OpenCL C has no way to",
        "barrier_init barrier_join barrier_leave barrier_state alloc_vgpr _block",
    ),
    (
        "LLVM never selects them",
        "s_store s_buffer_store s_scratch s_atomic s_buffer_atomic dcache_discard atc_probe _src2_ condxchg swaprel \
        subvector _fork cbranch_join setvskip exp_legacy log_legacy",
    ),
];

/// These take their gradients from neighbouring pixels, which a kernel does not have.
const NEED_PIXELS: [&str; 2] = ["image_sample", "image_gather4"];

/// Instructions whose text names registers that they need not read.
const READ_LESS: [&str; 5] = ["v_pk_fma_f32", "v_pk_mul_f32", "v_pk_add_f32", "v_pk_mov_b32", "prefetch"];

/// Three words of instruction, then no-ops that bring the disassembler back into step.
const STRIDE: usize = 6;
const NOP: u32 = 0xbf80_0000;

/// An instruction that LLVM knows: its offset in words, its text and its words.
type Line = (usize, String, Vec<u32>);

fn listing(file: &[u8]) -> Vec<Line> {
    let mut start = None;
    let parse = |line: &str| {
        let (text, encoding) = line.split_once("//")?;
        let (address, words) = encoding.split_once(':')?;
        let address = usize::from_str_radix(address.trim(), 16).ok()?;
        let offset = (address - *start.get_or_insert(address)) / 4;
        let known = !text.contains(".long") && !line.contains("nvalid") && !line.contains("Warning");
        let words = words.split_whitespace().map_while(|word| u32::from_str_radix(word, 16).ok());
        known.then(|| (offset, text.trim().to_owned(), words.collect()))
    };
    testkit::disassemble(file).lines().filter_map(parse).collect()
}

fn mnemonic(text: &str) -> String {
    let bare = |half: &str| {
        let word = half.split(' ').next().unwrap();
        ["_dpp", "_sdwa", "_e32", "_e64"]
            .iter()
            .fold(word, |word, suffix| word.trim_end_matches(suffix))
            .to_owned()
    };
    text.split(" :: ").map(bare).collect::<Vec<_>>().join(" :: ")
}

/// The registers that the text names with this letter.
fn registers(text: &str, letter: char) -> impl Iterator<Item = u16> {
    let range = move |word: &str| {
        let numbers = word.trim_start_matches('[').strip_prefix(letter)?.trim_matches(['[', ']']);
        let (first, last) = numbers.split_once(':').unwrap_or((numbers, numbers));
        Some(first.parse::<u16>().ok()?..=last.parse().ok()?)
    };
    text.split([' ', ',', '|', '-', '(', ')', '.']).filter_map(range).flatten()
}

/// How the core's view of an instruction differs from LLVM's. `None` if the core cannot execute it.
fn difference(chip: &Chip, text: &str, words: &[u32]) -> Option<Result<(), String>> {
    let (name, ours) = (mnemonic(text), describe(chip, chip.default_wave_size, &[words, &[0; 2]].concat())?);
    // That is a flag of image instructions, and no register.
    let text = &if name.starts_with("image_") { text.replace(" a16", "") } else { text.into() };
    let vgprs: BTreeSet<_> = registers(text, 'v').chain(registers(text, 'a').map(|n| n + 256)).collect();
    // The last four have names on gfx9.
    let numbered = |all: &mut dyn Iterator<Item = u16>| all.filter(|&n| n < 102).collect::<BTreeSet<_>>();
    let (our_sgprs, sgprs) = (numbered(&mut ours.sgprs.iter().copied()), numbered(&mut registers(text, 's')));
    let same_registers = match READ_LESS.iter().any(|part| name.contains(part)) {
        true => ours.vgprs.is_subset(&vgprs) && our_sgprs.is_subset(&sgprs),
        // The encoding does not say how many addresses there are, so LLVM shows the fewest of any form.
        false if chip.generation == Generation::Gfx9 && name.starts_with("image_") => {
            vgprs.is_subset(&ours.vgprs) && ours.vgprs.len() <= vgprs.len() + 2 && our_sgprs == sgprs
        }
        false => (&ours.vgprs, &our_sgprs) == (&vgprs, &sgprs),
    };
    let agree = ours.name == name && ours.words == words.len() && same_registers;
    Some(if agree { Ok(()) } else { Err(format!("{text} {words:08x?} {ours:?}")) })
}

/// Checks that the core executes every instruction of a code object, and reads it as LLVM does.
pub fn assert_agrees_on(chip: &Chip, file: &[u8]) {
    let listing = listing(file);
    assert!(!listing.is_empty());
    for (_, text, words) in &listing {
        assert_eq!(difference(chip, text, words), Some(Ok(())), "{chip}: {text}");
    }
}

/// Where an image instruction's fields fit no form, LLVM prints registers that its own assembler then refuses.
fn contradicts_itself(chip: &Chip, text: &str) -> bool {
    let mut assembler = Command::new("llvm-mc-22");
    assembler.args(["-triple=amdgcn", "-mcpu", chip.name]).arg(testkit::file(text.as_bytes()));
    String::from_utf8_lossy(&assembler.output().unwrap().stderr).contains("size does not match")
}

/// The opcodes that LLVM knows, and that are neither read as LLVM reads them nor left out for a reason.
fn gaps(chip: &str, tries: u32) -> Vec<String> {
    let chip = Chip::by_name(chip).unwrap();
    let code: Vec<[u32; STRIDE]> =
        samples(chip, tries).into_iter().map(|[a, b, c]| [a, b, c, NOP, NOP, NOP]).collect();
    let source = format!(".text\nstart:\n.incbin {:?}", testkit::file(code.as_bytes()));
    let (mut wrong, mut missing, mut known) = (BTreeMap::new(), BTreeMap::new(), BTreeSet::new());
    for (offset, text, words) in listing(&DeviceCode::assembly(&source).build(chip.name)) {
        if offset.is_multiple_of(STRIDE) {
            match difference(chip, &text, &words) {
                Some(Ok(())) => drop(known.insert(mnemonic(&text))),
                Some(Err(_)) if text.starts_with("image_") && contradicts_itself(chip, &text) => {}
                Some(Err(difference)) => drop(wrong.insert(mnemonic(&text), difference)),
                None => drop(missing.insert(mnemonic(&text), text)),
            }
        }
    }
    let has_reason = |name: &str| {
        NEED_PIXELS.contains(&name)
            || LEFT_OUT.iter().flat_map(|(_, parts)| parts.split(' ')).any(|part| name.contains(part))
    };
    missing.retain(|name, _| !known.contains(name) && !has_reason(name));
    assert!(known.len() > 800, "{chip}: only {} mnemonics were compared", known.len());
    wrong.into_values().chain(missing.into_values()).map(|gap| format!("{chip}: {gap}")).collect()
}

#[test]
fn every_opcode_is_executed_or_left_out_for_a_reason() {
    let chips =
        ["gfx900", "gfx90a", "gfx950", "gfx1012", "gfx1030", "gfx1151", "gfx1201"].map(|chip| (chip, 6));
    // These differ from one of those only in their lists of opcodes.
    let siblings =
        ["gfx904", "gfx906", "gfx908", "gfx942", "gfx1010", "gfx1013", "gfx1100"].map(|chip| (chip, 1));
    let all = chips.into_iter().chain(siblings).chain(testkit::swept_chips().map(|chip| (chip, 32)));
    let gaps: Vec<_> = all.flat_map(|(chip, tries)| gaps(chip, tries)).collect();
    assert!(gaps.is_empty(), "{gaps:#?}");
}

#[test]
fn every_chip_has_an_instruction_set() {
    for chip in Chip::ALL {
        assert_eq!(describe(chip, 64, &[NOP]).unwrap().name, "s_nop");
    }
}

/// The code objects in the files under `path`, each with whatever follows it in its file.
fn code_objects(path: &Path, found: &mut BTreeSet<Vec<u8>>) {
    if let Ok(entries) = fs::read_dir(path) {
        return entries.flatten().for_each(|entry| code_objects(&entry.path(), found));
    }
    let bytes = fs::read(path).unwrap_or_default();
    let start = bytes.windows(4).take(1 << 12).position(|magic| magic == b"\x7fELF");
    found.extend(start.map(|start| bytes[start..].to_vec()));
}

#[test]
#[ignore = "it reads what the other tests have built, so it runs after them"]
fn everything_that_was_compiled_is_read_as_llvm_reads_it() {
    let (mut files, mut seen, mut gaps, mut objects) = (BTreeSet::new(), HashSet::new(), BTreeMap::new(), 0);
    let caches = env::var_os("BARECL_COMPILED").expect("BARECL_COMPILED lists the caches to read");
    env::split_paths(&caches).for_each(|cache| code_objects(&cache, &mut files));
    for file in files {
        // Assembly has no kernels, and much of it is wrong on purpose.
        let object = CodeObject::parse(&file).ok().filter(|object| !object.contents().kernels().is_empty());
        let Some(mach) = object.map(|object| object.target().elf_mach) else { continue };
        let runs_it =
            |chip: &&Chip| chip.elf_mach == mach || chip.generic.is_some_and(|it| it.elf_mach == mach);
        let Some(chip) = Chip::ALL.iter().find(runs_it) else { continue };
        objects += 1;
        for (_, text, words) in listing(&file) {
            if seen.insert((chip.name, words.clone())) {
                let gap =
                    difference(chip, &text, &words).unwrap_or_else(|| Err(format!("{text} is missing")));
                gaps.extend(gap.err().map(|gap| ((chip.name, mnemonic(&text)), gap)));
            }
        }
    }
    println!("{objects} code objects, {} distinct instructions", seen.len());
    assert!(objects > 0 && gaps.is_empty(), "{gaps:#?}");
}
