//! Adds up a million numbers with local memory, barriers and an atomic, and checks the sum against the CPU.

use std::error::Error;
use std::process::ExitCode;

use barecl::{Grid, Local};

const COUNT: u32 = 1_000_003;
const GROUP: usize = 256;

fn run() -> Result<(), Box<dyn Error>> {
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

    let (sum, expected) = (queue.download(&total)?[0], numbers.iter().copied().map(u64::from).sum::<u64>());
    if sum != expected {
        return Err(format!("the sum is {sum}, but the CPU has {expected}").into());
    }
    println!("The sum of {COUNT} numbers is {sum}, as on the CPU.");
    println!("The kernel took {:?} on the GPU.", done.duration()?);
    Ok(())
}

fn main() -> ExitCode {
    run().inspect_err(|error| eprintln!("reduce: {error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
