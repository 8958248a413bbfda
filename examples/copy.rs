//! Copies one half of a buffer with a command, and the other with a kernel.

mod common;

const COUNT: usize = 1 << 20;
const SOURCE: &str = "
    kernel void copy(global uint *to, global const uint *from) {
        to[get_global_id(0)] = from[get_global_id(0)];
    }";

fn run() -> common::Outcome {
    let device = barecl::Device::first_or_software()?;
    let (queue, half) = (device.queue()?, COUNT / 2);
    let copy = device.build(SOURCE, "")?.kernel("copy")?;
    let from = queue.upload(&Vec::from_iter(0..COUNT as u32))?;
    let mut to = queue.zeroed::<u32>(COUNT)?;

    let by_command = queue.copy(to.view_mut(..half)?, from.view(..half)?)?;
    // SAFETY: each view has an element for each work-item.
    let by_kernel = unsafe { queue.launch(&copy, half, (to.view_mut(half..)?, from.view(half..)?))? };
    println!("The command took {:?}, and the kernel {:?}.", by_command.duration()?, by_kernel.duration()?);
    common::compare(&queue.download(&to)?, 0..COUNT as u32)
}

fn main() -> std::process::ExitCode {
    common::exit(run())
}
