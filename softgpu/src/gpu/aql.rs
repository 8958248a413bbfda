//! The command processor's firmware: it fetches AQL packets, launches them and signals their completion.

use std::mem::offset_of;
use std::time::{Duration, Instant};

use hsa_queue::layout::{self, AmdQueue, BarrierPacket, DispatchPacket, Header, PACKET_SIZE, Pm4Packet};
use kfd::uapi::{CreateQueue, PAGE_SIZE, SaveAreaHeader};
use softgpu_shader::Executor;
use zerocopy::{IntoBytes, transmute};

use super::launch::{Launch, Origin, Refusal};
use super::queue::Neglect;
use super::signal::Signal;
use super::{Halt, LDS_APERTURE, Queue, SCRATCH_APERTURE, Vm, pm4, scratch, workers};
use crate::report::{require, violation};
use crate::{Access, DispatchReport, Fault, PacketRecord};

const READ_INDEX: u64 = offset_of!(AmdQueue, read_dispatch_id) as u64;
const WRITE_INDEX: u64 = offset_of!(AmdQueue, write_dispatch_id) as u64;
/// The bit of `caps` which says that a longer `amd_queue_t` follows.
const CAPS_ASYNC_RECLAIM: u32 = 1 << 1;
const VENDOR_FORMAT_BARRIER_VALUE: u16 = 2;

// What the firmware stores in `queue_inactive_signal` about scratch.
const WANTS_WAVE64_SCRATCH: u64 = 0x001;
const WANTS_WAVE32_SCRATCH: u64 = 0x400;
const RETURNS_SCRATCH: u64 = 0x200;

/// The most dispatches that a hostile machine lets overlap.
const MAX_OVERLAP: usize = 8;

/// Finds a new queue's `amd_queue_t` as the firmware does, and checks it and the ring.
pub fn check_new_aql_queue(vm: &Vm, request: &CreateQueue) -> Result<AmdQueue, Halt> {
    let offset: u32 = vm.get(request.read_pointer_address + 8)?;
    require!(
        u64::from(offset) == READ_INDEX,
        QueueDescription,
        "read_dispatch_id_field_base_byte_offset is {offset:#x}"
    );
    let address = request.read_pointer_address - READ_INDEX;
    let (queue, traits): (AmdQueue, _) = (vm.get(address)?, vm.gpu.config.traits);
    let slots = request.ring_size / PACKET_SIZE as u32;
    let fields: [(&str, u64, u64); 11] = [
        ("the address modulo 64", address % 64, 0),
        ("the write pointer's address", request.write_pointer_address, address + WRITE_INDEX),
        ("base_address", queue.hsa_queue.base_address, request.ring_base_address),
        ("size", queue.hsa_queue.size.into(), slots.into()),
        ("max_cu_id", queue.max_cu_id.into(), (vm.gpu.compute_units - 1).into()),
        ("max_wave_id", queue.max_wave_id.into(), (traits.simds_per_cu * traits.waves_per_simd - 1).into()),
        ("group_segment_aperture_base_hi", queue.group_segment_aperture_base_hi.into(), LDS_APERTURE >> 32),
        (
            "private_segment_aperture_base_hi",
            queue.private_segment_aperture_base_hi.into(),
            SCRATCH_APERTURE >> 32,
        ),
        (
            "the 64-bit pointer property",
            (queue.queue_properties & layout::QUEUE_PROPERTIES_IS_PTR64 != 0).into(),
            1,
        ),
        ("the asynchronous reclaim of caps", (queue.caps & CAPS_ASYNC_RECLAIM).into(), 0),
        ("read_dispatch_id", queue.read_dispatch_id, 0),
    ];
    for (name, found, expected) in fields {
        require!(found == expected, QueueDescription, "{name} is {found:#x}, not {expected:#x}");
    }
    let inactive = Signal::find(vm, queue.queue_inactive_signal, Access::Write)?;
    require!(inactive.is_some(), QueueDescription, "queue_inactive_signal is null");

    let mut ring = vec![0; request.ring_size as usize];
    vm.read(request.ring_base_address, &mut ring, Access::Execute)?;
    if let Some(slot) = ring.iter().step_by(PACKET_SIZE).position(|&kind| kind != layout::PACKET_TYPE_INVALID)
    {
        return Err(violation!(
            RingNotInvalid,
            "slot {slot} holds a packet of type {}",
            ring[slot * PACKET_SIZE]
        )
        .into());
    }
    Ok(queue)
}

