//! What each operation computes, written once for all encodings and generations.
//!
//! Operations carry their gfx11 mnemonics as names, where gfx11 has them. Their meaning is that of the pseudocode in
//! AMD's instruction set manuals; a comment marks each departure.

#![allow(non_upper_case_globals)]

pub mod atomic;
pub mod convert;
pub mod divide;
pub mod extremes;
pub mod float;
pub mod integer;
pub mod kernel;
pub mod matrix;
pub mod rounding;
pub mod scalar;
pub mod value;
