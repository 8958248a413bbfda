//! Each diagnosis, with its fault behind `/dev/kfd`.

use std::fs;
use std::process::Command;

use crate::{BARECL, barecl, finish};

fn doctor(gpus: &str) -> Command {
    let mut command = barecl(".", "", &format!("sim --gpu {gpus} --"));
    command.args([BARECL, "doctor"]).env_remove("OCL_ICD_FILENAMES").env("OCL_ICD_VENDORS", "/nonexistent");
    command
}

#[test]
fn each_fault_of_the_machine_is_named_with_its_fix() {
    const CONTAINER: &str = "Fix: start the container with --device /dev/kfd --device /dev/dri";
    let cases: [(_, _, &[&str]); _] = [
        ("gfx1100", 0, &["ok       GPU 0: gfx1100", "software GPUs", "Kernels can run"]),
        ("none", 1, &["this machine has no AMD GPU", "BARECL_SOFTGPU=gfx1100"]),
        ("gfx1100+no-kfd", 1, &["an AMD GPU is present", "Fix: sudo modprobe amdgpu"]),
        ("gfx1100+no-kfd-node", 1, &["cannot open /dev/kfd", CONTAINER]),
        ("gfx1100+no-render-node", 1, &["cannot open /dev/dri/renderD128", CONTAINER]),
        ("gfx1100+hidden", 1, &["this container may use none", CONTAINER]),
        ("gfx1100+kfd-denied", 1, &["/dev/kfd: permission denied", "Fix: sudo usermod -aG "]),
        ("gfx1100+denied", 1, &["renderD128: permission denied", "Fix: sudo usermod -aG "]),
        ("gfx1100+denied,gfx942", 0, &["problem  GPU 0", "ok       GPU 1: gfx942"]),
        ("gfx1100+version=130010", 1, &["an unknown chip", "Fix: use a newer BareCL"]),
        ("gfx1100+linux=6.1", 0, &["warning  GPU 0", "drops the report of __builtin_trap"]),
        ("gfx1151+linux=6.12", 0, &["warning  GPU 0", "too little room to save their waves"]),
    ];
    for (gpus, status, texts) in cases {
        finish(&mut doctor(gpus)).assert_says(status, texts);
    }
}

#[test]
fn a_missing_compiler_or_registration_is_a_warning() {
    let vendors = tempfile::tempdir().unwrap();
    let library = vendors.path().join("libbarecl_icd.so");
    let ask = || {
        finish(doctor("gfx1100").env("OCL_ICD_VENDORS", vendors.path()).env("BARECL_CLANG", "/nonexistent"))
    };
    fs::write(vendors.path().join("other.icd"), "libpocl.so\n").unwrap();
    ask().assert_says(
        0,
        &["warning  compiler", "apt install clang-22", "the ICD is not registered", "barecl.icd"],
    );
    fs::write(vendors.path().join("barecl.icd"), format!("{}\r\n", library.display())).unwrap();
    ask().assert_says(0, &["libbarecl_icd.so is not there"]);

    fs::write(&library, "").unwrap();
    let report = finish(doctor("gfx1100").arg("--json").env("OCL_ICD_VENDORS", vendors.path())).json();
    let findings = report["findings"].as_array().unwrap();
    assert!(report["usable"] == true && findings.len() == 4, "{report:#}");
    assert!(findings.iter().all(|finding| finding["level"] == "ok"), "{report:#}");
}
