//! What the command processor hands to the core.

use codeobj::KernelDescriptor;

/// One kernel dispatch.
#[derive(Clone, Debug)]
pub struct Dispatch {
    /// The descriptor, as the command processor read it.
    pub descriptor: KernelDescriptor,
    /// Where the descriptor lies: the packet's `kernel_object`.
    pub descriptor_address: u64,
    /// Where the packet lies.
    pub packet_address: u64,
    /// Where the queue's `amd_queue_t` lies.
    pub queue_address: u64,
    /// The packet's `kernarg_address`.
    pub kernarg_address: u64,
    /// The packet's index in its queue.
    pub dispatch_id: u64,
    /// The grid, in work-items.
    pub grid_size: [u32; 3],
    /// A whole work-group, in work-items.
    pub group_size: [u32; 3],
    /// The packet's `group_segment_size`, in bytes.
    pub lds_size: u32,
    /// The packet's `private_segment_size`, in bytes for each work-item.
    pub private_size: u32,
    /// The queue's scratch memory.
    pub scratch: Scratch,
    /// The base of the 4 GiB of flat addresses that reach local memory.
    pub lds_aperture: u64,
    /// The base of the 4 GiB of flat addresses that reach private memory.
    pub scratch_aperture: u64,
    /// What `SET_TRAP_HANDLER` installed.
    pub trap_handler: Option<TrapHandler>,
}

/// A queue's scratch memory: one slot for each wave in flight.
#[derive(Clone, Copy, Debug, Default)]
pub struct Scratch {
    /// The address of slot 0.
    pub base: u64,
    /// The size of a slot in bytes.
    pub wave_size: u32,
    /// The queue's scratch descriptor, for kernels that ask for it in registers.
    pub descriptor: [u32; 4],
}

/// A second-level trap handler.
#[derive(Clone, Copy, Debug)]
pub struct TrapHandler {
    /// The address of its code (TBA).
    pub code: u64,
    /// The address of its data (TMA).
    pub data: u64,
}

/// One work-group of a dispatch.
#[derive(Clone, Copy, Debug, Default)]
pub struct Group {
    /// Its position, counted in work-groups.
    pub id: [u32; 3],
    /// The scratch slot of its first wave. The other waves take the slots that follow.
    pub scratch_slot: u32,
    /// The XCC that runs it.
    pub xcc: u32,
}

impl Dispatch {
    /// The number of work-groups in each dimension, partial ones included.
    pub fn group_counts(&self) -> [u32; 3] {
        [0, 1, 2].map(|axis| self.grid_size[axis].div_ceil(self.group_size[axis].max(1)))
    }
}
