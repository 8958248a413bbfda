//! OpenCL's model as a Rust API for AMD GPUs. It needs an allocator, but no std and no thread.
//!
//! ```no_run
//! # fn main() -> Result<(), cl_core::Error> {
//! # let (code_object, xs, ys) = (&[], [1.0f32], [2.0f32]);
//! let device = cl_core::Platform::open(&kfd::Linux)?.first_device()?;
//! let queue = device.queue()?;
//! let saxpy = device.load(code_object)?.kernel("saxpy")?;
//! let (x, mut y) = (queue.upload(&xs)?, queue.upload(&ys)?);
//! // SAFETY: the kernel touches only the first `xs.len()` elements of `x` and `y`.
//! unsafe { queue.launch(&saxpy, xs.len(), (2.0f32, &x, &mut y))? };
//! let result = queue.download(&y)?;
//! # Ok(())
//! # }
//! ```
//!
//! A [`Queue`] runs its commands in order. Across queues, commands that share a [`Buffer`] keep the order in
//! which they were enqueued, unless both only read it. Anything may be dropped at any time: memory is freed
//! once the GPU is done with it.

#![no_std]

extern crate alloc;
#[cfg(feature = "std")]
extern crate std;

mod arguments;
mod backlog;
#[cfg(feature = "images")]
mod boxes;
mod buffer;
mod builtin;
mod callbacks;
mod clearing;
mod clock;
mod command;
pub mod compiler;
mod context;
mod device;
#[cfg(feature = "device-enqueue")]
mod device_queue;
mod engine;
mod error;
mod event;
mod free_list;
mod grid;
mod heap;
mod hidden;
mod history;
#[cfg(feature = "images")]
mod image;
mod kernel;
mod launch;
mod lazy;
mod list;
mod memory;
#[cfg(feature = "opencl")]
pub mod opencl;
#[cfg(feature = "pipes")]
mod pipe;
mod platform;
mod printf;
mod program;
mod queue;
#[cfg(feature = "profile")]
pub mod regions;
mod ring;
mod signal_pool;
mod stream;
mod suspects;
pub mod trace;
mod transfer;

pub use arguments::{Argument, Arguments, Bytes, Local, RawPointer};
pub use buffer::{Buffer, Element, View, ViewMut};
pub use compiler::{BinaryError, BinaryKind, BuildError, Built, Compiler};
pub use device::Device;
#[cfg(feature = "device-enqueue")]
pub use device_queue::DeviceQueue;
pub use error::{Error, LaunchProblem, Result};
pub use event::{Event, UserEvent};
pub use grid::Grid;
#[cfg(feature = "images")]
pub use image::{Area, Image, Pitches, Sampler};
pub use kernel::Kernel;
pub use kfd::raw_now as now;
pub use list::{ArgumentMemory, CommandList, Recorder};
#[cfg(feature = "images")]
pub use ockl::image::{
    Addressing, ChannelOrder, ChannelType, Color, Error as ImageError, Filter, Format, Sampling, Shape,
    Spec as ImageSpec,
};
#[cfg(feature = "pipes")]
pub use pipe::Pipe;
pub use platform::Platform;
pub use printf::PRINTF_BUFFER_BYTES;
pub use program::Program;
pub use queue::Queue;
pub use suspects::{NearestBuffer, Suspects};
