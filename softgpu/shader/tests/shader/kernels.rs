//! Kernels built by clang, against results computed on the host.

use softgpu_shader::Options;
use testkit::DeviceCode;

use crate::decoder::assert_agrees_on;
use crate::rig::Rig;

/// Calls `check` with a rig and a code object for each way of building and running `source`.
pub fn in_every_setting(source: DeviceCode, check: impl Fn(&mut Rig, &[u8])) {
    in_settings(|_| true, source, check);
}

/// The same, on only some chips.
pub fn in_settings(wanted: fn(&str) -> bool, source: DeviceCode, check: impl Fn(&mut Rig, &[u8])) {
    let plain = Options::default();
    let settings = [
        ("gfx1100", "-O3", plain, false),
        ("gfx1100", "-O3", Options { baseline_simd: true, ..plain }, false),
        ("gfx1100", "-O3", Options { strictest: true, ..plain }, true),
        ("gfx1100", "-mwavefrontsize64", plain, false),
        ("gfx1100", "-O0", plain, false),
        ("gfx1151", "-O3", plain, false),
        ("gfx900", "-O3", plain, false),
        ("gfx942", "-O3", Options { strictest: true, ..plain }, false),
        ("gfx1030", "-O0", plain, false),
        ("gfx1201", "-O3", Options { strictest: true, ..plain }, false),
    ];
    let flags = |chip| ["-O3", "-O0", "-mwavefrontsize64"].map(|flag| (chip, flag, plain, false));
    let all = settings.into_iter().chain(testkit::swept_chips().flat_map(flags));
    for (chip, flag, options, remote) in all.filter(|(chip, ..)| wanted(chip)) {
        println!("{chip} {flag} {options:?}");
        let mut rig = Rig::new(chip, options);
        rig.device.remote = remote;
        let file = source.clone().flag(flag).build(chip);
        assert_agrees_on(rig.chip, &file);
        check(&mut rig, &file);
    }
}

pub fn random_words(count: usize) -> Vec<u32> {
    let mut random = fastrand::Rng::with_seed(count as u64);
    (0..count).map(|_| random.u32(..)).collect()
}

/// Runs `k(out, in)` over `input`, and compares each item's result.
fn check_words(source: DeviceCode, group: u32, input: &[u32], expected: impl Fn(usize) -> u32) {
    let expected: Vec<_> = (0..input.len()).map(expected).collect();
    in_every_setting(source, |rig, file| {
        let arguments = [rig.upload(&vec![0u32; input.len() + 1]), rig.upload(input)];
        let dispatch = rig.dispatch(file, [input.len() as u32, 1, 1], [group, 1, 1], &arguments);
        rig.run(&dispatch).unwrap();
        assert_eq!(rig.download::<u32>(arguments[0], input.len() + 1), [&expected[..], &[0]].concat());
    });
}

fn opencl(declarations: &str, body: &str) -> DeviceCode {
    DeviceCode::opencl(&format!(
        "{declarations}
        kernel void k(global uint *out, global uint *in) {{
            uint i = get_global_id(0), l = get_local_id(0), x = in[i];
            {body}
        }}"
    ))
}

#[test]
fn a_short_last_group_touches_only_its_items() {
    let input = random_words(20_000);
    check_words(opencl("", "out[i] = 3 * x + i;"), 192, &input, |i| {
        input[i].wrapping_mul(3).wrapping_add(i as u32)
    });
}

#[test]
fn work_items_know_their_place_in_three_dimensions() {
    let source = "kernel void k(global uint *out) {
        uint x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
        out[(z * 7 + y) * 11 + x] = x | y << 8 | z << 16;
    }";
    in_every_setting(DeviceCode::opencl(source), |rig, file| {
        let out = rig.upload(&[0u32; 385]);
        let dispatch = rig.dispatch(file, [11, 7, 5], [6, 5, 3], &[out]);
        rig.run(&dispatch).unwrap();
        let expected: Vec<u32> =
            (0..385).map(|n| (n % 11) | ((n / 11 % 7) << 8) | ((n / 77) << 16)).collect();
        assert_eq!(rig.download::<u32>(out, 385), expected);
    });
}

