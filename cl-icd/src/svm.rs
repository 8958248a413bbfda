//! Shared virtual memory.

use std::ops::Range;
use std::ptr::{self, NonNull};
use std::sync::Arc;

use cl_core::opencl::{Grain, HostMemory, Mapping, Memory, Placement};
use codeobj::ArgumentKind;
use opencl_sys::*;

use crate::abi::{In, Out, UserData};
use crate::bound::Bound;
use crate::context::Context;
use crate::device::Device;
use crate::device_info::{BASE_ALIGNMENT, max_allocation};
use crate::event::Event;
use crate::handle::Handle;
use crate::kernel::Kernel;
use crate::queue::{Events, Queue};
use crate::status::{Result, guard, require, status};
use crate::transfer::{check_migration, check_pattern, is_map_for_writing};

const ACCESS: cl_svm_mem_flags = CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY;
const FINE_WITH_ATOMICS: cl_svm_mem_flags = CL_MEM_SVM_FINE_GRAIN_BUFFER | CL_MEM_SVM_ATOMICS;

pub fn capabilities(device: &Device) -> cl_device_svm_capabilities {
    let atomics = if device.core.gpu.node().host_atomics { CL_DEVICE_SVM_ATOMICS } else { 0 };
    CL_DEVICE_SVM_COARSE_GRAIN_BUFFER | CL_DEVICE_SVM_FINE_GRAIN_BUFFER | atomics
}

/// The allocation that has `address`, if any does. It is an error if the `size` bytes from there run past it.
pub fn find(context: &Context, address: usize, size: usize) -> Result<Option<(Arc<Memory>, Range<usize>)>> {
    let Some((memory, rest)) = context.shared.find(address) else { return Ok(None) };
    require(size <= rest.len(), CL_INVALID_VALUE)?;
    Ok(Some((memory, rest.start..rest.start + size)))
}

pub extern "C" fn allocate(
    context: Handle<Context>,
    flags: cl_svm_mem_flags,
    size: usize,
    alignment: cl_uint,
) -> Option<NonNull<u8>> {
    let allocate = || {
        let context = context.get()?;
        let all = |holds: &dyn Fn(&Device) -> bool| context.devices.iter().all(|device| holds(device));
        let grain = match flags & !ACCESS {
            0 => Grain::Coarse,
            CL_MEM_SVM_FINE_GRAIN_BUFFER => Grain::Fine,
            FINE_WITH_ATOMICS if all(&|device| capabilities(device) & CL_DEVICE_SVM_ATOMICS != 0) => {
                Grain::Atomic
            }
            _ => return Err(CL_INVALID_VALUE),
        };
        let is_valid = (flags & ACCESS).count_ones() <= 1
            && size > 0
            && all(&|device| size <= max_allocation(device))
            && alignment.count_ones() <= 1
            && alignment as usize <= kfd::uapi::PAGE_SIZE.max(BASE_ALIGNMENT);
        require(is_valid, CL_INVALID_VALUE)?;
        context.shared.allocate(&context.core, size, grain).map_err(|error| context.report(error))
    };
    guard(allocate).ok()
}

pub extern "C" fn free(context: Handle<Context>, address: usize) {
    status(|| context.get().map(|context| context.shared.free(address)));
}

pub extern "C" fn enqueue_free(
    handle: Handle<Queue>,
    address_count: cl_uint,
    addresses: In<usize>,
    callback: Option<extern "C" fn(Handle<Queue>, cl_uint, *mut usize, UserData)>,
    data: UserData,
    count: cl_uint,
    list: In<Handle<Event>>,
    out: Out<Handle<Event>>,
) -> cl_int {
    status(|| {
        let queue = handle.get()?;
        let (mut addresses, held) =
            (addresses.list(address_count).ok_or(CL_INVALID_VALUE)?.to_vec(), queue.hold());
        let free = move || match callback {
            Some(callback) => callback(held.handle(), address_count, addresses.as_mut_ptr(), data),
            None => addresses.iter().for_each(|&address| held.context.shared.free(address)),
        };
        queue.command(CL_COMMAND_SVM_FREE, Events(count, list, out), |waits| queue.core.call(free, waits))
    })
}

pub extern "C" fn copy(
    queue: Handle<Queue>,
    blocking: cl_bool,
    to: Option<NonNull<u8>>,
    from: Option<NonNull<u8>>,
    size: usize,
    count: cl_uint,
    list: In<Handle<Event>>,
    out: Out<Handle<Event>>,
) -> cl_int {
    status(|| {
        let (queue, (to, from)) = (queue.get()?, to.zip(from).ok_or(CL_INVALID_VALUE)?);
        let [to_address, from_address] = [to, from].map(|pointer| pointer.expose_provenance().get());
        require(to_address.abs_diff(from_address) >= size, CL_MEM_COPY_OVERLAP)?;
        let sides = (find(&queue.context, to_address, size)?, find(&queue.context, from_address, size)?);
        let (core, region, is_blocking) = (&queue.core, [size, 1, 1], blocking != 0);
        let place = |range: Range<usize>| Placement::packed(range.start, region);
        let host = |base| HostMemory { base, place: Placement::packed(0, region) };
        // SAFETY: both sides have `size` bytes, which the program leaves to the command until that is complete.
        let on_host = move || unsafe {
            let from = ptr::with_exposed_provenance::<u8>(from_address);
            ptr::copy_nonoverlapping(from, ptr::with_exposed_provenance_mut(to_address), size);
        };
        queue.command(CL_COMMAND_SVM_MEMCPY, Events(count, list, out), |waits| {
            // SAFETY: as above.
            let event = unsafe {
                match sides {
                    _ if size == 0 => core.migrate(&[], waits),
                    (Some((to, at)), Some((from, range))) => {
                        core.copy(&to, place(at), &from, place(range), region, waits)
                    }
                    (Some((to, at)), None) => {
                        core.write(&to, place(at), host(from), region, is_blocking, waits)
                    }
                    (None, Some((from, at))) => {
                        core.read(&from, place(at), host(to), region, is_blocking, waits)
                    }
                    (None, None) => core.call(on_host, waits),
                }
            }?;
            event.awaited_if(is_blocking)
        })
    })
}

