//! What a launch costs the submitting thread: instructions, system calls, allocations and time.
//!
//! It fails if a launch is over its limit, makes a system call or allocates.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::hint::black_box;
use std::os::unix::process::parent_id;
use std::process::{Command, ExitCode};
use std::ptr::{null, null_mut};
use std::time::{Duration, Instant};
use std::{env, fs};

use barecl::{Buffer, Kernel, Platform, Queue};
use codeobj::CodeObject;
use hsa_queue::{AqlQueue, Dispatch, Monitor, Packet, Signal, Signals};
use kfd::{Deadline, Driver, Usage};
use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::{CL_DEVICE_TYPE_GPU, CL_MEM_COPY_HOST_PTR, cl_command_queue, cl_kernel, cl_mem};
use testkit::DeviceCode;

/// Few enough that a ring never fills, and enough batches to go round it.
const BATCH: usize = 256;
const COUNTED_BATCHES: usize = 12;
const TIMED_BATCHES: usize = 201;

/// Two buffers and the hidden arguments are the dearest pair.
const ADD: &str =
    "kernel void add(global const uint *x, global uint *y) { y[get_global_id(0)] += x[get_global_id(0)]; }";

struct Case {
    name: &'static str,
    limit: f64,
    /// Calls its second argument around each of that many batches of launches.
    run: fn(usize, &mut Around),
}

type Around<'a> = dyn FnMut(&mut dyn FnMut()) + 'a;

const CASES: [Case; 3] = [
    Case { name: "raw", limit: 66.0, run: raw },
    Case { name: "cl-core", limit: 300.0, run: core },
    Case { name: "OpenCL", limit: 380.0, run: opencl },
];

fn machine() -> &'static softgpu::Machine {
    Box::leak(Box::new(softgpu::Machine::new("gfx1100".parse().unwrap())))
}

/// A packet is built from values that the compiler cannot see, and its signal is reset.
#[unsafe(no_mangle)]
#[inline(never)]
fn counted_raw(queue: &mut AqlQueue, dispatch: &Dispatch, signals: &[Signal]) {
    for signal in signals {
        signal.reset();
        // SAFETY: the kernel does nothing, and the caller waits for it.
        unsafe { queue.push(&Packet::dispatch(black_box(dispatch)).signalling(signal)) }.unwrap();
    }
}

fn raw(batches: usize, around: &mut Around) {
    let driver = Driver::open(machine()).unwrap();
    let gpu = driver.open_render_node(&driver.nodes()[0]).unwrap().acquire().unwrap();
    let file = DeviceCode::opencl("kernel void nothing(void) {}").build("gfx1100");
    let object = CodeObject::parse(&file).unwrap();
    let mut image = vec![0; object.image_size() + (32 << 10)];
    let mut code = gpu.allocate_host(image.len(), Usage::Executable).unwrap();
    object.write_image(code.address(), &mut image).unwrap();
    code.write(0, &image);
    let dispatch = Dispatch {
        descriptor: code.address() + object.contents().kernels()[0].descriptor_offset,
        arguments: 0,
        dimensions: 1,
        grid: [64, 1, 1],
        group: [64, 1, 1],
        local_bytes: 0,
        private_bytes: 0,
    };

    let monitor = Monitor::new(&gpu).unwrap();
    let signals = Signals::new(&monitor, BATCH).unwrap();
    let (mut queue, last) = (AqlQueue::new(&monitor, 4 * BATCH).unwrap(), &signals[BATCH - 1]);
    last.reset();
    // SAFETY: the packet names only the signal.
    unsafe { queue.push(&queue.code_cache_invalidation().signalling(last)) }.unwrap();
    queue.wait(last, Deadline::NEVER).unwrap();
    for _ in 0..batches {
        around(&mut || counted_raw(&mut queue, &dispatch, &signals));
        queue.wait(last, Deadline::NEVER).unwrap();
    }
}

/// Nothing is the same from one launch to the next, as far as the compiler knows. The event is dropped.
#[unsafe(no_mangle)]
#[inline(never)]
fn counted_core(queue: &Queue, kernel: &Kernel, x: &Buffer<u32>, y: &mut Buffer<u32>) {
    for _ in 0..BATCH {
        let (queue, kernel, x, y) = black_box((queue, kernel, x, &mut *y));
        // SAFETY: each work-item touches its own element of each buffer.
        unsafe { queue.launch(kernel, x.len(), (x, y)) }.unwrap();
    }
}

fn core(batches: usize, around: &mut Around) {
    let device = Platform::open(machine()).unwrap().first_device().unwrap();
    let queue = device.queue().unwrap();
    let kernel = device.load(&DeviceCode::opencl(ADD).build("gfx1100")).unwrap().kernel("add").unwrap();
    let (x, mut y) = (queue.upload(&[1; 64]).unwrap(), queue.zeroed(64).unwrap());
    for _ in 0..batches {
        around(&mut || counted_core(&queue, &kernel, &x, &mut y));
        queue.finish().unwrap();
    }
    assert_eq!(queue.download(&y).unwrap(), [(batches * BATCH) as u32; 64]);
}

/// Calls an entry point as the loader does, through the table that its first argument starts with.
macro_rules! call {
    ($name:ident($handle:expr $(, $argument:expr)*)) => {
        (**$handle.cast::<*const cl_icd_dispatch>()).$name.unwrap_unchecked()($handle $(, $argument)*)
    };
}

