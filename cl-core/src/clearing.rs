//! Clears device memory that is new to the process, in which Linux can leave what others had there.

use hsa_queue::SdmaQueue;
use kfd::{Deadline, Memory};

use crate::context::Context;
use crate::history::Resource;
use crate::signal_pool::PooledSignal;
use crate::{Queue, Result, View, ViewMut};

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

/// A copy engine comes first, as it does not wait for the program's kernels.
fn clear(context: &'static Context, memory: &Memory) -> Result<()> {
    let signal = PooledSignal::new(context)?;
    for done in (0..memory.size()).step_by(SdmaQueue::MAX_COPY_BYTES) {
        let (address, left) = (memory.address() + done as u64, memory.size() - done);
        // SAFETY: nothing else knows the memory yet. It and the signal are kept until the wait ends, or for good.
        let mut start = |queue: &mut SdmaQueue| unsafe {
            queue.clear(address, left.min(SdmaQueue::MAX_COPY_BYTES), &signal)
        };
        if !context.copy_engine.start_with(context, &mut start) {
            let queue = Queue::on(context.engine_for_errand()?).silent();
            let rest = Resource::at(queue.engine, address, None, true);
            return queue.fill_bytes(ViewMut(View::new(&rest, 0, left)), &[0])?.wait();
        }
        context.wait(&|| signal.is_complete(), Deadline::NEVER, &|| ())?;
    }
    Ok(())
}
