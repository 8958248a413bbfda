//! Making buffers, and moving data to, from and between them.

use alloc::sync::Arc;
use alloc::vec::Vec;
use core::ptr;

use zerocopy::IntoBytes;

use crate::builtin::MAX_PATTERN_BYTES;
use crate::event::Stage;
use crate::heap::GRANULE;
use crate::history::{Access, OrderCheck, Resource};
use crate::memory::Extent;
use crate::stream::Stream;
use crate::{Buffer, Element, Error, Event, Queue, Result, View, ViewMut};

/// Up to this, a transfer is staged whole and copied by a kernel, in the queue's order and with no wait.
pub(crate) const SMALL_TRANSFER_BYTES: usize = 256 << 10;

impl Queue {
    /// Makes a buffer that holds `data`.
    pub fn upload<T: Element>(&self, data: &[T]) -> Result<Buffer<T>> {
        let mut buffer = self.allocate(data.len())?;
        self.write(&mut buffer, data)?;
        Ok(buffer)
    }

    /// Makes a buffer of `len` elements whose bytes are zero.
    pub fn zeroed<T: Element>(&self, len: usize) -> Result<Buffer<T>> {
        let buffer = self.allocate(len)?;
        self.fill_bytes(ViewMut(View::from(&buffer).bytes()), &[0])?;
        Ok(buffer)
    }

    /// Makes a buffer of `len` elements, which hold zeros or what this process has left in the memory.
    pub fn allocate<T: Element>(&self, len: usize) -> Result<Buffer<T>> {
        const { assert!(align_of::<T>() <= GRANULE, "buffers are aligned to 256 bytes") };
        let memory = Extent::on_device(self.engine.context, len.saturating_mul(size_of::<T>()))?;
        Ok(Buffer::new(Resource::new(self.engine, Some(memory)), len))
    }

    /// Makes a buffer of `len` elements in host memory, which hold whatever that held before, and returns where
    /// the host sees it. Kernels see it at that address too, so it can hold pointers.
    ///
    /// The pointer is valid as long as the buffer. Use it while no command uses the buffer, or else with atomics,
    /// which need a GPU with [`host_atomics`](kfd::Node::host_atomics).
    #[cfg(feature = "svm")]
    pub fn shared<T: Element>(&self, len: usize) -> Result<(Buffer<T>, ptr::NonNull<[T]>)> {
        const { assert!(align_of::<T>() <= GRANULE, "buffers are aligned to 256 bytes") };
        let memory = Extent::shared(self.engine.context, len.saturating_mul(size_of::<T>()))?;
        let elements = ptr::NonNull::slice_from_raw_parts(memory.host_start().cast(), len);
        Ok((Buffer::new(Resource::new(self.engine, Some(memory)), len), elements))
    }

    /// Waits for the commands so far, and returns what is then in `from`.
    pub fn download<'a, T: Element + 'a>(&self, from: impl Into<View<'a, T>>) -> Result<Vec<T>> {
        let from = from.into();
        let short = kfd::Error::OutOfMemory { bytes: from.bytes().len(), kind: "host" };
        let mut data = T::new_vec_zeroed(from.len()).map_err(|_| short)?;
        self.read(from, &mut data)?;
        Ok(data)
    }

    /// Waits for the commands so far, and copies `from` into `to`, which has the same length.
    pub fn read<'a, T: Element + 'a>(&self, from: impl Into<View<'a, T>>, to: &mut [T]) -> Result<()> {
        self.read_bytes(from.into().bytes(), to.as_mut_bytes())
    }

    /// Copies `from` into `to`, which has the same length, after the commands so far.
    ///
    /// `from` has been read when this returns. For more than 256 KiB that means waiting for those commands,
    /// unless they wait on the host themselves.
    pub fn write<'a, T: Element + 'a>(&self, to: impl Into<ViewMut<'a, T>>, from: &[T]) -> Result<()> {
        self.write_bytes(to.into().0.bytes(), from.as_bytes()).map(drop)
    }

