//! What a launch needs to know about a kernel.

use alloc::string::String;
use alloc::vec::Vec;

use crate::KernelDescriptor;

/// One kernel: its metadata and its descriptor, checked against each other.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Kernel {
    /// The name in the source; mangled for C++.
    pub name: String,
    /// When the kernel is meant to run.
    pub role: KernelRole,
    /// Where the descriptor is in the image. Add the image's address to get a packet's `kernel_object`.
    pub descriptor_offset: u64,
    /// The descriptor.
    pub descriptor: KernelDescriptor,
    /// Bytes of arguments, hidden ones included.
    pub kernarg_size: u32,
    /// The alignment of the arguments: a power of two, and at least the 16 that HSA requires.
    pub kernarg_align: u32,
    /// Bytes of local memory that a work-group needs, without dynamic local memory.
    pub group_segment_size: u32,
    /// Bytes of scratch that a work-item needs, without a dynamic stack.
    pub private_segment_size: u32,
    /// Whether the stack can grow past `private_segment_size`.
    pub uses_dynamic_stack: bool,
    /// Lanes in a wave: 32 or 64.
    pub wave_size: u32,
    /// The most work-items in a group: 1 to 1024.
    pub max_flat_work_group_size: u32,
    /// The only work-group size allowed, if the source names one.
    pub required_work_group_size: Option<[u32; 3]>,
    /// The source's `work_group_size_hint`.
    pub work_group_size_hint: Option<[u32; 3]>,
    /// The source's `vec_type_hint`.
    pub vec_type_hint: Option<String>,
    /// Whether the code assumes that the grid is a multiple of the work-group size. Version 4 never says.
    pub uniform_work_group_size: bool,
    /// Scalar registers used.
    pub sgpr_count: u32,
    /// Vector registers used.
    pub vgpr_count: u32,
    /// Accumulation registers used.
    pub agpr_count: u32,
    /// Scalar registers that were spilled.
    pub sgpr_spill_count: u32,
    /// Vector registers that were spilled.
    pub vgpr_spill_count: u32,
    /// For a block that kernels can enqueue, the symbol of its handle.
    pub device_enqueue_symbol: Option<String>,
    /// The arguments in the source, in order. None overlaps another, and all are inside `kernarg_size`.
    pub arguments: Vec<Argument>,
    /// The arguments that the runtime supplies, in order. They follow the others, under the same rules.
    pub hidden_arguments: Vec<HiddenArgument>,
}

/// When a kernel is meant to run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum KernelRole {
    /// When it is launched.
    #[default]
    Normal,
    /// Once after loading, before any other: it runs the constructors of global variables.
    Init,
    /// Once before unloading.
    Fini,
}

/// An argument that the caller supplies.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Argument {
    /// Where it starts in the kernarg segment.
    pub offset: u32,
    /// Its size in bytes: 4 for local memory, 8 for the other pointers.
    pub size: u32,
    /// How it is passed.
    pub kind: ArgumentKind,
    /// For local memory, the alignment of its start: a power of two. Otherwise 1.
    pub pointee_align: u32,
    /// Its name, if the compiler kept it.
    pub name: Option<String>,
    /// Its type as written in OpenCL C.
    pub type_name: Option<String>,
    /// What a pointer points into.
    pub address_space: Option<AddressSpace>,
    /// The declared access of an image or a pipe.
    pub access: Option<Access>,
    /// The access that the compiler saw the code make.
    pub actual_access: Option<Access>,
    /// Whether the pointee is `const`.
    pub is_const: bool,
    /// Whether the pointer is `restrict`.
    pub is_restrict: bool,
    /// Whether the pointee is `volatile`.
    pub is_volatile: bool,
}

/// How an argument is passed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ArgumentKind {
    /// Its own bytes.
    #[default]
    ByValue,
    /// A GPU address.
    GlobalBuffer,
    /// An offset into the work-group's local memory.
    DynamicSharedPointer,
    /// The address of a sampler descriptor.
    Sampler,
    /// The address of an image descriptor.
    Image,
    /// The address of a pipe.
    Pipe,
    /// The address of a device queue.
    Queue,
}

/// What a pointer points into.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AddressSpace {
    /// A work-item's own memory.
    Private,
    /// Memory that the whole device shares.
    Global,
    /// Global memory that does not change during a launch.
    Constant,
    /// A work-group's own memory.
    Local,
    /// Private, global or local memory.
    Generic,
    /// The global data share.
    Region,
}

/// What a kernel does with memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// It only reads.
    ReadOnly,
    /// It only writes.
    WriteOnly,
    /// It may do both.
    ReadWrite,
}

/// An argument that the runtime supplies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HiddenArgument {
    /// Where it starts in the kernarg segment. It is aligned to its size.
    pub offset: u32,
    /// What it holds.
    pub kind: HiddenKind,
}

/// What a hidden argument holds. A number in a variant is the dimension: 0, 1 or 2.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HiddenKind {
    /// The number of full work-groups.
    BlockCount(u8),
    /// The size of a full work-group.
    GroupSize(u8),
    /// The size of the short last work-group, or 0.
    Remainder(u8),
    /// The global id of the first work-item.
    GlobalOffset(u8),
    /// The number of dimensions.
    GridDims,
    /// The address of the `printf` buffer.
    PrintfBuffer,
    /// The address of the buffer for calls to the host.
    HostcallBuffer,
    /// The address of the state for synchronising several grids.
    MultigridSync,
    /// The address of the heap for `malloc`.
    Heap,
    /// The address of the default device queue.
    DefaultQueue,
    /// The address of the parent's record, for enqueued kernels.
    CompletionAction,
    /// Bytes of dynamic local memory.
    DynamicLdsSize,
    /// The high half of the scratch aperture.
    PrivateBase,
    /// The high half of the local-memory aperture.
    SharedBase,
    /// The address of the queue's `amd_queue_t`.
    QueuePtr,
}

impl HiddenKind {
    /// The size in bytes of this little-endian integer: 2, 4 or 8.
    pub fn size(self) -> u32 {
        match self {
            Self::GroupSize(_) | Self::Remainder(_) | Self::GridDims => 2,
            Self::BlockCount(_) | Self::DynamicLdsSize | Self::PrivateBase | Self::SharedBase => 4,
            _ => 8,
        }
    }
}
