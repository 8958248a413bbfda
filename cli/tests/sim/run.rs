//! Builds the test programs, and runs them under `barecl sim`.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use testkit::DeviceCode;

const CHECK: &str = include_str!("programs/check.h");

/// What a run left behind.
#[derive(Debug)]
pub struct Run {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
    pub stats: Value,
    pub record: Value,
}

impl Run {
    /// The program has checked its own results, and the GPU had nothing to say.
    #[track_caller]
    pub fn assert_right(self) -> Self {
        assert!(
            self.status == 0 && self.stdout.contains("right\n"),
            "status {}: {}",
            self.status,
            self.stderr
        );
        assert!(!self.stderr.contains("barecl sim:"), "{}", self.stderr);
        self
    }

    pub fn count(&self, name: &str) -> u64 {
        self.stats[name].as_u64().unwrap()
    }
}

/// The command, up to its options. A run that hangs ends with status 124.
pub fn barecl_sim() -> Command {
    let mut command = Command::new("timeout");
    command.args(["--kill-after=5", "120", env!("CARGO_BIN_EXE_barecl"), "sim"]);
    command
}

pub fn sim(gpu: &str, program: &[&dyn AsRef<OsStr>]) -> Run {
    let directory = tempfile::tempdir().unwrap();
    let [stats, record] = ["stats", "record"].map(|name| directory.path().join(name));
    let mut command = barecl_sim();
    command.args(["--gpu", gpu, "--stats"]).arg(&stats).arg("--record").arg(&record).arg("--").args(program);
    let output = command.output().unwrap();
    let json = |path| serde_json::from_slice(&fs::read(path).unwrap_or_default()).unwrap_or_default();
    Run {
        status: output.status.code().unwrap(),
        stdout: String::from_utf8_lossy(&output.stdout).into(),
        stderr: format!("on {gpu}: {}", String::from_utf8_lossy(&output.stderr)),
        stats: json(stats),
        record: json(record),
    }
}

pub fn c_program(source: &str, flags: &[impl AsRef<str>]) -> PathBuf {
    testkit::host_program(&format!("{CHECK}#line 1\n{source}"), flags)
}

/// The file that holds the test kernels for the first chip of `gpu`.
pub fn kernels(gpu: &str) -> PathBuf {
    let chip = gpu.split(['+', ',']).next().unwrap();
    testkit::file(&DeviceCode::opencl(include_str!("programs/kernels.cl")).build(chip))
}

/// The machines for AMD's runtimes: the `usual` ones, or in a sweep one for each chip.
pub fn amd_machines(usual: &[&str]) -> Vec<String> {
    // ROCr 6.3.3 gives gfx1151 the small save area that only the first Linux 6.12 takes.
    let swept: Vec<_> = testkit::swept_chips().map(|chip| format!("{chip}+linux=6.12")).collect();
    if swept.is_empty() { usual.iter().map(ToString::to_string).collect() } else { swept }
}

pub fn rocr_program(rocm: &Path) -> PathBuf {
    linked_with(
        rocm,
        "hsa-runtime64",
        concat!(include_str!("programs/rocr.h"), include_str!("programs/rocr.c")),
    )
}

pub fn hip_program(rocm: &Path) -> PathBuf {
    linked_with(rocm, "amdhip64", concat!(include_str!("programs/hip.h"), include_str!("programs/hip.c")))
}

pub fn linked_with(rocm: &Path, library: &str, source: &str) -> PathBuf {
    testkit::rocm_program(rocm, library, &format!("{CHECK}#line 1\n{source}"))
}
