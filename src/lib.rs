//! Compute kernels on AMD GPUs, straight through `/dev/kfd`.
//!
//! ```
//! # fn main() -> Result<(), barecl::Error> {
//! # let (xs, ys) = ([1.0f32, 2.0], [10.0f32, 20.0]);
//! let device = barecl::Device::first_or_software()?;
//! let queue = device.queue()?;
//! let saxpy = device.load(include_bytes!("../examples/kernels/saxpy.hsaco"))?.kernel("saxpy")?;
//! let (x, mut y) = (queue.upload(&xs)?, queue.upload(&ys)?);
//! // SAFETY: the kernel touches only the first `xs.len()` elements of `x` and `y`.
//! let done = unsafe { queue.launch(&saxpy, xs.len(), (2.0f32, &x, &mut y))? };
//! assert_eq!(queue.download(&y)?, [12.0, 24.0]);
//! println!("{:?} on the GPU", done.duration()?);
//! # Ok(())
//! # }
//! ```
//!
//! This crate is [`cl_core`] plus the choice between the machine's GPUs and software ones.

mod backend;
mod clang;
mod device;
#[cfg(feature = "pictures")]
mod picture;
pub mod profile;

pub use backend::{Backend, SIM_VARIABLE, SOFTGPU_VARIABLE, WAIT_LIMIT_VARIABLE};
pub use cl_core::{self, *};
pub use clang::compiler;
pub use device::{Device, DeviceType};
#[cfg(feature = "pictures")]
pub use picture::{Picture, PictureError};

/// The manual's examples are compiled as tests.
#[cfg(doctest)]
#[doc = include_str!("../README.md")]
#[doc = include_str!("../docs/getting-started.md")]
#[doc = include_str!("../docs/images.md")]
#[doc = include_str!("../docs/profiling.md")]
#[doc = include_str!("../docs/rust-api.md")]
struct Manual;
