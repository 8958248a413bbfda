//! Runs a kernel with only `kfd`, `hsa-queue` and `codeobj`: every step that `cl-core` otherwise takes.
//!
//! Code, arguments and results all stay in host memory, which the CPU can reach on every card.

mod common;

use std::error::Error;
use std::time::Duration;

use codeobj::{CodeObject, Target};
use hsa_queue::{AqlQueue, Dispatch, Monitor, Packet, Signals};
use kfd::{Deadline, Driver, Usage};

const COUNT: u32 = 4096;
const GROUP: u32 = 64;
/// Instruction fetch runs ahead of a wave.
const PREFETCH_BYTES: usize = 32 << 10;

fn run() -> common::Outcome {
    let driver = open_driver()?;
    let node =
        driver.nodes().iter().find(|node| node.chip().is_ok()).ok_or("this machine has no known GPU")?;
    let gpu = driver.open_render_node(node)?.acquire()?;
    let monitor = Monitor::new(&gpu)?;
    hsa_queue::install_trap_handler(&monitor)?;
    println!("Device: {}", gpu.chip());

    let target = Target { chip: gpu.chip(), xnack: driver.xnack()?, sramecc: node.sramecc() };
    let object = CodeObject::select(include_bytes!("kernels/squares.hsaco"), target)?;
    let kernel = object.contents().kernel("squares").ok_or("the kernel is missing")?;
    let mut code = gpu.allocate_host(object.image_size() + PREFETCH_BYTES, Usage::Executable)?;
    let mut image = vec![0; object.image_size()];
    object.write_image(code.address(), &mut image)?;
    code.write(0, &image);

    let results = gpu.allocate_host(COUNT as usize * size_of::<u32>(), Usage::Data)?;
    let mut arguments = gpu.allocate_host(kernel.kernarg_size as usize, Usage::Data)?;
    arguments.write(kernel.arguments[0].offset as usize, &results.address().to_le_bytes());
    arguments.write(kernel.arguments[1].offset as usize, &GROUP.to_le_bytes());
    let launch = Packet::dispatch(&Dispatch {
        descriptor: code.address() + kernel.descriptor_offset,
        arguments: arguments.address(),
        dimensions: 1,
        grid: [COUNT, 1, 1],
        group: [GROUP as u16, 1, 1],
        local_bytes: kernel.group_segment_size,
        private_bytes: kernel.private_segment_size,
    });

    // The queue comes last, so that it is dropped, and stops, before the memory that it uses.
    let signals = Signals::new(&monitor, 1)?;
    let (mut queue, done) = (AqlQueue::new(&monitor, 64)?, &signals[0]);
    for packet in [queue.code_cache_invalidation(), launch] {
        done.reset();
        // SAFETY: all that the packets name outlives the queue. The kernel writes `COUNT` results, needs no
        // scratch, and runs only once the invalidation is complete.
        unsafe { queue.push(&packet.signalling(done))? };
        queue.wait(done, Deadline::after(Duration::from_secs(30)))?;
    }

    // SAFETY: the memory is aligned and has `COUNT` results, and the GPU is done with it.
    let squares =
        unsafe { std::slice::from_raw_parts(results.start().cast::<u32>().as_ptr(), COUNT as usize) };
    common::compare(squares, (0..COUNT).map(|i| i * i))?;
    let ticks = done.ticks();
    println!("The kernel took {} ticks at {} Hz.", ticks.end - ticks.start, gpu.counter_hz());
    Ok(())
}

/// The machine's GPUs, or a software one where it has none or `BARECL_SOFTGPU` asks for one.
fn open_driver() -> Result<Driver, Box<dyn Error>> {
    let gpus = match std::env::var("BARECL_SOFTGPU") {
        Ok(gpus) if !gpus.is_empty() => gpus,
        _ => match Driver::open(&kfd::Linux) {
            Ok(driver) if !driver.nodes().is_empty() => return Ok(driver),
            other => match other.map_or_else(|error| error, |driver| driver.explain_absence()) {
                kfd::Error::NoGpu => {
                    eprintln!(
                        "This machine has no AMD GPU, so a software gfx1100 runs the kernel on the CPU."
                    );
                    "gfx1100".into()
                }
                error => return Err(error.into()),
            },
        },
    };
    Ok(Driver::open(Box::leak(Box::new(softgpu::Machine::new(gpus.parse()?))))?)
}

fn main() -> std::process::ExitCode {
    common::exit(run())
}
