//! The process's connection to its GPUs.

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::fmt;

use kfd::{Driver, System};

use crate::backlog::Backlog;
use crate::device::DeviceState;
use crate::printf::Printer;
use crate::{Device, Error, Result, UserEvent};

/// All the GPUs of a process. It lasts until the process ends, as the kernel's state behind it does.
#[derive(Clone, Copy)]
pub struct Platform {
    pub(crate) driver: &'static Driver,
    pub(crate) backlog: &'static Backlog,
    devices: &'static [Result<DeviceState, kfd::Error>],
}

impl Platform {
    /// Opens the kernel's driver and lists the GPUs, but takes none of them. Call it once in a process, and
    /// once more in a forked child.
    pub fn open(system: &'static dyn System) -> Result<Self> {
        let driver: &'static Driver = Box::leak(Box::new(Driver::open(system)?));
        let backlog: &'static Backlog = Box::leak(Box::new(Backlog::new(driver)));
        let open = |node| Ok(DeviceState::new(driver.open_render_node(node)?, backlog));
        Ok(Self { driver, backlog, devices: driver.nodes().iter().map(open).collect::<Vec<_>>().leak() })
    }

    /// Every GPU that the kernel offers, in its order, or why it cannot be opened.
    pub fn devices(self) -> impl Iterator<Item = Result<Device>> {
        self.devices.iter().map(|state| Ok(Device(state.as_ref().map_err(|error| *error)?)))
    }

    /// The first GPU that can run kernels, with cards ahead of APUs. If there is none, the error says why.
    pub fn first_device(self) -> Result<Device> {
        let usable = || self.devices().map(|device| device.and_then(Device::supported));
        usable().flatten().min_by_key(|device| device.is_apu()).ok_or_else(|| {
            usable().find_map(Result::err).unwrap_or_else(|| Error::Driver(self.driver.explain_absence()))
        })
    }

    /// An event that the program itself completes.
    pub fn user_event(self) -> UserEvent {
        UserEvent::new(self.backlog)
    }

    /// Says where the text of kernels' `printf` goes. Only the first call counts, and without one they cannot print.
    pub fn print_to(self, sink: fn(&[u8])) {
        for device in self.devices.iter().flatten() {
            device.printer.call_once(|| Printer::new(sink));
        }
    }

    /// Sends the GPUs whatever waited for them on the host and need no longer, and runs the callbacks that are
    /// due. With the `std` feature a thread does both, and without it waits do the first.
    pub fn poll(self) {
        self.backlog.poll();
    }

    /// The kernel's driver, for the layers below.
    pub fn driver(self) -> &'static Driver {
        self.driver
    }
}

impl fmt::Debug for Platform {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.devices()).finish()
    }
}
