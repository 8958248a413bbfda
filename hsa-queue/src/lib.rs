//! Rings, packets and signals for AMD's command processor.

#![no_std]

pub mod layout;
pub mod sdma;
