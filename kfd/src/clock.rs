//! The host's clock, deadlines on it, and samples of the GPU's counter.

use core::time::Duration;

use rustix::time::{ClockId, clock_gettime};

use crate::{Error, Gpu, uapi};

/// The time on the host's monotonic clock.
pub fn now() -> Duration {
    read(ClockId::Monotonic)
}

/// The time on `CLOCK_MONOTONIC_RAW`, with which the kernel pairs the GPU's counter.
pub fn raw_now() -> Duration {
    read(ClockId::MonotonicRaw)
}

fn read(clock: ClockId) -> Duration {
    let time = clock_gettime(clock);
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

/// When a wait gives up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Deadline(Duration);

impl Deadline {
    /// Waits for as long as it takes.
    pub const NEVER: Self = Self(Duration::MAX);
    /// Does not wait.
    pub const PASSED: Self = Self(Duration::ZERO);

    /// The moment `timeout` from now.
    pub fn after(timeout: Duration) -> Self {
        Self(now().saturating_add(timeout))
    }

    /// What is left at the time `now`, which is zero once the deadline has passed.
    pub fn left_at(self, now: Duration) -> Duration {
        self.0.saturating_sub(now)
    }
}

/// The GPU's counter and the host's clocks, read together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ClockSample {
    /// The counter behind timestamps, which runs at [`RenderNode::counter_hz`](crate::RenderNode::counter_hz).
    pub gpu_ticks: u64,
    /// `CLOCK_MONOTONIC_RAW`.
    pub monotonic_raw: Duration,
    /// `CLOCK_BOOTTIME`.
    pub boot_time: Duration,
}

impl Gpu<'_> {
    /// Reads the GPU's counter and the host's clocks.
    pub fn sample_clocks(&self) -> Result<ClockSample, Error> {
        let request = uapi::GetClockCounters { gpu_id: self.node().gpu_id, ..Default::default() };
        // SAFETY: the request only reports.
        let counters = unsafe { self.driver().ioctl(request) }?;
        Ok(ClockSample {
            gpu_ticks: counters.gpu_clock_counter,
            monotonic_raw: Duration::from_nanos(counters.cpu_clock_counter),
            boot_time: Duration::from_nanos(counters.system_clock_counter),
        })
    }
}
