//! Events, and the interrupts and exceptions that set them (`kfd_events.c`).

use std::collections::BTreeMap;
use std::mem::offset_of;
use std::sync::Arc;
use std::time::{Duration, Instant};

use kfd::{Errno, uapi};
use parking_lot::{Condvar, Mutex};
use zerocopy::IntoBytes;

use super::{Caller, UserMemory, lowest_free};
use crate::config::Linux;
use crate::gpu::Buffer;
use crate::machine::Platform;

const FIRST_NON_SIGNAL_ID: u32 = 1 << 30;
/// What a mailbox holds until the GPU writes it.
const UNSIGNALLED: u64 = u64::MAX;
/// The slots in the page that the kernel makes for a process that gave none.
const OWN_PAGE_SLOTS: u32 = 256;
const FOR_EVER: u32 = u32::MAX;
/// How often a sleeper looks for a pending signal.
const SLICE: Duration = Duration::from_millis(50);

/// One process's events.
pub struct Events {
    platform: Arc<Platform>,
    memory: UserMemory,
    table: Mutex<Table>,
    changed: Condvar,
}

#[derive(Default)]
struct Table {
    events: BTreeMap<u32, Event>,
    page: Option<Page>,
    created: u64,
    reports_queue_errors: bool,
    /// The exception that a broken rule raised. Events made later get it too, so that nothing hangs.
    verdict: Option<uapi::HardwareException>,
}

enum Page {
    /// Out of the GPU's reach.
    KernelsOwn,
    Given(Arc<Buffer>),
}

struct Event {
    /// Tells apart events that had the same id.
    serial: u64,
    kind: u32,
    auto_reset: bool,
    is_set: bool,
    age: u64,
    sleepers: u32,
    exception: Vec<u8>,
}

impl Event {
    fn set(&mut self) {
        self.is_set = !self.auto_reset || self.sleepers == 0;
        self.age += 1;
    }
}

/// One event of one wait.
struct Waiter {
    id: u32,
    serial: u64,
    /// The event's age when the sleep began, or `None` if it was set already.
    asleep_since: Option<u64>,
    wants_age: bool,
}

impl Table {
    fn event_of(&mut self, waiter: &Waiter) -> Option<&mut Event> {
        self.events.get_mut(&waiter.id).filter(|event| event.serial == waiter.serial)
    }

    fn is_activated(&mut self, waiter: &Waiter) -> Result<bool, Errno> {
        Ok(Some(self.event_of(waiter).ok_or(Errno::IO)?.age) != waiter.asleep_since)
    }

    fn signal(&mut self, id: u32) -> Result<&mut Event, Errno> {
        self.events.get_mut(&id).filter(|event| event.kind == uapi::EVENT_SIGNAL).ok_or(Errno::INVAL)
    }
}

impl Events {
    pub fn new(platform: &Arc<Platform>, memory: UserMemory) -> Self {
        Self { platform: Arc::clone(platform), memory, table: Mutex::default(), changed: Condvar::new() }
    }

    pub fn reports_queue_errors(&self) -> bool {
        self.table.lock().reports_queue_errors
    }

    pub fn count(&self) -> usize {
        self.table.lock().events.len()
    }

    pub(super) fn set_reports_queue_errors(&self, enable: bool) {
        self.table.lock().reports_queue_errors = enable;
    }

    pub(super) fn has_page(&self) -> bool {
        self.table.lock().page.is_some()
    }

    pub(super) fn set_page(&self, buffer: &Arc<Buffer>) -> Result<(), Errno> {
        let mut table = self.table.lock();
        if table.page.is_some() {
            return Err(Errno::INVAL);
        }
        buffer.write(0, &[0xff; uapi::EVENT_PAGE_SIZE]).map_err(|_| Errno::FAULT)?;
        table.page = Some(Page::Given(Arc::clone(buffer)));
        Ok(())
    }

