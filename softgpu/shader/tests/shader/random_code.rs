//! Arbitrary words as code: nothing panics or hangs, and both kinds of SIMD agree to the bit.

use gfx_chip::Chip;
use softgpu_shader::{Options, Stop, describe};
use zerocopy::IntoBytes;

use crate::assembly::{Program, assemble};

/// Values at which operations change their behaviour, as floats of each width and as integers.
#[rustfmt::skip]
const EDGES: [u32; 16] = [
    0, 1, 4, 31, 0x007f_ffff, 0x3f80_0000, 0x3c00_bc00, 0x4f00_0000, 0x7c00_7e01, 0x7f80_0000, 0x7f80_0001,
    0x7ff0_0000, 0x7fff_ffff, 0x8000_0000, 0xffc0_1234, u32::MAX,
];

/// An instruction that the core knows, whose first byte is one of `tops`.
fn instruction(random: &mut fastrand::Rng, tops: &[u32], wave_size: u32) -> Vec<u32> {
    let top = tops[random.usize(..tops.len())];
    for _ in 0..1000 {
        let words = [top << 24 | random.u32(..1 << 24), random.u32(..), random.u32(..)];
        if let Some(known) = describe(Chip::by_name("gfx1100").unwrap(), wave_size, &words) {
            return words[..known.words].to_vec();
        }
    }
    Vec::new()
}

fn program(code: &[u8], wave_size: u32, baseline_simd: bool) -> Program {
    let mut program =
        Program::with(code, wave_size, Options { baseline_simd, strictest: false }).lds(4096).private(64);
    program.dispatch.descriptor.rsrc1.set_vgpr_blocks(63);
    program.rig.device.polls_left = 3;
    program
}

#[test]
fn random_words_never_panic() {
    let mut random = fastrand::Rng::with_seed(1);
    let tops = Vec::from_iter(0..256);
    // Small values make many accesses land inside local and private memory.
    let small_registers: String = (1..256).map(|n| format!("v_mov_b32 v{n}, {}\n", n % 60)).collect();
    let prologue = assemble(&small_registers, 32);
    let mut outcomes = std::collections::HashSet::new();
    for round in 0..4000 {
        let wave_size = 32 << (round % 2);
        let words: Vec<u32> = match round % 3 {
            0 => (0..16).map(|_| random.u32(..)).collect(),
            _ => (0..12).flat_map(|_| instruction(&mut random, &tops[round % 3 * 96..], wave_size)).collect(),
        };
        let mut program =
            program(&[&prologue[..prologue.len() - 4], words.as_bytes()].concat(), wave_size, false);
        outcomes.insert(program.run().err().as_ref().map(std::mem::discriminant::<Stop>));
    }
    assert!(outcomes.len() >= 4, "the programs were too much alike");
}

#[test]
fn baseline_and_wide_simd_agree() {
    const ROW_BYTES: usize = 64 * 4;
    let for_each_register = |line: fn(usize) -> String| {
        let lines: String =
            (1..256).map(|n| format!("{}\n v_add_nc_u32 v0, {ROW_BYTES}, v0\n", line(n))).collect();
        format!(
            "v_mbcnt_lo_u32_b32 v0, -1, 0\n v_mbcnt_hi_u32_b32 v0, -1, v0\n v_lshlrev_b32 v0, 2, v0\n{lines}"
        )
    };
    let loads = for_each_register(|n| format!("global_load_b32 v{n}, v0, s[0:1]"));
    let prologue =
        assemble(&format!("s_mov_b64 ttmp[0:1], s[0:1]\n s_mov_b32 m0, 0\n{loads} s_waitcnt 0"), 64);
    let stores = for_each_register(|n| format!("global_store_b32 v0, v{n}, ttmp[0:1]"));
    let epilogue = assemble(&format!("s_mov_b64 exec, -1\n{stores}"), 64);
    let tops: Vec<u32> =
        (2..0x7c).step_by(4).chain([0x7c, 0x7e, 0x7f, 0xcc, 0xd4, 0xd5, 0xd6, 0xd7].repeat(8)).collect();

    // Comparisons would otherwise soon leave no lane active.
    let most_lanes = assemble("s_mov_b64 exec, -16", 64);
    let most_lanes = vec![u32::from_le_bytes(*most_lanes.first_chunk().unwrap())];

    let mut random = fastrand::Rng::with_seed(2);
    let mut finished = 0;
    for _ in 0..300 {
        let words: Vec<u32> = (0..50)
            .flat_map(|_| [instruction(&mut random, &tops, 64), most_lanes.clone()].concat())
            .collect();
        let code = [&prologue[..prologue.len() - 4], words.as_bytes(), &epilogue, &[0; 512]].concat();
        let value = |_| if random.bool() { random.u32(..) } else { EDGES[random.usize(..EDGES.len())] };
        let values: Vec<u32> = (0..255 * 64).map(value).collect();
        let [baseline, wide] = [true, false].map(|baseline_simd| {
            let mut program = program(&code, 64, baseline_simd);
            program.dispatch.kernarg_address = program.rig.upload(&values);
            (program.run(), program.data(values.len()))
        });
        assert!(baseline == wide, "{words:08x?}");
        finished += usize::from(wide.0.is_ok());
    }
    assert!(finished > 200, "only {finished} programs ran to their end");
}
