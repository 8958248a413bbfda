//! Creating and changing user queues (`kfd_chardev.c`, `kfd_queue.c`, `kfd_process_queue_manager.c`).

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use gfx_chip::Generation;
use kfd::Errno;
use kfd::uapi::{self, CreateQueue, DOORBELL_SLICE_SIZE, PAGE_SIZE, SaveAreaHeader};

use super::mmap::Aperture;
use super::{Process, State, lowest_free};
use crate::config::Linux;
use crate::gpu::{self, Buffer, Engine, Halt, Queue, Vm};
use crate::report::{require, violation};
use crate::{Access, QueueRecord, Violation};

const PAGE: u64 = PAGE_SIZE as u64;
/// A process has 128 on each GPU, less one for the kernel's debugger.
const MAX_QUEUES_PER_GPU: usize = 127;

pub struct UserQueue {
    pub engine: Engine,
    buffers: Vec<Arc<Buffer>>,
    _lease: Lease,
}

/// A queue's share of the machine, which it gives back when dropped.
struct Lease {
    vm: Arc<Vm>,
    is_sdma: bool,
}

impl Lease {
    fn take(vm: &Arc<Vm>, is_sdma: bool) -> Result<Self, Errno> {
        if is_sdma {
            let free = &vm.gpu.free_sdma_queues;
            free.try_update(Relaxed, Relaxed, |free| free.checked_sub(1)).map_err(|_| Errno::NOMEM)?;
        }
        vm.platform.log.counters.lock().live_queues += 1;
        Ok(Self { vm: Arc::clone(vm), is_sdma })
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.vm.gpu.free_sdma_queues.fetch_add(self.is_sdma.into(), Relaxed);
        self.vm.platform.log.counters.lock().live_queues -= 1;
    }
}

impl UserQueue {
    pub fn uses(&self, vm: &Arc<Vm>, buffer: &Arc<Buffer>) -> bool {
        Arc::ptr_eq(&self.engine.queue.vm, vm) && self.buffers.iter().any(|held| Arc::ptr_eq(held, buffer))
    }
}

/// Checks what creating and updating have in common, and returns the ring's size as the kernel takes it.
fn check_scheduling(percentage: u32, priority: u32, ring_size: u32) -> Result<u32, Errno> {
    let is_valid = percentage & 0xff <= uapi::MAX_QUEUE_PERCENTAGE
        && priority <= uapi::MAX_QUEUE_PRIORITY
        && ring_size.count_ones() <= 1;
    if is_valid { Ok(ring_size.max(uapi::MIN_QUEUE_RING_SIZE)) } else { Err(Errno::INVAL) }
}

impl Process {
    pub(super) fn create_queue(&self, request: &mut CreateQueue) -> Result<(), Errno> {
        request.ring_size =
            check_scheduling(request.queue_percentage, request.queue_priority, request.ring_size)?;
        let linux = self.platform.config.linux;
        let is_sdma = match request.queue_type {
            uapi::QUEUE_TYPE_COMPUTE | uapi::QUEUE_TYPE_COMPUTE_AQL => false,
            uapi::QUEUE_TYPE_SDMA | uapi::QUEUE_TYPE_SDMA_XGMI => true,
            uapi::QUEUE_TYPE_SDMA_BY_ENG_ID if linux >= Linux::V6_12 => true,
            // The kernel's own ENOTSUPP leaks out here.
            _ => return Err(Errno::from_raw_os_error(524)),
        };
        let mut state = self.state.lock();
        let vm = self.acquired_vm(&state, request.gpu_id, Errno::SRCH)?;
        if request.queue_type == uapi::QUEUE_TYPE_SDMA_BY_ENG_ID
            && request.sdma_engine_id >= vm.gpu.config.model.sdma_engines
        {
            return Err(Errno::INVAL);
        }
        let buffers = match whole_buffers(vm, request, is_sdma, linux) {
            Ok(buffers) => buffers,
            Err(_) if linux >= Linux::V6_12 => return Err(Errno::INVAL),
            Err(violation) => {
                vm.flag(violation);
                Vec::new()
            }
        };
        // The scheduler reads the write pointer through its own GPU's GART.
        if buffers.first().is_some_and(|pointer| pointer.gpu_id != vm.gpu.id) {
            return Err(Errno::INVAL);
        }
        let doorbell_id = free_doorbell(&state, vm)?;
        if request.queue_type == uapi::QUEUE_TYPE_SDMA_XGMI {
            return Err(Errno::NOMEM);
        }
        let lease = Lease::take(vm, is_sdma)?;
        let doorbells = Buffer::new(
            0,
            Aperture::Doorbells.size(),
            uapi::DOORBELL,
            &vm.gpu,
            self.view(Aperture::Doorbells, &vm.gpu)?,
        );

        request.queue_id = lowest_free(0, state.queues.keys().map(|&id| id.into())) as u32;
        request.doorbell_offset =
            self.offsets.of(Aperture::Doorbells, &vm.gpu) | (u64::from(doorbell_id) * 8);
        let record = self.inspect(vm, request, &buffers).unwrap_or_else(|halt| {
            vm.handle(halt);
            None
        });
        let engine = Engine::start(Queue::new(vm, *request, doorbells, doorbell_id, record))?;
        state.queues.insert(request.queue_id, UserQueue { engine, buffers, _lease: lease });
        Ok(())
    }

