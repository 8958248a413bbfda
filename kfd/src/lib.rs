//! Linux's compute interface to AMD GPUs, without std or an allocator.

#![no_std]

#[cfg(not(all(target_arch = "x86_64", target_os = "linux")))]
compile_error!("BareCL supports x86-64 Linux only: other hosts need their own doorbell barriers");

mod linux;
mod system;
pub mod uapi;

pub use linux::Linux;
pub use system::{Access, Advice, Errno, Fd, MapFlags, MapRequest, ProtFlags, System};
