//! The caches of code and kernel descriptors, which only an explicit invalidation empties.

use std::collections::{BTreeSet, HashMap};

use codeobj::KernelDescriptor;
use gfx_chip::Chip;
use kfd::uapi;
use parking_lot::Mutex;
use softgpu_shader::CodeCache;

use super::{Buffer, Halt, Vm};
use crate::Access;
use crate::report::require;

/// How much of a kernel is compared with what was cached. An entry point is aligned to this, so it is mapped.
const SAMPLE_BYTES: usize = KernelDescriptor::ENTRY_ALIGN as usize;

pub struct Code {
    pub decoded: CodeCache,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// By the descriptor's address.
    kernels: HashMap<u64, (KernelDescriptor, [u8; SAMPLE_BYTES])>,
    /// The addresses of executable, cached buffers that no invalidation has followed.
    new_buffers: BTreeSet<u64>,
}

impl Code {
    pub fn new(chip: &'static Chip) -> Self {
        Self { decoded: CodeCache::new(chip), state: Mutex::default() }
    }

    /// AMD's runtime runs its own kernels from uncached memory without an invalidation, so that is allowed.
    pub fn note_mapping(&self, buffer: &Buffer) {
        if buffer.has(uapi::EXECUTABLE) && buffer.is_cached() {
            self.state.lock().new_buffers.insert(buffer.address);
        }
    }

    pub fn note_unmapping(&self, buffer: &Buffer) {
        self.state.lock().new_buffers.remove(&buffer.address);
    }

    pub fn invalidate(&self) {
        self.decoded.invalidate();
        *self.state.lock() = State::default();
    }

    /// The descriptor at `address`, if the caches hold nothing else for it.
    pub fn descriptor(&self, vm: &Vm, address: u64) -> Result<KernelDescriptor, Halt> {
        require!(
            address.is_multiple_of(KernelDescriptor::ALIGN),
            CodeMisaligned,
            "the descriptor is at {address:#x}"
        );
        let descriptor: KernelDescriptor = vm.get(address)?;
        let entry = descriptor.entry(address);
        require!(
            entry.is_multiple_of(KernelDescriptor::ENTRY_ALIGN),
            CodeMisaligned,
            "the entry point is at {entry:#x}"
        );
        let code = vm.find(entry, Access::Execute)?;
        let now = (descriptor, code.buffer.get(code.offset)?);

        let mut state = self.state.lock();
        require!(
            !state.new_buffers.contains(&code.buffer.address),
            CodeNotInvalidated,
            "no invalidation has followed the mapping of the kernel at {address:#x}"
        );
        let cached = state.kernels.entry(address).or_insert(now);
        require!(
            *cached == now,
            StaleCode,
            "the kernel at {address:#x} has changed since the last invalidation"
        );
        Ok(descriptor)
    }
}
