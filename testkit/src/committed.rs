//! Keeps the binaries that the product embeds in step with their sources.

use std::path::Path;
use std::{env, fs};

/// Fails unless the file at `committed` holds `rebuilt`. With `BARECL_BLESS=1` it writes the file instead.
#[track_caller]
pub fn assert_current(committed: impl AsRef<Path>, rebuilt: &[u8]) {
    let committed = committed.as_ref();
    if fs::read(committed).is_ok_and(|bytes| bytes == rebuilt) {
        return;
    }
    assert!(
        env::var_os("BARECL_BLESS").is_some_and(|value| value == "1"),
        "{} is not what its source builds; run this test with BARECL_BLESS=1 to rewrite it",
        committed.display()
    );
    fs::write(committed, rebuilt).unwrap();
}
