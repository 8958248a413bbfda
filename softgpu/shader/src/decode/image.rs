//! Image and formatted-buffer instructions.

use gfx_chip::Generation;

use super::Instruction;
use super::decoder::Decoder;
use super::layout::Bits;
use super::memory::{BufferAccess, SCALAR_RUNS_END};
use crate::step::Part;
use crate::texture::{Data, Dimension, FormattedAccess, ImageAccess, Lod, Operation};

/// Where an encoding keeps its fields: "Vector Memory Image Format" in the manuals.
struct ImageFields {
    /// gfx9 has only a bit for arrays.
    dimension: Bits,
    mask: Bits,
    unnormalized: Option<u32>,
    half_addresses: u32,
    half_data: u32,
    /// The lowest bit of the data's register.
    data: u32,
    accumulators: Option<u32>,
    /// Each is a field, and how many registers a step in it is.
    descriptors: [(Bits, u32); 2],
    coherent: Bits,
    /// The bits that ask for a report of residency, or for a short descriptor.
    unsupported: &'static [u32],
}

const GFX9: ImageFields = ImageFields {
    dimension: (14, 14),
    mask: (11, 8),
    unnormalized: Some(12),
    half_addresses: 15,
    half_data: 63,
    data: 40,
    accumulators: None,
    descriptors: [((52, 48), 4), ((57, 53), 4)],
    coherent: (13, 13),
    unsupported: &[16, 17],
};
const CDNA2: ImageFields = ImageFields { accumulators: Some(16), unsupported: &[17], ..GFX9 };
const GFX10: ImageFields =
    ImageFields { dimension: (5, 3), half_addresses: 62, unsupported: &[15, 16, 17], ..GFX9 };
const GFX11: ImageFields = ImageFields {
    dimension: (4, 2),
    unnormalized: Some(7),
    half_addresses: 16,
    half_data: 17,
    descriptors: [((52, 48), 4), ((62, 58), 4)],
    coherent: (14, 14),
    unsupported: &[15, 53, 54],
    ..GFX9
};
const GFX12: ImageFields = ImageFields {
    dimension: (2, 0),
    mask: (25, 22),
    unnormalized: None,
    half_addresses: 6,
    half_data: 5,
    data: 32,
    accumulators: None,
    descriptors: [((49, 41), 1), ((63, 55), 1)],
    coherent: (51, 50),
    unsupported: &[4, 55],
};
const GFX12_SAMPLE: ImageFields = ImageFields { unnormalized: Some(13), unsupported: &[3, 4, 40], ..GFX12 };

impl Decoder<'_> {
    pub(super) fn image(&mut self) -> Option<Instruction> {
        let (operation, lod) = self.image_operation()?;
        let has_sampler = matches!(operation, Operation::Sample | Operation::Gather);
        let fields = match self.chip.generation {
            Generation::Gfx9 if self.layout.buffer.accumulators.is_some() => &CDNA2,
            Generation::Gfx9 => &GFX9,
            Generation::Gfx10_1 | Generation::Gfx10_3 => &GFX10,
            Generation::Gfx11 => &GFX11,
            Generation::Gfx12 if has_sampler => &GFX12_SAMPLE,
            Generation::Gfx12 => &GFX12,
        };
        let [resource, sampler] = fields.descriptors.map(|(field, step)| self.field(field) * step);
        let sampler = if has_sampler { sampler } else { 0 };
        let fits = |first: u32, count: u32| first.is_multiple_of(4) && first + count <= SCALAR_RUNS_END;
        let (mask, is_gather) = (self.field(fields.mask) as u8, operation == Operation::Gather);
        if fields.unsupported.iter().any(|&bit| self.bit(bit))
            || !(fits(resource, 8) && fits(sampler, 4))
            || mask == 0
            || is_gather && !mask.is_power_of_two()
        {
            return None;
        }
        let dimension = match self.field(fields.dimension) {
            1 if self.chip.generation == Generation::Gfx9 => Dimension::D1Array,
            code => Dimension::of(code)?,
        };
        let access = ImageAccess {
            operation,
            lod,
            dimension,
            data: Data {
                first: self.data(fields.data, fields.accumulators),
                mask: if is_gather { 15 } else { mask },
                part: if self.bit(fields.half_data) { Part::Low } else { Part::Whole },
            },
            gathered: mask.trailing_zeros() as usize,
            addresses: self.address_registers(),
            has_half_addresses: self.bit(fields.half_addresses),
            is_unnormalized: self.has(fields.unnormalized),
            resource: resource as u8,
            sampler: sampler as u8,
            coherent: self.field(fields.coherent) != 0,
        };
        let is_short_of_addresses = matches!(self.chip.generation, Generation::Gfx10_1 | Generation::Gfx10_3)
            && self.length > 2
            && access.address_words(dimension) > self.named_addresses();
        (!is_short_of_addresses).then(|| Instruction::Image(Box::new(access)))
    }

    fn image_operation(&self) -> Option<(Operation, Lod)> {
        let is_gfx9 = self.chip.generation == Generation::Gfx9;
        Some(match self.name.strip_prefix("image_")? {
            "load" => (Operation::Load, Lod::Zero),
            "load_mip" => (Operation::Load, Lod::Given),
            "store" => (Operation::Store, Lod::Zero),
            "store_mip" => (Operation::Store, Lod::Given),
            // gfx90a's only sample. Elsewhere it takes the level from neighbouring pixels.
            "sample" if self.chip.name == "gfx90a" => (Operation::Sample, Lod::Zero),
            "sample_lz" => (Operation::Sample, Lod::Zero),
            "sample_l" => (Operation::Sample, Lod::Given),
            "sample_d" => {
                (Operation::Sample, Lod::Gradients { are_halves: is_gfx9 && self.bit(GFX9.half_addresses) })
            }
            "sample_d_g16" => (Operation::Sample, Lod::Gradients { are_halves: true }),
            "gather4_lz" => (Operation::Gather, Lod::Zero),
            "gather4_l" => (Operation::Gather, Lod::Given),
            _ => return None,
        })
    }

    /// How many address registers the instruction names one by one. Further ones follow the last.
    fn named_addresses(&self) -> usize {
        usize::from(self.chip.generation != Generation::Gfx12) + 4 * (self.length - 2)
    }

    fn address_registers(&self) -> [u16; ImageAccess::MOST_ADDRESSES] {
        std::array::from_fn(|n| {
            let named = n.min(self.named_addresses() - 1) as u32;
            let low = match (self.chip.generation, named) {
                (Generation::Gfx12, _) => 64 + 8 * named,
                (_, 0) => 32,
                _ => 56 + 8 * named,
            };
            self.vgpr(low) + n as u16 - named as u16
        })
    }

    pub(super) fn formatted_buffer(&mut self, access: BufferAccess) -> Option<Instruction> {
        let BufferAccess { data, descriptor, indices, offsets, base, offset, coherent } = access;
        let has = |word: &str| self.name.split('_').any(|own| own == word);
        let channels = self.name.rsplit('_').next()?.len();
        let part = if has("d16") { Part::half(has("hi")) } else { Part::Whole };
        let (data, is_store) = (Data { first: data, mask: (1 << channels) - 1, part }, has("store"));
        let access = FormattedAccess { is_store, data, descriptor, indices, offsets, base, offset, coherent };
        Some(Instruction::Formatted(Box::new(access)))
    }
}
