//! Linux's side: what `amdkfd` and `amdgpu` keep for a process, and the calls that they answer.

mod drm;
mod events;
mod ioctl;
mod memory;
mod mmap;
mod queues;
mod sysfs;
mod user_memory;

use std::collections::BTreeMap;
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use kfd::Errno;
use parking_lot::Mutex;
use rustix::fs::{MemfdFlags, ftruncate, memfd_create};

pub use events::Events;
pub use mmap::Offsets;
pub use sysfs::Sysfs;
pub use user_memory::{UserMemory, Vicinity};

use crate::Violation;
use crate::gpu::Vm;
use crate::machine::Platform;

/// An open device node.
pub struct File {
    /// The position of a render node's GPU, or `None` for `/dev/kfd`.
    pub gpu: Option<usize>,
    /// A sparse file that holds whatever can be mapped through the node.
    pub memory: OwnedFd,
    /// Offsets are never reused, so a stale mapping cannot reach a new buffer.
    next_offset: AtomicU64,
}

impl File {
    const SIZE: u64 = 1 << 56;
    /// `DRM_FILE_PAGE_OFFSET_START`, in bytes.
    const FIRST_BUFFER: u64 = 1 << 32;

    fn new(gpu: Option<usize>) -> Result<Arc<Self>, Errno> {
        let memory = memfd_create("softgpu", MemfdFlags::CLOEXEC)?;
        ftruncate(&memory, Self::SIZE)?;
        Ok(Arc::new(Self { gpu, memory, next_offset: AtomicU64::new(Self::FIRST_BUFFER) }))
    }

    pub fn is_kfd(&self) -> bool {
        self.gpu.is_none()
    }
}

/// The thread that makes an ioctl.
pub trait Caller {
    /// The device node behind one of its descriptors.
    fn file(&self, fd: i32) -> Option<Arc<File>>;
    /// Whether a signal should end its wait.
    fn is_interrupted(&self) -> bool;
}

/// The state that belongs to an address space, and outlives its descriptors.
pub struct Process {
    platform: Arc<Platform>,
    memory: UserMemory,
    offsets: Offsets,
    /// Every open `/dev/kfd` is the same.
    kfd: Arc<File>,
    /// One for each GPU that is not hidden.
    vms: Vec<Arc<Vm>>,
    pub events: Arc<Events>,
    /// The device's threads never take this lock, so it can be held while they are joined.
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// By GPU id.
    render_files: BTreeMap<u32, Arc<File>>,
    /// By handle.
    allocations: BTreeMap<u64, memory::Allocation>,
    event_page_handle: Option<u64>,
    /// Whether faulting accesses are to be replayed, once the process has said.
    xnack: Option<bool>,
    /// By queue id.
    queues: BTreeMap<u32, queues::UserQueue>,
}

impl Process {
    pub fn new(platform: &Arc<Platform>, memory: UserMemory, offsets: Offsets) -> Result<Self, Errno> {
        let events = Arc::new(Events::new(platform, memory));
        let visible = platform.gpus.iter().filter(|gpu| !gpu.config.hidden);
        Ok(Self {
            platform: Arc::clone(platform),
            memory,
            offsets,
            kfd: File::new(None)?,
            vms: visible.map(|gpu| Vm::new(platform, gpu, &events)).collect(),
            events,
            state: Mutex::default(),
        })
    }

    /// Opens a device node.
    pub fn open(&self, path: &str) -> Result<Arc<File>, Errno> {
        match (*self.platform.sysfs.devices.get(path).ok_or(Errno::NOENT)?)? {
            None => Ok(Arc::clone(&self.kfd)),
            gpu => File::new(gpu),
        }
    }

    fn vm(&self, gpu_id: u32) -> Result<&Arc<Vm>, Errno> {
        self.vms.iter().find(|vm| vm.gpu.id == gpu_id).ok_or(Errno::INVAL)
    }

    /// The address space on a GPU. Calls differ in what they give when it was never acquired.
    fn acquired_vm(&self, state: &State, gpu_id: u32, otherwise: Errno) -> Result<&Arc<Vm>, Errno> {
        let vm = self.vm(gpu_id)?;
        if state.render_files.contains_key(&gpu_id) { Ok(vm) } else { Err(otherwise) }
    }

    /// Reports a rule that concerns no one GPU, and ends the work of all.
    fn flag(&self, violation: Violation) {
        self.platform.log.report(violation);
        self.vms.iter().for_each(|vm| vm.stop());
        self.events.hardware_exception(0, true);
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // The engines stop before their memory goes.
        self.state.get_mut().queues.clear();
    }
}

/// The first number from `first` that is not among `taken`, which ascend from there.
fn lowest_free(first: u64, taken: impl Iterator<Item = u64>) -> u64 {
    first + taken.zip(first..).take_while(|(taken, number)| taken == number).count() as u64
}
