//! HSA signals, as the firmware reads and changes them (`amd_hsa_signal.h`, and `hsaqs.cl` of the device library).

use std::mem::offset_of;
use std::ops::Range;

use hsa_queue::layout::{AmdSignal, SIGNAL_KIND_USER};

use super::vm::Place;
use super::{Halt, Vm};
use crate::Access;
use crate::report::require;

const VALUE: u64 = offset_of!(AmdSignal, value) as u64;

pub struct Signal<'v> {
    vm: &'v Vm,
    place: Place,
}

impl<'v> Signal<'v> {
    /// The signal behind a handle, which may be null.
    pub fn find(vm: &'v Vm, handle: u64, access: Access) -> Result<Option<Self>, Halt> {
        if handle == 0 {
            return Ok(None);
        }
        require!(
            handle.is_multiple_of(size_of::<AmdSignal>() as u64),
            BadSignal,
            "{handle:#x} is not aligned to 64 bytes"
        );
        let place = vm.find(handle, access)?;
        place.buffer.require_uncached("a signal")?;
        let kind = place.buffer.load::<u64>(place.offset)? as i64;
        require!(kind == SIGNAL_KIND_USER, BadSignal, "the signal at {handle:#x} is of kind {kind}");
        Ok(Some(Self { vm, place }))
    }

    pub fn value(&self) -> Result<i64, Halt> {
        Ok(self.word(VALUE)? as i64)
    }

    pub fn stamp(&self, ticks: Range<u64>) -> Result<(), Halt> {
        self.store(offset_of!(AmdSignal, start_ts) as u64, ticks.start)?;
        self.store(offset_of!(AmdSignal, end_ts) as u64, ticks.end)
    }

    pub fn set(&self, value: u64) -> Result<(), Halt> {
        self.announce(|| self.store(VALUE, value))
    }

    pub fn decrement(&self) -> Result<(), Halt> {
        let Place { buffer, offset } = &self.place;
        self.announce(|| {
            if self.vm.carries_atomics(buffer) {
                return buffer.update(offset + VALUE, |value: u64| value.wrapping_sub(1)).map(drop);
            }
            let value = self.word(VALUE)?;
            self.vm.platform.chaos.delay();
            self.store(VALUE, value.wrapping_sub(1))
        })
    }

    /// Makes a change, writes the mailbox, and interrupts: three steps, between which the host runs on.
    fn announce(&self, change: impl FnOnce() -> Result<(), Halt>) -> Result<(), Halt> {
        let chaos = &self.vm.platform.chaos;
        let target = || -> Result<_, Halt> {
            let id = self.word(offset_of!(AmdSignal, event_id) as u64)? as u32;
            Ok((self.word(offset_of!(AmdSignal, event_mailbox_ptr) as u64)?, id))
        };
        // No source says whether the firmware reads the mailbox's address before or after the change.
        let early = chaos.one_in(4).then(target).transpose()?;
        change()?;
        let (mailbox, event_id) = early.map_or_else(target, Ok)?;
        if mailbox == 0 {
            return Ok(());
        }
        // A hostile machine sometimes interrupts again, when the host may have moved on.
        let repeats = u64::from(chaos.one_in(8));
        if repeats > 0 {
            self.vm.platform.log.counters.lock().repeated_interrupts += repeats;
        }
        for _ in 0..=repeats {
            chaos.delay();
            let place = self.vm.find(mailbox, Access::Write)?;
            place.buffer.swap(place.offset, u64::from(event_id))?;
            interrupt(self.vm, event_id);
        }
        Ok(())
    }

    fn word(&self, field: u64) -> Result<u64, Halt> {
        self.place.buffer.load(self.place.offset + field)
    }

    fn store(&self, field: u64, value: u64) -> Result<(), Halt> {
        self.place.buffer.swap(self.place.offset + field, value).map(drop)
    }
}

/// Raises an interrupt, which a hostile machine sometimes loses.
pub fn interrupt(vm: &Vm, event_id: u32) {
    if vm.platform.config.no_lost_interrupts || !vm.platform.chaos.one_in(32) {
        vm.events.interrupt(event_id);
    } else {
        vm.platform.log.counters.lock().lost_interrupts += 1;
    }
}
