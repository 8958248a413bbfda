//! Commands that wait on the host, because a published packet cannot be taken back, and callbacks.
//!
//! A deferred command is parked on the first of its events that is still on the host. After those it is
//! published, or stalls until a GPU has made room, drained for new scratch, or done another device's share.
//! Each step costs the same however many commands wait.

use alloc::collections::VecDeque;
use alloc::vec::Vec;
use core::ptr;
use core::sync::atomic::{AtomicU32, Ordering};

use kfd::{Deadline, Driver, Mutex};
use rustix::thread::futex;

use crate::callbacks::{Callback, Callbacks};
use crate::command::{Attempt, Command};
use crate::context::Context;
use crate::event::Stage;
use crate::{Error, Event, Result};

pub(crate) struct Backlog {
    driver: &'static Driver,
    state: Mutex<State>,
    /// Changes whenever a waiting thread should look again.
    generation: AtomicU32,
}

#[derive(Default)]
struct State {
    /// Commands that wait for a published event: at most one for each queue.
    stalled: Vec<(Event, Deferred)>,
    callbacks: Callbacks,
    /// Whether a thread may sleep on the generation.
    has_idle_sleeper: bool,
    /// The devices on whose monitors threads may sleep instead.
    watched_devices: Vec<&'static Context>,
    #[cfg(feature = "std")]
    has_helper: bool,
}

/// What waits for an event to leave the host.
pub(crate) enum Waiter {
    Command(Deferred),
    Callback(Callback),
}

pub(crate) struct Deferred {
    command: Command,
    event: Event,
    /// How many of the command's waits have left the host.
    passed: usize,
}

impl Backlog {
    pub fn new(driver: &'static Driver) -> Self {
        Self { driver, state: Mutex::default(), generation: AtomicU32::new(0) }
    }

    /// Takes a command that cannot be published yet, and returns its event.
    pub fn defer(&'static self, mut command: Command) -> Result<Event> {
        let event = Event::for_deferred(command.engine)?;
        let mut state = self.state.lock();
        let Command { uses, waits, .. } = &mut command;
        uses.iter().for_each(|(resource, access)| resource.deferred_conflicts(*access, waits));
        uses.iter().for_each(|(resource, access)| resource.begin_deferral(&event, *access));
        let deferred = Deferred { command, event: event.clone(), passed: 0 };
        self.advance(&mut state, [Waiter::Command(deferred)].into(), false);
        Ok(event)
    }

    pub fn add_callback(&'static self, callback: Callback) {
        if !self.driver.is_forked() {
            self.advance(&mut self.state.lock(), [Waiter::Callback(callback)].into(), false);
        }
    }

    /// Sets a user event, and moves on with what waited for it.
    pub fn resolve(&'static self, event: &Event, stage: Stage) {
        if !self.driver.is_forked() {
            let mut state = self.state.lock();
            self.advance(&mut state, event.resolve(stage).into(), true);
        }
    }

    /// Does all that needs no wait, the program's callbacks included.
    pub fn poll(&'static self) {
        while !self.driver.is_forked() && self.step(true).is_none() {}
    }

    /// Keeps the backlog moving for as long as `is_waiting`, which only the backlog's changes can end.
    pub fn wait_while(&'static self, is_waiting: &dyn Fn() -> bool, deadline: Deadline) -> Result<()> {
        if self.driver.is_forked() {
            return Err(kfd::Error::Forked.into());
        }
        let mut has_timed_out = false;
        while is_waiting() {
            if has_timed_out {
                return Err(Error::TimedOutOnHost);
            }
            if let Some((generation, blockers)) = self.step(false).filter(|_| is_waiting()) {
                self.sleep(generation, &blockers, deadline);
            }
            has_timed_out = deadline.left_at(kfd::now()).is_zero();
        }
        Ok(())
    }

    /// Moves on with the stalled commands that can, and runs one callback. If there is none to run, it returns
    /// the generation, and the events that the rest waits for.
    fn step(&'static self, runs_notices: bool) -> Option<(u32, Vec<Event>)> {
        let mut state = self.state.lock();
        self.advance(&mut state, VecDeque::new(), false);
        if let Some(task) = state.callbacks.begin_task() {
            drop(state);
            let _turn = TaskTurn(self);
            task.run();
            return None;
        }
        if runs_notices && let Some(notice) = state.callbacks.take_notice() {
            drop(state);
            notice.run();
            return None;
        }
        let blockers = state.stalled.iter().map(|(blocker, _)| blocker).chain(state.callbacks.blockers());
        let blockers: Vec<_> = blockers.cloned().collect();
        match blockers.first().and_then(Event::context) {
            Some(context) if state.watched_devices.iter().any(|other| ptr::eq(*other, context)) => {}
            Some(context) => state.watched_devices.push(context),
            None => state.has_idle_sleeper = true,
        }
        Some((self.generation.load(Ordering::Relaxed), blockers))
    }

