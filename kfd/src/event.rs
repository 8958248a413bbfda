//! Events: how the GPU and the kernel wake a sleeping thread (`kfd_events.c`).

use core::mem::ManuallyDrop;
use core::time::Duration;

use zerocopy::{FromBytes, IntoBytes};

use crate::memory::map_to_gpu;
use crate::{Driver, Errno, Error, Gpu, MAX_GPUS, Mutex, Usage, uapi};

/// The process's page of mailboxes. The kernel takes one page, once, and never lets it go.
pub(crate) struct EventPage {
    address: u64,
    handle: u64,
    mapped_to: heapless::Vec<u32, MAX_GPUS>,
}

/// Where the GPU writes to set a signal event, and the id that its interrupt carries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mailbox {
    /// The GPU address of the event's slot. The kernel alone reads and resets it.
    pub address: u64,
    /// The event's id.
    pub event_id: u32,
}

/// One of the kernel's events.
pub struct Event<'d> {
    driver: &'d Driver,
    id: u32,
}

impl<'d> Event<'d> {
    /// Makes an event that `gpu` can set through the mailbox. Setting it ends one wait.
    ///
    /// A process can have 4,095, so signals share them.
    pub fn for_signals(gpu: &Gpu<'d>) -> Result<(Self, Mailbox), Error> {
        let driver = gpu.driver();
        let gpu_id = gpu.node().gpu_id;
        let mut guard = driver.event_page.lock();
        let mut request =
            uapi::CreateEvent { event_type: uapi::EVENT_SIGNAL, auto_reset: 1, ..Default::default() };
        let (created, address) = if let Some(page) = &mut *guard {
            if !page.mapped_to.contains(&gpu_id) {
                map_to_gpu(gpu, page.handle)?;
                page.mapped_to.extend([gpu_id]);
            }
            (create(driver, request)?, page.address)
        } else {
            let memory = gpu.allocate_host(uapi::EVENT_PAGE_SIZE, Usage::Data)?;
            let (address, handle) = (memory.address(), memory.handle());
            request.event_page_offset = handle;
            let created = create(driver, request).map_err(|error| match error.errno() {
                // Another runtime has given the kernel its page.
                Some(Errno::INVAL) => Error::InUse,
                _ => error,
            })?;
            core::mem::forget(memory);
            *guard = Some(EventPage { address, handle, mapped_to: heapless::Vec::from_array([gpu_id]) });
            (created, address)
        };
        let address = address + u64::from(created.event_slot_index) * 8;
        Ok((Self { driver, id: created.event_id }, Mailbox { address, event_id: created.event_id }))
    }

    /// Makes an event that stays set. One that resets itself is lost if it comes just as a wait times out.
    fn for_exceptions(driver: &'d Driver, event_type: u32) -> Result<Self, Error> {
        Ok(Self {
            driver,
            id: create(driver, uapi::CreateEvent { event_type, ..Default::default() })?.event_id,
        })
    }

    /// Sets a signal event from the CPU.
    pub fn set(&self) -> Result<(), Error> {
        // SAFETY: the request touches no memory.
        unsafe { self.driver.ioctl(uapi::SetEvent { event_id: self.id, pad: 0 }) }.map(drop)
    }

    /// Sleeps until the event is set, and returns false if `timeout` passed first.
    pub fn wait(&self, timeout: Duration) -> Result<bool, Error> {
        Ok(wait_any(self.driver, [self.id], timeout)?.is_some())
    }
}

fn create(driver: &Driver, request: uapi::CreateEvent) -> Result<uapi::CreateEvent, Error> {
    // SAFETY: the request names at most a buffer that is kept for good.
    unsafe { driver.ioctl(request) }
}

/// Sleeps until one of the events is set, and returns what the kernel says of each.
fn wait_any<const N: usize>(
    driver: &Driver,
    ids: [u32; N],
    timeout: Duration,
) -> Result<Option<[uapi::EventData; N]>, Error> {
    let mut data = ids.map(|event_id| uapi::EventData { event_id, ..Default::default() });
    let request = uapi::WaitEvents {
        events_ptr: data.as_mut_ptr().expose_provenance() as u64,
        num_events: N as u32,
        // All ones would mean for ever.
        timeout: timeout.as_nanos().div_ceil(1_000_000).min(i32::MAX as u128) as u32,
        ..Default::default()
    };
    // SAFETY: the kernel reads and writes the `N` elements of `data`.
    let answer = unsafe { driver.ioctl(request) }?;
    Ok((answer.wait_result == uapi::WAIT_RESULT_COMPLETE).then_some(data))
}

