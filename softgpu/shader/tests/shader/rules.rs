//! Each rule is broken on purpose, next to the nearest program that keeps it.

use std::assert_matches;

use softgpu_shader::{Access, Bus, Counts, Dispatch, Options, Rule, Stop};

use crate::assembly::{Program, STORE_V1, assemble};
use crate::rig::PAGE;

#[test]
fn local_memory_ends_where_the_packet_says() {
    for access in [
        "ds_store_b32 v1, v0",
        "ds_load_b32 v2, v1",
        "ds_add_u32 v1, v0",
        "s_mov_b64 s[2:3], src_shared_base\n v_mov_b32 v2, s3\n flat_store_b32 v[1:2], v0",
    ] {
        let program = || Program::new(&format!("v_lshlrev_b32 v1, 2, v0\n{access}"));
        program().lds(128).run().unwrap();
        program().lds(127).breaks(Rule::LdsOutOfRange);
    }
    assert_eq!(Program::new("s_nop 0\n ds_load_u8 v1, v0").breaks(Rule::LdsOutOfRange), 4);
}

#[test]
fn private_memory_ends_where_the_packet_says() {
    for access in [
        "scratch_store_b32 off, v0, off offset:16",
        "v_mov_b32 v1, 4\n s_mov_b32 s2, 8\n scratch_load_b64 v[2:3], v1, s2",
        "s_mov_b64 s[2:3], src_private_base\n v_mov_b32 v2, s3\n v_mov_b32 v1, 16\n flat_store_b32 v[1:2], v0",
    ] {
        Program::new(access).private(20).run().unwrap();
        Program::new(access).private(16).breaks(Rule::ScratchOutOfRange);
    }
}

#[test]
fn lanes_share_scratch_word_by_word() {
    let mut program = Program::wave64("scratch_store_b32 off, v0, off offset:4").items(128).private(8);
    program.run().unwrap();
    let expected: Vec<u32> =
        [[0; 64].into(), Vec::from_iter(0..64), [0; 64].into(), Vec::from_iter(64..128)].concat();
    assert_eq!(program.rig.download::<u32>(program.dispatch.scratch.base, 256), expected);
}

#[test]
fn prefetch_needs_mapped_code() {
    let ending_at = |offset: u64| Program::new(&format!("s_branch end\n .org {offset} - 4\n end:"));
    ending_at(PAGE - 384).run().unwrap();
    ending_at(PAGE - 380).breaks(Rule::PrefetchUnmapped);

    let prefetching = |bytes: u32| {
        let mut program = Program::new("");
        program.dispatch.descriptor.rsrc3 = (bytes / 128) << 4;
        program
    };
    prefetching(4096).run().unwrap();
    prefetching(4224).breaks(Rule::PrefetchUnmapped);
}

#[test]
fn a_load_needs_a_wait_before_its_registers_are_used() {
    let global = "global_load_b32 v1, v0, s[0:1]";
    let second = "global_load_b32 v2, v0, s[0:1]";
    let scalar = "s_load_b64 s[4:5], s[0:1]";
    let flat = "v_mov_b32 v2, s0\n v_mov_b32 v3, s1\n flat_load_b32 v1, v[2:3]";
    for (loads, enough, too_little, use_) in [
        (global, "vmcnt(0)", "lgkmcnt(0)", "v_mov_b32 v4, v1"),
        (global, "vmcnt(0)", "vmcnt(1)", "v_mov_b32 v1, 0"),
        (global, "vmcnt(0)", "vmcnt(1)", "ds_load_b32 v1, v0"),
        (&format!("{global}\n{second}"), "vmcnt(1)", "vmcnt(2)", "global_store_b32 v0, v1, s[0:1]"),
        (&format!("{global}\n global_store_b32 v0, v0, s[0:1]"), "vmcnt(0)", "vmcnt(1)", "v_mov_b32 v4, v1"),
        ("ds_load_b32 v1, v0\n ds_store_b32 v0, v0", "lgkmcnt(1)", "lgkmcnt(2)", "v_mov_b32 v4, v1"),
        // Scalar loads return in any order.
        (&format!("{scalar}\n s_load_b32 s6, s[0:1]"), "lgkmcnt(0)", "lgkmcnt(1)", "v_mov_b32 v4, s5"),
        (flat, "vmcnt(0)", "lgkmcnt(0)", "v_mov_b32 v4, v1"),
        ("s_sendmsg_rtn_b32 s4, sendmsg(MSG_RTN_GET_DOORBELL)", "lgkmcnt(0)", "vmcnt(0)", "s_mov_b32 s5, s4"),
    ] {
        let program =
            |wait| Program::new(&format!("{loads}\n s_waitcnt {wait}\n s_branch on\n on: {use_}")).lds(64);
        program(enough).run().unwrap();
        program(too_little).breaks(Rule::LoadOutstanding);
    }
}

