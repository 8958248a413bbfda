//! Each rule is broken on purpose, in an otherwise right program, and is named.

use std::sync::mpsc;

use hsa_queue::layout::{AmdSignal, BarrierPacket, DispatchPacket, Pm4Packet};
use kfd::{MapFlags, uapi};
use softgpu::{Rule, ShaderRule};

use crate::raw::samples::*;
use crate::raw::{CACHED, HOST, Memory, PAGE, Queue, READ_WRITE, Raw, SAVE_AREA, SLOTS, VRAM, address_of};
use crate::rig::{eventually, machine};

#[track_caller]
fn expect(raw: Raw, name: &str, act: impl FnOnce(Raw)) {
    let (sender, heard) = mpsc::channel();
    raw.machine.on_violation(move |violation| _ = sender.send(violation.clone()));
    let reset = raw.event(uapi::EVENT_HW_EXCEPTION, 0).unwrap();
    act(raw);
    assert!(
        raw.wait(reset, 0, 30_000).unwrap().is_some(),
        "no exception; faults: {:?}",
        raw.machine.faults()
    );
    let first = heard.try_recv().unwrap();
    assert!(first.to_string().starts_with(&format!("{name}: ")), "{first}");
    assert_eq!(raw.machine.violations()[0], first);
}

macro_rules! cases {
    ($($test:ident: $name:literal $(on $options:literal)? $(with $gpu:literal)? => $act:expr;)*) => {
        $(#[test]
        fn $test() {
            let gpu = [$($gpu,)? concat!("gfx1100+cus=2" $(, $options)?)][0];
            expect(Raw::on(gpu), $name, |raw| _ = ($act as fn(Raw) -> _)(raw));
        })*

        const TESTED: &[&str] = &["memory-policy-unset", "save-area-too-small", $($name),*];
    };
}

fn increment(raw: Raw) -> DispatchPacket {
    raw.dispatch(INCREMENT, &[raw.host(&0).address; 2])
}

fn spill(raw: Raw) -> DispatchPacket {
    raw.dispatch(SPILL, &[raw.host(&0).address, 3])
}

/// Starts a kernel, does something while it runs, and lets it end.
fn meanwhile(raw: Raw, act: impl FnOnce(&Queue, Memory)) {
    let (queue, flags) = (raw.aql().create(), raw.host(&0));
    let packet = raw.dispatch(SPIN, &[flags.address]);
    queue.push(packet);
    eventually(|| flags.get::<u32>(0) != 0);
    act(&queue, Memory { address: packet.kernarg_address, ..flags });
    flags.store(4, 1_u32);
}

