//! Commands that wait on the host, because a published packet cannot be taken back.
//!
//! A deferred command is parked on the first of its events that is still on the host. After those it is
//! published, or stalls until a GPU has made room, drained for new scratch, or done another device's share.
//! Each step costs the same however many commands wait.

use alloc::collections::VecDeque;
use alloc::vec::Vec;
use core::sync::atomic::{AtomicU32, Ordering};

use kfd::{Deadline, Driver, Mutex};
use rustix::thread::futex;

use crate::command::{Attempt, Command};
use crate::event::Stage;
use crate::{Error, Event, Result};

pub(crate) struct Backlog {
    driver: &'static Driver,
    state: Mutex<State>,
    /// Changes when an event leaves the host or a command is added. Threads sleep on it.
    generation: AtomicU32,
}

#[derive(Default)]
struct State {
    /// Commands that wait for a published event: at most one for each queue.
    stalled: Vec<(Event, Deferred)>,
    #[cfg(feature = "std")]
    has_helper: bool,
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
        self.advance(&mut state, [Deferred { command, event: event.clone(), passed: 0 }].into(), false);
        Ok(event)
    }

    /// Sets a user event, and moves on with what waited for it.
    pub fn resolve(&'static self, event: &Event, stage: Stage) {
        if !self.driver.is_forked() {
            let mut state = self.state.lock();
            self.advance(&mut state, event.resolve(stage).into(), true);
        }
    }

    /// Moves on with the stalled commands that can, and returns what the others wait for.
    pub fn poll(&'static self) -> Vec<Event> {
        if self.driver.is_forked() {
            return Vec::new();
        }
        let mut state = self.state.lock();
        self.advance(&mut state, VecDeque::new(), false);
        state.stalled.iter().map(|(blocker, _)| blocker.clone()).collect()
    }

    /// Keeps the backlog moving for as long as `is_waiting`, which only the backlog's changes can end.
    pub fn wait_while(&'static self, is_waiting: &dyn Fn() -> bool, deadline: Deadline) -> Result<()> {
        if self.driver.is_forked() {
            return Err(kfd::Error::Forked.into());
        }
        let mut has_timed_out = false;
        while is_waiting() {
            let generation = self.generation.load(Ordering::Acquire);
            let blockers = self.poll();
            if !is_waiting() {
                break;
            }
            if has_timed_out {
                return Err(Error::TimedOutOnHost);
            }
            has_timed_out = deadline.left_at(kfd::now()).is_zero();
            self.sleep(generation, &blockers, deadline);
        }
        Ok(())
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
            || self.generation.load(Ordering::Relaxed) != generation || blockers.iter().any(is_over);
        let before_sleep = || {
            // Only one device's sleep watches for faults, so look for the others' here.
            let others =
                blockers.iter().filter_map(Event::context).filter(|other| !core::ptr::eq(*other, context));
            others.for_each(|other| drop(other.wait(&|| false, Deadline::PASSED, &|| ())));
            blockers.iter().for_each(Event::ask_for_interrupt);
        };
        // A fault loses the device, which the next attempt reports.
        let _ = context.wait(&has_news, deadline, &before_sleep);
    }

    /// Takes `ready`, the stalled commands that can go on, and all that these release, as far as they can go.
    fn advance(&'static self, state: &mut State, mut ready: VecDeque<Deferred>, mut has_news: bool) {
        let can_go_on = |(blocker, deferred): &mut (Event, Deferred)| {
            is_over(blocker) || !deferred.command.engine.context.is_usable()
        };
        ready.extend(state.stalled.extract_if(.., can_go_on).map(|(_, deferred)| deferred));
        while let Some(mut deferred) = ready.pop_front() {
            let Deferred { command, event, passed } = &mut deferred;
            // Even a command that is bound to be cancelled waits its turn, as later ones rely on its order.
            *passed +=
                command.waits[*passed..].iter().take_while(|wait| wait.stage() != Stage::OnHost).count();
            if let Some(wait) = command.waits.get(*passed).cloned() {
                wait.park(deferred);
                continue;
            }
            has_news = true;
            let stage = match command.attempt(Some(event)) {
                Ok(Attempt::Full(blocker) | Attempt::Held(blocker)) => {
                    blocker.ask_for_interrupt();
                    state.stalled.push((blocker, deferred));
                    #[cfg(feature = "std")]
                    self.start_helper(state);
                    continue;
                }
                Ok(Attempt::Published(_)) => Stage::Released,
                Err(Error::Driver(cause)) => {
                    // Nobody is there to take the error, and dropping the command quietly would give wrong results.
                    command.engine.context.give_up(cause.into());
                    Stage::Cancelled
                }
                Err(_) => Stage::Cancelled,
            };
            command.uses.iter().for_each(|(resource, _)| resource.end_deferral());
            ready.extend(event.resolve(stage));
        }
        if has_news {
            self.generation.fetch_add(1, Ordering::Release);
            // It fails only for a bad address.
            let _ = futex::wake(&self.generation, futex::Flags::PRIVATE, i32::MAX as u32);
        }
    }

    /// Starts the thread that moves stalled commands on while the program makes no call.
    #[cfg(feature = "std")]
    fn start_helper(&'static self, state: &mut State) {
        let helper = || std::thread::Builder::new().name("barecl-backlog".into());
        // Without it, waits still do the work, and the next stall tries again.
        state.has_helper =
            state.has_helper || helper().spawn(|| self.wait_while(&|| true, Deadline::NEVER)).is_ok();
    }
}

/// Whether a published command is complete, or never will be.
fn is_over(event: &Event) -> bool {
    event.has_signalled() || event.context().is_some_and(|context| !context.is_usable())
}
