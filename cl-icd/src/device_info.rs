//! `clGetDeviceInfo`.

use cl_core::PRINTF_BUFFER_BYTES;
use gfx_chip::Chip;
use ockl::Capability;
use opencl_sys::*;

use crate::abi::{Answer, Out};
use crate::device::Device;
use crate::handle::{Handle, Object};
use crate::platform::{self, COMPILER, PLATFORM, names, names_with_versions};
use crate::status::{Result, status};
use crate::{device_queue, pipe, svm};

/// The most work-items in a group, for a kernel that asks for them.
pub const MAX_GROUP: usize = 1024;
/// The most for any other. Programs launch with what the device states, so it states this, as AMD's does.
const USUAL_GROUP: usize = 256;
/// The alignment of buffers and of sub-buffers' origins: that of `long16`.
pub const BASE_ALIGNMENT: usize = 128;
pub const QUEUE_PROPERTIES: cl_command_queue_properties =
    CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE;
/// What ROCr reports where the kernel states none.
const LEAST_CACHE_LINE: u32 = 64;
/// Instructions reach variables by offsets of 32 bits, and loading stages a whole program on the host.
const MAX_VARIABLE_BYTES: usize = 256 << 20;
const AMD_PCI_VENDOR: u32 = 0x1002;
const FLOAT_CONFIG: cl_device_fp_config = CL_FP_DENORM | CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST | CL_FP_FMA;
const ROUNDING: cl_device_fp_config = CL_FP_ROUND_TO_ZERO | CL_FP_ROUND_TO_INF;

/// It leaves room for queues, code and scratch.
pub fn max_allocation(device: &Device) -> usize {
    (device.core.gpu.node().vram_bytes as usize / 100 * 85) & !(BASE_ALIGNMENT - 1)
}

pub extern "C" fn info(
    device: Handle<Device>,
    name: cl_device_info,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    status(|| {
        let chip = device.get()?.core.gpu.chip();
        hardware(device.get()?, name)
            .or_else(|_| language(chip, name))
            .or_else(|_| crate::image::limit(chip, name))
            .or_else(|_| optional(device.get()?, name))
            .or_else(|_| absent(name))?
            .send(room, value, size)
    })
}

