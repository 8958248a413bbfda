//! Launches from four threads, with buffers, events and queues that are dropped in use, and checks that the sums are
//! right and that memory stays flat. The argument is the number of launches.

mod common;

use std::error::Error;
use std::{fs, thread};

use barecl::{Device, Grid, Kernel, Local, Queue};

const THREADS: u64 = 4;
const ROUNDS: u64 = 10;
/// Launches that share their input.
const BATCH: u64 = 100;
/// How far the resident set may grow after the first rounds, in which rings and heaps fill.
const SLACK_KIB: u64 = 2048;

/// Adds 1, 2, 3 and so on up, each `BATCH` times. Every other batch goes to the queue that all threads share.
fn add_up(shared: &Queue, reduce: &Kernel, batches: u64) -> barecl::Result<u64> {
    let mut total = shared.zeroed::<u64>(1)?;
    for number in 1..=batches {
        let own = shared.device().queue()?;
        let queue = if number % 2 == 0 { shared } else { &own };
        let input = queue.upload(&[number as u32])?;
        for launch in 0..BATCH {
            let arguments = (&input, 1u64, Local::array::<u64>(1), &mut total);
            // SAFETY: the kernel reads one value, and writes one local element and the total.
            let done = unsafe { queue.launch(reduce, Grid::new([1]).group([1]), arguments)? };
            if launch == 0 && number % 16 == 0 {
                done.on_complete(drop);
                done.wait()?;
            }
        }
    }
    Ok(shared.download(&total)?[0])
}

fn resident_kib() -> Result<u64, Box<dyn Error>> {
    let status = fs::read_to_string("/proc/self/status")?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).ok_or("Linux gives no VmRSS")?;
    Ok(line.trim_end_matches("kB").trim().parse()?)
}

fn run() -> common::Outcome {
    let wanted: u64 = std::env::args().nth(1).map_or(Ok(100_000), |count| count.parse())?;
    let batches = wanted.div_ceil(ROUNDS * THREADS * BATCH);
    let device = Device::first_or_software()?;
    println!("Device: {device}");
    let (queue, reduce) =
        (device.queue()?, device.load(include_bytes!("kernels/reduce.hsaco"))?.kernel("reduce")?);

    let (mut sums, mut resident) = (Vec::new(), Vec::new());
    for round in 1..=ROUNDS {
        thread::scope(|scope| {
            let threads: Vec<_> =
                (0..THREADS).map(|_| scope.spawn(|| add_up(&queue, &reduce, batches))).collect();
            sums.extend(threads.into_iter().map(|thread| thread.join().expect("a thread has panicked")));
        });
        let (launches, host, free) =
            (round * THREADS * batches * BATCH, resident_kib()?, device.available_memory()?);
        println!("{launches:>9} launches: {host} KiB resident, {} KiB free on the device", free >> 10);
        resident.push(host);
    }
    let sums = sums.into_iter().collect::<Result<Vec<_>, _>>()?;
    common::compare(&sums, (0..ROUNDS * THREADS).map(|_| BATCH * batches * (batches + 1) / 2))?;
    match resident[resident.len() - 1].saturating_sub(resident[2]) {
        growth if growth > SLACK_KIB => {
            Err(format!("the process grew by {growth} KiB after the third round").into())
        }
        _ => Ok(()),
    }
}

fn main() -> std::process::ExitCode {
    common::exit(run())
}
