//! Conway's life on a torus, which a repeating sampler provides. Dead cells glow for a while in `life.png`.

mod common;

use barecl::{ChannelOrder, ChannelType, Format, ImageSpec, Picture};

const SIZE: [usize; 2] = [81, 51];
const GENERATIONS: usize = 60;
const ZOOM: usize = 4;
const ALIVE: u8 = 255;
const SOURCE: &str = "
    constant sampler_t torus = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_REPEAT | CLK_FILTER_NEAREST;

    kernel void live(read_only image2d_t from, write_only image2d_t to) {
        int2 at = (int2)(get_global_id(0), get_global_id(1));
        float2 size = convert_float2(get_image_dim(from));
        uint own = read_imageui(from, at).x, alive = 0;
        for (int n = 0; n < 9; n++)
            alive += read_imageui(from, torus, (convert_float2(at + (int2)(n % 3, n / 3)) - 0.5f) / size).x == ALIVE;
        write_imageui(to, at, alive == 3 || (alive == 4 && own == ALIVE) ? ALIVE : own * 7 / 8);
    }";

/// One generation on the CPU.
fn live(cells: Vec<u8>) -> Vec<u8> {
    let [width, height] = SIZE;
    let next = |n: usize| {
        let near = |k: usize| {
            cells[(n / width + height + k / 3 - 1) % height * width + (n + width + k % 3 - 1) % width]
        };
        match ((0..9).filter(|&k| k != 4 && near(k) == ALIVE).count(), cells[n]) {
            (3, _) | (2, ALIVE) => ALIVE,
            (_, glow) => (u32::from(glow) * 7 / 8) as u8,
        }
    };
    (0..cells.len()).map(next).collect()
}

fn run() -> common::Outcome {
    let ([width, height], mut random) = (SIZE, fastrand::Rng::with_seed(1));
    let start: Vec<_> = (0..width * height).map(|_| if random.u8(..3) == 0 { ALIVE } else { 0 }).collect();

    let device = barecl::Device::first_or_software()?;
    let (queue, kernel) =
        (device.queue()?, device.build(SOURCE, &format!("-D ALIVE={ALIVE}"))?.kernel("live")?);
    let spec = ImageSpec::d2(Format::new(ChannelOrder::R, ChannelType::Unsigned8), width, height);
    let (mut now, mut next) = (queue.upload_image(spec, &start)?, queue.image(spec)?);
    for _ in 0..GENERATIONS {
        // SAFETY: both images are 2D, and there is a work-item for each texel.
        unsafe { queue.launch(&kernel, SIZE, (&now, &mut next))? };
        std::mem::swap(&mut now, &mut next);
    }
    let cells = queue.download_image::<u8>(&now)?;
    common::compare(&cells, (0..GENERATIONS).fold(start, |cells, _| live(cells)))?;

    let pixel = |n: usize| match cells[n / (width * ZOOM * ZOOM) * width + n / ZOOM % width] {
        ALIVE => [255, 240, 200, 255],
        glow => [10 + glow / 8, 12 + glow / 3, 24 + glow / 3 * 2, 255],
    };
    let pixels = (0..cells.len() * ZOOM * ZOOM).map(pixel).collect();
    Picture { width: width * ZOOM, height: height * ZOOM, pixels }.save("life.png")?;
    println!("Wrote life.png.");
    Ok(())
}

fn main() -> std::process::ExitCode {
    common::exit(run())
}
