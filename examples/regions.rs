//! Finds the slow part of a kernel with timed regions, while a second queue downloads the frame before.

mod common;

const PIXELS: usize = 8192;
const FRAMES: u32 = 4;
const SOURCE: &str = "
    #include <barecl/regions.h>

    kernel void shade(global const uint *seeds, global uint *pixels, uint frame) {
        BARECL_BEGIN(load);
        uint value = seeds[get_global_id(0)] + frame;
        BARECL_END(load);

        BARECL_BEGIN(iterate);
        uint steps = 0;
        for (; value > 1; steps++) value = value % 2 ? 3 * value + 1 : value / 2;
        BARECL_END(iterate);

        BARECL_BEGIN(store);
        pixels[get_global_id(0)] = steps;
        BARECL_END(store);
    }";

fn steps(start: u32) -> u32 {
    let next = |&value: &u32| (value > 1).then(|| if value % 2 == 1 { 3 * value + 1 } else { value / 2 });
    std::iter::successors(Some(start), next).count() as u32 - 1
}

fn run() -> common::Outcome {
    let device = barecl::Device::first_or_software()?;
    let (compute, transfer) = (device.queue()?, device.queue()?);
    let program = device.build(SOURCE, "-D BARECL_REGIONS")?;
    let (shade, seeds) = (program.kernel("shade")?, compute.upload(&Vec::from_iter(0..PIXELS as u32))?);
    let (mut frames, mut results) = (Vec::new(), Vec::new());
    for frame in 0..FRAMES {
        let mut pixels = compute.allocate::<u32>(PIXELS)?;
        // SAFETY: each work-item touches its own element of each buffer.
        unsafe { compute.launch(&shade, PIXELS, (&seeds, &mut pixels, frame))? };
        frames.push(pixels);
    }
    for pixels in &frames {
        results.extend(transfer.download(pixels)?);
    }
    compute.finish()?;

    for ((_, region), timings) in program.take_regions().timings {
        println!("{region}: {} waves, median {} ns", timings.count(), timings.nanoseconds().median);
    }
    common::compare(&results, (0..FRAMES).flat_map(|frame| (frame..frame + PIXELS as u32).map(steps)))
}

fn main() -> std::process::ExitCode {
    common::exit(run())
}
