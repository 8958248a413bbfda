//! A copy engine. The packets are those of ROCr's `sdma_registers.h`, and its transfers go past the L2 model.

use std::ops::Range;

use hsa_queue::sdma::layout::{self, CacheControl, Header};
use zerocopy::IntoBytes;

use super::queue::Neglect;
use super::vm::Place;
use super::{Halt, Queue, Vm, signal};
use crate::Access;
use crate::report::{require, violation};

const OP_NOP: u8 = 0;
const OP_WRITE: u8 = 2;
const OP_ATOMIC: u8 = 10;
const OP_FILL: u8 = 11;
const OP_TIMESTAMP: u8 = 13;
const SUB_OP_GLOBAL_TIMESTAMP: u8 = 2;
const ATOMIC_ADD_64: u16 = 47;
const UNCACHED: u16 = 3;
const FILL_DWORDS: u16 = 2;

/// A transfer looks this often whether its queue still runs.
const CHUNK_BYTES: u64 = 256 << 10;

struct CopyEngine<'q> {
    queue: &'q Queue,
    vm: &'q Vm,
    ring_bytes: u64,
    /// Both count bytes, and never wrap.
    read: u64,
    limit: u64,
    last_rung: u64,
    neglect: Neglect,
    /// Whether caches were written back and invalidated since the last completion.
    has_acquired: bool,
    /// Whether cached memory was written since the last write-back.
    has_unreleased_writes: bool,
}

pub fn run(queue: &Queue) -> Result<!, Halt> {
    let mut engine = CopyEngine {
        queue,
        vm: &queue.vm,
        ring_bytes: queue.parameters.ring_size.into(),
        read: 0,
        limit: 0,
        last_rung: 0,
        neglect: Neglect::default(),
        has_acquired: false,
        has_unreleased_writes: false,
    };
    loop {
        queue.wait_for(|| engine.poll())?;
        engine.vm.platform.chaos.delay();
        while engine.read < engine.limit {
            queue.checkpoint()?;
            engine.step()?;
            if engine.read == engine.limit || !engine.vm.platform.chaos.is_on() {
                queue.set_read_pointer(engine.read)?;
            }
        }
    }
}

fn address(low: u32, high: u32) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

