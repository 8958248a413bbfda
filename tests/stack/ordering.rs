//! Commands keep their order across queues, devices, threads and user events.

use std::assert_matches;
use std::thread;
use std::time::{Duration, Instant};

use barecl::{Buffer, Error, Event, Kernel, Queue};

use crate::rig::{APPEND, COUNT, PATIENCE, Rig, on_each_profile, only_kernel, scratch_user};

fn append(queue: &Queue, kernel: &Kernel, buffer: &mut Buffer<u64>, digit: u32) -> Event {
    // SAFETY: each work-item writes its own element.
    unsafe { queue.launch(kernel, buffer.len(), (&mut *buffer, digit)) }.unwrap()
}

/// More than a ring holds.
const MANY: usize = 2500;

#[test]
fn a_buffer_orders_the_queues_that_share_it() {
    on_each_profile(|rig| {
        let (kernel, other) = (rig.kernel(APPEND), rig.device.queue().unwrap());
        let (mut buffer, mut snapshot) = (other.zeroed(3).unwrap(), other.zeroed(3).unwrap());
        other.finish().unwrap();

        let gate = rig.gate(&rig.queue);
        append(&rig.queue, &kernel, &mut buffer, 1);
        let read_after_write = other.copy(&mut snapshot, &buffer).unwrap();
        append(&rig.queue, &kernel, &mut buffer, 2);
        let write_after_write = append(&other, &kernel, &mut buffer, 3);
        assert_matches!(
            read_after_write.wait_timeout(Duration::from_millis(20)),
            Err(Error::TimedOut { .. })
        );
        assert_eq!(write_after_write.is_complete(), Ok(false));
        gate.open();
        assert_eq!(rig.queue.download(&snapshot).unwrap(), [1; 3]);
        assert_eq!(rig.queue.download(&buffer).unwrap(), [123; 3]);

        let gate = rig.gate(&rig.queue);
        rig.queue.copy(&mut snapshot, &buffer).unwrap();
        let write_after_read = append(&other, &kernel, &mut buffer, 4);
        assert!(write_after_read.wait_timeout(Duration::from_millis(20)).is_err());
        gate.open();
        assert_eq!(other.download(&snapshot).unwrap(), [123; 3]);
    });
}

#[test]
fn readers_do_not_wait_for_each_other() {
    let rig = Rig::usual();
    let other = rig.device.queue().unwrap();
    let (shared, mut copy) = (other.upload(&[7u8]).unwrap(), other.zeroed(1).unwrap());
    let gate = rig.gate(&rig.queue);
    rig.queue.copy(&mut copy, &shared).unwrap();
    assert_eq!(other.download(&shared).unwrap(), [7]);
    gate.open();
}

#[test]
fn random_commands_on_many_queues_match_a_serial_model() {
    on_each_profile(|rig| {
        let mix = rig.kernel(
            "kernel void mix(global ulong *to, global const ulong *from) { *to = *to * 31 + *from; }",
        );
        let queues: Vec<_> = (0..6).map(|_| rig.device.queue().unwrap()).collect();
        let mut model: [u64; 5] = [1, 2, 3, 4, 5];
        let mut buffers = model.map(|value| rig.queue.upload(&[value]).unwrap());
        let (mut random, mut users) = (fastrand::Rng::with_seed(7), Vec::new());
        for _ in 0..400 {
            let (queue, to, from) = (&queues[random.usize(..6)], random.usize(..5), random.usize(..5));
            match (random.u8(..20), buffers.get_disjoint_mut([to, from])) {
                (0, _) => drop(queue.wait_for([users.push_mut(rig.device.user_event()).event()]).unwrap()),
                (1 | 2, _) if !users.is_empty() => users.swap_remove(random.usize(..users.len())).complete(),
                (3, _) => {
                    model[to] = random.u64(..);
                    buffers[to] = queue.upload(&[model[to]]).unwrap();
                }
                (_, Ok([target, source])) => {
                    // SAFETY: the kernel touches one element of each.
                    unsafe { queue.launch(&mix, 1, (target, &*source)) }.unwrap();
                    model[to] = model[to].wrapping_mul(31).wrapping_add(model[from]);
                }
                _ => {}
            }
        }
        users.into_iter().for_each(barecl::UserEvent::complete);
        assert_eq!(buffers.each_ref().map(|buffer| rig.queue.download(buffer).unwrap()[0]), model);
    });
}

