//! Typed device memory, and views of parts of it.

use alloc::sync::Arc;
use core::fmt;
use core::marker::PhantomData;
use core::ops::{Bound, RangeBounds};

use zerocopy::{FromBytes, Immutable, IntoBytes};

use crate::history::Resource;
use crate::{Device, Error, Result};

/// What a buffer can hold: a type with no padding, for which any bytes are a value. Derive zerocopy's
/// `FromBytes`, `IntoBytes` and `Immutable` for your own.
pub trait Element: FromBytes + IntoBytes + Immutable {}

impl<T: FromBytes + IntoBytes + Immutable> Element for T {}

/// An array in device memory, aligned to 256 bytes. A [`Queue`](crate::Queue) makes, reads and writes it.
///
/// Pass `&buffer` to a command that only reads it, and `&mut buffer` to one that may write it.
pub struct Buffer<T> {
    resource: Arc<Resource>,
    len: usize,
    element: PhantomData<fn() -> T>,
}

/// A part of a [`Buffer`], for reading.
pub struct View<'a, T> {
    pub(crate) resource: &'a Arc<Resource>,
    pub(crate) address: u64,
    len: usize,
    element: PhantomData<fn() -> T>,
}

/// A part of a [`Buffer`], for writing.
pub struct ViewMut<'a, T>(pub(crate) View<'a, T>);

impl<T> Buffer<T> {
    /// `resource` has the memory for `len` elements.
    pub(crate) fn new(resource: Arc<Resource>, len: usize) -> Self {
        Self { resource, len, element: PhantomData }
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The address on the GPU. A use through it is not tracked: keep the buffer until that is complete.
    pub fn address(&self) -> u64 {
        self.resource.address
    }

    /// The device that has the memory.
    pub fn device(&self) -> Device {
        self.resource.context.device
    }

    /// Some of the elements, for reading.
    pub fn view(&self, range: impl RangeBounds<usize>) -> Result<View<'_, T>> {
        let start = match range.start_bound() {
            Bound::Included(&start) => start,
            Bound::Excluded(&start) => start.saturating_add(1),
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(&end) => end.saturating_add(1),
            Bound::Excluded(&end) => end,
            Bound::Unbounded => self.len,
        };
        if start > end || end > self.len {
            return Err(Error::OutOfBounds { start, end, len: self.len });
        }
        Ok(View::new(&self.resource, (start * size_of::<T>()) as u64, end - start))
    }

    /// Some of the elements, for writing.
    pub fn view_mut(&mut self, range: impl RangeBounds<usize>) -> Result<ViewMut<'_, T>> {
        self.view(range).map(ViewMut)
    }
}

impl<'a, T> View<'a, T> {
    /// `resource` has the memory for `len` elements at `offset`.
    #[inline]
    pub(crate) fn new(resource: &'a Arc<Resource>, offset: u64, len: usize) -> Self {
        Self { resource, address: resource.address + offset, len, element: PhantomData }
    }

    pub(crate) fn bytes(&self) -> View<'a, u8> {
        View {
            resource: self.resource,
            address: self.address,
            len: self.len * size_of::<T>(),
            element: PhantomData,
        }
    }

    pub(crate) fn part(&self, start: usize, len: usize) -> Self {
        assert!(start + len <= self.len);
        Self { address: self.address + (start * size_of::<T>()) as u64, len, ..*self }
    }

    /// Memory that a kernel has named, whose uses are kept in order with this view's.
    #[cfg(feature = "device-enqueue")]
    pub(crate) fn elsewhere(self, address: u64, len: usize) -> Self {
        Self { address, len, ..self }
    }

    pub(crate) fn len(&self) -> usize {
        self.len
    }
}

impl<T> Clone for View<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for View<'_, T> {}

impl<'a, T> From<&'a Buffer<T>> for View<'a, T> {
    #[inline]
    fn from(buffer: &'a Buffer<T>) -> Self {
        Self::new(&buffer.resource, 0, buffer.len)
    }
}

impl<'a, T> From<&'a mut Buffer<T>> for ViewMut<'a, T> {
    fn from(buffer: &'a mut Buffer<T>) -> Self {
        Self(View::from(&*buffer))
    }
}

impl<T> fmt::Debug for View<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[{}; {}] at {:#x}", core::any::type_name::<T>(), self.len, self.address)
    }
}

impl<T> fmt::Debug for ViewMut<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl<T> fmt::Debug for Buffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        View::from(self).fmt(f)
    }
}
