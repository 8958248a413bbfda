//! Events behave as in `kfd_events.c`.

use std::thread;

use kfd::{Errno, uapi};

use crate::raw::samples::{barrier, fence};
use crate::raw::{HOST, PAGE, Raw};
use crate::rig::{eventually, settle};

const PAGE_BYTES: u64 = uapi::EVENT_PAGE_SIZE as u64;
const LONG: u32 = 30_000;

fn set(raw: Raw, event_id: u32) -> Result<(), Errno> {
    raw.call(uapi::SetEvent { event_id, pad: 0 }).map(drop)
}

#[test]
fn the_event_page_is_given_once_and_for_good() {
    let raw = Raw::new("+events=3");
    assert_eq!(raw.give_event_page(raw.memory(PAGE, HOST)), Err(Errno::INVAL));
    assert_eq!(
        raw.give_event_page(raw.memory(PAGE_BYTES, HOST ^ uapi::GTT | uapi::USERPTR)),
        Err(Errno::INVAL)
    );
    let page = raw.memory(PAGE_BYTES, HOST);
    assert_eq!((raw.give_event_page(page), page.get::<u64>(PAGE_BYTES - 8)), (Ok(1), u64::MAX));
    assert_eq!((raw.give_event_page(page), raw.free(page)), (Err(Errno::INVAL), Err(Errno::PERM)));
    assert_eq!([(); 3].map(|()| raw.event(uapi::EVENT_SIGNAL, 1)), [Ok(2), Ok(3), Err(Errno::NOSPC)]);

    let late = Raw::new("");
    late.event(uapi::EVENT_SIGNAL, 1).unwrap();
    assert_eq!(late.give_event_page(late.memory(PAGE_BYTES, HOST)), Err(Errno::INVAL));
}

#[test]
fn only_signal_events_can_be_set_and_reset() {
    let raw = Raw::new("");
    let reset = |event_id| raw.call(uapi::ResetEvent { event_id, pad: 0 }).map(drop);
    let (manual, memory) =
        (raw.event(uapi::EVENT_SIGNAL, 0).unwrap(), raw.event(uapi::EVENT_MEMORY, 0).unwrap());
    assert_eq!(
        (set(raw, memory), reset(memory), raw.wait(77, 0, 0)),
        (Err(Errno::INVAL), Err(Errno::INVAL), Err(Errno::INVAL))
    );
    set(raw, manual).unwrap();
    assert!(raw.wait(manual, 0, 0).unwrap().is_some() && raw.wait(manual, 0, 0).unwrap().is_some());
    reset(manual).unwrap();
    assert_eq!(raw.wait(manual, 0, 1), Ok(None));
}

#[test]
fn a_second_waiter_loses_the_wake_up_unless_it_passes_an_age() {
    for (linux, has_ages) in [("+linux=6.1", false), ("+linux=6.12", true)] {
        let raw = Raw::new(linux);
        let event = raw.event(uapi::EVENT_SIGNAL, 1).unwrap();
        set(raw, event).unwrap();
        assert!(raw.wait(event, 0, 0).unwrap().is_some());
        assert_eq!(raw.wait(event, 0, 0), Ok(None));
        assert_eq!(raw.wait(event, 1, 0), Ok(has_ages.then_some([2, 0, 0, 0])));
        assert_eq!(raw.wait(event, 2, 0), Ok(None));
    }
}

#[test]
fn destroying_an_event_fails_its_wait() {
    let raw = Raw::new("");
    // The error is EINVAL if the thread is too slow to get there first.
    eventually(|| {
        let event_id = raw.event(uapi::EVENT_SIGNAL, 1).unwrap();
        let sleeper = thread::spawn(move || raw.wait(event_id, 0, LONG));
        settle();
        raw.call(uapi::DestroyEvent { event_id, pad: 0 }).unwrap();
        sleeper.join().unwrap() == Err(Errno::IO)
    });
}

#[test]
fn an_interrupt_counts_only_after_a_write_to_the_mailbox() {
    let raw = Raw::new("");
    let page = raw.memory(PAGE_BYTES, HOST);
    let (event, copier) = (raw.give_event_page(page).unwrap(), raw.sdma().create());
    let (mailbox, trap) = (page.address + 8 * u64::from(event), [6, event]);
    copier.submit(&[&trap]);
    eventually(|| copier.read_pointer() == 8);
    assert_eq!(raw.wait(event, 0, 0), Ok(None));
    copier.submit(&[&fence(mailbox, event), &trap]);
    assert!(raw.wait(event, 0, LONG).unwrap().is_some());
    assert_eq!(page.get::<u64>(8 * u64::from(event)), u64::MAX);

    let signal = raw.signal();
    signal.put(16, &[mailbox, event.into()]);
    raw.aql()
        .create()
        .push(hsa_queue::layout::BarrierPacket { completion_signal: signal.address, ..barrier() });
    assert!(raw.wait(event, 0, LONG).unwrap().is_some());
    // Without the profiling property there are no timestamps.
    assert_eq!((signal.value(), signal.get::<[u64; 2]>(32)), (0, [0; 2]));
}
