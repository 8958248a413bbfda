//! Timed regions: what kernels that are built with `<barecl/regions.h>` have measured.

use alloc::collections::BTreeMap;
use alloc::string::String;
use alloc::vec::Vec;

use ockl::regions::{Header, Pass};
use zerocopy::{FromZeros, IntoBytes};

use crate::launch::Services;
use crate::{Buffer, Device, Event, Kernel, Program, Queue, Result, View};

/// A launch has room for this many passes of each wave, within the bounds below.
const PASSES_PER_WAVE: u64 = 256;
const FEWEST_PASSES: u64 = 1 << 14;
const MOST_PASSES: u64 = 1 << 21;
const MAX_NAME_BYTES: usize = 256;
/// A chip can boost past the clock that the kernel states. None comes near twice that, or near this.
const CLOCK_CEILING_MHZ: u64 = 4000;

/// One wave's pass through a region.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sample {
    /// By the steady counter.
    pub nanoseconds: u64,
    /// The least that the shader clock can have counted.
    pub cycles: u64,
    /// Whether it cannot have counted more. It can if the cycle counter had time to wrap.
    pub is_exact: bool,
}

/// The samples of one region. Its size grows only with the number of different values.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Timings {
    count: u64,
    nanoseconds: Tally,
    least_cycles: Tally,
    exact_cycles: Tally,
}

/// Values by their nearest rank.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the names say it all")]
pub struct Summary<T> {
    pub min: T,
    pub median: T,
    pub p99: T,
    pub max: T,
}

/// What a program's kernels have timed.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Regions {
    /// By the names of the kernel and of the region.
    pub timings: BTreeMap<(String, String), Timings>,
    /// The passes that found no room in their launch's buffer, and are in no timing.
    pub lost: u64,
}

/// How often each value came.
type Tally = BTreeMap<u64, u64>;

fn at_rank(tally: &Tally, rank: u64) -> Option<u64> {
    let mut passed = 0;
    tally.iter().find_map(|(&value, count)| {
        passed += count;
        (passed >= rank).then_some(value)
    })
}

impl Timings {
    /// Counts a sample.
    pub fn add(&mut self, Sample { nanoseconds, cycles, is_exact }: Sample) {
        self.count += 1;
        *self.nanoseconds.entry(nanoseconds).or_default() += 1;
        *self.least_cycles.entry(cycles).or_default() += 1;
        if is_exact {
            *self.exact_cycles.entry(cycles).or_default() += 1;
        }
    }

    /// How many times a wave has passed through.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// The times, which are zero if there is no sample.
    pub fn nanoseconds(&self) -> Summary<u64> {
        self.summary(|rank| at_rank(&self.nanoseconds, rank).unwrap_or(0))
    }

    /// The cycles. A value is there only if it is the same whatever the inexact samples really were.
    pub fn cycles(&self) -> Summary<Option<u64>> {
        self.summary(|rank| {
            at_rank(&self.exact_cycles, rank).filter(|&most| at_rank(&self.least_cycles, rank) == Some(most))
        })
    }

    fn summary<T>(&self, at: impl Fn(u64) -> T) -> Summary<T> {
        let count = self.count;
        Summary { min: at(1), median: at(count.div_ceil(2)), p99: at(count - count / 100), max: at(count) }
    }
}

impl Sample {
    fn of(pass: &Pass, device: Device) -> Self {
        let ceiling_hz = CLOCK_CEILING_MHZ.max(2 * u64::from(device.node().max_clock_mhz)) * 1_000_000;
        let most = (u128::from(pass.ticks) + 1) * u128::from(ceiling_hz) / u128::from(device.counter_hz());
        let period = 1u128 << device.chip().cycle_counter_bits();
        let counted = u128::from(pass.cycles) % period;
        // More than is possible means that the wave was preempted, and came back to another counter.
        let is_possible = counted <= most;
        Self {
            nanoseconds: device.duration_of(pass.ticks).as_nanos() as u64,
            cycles: if is_possible { counted as u64 } else { 0 },
            is_exact: is_possible && counted + period > most,
        }
    }
}

impl Program {
    /// Takes what the program's kernels have timed, in launches whose queue has [finished](Queue::finish) since.
    ///
    /// They must be built with `-D BARECL_REGIONS`.
    pub fn take_regions(&self) -> Regions {
        core::mem::take(&mut self.regions().lock())
    }
}

