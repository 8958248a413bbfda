//! The few ioctls of a render node that compute runtimes and libdrm make (`drm_ioctl.c`, `amdgpu_kms.c`).

use kfd::Errno;
use kfd::uapi::{self, Request};
use zerocopy::{FromBytes, Immutable, IntoBytes};

use super::Process;
use super::ioctl::Argument;
use crate::gpu::Gpu;
use crate::machine::Platform;

const VERSION: u8 = 0x00;

const INFO_ACCEL_WORKING: u32 = 0x00;
const INFO_READ_MMR_REG: u32 = 0x15;
const INFO_MEMORY: u32 = 0x19;
/// The most registers that one query reads.
const MAX_REGISTERS: u32 = 128;

/// `struct drm_version`.
#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct Version {
    numbers: [u32; 4],
    /// The length and the address of the name, the date and the description.
    strings: [[u64; 2]; 3],
}

impl Process {
    pub(super) fn drm_ioctl(&self, gpu: &Gpu, request: u32, argument: Argument) -> Result<(), Errno> {
        if (request >> 8) as u8 != uapi::DRM {
            return Err(Errno::NOTTY);
        }
        match request as u8 {
            VERSION => argument.with(request, |version| self.drm_version(version)),
            uapi::AmdgpuInfo::NUMBER => argument.with(request, |query| self.amdgpu_info(gpu, query)),
            _ => Err(Errno::INVAL),
        }
    }

    fn drm_version(&self, version: &mut Version) -> Result<(), Errno> {
        version.numbers = [3, 49, 0, 0];
        for ([len, address], text) in version.strings.iter_mut().zip(["amdgpu", "20150101", "AMD GPU"]) {
            if *address != 0 {
                self.memory.write(*address, &text.as_bytes()[..text.len().min(*len as usize)])?;
            }
            *len = text.len() as u64;
        }
        Ok(())
    }

    fn amdgpu_info(&self, gpu: &Gpu, query: &uapi::AmdgpuInfo) -> Result<(), Errno> {
        if query.return_size == 0 || query.return_pointer == 0 {
            return Err(Errno::INVAL);
        }
        let answer = |bytes: &[u8]| {
            self.memory.write(query.return_pointer, &bytes[..bytes.len().min(query.return_size as usize)])
        };
        match (query.query, query._parameters) {
            (INFO_ACCEL_WORKING, _) => answer(1_u32.as_bytes()),
            (INFO_READ_MMR_REG, [_, count @ ..=MAX_REGISTERS, ..]) => answer(&vec![0; count as usize * 4]),
            (uapi::AMDGPU_INFO_DEV_INFO, _) => answer(device_info(gpu).as_bytes()),
            (INFO_MEMORY, _) => {
                let heap = |size| [size, size, 0, size / 4 * 3];
                let visible = if gpu.is_large_bar() { gpu.vram_bytes } else { gpu.vram_bytes.min(256 << 20) };
                answer([heap(gpu.vram_bytes), heap(visible), heap(Platform::GTT_BYTES)].as_bytes())
            }
            _ => Err(Errno::INVAL),
        }
    }
}

fn device_info(gpu: &Gpu) -> uapi::DeviceInfo {
    let model = gpu.config.model;
    uapi::DeviceInfo {
        device_id: model.device_id,
        external_rev: model.external_revision,
        pci_rev: model.pci_revision,
        family: model.family,
        num_shader_engines: gpu.shader_engines,
        num_shader_arrays_per_engine: gpu.config.traits.arrays_per_engine,
        gpu_counter_freq: gpu.counter_khz,
        max_engine_clock: u64::from(Gpu::SHADER_MHZ) * 1000,
        cu_active_number: gpu.compute_units,
        ids_flags: if gpu.config.apu { uapi::AMDGPU_IDS_FLAGS_FUSION } else { 0 },
        ..Default::default()
    }
}
