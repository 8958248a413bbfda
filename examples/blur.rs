//! Blurs a picture with a Gaussian, along rows and then along columns. A sampler supplies what lies past the edges.
//!
//! `blur IN OUT` reads and writes PNG, JPEG or BMP. With no arguments, it draws a picture and blurs it in each format.

mod common;

use barecl::{ChannelOrder, ChannelType, Format, ImageSpec, Kernel, Picture, Queue, Sampling};

const RADIUS: i32 = 6;
const SOURCE: &str = "
    kernel void blur(read_only image2d_t from, sampler_t sampler, write_only image2d_t to, int2 step,
                     constant float *weights) {
        int2 at = (int2)(get_global_id(0), get_global_id(1));
        float4 sum = 0;
        for (int n = -RADIUS; n <= RADIUS; n++)
            sum += weights[n + RADIUS] * read_imagef(from, sampler, at + n * step);
        write_imagef(to, at, sum);
    }";

fn weights() -> Vec<f32> {
    let bell = (-RADIUS..=RADIUS).map(|n| (-4.5 * (n as f32 / RADIUS as f32).powi(2)).exp());
    let total: f32 = bell.clone().sum();
    bell.map(|weight| weight / total).collect()
}

fn blur(queue: &Queue, kernel: &Kernel, picture: &Picture) -> barecl::Result<Picture> {
    let (&Picture { width, height, .. }, weights) = (picture, queue.upload(&weights())?);
    let mut image = queue.upload_image(ImageSpec::d2(Format::RGBA8, width, height), &picture.pixels)?;
    let floats = Format::new(ChannelOrder::Rgba, ChannelType::Float);
    let (mut rows, sampler) =
        (queue.image(ImageSpec::d2(floats, width, height))?, queue.sampler(Sampling::default())?);
    // SAFETY: there is a work-item for each texel, and a weight for each step.
    unsafe {
        queue.launch(kernel, [width, height], (&image, &sampler, &mut rows, [1, 0], &weights))?;
        queue.launch(kernel, [width, height], (&rows, &sampler, &mut image, [0, 1], &weights))?;
    }
    Ok(Picture { width, height, pixels: queue.download_image(&image)? })
}

/// One channel of one pixel, on the CPU.
fn blurred_at(picture: &Picture, weights: &[f32], index: usize) -> f32 {
    let taps = |middle: usize, side: usize| {
        (-RADIUS..)
            .zip(weights)
            .map(move |(n, weight)| ((middle as i32 + n).clamp(0, side as i32 - 1) as usize, weight))
    };
    let (x, y, channel) = (index / 4 % picture.width, index / 4 / picture.width, index % 4);
    let row = |y: usize| -> f32 {
        taps(x, picture.width)
            .map(|(x, weight)| weight * f32::from(picture.pixels[y * picture.width + x][channel]))
            .sum()
    };
    taps(y, picture.height).map(|(y, weight)| weight * row(y)).sum()
}

fn rings(width: usize, height: usize) -> Picture {
    let pixel = |n: usize| {
        let (x, y) = (n % width, n / width);
        let is_lit = (x.abs_diff(width / 3).pow(2) + y.abs_diff(height / 2).pow(2)) / 300 % 2 == 0;
        if is_lit { [255, (255 * y / height) as u8, (255 * x / width) as u8, 255] } else { [20, 30, 70, 255] }
    };
    Picture { width, height, pixels: (0..width * height).map(pixel).collect() }
}

fn run() -> common::Outcome {
    let mut paths: Vec<_> = std::env::args_os().skip(1).collect();
    if paths.is_empty() {
        for extension in ["png", "jpg", "bmp"] {
            rings(161, 99).save(format!("rings.{extension}"))?;
            paths.extend(["rings", "blurred"].map(|name| format!("{name}.{extension}").into()));
        }
    }
    let (pairs, []) = paths.as_chunks() else { return Err("usage: blur [IN OUT]".into()) };

    let device = barecl::Device::first_or_software()?;
    let (queue, kernel) =
        (device.queue()?, device.build(SOURCE, &format!("-D RADIUS={RADIUS}"))?.kernel("blur")?);
    for [from, to] in pairs {
        let picture = Picture::open(from)?;
        let blurred = blur(&queue, &kernel, &picture)?;
        let (channels, weights) = (blurred.pixels.as_flattened(), weights());
        let samples = (0..channels.len()).step_by((channels.len() / 2000) | 1);
        common::compare_within(
            0.51,
            samples.map(|n| (channels[n].into(), blurred_at(&picture, &weights, n))),
        )?;
        blurred.save(to)?;
        println!("Wrote {}.", to.display());
    }
    Ok(())
}

fn main() -> std::process::ExitCode {
    common::exit(run())
}
