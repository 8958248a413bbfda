//! The least device that can run a kernel: flat allocations, and a record of what waves asked for.

use std::cell::Cell;
use std::ptr::NonNull;

use codeobj::{CodeObject, HiddenKind};
use gfx_chip::{Chip, Generation};
use softgpu_shader::{
    Access, Bus, CacheOp, CodeCache, Dispatch, Executor, Group, Options, Refusal, Scratch, Stop, Window,
};
use zerocopy::{FromBytes, Immutable, IntoBytes};

pub const PAGE: u64 = 4096;
pub const DOORBELL: u32 = 0x155;

struct Allocation {
    start: u64,
    words: Box<[Cell<u64>]>,
}

pub struct Device {
    allocations: Vec<Allocation>,
    next_address: u64,
    /// Hand out windows without host addresses.
    pub remote: bool,
    pub atomics: bool,
    pub interrupts: Vec<u32>,
    pub cache_ops: Vec<CacheOp>,
    pub cycles: u64,
    /// The work-group is killed when these run out.
    pub polls_left: u32,
}

impl Device {
    /// Maps `bytes`, padded to whole pages and followed by an unmapped one.
    pub fn map(&mut self, bytes: &[u8]) -> u64 {
        let (start, length) = (self.next_address, (bytes.len().max(1) as u64).next_multiple_of(PAGE));
        self.next_address += length + PAGE;
        self.allocations.push(Allocation { start, words: vec![Cell::new(0); length as usize / 8].into() });
        self.write(start, bytes).unwrap();
        start
    }

    fn find(&self, address: u64, length: usize) -> Result<(&Allocation, *mut u8), Refusal> {
        let holds = |it: &&Allocation| {
            address >= it.start && address - it.start + length as u64 <= 8 * it.words.len() as u64
        };
        let allocation = self.allocations.iter().find(holds).ok_or(Refusal::PageFault)?;
        let host = allocation.words.as_ptr().cast::<u8>().cast_mut();
        Ok((allocation, host.wrapping_add((address - allocation.start) as usize)))
    }
}

// SAFETY: allocations are aligned cells that live as long as the device.
unsafe impl Bus for Device {
    fn translate(&mut self, address: u64, access: Access) -> Result<Window, Refusal> {
        let (Allocation { start, words }, _) = self.find(address, 1)?;
        if access == Access::Atomic && !self.atomics {
            return Err(Refusal::NoAtomics);
        }
        let host = NonNull::from(&**words).cast();
        Ok(Window { start: *start, len: 8 * words.len() as u64, host: (!self.remote).then_some(host) })
    }

    fn read(&mut self, address: u64, bytes: &mut [u8]) -> Result<(), Refusal> {
        // SAFETY: `find` checked the range.
        unsafe { self.find(address, bytes.len())?.1.copy_to(bytes.as_mut_ptr(), bytes.len()) };
        Ok(())
    }

    fn write(&mut self, address: u64, bytes: &[u8]) -> Result<(), Refusal> {
        // SAFETY: `find` checked the range.
        unsafe { self.find(address, bytes.len())?.1.copy_from(bytes.as_ptr(), bytes.len()) };
        Ok(())
    }

    fn cache_op(&mut self, op: CacheOp) {
        self.cache_ops.push(op);
    }

    fn interrupt(&mut self, m0: u32) {
        self.interrupts.push(m0);
    }

    fn doorbell_id(&mut self) -> u32 {
        DOORBELL
    }

    fn steady_counter(&mut self) -> u64 {
        self.cycle_counter()
    }

    fn cycle_counter(&mut self) -> u64 {
        self.cycles += 1;
        self.cycles
    }

    fn poll(&mut self) -> bool {
        self.polls_left = self.polls_left.saturating_sub(1);
        self.polls_left > 0
    }
}

pub struct Rig {
    pub chip: &'static Chip,
    pub device: Device,
    pub code: CodeCache,
    pub executor: Executor,
}

impl Rig {
    pub fn new(chip: &str, options: Options) -> Self {
        let device = Device {
            allocations: Vec::new(),
            // Just below a multiple of 4 GiB, so that addresses soon need a carry.
            next_address: 0x7f00_0000_0000 - 16 * PAGE,
            remote: false,
            atomics: true,
            interrupts: Vec::new(),
            cache_ops: Vec::new(),
            cycles: 0,
            polls_left: 1 << 20,
        };
        let chip = Chip::by_name(chip).unwrap();
        Self { chip, device, code: CodeCache::new(chip), executor: Executor::new(options) }
    }