#[test]
fn a_reduction_goes_through_local_memory_and_barriers() {
    let body = "local uint sums[256];
        sums[l] = x;
        for (uint step = 128; step; step /= 2) {
            barrier(CLK_LOCAL_MEM_FENCE);
            if (l < step) sums[l] += sums[l + step];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        out[i] = sums[0];";
    let input = random_words(512);
    let sum = |i: usize| input[i & !255..][..256].iter().fold(0u32, |sum, &x| sum.wrapping_add(x));
    check_words(opencl("", body), 256, &input, sum);
}

#[test]
fn private_arrays_live_in_scratch() {
    let body = "uint words[100]; uchar bytes[101];
        for (uint n = 0; n < 100; n++) words[(n + x) % 100] = bytes[(n + i) % 100] = n;
        out[i] = words[i % 100] << 8 | bytes[x % 100];";
    let input: Vec<u32> = random_words(200).iter().map(|x| x >> 8).collect();
    let distance = |from: u32, to: u32| (to % 100 + 100 - from % 100) % 100;
    check_words(opencl("", body), 128, &input, |i| {
        distance(input[i], i as u32) << 8 | distance(i as u32, input[i])
    });
}

#[test]
fn lanes_diverge_in_loops() {
    let body = "uint steps = 0;
        for (ulong n = x % 1000 + 1; n != 1; steps++) n = n & 1 ? 3 * n + 1 : n / 2;
        out[i] = steps;";
    let input = random_words(200);
    let next = |&n: &u64| (n != 1).then(|| if n % 2 == 1 { 3 * n + 1 } else { n / 2 });
    let steps =
        |i: usize| std::iter::successors(Some(u64::from(input[i] % 1000 + 1)), next).count() as u32 - 1;
    check_words(opencl("", body), 64, &input, steps);
}

#[test]
fn one_generic_pointer_reaches_three_memories() {
    let helper = "__attribute__((noinline)) uint bump(uint *p) { p[1] = p[0] + 1; return p[1]; }";
    let body = "local uint shared[128]; uint own[2] = {x + 10};
        global uint *pair = in + 128 + 2 * i;
        shared[2 * l] = x + 20;
        out[i] = bump(i % 3 == 0 ? (uint *)own : i % 3 == 1 ? (uint *)shared + 2 * l : (uint *)pair)
            + bump(own) + bump(shared + 2 * l);";
    let input: Vec<u32> = (0..128).collect();
    let chosen = |i: usize| [i + 11, i + 21, 1][i % 3];
    check_words(opencl(helper, body), 64, &input, |i| (chosen(i) + 2 * i + 32) as u32);
}

#[test]
fn c_recurses_and_calls_through_pointers() {
    let source = "#include <gpuintrin.h>
        static unsigned fibonacci(unsigned n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
        static unsigned square(unsigned n) { return n * n; }
        unsigned (*volatile table[])(unsigned) = {fibonacci, square};
        __gpu_kernel void k(unsigned *out, unsigned *in) {
            unsigned i = __gpu_thread_id(0);
            out[i] = table[i % 2](in[i]);
        }";
    let input: Vec<u32> = (0..70).map(|i| i % 11).collect();
    let fibonacci = |n| (0..n).fold((0, 1), |(a, b), _| (b, a + b)).0;
    check_words(DeviceCode::c(source), 70, &input, |i| {
        if i % 2 == 0 { fibonacci(input[i]) } else { input[i].pow(2) }
    });
}

#[test]
fn hip_scans_across_a_wave_with_atomics() {
    // LLVM turns an atomic on one address into a scan over the lanes and a single atomic.
    let source = r#"extern "C" __global__ void k(unsigned *out, unsigned *in) {
        __shared__ unsigned total;
        unsigned i = __builtin_amdgcn_workitem_id_x();
        __hip_atomic_store(&total, 0, __ATOMIC_SEQ_CST, __HIP_MEMORY_SCOPE_WORKGROUP);
        out[i] = i % 5 ? __hip_atomic_fetch_add(&total, in[i], __ATOMIC_SEQ_CST, __HIP_MEMORY_SCOPE_WORKGROUP) : 7;
    }"#;
    let input: Vec<u32> = random_words(32).iter().map(|x| x >> 8).collect();
    let before = |i: usize| {
        if i.is_multiple_of(5) { 7 } else { (0..i).filter(|n| n % 5 != 0).map(|n| input[n]).sum() }
    };
    for strategy in ["DPP", "Iterative", "None"] {
        let flags = ["-mllvm", &format!("-amdgpu-atomic-optimizer-strategy={strategy}")];
        check_words(DeviceCode::hip(source).flags(flags), 32, &input, before);
    }
}
