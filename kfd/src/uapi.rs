//! Layouts and numbers of the kernel's interface: `linux/kfd_ioctl.h`, `linux/kfd_sysfs.h` and
//! `drm/amdgpu_drm.h`. Fields keep the headers' names, and a test compares them through a C compiler.

#![allow(missing_docs, reason = "the kernel's headers document each field and constant")]

use rustix::ioctl::opcode;
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

/// The argument of one ioctl.
pub trait Request: FromBytes + IntoBytes {
    /// The request's name in the header, without its prefix.
    const NAME: &'static str;
    /// The number that the kernel dispatches on.
    const NUMBER: u8;
    /// The whole request code: direction, size, type and number.
    const CODE: u32;
}

/// Where a Rust struct's fields lie, and which C struct it stands for.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    /// The C type, as in a declaration.
    pub c_type: &'static str,
    /// The struct's size in bytes.
    pub size: usize,
    /// Each field's C name, offset and size. Names that start with `_` have no C counterpart.
    pub fields: &'static [(&'static str, usize, usize)],
}

/// Declares structs that mirror C's, and a `LAYOUTS` table with which tests pin them against the headers.
#[macro_export]
macro_rules! c_structs {
    ($($(#[$meta:meta])* $name:ident = $c_type:literal { $($field:ident: $type:ty),* $(,)? })*) => {
        $(
            #[doc = concat!("`", $c_type, "`.")]
            #[doc = ""]
            $(#[$meta])*
            #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, FromBytes, IntoBytes, Immutable, KnownLayout)]
            #[repr(C)]
            pub struct $name { $(pub $field: $type),* }
        )*

        /// The layout of every C struct in this module.
        pub const LAYOUTS: &[$crate::uapi::Layout] = &[$($crate::uapi::Layout {
            c_type: $c_type,
            size: size_of::<$name>(),
            fields: &[$((stringify!($field), core::mem::offset_of!($name, $field), size_of::<$type>())),*],
        }),*];
    };
}

macro_rules! requests {
    ($($prefix:literal $name:literal = $direction:ident($kind:expr, $number:literal, $argument:ty);)*) => {
        $(impl Request for $argument {
            const NAME: &'static str = $name;
            const NUMBER: u8 = $number;
            const CODE: u32 = opcode::$direction::<$argument>($kind, $number) as u32;
        })*

        /// Every request's macro in the C headers, with its code.
        pub const REQUESTS: &[(&str, u32)] = &[$((concat!($prefix, $name), <$argument>::CODE)),*];
    };
}

macro_rules! constants {
    ($($prefix:literal { $($name:ident: $type:ty = $value:expr;)* })*) => {
        $($(pub const $name: $type = $value;)*)*

        /// Every constant's name in the C headers, with its value.
        pub const CONSTANTS: &[(&str, u64)] = &[$($((concat!($prefix, stringify!($name)), $name as u64)),*),*];
    };
}

c_structs! {
    GetVersion = "struct kfd_ioctl_get_version_args" { major_version: u32, minor_version: u32 }
    CreateQueue = "struct kfd_ioctl_create_queue_args" {
        ring_base_address: u64,
        write_pointer_address: u64,
        read_pointer_address: u64,
        doorbell_offset: u64,
        ring_size: u32,
        gpu_id: u32,
        queue_type: u32,
        queue_percentage: u32,
        queue_priority: u32,
        queue_id: u32,
        eop_buffer_address: u64,
        eop_buffer_size: u64,
        ctx_save_restore_address: u64,
        ctx_save_restore_size: u32,
        ctl_stack_size: u32,
        sdma_engine_id: u32,
        pad: u32,
    }
    DestroyQueue = "struct kfd_ioctl_destroy_queue_args" { queue_id: u32, pad: u32 }
    SetMemoryPolicy = "struct kfd_ioctl_set_memory_policy_args" {
        alternate_aperture_base: u64,
        alternate_aperture_size: u64,
        gpu_id: u32,
        default_policy: u32,
        alternate_policy: u32,
        misc_process_flag: u32,
    }
    GetClockCounters = "struct kfd_ioctl_get_clock_counters_args" {
        gpu_clock_counter: u64,
        cpu_clock_counter: u64,
        system_clock_counter: u64,
        system_clock_freq: u64,
        gpu_id: u32,
        pad: u32,
    }
    UpdateQueue = "struct kfd_ioctl_update_queue_args" {
        ring_base_address: u64,
        queue_id: u32,
        ring_size: u32,
        queue_percentage: u32,
        queue_priority: u32,
    }
    CreateEvent = "struct kfd_ioctl_create_event_args" {
        event_page_offset: u64,
        event_trigger_data: u32,
        event_type: u32,
        auto_reset: u32,
        node_id: u32,
        event_id: u32,
        event_slot_index: u32,
    }
    DestroyEvent = "struct kfd_ioctl_destroy_event_args" { event_id: u32, pad: u32 }
    SetEvent = "struct kfd_ioctl_set_event_args" { event_id: u32, pad: u32 }
    ResetEvent = "struct kfd_ioctl_reset_event_args" { event_id: u32, pad: u32 }
    WaitEvents = "struct kfd_ioctl_wait_events_args" {
        events_ptr: u64,
        num_events: u32,
        wait_for_all: u32,
        timeout: u32,
        wait_result: u32,
    }
    /// `_payload` is the union of [`MemoryException`], [`HardwareException`] and a 64-bit event age.
    EventData = "struct kfd_event_data" { _payload: [u64; 4], kfd_event_data_ext: u64, event_id: u32, pad: u32 }
    #[allow(non_snake_case)]
    MemoryFailure = "struct kfd_memory_exception_failure" {
        NotPresent: u32,
        ReadOnly: u32,
        NoExecute: u32,
        imprecise: u32,
    }
    #[allow(non_snake_case)]
    MemoryException = "struct kfd_hsa_memory_exception_data" {
        failure: MemoryFailure,
        va: u64,
        gpu_id: u32,
        ErrorType: u32,
    }
    HardwareException = "struct kfd_hsa_hw_exception_data" {
        reset_type: u32,
        reset_cause: u32,
        memory_lost: u32,
        gpu_id: u32,
    }
    SetScratchBackingVa = "struct kfd_ioctl_set_scratch_backing_va_args" { va_addr: u64, gpu_id: u32, pad: u32 }
    SetTrapHandler = "struct kfd_ioctl_set_trap_handler_args" {
        tba_addr: u64,
        tma_addr: u64,
        gpu_id: u32,
        pad: u32,
    }
    Apertures = "struct kfd_process_device_apertures" {
        lds_base: u64,
        lds_limit: u64,
        scratch_base: u64,
        scratch_limit: u64,
        gpuvm_base: u64,
        gpuvm_limit: u64,
        gpu_id: u32,
        pad: u32,
    }
    GetProcessAperturesNew = "struct kfd_ioctl_get_process_apertures_new_args" {
        kfd_process_device_apertures_ptr: u64,
        num_of_nodes: u32,
        pad: u32,
    }
    AcquireVm = "struct kfd_ioctl_acquire_vm_args" { drm_fd: u32, gpu_id: u32 }
    AllocMemoryOfGpu = "struct kfd_ioctl_alloc_memory_of_gpu_args" {
        va_addr: u64,
        size: u64,
        handle: u64,
        mmap_offset: u64,
        gpu_id: u32,
        flags: u32,
    }
    FreeMemoryOfGpu = "struct kfd_ioctl_free_memory_of_gpu_args" { handle: u64 }
    MapMemoryToGpu = "struct kfd_ioctl_map_memory_to_gpu_args" {
        handle: u64,
        device_ids_array_ptr: u64,
        n_devices: u32,
        n_success: u32,
    }
    UnmapMemoryFromGpu = "struct kfd_ioctl_unmap_memory_from_gpu_args" {
        handle: u64,
        device_ids_array_ptr: u64,
        n_devices: u32,
        n_success: u32,
    }
    SetCuMask = "struct kfd_ioctl_set_cu_mask_args" { queue_id: u32, num_cu_mask: u32, cu_mask_ptr: u64 }
    SetXnackMode = "struct kfd_ioctl_set_xnack_mode_args" { xnack_enabled: i32 }
    AvailableMemory = "struct kfd_ioctl_get_available_memory_args" { available: u64, gpu_id: u32, pad: u32 }
    RuntimeEnable = "struct kfd_ioctl_runtime_enable_args" { r_debug: u64, mode_mask: u32, capabilities_mask: u32 }
    SaveAreaHeader = "struct kfd_context_save_area_header" {
        wave_state: [u32; 4],
        debug_offset: u32,
        debug_size: u32,
        err_payload_addr: u64,
        err_event_id: u32,
        reserved1: u32,
    }
    /// `_parameters` is the union of the queries' parameters.
    AmdgpuInfo = "struct drm_amdgpu_info" { return_pointer: u64, return_size: u32, query: u32, _parameters: [u32; 4] }
    /// Only its start: the struct grows with the kernel, which writes no more than is asked for.
    DeviceInfo = "struct drm_amdgpu_info_device" {
        device_id: u32,
        chip_rev: u32,
        external_rev: u32,
        pci_rev: u32,
        family: u32,
        num_shader_engines: u32,
        num_shader_arrays_per_engine: u32,
        gpu_counter_freq: u32,
        max_engine_clock: u64,
        max_memory_clock: u64,
        cu_active_number: u32,
        cu_ao_mask: u32,
        cu_bitmap: [[u32; 4]; 4],
        enabled_rb_pipes_mask: u32,
        num_rb_pipes: u32,
        num_hw_gfx_contexts: u32,
        _pcie_gen: u32,
        ids_flags: u64,
    }
}

/// The ioctl type of `/dev/kfd`.
pub const KFD: u8 = b'K';
/// The ioctl type of render nodes.
pub const DRM: u8 = b'd';

requests! {
    "AMDKFD_IOC_" "GET_VERSION" = read(KFD, 0x01, GetVersion);
    "AMDKFD_IOC_" "CREATE_QUEUE" = read_write(KFD, 0x02, CreateQueue);
    "AMDKFD_IOC_" "DESTROY_QUEUE" = read_write(KFD, 0x03, DestroyQueue);
    "AMDKFD_IOC_" "SET_MEMORY_POLICY" = write(KFD, 0x04, SetMemoryPolicy);
    "AMDKFD_IOC_" "GET_CLOCK_COUNTERS" = read_write(KFD, 0x05, GetClockCounters);
    "AMDKFD_IOC_" "UPDATE_QUEUE" = write(KFD, 0x07, UpdateQueue);
    "AMDKFD_IOC_" "CREATE_EVENT" = read_write(KFD, 0x08, CreateEvent);
    "AMDKFD_IOC_" "DESTROY_EVENT" = write(KFD, 0x09, DestroyEvent);
    "AMDKFD_IOC_" "SET_EVENT" = write(KFD, 0x0a, SetEvent);
    "AMDKFD_IOC_" "RESET_EVENT" = write(KFD, 0x0b, ResetEvent);
    "AMDKFD_IOC_" "WAIT_EVENTS" = read_write(KFD, 0x0c, WaitEvents);
    "AMDKFD_IOC_" "SET_SCRATCH_BACKING_VA" = read_write(KFD, 0x11, SetScratchBackingVa);
    "AMDKFD_IOC_" "SET_TRAP_HANDLER" = write(KFD, 0x13, SetTrapHandler);
    "AMDKFD_IOC_" "GET_PROCESS_APERTURES_NEW" = read_write(KFD, 0x14, GetProcessAperturesNew);
    "AMDKFD_IOC_" "ACQUIRE_VM" = write(KFD, 0x15, AcquireVm);
    "AMDKFD_IOC_" "ALLOC_MEMORY_OF_GPU" = read_write(KFD, 0x16, AllocMemoryOfGpu);
    "AMDKFD_IOC_" "FREE_MEMORY_OF_GPU" = write(KFD, 0x17, FreeMemoryOfGpu);
    "AMDKFD_IOC_" "MAP_MEMORY_TO_GPU" = read_write(KFD, 0x18, MapMemoryToGpu);
    "AMDKFD_IOC_" "UNMAP_MEMORY_FROM_GPU" = read_write(KFD, 0x19, UnmapMemoryFromGpu);
    "AMDKFD_IOC_" "SET_CU_MASK" = write(KFD, 0x1a, SetCuMask);
    "AMDKFD_IOC_" "SET_XNACK_MODE" = read_write(KFD, 0x21, SetXnackMode);
    "AMDKFD_IOC_" "AVAILABLE_MEMORY" = read_write(KFD, 0x23, AvailableMemory);
    "AMDKFD_IOC_" "RUNTIME_ENABLE" = read_write(KFD, 0x25, RuntimeEnable);
    "DRM_IOCTL_" "AMDGPU_INFO" = write(DRM, 0x45, AmdgpuInfo);
}

constants! {
    "KFD_IOC_" {
        QUEUE_TYPE_COMPUTE: u32 = 0;
        QUEUE_TYPE_SDMA: u32 = 1;
        QUEUE_TYPE_COMPUTE_AQL: u32 = 2;
        QUEUE_TYPE_SDMA_XGMI: u32 = 3;
        QUEUE_TYPE_SDMA_BY_ENG_ID: u32 = 4;
        CACHE_POLICY_COHERENT: u32 = 0;
        CACHE_POLICY_NONCOHERENT: u32 = 1;
        EVENT_SIGNAL: u32 = 0;
        EVENT_HW_EXCEPTION: u32 = 3;
        EVENT_DEBUG_EVENT: u32 = 5;
        EVENT_MEMORY: u32 = 8;
        WAIT_RESULT_COMPLETE: u32 = 0;
        WAIT_RESULT_TIMEOUT: u32 = 1;
        WAIT_RESULT_FAIL: u32 = 2;
    }
    "KFD_IOC_ALLOC_MEM_FLAGS_" {
        VRAM: u32 = 1 << 0;
        GTT: u32 = 1 << 1;
        USERPTR: u32 = 1 << 2;
        DOORBELL: u32 = 1 << 3;
        MMIO_REMAP: u32 = 1 << 4;
        EXT_COHERENT: u32 = 1 << 24;
        UNCACHED: u32 = 1 << 25;
        COHERENT: u32 = 1 << 26;
        AQL_QUEUE_MEM: u32 = 1 << 27;
        NO_SUBSTITUTE: u32 = 1 << 28;
        PUBLIC: u32 = 1 << 29;
        EXECUTABLE: u32 = 1 << 30;
        WRITABLE: u32 = 1 << 31;
    }
    "KFD_" {
        MAX_QUEUE_PERCENTAGE: u32 = 100;
        MAX_QUEUE_PRIORITY: u32 = 15;
        MIN_QUEUE_RING_SIZE: u32 = 1024;
        SIGNAL_EVENT_LIMIT: u32 = 4096;
        RUNTIME_ENABLE_MODE_ENABLE_MASK: u32 = 1;
        HW_EXCEPTION_GPU_HANG: u32 = 0;
        HW_EXCEPTION_ECC: u32 = 1;
    }
    "HSA_" {
        CAP_SRAM_EDCSUPPORTED: u32 = 1 << 26;
        CAP_SVMAPI_SUPPORTED: u32 = 1 << 27;
        CAP_TRAP_DEBUG_FIRMWARE_SUPPORTED: u32 = 1 << 29;
        MEM_HEAP_TYPE_SYSTEM: u32 = 0;
        MEM_HEAP_TYPE_FB_PUBLIC: u32 = 1;
        MEM_HEAP_TYPE_FB_PRIVATE: u32 = 2;
        IOLINK_TYPE_PCIEXPRESS: u32 = 2;
        IOLINK_TYPE_XGMI: u32 = 11;
        IOLINK_FLAGS_ENABLED: u32 = 1 << 0;
        IOLINK_FLAGS_NON_COHERENT: u32 = 1 << 1;
        IOLINK_FLAGS_NO_ATOMICS_32_BIT: u32 = 1 << 2;
        IOLINK_FLAGS_NO_ATOMICS_64_BIT: u32 = 1 << 3;
    }
    "" {
        AMDGPU_INFO_DEV_INFO: u32 = 0x16;
        AMDGPU_IDS_FLAGS_FUSION: u64 = 1;
        EC_QUEUE_WAVE_ABORT: u32 = 1;
        EC_QUEUE_WAVE_TRAP: u32 = 2;
        EC_QUEUE_WAVE_MATH_ERROR: u32 = 3;
        EC_QUEUE_WAVE_ILLEGAL_INSTRUCTION: u32 = 4;
        EC_QUEUE_WAVE_MEMORY_VIOLATION: u32 = 5;
        EC_QUEUE_WAVE_APERTURE_VIOLATION: u32 = 6;
        EC_QUEUE_PACKET_DISPATCH_DIM_INVALID: u32 = 16;
        EC_QUEUE_PACKET_DISPATCH_GROUP_SEGMENT_SIZE_INVALID: u32 = 17;
        EC_QUEUE_PACKET_DISPATCH_CODE_INVALID: u32 = 18;
        EC_QUEUE_PACKET_UNSUPPORTED: u32 = 20;
        EC_QUEUE_PACKET_DISPATCH_WORK_GROUP_SIZE_INVALID: u32 = 21;
        EC_QUEUE_PACKET_DISPATCH_REGISTER_INVALID: u32 = 22;
        EC_QUEUE_PACKET_VENDOR_UNSUPPORTED: u32 = 23;
    }
}

/// The size of a page, for the CPU and the GPU alike.
pub const PAGE_SIZE: usize = 4096;
/// The size of a process's doorbells on one GPU (`kfd_doorbell_process_slice` in `kfd_doorbell.c`).
pub const DOORBELL_SLICE_SIZE: usize = 8192;
/// The size of the event page: one 64-bit mailbox for each signal event.
pub const EVENT_PAGE_SIZE: usize = SIGNAL_EVENT_LIMIT as usize * 8;
