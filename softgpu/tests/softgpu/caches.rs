//! Without the right fence, data is stale.

use hsa_queue::layout::{BarrierPacket, DispatchPacket, FENCE_SCOPE_AGENT};
use kfd::uapi;

use crate::raw::samples::*;
use crate::raw::{CACHED, HOST, PAGE, Raw, VRAM};
use crate::rig::eventually;

#[test]
fn the_cpu_sees_writes_only_after_a_system_release() {
    for flags in [CACHED, VRAM | uapi::PUBLIC, CACHED ^ uapi::GTT | uapi::USERPTR] {
        let raw = Raw::new("+large-bar");
        let (queue, out) = (raw.aql().create(), raw.memory(PAGE, flags));
        out.put(0, &[0, 0]);
        let packet = raw.dispatch(INCREMENT, &[out.address, raw.host(&6).address]);
        queue.run(DispatchPacket { header: packet.header.with_release_scope(FENCE_SCOPE_AGENT), ..packet });
        // The write-back must not undo this write to the same line.
        out.put(4, &9);
        assert_eq!(out.get::<[u32; 2]>(0), [0, 9]);
        queue.run(barrier());
        assert_eq!(out.get::<[u32; 2]>(0), [7, 9]);
    }
}

#[test]
fn kernels_see_the_cpus_writes_only_after_a_system_acquire() {
    for (flags, without_acquire) in [(CACHED, 11), (HOST, 21)] {
        let raw = Raw::new("");
        let (queue, input, out) = (raw.aql().create(), raw.memory(PAGE, flags), raw.host(&0));
        let packet = raw.dispatch(INCREMENT, &[out.address, input.address]);
        input.put(0, &10);
        queue.run(packet);
        input.put(0, &20);
        queue.run(DispatchPacket { header: packet.header.with_acquire_scope(FENCE_SCOPE_AGENT), ..packet });
        assert_eq!(out.get::<u32>(0), without_acquire);
        queue.run(packet);
        assert_eq!(out.get::<u32>(0), 21);
    }
}

#[test]
fn arguments_beside_an_earlier_kernels_need_only_an_agent_acquire() {
    let raw = Raw::new("");
    let (queue, arguments, out) = (raw.aql().create(), raw.memory(PAGE, CACHED), raw.host(&0));
    for (offset, input) in [(0, 10), (256, 20)] {
        let pointers = [out.address, raw.host(&input).address];
        let packet = raw.dispatch(INCREMENT, &pointers);
        arguments.put(offset, &pointers);
        let header = packet.header.with_acquire_scope(FENCE_SCOPE_AGENT);
        queue.run(DispatchPacket { header, kernarg_address: arguments.address + offset, ..packet });
        assert_eq!(out.get::<u32>(0), input + 1);
    }
}

#[test]
fn a_copy_engines_cache_request_drains_what_kernels_left() {
    let raw = Raw::new("+strict-caches");
    let (vram, host) = (raw.memory(PAGE, VRAM).address, raw.host(&[6, 0, 0, 0]));
    let packet = raw.dispatch(INCREMENT, &[vram, host.address]);
    raw.aql()
        .create()
        .run(DispatchPacket { header: packet.header.with_release_scope(FENCE_SCOPE_AGENT), ..packet });
    raw.sdma().create().submit(&[
        &ACQUIRE,
        &copy(host.address + 4, vram, 8),
        &RELEASE,
        &fence(host.address + 12, 1),
    ]);
    eventually(|| host.get::<u32>(12) == 1);
    // New VRAM is not zero.
    assert_eq!(host.get::<[u32; 3]>(0), [6, 7, 0xcdcd_cdcd]);
}

#[test]
fn a_hostile_machine_reorders_only_what_lacks_the_barrier_bit() {
    const APPEND: &str = "kernel void k(global uint *log, uint id) { log[++log[0]] = id; }";
    for (options, has_barrier, is_in_order) in
        [("", false, true), ("+hostile", true, true), ("+hostile", false, false)]
    {
        let raw = Raw::new(options);
        let (queue, log, gate) = (raw.aql().create(), raw.host(&0), raw.signal());
        queue.push(BarrierPacket { dep_signal: [gate.address; 5], ..barrier() });
        let first = raw.dispatch(APPEND, &[]);
        for id in 0..32 {
            let kernarg_address = raw.host(&[log.address, id]).address;
            queue.push(DispatchPacket {
                header: first.header.with_barrier(has_barrier),
                kernarg_address,
                ..first
            });
        }
        gate.store(8, 0_u64);
        queue.run(barrier());
        let mut order = log.get::<[u32; 32]>(4);
        assert_eq!(order.is_sorted(), is_in_order, "{options} {has_barrier}");
        order.sort();
        assert_eq!(order, std::array::from_fn(|id| id as u32));
    }
}
