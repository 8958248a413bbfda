//! Unmodified ROCr and HIP compute right results, and break no rule.

use crate::run::{Run, amd_machines, hip_program, kernels, rocr_program, sim};

const PROFILES: &[&str] = &[
    "gfx1100+linux=6.1+no-sdma",
    "gfx900+linux=6.12+large-bar",
    "gfx90a+large-bar",
    "gfx942+large-bar",
    "gfx1010+linux=6.12-late+no-atomics+strict-caches",
    "gfx1030+no-svm+hostile+no-lost-interrupts",
    "gfx1201",
    "gfx1151+linux=6.12+carve-out+no-mmio",
    "gfx1100+large-bar,gfx1100+large-bar+cpus=2",
];

/// The programs check their own results. This checks that the runtime's own shaders and SDMA had a part.
fn check(run: Run, gpu: &str, own_launches: u64) {
    let run = run.assert_right();
    assert!(run.count("dispatches") >= own_launches + 12, "{gpu}: {}", run.stats);
    assert_eq!(run.count("sdma_copies") == 0, gpu.contains("no-sdma"), "{gpu}: {}", run.stats);
    let scratch = |packet: &serde_json::Value| packet["packet"]["private_segment_size"].as_u64() > Some(0);
    assert!(run.record["packets"].as_array().unwrap().iter().any(scratch), "{gpu}");
}

#[test]
fn rocr_computes_right_results() {
    let Some(rocm) = testkit::rocm() else { return };
    for gpu in &amd_machines(PROFILES) {
        check(sim(gpu, &[&rocr_program(&rocm), &kernels(gpu), &"all"]), gpu, 71);
    }
}

#[test]
fn hip_computes_right_results() {
    let Some(rocm) = testkit::rocm() else { return };
    for gpu in &amd_machines(PROFILES) {
        check(sim(gpu, &[&hip_program(&rocm), &kernels(gpu), &"all"]), gpu, 23);
    }
}

/// The trap goes through ROCr's own trap handler.
#[test]
fn rocr_understands_faults_traps_and_refused_packets() {
    let Some(rocm) = testkit::rocm() else { return };
    for (gpu, case, status, message) in [
        ("gfx1100", "wild-store", 4, "memory fault at 0x123456000"),
        ("gfx1100", "trap", 3, "HSA_STATUS_ERROR_EXCEPTION"),
        ("gfx1150", "trap", 3, "HSA_STATUS_ERROR_EXCEPTION"),
        ("gfx900", "trap", 3, "HSA_STATUS_ERROR_EXCEPTION"),
        ("gfx942", "trap", 3, "HSA_STATUS_ERROR_EXCEPTION"),
        ("gfx1010", "trap", 3, "HSA_STATUS_ERROR_EXCEPTION"),
        ("gfx1201", "trap", 3, "HSA_STATUS_ERROR_EXCEPTION"),
        ("gfx1100", "bad-group", 3, "HSA_STATUS_ERROR_INVALID_ARGUMENT"),
        ("gfx1100+linux=6.1", "bad-group", 3, "HSA_STATUS_ERROR_INVALID_ARGUMENT"),
    ] {
        let run = sim(gpu, &[&rocr_program(&rocm), &kernels(gpu), &case]);
        assert!(run.status == status && run.stderr.contains(message), "{case}: {}", run.stderr);
    }
}
