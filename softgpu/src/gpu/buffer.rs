//! A buffer object's memory, behind the caches.

use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering::SeqCst};

use kfd::{Errno, uapi};
use memmap2::{MmapOptions, MmapRaw};
use rustix::fs::{FallocateFlags, fallocate};
use zerocopy::{FromBytes, Immutable, IntoBytes};

use super::{Gpu, Halt};
use crate::kernel::{File, UserMemory};
use crate::report::require;
use crate::{Access, Violation};

pub struct Buffer {
    /// Where it lies on every GPU that maps it.
    pub address: u64,
    pub len: u64,
    pub flags: u32,
    /// The GPU that it was allocated on.
    pub gpu_id: u32,
    backing: Backing,
    is_cached: bool,
    /// Whether the CPU or another GPU can see it.
    is_shared: AtomicBool,
}

pub enum Backing {
    /// The device's own view of a part of a file. The part is given back on drop if it has an `owner`.
    File { view: MmapRaw, owner: Option<(Arc<File>, u64)> },
    /// The program's pages at this CPU address.
    User(UserMemory, u64),
}

impl Backing {
    pub fn viewing(file: &File, offset: u64, len: u64) -> Result<Self, Errno> {
        Ok(Self::File { view: view(file, offset, len)?, owner: None })
    }

    pub fn owning(file: &Arc<File>, offset: u64, len: u64) -> Result<Self, Errno> {
        Ok(Self::File { view: view(file, offset, len)?, owner: Some((Arc::clone(file), offset)) })
    }
}

fn view(file: &File, offset: u64, len: u64) -> Result<MmapRaw, Errno> {
    MmapOptions::new().offset(offset).len(len as usize).map_raw(&file.memory).map_err(|_| Errno::NOMEM)
}

fn punch_hole(file: &File, offset: u64, len: u64) -> Result<(), Errno> {
    fallocate(&file.memory, FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE, offset, len)
}

impl Drop for Backing {
    fn drop(&mut self) {
        if let Self::File { view, owner: Some((file, offset)) } = self {
            // If this fails, the memory lasts as long as the file.
            _ = punch_hole(file, *offset, view.len() as u64);
        }
    }
}

impl Buffer {
    pub fn new(address: u64, len: u64, flags: u32, gpu: &Gpu, backing: Backing) -> Self {
        let is_cached = flags & (gpu.config.traits.uncached_by | uapi::DOORBELL | uapi::MMIO_REMAP) == 0;
        let is_shared = AtomicBool::new(matches!(backing, Backing::User(..)));
        Self { address, len, flags, gpu_id: gpu.id, backing, is_cached, is_shared }
    }

    /// Whether any of `flags` was given.
    pub fn has(&self, flags: u32) -> bool {
        self.flags & flags != 0
    }

    /// Whether the GPU's L2 may hold its lines.
    pub fn is_cached(&self) -> bool {
        self.is_cached
    }

    pub fn require_uncached(&self, what: &str) -> Result<(), Violation> {
        let (address, flags) = (self.address, self.flags);
        require!(
            !self.is_cached(),
            ControlMemoryCached,
            "{what} is in the buffer at {address:#x}, with the flags {flags:#x}"
        );
        Ok(())
    }

    pub fn mark_shared(&self) {
        self.is_shared.store(true, SeqCst);
    }

    pub fn is_shared(&self) -> bool {
        self.is_shared.load(SeqCst)
    }

    /// The program can unmap its own pages under the GPU.
    pub fn has_vanished(&self) -> bool {
        matches!(self.backing, Backing::User(memory, address) if !memory.is_mapped(address, self.len))
    }

    /// Fills the start with what is neither zero, a small number nor a valid address.
    pub fn poison(&self, at_most: u64) {
        if let Some(start) = self.pointer() {
            // SAFETY: the range lies in the view, and nothing else knows the buffer yet.
            unsafe { start.write_bytes(0xcd, self.len.min(at_most) as usize) }
        }
    }

    /// The first byte, unless it is in another process.
    pub fn pointer(&self) -> Option<NonNull<u8>> {
        match &self.backing {
            Backing::File { view, .. } => NonNull::new(view.as_mut_ptr()),
            Backing::User(memory, address) => memory.pointer(*address),
        }
    }

