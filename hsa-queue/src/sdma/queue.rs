//! The SDMA ring: copies that leave the compute units free. The packets are ROCr's `BlitSdma`'s.

use gfx_chip::Generation;
use kfd::uapi::PAGE_SIZE;
use kfd::{QueueBuffers, Usage};
use zerocopy::IntoBytes;

use super::layout::{self, CacheControl, CacheRequest, ConstantFill, CopyLinear, Fence, Header, Trap};
use crate::sync::{self, AtomicU64, Ordering};
use crate::{Error, Monitor, RingFull, Signal};

/// Every copy takes this much of the ring, padded with no-ops. So none crosses the ring's end, and none is
/// shorter than early gfx9 engines accept.
const SUBMISSION_BYTES: usize = 256;
const RING_BYTES: usize = 16 << 10;
/// The most that one packet copies on every generation.
const BYTES_PER_PACKET: usize = 0x3f_ffe0;
/// The memory type that makes a fence's store uncached, from gfx10 on.
const UNCACHED: u16 = 3;

const WRITE_POINTER: usize = 0;
const READ_POINTER: usize = 64;

/// A queue on a copy engine, with one producer. Its copies run in order.
pub struct SdmaQueue<'g> {
    queue: kfd::Queue<'g>,
    monitor: &'g Monitor<'g>,
    /// Bytes written so far.
    written: u64,
}

impl<'g> SdmaQueue<'g> {
    /// The most that one call copies.
    pub const MAX_COPY_BYTES: usize = 4 * BYTES_PER_PACKET;

    /// Makes a queue. All processes share a few, so failure is routine; copy with a kernel then.
    pub fn new(monitor: &'g Monitor<'g>) -> Result<Self, Error> {
        let gpu = monitor.gpu();
        if !gpu.chip().has_user_sdma {
            return Err(Error::NoSdma(gpu.chip().name));
        }
        let buffers = QueueBuffers {
            ring: gpu.allocate_host(RING_BYTES, Usage::Executable)?,
            control: gpu.allocate_host(PAGE_SIZE, Usage::Data)?,
            read_pointer_offset: READ_POINTER,
            write_pointer_offset: WRITE_POINTER,
        };
        // SAFETY: new host memory is zero.
        Ok(Self { queue: unsafe { gpu.create_sdma_queue(buffers) }?, monitor, written: 0 })
    }

    /// Whether another copy fits in the ring now. The ring is never filled completely.
    pub fn has_room(&self) -> bool {
        // Pairs with the engine's store, made once it has read the packets.
        self.written + (SUBMISSION_BYTES as u64)
            < self.pointer(READ_POINTER).load(Ordering::Acquire) + RING_BYTES as u64
    }

    /// Starts to copy `len` bytes between GPU addresses. `signal` is reset now, and completed with an
    /// interrupt afterwards.
    ///
    /// # Safety
    ///
    /// Until then both ranges and the signal stay allocated, and nothing else writes them or reads the
    /// destination. Kernels that wrote the source are complete. This is not a forked child.
    ///
    /// # Panics
    ///
    /// If `len` is more than [`MAX_COPY_BYTES`](Self::MAX_COPY_BYTES).
    pub unsafe fn copy(
        &mut self,
        destination: u64,
        source: u64,
        len: usize,
        signal: &Signal,
    ) -> Result<(), RingFull> {
        // SAFETY: as the caller vouches.
        unsafe { self.submit(destination, Some(source), len, signal) }
    }

    /// Like [`copy`](Self::copy), but writes zeros.
    ///
    /// # Safety
    ///
    /// As for [`copy`](Self::copy).
    ///
    /// # Panics
    ///
    /// Also if `destination` or `len` is no multiple of four.
    pub unsafe fn clear(&mut self, destination: u64, len: usize, signal: &Signal) -> Result<(), RingFull> {
        assert!((destination | len as u64).is_multiple_of(4), "a fill is of whole dwords");
        // SAFETY: as the caller vouches.
        unsafe { self.submit(destination, None, len, signal) }
    }

