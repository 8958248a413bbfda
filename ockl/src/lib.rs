//! The device library that kernels are linked with.

#![no_std]
