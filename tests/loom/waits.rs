//! No waiter sleeps through its signal, or through the loss of its GPU.

use std::mem::offset_of;
use std::sync::Arc;

use kfd::{Deadline, Exception};

use crate::kernel::{check, interrupt, spawn};
use crate::layout::AmdSignal;
use crate::signal::Signals;
use crate::sync::Ordering::{Relaxed, Release, SeqCst};
use crate::sync::{AtomicI64, AtomicU64, at, fence, place};
use crate::{Error, Monitor};

pub const VALUE: usize = offset_of!(AmdSignal, value);
const MAILBOX: usize = offset_of!(AmdSignal, event_mailbox_ptr);
const START: usize = offset_of!(AmdSignal, start_ts);
const END: usize = offset_of!(AmdSignal, end_ts);

/// Two signals that are complete.
pub fn signals(monitor: &Monitor<'static>) -> Arc<Signals<'static>> {
    let signals = Signals::new(monitor, 2).unwrap();
    for signal in signals[..2].iter().map(|signal| signal.handle() as usize) {
        place(signal + VALUE, AtomicI64::new(0));
        [MAILBOX, START, END].into_iter().for_each(|field| place(signal + field, AtomicU64::new(0)));
    }
    Arc::new(signals)
}

/// What firmware does at the end of a packet.
fn complete(signal: usize) {
    at::<AtomicU64>(signal + END).store(9, Relaxed);
    at::<AtomicI64>(signal + VALUE).fetch_sub(1, Release);
    fence(SeqCst);
    if at::<AtomicU64>(signal + MAILBOX).load(Relaxed) != 0 {
        interrupt();
    }
}

#[test]
fn two_threads_that_share_the_event_each_wake_for_their_signal_and_see_its_times() {
    check(2, |monitor| {
        let signals = signals(monitor);
        let waiters = [0, 1].map(|index| {
            let signals = signals.clone();
            signals[index].reset();
            spawn(move || {
                monitor.wait(&signals[index], Deadline::NEVER, &mut || Ok(())).unwrap();
                assert_eq!(signals[index].ticks(), 0..9);
            })
        });
        signals[..2].iter().for_each(|signal| complete(signal.handle() as usize));
        waiters.into_iter().for_each(|waiter| waiter.join().unwrap());
    });
}

#[test]
fn giving_up_ends_every_wait() {
    check(2, |monitor| {
        let wait = move || monitor.wait_until(&|| false, Deadline::NEVER, &mut || Ok(()));
        let (waiters, cause) = ([spawn(wait), spawn(wait)], Error::from(Exception::Reset));
        monitor.give_up(cause);
        assert_eq!(waiters.map(|waiter| waiter.join().unwrap()), [Err(cause); 2]);
    });
}

#[test]
fn a_change_by_the_cpu_wakes_every_waiter() {
    check(2, |monitor| {
        let answer = Arc::new(AtomicU64::new(0));
        let waiters = [answer.clone(), answer.clone()].map(|answer| {
            spawn(move || monitor.wait_until(&|| answer.load(Relaxed) == 1, Deadline::NEVER, &mut || Ok(())))
        });
        answer.store(1, Relaxed);
        monitor.wake();
        assert_eq!(waiters.map(|waiter| waiter.join().unwrap()), [Ok(()); 2]);
    });
}
