//! Scratch: the private memory of all the waves that a queue can have in flight.
//!
//! The words are those that ROCr's `AqlQueue::InitScratchSRD` gives the command processor.

use gfx_chip::Generation;
use kfd::{Gpu, Memory, Node, Usage};

use crate::Error;
use crate::layout::AmdQueue;

/// The most that ROCr lets a wave have, which the narrowest size field can hold.
const MAX_BYTES_PER_WAVE: u64 = 8_387_584;
/// The descriptor states the size for one XCC in 32 bits.
const MAX_BYTES_PER_XCC: u64 = u32::MAX as u64;
/// A work-group runs on one engine, and the largest has this many waves.
const MIN_WAVES_PER_ENGINE: u32 = 32;
/// The widest count of waves in `COMPUTE_TMPRING_SIZE`.
const MAX_WAVES_FIELD: u32 = (1 << 12) - 1;

/// Descriptor word 3: channels X, Y, Z and W in order, 32-bit unsigned elements, and the lane's id added.
const ADD_LANE_ID: u32 = 4 | 5 << 3 | 6 << 6 | 7 << 9 | 1 << 23;
const GFX9_FORMAT: u32 = 4 << 12 | 4 << 15;
const GFX9_ELEMENT_4_STRIDE_64: u32 = 1 << 19 | 3 << 21;
const FORMAT: u32 = 0x14 << 12;
const RESOURCE_LEVEL: u32 = 1 << 24;
const NO_BOUNDS_CHECK: u32 = 2 << 28;

/// What differs between generations.
struct Encoding {
    /// The unit of a wave's size, in bytes.
    granule: u32,
    /// The swizzle bit of descriptor word 1.
    swizzle: u32,
    word3: u32,
    /// Whether the count of waves is for one engine, and not for one XCC.
    counts_per_engine: bool,
}

impl Encoding {
    fn of(generation: Generation) -> Self {
        let early = |word3| Self { granule: 1024, swizzle: 1 << 31, word3, counts_per_engine: false };
        match generation {
            Generation::Gfx9 => early(ADD_LANE_ID | GFX9_FORMAT | GFX9_ELEMENT_4_STRIDE_64),
            Generation::Gfx10_1 | Generation::Gfx10_3 => {
                early(ADD_LANE_ID | FORMAT | RESOURCE_LEVEL | NO_BOUNDS_CHECK)
            }
            Generation::Gfx11 | Generation::Gfx12 => Self {
                granule: 256,
                swizzle: 1 << 30,
                word3: ADD_LANE_ID | FORMAT | NO_BOUNDS_CHECK,
                counts_per_engine: true,
            },
        }
    }
}

/// How scratch is divided among waves. The default is no scratch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Slots {
    pub bytes_per_wave: u32,
    waves_per_engine: u32,
}

impl Slots {
    /// A slot for every wave that the hardware can run with scratch, whatever the grid's size.
    fn all(node: &Node, generation: Generation, bytes_per_wave: u64) -> Result<Self, Error> {
        if bytes_per_wave > MAX_BYTES_PER_WAVE {
            return Err(Error::ScratchLimit { needed: bytes_per_wave, limit: MAX_BYTES_PER_WAVE });
        }
        Ok(Self {
            bytes_per_wave: (bytes_per_wave as u32).next_multiple_of(Encoding::of(generation).granule),
            waves_per_engine: node.compute_units.div_ceil(node.shader_engines) * node.scratch_slots_per_cu,
        })
    }

    /// Half as many slots, which makes the hardware run fewer waves at once.
    fn halved(self) -> Option<Self> {
        let waves_per_engine = (self.waves_per_engine / 2).max(MIN_WAVES_PER_ENGINE);
        (waves_per_engine < self.waves_per_engine).then_some(Self { waves_per_engine, ..self })
    }

    fn total_bytes(self, node: &Node) -> u64 {
        u64::from(self.bytes_per_wave) * u64::from(self.waves_per_engine) * u64::from(node.shader_engines)
    }

