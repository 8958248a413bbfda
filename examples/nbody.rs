//! Two discs of stars pull at each other. A work-group shares tiles of stars in local memory, and a second kernel
//! draws `nbody.png`.

mod common;

use barecl::{Format, Grid, ImageSpec, Picture};

const STARS: usize = 384;
const TILE: usize = 64;
const STEPS: usize = 100;
const SIZE: [usize; 2] = [240, 160];
const TIME_STEP: f32 = 0.03;
/// What is added to a squared distance, so that close stars do not fling each other away.
const SOFTENING: f32 = 0.01;
const SOURCE: &str = "
    typedef struct { float4 place, velocity; } Star;

    kernel void pull(global const Star *from, global Star *to, float time, float softening) {
        local float4 tile[TILE];
        Star star = from[get_global_id(0)];
        for (size_t first = 0; first < STARS; first += TILE) {
            barrier(CLK_LOCAL_MEM_FENCE);
            tile[get_local_id(0)] = from[first + get_local_id(0)].place;
            barrier(CLK_LOCAL_MEM_FENCE);
            for (int n = 0; n < TILE; n++) {
                float3 away = tile[n].xyz - star.place.xyz;
                float nearness = rsqrt(dot(away, away) + softening);
                star.velocity.xyz += away * (time * tile[n].w * nearness * nearness * nearness);
            }
        }
        star.place.xyz += time * star.velocity.xyz;
        to[get_global_id(0)] = star;
    }

    kernel void draw(global const Star *stars, write_only image2d_t to) {
        int2 at = (int2)(get_global_id(0), get_global_id(1));
        float2 place = convert_float2(2 * at - get_image_dim(to)) * 3 / get_image_width(to);
        float3 light = 0;
        for (int n = 0; n < STARS; n++) {
            float2 away = stars[n].place.xy - place;
            float3 color = n % 2 ? (float3)(1, 0.55f, 0.25f) : (float3)(0.3f, 0.6f, 1);
            light += color * native_recip(1 + 5000 * dot(away, away));
        }
        write_imagef(to, at, (float4)(1 - exp(-light), 1));
    }";

/// A place with the mass behind it, and a velocity.
type Star = [[f32; 4]; 2];

/// Even stars circle the first, which is heavy, and odd ones the second.
fn star(n: usize, random: &mut fastrand::Rng) -> Star {
    let side = if n.is_multiple_of(2) { 1.0 } else { -1.0 };
    let (radius, (sin, cos)) = (0.2 + 0.5 * random.f32(), (std::f32::consts::TAU * random.f32()).sin_cos());
    let (radius, speed, mass) = if n < 2 { (0.0, 0.0, 1.0) } else { (radius, radius.powf(-0.5), 1e-4) };
    [
        [1.2 * side + radius * cos, -0.5 * side + radius * sin, 0.0, mass],
        [-0.2 * side - speed * sin, 0.45 * side + speed * cos, 0.0, 0.0],
    ]
}

/// One star's step on the CPU.
fn pull(stars: &[Star], [mut place, mut velocity]: Star) -> Star {
    for [other, _] in stars {
        let away = [0, 1, 2].map(|axis| other[axis] - place[axis]);
        let strength = other[3] * (away.iter().map(|part| part * part).sum::<f32>() + SOFTENING).powf(-1.5);
        (0..3).for_each(|axis| velocity[axis] += TIME_STEP * strength * away[axis]);
    }
    (0..3).for_each(|axis| place[axis] += TIME_STEP * velocity[axis]);
    [place, velocity]
}

fn run() -> common::Outcome {
    let device = barecl::Device::first_or_software()?;
    let (queue, program) =
        (device.queue()?, device.build(SOURCE, &format!("-D STARS={STARS} -D TILE={TILE}"))?);
    let mut random = fastrand::Rng::with_seed(1);
    let mut after = queue.upload(&Vec::from_iter((0..STARS).map(|n| star(n, &mut random))))?;
    let (mut before, kernel) = (queue.zeroed::<Star>(STARS)?, program.kernel("pull")?);
    for _ in 0..STEPS {
        std::mem::swap(&mut before, &mut after);
        // SAFETY: there is a work-item for each star, in groups of a tile.
        unsafe {
            queue.launch(
                &kernel,
                Grid::new([STARS]).group([TILE]),
                (&before, &mut after, TIME_STEP, SOFTENING),
            )?
        };
    }
    let stars = queue.download(&before)?;
    let expected = stars.iter().flat_map(|&star| pull(&stars, star)).flatten();
    common::compare_within(1e-4, queue.download(&after)?.into_iter().flatten().flatten().zip(expected))?;

    let [width, height] = SIZE;
    let mut image = queue.image(ImageSpec::d2(Format::RGBA8, width, height))?;
    // SAFETY: there is a work-item for each texel.
    unsafe { queue.launch(&program.kernel("draw")?, SIZE, (&after, &mut image))? };
    Picture { width, height, pixels: queue.download_image(&image)? }.save("nbody.png")?;
    println!("Wrote nbody.png.");
    Ok(())
}

fn main() -> std::process::ExitCode {
    common::exit(run())
}