/// A packet that has been taken from the ring.
struct Packet {
    origin: Origin,
    bytes: [u8; PACKET_SIZE],
}

impl Packet {
    /// The header and the completion signal lie at the same place in every kind of packet.
    fn common(&self) -> BarrierPacket {
        transmute!(self.bytes)
    }

    fn header(&self) -> Header {
        self.common().header
    }
}

struct Firmware<'q> {
    queue: &'q Queue,
    vm: &'q Vm,
    /// Where the `amd_queue_t` lies, and the copy that was taken when the queue was connected.
    address: u64,
    description: AmdQueue,
    is_description_due: bool,
    slots: u64,
    /// The next packet to fetch.
    next: u64,
    /// The write index when it was last read.
    limit: u64,
    /// The read index in memory.
    published: u64,
    neglect: Neglect,
    executor: Executor,
}

pub fn run(queue: &Queue) -> Result<!, Halt> {
    let mut firmware = Firmware {
        queue,
        vm: &queue.vm,
        address: queue.parameters.read_pointer_address.wrapping_sub(READ_INDEX),
        description: AmdQueue::default(),
        // A queue is connected when it first has work: AMD's runtime turns profiling on after creating it.
        is_description_due: true,
        slots: u64::from(queue.parameters.ring_size) / PACKET_SIZE as u64,
        next: 0,
        limit: 0,
        published: 0,
        neglect: Neglect::default(),
        executor: workers::executor(&queue.vm),
    };
    loop {
        let packet = queue.wait_for(|| firmware.poll())?;
        firmware.process(packet)?;
    }
}

