//! Faults end every wait with their cause, and nothing hangs.

use std::assert_matches;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use barecl::{Error, RawPointer};
use hsa_queue::QueueError;
use kfd::Exception;
use softgpu::Fault;
use testkit::DeviceCode;

use crate::rig::{PATIENCE, Rig, on_each_profile, only_kernel, profiles};

const STORE: &str = "kernel void store(global uint *p) { *p = 1; }";

#[track_caller]
fn cause<T: std::fmt::Debug>(outcome: Result<T, Error>) -> hsa_queue::Error {
    match outcome {
        Err(Error::DeviceLost { cause, .. }) => cause,
        other => panic!("the device is not lost: {other:?}"),
    }
}

#[test]
fn a_wild_store_names_its_address_and_loses_the_device_for_good() {
    on_each_profile(|rig| {
        let (store, other) = (rig.kernel(STORE), rig.device.queue().unwrap());
        let (user, buffer) = (rig.device.user_event(), other.zeroed::<u8>(1).unwrap());
        let deferred = other.wait_for([user.event()]).unwrap();
        // SAFETY: nothing is mapped there.
        let wild = unsafe { rig.queue.launch(&store, 1, (RawPointer(0x1234_5678),)) }.unwrap();
        let error = wild.wait_timeout(PATIENCE).unwrap_err();
        assert!(error.to_string().contains("page fault on a write to the page at 0x12345000"), "{error}");

        user.complete();
        assert_eq!(deferred.wait(), Err(error.clone()));
        assert_eq!(rig.queue.download(&buffer), Err(error.clone()));
        assert_eq!(rig.device.queue().unwrap_err(), error);
    });
}