    /// Sleeps until the generation is another, or one of `blockers` is complete. It may return sooner.
    fn sleep(&self, generation: u32, blockers: &[Event], deadline: Deadline) {
        let Some(context) = blockers.first().and_then(Event::context) else {
            let timeout = futex::Timespec::try_from(deadline.left_at(kfd::now())).ok();
            // However the sleep ends, the caller looks again.
            let _ = futex::wait(&self.generation, futex::Flags::PRIVATE, generation, timeout.as_ref());
            return;
        };
        let has_news =
            || self.generation.load(Ordering::SeqCst) != generation || blockers.iter().any(Event::is_over);
        let before_sleep = || {
            // Only one device's sleep watches for faults, so look for the others' here.
            let others = blockers.iter().filter_map(Event::context).filter(|other| !ptr::eq(*other, context));
            others.for_each(|other| drop(other.wait(&|| false, Deadline::PASSED, &|| ())));
            blockers.iter().for_each(Event::ask_for_interrupt);
        };
        // A fault loses the device, which the next attempt reports.
        let _ = context.wait(&has_news, deadline, &before_sleep);
    }

    /// Takes `ready`, the stalled commands that can go on, and all that these release, as far as they can go.
    fn advance(&'static self, state: &mut State, mut ready: VecDeque<Waiter>, mut has_news: bool) {
        let can_go_on = |(blocker, deferred): &mut (Event, Deferred)| {
            blocker.is_over() || !deferred.command.engine.context.is_usable()
        };
        ready.extend(state.stalled.extract_if(.., can_go_on).map(|(_, deferred)| Waiter::Command(deferred)));
        while let Some(mut waiter) = ready.pop_front() {
            if let Some(event) = waiter.first_on_host() {
                event.park(waiter);
                continue;
            }
            has_news = true;
            match waiter {
                Waiter::Callback(callback) => state.callbacks.add(callback),
                Waiter::Command(mut deferred) => match deferred.attempt() {
                    Ok(released) => {
                        ready.extend(released);
                        continue;
                    }
                    Err(blocker) => state.stalled.push((blocker, deferred)),
                },
            }
            #[cfg(feature = "std")]
            self.start_helper(state);
        }
        if state.callbacks.collect() | has_news {
            self.announce(state);
        }
    }

    fn announce(&self, state: &mut State) {
        self.generation.fetch_add(1, Ordering::SeqCst);
        if core::mem::take(&mut state.has_idle_sleeper) {
            // It fails only for a bad address.
            let _ = futex::wake(&self.generation, futex::Flags::PRIVATE, i32::MAX as u32);
        }
        state.watched_devices.drain(..).for_each(|context| context.monitor.wake());
    }

    /// Starts the thread that keeps the backlog moving while the program makes no call.
    #[cfg(feature = "std")]
    fn start_helper(&'static self, state: &mut State) {
        let help = || {
            loop {
                // A callback runs with no lock held, and the panic hook has reported its panic.
                let step = std::panic::AssertUnwindSafe(|| self.step(true));
                if let Ok(Some((generation, blockers))) = std::panic::catch_unwind(step) {
                    self.sleep(generation, &blockers, Deadline::NEVER);
                }
            }
        };
        // Without it, waits still move commands on, and the next chance tries again.
        state.has_helper =
            state.has_helper || std::thread::Builder::new().name("barecl".into()).spawn(help).is_ok();
    }
}

/// Lets the next task run, even if this one panics in the program's sink for `printf`.
struct TaskTurn(&'static Backlog);

impl Drop for TaskTurn {
    fn drop(&mut self) {
        let mut state = self.0.state.lock();
        state.callbacks.end_task();
        self.0.announce(&mut state);
    }
}

impl Waiter {
    /// Even a command that is bound to be cancelled waits its turn, as later ones rely on its order.
    fn first_on_host(&mut self) -> Option<Event> {
        let is_on_host = |event: &&Event| event.stage() == Stage::OnHost;
        match self {
            Self::Callback(callback) => Some(&callback.event).filter(is_on_host).cloned(),
            Self::Command(Deferred { command, passed, .. }) => {
                *passed += command.waits[*passed..].iter().take_while(|wait| !is_on_host(wait)).count();
                command.waits.get(*passed).cloned()
            }
        }
    }
}

impl Deferred {
    /// Publishes or cancels the command and returns what waited for that, or returns the event that holds it.
    fn attempt(&mut self) -> Result<Vec<Waiter>, Event> {
        let stage = match self.command.attempt(Some(&self.event)) {
            Ok(Attempt::Full(blocker) | Attempt::Held(blocker)) => return Err(blocker),
            Ok(Attempt::Published(_)) => Stage::Released,
            Err(error) => {
                self.command.engine.context.fail_unobserved(&error);
                Stage::Cancelled
            }
        };
        self.command.uses.iter().for_each(|(resource, _)| resource.end_deferral());
        Ok(self.event.resolve(stage))
    }
}
