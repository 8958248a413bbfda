//! Results do not depend on interrupts, or on how many signals and packets there are.

use std::thread;

use barecl::Event;

use crate::rig::{APPEND, COUNT, PATIENCE, Rig};

#[test]
fn sleeping_threads_lose_nothing_to_bad_interrupts_and_preemption() {
    for spec in ["gfx1100+cus=4+hostile=1", "gfx906+cus=4+linux=6.1+no-atomics+hostile=2"] {
        let rig = Rig::new(spec);
        let count = rig.kernel(COUNT);
        let has_seen_enough = || {
            let seen = rig.machine.counters();
            seen.lost_interrupts.min(seen.repeated_interrupts).min(seen.preemptions) >= 5
        };
        let wait_for_each_launch = || {
            let queue = rig.device.queue().unwrap();
            let mut total = queue.zeroed::<u64>(1).unwrap();
            for launches in (1..10_000).take_while(|_| !has_seen_enough()) {
                // SAFETY: the kernel writes one element.
                unsafe { queue.launch(&count, 1, (&mut total, 1u32)) }
                    .unwrap()
                    .wait_timeout(PATIENCE)
                    .unwrap();
                assert_eq!(queue.download(&total).unwrap(), [launches]);
            }
        };
        thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(wait_for_each_launch))));
        assert!(has_seen_enough(), "{:?}", rig.machine.counters());
    }
}

#[test]
fn more_signals_are_pending_than_linux_has_events() {
    let rig = Rig::with("+linux=6.1");
    let (count, mut total) = (rig.kernel(COUNT), rig.queue.zeroed::<u64>(1).unwrap());
    let (user, before) = (rig.device.user_event(), rig.machine.holdings().events);
    rig.queue.wait_for([user.event()]).unwrap();
    // SAFETY: the kernel writes one element.
    let launch = |_| unsafe { rig.queue.launch(&count, 1, (&mut total, 1u32)) }.unwrap();
    let events: Vec<Event> = (0..5000).map(launch).collect();
    assert_eq!(events[0].is_complete(), Ok(false));
    user.complete();
    events.iter().for_each(|event| event.wait_timeout(PATIENCE).unwrap());
    assert_eq!((rig.queue.download(&total).unwrap()[0], rig.machine.holdings().events), (5000, before));
}

#[test]
fn a_full_ring_holds_the_caller_and_loses_no_launch() {
    let rig = Rig::usual();
    let (count, append) = (rig.kernel(COUNT), rig.kernel(APPEND));
    let (mut total, gate) = (rig.queue.zeroed::<u64>(1).unwrap(), rig.gate(&rig.queue));
    let (sender, launched) = std::sync::mpsc::channel();
    thread::scope(|scope| {
        let producer = scope.spawn(|| {
            // SAFETY: each kernel writes one element.
            unsafe {
                (0..1500).for_each(|_| sender.send(rig.queue.launch(&count, 1, (&mut total, 1u32))).unwrap());
                rig.queue.launch(&append, 1, (&mut total, 7u32)).unwrap();
            }
        });
        // The gate's kernel has the first of the 1,024 slots.
        assert!(launched.iter().take(1000).all(|launch| launch.is_ok()));
        assert!(gate.spinning.wait_timeout(std::time::Duration::from_millis(20)).is_err());
        assert!(launched.try_iter().count() < 24 && !producer.is_finished());
        gate.open();
    });
    assert_eq!(rig.queue.download(&total).unwrap(), [15_007]);
}
