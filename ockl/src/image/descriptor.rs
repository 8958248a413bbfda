//! What an image argument points to: a T#, or a V# for a buffer, and then words for the device library.

use gfx_chip::Chip;

use super::fields::{
    self, BUFFER_ADDRESS, BUFFER_RECORDS, BUFFER_STRIDE, IMAGE_ADDRESS, IMAGE_TYPE, SELECTORS,
};
use super::{Error, Format, Layout, Level, Shape, Spec};

/// The size of an image's descriptor, which is aligned to 16 bytes.
pub const IMAGE_WORDS: usize = 12;
/// What an image's address is a multiple of, unless it is a [`Shape::Buffer`].
pub const BASE_ALIGNMENT: usize = 256;

/// The words that AMD's device library reads, and so does ours.
const CHANNEL_TYPE: usize = 8;
const CHANNEL_ORDER: usize = 9;
const WIDTH: usize = 10;

impl Layout {
    /// The descriptor for this image at `address`.
    pub fn descriptor(&self, address: u64) -> Result<[u32; IMAGE_WORDS], Error> {
        let Spec { shape, format, size, .. } = *self.spec();
        let alignment = if shape == Shape::Buffer { format.bytes() } else { BASE_ALIGNMENT };
        if !address.is_multiple_of(alignment as u64) || address > BUFFER_ADDRESS.largest() {
            return Err(Error::Address(address));
        }
        let mut words = [0; IMAGE_WORDS];
        for (field, selector) in SELECTORS.into_iter().zip(format.swizzle().0) {
            field.put(&mut words, selector as u64);
        }
        if let Some(bits) = self.fields.resource_level {
            bits[usize::from(shape == Shape::Buffer)].put(&mut words, 1);
        }
        let code = format.code(self.fields.numbering, shape);
        if shape == Shape::Buffer {
            BUFFER_ADDRESS.put(&mut words, address);
            BUFFER_STRIDE.put(&mut words, format.bytes() as u64);
            BUFFER_RECORDS.put(&mut words, size[0] as u64);
            self.fields.buffer_format.put(&mut words, code);
        } else {
            IMAGE_ADDRESS.put(&mut words, address / BASE_ALIGNMENT as u64);
            IMAGE_TYPE.put(&mut words, shape as u64);
            self.fields.format.put(&mut words, code);
            self.fields.border_swizzle.put(&mut words, format.swizzle().1);
            self.put_sizes(&mut words);
        }
        words[CHANNEL_TYPE] = format.channel_type as u32;
        words[CHANNEL_ORDER] = format.order as u32;
        words[WIDTH] = size[0] as u32;
        Ok(words)
    }

    fn put_sizes(&self, words: &mut [u32]) {
        let (fields, Spec { format, size, levels, .. }) = (self.fields, *self.spec());
        let mut put_last = |field: fields::Field, count: usize| field.put(words, count as u64 - 1);
        for (field, count) in [fields.width, fields.height, fields.last_slice].into_iter().zip(size) {
            put_last(field, count);
        }
        for field in fields.last_levels {
            put_last(field, levels);
        }
        let Level { row_pitch, slice_pitch, .. } = self.level(0);
        match fields.pitch {
            Some(field) if fields.stacks_levels && levels > 1 => put_last(field, slice_pitch / row_pitch),
            Some(field) if self.has_plain_rows() || !fields.shares_pitch_field() => {
                put_last(field, row_pitch / format.bytes());
            }
            _ => {}
        }
    }

    /// The image and the address for which [`descriptor`](Self::descriptor) gives these words, if there are any.
    pub fn decode(chip: &Chip, words: &[u32; IMAGE_WORDS]) -> Option<(Self, u64)> {
        let fields = fields::of(chip.generation);
        let count = |field: fields::Field| field.get(words) as usize + 1;
        let format = Format::all().find(|format| {
            (format.channel_type as u32, format.order as u32) == (words[CHANNEL_TYPE], words[CHANNEL_ORDER])
        })?;
        // A buffer has other fields in the low bits of the type, and zeros in the high ones.
        let code = Some(IMAGE_TYPE.get(words)).filter(|&code| code >= Shape::D1 as u64).unwrap_or(0);
        let shape = Shape::ALL.into_iter().find(|&shape| shape as u64 == code)?;
        let (layout, address) = if shape == Shape::Buffer {
            let size = [BUFFER_RECORDS.get(words) as usize, 1, 1];
            (Self::new(chip, Spec::new(shape, format, size)).ok()?, BUFFER_ADDRESS.get(words))
        } else {
            let slices = if shape.largest()[2] > 1 { count(fields.last_slice) } else { 1 };
            let size = [count(fields.width), count(fields.height), slices];
            let spec = Spec { shape, format, size, levels: count(fields.last_levels[0]) };
            let layout = match fields.pitch.filter(|_| shape == Shape::D2 && spec.levels == 1) {
                Some(field) => Self::with_pitch(chip, spec, count(field) * format.bytes()),
                None => Self::new(chip, spec),
            };
            (layout.ok()?, IMAGE_ADDRESS.get(words) * BASE_ALIGNMENT as u64)
        };
        (layout.descriptor(address).as_ref() == Ok(words)).then_some((layout, address))
    }
}
