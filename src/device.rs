//! Finding a GPU.

use std::fmt;
use std::ops::Deref;

use cl_core::Result;

use crate::Backend;

/// A GPU of the process's [`Backend`]. It has all the methods of [`cl_core::Device`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Device {
    device: cl_core::Device,
    is_software: bool,
}

impl Device {
    /// The first GPU that can run kernels, with cards ahead of APUs. If there is none, the error says why.
    pub fn first() -> Result<Self> {
        Self::first_of(Backend::get()?)
    }

    /// Like [`first`](Self::first), but a machine with no AMD GPU at all gets a software one, and a line on
    /// standard error says so.
    pub fn first_or_software() -> Result<Self> {
        Self::first_of(Backend::get_or_software()?)
    }

    /// Every GPU that can run kernels, in the kernel's order. If there is none, the error says why.
    pub fn all() -> Result<Vec<Self>> {
        let Backend { platform, is_software } = Backend::get()?;
        platform.first_device()?;
        let usable = platform.devices().filter_map(|device| device.ok()?.supported().ok());
        Ok(usable.map(|device| Self { device, is_software }).collect())
    }

    /// Whether this is a software GPU, whose times say nothing of a real one's.
    pub fn is_software(self) -> bool {
        self.is_software
    }

    fn first_of(Backend { platform, is_software }: Backend) -> Result<Self> {
        Ok(Self { device: platform.first_device()?, is_software })
    }
}

impl Deref for Device {
    type Target = cl_core::Device;

    fn deref(&self) -> &cl_core::Device {
        &self.device
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", if self.is_software { "software " } else { "" }, self.device)
    }
}