    pub(super) fn create(&self, request: &mut uapi::CreateEvent, page_offset: u64) -> Result<(), Errno> {
        let table = &mut *self.table.lock();
        let has_slot = matches!(request.event_type, uapi::EVENT_SIGNAL | uapi::EVENT_DEBUG_EVENT);
        let first = if has_slot { 1 } else { FIRST_NON_SIGNAL_ID };
        let id = lowest_free(first.into(), table.events.range(first..).map(|(&id, _)| id.into())) as u32;
        request.event_page_offset = 0;
        if has_slot {
            let page = table.page.get_or_insert(Page::KernelsOwn);
            if id > self.platform.config.signal_events
                || matches!(page, Page::KernelsOwn) && id >= OWN_PAGE_SLOTS
            {
                return Err(Errno::NOSPC);
            }
            page.take_mail(id);
            (request.event_page_offset, request.event_slot_index) = (page_offset, id);
        }
        (request.event_id, request.event_trigger_data) = (id, id);
        table.created += 1;
        let verdict = table.verdict.filter(|_| request.event_type == uapi::EVENT_HW_EXCEPTION);
        let event = Event {
            serial: table.created,
            kind: request.event_type,
            auto_reset: request.auto_reset != 0,
            is_set: verdict.is_some(),
            age: 1,
            sleepers: 0,
            exception: verdict.map_or_default(|data| data.as_bytes().into()),
        };
        table.events.insert(id, event);
        Ok(())
    }

    pub(super) fn destroy(&self, id: u32) -> Result<(), Errno> {
        self.table.lock().events.remove(&id).ok_or(Errno::INVAL)?;
        self.changed.notify_all();
        Ok(())
    }

    pub(super) fn set(&self, id: u32) -> Result<(), Errno> {
        self.table.lock().signal(id)?.set();
        self.changed.notify_all();
        Ok(())
    }

    pub(super) fn reset(&self, id: u32) -> Result<(), Errno> {
        self.table.lock().signal(id)?.is_set = false;
        Ok(())
    }

    pub(super) fn wait(&self, caller: &dyn Caller, request: &mut uapi::WaitEvents) -> Result<(), Errno> {
        self.platform.chaos.delay();
        request.wait_result = uapi::WAIT_RESULT_FAIL;
        let wanted = self.memory.get_array::<uapi::EventData>(request.events_ptr, request.num_events)?;
        let deadline = (request.timeout != FOR_EVER)
            .then(|| Instant::now() + Duration::from_millis(request.timeout.into()));
        let left =
            || deadline.map_or(Duration::MAX, |deadline| deadline.saturating_duration_since(Instant::now()));

        let mut table = self.table.lock();
        let mut waiters = Vec::new();
        let mut outcome =
            wanted.iter().try_for_each(|data| self.enlist(&mut table, data).map(|new| waiters.push(new)));
        let mut has_slept = false;
        while outcome.is_ok() {
            let activated: Result<Vec<_>, _> =
                waiters.iter().map(|waiter| table.is_activated(waiter)).collect();
            match activated {
                Err(errno) => outcome = Err(errno),
                Ok(each) if !each.contains(&false) || request.wait_for_all == 0 && each.contains(&true) => {
                    request.wait_result = uapi::WAIT_RESULT_COMPLETE;
                    outcome = self.report(&mut table, &waiters, request.events_ptr);
                    break;
                }
                Ok(_) if left().is_zero() => {
                    request.wait_result = uapi::WAIT_RESULT_TIMEOUT;
                    break;
                }
                Ok(_) if self.platform.chaos.one_in(8) || has_slept && caller.is_interrupted() => {
                    if deadline.is_some() {
                        request.timeout = left().as_millis() as u32;
                    }
                    outcome = Err(Errno::INTR);
                }
                Ok(_) => has_slept = self.changed.wait_for(&mut table, left().min(SLICE)).timed_out(),
            }
        }
        for waiter in &waiters {
            let Some(event) = table.event_of(waiter) else { continue };
            event.sleepers -= u32::from(waiter.asleep_since.is_some());
            // An interrupted wait gives back what it took.
            if outcome == Err(Errno::INTR) && event.auto_reset && Some(event.age) != waiter.asleep_since {
                event.set();
                self.changed.notify_all();
            }
        }
        outcome
    }