    /// Copies `from` into `to`, which has the same length.
    pub fn copy<'a, T: Element + 'a>(
        &self,
        to: impl Into<ViewMut<'a, T>>,
        from: impl Into<View<'a, T>>,
    ) -> Result<Event> {
        let (to, from) = (to.into().0.bytes(), from.into().bytes());
        same_size(to.len(), from.len())?;
        self.copy_bytes(ViewMut(to), from)
    }

    /// Sets every element of `to` to `value`.
    pub fn fill<'a, T: Element + 'a>(&self, to: impl Into<ViewMut<'a, T>>, value: T) -> Result<Event> {
        const { assert!(size_of::<T>() <= MAX_PATTERN_BYTES, "an element of a fill has at most 64 MiB") };
        self.fill_bytes(ViewMut(to.into().0.bytes()), value.as_bytes())
    }

    fn read_bytes(&self, from: View<u8>, to: &mut [u8]) -> Result<()> {
        same_size(to.len(), from.len())?;
        if to.len() > SMALL_TRANSFER_BYTES {
            self.turn_of(from, Access::Read)?.as_ref().map_or(Ok(()), Event::wait)?;
            return Stream::new(self, to.len())?.read(from, to);
        }
        let memory = Extent::on_host(self.engine.context, to.len())?;
        let (start, staging) = (memory.host_start(), Resource::new(self.engine, Some(memory)));
        self.copy_bytes(ViewMut(View::new(&staging, 0, to.len())), from)?.wait()?;
        // SAFETY: the staging memory has that many bytes, and the GPU is done with it.
        unsafe { ptr::copy_nonoverlapping(start.as_ptr(), to.as_mut_ptr(), to.len()) };
        Ok(())
    }

    /// Returns the copy, if that may still run.
    pub(crate) fn write_bytes(&self, to: View<u8>, from: &[u8]) -> Result<Option<Event>> {
        same_size(to.len(), from.len())?;
        if from.len() > SMALL_TRANSFER_BYTES {
            let turn = self.turn_of(to, Access::Write)?;
            // Behind a user event, waiting could be for ever.
            if turn.as_ref().is_none_or(|turn| turn.stage() != Stage::OnHost) {
                turn.as_ref().map_or(Ok(()), Event::wait)?;
                return Stream::new(self, from.len())?.write(to, from).map(|()| None);
            }
        }
        self.write_staged(ViewMut(to), |bytes| {
            bytes.copy_from_slice(from);
            Ok(())
        })
        .map(Some)
    }

    /// Has `produce` write all of `to`'s new bytes to host memory, and enqueues their copy.
    pub(crate) fn write_staged(
        &self,
        to: ViewMut<u8>,
        produce: impl FnOnce(&mut [u8]) -> Result<()>,
    ) -> Result<Event> {
        let len = to.0.len();
        self.copy_bytes(to, View::new(&self.stage(len, produce)?, 0, len))
    }

    /// Makes `len` bytes of host memory for the GPU to read, and has `produce` write them.
    pub(crate) fn stage(
        &self,
        len: usize,
        produce: impl FnOnce(&mut [u8]) -> Result<()>,
    ) -> Result<Arc<Resource>> {
        let memory = Extent::on_host(self.engine.context, len)?;
        let (start, staging) = (memory.host_start(), Resource::new(self.engine, Some(memory)));
        // SAFETY: the memory is mapped and has `len` bytes, and nothing else knows of it yet.
        produce(unsafe { core::slice::from_raw_parts_mut(start.as_ptr(), len) })?;
        Ok(staging)
    }

    /// An event for the moment when this queue could use `view`, unless that is now.
    fn turn_of(&self, view: View<u8>, access: Access) -> Result<Option<Event>> {
        self.engine.context.check()?;
        let mut order = OrderCheck::new(self.engine);
        order.add(&self.order, Access::Write);
        order.add(view.resource, access);
        if order.has_passed() && self.engine.ring.lock().last_pending().is_none() {
            return Ok(None);
        }
        let mut marker = self.marker();
        marker.uses.push((view.resource.clone(), access));
        marker.enqueue().map(Some)
    }
}

pub(crate) fn same_size(destination_bytes: usize, source_bytes: usize) -> Result<()> {
    if destination_bytes == source_bytes {
        Ok(())
    } else {
        Err(Error::SizeMismatch { source_bytes, destination_bytes })
    }
}
