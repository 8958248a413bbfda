//! Shares a moving sum among both halves of every GPU. Try `BARECL_SOFTGPU=gfx1100,gfx1103`.

mod common;

use barecl::{Backend, Device};

const COUNT: usize = 1_000_000;
const SOURCE: &str = "
    kernel void sum_of_three(global const uint *values, global uint *sums) {
        size_t i = get_global_id(0);
        sums[i] = values[i] + values[i + 1] + values[i + 2];
    }";

fn run() -> common::Outcome {
    let values: Vec<u32> = (0..COUNT as u32 + 2).map(|i| i * 7 % 1000).collect();
    Backend::get_or_software()?;
    let mut workers = Vec::new();
    for device in Device::all()? {
        let (kernel, units) = (device.build(SOURCE, "")?.kernel("sum_of_three")?, device.units());
        for half in [0..units / 2, units / 2..units].into_iter().filter(|half| !half.is_empty()) {
            println!("Units {half:?} of {device}");
            workers.push((device.queue_on(half)?, kernel.clone()));
        }
    }

    // Every share is enqueued before any is waited for.
    let mut shares = Vec::new();
    for (index, (queue, kernel)) in workers.iter().enumerate() {
        let [start, end] = [index, index + 1].map(|index| index * COUNT / workers.len());
        let (input, mut sums) = (queue.upload(&values[start..end + 2])?, queue.allocate::<u32>(end - start)?);
        // SAFETY: there is a sum for each work-item, and two values more.
        unsafe { queue.launch(kernel, sums.len(), (&input, &mut sums))? };
        shares.push((queue, sums));
    }
    let sums = shares.iter().map(|(queue, sums)| queue.download(sums)).collect::<Result<Vec<_>, _>>()?;
    common::compare(&sums.concat(), values.windows(3).map(|three| three.iter().sum()))
}

fn main() -> std::process::ExitCode {
    common::exit(run())
}
