//! One process's address space on one GPU.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};

use kfd::Errno;
use kfd::uapi::{self, PAGE_SIZE};
use parking_lot::{Mutex, RwLock};
use softgpu_shader::TrapHandler;
use zerocopy::{FromBytes, IntoBytes};

use super::cache::L2;
use super::code::Code;
use super::{Buffer, GPUVM, Gpu, Halt};
use crate::kernel::Events;
use crate::machine::Platform;
use crate::{Access, Fault, Violation};

pub struct Vm {
    pub platform: Arc<Platform>,
    pub gpu: Arc<Gpu>,
    pub events: Arc<Events>,
    pub trap_handler: Mutex<Option<TrapHandler>>,
    pub has_memory_policy: AtomicBool,
    pub(super) l2: L2,
    pub(super) code: Code,
    /// By address.
    page_table: RwLock<BTreeMap<u64, Arc<Buffer>>>,
    /// Counts unmappings, after each of which remembered translations are void.
    unmappings: AtomicU64,
    is_stopped: AtomicBool,
}

/// An address, translated.
pub struct Place {
    pub buffer: Arc<Buffer>,
    pub offset: u64,
}

impl Vm {
    pub fn new(platform: &Arc<Platform>, gpu: &Arc<Gpu>, events: &Arc<Events>) -> Arc<Self> {
        let vm = Arc::new(Self {
            platform: Arc::clone(platform),
            gpu: Arc::clone(gpu),
            events: Arc::clone(events),
            trap_handler: Mutex::default(),
            has_memory_policy: AtomicBool::new(false),
            l2: L2::default(),
            code: Code::new(gpu.config.chip),
            page_table: RwLock::default(),
            unmappings: AtomicU64::new(0),
            is_stopped: AtomicBool::new(false),
        });
        let mut vms = gpu.vms.lock();
        vms.retain(|vm| vm.strong_count() > 0);
        vms.push(Arc::downgrade(&vm));
        vm
    }

    /// Mapping a buffer twice does nothing.
    pub fn map(&self, buffer: &Arc<Buffer>) -> Result<(), Errno> {
        if self.has_mapped(buffer) {
            return Ok(());
        }
        let (start, end) = (buffer.address, buffer.address.saturating_add(buffer.len));
        let mut table = self.page_table.write();
        let overlaps =
            table.range(..end).next_back().is_some_and(|(_, other)| other.address + other.len > start);
        if overlaps || !start.is_multiple_of(PAGE_SIZE as u64) || start < GPUVM.start || end > GPUVM.end {
            return Err(Errno::INVAL);
        }
        self.code.note_mapping(buffer);
        table.insert(start, Arc::clone(buffer));
        Ok(())
    }

    pub fn unmap(&self, buffer: &Arc<Buffer>) -> Result<(), Errno> {
        if !self.has_mapped(buffer) {
            return Err(Errno::INVAL);
        }
        self.page_table.write().remove(&buffer.address);
        self.unmappings.fetch_add(1, SeqCst);
        self.l2.evict(buffer);
        self.code.note_unmapping(buffer);
        Ok(())
    }

    pub fn has_mapped(&self, buffer: &Arc<Buffer>) -> bool {
        self.page_table.read().get(&buffer.address).is_some_and(|mapped| Arc::ptr_eq(mapped, buffer))
    }

    pub fn unmappings(&self) -> u64 {
        self.unmappings.load(SeqCst)
    }

    /// The buffer that is mapped at `address`.
    pub fn mapping(&self, address: u64) -> Option<Arc<Buffer>> {
        let table = self.page_table.read();
        table
            .range(..=address)
            .next_back()
            .filter(|(start, buffer)| address - **start < buffer.len)
            .map(|(_, found)| Arc::clone(found))
    }

    /// Translates an address, as the GPU does for every access.
    pub fn find(&self, address: u64, access: Access) -> Result<Place, Halt> {
        let buffer = self.mapping(address).filter(|buffer| permits(buffer, access) && !buffer.has_vanished());
        buffer
            .map(|buffer| Place { offset: address - buffer.address, buffer })
            .ok_or(Halt::PageFault(address, access))
    }

    /// Calls `visit` with each part of a range that lies in one buffer, and that part's span in the range.
    pub fn walk(
        &self,
        address: u64,
        len: usize,
        access: Access,
        mut visit: impl FnMut(Place, std::ops::Range<usize>) -> Result<(), Halt>,
    ) -> Result<(), Halt> {
        let mut done = 0;
        while done < len {
            let place = self.find(address.wrapping_add(done as u64), access)?;
            let end = len.min(done + (place.buffer.len - place.offset) as usize);
            visit(place, done..end)?;
            done = end;
        }
        Ok(())
    }

    /// Reads past the caches.
    pub fn read(&self, address: u64, bytes: &mut [u8], access: Access) -> Result<(), Halt> {
        self.walk(address, bytes.len(), access, |place, span| {
            place.buffer.read(place.offset, &mut bytes[span])
        })
    }

    /// Writes past the caches.
    pub fn write(&self, address: u64, bytes: &[u8]) -> Result<(), Halt> {
        self.walk(address, bytes.len(), Access::Write, |place, span| {
            place.buffer.write(place.offset, &bytes[span])
        })
    }

    pub fn get<T: FromBytes + IntoBytes>(&self, address: u64) -> Result<T, Halt> {
        let mut value = T::new_zeroed();
        self.read(address, value.as_mut_bytes(), Access::Read).map(|()| value)
    }

    /// Whether an atomic can reach this buffer from this GPU.
    pub fn carries_atomics(&self, buffer: &Buffer) -> bool {
        !self.gpu.config.no_atomics || buffer.has(uapi::VRAM) && buffer.gpu_id == self.gpu.id
    }

    /// Takes all the process's queues off the GPU, for good.
    pub fn stop(&self) {
        self.is_stopped.store(true, SeqCst);
    }

    pub fn is_stopped(&self) -> bool {
        self.is_stopped.load(SeqCst) || self.gpu.is_stalled()
    }

    /// Reports a broken rule, and ends the work on this GPU as a reset would.
    pub fn flag(&self, violation: Violation) {
        self.stop();
        self.platform.log.report(violation);
        self.events.hardware_exception(self.gpu.id, true);
    }

    /// Does what follows when an engine halts.
    pub fn handle(&self, halt: Halt) {
        match halt {
            Halt::Stopped => {}
            Halt::Broken(violation) => self.flag(violation),
            Halt::PageFault(address, access) => {
                self.stop();
                self.platform.log.faults.lock().push(Fault::Page { address, access });
                // The interrupt says only whether the access was a write, which Linux passes on as ReadOnly.
                let failure = uapi::MemoryFailure {
                    ReadOnly: matches!(access, Access::Write | Access::Atomic).into(),
                    ..Default::default()
                };
                let va = address & ((1 << 48) - PAGE_SIZE as u64);
                self.events.memory_exception(uapi::MemoryException {
                    failure,
                    va,
                    gpu_id: self.gpu.id,
                    ErrorType: 0,
                });
            }
        }
    }
}

pub fn permits(buffer: &Buffer, access: Access) -> bool {
    match access {
        Access::Read => true,
        Access::Write | Access::Atomic => buffer.has(uapi::WRITABLE),
        Access::Execute => buffer.has(uapi::EXECUTABLE),
    }
}
