//! Instructions that compiled expressions do not reach, against the manual's definitions.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::thread;

use softgpu_shader::{Access, Bus};
use testkit::DeviceCode;
use zerocopy::IntoBytes;

use crate::assembly::{Program, STORE_V1};
use crate::kernels::{in_settings, random_words};

/// What `v1` holds before the code under test.
const OLD: u32 = 0xaaaa_bbbb;

/// Runs `source` in a wave of 64 whose first 128 words of data count up in bytes from `0x80`, and checks `v1`.
#[track_caller]
fn check(source: &str, expected: impl Fn(u32) -> u32) {
    let source = format!("v_mov_b32 v1, {OLD}\n{source}\n s_waitcnt 0\n s_mov_b64 exec, -1{STORE_V1}");
    let mut program = Program::wave64(&source).lds(1024);
    let bytes: Vec<u8> = (0x80..0x280).map(|n| n as u8).collect();
    program.rig.device.write(program.dispatch.kernarg_address, &bytes).unwrap();
    assert_eq!(program.results(), (0..64).map(expected).collect::<Vec<_>>(), "{source}");
}

fn data_word(offset: u32) -> u32 {
    u32::from_le_bytes([0, 1, 2, 3].map(|n| (0x80 + offset + n) as u8))
}

#[test]
fn dpp_reads_neighbouring_lanes() {
    check("v_mov_b32 v1, v0 quad_perm:[3,3,0,1]", |lane| lane & !3 | [3, 3, 0, 1][lane as usize % 4]);
    check("v_mov_b32 v1, v0 row_shl:3", |lane| if lane % 16 < 13 { lane + 3 } else { OLD });
    check("v_mov_b32 v1, v0 row_shr:2 bound_ctrl:1", |lane| if lane % 16 >= 2 { lane - 2 } else { 0 });
    check("v_mov_b32 v1, v0 row_ror:1", |lane| lane & !15 | ((lane + 15) % 16));
    check("v_mov_b32 v1, v0 row_half_mirror", |lane| lane & !7 | (7 - lane % 8));
    check("v_add3_u32 v1, v0, v0, 1 row_xmask:5", |lane| (lane ^ 5) + lane + 1);
    check("v_mov_b32 v1, v0 row_share:9 row_mask:6 bank_mask:8", |lane| match lane {
        28..32 | 44..48 => lane & !15 | 9,
        _ => OLD,
    });
    check("v_mov_b32 v1, v0 dpp8:[1,2,3,4,5,6,7,0]", |lane| lane & !7 | ((lane + 1) % 8));
    let last_of_row = "s_mov_b64 exec, 1\n v_mov_b32 v1, v0 row_mirror";
    check(last_of_row, |_| OLD);
    check(&format!("{last_of_row} fi:1"), |lane| if lane == 0 { 15 } else { OLD });
}

#[test]
fn permutes_move_values_across_the_wave() {
    let reversed = "s_mov_b32 s4, 0x89abcdef\n s_mov_b32 s5, 0x01234567\n";
    check(&format!("{reversed} v_permlane16_b32 v1, v0, s4, s5"), |lane| lane ^ 15);
    check(&format!("{reversed} v_permlanex16_b32 v1, v0, s4, s5"), |lane| lane ^ 31);
    check("v_permlane64_b32 v1, v0", |lane| lane ^ 32);
    let next = |lane: u32, by: u32| lane & 32 | ((lane + by) % 32);
    check("v_lshlrev_b32 v2, 2, v0\n ds_bpermute_b32 v1, v2, v0 offset:4", |lane| next(lane, 1));
    check("v_lshlrev_b32 v2, 2, v0\n ds_permute_b32 v1, v2, v0 offset:4", |lane| next(lane, 31));
    check("ds_swizzle_b32 v1, v0 offset:swizzle(SWAP, 8)", |lane| lane ^ 8);
    check("ds_swizzle_b32 v1, v0 offset:swizzle(BROADCAST, 4, 2)", |lane| lane & !3 | 2);
    check("ds_swizzle_b32 v1, v0 offset:swizzle(ROTATE, 0, 3)", |lane| next(lane, 3));
    check("s_bfm_b64 exec, 3, 40\n v_readfirstlane_b32 s4, v0\n v_writelane_b32 v1, s4, 33", |lane| {
        if lane == 33 { 40 } else { OLD }
    });
    check("v_mov_b32 v7, v0\n s_mov_b32 m0, 5\n v_movrels_b32 v1, v2", |lane| lane);
    check("v_mov_b32 v2, v0\n v_swap_b32 v1, v2\n v_add_nc_u32 v1, v1, v2", |lane| OLD + lane);
}

