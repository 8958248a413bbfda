//! Builds a program into the file that its argument names, unless that exists. Then it runs from the file,
//! which needs no compiler, and counts the Collatz steps of many numbers.

mod common;

use std::path::PathBuf;
use std::{env, fs, iter};

const COUNT: usize = 100_000;
const SOURCE: &str = "
    kernel void collatz(global uint *steps) {
        uint count = 0;
        for (ulong n = get_global_id(0) + 1; n != 1; n = n % 2 ? 3 * n + 1 : n / 2) count++;
        steps[get_global_id(0)] = count;
    }";

fn steps(start: u64) -> u32 {
    let next = |&n: &u64| (n != 1).then_some(if n % 2 == 1 { 3 * n + 1 } else { n / 2 });
    iter::successors(Some(start), next).count() as u32 - 1
}

fn run() -> common::Outcome {
    let device = barecl::Device::first_or_software()?;
    let path = env::args_os().nth(1).map_or(format!("collatz-{}.hsaco", device.chip()).into(), PathBuf::from);
    if !path.exists() {
        let built = device.compile(SOURCE, "")?;
        eprint!("{}", built.log);
        fs::write(&path, built.binary)?;
        println!("Built {}.", path.display());
    }
    let collatz = device.load(&fs::read(path)?)?.kernel("collatz")?;

    let queue = device.queue()?;
    let (mut counts, enqueued) = (queue.allocate::<u32>(COUNT)?, barecl::now());
    // SAFETY: the buffer has an element for each work-item.
    let ran = unsafe { queue.launch(&collatz, COUNT, (&mut counts,))? }.times()?;
    println!("The kernel waited {:?} and ran {:?}.", ran.start.saturating_sub(enqueued), ran.end - ran.start);
    common::compare(&queue.download(&counts)?, (1..=COUNT as u64).map(steps))
}

fn main() -> std::process::ExitCode {
    common::exit(run())
}