    /// Checks what Linux lets pass and the hardware relies on. Returns the queue's position in the record.
    fn inspect(
        &self,
        vm: &Vm,
        request: &CreateQueue,
        buffers: &[Arc<Buffer>],
    ) -> Result<Option<usize>, Halt> {
        let [write_pointer, read_pointer, ring, compute @ ..] = buffers else { return Err(Halt::Stopped) };
        require!(request.queue_type != uapi::QUEUE_TYPE_COMPUTE, NotEmulated, "PM4 queues");
        require!(
            !compute.is_empty() || vm.gpu.config.traits.has_user_sdma,
            SdmaUnsupported,
            "{} runs no SDMA queue of a program's",
            vm.gpu.config.chip
        );
        require!(
            write_pointer.has(uapi::GTT),
            WritePointerNotGtt,
            "the write pointer at {:#x} has the flags {:#x}",
            request.write_pointer_address,
            write_pointer.flags
        );
        write_pointer.require_uncached("a write pointer")?;
        read_pointer.require_uncached("a read pointer")?;
        ring.require_uncached("a ring")?;

        let mut aql = None;
        if let [save_area, end_of_pipe @ ..] = compute {
            let has_apertures =
                self.platform.config.linux < Linux::Current || vm.has_memory_policy.load(Relaxed);
            require!(
                has_apertures,
                MemoryPolicyUnset,
                "no SET_MEMORY_POLICY precedes the first compute queue"
            );
            let is_needed = vm.gpu.config.traits.needs_end_of_pipe;
            require!(
                end_of_pipe.first().map_or(!is_needed, |buffer| buffer.has(uapi::VRAM)),
                EndOfPipeBuffer,
                "the address {:#x} is not in VRAM",
                request.eop_buffer_address
            );
            for buffer in compute {
                vm.find(buffer.address, Access::Execute)?;
                vm.find(buffer.address, Access::Write)?;
            }
            let description = gpu::check_new_aql_queue(vm, request)?;
            let header = |xcc| self.save_area_header(vm, request, save_area, xcc);
            aql = Some((description, header(0)?));
            (1..vm.gpu.xccs).try_for_each(|xcc| header(xcc).map(drop))?;
        }
        Ok(self.platform.config.record.then(|| {
            let queues = &mut self.platform.log.record.lock().queues;
            let (ring_flags, pointer_flags) = (ring.flags, write_pointer.flags);
            queues.push(QueueRecord {
                gpu: vm.gpu.index,
                parameters: *request,
                ring_flags,
                pointer_flags,
                aql,
            });
            queues.len() - 1
        }))
    }

    fn save_area_header(
        &self,
        vm: &Vm,
        request: &CreateQueue,
        area: &Buffer,
        xcc: u32,
    ) -> Result<SaveAreaHeader, Violation> {
        let unreachable =
            |what, address| violation!(SaveAreaHeader, "the CPU cannot reach the {what} at {address:#x}");
        let (size, xccs) = (u64::from(request.ctx_save_restore_size), vm.gpu.xccs);
        let address = area.address + u64::from(xcc) * size;
        let header: SaveAreaHeader = self.memory.get(address).map_err(|_| unreachable("header", address))?;
        let debug = (u64::from(header.debug_offset), header.debug_size);
        let expected = (u64::from(xccs - xcc) * size, vm.gpu.save_area.debug * xccs);
        require!(
            debug == expected,
            SaveAreaHeader,
            "the debug area's offset and size are {debug:x?}, not {expected:x?}"
        );
        let payload = header.err_payload_addr;
        if payload != 0 {
            self.memory.get::<u64>(payload).map_err(|_| unreachable("error payload", payload))?;
        }
        Ok(header)
    }

    pub(super) fn update_queue(&self, request: &uapi::UpdateQueue) -> Result<(), Errno> {
        let ring_size =
            check_scheduling(request.queue_percentage, request.queue_priority, request.ring_size)?;
        let state = self.state.lock();
        let queue = state.queues.get(&request.queue_id).ok_or(Errno::FAULT)?;
        let (vm, old, ring) =
            (&queue.engine.queue.vm, &queue.engine.queue.parameters, request.ring_base_address);
        if ring != 0 && (ring, ring_size) != (old.ring_base_address, old.ring_size) {
            if self.platform.config.linux >= Linux::V6_12
                && whole(vm, "ring", ring, ring_size.into()).is_err()
            {
                return Err(Errno::FAULT);
            }
            vm.flag(violation!(NotEmulated, "giving a queue another ring"));
        }
        queue.engine.set_active(ring != 0 && request.queue_percentage & 0xff != 0);
        Ok(())
    }

