//! Traps and exceptions, with and without a second-level handler.

use std::assert_matches;

use softgpu_shader::{Stop, TrapHandler};
use testkit::DeviceCode;

use crate::assembly::{Program, STORE_V1, assemble};
use crate::rig::{DOORBELL, Rig};

const OUTSIDE_APERTURES: &str = "v_mov_b32 v1, 0\n v_mov_b32 v2, 0x30000\n flat_store_b32 v[1:2], v0";
const MISALIGNED_ATOMIC: &str = "v_mov_b32 v1, 2\n global_atomic_add_u32 v1, v0, s[0:1]";

fn with_handler(source: &str, handler: &[u8]) -> Program {
    let mut program = Program::new(source);
    program.dispatch.trap_handler = Some(TrapHandler { code: program.rig.device.map(handler), data: 0 });
    program
}

#[test]
fn without_a_handler_traps_are_stepped_over_and_exceptions_halt_silently() {
    assert_eq!(Program::new(&format!("s_trap 1\n v_mov_b32 v1, 9{STORE_V1}")).results(), [9; 32]);
    for source in ["s_code_end", ".long 0", ".long -1", OUTSIDE_APERTURES, MISALIGNED_ATOMIC] {
        let mut program = Program::new(source);
        assert_matches!(program.run(), Err(Stop::Halted { .. }), "{source}");
        assert!(program.rig.device.interrupts.is_empty());
    }
}

#[test]
fn a_handler_sees_the_trap_and_can_resume_the_wave() {
    let handler = "v_writelane_b32 v1, ttmp0, 0
        v_writelane_b32 v1, ttmp1, 1
        v_writelane_b32 v1, ttmp14, 2
        s_add_u32 ttmp0, ttmp0, 4
        s_setreg_b32 hwreg(HW_REG_STATUS), ttmp12
        s_rfe_b64 ttmp[0:1]";
    let source = format!(
        "s_cmp_eq_u32 0, 0\n s_trap 9\n s_cselect_b32 s2, 5, 6\n v_writelane_b32 v1, s2, 3{STORE_V1}"
    );
    let mut program = with_handler(&source, &assemble(handler, 32));
    program.dispatch.trap_handler.as_mut().unwrap().data = 0x1234;
    let pc = program.entry() + 4;
    assert_eq!(program.results()[..4], [pc as u32, (pc >> 32) as u32 | 9 << 16, 0x1234, 5]);
}

#[test]
fn the_drivers_handler_reports_each_cause_and_halts() {
    let handler = include_bytes!("../../../../hsa-queue/device/trap_gfx1100.bin");
    // The kernel's EC_QUEUE_WAVE_* codes.
    for (source, code) in [("s_trap 1", 2), ("s_code_end", 4), (OUTSIDE_APERTURES, 6)] {
        let mut program = with_handler(source, handler);
        assert_matches!(program.run(), Err(Stop::Halted { .. }), "{source}");
        assert_eq!(program.rig.device.interrupts, [DOORBELL | 1 << (10 + code - 1)], "{source}");
    }
}

#[test]
fn a_wave_can_halt_behind_a_message() {
    for (message, interrupts) in [("0", &[][..]), ("sendmsg(MSG_INTERRUPT)", &[7])] {
        let mut program = Program::new(&format!("s_mov_b32 m0, 7\n s_sendmsghalt {message}"));
        assert_matches!(program.run(), Err(Stop::Halted { .. }));
        assert_eq!(program.rig.device.interrupts, interrupts);
    }
}

#[test]
fn privileged_waves_ignore_the_abort_trap() {
    let handler = assemble("s_mov_b32 m0, 1\n s_sendmsg sendmsg(MSG_INTERRUPT)", 32);
    for (chip, interrupts) in [("gfx1100", 0), ("gfx1151", 1)] {
        let mut program = with_handler("s_trap 2", &handler);
        program.rig.code = softgpu_shader::CodeCache::new(gfx_chip::Chip::by_name(chip).unwrap());
        program.run().unwrap();
        assert_eq!(program.rig.device.interrupts.len(), interrupts, "{chip}");
    }
}

#[test]
fn llvms_own_abort_sequence_reports_and_halts() {
    let mut rig = Rig::new("gfx1100", Default::default());
    let file =
        DeviceCode::opencl("kernel void k() { if (get_local_id(0) == 40) __builtin_trap(); barrier(0); }");
    let dispatch = rig.dispatch(&file.build("gfx1100"), [64, 1, 1], [64, 1, 1], &[]);
    assert_matches!(rig.run(&dispatch), Err(Stop::Halted { .. }));
    assert_eq!(rig.device.interrupts, [DOORBELL | 1 << 10]);
}
