//! The self-test passes on a sound GPU, and says where another fails.

use std::{fs, path::Path};

use crate::{BARECL, barecl, finish};

fn results(gpu: &serde_json::Value) -> Vec<&str> {
    gpu["checks"].as_array().unwrap().iter().map(|check| check["result"].as_str().unwrap()).collect()
}

#[test]
fn its_kernels_are_current() {
    let (folder, device) =
        (tempfile::tempdir().unwrap(), Path::new(env!("CARGO_MANIFEST_DIR")).join("device"));
    let (line, built) = (
        format!("build selftest.cl --target {} -o", testkit::TARGETS.join(",")),
        folder.path().join("built"),
    );
    finish(barecl(&device, "", &line).arg(&built)).assert_says(0, &[]);
    testkit::assert_current(device.join("selftest.hsaco"), &fs::read(built).unwrap());
}

#[test]
fn every_kind_of_chip_passes_with_no_compiler() {
    let gpus = testkit::ONE_OF_EACH_KIND.join(",");
    let report =
        finish(barecl(".", &gpus, "selftest --json --timeout 200").env("BARECL_CLANG", "/nonexistent"))
            .json();
    assert_eq!(report["gpus"].as_array().unwrap().len(), testkit::ONE_OF_EACH_KIND.len());
    for gpu in report["gpus"].as_array().unwrap() {
        let mut expected = ["passed"; 9];
        expected[5] = if gpu["chip"] == "gfx942" { "skipped" } else { "passed" };
        assert_eq!(results(gpu), expected, "{gpu:#}");
    }
}

#[test]
fn the_report_says_when_the_gpu_behind_the_device_file_is_software() {
    let ran = finish(barecl(".", "", "sim --gpu gfx1103 --").args([BARECL, "selftest", "--timeout", "200"]));
    ran.assert_says(
        0,
        &["[3/9] gfx1103: launch", "These are software GPUs", "in VRAM", "No check failed.\n```"],
    );
}

#[test]
fn a_stall_meets_its_deadline_and_a_wrong_counter_rate_is_found() {
    let ran = finish(&mut barecl(".", "gfx1100+stall-after=0", "selftest --json --timeout 5"));
    assert_eq!(
        (ran.status, &results(&ran.json()["gpus"][0])[..4]),
        (1, &["passed", "passed", "FAILED", "not run"][..])
    );
    let ran = finish(&mut barecl(".", "gfx1100+drift=50000", "selftest --timeout 200"));
    ran.assert_says(1, &["timers          FAILED   the steady counter runs at 10", "Some checks FAILED"]);
}
