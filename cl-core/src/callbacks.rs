//! Host code that runs once an event is over.

use alloc::boxed::Box;
use alloc::collections::VecDeque;
use alloc::vec::Vec;

use crate::event::Stage;
use crate::{Event, Result};

pub(crate) struct Callback {
    pub event: Event,
    pub kind: Kind,
    pub call: Box<dyn FnOnce(Result<()>) + Send>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    /// The library's own, which commands wait for. Any waiting thread runs these, one at a time.
    Task,
    /// The program's. Only a poll or the helper thread runs these, as a waiting thread may hold their locks.
    Notice,
}

/// The callbacks whose events have left the host.
#[derive(Default)]
pub(crate) struct Callbacks {
    /// Those of one engine in each list, in the order in which it completes them.
    watched: Vec<VecDeque<Callback>>,
    due: [VecDeque<Callback>; 2],
    is_running_task: bool,
}

impl Callback {
    pub fn run(self) {
        (self.call)(self.event.outcome());
    }
}

impl Callbacks {
    pub fn add(&mut self, callback: Callback) {
        let position = callback.event.position().filter(|_| callback.event.stage() == Stage::Released);
        let Some((engine, mark)) = position else {
            return self.due[callback.kind as usize].push_back(callback);
        };
        let position = |other: &Callback| other.event.position().expect("a watched event is a command's");
        match self.watched.iter_mut().find(|list| core::ptr::eq(position(&list[0]).0, engine)) {
            Some(list) => list.insert(list.partition_point(|other| position(other).1 <= mark), callback),
            None => self.watched.push([callback].into()),
        }
    }

    /// Finds the callbacks that have become due, and says whether there were any.
    pub fn collect(&mut self) -> bool {
        let mut has_found = false;
        self.watched.retain_mut(|list| {
            while let Some(callback) = list.pop_front_if(|callback| callback.event.is_over()) {
                self.due[callback.kind as usize].push_back(callback);
                has_found = true;
            }
            !list.is_empty()
        });
        has_found
    }

    /// The next event of each engine that a callback waits for.
    pub fn blockers(&self) -> impl Iterator<Item = &Event> {
        self.watched.iter().map(|list| &list[0].event)
    }

    /// A due task, unless one is running. [`end_task`](Self::end_task) must follow.
    ///
    /// A task may hold a lock while it waits for the GPU, so that wait must not start another.
    pub fn begin_task(&mut self) -> Option<Callback> {
        let task = self.due[Kind::Task as usize].pop_front_if(|_| !self.is_running_task)?;
        self.is_running_task = true;
        Some(task)
    }

    pub fn end_task(&mut self) {
        self.is_running_task = false;
    }

    pub fn take_notice(&mut self) -> Option<Callback> {
        self.due[Kind::Notice as usize].pop_front()
    }
}
