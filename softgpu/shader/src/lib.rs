//! The software GPU's shader core: it executes AMD GPU machine code, one work-group at a time.
//!
//! The device implements [`Bus`], keeps one [`CodeCache`] for each GPU and one [`Executor`] for each worker
//! thread, and calls [`Executor::run_group`] for every work-group of a [`Dispatch`].

mod bus;
mod code;
mod counts;
mod decode;
mod dispatch;
mod executor;
mod graph;
mod launch;
mod lower;
mod memory;
mod ops;
mod row;
mod run;
mod scoreboard;
mod simd;
mod step;
mod stop;
mod texture;
mod vector_cache;
mod wave;

pub use bus::{Access, Bus, CacheOp, Refusal, Window};
pub use code::CodeCache;
pub use counts::{CLASSES, Counts};
pub use dispatch::{Dispatch, Group, Scratch, TrapHandler};
pub use executor::{Executor, Options};
pub use lower::{Description, describe};
pub use stop::{Rule, Stop};
