//! OpenCL's own objects, for the ICD. They differ from the rest of this crate where OpenCL's rules do:
//!
//! - Only queues and events order commands. Sharing a buffer does not.
//! - A buffer belongs to a context, and moves between its GPUs as commands need it.
//! - Transfers may use the program's memory after the call has returned.
//! - A kernel keeps its arguments from one launch to the next.
//!
//! Ranges and indices must be within their objects, or the call panics.

mod context;
mod event;
mod image;
mod kernel;
mod list;
mod memory;
mod ownership;
mod program;
mod queue;
mod sub_groups;
mod svm;
mod transfer;

pub use context::{Context, Device};
pub use event::{Event, Status, Times};
pub use image::{Image, Sampler};
pub use kernel::Kernel;
pub use list::CommandList;
pub use memory::{Mapping, Memory};
pub use program::{Build, BuildFailure, BuildStatus, Program};
pub use queue::{Order, Queue, QueueOptions};
pub use sub_groups::SubGroups;
pub use svm::{Grain, SharedMemory};
pub use transfer::HostMemory;

pub use crate::boxes::{Placement, Region};
pub use crate::device_queue::DeviceQueues;
