//! The GPU never sees half a packet, and a producer never writes one that the GPU still reads.

use std::mem::offset_of;
use std::sync::Arc;

use kfd::Deadline;
use loom::cell::UnsafeCell;

use crate::kernel::{check, spawn};
use crate::layout::{AmdQueue, BarrierPacket, PACKET_SIZE, PACKET_TYPE_INVALID};
use crate::shared::SharedAqlQueue;
use crate::sync::Ordering::{Acquire, Relaxed, Release};
use crate::sync::{AtomicI64, AtomicU32, AtomicU64, at, filled, place};
use crate::waits::{VALUE, signals};
use crate::{AqlQueue, Monitor, Packet};

const SLOTS: u64 = 64;
const INVALID: u32 = PACKET_TYPE_INVALID as u32;

type Body = [u32; 15];

/// The GPU's view of a queue.
#[derive(Clone, Copy)]
struct Firmware {
    ring: usize,
    read_index: usize,
    write_index: usize,
}

impl Firmware {
    fn with_queue(monitor: &'static Monitor<'static>) -> (Self, AqlQueue<'static>) {
        let queue = AqlQueue::new(monitor, SLOTS as usize).unwrap();
        let firmware = Self {
            ring: queue.kernel_queue().buffers().ring.address() as usize,
            read_index: queue.address() as usize + offset_of!(AmdQueue, read_dispatch_id),
            write_index: queue.address() as usize + offset_of!(AmdQueue, write_dispatch_id),
        };
        for slot in (0..SLOTS).map(|index| firmware.slot(index)) {
            place(slot, AtomicU32::new(INVALID));
            place(slot + 4, UnsafeCell::new(Body::default()));
        }
        place(firmware.read_index, AtomicU64::new(0));
        place(firmware.write_index, AtomicU64::new(0));
        (firmware, queue)
    }

    fn slot(self, index: u64) -> usize {
        self.ring + (index % SLOTS) as usize * PACKET_SIZE
    }

    /// Takes a packet if its header is valid, with no doorbell, and returns its completion signal.
    fn take(self, index: u64) -> Option<usize> {
        let header = at::<AtomicU32>(self.slot(index));
        let mut words = [Some(header.load(Acquire)).filter(|&header| header != INVALID)?; 16];
        words[1..].copy_from_slice(&filled::<Body>(self.slot(index) + 4));
        header.store(INVALID, Relaxed);
        at::<AtomicU64>(self.read_index).store(index + 1, Release);
        let packet: BarrierPacket = zerocopy::transmute!(words);
        Some(packet.completion_signal as usize)
    }
}

fn marker() -> Packet {
    Packet::barrier([None; 5])
}

#[test]
fn packets_of_two_producers_arrive_whole_and_with_their_signals_pending() {
    check(3, |monitor| {
        let (signals, (firmware, queue)) = (signals(monitor), Firmware::with_queue(monitor));
        let queue = Arc::new(SharedAqlQueue::new(queue));
        let producers = [0, 1].map(|own| {
            let (queue, signals) = (queue.clone(), signals.clone());
            spawn(move || {
                signals[own].reset();
                // SAFETY: no GPU runs the packet.
                unsafe { queue.push(&marker().signalling(&signals[own]), Deadline::NEVER) }.unwrap()
            })
        });
        let announced = at::<AtomicU64>(firmware.write_index).load(Acquire);
        let is_pending = |&signal: &usize| assert_eq!(at::<AtomicI64>(signal + VALUE).load(Relaxed), 1);
        let mut taken: Vec<_> = (0..2).map_while(|index| firmware.take(index)).inspect(is_pending).collect();
        assert!(taken.len() as u64 >= announced, "the write index is ahead of a packet");

        let indices = producers.map(|producer| producer.join().unwrap());
        taken.extend((taken.len() as u64..2).flat_map(|index| firmware.take(index)));
        assert_eq!(
            indices.map(|index| taken[index as usize] as u64),
            [0, 1].map(|own| signals[own].handle())
        );
    });
}

#[test]
fn a_full_ring_takes_packets_only_as_the_gpu_frees_their_slots() {
    check(3, |monitor| {
        let (firmware, mut queue) = Firmware::with_queue(monitor);
        // SAFETY: no GPU runs the packets.
        let mut push = |count| (0..count).filter(|_| unsafe { queue.push(&marker()) }.is_ok()).count() as u64;
        assert_eq!(push(SLOTS), SLOTS - 1);
        let gpu = spawn(move || assert_eq!([0, 1, 2].map(|index| firmware.take(index)), [Some(0); 3]));
        let meanwhile = push(3);
        gpu.join().unwrap();
        assert_eq!(meanwhile + push(4), 3);
        assert!((3..SLOTS + 2).all(|index| firmware.take(index).is_some()));
    });
}
