//! Uploads, downloads, copies and fills move exactly the bytes that they are asked to.

use barecl::Element;

use crate::rig::{PATIENCE, Rig, on_each_profile, random_bytes};

/// Around a piece, a work-group's share, the limit of small transfers, and several chunks.
const SIZES: [usize; 10] = [0, 1, 15, 16, 17, 4097, 256 << 10, (256 << 10) + 1, 700_001, 1_300_003];

#[test]
fn writes_reads_and_copies_of_odd_sizes_and_places_touch_nothing_else() {
    on_each_profile(|rig| {
        for (round, len) in SIZES.into_iter().enumerate() {
            let (mut model, data) = (random_bytes(1, len + 40), random_bytes(2, len));
            let (mut buffer, mut copy) =
                (rig.queue.upload(&model).unwrap(), rig.queue.zeroed(len + 40).unwrap());
            let (at, other) = (round..round + len, 13..13 + len);

            rig.queue.write(buffer.view_mut(at.clone()).unwrap(), &data).unwrap();
            model[at.clone()].copy_from_slice(&data);
            assert!(rig.queue.download(&buffer).unwrap() == model, "write of {len}");
            assert!(rig.queue.download(buffer.view(at.clone()).unwrap()).unwrap() == data, "read of {len}");

            rig.queue.copy(copy.view_mut(other).unwrap(), buffer.view(at).unwrap()).unwrap();
            assert!(
                rig.queue.download(&copy).unwrap() == [&[0; 13], &data[..], &[0; 27]].concat(),
                "copy of {len}"
            );
        }
    });
}

fn check_fill<T: Element + Copy + PartialEq>(rig: &Rig, seed: u64) {
    let [before, value] =
        [seed, seed + 100].map(|seed| T::read_from_bytes(&random_bytes(seed, size_of::<T>())).unwrap());
    // The longest makes work-items loop on a GPU of two compute units.
    for len in [0, 1, 5, 33, 100_000 / size_of::<T>()] {
        let mut model = vec![before; len + 3];
        let mut buffer = rig.queue.upload(&model).unwrap();
        rig.queue.fill(buffer.view_mut(1..=len).unwrap(), value).unwrap();
        model[1..=len].fill(value);
        assert!(rig.queue.download(&buffer).unwrap() == model, "{len} of {}", std::any::type_name::<T>());
    }
}

#[test]
fn fills_repeat_elements_of_any_size() {
    let check = |rig: &Rig| {
        check_fill::<u8>(rig, 1);
        check_fill::<u32>(rig, 2);
        check_fill::<[u8; 3]>(rig, 3);
        check_fill::<[u32; 3]>(rig, 4);
        check_fill::<[u64; 16]>(rig, 5);
        check_fill::<[u8; 1001]>(rig, 6);
    };
    on_each_profile(check);
    check(&Rig::new("gfx1103+cus=2"));
}

#[test]
fn large_transfers_use_sdma_or_else_kernels() {
    let data = random_bytes(3, (37 << 20) + 5);
    for (spec, has_sdma) in [("gfx1100", true), ("gfx1100+no-sdma", false)] {
        let rig = Rig::new(spec);
        assert!(rig.queue.download(&rig.queue.upload(&data).unwrap()).unwrap() == data);
        let counters = rig.machine.counters();
        assert_eq!((counters.sdma_copies > 0, counters.dispatches > 0), (has_sdma, !has_sdma));
    }
}

#[test]
fn large_transfers_see_and_are_seen_by_kernels() {
    on_each_profile(|rig| {
        let increment = rig.kernel("kernel void increment(global uint *p) { p[get_global_id(0)]++; }");
        let (other, mut buffer) = (rig.device.queue().unwrap(), rig.queue.allocate::<u32>(80_000).unwrap());
        for round in [10, 20] {
            rig.queue.write(&mut buffer, &vec![round; 80_000]).unwrap();
            // SAFETY: each work-item writes its own element.
            unsafe { other.launch(&increment, 80_000, (&mut buffer,)) }.unwrap();
            assert!(rig.queue.download(&buffer).unwrap() == vec![round + 1; 80_000]);
        }
    });
}

#[test]
fn threads_transfer_at_once() {
    on_each_profile(|rig| {
        std::thread::scope(|scope| {
            for seed in 0..6 {
                scope.spawn(move || {
                    let (queue, data) =
                        (rig.device.queue().unwrap(), random_bytes(seed, 100_000 * (seed as usize + 1)));
                    assert!(queue.download(&queue.upload(&data).unwrap()).unwrap() == data);
                });
            }
        });
    });
}

#[test]
fn a_large_write_behind_a_user_event_returns_at_once() {
    on_each_profile(|rig| {
        let (user, mut data) = (rig.device.user_event(), random_bytes(4, 600_000));
        rig.queue.wait_for([user.event()]).unwrap();
        let buffer = rig.queue.upload(&data).unwrap();
        data.fill(0);
        user.complete();
        rig.queue.finish_timeout(PATIENCE).unwrap();
        assert!(rig.queue.download(&buffer).unwrap() == random_bytes(4, 600_000));
    });
}
