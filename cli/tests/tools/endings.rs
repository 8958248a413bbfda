//! OpenCL programs that end, or are interrupted, with work in flight.

use std::process::Command;

use testkit::icd;

use crate::{barecl, finish};

const SOURCE: &str = concat!(
    include_str!("../../../cl-icd/tests/icd/programs/prelude.h"),
    "#line 1\n",
    include_str!("endings.c")
);

/// A case with the GPU in its own process, and with the GPU behind `/dev/kfd`, where signals interrupt ioctls.
fn both_ways(case: &str) -> [Command; 2] {
    let program = testkit::host_program(SOURCE, &["-lOpenCL", "-lpthread"]);
    [("gfx1100", "profile --"), ("", "sim --")].map(|(gpus, line)| {
        let mut command = barecl(".", gpus, line);
        command.arg(&program).arg(case).env("OCL_ICD_VENDORS", icd());
        command
    })
}

#[test]
fn exit_and_ctrl_c_end_the_process_and_a_handler_costs_no_result() {
    for (case, status) in [("exits", 7), ("is_interrupted", 128 + 2), ("handles_interruptions", 0)] {
        for mut command in both_ways(case) {
            let ran = finish(&mut command);
            assert!(
                ran.status == status && !ran.stderr.lines().any(|line| line.starts_with("software GPU:")),
                "{command:?}: {ran:#?}"
            );
        }
    }
}

#[test]
fn the_environment_gives_opencls_waits_a_deadline() {
    for mut command in both_ways("waits_too_long") {
        finish(command.env("BARECL_WAIT_LIMIT", "1.5"))
            .assert_says(0, &["longer than its limit", r#"in flight: "k""#]);
    }
    for limit in ["0", "-1", "soon", "inf", "nan"] {
        finish(barecl(".", "gfx1100", "info").env("BARECL_WAIT_LIMIT", limit))
            .assert_says(1, &["BARECL_WAIT_LIMIT", "not a positive number of seconds"]);
    }
}