impl CopyEngine<'_> {
    fn poll(&mut self) -> Result<Option<()>, Halt> {
        let (rung, written) = (self.queue.take_doorbell()?, self.queue.write_pointer()?);
        if let Some(rung) = rung {
            let read = self.read;
            require!(
                rung <= written && rung.is_multiple_of(4) && rung + self.ring_bytes > read,
                DoorbellValue,
                "the doorbell is {rung:#x}, the write pointer {written:#x} and the read pointer {read:#x}"
            );
            let bytes = rung.saturating_sub(std::mem::replace(&mut self.last_rung, rung));
            // ROCr pads the end of the ring with a submission of any size.
            require!(
                !(1..self.vm.gpu.config.traits.sdma_least_submission).contains(&bytes)
                    || rung.is_multiple_of(self.ring_bytes),
                SdmaSubmissionShort,
                "the doorbell announces only {bytes} bytes"
            );
            self.limit = self.limit.max(rung);
        }
        if self.queue.take_reconnection() || self.vm.platform.chaos.one_in(8) {
            self.limit = self.limit.max(written);
        }
        let pending = self.limit - self.read;
        require!(
            pending < self.ring_bytes,
            RingOverrun,
            "{pending} bytes are pending in a ring of {}",
            self.ring_bytes
        );
        self.neglect.check(pending == 0 && written > self.read)?;
        Ok((pending > 0).then_some(()))
    }

    /// Checks that a packet of `dwords` lies whole in the ring, moves past it, and returns its address.
    fn skip(&mut self, dwords: u64) -> Result<u64, Halt> {
        let (offset, len) = (self.read % self.ring_bytes, dwords * 4);
        require!(
            offset + len <= self.ring_bytes,
            SdmaPacketWraps,
            "a packet of {len} bytes starts at {offset:#x}"
        );
        require!(
            self.read + len <= self.limit,
            SdmaMalformed,
            "the write pointer cuts the packet at {offset:#x} short"
        );
        self.read += len;
        Ok(self.queue.parameters.ring_base_address + offset)
    }

    fn take<const DWORDS: usize>(&mut self) -> Result<[u32; DWORDS], Halt> {
        let address = self.skip(DWORDS as u64)?;
        self.vm.get(address)
    }

    fn step(&mut self) -> Result<(), Halt> {
        let place = self
            .vm
            .find(self.queue.parameters.ring_base_address + self.read % self.ring_bytes, Access::Execute)?;
        let header = Header::from_bits(place.buffer.load(place.offset)?);
        match (header.op(), header.sub_op()) {
            (OP_NOP, _) => self.skip(1 + u64::from(header.extra() & 0x3fff)).map(drop),
            (layout::OP_COPY, 0) => self.copy(),
            (OP_FILL, 0) => self.fill(header),
            (layout::OP_FENCE, 0) => self.fence(header),
            (OP_ATOMIC, 0) => self.atomic(header),
            (layout::OP_POLL_REGMEM, 0) => self.wait(header),
            (layout::OP_GCR, layout::SUB_OP_USER_GCR) if self.is_behind_l2() => self.cache_request(),
            (layout::OP_TRAP, 0) => self.take().map(|[_, id]| signal::interrupt(self.vm, id & 0xfff_ffff)),
            (OP_TIMESTAMP, SUB_OP_GLOBAL_TIMESTAMP) => {
                let [_, low, high] = self.take()?;
                let place = self.aligned(address(low, high), 32, Access::Write)?;
                place.buffer.swap(place.offset, self.vm.gpu.ticks()).map(drop)
            }
            (layout::OP_COPY | OP_WRITE | OP_TIMESTAMP, _) => {
                Err(violation!(NotEmulated, "the SDMA packet {header:?}").into())
            }
            _ => Err(violation!(SdmaMalformed, "{:#010x} starts no packet", header.into_bits()).into()),
        }
    }

    /// Otherwise the engine goes straight to memory, and knows nothing of the caches.
    fn is_behind_l2(&self) -> bool {
        self.vm.gpu.config.traits.sdma_is_behind_l2
    }

    fn aligned(&self, address: u64, align: u64, access: Access) -> Result<Place, Halt> {
        require!(
            address.is_multiple_of(align),
            SdmaMalformed,
            "{address:#x} is not aligned to {align} bytes"
        );
        self.vm.find(address, access)
    }

    /// Checks a range that a transfer is about to use.
    fn touch(&mut self, address: u64, len: u64, access: Access) -> Result<(), Halt> {
        self.vm.walk(address, len as usize, access, |place, _| {
            if place.buffer.is_cached() && self.is_behind_l2() {
                require!(
                    self.has_acquired,
                    SdmaCacheRequest,
                    "no write-back and invalidation precedes the use of {address:#x}"
                );
                self.has_unreleased_writes |= access == Access::Write;
            }
            Ok(())
        })
    }

    fn copy(&mut self) -> Result<(), Halt> {
        let [_, count, swaps, source_low, source_high, low, high] = self.take()?;
        require!(
            count >> self.vm.gpu.config.traits.sdma_count_bits.0 == 0,
            SdmaMalformed,
            "a copy's count is {count:#x}"
        );
        require!(swaps == 0, NotEmulated, "the SDMA copy parameters {swaps:#x}");
        let (source, destination, len) =
            (address(source_low, source_high), address(low, high), u64::from(count) + 1);
        self.touch(source, len, Access::Read)?;
        self.touch(destination, len, Access::Write)?;
        self.vm.platform.log.counters.lock().sdma_copies += 1;
        let mut chunk = vec![0; len.min(CHUNK_BYTES) as usize];
        for done in (0..len).step_by(CHUNK_BYTES as usize) {
            self.queue.checkpoint()?;
            let chunk = &mut chunk[..(len - done).min(CHUNK_BYTES) as usize];
            self.vm.read(source + done, chunk, Access::Read)?;
            self.vm.write(destination + done, chunk)?;
        }
        Ok(())
    }

    fn fill(&mut self, header: Header) -> Result<(), Halt> {
        let [_, low, high, value, count] = self.take()?;
        require!(header.extra() >> 14 == FILL_DWORDS, NotEmulated, "an SDMA fill of anything but dwords");
        require!(
            count >> self.vm.gpu.config.traits.sdma_count_bits.1 == 0,
            SdmaMalformed,
            "a fill's count is {count:#x}"
        );
        let (destination, dwords) = (address(low, high), count as usize / 4 + 1);
        self.aligned(destination, 4, Access::Write)?;
        self.touch(destination, dwords as u64 * 4, Access::Write)?;
        if value == 0 {
            let clear = |place: Place, span: Range<usize>| place.buffer.clear(place.offset, span.len());
            return self.vm.walk(destination, dwords * 4, Access::Write, clear);
        }
        self.vm.write(destination, vec![value; dwords].as_bytes())
    }

    /// The word through which the engine is about to tell someone that its work is done.
    fn completion(&mut self, address: u64, align: u64) -> Result<Place, Halt> {
        require!(
            !self.has_unreleased_writes,
            SdmaCacheRequest,
            "no write-back precedes the completion at {address:#x}"
        );
        self.has_acquired = false;
        self.vm.platform.chaos.delay();
        self.aligned(address, align, Access::Write)
    }

    fn fence(&mut self, header: Header) -> Result<(), Halt> {
        let [_, low, high, value] = self.take()?;
        let (memory_type, expected) =
            (header.extra() & 0b111, if self.is_behind_l2() { UNCACHED } else { 0 });
        require!(
            memory_type == expected,
            SdmaMalformed,
            "a fence has the memory type {memory_type}, not {expected}"
        );
        let place = self.completion(address(low, high), 4)?;
        place.buffer.swap(place.offset, value).map(drop)
    }

    fn atomic(&mut self, header: Header) -> Result<(), Halt> {
        let [_, low, high, addend_low, addend_high, ..] = self.take::<8>()?;
        require!(header.extra() == ATOMIC_ADD_64 << 9, NotEmulated, "the SDMA atomic {header:?}");
        let target = address(low, high);
        let place = self.completion(target, 8)?;
        require!(
            self.vm.carries_atomics(&place.buffer),
            SdmaAtomicUnsupported,
            "{target:#x} is across a link without atomics"
        );
        place
            .buffer
            .update(place.offset, |value: u64| value.wrapping_add(address(addend_low, addend_high)))
            .map(drop)
    }

    fn wait(&mut self, header: Header) -> Result<(), Halt> {
        const MEMORY_EQUALS: u16 = 1 << 3 | 3;
        let packet @ [_, low, high, expected, mask, _] = self.take()?;
        if packet == layout::HDP_FLUSH {
            return Ok(());
        }
        require!(header.extra() >> 12 == MEMORY_EQUALS, NotEmulated, "the SDMA poll {packet:08x?}");
        self.queue.wait_for(|| {
            let place = self.aligned(address(low, high), 4, Access::Read)?;
            Ok((place.buffer.load::<u32>(place.offset)? & mask == expected).then_some(()))
        })?;
        // Whoever was waited for may have left data in the caches.
        self.has_acquired = false;
        Ok(())
    }

    fn cache_request(&mut self) -> Result<(), Halt> {
        let [_, _, control, ..] = self.take::<5>()?;
        let control = CacheControl::from_bits(control);
        if control.gl2_write_back() {
            self.vm.l2.write_back()?;
            self.has_unreleased_writes = false;
        }
        if control.gl2_invalidate() {
            self.vm.l2.invalidate()?;
        }
        self.has_acquired |= control.gl2_write_back() && control.gl2_invalidate();
        Ok(())
    }
}
