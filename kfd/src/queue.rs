//! User-mode queues, as the kernel sees them, and their doorbells.

use core::arch::asm;
use core::mem::ManuallyDrop;
use core::ops::Range;
use core::ptr::{self, NonNull};

use zerocopy::IntoBytes;

use crate::uapi::{self, DOORBELL_SLICE_SIZE, PAGE_SIZE};
use crate::{Errno, Error, Gpu, HostMemory, MapFlags, MapRequest, Memory, ProtFlags, SaveArea, Usage};

/// The middle of the range, which is what ROCr gives compute queues.
const COMPUTE_PRIORITY: u32 = 7;

/// The memory that every queue has. The kernel wants each buffer whole, and not a part of a larger one.
pub struct QueueBuffers<'g> {
    /// The ring: executable, and a power of two in size.
    pub ring: HostMemory<'g>,
    /// Exactly one page, which holds the two pointers.
    pub control: HostMemory<'g>,
    /// Where in `control` the GPU says how far it has read.
    pub read_pointer_offset: usize,
    /// Where in `control` the host says how far it has written.
    pub write_pointer_offset: usize,
}

/// Where the kernel reports a compute queue's errors.
#[derive(Clone, Copy, Debug)]
pub struct ErrorReporting {
    /// Where in [`QueueBuffers::control`] it sets bit `code - 1` of a 64-bit word, for each `EC_QUEUE_*` code.
    pub payload_offset: usize,
    /// The signal event that it then sets.
    pub event_id: u32,
}

/// A GPU's doorbells for this process. They stay mapped for good.
#[derive(Clone, Copy)]
pub(crate) struct DoorbellSlice(NonNull<u8>);

// SAFETY: the mapping belongs to the whole process.
unsafe impl Send for DoorbellSlice {}

/// The register that tells the GPU of new work on one queue.
pub struct Doorbell(NonNull<u64>);

// SAFETY: the mapping belongs to the whole process.
unsafe impl Send for Doorbell {}
// SAFETY: ringing is one aligned store, made in assembly.
unsafe impl Sync for Doorbell {}

impl Doorbell {
    /// Rings, after all earlier stores.
    ///
    /// # Safety
    ///
    /// The ring holds valid packets up to `value`, the write pointer in memory covers them, and this is not
    /// a forked child.
    #[inline(always)]
    pub unsafe fn ring(&self, value: u64) {
        // SAFETY: the doorbell is mapped while its queue lives. `sfence` drains write-combining buffers,
        // which a Rust fence does not, so the GPU finds the packet and the write pointer when it looks.
        unsafe {
            asm!(
                "sfence",
                "mov qword ptr [{doorbell}], {value}",
                doorbell = in(reg) self.0.as_ptr(),
                value = in(reg) value,
                options(nostack, preserves_flags),
            );
        }
    }
}

/// A queue that the kernel schedules on the GPU. Dropping it stops it, and then frees its buffers.
pub struct Queue<'g> {
    gpu: &'g Gpu<'g>,
    id: u32,
    priority: u32,
    doorbell: Doorbell,
    buffers: ManuallyDrop<(QueueBuffers<'g>, Option<ComputeBuffers<'g>>)>,
}

struct ComputeBuffers<'g> {
    _end_of_pipe: Option<Memory<'g>>,
    _save_area: HostMemory<'g>,
    is_understated: bool,
}