    /// Sets the scratch fields of `queue`, for slots at `address`.
    pub fn describe(self, node: &Node, generation: Generation, address: u64, queue: &mut AmdQueue) {
        let encoding = Encoding::of(generation);
        let engines = if encoding.counts_per_engine { 1 } else { node.shader_engines / node.xccs };
        let waves = self.waves_per_engine.min(MAX_WAVES_FIELD / engines) * engines;
        queue.compute_tmpring_size = waves | (self.bytes_per_wave / encoding.granule) << 12;
        queue.scratch_resource_descriptor = [
            address as u32,
            (address >> 32) as u32 | encoding.swizzle,
            (self.total_bytes(node) / u64::from(node.xccs)) as u32,
            encoding.word3,
        ];
        queue.scratch_backing_memory_location = address;
        queue.scratch_wave64_lane_byte_size = self.bytes_per_wave / 64;
    }
}

/// Scratch memory for one queue.
pub struct Scratch<'g> {
    pub(crate) memory: Memory<'g>,
    pub(crate) slots: Slots,
}

impl<'g> Scratch<'g> {
    /// Allocates scratch for kernels whose private size times wave size is at most `bytes_per_wave`.
    ///
    /// Where there is not enough memory for every wave that the GPU could run, it runs fewer at once.
    pub fn new(gpu: &'g Gpu<'g>, bytes_per_wave: u64) -> Result<Self, Error> {
        let node = gpu.node();
        let mut slots = Slots::all(node, gpu.chip().generation, bytes_per_wave)?;
        loop {
            let bytes = slots.total_bytes(node);
            let memory = if bytes / u64::from(node.xccs) <= MAX_BYTES_PER_XCC {
                gpu.allocate_device(bytes as usize, Usage::Data)
            } else {
                Err(kfd::Error::OutOfMemory { bytes: bytes as usize, kind: "scratch" })
            };
            match (memory, slots.halved()) {
                (Err(kfd::Error::OutOfMemory { .. }), Some(fewer)) => slots = fewer,
                (memory, _) => return Ok(Self { memory: memory?, slots }),
            }
        }
    }

    /// The most that a wave can use.
    pub fn bytes_per_wave(&self) -> u64 {
        self.slots.bytes_per_wave.into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn node(compute_units: u32, shader_engines: u32) -> Node {
        let mut node = Node::default();
        (node.compute_units, node.shader_engines) = (compute_units, shader_engines);
        (node.xccs, node.scratch_slots_per_cu) = (1, 32);
        node
    }

    /// The figures are what ROCr 6.3.3 writes for a kernel with 260 bytes a lane.
    #[test]
    fn words_match_rocr() {
        for (generation, node, lanes, tmpring, word1, word3) in [
            (Generation::Gfx9, node(104, 8), 64, 0x11d00, 0x8000_0000, 0x00ea_4fac),
            (Generation::Gfx10_3, node(80, 4), 32, 0x9a00, 0x8000_0000, 0x2181_4fac),
            (Generation::Gfx11, node(96, 6), 32, 0x21200, 0x4000_0000, 0x2081_4fac),
            (Generation::Gfx12, node(64, 4), 32, 0x21200, 0x4000_0000, 0x2081_4fac),
        ] {
            let mut queue = AmdQueue::default();
            Slots::all(&node, generation, 260 * lanes)
                .unwrap()
                .describe(&node, generation, 0x1000, &mut queue);
            let words = queue.scratch_resource_descriptor;
            assert_eq!((queue.compute_tmpring_size, words[1], words[3]), (tmpring, word1, word3));
        }
    }

    #[test]
    fn a_harvested_chip_gets_slots_for_its_fullest_engine() {
        let node = node(54, 4);
        assert_eq!(Slots::all(&node, Generation::Gfx11, 256).unwrap().total_bytes(&node), 56 * 32 * 256);
    }

    #[test]
    fn slots_never_shrink_below_one_work_group() {
        let all = Slots::all(&node(84, 6), Generation::Gfx11, 256).unwrap();
        let fewest = core::iter::successors(Some(all), |slots| slots.halved()).last().unwrap();
        assert_eq!(fewest.waves_per_engine, 32);
    }
}
