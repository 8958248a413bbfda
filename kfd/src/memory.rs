//! Buffer objects: VRAM, host memory that the driver allocates (GTT), and the program's own pages.

use core::ops::Deref;
use core::ptr::NonNull;

use crate::address_space::Reservation;
use crate::uapi::{self, PAGE_SIZE};
use crate::{Advice, Errno, Error, Gpu, MapFlags, MapRequest, ProtFlags};

/// What the GPU may do with memory, besides reading and writing it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Usage {
    /// Nothing more.
    Data,
    /// Execute it. Rings and the other buffers of a queue need this too.
    Executable,
}

impl Usage {
    fn flags(self) -> u32 {
        match self {
            Self::Data => uapi::WRITABLE,
            Self::Executable => uapi::WRITABLE | uapi::EXECUTABLE,
        }
    }
}

/// Only both flags together keep host memory out of the GPU's caches on every generation.
const SHARED_WITH_CPU: u32 = uapi::COHERENT | uapi::UNCACHED;

/// Whole pages that are mapped to a GPU, with an unmapped page behind them. Dropping it frees them, so
/// whoever gives the address to the GPU must keep it until the GPU is done.
pub struct Memory<'g> {
    gpu: &'g Gpu<'g>,
    reservation: Reservation,
    len: usize,
    handle: u64,
    /// A bit for each of the driver's nodes that has it mapped.
    mapped_on: u64,
}

/// [`Memory`] that the CPU sees at the same address, and that the GPU does not cache. It starts as zeros.
pub struct HostMemory<'g>(Memory<'g>);

