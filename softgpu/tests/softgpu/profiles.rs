//! Options change what the machine says of itself.

use std::time::Duration;

use kfd::{Driver, Errno, Error, Topology};
use softgpu::Config;

use crate::rig::{Rig, machine};

#[test]
fn bad_configurations_are_explained() {
    for (text, message) in [
        ("", "there is no software GPU ``; the chips are gfx900, gfx902"),
        ("gfx1100,gfx9000", "there is no software GPU `gfx9000`"),
        ("gfx1100+turbo", "no option `turbo`"),
        ("gfx1100+apu=1", "no option `apu=1`"),
        ("none+large-bar", "no option `large-bar`"),
        ("gfx1100+cus", "`cus` needs a number from 1 to 512"),
        ("gfx1100+vram=0", "`vram=0` needs a number from 1 to"),
        ("gfx1100+linux=5.4", "`linux=5.4` needs 6.1, 6.12, 6.12-late or current"),
        (&["gfx1100"; 65].join(","), "at most 64 GPUs"),
    ] {
        let error = text.parse::<Config>().unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn the_topology_follows_the_options() {
    let config = "gfx1100+hidden+cpus=11,gfx1101+large-bar+vram=100+cus=54,gfx1102+hidden,gfx1103+carve-out,gfx1100+no-atomics";
    let topology = Topology::scan(machine(config)).unwrap();
    let facts = |node: &kfd::Node| {
        (
            node.index,
            node.render_minor,
            node.compute_units,
            node.vram_bytes >> 20,
            node.large_bar,
            node.host_atomics,
        )
    };
    assert_eq!(
        topology.gpus.iter().map(facts).collect::<Vec<_>>(),
        [(12, 129, 54, 100, true, true), (14, 131, 12, 512, true, true), (15, 132, 96, 24576, false, false)]
    );
    assert_eq!(topology.hidden, 2);
}

#[test]
fn gpu_ids_are_distinct() {
    let topology = Topology::scan(machine(&["gfx1102"; 64].join(","))).unwrap();
    assert_eq!(
        topology.gpus.iter().map(|node| node.gpu_id).collect::<std::collections::HashSet<_>>().len(),
        64
    );
}

/// The sizes are those that ROCr 6.3.3 asks for on a gfx1100 with 96 compute units.
#[test]
fn kernels_differ_in_interface_and_keys() {
    let stated = Some((0x2be_a000, 0xa000));
    for (linux, minor, save_area) in
        [("6.1", 11, None), ("6.12", 17, None), ("6.12-late", 17, stated), ("current", 18, stated)]
    {
        let driver = Driver::open(machine(&format!("gfx1100+linux={linux}"))).unwrap();
        assert_eq!((driver.version().minor, driver.nodes()[0].stated_save_area), (minor, save_area));
    }
    let understates = |linux| {
        Rig::new(&format!("gfx1151+linux={linux}")).queue().kernel_queue().has_understated_save_area()
    };
    assert_eq!(["6.12", "6.12-late"].map(understates), [true, false]);
}

#[test]
fn each_way_to_lack_a_gpu_is_distinct() {
    let open = |config| {
        let driver = Driver::open(machine(config))?;
        driver
            .open_render_node(driver.nodes().first().ok_or_else(|| driver.explain_absence())?)?
            .acquire()
            .map(drop)
    };
    for (config, error) in [
        ("none", Error::NoGpu),
        ("none+no-kfd", Error::NoGpu),
        ("gfx1100+no-kfd", Error::NotBound),
        ("gfx1100+no-kfd-node", Error::OpenKfd(Errno::NOENT)),
        ("gfx1100+kfd-denied", Error::OpenKfd(Errno::ACCESS)),
        ("gfx1100+hidden", Error::Hidden),
        ("gfx1100+denied", Error::OpenRenderNode { minor: 128, errno: Errno::ACCESS }),
        ("gfx1100+no-render-node", Error::OpenRenderNode { minor: 128, errno: Errno::NOENT }),
        ("gfx1100+vm-taken", Error::InUse),
    ] {
        assert_eq!(open(config), Err(error), "{config}");
    }
}

#[test]
fn the_counter_has_its_own_rate_and_drift() {
    assert_eq!(Rig::new("gfx1103").gpu.counter_hz(), 99_810_000);
    let gpu = Rig::new("gfx1100+clock=25000+drift=100000").gpu;
    assert_eq!(gpu.counter_hz(), 25_000_000);
    // Each sample is bracketed by the host's clock, so a slow host only widens the bounds.
    let sample = || (kfd::now(), gpu.sample_clocks().unwrap().gpu_ticks, kfd::now());
    let first = sample();
    std::thread::sleep(Duration::from_millis(50));
    let second = sample();
    let ticks = |time: Duration| (time.as_secs_f64() * 27.5e6) as u64;
    assert!((ticks(second.0 - first.2) - 1..=ticks(second.2 - first.0) + 1).contains(&(second.1 - first.1)));
}

#[test]
fn the_counters_low_half_wraps_when_asked() {
    let started = kfd::now();
    let ticks = Rig::new("gfx1100+wrap=20000").gpu.sample_clocks().unwrap().gpu_ticks;
    let left = Duration::from_nanos(10 * u64::from((ticks as u32).wrapping_neg()));
    assert!(left <= Duration::from_secs(20) && left + (kfd::now() - started) >= Duration::from_secs(20));
}
