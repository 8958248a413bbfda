//! The shader core, driven through its public interface by a minimal device.

mod kernels;
mod rig;
