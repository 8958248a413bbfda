//! The device library that kernels are linked with, and the host's side of it.

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;

pub mod enqueue;
pub mod image;
mod language;
mod parts;
pub mod pipe;
pub mod printf;
pub mod regions;

pub use language::{Capability, EXTENSIONS, FEATURES, extensions, features, language_versions};
pub use parts::{ADDITIONS, BASE, HEADER, PARTS, Part, Role, needs_additions};
