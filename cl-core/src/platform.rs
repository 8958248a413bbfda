//! The process's connection to its GPUs.

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::fmt;

use kfd::{Driver, Node, System};

use crate::backlog::Backlog;
use crate::device::DeviceState;
use crate::printf::Printer;
use crate::{Device, Error, Result, UserEvent};

/// All the GPUs of a process. It lasts until the process ends, as the kernel's state behind it does.
#[derive(Clone, Copy)]
pub struct Platform {
    pub(crate) driver: &'static Driver,
    pub(crate) backlog: &'static Backlog,
    devices: &'static [(&'static Node, Result<&'static DeviceState, kfd::Error>)],
    /// Whether the user has chosen the devices and their order.
    is_selection: bool,
}

impl Platform {
    /// The environment variable whose value is for [`select`](Self::select).
    pub const VISIBLE_VARIABLE: &str = "ROCR_VISIBLE_DEVICES";

    /// Opens the kernel's driver and lists the GPUs, but takes none of them. Call it once in a process, and
    /// once more in a forked child.
    pub fn open(system: &'static dyn System) -> Result<Self> {
        let driver: &'static Driver = Box::leak(Box::new(Driver::open(system)?));
        let backlog: &'static Backlog = Box::leak(Box::new(Backlog::new(driver)));
        let open =
            |node| Ok(&*Box::leak(Box::new(DeviceState::new(driver.open_render_node(node)?, backlog))));
        let devices = driver.nodes().iter().map(|node| (node, open(node))).collect::<Vec<_>>().leak();
        Ok(Self { driver, backlog, devices, is_selection: false })
    }

    /// Keeps the GPUs that a [value of `ROCR_VISIBLE_DEVICES`](kfd::select_visible) selects, in its order. As
    /// in ROCm, those whose render node cannot be opened are not counted.
    pub fn select(self, list: &str) -> Result<Self> {
        let mut counted = self.devices.to_vec();
        counted.retain(|(_, state)| !matches!(state, Err(kfd::Error::OpenRenderNode { .. })));
        if counted.is_empty() {
            // The list is not why there is no GPU.
            return Ok(self);
        }
        let ids: Vec<_> = counted.iter().map(|(node, _)| node.unique_id).collect();
        let devices: Vec<_> = kfd::select_visible(list, &ids).into_iter().map(|at| counted[at]).collect();
        if devices.is_empty() {
            let problem = alloc::format!("{list:?} selects none of the {} GPUs", ids.len());
            return Err(Error::Setting { name: Self::VISIBLE_VARIABLE, problem });
        }
        Ok(Self { devices: devices.leak(), is_selection: true, ..self })
    }

    /// Every GPU that the kernel offers, in its order, or why it cannot be opened.
    pub fn devices(self) -> impl Iterator<Item = Result<Device>> {
        self.devices.iter().map(|&(_, state)| Ok(Device(state?)))
    }

    /// The first GPU that can run kernels, by [`rank`](Self::rank). If there is none, the error says why.
    pub fn first_device(self) -> Result<Device> {
        self.devices().flatten().min_by_key(|&device| self.rank(device)).ok_or_else(|| {
            self.devices()
                .find_map(Result::err)
                .unwrap_or_else(|| Error::Driver(self.driver.explain_absence()))
        })
    }

    /// A key that sorts cards ahead of APUs, unless the user has [chosen an order](Self::select).
    pub fn rank(self, device: Device) -> impl Ord {
        !self.is_selection && device.is_apu()
    }

    /// An event that the program itself completes.
    pub fn user_event(self) -> UserEvent {
        UserEvent::new(self.backlog)
    }

    /// Says where the text of kernels' `printf` goes. Only the first call counts, and without one they cannot print.
    pub fn print_to(self, sink: fn(&[u8])) {
        for device in self.devices().flatten() {
            device.0.printer.call_once(|| Printer::new(sink));
        }
    }

    /// Tells `tracer` of every kernel and transfer. Only the first call counts, and it must come before the GPUs
    /// get any work.
    #[cfg(feature = "profile")]
    pub fn trace_to(self, tracer: &'static dyn crate::trace::Tracer) {
        for device in self.devices().flatten() {
            device.0.tracer.call_once(|| tracer);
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
