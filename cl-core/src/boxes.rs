//! Copies of boxes: rows of bytes, in slices, with a pitch for each.

use core::ptr;

use crate::history::Resource;
use crate::memory::Extent;
use crate::transfer::SMALL_TRANSFER_BYTES;
use crate::{Event, Queue, Result, View, ViewMut};

/// The most of a box that is staged at once.
const BAND_BYTES: usize = 4 << 20;

/// A box's width in bytes, its rows and its slices. None is zero.
pub type Region = [usize; 3];

/// Where a box lies in some memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Placement {
    /// The first byte.
    pub offset: usize,
    /// From one row to the next.
    pub row_pitch: usize,
    /// From one slice to the next.
    pub slice_pitch: usize,
}

impl Placement {
    /// A box with no gaps.
    pub fn packed(offset: usize, [width, rows, _]: Region) -> Self {
        Self { offset, row_pitch: width, slice_pitch: width * rows }
    }

    /// The byte behind the box's last, unless that overflows.
    pub fn end(self, [width, rows, slices]: Region) -> Option<usize> {
        let last_row = (rows - 1)
            .checked_mul(self.row_pitch)?
            .checked_add((slices - 1).checked_mul(self.slice_pitch)?)?;
        self.offset.checked_add(last_row)?.checked_add(width)
    }

    /// Whether this box and `other`, of the same region, share a byte. In each, rows do not overlap.
    pub fn overlaps(self, other: Self, region: Region) -> bool {
        let (mut ours, mut theirs) = (self.rows(region).peekable(), other.rows(region).peekable());
        if self.end(region) <= Some(other.offset) || other.end(region) <= Some(self.offset) {
            return false;
        }
        while let (Some(&a), Some(&b)) = (ours.peek(), theirs.peek()) {
            if a.abs_diff(b) < region[0] {
                return true;
            }
            if a < b {
                ours.next()
            } else {
                theirs.next()
            };
        }
        false
    }

    pub(crate) fn at(self, row: usize, slice: usize) -> Self {
        Self { offset: self.offset + row * self.row_pitch + slice * self.slice_pitch, ..self }
    }

    /// Where each row starts.
    fn rows(self, [_, rows, slices]: Region) -> impl Iterator<Item = usize> {
        (0..slices).flat_map(move |slice| (0..rows).map(move |row| self.at(row, slice).offset))
    }
}

/// Cuts `region` into parts that can be staged, each with its first row and slice. Wide rows go one by one.
fn bands([width, rows, slices]: Region) -> impl Iterator<Item = (usize, usize, Region)> {
    let band_rows = if width > SMALL_TRANSFER_BYTES { 1 } else { (BAND_BYTES / width).min(rows) };
    let band_slices = if width <= SMALL_TRANSFER_BYTES { (BAND_BYTES / (width * rows)).max(1) } else { 1 };
    (0..slices).step_by(band_slices).flat_map(move |slice| {
        let band =
            move |row| (row, slice, [width, band_rows.min(rows - row), band_slices.min(slices - slice)]);
        (0..rows).step_by(band_rows).map(band)
    })
}

impl Queue {
    /// Waits for the commands so far, and copies a box that lies within `from` to the host.
    ///
    /// # Safety
    ///
    /// The box's rows at `host` can be written.
    pub(crate) unsafe fn read_box(
        &self,
        from: View<u8>,
        place: Placement,
        host: *mut u8,
        host_place: Placement,
        region: Region,
    ) -> Result<()> {
        for (row, slice, band @ [width, rows, slices]) in bands(region) {
            let (place, host_place) = (place.at(row, slice), host_place.at(row, slice));
            if rows * slices == 1 {
                // SAFETY: as the caller vouches.
                let to = unsafe { core::slice::from_raw_parts_mut(host.add(host_place.offset), width) };
                self.read(from.part(place.offset, width), to)?;
                continue;
            }
            let memory = Extent::on_host(self.engine.context, width * rows * slices)?;
            let (start, staging) = (memory.host_start(), Resource::new(self.engine, Some(memory)));
            let to = ViewMut(View::new(&staging, 0, width * rows * slices));
            self.copy_box(to, Placement::packed(0, band), from, place, band)?.wait()?;
            for (index, offset) in host_place.rows(band).enumerate() {
                // SAFETY: the GPU is done with the staged rows, and the caller vouches for the others.
                unsafe {
                    ptr::copy_nonoverlapping(start.as_ptr().add(index * width), host.add(offset), width)
                };
            }
        }
        Ok(())
    }

    /// Copies a box from the host into `to`, within which it lies. It returns the last copy, if that may still run.
    ///
    /// # Safety
    ///
    /// The box's rows at `host` can be read.
    pub(crate) unsafe fn write_box(
        &self,
        to: View<u8>,
        place: Placement,
        host: *const u8,
        host_place: Placement,
        region: Region,
    ) -> Result<Option<Event>> {
        let (mut last, mut before_last) = (None, None::<Event>);
        for (row, slice, band @ [width, rows, slices]) in bands(region) {
            let (place, host_place) = (place.at(row, slice), host_place.at(row, slice));
            // SAFETY: as the caller vouches.
            let host_row = |offset| unsafe { core::slice::from_raw_parts(host.add(offset), width) };
            // This bounds the staging at two bands.
            before_last.map_or(Ok(()), |event| event.wait())?;
            before_last = last;
            last = if rows * slices == 1 {
                self.write_bytes(to.part(place.offset, width), host_row(host_place.offset))?
            } else {
                let staging = self.stage(width * rows * slices, |bytes| {
                    let rows = bytes.chunks_exact_mut(width).zip(host_place.rows(band));
                    rows.for_each(|(to, offset)| to.copy_from_slice(host_row(offset)));
                    Ok(())
                })?;
                let from = View::new(&staging, 0, width * rows * slices);
                Some(self.copy_box(ViewMut(to), place, from, Placement::packed(0, band), band)?)
            };
        }
        Ok(last)
    }
}

#[cfg(test)]
mod tests {
    use alloc::collections::BTreeSet;
    use alloc::vec::Vec;

    use super::*;

    #[test]
    fn boxes_overlap_exactly_when_they_share_a_byte() {
        let mut random = fastrand::Rng::with_seed(3);
        let mut overlaps = 0;
        for _ in 0..3000 {
            let region = [(); 3].map(|()| random.usize(1..4));
            let [a, b] = [(); 2].map(|()| {
                let row_pitch = region[0] + random.usize(..6);
                Placement {
                    offset: random.usize(..40),
                    row_pitch,
                    slice_pitch: row_pitch * (region[1] + random.usize(..3)),
                }
            });
            let bytes = |place: Placement| {
                place.rows(region).flat_map(|row| row..row + region[0]).collect::<BTreeSet<_>>()
            };
            assert_eq!(a.overlaps(b, region), !bytes(a).is_disjoint(&bytes(b)), "{a:?} {b:?} {region:?}");
            overlaps += usize::from(a.overlaps(b, region));
        }
        assert!((500..2500).contains(&overlaps));
    }

    #[test]
    fn bands_cover_each_row_once_and_fit_the_staging() {
        for region in [[1, 1, 1], [100, 7, 20_000], [1000, 5000, 3], [1 << 20, 3, 2]] {
            let place = Placement::packed(0, region);
            let rows: Vec<_> =
                bands(region).flat_map(|(row, slice, band)| place.at(row, slice).rows(band)).collect();
            assert!(rows.into_iter().eq(place.rows(region)));
            assert!(bands(region).all(|(.., band)| band.iter().product::<usize>() <= BAND_BYTES));
        }
    }
}
