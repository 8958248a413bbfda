//! Buffer descriptors (V#) of gfx11: "Buffer Addressing" in AMD's RDNA 3 instruction set manual.

use crate::wave::Wave;

pub struct Buffer {
    pub base: u64,
    stride: u32,
    records: u32,
    /// The size of the pieces that records are interleaved in, or 0 if they are not.
    element_size: u32,
    /// How many records are interleaved.
    index_stride: u32,
    adds_lane: bool,
    bounds_check: u32,
}

impl Buffer {
    pub fn new(wave: &Wave, first_register: u8) -> Self {
        let [_, second, records, fourth] = [0, 1, 2, 3].map(|n| wave.word(first_register + n));
        Self {
            base: ((wave.pair(first_register) << 16) as i64 >> 16) as u64,
            stride: second >> 16 & 0x3fff,
            records,
            element_size: [0, 4, 8, 16][second as usize >> 30],
            index_stride: 8 << (fourth >> 21 & 3),
            adds_lane: fourth >> 23 & 1 != 0,
            bounds_check: fourth >> 28 & 3,
        }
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
        let swizzled = element != 0 && stride != 0;
        let in_range = match self.bounds_check {
            1 => index < records,
            2 => records != 0,
            3 if !swizzled => offset + size <= records,
            _ => index < records && offset + size <= stride,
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
