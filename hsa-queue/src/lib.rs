//! Rings, packets and signals for AMD's command processor, without std or an allocator.
//!
//! An [`AqlQueue`] runs kernels, and an [`SdmaQueue`] copies. Each command names a [`Signal`] that drops to
//! zero when it is done, and the GPU's [`Monitor`] waits for that while it watches for faults. The `raw`
//! example of the `barecl` package runs a kernel with only this crate, `kfd` and `codeobj`.

#![no_std]

mod aql;
mod code_cache;
mod error;
pub mod layout;
mod monitor;
mod packet;
mod scratch;
pub mod sdma;
mod shared;
mod signal;
mod sync;
mod trap;

pub use aql::AqlQueue;
pub use error::{Error, QueueError, RingFull};
pub use monitor::Monitor;
pub use packet::{Dispatch, Packet};
pub use scratch::Scratch;
pub use sdma::SdmaQueue;
pub use shared::SharedAqlQueue;
pub use signal::{Signal, Signals};
pub use trap::install_trap_handler;
