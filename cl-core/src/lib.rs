//! OpenCL's model as a Rust API for AMD GPUs.

#![no_std]
