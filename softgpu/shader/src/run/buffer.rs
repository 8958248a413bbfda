//! Buffer descriptors (V#): "Buffer Addressing" and "Range Checking" in AMD's instruction set manuals.

use gfx_chip::Generation;

use crate::wave::Wave;

/// What puts an access out of range.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Bounds {
    IndexOrOffset,
    Index,
    NoRecords,
    /// The offset, against the count of records taken as bytes.
    Offset,
    Never,
}

pub struct Buffer {
    pub base: u64,
    generation: Generation,
    stride: u32,
    records: u32,
    /// The size of the pieces that records are interleaved in, or 0 if they are not.
    element_size: u32,
    /// How many records are interleaved.
    index_stride: u32,
    adds_lane: bool,
    bounds: Bounds,
}

impl Buffer {
    #[inline]
    pub fn new(generation: Generation, wave: &Wave, first_register: u8) -> Self {
        let [_, second, records, fourth] = [0, 1, 2, 3].map(|n| wave.word(first_register + n));
        let stride = second >> 16 & 0x3fff;
        let element_size = match generation {
            Generation::Gfx11 | Generation::Gfx12 => [0, 4, 8, 16][second as usize >> 30],
            _ => 4 * (second >> 31),
        };
        let bounds = match fourth >> 28 & 3 {
            _ if generation == Generation::Gfx9 && stride == 0 => Bounds::Offset,
            _ if generation == Generation::Gfx9 => Bounds::Index,
            1 => Bounds::Index,
            2 => Bounds::NoRecords,
            3 if element_size == 0 || stride == 0 => Bounds::Offset,
            _ => Bounds::IndexOrOffset,
        };
        Self {
            base: ((wave.pair(first_register) << 16) as i64 >> 16) as u64,
            generation,
            stride,
            records,
            element_size,
            index_stride: 8 << (fourth >> 21 & 3),
            adds_lane: fourth >> 23 & 1 != 0,
            bounds,
        }
    }

    /// The buffer as an instruction sees it: from its scalar offset on, and with or without an index.
    pub fn seen_by(mut self, scalar_offset: u32, has_index: bool) -> Self {
        self.base = self.base.wrapping_add(scalar_offset.into());
        if self.generation != Generation::Gfx9 && self.bounds == Bounds::Offset {
            self.records = self.records.saturating_sub(scalar_offset);
        } else if self.generation == Generation::Gfx9 && !has_index {
            self.bounds = if self.adds_lane { Bounds::Never } else { Bounds::Offset };
        }
        self
    }

    /// Whether an access without an index interleaves this many lanes word by word, as scratch does.
    pub fn is_like_scratch(&self, lanes: u32) -> bool {
        let is_unchecked =
            self.generation == Generation::Gfx9 || self.bounds == Bounds::NoRecords && self.records != 0;
        self.adds_lane && self.element_size == 4 && self.index_stride == lanes && is_unchecked
    }

    /// The size that scalar loads are checked against.
    pub fn bytes(&self) -> u64 {
        u64::from(self.records) * u64::from(self.stride.max(1))
    }

    /// The address of `size` bytes within a record, unless they are out of range.
    pub fn address(&self, index: u32, offset: u32, size: u32, lane: u32) -> Option<u64> {
        let index = u64::from(index) + if self.adds_lane { lane.into() } else { 0 };
        let [offset, size, stride, records, element, group] =
            [offset, size, self.stride, self.records, self.element_size, self.index_stride].map(u64::from);
        // Older generations look only at where the access starts.
        let end = |checked_from| offset + if self.generation >= checked_from { size } else { 1 };
        let in_range = match self.bounds {
            Bounds::IndexOrOffset => index < records && end(Generation::Gfx11) <= stride,
            Bounds::Index => index < records,
            Bounds::NoRecords => records != 0,
            Bounds::Offset => end(Generation::Gfx10_1) <= records,
            Bounds::Never => true,
        };
        let position = match offset.checked_rem(element) {
            None => index * stride + offset,
            Some(within) => {
                (index / group * stride + offset - within) * group + index % group * element + within
            }
        };
        in_range.then(|| self.base.wrapping_add(position))
    }
}
