//! Counts bytes with atomics: each work-group in local memory first, and then all in global memory.

mod common;

use barecl::Grid;

const COUNT: usize = 3_000_001;
const BINS: usize = 256;
const SOURCE: &str = "
    kernel void histogram(global const uchar *values, ulong count, global uint *bins) {
        local uint own[BINS];
        uint bin = get_local_id(0);
        own[bin] = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        for (size_t i = get_global_id(0); i < count; i += get_global_size(0)) atomic_inc(&own[values[i]]);
        barrier(CLK_LOCAL_MEM_FENCE);
        atomic_add(&bins[bin], own[bin]);
    }";

fn run() -> common::Outcome {
    let values: Vec<u8> = (0..COUNT).map(|i| (i * i % 1009) as u8).collect();
    let device = barecl::Device::first_or_software()?;
    let queue = device.queue()?;
    let histogram = device.build(SOURCE, &format!("-D BINS={BINS}"))?.kernel("histogram")?;
    let (input, mut bins) = (queue.upload(&values)?, queue.zeroed::<u32>(BINS)?);

    let grid = Grid::new([4 * device.units() as usize * BINS]).group([BINS]);
    // SAFETY: the kernel reads that many values, and there is a bin for each value of a byte.
    unsafe { queue.launch(&histogram, grid, (&input, COUNT as u64, &mut bins))? };

    let mut expected = [0; BINS];
    values.iter().for_each(|&value| expected[usize::from(value)] += 1);
    common::compare(&queue.download(&bins)?, expected)
}

fn main() -> std::process::ExitCode {
    common::exit(run())
}
