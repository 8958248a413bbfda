//! Faults, bad packets, stalls and resets reach the program only by the routes that hardware has.

use std::time::Duration;

use hsa_queue::layout::{DispatchPacket, Pm4Packet};
use hsa_queue::{Error, Packet, QueueError};
use kfd::{Deadline, Exception, uapi};
use softgpu::{Access, Fault};
use testkit::DeviceCode;

use crate::raw::samples::*;
use crate::raw::{ERROR_PAYLOAD, HOST, INACTIVE_SIGNAL, Memory, PAGE, Raw, SAVE_AREA, header};
use crate::rig::{Rig, eventually, settle};

#[test]
fn a_page_fault_stops_all_queues_and_sets_only_memory_events() {
    let targets: [fn(Raw) -> Memory; 3] = [
        |raw| raw.allocate(PAGE, HOST).unwrap(),
        |raw| raw.memory(PAGE, HOST ^ uapi::WRITABLE),
        |raw| {
            // A hole this far from other mappings is not filled by another test.
            let pages = raw
                .mmap(0x1234_5000_0000, PAGE, crate::raw::READ_WRITE, kfd::MapFlags::PRIVATE, None)
                .unwrap();
            let memory = raw.allocate_at(pages, PAGE, HOST ^ uapi::GTT | uapi::USERPTR).unwrap();
            raw.map(memory).unwrap();
            raw.munmap(pages, PAGE);
            memory
        },
    ];
    for target in targets {
        let raw = Raw::new("");
        let [memory, hardware] =
            [uapi::EVENT_MEMORY, uapi::EVENT_HW_EXCEPTION].map(|kind| raw.event(kind, 0).unwrap());
        let (innocent, page) = (raw.aql().create(), target(raw).address);
        let guilty = raw.aql().create().start(raw.dispatch(INCREMENT, &[page + 8, raw.host(&0).address]));
        let fault: uapi::MemoryException =
            zerocopy::transmute!(raw.wait(memory, 0, 30_000).unwrap().unwrap());
        assert_eq!((fault.va, fault.gpu_id, fault.failure.ReadOnly), (page, raw.gpu_id, 1));
        assert_eq!(raw.machine.faults(), [Fault::Page { address: page + 8, access: Access::Write }]);
        let later = innocent.start(barrier());
        settle();
        assert_eq!((guilty.value(), later.value(), raw.wait(hardware, 0, 0)), (1, 1, Ok(None)));
    }
}

#[test]
fn code_and_rings_must_be_executable() {
    let cases: [fn(Raw); 2] = [
        |raw| raw.aql().create().push(raw.load(INCREMENT, HOST ^ uapi::EXECUTABLE, &[]).0),
        |raw| _ = raw.aql_with(HOST ^ uapi::EXECUTABLE, HOST, SAVE_AREA).create(),
    ];
    for case in cases {
        let raw = Raw::new("");
        case(raw);
        eventually(|| matches!(raw.machine.faults()[..], [Fault::Page { access: Access::Execute, .. }, ..]));
    }
}

#[test]
fn memory_that_is_unmapped_under_a_kernel_faults() {
    let raw = Raw::new("");
    let flags = raw.host(&0);
    raw.aql().create().push(raw.dispatch(SPIN, &[flags.address]));
    eventually(|| flags.get::<u32>(0) != 0);
    raw.unmap(flags).unwrap();
    eventually(|| raw.machine.faults() == [Fault::Page { address: flags.address + 4, access: Access::Read }]);
}

#[test]
fn bad_packets_go_to_the_payload_or_else_to_the_inactive_signal() {
    type Change = fn(DispatchPacket) -> [u8; 64];
    use zerocopy::transmute as bytes;
    let cases: [(Change, u32, u64); 8] = [
        (|good| bytes!(DispatchPacket { setup: 0, ..good }), 16, 2),
        (|good| bytes!(DispatchPacket { grid_size_y: 2, ..good }), 16, 2),
        (|good| bytes!(DispatchPacket { grid_size_x: 0, ..good }), 16, 2),
        (|good| bytes!(DispatchPacket { group_segment_size: 65537, ..good }), 17, 4),
        (|good| bytes!(DispatchPacket { kernel_object: 0, ..good }), 18, 8),
        (|good| bytes!(DispatchPacket { header: header(4), ..good }), 20, 32),
        (|good| bytes!(DispatchPacket { workgroup_size_x: 1025, grid_size_x: 1025, ..good }), 21, 64),
        (|_| bytes!(Pm4Packet { format: 2, ..Pm4Packet::default() }), 23, 256),
    ];
    for is_enabled in [false, true] {
        let raw = Raw::new("");
        if is_enabled {
            raw.enable_runtime().unwrap();
        }
        for (change, code, inactive_value) in cases {
            let queue = raw.aql().create();
            let signal = queue.start(change(raw.dispatch(INCREMENT, &[])));
            let reports =
                || [ERROR_PAYLOAD, INACTIVE_SIGNAL + 8].map(|offset| queue.plan.control.get::<u64>(offset));
            eventually(|| reports() != [0, 0]);
            assert_eq!(reports(), if is_enabled { [1 << (code - 1), 0] } else { [0, inactive_value] });
            assert_eq!((signal.value(), raw.machine.faults().pop()), (1, Some(Fault::Packet { code })));
        }
        raw.assert_no_violation();
    }
}

