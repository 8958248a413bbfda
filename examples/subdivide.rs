//! Fills a disc by recursive subdivision: a square that the circle crosses enqueues four smaller ones.

mod common;

const SIDE: usize = 256;
const RADIUS: usize = 240;
const SOURCE: &str = "
    bool is_inside(uint x, uint y) { return x * x + y * y < RADIUS * RADIUS; }

    void visit(global uchar *pixels, uint x, uint y, uint side) {
        if (!is_inside(x, y)) return;
        if (side <= 16 || is_inside(x + side - 1, y + side - 1)) {
            size_t corner[] = {x, y}, size[] = {side, side}, group[] = {8, 8};
            enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_NO_WAIT, ndrange_2D(corner, size, group), ^{
                pixels[get_global_id(1) * SIDE + get_global_id(0)] = is_inside(get_global_id(0), get_global_id(1));
            });
            return;
        }
        enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_NO_WAIT, ndrange_1D(4), ^{
            uint quarter = get_global_id(0), half_side = side / 2;
            visit(pixels, x + quarter % 2 * half_side, y + quarter / 2 * half_side, half_side);
        });
    }

    kernel void disc(global uchar *pixels) { visit(pixels, 0, 0, SIDE); }";

fn run() -> common::Outcome {
    let device = barecl::Device::first_or_software()?;
    let queue = device.queue()?;
    let options = format!("-cl-std=CL3.0 -D SIDE={SIDE} -D RADIUS={RADIUS}");
    let disc = device.build(SOURCE, &options)?.kernel("disc")?;
    let mut pixels = queue.zeroed::<u8>(SIDE * SIDE)?;
    // SAFETY: every square lies within the picture.
    unsafe { queue.launch(&disc, 1, (&mut pixels,))? };

    let is_inside = |at: usize| (at % SIDE).pow(2) + (at / SIDE).pow(2) < RADIUS.pow(2);
    common::compare(&queue.download(&pixels)?, (0..SIDE * SIDE).map(|at| is_inside(at).into()))
}

fn main() -> std::process::ExitCode {
    common::exit(run())
}
