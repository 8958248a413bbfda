//! What the kernel and the firmware do differently from one chip to the next.

use gfx_chip::Chip;
use hsa_queue::layout::{BarrierPacket, Pm4Packet, SIGNAL_KIND_USER};
use hsa_queue::{Dispatch, Error, Packet, QueueError, Scratch};
use kfd::{Errno, Topology, uapi};
use softgpu::Rule;
use testkit::DeviceCode;

use crate::raw::samples::SPILL;
use crate::raw::{CACHED, PAGE, Raw, address_of, header};
use crate::rig::{Rig, deadline, machine, read, settle};

fn broken(machine: &softgpu::Machine) -> Vec<Rule> {
    machine.violations().iter().map(|violation| violation.rule).collect()
}

/// The device and the driver each work the save area and scratch out for themselves.
#[test]
fn every_chip_takes_a_queue_and_scratch_of_its_own_size() {
    for chip in Chip::ALL {
        let rig = Rig::new(&format!("{chip}+linux=6.12"));
        let (mut queue, out) = (rig.queue(), rig.host(&0));
        let dispatch = rig.load_for(chip.portable_target(), &DeviceCode::opencl(SPILL), &[out.address(), 7]);
        let scratch = Scratch::new(rig.gpu, (dispatch.private_bytes * chip.default_wave_size).into());
        // SAFETY: the queue has had no packet.
        unsafe { queue.set_scratch(scratch.unwrap()) }.unwrap();
        let outcome = rig.run(&mut queue, Packet::dispatch(&dispatch));
        rig.assert_clean();
        assert_eq!((outcome, read::<u32>(&out, 0, 1)), (Ok(()), vec![49]), "{chip}");
    }
}

#[test]
fn work_groups_go_round_the_xccs() {
    let code = DeviceCode::opencl(
        r#"kernel void k(global uint *out) {
            uint xcc;
            __asm("s_getreg_b32 %0, hwreg(HW_REG_XCC_ID)" : "=s"(xcc));
            out[__builtin_amdgcn_workgroup_id_x()] = xcc;
        }"#,
    );
    for (spec, units, xccs) in [("gfx942", 304, 8), ("gfx942+xccs=2", 76, 2), ("gfx942+cus=6", 6, 6)] {
        let node = Topology::scan(machine(spec)).unwrap().gpus[0];
        assert_eq!((node.compute_units, node.xccs), (units, xccs));
        let rig = Rig::new(spec);
        let out = rig.host(&0);
        let dispatch = Dispatch { grid: [10, 1, 1], ..rig.load(&code, &[out.address()]) };
        rig.run(&mut rig.queue(), Packet::dispatch(&dispatch)).unwrap();
        assert_eq!(read::<u32>(&out, 0, 10), (0..10).map(|group| group % xccs).collect::<Vec<_>>());
    }
}

#[test]
fn a_mask_may_split_pairs_on_gfx9_and_the_driver_leaves_no_xcc_empty() {
    let raw = Raw::on("gfx906");
    let queue_id = raw.sdma().create().plan.request.queue_id;
    raw.call(uapi::SetCuMask { queue_id, num_cu_mask: 32, cu_mask_ptr: address_of(&mut 0b110) }).unwrap();
    raw.assert_no_violation();

    let rig = Rig::new("gfx942");
    let queue = rig.queue();
    [0..1, 5..7, 303..304].into_iter().for_each(|units| queue.kernel_queue().limit_to(units).unwrap());
    rig.assert_clean();
}

#[test]
fn the_coherent_flag_alone_does_not_bypass_l2_on_the_newest_chips() {
    for (chip, is_cached) in [("gfx900", false), ("gfx1100", false), ("gfx950", true), ("gfx1201", true)] {
        let raw = Raw::on(chip);
        raw.give_event_page(raw.memory(8 * PAGE, CACHED | uapi::COHERENT)).unwrap();
        assert_eq!(broken(raw.machine) == [Rule::ControlMemoryCached], is_cached, "{chip}");
    }
}

#[test]
fn xnack_is_what_all_the_gpus_allow() {
    for (spec, by_default, turned_on) in [
        ("gfx90c", 1, Ok(1)),
        ("gfx90a", 0, Ok(1)),
        ("gfx90c,gfx942", 0, Ok(1)),
        ("gfx90c,gfx906", 0, Err(Errno::PERM)),
        ("gfx1010", 0, Err(Errno::PERM)),
    ] {
        let raw = Raw::on(spec);
        let set =
            |xnack_enabled| raw.call(uapi::SetXnackMode { xnack_enabled }).map(|mode| mode.xnack_enabled);
        assert_eq!((set(-1), set(1).and_then(|_| set(-1))), (Ok(by_default), turned_on), "{spec}");
    }
}

#[test]
fn only_cdna_2_and_later_wait_for_a_value() {
    const AT_LEAST: u64 = 3;
    const JUNK: u64 = 0x7f00 << 32;
    for (chip, expected) in [("gfx90a", Ok(())), ("gfx908", Err(Error::Queue(QueueError::Packet)))] {
        let rig = Rig::new(chip);
        let (mut queue, mut gate) = (rig.queue(), rig.host(&[SIGNAL_KIND_USER, 0x13]));
        let dep_signal = [gate.address(), 4, 0xf, AT_LEAST | JUNK, 0];
        let packet = BarrierPacket { header: header(0), reserved0: 2, dep_signal, ..Default::default() };
        let packet: Pm4Packet = zerocopy::transmute!(packet);
        let done = rig.push(&mut queue, packet);
        settle();
        assert!(!done.is_complete());
        gate.write(8, &[5]);
        assert_eq!(queue.wait(done, deadline()), expected, "{chip}");
    }
}
