//! The shader core, driven through its public interface by a minimal device.

mod assembly;
mod decoder;
mod kernels;
mod random_code;
mod rig;
mod rules;
mod traps;