#[test]
fn a_load_stays_outstanding_round_a_loop() {
    let source = "s_mov_b32 s2, 2
        again: v_mov_b32 v2, v1
        global_load_b32 v1, v0, s[0:1]
        s_sub_u32 s2, s2, 1
        s_cbranch_scc0 again";
    assert_eq!(Program::new(source).breaks(Rule::LoadOutstanding), 4);
}

#[test]
fn a_barrier_without_an_invalidate_leaves_the_cache_stale() {
    // Both waves load the word, the second then changes it, and both load it again.
    let program = |invalidate: &str, cache_policy: &str| {
        let source = format!(
            "v_mov_b32 v2, 0
            global_load_b32 v1, v2, s[0:1]
            s_waitcnt vmcnt(0)
            s_barrier
            v_cmpx_eq_u32 40, v0
            global_store_b32 v2, v0, s[0:1]
            s_mov_b32 exec_lo, -1
            s_waitcnt_vscnt null, 0
            s_barrier
            {invalidate}
            global_load_b32 v1, v2, s[0:1] {cache_policy}"
        );
        Program::with(&assemble(&source, 32), 32, Options { strictest: true, ..Options::default() }).items(64)
    };
    program("", "").breaks(Rule::StaleVectorCache);
    program("buffer_gl0_inv", "").run().unwrap();
    program("", "glc").run().unwrap();
    let mut on_one_unit = program("", "");
    on_one_unit.dispatch.descriptor.rsrc1.set_wgp_mode(false);
    on_one_unit.run().unwrap();
}

#[test]
fn atomics_need_a_link_that_carries_them() {
    let program = || Program::new("v_mov_b32 v1, 0\n global_atomic_add_u32 v1, v0, s[0:1]");
    assert_eq!(program().results()[0], (0..32).sum::<u32>());
    let mut without = program();
    without.rig.device.atomics = false;
    without.breaks(Rule::AtomicUnsupported);
}

#[test]
fn registers_end_where_the_descriptor_says() {
    for (inside, beyond) in [
        ("v_mov_b32 v31, 0", "v_mov_b32 v32, 0"),
        ("v_add_f64 v[0:1], v[30:31], 0", "v_add_f64 v[0:1], v[31:32], 0"),
        ("s_mov_b32 m0, 30\n v_movreld_b32 v1, 0", "s_mov_b32 m0, 31\n v_movreld_b32 v1, 0"),
    ] {
        Program::new(inside).run().unwrap();
        Program::new(beyond).breaks(Rule::RegisterOutOfRange);
    }
}

#[test]
fn an_impossible_dispatch_does_not_start() {
    let changes: [fn(&mut Dispatch); 7] = [
        |dispatch| dispatch.group_size = [33, 32, 1],
        |dispatch| dispatch.group_size = [32, 0, 1],
        |dispatch| dispatch.lds_size = 65537,
        |dispatch| dispatch.private_size = 4,
        |dispatch| dispatch.descriptor.entry_offset = 128,
        |dispatch| dispatch.descriptor.rsrc2.set_user_sgpr_count(1),
        |dispatch| dispatch.descriptor.kernarg_preload.set_length(1),
    ];
    for change in changes {
        let mut program = Program::new("");
        change(&mut program.dispatch);
        program.breaks(Rule::InvalidDispatch);
    }
}

#[test]
fn registers_start_in_the_documented_order() {
    let lanes: String = (0..20).map(|n| format!("v_writelane_b32 v1, s{n}, {n}\n")).collect();
    let mut program = Program::new(&format!("{lanes} s_mov_b64 s[0:1], s[8:9]\n{STORE_V1}")).private(10);
    let dispatch = &mut program.dispatch;
    dispatch.descriptor.properties = (dispatch.descriptor.properties.into_bits() | 0b101_1111).into();
    dispatch.descriptor.rsrc2 = dispatch
        .descriptor
        .rsrc2
        .with_user_sgpr_count(15)
        .with_workgroup_id_x(true)
        .with_workgroup_id_z(true);
    (dispatch.scratch.descriptor, dispatch.grid_size) = ([1, 2, 3, 4], [64, 3, 4]);
    (dispatch.packet_address, dispatch.queue_address, dispatch.dispatch_id) = (5, 6, 7);
    let [low, high] = [0, 32].map(|shift| (dispatch.kernarg_address >> shift) as u32);
    program.run().unwrap();
    let data = program.data(21);
    let poison = data[20];
    assert!(f32::from_bits(poison).is_nan());
    assert_eq!(data[..18], [1, 2, 3, 4, 5, 0, 6, 0, low, high, 7, 0, 12, poison, poison, 1, 3, poison]);
}