impl<'g> Gpu<'g> {
    /// Makes a compute queue that reads AQL packets.
    ///
    /// # Safety
    ///
    /// `control` starts with a valid `amd_queue_t` for the ring, and every packet in the ring is invalid.
    pub unsafe fn create_aql_queue(
        &'g self,
        buffers: QueueBuffers<'g>,
        errors: ErrorReporting,
    ) -> Result<Queue<'g>, Error> {
        let allocate = || self.allocate_device(PAGE_SIZE, Usage::Executable);
        let end_of_pipe = self.chip().takes_end_of_pipe_buffer.then(allocate).transpose()?;
        let create = |area: SaveArea| {
            // The kernel reads the headers through the CPU's mapping, so this cannot be VRAM.
            let mut memory = self.allocate_host(area.total_bytes(), Usage::Executable)?;
            let payload = buffers.control.address() + errors.payload_offset as u64;
            for (offset, header) in area.headers(payload, errors.event_id) {
                memory.write(offset, header.as_bytes());
            }
            let request = uapi::CreateQueue {
                eop_buffer_address: end_of_pipe.as_ref().map_or(0, Memory::address),
                eop_buffer_size: end_of_pipe.as_ref().map_or(0, Memory::size) as u64,
                ctx_save_restore_address: memory.address(),
                ctx_save_restore_size: area.bytes_per_xcc,
                ctl_stack_size: area.control_stack_bytes,
                ..self.queue_request(&buffers, uapi::QUEUE_TYPE_COMPUTE_AQL, COMPUTE_PRIORITY)
            };
            // SAFETY: the queue keeps every buffer, and the caller vouches for their contents.
            Ok((unsafe { self.driver().ioctl(request) }?, memory))
        };

        let (mut created, mut is_understated) = (create(SaveArea::new(self.node(), self.chip())?), false);
        if let Err(Error::Call { errno: Errno::INVAL, .. }) = created
            && let Some(area) = SaveArea::understated(self.node(), self.chip())
        {
            (created, is_understated) = (create(area), true);
        }
        let (created, save_area) = created?;
        let compute = ComputeBuffers { _end_of_pipe: end_of_pipe, _save_area: save_area, is_understated };
        self.adopt(created, buffers, Some(compute))
    }

    /// Makes a queue on a copy engine. There are few for the whole machine, so `ENOMEM` is routine.
    ///
    /// # Safety
    ///
    /// Both pointers are zero.
    pub unsafe fn create_sdma_queue(&'g self, buffers: QueueBuffers<'g>) -> Result<Queue<'g>, Error> {
        let request = self.queue_request(&buffers, uapi::QUEUE_TYPE_SDMA, uapi::MAX_QUEUE_PRIORITY);
        // SAFETY: the queue keeps the buffers, and starts empty.
        self.adopt(unsafe { self.driver().ioctl(request) }?, buffers, None)
    }

    fn queue_request(&self, buffers: &QueueBuffers, queue_type: u32, priority: u32) -> uapi::CreateQueue {
        uapi::CreateQueue {
            ring_base_address: buffers.ring.address(),
            ring_size: buffers.ring.size() as u32,
            read_pointer_address: buffers.control.address() + buffers.read_pointer_offset as u64,
            write_pointer_address: buffers.control.address() + buffers.write_pointer_offset as u64,
            gpu_id: self.node().gpu_id,
            queue_type,
            queue_percentage: uapi::MAX_QUEUE_PERCENTAGE,
            queue_priority: priority,
            ..Default::default()
        }
    }

    /// Takes ownership of a new queue, and finds its doorbell.
    fn adopt(
        &'g self,
        created: uapi::CreateQueue,
        buffers: QueueBuffers<'g>,
        compute: Option<ComputeBuffers<'g>>,
    ) -> Result<Queue<'g>, Error> {
        let mut queue = Queue {
            gpu: self,
            id: created.queue_id,
            priority: created.queue_priority,
            doorbell: Doorbell(NonNull::dangling()),
            buffers: ManuallyDrop::new((buffers, compute)),
        };
        let place = created.doorbell_offset % DOORBELL_SLICE_SIZE as u64;
        let slice = self.doorbell_slice(created.doorbell_offset - place)?;
        // SAFETY: `place` is less than the slice's size.
        queue.doorbell = Doorbell(unsafe { slice.0.add(place as usize) }.cast());
        Ok(queue)
    }

    fn doorbell_slice(&self, offset: u64) -> Result<DoorbellSlice, Error> {
        let mut mapped = self.doorbells.lock();
        if let Some(slice) = *mapped {
            return Ok(slice);
        }
        let request = MapRequest {
            address: ptr::null_mut(),
            len: DOORBELL_SLICE_SIZE,
            protection: ProtFlags::READ | ProtFlags::WRITE,
            flags: MapFlags::SHARED,
            file: Some((self.driver().fd, offset)),
        };
        // SAFETY: the kernel picks the place, and `/dev/kfd` is never closed.
        let slice =
            unsafe { self.driver().system.map(request) }.map_err(Error::call("mmap of the doorbells"))?;
        Ok(*mapped.insert(DoorbellSlice(slice)))
    }
}

