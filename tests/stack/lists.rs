//! Command lists.

use barecl::{ArgumentMemory, Buffer, CommandList, Error, LaunchProblem};

use crate::rig::{APPEND, Rig, on_each_profile, only_kernel, scratch_user};

#[test]
fn a_replay_runs_launches_copies_and_fills_in_order_on_any_queue() {
    on_each_profile(|rig| {
        let (queue, other) = (&rig.queue, rig.device.queue().unwrap());
        for memory in [ArgumentMemory::Host, ArgumentMemory::Device] {
            let (mut state, mut seen) =
                (queue.zeroed::<u64>(100).unwrap(), queue.zeroed::<u64>(100).unwrap());
            let mut recorder = queue.recorder();
            recorder.copy(&mut seen, &state).unwrap();
            recorder.fill(state.view_mut(50..).unwrap(), 7).unwrap();
            // SAFETY: each work-item touches its own element. The list keeps the kernels.
            unsafe {
                recorder.launch(&rig.kernel(APPEND), 100, (&mut state, 1u32)).unwrap();
                recorder.launch(&rig.kernel(APPEND), 0, (&mut state, 9u32)).unwrap();
                recorder.launch(&rig.kernel(&scratch_user(3)), 100, (&mut state,)).unwrap();
            }
            let list = recorder.finish_in(memory).unwrap();
            assert_eq!(queue.download(&state).unwrap(), [0; 100]);
            for queue in [queue, queue, &other, queue] {
                queue.replay(&list).unwrap();
            }
            drop(list);
            assert_eq!(other.download(&state).unwrap(), [[3333; 50], [73; 50]].concat());
            assert_eq!(other.download(&seen).unwrap(), [[333; 50], [73; 50]].concat());
        }
    });
}

/// A list that adds `launches` to the buffer's one element.
fn counting(rig: &Rig, total: &mut Buffer<u64>, launches: usize) -> CommandList {
    let (count, mut recorder) =
        (rig.kernel("kernel void count(global ulong *p) { ++*p; }"), rig.queue.recorder());
    // SAFETY: the kernel touches one element.
    (0..launches).for_each(|_| unsafe { recorder.launch(&count, 1, (&mut *total,)) }.unwrap());
    recorder.finish().unwrap()
}

#[test]
fn lists_of_any_length_mix_with_launches_and_wait_behind_a_user_event() {
    for options in ["", "+hostile"] {
        let rig = Rig::with(options);
        let (queue, mut random) = (&rig.queue, fastrand::Rng::with_seed(10));
        let mut total = queue.zeroed::<u64>(1).unwrap();
        let lists = [0, 1, 7, 512, 1100].map(|launches| (launches, counting(&rig, &mut total, launches)));
        let (user, mut expected, mut kept) = (rig.device.user_event(), 0, Vec::new());
        for round in 0..24 {
            if round == 14 {
                queue.wait_for([user.event()]).unwrap();
            }
            let (launches, list) = &lists[random.usize(..lists.len())];
            kept.push(queue.replay(list).unwrap());
            queue.wait_for([]).unwrap();
            expected += *launches as u64;
        }
        assert_eq!(kept[23].is_complete(), Ok(false));
        user.complete();
        assert_eq!(queue.download(&total).unwrap(), [expected]);
        assert!(kept.iter().all(|event| event.is_complete() == Ok(true)));
    }
}

#[test]
fn only_the_last_packet_of_a_replay_has_a_signal() {
    let rig = Rig::with("+record");
    let mut total = rig.queue.zeroed::<u64>(1).unwrap();
    let list = counting(&rig, &mut total, 20);
    rig.queue.finish().unwrap();
    let before = rig.machine.record().packets.len();
    rig.queue.replay(&list).unwrap().wait().unwrap();
    let is_dispatch = |packet: &&softgpu::PacketRecord| packet.descriptor.is_some();
    let packets = &rig.machine.record().packets[before..];
    let signals: Vec<_> =
        packets.iter().filter(is_dispatch).map(|packet| packet.bytes[56..] != [0; 8]).collect();
    assert_eq!(signals, [&[false; 19][..], &[true]].concat());
}

#[test]
fn a_list_refuses_a_kernel_that_prints_and_another_device() {
    let rig = Rig::new("gfx1100,gfx1100");
    let prints = only_kernel(&rig.build(r#"kernel void k(void) { printf("%d", 1); }"#, ""));
    // SAFETY: the kernel touches nothing.
    let refusal = unsafe { rig.queue.recorder().launch(&prints, 1, ()) };
    assert_eq!(refusal, Err(Error::Launch { kernel: "k".into(), problem: LaunchProblem::NotRecordable }));

    let list = counting(&rig, &mut rig.queue.zeroed(1).unwrap(), 1);
    let elsewhere = rig.platform.devices().nth(1).unwrap().unwrap().queue().unwrap();
    assert_eq!(elsewhere.replay(&list).unwrap_err(), Error::WrongDevice);
}

#[test]
fn a_list_takes_a_silent_kernel_of_a_program_that_prints() {
    let rig = Rig::usual();
    let source = r#"__attribute__((noinline)) void say(void) { printf("%d", 1); }
        kernel void loud(void) { say(); }
        kernel void silent(global uint *p) { p[get_global_id(0)] = 7; }"#;
    let (program, mut recorder) = (rig.build(source, ""), rig.queue.recorder());
    let mut buffer = rig.queue.zeroed::<u32>(2).unwrap();
    // SAFETY: each work-item writes its own element.
    unsafe {
        recorder.launch(&program.kernel("loud").unwrap(), 1, ()).unwrap_err();
        recorder.launch(&program.kernel("silent").unwrap(), 2, (&mut buffer,)).unwrap();
    }
    rig.queue.replay(&recorder.finish().unwrap()).unwrap();
    assert_eq!(rig.queue.download(&buffer).unwrap(), [7, 7]);
}

#[test]
fn large_transfers_overlap_another_queues_kernel() {
    let rig = Rig::usual();
    let (other, bytes) = (rig.device.queue().unwrap(), crate::rig::random_bytes(10, 3 << 20));
    let gate = rig.gate(&rig.queue);
    assert!(other.download(&other.upload(&bytes).unwrap()).unwrap() == bytes);
    assert!(rig.machine.counters().sdma_copies > 0 && gate.spinning.is_complete() == Ok(false));
    gate.open();
}
