//! Runs a kernel from a static program that has no std and no libc, and needs no file but the GPU's.

#![no_std]
#![no_main]

extern crate alloc;

mod runtime;

use alloc::format;
use alloc::vec::Vec;

use cl_core::Platform;
use ockl as _;

const COUNT: usize = 4096;
const A: f32 = 3.0;

/// Returns the exit status.
fn main() -> i32 {
    match saxpy() {
        Ok(true) => 0,
        Ok(false) => 2,
        Err(error) => {
            runtime::eprint(&format!("bare: {error}\n"));
            1
        }
    }
}

/// Whether the GPU's results are the CPU's.
fn saxpy() -> cl_core::Result<bool> {
    // Small whole numbers give the same result whether or not the multiply and the add are fused.
    let xs: Vec<f32> = (0..COUNT).map(|i| i as f32).collect();
    let ys: Vec<f32> = (0..COUNT).map(|i| (i % 7) as f32).collect();

    let device = Platform::open(&kfd::Linux)?.first_device()?;
    let queue = device.queue()?;
    let saxpy = device.load(include_bytes!("../../kernels/saxpy.hsaco"))?.kernel("saxpy")?;
    let (x, mut y) = (queue.upload(&xs)?, queue.upload(&ys)?);
    // SAFETY: the kernel touches only the first `COUNT` elements of `x` and `y`.
    let done = unsafe { queue.launch(&saxpy, COUNT, (A, &x, &mut y))? };
    let results = queue.download(&y)?;

    let right = (0..COUNT).filter(|&i| results[i] == A * xs[i] + ys[i]).count();
    let micros = done.duration()?.as_micros();
    runtime::print(&format!("{device}: {right} of {COUNT} results are right; the kernel took {micros} us\n"));
    Ok(right == COUNT)
}
