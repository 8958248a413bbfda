//! Correct programs give right results and break no rule, on every profile.

use hsa_queue::{Dispatch, Packet, Scratch};
use kfd::Usage;
use testkit::DeviceCode;

use crate::raw::{Raw, samples};
use crate::rig::{Rig, deadline, eventually, read, settle};

const PROFILES: [&str; 8] = [
    "gfx1100",
    "gfx1100+linux=6.1",
    "gfx1010+linux=6.12+large-bar",
    "gfx1201+linux=6.12-late+no-atomics+cpus=12",
    "gfx90c+carve-out+strict-caches",
    "gfx1151+hostile=1",
    "gfx942+hostile=3",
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

/// Each work-group waits for the other, so one thread alone would never end.
#[test]
fn work_groups_are_spread_over_threads() {
    let code = DeviceCode::opencl(
        "kernel void k(volatile global uint *here) { here[get_group_id(0)] = 1; while (!here[1 - get_group_id(0)]) {} }",
    );
    let rig = Rig::new("gfx1100+threads=2");
    let flags = rig.host(&[0_u32; 2]);
    let dispatch = Dispatch { grid: [2, 1, 1], ..rig.load(&code, &[flags.address()]) };
    assert_eq!(rig.run(&mut rig.queue(), Packet::dispatch(&dispatch)), Ok(()));
}

#[test]
fn the_drivers_scratch_serves_every_thread() {
    let code = DeviceCode::opencl(
        "kernel void k(global uint *out) {
            volatile uint table[100];
            uint id = get_group_id(0) * 64 + get_local_id(0);
            for (uint i = 0; i < 100; i++) table[i] = id + i;
            out[id] = table[id % 100];
        }",
    );
    for profile in PROFILES {
        let rig = Rig::new(&format!("{profile}+threads=3+record"));
        let (mut queue, out) = (rig.queue(), rig.host(&[0_u32; 6400]));
        let dispatch =
            Dispatch { grid: [6400, 1, 1], group: [64, 1, 1], ..rig.load(&code, &[out.address()]) };
        rig.run(&mut queue, Packet::barrier([None; 5])).unwrap();
        // SAFETY: the only packet so far is complete.
        unsafe {
            queue.set_scratch(
                Scratch::new(
                    rig.gpu,
                    u64::from(dispatch.private_bytes) * u64::from(rig.gpu.chip().default_wave_size),
                )
                .unwrap(),
            )
        }
        .unwrap();
        rig.run(&mut queue, Packet::dispatch(&dispatch)).unwrap();
        assert!(read::<u32>(&out, 0, 6400).into_iter().eq((0..6400).map(|id| id + id % 100)), "{profile}");
        rig.assert_clean();

        let record = rig.machine.record();
        assert_eq!((record.queues.len(), record.packets.len()), (1, 2));
        assert_eq!(record.packets[1].payload[..8], out.address().to_le_bytes());
        assert!(rig.machine.counters().lane_instructions > 6400 * 100);
    }
}

#[test]
fn a_copy_engine_polls_fills_stamps_and_adds() {
    let raw = Raw::new("");
    let (queue, memory) = (raw.sdma().create(), raw.host(&[0_u64, 5]));
    let (low, high) = (memory.address as u32, (memory.address >> 32) as u32);
    queue.submit(&[
        &[0xb000_0008, low, high, 0x40, 0xf0, 0x0fff_0004],
        &[0x8000_000b, low + 64, high, 7, 4],
        &[0x020d, low + 32, high],
        &samples::decrement(memory.address + 8),
    ]);
    settle();
    assert_eq!(memory.get::<u32>(64), 0);
    memory.store(0, 0x41_u32);
    eventually(|| memory.value() == 4);
    assert!(memory.get::<[u32; 3]>(64) == [7, 7, 0] && memory.get::<u64>(32) != 0);
    raw.assert_no_violation();
}

#[test]
fn a_dispatch_reports_what_it_executed() {
    let code = DeviceCode::opencl(
        "kernel void k(global ulong *p, global uint *total) {
            volatile local ushort shared[64];
            uint id = __builtin_amdgcn_workitem_id_x();
            shared[id] = p[id] % 1001;
            if (id < 5) atomic_add(total, shared[63 - id]);
        }",
    )
    .flags(["-mllvm", "-amdgpu-atomic-optimizer-strategy=None"]);
    for chip in ["gfx900", "gfx1201"] {
        let (rig, (sender, reports)) = (Rig::new(chip), std::sync::mpsc::channel());
        rig.machine.on_dispatch(move |report| sender.send(*report).unwrap());
        let (mut queue, data) = (rig.queue(), rig.host(&0));
        let dispatch =
            Dispatch { grid: [192, 1, 1], group: [64, 1, 1], ..rig.load(&code, &[data.address(); 2]) };
        let signal = rig.push(&mut queue, Packet::dispatch(&dispatch));
        queue.wait(signal, deadline()).unwrap();

        let softgpu::DispatchReport { descriptor, counts, duration, .. } = reports.try_recv().unwrap();
        let bytes = (counts.bytes_loaded, counts.bytes_stored, counts.local_bytes);
        assert_eq!((descriptor, bytes), (dispatch.descriptor, (3 * (64 * 8 + 5 * 4), 3 * 5 * 4, 3 * 69 * 2)));
        let class = |name| counts.by_class[softgpu::CLASSES.iter().position(|class| *class == name).unwrap()];
        let waves = u64::from(192 / rig.gpu.chip().default_wave_size);
        assert_eq!(["vector memory", "local memory", "other"].map(class), [waves + 3, waves + 3, waves]);
        assert_eq!(counts.wave_instructions, rig.machine.counters().wave_instructions);
        let ticks = (duration.as_secs_f64() * rig.gpu.counter_hz() as f64) as u64;
        assert!(ticks.abs_diff(signal.ticks().end - signal.ticks().start) <= 1);
    }
}
