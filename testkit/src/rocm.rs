//! Finds AMD's runtime, which some tests use as an oracle.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::{env, io, thread};

/// The conda prefix in `BARECL_ROCM`, which holds ROCr, HIP, their headers and the device libraries.
///
/// Without the variable this says that the calling test is left out and returns `None`. With `CI=true`
/// that is a failure.
#[track_caller]
pub fn rocm() -> Option<PathBuf> {
    if let Some(prefix) = env::var_os("BARECL_ROCM").filter(|prefix| !prefix.is_empty()) {
        let prefix = PathBuf::from(prefix);
        assert!(prefix.join("include/hsa/hsa.h").exists(), "BARECL_ROCM={} holds no ROCr", prefix.display());
        return Some(prefix);
    }
    let message = format!(
        "LEFT OUT: {} needs AMD's runtime, and BARECL_ROCM is not set. scripts/test installs it with micromamba.",
        thread::current().name().unwrap_or("a test")
    );
    assert!(env::var_os("CI").is_none_or(|value| value != "true"), "{message}");
    // Unlike `eprintln!`, this is not captured by the test harness.
    io::stderr().write_all(format!("\n*** {message}\n").as_bytes()).unwrap();
    None
}

/// A [C program](crate::host_program) that is linked with one of the libraries in `prefix`.
pub fn rocm_program(prefix: &Path, library: &str, source: &str) -> PathBuf {
    let prefix = prefix.display();
    let flags = [
        format!("-I{prefix}/include"),
        format!("-L{prefix}/lib"),
        format!("-Wl,-rpath,{prefix}/lib"),
        format!("-l{library}"),
    ];
    crate::host_program(source, &flags)
}
