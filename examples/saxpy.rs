//! Computes `y = a * x + y` for a million elements, and checks each against the CPU.

mod common;

const COUNT: usize = 1_000_000;
const A: f32 = 2.5;

fn run() -> common::Outcome {
    let xs: Vec<f32> = (0..COUNT).map(|i| (i as f32).sqrt()).collect();
    let ys: Vec<f32> = (0..COUNT).map(|i| 1.0 / (i + 1) as f32).collect();

    let device = barecl::Device::first_or_software()?;
    println!("Device: {device}");
    let queue = device.queue()?;
    let saxpy = device.load(include_bytes!("kernels/saxpy.hsaco"))?.kernel("saxpy")?;
    let (x, mut y) = (queue.upload(&xs)?, queue.upload(&ys)?);
    // SAFETY: the kernel touches only the first `COUNT` elements of `x` and `y`.
    let done = unsafe { queue.launch(&saxpy, COUNT, (A, &x, &mut y))? };

    common::compare(&queue.download(&y)?, xs.iter().zip(&ys).map(|(&x, &y)| A.mul_add(x, y)))?;
    println!("The kernel took {:?} on the GPU.", done.duration()?);
    Ok(())
}

fn main() -> std::process::ExitCode {
    common::exit(run())
}