impl Drop for Event<'_> {
    fn drop(&mut self) {
        // SAFETY: the request touches no memory. If it fails, the event leaks.
        let _ = unsafe { self.driver.ioctl(uapi::DestroyEvent { event_id: self.id, pad: 0 }) };
    }
}

/// What stops all of a process's queues on a GPU, for good.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Exception {
    /// A kernel or a copy touched memory that it may not.
    #[error("page fault on {} the page at {address:#x}", if *.is_write { "a write to" } else { "an access to" })]
    PageFault {
        /// The start of the page.
        address: u64,
        /// Whether the access is known to be a write.
        is_write: bool,
    },
    /// The GPU's memory has an error that ECC cannot correct.
    #[error("uncorrectable memory error")]
    Ecc,
    /// The driver has reset the GPU, and its memory is lost.
    #[error("the GPU was reset; dmesg says why")]
    Reset,
}

/// The events that report a GPU's [`Exception`]s. Nothing else does: after one, work just never completes.
pub struct Watch<'d> {
    driver: &'d Driver,
    gpu_id: u32,
    /// The events for memory and for hardware exceptions. The kernel sets them for any of a process's GPUs, and names the
    /// GPU in their data.
    ids: Mutex<[u32; 2]>,
}

impl<'d> Watch<'d> {
    /// Starts to watch `gpu`.
    pub fn new(gpu: &Gpu<'d>) -> Result<Self, Error> {
        let driver = gpu.driver();
        Ok(Self { driver, gpu_id: gpu.node().gpu_id, ids: Mutex::new(Self::create_events(driver)?) })
    }

    fn create_events(driver: &Driver) -> Result<[u32; 2], Error> {
        let event = |event_type| Event::for_exceptions(driver, event_type);
        Ok([event(uapi::EVENT_MEMORY)?, event(uapi::EVENT_HW_EXCEPTION)?]
            .map(|event| ManuallyDrop::new(event).id))
    }

    /// Sleeps until `event` is set, the GPU has an exception, or `timeout` passes.
    ///
    /// `expected` says whether what the caller waits for has happened. Only one thread may sleep on `event`.
    pub fn sleep(
        &self,
        event: &Event,
        timeout: Duration,
        expected: impl FnOnce() -> bool,
    ) -> Result<Option<Exception>, Error> {
        let (driver, mut ids) = (self.driver, self.ids.lock());
        let Some([_, memory, hardware]) = wait_any(driver, [event.id, ids[0], ids[1]], timeout)? else {
            return Ok(None);
        };
        let (fault, reset) = (payload(&memory), payload(&hardware));
        if let Some(exception) = self.own(fault, reset) {
            return Ok(Some(exception));
        }
        if fault.gpu_id != 0 || reset.gpu_id != 0 {
            // The kernel resets only signal events, so another GPU's exception costs a new pair. One of ours may
            // have reached the old pair meanwhile.
            let old =
                core::mem::replace(&mut *ids, Self::create_events(driver)?).map(|id| Event { driver, id });
            let last = wait_any(driver, [old[0].id, old[1].id], Duration::ZERO)?;
            return Ok(last.and_then(|[memory, hardware]| self.own(payload(&memory), payload(&hardware))));
        }
        if expected() {
            return Ok(None);
        }
        // Linux 6.1 gives no data for a reset, so ask whether that is what ended the sleep.
        let ours =
            |[data]: [_; 1]| [0, self.gpu_id].contains(&payload::<uapi::HardwareException>(&data).gpu_id);
        Ok(wait_any(driver, [ids[1]], Duration::ZERO)?.is_some_and(ours).then_some(Exception::Reset))
    }

    fn own(&self, fault: uapi::MemoryException, reset: uapi::HardwareException) -> Option<Exception> {
        if fault.gpu_id == self.gpu_id {
            let page_fault =
                Exception::PageFault { address: fault.va, is_write: fault.failure.ReadOnly != 0 };
            return Some(if fault.ErrorType == 0 { page_fault } else { Exception::Ecc });
        }
        (reset.gpu_id == self.gpu_id).then_some(Exception::Reset)
    }
}

impl Drop for Watch<'_> {
    fn drop(&mut self) {
        drop(self.ids.get_mut().map(|id| Event { driver: self.driver, id }));
    }
}

fn payload<T: FromBytes + Default>(data: &uapi::EventData) -> T {
    T::read_from_prefix(data._payload.as_bytes()).map(|(payload, _)| payload).unwrap_or_default()
}
