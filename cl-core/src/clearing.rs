//! Clears device memory that is new to the process, in which Linux can leave what others had there.

use hsa_queue::SdmaQueue;
use kfd::{Deadline, Memory};

use crate::context::Context;
use crate::engine::Engine;
use crate::history::Resource;
use crate::signal_pool::PooledSignal;
use crate::{Queue, Result, View, ViewMut};

/// Up to this an idle engine clears, so that a small program takes none of the machine's few SDMA queues.
const SMALL_BYTES: usize = 2 << 20;
/// The zeros that a kernel takes from the host.
const SEED_BYTES: usize = 64 << 10;

impl Context {
    /// Returns `memory` once it holds zeros. The caller holds no lock of the allocator's.
    pub fn cleared(&self, memory: Memory<'static>) -> Result<Memory<'static>> {
        match self.device.context().and_then(|context| clear(context, &memory)) {
            Err(error) if !self.is_usable() => {
                // The GPU may still be writing there.
                core::mem::forget(memory);
                Err(error)
            }
            outcome => outcome.map(|()| memory),
        }
    }
}

fn clear(context: &'static Context, memory: &Memory) -> Result<()> {
    if let Some(engine) = context.idle_engine().filter(|_| memory.size() <= SMALL_BYTES) {
        return clear_by_kernel(engine, memory);
    }
    // A copy engine does not wait for the program's kernels.
    let signal = PooledSignal::new(context)?;
    for done in (0..memory.size()).step_by(SdmaQueue::MAX_COPY_BYTES) {
        let (address, len) =
            (memory.address() + done as u64, SdmaQueue::MAX_COPY_BYTES.min(memory.size() - done));
        // SAFETY: nothing else knows the memory yet. It and the signal are kept until the wait ends, or for good.
        if !context.copy_engine.start_with(context, &mut |sdma| unsafe { sdma.clear(address, len, &signal) })
        {
            return clear_by_kernel(context.engine_for_errand()?, memory);
        }
        context.wait(&|| signal.is_complete(), Deadline::NEVER, &|| ())?;
    }
    Ok(())
}

/// Each copy doubles the zeros. A fill would add its code to every program.
fn clear_by_kernel(engine: &'static Engine, memory: &Memory) -> Result<()> {
    let (queue, resource) = (Queue::on(engine).silent(), Resource::at(engine, memory.address(), None, true));
    let (all, mut done) = (View::new(&resource, 0, memory.size()), SEED_BYTES.min(memory.size()));
    let mut last = queue.write_staged(ViewMut(all.part(0, done)), |seed| {
        seed.fill(0);
        Ok(())
    })?;
    while done < all.len() {
        let len = done.min(all.len() - done);
        match queue.copy_bytes(ViewMut(all.part(done, len)), all.part(0, len)) {
            Ok(copy) => (last, done) = (copy, done + len),
            Err(error) => return last.wait().and(Err(error)),
        }
    }
    last.wait()
}
