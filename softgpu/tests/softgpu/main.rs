//! Tests of the software GPU, through the driver's crates and through raw calls.

mod rig;
mod work;
