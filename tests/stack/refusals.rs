//! Bad input gets an error that names the cause, and leaves the device working.

use barecl::{Arguments, Grid, Kernel, Local};
use testkit::DeviceCode;

use crate::rig::{APPEND, Rig, only_kernel};

fn refusal<const N: usize>(
    rig: &Rig,
    kernel: &Kernel,
    grid: impl Into<Grid<N>>,
    arguments: impl Arguments,
) -> String {
    // SAFETY: the launch is refused, and the software GPU contains it if not.
    let error = unsafe { rig.queue.launch(kernel, grid, arguments) }.unwrap_err();
    assert_eq!(rig.queue.download(&rig.queue.upload(&[1u8]).unwrap()).unwrap(), [1]);
    error.to_string()
}

#[track_caller]
fn assert_names(message: impl ToString, cause: &str) {
    assert!(message.to_string().contains(cause), "{:?} does not say {cause:?}", message.to_string());
}

#[test]
fn damaged_code_objects_and_those_for_other_chips_are_refused() {
    let rig = Rig::new("gfx1100");
    let (code, load) = (DeviceCode::opencl(APPEND), |file: &[u8]| rig.device.load(file).unwrap_err());
    let good = code.build("gfx1100");
    assert_names(load(APPEND.as_bytes()), "not an AMDGPU HSA code object");
    assert_names(load(&good[..good.len() / 2]), "damaged");
    for other in [code.build("gfx1030"), code.build_bundle(&["gfx1030", "gfx1101"])] {
        assert_names(load(&other), "gfx1030");
        assert_names(load(&other), "gfx1100");
    }
    let program = rig.device.load(&good).unwrap();
    assert_names(program.kernel("apend").unwrap_err(), r#"no kernel "apend"; it has "append""#);
    for name in ["missing", "append.kd"] {
        assert_names(program.write_global(name, &[0u8; 64]).unwrap_err(), "no global variable");
    }
}

#[test]
fn randomly_damaged_code_objects_load_or_are_refused() {
    let (rig, good) = (Rig::new("gfx1100"), DeviceCode::opencl(APPEND).build("gfx1100"));
    let mut random = fastrand::Rng::with_seed(11);
    let loads = |_: &u32| {
        let mut file = good.clone();
        (0..3).for_each(|_| file[random.usize(..good.len())] = random.u8(..));
        rig.device.load(&file).and_then(|program| program.kernel("append")).is_ok()
    };
    let loaded = (0..300).filter(loads).count();
    assert!((1..300).contains(&loaded), "{loaded}");
}

#[test]
fn arguments_are_checked() {
    let rig = Rig::new("gfx1100");
    let (kernel, mut buffer) = (rig.kernel(APPEND), rig.queue.zeroed::<u64>(1).unwrap());
    assert_eq!(
        refusal(&rig, &kernel, 1, (&mut buffer,)),
        r#"kernel "append": it takes 2 arguments, and 1 were given"#
    );
    assert_names(refusal(&rig, &kernel, 1, (&mut buffer, 1u32, 1u32)), "takes 2 arguments, and 3 were given");
    assert_names(refusal(&rig, &kernel, 1, (&mut buffer, 1u64)), "argument 1 has 4 bytes, and 8 were given");
    assert_names(refusal(&rig, &kernel, 1, (1u64, 1u32)), "argument 0 is a buffer, and a value was given");
    assert_names(
        refusal(&rig, &kernel, 1, (&buffer, Local::array::<u8>(1))),
        "is a value, and local memory was given",
    );
}

#[test]
fn local_memory_is_limited() {
    let rig = Rig::new("gfx1100");
    let kernel = rig.kernel(
        "kernel void last(local uint *given, uint count, global uint *out) {
            volatile local uint own[1024];
            own[1023] = given[count - 1] = count;
            *out = own[1023];
        }",
    );
    let mut out = rig.queue.zeroed::<u32>(1).unwrap();
    let over = refusal(&rig, &kernel, 1, (Local::array::<u32>(15_361), 1u32, &mut out));
    assert_names(over, "needs 65540 bytes of local memory, and the limit is 65536");
    assert_names(
        refusal(&rig, &kernel, 1, (Local::array::<u32>(usize::MAX), 1u32, &mut out)),
        "local memory",
    );
    let shared = Grid::new([1]).shared_bytes(usize::MAX);
    assert_names(refusal(&rig, &kernel, shared, (Local::array::<u32>(1), 1u32, &mut out)), "local memory");
    // SAFETY: the kernel writes the last element of each array.
    unsafe { rig.queue.launch(&kernel, 1, (Local::array::<u32>(15_360), 15_360u32, &mut out)) }.unwrap();
    assert_eq!(rig.queue.download(&out).unwrap(), [15_360]);
}

