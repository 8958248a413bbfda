//! Devices, their parts, and sets of them.

use alloc::sync::Arc;
use alloc::vec::Vec;
use core::ops::Range;

use crate::Result;
use crate::engine::Engine;

/// A GPU, or some of its units.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Device {
    /// The whole GPU.
    pub gpu: crate::Device,
    pub(super) units: Range<u32>,
}

impl From<crate::Device> for Device {
    fn from(gpu: crate::Device) -> Self {
        Self { gpu, units: 0..gpu.units() }
    }
}

impl Device {
    /// How many [units](crate::Device::units) it has.
    pub fn units(&self) -> u32 {
        self.units.end - self.units.start
    }

    pub(super) fn contains(&self, part: &Self) -> bool {
        self.gpu == part.gpu && self.units.start <= part.units.start && part.units.end <= self.units.end
    }

    /// Parts with these many units each, unless one is empty or they are too many.
    pub fn partition(&self, counts: impl IntoIterator<Item = u32>) -> Option<Vec<Self>> {
        let mut next = self.units.start;
        let mut part = |count: u32| {
            let units = next..next.checked_add(count).filter(|&end| count > 0 && end <= self.units.end)?;
            next = units.end;
            Some(Self { gpu: self.gpu, units })
        };
        counts.into_iter().map(&mut part).collect()
    }
}

/// Devices of one platform that share buffers. Other objects name a device by its place here.
#[derive(Debug)]
pub struct Context {
    pub(super) devices: Vec<Device>,
    /// Each GPU once.
    pub(super) gpus: Vec<crate::Device>,
    /// It stands for commands that were done before their call returned.
    pub(super) done: crate::Event,
}

impl Context {
    /// A context of at least one device. It takes no GPU yet.
    pub fn new(devices: Vec<Device>) -> Arc<Self> {
        let mut gpus = Vec::new();
        for device in &devices {
            if !gpus.contains(&device.gpu) {
                gpus.push(device.gpu);
            }
        }
        let done = gpus[0].done();
        Arc::new(Self { devices, gpus, done })
    }

    /// The devices, in the order given.
    pub fn devices(&self) -> &[Device] {
        &self.devices
    }

    pub(super) fn any_engine(&self, gpu: usize) -> Result<&'static Engine> {
        let context = self.gpus[gpu].context()?;
        context.engines().next().map_or_else(|| context.engine_for_errand(), Ok)
    }

    /// The place in `gpus` of a device's GPU.
    pub(super) fn gpu_of(&self, device: usize) -> usize {
        self.gpus
            .iter()
            .position(|&gpu| gpu == self.devices[device].gpu)
            .expect("every device's GPU is listed")
    }
}
