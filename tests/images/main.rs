//! Images and samplers, from the Rust API down to the texture unit.

mod formats;
mod functions;
mod model;
mod rig;
mod transfers;
