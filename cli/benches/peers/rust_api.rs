//! The subjects that are written in Rust. They fail if a launch allocates.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::fs;
use std::hint::black_box;
use std::os::unix::process::parent_id;
use std::time::Instant;

use barecl::{Device, Format, ImageSpec, Pitches, Queue};
use codeobj::CodeObject;
use hsa_queue::{AqlQueue, Dispatch, Monitor, Packet, Signals};
use kfd::{Deadline, Driver, Usage};

/// Few enough that a ring never fills.
const BATCH: usize = 256;

struct Cases<'a> {
    repeats: usize,
    wanted: &'a str,
}

#[unsafe(no_mangle)]
#[inline(never)]
extern "C" fn begin_count() {
    black_box(0);
}

#[unsafe(no_mangle)]
#[inline(never)]
extern "C" fn end_count() {
    black_box(1);
}

impl Cases<'_> {
    /// Each repeat calls `work`, which stands for that many `times`, and `then` outside the count. This returns how
    /// often `work` allocated.
    fn measure<T>(
        &self,
        name: &str,
        times: usize,
        mut work: impl FnMut() -> T,
        mut then: impl FnMut(T),
    ) -> u64 {
        let mut allocations = 0;
        for _ in (0..=self.repeats).filter(|_| self.wanted.contains(&format!("|{name}|"))) {
            black_box(parent_id());
            let (before, start) = (ALLOCATIONS.get(), Instant::now());
            begin_count();
            let outcome = work();
            end_count();
            let time = start.elapsed().as_nanos();
            allocations += ALLOCATIONS.get() - before;
            black_box(parent_id());
            then(outcome);
            println!("\n@{name}\t{times}\t{time}\t0");
        }
        allocations
    }
}

pub fn serve(words: &[String]) {
    let cases = Cases { repeats: words[1].parse().unwrap(), wanted: &words[2] };
    let [kernels, large, all] = [3, 4, 5].map(|at| fs::read(&words[at]).unwrap());
    if words[0] == "Raw" {
        return raw(&cases, &kernels);
    }
    let device = Device::first().unwrap();
    let queue = device.queue().unwrap();
    launches(&cases, &queue, &kernels);
    let repeatedly = |work: &dyn Fn()| (0..BATCH).for_each(|_| work());
    cases.measure(
        "allocate on the device",
        BATCH,
        || repeatedly(&|| drop(queue.allocate::<u8>(4096).unwrap())),
        drop,
    );
    cases.measure(
        "allocate on the host",
        BATCH,
        || repeatedly(&|| drop(queue.shared::<u8>(4096).unwrap())),
        drop,
    );
    for (name, file) in [("load 2", &kernels), ("load 500", &large)] {
        cases.measure(name, 1, || device.load(file).unwrap(), drop);
    }
    for (size, count) in [(3000, 10), (12_345_000, 1000)] {
        if cases.wanted.contains("|image") {
            features(&cases, &queue, &all, size, count);
        }
    }
}

/// A packet is built from values that the compiler cannot see, and its signal is reset.
fn raw(cases: &Cases, file: &[u8]) {
    let driver = Driver::open(&kfd::Linux).unwrap();
    let gpu = driver.open_render_node(&driver.nodes()[0]).unwrap().acquire().unwrap();
    let object = CodeObject::parse(file).unwrap();
    let mut image = vec![0; object.image_size() + (32 << 10)];
    let mut code = gpu.allocate_host(image.len(), Usage::Executable).unwrap();
    object.write_image(code.address(), &mut image).unwrap();
    code.write(0, &image);
    let mut arguments = gpu.allocate_host(4096, Usage::Data).unwrap();
    arguments.write(0, [(arguments.address() + 2048).to_le_bytes(); 2].as_flattened());
    let dispatch = Dispatch {
        descriptor: code.address() + object.contents().kernel("add").unwrap().descriptor_offset,
        arguments: arguments.address(),
        dimensions: 1,
        grid: [64, 1, 1],
        group: [64, 1, 1],
        local_bytes: 0,
        private_bytes: 0,
    };

    let monitor = Monitor::new(&gpu).unwrap();
    let signals = Signals::new(&monitor, BATCH).unwrap();
    let mut queue = AqlQueue::new(&monitor, 4 * BATCH).unwrap();
    let last = &signals[BATCH - 1];
    let finish = |()| monitor.wait(last, Deadline::NEVER, &mut || Ok(())).unwrap();
    last.reset();
    // SAFETY: the packet names only the signal.
    unsafe { queue.push(&queue.code_cache_invalidation().signalling(last)) }.unwrap();
    finish(());
    let launch_all = || {
        for signal in &signals[..BATCH] {
            signal.reset();
            // SAFETY: the kernel stays in the upper half of its arguments' page, and is waited for.
            unsafe { queue.push(&Packet::dispatch(black_box(&dispatch)).signalling(signal)) }.unwrap();
        }
    };
    assert_eq!(cases.measure("launch", BATCH, launch_all, finish), 0);
}