cases! {
    padding: "padding-not-zero" => |raw| raw.sdma().with(|plan| plan.request.pad = 1).create();
    doubled_ring: "doubled-ring" => |raw| raw.allocate(2 * PAGE, HOST | uapi::AQL_QUEUE_MEM);
    private_doorbells: "private-mapping" => |raw| {
        let slice = raw.sdma().create().plan.request.doorbell_offset & !0x1fff;
        raw.mmap(0, 0x2000, READ_WRITE, MapFlags::PRIVATE, Some((raw.kfd, slice)))
    };
    vram_beyond_the_bar: "cpu-maps-private-vram" => |raw| raw.map_for_cpu(raw.memory(PAGE, VRAM), PAGE);

    cached_ring: "control-memory-cached" => |raw| raw.aql_with(CACHED, HOST, SAVE_AREA).create();
    cached_pointers: "control-memory-cached" => |raw| raw.aql_with(HOST, CACHED, SAVE_AREA).create();
    cached_event_page: "control-memory-cached" => |raw| raw.give_event_page(raw.memory(8 * PAGE, CACHED));
    cached_signal: "control-memory-cached" => |raw| {
        let signal = raw.memory(PAGE, CACHED);
        signal.put(0, &raw.signal().get::<AmdSignal>(0));
        raw.aql().create().push(BarrierPacket { completion_signal: signal.address, ..barrier() });
    };

    ring_in_a_larger_buffer: "queue-buffers" on "+linux=6.1" => |raw| {
        raw.sdma().with(|plan| plan.request.ring_base_address = raw.memory(2 * PAGE, HOST).address).create()
    };
    short_save_area: "queue-buffers" on "+linux=6.1" => |raw| raw.aql_with(HOST, HOST, (0x1000, 0xea000, 0x800)).create();
    ring_unmapped: "queue-buffer-unmapped" on "+linux=6.1" => |raw| raw.unmap(raw.sdma().create().plan.ring);
    user_write_pointer: "write-pointer-not-gtt" => |raw| raw.aql_with(HOST, HOST ^ uapi::GTT | uapi::USERPTR, SAVE_AREA).create();
    no_end_of_pipe: "end-of-pipe-buffer" => |raw| raw.aql().with(|plan| plan.request.eop_buffer_address = 0).create();
    blank_save_area: "save-area-header" => |raw| raw.aql().with(|plan| plan.save_area.unwrap().put(0, &[0_u8; 40])).create();
    save_area_in_vram: "save-area-header" => |raw| {
        raw.aql().with(|plan| plan.request.ctx_save_restore_address = raw.memory(0xec000, VRAM).address).create()
    };
    mask_of_one_unit: "cu-mask-empty" with "gfx942" => |raw| {
        let queue_id = raw.sdma().create().plan.request.queue_id;
        raw.call(uapi::SetCuMask { queue_id, num_cu_mask: 32, cu_mask_ptr: address_of(&mut 1) })
    };

    count_for_highest_id: "queue-description" => |raw| raw.aql().with(|plan| plan.description.max_cu_id = 2).create();
    size_in_bytes: "queue-description" => |raw| raw.aql().with(|plan| plan.description.hsa_queue.size *= 64).create();
    no_aperture: "queue-description" => |raw| raw.aql().with(|plan| plan.description.group_segment_aperture_base_hi = 0).create();
    no_inactive_signal: "queue-description" => |raw| raw.aql().with(|plan| plan.description.queue_inactive_signal = 0).create();
    scratch_set_in_place: "queue-changed-while-connected" => |raw| {
        let queue = raw.aql().create();
        queue.run(barrier());
        queue.plan.control.put(0x8c, &queue.plan.with_scratch(1, 8192).description.compute_tmpring_size);
        queue.push(spill(raw));
    };

    zeroed_slot: "ring-not-invalid" => |raw| raw.aql().with(|plan| plan.ring.put(63 * 64, &0)).create();
    aql_overrun: "ring-overrun" => |raw| {
        let queue = raw.aql().create();
        (0..SLOTS).for_each(|_| _ = queue.write(barrier()));
        queue.push(barrier());
    };
    sdma_ring_full: "ring-overrun" => |raw| raw.sdma().create().submit(&[&[0; PAGE as usize / 4]]);
    narrow_doorbell: "doorbell-width" => |raw| {
        let queue = raw.aql().create();
        queue.doorbell.store(0, queue.write(barrier()) as u32);
    };
    doorbell_is_the_write_index: "doorbell-value" => |raw| {
        let queue = raw.aql().create();
        queue.ring(queue.write(barrier()) + 1);
    };
    doorbell_wraps: "doorbell-value" => |raw| {
        let queue = raw.aql().create();
        (0..SLOTS).for_each(|_| queue.run(barrier()));
        queue.ring(queue.write(barrier()) % SLOTS);
    };
    sdma_doorbell_before_pointer: "doorbell-value" => |raw| raw.sdma().create().ring(16);
    no_doorbell: "doorbell-missing" => |raw| raw.aql().create().write(barrier());

    reserved_in_barrier: "reserved-not-zero" => |raw| raw.aql().create().push(BarrierPacket { reserved1: 1, ..barrier() });
    reserved_in_dispatch: "reserved-not-zero" => |raw| raw.aql().create().push(DispatchPacket { reserved2: 1, ..increment(raw) });
    grid_in_groups: "grid-smaller-than-group" => |raw| raw.aql().create().push(DispatchPacket { workgroup_size_x: 64, ..increment(raw) });
    slot_reused: "packet-overwritten" => |raw| meanwhile(raw, |queue, _| queue.plan.ring.put(12, &9));
    arguments_reused: "kernarg-changed" => |raw| meanwhile(raw, |_, arguments| arguments.put(0, &0_u64));
    arguments_misaligned: "kernarg-misaligned" => |raw| {
        let packet = increment(raw);
        raw.aql().create().push(DispatchPacket { kernarg_address: packet.kernarg_address + 8, ..packet });
    };

    scratch_without_swizzle: "scratch-description" => |raw| {
        let plan = raw.aql().with_scratch(1, 8192);
        plan.with(|plan| plan.description.scratch_resource_descriptor[1] ^= 1 << 30).create().push(spill(raw));
    };
    scratch_in_gfx10_units: "scratch-description" => |raw| {
        let plan = raw.aql().with_scratch(1, 8192);
        plan.with(|plan| plan.description.compute_tmpring_size = 1 | 8 << 12).create().push(spill(raw));
    };
    scratch_sized_for_the_grid: "scratch-slots" => |raw| raw.aql().with_scratch(64, 8192).create().push(spill(raw));
    scratch_short_of_a_group: "scratch-slots" => |raw| {
        raw.aql().with_scratch(1, 8192).create().push(DispatchPacket { workgroup_size_x: 64, grid_size_x: 64, ..spill(raw) });
    };

    signal_of_no_kind: "bad-signal" => |raw| raw.aql().create().push(BarrierPacket { completion_signal: raw.host(&0).address, ..barrier() });
    signal_by_its_value: "bad-signal" => |raw| {
        raw.aql().create().push(BarrierPacket { dep_signal: [0, 0, 0, 0, raw.signal().address + 8], ..barrier() });
    };

    descriptor_misaligned: "code-misaligned" => |raw| {
        let packet = increment(raw);
        raw.aql().create().push(DispatchPacket { kernel_object: packet.kernel_object + 16, ..packet });
    };
    first_run_without_invalidation: "code-not-invalidated" => |raw| raw.aql().create().push(raw.load(INCREMENT, CACHED, &[]).0);
    code_replaced: "stale-code" => |raw| {
        let (queue, (packet, code)) = (raw.aql().create(), raw.load(INCREMENT, CACHED, &[raw.host(&0).address; 2]));
        queue.run(raw.pm4(&INVALIDATE_CODE));
        queue.run(packet);
        let descriptor = packet.kernel_object - code.address;
        const S_ENDPGM: u32 = 0xbfb0_0000;
        code.put(descriptor.wrapping_add(code.get(descriptor + 16)), &S_ENDPGM);
        queue.push(packet);
    };
    jump_without_count: "pm4-malformed" => |raw| raw.aql().create().push(Pm4Packet { remaining_dwords: 0, ..raw.pm4(&INVALIDATE_CODE) });
    gfx9_invalidation: "pm4-malformed" => |raw| raw.aql().create().push(raw.pm4(&[0xc005_5800, 1 << 29, u32::MAX, 0xff, 0, 0, 0]));

    sdma_unknown_operation: "sdma-malformed" => |raw| raw.sdma().create().submit(&[&[0xee]]);
    sdma_pointer_in_dwords: "sdma-malformed" => |raw| raw.sdma().create().submit(&[&fence(raw.host(&0).address, 1)[..1]]);
    sdma_count_overflows: "sdma-malformed" => |raw| raw.sdma().create().submit(&[&copy(0, 0, (1 << 30) + 1)]);
    sdma_fence_misaligned: "sdma-malformed" => |raw| raw.sdma().create().submit(&[&fence(raw.host(&0).address + 2, 1)]);
    sdma_count_overflows_on_vega: "sdma-malformed" with "gfx906" => |raw| raw.sdma().create().submit(&[&copy(0, 0, (1 << 22) + 1)]);
    sdma_cache_request_on_vega: "sdma-malformed" with "gfx906" => |raw| raw.sdma().create().submit(&[&ACQUIRE]);
    sdma_without_padding: "sdma-submission-short" with "gfx900" => |raw| raw.sdma().create().submit(&[&[0; 63]]);
    sdma_on_gfx1013: "sdma-unsupported" with "gfx1013" => |raw| raw.sdma().create();
    sdma_packet_wraps: "sdma-packet-wraps" => |raw| {
        let queue = raw.sdma().create();
        queue.submit(&[&[0; PAGE as usize / 4 - 2]]);
        eventually(|| queue.read_pointer() == PAGE - 8);
        queue.submit(&[&fence(raw.host(&0).address, 1)]);
    };
    sdma_without_acquire: "sdma-cache-request" => |raw| {
        raw.sdma().create().submit(&[&copy(raw.host(&0).address, raw.memory(PAGE, VRAM).address, 4)]);
    };
    sdma_without_release: "sdma-cache-request" => |raw| {
        let host = raw.host(&0).address;
        raw.sdma().create().submit(&[&ACQUIRE, &copy(raw.memory(PAGE, VRAM).address, host, 4), &fence(host, 1)]);
    };
    sdma_atomic: "sdma-atomic-unsupported" on "+no-atomics" => |raw| raw.sdma().create().submit(&[&decrement(raw.host(&0).address)]);

    pm4_queue: "not-emulated" => |raw| raw.aql().with(|plan| plan.request.queue_type = uapi::QUEUE_TYPE_COMPUTE).create();
    shader_atomic: "atomic-unsupported" on "+no-atomics" => |raw| {
        raw.aql().create().push(raw.dispatch("kernel void k(global uint *p) { atomic_inc(p); }", &[raw.host(&0).address]));
    };
}

