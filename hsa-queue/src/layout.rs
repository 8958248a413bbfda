//! What the command processor reads, as HSA's headers lay it out: `hsa.h`, `amd_hsa_queue.h` and
//! `amd_hsa_signal.h`. Fields keep the headers' names, and a test compares them through a C compiler.

#![allow(missing_docs, reason = "HSA's headers document each field and constant")]

use bitfield_struct::bitfield;
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

/// The size and the alignment of every AQL packet.
pub const PACKET_SIZE: usize = 64;

pub const PACKET_TYPE_VENDOR_SPECIFIC: u8 = 0;
pub const PACKET_TYPE_INVALID: u8 = 1;
pub const PACKET_TYPE_KERNEL_DISPATCH: u8 = 2;
pub const PACKET_TYPE_BARRIER_AND: u8 = 3;
pub const PACKET_TYPE_BARRIER_OR: u8 = 5;

pub const FENCE_SCOPE_NONE: u8 = 0;
pub const FENCE_SCOPE_AGENT: u8 = 1;
pub const FENCE_SCOPE_SYSTEM: u8 = 2;

pub const QUEUE_TYPE_MULTI: u32 = 0;
pub const QUEUE_FEATURE_KERNEL_DISPATCH: u32 = 1;
pub const QUEUE_PROPERTIES_IS_PTR64: u32 = 1 << 1;
pub const QUEUE_PROPERTIES_ENABLE_PROFILING: u32 = 1 << 3;
pub const QUEUE_PROPERTIES_USE_SCRATCH_ONCE: u32 = 1 << 4;

pub const SIGNAL_KIND_USER: i64 = 1;
pub const SIGNAL_KIND_DOORBELL: i64 = -1;

/// The vendor packet format that jumps to PM4 commands.
pub const VENDOR_FORMAT_PM4: u16 = 1;

/// The first 16 bits of every AQL packet.
#[bitfield(u16)]
#[derive(PartialEq, Eq, FromBytes, IntoBytes, Immutable, KnownLayout)]
pub struct Header {
    pub packet_type: u8,
    /// The packet starts only when all earlier ones have completed.
    pub barrier: bool,
    #[bits(2)]
    pub acquire_scope: u8,
    #[bits(2)]
    pub release_scope: u8,
    #[bits(3)]
    pub reserved: u8,
}

kfd::c_structs! {
    DispatchPacket = "hsa_kernel_dispatch_packet_t" {
        header: Header,
        setup: u16,
        workgroup_size_x: u16,
        workgroup_size_y: u16,
        workgroup_size_z: u16,
        reserved0: u16,
        grid_size_x: u32,
        grid_size_y: u32,
        grid_size_z: u32,
        private_segment_size: u32,
        group_segment_size: u32,
        kernel_object: u64,
        kernarg_address: u64,
        reserved2: u64,
        completion_signal: u64,
    }
    BarrierPacket = "hsa_barrier_and_packet_t" {
        header: Header,
        reserved0: u16,
        reserved1: u32,
        dep_signal: [u64; 5],
        reserved2: u64,
        completion_signal: u64,
    }
    /// C calls `_type` `type`.
    HsaQueue = "hsa_queue_t" {
        _type: u32,
        features: u32,
        base_address: u64,
        doorbell_signal: u64,
        size: u32,
        reserved1: u32,
        id: u64,
    }
    /// It must be aligned to 64 bytes.
    AmdQueue = "amd_queue_t" {
        hsa_queue: HsaQueue,
        caps: u32,
        reserved1: [u32; 3],
        write_dispatch_id: u64,
        group_segment_aperture_base_hi: u32,
        private_segment_aperture_base_hi: u32,
        max_cu_id: u32,
        max_wave_id: u32,
        max_legacy_doorbell_dispatch_id_plus_1: u64,
        legacy_doorbell_lock: u32,
        reserved2: [u32; 9],
        read_dispatch_id: u64,
        read_dispatch_id_field_base_byte_offset: u32,
        compute_tmpring_size: u32,
        scratch_resource_descriptor: [u32; 4],
        scratch_backing_memory_location: u64,
        _reserved3: [u32; 2],
        scratch_wave64_lane_byte_size: u32,
        queue_properties: u32,
        _reserved4: [u32; 2],
        queue_inactive_signal: u64,
        _reserved5: [u32; 14],
    }
    /// It must be aligned to 64 bytes.
    AmdSignal = "amd_signal_t" {
        kind: i64,
        value: i64,
        event_mailbox_ptr: u64,
        event_id: u32,
        reserved1: u32,
        start_ts: u64,
        end_ts: u64,
        queue_ptr: u64,
        reserved3: [u32; 2],
    }
}

/// The vendor packet that runs PM4 commands. No public header has it; ROCr builds it in `ExecutePM4`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
pub struct Pm4Packet {
    pub header: Header,
    pub format: u16,
    /// A PM4 `INDIRECT_BUFFER` command: header, address low, address high, length in dwords and flags.
    pub jump: [u32; 4],
    pub remaining_dwords: u32,
    pub reserved: [u32; 8],
    pub completion_signal: u64,
}
