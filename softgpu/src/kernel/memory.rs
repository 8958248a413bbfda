//! Buffer objects: allocation and GPU mappings (`kfd_chardev.c`, `amdgpu_amdkfd_gpuvm.c`).

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use kfd::Errno;
use kfd::uapi::{self, PAGE_SIZE};

use super::mmap::{Aperture, Offsets};
use super::{Process, State};
use crate::config::Linux;
use crate::gpu::{Backing, Buffer, Gpu, Vm};
use crate::machine::Platform;
use crate::report::violation;

/// A buffer that a handle names. It counts against the limits until it is freed.
pub struct Allocation {
    pub buffer: Arc<Buffer>,
    pub mmap_offset: u64,
    vm: Arc<Vm>,
}

/// The count of used bytes that a buffer with these flags adds to, and its limit.
fn budget(vm: &Vm, flags: u32) -> Option<(&AtomicU64, u64)> {
    if flags & uapi::VRAM != 0 {
        Some((&vm.gpu.vram_used, vm.gpu.vram_bytes))
    } else {
        (flags & uapi::GTT != 0).then_some((&vm.platform.gtt_used, Platform::GTT_BYTES))
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        if let Some((used, _)) = budget(&self.vm, self.buffer.flags) {
            used.fetch_sub(self.buffer.len, Relaxed);
        }
        self.vm.platform.log.counters.lock().live_allocations -= 1;
    }
}

impl Process {
    pub(super) fn available_memory(&self, request: &mut uapi::AvailableMemory) -> Result<(), Errno> {
        const GRANULE: u64 = 2 << 20;
        let gpu = &self.vm(request.gpu_id)?.gpu;
        request.available = (gpu.vram_bytes - gpu.vram_used.load(Relaxed)) / GRANULE * GRANULE;
        Ok(())
    }

    pub(super) fn allocate(&self, request: &mut uapi::AllocMemoryOfGpu) -> Result<(), Errno> {
        let (mut state, flags) = (self.state.lock(), request.flags);
        let gpu = &self.vm(request.gpu_id)?.gpu;
        let public_vram = uapi::VRAM | uapi::PUBLIC;
        if request.size == 0 || flags & public_vram == public_vram && !gpu.is_large_bar() {
            return Err(Errno::INVAL);
        }
        let vm = self.acquired_vm(&state, gpu.id, Errno::NODEV)?;
        if flags & uapi::AQL_QUEUE_MEM != 0 {
            vm.flag(violation!(
                DoubledRing,
                "the buffer at {:#x} has the flag AQL_QUEUE_MEM",
                request.va_addr
            ));
        }
        let len = request.size.checked_next_multiple_of(PAGE_SIZE as u64).filter(|&len| len < 1 << 47);
        let len = len.ok_or(Errno::NOMEM)?;
        if budget(vm, flags).is_some_and(|(used, limit)| used.load(Relaxed) + len > limit) {
            return Err(Errno::NOMEM);
        }
        let (backing, mmap_offset) = self.back(&state, gpu, request, len)?;
        if let Some((used, limit)) = budget(vm, flags) {
            // Another process may have been quicker.
            let take = |used: u64| Some(used + len).filter(|&total| total <= limit);
            used.try_update(Relaxed, Relaxed, take).map_err(|_| Errno::NOMEM)?;
        }
        let buffer = Arc::new(Buffer::new(request.va_addr, len, flags, gpu, backing));
        if buffer.has(uapi::VRAM) {
            buffer.poison(if self.platform.chaos.is_on() { 16 << 20 } else { 256 << 10 });
        }

        // Linux reuses the lowest free handle, which shows up a double free.
        let first = u64::from(gpu.id) << 32;
        request.handle =
            super::lowest_free(first, state.allocations.range(first..).map(|(&handle, _)| handle));
        request.mmap_offset = mmap_offset;
        let mut counters = self.platform.log.counters.lock();
        counters.live_allocations += 1;
        counters.allocated_bytes += buffer.len;
        drop(counters);
        state.allocations.insert(request.handle, Allocation { buffer, mmap_offset, vm: Arc::clone(vm) });
        Ok(())
    }

