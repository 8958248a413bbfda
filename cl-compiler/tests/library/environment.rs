//! What a kernel can ask about its surroundings: the grid, address spaces, clocks and the build's options.

use std::process::Command;

use cl_core::{Compiler, Grid};

use crate::cases::{Builder, wave_options};
use crate::rig::{CLANG, GPU, build, expect, run, target};

pub const SOURCES: [&str; 3] = [GRID, SPACES, CLOCKS];

/// Runs `source` in each size of wave, built with our library and with AMD's.
fn with_both_libraries(source: &str, check: impl Fn(&[u8], usize)) {
    let rocm = testkit::rocm();
    for builder in [Builder::Ours].into_iter().chain(rocm.as_deref().map(Builder::Amd)) {
        for options in wave_options() {
            let binary = builder.build(source, options);
            check(&binary, GPU.1.load(&binary).unwrap().kernels()[0].wave_size as usize);
        }
    }
}

const GRID: &str = "kernel void k(global ulong *p) {
    p += 48 * __ockl_get_global_linear_id();
    for (uint d = 0; d < 4; d++) {
        *p++ = __ockl_get_global_offset(d); *p++ = __ockl_get_global_id(d); *p++ = __ockl_get_local_id(d);
        *p++ = __ockl_get_group_id(d); *p++ = __ockl_get_global_size(d); *p++ = __ockl_get_local_size(d);
        *p++ = __ockl_get_num_groups(d); *p++ = __ockl_get_enqueued_local_size(d);
    }
    ulong item = __ockl_get_local_linear_id();
    *p++ = __ockl_get_work_dim(); *p++ = item;
    *p++ = get_sub_group_id(); *p++ = get_sub_group_local_id(); *p++ = get_sub_group_size();
    *p++ = get_num_sub_groups(); *p++ = get_enqueued_num_sub_groups();
    *p++ = work_group_broadcast(item, 2, 1, 1); *p++ = work_group_scan_exclusive_add(1);
    *p++ = work_group_reduce_max(item); *p++ = work_group_scan_inclusive_add(2.0f);
}";

#[test]
fn work_items_know_their_places_in_a_grid_with_short_groups() {
    let (size, group, offset) = ([13, 8, 6, 1], [10, 5, 4, 1], [5, 1 << 33, 7, 0]);
    let three = |values: [usize; 4]| *values.first_chunk::<3>().unwrap();
    with_both_libraries(GRID, |binary, wave| {
        let grid = Grid::new(three(size)).group(three(group)).offset(three(offset));
        for (linear, row) in run(binary, grid, &[[0u64; 48]; 13 * 8 * 6]).iter().enumerate() {
            let id = [linear % 13, linear / 13 % 8, linear / (13 * 8), 0];
            let local = [0, 1, 2, 3].map(|d| id[d] % group[d]);
            let own = [0, 1, 2, 3].map(|d| group[d].min(size[d] - (id[d] - local[d])));
            let flat = |[x, y, z, _]: [usize; 4]| (z * own[1] + y) * own[0] + x;
            let (item, items) = (flat(local), own.iter().product::<usize>());
            let mut expected = Vec::new();
            for d in 0..4 {
                expected.extend([offset[d], offset[d] + id[d], local[d], id[d] / group[d], size[d], own[d]]);
                expected.extend([size[d].div_ceil(group[d]), group[d]]);
            }
            expected.extend([3, item, item / wave, item % wave, wave.min(items - item / wave * wave)]);
            expected.extend([items.div_ceil(wave), 200usize.div_ceil(wave), flat([2, 1, 1, 0])]);
            expected.extend([item, items - 1, 2 * item + 2]);
            assert_eq!(row.map(|value| value as usize)[..expected.len()], expected, "{id:?}");
        }
    });
}

#[test]
fn work_group_functions_serve_the_largest_group_again_and_again() {
    let source = "__attribute__((reqd_work_group_size(1024, 1, 1))) kernel void k(global long *p) {
        int x = get_local_id(0);
        for (int turn = 0; turn < 3; turn++) {
            float mean = work_group_reduce_add((float)x) / 1024;
            x = work_group_scan_inclusive_add(x > mean) + work_group_broadcast(x, 1023) % 2;
        }
        p[get_local_id(0)] = x;
    }";
    let mut expected: Vec<i64> = (0..1024).collect();
    for _ in 0..3 {
        let (sum, odd, mut above) = (expected.iter().sum::<i64>(), expected[1023] % 2, 0);
        for x in &mut expected {
            above += i64::from(*x * 1024 > sum);
            *x = above + odd;
        }
    }
    for options in wave_options() {
        assert_eq!(run(&Builder::Ours.build(source, options), 1024, &[0i64; 1024]), expected);
    }
}

const SPACES: &str = "kernel void k(global int *p) {
    local int shared;
    int own, id = get_global_id(0);
    int *q = p[id] == 0 ? (int *)p + id : p[id] == 1 ? (int *)&shared : (int *)&own;
    global int *g = __ockl_to_global(q); local int *l = __ockl_to_local(q); private int *v = __ockl_to_private(q);
    p[id] = __ockl_is_local_addr(q) | __ockl_is_private_addr(q) << 1
        | (g == p + id) << 2 | (l == &shared) << 3 | (v == (private int *)&own) << 4 | (!g + !l + !v) << 5
        | (g == to_global(q) && l == to_local(q) && v == to_private(q)) << 7;
}";