    /// # Safety
    ///
    /// As for [`copy`](Self::copy).
    unsafe fn submit(
        &mut self,
        destination: u64,
        source: Option<u64>,
        len: usize,
        signal: &Signal,
    ) -> Result<(), RingFull> {
        assert!(len <= Self::MAX_COPY_BYTES, "copy too long for one submission");
        if !self.has_room() {
            return Err(RingFull);
        }
        signal.reset();
        let submission = self.encode(destination, source, len, signal);
        let offset = self.written as usize % RING_BYTES;
        self.written += SUBMISSION_BYTES as u64;
        // SAFETY: the slot lies in the ring and the engine has left it. The caller vouches for the copy.
        unsafe {
            sync::fill(self.queue.buffers().ring.start().add(offset).cast(), submission);
            // A queue that is off the GPU has no doorbell, and the scheduler looks here for work.
            self.pointer(WRITE_POINTER).store(self.written, Ordering::Release);
            self.queue.doorbell().ring(self.written);
        }
        Ok(())
    }

    /// With no `source`, it clears.
    fn encode(
        &self,
        destination: u64,
        source: Option<u64>,
        len: usize,
        signal: &Signal,
    ) -> [u8; SUBMISSION_BYTES] {
        let (gpu, mailbox) = (self.monitor.gpu(), self.monitor.mailbox());
        let generation = gpu.chip().generation;
        let behind_l2 = generation > Generation::Gfx9;

        let (mut submission, mut end) = ([0; SUBMISSION_BYTES], 0);
        let mut append = |packet: &[u8]| {
            submission[end..][..packet.len()].copy_from_slice(packet);
            end += packet.len();
        };
        let op = |op| Header::new().with_op(op);
        let halves = |address: u64| [address as u32, (address >> 32) as u32];
        let fence = |address, data| Fence {
            header: op(layout::OP_FENCE).with_extra(if behind_l2 { UNCACHED } else { 0 }),
            address: halves(address),
            data,
        };
        let caches = |invalidate| CacheRequest {
            header: op(layout::OP_GCR).with_sub_op(layout::SUB_OP_USER_GCR),
            base: 0,
            control: CacheControl::new()
                .with_gl2_write_back(true)
                .with_glk_write_back(true)
                .with_gl2_invalidate(invalidate)
                .with_gl1_invalidate(invalidate)
                .with_glv_invalidate(invalidate)
                .with_glk_invalidate(invalidate),
            limit: [0; 2],
        };

        if generation != Generation::Gfx10_1 && !gpu.node().xgmi_to_host {
            append(layout::HDP_FLUSH.as_bytes());
        }
        if behind_l2 {
            append(caches(true).as_bytes());
        }
        for offset in (0..len).step_by(BYTES_PER_PACKET) {
            let (bytes, destination) =
                ((len - offset).min(BYTES_PER_PACKET) as u32, halves(destination + offset as u64));
            if let Some(source) = source.map(|source| halves(source + offset as u64)) {
                let header = op(layout::OP_COPY);
                append(
                    CopyLinear { header, count: bytes - 1, parameters: 0, source, destination }.as_bytes(),
                );
            } else {
                let header = op(layout::OP_FILL).with_extra(layout::FILL_DWORDS);
                append(ConstantFill { header, destination, data: 0, count: bytes - 4 }.as_bytes());
            }
        }
        if behind_l2 {
            append(caches(false).as_bytes());
        }
        // A fence needs no PCIe atomics, and unlike a plain write it cannot overtake the copy.
        append(fence(signal.value().as_ptr().addr() as u64, 0).as_bytes());
        append(fence(mailbox.address, mailbox.event_id).as_bytes());
        append(Trap { header: op(layout::OP_TRAP), context: mailbox.event_id }.as_bytes());
        submission
    }

    fn pointer(&self, offset: usize) -> &AtomicU64 {
        // SAFETY: the word is aligned, lies in the control page, and is only ever reached as an atomic.
        unsafe { AtomicU64::from_ptr(self.queue.buffers().control.start().add(offset).cast().as_ptr()) }
    }
}
