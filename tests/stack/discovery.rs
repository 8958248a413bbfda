//! Finding the GPUs, and saying why there is none.

use barecl::Platform;

use crate::rig::{Referee, Rig};

fn first_queue_error(spec: &str) -> String {
    let referee = Referee::new(spec);
    Platform::open(referee.machine)
        .and_then(Platform::first_device)
        .and_then(|device| device.queue())
        .unwrap_err()
        .to_string()
}

#[test]
fn each_reason_for_having_no_gpu_is_named() {
    for (spec, cause) in [
        ("none", "this machine has no AMD GPU"),
        ("gfx1100+no-kfd", "load the amdgpu module"),
        ("gfx1100+no-kfd-node", "--device /dev/kfd"),
        ("gfx1201+version=130010", "unknown chip, gfx130a"),
        ("gfx1100+kfd-denied", "render"),
        ("gfx1100+hidden", "--device /dev/dri"),
        ("gfx1100+denied", "cannot open /dev/dri/renderD"),
        ("gfx1100+no-render-node", "--device /dev/dri"),
        ("gfx1100+vm-taken", "another runtime"),
    ] {
        let error = first_queue_error(spec);
        assert!(error.contains(cause), "{spec}: {error}");
    }
}

#[test]
fn the_first_device_is_a_usable_card() {
    let rig = Rig::new("gfx1100+hidden+cpus=11,gfx1036+apu,gfx1103+apu,gfx1100+denied,gfx1101,gfx1102");
    let names: Vec<_> =
        rig.platform.devices().map(|device| device.map_or("unusable", |device| device.chip().name)).collect();
    assert_eq!(names, ["gfx1036", "gfx1103", "unusable", "gfx1101", "gfx1102"]);
    assert_eq!(rig.device.chip().name, "gfx1101");
    assert_eq!(rig.queue.download(&rig.queue.upload(&[3u8]).unwrap()).unwrap(), [3]);
}

#[test]
fn listing_takes_no_gpu() {
    let referee = Referee::new("gfx1100");
    let listed = Platform::open(referee.machine).unwrap().first_device().unwrap();
    referee.gpu();
    assert!(listed.queue().unwrap_err().to_string().contains("another runtime"));
}

#[test]
fn a_save_area_that_the_kernel_understates_is_reported() {
    for (spec, is_understated) in
        [("gfx1151+apu+linux=6.12", true), ("gfx1151+apu", false), ("gfx1100+linux=6.12", false)]
    {
        assert_eq!(Rig::new(spec).device.has_understated_save_area(), is_understated, "{spec}");
    }
}
