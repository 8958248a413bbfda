//! Devices, sub-devices and timers.

use cl_core::opencl;
use opencl_sys::*;

use crate::abi::{In, Out};
use crate::handle::{Handle, Held, Kind};
use crate::status::{code_of, require, status};

pub struct Device {
    pub core: opencl::Device,
    pub is_software: bool,
    pub parent: Option<Held<Device>>,
    /// The properties that made a sub-device.
    pub partition: Vec<cl_device_partition_property>,
}

impl Kind for Device {
    const INVALID: cl_int = CL_INVALID_DEVICE;

    fn is_permanent(&self) -> bool {
        self.parent.is_none()
    }
}

impl Device {
    pub fn root(device: barecl::Device) -> Self {
        Self {
            core: (*device).into(),
            is_software: device.is_software(),
            parent: None,
            partition: Vec::new(),
        }
    }
}

pub extern "C" fn partition(
    parent: Handle<Device>,
    properties: In<cl_device_partition_property>,
    room: cl_uint,
    ids: Out<Handle<Device>>,
    count: Out<cl_uint>,
) -> cl_int {
    status(|| {
        let parent = parent.get()?;
        let (units, mut partition) = (parent.core.units(), properties.terminated(1).to_vec());
        require(units > 1, CL_INVALID_VALUE)?;
        let parts = match partition[..] {
            [CL_DEVICE_PARTITION_EQUALLY, each, 0] if each > 0 => {
                let each = u32::try_from(each).ok().filter(|&each| each <= units);
                let each = each.ok_or(CL_INVALID_DEVICE_PARTITION_COUNT)?;
                require(each < units, CL_DEVICE_PARTITION_FAILED)?;
                parent.core.partition((0..units / each).map(|_| each))
            }
            [CL_DEVICE_PARTITION_BY_COUNTS, ref counts @ .., 0] if !counts.is_empty() => {
                let parts =
                    parent.core.partition(counts.iter().map(|&count| u32::try_from(count).unwrap_or(0)));
                // The counts end in a zero, and so do the properties.
                partition.push(0);
                parts
            }
            _ => return Err(CL_INVALID_VALUE),
        };
        let parts = parts.ok_or(CL_INVALID_DEVICE_PARTITION_COUNT)?;
        require(ids.is_null() || room as usize >= parts.len(), CL_INVALID_VALUE)?;
        count.set(parts.len() as u32);
        let part = |core| Device {
            core,
            is_software: parent.is_software,
            parent: Some(parent.hold()),
            partition: partition.clone(),
        };
        ids.set_all(parts.into_iter().map(part).map(Handle::new));
        Ok(())
    })
}

/// The times of events are on the host's clock, so the device's timer is that clock too.
pub extern "C" fn both_timers(
    device: Handle<Device>,
    device_time: Out<cl_ulong>,
    host_time: Out<cl_ulong>,
) -> cl_int {
    status(|| {
        let gpu = device.get()?.core.gpu;
        require(!device_time.is_null() && !host_time.is_null(), CL_INVALID_VALUE)?;
        let now = gpu.sample_clock().map_err(|error| code_of(&error))?.as_nanos() as u64;
        device_time.set(now);
        host_time.set(now);
        Ok(())
    })
}

pub extern "C" fn host_timer(device: Handle<Device>, host_time: Out<cl_ulong>) -> cl_int {
    status(|| {
        device.get()?;
        require(!host_time.is_null(), CL_INVALID_VALUE)?;
        host_time.set(kfd::raw_now().as_nanos() as u64);
        Ok(())
    })
}
