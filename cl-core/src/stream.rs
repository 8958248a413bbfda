//! Large transfers: the CPU works on one staging buffer while a copy engine moves the other.

use alloc::sync::Arc;
use core::ptr::{self, NonNull};
use core::time::Duration;

use hsa_queue::{RingFull, SdmaQueue};
use kfd::{Deadline, Mutex};

use crate::context::Context;
use crate::history::Resource;
use crate::memory::Extent;
use crate::signal_pool::PooledSignal;
use crate::trace::{self, Record};
use crate::{Event, Queue, Result, View, ViewMut};

/// A chunk is about an eighth of the transfer, so that most of the CPU's and the GPU's copying overlaps.
const CHUNKS: usize = 8;
/// Each chunk costs a packet and a wait, so a shorter transfer has just two.
const MIN_CHUNK_BYTES: usize = 512 << 10;
const MAX_CHUNK_BYTES: usize = 4 << 20;
/// How long kernels do the copying after no SDMA queue was free.
const RETRY_AFTER: Duration = Duration::from_secs(1);

/// A device's SDMA queue, which is made at its first use.
#[derive(Default)]
pub(crate) struct CopyEngine(Mutex<Sdma>);

#[derive(Default)]
struct Sdma {
    queue: Option<SdmaQueue<'static>>,
    next_try: Option<Deadline>,
}

impl CopyEngine {
    /// Has `submit` start a command, or returns false if there is no SDMA queue with room.
    pub fn start_with(
        &self,
        context: &Context,
        submit: &mut dyn FnMut(&mut SdmaQueue) -> Result<(), RingFull>,
    ) -> bool {
        let mut sdma = self.0.lock();
        if sdma.queue.is_none() && sdma.next_try.is_none_or(|next_try| next_try.left_at(kfd::now()).is_zero())
        {
            *sdma = Sdma {
                queue: SdmaQueue::new(context.monitor).ok(),
                next_try: Some(Deadline::after(RETRY_AFTER)),
            };
        }
        sdma.queue.as_mut().is_some_and(|queue| submit(queue).is_ok())
    }
}

/// One transfer, whose turn on its buffer has come.
pub(crate) struct Stream {
    /// For copy kernels. It is not the user's queue, where other threads may have put a user event by now.
    queue: Queue,
    record: Record,
    chunk_bytes: usize,
    lanes: [Lane; 2],
}

/// A staging buffer, and the copy that uses it.
struct Lane {
    staging: Arc<Resource>,
    start: NonNull<u8>,
    signal: PooledSignal,
    kernel: Option<Event>,
}

impl Stream {
    pub fn new(queue: &Queue, len: usize) -> Result<Self> {
        const { assert!(MAX_CHUNK_BYTES <= SdmaQueue::MAX_COPY_BYTES) };
        let chunk_bytes = (len / CHUNKS).max(MIN_CHUNK_BYTES.min(len.div_ceil(2)));
        let chunk_bytes = chunk_bytes.next_power_of_two().min(MAX_CHUNK_BYTES);
        let lane = || -> Result<Lane> {
            let signal = PooledSignal::new(queue.engine.context)?;
            let memory = Extent::on_host(queue.engine.context, chunk_bytes)?;
            let (start, staging) = (memory.host_start(), Resource::new(queue.engine, Some(memory)));
            Ok(Lane { staging, start, signal, kernel: None })
        };
        let start = trace::stamp();
        let record =
            Record { queue: queue.number, amount: len as u64, enqueued: start, start, ..Record::default() };
        Ok(Self { queue: queue.silent(), record, chunk_bytes, lanes: [lane()?, lane()?] })
    }

    pub fn write(mut self, to: View<u8>, from: &[u8]) -> Result<()> {
        for (index, chunk) in from.chunks(self.chunk_bytes).enumerate() {
            let lane = &mut self.lanes[index % 2];
            lane.wait()?;
            // SAFETY: the staging buffer holds a chunk, and its last copy is complete.
            unsafe { ptr::copy_nonoverlapping(chunk.as_ptr(), lane.start.as_ptr(), chunk.len()) };
            lane.start_copy(
                &self.queue,
                Direction::ToDevice,
                to.part(index * self.chunk_bytes, chunk.len()),
            )?;
        }
        self.lanes.iter_mut().try_for_each(Lane::wait)?;
        self.log(Record::STREAMED_UPLOAD);
        Ok(())
    }

    pub fn read(mut self, from: View<u8>, to: &mut [u8]) -> Result<()> {
        let chunk_bytes = self.chunk_bytes;
        let mut parts =
            (0..from.len()).step_by(chunk_bytes).map(|at| from.part(at, chunk_bytes.min(from.len() - at)));
        let mut refill = |lane: &mut Lane| {
            parts.next().map_or(Ok(()), |part| lane.start_copy(&self.queue, Direction::ToHost, part))
        };
        self.lanes.iter_mut().try_for_each(&mut refill)?;
        for (index, chunk) in to.chunks_mut(chunk_bytes).enumerate() {
            let lane = &mut self.lanes[index % 2];
            lane.wait()?;
            // SAFETY: the staging buffer holds this chunk, and its copy is complete.
            unsafe { ptr::copy_nonoverlapping(lane.start.as_ptr(), chunk.as_mut_ptr(), chunk.len()) };
            refill(lane)?;
        }
        self.log(Record::STREAMED_DOWNLOAD);
        Ok(())
    }

    fn log(&self, subject: u32) {
        if self.record.queue != Record::SILENT_QUEUE {
            self.queue.engine.ring.lock().log(&Record { subject, end: trace::stamp(), ..self.record });
        }
    }
}

enum Direction {
    ToDevice,
    ToHost,
}

impl Lane {
    fn start_copy(&mut self, queue: &Queue, direction: Direction, device: View<u8>) -> Result<()> {
        let (context, staging) = (self.signal.context, View::new(&self.staging, 0, device.len()));
        let (to, from) = match direction {
            Direction::ToDevice => (device, staging),
            Direction::ToHost => (staging, device),
        };
        // SAFETY: the transfer borrows the buffer, whose earlier uses are complete, and a lane waits for its
        // copy before it is used again or dropped.
        let mut copy =
            |sdma: &mut SdmaQueue| unsafe { sdma.copy(to.address, from.address, from.len(), &self.signal) };
        if !context.copy_engine.start_with(context, &mut copy) {
            self.kernel = Some(queue.copy_bytes(ViewMut(to), from)?);
        }
        Ok(())
    }

    fn wait(&mut self) -> Result<()> {
        self.kernel.take().as_ref().map_or(Ok(()), Event::wait)?;
        // An SDMA copy always ends in an interrupt.
        self.signal.context.wait(&|| self.signal.is_complete(), Deadline::NEVER, &|| ()).map(drop)
    }
}

impl Drop for Lane {
    fn drop(&mut self) {
        // If this fails the device is lost, and then no memory is ever freed.
        let _ = self.wait();
    }
}
