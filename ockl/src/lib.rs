//! The device library that kernels are linked with.
//!
//! It is OpenCL C 2.0, compiled for each target with `-DCODE_OBJECT_VERSION=` 4, 5 or 6. Link it ahead of
//! libclc: the first library to define a name wins, and libclc's work-item functions and `barrier` are
//! wrong for AMD's HSA ABI.

#![no_std]

mod language;

pub use language::{Capability, EXTENSIONS, FEATURES, LANGUAGE_VERSIONS};

/// One file of the device library.
#[derive(Clone, Copy, Debug)]
pub struct Source {
    /// The file's name, for diagnostics.
    pub name: &'static str,
    /// Its OpenCL C.
    pub text: &'static str,
}

/// The library's files. They compile alone, or joined in this order.
pub const SOURCES: &[Source] = &[
    Source { name: "work_item.cl", text: include_str!("../device/work_item.cl") },
    Source { name: "barrier.cl", text: include_str!("../device/barrier.cl") },
];