#[test]
fn narrow_loads_extend_and_keep_the_other_half() {
    let load = |name: &str| format!("global_load_{name} v1, v0, s[0:1]");
    check(&load("u8"), |lane| 0x80 + lane);
    check(&load("i16"), |lane| data_word(lane) | 0xffff_0000);
    check(&load("d16_i8"), |lane| 0xaaaa_ff80 + lane);
    check(&load("d16_hi_b16"), |lane| data_word(lane) << 16 | 0xbbbb);
    check("ds_store_b8_d16_hi v0, v1\n ds_load_u8_d16 v1, v0", |_| 0xaaaa_00aa);
    check("global_load_addtid_b32 v1, s[0:1] offset:8", |lane| data_word(4 * lane + 8));
}

#[test]
fn a_paired_load_may_overwrite_its_address() {
    let source = "v_lshlrev_b32 v2, 2, v0
        ds_store_2addr_stride64_b32 v2, v1, v0 offset1:1
        ds_load_2addr_b32 v[2:3], v2 offset1:64
        s_waitcnt lgkmcnt(0)
        v_add_nc_u32 v1, v2, v3";
    check(source, |lane| OLD + lane);
}

#[test]
fn buffers_check_their_bounds() {
    let buffer = |stride: u32, records: u32, bounds_check: u32| {
        format!(
            "s_mov_b32 s4, s0\n s_or_b32 s5, s1, {stride} << 16\n s_mov_b32 s6, {records}\n s_mov_b32 s7, {bounds_check} << 28\n"
        )
    };
    let raw = buffer(0, 100, 3) + "v_lshlrev_b32 v2, 2, v0\n";
    let up_to = |last: u32, offset: u32, step: u32| {
        move |lane| if lane <= last { data_word(offset + step * lane) } else { 0 }
    };
    check(
        &format!(
            "{raw} buffer_load_b64 v[3:4], v2, s[4:7], 0 offen offset:8\n s_waitcnt 0\n v_mov_b32 v1, v4"
        ),
        up_to(21, 12, 4),
    );
    check(&(buffer(12, 10, 0) + "buffer_load_b32 v1, v0, s[4:7], 16 idxen offset:4"), up_to(9, 20, 12));
    check(
        &format!("{raw} buffer_store_b32 v0, v2, s[4:7], 0 offen\n global_load_b32 v1, v2, s[0:1]"),
        |lane| {
            if lane < 25 { lane } else { data_word(4 * lane) }
        },
    );
    check(
        &format!("{raw} s_buffer_load_b64 s[8:9], s[4:7], 96\n s_waitcnt 0\n v_add_nc_u32 v1, s8, s9"),
        |_| data_word(96),
    );
}

#[test]
fn atomics_return_the_old_value_lane_by_lane() {
    type Change = fn(u32, u32) -> u32;
    let operations: [(&str, Change); 8] = [
        ("add_u32", u32::wrapping_add),
        ("sub_u32", u32::wrapping_sub),
        ("min_i32", |old, new| (old as i32).min(new as i32) as u32),
        ("min_u32", u32::min),
        ("xor_b32", |old, new| old ^ new),
        ("inc_u32", |old, limit| if old >= limit { 0 } else { old + 1 }),
        ("dec_u32", |old, limit| if old == 0 || old > limit { limit } else { old - 1 }),
        ("max_f32", |old, new| f32::from_bits(old).max(f32::from_bits(new)).to_bits()),
    ];
    for (name, change) in operations {
        let old = |lane| (0..lane).fold(data_word(0), change);
        check(&format!("v_mov_b32 v2, 0\n global_atomic_{name} v1, v2, v0, s[0:1] glc"), old);
        let local = name.replace('_', "_rtn_");
        check(
            &format!(
                "v_mov_b32 v2, 0\n v_mov_b32 v3, {}\n ds_store_b32 v2, v3\n ds_{local} v1, v2, v0",
                data_word(0)
            ),
            old,
        );
    }
    let first_wins = |lane| if lane == 0 { data_word(0) } else { 7 };
    let operands = format!("v_mov_b32 v2, 0\n v_add_nc_u32 v3, 7, v0\n v_mov_b32 v4, {}\n", data_word(0));
    check(&format!("{operands} global_atomic_cmpswap_b32 v1, v2, v[3:4], s[0:1] glc"), first_wins);
    check(&format!("{operands} ds_store_b32 v2, v4\n ds_cmpstore_rtn_b32 v1, v2, v3, v4"), first_wins);
}

