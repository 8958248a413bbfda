//! Kernels that clang built give the results that the CPU works out.

use barecl::{Argument, Bytes, Grid, Local, RawPointer};
use testkit::DeviceCode;
use zerocopy::{FromBytes, Immutable, IntoBytes};

use crate::rig::{Rig, on_each_profile, only_kernel, scratch_user};

#[test]
fn saxpy_is_right_and_stops_at_a_short_last_group() {
    on_each_profile(|rig| {
        let saxpy = rig.device.load(include_bytes!("../../examples/kernels/saxpy.hsaco")).unwrap();
        let saxpy = saxpy.kernel("saxpy").unwrap();
        let xs: Vec<f32> = (0..1100).map(|i| (i as f32).sqrt()).collect();
        let x = rig.queue.upload(&xs).unwrap();
        for count in [0, 1, 31, 256, 1001] {
            let mut y = rig.queue.upload(&[0.1f32; 1100]).unwrap();
            // SAFETY: both buffers have more than `count` elements.
            unsafe { rig.queue.launch(&saxpy, count, (1.5f32, &x, &mut y)) }.unwrap();
            let expected = (0..1100).map(|i| if i < count { 1.5f32.mul_add(xs[i], 0.1) } else { 0.1 });
            assert_eq!(rig.queue.download(&y).unwrap(), expected.collect::<Vec<_>>(), "{count} items");
        }
    });
}

#[test]
fn a_reduction_in_local_memory_is_right() {
    on_each_profile(|rig| {
        let reduce = rig.device.load(include_bytes!("../../examples/kernels/reduce.hsaco")).unwrap();
        let numbers: Vec<u32> = (0..5003u32).map(|i| i.wrapping_mul(2_654_435_761)).collect();
        let (values, mut total) = (rig.queue.upload(&numbers).unwrap(), rig.queue.zeroed::<u64>(1).unwrap());
        let arguments = (&values, 5003u64, Local::array::<u64>(128), &mut total);
        // SAFETY: the kernel reads the values, and writes an element of local memory for each item and one total.
        unsafe { rig.queue.launch(&only_kernel(&reduce), Grid::new([1024]).group([128]), arguments) }
            .unwrap();
        assert_eq!(rig.queue.download(&total).unwrap(), [numbers.iter().map(|&n| u64::from(n)).sum::<u64>()]);
    });
}

const WORK_ITEM: &str = "
    kernel void place(global ulong *out) {
        out += 31 * get_global_linear_id();
        for (uint d = 0; d < 4; d++) {
            *out++ = get_global_id(d), *out++ = get_global_size(d), *out++ = get_global_offset(d);
            *out++ = get_local_id(d), *out++ = get_local_size(d);
            *out++ = get_group_id(d), *out++ = get_num_groups(d);
        }
        *out++ = get_work_dim(), *out++ = get_local_linear_id(), *out++ = get_enqueued_local_size(0);
    }";

fn check_work_items<const N: usize>(
    rig: &Rig,
    code: &DeviceCode,
    size: [usize; N],
    group: [usize; N],
    offset: [usize; N],
) {
    let count = size.iter().product::<usize>();
    let mut out = rig.queue.zeroed::<[usize; 31]>(count).unwrap();
    let grid = Grid::new(size).group(group).offset(offset);
    // SAFETY: each work-item writes its own element.
    unsafe { rig.queue.launch(&only_kernel(&rig.load(code)), grid, (&mut out,)) }.unwrap();
    for (linear, found) in rig.queue.download(&out).unwrap().into_iter().enumerate() {
        let (mut expected, mut rest, mut local_linear, mut local_stride) = (vec![], linear, 0, 1);
        for axis in 0..4 {
            let [size, group, offset] =
                if axis < N { [size[axis], group[axis], offset[axis]] } else { [1, 1, 0] };
            let at = rest % size;
            let own_group = group.min(size - at / group * group);
            expected.extend([
                offset + at,
                size,
                offset,
                at % group,
                own_group,
                at / group,
                size.div_ceil(group),
            ]);
            (rest, local_linear, local_stride) =
                (rest / size, local_linear + at % group * local_stride, local_stride * own_group);
        }
        expected.extend([N, local_linear, group[0]]);
        assert_eq!(found[..], expected, "item {linear} of {grid:?}");
    }
}

#[test]
fn work_items_know_their_place_in_each_abi_and_wave_size() {
    on_each_profile(|rig| {
        check_work_items(rig, &DeviceCode::opencl(WORK_ITEM), [9, 5, 3], [4, 2, 2], [1, 2, 3])
    });
    let rig = Rig::usual();
    for flag in ["-mcode-object-version=4", "-mcode-object-version=5", "-mwavefrontsize64", "-O0"] {
        let mut code = DeviceCode::opencl(WORK_ITEM).flag(flag);
        if flag.contains("version") {
            code = code.flag(format!("-mcpu={}", rig.device.chip()));
        }
        check_work_items(&rig, &code, [300], [128], [5 << 32]);
        check_work_items(&rig, &code, [17, 9], [16, 4], [0, 7]);
        check_work_items(&rig, &code, [9, 5, 3], [4, 2, 4], [1, 2, 3]);
    }
    check_work_items(&rig, &DeviceCode::opencl(WORK_ITEM), [5], [64], [0]);
}

