//! Loads and stores of whole rows, for when all active lanes fall into one piece of host memory.

use zerocopy::Unalign;

use super::modifiers::write_part;
use crate::row::{self, File, LANES, Row};
use crate::simd::Simd;
use crate::step::Width;

/// Neighbouring lanes mostly access one word or consecutive ones, which is looked for in runs of this many.
const RUN: usize = 8;

/// A piece of host memory, and where in it lane offsets count from.
#[derive(Clone, Copy)]
pub struct Region {
    pub host: *mut u8,
    pub length: u64,
    /// It may itself lie outside the memory.
    pub start: i64,
}

/// Host addresses for the lanes of a row, each checked to have room for an access.
pub struct Reach<'a> {
    simd: Simd,
    origin: *mut u8,
    /// Inactive lanes hold some valid offset, so that loads need no mask.
    offsets: &'a Row,
    lanes: u32,
}

impl<'a> Reach<'a> {
    /// Checks that `size` bytes from the offset of each of `lanes` lie in the region. Overwrites the other offsets.
    #[inline(always)]
    pub fn new(simd: Simd, region: Region, offsets: &'a mut Row, lanes: u32, size: u32) -> Option<Self> {
        let Region { host, length, start } = region;
        let lowest = u32::try_from(start.checked_neg()?.max(0)).ok()?;
        let highest = i64::try_from(length).ok()?.checked_sub(start)?.checked_sub(size.into())?;
        let highest =
            u32::try_from(highest.min(u32::MAX.into())).ok().filter(|&highest| highest >= lowest)?;
        if lanes != u32::MAX {
            simd.merge(offsets, &Row::splat(lowest), !lanes);
        }
        let origin = host.wrapping_offset(start as isize);
        (simd.within(offsets, lowest, highest) == u32::MAX).then_some(Self { simd, origin, offsets, lanes })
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
                write_part(
                    self.simd,
                    &mut file[dst],
                    &loaded.map(|bits| width.extend(bits)),
                    width.part,
                    self.lanes,
                );
                return;
            }
            if width.bytes == 8 {
                // In one piece, because an atomic load is an ordinary instruction.
                let mut halves = [Row::ZERO; 2];
                for lane in 0..LANES {
                    let value = self.pointer::<Unalign<u64>>(lane, 0).read_volatile().get();
                    (halves[0].0[lane], halves[1].0[lane]) = (value as u32, (value >> 32) as u32);
                }
                self.simd.merge(&mut file[dst], &halves[0], self.lanes);
                self.simd.merge(&mut file[dst + 1], &halves[1], self.lanes);
                return;
            }
            let (uniform, consecutive) = (self.runs(0), self.runs(4));
            for n in 0..width.bytes / 4 {
                let loaded = self.gather_words(4 * usize::from(n), uniform, consecutive);
                self.simd.merge(&mut file[dst + u16::from(n)], &loaded, self.lanes);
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
                8 => self
                    .scatter(0, |lane| u64::from(file[src].0[lane]) | u64::from(file[src + 1].0[lane]) << 32),
                bytes => {
                    for n in 0..bytes / 4 {
                        self.scatter(4 * usize::from(n), |lane| file[src + u16::from(n)].0[lane]);
                    }
                }
            }
        }
    }

    /// For each run of lanes, whether its offsets rise by `step` from one lane to the next.
    #[inline(always)]
    fn runs(&self, step: u32) -> [bool; LANES / RUN] {
        // The cap keeps a run from wrapping round, as host addresses would not.
        let first = |lane: usize| self.offsets.0[lane / RUN * RUN].min(u32::MAX - step * RUN as u32);
        let expected = Row::from_fn(|lane| first(lane) + step * (lane % RUN) as u32);
        self.simd.equal(self.offsets, &expected).to_le_bytes().map(|run| run == u8::MAX)
    }

    /// # Safety
    /// As for `gather`, and the two arrays must come from `runs`.
    #[inline(always)]
    unsafe fn gather_words(
        &self,
        skip: usize,
        uniform: [bool; LANES / RUN],
        consecutive: [bool; LANES / RUN],
    ) -> Row {
        let mut row = Row::ZERO;
        for (run, words) in row.0.as_chunks_mut::<RUN>().0.iter_mut().enumerate() {
            let pointer = |n| self.pointer::<u32>(run * RUN + n, skip);
            // SAFETY: the caller's promise. A consecutive run covers just the words of its lanes.
            unsafe {
                if consecutive[run] {
                    *words = pointer(0).cast::<[u32; RUN]>().read_unaligned();
                } else if uniform[run] {
                    *words = [pointer(0).read_unaligned(); RUN];
                } else {
                    for (n, word) in words.iter_mut().enumerate() {
                        *word = pointer(n).read_unaligned();
                    }
                }
            }
        }
        row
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
        let write = |lane| unsafe {
            self.pointer::<Unalign<T>>(lane, skip).write_volatile(Unalign::new(value(lane)))
        };
        if self.lanes == u32::MAX {
            (0..LANES).for_each(write)
        } else {
            row::each(self.lanes).for_each(write)
        }
    }
}
