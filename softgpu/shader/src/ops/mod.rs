//! What each operation computes, written once for all encodings and generations.
//!
//! Operations carry their gfx11 mnemonics as names. Their meaning is that of the pseudocode in AMD's RDNA 3
//! instruction set manual; a comment marks each departure.

#![allow(non_upper_case_globals)]

pub mod atomic;
pub mod convert;
pub mod divide;
pub mod float;
pub mod integer;
pub mod kernel;
pub mod matrix;
pub mod rounding;
pub mod scalar;
pub mod value;
