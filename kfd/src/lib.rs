//! Linux's compute interface to AMD GPUs, without std or an allocator.
//!
//! Open the [`Driver`] once for a process, pick one of its [`Node`]s, and [acquire](RenderNode::acquire)
//! it. The [`Gpu`] then gives [`Memory`], [`Event`]s and [`Queue`]s, which clean up when dropped.
//!
//! ```no_run
//! # fn main() -> Result<(), kfd::Error> {
//! let driver = kfd::Driver::open(&kfd::Linux)?;
//! let node = driver.nodes().first().ok_or(kfd::Error::NoGpu)?;
//! let gpu = driver.open_render_node(node)?.acquire()?;
//! let vram = gpu.allocate_device(1 << 20, kfd::Usage::Data)?;
//! # Ok(())
//! # }
//! ```

#![no_std]

#[cfg(not(all(target_arch = "x86_64", target_os = "linux")))]
compile_error!("BareCL supports x86-64 Linux only: other hosts need their own doorbell barriers");

mod address_space;
mod clock;
mod driver;
mod error;
mod event;
mod gpu;
mod linux;
mod memory;
mod queue;
mod retry;
mod save_area;
mod sysfs;
mod system;
mod topology;
pub mod uapi;
mod visible;

pub use clock::{ClockSample, Deadline, now, raw_now};
pub use driver::{Driver, Version};
pub use error::Error;
pub use event::{Event, Exception, Mailbox, Watch};
pub use gpu::{Gpu, RenderNode};
pub use linux::Linux;
pub use memory::{HostMemory, Memory, Usage};
pub use queue::{Doorbell, ErrorReporting, Queue, QueueBuffers};
pub use save_area::SaveArea;
pub use system::{Access, Advice, Errno, Fd, MapFlags, MapRequest, ProtFlags, System};
pub use topology::{Cache, MAX_GPUS, Node, Topology};
pub use visible::select_visible;

/// A lock that sleeps on a futex, for anything held across a system call or a wait.
pub type Mutex<T> = rustix_futex_sync::Mutex<T>;
/// Holds a [`Mutex`].
pub type MutexGuard<'a, T> = rustix_futex_sync::MutexGuard<'a, T>;
