//! Linux's compute interface to AMD GPUs, without std or an allocator.

#![no_std]
