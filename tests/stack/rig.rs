//! A software machine for one test.

use std::thread;
use std::time::Duration;

use barecl::cl_core::Device;
use barecl::{Buffer, Event, Kernel, Platform, Program, Queue, RawPointer};
use kfd::{Driver, Gpu};
use softgpu::Machine;
use testkit::DeviceCode;

/// Longer than any test needs, so that a hang fails and does not block.
pub const PATIENCE: Duration = Duration::from_secs(120);

/// The machines that users have. The hostile ones delay, reorder and drop all that a real one may.
pub fn profiles() -> Vec<String> {
    testkit::profiles(&[
        "gfx1100",
        "gfx1100+linux=6.1",
        "gfx1151+apu+carve-out+linux=6.12",
        "gfx1150+apu+hostile+strict-caches",
        "gfx900+no-atomics+no-svm+linux=6.1",
        "gfx90a+large-bar+linux=6.12",
        "gfx942+large-bar+hostile+strict-caches",
        "gfx1010+no-atomics+no-sdma+no-userptr+no-mmio",
        "gfx1035+apu",
        "gfx1201+linux=6.12-late+large-bar",
    ])
}

/// A machine that must end its test with no rule broken.
pub struct Referee {
    pub machine: &'static Machine,
    spec: String,
}

impl Referee {
    pub fn new(spec: &str) -> Self {
        Self { machine: Box::leak(Box::new(Machine::new(spec.parse().unwrap()))), spec: spec.into() }
    }

    /// The first GPU, for the layers below `cl-core`.
    pub fn gpu(&self) -> &'static Gpu<'static> {
        let driver = Box::leak(Box::new(Driver::open(self.machine).unwrap()));
        Box::leak(Box::new(driver.open_render_node(&driver.nodes()[0]).unwrap().acquire().unwrap()))
    }
}

impl Drop for Referee {
    fn drop(&mut self) {
        let violations: Vec<_> = self.machine.violations().iter().map(ToString::to_string).collect();
        // The driver keeps its queues until the process ends, and their threads would pile up.
        (0..self.spec.matches("gfx").count()).for_each(|gpu| self.machine.reset(gpu));
        if thread::panicking() {
            eprintln!("on {}, with these rules broken: {violations:#?}", self.spec);
        } else {
            assert!(violations.is_empty(), "on {}: {violations:#?}", self.spec);
        }
    }
}

pub struct Rig {
    pub machine: &'static Machine,
    pub platform: Platform,
    pub device: Device,
    pub queue: Queue,
    _referee: Referee,
}

impl Rig {
    pub fn new(spec: &str) -> Self {
        let referee = Referee::new(spec);
        let platform = Platform::open(referee.machine).unwrap();
        let device = platform.first_device().unwrap();
        Self { machine: referee.machine, platform, device, queue: device.queue().unwrap(), _referee: referee }
    }

    /// The [usual chip](testkit::usual_chip).
    pub fn usual() -> Self {
        Self::with("")
    }

    /// The usual chip with `options`, each after a `+`.
    pub fn with(options: &str) -> Self {
        Self::new(&format!("{}{options}", testkit::usual_chip()))
    }

    pub fn load(&self, code: &DeviceCode) -> Program {
        self.device.load(&code.build(self.device.chip().portable_target())).unwrap()
    }

    /// Builds OpenCL C 3.0 as the product does.
    pub fn build(&self, source: &str, options: &str) -> Program {
        let (target, options) = (self.device.target().unwrap(), format!("-cl-std=CL3.0 {options}"));
        let built = barecl::compiler().unwrap().build(target, source.as_bytes(), &options);
        self.device.load(&built.unwrap_or_else(|error| panic!("{error}")).binary).unwrap()
    }

    /// The only kernel of some OpenCL C.
    pub fn kernel(&self, source: &str) -> Kernel {
        only_kernel(&self.load(&DeviceCode::opencl(source)))
    }

    /// Keeps `queue` busy on the GPU until the gate is opened.
    pub fn gate(&self, queue: &Queue) -> Gate {
        let spin = self.kernel(
            "kernel void spin(volatile global atomic_uint *flag) {
                while (!atomic_load_explicit(flag, memory_order_acquire, memory_scope_device))
                    __builtin_amdgcn_s_sleep(64);
            }",
        );
        let open = self.kernel(
            "kernel void open(volatile global atomic_uint *flag) {
                atomic_store_explicit(flag, 1, memory_order_release, memory_scope_device);
            }",
        );
        let opener = self.device.queue().unwrap();
        let flag = opener.zeroed::<u32>(1).unwrap();
        opener.finish().unwrap();
        // SAFETY: the gate keeps the flag until the kernel is complete.
        let spinning = unsafe { queue.launch(&spin, 1, (RawPointer(flag.address()),)) }.unwrap();
        Gate { opener, open, flag, spinning }
    }
}

/// A kernel that spins until another queue sets a flag. Make it while the device has at most three queues.
pub struct Gate {
    opener: Queue,
    open: Kernel,
    flag: Buffer<u32>,
    pub spinning: Event,
}

impl Gate {
    pub fn open(mut self) {
        // SAFETY: the kernel writes one element, atomically.
        unsafe { self.opener.launch(&self.open, 1, (&mut self.flag,)) }.unwrap();
        self.spinning.wait_timeout(PATIENCE).unwrap();
    }
}

pub fn only_kernel(program: &Program) -> Kernel {
    let [kernel] = program.kernels() else { panic!("{program:?} has not exactly one kernel") };
    program.kernel(&kernel.name).unwrap()
}

pub fn on_each_profile(test: impl Fn(&Rig)) {
    profiles().iter().for_each(|spec| test(&Rig::new(spec)));
}

pub fn random_bytes(seed: u64, len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

/// Appends a digit to each element, so that a result shows which commands ran, and in what order.
pub const APPEND: &str = "kernel void append(global ulong *p, uint digit) { p[get_global_id(0)] = p[get_global_id(0)] * 10 + digit; }";

pub const COUNT: &str = "kernel void count(global ulong *p, uint step) { *p += step; }";

/// Needs `words` of scratch for each work-item, and adds `words - 1` to each element.
pub fn scratch_user(words: u32) -> String {
    format!(
        "kernel void spill(global ulong *p) {{
            volatile uint stack[{words}];
            uint id = get_global_id(0);
            for (uint i = 0; i < {words}; i++) stack[i] = id + i;
            p[id] += stack[{words} - 1] - stack[id % {words}] + id % {words};
        }}"
    )
}