#[test]
fn grids_and_groups_are_checked() {
    let rig = Rig::new("gfx1100");
    let plain = rig.kernel("kernel void plain(void) {}");
    let fixed = rig.kernel("kernel __attribute__((reqd_work_group_size(8, 2, 1))) void fixed(void) {}");
    let hip = only_kernel(&rig.load(&DeviceCode::hip("__global__ void whole() {}")));
    for group in [[0, 1], [257, 1], [16, 17], [1 << 32, 1 << 32]] {
        assert_names(
            refusal(&rig, &plain, Grid::new([512, 512]).group(group), ()),
            "limit of 256 work-items",
        );
    }
    assert_names(refusal(&rig, &plain, 1 << 32, ()), "at most 4294967295 work-items");
    assert_names(refusal(&rig, &plain, Grid::new([2]).offset([usize::MAX]), ()), "must fit in 64 bits");
    assert_names(
        refusal(&rig, &fixed, Grid::new([16]).group([16]), ()),
        "requires a work-group of [8, 2, 1]",
    );
    assert_names(refusal(&rig, &hip, Grid::new([100]).group([64]), ()), "built for whole work-groups");
}

#[test]
fn kernels_that_need_a_missing_service_or_too_much_stack_are_refused() {
    let rig = Rig::new("gfx1100");
    let hostcall = "kernel void call(global ulong *p) { *p = ((constant ulong *)__builtin_amdgcn_implicitarg_ptr())[10]; }";
    assert_names(rig.load(&DeviceCode::opencl(hostcall)).kernel("call").unwrap_err(), "calls to the host");
    let recursive = "#include <gpuintrin.h>
        __attribute__((noinline)) static int f(int n) { return n < 2 ? n : f(n - 1) + f(n - 2); }
        __gpu_kernel void deep(int *p) { *p = f(*p); }";
    let deep = only_kernel(&rig.load(&DeviceCode::c(recursive))).with_stack(u32::MAX);
    assert_names(
        refusal(&rig, &deep, 1, (&mut rig.queue.zeroed::<i32>(1).unwrap(),)),
        "bytes of private memory",
    );
}

#[test]
fn ranges_and_lengths_are_checked() {
    let rig = Rig::new("gfx1100");
    let (mut four, three) = (rig.queue.zeroed::<u16>(4).unwrap(), rig.queue.zeroed::<u16>(3).unwrap());
    assert_names(four.view(2..5).unwrap_err(), "elements 2..5 are not within a buffer of 4");
    assert_names(four.view_mut(..=usize::MAX).unwrap_err(), "not within");
    assert_names(four.view(5..).unwrap_err(), "not within");
    let mismatch = "the source has 6 bytes, but the destination has 8";
    assert_names(rig.queue.copy(&mut four, &three).unwrap_err(), mismatch);
    assert_names(rig.queue.write(&mut four, &[0; 3]).unwrap_err(), mismatch);
    assert_names(rig.queue.read(&three, &mut [0; 4]).unwrap_err(), mismatch);
}

#[test]
fn objects_of_other_devices_are_refused() {
    let rig = Rig::new("gfx1100,gfx1100");
    let far = rig.platform.devices().nth(1).unwrap().unwrap();
    let (kernel, far_kernel) =
        (rig.kernel(APPEND), only_kernel(&far.load(&DeviceCode::opencl(APPEND).build("gfx1100")).unwrap()));
    let (mut near, mut far) =
        (rig.queue.zeroed::<u64>(1).unwrap(), far.queue().unwrap().zeroed::<u64>(40_000).unwrap());
    assert_names(refusal(&rig, &kernel, 1, (&mut far, 1u32)), "another device");
    assert_names(refusal(&rig, &far_kernel, 1, (&mut near, 1u32)), "another device");
    assert_names(rig.queue.download(&far).unwrap_err(), "another device");
    let stranger = Rig::new("gfx1100").device.user_event();
    assert_names(rig.queue.wait_for([stranger.event()]).unwrap_err(), "another device");
}