fn hardware(device: &Object<Device>, name: cl_device_info) -> Result<Answer> {
    let (gpu, units) = (device.core.gpu, device.core.units());
    let (node, chip) = (gpu.node(), gpu.chip());
    Ok(match name {
        CL_DEVICE_TYPE => Answer::ulong(CL_DEVICE_TYPE_GPU),
        CL_DEVICE_NAME => {
            Answer::text(format!("{chip}{}", if device.is_software { " (software)" } else { "" }))
        }
        CL_DEVICE_VENDOR => Answer::text("Advanced Micro Devices, Inc."),
        CL_DEVICE_VENDOR_ID => Answer::uint(AMD_PCI_VENDOR),
        CL_DEVICE_PLATFORM => PLATFORM.handle().answer(),
        CL_DEVICE_PROFILE => Answer::text("FULL_PROFILE"),
        CL_DEVICE_VERSION => Answer::text(platform::VERSION_TEXT),
        CL_DEVICE_NUMERIC_VERSION => Answer::uint(platform::version(platform::VERSION)),
        // Programs key their caches of binaries on this, and a profiled build has its timed regions on.
        CL_DRIVER_VERSION if barecl::profile::is_on() => {
            Answer::text(concat!(env!("CARGO_PKG_VERSION"), "+profile"))
        }
        CL_DRIVER_VERSION => Answer::text(env!("CARGO_PKG_VERSION")),
        // The specification's form for a device that has passed none.
        CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED => Answer::text("v0000-01-01-00"),
        CL_DEVICE_AVAILABLE | CL_DEVICE_ENDIAN_LITTLE | CL_DEVICE_PREFERRED_INTEROP_USER_SYNC => {
            Answer::bool(true)
        }
        CL_DEVICE_ADDRESS_BITS => Answer::uint(64),
        CL_DEVICE_EXECUTION_CAPABILITIES => Answer::ulong(CL_EXEC_KERNEL),
        CL_DEVICE_QUEUE_ON_HOST_PROPERTIES => Answer::ulong(QUEUE_PROPERTIES),
        CL_DEVICE_COMMAND_BUFFER_SUPPORTED_QUEUE_PROPERTIES_KHR => Answer::ulong(QUEUE_PROPERTIES),
        CL_DEVICE_COMMAND_BUFFER_CAPABILITIES_KHR
        | CL_DEVICE_COMMAND_BUFFER_REQUIRED_QUEUE_PROPERTIES_KHR => Answer::ulong(0),
        CL_DEVICE_PROFILING_TIMER_RESOLUTION => Answer::ulong(1_000_000_000u64.div_ceil(gpu.counter_hz())),

        CL_DEVICE_MAX_COMPUTE_UNITS => Answer::uint(units),
        CL_DEVICE_MAX_CLOCK_FREQUENCY => Answer::uint(node.max_clock_mhz),
        CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS => Answer::uint(3),
        CL_DEVICE_MAX_WORK_ITEM_SIZES => Answer::of(&[MAX_GROUP; 3]),
        CL_DEVICE_MAX_WORK_GROUP_SIZE => Answer::size(USUAL_GROUP),
        CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => Answer::size(chip.default_wave_size as usize),
        CL_DEVICE_MAX_NUM_SUB_GROUPS => Answer::uint(MAX_GROUP as u32 / chip.default_wave_size),
        CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT
        | CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT
        | CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS => Answer::bool(true),

        CL_DEVICE_GLOBAL_MEM_SIZE => Answer::ulong(node.vram_bytes),
        CL_DEVICE_MAX_MEM_ALLOC_SIZE | CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE => {
            Answer::size(max_allocation(device))
        }
        CL_DEVICE_GLOBAL_MEM_CACHE_TYPE => {
            Answer::uint(gpu.data_cache().map_or(CL_NONE, |_| CL_READ_WRITE_CACHE))
        }
        CL_DEVICE_GLOBAL_MEM_CACHE_SIZE => Answer::ulong(gpu.data_cache().map_or(0, |cache| cache.bytes)),
        CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE => {
            Answer::uint(gpu.data_cache().map_or(0, |cache| cache.line_bytes.max(LEAST_CACHE_LINE)))
        }
        CL_DEVICE_LOCAL_MEM_TYPE => Answer::uint(CL_LOCAL),
        CL_DEVICE_LOCAL_MEM_SIZE => Answer::ulong(chip.max_lds_per_group.into()),
        CL_DEVICE_ERROR_CORRECTION_SUPPORT => Answer::bool(node.sramecc()),
        CL_DEVICE_HOST_UNIFIED_MEMORY => Answer::bool(gpu.is_apu()),
        CL_DEVICE_MEM_BASE_ADDR_ALIGN => Answer::uint(8 * BASE_ALIGNMENT as u32),
        CL_DEVICE_MIN_DATA_TYPE_ALIGN_SIZE => Answer::uint(BASE_ALIGNMENT as u32),

        CL_DEVICE_PARENT_DEVICE => {
            device.parent.as_ref().map(|parent| parent.handle()).unwrap_or_default().answer()
        }
        CL_DEVICE_REFERENCE_COUNT => device.reference_count(),
        CL_DEVICE_PARTITION_MAX_SUB_DEVICES => Answer::uint(if units > 1 { units } else { 0 }),
        CL_DEVICE_PARTITION_PROPERTIES if units > 1 => {
            Answer::of(&[CL_DEVICE_PARTITION_EQUALLY, CL_DEVICE_PARTITION_BY_COUNTS])
        }
        CL_DEVICE_PARTITION_PROPERTIES | CL_DEVICE_PARTITION_AFFINITY_DOMAIN => Answer::ulong(0),
        CL_DEVICE_PARTITION_TYPE => Answer::of(&device.partition[..]),
        _ => return Err(CL_INVALID_VALUE),
    })
}

