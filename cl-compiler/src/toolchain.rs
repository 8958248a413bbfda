//! Finding clang, lld and libclc, without running anything.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use cl_core::BuildError;
use rustix::fs::{Access, access};

use crate::Settings;
use crate::cache::{Digest, digest};

/// The device library corrects this release's libclc, and the flags avoid this release's faults.
const VERSION: u32 = 22;
const LIBCLC: &str = "clc/amdgcn-amd-amdhsa.bc";

pub(crate) struct Toolchain {
    pub clang: PathBuf,
    pub lld: PathBuf,
    pub libclc: PathBuf,
    /// Changes when any of the tools does.
    pub identity: Digest,
}

impl Toolchain {
    pub fn find(settings: &Settings) -> Result<Self, BuildError> {
        let on_path = |name: String| settings.search_path.iter().map(move |directory| directory.join(&name));
        let unversioned = on_path("clang".into())
            .filter(|clang| prefix_of(clang).join(format!("lib/clang/{VERSION}")).is_dir());
        let clangs = on_path(format!("clang-{VERSION}")).chain(unversioned);
        let clang = choose("clang", "BARECL_CLANG", &settings.clang, clangs, Access::EXEC_OK)?;

        let prefix = prefix_of(&clang);
        let llds = [prefix.join("bin/ld.lld")].into_iter().chain(on_path(format!("ld.lld-{VERSION}")));
        let lld = choose("lld", "BARECL_LLD", &settings.lld, llds, Access::EXEC_OK)?;

        let data = [prefix.join("share"), prefix.join("lib"), "/usr/lib".into(), "/usr/share".into()];
        let libclcs = data.into_iter().map(|directory| directory.join(LIBCLC));
        let libclc = choose("libclc", "BARECL_LIBCLC", &settings.libclc, libclcs, Access::READ_OK)?;

        let [llvm, front_end] =
            ["LLVM", "clang-cpp"].map(|name| prefix.join(format!("lib/lib{name}.so.{VERSION}.1")));
        let identity = digest(&[&clang, &lld, &libclc, &llvm, &front_end].map(|path| stamp(path)));
        Ok(Self { clang, lld, libclc, identity })
    }
}

/// The directory that has the real `bin/clang`.
fn prefix_of(clang: &Path) -> PathBuf {
    let real = fs::canonicalize(clang).unwrap_or_default();
    real.ancestors().nth(2).unwrap_or(Path::new("/")).into()
}

fn choose(
    tool: &str,
    variable: &str,
    given: &Option<PathBuf>,
    mut candidates: impl Iterator<Item = PathBuf>,
    needed: Access,
) -> Result<PathBuf, BuildError> {
    let usable = |path: &PathBuf| path.is_file() && access(path, needed).is_ok();
    let (found, problem) = match given {
        Some(path) => (
            std::path::absolute(path).ok().filter(usable),
            format!("{} is not a usable {tool}", path.display()),
        ),
        None => (candidates.find(usable), format!("{tool} {VERSION} was not found")),
    };
    found.ok_or_else(|| {
        BuildError::NoCompiler(format!(
            "{problem}. Install it (on Debian or Ubuntu: apt install clang-{VERSION} lld-{VERSION} \
             libclc-{VERSION}), or set {variable} to its path"
        ))
    })
}

/// Tells versions of a file apart without reading it.
fn stamp(path: &Path) -> (&[u8], Option<[u64; 4]>) {
    let facts = |file: fs::Metadata| [file.ino(), file.len(), file.mtime() as u64, file.mtime_nsec() as u64];
    (path.as_os_str().as_bytes(), fs::metadata(path).ok().map(facts))
}
