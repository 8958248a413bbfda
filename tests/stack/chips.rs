//! What has to hold on each chip, and on machines with several.

use barecl::cl_core::Device;
use barecl::{Error, Grid, Platform};
use gfx_chip::Chip;
use testkit::ONE_OF_EACH_KIND;

use crate::rig::{Referee, Rig, random_bytes};

/// Runs the committed bundle, the built-in kernels and, where there is one, a copy engine.
fn check_basics(device: Device) {
    let queue = device.queue().unwrap();
    let saxpy = device.load(include_bytes!("../../examples/kernels/saxpy.hsaco")).unwrap();
    let (x, mut y) = (queue.upload(&[2f32; 100]).unwrap(), queue.zeroed::<f32>(100).unwrap());
    // SAFETY: both buffers have an element for each work-item.
    unsafe { queue.launch(&saxpy.kernel("saxpy").unwrap(), 100, (1.5f32, &x, &mut y)) }.unwrap();
    assert_eq!(queue.download(&y).unwrap(), [3.0; 100], "{device}");
    let bytes = random_bytes(1, 300_001);
    assert!(queue.download(&queue.upload(&bytes).unwrap()).unwrap() == bytes, "{device}");
}

#[test]
fn one_bundle_and_the_built_in_kernels_run_on_every_chip() {
    for chip in Chip::ALL {
        let rig = Rig::new(chip.name);
        assert_eq!(rig.device.chip(), chip);
        check_basics(rig.device);
        assert_eq!(rig.machine.counters().sdma_copies > 0, chip.name != "gfx1013", "{chip}");
    }
}

#[test]
fn gpus_behind_hidden_and_unknown_ones_work_side_by_side() {
    let rig = Rig::new("gfx900+hidden,gfx942,gfx1030+hidden,gfx1201+version=130000,gfx1013,gfx1201");
    let devices: Vec<_> = rig.platform.devices().collect();
    let [Ok(first), Err(unknown), Ok(second), Ok(third)] = &devices[..] else { panic!("{devices:?}") };
    assert_eq!(unknown.to_string(), "the GPU is an unknown chip, gfx1300");
    assert_eq!([first, second, third].map(|device| device.chip().name), ["gfx942", "gfx1013", "gfx1201"]);
    std::thread::scope(|scope| {
        for &device in [first, second, third] {
            scope.spawn(move || check_basics(device));
        }
    });
}

/// `cli/tests/sim` compares the grammar with ROCr's.
#[test]
fn a_selection_skips_gpus_that_cannot_be_opened_and_sets_the_order() {
    let referee = Referee::new("gfx900+no-render-node,gfx1030,gfx1103");
    let platform = Platform::open(referee.machine).unwrap();
    let first = |list| platform.select(list).and_then(Platform::first_device).map(|it| it.chip().name);
    assert_eq!([first("0,1"), first("1,0")], [Ok("gfx1030"), Ok("gfx1103")]);
    let refusal = first("2").unwrap_err().to_string();
    assert!(refusal.contains("ROCR_VISIBLE_DEVICES") && refusal.contains("none of the 2 GPUs"), "{refusal}");
}

#[test]
fn a_breakpoint_is_stepped_over_with_the_waves_state_intact() {
    let source = r#"kernel void k(global uint *out) {
        uint id = get_global_id(0), flag;
        if (id % 3 == 0) return;
        __asm volatile("s_cmp_eq_u32 0, 1\n s_trap 3\n s_cselect_b32 %0, 1, 2" : "=s"(flag) :: "scc");
        out[id] = id * flag;
    }"#;
    for chip in ONE_OF_EACH_KIND {
        let rig = Rig::new(chip);
        let mut out = rig.queue.zeroed::<u32>(70).unwrap();
        // SAFETY: each work-item writes its own element.
        unsafe { rig.queue.launch(&rig.kernel(source), 70, (&mut out,)) }.unwrap();
        let expected: Vec<u32> = (0..70).map(|id| if id % 3 == 0 { 0 } else { 2 * id }).collect();
        assert_eq!(rig.queue.download(&out).unwrap(), expected, "{chip}");
    }
}

#[test]
fn gfx12_refuses_more_groups_than_it_can_number() {
    let source = "kernel void k(global uint *last) { atomic_max(last, get_group_id(1) + get_group_id(2)); }";
    for (chip, size, is_refused) in [
        ("gfx1201", [1, 1, 65535], false),
        ("gfx1201", [1, 65536, 1], true),
        ("gfx1201", [1, 1, 65536], true),
        ("gfx1100", [1, 70000, 1], false),
    ] {
        let rig = Rig::new(chip);
        let mut last = rig.queue.zeroed::<u32>(1).unwrap();
        // SAFETY: the kernel writes one element, atomically.
        match unsafe { rig.queue.launch(&rig.kernel(source), Grid::new(size).group([1; 3]), (&mut last,)) } {
            Err(error @ Error::Launch { .. }) if is_refused => assert!(error.to_string().contains("65535")),
            launched => {
                assert!(launched.is_ok() && !is_refused, "{chip}, {size:?}: {launched:?}");
                assert_eq!(rig.queue.download(&last).unwrap(), [(size[1] * size[2] - 1) as u32]);
            }
        }
    }
}

#[test]
fn the_manuals_table_has_every_chip() {
    let manual = include_str!("../../docs/chips.md");
    for chip in Chip::ALL {
        let cells = |row: &'static str| row.split('|').map(str::trim).collect::<Vec<_>>();
        let row = manual.lines().map(cells).find(|row| row.get(1) == Some(&chip.name));
        let row = row.unwrap_or_else(|| panic!("{chip} has no row"));
        let waves = if chip.default_wave_size == 32 { "32, 64" } else { "64" };
        assert_eq!(row[3..6], [chip.portable_target(), waves, if chip.has_images { "yes" } else { "no" }]);
    }
}
