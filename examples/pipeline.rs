//! A producer finds primes, and passes them through a pipe to a consumer that counts their last digits.

mod common;

use barecl::Grid;

const BATCH: usize = 20_000;
const BATCHES: usize = 5;
/// Every batch has fewer primes than this.
const CAPACITY: usize = 4096;
const SOURCE: &str = "
    kernel void produce(write_only pipe uint primes) {
        uint number = get_global_id(0), divisor = 2;
        while (divisor * divisor <= number && number % divisor) divisor++;
        if (number > 1 && divisor * divisor > number) write_pipe(primes, &number);
    }
    kernel void consume(read_only pipe uint primes, global uint *counts) {
        uint prime;
        while (read_pipe(primes, &prime) == 0) atomic_inc(&counts[prime % 10]);
    }";

fn run() -> common::Outcome {
    let device = barecl::Device::first_or_software()?;
    let queue = device.queue()?;
    let program = device.build(SOURCE, "-cl-std=CL3.0")?;
    let (produce, consume) = (program.kernel("produce")?, program.kernel("consume")?);
    let (mut primes, mut counts) = (queue.pipe::<u32>(CAPACITY)?, queue.zeroed::<u32>(10)?);
    for batch in 0..BATCHES {
        // SAFETY: the kernels touch only the pipe, whose packets have their type, and one count for each digit.
        unsafe {
            queue.launch(&produce, Grid::new([BATCH]).offset([batch * BATCH]), (&mut primes,))?;
            queue.launch(&consume, 256, (&mut primes, &mut counts))?;
        }
    }

    let (counts, mut expected) = (queue.download(&counts)?, [0; 10]);
    let is_prime = |number: &usize| (2..=number.isqrt()).all(|divisor| !number.is_multiple_of(divisor));
    (2..BATCH * BATCHES).filter(is_prime).for_each(|prime| expected[prime % 10] += 1);
    println!("Primes below {} by last digit: {counts:?}", BATCH * BATCHES);
    common::compare(&counts, expected)
}

fn main() -> std::process::ExitCode {
    common::exit(run())
}
