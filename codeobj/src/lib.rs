//! A reader for AMDGPU code objects and offload bundles.

#![no_std]
