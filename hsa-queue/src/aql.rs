//! The AQL ring: a compute queue with one producer.

use core::mem::offset_of;
use core::ptr::NonNull;

use kfd::uapi::PAGE_SIZE;
use kfd::{Deadline, ErrorReporting, QueueBuffers, Usage};
use zerocopy::IntoBytes;

use crate::layout::{self, AmdQueue, AmdSignal, DispatchPacket, HsaQueue, PACKET_SIZE};
use crate::scratch::Slots;
use crate::sync::{self, AtomicU32, AtomicU64, Ordering};
use crate::{Error, Monitor, Packet, QueueError, RingFull, Scratch, Signal, code_cache};

// The control page starts with the `amd_queue_t`, and ends with what else a queue needs.
const READ_INDEX: usize = offset_of!(AmdQueue, read_dispatch_id);
const WRITE_INDEX: usize = offset_of!(AmdQueue, write_dispatch_id);
const INACTIVE_SIGNAL: usize = 0xe00;
const ERROR_PAYLOAD: usize = 0xe40;
const INVALIDATION: usize = 0xf00;

/// A compute queue. For several producers, wrap it in a [`SharedAqlQueue`](crate::SharedAqlQueue).
pub struct AqlQueue<'g> {
    // Declared first, so that the queue stops before its scratch is freed.
    queue: kfd::Queue<'g>,
    scratch: Option<Scratch<'g>>,
    monitor: &'g Monitor<'g>,
    /// The count of slots, minus one.
    mask: u64,
    /// The index of the next packet.
    next: u64,
    /// Indices below this are known to be free, which saves reading a line that the GPU writes.
    limit: u64,
}

impl<'g> AqlQueue<'g> {
    /// Makes a queue whose ring has `slots` packets, of which one stays unused. Its packets are timed.
    pub fn new(monitor: &'g Monitor<'g>, slots: usize) -> Result<Self, Error> {
        if !slots.is_power_of_two() || !(64..=131_072).contains(&slots) {
            return Err(Error::RingSize(slots));
        }
        let gpu = monitor.gpu();
        let (node, generation, mailbox) = (gpu.node(), gpu.chip().generation, monitor.mailbox());

        // Zero would be a vendor packet.
        let mut ring = gpu.allocate_host(slots * PACKET_SIZE, Usage::Executable)?;
        for slot in 0..slots {
            ring.write(slot * PACKET_SIZE, &[layout::PACKET_TYPE_INVALID]);
        }

        let mut control = gpu.allocate_host(PAGE_SIZE, Usage::Executable)?;
        let mut description = AmdQueue {
            hsa_queue: HsaQueue {
                _type: layout::QUEUE_TYPE_MULTI,
                features: layout::QUEUE_FEATURE_KERNEL_DISPATCH,
                base_address: ring.address(),
                size: slots as u32,
                ..HsaQueue::default()
            },
            group_segment_aperture_base_hi: (gpu.apertures().lds_base >> 32) as u32,
            private_segment_aperture_base_hi: (gpu.apertures().scratch_base >> 32) as u32,
            max_cu_id: node.compute_units - 1,
            max_wave_id: node.waves_per_cu - 1,
            read_dispatch_id_field_base_byte_offset: READ_INDEX as u32,
            queue_properties: layout::QUEUE_PROPERTIES_IS_PTR64 | layout::QUEUE_PROPERTIES_ENABLE_PROFILING,
            queue_inactive_signal: control.address() + INACTIVE_SIGNAL as u64,
            ..AmdQueue::default()
        };
        Slots::default().describe(node, generation, 0, &mut description);
        let inactive = AmdSignal { event_mailbox_ptr: mailbox.address, ..Signal::completed(mailbox) };
        control.write(0, description.as_bytes());
        control.write(INACTIVE_SIGNAL, inactive.as_bytes());
        control.write(INVALIDATION, code_cache::invalidation(generation).as_bytes());

        let buffers = QueueBuffers {
            ring,
            control,
            read_pointer_offset: READ_INDEX,
            write_pointer_offset: WRITE_INDEX,
        };
        let errors = ErrorReporting { payload_offset: ERROR_PAYLOAD, event_id: mailbox.event_id };
        // SAFETY: the description and the invalid headers were written above.
        let queue = unsafe { gpu.create_aql_queue(buffers, errors) }?;
        Ok(Self { queue, scratch: None, monitor, mask: slots as u64 - 1, next: 0, limit: 0 })
    }

    /// The index that the next packet gets. Indices start at zero and never wrap.
    #[inline]
    pub fn next_index(&self) -> u64 {
        self.next
    }

    /// How many packets the GPU has taken out of the ring. That does not prove that they are complete.
    #[inline]
    pub fn read_index(&self) -> u64 {
        // Pairs with the GPU's store, made once it has invalidated the slots' headers.
        self.word(READ_INDEX).load(Ordering::Acquire)
    }

    /// Whether `packets` more fit in the ring now.
    #[inline]
    pub fn has_room(&mut self, packets: u64) -> bool {
        self.next + packets <= self.limit || {
            self.limit = self.read_index() + self.mask;
            self.next + packets <= self.limit
        }
    }

    /// Publishes a packet, rings the doorbell, and returns the packet's index.
    ///
    /// # Safety
    ///
    /// The packet cannot be taken back. Until it is complete, all that it names stays allocated, and its
    /// arguments stay unchanged. A kernel's code is sound to run, the code caches were
    /// [invalidated](Self::code_cache_invalidation) after it was loaded, and the queue has the
    /// [scratch](Self::set_scratch) for it. This is not a forked child.
    #[inline]
    pub unsafe fn push(&mut self, packet: &Packet) -> Result<u64, RingFull> {
        if !self.has_room(1) {
            return Err(RingFull);
        }
        // SAFETY: there is room, and the caller vouches for the rest.
        Ok(unsafe { self.push_behind(&[], packet) })
    }