/// Both arguments are set each time. The loader's own few instructions are not counted.
#[unsafe(no_mangle)]
#[inline(never)]
fn counted_opencl(queue: cl_command_queue, kernel: cl_kernel, buffers: &[cl_mem; 2]) {
    for _ in 0..BATCH {
        // SAFETY: the handles are live, and each work-item touches its own element of each buffer.
        let statuses = unsafe {
            call!(clSetKernelArg(kernel, 0, 8, (&raw const buffers[0]).cast()))
                | call!(clSetKernelArg(kernel, 1, 8, (&raw const buffers[1]).cast()))
                | call!(clEnqueueNDRangeKernel(queue, kernel, 1, null(), &64, null(), 0, null(), null_mut()))
        };
        assert!(statuses == 0);
    }
}

fn opencl(batches: usize, around: &mut Around) {
    let (mut platform, mut device, mut numbers) = (null_mut(), null_mut(), [1u32; 64]);
    let (source, host) = (&mut ADD.as_ptr().cast(), numbers.as_mut_ptr().cast());
    // SAFETY: the calls are as OpenCL specifies, and one that fails gives a null handle, which the next faults on.
    unsafe {
        barecl_icd::clIcdGetPlatformIDsKHR(1, &mut platform, null_mut());
        assert_eq!(call!(clGetDeviceIDs(platform, CL_DEVICE_TYPE_GPU, 1, &mut device, null_mut())), 0);
        let create_context = (**platform.cast::<*const cl_icd_dispatch>()).clCreateContext.unwrap();
        let context = create_context(null(), 1, &device, None, null_mut(), null_mut());
        let queue = call!(clCreateCommandQueueWithProperties(context, device, null(), null_mut()));
        let program = call!(clCreateProgramWithSource(context, 1, source, &ADD.len(), null_mut()));
        assert_eq!(call!(clBuildProgram(program, 0, null(), null(), None, null_mut())), 0);
        let kernel = call!(clCreateKernel(program, c"add".as_ptr(), null_mut()));
        let buffers =
            [(); 2].map(|()| call!(clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, 256, host, null_mut())));
        for _ in 0..batches {
            around(&mut || counted_opencl(queue, kernel, &buffers));
            call!(clFinish(queue));
        }
        call!(clEnqueueReadBuffer(queue, buffers[1], 1, 0, 256, host, 0, null(), null_mut()));
    }
    assert_eq!(numbers, [1 + (batches * BATCH) as u32; 64]);
}

/// Runs this program's counted batches under `tool`, and returns the report that `output` makes it write.
fn report(case: &Case, tool: &mut Command, output: &str) -> String {
    let report = tempfile::NamedTempFile::new().unwrap();
    tool.arg(format!("{output}={}", report.path().display()));
    testkit::run(tool.arg(env::current_exe().unwrap()).args(["--count", case.name]));
    fs::read_to_string(report).unwrap()
}

/// The instructions of one launch.
fn instructions(case: &Case) -> f64 {
    let options = ["--tool=callgrind", "--fair-sched=yes", "--toggle-collect=counted_*"];
    let profile = report(case, Command::new("valgrind").args(options), "--callgrind-out-file");
    let total: f64 = profile.lines().find_map(|line| line.strip_prefix("totals: ")).unwrap().parse().unwrap();
    assert!(total > 0.0, "callgrind found no counted function");
    total / (COUNTED_BATCHES * BATCH) as f64
}

/// The submitting thread's system calls in all batches, each of which has a `getppid` before and after it.
fn system_calls(case: &Case) -> usize {
    let trace = report(case, &mut Command::new("strace"), "--output");
    let parts: Vec<_> = trace.split("getppid(").collect();
    assert_eq!(parts.len(), 2 * COUNTED_BATCHES + 1);
    parts.iter().skip(1).step_by(2).map(|batch| batch.lines().count() - 1).sum()
}

/// The median time of a launch, and the allocations of all of them.
fn time(case: &Case) -> (Duration, u64) {
    let (mut times, mut allocations) = (Vec::new(), 0);
    (case.run)(TIMED_BATCHES, &mut |batch| {
        let (before, start) = (ALLOCATIONS.get(), Instant::now());
        batch();
        let elapsed = start.elapsed();
        allocations += ALLOCATIONS.get() - before;
        times.push(elapsed / BATCH as u32);
    });
    times.sort_unstable();
    (times[times.len() / 2], allocations)
}

fn main() -> ExitCode {
    // SAFETY: there is no other thread yet.
    unsafe { env::set_var(barecl::SOFTGPU_VARIABLE, "gfx1100") };
    if let Some(name) = env::args().skip_while(|argument| argument != "--count").nth(1) {
        (CASES.iter().find(|case| case.name == name).unwrap().run)(COUNTED_BATCHES, &mut |batch| {
            black_box(parent_id());
            batch();
            black_box(parent_id());
        });
        return ExitCode::SUCCESS;
    }
    println!("launch    instructions  limit  system calls  allocations  time");
    let mut status = ExitCode::SUCCESS;
    for case @ Case { name, limit, .. } in &CASES {
        let (instructions, calls, (time, allocations)) = (instructions(case), system_calls(case), time(case));
        println!("{name:<10}{instructions:>12.1}{limit:>7}{calls:>14}{allocations:>13}  {time:?}");
        if instructions > *limit || calls > 0 || allocations > 0 {
            status = ExitCode::FAILURE;
        }
    }
    status
}

thread_local!(static ALLOCATIONS: Cell<u64> = const { Cell::new(0) });

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: it passes every call on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: as the caller vouches.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: as the caller vouches.
        unsafe { System.dealloc(pointer, layout) }
    }
}
