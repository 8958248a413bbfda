//! What the firmware checks in a dispatch packet, and what it makes of a good one.

use codeobj::KernelDescriptor;
use hsa_queue::layout::DispatchPacket;
use kfd::uapi;
use softgpu_shader::Dispatch;

use super::scratch::Slots;
use super::{Halt, LDS_APERTURE, SCRATCH_APERTURE, Vm};
use crate::Access;
use crate::report::require;

const MAX_GROUP_ITEMS: u64 = 1024;
const KERNARG_ALIGN: u64 = 16;
/// A descriptor that states more than this is garbage, and no reason to copy gigabytes.
const MAX_KERNARG_BYTES: u32 = 1 << 20;

/// A packet that the firmware refuses.
#[derive(Clone, Copy)]
pub struct Refusal {
    /// KFD's exception code.
    pub code: u32,
    /// What goes to `queue_inactive_signal` where the kernel takes no reports.
    pub inactive_value: u64,
}

impl Refusal {
    const DIMENSIONS: Self = Self { code: uapi::EC_QUEUE_PACKET_DISPATCH_DIM_INVALID, inactive_value: 2 };
    const LDS: Self =
        Self { code: uapi::EC_QUEUE_PACKET_DISPATCH_GROUP_SEGMENT_SIZE_INVALID, inactive_value: 4 };
    const CODE: Self = Self { code: uapi::EC_QUEUE_PACKET_DISPATCH_CODE_INVALID, inactive_value: 8 };
    pub const FORMAT: Self = Self { code: uapi::EC_QUEUE_PACKET_UNSUPPORTED, inactive_value: 32 };
    const GROUP: Self =
        Self { code: uapi::EC_QUEUE_PACKET_DISPATCH_WORK_GROUP_SIZE_INVALID, inactive_value: 64 };
    const REGISTERS: Self =
        Self { code: uapi::EC_QUEUE_PACKET_DISPATCH_REGISTER_INVALID, inactive_value: 128 };
    pub const VENDOR_FORMAT: Self =
        Self { code: uapi::EC_QUEUE_PACKET_VENDOR_UNSUPPORTED, inactive_value: 256 };
}

/// A dispatch that has passed the checks.
pub struct Launch {
    pub dispatch: Dispatch,
    pub waves_per_group: u32,
    /// How many waves can have scratch at once, or zero if the kernel uses none.
    pub scratch_slots: u32,
    /// The arguments, as they were when the packet was fetched.
    pub kernarg: Vec<u8>,
}

/// Where a packet lies.
#[derive(Clone, Copy)]
pub struct Origin {
    pub queue_address: u64,
    pub packet_address: u64,
    pub index: u64,
}

impl Launch {
    pub fn new(vm: &Vm, packet: &DispatchPacket, origin: Origin) -> Result<Result<Self, Refusal>, Halt> {
        let chip = vm.gpu.config.chip;
        let grid_size = [packet.grid_size_x, packet.grid_size_y, packet.grid_size_z];
        let group_size =
            [packet.workgroup_size_x, packet.workgroup_size_y, packet.workgroup_size_z].map(u32::from);
        let items: u64 = group_size.into_iter().map(u64::from).product();
        let dimensions = usize::from(packet.setup & 0b11);
        let has_unused_size = (dimensions..3).any(|axis| grid_size[axis] != 1 || group_size[axis] != 1);
        let refusals = [
            (dimensions == 0 || has_unused_size || grid_size.contains(&0), Refusal::DIMENSIONS),
            (!(1..=MAX_GROUP_ITEMS).contains(&items), Refusal::GROUP),
            (packet.group_segment_size > chip.max_lds_per_group, Refusal::LDS),
            (packet.kernel_object == 0, Refusal::CODE),
        ];
        if let Some((_, refusal)) = refusals.into_iter().find(|(applies, _)| *applies) {
            return Ok(Err(refusal));
        }
        require!(
            packet.setup >> 2 == 0 && packet.reserved0 == 0 && packet.reserved2 == 0,
            ReservedNotZero,
            "the dispatch is {packet:x?}"
        );
        require!(
            (0..3).all(|axis| grid_size[axis] >= group_size[axis]),
            GridSmallerThanGroup,
            "the grid is {grid_size:?}, and the work-group {group_size:?}"
        );

        let descriptor = vm.code.descriptor(vm, packet.kernel_object)?;
        let waves_per_group = (items as u32).div_ceil(descriptor.wave_size());
        let register_bytes = waves_per_group * descriptor.wave_size() * descriptor.vgprs(chip) * 4;
        if register_bytes > chip.vgpr_bytes_per_cu << u32::from(descriptor.rsrc1.wgp_mode()) {
            return Ok(Err(Refusal::REGISTERS));
        }
        let kernarg_address = packet.kernarg_address;
        require!(
            kernarg_address.is_multiple_of(KERNARG_ALIGN),
            KernargMisaligned,
            "they are at {kernarg_address:#x}"
        );
        let dispatch = Dispatch {
            descriptor,
            descriptor_address: packet.kernel_object,
            packet_address: origin.packet_address,
            queue_address: origin.queue_address,
            kernarg_address,
            dispatch_id: origin.index,
            grid_size,
            group_size,
            lds_size: packet.group_segment_size,
            private_size: packet.private_segment_size,
            scratch: Slots::default().scratch,
            lds_aperture: LDS_APERTURE,
            scratch_aperture: SCRATCH_APERTURE,
            trap_handler: *vm.trap_handler.lock(),
        };
        let kernarg = read_kernarg(vm, &descriptor, kernarg_address)?;
        Ok(Ok(Self { dispatch, waves_per_group, scratch_slots: 0, kernarg }))
    }

    pub fn scratch_bytes_per_wave(&self) -> u64 {
        u64::from(self.dispatch.private_size) * u64::from(self.dispatch.descriptor.wave_size())
    }

    pub fn check_kernarg_unchanged(&self, vm: &Vm) -> Result<(), Halt> {
        let address = self.dispatch.kernarg_address;
        let now = read_kernarg(vm, &self.dispatch.descriptor, address)?;
        require!(
            now == self.kernarg,
            KernargChanged,
            "the arguments at {address:#x} changed before their kernel ended"
        );
        Ok(())
    }
}

fn read_kernarg(vm: &Vm, descriptor: &KernelDescriptor, address: u64) -> Result<Vec<u8>, Halt> {
    let len = if descriptor.properties.kernarg_segment_ptr() { descriptor.kernarg_size } else { 0 };
    let mut bytes = vec![0; len.min(MAX_KERNARG_BYTES) as usize];
    vm.read(address, &mut bytes, Access::Read).map(|()| bytes)
}
