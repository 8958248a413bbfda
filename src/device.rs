//! Finding a GPU.

use std::fmt;
use std::ops::Deref;

use cl_core::{Built, Error, Program, Result};

use crate::Backend;

/// A GPU of the process's [`Backend`]. It has all the methods of [`cl_core::Device`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Device {
    device: cl_core::Device,
    is_software: bool,
}

/// The types of GPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeviceType {
    /// Either of the others.
    Any,
    /// One with memory of its own.
    Card,
    /// One that is part of the CPU.
    Apu,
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

    /// Every GPU that can run kernels, in the kernel's order or that of `ROCR_VISIBLE_DEVICES`. If there is none, the error says why.
    pub fn all() -> Result<Vec<Self>> {
        let Backend { platform, is_software } = Backend::get()?;
        platform.first_device()?;
        Ok(platform.devices().flatten().map(|device| Self { device, is_software }).collect())
    }

    /// The GPU at `index` among [`all`](Self::all) those of one type.
    pub fn choose(device_type: DeviceType, index: usize) -> Result<Self> {
        let (kind, is_apu) = match device_type {
            DeviceType::Any => ("GPU", None),
            DeviceType::Card => ("card", Some(false)),
            DeviceType::Apu => ("APU", Some(true)),
        };
        let mut devices = Self::all()?;
        devices.retain(|device| is_apu.is_none_or(|is_apu| is_apu == device.is_apu()));
        devices.get(index).copied().ok_or(Error::NoSuchDevice { kind, index, count: devices.len() })
    }

    /// Builds OpenCL C with the options of `clBuildProgram`, and loads it. A failure's message is the build log.
    pub fn build(self, source: impl AsRef<[u8]>, options: &str) -> Result<Program> {
        self.load(&self.compile(source, options)?.binary)
    }

    /// Like [`build`](Self::build), but returns the warnings, and a binary to store and to
    /// [`load`](cl_core::Device::load).
    pub fn compile(self, source: impl AsRef<[u8]>, options: &str) -> Result<Built> {
        Ok(crate::compiler()?.build(self.target()?, source.as_ref(), options)?)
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
