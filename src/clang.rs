//! The process's compiler.

use cl_core::{BuildError, Compiler};

/// The machine's clang, as `BARECL_CLANG` and its kin set it up. It also compiles and links separately.
#[cfg(feature = "compiler")]
pub fn compiler() -> Result<&'static dyn Compiler, BuildError> {
    use cl_compiler::Clang;

    use crate::profile::{Profiled, is_on};
    static CLANG: std::sync::LazyLock<Profiled<Clang>> =
        std::sync::LazyLock::new(|| Profiled(Clang::from_environment()));
    Ok(if is_on() { &*CLANG } else { &CLANG.0 })
}

/// An error, as the compiler was built out.
#[cfg(not(feature = "compiler"))]
pub fn compiler() -> Result<&'static dyn Compiler, BuildError> {
    Err(BuildError::NoCompiler("this program was built without barecl's `compiler` feature".into()))
}
