//! The copy engine.

pub mod layout;
mod queue;

pub use queue::SdmaQueue;
