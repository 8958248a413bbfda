//! Command buffers: what a recording queue was given.

use alloc::sync::Arc;
use alloc::vec::Vec;
use core::ops::Range;

use super::memory::Storage;
use super::{Event, Queue};
use crate::{ArgumentMemory, Result};

/// A part of a buffer that may be on another GPU, and whether it is written.
pub(super) type Errand = (Arc<Storage>, Range<usize>, bool);

/// Launches, copies and fills that a queue can [replay](Queue::replay).
pub struct CommandList {
    commands: crate::CommandList,
    errands: Vec<Errand>,
}

impl Queue {
    /// Makes a list of the commands that a [recording](Self::recording) queue has been given.
    pub fn take_list(&self) -> Result<CommandList> {
        let errands = self.errands.as_ref().map(|errands| core::mem::take(&mut *errands.lock()));
        Ok(CommandList {
            commands: self.main.take_list(ArgumentMemory::default())?,
            errands: errands.unwrap_or_default(),
        })
    }

    /// Runs a list that was recorded for this queue's device, as one command.
    pub fn replay(&self, list: &CommandList, waits: &[&Event]) -> Result<Event> {
        self.submit(waits, &[], |queue| {
            for (storage, range, is_write) in &list.errands {
                storage.bring(queue, self.gpu, range.clone(), *is_write)?;
            }
            let first = self.options.is_profiled.then(|| queue.wait_for([])).transpose()?;
            Ok(Event { first, ..queue.replay(&list.commands)?.into() })
        })
    }
}
