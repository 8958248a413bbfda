//! Running tools, and keeping what they make.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

/// The name of the file that a cached step must leave in its directory.
pub(crate) const OUTPUT: &str = "out";

/// The path of what `make` builds from `inputs`. On a miss `make` runs in an empty directory.
///
/// Tests that race build the same bytes twice, and the first to finish is kept.
pub(crate) fn cached(inputs: impl Hash, make: impl FnOnce(&Path)) -> PathBuf {
    let target = env::var_os("CARGO_TARGET_DIR")
        .map_or_else(|| Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("target"), PathBuf::from);
    let root = std::path::absolute(target).unwrap().join("testkit");
    let mut hasher = DefaultHasher::new();
    inputs.hash(&mut hasher);
    let path = root.join(format!("{:016x}", hasher.finish()));
    if !path.exists() {
        fs::create_dir_all(&root).unwrap();
        let work = tempfile::tempdir_in(&root).unwrap();
        make(work.path());
        if let Err(error) = fs::hard_link(work.path().join(OUTPUT), &path) {
            assert!(path.exists(), "cannot keep {}: {error}", path.display());
        }
    }
    path
}

/// The path of a file that holds `bytes`. It is shared, so do not change it.
pub fn file(bytes: &[u8]) -> PathBuf {
    cached(("file", bytes), |dir| fs::write(dir.join(OUTPUT), bytes).unwrap())
}

/// Runs `command`, which must succeed, and returns what it printed.
pub fn run(command: &mut Command) -> String {
    let output = command
        .output()
        .unwrap_or_else(|error| panic!("cannot run {command:?}: {error}; scripts/test installs the tools"));
    let stdout = String::from_utf8_lossy(&output.stdout);
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{command:?}: {}\n{stdout}{stderr}", output.status);
    stdout.into_owned()
}