impl Firmware<'_> {
    /// The next packet, if it has been announced and its header is valid.
    fn poll(&mut self) -> Result<Option<Packet>, Halt> {
        if let Some(rung) = self.queue.take_doorbell()? {
            let (written, slots) = (self.queue.write_pointer()?, self.slots);
            require!(
                rung < written,
                DoorbellValue,
                "the doorbell is {rung}, and the write index only {written}"
            );
            require!(
                rung + slots > self.next,
                DoorbellValue,
                "the doorbell is {rung}, and packet {} is next",
                self.next
            );
            let read = self.published;
            require!(
                rung < read + slots,
                RingOverrun,
                "packet {rung} is in a ring of {slots} whose read index is {read}"
            );
            self.limit = written;
        }
        if self.next >= self.limit && self.vm.platform.chaos.one_in(8) {
            // Any queue can be rescheduled at any time, and the scheduler looks at memory.
            self.limit = self.queue.write_pointer()?;
        }
        self.follow_reconnection()?;
        let packet = self.peek()?;
        let is_announced = self.next < self.limit;
        self.neglect.check(packet.is_some() && !is_announced && self.next < self.queue.write_pointer()?)?;
        let packet = packet.filter(|_| is_announced);
        if packet.is_none() {
            self.publish(self.next)?;
        }
        Ok(packet)
    }

    fn follow_reconnection(&mut self) -> Result<(), Halt> {
        if self.queue.take_reconnection() {
            (self.limit, self.is_description_due) = (self.queue.write_pointer()?, true);
        }
        Ok(())
    }

    fn peek(&self) -> Result<Option<Packet>, Halt> {
        let packet_address =
            self.queue.parameters.ring_base_address + self.next % self.slots * PACKET_SIZE as u64;
        let slot = self.vm.find(packet_address, Access::Execute)?;
        // The header's load comes first, and pairs with the producer's release store.
        if slot.buffer.load::<u32>(slot.offset)? as u8 == layout::PACKET_TYPE_INVALID {
            return Ok(None);
        }
        let origin = Origin { queue_address: self.address, packet_address, index: self.next };
        Ok(Some(Packet { origin, bytes: slot.buffer.get(slot.offset)? }))
    }

    /// Frees the slots before `index`.
    fn publish(&mut self, index: u64) -> Result<(), Halt> {
        if index <= self.published {
            return Ok(());
        }
        for freed in self.published..index {
            let address = self.queue.parameters.ring_base_address + freed % self.slots * PACKET_SIZE as u64;
            let slot = self.vm.find(address, Access::Write)?;
            slot.buffer
                .update(slot.offset, |word: u32| word & !0xff | u32::from(layout::PACKET_TYPE_INVALID))?;
        }
        self.published = index;
        self.queue.set_read_pointer(index)
    }

    fn process(&mut self, packet: Packet) -> Result<(), Halt> {
        // The packet may have been published after the queue was suspended, or changed and resumed.
        self.queue.checkpoint()?;
        self.follow_reconnection()?;
        if std::mem::take(&mut self.is_description_due) {
            self.description = self.vm.get(self.address)?;
        }
        self.vm.platform.chaos.delay();
        if self.vm.platform.chaos.one_in(64) {
            self.vm.platform.log.counters.lock().preemptions += 1;
            self.preempt()?;
        }
        match packet.header().packet_type() {
            layout::PACKET_TYPE_KERNEL_DISPATCH => self.dispatch(packet),
            layout::PACKET_TYPE_BARRIER_AND | layout::PACKET_TYPE_BARRIER_OR => self.barrier(&packet),
            layout::PACKET_TYPE_VENDOR_SPECIFIC => self.vendor(&packet),
            _ => Err(self.refuse(Refusal::FORMAT)),
        }
    }

    /// Takes a packet in, and does what its acquire fence asks.
    fn accept(&mut self, packet: &Packet, launch: Option<&Launch>, payload: &[u8]) -> Result<(), Halt> {
        let header = packet.header();
        let scope = header.acquire_scope().max(header.release_scope());
        require!(
            header.reserved() == 0 && scope <= layout::FENCE_SCOPE_SYSTEM,
            ReservedNotZero,
            "the header is {header:?}"
        );
        self.vm.platform.log.counters.lock().packets += 1;
        if let Some(queue) = self.queue.record {
            self.vm.platform.log.record.lock().packets.push(PacketRecord {
                queue,
                bytes: packet.bytes,
                amd_queue: self.description,
                descriptor: launch.map(|launch| launch.dispatch.descriptor),
                payload: payload.into(),
            });
        }
        self.next += 1;
        // A barrier packet's fence comes after its wait.
        if launch.is_some() { self.acquire(header) } else { Ok(()) }
    }

    fn acquire(&self, header: Header) -> Result<(), Halt> {
        if header.acquire_scope() == layout::FENCE_SCOPE_SYSTEM { self.vm.l2.invalidate() } else { Ok(()) }
    }

    /// The read index proves nothing: it moves before the work is done, or on a hostile machine well after.
    fn free_slots_through(&mut self, packet: &Packet) -> Result<(), Halt> {
        let may_lag = self.next - self.published < self.slots / 4;
        if may_lag && self.vm.platform.chaos.one_in(2) {
            Ok(())
        } else {
            self.publish(packet.origin.index + 1)
        }
    }

    /// `report` gets the time that the packet took, before the program can see that it is complete.
    fn complete(&self, packet: &Packet, start: Instant, report: impl FnOnce(Duration)) -> Result<(), Halt> {
        self.queue.checkpoint()?;
        if packet.header().release_scope() == layout::FENCE_SCOPE_SYSTEM {
            self.vm.l2.write_back()?;
        }
        let end = Instant::now();
        report(end - start);
        let Some(signal) = Signal::find(self.vm, packet.common().completion_signal, Access::Write)? else {
            return Ok(());
        };
        if self.description.queue_properties & layout::QUEUE_PROPERTIES_ENABLE_PROFILING != 0 {
            signal.stamp(self.vm.gpu.ticks_at(start)..self.vm.gpu.ticks_at(end))?;
        }
        signal.decrement()
    }

    fn barrier(&mut self, packet: &Packet) -> Result<(), Halt> {
        let barrier = packet.common();
        let reserved = (barrier.reserved0, barrier.reserved1, barrier.reserved2);
        require!(reserved == (0, 0, 0), ReservedNotZero, "the barrier is {barrier:x?}");
        self.accept(packet, None, &[])?;
        self.free_slots_through(packet)?;
        let start = Instant::now();
        let mut pending: Vec<_> = barrier.dep_signal.into_iter().filter(|&handle| handle != 0).collect();
        let is_or = packet.header().packet_type() == layout::PACKET_TYPE_BARRIER_OR;
        let listed = pending.len();
        self.queue.wait_for(|| {
            for handle in std::mem::take(&mut pending) {
                let value =
                    Signal::find(self.vm, handle, Access::Read)?.map_or(Ok(0), |signal| signal.value())?;
                pending.extend((value != 0).then_some(handle));
            }
            Ok(if is_or { pending.len() < listed } else { pending.is_empty() }.then_some(()))
        })?;
        self.acquire(packet.header())?;
        self.complete(packet, start, |_| ())
    }

    /// `hsa_amd_barrier_value_packet_t`, which waits for any value of one signal.
    fn barrier_value(&mut self, packet: &Packet) -> Result<(), Halt> {
        let [_, handle, value, mask, condition, ..]: [i64; 8] = transmute!(packet.bytes);
        // HIP never initialises the reserved word above the condition.
        let holds = match condition as u32 {
            0 => i64::eq,
            1 => i64::ne,
            2 => i64::lt,
            3 => i64::ge,
            _ => return Err(self.refuse(Refusal::VENDOR_FORMAT)),
        };
        self.accept(packet, None, &[])?;
        self.free_slots_through(packet)?;
        let start = Instant::now();
        self.queue.wait_for(|| {
            let Some(signal) = Signal::find(self.vm, handle as u64, Access::Read)? else {
                return Ok(Some(()));
            };
            Ok(holds(&(signal.value()? & mask), &value).then_some(()))
        })?;
        self.acquire(packet.header())?;
        self.complete(packet, start, |_| ())
    }

    fn vendor(&mut self, packet: &Packet) -> Result<(), Halt> {
        let jump: Pm4Packet = transmute!(packet.bytes);
        match jump.format {
            layout::VENDOR_FORMAT_PM4 => {}
            VENDOR_FORMAT_BARRIER_VALUE if self.vm.gpu.config.traits.has_barrier_value => {
                return self.barrier_value(packet);
            }
            _ => return Err(self.refuse(Refusal::VENDOR_FORMAT)),
        }
        let (start, commands) = (Instant::now(), pm4::fetch(self.vm, &jump)?);
        self.accept(packet, None, commands.as_bytes())?;
        self.free_slots_through(packet)?;
        self.acquire(packet.header())?;
        pm4::execute(self.vm, &commands)?;
        self.complete(packet, start, |_| ())
    }

    /// Runs a dispatch, and on a hostile machine those after it that may overlap it, in any order.
    fn dispatch(&mut self, first: Packet) -> Result<(), Halt> {
        let mut launch = self.check(&first)?;
        let scratch_bytes = launch.scratch_bytes_per_wave();
        if scratch_bytes != 0 {
            self.provide_scratch(&mut launch)?;
        }
        self.accept(&first, Some(&launch), &launch.kernarg)?;
        self.free_slots_through(&first)?;

        let mut batch = vec![(first, launch)];
        while self.vm.platform.chaos.is_on() && batch.len() < MAX_OVERLAP && self.next < self.limit {
            let may_overlap = |packet: &Packet| {
                let DispatchPacket { header, private_segment_size, .. } = transmute!(packet.bytes);
                header.packet_type() == layout::PACKET_TYPE_KERNEL_DISPATCH
                    && !header.barrier()
                    && private_segment_size == 0
            };
            let Some(packet) = self.peek()?.filter(may_overlap) else { break };
            let launch = self.check(&packet)?;
            self.accept(&packet, Some(&launch), &launch.kernarg)?;
            batch.push((packet, launch));
        }
        self.vm.platform.chaos.shuffle(&mut batch);
        batch.iter().try_for_each(|(packet, launch)| self.execute(packet, launch))?;

        if scratch_bytes != 0
            && self.description.queue_properties & layout::QUEUE_PROPERTIES_USE_SCRATCH_ONCE != 0
        {
            self.ask_host(RETURNS_SCRATCH)?;
        }
        Ok(())
    }

    fn check(&self, packet: &Packet) -> Result<Launch, Halt> {
        Launch::new(self.vm, &transmute!(packet.bytes), packet.origin)?
            .map_err(|refusal| self.refuse(refusal))
    }

    fn execute(&mut self, packet: &Packet, launch: &Launch) -> Result<(), Halt> {
        self.vm.gpu.admit_dispatch()?;
        self.vm.platform.log.counters.lock().dispatches += 1;
        self.vm.platform.chaos.delay();
        if packet.header().acquire_scope() == layout::FENCE_SCOPE_AGENT {
            let address = launch.dispatch.kernarg_address;
            self.vm.l2.refresh_arguments(address..address + launch.kernarg.len() as u64)?;
        }
        let start = Instant::now();
        let counts = workers::run(self.queue, launch, &mut self.executor)?;
        launch.check_kernarg_unchanged(self.vm)?;
        if launch.dispatch.descriptor.properties.dispatch_ptr() {
            let now: [u8; PACKET_SIZE] = self.vm.get(packet.origin.packet_address)?;
            let index = packet.origin.index;
            require!(
                now[2..] == packet.bytes[2..],
                PacketOverwritten,
                "packet {index} changed while its kernel ran"
            );
        }
        let (log, descriptor) = (&self.vm.platform.log, launch.dispatch.descriptor_address);
        self.complete(packet, start, |duration| {
            log.report_dispatch(&DispatchReport { descriptor, counts, duration })
        })
    }

    /// The firmware never allocates: it asks the host, for as long as that takes.
    fn provide_scratch(&mut self, launch: &mut Launch) -> Result<(), Halt> {
        let (cached, now) =
            (scratch::fields(&self.description), scratch::fields(&self.vm.get(self.address)?));
        require!(
            cached == now,
            QueueChangedWhileConnected,
            "the scratch fields were {cached:x?}, and are {now:x?}"
        );
        let bytes = launch.scratch_bytes_per_wave();
        while !scratch::suffices(&self.description, bytes) {
            let is_wave32 = launch.dispatch.descriptor.properties.wave32();
            self.ask_host(if is_wave32 { WANTS_WAVE32_SCRATCH } else { WANTS_WAVE64_SCRATCH })?;
        }
        let slots = scratch::slots(self.vm, &self.description, bytes, launch.waves_per_group)?;
        (launch.dispatch.scratch, launch.scratch_slots) = (slots.scratch, slots.count);
        Ok(())
    }

    fn inactive_signal(&self) -> Result<Signal<'_>, Halt> {
        let signal = Signal::find(self.vm, self.description.queue_inactive_signal, Access::Write)?;
        Ok(signal.ok_or_else(|| violation!(QueueDescription, "queue_inactive_signal is null"))?)
    }

    fn ask_host(&mut self, request: u64) -> Result<(), Halt> {
        // The host finds the packet by the read index.
        self.publish(self.next)?;
        let signal = self.inactive_signal()?;
        signal.set(request)?;
        self.queue.wait_for(|| Ok((signal.value()? == 0).then_some(())))?;
        self.description = self.vm.get(self.address)?;
        Ok(())
    }

    /// Reports a bad packet. The queue stays stopped.
    fn refuse(&self, refusal: Refusal) -> Halt {
        self.vm.platform.log.faults.lock().push(Fault::Packet { code: refusal.code });
        if self
            .vm
            .events
            .queue_exception(self.queue.parameters.ctx_save_restore_address, 1 << (refusal.code - 1))
        {
            return Halt::Stopped;
        }
        self.inactive_signal()
            .and_then(|signal| signal.set(refusal.inactive_value))
            .err()
            .unwrap_or(Halt::Stopped)
    }

    /// Saves waves, as far as the host can tell: pages all over the save area change.
    fn preempt(&self) -> Result<(), Halt> {
        const STRIDE: usize = 256 * PAGE_SIZE;
        let (given, needed) = (self.queue.parameters.ctx_save_restore_size, self.vm.gpu.save_area.context);
        require!(given >= needed, SaveAreaTooSmall, "the waves need {needed:#x} bytes, and have {given:#x}");
        let state = [0x5a; 64];
        let last = u64::from(needed) - state.len() as u64;
        (0..self.vm.gpu.xccs).try_for_each(|xcc| {
            let area = self.queue.parameters.ctx_save_restore_address + u64::from(xcc) * u64::from(given);
            let mut offsets = (size_of::<SaveAreaHeader>() as u64..last).step_by(STRIDE).chain([last]);
            offsets.try_for_each(|offset| self.vm.write(area + offset, &state))
        })
    }
}
