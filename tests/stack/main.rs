//! The whole stack, from the Rust API down to a software GPU that names every rule that the driver breaks.

mod chips;
mod committed;
mod discovery;
mod failed_calls;
mod faults;
mod features;
mod fork;
mod headers;
mod interrupts;
mod kernels;
mod layers;
mod lists;
mod memory;
mod ordering;
mod refusals;
mod regions;
mod rig;
mod transfers;
