//! What a lost device was doing.

use alloc::string::String;
use alloc::sync::{Arc, Weak};
use alloc::vec::Vec;
use core::fmt;

use codeobj::{ArgumentKind, Contents};
use kfd::Mutex;

use crate::context::Context;

/// The kernel that each hardware queue had reached when the device was lost.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Suspects {
    /// Their names.
    pub kernels: Vec<String>,
    /// After a page fault, the one of their buffers that starts nearest to it.
    pub nearest_buffer: Option<NearestBuffer>,
}

/// A kernel's pointer argument.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct NearestBuffer {
    /// The kernel's place in [`Suspects::kernels`].
    pub kernel: usize,
    /// The argument's number, from zero.
    pub argument: usize,
    /// Its value.
    pub address: u64,
}

/// Where programs are loaded. Each stays here for as long as its code is in memory.
#[derive(Default)]
pub(crate) struct Images(Mutex<Vec<(u64, Weak<Contents>)>>);

impl Images {
    pub fn add(&self, address: u64, contents: &Arc<Contents>) {
        let mut images = self.0.lock();
        if images.len() == images.capacity() {
            images.retain(|(_, contents)| contents.strong_count() > 0);
        }
        images.push((address, Arc::downgrade(contents)));
    }
}

impl Suspects {
    /// The caller holds no ring's lock.
    pub(crate) fn find(context: &Context, cause: hsa_queue::Error) -> Self {
        let fault = match cause {
            hsa_queue::Error::Exception(kfd::Exception::PageFault { address, .. }) => Some(address),
            _ => None,
        };
        let mut suspects = Self::default();
        for engine in context.engines() {
            let ring = engine.ring.lock();
            for dispatch in ring.oldest_dispatches() {
                for (start, contents) in context.images.0.lock().iter() {
                    let Some(contents) = contents.upgrade() else { continue };
                    let is_it = |kernel: &&codeobj::Kernel| {
                        start + kernel.descriptor_offset == dispatch.kernel_object
                    };
                    if let Some(kernel) = contents.kernels().iter().find(is_it) {
                        suspects.add(kernel, ring.arguments_at(dispatch.kernarg_address), fault);
                    }
                }
            }
        }
        suspects
    }

    fn add(&mut self, facts: &codeobj::Kernel, arguments: &[u8], fault: Option<u64>) {
        if self.kernels.contains(&facts.name) {
            return;
        }
        let kernel = self.kernels.len();
        self.kernels.push(facts.name.clone());
        let Some(fault) = fault else { return };
        for (argument, facts) in facts.arguments.iter().enumerate() {
            let bytes = arguments.get(facts.offset as usize..).and_then(<[u8]>::first_chunk);
            if let Some(address) = bytes.copied().map(u64::from_le_bytes)
                && facts.kind == ArgumentKind::GlobalBuffer
                && self
                    .nearest_buffer
                    .as_ref()
                    .is_none_or(|other| fault.abs_diff(address) < fault.abs_diff(other.address))
            {
                self.nearest_buffer = Some(NearestBuffer { kernel, argument, address });
            }
        }
    }
}

/// It is empty, or goes on from the cause.
impl fmt::Display for Suspects {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, kernel) in self.kernels.iter().enumerate() {
            write!(f, "{}{kernel:?}", if index == 0 { "; in flight: " } else { ", " })?;
        }
        let Some(NearestBuffer { kernel, argument, address }) = self.nearest_buffer else { return Ok(()) };
        write!(
            f,
            "; the nearest buffer is argument {argument} of {:?}, at {address:#x}",
            self.kernels[kernel]
        )
    }
}
