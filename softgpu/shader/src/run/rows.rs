//! Loads and stores of whole rows, for when all active lanes fall into one piece of host memory.

use super::modifiers::write_part;
use crate::row::{self, File, LANES, Row};
use crate::step::Width;

/// Host addresses for the lanes of a row, each checked to have room for an access.
pub struct Reach {
    /// Lane offsets count from here. It may itself lie outside the memory.
    origin: *mut u8,
    /// Inactive lanes repeat an active lane's offset, so that loads need no mask.
    offsets: Row,
    lanes: u32,
}

impl Reach {
    /// Checks that `size` bytes from `start + offset` lie within `length` bytes from `host`, in each of `lanes`.
    #[inline(always)]
    pub fn new(host: *mut u8, length: u64, start: i64, offsets: &Row, lanes: u32, size: u32) -> Option<Self> {
        let lowest = u32::try_from(start.checked_neg()?.max(0)).ok()?;
        let highest = i64::try_from(length).ok()?.checked_sub(start)? - i64::from(size);
        let spread = u32::try_from(highest.min(u32::MAX.into()).checked_sub(lowest.into())?).ok()?;
        let mut all = Row::splat(offsets.0[lanes.trailing_zeros() as usize % LANES]);
        all.merge(offsets, lanes);
        let mut farthest = 0;
        for offset in all.0 {
            farthest = offset.wrapping_sub(lowest).max(farthest);
        }
        (farthest <= spread).then(|| Self {
            origin: host.wrapping_offset(start as isize),
            offsets: all,
            lanes,
        })
    }

    /// Moves every lane's address on, which leaves that much less room.
    #[inline(always)]
    pub fn advance(&mut self, bytes: u32) {
        self.origin = self.origin.wrapping_add(bytes as usize);
    }

    /// # Safety
    /// The memory given to `new` must still be readable, and `width` no larger than the room left.
    #[inline(always)]
    pub unsafe fn load(&self, file: &mut File, dst: u16, width: Width) {
        // SAFETY: `new` checked every offset, and the caller vouches for the rest.
        unsafe {
            if width.bytes < 4 {
                let loaded = if width.bytes == 1 { self.gather::<u8>(0) } else { self.gather::<u16>(0) };
                write_part(&mut file[dst], &loaded.map(|bits| width.extend(bits)), width.part, self.lanes);
                return;
            }
            for n in 0..width.bytes / 4 {
                let loaded = self.gather::<u32>(4 * usize::from(n));
                file[dst + u16::from(n)].merge(&loaded, self.lanes);
            }
        }
    }

    /// # Safety
    /// As for `load`, and the memory must be writable.
    #[inline(always)]
    pub unsafe fn store(&self, file: &File, src: u16, width: Width) {
        let shift = width.part.shift();
        // SAFETY: as in `load`.
        unsafe {
            match width.bytes {
                1 => self.scatter(0, |lane| (file[src].0[lane] >> shift) as u8),
                2 => self.scatter(0, |lane| (file[src].0[lane] >> shift) as u16),
                bytes => {
                    for n in 0..bytes / 4 {
                        self.scatter(4 * usize::from(n), |lane| file[src + u16::from(n)].0[lane]);
                    }
                }
            }
        }
    }

    #[inline(always)]
    fn pointer<T>(&self, lane: usize, skip: usize) -> *mut T {
        self.origin.wrapping_add(skip).wrapping_add(self.offsets.0[lane] as usize).cast()
    }

    /// # Safety
    /// A `T` must be readable `skip` bytes past every lane's address.
    #[inline(always)]
    unsafe fn gather<T: Into<u32>>(&self, skip: usize) -> Row {
        // SAFETY: the caller's promise.
        Row::from_fn(|lane| unsafe { self.pointer::<T>(lane, skip).read_unaligned() }.into())
    }

    /// # Safety
    /// A `T` must be writable `skip` bytes past every lane's address.
    #[inline(always)]
    unsafe fn scatter<T>(&self, skip: usize, value: impl Fn(usize) -> T) {
        // SAFETY: the caller's promise.
        let write = |lane| unsafe { self.pointer::<T>(lane, skip).write_unaligned(value(lane)) };
        if self.lanes == u32::MAX {
            (0..LANES).for_each(write)
        } else {
            row::each(self.lanes).for_each(write)
        }
    }
}
