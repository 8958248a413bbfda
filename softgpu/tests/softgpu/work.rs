//! Correct programs give right results and break no rule, on every profile.

use hsa_queue::{Dispatch, Packet};
use kfd::Usage;
use testkit::DeviceCode;

use crate::rig::{Rig, deadline, read};

const PROFILES: [&str; 7] = [
    "gfx1100",
    "gfx1100+linux=6.1",
    "gfx1101+linux=6.12+large-bar",
    "gfx1102+linux=6.12-late+no-atomics+cpus=12",
    "gfx1103+carve-out+strict-caches",
    "gfx1151+hostile=1",
    "gfx1100+hostile=2+linux=6.1+cus=10",
];

#[test]
fn barriers_wait_for_other_queues_and_are_timed() {
    for profile in PROFILES {
        let rig = Rig::new(profile);
        let (mut first, mut second) = (rig.queue(), rig.queue());
        let mut last_end = 0;
        // More than the ring holds.
        for _ in 0..100 {
            let gate = rig.signal();
            let done = rig.push(&mut second, Packet::barrier([None, Some(gate), None, None, None]));
            std::thread::yield_now();
            assert!(!done.is_complete());
            // SAFETY: the packet names only a leaked signal.
            unsafe { first.push(&first.code_cache_invalidation().signalling(gate)) }.unwrap();
            second.wait(done, deadline()).unwrap();
            assert!(last_end < gate.ticks().start && gate.ticks().end <= done.ticks().end);
            last_end = done.ticks().end;
        }
        rig.assert_clean();
    }
}

#[test]
fn copies_of_odd_sizes_pass_through_vram() {
    for profile in PROFILES {
        let rig = Rig::new(profile);
        let mut queue = rig.copy_queue();
        let vram = rig.gpu.allocate_device(5 << 20, Usage::Data).unwrap();
        for len in [1, 4099, (4 << 20) + 3] {
            let mut bytes = vec![0; len];
            fastrand::Rng::with_seed(len as u64).fill(&mut bytes);
            let (source, destination) = (rig.host(bytes.as_slice()), rig.host(vec![0_u8; len].as_slice()));
            rig.copy(&mut queue, vram.address() + 1, source.address(), len).unwrap();
            rig.copy(&mut queue, destination.address(), vram.address() + 1, len).unwrap();
            assert!(read::<u8>(&destination, 0, len) == bytes, "{profile}: {len} bytes");
        }
        assert_eq!(rig.machine.counters().sdma_copies, 8);
        rig.assert_clean();
    }
}

#[test]
fn every_work_group_runs_once() {
    let code = DeviceCode::opencl(
        "kernel void k(global uint *out) {
            uint x = get_group_id(0), y = get_group_id(1), z = get_group_id(2);
            atomic_add(&out[(z * 11 + y) * 13 + x], 1);
        }",
    );
    for profile in PROFILES.into_iter().filter(|profile| !profile.contains("no-atomics")) {
        let rig = Rig::new(&format!("{profile}+threads=3"));
        let out = rig.host(&[0_u32; 13 * 11 * 7]);
        let dispatch = Dispatch {
            dimensions: 3,
            grid: [13 * 8, 11 * 4, 7 * 2],
            group: [8, 4, 2],
            ..rig.load(&code, &[out.address()])
        };
        rig.run(&mut rig.queue(), Packet::dispatch(&dispatch)).unwrap();
        assert_eq!(read::<u32>(&out, 0, 13 * 11 * 7), [64; 13 * 11 * 7]);
        rig.assert_clean();
    }
}