/// Enqueues `launch` with a buffer for its passes, and behind it the reading of that. It returns the launch's events.
pub(crate) fn around(
    queue: &Queue,
    kernel: &Kernel,
    items: u64,
    services: Services,
    launch: &dyn Fn(Services) -> Result<[Event; 2]>,
) -> Result<[Event; 2]> {
    let waves = items / u64::from(kernel.facts().wave_size);
    let room = waves.saturating_mul(PASSES_PER_WAVE).clamp(FEWEST_PASSES, MOST_PASSES);
    let own = queue.silent();
    let mut buffer = own.allocate::<u8>(size_of::<Header>() + room as usize * size_of::<Pass>())?;
    own.write(buffer.view_mut(..size_of::<Header>())?, Header { tried: 0, room }.as_bytes())?;
    let events = launch(Services { regions: Some(View::from(&buffer).resource.clone()), ..services })?;
    let kernel = kernel.clone();
    queue.run_on_host(move |queue| collect(&queue.silent(), &kernel, &buffer, room))?;
    Ok(events)
}

fn collect(queue: &Queue, kernel: &Kernel, buffer: &Buffer<u8>, room: u64) -> Result<()> {
    let (device, mut header) = (queue.device(), Header::default());
    queue.read(buffer.view(..size_of::<Header>())?, header.as_mut_bytes())?;
    let mut passes = alloc::vec![Pass::new_zeroed(); header.tried.min(room) as usize];
    let end = size_of::<Header>() + size_of_val(&passes[..]);
    queue.read(buffer.view(size_of::<Header>()..end)?, passes.as_mut_bytes())?;

    let mut by_name = BTreeMap::<_, Vec<_>>::new();
    passes.iter().for_each(|pass| by_name.entry(pass.name).or_default().push(Sample::of(pass, device)));
    let (tracer, mut lost) = (device.tracer(), header.tried.saturating_sub(room));
    for (address, samples) in by_name {
        let Some(name) = read_name(queue, &kernel.program, address)? else {
            lost += samples.len() as u64;
            continue;
        };
        tracer.inspect(|tracer| tracer.region(kernel.subject, &name, &samples));
        let mut regions = kernel.program.regions().lock();
        let timings = regions.timings.entry((kernel.name().into(), name)).or_default();
        samples.into_iter().for_each(|sample| timings.add(sample));
    }
    tracer.filter(|_| lost > 0).inspect(|tracer| tracer.lost_samples(kernel.subject, lost));
    kernel.program.regions().lock().lost += lost;
    Ok(())
}

/// The text at `address`, if that is in the program's image.
fn read_name(queue: &Queue, program: &Program, address: u64) -> Result<Option<String>> {
    let offset = address.wrapping_sub(program.code().address);
    let Some(rest) = program.image_bytes().checked_sub(offset as usize) else { return Ok(None) };
    // Later launches of the program may wait for this task, so it must not wait for them.
    let image = crate::history::Resource::at(queue.engine, address, None, false);
    let bytes = queue.download(View::<u8>::new(&image, 0, rest.min(MAX_NAME_BYTES)))?;
    Ok(bytes.split(|&byte| byte == 0).next().map(|name| String::from_utf8_lossy(name).into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn timings(samples: impl IntoIterator<Item = (u64, bool)>) -> Timings {
        let mut timings = Timings::default();
        for (cycles, is_exact) in samples {
            timings.add(Sample { nanoseconds: 2 * cycles, cycles, is_exact });
        }
        timings
    }

    #[test]
    fn ranks_are_the_nearest() {
        let timings = timings((1..=1000).rev().map(|cycles| (cycles, true)));
        assert_eq!(timings.nanoseconds(), Summary { min: 2, median: 1000, p99: 1980, max: 2000 });
        assert_eq!(timings.cycles().p99, Some(990));
    }

    #[test]
    fn cycles_that_a_wrap_could_change_are_withheld() {
        let high = timings([(10, true), (20, true), (30, false)]).cycles();
        assert_eq!(high, Summary { min: Some(10), median: Some(20), p99: None, max: None });
        let low = timings([(10, true), (20, true), (5, false)]).cycles();
        assert_eq!(low, Summary { min: None, median: None, p99: None, max: None });
    }
}
