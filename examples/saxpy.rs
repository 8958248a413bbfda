//! Computes `y = a * x + y` for a million elements, and checks each against the CPU.

use std::error::Error;
use std::process::ExitCode;

const COUNT: usize = 1_000_000;
const A: f32 = 2.5;

fn run() -> Result<(), Box<dyn Error>> {
    let xs: Vec<f32> = (0..COUNT).map(|i| (i as f32).sqrt()).collect();
    let ys: Vec<f32> = (0..COUNT).map(|i| 1.0 / (i + 1) as f32).collect();

    let device = barecl::Device::first_or_software()?;
    println!("Device: {device}");
    let queue = device.queue()?;
    let saxpy = device.load(include_bytes!("kernels/saxpy.hsaco"))?.kernel("saxpy")?;
    let (x, mut y) = (queue.upload(&xs)?, queue.upload(&ys)?);
    // SAFETY: the kernel touches only the first `COUNT` elements of `x` and `y`.
    let done = unsafe { queue.launch(&saxpy, COUNT, (A, &x, &mut y))? };
    let results = queue.download(&y)?;

    for (i, &result) in results.iter().enumerate() {
        let expected = A.mul_add(xs[i], ys[i]);
        if result != expected {
            return Err(format!("result {i} is {result}, but the CPU has {expected}").into());
        }
    }
    println!("All {} results match the CPU's.", results.len());
    println!("The kernel took {:?} on the GPU.", done.duration()?);
    Ok(())
}

fn main() -> ExitCode {
    run().inspect_err(|error| eprintln!("saxpy: {error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
