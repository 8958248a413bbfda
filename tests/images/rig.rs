//! A software GPU with a compiler, on each chip that the tests run on.

use std::path::Path;
use std::sync::LazyLock;

use barecl::cl_core::Device;
use barecl::{Kernel, Platform, Queue};
use cl_compiler::{Clang, Settings};
use gfx_chip::Chip;
use softgpu::Machine;

pub static CLANG: LazyLock<Clang> = LazyLock::new(|| {
    let cache_directory = Some(Path::new(env!("CARGO_TARGET_TMPDIR")).join("programs"));
    Clang::new(Settings { cache_directory, ..Settings::from_environment() })
});

pub struct Rig {
    pub chip: &'static Chip,
    pub device: Device,
    pub queue: Queue,
}

impl Rig {
    /// The kernel `k` of some OpenCL C 3.0.
    pub fn kernel(&self, source: &str) -> Kernel {
        let built = CLANG.build_for(self.chip.name, source.as_bytes(), "-cl-std=CL3.0");
        self.load(&built.unwrap_or_else(|error| panic!("{error}")).binary)
    }

    pub fn load(&self, binary: &[u8]) -> Kernel {
        self.device.load(binary).unwrap().kernel("k").unwrap()
    }
}

/// Runs a test, which must break no rule, on each kind of chip that has images, or on those of a sweep.
pub fn on_each_chip(test: impl Fn(&Rig)) {
    testkit::each_kind()
        .into_iter()
        .filter(|name| Chip::by_name(name).unwrap().has_images)
        .for_each(|name| on(name, &test));
}

pub fn on(chip: &str, test: impl Fn(&Rig)) {
    eprintln!("on {chip}");
    let machine = &*Box::leak(Box::new(Machine::new(chip.parse().unwrap())));
    let device = Platform::open(machine).unwrap().first_device().unwrap();
    test(&Rig { chip: device.chip(), device, queue: device.queue().unwrap() });
    let violations: Vec<_> = machine.violations().iter().map(ToString::to_string).collect();
    // The driver keeps its queues until the process ends, and their threads would pile up.
    machine.reset(0);
    assert!(violations.is_empty(), "{violations:#?}");
}
