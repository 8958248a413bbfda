//! What `kfd` and `hsa-queue` offer beyond that which `cl-core` uses.

use std::process::Command;
use std::ptr::NonNull;
use std::thread;
use std::time::Duration;

use hsa_queue::{
    AqlQueue, Error, Monitor, Packet, QueueError, RingFull, SdmaQueue, SharedAqlQueue, Signals, layout,
};
use kfd::{Deadline, Usage};

use crate::rig::{PATIENCE, Referee, profiles, random_bytes};

fn patience() -> Deadline {
    Deadline::after(PATIENCE)
}

#[test]
fn many_producers_share_a_small_ring() {
    for spec in &profiles() {
        let referee = Referee::new(spec);
        let monitor = Monitor::new(referee.gpu()).unwrap();
        let signals = Signals::new(&monitor, 512).unwrap();
        let queue = SharedAqlQueue::new(AqlQueue::new(&monitor, 64).unwrap());
        let produce = |own: &[hsa_queue::Signal]| {
            own.iter().for_each(hsa_queue::Signal::reset);
            // SAFETY: the signals outlive the queue.
            let push =
                |signal| unsafe { queue.push(&Packet::barrier([None; 5]).signalling(signal), patience()) };
            let indices: Vec<_> = own.iter().map(|signal| push(signal).unwrap()).collect();
            own.iter().for_each(|signal| queue.wait(signal, patience()).unwrap());
            indices
        };
        let mut indices: Vec<u64> = thread::scope(|scope| {
            let producers: Vec<_> = signals.chunks(128).map(|own| scope.spawn(|| produce(own))).collect();
            producers.into_iter().flat_map(|producer| producer.join().unwrap()).collect()
        });
        indices.sort_unstable();
        assert!(indices.into_iter().eq(0..512));
    }
}

#[test]
fn a_full_ring_and_a_bad_size_are_refused() {
    let referee = Referee::new("gfx1100");
    let monitor = Monitor::new(referee.gpu()).unwrap();
    for slots in [0, 32, 100, 1 << 18] {
        assert_eq!(AqlQueue::new(&monitor, slots).err(), Some(Error::RingSize(slots)));
    }
    let mut queue = AqlQueue::new(&monitor, 64).unwrap();
    referee.machine.stall(0);
    // SAFETY: the packet names nothing.
    let outcomes: Vec<_> = (0..64).map(|_| unsafe { queue.push(&Packet::barrier([None; 5])) }).collect();
    assert_eq!(outcomes[62..], [Ok(62), Err(RingFull)]);
}

#[test]
fn a_bad_packet_is_reported_by_either_route() {
    for spec in ["gfx1100", "gfx1100+linux=6.1"] {
        let referee = Referee::new(spec);
        let monitor = Monitor::new(referee.gpu()).unwrap();
        let signals = Signals::new(&monitor, 1).unwrap();
        let mut queue = AqlQueue::new(&monitor, 64).unwrap();
        let header = layout::Header::new().with_packet_type(layout::PACKET_TYPE_KERNEL_DISPATCH);
        signals[0].reset();
        // SAFETY: a dispatch with no dimensions is refused before it touches anything.
        unsafe {
            queue.push(
                &Packet::from(layout::DispatchPacket { header, ..Default::default() })
                    .signalling(&signals[0]),
            )
        }
        .unwrap();
        assert_eq!(queue.wait(&signals[0], patience()), Err(QueueError::Dimensions.into()));
    }
}

