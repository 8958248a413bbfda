//! Gray and Scott's two chemicals, which grow patterns. Each step reads one image and writes another.
//!
//! Usage: `reaction_diffusion [STEPS [PICTURE]]`.

mod common;

use barecl::{Addressing, ChannelOrder, ChannelType, Format, ImageSpec, Picture, Sampling};

const SIZE: [usize; 2] = [128, 48];
const DIFFUSION: [f32; 2] = [0.2, 0.1];
const FEED: f32 = 0.034;
const KILL: f32 = 0.059;
const SOURCE: &str = "
    #define AT (int2)(get_global_id(0), get_global_id(1))

    kernel void react(read_only image2d_t from, write_only image2d_t to, float2 diffusion, float feed, float kill) {
        int2 size = get_image_dim(from);
        #define NEAR(x, y) read_imagef(from, (AT + size + (int2)(x, y)) % size).xy
        float2 c = NEAR(0, 0), spread = NEAR(-1, 0) + NEAR(1, 0) + NEAR(0, -1) + NEAR(0, 1) - 4 * c;
        float reacted = c.x * c.y * c.y;
        c += diffusion * spread + (float2)(feed * (1 - c.x) - reacted, reacted - (feed + kill) * c.y);
        write_imagef(to, AT, c.xyxy);
    }

    // The sampler enlarges the second chemical smoothly. Its slope gives the shading.
    kernel void paint(read_only image2d_t from, sampler_t sampler, write_only image2d_t to) {
        float2 size = convert_float2(get_image_dim(to)), at = convert_float2(AT) + 0.5f;
        float amount = read_imagef(from, sampler, at / size).y;
        float slope = read_imagef(from, sampler, (at + 1.5f) / size).y - amount;
        float3 color = mix((float3)(0.05f, 0.08f, 0.2f), (float3)(0.9f, 0.25f, 0.2f), smoothstep(0.1f, 0.22f, amount));
        color = mix(color, (float3)(1, 0.8f, 0.45f), smoothstep(0.22f, 0.38f, amount));
        write_imagef(to, AT, (float4)(color * (1 + 4 * slope), 1));
    }";

/// One step on the CPU.
fn react(cells: &[[f32; 2]]) -> impl Iterator<Item = f32> {
    let [width, height] = SIZE;
    (0..cells.len()).flat_map(move |n| {
        let near = |x: usize, y: usize| cells[(n / width + y) % height * width + (n + x) % width];
        let around = [near(width - 1, 0), near(1, 0), near(0, height - 1), near(0, 1)];
        let [u, v] = cells[n];
        let change = [FEED * (1.0 - u) - u * v * v, u * v * v - (FEED + KILL) * v];
        [0, 1].map(|k| {
            let spread: f32 = around.iter().map(|other| other[k] - cells[n][k]).sum();
            cells[n][k] + DIFFUSION[k] * spread + change[k]
        })
    })
}

fn run() -> common::Outcome {
    let steps: u32 = std::env::args().nth(1).map_or(Ok(800), |text| text.parse())?;
    let ([width, height], mut random) = (SIZE, fastrand::Rng::with_seed(1));
    let mut cells = vec![[1.0f32, 0.0]; width * height];
    for _ in 0..40 {
        let (x, y) = (random.usize(..width), random.usize(..height));
        (0..16).for_each(|n| cells[(y + n / 4) % height * width + (x + n % 4) % width] = [0.4, 0.4]);
    }

    let device = barecl::Device::first_or_software()?;
    let (queue, program) = (device.queue()?, device.build(SOURCE, "")?);
    let spec = ImageSpec::d2(Format::new(ChannelOrder::Rg, ChannelType::Float), width, height);
    let (mut before, mut after) = (queue.image(spec)?, queue.upload_image(spec, &cells)?);
    let kernel = program.kernel("react")?;
    for _ in 0..steps.max(1) {
        std::mem::swap(&mut before, &mut after);
        // SAFETY: both images are 2D, and there is a work-item for each texel.
        unsafe { queue.launch(&kernel, SIZE, (&before, &mut after, DIFFUSION, FEED, KILL))? };
    }
    let results = queue.download_image::<f32>(&after)?;
    common::compare_within(1e-6, results.into_iter().zip(react(&queue.download_image(&before)?)))?;

    let [width, height] = SIZE.map(|side| 4 * side);
    let smooth = Sampling {
        is_normalized: true,
        addressing: Addressing::Repeat,
        filter: barecl::Filter::Linear,
        ..Sampling::default()
    };
    let mut image = queue.image(ImageSpec::d2(Format::RGBA8, width, height))?;
    // SAFETY: as above.
    unsafe {
        queue.launch(
            &program.kernel("paint")?,
            [width, height],
            (&after, &queue.sampler(smooth)?, &mut image),
        )?
    };
    let path = std::env::args().nth(2).unwrap_or("reaction_diffusion.png".into());
    Picture { width, height, pixels: queue.download_image(&image)? }.save(&path)?;
    println!("Wrote {path}.");
    Ok(())
}

fn main() -> std::process::ExitCode {
    common::exit(run())
}