impl<'g> Gpu<'g> {
    /// Allocates at least `len` bytes of device memory, which the CPU cannot see. It is not cleared.
    ///
    /// An APU's share of memory can be small, so when that runs out this takes host memory.
    pub fn allocate_device(&'g self, len: usize, usage: Usage) -> Result<Memory<'g>, Error> {
        let vram = Memory::new(self, len, uapi::VRAM | uapi::NO_SUBSTITUTE | usage.flags(), 0);
        let (memory, _) = match vram {
            Err(Error::OutOfMemory { .. }) if self.is_apu() => {
                Memory::new(self, len, uapi::GTT | usage.flags(), 0)
            }
            other => other,
        }?;
        Ok(memory)
    }

    /// Allocates at least `len` bytes of host memory.
    pub fn allocate_host(&'g self, len: usize, usage: Usage) -> Result<HostMemory<'g>, Error> {
        let (memory, offset) = Memory::new(self, len, uapi::GTT | SHARED_WITH_CPU | usage.flags(), 0)?;
        memory.show_to_cpu(Some(offset)).map(HostMemory)
    }

    /// Allocates host memory that the CPU sees at the same address, and that the GPU caches. So each side sees
    /// the other's writes only across fences of system scope, and the GPU's atomics need nothing of the link.
    pub fn allocate_cached_host(&'g self, len: usize) -> Result<Memory<'g>, Error> {
        let (memory, offset) = Memory::new(self, len, uapi::GTT | Usage::Data.flags(), 0)?;
        memory.show_to_cpu(Some(offset))
    }

    /// Allocates device memory, and gives the CPU separate pages at the same address.
    pub fn allocate_shadowed(&'g self, len: usize) -> Result<Memory<'g>, Error> {
        self.allocate_device(len, Usage::Data)?.show_to_cpu(None)
    }

    /// Lets the GPU reach the program's own `pages`, at an address of its own. Some kernels refuse this.
    ///
    /// The pages are not pinned: while the kernel moves one, all the process's queues stop.
    ///
    /// # Safety
    ///
    /// `pages` is page-aligned and writable, and stays mapped until the result is dropped.
    pub unsafe fn register(&'g self, pages: NonNull<[u8]>) -> Result<Memory<'g>, Error> {
        let flags = uapi::USERPTR | SHARED_WITH_CPU | Usage::Data.flags();
        Ok(Memory::new(self, pages.len(), flags, pages.as_ptr().expose_provenance() as u64)?.0)
    }
}

impl<'g> Memory<'g> {
    /// Allocates and maps a buffer, and also returns its offset in the render node.
    fn new(gpu: &'g Gpu<'g>, bytes: usize, flags: u32, user_address: u64) -> Result<(Self, u64), Error> {
        let driver = gpu.driver();
        if driver.is_forked() {
            return Err(Error::Forked);
        }
        let exhausted =
            Error::OutOfMemory { bytes, kind: if flags & uapi::VRAM != 0 { "device" } else { "host" } };
        let name_exhaustion =
            |error: Error| if error.errno() == Some(Errno::NOMEM) { exhausted } else { error };

        let len = bytes.max(1).checked_next_multiple_of(PAGE_SIZE).ok_or(exhausted)?;
        let reservation = driver.addresses.lock().reserve(driver.system, len);
        let reservation = reservation.map_err(Error::call("mmap")).map_err(name_exhaustion)?;
        let address = reservation.start.as_ptr().expose_provenance() as u64;
        let allocate = || {
            let apertures = gpu.apertures();
            if address < apertures.gpuvm_base || address + len as u64 - 1 > apertures.gpuvm_limit {
                return Err(Error::OutsideAperture(address));
            }
            let request = uapi::AllocMemoryOfGpu {
                va_addr: address,
                size: len as u64,
                handle: 0,
                mmap_offset: user_address,
                gpu_id: gpu.node().gpu_id,
                flags,
            };
            // SAFETY: the addresses are reserved for this buffer, and `register`'s caller vouches for its pages.
            unsafe { driver.ioctl(request) }.map_err(name_exhaustion)
        };
        // SAFETY: nothing has used the reservation.
        let buffer = allocate().inspect_err(|_| unsafe { reservation.release(driver.system) })?;

        let mut memory = Self { gpu, reservation, len, handle: buffer.handle, mapped_on: 0 };
        memory.share_with(gpu).map_err(name_exhaustion)?;
        Ok((memory, buffer.mmap_offset))
    }

    /// Maps this on the CPU, from its `offset` in the render node, or else maps anonymous pages there.
    fn show_to_cpu(self, offset: Option<u64>) -> Result<Self, Error> {
        let (start, len, system) = (self.reservation.start, self.len, self.gpu.driver().system);
        let request = MapRequest {
            address: start.as_ptr(),
            len,
            protection: ProtFlags::READ | ProtFlags::WRITE,
            flags: offset.map_or(MapFlags::PRIVATE, |_| MapFlags::SHARED) | MapFlags::FIXED,
            file: offset.map(|offset| (self.gpu.fd, offset)),
        };
        // SAFETY: the range is this buffer's own reservation, and the render node is never closed.
        unsafe {
            system.map(request).map_err(Error::call("mmap"))?;
            // A forked child would otherwise share live rings and signals with its parent.
            system.advise(start, len, Advice::LinuxDontFork).map_err(Error::call("madvise"))?;
        }
        Ok(self)
    }

    /// Maps this at the same address on another GPU of its driver. Every GPU can reach host memory.
    pub fn share_with(&mut self, gpu: &Gpu) -> Result<(), Error> {
        let place = self.gpu.driver().nodes().iter().position(|node| core::ptr::eq(node, gpu.node()));
        let bit = 1 << place.ok_or(Error::BadTopology("gpu_id"))?;
        map_to_gpu(gpu, self.handle)?;
        self.mapped_on |= bit;
        Ok(())
    }

    /// The address on the GPU.
    #[inline]
    pub fn address(&self) -> u64 {
        self.reservation.start.addr().get() as u64
    }

    /// The size in bytes, a whole number of pages.
    #[inline]
    pub fn size(&self) -> usize {
        self.len
    }

    pub(crate) fn handle(&self) -> u64 {
        self.handle
    }

    fn free(&mut self) -> Result<(), Error> {
        let driver = self.gpu.driver();
        let unmap = |gpu_id: &u32| uapi::UnmapMemoryFromGpu {
            handle: self.handle,
            device_ids_array_ptr: core::ptr::from_ref(gpu_id).expose_provenance() as u64,
            n_devices: 1,
            n_success: 0,
        };
        // SAFETY: the buffer is being dropped, so nothing uses it, and the kernel reads one id each time.
        unsafe {
            for (_, node) in
                driver.nodes().iter().enumerate().filter(|(place, _)| self.mapped_on >> place & 1 != 0)
            {
                driver.ioctl(unmap(&node.gpu_id))?;
            }
            driver.ioctl(uapi::FreeMemoryOfGpu { handle: self.handle })?;
            self.reservation.release(driver.system);
        }
        Ok(())
    }
}

/// Maps a buffer at its address on `gpu`. Allocating maps nothing.
pub(crate) fn map_to_gpu(gpu: &Gpu, handle: u64) -> Result<(), Error> {
    let request = uapi::MapMemoryToGpu {
        handle,
        device_ids_array_ptr: core::ptr::from_ref(&gpu.node().gpu_id).expose_provenance() as u64,
        n_devices: 1,
        n_success: 0,
    };
    // SAFETY: the kernel reads one id, and the buffer's addresses are its own on every GPU.
    unsafe { gpu.driver().ioctl(request) }.map(drop)
}

impl Drop for Memory<'_> {
    fn drop(&mut self) {
        // If the kernel keeps the buffer, its addresses must stay reserved, so a failure leaks the rest.
        let _ = self.free();
    }
}

impl<'g> HostMemory<'g> {
    /// The address on the CPU. The GPU may change the bytes at any time that it was asked to.
    #[inline]
    pub fn start(&self) -> NonNull<u8> {
        self.0.reservation.start
    }

    /// Copies `bytes` to `offset`.
    ///
    /// # Panics
    ///
    /// If they do not fit.
    pub fn write(&mut self, offset: usize, bytes: &[u8]) {
        assert!(
            offset <= self.size() && bytes.len() <= self.size() - offset,
            "write past the end of a buffer"
        );
        // SAFETY: the range lies in the mapping, which `&mut self` holds alone.
        unsafe { self.start().add(offset).copy_from_nonoverlapping(NonNull::from(bytes).cast(), bytes.len()) }
    }

    /// Gives up the CPU's access.
    pub fn into_memory(self) -> Memory<'g> {
        self.0
    }
}

impl<'g> Deref for HostMemory<'g> {
    type Target = Memory<'g>;

    #[inline]
    fn deref(&self) -> &Memory<'g> {
        &self.0
    }
}