fn language(chip: &Chip, name: cl_device_info) -> Result<Answer> {
    let from_buffer = ockl::image::has_free_pitch(chip).then_some(crate::image::FROM_BUFFER);
    let extensions =
        || [platform::EXTENSIONS, &Vec::from_iter(ockl::extensions(chip).chain(from_buffer))].concat();
    let if_has = |feature: &str, bit: u64| {
        if ockl::FEATURES.iter().any(|known| known.name == feature) { bit } else { 0 }
    };
    let atomics = || {
        CL_DEVICE_ATOMIC_ORDER_RELAXED
            | CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP
            | if_has("__opencl_c_atomic_order_acq_rel", CL_DEVICE_ATOMIC_ORDER_ACQ_REL)
            | if_has("__opencl_c_atomic_order_seq_cst", CL_DEVICE_ATOMIC_ORDER_SEQ_CST)
            | if_has("__opencl_c_atomic_scope_device", CL_DEVICE_ATOMIC_SCOPE_DEVICE)
            | if_has("__opencl_c_atomic_scope_all_devices", CL_DEVICE_ATOMIC_SCOPE_ALL_DEVICES)
    };
    Ok(match name {
        CL_DEVICE_COMPILER_AVAILABLE | CL_DEVICE_LINKER_AVAILABLE => Answer::bool(COMPILER.is_available()),
        // This must name the latest version that the device has in full.
        // The latest that has all of every earlier one, which 3.0 need not.
        CL_DEVICE_OPENCL_C_VERSION if ockl::language_versions(chip).contains(&[2, 0, 0]) => {
            Answer::text("OpenCL C 2.0 ")
        }
        CL_DEVICE_OPENCL_C_VERSION => Answer::text("OpenCL C 1.2 "),
        CL_DEVICE_OPENCL_C_ALL_VERSIONS => names_with_versions(
            &ockl::language_versions(chip)
                .iter()
                .map(|&version| Capability { name: "OpenCL C", version })
                .collect::<Vec<_>>(),
        ),
        CL_DEVICE_OPENCL_C_FEATURES => names_with_versions(&Vec::from_iter(ockl::features(chip))),
        CL_DEVICE_EXTENSIONS => names(&extensions()),
        CL_DEVICE_EXTENSIONS_WITH_VERSION => names_with_versions(&extensions()),
        CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES => Answer::ulong(atomics()),
        CL_DEVICE_ATOMIC_FENCE_CAPABILITIES => {
            Answer::ulong(atomics() | CL_DEVICE_ATOMIC_ORDER_ACQ_REL | CL_DEVICE_ATOMIC_SCOPE_WORK_ITEM)
        }
        CL_DEVICE_PREFERRED_PLATFORM_ATOMIC_ALIGNMENT
        | CL_DEVICE_PREFERRED_GLOBAL_ATOMIC_ALIGNMENT
        | CL_DEVICE_PREFERRED_LOCAL_ATOMIC_ALIGNMENT => Answer::uint(0),
        CL_DEVICE_KERNEL_CLOCK_CAPABILITIES_KHR => Answer::ulong(
            CL_DEVICE_KERNEL_CLOCK_SCOPE_DEVICE_KHR
                | CL_DEVICE_KERNEL_CLOCK_SCOPE_WORK_GROUP_KHR
                | CL_DEVICE_KERNEL_CLOCK_SCOPE_SUB_GROUP_KHR,
        ),
        CL_DEVICE_HALF_FP_CONFIG => Answer::ulong(FLOAT_CONFIG),
        CL_DEVICE_SINGLE_FP_CONFIG => {
            Answer::ulong(FLOAT_CONFIG | ROUNDING | CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT)
        }
        CL_DEVICE_DOUBLE_FP_CONFIG => Answer::ulong(FLOAT_CONFIG | ROUNDING),
        CL_DEVICE_MAX_PARAMETER_SIZE => Answer::size(4096),
        CL_DEVICE_MAX_CONSTANT_ARGS => Answer::uint(64),
        CL_DEVICE_PRINTF_BUFFER_SIZE => Answer::size(PRINTF_BUFFER_BYTES),
        // As many as fill a lane's 32-bit register.
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR | CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR => Answer::uint(4),
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_SHORT
        | CL_DEVICE_NATIVE_VECTOR_WIDTH_SHORT
        | CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF
        | CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF => Answer::uint(2),
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_INT..=CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE
        | CL_DEVICE_NATIVE_VECTOR_WIDTH_INT..=CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE => Answer::uint(1),
        _ => return Err(CL_INVALID_VALUE),
    })
}

/// Variables, pipes, device enqueue, shared memory and dot products.
#[allow(non_upper_case_globals, reason = "the names are Khronos's")]
fn optional(device: &Device, name: cl_device_info) -> Result<Answer> {
    Ok(match name {
        CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT | CL_DEVICE_PIPE_SUPPORT => Answer::bool(true),
        CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE | CL_DEVICE_GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE => {
            Answer::size(max_allocation(device).min(MAX_VARIABLE_BYTES))
        }
        CL_DEVICE_MAX_PIPE_ARGS | CL_DEVICE_PIPE_MAX_ACTIVE_RESERVATIONS => Answer::uint(16),
        CL_DEVICE_PIPE_MAX_PACKET_SIZE => Answer::uint(pipe::MAX_PACKET_BYTES),
        CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES => {
            Answer::ulong(CL_DEVICE_QUEUE_SUPPORTED | CL_DEVICE_QUEUE_REPLACEABLE_DEFAULT)
        }
        CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES => Answer::ulong(QUEUE_PROPERTIES),
        CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE => Answer::uint(device_queue::PREFERRED_BYTES),
        CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE => Answer::uint(device_queue::MAX_BYTES),
        CL_DEVICE_MAX_ON_DEVICE_QUEUES => Answer::uint(device_queue::MAX_QUEUES),
        CL_DEVICE_MAX_ON_DEVICE_EVENTS => Answer::uint(ockl::enqueue::MAX_EVENTS as u32),
        CL_DEVICE_SVM_CAPABILITIES => Answer::ulong(svm::capabilities(device)),
        CL_DEVICE_INTEGER_DOT_PRODUCT_CAPABILITIES_KHR => Answer::ulong(
            CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT_KHR
                | CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT_PACKED_KHR,
        ),
        CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_8BIT_KHR
        | CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_4x8BIT_PACKED_KHR => {
            Answer::of(&[cl_bool::from(device.core.gpu.chip().has_dot_products()); 6])
        }
        _ => return Err(CL_INVALID_VALUE),
    })
}

/// The optional parts of OpenCL 3.0 that are not there.
fn absent(name: cl_device_info) -> Result<Answer> {
    Ok(match name {
        CL_DEVICE_IL_VERSION | CL_DEVICE_BUILT_IN_KERNELS => names(&[]),
        CL_DEVICE_ILS_WITH_VERSION | CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION => names_with_versions(&[]),
        _ => return Err(CL_INVALID_VALUE),
    })
}