    /// The mask is checked, and changes nothing about where work-groups run.
    pub(super) fn set_cu_mask(&self, request: &uapi::SetCuMask) -> Result<(), Errno> {
        const MAX_BITS: u32 = 1024;
        const EVEN_BITS: u32 = 0x5555_5555;
        if request.num_cu_mask == 0 || !request.num_cu_mask.is_multiple_of(32) {
            return Err(Errno::INVAL);
        }
        let mask =
            self.memory.get_array::<u32>(request.cu_mask_ptr, request.num_cu_mask.min(MAX_BITS) / 32)?;
        let state = self.state.lock();
        let vm = &state.queues.get(&request.queue_id).ok_or(Errno::FAULT)?.engine.queue.vm;
        let (gpu, splits_a_pair) = (&vm.gpu, mask.iter().any(|word| (word ^ word >> 1) & EVEN_BITS != 0));
        if splits_a_pair && gpu.config.chip.generation != Generation::Gfx9 {
            return Err(Errno::INVAL);
        }
        // The bits are dealt to the XCCs in turn (`mqd_symmetrically_map_cu_mask`), and so are work-groups.
        let is_set = |bit: u32| mask.get(bit as usize / 32).is_some_and(|word| word >> (bit % 32) & 1 != 0);
        let is_empty = |xcc: &u32| !(*xcc..gpu.compute_units).step_by(gpu.xccs as usize).any(is_set);
        if let Some(xcc) = (0..gpu.xccs).find(is_empty) {
            vm.flag(violation!(CuMaskEmpty, "the mask {mask:x?} leaves XCC {xcc} no compute unit"));
        }
        Ok(())
    }

    pub(super) fn destroy_queue(&self, id: u32) -> Result<(), Errno> {
        self.state.lock().queues.remove(&id).map(drop).ok_or(Errno::INVAL)
    }
}

/// A doorbell that has nothing to do with the queue's id.
fn free_doorbell(state: &State, vm: &Arc<Vm>) -> Result<u32, Errno> {
    const SLOTS: u32 = DOORBELL_SLICE_SIZE as u32 / 8;
    let on_gpu =
        state.queues.values().map(|queue| &queue.engine.queue).filter(|queue| Arc::ptr_eq(&queue.vm, vm));
    let taken: Vec<_> = on_gpu.map(|queue| queue.doorbell_id).collect();
    let mut scattered = (1..=SLOTS).map(|step| step * 677 % SLOTS);
    scattered.find(|id| !taken.contains(id)).filter(|_| taken.len() < MAX_QUEUES_PER_GPU).ok_or(Errno::NOSPC)
}

/// The write pointer's, the read pointer's and the ring's buffers, then a compute queue's save area and
/// end-of-pipe buffer, as `kfd_queue_acquire_buffers` demands them.
fn whole_buffers(
    vm: &Vm,
    request: &CreateQueue,
    is_sdma: bool,
    linux: Linux,
) -> Result<Vec<Arc<Buffer>>, Violation> {
    let mut buffers = vec![
        whole(vm, "write pointer", request.write_pointer_address, PAGE)?,
        whole(vm, "read pointer", request.read_pointer_address, PAGE)?,
        whole(vm, "ring", request.ring_base_address, request.ring_size.into())?,
    ];
    if is_sdma {
        return Ok(buffers);
    }
    let (area, context, stack) =
        (vm.gpu.demanded_save_area, request.ctx_save_restore_size, request.ctl_stack_size);
    // The first kernels that checked took nothing larger either.
    let is_enough = |given: u64, needed: u64| given == needed || linux != Linux::V6_12 && given > needed;
    require!(
        stack == area.control_stack && is_enough(context.into(), area.context.into()),
        QueueBuffers,
        "the save area and its control stack have {context:#x} and {stack:#x} bytes, not {:#x} and {:#x}",
        area.context,
        area.control_stack
    );
    let total =
        ((u64::from(context) + u64::from(area.debug)) * u64::from(vm.gpu.xccs)).next_multiple_of(PAGE);
    buffers.push(whole(vm, "save area", request.ctx_save_restore_address, total)?);
    if request.eop_buffer_address != 0 {
        let size = request.eop_buffer_size;
        require!(
            is_enough(size, PAGE) && size < 1 << 32,
            QueueBuffers,
            "the end-of-pipe buffer has {size} bytes"
        );
        buffers.push(whole(
            vm,
            "end-of-pipe buffer",
            request.eop_buffer_address,
            size.next_multiple_of(PAGE),
        )?);
    }
    Ok(buffers)
}

/// The mapping whose first page holds `address`, if it is `len` long. Less than a page fits any mapping.
fn whole(vm: &Vm, what: &str, address: u64, len: u64) -> Result<Arc<Buffer>, Violation> {
    let fits = |buffer: &Arc<Buffer>| address - buffer.address < PAGE && (len < PAGE || buffer.len == len);
    vm.mapping(address).filter(fits).ok_or_else(|| {
        violation!(QueueBuffers, "the {what} at {address:#x} is not a whole mapping of {len:#x} bytes")
    })
}