fn launches(cases: &Cases, queue: &Queue, file: &[u8]) {
    let add = queue.device().load(file).unwrap().kernel("add").unwrap();
    let (x, mut y) = (queue.upload(&[1; 64]).unwrap(), queue.zeroed::<u32>(64).unwrap());
    let (mut recorder, finish) = (queue.recorder(), |()| queue.finish().unwrap());
    finish(());
    let launch_all = || {
        for _ in 0..BATCH {
            // Nothing is the same from one launch to the next, as far as the compiler knows. The event is dropped.
            let (queue, add, x, y) = black_box((queue, &add, &x, &mut y));
            // SAFETY: each work-item touches its own element of each buffer.
            unsafe { queue.launch(add, x.len(), (x, y)) }.unwrap();
        }
    };
    assert_eq!(cases.measure("launch", BATCH, launch_all, finish), 0);

    let launch_a_million = || {
        // SAFETY: as above.
        (0..1_000_000).for_each(|_| drop(unsafe { queue.launch(&add, 1, (&x, &mut y)) }.unwrap()));
    };
    cases.measure("a million launches", 1, launch_a_million, finish);

    // SAFETY: as above.
    (0..BATCH).for_each(|_| unsafe { recorder.launch(&add, x.len(), (&x, &mut y)) }.unwrap());
    let list = recorder.finish().unwrap();
    cases.measure("replay", BATCH, || drop(queue.replay(&list).unwrap()), finish);
}

/// As in `opencl.c`.
fn features(cases: &Cases, queue: &Queue, file: &[u8], size: usize, count: usize) {
    let (all, other) = (queue.device().load(file).unwrap(), queue.device().queue().unwrap());
    let [print, put, take, spawn] = ["print", "put", "take", "spawn"].map(|name| all.kernel(name).unwrap());
    let (mut image, mut host) =
        (queue.image(ImageSpec::d2(Format::RGBA8, 250, size / 1000)).unwrap(), vec![1u8; size]);
    let (mut pipe, mut total) = (queue.pipe::<u32>(count).unwrap(), queue.zeroed::<u32>(1).unwrap());
    let measure = |name: &str, size: usize, work: &mut dyn FnMut() -> barecl::Result<()>| {
        cases.measure(&format!("{name} {size}"), 1, || work().and_then(|()| queue.finish()).unwrap(), drop);
    };
    measure("image", size, &mut || {
        let area = image.level(0);
        queue.write_image(&mut image, area, &host, Pitches::default())?;
        queue.read_image(&image, area, &mut host, Pitches::default())
    });
    measure("wait list", count, &mut || {
        queue.wait_for(&(0..count).map(|_| other.wait_for([])).collect::<Result<Vec<_>, _>>()?).map(drop)
    });
    // SAFETY: the kernels touch only the pipe and the total.
    unsafe {
        measure("printf", count, &mut || queue.launch(&print, count, ()).map(drop));
        measure("pipe", count, &mut || {
            queue.launch(&put, count, (&mut pipe,)).and(queue.launch(&take, count, (&mut pipe,))).map(drop)
        });
        measure("enqueue", count, &mut || queue.launch(&spawn, count, (&mut total,)).map(drop));
    }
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

    unsafe fn realloc(&self, pointer: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: as the caller vouches.
        unsafe { System.realloc(pointer, layout, size) }
    }
}