    /// Publishes `earlier` and then `last` with one ring of the doorbell, and returns the index of `last`.
    ///
    /// # Safety
    ///
    /// As for [`push`](Self::push), and the ring [has room](Self::has_room) for them all.
    #[inline(always)]
    pub unsafe fn push_behind(&mut self, earlier: &[Packet], last: &Packet) -> u64 {
        let (slots, mask, mut index) = (self.slots(), self.mask, self.next);
        // SAFETY: the slots lie in the ring and the GPU has left them. The caller vouches for the packets.
        let write = |index: u64, &Packet([header, body @ ..]): &Packet| unsafe {
            let slot = slots.add((index & mask) as usize).cast::<u32>();
            sync::fill(slot.add(1).cast(), body);
            // The GPU may fetch a packet as soon as its header is valid, even with no doorbell.
            AtomicU32::from_ptr(slot.as_ptr()).store(header, Ordering::Release);
        };
        for packet in earlier {
            write(index, packet);
            index += 1;
        }
        write(index, last);
        self.next = index + 1;
        // A queue that is off the GPU has no doorbell, and the scheduler looks here for work.
        self.word(WRITE_INDEX).store(index + 1, Ordering::Release);
        // SAFETY: every packet up to the index is valid.
        unsafe { self.queue.doorbell().ring(index) };
        index
    }

    /// What was last written to the slot of `index`, without its header, which the GPU overwrites.
    pub fn packet_at(&self, index: u64) -> DispatchPacket {
        let mut words = [0u32; 16];
        // SAFETY: the slot lies in the ring, and only `&mut self` writes what follows its header.
        let body: [u32; 15] =
            unsafe { self.slots().add((index & self.mask) as usize).cast::<u32>().add(1).cast().read() };
        words[1..].copy_from_slice(&body);
        zerocopy::transmute!(words)
    }

    #[inline(always)]
    fn slots(&self) -> NonNull<Packet> {
        self.queue.buffers().ring.start().cast()
    }

    /// The packet that drops cached code and kernel descriptors. Wait for one after loading code.
    pub fn code_cache_invalidation(&self) -> Packet {
        let dwords = code_cache::invalidation(self.monitor.gpu().chip().generation).len();
        code_cache::jump(self.address() + INVALIDATION as u64, dwords)
    }

    /// The address of the `amd_queue_t`, which some kernels take as a hidden argument.
    #[inline]
    pub fn address(&self) -> u64 {
        self.queue.buffers().control.address()
    }

    /// The most scratch that a wave can use on this queue, in bytes.
    pub fn scratch_bytes_per_wave(&self) -> u64 {
        self.scratch.as_ref().map_or(0, Scratch::bytes_per_wave)
    }

    /// Gives the queue new scratch, and frees the old. No thread serves the GPU's own requests for scratch.
    ///
    /// # Safety
    ///
    /// Every packet so far is complete.
    pub unsafe fn set_scratch(&mut self, scratch: Scratch<'g>) -> Result<(), Error> {
        // Firmware keeps a copy of the description, and reads it again when the queue is put back.
        self.queue.suspend()?;
        let (gpu, mut description) = (self.monitor.gpu(), self.control::<AmdQueue>(0));
        // SAFETY: the GPU does not touch a suspended queue's description, and `&mut self` keeps out threads.
        let description = unsafe { description.as_mut() };
        scratch.slots.describe(gpu.node(), gpu.chip().generation, scratch.memory.address(), description);
        self.scratch = Some(scratch);
        Ok(self.queue.resume()?)
    }

    /// Whether the queue has stopped. If so it is taken off the GPU, which it would otherwise keep busy.
    pub fn check(&self) -> Result<(), Error> {
        // SAFETY: `new` put a signal there.
        let inactive = unsafe { self.control::<Signal>(INACTIVE_SIGNAL).as_ref() };
        let payload = self.word(ERROR_PAYLOAD).load(Ordering::Acquire) | self.monitor.trap_report();
        let error = QueueError::from_payload(payload)
            .or_else(|| QueueError::from_inactive_signal(inactive.value().load(Ordering::Acquire) as u64));
        let Some(error) = error else { return Ok(()) };
        // The queue's error says more than a failure to suspend it would.
        let _ = self.queue.suspend();
        Err(error.into())
    }

    /// Waits for a signal of one of this queue's packets.
    pub fn wait(&self, signal: &Signal, deadline: Deadline) -> Result<(), Error> {
        self.monitor.wait(signal, deadline, &mut || self.check())
    }

    /// The monitor of this queue's GPU.
    pub fn monitor(&self) -> &'g Monitor<'g> {
        self.monitor
    }

    /// The kernel's side of this queue.
    pub fn kernel_queue(&self) -> &kfd::Queue<'g> {
        &self.queue
    }

    #[inline]
    fn control<T>(&self, offset: usize) -> NonNull<T> {
        // SAFETY: the offsets are this file's constants, which lie in the page.
        unsafe { self.queue.buffers().control.start().add(offset) }.cast()
    }

    #[inline]
    fn word(&self, offset: usize) -> &AtomicU64 {
        // SAFETY: the word is aligned, lives as long as the queue, and is only ever reached as an atomic.
        unsafe { AtomicU64::from_ptr(self.control(offset).as_ptr()) }
    }
}
