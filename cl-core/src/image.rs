//! Images and samplers, and moving texels to, from and between them.

use alloc::sync::Arc;
use alloc::vec::Vec;
use core::fmt;

use ockl::image::{self, Color, Layout, Level, Sampling, Spec};
use zerocopy::IntoBytes;

use crate::boxes::{Placement, Region};
use crate::history::Resource;
use crate::{Buffer, Device, Element, Error, Event, Queue, Result, View, ViewMut};

/// Texels in device memory, which kernels read and write through the texture unit. A [`Queue`] makes it.
///
/// Pass `&image` to a kernel that only reads it, and `&mut image` to one that may write it.
pub struct Image {
    layout: Layout,
    pub(crate) texels: Buffer<u8>,
    pub(crate) descriptor: Arc<Resource>,
}

/// A [`Sampling`] for the kernels of one device. Pass `&sampler`.
#[derive(Clone)]
pub struct Sampler {
    sampling: Sampling,
    pub(crate) descriptor: Arc<Resource>,
}

/// A box of texels in one mip level. The axes are those of [`Spec::size`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Area {
    /// The level.
    pub level: usize,
    /// The first texel.
    pub origin: [usize; 3],
    /// The texels along each axis.
    pub size: [usize; 3],
}

/// How an [`Area`] lies in a slice or a buffer, in bytes. A pitch of zero leaves no gap.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Pitches {
    /// From one row to the next.
    pub row: usize,
    /// From one slice to the next.
    pub slice: usize,
}

impl Area {
    /// Where it lies in an image, and its size there.
    pub fn within(self, layout: &Layout) -> Result<(Placement, Region)> {
        let (spec, Self { level, origin, size }) = (layout.spec(), self);
        let fits = |axis: usize| {
            size[axis] > 0 && origin[axis].saturating_add(size[axis]) <= spec.size_of(level)[axis]
        };
        if level >= spec.levels || !(0..3).all(fits) {
            return Err(image::Error::Area.into());
        }
        let (Level { offset, row_pitch, slice_pitch }, bytes) = (layout.level(level), spec.format.bytes());
        let start = Placement { offset: offset + origin[0] * bytes, row_pitch, slice_pitch };
        Ok((start.at(origin[1], origin[2]), [size[0] * bytes, size[1], size[2]]))
    }
}

impl Pitches {
    /// Where `region` lies from the start of `len` bytes.
    pub fn place(self, region @ [width, rows, _]: Region, len: usize) -> Result<Placement> {
        let row_pitch = if self.row == 0 { width } else { self.row };
        let least = rows.saturating_mul(row_pitch);
        let place =
            Placement { offset: 0, row_pitch, slice_pitch: if self.slice == 0 { least } else { self.slice } };
        if row_pitch < width || place.slice_pitch < least {
            return Err(image::Error::Overlap.into());
        }
        match place.end(region) {
            Some(end) if end <= len => Ok(place),
            end => Err(Error::OutOfBounds { start: 0, end: end.unwrap_or(usize::MAX), len }),
        }
    }
}

impl Image {
    /// Its shape, format and size.
    pub fn spec(&self) -> &Spec {
        self.layout.spec()
    }

    /// All of one mip level.
    pub fn level(&self, level: usize) -> Area {
        Area { level, origin: [0; 3], size: self.spec().size_of(level) }
    }

    /// The device that has the memory.
    pub fn device(&self) -> Device {
        self.texels.device()
    }

    fn level_bytes(&self, level: usize) -> usize {
        self.level(level).size.iter().product::<usize>() * self.spec().format.bytes()
    }
}

impl Sampler {
    /// How it samples.
    pub fn sampling(&self) -> &Sampling {
        &self.sampling
    }
}

impl Queue {
    /// Makes an image whose bytes are zero.
    pub fn image(&self, spec: Spec) -> Result<Image> {
        let layout = Layout::new(self.device().chip(), spec)?;
        let texels = self.zeroed(layout.bytes())?;
        Ok(Image { layout, descriptor: self.publish_words(&layout.descriptor(texels.address())?)?, texels })
    }

    /// Makes an image whose largest level is `data`, with no gaps.
    pub fn upload_image<T: Element>(&self, spec: Spec, data: &[T]) -> Result<Image> {
        let mut image = self.image(spec)?;
        crate::transfer::same_size(image.level_bytes(0), size_of_val(data))?;
        let area = image.level(0);
        self.write_image(&mut image, area, data, Pitches::default())?;
        Ok(image)
    }

    /// Waits for the commands so far, and returns the image's largest level, with no gaps.
    pub fn download_image<T: Element>(&self, from: &Image) -> Result<Vec<T>> {
        let bytes = from.level_bytes(0);
        let short = kfd::Error::OutOfMemory { bytes, kind: "host" };
        let mut data = T::new_vec_zeroed(bytes / size_of::<T>().max(1)).map_err(|_| short)?;
        self.read_image(from, from.level(0), &mut data, Pitches::default())?;
        Ok(data)
    }