    fn enlist(&self, table: &mut Table, data: &uapi::EventData) -> Result<Waiter, Errno> {
        let event = table.events.get_mut(&data.event_id).ok_or(Errno::INVAL)?;
        let last_age = data._payload[0];
        let wants_age =
            self.platform.config.linux > Linux::V6_1 && event.kind == uapi::EVENT_SIGNAL && last_age != 0;
        let sleeps = !event.is_set && (!wants_age || last_age == event.age);
        event.is_set &= !event.auto_reset;
        event.sleepers += u32::from(sleeps);
        Ok(Waiter {
            id: data.event_id,
            serial: event.serial,
            asleep_since: sleeps.then_some(event.age),
            wants_age,
        })
    }

    /// Copies out what the activated events have to say.
    fn report(&self, table: &mut Table, waiters: &[Waiter], array: u64) -> Result<(), Errno> {
        for (waiter, address) in waiters.iter().zip((array..).step_by(size_of::<uapi::EventData>())) {
            let Some(event) = table.event_of(waiter).filter(|event| Some(event.age) != waiter.asleep_since)
            else {
                continue;
            };
            if waiter.wants_age {
                self.memory.put(address, &event.age)?;
            } else if event.kind == uapi::EVENT_MEMORY || self.platform.config.linux > Linux::V6_1 {
                self.memory.write(address, &event.exception)?;
            }
        }
        Ok(())
    }

    /// An interrupt that names an event. If that one's mailbox is empty, the kernel looks at all.
    pub fn interrupt(&self, id: u32) {
        self.platform.chaos.delay();
        let Table { events, page: Some(page), .. } = &mut *self.table.lock() else { return };
        match events.get_mut(&id).filter(|_| id < uapi::SIGNAL_EVENT_LIMIT && page.take_mail(id)) {
            Some(event) => event.set(),
            None => {
                let signals = events.range_mut(..uapi::SIGNAL_EVENT_LIMIT);
                signals.filter(|(id, _)| page.take_mail(**id)).for_each(|(_, event)| event.set());
            }
        }
        self.changed.notify_all();
    }

    /// Reports a queue's errors through the header of its save area, by CPU addresses, as
    /// `send_exception_work_handler` does. Returns whether the process has asked for such reports.
    pub fn queue_exception(&self, save_area: u64, mask: u64) -> bool {
        let mut table = self.table.lock();
        if !table.reports_queue_errors {
            return false;
        }
        let mut deliver = || {
            let field = |offset: usize| save_area + offset as u64;
            let payload = self.memory.get(field(offset_of!(uapi::SaveAreaHeader, err_payload_addr)))?;
            if let Ok(earlier) = self.memory.get::<u64>(payload) {
                self.memory.put(payload, &(earlier | mask))?;
            }
            table
                .signal(self.memory.get(field(offset_of!(uapi::SaveAreaHeader, err_event_id)))?)
                .map(Event::set)
        };
        // A report that cannot be delivered is lost.
        if deliver().is_ok() {
            self.changed.notify_all();
        }
        true
    }

    pub fn memory_exception(&self, exception: uapi::MemoryException) {
        self.raise(&mut self.table.lock(), uapi::EVENT_MEMORY, exception.as_bytes());
    }

    /// Tells of a reset. One that stands for a broken rule `is_verdict`.
    pub fn hardware_exception(&self, gpu_id: u32, is_verdict: bool) {
        let exception = uapi::HardwareException {
            reset_type: 0,
            reset_cause: uapi::HW_EXCEPTION_GPU_HANG,
            memory_lost: 1,
            gpu_id,
        };
        let mut table = self.table.lock();
        if is_verdict {
            table.verdict = Some(exception);
        }
        self.raise(&mut table, uapi::EVENT_HW_EXCEPTION, exception.as_bytes());
    }

    fn raise(&self, table: &mut Table, kind: u32, exception: &[u8]) {
        for (_, event) in
            table.events.range_mut(FIRST_NON_SIGNAL_ID..).filter(|(_, event)| event.kind == kind)
        {
            event.exception = exception.into();
            event.set();
        }
        self.changed.notify_all();
    }
}

impl Page {
    /// Empties a mailbox, and says whether the GPU had written it.
    fn take_mail(&self, id: u32) -> bool {
        match self {
            Self::KernelsOwn => false,
            Self::Given(buffer) => {
                buffer.swap(u64::from(id) * 8, UNSIGNALLED).is_ok_and(|mail| mail != UNSIGNALLED)
            }
        }
    }
}