    /// Where `len` bytes at `offset` lie: in our own view, or at an address of the program's.
    fn locate(&self, offset: u64, len: usize, access: Access) -> Result<Location, Halt> {
        if offset.saturating_add(len as u64) > self.len {
            return Err(Halt::PageFault(self.address.wrapping_add(self.len.max(offset)), access));
        }
        Ok(match (self.pointer(), &self.backing) {
            (None, Backing::User(memory, address)) => Location::Elsewhere(*memory, address + offset),
            // SAFETY: the offset lies in the buffer.
            (start, _) => Location::Here(unsafe { start.expect("a view is not null").add(offset as usize) }),
        })
    }

    pub fn read(&self, offset: u64, bytes: &mut [u8]) -> Result<(), Halt> {
        match self.locate(offset, bytes.len(), Access::Read)? {
            // SAFETY: the range lies in the buffer. As on a bus, a concurrent writer may tear the bytes.
            Location::Here(start) => unsafe { start.as_ptr().copy_to(bytes.as_mut_ptr(), bytes.len()) },
            Location::Elsewhere(memory, address) => {
                memory
                    .read(address, bytes)
                    .map_err(|_| Halt::PageFault(self.address + offset, Access::Read))?;
            }
        }
        Ok(())
    }

    pub fn write(&self, offset: u64, bytes: &[u8]) -> Result<(), Halt> {
        match self.locate(offset, bytes.len(), Access::Write)? {
            // SAFETY: the range lies in the buffer, which the program has given to the GPU.
            Location::Here(start) => unsafe { start.as_ptr().copy_from(bytes.as_ptr(), bytes.len()) },
            Location::Elsewhere(memory, address) => {
                memory
                    .write(address, bytes)
                    .map_err(|_| Halt::PageFault(self.address + offset, Access::Write))?;
            }
        }
        Ok(())
    }

    /// Writes zeros, which where possible take none of the host's memory.
    pub fn clear(&self, offset: u64, len: usize) -> Result<(), Halt> {
        self.locate(offset, len, Access::Write)?;
        match &self.backing {
            Backing::File { owner: Some((file, start)), .. }
                if punch_hole(file, start + offset, len as u64).is_ok() =>
            {
                Ok(())
            }
            _ => self.write(offset, &vec![0; len]),
        }
    }

    pub fn get<T: FromBytes + IntoBytes>(&self, offset: u64) -> Result<T, Halt> {
        let mut value = T::new_zeroed();
        self.read(offset, value.as_mut_bytes()).map(|()| value)
    }

    /// Loads a word that the program may be storing.
    pub fn load<W: Word>(&self, offset: u64) -> Result<W, Halt> {
        self.atomic::<W>(offset)?.map_or_else(|| self.get(offset), |word| Ok(W::load(word)))
    }

    /// Changes a word, and returns what it was. That is one step unless the word is in another process.
    pub fn update<W: Word>(&self, offset: u64, change: impl Fn(W) -> W) -> Result<W, Halt> {
        match self.atomic::<W>(offset)? {
            Some(word) => Ok(W::update(word, change)),
            None => self.get(offset).and_then(|old| self.write(offset, change(old).as_bytes()).map(|()| old)),
        }
    }

    pub fn swap<W: Word>(&self, offset: u64, value: W) -> Result<W, Halt> {
        self.update(offset, |_| value)
    }

    fn atomic<W: Word>(&self, offset: u64) -> Result<Option<&W::Atomic>, Halt> {
        Ok(match self.locate(offset, size_of::<W>(), Access::Atomic)? {
            Location::Here(start) if start.cast::<W::Atomic>().is_aligned() => {
                // SAFETY: the word is aligned, and lives as long as the buffer.
                Some(unsafe { start.cast().as_ref() })
            }
            _ => None,
        })
    }
}

enum Location {
    Here(NonNull<u8>),
    Elsewhere(UserMemory, u64),
}

/// An integer that has an atomic form of the same size.
pub trait Word: Copy + FromBytes + IntoBytes + Immutable {
    type Atomic;
    fn load(word: &Self::Atomic) -> Self;
    fn update(word: &Self::Atomic, change: impl Fn(Self) -> Self) -> Self;
}

macro_rules! words {
    ($($word:ty: $atomic:ty),*) => {$(
        impl Word for $word {
            type Atomic = $atomic;

            fn load(word: &$atomic) -> Self {
                word.load(SeqCst)
            }

            fn update(word: &$atomic, change: impl Fn(Self) -> Self) -> Self {
                word.update(SeqCst, SeqCst, change)
            }
        }
    )*};
}

words!(u32: AtomicU32, u64: AtomicU64);
