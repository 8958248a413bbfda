//! OpenCL C to AMDGPU code objects, with upstream clang, lld and libclc.
//!
//! ```
//! use cl_core::Compiler;
//!
//! let chip = gfx_chip::Chip::by_name("gfx1100").unwrap();
//! let target = codeobj::Target { chip, xnack: false, sramecc: false };
//! let source = b"kernel void fill(global int *p) { p[get_global_id(0)] = VALUE; }";
//! let built = cl_compiler::Clang::from_environment().build(target, source, "-D VALUE=7")?;
//! assert!(built.binary.starts_with(b"\x7fELF"));
//! # Ok::<(), cl_core::BuildError>(())
//! ```
//!
//! A build runs clang and lld. One that is found in the cache runs none.

#![forbid(unsafe_code)]

mod back_end;
mod cache;
mod clang;
mod controls;
mod half_product;
mod hoisting;
mod includes;
mod job;
mod library;
mod mentions;
mod options;
mod settings;
mod toolchain;
mod unit;

pub use clang::Clang;
pub use options::{CompileOptions, LinkOptions};
pub use settings::Settings;
