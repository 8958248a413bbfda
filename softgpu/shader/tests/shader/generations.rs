//! Instructions and modifiers whose meaning differs between generations, against each one's manual.

use softgpu_shader::Bus;
use testkit::ONE_OF_EACH_KIND;

use crate::assembly::Program;

/// What `v1` holds before the code under test.
const OLD: u32 = 0xaaaa_bbbb;

/// Runs `source` in a wave of 64 whose data counts up in words from 1000, and checks `v1`.
#[track_caller]
fn check(chip: &str, source: &str, expected: impl Fn(u32) -> u32) {
    let source = format!(
        "v_mov_b32 v1, {OLD}\n{source}\n s_waitcnt 0\n s_mov_b64 exec, -1
        v_lshlrev_b32 v9, 2, v0\n global_store_dword v9, v1, s[0:1]"
    );
    let mut program = Program::on(chip, &source).lds(64);
    let words: Vec<u8> = (1000..1128_u32).flat_map(u32::to_le_bytes).collect();
    program.rig.device.write(program.dispatch.kernarg_address, &words).unwrap();
    assert_eq!(program.results(), (0..64).map(expected).collect::<Vec<_>>(), "{chip}: {source}");
}

#[test]
fn gfx9_moves_data_across_the_whole_wave() {
    let moved = |control: &str, expected: fn(u32) -> u32| {
        check("gfx900", &format!("v_mov_b32_dpp v1, v0 {control}"), expected)
    };
    moved("wave_shl:1", |lane| if lane < 63 { lane + 1 } else { OLD });
    moved("wave_shl:1 bound_ctrl:1", |lane| (lane + 1) % 64);
    moved("wave_shr:1", |lane| if lane > 0 { lane - 1 } else { OLD });
    moved("wave_rol:1", |lane| (lane + 1) % 64);
    moved("wave_ror:1", |lane| (lane + 63) % 64);
    moved("row_bcast:15 row_mask:0xa", |lane| [OLD, 15, OLD, 47][lane as usize / 16]);
    moved("row_bcast:31 bank_mask:0x1", |lane| if lane >= 32 && lane % 16 < 4 { 31 } else { OLD });
}

#[test]
fn a_permute_crosses_the_middle_of_a_wave_only_on_gfx9_and_gfx12() {
    let source = "v_mov_b32 v2, 4 * 40\n ds_bpermute_b32 v1, v2, v0";
    for (chip, from_low_half) in [("gfx906", 40), ("gfx1030", 8), ("gfx1100", 8), ("gfx1201", 40)] {
        check(chip, source, |lane| if lane < 32 { from_low_half } else { 40 });
    }
}

#[test]
fn sub_dword_addressing_selects_extends_and_preserves() {
    for chip in ["gfx900", "gfx1030"] {
        let moved = |selection: &str, expected: u32| {
            check(chip, &format!("v_mov_b32 v2, 0x12f45678\n v_mov_b32_sdwa v1, {selection}"), |_| expected)
        };
        moved("v2 src0_sel:BYTE_2", 0xf4);
        moved("sext(v2) src0_sel:BYTE_2", 0xffff_fff4);
        moved("v2 dst_sel:BYTE_1 dst_unused:UNUSED_PRESERVE", 0xaaaa_78bb);
        moved("v2 dst_sel:WORD_1 dst_unused:UNUSED_PAD", 0x5678_0000);
        moved("v2 dst_sel:BYTE_1 dst_unused:UNUSED_SEXT src0_sel:BYTE_2", 0xffff_f400);
    }
}

/// The programs run in IEEE mode with subnormals, where earlier chips ignore the scale.
#[test]
fn only_gfx12_scales_results_in_every_mode() {
    for chip in ONE_OF_EACH_KIND {
        let expected: f32 = if chip == "gfx1201" { 6.0 } else { 1.5 };
        check(chip, "v_add_f32_e64 v1, 1.0, 0.5 mul:4", |_| expected.to_bits());
    }
    check("gfx1201", "v_mul_f32_e64 v1, -1.0, 0 mul:2", |_| 0);
}

#[test]
fn a_raw_buffers_scalar_offset_counts_against_its_size_from_gfx10_on() {
    for (chip, word3, lanes_inside) in [("gfx90a", 0x2_7000, 10), ("gfx1030", 0x3101_6000, 6)] {
        let source = format!(
            "s_mov_b64 s[4:5], s[0:1]\n s_mov_b32 s6, 40\n s_mov_b32 s7, {word3}
            v_lshlrev_b32 v2, 2, v0\n buffer_load_dword v1, v2, s[4:7], 16 offen"
        );
        check(chip, &source, |lane| if lane < lanes_inside { 1004 + lane } else { 0 });
    }
}

#[test]
fn append_and_consume_count_active_lanes_and_give_all_the_old_value() {
    let source = "v_mov_b32 v2, 12\n v_mov_b32 v3, 100\n ds_write_b32 v2, v3\n s_mov_b32 m0, 8
        s_mov_b64 exec, 0xf0\n ds_append v1 offset:4
        s_mov_b32 exec_lo, 0\n s_mov_b32 exec_hi, 7\n s_waitcnt 0\n ds_consume v1 offset:4
        s_mov_b64 exec, 1\n s_waitcnt 0\n ds_read_b32 v1, v2";
    for chip in ONE_OF_EACH_KIND {
        check(chip, source, |lane| match lane {
            0 => 101,
            4..8 => 100,
            32..35 => 104,
            _ => OLD,
        });
    }
}

#[test]
fn a_masked_quad_difference_slides_over_four_windows() {
    // The bytes 10, 20, 30 and so on against 1, 0, 2 and 50, of which the zero is left out.
    for (word, expected) in [(0, 9 + 28 + 10), (1, 19 + 38), (2, 29 + 48 + 10), (3, 39 + 58 + 20)] {
        let source = format!(
            "v_mov_b32 v2, 0x281e140a\n v_mov_b32 v3, 0x50463c32\n v_mov_b32 v8, 0x32020001
            .irp n, 4, 5, 6, 7\n v_mov_b32 v\\n, 1000 * \\n\n .endr
            v_mqsad_u32_u8 v[12:15], v[2:3], v8, v[4:7]\n v_mov_b32 v1, v{}",
            12 + word
        );
        ["gfx900", "gfx1201"]
            .into_iter()
            .for_each(|chip| check(chip, &source, |_| 1000 * (4 + word) + expected));
    }
}
