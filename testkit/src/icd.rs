//! Finds the ICD, whose place below `target` only cargo knows.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use serde_json::Value;

static LIBRARY: LazyLock<PathBuf> = LazyLock::new(|| {
    let mut cargo = Command::new(env!("CARGO"));
    // With a test among the targets, features are those of the caller's own build, which is then used again.
    cargo.args(["build", "--locked", "--workspace", "--test=icd", "--message-format=json"]);
    cargo.args((!cfg!(debug_assertions)).then_some("--release")).current_dir(env!("CARGO_MANIFEST_DIR"));
    let messages = crate::run(&mut cargo);
    let files = |line| serde_json::from_str::<Value>(line).unwrap()["filenames"].as_array().cloned();
    let mut paths =
        messages.lines().filter_map(files).flatten().filter_map(|file| file.as_str().map(PathBuf::from));
    paths.find(|path| path.ends_with("libbarecl_icd.so")).expect("cargo builds the ICD for its tests")
});

/// The path of the ICD, built with the caller's profile.
pub fn icd() -> &'static Path {
    &LIBRARY
}
