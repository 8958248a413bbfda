//! Addresses for GPU memory.
//!
//! User space chooses GPU addresses. Each range is also reserved on the CPU, so that one address means the
//! same on both sides, and nothing else in the process can take it.

use core::ptr::{self, NonNull};

use crate::uapi::PAGE_SIZE;
use crate::{Errno, MapFlags, MapRequest, ProtFlags, System};

/// Addresses are reserved this many at a time, which saves a system call for most buffers.
const RESERVE_BYTES: usize = 256 << 20;
/// Buffers of this size are aligned to it, so that the GPU can use large pages for them.
const LARGE_PAGE_SIZE: usize = 2 << 20;

/// Inaccessible addresses that the owner may map over, with at least one guard page behind them.
#[derive(Debug)]
pub(crate) struct Reservation {
    span: NonNull<u8>,
    span_len: usize,
    /// The start of the usable part.
    pub start: NonNull<u8>,
}

// SAFETY: it only names addresses, which belong to the whole process.
unsafe impl Send for Reservation {}
// SAFETY: it has no interior mutability.
unsafe impl Sync for Reservation {}

impl Reservation {
    /// Gives the addresses back, with whatever was mapped over them.
    ///
    /// # Safety
    ///
    /// Nothing uses the range again, and `system` made it.
    pub unsafe fn release(&self, system: &dyn System) {
        // SAFETY: the span is this reservation's alone. If this fails, only addresses leak.
        let _ = unsafe { system.unmap(self.span, self.span_len) };
    }

    /// Cuts `len` bytes and a guard page off the front, if they fit.
    fn split_off(&mut self, len: usize) -> Option<Reservation> {
        let padding =
            self.span.align_offset(if len >= LARGE_PAGE_SIZE { LARGE_PAGE_SIZE } else { PAGE_SIZE });
        let span_len = padding + len + PAGE_SIZE;
        self.span_len = self.span_len.checked_sub(span_len)?;
        let span = self.span;
        // SAFETY: both offsets lie within the span, as the subtraction has just shown.
        let (start, rest) = unsafe { (span.add(padding), span.add(span_len)) };
        (self.span, self.start) = (rest, rest);
        Some(Reservation { span, span_len, start })
    }
}

/// Hands out reservations.
#[derive(Debug, Default)]
pub(crate) struct AddressSpace {
    spare: Option<Reservation>,
}

impl AddressSpace {
    /// Reserves `len` bytes, a whole number of pages.
    pub fn reserve(&mut self, system: &dyn System, len: usize) -> Result<Reservation, Errno> {
        let needed = len.checked_add(LARGE_PAGE_SIZE + PAGE_SIZE).ok_or(Errno::NOMEM)?;
        if let Some(reservation) = self.spare.as_mut().and_then(|spare| spare.split_off(len)) {
            return Ok(reservation);
        }
        let span_len = needed.max(RESERVE_BYTES);
        let request = MapRequest {
            address: ptr::null_mut(),
            len: span_len,
            protection: ProtFlags::empty(),
            flags: MapFlags::PRIVATE | MapFlags::NORESERVE,
            file: None,
        };
        // SAFETY: the kernel picks the place, so nothing is replaced.
        let span = unsafe { system.map(request) }?;
        if let Some(old) = self.spare.take().filter(|old| old.span_len > 0) {
            // SAFETY: spare addresses were never handed out.
            unsafe { old.release(system) };
        }
        self.spare.insert(Reservation { span, span_len, start: span }).split_off(len).ok_or(Errno::NOMEM)
    }
}