#[test]
fn sdma_copies_and_clears_the_programs_own_pages_and_wraps_its_ring() {
    for spec in profiles().iter().filter(|spec| !spec.contains("no-sdma")) {
        let referee = Referee::new(spec);
        let (gpu, len) = (referee.gpu(), 9 << 20);
        let mut pages = memmap2::MmapMut::map_anon(len).unwrap();
        pages.copy_from_slice(&random_bytes(5, len));
        // SAFETY: the pages are aligned and writable, and are dropped last.
        let user = unsafe { gpu.register(NonNull::from(&mut pages[..])) }.unwrap();
        let vram = gpu.allocate_device(len, Usage::Data).unwrap();
        let monitor = Monitor::new(gpu).unwrap();
        let signals = Signals::new(&monitor, 1).unwrap();
        let mut queue = SdmaQueue::new(&monitor).unwrap();
        let mut copy = |to, from, len| {
            // SAFETY: both ranges lie in the buffers above, and each copy is waited for.
            unsafe { queue.copy(to, from, len, &signals[0]) }.unwrap();
            monitor.wait(&signals[0], patience(), &mut || Ok(())).unwrap();
        };
        copy(vram.address(), user.address(), len);
        (0..100).for_each(|at| copy(user.address() + at, vram.address() + at + 1, 1));
        copy(user.address() + 100, vram.address() + 101, len - 101);
        // SAFETY: as above.
        unsafe { queue.clear(user.address() + 8, 5 << 20, &signals[0]) }.unwrap();
        monitor.wait(&signals[0], patience(), &mut || Ok(())).unwrap();
        drop(user);
        let mut expected = random_bytes(5, len).split_off(1);
        expected[8..][..5 << 20].fill(0);
        assert!(pages[..len - 1] == expected);
    }
}

#[test]
fn a_kernel_that_refuses_user_pages_gives_an_error() {
    let referee = Referee::new("gfx1100+no-userptr");
    let mut pages = memmap2::MmapMut::map_anon(4096).unwrap();
    // SAFETY: the page is aligned and writable, and is dropped last.
    let refusal = unsafe { referee.gpu().register(NonNull::from(&mut pages[..])) }.err();
    assert_eq!(refusal.and_then(kfd::Error::errno), Some(kfd::Errno::OPNOTSUPP));
}

#[test]
fn clock_samples_pair_the_gpus_counter_with_the_hosts_clock() {
    let referee = Referee::new("gfx1103+apu+clock=99810");
    let gpu = referee.gpu();
    assert_eq!(gpu.counter_hz(), 99_810_000);
    // The outer samples bracket the inner ones, however long a sample takes.
    let [before, first, last, after] = [0, 0, 20, 0].map(|millis| {
        thread::sleep(Duration::from_millis(millis));
        gpu.sample_clocks().unwrap()
    });
    let seconds = |ticks: u64| Duration::from_secs_f64(ticks as f64 / 99.81e6);
    assert!(
        seconds(last.gpu_ticks - first.gpu_ticks)
            <= (after.monotonic_raw - before.monotonic_raw).mul_f64(1.001)
    );
    assert!(
        seconds(after.gpu_ticks - before.gpu_ticks)
            >= (last.monotonic_raw - first.monotonic_raw).mul_f64(0.999)
    );
}

#[unsafe(no_mangle)]
#[inline(never)]
unsafe fn barecl_test_ring(doorbell: &kfd::Doorbell, value: u64) {
    // SAFETY: it is only disassembled.
    unsafe { doorbell.ring(value) }
}

/// The software GPU cannot see a fence, so this looks at the machine code.
#[test]
fn a_doorbell_is_one_64_bit_store_behind_a_store_fence() {
    std::hint::black_box(barecl_test_ring as *const ());
    let mut objdump = Command::new("llvm-objdump-22");
    objdump.args([
        "--disassemble-symbols=barecl_test_ring",
        "--no-show-raw-insn",
        "--no-leading-addr",
        "-Mintel",
    ]);
    let listing = testkit::run(objdump.arg(std::env::current_exe().unwrap()));
    let mut instructions = listing.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "));
    let store = instructions.find(|line| line == "sfence").and_then(|_| instructions.next());
    assert!(store.is_some_and(|store| store.starts_with("mov qword ptr [r")), "{listing}");
}