#[test]
fn events_that_are_kept_outlive_the_ring() {
    let rig = Rig::usual();
    let (kernel, mut total) = (rig.kernel(COUNT), rig.queue.zeroed(1).unwrap());
    let events: Vec<_> = (0..MANY).map(|_| append(&rig.queue, &kernel, &mut total, 1)).collect();
    assert_eq!(rig.queue.download(&total).unwrap(), [MANY as u64]);
    let ticks: Vec<_> = events.iter().map(|event| event.ticks().unwrap()).collect();
    assert!(ticks.windows(2).all(|pair| pair[0].start < pair[0].end && pair[0].end <= pair[1].start));
}

#[test]
fn threads_share_a_queue() {
    on_each_profile(|rig| {
        let kernel = rig.kernel(COUNT);
        thread::scope(|scope| {
            for step in 1..=4 {
                let kernel = &kernel;
                scope.spawn(move || {
                    let mut total = rig.queue.zeroed(1).unwrap();
                    (0..300).for_each(|_| drop(append(&rig.queue, kernel, &mut total, step)));
                    assert_eq!(rig.queue.download(&total).unwrap(), [300 * u64::from(step)]);
                });
            }
        });
    });
}

#[test]
fn a_user_event_holds_more_than_a_ring_and_a_growth_of_scratch() {
    for spec in ["gfx1100", "gfx1100+linux=6.1"] {
        let rig = Rig::new(spec);
        let (count, spill) = (rig.kernel(COUNT), rig.kernel(&scratch_user(100)));
        let (user, mut total) = (rig.device.user_event(), rig.queue.zeroed(1).unwrap());
        rig.queue.finish().unwrap();
        let before = rig.machine.counters().dispatches;

        rig.queue.wait_for([user.event()]).unwrap();
        (0..MANY).for_each(|_| drop(append(&rig.queue, &count, &mut total, 1)));
        // SAFETY: the kernel writes one element.
        let last = unsafe { rig.queue.launch(&spill, 1, (&mut total,)) }.unwrap();
        assert_eq!(last.wait_timeout(Duration::from_millis(5)), Err(Error::TimedOutOnHost));
        assert_eq!(rig.machine.counters().dispatches, before);

        user.complete();
        // No further call of the library moves the commands on.
        let start = Instant::now();
        while rig.machine.counters().dispatches <= before + MANY as u64 {
            assert!(start.elapsed() < PATIENCE);
            thread::sleep(Duration::from_millis(1));
        }
        assert_eq!(rig.queue.download(&total).unwrap(), [MANY as u64 + 99]);
    }
}

#[test]
fn a_launch_that_needs_more_scratch_does_not_wait_for_the_gpu() {
    on_each_profile(|rig| {
        let (spill, mut total) = (rig.kernel(&scratch_user(100)), rig.queue.zeroed::<u64>(1).unwrap());
        let gate = rig.gate(&rig.queue);
        // SAFETY: the kernel writes one element.
        unsafe { rig.queue.launch(&spill, 1, (&mut total,)) }.unwrap();
        gate.open();
        assert_eq!(rig.queue.download(&total).unwrap(), [99]);
    });
}

#[test]
fn a_held_queue_does_not_hold_the_others_on_its_hardware_queue() {
    let rig = Rig::with("+no-sdma");
    let user = rig.device.user_event();
    let held: Vec<_> = (0..4).map(|_| rig.device.queue().unwrap()).collect();
    held.iter().for_each(|queue| drop(queue.wait_for([user.event()]).unwrap()));
    assert_eq!(rig.queue.download(&rig.queue.upload(&[5u8]).unwrap()).unwrap(), [5]);
    assert_eq!(rig.machine.counters().live_queues, 4);
}

