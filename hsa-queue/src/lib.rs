//! Rings, packets and signals for AMD's command processor.

#![no_std]
