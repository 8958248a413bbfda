//! What `mmap` may map through `/dev/kfd` (`kfd_mmap`) and a render node (`amdgpu_gem_object_mmap`).

use std::ptr;

use kfd::uapi::{self, DOORBELL_SLICE_SIZE, PAGE_SIZE};
use kfd::{Errno, MapFlags, ProtFlags};

use super::{File, Process};
use crate::gpu::Gpu;
use crate::report::violation;

/// The offsets that a process is given for `/dev/kfd`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Offsets {
    /// Linux's: the type in bits 63:62, and the GPU's id in bits 61:46.
    Real,
    /// Positions in the file that backs the node, for a program whose `mmap` goes to that file.
    Backing,
}

/// What a process can map of one GPU through `/dev/kfd`.
#[derive(Clone, Copy)]
pub enum Aperture {
    Doorbells,
    Registers,
}

impl Aperture {
    pub fn size(self) -> u64 {
        match self {
            Self::Doorbells => DOORBELL_SLICE_SIZE as u64,
            Self::Registers => PAGE_SIZE as u64,
        }
    }
}

impl Offsets {
    pub(super) fn of(self, aperture: Aperture, gpu: &Gpu) -> u64 {
        match (self, aperture) {
            (Self::Real, Aperture::Doorbells) => 3 << 62 | u64::from(gpu.id) << 46,
            (Self::Real, Aperture::Registers) => u64::from(gpu.id) << 46,
            (Self::Backing, _) => (gpu.index as u64 + 1) << 20 | (aperture as u64) << 16,
        }
    }

    pub(super) fn of_events(self) -> u64 {
        if self == Self::Real { 2 << 62 } else { 1 << 16 }
    }
}

impl Process {
    /// Judges a mapping, and returns the offset in [`File::memory`] that serves it.
    pub fn check_map(
        &self,
        file: &File,
        offset: u64,
        len: u64,
        protection: ProtFlags,
        flags: MapFlags,
    ) -> Result<u64, Errno> {
        let len = len.checked_next_multiple_of(PAGE_SIZE as u64).ok_or(Errno::NOMEM)?;
        let is_private = !flags.contains(MapFlags::SHARED) && !protection.is_empty();
        let backing = match file.gpu {
            None => self.check_kfd_map(offset, len)?,
            Some(_) if is_private => return Err(Errno::INVAL),
            Some(_) => self.check_buffer_map(file, offset, len, protection).map(|()| offset)?,
        };
        if is_private {
            self.flag(violation!(PrivateMapping, "the mapping of offset {offset:#x} is not shared"));
        }
        Ok(backing)
    }

    fn check_kfd_map(&self, offset: u64, len: u64) -> Result<u64, Errno> {
        if offset == self.offsets.of_events() {
            // The GPU cannot reach the kernel's own event page, so only the size matters.
            let fits = self.events.has_page() && len <= uapi::EVENT_PAGE_SIZE as u64;
            return if fits { Ok(Offsets::Backing.of_events()) } else { Err(Errno::INVAL) };
        }
        let mut apertures = self
            .vms
            .iter()
            .flat_map(|vm| [Aperture::Doorbells, Aperture::Registers].map(|kind| (kind, &vm.gpu)));
        let (aperture, gpu) =
            apertures.find(|(kind, gpu)| self.offsets.of(*kind, gpu) == offset).ok_or(Errno::NODEV)?;
        if len == aperture.size() { Ok(Offsets::Backing.of(aperture, gpu)) } else { Err(Errno::INVAL) }
    }

    fn check_buffer_map(
        &self,
        file: &File,
        offset: u64,
        len: u64,
        protection: ProtFlags,
    ) -> Result<(), Errno> {
        let state = self.state.lock();
        let mut allocations = state.allocations.values();
        let allocation = allocations.find(|found| found.mmap_offset == offset).ok_or(Errno::INVAL)?;
        let (buffer, vm) = (&allocation.buffer, self.vm(allocation.buffer.gpu_id)?);
        if len > buffer.len {
            return Err(Errno::INVAL);
        }
        if !ptr::eq(file, &*state.render_files[&buffer.gpu_id]) {
            return Err(if file.gpu == Some(vm.gpu.index) { Errno::ACCESS } else { Errno::INVAL });
        }
        if buffer.has(uapi::USERPTR) {
            return Err(Errno::PERM);
        }
        if !protection.is_empty() {
            if buffer.has(uapi::VRAM) && !vm.gpu.is_large_bar() {
                vm.flag(violation!(
                    CpuMapsPrivateVram,
                    "the buffer at {:#x} is beyond the BAR",
                    buffer.address
                ));
            }
            buffer.mark_shared();
        }
        Ok(())
    }
}