#[test]
fn nothing_survives_from_the_last_work_group() {
    for (read, write) in [
        ("v_mov_b32 v1, v9", "v_mov_b32 v9, 0"),
        ("v_mov_b32 v1, s9", "s_mov_b32 s9, 0"),
        ("v_mov_b32 v2, 0\n ds_load_b32 v1, v2\n s_waitcnt 0", "ds_store_b32 v2, v2"),
    ] {
        let mut program = Program::new(&format!("{read}{STORE_V1}{write}")).lds(4);
        program.run().unwrap();
        assert!(program.results().into_iter().all(|word| f32::from_bits(word).is_nan()), "{read}");
    }
}

#[test]
fn a_fault_names_the_first_bad_address() {
    let mut program = Program::new("v_mul_u32_u24 v1, 200, v0\n global_store_b32 v1, v0, s[0:1]");
    let address = program.dispatch.kernarg_address + 21 * 200;
    assert_eq!(
        program.run(),
        Err(Stop::PageFault { address, access: Access::Write, pc: program.entry() + 8 })
    );

    let mut program = Program::new("s_mov_b64 s[2:3], 64\n s_setpc_b64 s[2:3]");
    assert_eq!(program.run(), Err(Stop::PageFault { address: 64, access: Access::Execute, pc: 64 }));
}

#[test]
fn an_unknown_instruction_is_an_error() {
    let mut program = Program::new("s_nop 0\n exp mrt0 v0, v0, v0, v0");
    let stop = program.run().unwrap_err();
    assert_matches!(&stop, Stop::Unsupported { pc, words, .. } if *pc == program.entry() + 4 && words.len() == 2);
}

#[test]
fn code_stays_stale_until_the_cache_is_invalidated() {
    let storing = |value| assemble(&format!("v_mov_b32 v1, {value}{STORE_V1}"), 32);
    let mut program = Program::with(&storing(1), 32, Options::default());
    program.run().unwrap();
    program.rig.device.write(program.entry(), &storing(2)).unwrap();
    program.run().unwrap();
    assert_eq!(program.data(1), [1]);
    program.rig.code.invalidate();
    assert_eq!(program.results()[0], 2);
}

#[test]
fn counts_leave_out_waits_and_follow_the_active_lanes() {
    let mut program = Program::new(
        "v_mov_b32 v1, 0
        s_waitcnt 0
        s_nop 3
        s_delay_alu instid0(VALU_DEP_1)
        buffer_gl0_inv
        s_mov_b32 exec_lo, 7
        v_dual_mov_b32 v1, 0 :: v_dual_mov_b32 v2, 0",
    );
    program.run().unwrap();
    assert_eq!(
        program.rig.executor.take_counts(),
        Counts {
            wave_instructions: 4,
            by_class: [1, 2, 0, 0, 0, 0, 0, 1],
            lane_instructions: 2 * 32 + 2 * 3,
            ..Counts::default()
        }
    );
    assert_eq!(program.rig.device.cache_ops, [softgpu_shader::CacheOp::InvalidateVectorL0]);
}

#[test]
fn the_cycle_counter_wraps_at_twenty_bits_and_the_steady_one_does_not() {
    let mut program = Program::new(&format!(
        "s_getreg_b32 s4, hwreg(HW_REG_SHADER_CYCLES)
        s_getreg_b32 s5, hwreg(HW_REG_SHADER_CYCLES)
        s_sendmsg_rtn_b64 s[6:7], sendmsg(MSG_RTN_GET_REALTIME)
        s_waitcnt lgkmcnt(0)
        {}{STORE_V1}",
        (0..4).map(|n| format!("v_writelane_b32 v1, s{}, {n}\n", n + 4)).collect::<String>()
    ));
    program.rig.device.cycles = (5 << 32) - 2;
    assert_eq!(program.results()[..4], [0xf_ffff, 0, 1, 5]);
}

#[test]
fn a_spinning_wave_lets_the_others_run_and_can_be_killed() {
    let spin = "v_mov_b32 v2, 0
        v_cmp_gt_u32 vcc_lo, 32, v0
        s_cbranch_vccz release
        spin: global_load_b32 v1, v2, s[0:1] glc
        s_waitcnt vmcnt(0)
        v_cmp_eq_u32 vcc_lo, 0, v1
        s_cbranch_vccnz spin
        release: global_store_b32 v2, v0, s[0:1]";
    Program::new(spin).items(64).run().unwrap();
    let mut alone = Program::new(spin);
    alone.rig.device.polls_left = 10;
    assert_eq!(alone.run(), Err(Stop::Killed));
}