pub extern "C" fn fill(
    queue: Handle<Queue>,
    address: usize,
    pattern: In<u8>,
    period: usize,
    size: usize,
    count: cl_uint,
    list: In<Handle<Event>>,
    out: Out<Handle<Event>>,
) -> cl_int {
    status(|| {
        let queue = queue.get()?;
        let pattern = check_pattern(pattern, period, address, size)?;
        let (memory, range) = find(&queue.context, address, size)?.ok_or(CL_INVALID_VALUE)?;
        queue.command(CL_COMMAND_SVM_MEMFILL, Events(count, list, out), |waits| {
            queue.core.fill(&memory, range, pattern, waits)
        })
    })
}

pub extern "C" fn map(
    queue: Handle<Queue>,
    blocking: cl_bool,
    flags: cl_map_flags,
    address: usize,
    size: usize,
    count: cl_uint,
    list: In<Handle<Event>>,
    out: Out<Handle<Event>>,
) -> cl_int {
    status(|| {
        let queue = queue.get()?;
        let (memory, range) =
            find(&queue.context, address, size)?.filter(|_| size > 0).ok_or(CL_INVALID_VALUE)?;
        let mapping = Mapping { range, is_write: is_map_for_writing(flags)?.unwrap_or(true) };
        queue.command(CL_COMMAND_SVM_MAP, Events(count, list, out), |waits| {
            let discards = flags == CL_MAP_WRITE_INVALIDATE_REGION;
            // SAFETY: OpenCL has the program keep its maps apart, and leave them alone while their commands run.
            Ok(unsafe { queue.core.map(&memory, mapping, discards, blocking != 0, waits) }?.1)
        })
    })
}

pub extern "C" fn unmap(
    queue: Handle<Queue>,
    pointer: *const u8,
    count: cl_uint,
    list: In<Handle<Event>>,
    out: Out<Handle<Event>>,
) -> cl_int {
    status(|| {
        let queue = queue.get()?;
        let (memory, _) = queue.context.shared.find(pointer.addr()).ok_or(CL_INVALID_VALUE)?;
        queue.command(CL_COMMAND_SVM_UNMAP, Events(count, list, out), |waits| {
            // SAFETY: OpenCL has the program keep its maps apart, and leave them alone while their commands run.
            unsafe { queue.core.unmap(&memory, pointer, waits) }
        })
    })
}

/// Shared memory never moves, so this only keeps its place in the queue.
pub extern "C" fn migrate(
    queue: Handle<Queue>,
    address_count: cl_uint,
    addresses: In<usize>,
    sizes: In<usize>,
    flags: cl_mem_migration_flags,
    count: cl_uint,
    list: In<Handle<Event>>,
    out: Out<Handle<Event>>,
) -> cl_int {
    status(|| {
        let queue = queue.get()?;
        let addresses =
            addresses.list(address_count).filter(|_| address_count > 0).ok_or(CL_INVALID_VALUE)?;
        for (index, &address) in addresses.iter().enumerate() {
            let size = sizes.slice(addresses.len()).map_or(0, |sizes| sizes[index]);
            find(&queue.context, address, size)?.ok_or(CL_INVALID_VALUE)?;
        }
        check_migration(flags)?;
        queue.command(CL_COMMAND_SVM_MIGRATE_MEM, Events(count, list, out), |waits| {
            queue.core.migrate(&[], waits)
        })
    })
}

pub extern "C" fn set_argument(kernel: Handle<Kernel>, index: cl_uint, address: u64) -> cl_int {
    status(|| {
        let (kernel, index) = (kernel.get()?, index as usize);
        let (kind, _) = kernel.core().parameter(index).ok_or(CL_INVALID_ARG_INDEX)?;
        require(kind == ArgumentKind::GlobalBuffer, CL_INVALID_ARG_VALUE)?;
        let set = |core: &mut cl_core::opencl::Kernel| {
            core.set_address(index, address);
            Ok(())
        };
        // SAFETY: this call sets an argument.
        unsafe { kernel.change(index, Bound::default(), set) }
    })
}

/// Every allocation is always mapped, so naming those that a kernel reaches changes nothing.
pub extern "C" fn set_kernel_info(
    kernel: Handle<Kernel>,
    name: cl_kernel_exec_info,
    size: usize,
    value: In<cl_bool>,
) -> cl_int {
    status(|| {
        kernel.get()?;
        match name {
            CL_KERNEL_EXEC_INFO_SVM_PTRS => require(
                size.is_multiple_of(size_of::<usize>()) && (size == 0 || !value.is_null()),
                CL_INVALID_VALUE,
            ),
            CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM if size == size_of::<cl_bool>() => {
                require(value.read().ok_or(CL_INVALID_VALUE)? == 0, CL_INVALID_OPERATION)
            }
            _ => Err(CL_INVALID_VALUE),
        }
    })
}
