//! Host programs in C.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use crate::cache::{OUTPUT, cached, run};

/// Compiles and links C with `cc`, and returns the program's path. `flags` follow the source, so they can
/// name libraries.
///
/// The cache looks at the preprocessed source, so a changed header rebuilds the program.
pub fn host_program(source: &str, flags: &[impl AsRef<str>]) -> PathBuf {
    let flags: Vec<&str> = flags.iter().map(AsRef::as_ref).collect();
    let cc = |source| {
        let mut cc = Command::new("cc");
        cc.args(["-O1", "-Wall", "-x", "c"]).arg(source).args(["-x", "none"]).args(&flags);
        cc
    };
    let preprocessed = run(cc(crate::file(source.as_bytes())).arg("-E"));
    cached(("host", preprocessed, &flags), |dir| {
        fs::write(dir.join("main.c"), source).unwrap();
        run(cc("main.c".into()).args(["-o", OUTPUT]).current_dir(dir));
    })
}
