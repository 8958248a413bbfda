//! Checks `hsa-queue`'s rings, signals and waits in every order that loom finds.
//!
//! Its own source files are compiled here, against [`sync`]. A thread stands for the GPU.

#![allow(dead_code, reason = "the models use a part of each file")]

#[path = "../../hsa-queue/src/aql.rs"]
mod aql;
#[path = "../../hsa-queue/src/code_cache.rs"]
mod code_cache;
#[path = "../../hsa-queue/src/error.rs"]
mod error;
#[path = "../../hsa-queue/src/monitor.rs"]
mod monitor;
#[path = "../../hsa-queue/src/packet.rs"]
mod packet;
#[path = "../../hsa-queue/src/scratch.rs"]
mod scratch;
#[path = "../../hsa-queue/src/shared.rs"]
mod shared;
#[path = "../../hsa-queue/src/signal.rs"]
mod signal;

mod kernel;
mod rings;
mod sync;
mod waits;

use aql::AqlQueue;
use error::{Error, QueueError, RingFull};
use hsa_queue::layout;
use monitor::Monitor;
use packet::Packet;
use scratch::Scratch;
use signal::Signal;