    pub fn upload<T: IntoBytes + Immutable>(&mut self, values: &[T]) -> u64 {
        self.device.map(values.as_bytes())
    }

    pub fn download<T: IntoBytes + FromBytes + Clone>(&mut self, address: u64, count: usize) -> Vec<T> {
        let mut values = vec![T::new_zeroed(); count];
        self.device.read(address, values.as_mut_bytes()).unwrap();
        values
    }

    /// Loads a code object and prepares its kernel `k`. Each argument is cut to its size.
    pub fn dispatch(
        &mut self,
        file: &[u8],
        grid_size: [u32; 3],
        group_size: [u32; 3],
        arguments: &[u64],
    ) -> Dispatch {
        let object = CodeObject::parse(file).unwrap();
        let mut image = vec![0; object.image_size()];
        let base = self.device.map(&image);
        object.write_image(base, &mut image).unwrap();
        self.device.write(base, &image).unwrap();

        let kernel = object.contents().kernel("k").unwrap();
        let mut kernargs = vec![0; kernel.kernarg_size as usize];
        let mut put = |offset: u32, size: u32, value: u64| {
            kernargs[offset as usize..][..size as usize]
                .copy_from_slice(&value.to_le_bytes()[..size as usize]);
        };
        assert_eq!(kernel.arguments.len(), arguments.len());
        for (argument, &value) in kernel.arguments.iter().zip(arguments) {
            put(argument.offset, argument.size, value);
        }
        for hidden in &kernel.hidden_arguments {
            let value = match hidden.kind {
                HiddenKind::BlockCount(axis) => grid_size[axis as usize] / group_size[axis as usize],
                HiddenKind::GroupSize(axis) => group_size[axis as usize],
                HiddenKind::Remainder(axis) => grid_size[axis as usize] % group_size[axis as usize],
                HiddenKind::GridDims => 3,
                _ => 0,
            };
            put(hidden.offset, hidden.kind.size(), value.into());
        }
        let stack = if kernel.uses_dynamic_stack { 4096 } else { 0 };
        let mut dispatch = Dispatch {
            descriptor: kernel.descriptor,
            descriptor_address: base + kernel.descriptor_offset,
            kernarg_address: self.device.map(&kernargs),
            lds_size: kernel.group_segment_size,
            ..blank_dispatch(grid_size, group_size)
        };
        self.provide_scratch(&mut dispatch, kernel.private_segment_size + stack);
        dispatch
    }

    pub fn provide_scratch(&mut self, dispatch: &mut Dispatch, private_size: u32) {
        let lanes = dispatch.descriptor.wave_size();
        let wave_size = (private_size.next_multiple_of(4) * lanes).next_multiple_of(256);
        let waves = dispatch.group_size.iter().product::<u32>().div_ceil(lanes);
        let base = self.device.map(&vec![0; (wave_size * waves) as usize]);
        // Swizzled, with the lane added, as ROCr describes scratch up to gfx10.
        let format = if self.chip.generation == Generation::Gfx9 { 0x00ea_4fac } else { 0x2181_4fac };
        let descriptor = [base as u32, (base >> 32) as u32 | 1 << 31, wave_size * waves, format];
        (dispatch.private_size, dispatch.scratch) = (private_size, Scratch { base, wave_size, descriptor });
    }

    pub fn run(&mut self, dispatch: &Dispatch) -> Result<(), Stop> {
        let [width, height, depth] = dispatch.group_counts();
        (0..width * height * depth).try_for_each(|n| {
            let group = Group { id: [n % width, n / width % height, n / width / height], ..Group::default() };
            self.executor.run_group(&mut self.device, &self.code, dispatch, group)
        })
    }
}

pub fn blank_dispatch(grid_size: [u32; 3], group_size: [u32; 3]) -> Dispatch {
    Dispatch {
        descriptor: Default::default(),
        descriptor_address: 0,
        packet_address: 0,
        queue_address: 0,
        kernarg_address: 0,
        dispatch_id: 0,
        grid_size,
        group_size,
        lds_size: 0,
        private_size: 0,
        scratch: Scratch::default(),
        lds_aperture: 1 << 48,
        scratch_aperture: 2 << 48,
        trap_handler: None,
    }
}