#[test]
fn a_cancelled_or_dropped_user_event_cancels_what_waits_for_it() {
    on_each_profile(|rig| {
        let (kernel, other) = (rig.kernel(APPEND), rig.device.queue().unwrap());
        for end in [barecl::UserEvent::cancel, drop] {
            let (user, mut buffer) = (rig.device.user_event(), rig.queue.upload(&[1u64]).unwrap());
            let (event, marker) = (user.event().clone(), rig.queue.wait_for([user.event()]).unwrap());
            let through_queue = append(&rig.queue, &kernel, &mut buffer, 2);
            let through_buffer = append(&other, &kernel, &mut buffer, 3);
            end(user);
            for cancelled in [&event, &marker, &through_queue, &through_buffer] {
                assert_eq!(cancelled.wait(), Err(Error::Cancelled));
            }
            assert_eq!(rig.queue.wait_for([&event]).unwrap_err(), Error::Cancelled);
            append(&rig.queue, &kernel, &mut buffer, 4);
            assert_eq!(other.download(&buffer).unwrap(), [14]);
        }
    });
}

#[test]
fn another_thread_ends_a_wait_for_a_user_event() {
    let rig = Rig::usual();
    let (user, buffer) = (rig.device.user_event(), rig.queue.upload(&[9u8]).unwrap());
    rig.queue.wait_for([user.event()]).unwrap();
    thread::scope(|scope| {
        let reader = scope.spawn(|| rig.queue.download(&buffer));
        thread::sleep(Duration::from_millis(20));
        assert!(!reader.is_finished());
        user.complete();
        assert_eq!(reader.join().unwrap().unwrap(), [9]);
    });
}

#[test]
fn a_queue_waits_for_events_of_other_queues_and_devices() {
    let rig = Rig::new("gfx1100,gfx1103+apu");
    let second = rig.platform.devices().nth(1).unwrap().unwrap();
    let kernel = only_kernel(&second.load(&testkit::DeviceCode::opencl(APPEND).build("gfx1103")).unwrap());
    let (near, far) = (rig.device.queue().unwrap(), second.queue().unwrap());
    let mut buffer = far.zeroed(1).unwrap();

    let gate = rig.gate(&rig.queue);
    let marker = near.wait_for([&gate.spinning]).unwrap();
    far.wait_for([&gate.spinning]).unwrap();
    let behind = append(&far, &kernel, &mut buffer, 8);
    for event in [&marker, &behind] {
        assert!(event.wait_timeout(Duration::from_millis(20)).is_err());
    }
    gate.open();
    assert_eq!((marker.wait(), far.download(&buffer)), (Ok(()), Ok(vec![8])));
}

#[test]
fn a_callback_that_panics_spares_later_ones() {
    let rig = Rig::usual();
    let (user, (sender, outcomes)) = (rig.device.user_event(), std::sync::mpsc::channel());
    let marker = rig.queue.wait_for([user.event()]).unwrap();
    user.event().on_complete(|_| std::panic::resume_unwind(Box::new("a mistake in the program")));
    marker.on_complete(move |outcome| sender.send(outcome).unwrap());
    user.complete();
    assert_eq!(outcomes.recv_timeout(PATIENCE), Ok(Ok(())));
}

#[test]
fn a_sink_that_panics_loses_only_its_own_text() {
    static PRINTED: std::sync::Mutex<Vec<u8>> = std::sync::Mutex::new(Vec::new());
    let rig = Rig::usual();
    rig.platform.print_to(|text| match text {
        b"1" => std::panic::resume_unwind(Box::new("a mistake in the program")),
        _ => PRINTED.lock().unwrap().extend(text),
    });
    let print = only_kernel(&rig.build(r#"kernel void print(int n) { printf("%d", n); }"#, ""));
    for number in [1, 2] {
        let queue = rig.device.queue().unwrap();
        // SAFETY: the kernel only prints.
        unsafe { queue.launch(&print, 1, (number,)) }.unwrap();
        // The sink runs on this thread or on the library's.
        _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| queue.finish_timeout(PATIENCE)));
    }
    assert_eq!(*PRINTED.lock().unwrap(), b"2");
}
