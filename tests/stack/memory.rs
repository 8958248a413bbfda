//! Memory is shared out cheaply, given back, and never freed under the GPU.

use std::assert_matches;

use barecl::Error;

use crate::rig::{APPEND, Rig, on_each_profile, scratch_user};

#[test]
fn small_buffers_share_the_kernels_and_do_not_overlap() {
    let rig = Rig::usual();
    // The first one also loads the kernels that clear it, and is too large for the small first block.
    let (_first, before) = (rig.queue.allocate::<u8>(300 << 10).unwrap(), rig.machine.holdings().buffers);
    let buffers: Vec<_> = (0..10_000).map(|i| rig.queue.allocate::<u8>(i % 700).unwrap()).collect();
    assert!(rig.machine.holdings().buffers - before <= 2);
    let mut spans: Vec<_> =
        buffers.iter().map(|buffer| (buffer.address(), buffer.len().max(1) as u64)).collect();
    spans.sort_unstable();
    assert!(spans.windows(2).all(|pair| pair[0].0 % 256 == 0 && pair[0].0 + pair[0].1 <= pair[1].0));
}

#[test]
fn dropped_buffers_programs_and_queues_last_until_their_commands_are_complete() {
    on_each_profile(|rig| {
        let (kernel, doomed) = (rig.kernel(APPEND), rig.device.queue().unwrap());
        // So large that it has a buffer of the kernel's to itself, which an early free would unmap.
        let (mut large, mut small) =
            (doomed.allocate::<u64>(9 << 20).unwrap(), doomed.upload(&[4u64]).unwrap());
        let mut result = doomed.zeroed::<u64>(1).unwrap();
        let (gate, address) = (rig.gate(&doomed), small.address());
        // SAFETY: the kernel writes one element.
        unsafe { doomed.launch(&kernel, 1, (&mut small, 2u32)) }.unwrap();
        doomed.copy(large.view_mut(..1).unwrap(), &small).unwrap();
        doomed.copy(&mut result, large.view(..1).unwrap()).unwrap();
        drop((large, small, kernel, doomed));

        let meanwhile: Vec<_> = (0..8).map(|_| rig.queue.upload(&[0u64]).unwrap()).collect();
        assert!(meanwhile.iter().all(|buffer| buffer.address() != address));
        gate.open();
        assert_eq!(rig.queue.download(&result).unwrap(), [42]);
    });
}

#[test]
fn steady_work_holds_no_more_and_more_memory() {
    let rig = Rig::usual();
    let round = || {
        let (kernel, queue) = (rig.kernel(&scratch_user(20)), rig.device.queue().unwrap());
        let (mut buffer, _large) =
            (queue.upload(&[0u64; 40_000]).unwrap(), queue.allocate::<u8>(100 << 20).unwrap());
        // SAFETY: the kernel writes one element.
        unsafe { queue.launch(&kernel, 1, (&mut buffer,)) }.unwrap();
        drop((buffer, kernel, _large));
        queue.finish().unwrap();
        (rig.machine.counters().live_allocations, rig.device.available_memory().unwrap())
    };
    let first = round();
    assert!((0..20).all(|_| round() == first));
}

#[test]
fn a_shortage_frees_spare_blocks_and_waits_for_dropped_buffers_before_it_is_an_error() {
    // An APU would go on in host memory.
    let rig = Rig::new("gfx1100+vram=256");
    let available = rig.device.available_memory().unwrap() as usize;
    drop(rig.queue.allocate::<u8>(60 << 20).unwrap());
    let mut most = rig.queue.allocate::<u8>(available - (20 << 20)).unwrap();
    let error = rig.queue.allocate::<u8>(100 << 20).unwrap_err();
    assert_eq!(error.to_string(), "cannot allocate 104857600 bytes of device memory");

    let gate = rig.gate(&rig.queue);
    rig.queue.fill(most.view_mut(..4).unwrap(), 1).unwrap();
    drop(most);
    std::thread::scope(|scope| {
        let allocation = scope.spawn(|| rig.queue.allocate::<u8>(100 << 20));
        std::thread::sleep(std::time::Duration::from_millis(20));
        gate.open();
        assert_eq!(allocation.join().unwrap().unwrap().len(), 100 << 20);
    });
}

#[test]
fn absurd_sizes_are_refused() {
    let rig = Rig::usual();
    for len in [1 << 40, 1 << 60, usize::MAX / 4, usize::MAX] {
        let error = rig.queue.zeroed::<u32>(len).unwrap_err();
        assert_matches!(error, Error::Driver(kfd::Error::OutOfMemory { .. }));
    }
    assert_eq!(rig.queue.download(&rig.queue.zeroed::<u32>(2).unwrap()).unwrap(), [0, 0]);
}

#[test]
fn an_apu_goes_beyond_its_carve_out() {
    let rig = Rig::new("gfx1103+apu+carve-out+vram=64");
    let mut buffer = rig.queue.allocate::<u8>(200 << 20).unwrap();
    rig.queue.fill(buffer.view_mut((200 << 20) - 3..).unwrap(), 6).unwrap();
    assert_eq!(rig.queue.download(buffer.view((200 << 20) - 3..).unwrap()).unwrap(), [6; 3]);
}

#[test]
fn scratch_that_does_not_fit_runs_fewer_waves_at_once() {
    let rig = Rig::with("+vram=128+xccs=1");
    let (spill, mut sums) = (rig.kernel(&scratch_user(1000)), rig.queue.zeroed::<u64>(300).unwrap());
    // SAFETY: each work-item writes its own element.
    unsafe { rig.queue.launch(&spill, 300, (&mut sums,)) }.unwrap();
    assert_eq!(rig.queue.download(&sums).unwrap(), [999; 300]);
}

/// The software GPU leaves bytes in new VRAM, as Linux does.
#[test]
fn new_buffers_show_nothing_that_was_there_before() {
    on_each_profile(|rig| {
        for len in [1, 300 << 10, 17 << 20] {
            let buffer = rig.queue.allocate::<u8>(len).unwrap();
            let starts = (0..len).step_by(1 << 20).chain([len - 1]);
            let mut parts = starts.map(|start| buffer.view(start..len.min(start + 64)).unwrap());
            assert!(parts.all(|part| rig.queue.download(part).unwrap().iter().all(|&byte| byte == 0)));
        }
    });
}
