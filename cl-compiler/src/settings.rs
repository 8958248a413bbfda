//! Where the tools and the cache are.

use std::env;
use std::path::PathBuf;

/// How a [`Clang`](crate::Clang) finds its tools and keeps its results.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Settings {
    /// The directories that are searched for `clang-22`, and then for a `clang` of that version.
    pub search_path: Vec<PathBuf>,
    /// The clang to use, with no search.
    pub clang: Option<PathBuf>,
    /// The `ld.lld` to use, instead of the one that comes with clang.
    pub lld: Option<PathBuf>,
    /// libclc's `amdgcn-amd-amdhsa.bc`, instead of the one that comes with clang.
    pub libclc: Option<PathBuf>,
    /// Where results are kept, if anywhere. It is used only if nobody else can write to it.
    pub cache_directory: Option<PathBuf>,
    /// The most that the cache holds. A result of over a sixteenth of this is not kept.
    pub cache_bytes: u64,
}

/// No tools and no cache.
impl Default for Settings {
    fn default() -> Self {
        Self {
            search_path: Vec::new(),
            clang: None,
            lld: None,
            libclc: None,
            cache_directory: None,
            cache_bytes: 256 << 20,
        }
    }
}

impl Settings {
    /// Reads `PATH`, `BARECL_CLANG`, `BARECL_LLD`, `BARECL_LIBCLC` and `BARECL_CACHE`.
    ///
    /// The last is a directory or `off`, and defaults to `barecl/programs` in the XDG cache directory.
    pub fn from_environment() -> Self {
        let path = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let absolute = |name| path(name).filter(|path| path.is_absolute());
        let xdg_cache = || absolute("XDG_CACHE_HOME").or_else(|| Some(absolute("HOME")?.join(".cache")));
        let search_path = env::var_os("PATH").unwrap_or_else(|| "/usr/local/bin:/usr/bin".into());
        Self {
            search_path: env::split_paths(&search_path).filter(|path| path.is_absolute()).collect(),
            clang: path("BARECL_CLANG"),
            lld: path("BARECL_LLD"),
            libclc: path("BARECL_LIBCLC"),
            cache_directory: match path("BARECL_CACHE") {
                Some(off) if off.as_os_str() == "off" => None,
                Some(directory) => std::path::absolute(directory).ok(),
                None => xdg_cache().map(|cache| cache.join("barecl/programs")),
            },
            ..Self::default()
        }
    }
}
