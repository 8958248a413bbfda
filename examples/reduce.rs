//! Adds up a million numbers with local memory, barriers and an atomic, and checks the sum against the CPU.

mod common;

use barecl::{Grid, Local};

const COUNT: u32 = 1_000_003;
const GROUP: usize = 256;

fn run() -> common::Outcome {
    let numbers: Vec<u32> = (0..COUNT).map(|i| i.wrapping_mul(2_654_435_761)).collect();

    let device = barecl::Device::first_or_software()?;
    println!("Device: {device}");
    let queue = device.queue()?;
    let reduce = device.load(include_bytes!("kernels/reduce.hsaco"))?.kernel("reduce")?;
    let (values, mut total) = (queue.upload(&numbers)?, queue.zeroed::<u64>(1)?);

    let grid = Grid::new([4 * device.node().compute_units as usize * GROUP]).group([GROUP]);
    let arguments = (&values, values.len() as u64, Local::array::<u64>(GROUP), &mut total);
    // SAFETY: the kernel reads that many values, and writes one local element for each work-item and one total.
    let done = unsafe { queue.launch(&reduce, grid, arguments)? };

    let total = queue.download(&total)?;
    println!("The sum of {COUNT} numbers is {}.", total[0]);
    common::compare(&total, [numbers.iter().copied().map(u64::from).sum()])?;
    println!("The kernel took {:?} on the GPU.", done.duration()?);
    Ok(())
}

fn main() -> std::process::ExitCode {
    common::exit(run())
}
