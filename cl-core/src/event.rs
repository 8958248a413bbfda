//! Events: the state of a command, or of something that the program itself completes.

use alloc::boxed::Box;
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::fmt;
use core::ops::Range;
use core::sync::atomic::{AtomicU8, AtomicU64, Ordering, fence};
use core::time::Duration;

use hsa_queue::{Monitor, Signal};
use kfd::{Deadline, Mutex};

use crate::backlog::{Backlog, Waiter};
use crate::callbacks::{Callback, Kind};
use crate::context::Context;
use crate::engine::{Engine, Mark};
use crate::signal_pool::PooledSignal;
use crate::{Error, Result};

/// Says when a command is complete, and how long it ran. Dropping it does not affect the command.
#[derive(Clone)]
pub struct Event(Arc<Record>);

struct Record {
    backlog: &'static Backlog,
    stage: AtomicU8,
    /// A user event has none.
    signal: Option<PooledSignal>,
    engine: usize,
    mark: AtomicU64,
    /// What waits for this to leave [`Stage::OnHost`].
    parked: Mutex<Vec<Waiter>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stage {
    /// A user event that is not set, or a deferred command.
    OnHost,
    /// A user event that is complete, or a command whose signal tells the rest.
    Released,
    Cancelled,
}

impl Event {
    /// Waits until the command is complete.
    pub fn wait(&self) -> Result<()> {
        self.wait_until(Deadline::NEVER)
    }

    /// Waits for at most `timeout`. The GPU never reports a kernel that is stuck, so only this notices one.
    pub fn wait_timeout(&self, timeout: Duration) -> Result<()> {
        self.wait_until(Deadline::after(timeout))
    }

    /// Whether the command is complete. It is an error if it never will be.
    pub fn is_complete(&self) -> Result<bool> {
        match self.wait_until(Deadline::PASSED) {
            Err(Error::TimedOut { .. } | Error::TimedOutOnHost) => Ok(false),
            other => other.map(|()| true),
        }
    }

    /// Waits, and returns the [steady counter](crate::Device::counter_hz) at the command's start and end.
    pub fn ticks(&self) -> Result<Range<u64>> {
        let signal = self.0.signal.as_ref().ok_or(Error::NotTimed)?;
        self.wait().map(|()| signal.ticks())
    }

    /// Waits, and returns how long the command ran on the GPU.
    pub fn duration(&self) -> Result<Duration> {
        let (device, ticks) = (self.context().ok_or(Error::NotTimed)?.device, self.ticks()?);
        Ok(device.duration_of(ticks.end.saturating_sub(ticks.start)))
    }

    /// Waits, and returns the command's start and end on the host's `CLOCK_MONOTONIC_RAW`.
    pub fn times(&self) -> Result<Range<Duration>> {
        let (context, ticks) = (self.context().ok_or(Error::NotTimed)?, self.ticks()?);
        let end = context.clock.host_time(context.gpu, ticks.end)?;
        Ok(context.clock.host_time(context.gpu, ticks.start)?..end)
    }

    /// Has `call` called with the outcome once the event is complete, or never will be.
    ///
    /// It runs on the library's thread, or without the `std` feature in [`Platform::poll`](crate::Platform::poll).
    /// It may enqueue and wait, but holds up other callbacks meanwhile.
    pub fn on_complete(&self, call: impl FnOnce(Result<()>) + Send + 'static) {
        self.call_back(Kind::Notice, Box::new(call));
    }

    pub(crate) fn call_back(&self, kind: Kind, call: Box<dyn FnOnce(Result<()>) + Send>) {
        self.0.backlog.add_callback(Callback { event: self.clone(), kind, call });
    }

    /// Whether a published command is complete, or never will be.
    pub(crate) fn is_over(&self) -> bool {
        self.has_signalled() || self.context().is_some_and(|context| !context.is_usable())
    }

    /// How an event that is over has ended.
    pub(crate) fn outcome(&self) -> Result<()> {
        if self.stage() == Stage::Released && (self.0.signal.is_none() || self.has_signalled()) {
            return Ok(());
        }
        self.context().map_or(Ok(()), Context::check)?;
        Err(Error::Cancelled)
    }

    pub(crate) fn wait_until(&self, deadline: Deadline) -> Result<()> {
        self.0.backlog.wait_while(&|| self.stage() == Stage::OnHost, deadline)?;
        if self.stage() == Stage::Cancelled {
            return self.outcome();
        }
        let Some((engine, mark)) = self.position() else { return Ok(()) };
        let context = engine.context;
        let ask_for_interrupt = || {
            if deadline != Deadline::PASSED {
                self.ask_for_interrupt();
            }
        };
        if context.wait(&|| self.has_signalled(), deadline, &ask_for_interrupt)? {
            return Ok(());
        }
        let ring = engine.ring.lock();
        let (read, written) = (ring.queue.read_index(), ring.queue.next_index());
        Err(Error::TimedOut { packet: mark - 1, read, written, firmware: context.gpu.node().firmware })
    }

