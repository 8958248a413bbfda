//! The speed of one executor on 256 x 256 matrix products, with every default rule on.

#[path = "../tests/shader/rig.rs"]
mod rig;

use std::time::{Duration, Instant};

use softgpu_shader::Options;
use testkit::DeviceCode;

const N: usize = 256;

const NAIVE: &str = "kernel void k(global float *c, global float *a, global float *b, int n) {
    int column = get_global_id(0), row = get_global_id(1);
    float sum = 0;
    for (int i = 0; i < n; i++) sum += a[row * n + i] * b[i * n + column];
    c[row * n + column] = sum;
}";

const TILED: &str = "kernel void k(global float *c, global float *a, global float *b, int n) {
    local float left[16][16], right[16][16];
    int column = get_global_id(0), row = get_global_id(1), x = get_local_id(0), y = get_local_id(1);
    float sum = 0;
    for (int tile = 0; tile < n; tile += 16) {
        left[y][x] = a[row * n + tile + x];
        right[y][x] = b[(tile + y) * n + column];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int i = 0; i < 16; i++) sum += left[y][i] * right[i][x];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    c[row * n + column] = sum;
}";

/// So short that it mostly measures the start of a work-group.
const ELEMENTWISE: &str = "kernel void k(global float *c, global float *a, global float *b, int n) {
    int i = get_global_id(1) * n + get_global_id(0);
    c[i] = a[i] * b[i];
}";

fn main() {
    let mut random = fastrand::Rng::with_seed(1);
    let [a, b] = [(); 2].map(|()| (0..N * N).map(|_| random.f32()).collect::<Vec<_>>());
    let element = |n: usize| (0..N).fold(0.0, |sum, i| a[n / N * N + i].mul_add(b[i * N + n % N], sum));
    let product: Vec<f32> = (0..N * N).map(element).collect();
    let elementwise: Vec<f32> = a.iter().zip(&b).map(|(a, b)| a * b).collect();
    for (name, source, flag, baseline_simd) in [
        ("naive", NAIVE, "-O3", false),
        ("naive, wave64", NAIVE, "-mwavefrontsize64", false),
        ("naive, baseline SIMD", NAIVE, "-O3", true),
        ("tiled", TILED, "-O3", false),
        ("element by element", ELEMENTWISE, "-O3", false),
    ] {
        let mut rig = rig::Rig::new("gfx1100", Options { baseline_simd, ..Options::default() });
        let arguments = [rig.upload(&vec![0f32; N * N]), rig.upload(&a), rig.upload(&b), N as u64];
        let file = DeviceCode::opencl(source).flag(flag).build("gfx1100");
        let dispatch = rig.dispatch(&file, [N as u32, N as u32, 1], [16, 16, 1], &arguments);
        let (mut best, mut instructions) = (Duration::MAX, 0);
        for _ in 0..20 {
            let start = Instant::now();
            rig.run(&dispatch).unwrap();
            best = best.min(start.elapsed());
            instructions = rig.executor.take_counts().lane_instructions;
        }
        let expected = if source == ELEMENTWISE { &elementwise } else { &product };
        assert_eq!(&rig.download::<f32>(arguments[0], N * N), expected);
        let rate = instructions as f64 / best.as_secs_f64() / 1e9;
        println!("{name:22}{instructions:>11} lane-instructions in {best:>7.1?}: {rate:.2} G a second");
    }
}
