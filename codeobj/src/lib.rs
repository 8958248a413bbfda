//! A reader for AMDGPU code objects and offload bundles.

#![no_std]
#![forbid(unsafe_code)]

mod descriptor;

pub use descriptor::{CodeProperties, KernargPreload, KernelDescriptor, Rsrc1, Rsrc2};