#[test]
fn a_queue_without_a_memory_policy() {
    let raw = Raw::unacquired(machine("gfx1100+cus=2"), 0);
    raw.call(uapi::AcquireVm { drm_fd: raw.render.0 as u32, gpu_id: raw.gpu_id }).unwrap();
    expect(raw, "memory-policy-unset", |raw| _ = raw.aql().create());
}

/// The first Linux 6.12 demands a save area that is too small for gfx1151.
#[test]
fn preemption_into_an_understated_save_area() {
    expect(Raw::on("gfx1151+cus=2+linux=6.12+hostile"), "save-area-too-small", |raw| {
        let queue = raw.aql_with(HOST, HOST, (0x1000, 0xab000, 0x800)).create();
        eventually(|| {
            let signal = queue.start(barrier());
            eventually(|| signal.value() == 0 || !raw.machine.violations().is_empty());
            signal.value() != 0
        });
    });
}

#[test]
fn a_broken_rule_stops_every_queue_and_reaches_later_events() {
    let raw = Raw::new("");
    let innocent = raw.aql().create();
    raw.sdma().create().ring(16);
    eventually(|| !raw.machine.violations().is_empty());
    let signal = innocent.start(barrier());
    assert!(raw.wait(raw.event(uapi::EVENT_HW_EXCEPTION, 0).unwrap(), 0, 30_000).unwrap().is_some());
    crate::rig::settle();
    assert_eq!(signal.value(), 1);
}

#[test]
fn every_rule_is_tested_and_documented() {
    let manual = include_str!("../../../docs/software-gpu.md");
    for rule in Rule::OF_THE_DEVICE.iter().chain(&[Rule::Shader(ShaderRule::AtomicUnsupported)]) {
        assert!(TESTED.contains(&rule.name()), "{rule} has no test");
        assert!(manual.contains(&format!("`{rule}`")), "{rule} is not in the manual");
    }
}
