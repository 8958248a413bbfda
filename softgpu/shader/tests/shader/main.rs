//! The shader core, driven through its public interface by a minimal device.

mod assembly;
mod decoder;
mod encodings;
mod expressions;
mod generations;
mod images;
mod instructions;
mod kernels;
mod maths;
mod random_code;
mod rig;
mod rules;
mod traps;