impl<'g> Queue<'g> {
    /// The GPU that runs this queue.
    pub fn gpu(&self) -> &'g Gpu<'g> {
        self.gpu
    }

    /// The ring and the control page.
    #[inline]
    pub fn buffers(&self) -> &QueueBuffers<'g> {
        &self.buffers.0
    }

    /// The queue's doorbell.
    #[inline]
    pub fn doorbell(&self) -> &Doorbell {
        &self.doorbell
    }

    /// Whether the kernel demanded a save area that is too small for this chip. The GPU can then hang when
    /// the queue is preempted, and only a newer kernel mends that.
    pub fn has_understated_save_area(&self) -> bool {
        self.buffers.1.as_ref().is_some_and(|compute| compute.is_understated)
    }

    /// Takes the queue off the GPU.
    pub fn suspend(&self) -> Result<(), Error> {
        self.set_share(0)
    }

    /// Puts the queue back on the GPU, whose firmware then reads the control page afresh.
    pub fn resume(&self) -> Result<(), Error> {
        self.set_share(uapi::MAX_QUEUE_PERCENTAGE)
    }

    /// Keeps the queue's waves to `compute_units`, which Linux spreads evenly over the shader engines. From
    /// gfx10 on, both ends must be even.
    ///
    /// Every XCC gets a share of the work-groups, so a range is widened until each has a compute unit.
    pub fn limit_to(&self, Range { start, end }: Range<u32>) -> Result<(), Error> {
        let xccs = self.gpu.node().xccs;
        let compute_units = start.min(end.saturating_sub(xccs))..end.max(xccs);
        // Linux reads at most this many bits.
        let mut mask = [0u32; 1024 / 32];
        for (index, word) in (0..).zip(&mut mask) {
            *word = (0..32)
                .filter(|bit| compute_units.contains(&(32 * index + bit)))
                .fold(0, |word, bit| word | 1 << bit);
        }
        let request = uapi::SetCuMask {
            queue_id: self.id,
            num_cu_mask: self.gpu.node().compute_units.next_multiple_of(32).min(1024),
            cu_mask_ptr: mask.as_ptr().expose_provenance() as u64,
        };
        // SAFETY: the kernel reads at most the mask.
        unsafe { self.gpu.driver().ioctl(request) }.map(drop)
    }

    fn set_share(&self, queue_percentage: u32) -> Result<(), Error> {
        let request = uapi::UpdateQueue {
            ring_base_address: self.buffers().ring.address(),
            ring_size: self.buffers().ring.size() as u32,
            queue_id: self.id,
            queue_percentage,
            queue_priority: self.priority,
        };
        // SAFETY: the ring stays the same.
        unsafe { self.gpu.driver().ioctl(request) }.map(drop)
    }
}

impl Drop for Queue<'_> {
    fn drop(&mut self) {
        // SAFETY: the buffers are dropped once, and only if the GPU has let go of them.
        unsafe {
            if self.gpu.driver().ioctl(uapi::DestroyQueue { queue_id: self.id, pad: 0 }).is_ok() {
                ManuallyDrop::drop(&mut self.buffers);
            }
        }
    }
}
