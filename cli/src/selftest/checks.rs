//! The checks. Each needs little more of the GPU than the one before.

use std::error::Error;
use std::fmt::Debug;
use std::time::{Duration, Instant};

use barecl::{ArgumentMemory, ChannelOrder, ChannelType, Device, Format, Grid, ImageSpec, Kernel};

const CODE: &[u8] = include_bytes!("../../device/selftest.hsaco");
const MIB: usize = 1 << 20;

pub enum Verdict {
    Passed(String),
    Skipped(&'static str),
}

type Outcome<T = Verdict> = Result<T, Box<dyn Error>>;
pub type Check = fn(Device) -> Outcome;

pub const CHECKS: &[(&str, Check)] = &[
    ("memory", memory),
    ("signal", signal),
    ("launch", launch),
    ("scratch", scratch),
    ("copies", copies),
    ("images", images),
    ("timers", timers),
    ("latency", latency),
    ("bandwidth", bandwidth),
];

fn kernel(device: Device, name: &str) -> Outcome<Kernel> {
    Ok(device.load(CODE)?.kernel(name)?)
}

fn compare<T: PartialEq + Debug>(
    what: &str,
    results: &[T],
    expected: impl IntoIterator<Item = T>,
) -> Outcome<()> {
    match results.iter().zip(expected).enumerate().find(|(_, (result, expected))| *result != expected) {
        Some((index, (result, expected))) => {
            Err(format!("{what}: element {index} is {result:?}, not {expected:?}").into())
        }
        None => Ok(()),
    }
}

fn median(count: usize, mut work: impl FnMut() -> barecl::Result<()>) -> Outcome<Duration> {
    let timed = |_| {
        let start = Instant::now();
        work().map(|()| start.elapsed())
    };
    let mut times = (0..count).map(timed).collect::<Result<Vec<_>, _>>()?;
    times.sort_unstable();
    Ok(times[count / 2])
}

fn memory(device: Device) -> Outcome {
    let (queue, before) = (device.queue()?, device.available_memory()?);
    let _buffer = queue.allocate::<u8>(32 * MIB)?;
    let (_shared, mut words) = queue.shared::<u32>(MIB / 4)?;
    // SAFETY: the buffer outlives the slice, and no command uses it.
    let words = unsafe { words.as_mut() };
    words.iter_mut().zip(0..).for_each(|(word, index)| *word = index);
    compare("host memory", std::hint::black_box(words), 0..)?;
    Ok(Verdict::Passed(format!("{} MiB available", before >> 20)))
}

fn signal(device: Device) -> Outcome {
    let (first, second) = (device.queue()?, device.queue()?);
    let ticks = second.wait_for([&first.wait_for([])?])?.ticks()?;
    if ticks.start == 0 || ticks.end < ticks.start {
        return Err(format!("a barrier packet has the timestamps {ticks:?}").into());
    }
    Ok(Verdict::Passed("barrier packets on two queues".into()))
}

fn launch(device: Device) -> Outcome {
    const ITEMS: u32 = 1 << 16;
    let (queue, mirror) = (device.queue()?, kernel(device, "mirror")?);
    let (mut out, mut total) = (queue.zeroed::<u32>(ITEMS as usize)?, queue.zeroed::<u32>(1)?);
    // SAFETY: each work-item writes its own element, and adds to the total.
    unsafe { queue.launch(&mirror, Grid::new([out.len()]).group([256]), (&mut out, &mut total)) }?;
    compare("local memory", &queue.download(&out)?, (0..ITEMS).map(|id| id ^ 255))?;
    compare("atomics", &queue.download(&total)?, [(0..ITEMS).sum()])?;
    Ok(Verdict::Passed("ids, local memory, barriers and atomics".into()))
}

fn scratch(device: Device) -> Outcome {
    // Enough waves to take every slot.
    let items = if device.is_software() { 1 << 12 } else { 1 << 20 };
    let (queue, spill) = (device.queue()?, kernel(device, "spill")?);
    let mut out = queue.zeroed::<u32>(items)?;
    // SAFETY: each work-item writes its own element.
    unsafe { queue.launch(&spill, items, (&mut out,)) }?;
    compare("scratch", &queue.download(&out)?, (0u32..).map(|id| id * (id % 100 + 99)))?;
    Ok(Verdict::Passed(format!(
        "{} bytes for each of {items} work-items",
        spill.facts().private_segment_size
    )))
}

fn copies(device: Device) -> Outcome {
    let queue = device.queue()?;
    for len in [1, 4099, 5 * MIB + 3] {
        let bytes: Vec<_> = (0..len).map(|at| (at % 251) as u8).collect();
        let (from, mut to) = (queue.upload(&bytes)?, queue.allocate(len + 2)?);
        queue.fill(&mut to, 255)?;
        queue.copy(to.view_mut(1..=len)?, &from)?;
        compare(&format!("{len} bytes"), &queue.download(&to)?, [&[255], &bytes[..], &[255]].concat())?;
    }
    Ok(Verdict::Passed("uploads, fills, copies and downloads of 1 byte to 5 MiB".into()))
}

fn images(device: Device) -> Outcome {
    if !device.chip().has_images {
        return Ok(Verdict::Skipped("the chip has no image hardware"));
    }
    let (queue, transpose) = (device.queue()?, kernel(device, "transpose")?);
    let (format, texels) =
        (Format::new(ChannelOrder::R, ChannelType::Unsigned32), Vec::from_iter(0..37 * 21u32));
    let from = queue.upload_image(ImageSpec::d2(format, 37, 21), &texels)?;
    let mut to = queue.image(ImageSpec::d2(format, 21, 37))?;
    // SAFETY: the kernel touches one texel of each image.
    unsafe { queue.launch(&transpose, [37, 21], (&from, &mut to)) }?;
    compare(
        "a transposed image",
        &queue.download_image::<u32>(&to)?,
        (0..).map(|at| at % 21 * 37 + at / 21 + 1),
    )?;
    Ok(Verdict::Passed("reads and writes at odd widths".into()))
}

fn timers(device: Device) -> Outcome {
    // Long enough for the host to sleep, and so to need an interrupt.
    const LENGTH: Duration = Duration::from_millis(50);
    let (queue, clocks) = (device.queue()?, kernel(device, "clocks")?);
    let (ticks, mut out) = (device.counter_hz() * LENGTH.as_millis() as u64 / 1000, queue.zeroed::<u64>(2)?);
    let read_clocks = || device.read_clocks().ok_or("the driver does not give the GPU's counter");
    let before = read_clocks()?;
    // SAFETY: the kernel writes two elements.
    let stamps = unsafe { queue.launch(&clocks, 1, (&mut out, ticks)) }?.ticks()?;
    let (out, after) = (queue.download(&out)?, read_clocks()?);

    let (counted, stamped) = (out[0], stamps.end.wrapping_sub(stamps.start));
    let rate = (after.gpu_ticks - before.gpu_ticks) as f64
        / (after.monotonic_raw - before.monotonic_raw).as_secs_f64();
    let problem = match () {
        () if counted < ticks => format!("the steady counter went only {counted} of {ticks} ticks"),
        () if out[1] == 0 => "the cycle counter stands still".into(),
        () if stamped < counted => {
            format!("a kernel that counted {counted} ticks has timestamps {stamped} apart")
        }
        () if stamps.start < before.gpu_ticks || after.gpu_ticks < stamps.end => {
            format!(
                "the timestamps {stamps:?} are not within the driver's {}..{}",
                before.gpu_ticks, after.gpu_ticks
            )
        }
        () if (rate / device.counter_hz() as f64 - 1.0).abs() > 0.01 => {
            format!("the steady counter runs at {rate:.0} Hz, and the driver states {}", device.counter_hz())
        }
        () => return Ok(Verdict::Passed(format!("the steady counter runs at {:.3} MHz", rate / 1e6))),
    };
    Err(problem.into())
}

fn latency(device: Device) -> Outcome {
    const LAUNCHES: usize = 201;
    let (queue, count) = (device.queue()?, kernel(device, "count")?);
    let mut total = queue.zeroed::<u32>(1)?;
    let mut measure = |memory| {
        let mut recorder = queue.recorder();
        // SAFETY: the kernel touches one element.
        unsafe { recorder.launch(&count, 1, (&mut total, 1u32)) }?;
        let list = recorder.finish_in(memory)?;
        median(LAUNCHES, || queue.replay(&list)?.wait())
    };
    let (host, vram) = (measure(ArgumentMemory::Host)?, measure(ArgumentMemory::Device)?);
    compare("the count of launches", &queue.download(&total)?, [2 * LAUNCHES as u32])?;
    Ok(Verdict::Passed(format!(
        "launch and wait: {host:.1?} with arguments in host memory, {vram:.1?} in VRAM"
    )))
}

fn bandwidth(device: Device) -> Outcome {
    let (queue, mut host) = (device.queue()?, vec![1u8; 32 * MIB]);
    let (mut first, mut second) = (queue.allocate(host.len())?, queue.allocate(host.len())?);
    let times = [
        median(3, || queue.write(&mut first, &host))?,
        median(3, || queue.copy(&mut second, &first)?.wait())?,
        median(3, || queue.read(&second, &mut host))?,
    ];
    let [up, within, down] = times.map(|time| host.len() as f64 / time.as_secs_f64() / 1e9);
    Ok(Verdict::Passed(format!("GB/s for 32 MiB: {up:.1} up, {down:.1} down, {within:.1} within the device")))
}