#[test]
fn the_mode_register_governs_rounding_and_subnormals() {
    let one = 1f32.to_bits();
    for (mode, above, below) in [(0, one, one), (1, one + 1, one), (2, one, one - 1), (3, one, one - 1)] {
        check(&format!("s_round_mode {mode}\n v_add_f32_e64 v1, 1.0, 1"), |_| above);
        check(
            &format!("s_setreg_imm32_b32 hwreg(HW_REG_MODE, 0, 2), {mode}\n v_sub_f32_e64 v1, 1.0, 1"),
            |_| below,
        );
    }
    for (mode, from_subnormal, to_subnormal) in
        [(0, 0, 0), (1, 0x80_0000, 0), (2, 0, 0x40_0000), (3, 0x80_0000, 0x40_0000)]
    {
        check(&format!("s_denorm_mode {mode}\n v_mul_f32_e64 v1, 0x400000, 2.0"), |_| from_subnormal);
        check(&format!("s_denorm_mode {mode}\n v_mul_f32_e64 v1, 0x800000, 0.5"), |_| to_subnormal);
    }
    let scaled = "v_add_f32_e64 v1, 1.0, -|0.5| mul:4";
    check(scaled, |_| 0.5f32.to_bits());
    check(&format!("s_setreg_imm32_b32 hwreg(HW_REG_MODE), 0\n{scaled}"), |_| 2f32.to_bits());
    check("v_mul_f32_e64 v1, 0x7f800000, 0 clamp", |_| 0);
}

#[test]
fn both_halves_of_a_dual_instruction_read_before_either_writes() {
    let source = format!(
        "v_mov_b32 v1, 1\n v_mov_b32 v2, 2\n v_dual_mov_b32 v2, v1 :: v_dual_mov_b32 v1, v2{STORE_V1}"
    );
    assert_eq!(Program::new(&source).results(), [2; 32]);
}

#[test]
fn a_wave_multiplies_matrices() {
    let source = "typedef int I4 __attribute__((ext_vector_type(4)));
        typedef int I8 __attribute__((ext_vector_type(8)));
        kernel void k(global int *c, global I4 *a, global I4 *b) {
            uint lane = get_local_id(0), n = lane % 16;
        #if __has_builtin(__builtin_amdgcn_wmma_i32_16x16x16_iu8_w32)
            I8 sums = __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32(true, a[n], false, b[n], (I8)5, false);
            if (lane < 32) for (int r = 0; r < 8; r++) c[32 * r + lane] = sums[r];
        #else
            I4 sums = __builtin_amdgcn_wmma_i32_16x16x16_iu8_w64(true, a[n], false, b[n], (I4)5, false);
            for (int r = 0; r < 4; r++) c[64 * r + lane] = sums[r];
        #endif
        }";
    let words = random_words(128);
    let (a, b) = words.as_bytes().split_at(256);
    let element = |n: usize| {
        5 + (0..16).map(|k| i32::from(a[n / 16 * 16 + k] as i8) * i32::from(b[n % 16 * 16 + k])).sum::<i32>()
    };
    in_settings(
        |chip| chip.starts_with("gfx11"),
        DeviceCode::opencl(source),
        |rig, file| {
            let arguments = [rig.upload(&[0; 256]), rig.upload(a), rig.upload(b)];
            let dispatch = rig.dispatch(file, [64, 1, 1], [64, 1, 1], &arguments);
            rig.run(&dispatch).unwrap();
            assert_eq!(rig.download::<i32>(arguments[0], 256), (0..256).map(element).collect::<Vec<_>>());
        },
    );
}

#[test]
fn a_pair_of_words_is_never_torn() {
    // Both sides keep writing pairs of equal words, and look for a pair that differs.
    let mut program = Program::new(&format!(
        "v_dual_mov_b32 v1, 0 :: v_dual_mov_b32 v2, 0
        s_mov_b32 s2, 1000000
        again: v_dual_mov_b32 v4, s2 :: v_dual_mov_b32 v5, s2
        global_store_b64 v2, v[4:5], s[0:1] offset:1024
        global_load_b64 v[4:5], v2, s[0:1] offset:1024 glc
        s_waitcnt vmcnt(0)
        v_xor_b32 v4, v4, v5
        v_or_b32 v1, v1, v4
        s_sub_u32 s2, s2, 1
        s_cbranch_scc0 again{STORE_V1}"
    ));
    let page = program.rig.device.translate(program.dispatch.kernarg_address, Access::Atomic).unwrap();
    // SAFETY: the page is aligned cells, and outlives the thread.
    let pair = unsafe { AtomicU64::from_ptr(page.host.unwrap().as_ptr().add(1024).cast()) };
    let done = AtomicBool::new(false);
    thread::scope(|scope| {
        scope.spawn(|| {
            while !done.load(Relaxed) {
                let seen = pair.swap(u64::MAX, Relaxed);
                assert_eq!(seen >> 32, seen & 0xffff_ffff);
            }
        });
        let outcome = program.run();
        done.store(true, Relaxed);
        outcome.unwrap();
    });
    assert_eq!(program.data(32), [0; 32]);
}