#[test]
fn a_generic_pointer_knows_its_space() {
    let expected = [0b1100_0100, 0b1100_1001, 0b1101_0010];
    with_both_libraries(SPACES, |binary, _| assert_eq!(run(binary, 3, &[0, 1, 2]), expected));
    let fences = "kernel void k(global int *p) {
        local int shared;
        *p = get_fence(&shared) == CLK_LOCAL_MEM_FENCE && get_fence(p) == CLK_GLOBAL_MEM_FENCE;
    }";
    assert_eq!(run(&Builder::Ours.build(fences, ""), 1, &[0]), [1]);
}

const CLOCKS: &str = "kernel void k(global volatile ulong *p) {
    p[0] = __ockl_cyclectr_u64(); p[1] = __ockl_steadyctr_u64();
    for (int i = 0; i < 5000; i++) p[4] += i;
    p[2] = __ockl_cyclectr_u64(); p[3] = __ockl_steadyctr_u64();
}";

#[test]
fn both_clocks_advance() {
    with_both_libraries(CLOCKS, |binary, _| {
        let times = run(binary, 1, &[0u64; 5]);
        // The shader's clock may have wrapped.
        assert!(times[2] != times[0] && times[3] > times[1] && times[1] > 0, "{times:?}");
    });
}

#[test]
fn opencls_clocks_are_the_steady_one() {
    let source = "kernel void k(global ulong *p) {
        *p++ = __ockl_steadyctr_u64(); *p++ = clock_read_device(); *p++ = as_ulong(clock_read_hilo_work_group());
        *p++ = clock_read_sub_group(); *p++ = __ockl_steadyctr_u64();
    }";
    let times = run(&build(source, "-cl-std=CL3.0"), 1, &[0u64; 5]);
    assert!(times[0] > 0 && times.is_sorted(), "{times:?}");
}

#[test]
fn the_controls_follow_the_options_and_fold_away() {
    let source = "int absent(void); kernel void k(global int *p) {
        *p = __oclc_finite_only_opt() | __oclc_unsafe_math_opt() << 1 | __oclc_daz_opt() << 2
            | __oclc_correctly_rounded_sqrt32() << 3 | __oclc_ISA_version() << 4;
        if (*p >> 4 < 9000) absent();
    }";
    let name = &target().chip.name[3..];
    let digit = |at: usize| i32::from_str_radix(&name[at..=at], 16).unwrap();
    let version = name[..name.len() - 2].parse::<i32>().unwrap() * 1000
        + digit(name.len() - 2) * 100
        + digit(name.len() - 1);
    let options = [
        "-cl-finite-math-only",
        "-cl-unsafe-math-optimizations",
        "-cl-denorms-are-zero",
        "-cl-fp32-correctly-rounded-divide-sqrt",
    ];
    for (options, bits) in
        options.into_iter().zip([1, 2, 4, 8]).chain([("", 0), ("-cl-fast-relaxed-math", 3)])
    {
        assert_eq!(run(&build(source, options), 1, &[0]), [version << 4 | bits], "{options}");
    }
    let object = expect(CLANG.compile(target(), source.as_bytes(), &[], "-cl-denorms-are-zero"));
    assert_eq!(run(&expect(CLANG.link(target(), &[&object], "")), 1, &[0]), [version << 4 | 4]);
}

#[test]
fn the_library_is_inlined_where_subnormals_are_flushed() {
    let source = "kernel void k(global float *p) { p[get_global_id(0)] = exp(p[0]) + acosh(p[1]); }";
    assert!(!testkit::disassemble(&build(source, "-cl-denorms-are-zero")).contains("s_swappc"));
}

#[test]
fn flushing_touches_only_subnormal_operands_and_results() {
    let source = "kernel void k(global float *p) {
        int quotient;
        p[2] = cbrt(p[2]);
        remquo(p[0], p[1], &quotient);
        p[0] = quotient;
    }";
    let least = f32::MIN_POSITIVE;
    let results = run(&build(source, "-cl-denorms-are-zero"), 1, &[2.75 * least, least, least / 2.0]);
    assert_eq!(results, [3.0, least, 0.0]);
}

#[test]
fn hip_and_c_use_the_header_and_the_bitcode() {
    let body =
        "void k(int *p) { p += __ockl_get_local_id(0); *p = __ockl_wfscan_add_i32(*p, 1) + __ockl_clz_u8(*p)
        + __oclc_daz_opt() + __ockl_is_local_addr(p) + (int)__ockl_max3_f16(0, -1, -2); }";
    let target = target().to_string();
    let library = testkit::file(&expect(CLANG.ockl_for(&target, "")));
    let defined = testkit::run(Command::new("llvm-nm-22").args(["-j", "--defined-only"]).arg(&library));
    assert_eq!(
        defined.lines().filter(|name| name.starts_with("__ockl_") && !name.contains("image")).count(),
        144
    );
    for code in [
        testkit::DeviceCode::hip(&format!("{}extern \"C\" __global__ {body}", ockl::HEADER)),
        testkit::DeviceCode::c(&format!(
            "{}__attribute__((amdgpu_kernel, visibility(\"protected\"))) {body}",
            ockl::HEADER
        )),
    ] {
        let code = code.flags([
            "-Werror",
            "-Xclang",
            "-mlink-builtin-bitcode",
            "-Xclang",
            library.to_str().unwrap(),
        ]);
        assert_eq!(run(&code.build(&target), 3, &[1, 2, 4]), [1 + 7, 3 + 6, 7 + 5]);
    }
}
