//! Puts the GPU's counter on the host's clock.

use alloc::collections::VecDeque;
use core::time::Duration;

use kfd::{Gpu, Mutex};

use crate::Result;

/// Ticks before the oldest sample are converted at the counter's stated rate.
const MAX_SAMPLES: usize = 4096;

/// Interpolates between paired samples of both clocks, which follows drift. A new sample changes no earlier
/// answer, so times keep their order whenever they are asked for.
#[derive(Default)]
pub(crate) struct Clock(Mutex<VecDeque<Sample>>);

/// Ticks, and nanoseconds of `CLOCK_MONOTONIC_RAW`.
type Sample = (u64, u64);

impl Clock {
    /// Takes a sample, and returns its time.
    pub fn sample(&self, gpu: &Gpu) -> Result<Duration> {
        let mut samples = self.0.lock();
        let sample = gpu.sample_clocks()?;
        let new = (sample.gpu_ticks, sample.monotonic_raw.as_nanos() as u64);
        // The counter starts again after a suspend.
        if samples.back().is_some_and(|last| new.0 < last.0) {
            samples.clear();
        }
        if samples.len() == MAX_SAMPLES {
            samples.pop_front();
        }
        samples.push_back(new);
        Ok(sample.monotonic_raw)
    }

    /// The time of `ticks`, which are in the past.
    pub fn host_time(&self, gpu: &Gpu, ticks: u64) -> Result<Duration> {
        if self.0.lock().back().is_none_or(|last| last.0 < ticks) {
            self.sample(gpu)?;
        }
        Ok(Duration::from_nanos(interpolate(&self.0.lock(), gpu.counter_hz(), ticks)))
    }
}

/// The host's nanoseconds at `ticks`, by the samples around them: pairs of ticks and nanoseconds, in order.
///
/// # Panics
///
/// If there is no sample.
pub fn interpolate(samples: &VecDeque<(u64, u64)>, counter_hz: u64, ticks: u64) -> u64 {
    let after = samples.partition_point(|sample| sample.0 < ticks).min(samples.len() - 1);
    let (end, start) = (samples[after], samples[after.saturating_sub(1)]);
    let (nanos, per_ticks) =
        if start.0 < end.0 { (end.1 - start.1, end.0 - start.0) } else { (1_000_000_000, counter_hz) };
    let before_end = (i128::from(end.0) - i128::from(ticks)) * i128::from(nanos) / i128::from(per_ticks);
    (i128::from(end.1) - before_end).max(0) as u64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ticks_follow_the_samples_around_them() {
        let samples = [(1000, 50_000), (2000, 60_000), (3000, 72_000)].into();
        let times =
            [900, 1000, 1500, 2000, 2500, 3000].map(|ticks| interpolate(&samples, 100_000_000, ticks));
        assert_eq!(times, [49_000, 50_000, 55_000, 60_000, 66_000, 72_000]);
    }
}