#[test]
fn a_fault_names_the_kernel_in_flight_and_its_nearest_buffer_even_if_they_were_dropped() {
    const OVERRUN: &str =
        "kernel void overrun(global uint *near, ulong at, global uint *far) { *near = far[at]; }";
    let rig = Rig::usual();
    let (mut near, far) = (rig.queue.zeroed::<u32>(1).unwrap(), rig.queue.zeroed::<u32>(1 << 20).unwrap());
    let (overrun, later, start) = (rig.kernel(OVERRUN), rig.kernel(STORE), far.address());
    let gate = rig.gate(&rig.queue);
    // SAFETY: the read hits the guard page behind the buffer, and the later kernel writes one element.
    unsafe {
        rig.queue.launch(&overrun, 1, (&mut near, far.len(), &far)).unwrap();
        rig.queue.launch(&later, 1, (&mut near,)).unwrap();
    }
    drop((overrun, far));
    gate.open();
    let error = rig.queue.finish_timeout(PATIENCE).unwrap_err().to_string();
    let expected =
        format!(r#"; in flight: "overrun"; the nearest buffer is argument 2 of "overrun", at {start:#x} "#);
    assert!(error.contains(&expected), "{error}");
}

#[test]
fn polling_finds_a_fault_too() {
    let rig = Rig::usual();
    // SAFETY: nothing is mapped there.
    let wild = unsafe { rig.queue.launch(&rig.kernel(STORE), 1, (RawPointer(0),)) }.unwrap();
    let outcome =
        std::iter::repeat_with(|| wild.is_complete()).take(10_000_000).find(|state| *state != Ok(false));
    assert_eq!(cause(outcome.unwrap()), Exception::PageFault { address: 0, is_write: true }.into());
}

#[test]
fn traps_are_named() {
    for spec in &profiles() {
        for (body, expected) in [
            ("__builtin_trap();", QueueError::Abort),
            ("__asm volatile(\".long -1\");", QueueError::IllegalInstruction),
            ("*(volatile global int *)0x8765432100000000ul = 1;", QueueError::ApertureViolation),
        ] {
            let rig = Rig::new(spec);
            let is_dropped =
                rig.device.chip().privileged_waves && !rig.platform.driver().reports_queue_errors();
            if expected == QueueError::Abort && is_dropped {
                continue;
            }
            let code = DeviceCode::opencl(&format!("kernel void fail(void) {{ {body} }}"))
                .build(rig.device.chip().name);
            // SAFETY: the kernel touches no memory of ours.
            let failed =
                unsafe { rig.queue.launch(&only_kernel(&rig.device.load(&code).unwrap()), 100, ()) }.unwrap();
            assert_eq!(cause(failed.wait_timeout(PATIENCE)), expected.into(), "{body}");
        }
    }
}

/// On this chip the compiler raises the interrupt itself, and that kernel drops it. So the program sees only a queue that has stopped.
#[test]
fn an_abort_on_linux_6_1_ends_in_a_timeout() {
    let rig = Rig::new("gfx1100+linux=6.1");
    assert!(!rig.platform.driver().reports_queue_errors());
    // SAFETY: the kernel touches no memory.
    let failed =
        unsafe { rig.queue.launch(&rig.kernel("kernel void fail(void) { __builtin_trap(); }"), 1, ()) }
            .unwrap();
    while rig.machine.faults().is_empty() {
        assert_matches!(failed.wait_timeout(Duration::from_millis(10)), Err(Error::TimedOut { .. }));
    }
    assert_matches!(rig.machine.faults()[..], [Fault::Halted { .. }]);
}

#[test]
fn a_silent_stall_times_out_and_a_reset_ends_every_wait() {
    on_each_profile(|rig| {
        let buffer = rig.queue.zeroed::<u8>(1 << 20).unwrap();
        rig.queue.finish().unwrap();
        rig.machine.stall(0);
        let stuck = rig.queue.wait_for([]).unwrap();
        let error = rig.queue.finish_timeout(Duration::from_millis(10)).unwrap_err();
        assert_matches!(error, Error::TimedOut { packet, written, .. } if packet < written);
        thread::scope(|scope| {
            let waits = [
                scope.spawn(|| stuck.wait()),
                scope.spawn(|| rig.queue.finish()),
                scope.spawn(|| rig.device.queue()?.download(&buffer).map(drop)),
                scope.spawn(|| (0..5000).try_for_each(|_| rig.queue.wait_for([]).map(drop))),
            ];
            thread::sleep(Duration::from_millis(20));
            rig.machine.reset(0);
            waits
                .into_iter()
                .for_each(|wait| assert_eq!(cause(wait.join().unwrap()), Exception::Reset.into()));
        });
    });
}

#[test]
fn one_gpus_fault_spares_the_other() {
    for spec in ["gfx1100,gfx1100", "gfx1100+linux=6.1,gfx1100"] {
        let rig = Rig::new(spec);
        let far = rig.platform.devices().nth(1).unwrap().unwrap();
        let store = only_kernel(&far.load(&DeviceCode::opencl(STORE).build("gfx1100")).unwrap());
        let (gate, follower) = (rig.gate(&rig.queue), rig.device.queue().unwrap());
        // SAFETY: nothing is mapped there.
        let wild = unsafe { far.queue().unwrap().launch(&store, 1, (RawPointer(0),)) }.unwrap();
        let cancelled = follower.wait_for([&wild]).and_then(|marker| marker.wait_timeout(PATIENCE));
        assert_matches!(cancelled, Err(Error::Cancelled | Error::DeviceLost { .. }));
        assert_matches!(gate.spinning.wait_timeout(Duration::from_millis(30)), Err(Error::TimedOut { .. }));
        gate.open();

        // SAFETY: nothing is mapped there.
        let own = unsafe { rig.queue.launch(&rig.kernel(STORE), 1, (RawPointer(0x5000),)) }.unwrap();
        assert_eq!(
            cause(own.wait_timeout(PATIENCE)),
            Exception::PageFault { address: 0x5000, is_write: true }.into()
        );
    }
}

enum Doom {
    /// The kernel goes on to this statement.
    Statement(&'static str),
    Reset,
    Stall,
}

#[test]
fn each_kind_of_failure_reaches_every_kind_of_waiter() {
    let page_fault = Exception::PageFault { address: 0x7000, is_write: true };
    every_waiter_gets(page_fault.into(), Doom::Statement("*(volatile global int *)0x7000 = 1;"));
    every_waiter_gets(QueueError::Abort.into(), Doom::Statement("__builtin_trap();"));
    every_waiter_gets(
        QueueError::IllegalInstruction.into(),
        Doom::Statement(r#"__asm volatile(".long -1");"#),
    );
    every_waiter_gets(Exception::Reset.into(), Doom::Reset);
    every_waiter_gets(hsa_queue::Error::Stalled, Doom::Stall);
}

#[test]
fn a_wait_limit_spares_shorter_timeouts_and_waits_for_the_host() {
    let rig = Rig::usual();
    let (user, gate) = (rig.device.user_event(), rig.gate(&rig.queue));
    rig.device.set_wait_limit(Some(PATIENCE));
    assert_matches!(gate.spinning.wait_timeout(Duration::from_millis(5)), Err(Error::TimedOut { .. }));
    gate.open();

    let marker = rig.queue.wait_for([user.event()]).unwrap();
    rig.device.set_wait_limit(Some(Duration::from_millis(1)));
    assert_eq!(marker.wait_timeout(Duration::from_millis(20)), Err(Error::TimedOutOnHost));
    rig.device.set_wait_limit(None);
    user.complete();
    assert_eq!(marker.wait(), Ok(()));
}

/// Threads wait in every way for a kernel that spins until its doom.
fn every_waiter_gets(expected: hsa_queue::Error, doom: Doom) {
    let ending = if let Doom::Statement(statement) = doom { statement } else { "" };
    let source = format!(
        "kernel void doomed(volatile global atomic_uint *flag) {{
            atomic_store_explicit(flag, 1, memory_order_release, memory_scope_all_svm_devices);
            while (atomic_load_explicit(flag, memory_order_acquire, memory_scope_all_svm_devices))
                __builtin_amdgcn_s_sleep(64);
            {ending}
        }}"
    );
    for spec in ["gfx1030+cus=4", "gfx1030+cus=4+linux=6.1", "gfx90a+cus=8+hostile"] {
        let rig = Rig::new(spec);
        let code = DeviceCode::opencl(&source).build(rig.device.chip().name);
        let (doomed, queue) = (only_kernel(&rig.device.load(&code).unwrap()), &rig.queue);
        let (other, held) = (rig.device.queue().unwrap(), rig.device.queue().unwrap());
        let (small, large) = (queue.zeroed::<u8>(1).unwrap(), queue.allocate::<u8>(1 << 20).unwrap());
        queue.finish().unwrap();
        let (mut flag, word) = queue.shared::<u32>(1).unwrap();
        // SAFETY: the word is aligned and outlives its uses, which are all atomic.
        let word = unsafe { AtomicU32::from_ptr(word.cast().as_ptr()) };
        word.store(0, Ordering::Release);
        // SAFETY: the kernel uses the flag, and then at most faults.
        let launch = unsafe { queue.launch(&doomed, 1, (&mut flag,)) }.unwrap();
        while word.load(Ordering::Acquire) == 0 {
            assert_matches!(launch.wait_timeout(Duration::from_millis(1)), Err(Error::TimedOut { .. }));
        }

        let (dependent, user) = (other.wait_for([&launch]).unwrap(), rig.device.user_event());
        let deferred = held.wait_for([user.event(), &dependent]).unwrap();
        let (sender, called_back) = mpsc::channel();
        dependent.on_complete(move |outcome| sender.send(outcome).unwrap());
        let waits: [&(dyn Fn() -> Result<(), Error> + Sync); _] = [
            &|| launch.wait(),
            &|| dependent.times().map(drop),
            &|| other.finish(),
            &|| queue.download(&small).map(drop),
            &|| other.download(&large).map(drop),
            &|| (0..2000).try_for_each(|_| queue.wait_for([]).map(drop)),
        ];
        if let Doom::Stall = doom {
            rig.machine.stall(0);
            rig.device.set_wait_limit(Some(Duration::from_millis(50)));
        }
        let mut outcomes = Vec::from(thread::scope(|scope| {
            let waits = waits.map(|wait| scope.spawn(wait));
            // Meanwhile the others fall asleep.
            _ = launch.wait_timeout(Duration::from_millis(20));
            match doom {
                Doom::Statement(_) => word.store(0, Ordering::Release),
                Doom::Reset => rig.machine.reset(0),
                Doom::Stall => {}
            }
            waits.map(|wait| wait.join().unwrap())
        }));
        user.complete();
        outcomes.extend([deferred.wait(), called_back.recv_timeout(PATIENCE).unwrap()]);
        for outcome in outcomes {
            let error = outcome.clone().unwrap_err().to_string();
            assert!(cause(outcome) == expected && error.contains(r#"in flight: "doomed""#), "{error}");
        }
    }
}