    /// Makes a published command's completion wake its device's sleepers.
    pub(crate) fn ask_for_interrupt(&self) {
        if let Some((engine, mark)) = self.position().filter(|_| !self.has_signalled()) {
            self.arm(engine.context.monitor);
            engine.ring.lock().wake_after(mark);
        }
    }

    fn new(backlog: &'static Backlog, stage: Stage, signal: Option<PooledSignal>, engine: usize) -> Self {
        let (stage, mark) = (AtomicU8::new(stage as u8), AtomicU64::new(0));
        Self(Arc::new(Record { backlog, stage, signal, engine, mark, parked: Mutex::default() }))
    }

    fn for_command(context: &'static Context, engine: usize, stage: Stage) -> Result<Self> {
        Ok(Self::new(context.device.0.backlog, stage, Some(PooledSignal::new(context)?), engine))
    }

    /// An event for one packet of an engine after another. It starts out complete.
    pub(crate) fn for_slot(context: &'static Context, engine: usize) -> Result<Self> {
        Self::for_command(context, engine, Stage::Released)
    }

    pub(crate) fn for_deferred(engine: &Engine) -> Result<Self> {
        Self::for_command(engine.context, engine.number, Stage::OnHost)
    }

    /// Makes this the pending event of the packet at `mark`, and returns the signal for that packet.
    ///
    /// # Safety
    ///
    /// It is no user event.
    #[inline]
    pub(crate) unsafe fn begin(&self, mark: Mark) -> &Signal {
        self.0.mark.store(mark, Ordering::Relaxed);
        // SAFETY: as the caller vouches.
        let signal = unsafe { self.signal_unchecked() };
        signal.reset();
        signal
    }

    /// # Safety
    ///
    /// It is no user event.
    #[inline]
    pub(crate) unsafe fn signal_unchecked(&self) -> &Signal {
        // SAFETY: every other event has a signal.
        unsafe { self.0.signal.as_deref().unwrap_unchecked() }
    }

    #[inline]
    pub(crate) fn signal(&self) -> &Signal {
        self.0.signal.as_deref().expect("only a command's event reaches a ring")
    }

    pub(crate) fn arm(&self, monitor: &Monitor) {
        monitor.arm(self.signal());
    }

    /// Whether a published command is complete.
    #[inline]
    pub(crate) fn has_signalled(&self) -> bool {
        self.signal().is_complete()
    }

    /// Whether this is the only handle, so that the event can serve another packet.
    #[inline]
    pub(crate) fn is_unshared(&self) -> bool {
        let is_unshared = Arc::strong_count(&self.0) == 1;
        // Pairs with the release in the drop of the last other handle, whose owner may have read the signal.
        fence(Ordering::Acquire);
        is_unshared
    }

    pub(crate) fn stage(&self) -> Stage {
        [Stage::OnHost, Stage::Released, Stage::Cancelled][usize::from(self.0.stage.load(Ordering::Acquire))]
    }

    /// Ends [`Stage::OnHost`], and returns what waited for that. The caller holds the backlog's lock.
    pub(crate) fn resolve(&self, stage: Stage) -> Vec<Waiter> {
        self.0.stage.store(stage as u8, Ordering::Release);
        core::mem::take(&mut self.0.parked.lock())
    }

    /// Keeps `waiter` until this is resolved. The caller holds the backlog's lock.
    pub(crate) fn park(&self, waiter: Waiter) {
        self.0.parked.lock().push(waiter);
    }

    pub(crate) fn context(&self) -> Option<&'static Context> {
        self.0.signal.as_ref().map(|signal| signal.context)
    }

    /// Where a published command is.
    pub(crate) fn position(&self) -> Option<(&'static Engine, Mark)> {
        Some((self.context()?.engines().nth(self.0.engine)?, self.0.mark.load(Ordering::Relaxed)))
    }

    pub(crate) fn belongs_to(&self, backlog: &Backlog) -> bool {
        core::ptr::eq(self.0.backlog, backlog)
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Event").field("stage", &self.stage()).field("mark", &self.0.mark).finish()
    }
}

/// An event that the program itself completes. Dropping it unset cancels it, so that nothing waits for ever.
#[derive(Debug)]
pub struct UserEvent(Event);

impl UserEvent {
    pub(crate) fn new(backlog: &'static Backlog) -> Self {
        Self(Event::new(backlog, Stage::OnHost, None, 0))
    }

    /// What queues and threads wait for.
    pub fn event(&self) -> &Event {
        &self.0
    }

    /// Lets everything go on that waits for this.
    pub fn complete(self) {
        self.0.0.backlog.resolve(&self.0, Stage::Released);
    }

    /// Cancels the commands that wait for this, and those that wait for them through a queue or a buffer.
    pub fn cancel(self) {}
}

impl Drop for UserEvent {
    fn drop(&mut self) {
        if self.0.stage() == Stage::OnHost {
            self.0.0.backlog.resolve(&self.0, Stage::Cancelled);
        }
    }
}