    /// A new buffer's memory, and the offset at which the CPU maps it.
    fn back(
        &self,
        state: &State,
        gpu: &Gpu,
        request: &uapi::AllocMemoryOfGpu,
        len: u64,
    ) -> Result<(Backing, u64), Errno> {
        let has = |flag| request.flags & flag != 0;
        let file = &state.render_files[&gpu.id];
        // GPUs' offsets differ, so that one used on the wrong node finds nothing.
        let new_offset = || file.next_offset.fetch_add(len, Relaxed) + ((gpu.index as u64) << 49);
        if has(uapi::VRAM | uapi::GTT) {
            let offset = new_offset();
            return Ok((Backing::owning(file, offset, len)?, offset));
        }
        if has(uapi::USERPTR) {
            let address = request.mmap_offset;
            return if self.platform.config.no_userptr {
                Err(Errno::OPNOTSUPP)
            } else if address == 0 || !address.is_multiple_of(PAGE_SIZE as u64) {
                Err(Errno::INVAL)
            } else if !self.memory.is_writable(address, len) {
                Err(Errno::FAULT)
            } else {
                Ok((Backing::User(self.memory, address), new_offset()))
            };
        }
        let aperture = if has(uapi::DOORBELL) { Aperture::Doorbells } else { Aperture::Registers };
        if !has(uapi::DOORBELL | uapi::MMIO_REMAP) || request.size != aperture.size() {
            return Err(Errno::INVAL);
        }
        if !has(uapi::DOORBELL) && gpu.config.no_mmio {
            return Err(Errno::NOMEM);
        }
        Ok((self.view(aperture, gpu)?, self.offsets.of(aperture, gpu)))
    }

    pub(super) fn view(&self, aperture: Aperture, gpu: &Gpu) -> Result<Backing, Errno> {
        Backing::viewing(&self.kfd, Offsets::Backing.of(aperture, gpu), aperture.size())
    }

    pub(super) fn free(&self, handle: u64) -> Result<(), Errno> {
        let mut state = self.state.lock();
        if state.event_page_handle == Some(handle) {
            return Err(Errno::PERM);
        }
        let buffer = &state.allocations.get(&handle).ok_or(Errno::INVAL)?.buffer;
        if self.vms.iter().any(|vm| vm.has_mapped(buffer)) {
            return Err(Errno::BUSY);
        }
        state.allocations.remove(&handle);
        Ok(())
    }

    pub(super) fn map_to_gpus(&self, request: &mut uapi::MapMemoryToGpu) -> Result<(), Errno> {
        let gpus = (request.device_ids_array_ptr, request.n_devices);
        self.for_each_gpu(request.handle, gpus, &mut request.n_success, |state, buffer, gpu_id| {
            let vm = self.acquired_vm(state, gpu_id, Errno::NODEV)?;
            if gpu_id != buffer.gpu_id {
                // A peer reaches VRAM only through the BAR.
                if buffer.has(uapi::VRAM) && !self.vm(buffer.gpu_id)?.gpu.is_large_bar() {
                    return Err(Errno::INVAL);
                }
                buffer.mark_shared();
            }
            vm.map(buffer)
        })
    }

    pub(super) fn unmap_from_gpus(&self, request: &mut uapi::UnmapMemoryFromGpu) -> Result<(), Errno> {
        let gpus = (request.device_ids_array_ptr, request.n_devices);
        self.for_each_gpu(request.handle, gpus, &mut request.n_success, |state, buffer, gpu_id| {
            let vm = self.vm(gpu_id)?;
            if state.queues.values().any(|queue| queue.uses(vm, buffer)) {
                if self.platform.config.linux >= Linux::V6_12 {
                    return Err(Errno::BUSY);
                }
                vm.flag(violation!(
                    QueueBufferUnmapped,
                    "a queue still uses the buffer at {:#x}",
                    buffer.address
                ));
            }
            vm.unmap(buffer)
        })
    }

    /// Works through a list of GPU ids, from the first that is not `done`.
    fn for_each_gpu(
        &self,
        handle: u64,
        (ids, count): (u64, u32),
        done: &mut u32,
        act: impl Fn(&State, &Arc<Buffer>, u32) -> Result<(), Errno>,
    ) -> Result<(), Errno> {
        if count == 0 || *done > count {
            return Err(Errno::INVAL);
        }
        let (ids, state) = (self.memory.get_array::<u32>(ids, count)?, self.state.lock());
        self.vm((handle >> 32) as u32)?;
        let buffer = &state.allocations.get(&handle).ok_or(Errno::NOMEM)?.buffer;
        for &gpu_id in &ids[*done as usize..] {
            act(&state, buffer, gpu_id)?;
            *done += 1;
            if self.platform.chaos.one_in(8) {
                return Err(Errno::INTR);
            }
        }
        Ok(())
    }

    pub(super) fn set_event_page(&self, handle: u64) -> Result<(), Errno> {
        let mut state = self.state.lock();
        let Allocation { buffer, vm, .. } = state.allocations.get(&handle).ok_or(Errno::INVAL)?;
        if buffer.has(uapi::USERPTR) || buffer.len < uapi::EVENT_PAGE_SIZE as u64 {
            return Err(Errno::INVAL);
        }
        self.events.set_page(buffer)?;
        if let Err(violation) = buffer.require_uncached("the event page") {
            vm.flag(violation);
        }
        state.event_page_handle = Some(handle);
        Ok(())
    }
}