#[test]
fn a_work_group_must_fit_the_register_file() {
    let raw = Raw::new("");
    let (packet, code) = raw.load(INCREMENT, HOST, &[]);
    // 256 registers for each work-item, on one compute unit.
    let rsrc1 = packet.kernel_object - code.address + 48;
    code.put(rsrc1, &(code.get::<u32>(rsrc1) & !(1 << 29) | 31));
    raw.aql().create().push(DispatchPacket { workgroup_size_x: 1024, grid_size_x: 1024, ..packet });
    eventually(|| raw.machine.faults() == [Fault::Packet { code: 22 }]);
}

#[test]
fn a_dispatch_waits_for_scratch_until_the_host_gives_it() {
    let raw = Raw::new("");
    let (queue, out) = (raw.aql().create(), raw.host(&0));
    let (control, signal) = (queue.plan.control, queue.start(raw.dispatch(SPILL, &[out.address, 5])));
    let request = |value: u64| eventually(|| control.get::<u64>(INACTIVE_SIGNAL + 8) == value);
    request(0x400);
    settle();
    assert_eq!((signal.value(), queue.read_pointer()), (1, 0));

    let mut description = queue.plan.with_scratch(64, 64 * 8192).description;
    description.queue_properties |= hsa_queue::layout::QUEUE_PROPERTIES_USE_SCRATCH_ONCE;
    control.put(0x8c, &zerocopy::IntoBytes::as_bytes(&description)[0x8c..]);
    control.store(INACTIVE_SIGNAL + 8, 0_u64);
    request(0x200);
    assert_eq!((signal.value(), out.get::<u32>(0)), (0, 25));
}

#[test]
fn a_queue_at_zero_percent_runs_nothing_and_resumes_from_memory() {
    let raw = Raw::new("");
    let (queue, signal) = (raw.aql().with(|plan| plan.request.queue_percentage = 0).create(), raw.signal());
    let first = queue.start(barrier());
    queue.write(hsa_queue::layout::BarrierPacket { completion_signal: signal.address, ..barrier() });
    settle();
    assert_eq!(first.value(), 1);
    queue.set_percentage(100);
    eventually(|| first.value() == 0 && signal.value() == 0);
}

#[test]
fn destroying_a_queue_kills_its_kernel() {
    let raw = Raw::new("+threads=2");
    let (queue, flags) = (raw.aql().create(), raw.host(&0));
    let signal =
        queue.start(DispatchPacket { grid_size_x: u32::MAX, ..raw.dispatch(SPIN, &[flags.address]) });
    eventually(|| flags.get::<u32>(0) != 0);
    queue.destroy().unwrap();
    assert_eq!((signal.value(), raw.machine.faults()), (1, vec![]));
}

#[test]
fn a_trap_is_reported_only_through_an_installed_handler() {
    let code = DeviceCode::opencl("kernel void k(void) { __builtin_trap(); }");
    for (profile, has_handler, outcome) in [
        ("gfx1150", true, Err(Error::Queue(QueueError::Abort))),
        // Here the compiler's code sends the report itself.
        ("gfx1100", false, Err(Error::Queue(QueueError::Abort))),
        ("gfx1100+linux=6.1", true, Err(Error::TimedOut)),
    ] {
        let rig = Rig::new(profile);
        if has_handler {
            hsa_queue::install_trap_handler(rig.monitor).unwrap();
        }
        let mut queue = rig.queue();
        let signal = rig.push(&mut queue, Packet::dispatch(&rig.load(&code, &[])));
        eventually(|| matches!(rig.machine.faults()[..], [Fault::Halted { .. }]));
        assert_eq!(queue.wait(signal, Deadline::PASSED), outcome, "{profile}");
    }
}

#[test]
fn a_stall_is_silent_and_a_reset_is_not() {
    let code = DeviceCode::opencl("kernel void k(void) {}");
    let reset = Err(Error::Exception(Exception::Reset));
    for profile in ["gfx1100+stall-after=2", "gfx1100+stall-after=2+linux=6.1", "gfx1100+reset-after=2"] {
        let rig = Rig::new(profile);
        let (mut queue, packet) = (rig.queue(), Packet::dispatch(&rig.load(&code, &[])));
        (0..2).for_each(|_| rig.run(&mut queue, packet).unwrap());
        let signal = rig.push(&mut queue, packet);
        if profile.contains("stall") {
            assert_eq!(queue.wait(signal, Deadline::after(Duration::from_millis(30))), Err(Error::TimedOut));
            rig.machine.reset(0);
        }
        assert_eq!(queue.wait(signal, crate::rig::deadline()), reset);
        assert_eq!(rig.machine.counters().dispatches, 2);
        rig.assert_clean();
    }

    let raw = Raw::new("");
    let queue = raw.aql().create();
    raw.machine.stall(0);
    let signal = queue.start(barrier());
    settle();
    assert_eq!(signal.value(), 1);
}
