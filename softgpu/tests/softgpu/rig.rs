//! A machine with a driver on it. Whatever others borrow is leaked.

use std::time::Duration;

use codeobj::{CodeObject, Kernel};
use hsa_queue::{AqlQueue, Dispatch, Error, Monitor, Packet, SdmaQueue, Signal, Signals};
use kfd::{Deadline, Driver, Gpu, HostMemory, Usage};
use softgpu::Machine;
use testkit::DeviceCode;
use zerocopy::{FromBytes, Immutable, IntoBytes};

pub fn leak<T>(value: T) -> &'static T {
    Box::leak(Box::new(value))
}

pub fn machine(config: &str) -> &'static Machine {
    leak(Machine::new(config.parse().unwrap()))
}

pub fn deadline() -> Deadline {
    Deadline::after(Duration::from_secs(30))
}

pub fn read<T: FromBytes + IntoBytes + Clone>(memory: &HostMemory, offset: usize, count: usize) -> Vec<T> {
    let mut values = vec![T::new_zeroed(); count];
    let bytes = values.as_mut_slice().as_mut_bytes();
    assert!(offset + bytes.len() <= memory.size());
    // SAFETY: the range lies in the mapping.
    unsafe { memory.start().add(offset).as_ptr().copy_to(bytes.as_mut_ptr(), bytes.len()) };
    values
}

pub const IMAGE_BYTES: usize = 32 << 10;

/// A code object as it lies in memory at `address`, and its kernel called `k`.
pub fn image(code: &DeviceCode, chip: &str, address: u64) -> (Vec<u8>, Kernel) {
    let file = code.build(chip);
    let object = CodeObject::parse(&file).unwrap();
    let mut image = vec![0; object.image_size()];
    object.write_image(address, &mut image).unwrap();
    (image, object.contents().kernel("k").unwrap().clone())
}

/// Waits for what the GPU's threads will soon make true.
#[track_caller]
pub fn eventually(mut holds: impl FnMut() -> bool) {
    let deadline = deadline();
    while !holds() {
        assert!(!deadline.left_at(kfd::now()).is_zero(), "it never happened");
        std::thread::sleep(Duration::from_micros(200));
    }
}

/// Gives the GPU's threads time for what they must not do.
pub fn settle() {
    std::thread::sleep(Duration::from_millis(30));
}

pub struct Rig {
    pub machine: &'static Machine,
    pub gpu: &'static Gpu<'static>,
    pub monitor: &'static Monitor<'static>,
}

impl Rig {
    pub fn new(config: &str) -> Self {
        let machine = machine(config);
        Self::on(machine, leak(Driver::open(machine).unwrap()), 0)
    }

    pub fn on(machine: &'static Machine, driver: &'static Driver, node: usize) -> Self {
        let gpu = leak(driver.open_render_node(&driver.nodes()[node]).unwrap().acquire().unwrap());
        Self { machine, gpu, monitor: leak(Monitor::new(gpu).unwrap()) }
    }

    pub fn queue(&self) -> AqlQueue<'static> {
        AqlQueue::new(self.monitor, 64).unwrap()
    }

    pub fn copy_queue(&self) -> SdmaQueue<'static> {
        SdmaQueue::new(self.monitor).unwrap()
    }

    /// A pending signal.
    pub fn signal(&self) -> &'static Signal {
        let signal = &leak(Signals::new(self.monitor, 1).unwrap())[0];
        signal.reset();
        signal
    }

    pub fn host<T: IntoBytes + Immutable + ?Sized>(&self, contents: &T) -> HostMemory<'static> {
        let mut memory = self.gpu.allocate_host(size_of_val(contents), Usage::Executable).unwrap();
        memory.write(0, contents.as_bytes());
        memory
    }

    /// The kernel called `k`, in host memory, as one work-item with these arguments. Hidden ones are zero.
    pub fn load(&self, code: &DeviceCode, arguments: &[u64]) -> Dispatch {
        self.load_for(self.gpu.chip().name, code, arguments)
    }

    pub fn load_for(&self, target: &str, code: &DeviceCode, arguments: &[u64]) -> Dispatch {
        let mut memory = self.host(&[0_u8; IMAGE_BYTES]);
        let (image, kernel) = image(code, target, memory.address());
        memory.write(0, &image);
        Dispatch {
            descriptor: leak(memory).address() + kernel.descriptor_offset,
            arguments: leak(self.host(arguments)).address(),
            dimensions: 1,
            grid: [1; 3],
            group: [1; 3],
            local_bytes: kernel.group_segment_size,
            private_bytes: kernel.private_segment_size,
        }
    }

    pub fn push(&self, queue: &mut AqlQueue, packet: impl Into<Packet>) -> &'static Signal {
        let signal = self.signal();
        // SAFETY: the software GPU stops where hardware would do harm.
        unsafe { queue.push(&packet.into().signalling(signal)) }.unwrap();
        signal
    }

    pub fn run(&self, queue: &mut AqlQueue, packet: impl Into<Packet>) -> Result<(), Error> {
        let signal = self.push(queue, packet);
        queue.wait(signal, deadline())
    }

    pub fn copy(
        &self,
        queue: &mut SdmaQueue,
        destination: u64,
        source: u64,
        len: usize,
    ) -> Result<(), Error> {
        let signal = self.signal();
        // SAFETY: as above.
        unsafe { queue.copy(destination, source, len, signal) }.unwrap();
        self.monitor.wait(signal, deadline(), &mut || Ok(()))
    }

    #[track_caller]
    pub fn assert_clean(&self) {
        assert_eq!((self.machine.violations(), self.machine.faults()), (vec![], vec![]));
    }
}
