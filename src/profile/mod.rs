//! What a program leaves for `barecl profile`, which names a directory in [`VARIABLE`].
//!
//! The files are an agreement between a release's library and its command, and are not for keeping.

mod builds;
mod entry;
mod journal;
mod recorder;

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

pub use builds::Profiled;
pub use entry::{Entry, KernelFacts};
pub use journal::Reader;
pub(crate) use recorder::Recorder;

/// The environment variable that turns profiling on.
pub const VARIABLE: &str = "BARECL_PROFILE";

fn directory() -> Option<&'static Path> {
    static DIRECTORY: LazyLock<Option<PathBuf>> =
        LazyLock::new(|| std::env::var_os(VARIABLE).filter(|path| !path.is_empty()).map(PathBuf::from));
    DIRECTORY.as_deref()
}

/// Whether this process is profiled.
pub fn is_on() -> bool {
    directory().is_some()
}