    /// Waits for the commands so far, and copies an area into `to`.
    pub fn read_image<T: Element>(
        &self,
        from: &Image,
        area: Area,
        to: &mut [T],
        pitches: Pitches,
    ) -> Result<()> {
        let ((place, region), to) = (area.within(&from.layout)?, to.as_mut_bytes());
        let host_place = pitches.place(region, to.len())?;
        // SAFETY: the box lies within the slice.
        unsafe { self.read_box(View::from(&from.texels), place, to.as_mut_ptr(), host_place, region) }
    }

    /// Copies `from` into an area, after the commands so far. For more than 8 MiB it waits for those.
    pub fn write_image<T: Element>(
        &self,
        to: &mut Image,
        area: Area,
        from: &[T],
        pitches: Pitches,
    ) -> Result<()> {
        let ((place, region), from) = (area.within(&to.layout)?, from.as_bytes());
        let host_place = pitches.place(region, from.len())?;
        // SAFETY: the box lies within the slice, and has been read on return.
        unsafe { self.write_box(View::from(&to.texels), place, from.as_ptr(), host_place, region) }.map(drop)
    }

    /// Copies the bytes of an area to one of the same size, in an image whose texels have the same size.
    pub fn copy_image(&self, to: &mut Image, to_area: Area, from: &Image, from_area: Area) -> Result<Event> {
        let ((to_place, to_region), (from_place, region)) =
            (to_area.within(&to.layout)?, from_area.within(&from.layout)?);
        if (to_area.size, to_region) != (from_area.size, region) {
            return Err(image::Error::Mismatch.into());
        }
        self.copy_box(ViewMut::from(&mut to.texels), to_place, View::from(&from.texels), from_place, region)
    }

    /// Copies a buffer into an area.
    pub fn copy_to_image<'a, T: Element + 'a>(
        &self,
        to: &mut Image,
        area: Area,
        from: impl Into<View<'a, T>>,
        pitches: Pitches,
    ) -> Result<Event> {
        let ((place, region), from) = (area.within(&to.layout)?, from.into().bytes());
        self.copy_box(ViewMut::from(&mut to.texels), place, from, pitches.place(region, from.len())?, region)
    }

    /// Copies an area into a buffer.
    pub fn copy_from_image<'a, T: Element + 'a>(
        &self,
        to: impl Into<ViewMut<'a, T>>,
        pitches: Pitches,
        from: &Image,
        area: Area,
    ) -> Result<Event> {
        let ((place, region), to) = (area.within(&from.layout)?, to.into().0.bytes());
        self.copy_box(ViewMut(to), pitches.place(region, to.len())?, View::from(&from.texels), place, region)
    }

    /// Sets every texel of an area to the one that is nearest to `color`.
    pub fn fill_image(&self, to: &mut Image, area: Area, color: Color) -> Result<Event> {
        let ((place, region), texel) = (area.within(&to.layout)?, to.spec().format.pack(color)?);
        self.fill_box(ViewMut::from(&mut to.texels), place, region, &texel).map(|[_, last]| last)
    }

    /// Makes a sampler.
    pub fn sampler(&self, sampling: Sampling) -> Result<Sampler> {
        Ok(Sampler { sampling, descriptor: self.publish_words(&sampling.descriptor(self.device().chip())?)? })
    }

    /// Descriptors lie in host memory, as AMD's runtime has them, so that making one takes no command.
    pub(crate) fn publish_words(&self, words: &[u32]) -> Result<Arc<Resource>> {
        self.stage(size_of_val(words), |bytes| {
            bytes.copy_from_slice(words.as_bytes());
            Ok(())
        })
    }

    /// Repeats `texel` over a box that lies within `to`, and returns the first and the last command.
    pub(crate) fn fill_box(
        &self,
        to: ViewMut<u8>,
        place: Placement,
        region: Region,
        texel: &[u8],
    ) -> Result<[Event; 2]> {
        let [width, rows, slices] = region;
        if rows * slices == 1 {
            let only = self.fill_bytes(ViewMut(to.0.part(place.offset, width)), texel)?;
            return Ok([only.clone(), only]);
        }
        // With pitches of zero, every row is a copy of this one.
        let mut row = self.allocate::<u8>(width)?;
        let first = self.fill_bytes(ViewMut::from(&mut row), texel)?;
        let same_row = Placement { offset: 0, row_pitch: 0, slice_pitch: 0 };
        Ok([first, self.copy_box(to, place, View::from(&row), same_row, region)?])
    }
}

impl fmt::Debug for Image {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Image({:?} at {:#x})", self.spec(), self.texels.address())
    }
}

impl fmt::Debug for Sampler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Sampler").field(&self.sampling).finish()
    }
}