#[test]
fn scratch_grows_between_launches_in_flight() {
    on_each_profile(|rig| {
        let kernels = [16, 300, 40, 1000].map(|words| rig.kernel(&scratch_user(words)));
        assert!(kernels[3].facts().private_segment_size >= 4000);
        let mut sums = rig.queue.zeroed::<u64>(70).unwrap();
        for kernel in &kernels {
            // SAFETY: each work-item writes its own element.
            unsafe { rig.queue.launch(kernel, 70, (&mut sums,)) }.unwrap();
        }
        assert_eq!(rig.queue.download(&sums).unwrap(), [15 + 299 + 39 + 999; 70]);
    });
}

#[test]
fn recursion_gets_a_stack() {
    let source = "#include <gpuintrin.h>
        __attribute__((noinline)) static unsigned fib(unsigned n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
        __gpu_kernel void fibs(unsigned *out) { out[__gpu_thread_id_x()] = fib(__gpu_thread_id_x()); }";
    on_each_profile(|rig| {
        let fibs = only_kernel(&rig.load(&DeviceCode::c(source)));
        assert!(fibs.facts().uses_dynamic_stack);
        for fibs in [fibs.clone().with_stack(1024), fibs] {
            let mut out = rig.queue.zeroed::<u32>(12).unwrap();
            // SAFETY: each work-item writes its own element, and recurses at most 12 deep.
            unsafe { rig.queue.launch(&fibs, 12, (&mut out,)) }.unwrap();
            assert_eq!(rig.queue.download(&out).unwrap(), [0, 1, 1, 2, 3, 5, 8, 13, 21, 34, 55, 89]);
        }
    });
}

#[test]
fn hip_kernels_use_shared_memory_scratch_and_a_device_variable() {
    let source = r#"
        __device__ unsigned bias[2] = {1000, 0};
        extern __shared__ unsigned dynamic[];
        extern "C" __global__ void reverse(unsigned *data) {
            __shared__ unsigned fixed[64];
            volatile unsigned mine[32];
            unsigned lane = __builtin_amdgcn_workitem_id_x(), size = __builtin_amdgcn_workgroup_size_x();
            data += __builtin_amdgcn_workgroup_id_x() * size;
            mine[lane % 32] = fixed[lane] = data[lane];
            dynamic[lane] = 2 * data[lane];
            __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
            __builtin_amdgcn_s_barrier();
            __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
            data[lane] = fixed[size - 1 - lane] + dynamic[size - 1 - lane] + mine[lane % 32] * bias[0];
            __atomic_fetch_add(&bias[1], 1, __ATOMIC_RELAXED);
        }"#;
    on_each_profile(|rig| {
        let program = rig.load(&DeviceCode::hip(source));
        let mut data = rig.queue.upload(&(0..128).collect::<Vec<u32>>()).unwrap();
        let grid = Grid::new([128]).group([64]).shared_bytes(256);
        // SAFETY: each work-item writes its own element, of global and of both local arrays.
        unsafe { rig.queue.launch(&program.kernel("reverse").unwrap(), grid, (&mut data,)) }.unwrap();
        let mut bias = [0u32; 2];
        program.read_global("bias", &mut bias).unwrap();
        assert_eq!(bias, [1000, 128]);
        assert_eq!(
            rig.queue.download(&data).unwrap(),
            (0..128).map(|i| 3 * (i ^ 63) + 1000 * i).collect::<Vec<_>>()
        );
    });
}

#[test]
fn global_variables_are_relocated_zeroed_constructed_and_kept() {
    let source = r#"#include <gpuintrin.h>
        #define EXPORTED __attribute__((visibility("protected")))
        EXPORTED unsigned table[3] = {10, 20, 30}, zeros[5000], constructed;
        EXPORTED unsigned *chosen = &table[1];
        __attribute__((constructor)) static void construct(void) { constructed += 7; }
        __gpu_kernel void step(unsigned *out) { *out = ++*chosen + zeros[4999] + 100 * constructed; }"#;
    on_each_profile(|rig| {
        let (first, second) = (rig.load(&DeviceCode::c(source)), rig.load(&DeviceCode::c(source)));
        let mut out = rig.queue.zeroed::<u32>(1).unwrap();
        let mut step = |program: &barecl::Program| {
            // SAFETY: the kernel writes one element.
            unsafe { rig.queue.launch(&program.kernel("step").unwrap(), 1, (&mut out,)) }.unwrap();
            rig.queue.download(&out).unwrap()[0]
        };
        second.write_global("table", &[0u32, 50, 0]).unwrap();
        assert_eq!([step(&first), step(&first), step(&second)], [721, 722, 751]);
        let mut table = [0u32; 3];
        first.read_global("table", &mut table).unwrap();
        assert_eq!(table, [10, 22, 30]);
    });
}

#[test]
fn new_code_runs_and_not_what_was_loaded_before() {
    on_each_profile(|rig| {
        let mut out = rig.queue.zeroed::<u32>(1).unwrap();
        for value in 1..4u32 {
            let kernel = rig.kernel(&format!("kernel void set(global uint *p) {{ *p = {value}; }}"));
            // SAFETY: the kernel writes one element.
            unsafe { rig.queue.launch(&kernel, 1, (&mut out,)) }.unwrap();
            drop(kernel);
            assert_eq!(rig.queue.download(&out).unwrap(), [value]);
        }
    });
}

#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct Large([u32; 700]);

#[test]
fn every_kind_of_argument_arrives() {
    let source = "typedef struct { uint words[700]; } Large;
        kernel void mix(char a, local char *bytes, double b, short2 c, local double4 *wide, Large large,
                        global const uint *null, global const uint *part, global long *out) {
            local uint own[3];
            own[a + 3] = 1, bytes[2] = 2, wide[1].w = 3;
            barrier(CLK_LOCAL_MEM_FENCE);
            out[0] = a, out[1] = b, out[2] = c.y, out[3] = large.words[699 + a + 1], out[4] = !null, out[5] = *part;
            out[6] = own[2] + 10 * bytes[2] + 100 * wide[1].w, out[7] = (uintptr_t)wide % 32;
        }";
    on_each_profile(|rig| {
        let mix = rig.kernel(source);
        let large = Large(std::array::from_fn(|i| i as u32));
        let (input, mut out) =
            (rig.queue.upload(&[5u32, 6, 7]).unwrap(), rig.queue.zeroed::<i64>(17).unwrap());
        let (small, wide, part) =
            (Local::array::<u8>(3), Local::array::<[f64; 4]>(2), input.view(2..).unwrap());
        let tuple =
            (-1i8, small, 8.5f64, [3i16, -4], wide, large, RawPointer(0), part, out.view_mut(1..9).unwrap());
        // SAFETY: the kernel reads one input and writes eight results.
        unsafe { rig.queue.launch(&mix, 1, tuple) }.unwrap();
        let (bytes, second) = (Bytes(large.as_bytes()), out.view_mut(9..).unwrap());
        let slice: &[&dyn Argument] =
            &[&-1i8, &small, &8.5f64, &[3i16, -4], &wide, &bytes, &RawPointer(0), &part, &second];
        // SAFETY: as above.
        unsafe { rig.queue.launch(&mix, 1, slice) }.unwrap();
        let expected = [-1, 8, -4, 699, 1, 7, 321, 0];
        assert_eq!(rig.queue.download(&out).unwrap(), [&[0], &expected[..], &expected].concat());
    });
}

#[test]
fn a_group_is_chosen_that_the_kernel_allows() {
    let rig = Rig::usual();
    let body = "void size(global uint *p) { if (get_global_id(0) == 0) *p = get_local_size(0); }";
    for (code, items, expected) in [
        (DeviceCode::opencl(&format!("kernel {body}")), 1000, 256u32),
        (DeviceCode::opencl(&format!("kernel {body}")).flag("-cl-std=CL1.2"), 1000, 250),
        (
            DeviceCode::opencl(&format!("kernel __attribute__((reqd_work_group_size(1024, 1, 1))) {body}")),
            2048,
            1024,
        ),
    ] {
        let mut out = rig.queue.zeroed::<u32>(1).unwrap();
        // SAFETY: one work-item writes one element.
        unsafe { rig.queue.launch(&only_kernel(&rig.load(&code)), items, (&mut out,)) }.unwrap();
        assert_eq!(rig.queue.download(&out).unwrap(), [expected]);
    }
}

#[test]
fn a_kernels_duration_is_in_seconds_whatever_the_counters_rate() {
    for khz in [25_000u64, 99_810] {
        let rig = Rig::with(&format!("+clock={khz}"));
        let delay = rig.kernel(
            "kernel void delay(ulong ticks, global ulong *seen) {
                seen[0] = __builtin_readsteadycounter();
                while ((seen[1] = __builtin_readsteadycounter()) - seen[0] < ticks) __builtin_amdgcn_s_sleep(8);
            }",
        );
        let mut seen = rig.queue.zeroed::<u64>(2).unwrap();
        let start = std::time::Instant::now();
        // SAFETY: the kernel writes two elements.
        let done = unsafe { rig.queue.launch(&delay, 1, (20 * khz, &mut seen)) }.unwrap();
        let (duration, on_host) = (done.duration().unwrap(), start.elapsed());
        assert!(
            duration.as_millis() >= 20 && duration <= on_host.mul_f32(1.01),
            "{duration:?} of {on_host:?}"
        );
        let (ticks, seen) = (done.ticks().unwrap(), rig.queue.download(&seen).unwrap());
        assert!(ticks.start <= seen[0] && seen[1] <= ticks.end, "{seen:?} is not within {ticks:?}");
    }
}
