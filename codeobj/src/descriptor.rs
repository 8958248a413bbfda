//! The kernel descriptor: what the command processor reads to start a kernel's waves.
//!
//! The layout is that of "Kernel Descriptor" in LLVM's `AMDGPUUsage.rst`.

use bitfield_struct::bitfield;
use gfx_chip::{Chip, Generation};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

/// The 64 bytes at a kernel's `.kd` symbol.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
pub struct KernelDescriptor {
    /// Bytes of local memory that a work-group needs, without dynamic local memory.
    pub group_segment_fixed_size: u32,
    /// Bytes of scratch that a work-item needs, without a dynamic stack.
    pub private_segment_fixed_size: u32,
    /// Bytes of kernel arguments, or 0 if the descriptor does not say.
    pub kernarg_size: u32,
    /// Zero.
    pub reserved0: [u8; 4],
    /// The distance from this descriptor to the first instruction.
    pub entry_offset: i64,
    /// Zero.
    pub reserved1: [u8; 20],
    /// `COMPUTE_PGM_RSRC3`, whose fields depend on the chip: see [`Self::prefetch_bytes`].
    pub rsrc3: u32,
    /// `COMPUTE_PGM_RSRC1`.
    pub rsrc1: Rsrc1,
    /// `COMPUTE_PGM_RSRC2`.
    pub rsrc2: Rsrc2,
    /// The user SGPRs, the wave size and the kind of stack.
    pub properties: CodeProperties,
    /// The arguments that are loaded into SGPRs before the kernel starts.
    pub kernarg_preload: KernargPreload,
    /// Zero.
    pub reserved2: [u8; 4],
}

const _: () = assert!(size_of::<KernelDescriptor>() == 64);

impl KernelDescriptor {
    /// The alignment that a descriptor's address must have.
    pub const ALIGN: u64 = 64;
    /// The alignment that a kernel's first instruction must have.
    pub const ENTRY_ALIGN: u64 = 256;

    /// The address of the first instruction, given the descriptor's own.
    pub fn entry(&self, descriptor_address: u64) -> u64 {
        descriptor_address.wrapping_add_signed(self.entry_offset)
    }

    /// Lanes in a wave.
    pub fn wave_size(&self) -> u32 {
        if self.properties.wave32() { 32 } else { 64 }
    }

    /// Vector registers allocated to a work-item on `chip`, accumulation registers included.
    pub fn vgprs(&self, chip: &Chip) -> u32 {
        let granule = if chip.max_vgprs > 256 || self.properties.wave32() { 8 } else { 4 };
        (u32::from(self.rsrc1.vgpr_blocks()) + 1) * granule
    }

    /// User SGPRs that the enabled properties and preloaded arguments fill. [`Rsrc2::user_sgpr_count`]
    /// may be larger.
    pub fn enabled_user_sgprs(&self) -> u32 {
        let p = self.properties;
        let pairs = [
            p.dispatch_ptr(),
            p.queue_ptr(),
            p.kernarg_segment_ptr(),
            p.dispatch_id(),
            p.flat_scratch_init(),
        ];
        4 * u32::from(p.private_segment_buffer())
            + 2 * pairs.into_iter().map(u32::from).sum::<u32>()
            + u32::from(p.private_segment_size())
            + u32::from(self.kernarg_preload.length())
    }

    /// Bytes of code from the entry that are fetched before a wave starts.
    pub fn prefetch_bytes(&self, generation: Generation) -> u32 {
        let mask = match generation {
            Generation::Gfx9 | Generation::Gfx10_1 | Generation::Gfx10_3 => 0,
            Generation::Gfx11 => 0x3f,
            Generation::Gfx12 => 0xff,
        };
        (self.rsrc3 >> 4 & mask) * 128
    }
}

/// Register counts and the initial floating-point mode.
#[bitfield(u32)]
#[derive(PartialEq, Eq, FromBytes, IntoBytes, Immutable, KnownLayout)]
pub struct Rsrc1 {
    /// Blocks of vector registers, less one.
    #[bits(6)]
    pub vgpr_blocks: u8,
    /// Blocks of scalar registers, less one. Zero from gfx10.
    #[bits(4)]
    pub sgpr_blocks: u8,
    /// Must be 0.
    #[bits(2)]
    pub priority: u8,
    /// Rounding of 32-bit floats: 0 nearest even, 1 up, 2 down, 3 to zero.
    #[bits(2)]
    pub round_mode_32: u8,
    /// Rounding of 16-bit and 64-bit floats.
    #[bits(2)]
    pub round_mode_16_64: u8,
    /// Subnormal 32-bit floats: bit 0 keeps them in inputs, bit 1 in results.
    #[bits(2)]
    pub denorm_mode_32: u8,
    /// Subnormal 16-bit and 64-bit floats.
    #[bits(2)]
    pub denorm_mode_16_64: u8,
    /// Must be clear.
    pub privileged: bool,
    /// Clamping turns NaN into 0. On gfx12 the bit selects round-robin scheduling.
    pub dx10_clamp: bool,
    /// Must be clear.
    pub debug_mode: bool,
    /// Signalling NaNs are quieted and propagated. Up to gfx11.
    pub ieee_mode: bool,
    /// Must be clear.
    pub bulky: bool,
    /// Must be clear.
    pub cdbg_user: bool,
    /// A 16-bit float that overflows becomes the largest finite value.
    pub fp16_overflow: bool,
    /// Must be 0.
    #[bits(2)]
    pub reserved: u8,
    /// A work-group may span both compute units of a work-group processor. From gfx10.
    pub wgp_mode: bool,
    /// Loads and samples complete in order. From gfx10.
    pub mem_ordered: bool,
    /// Waves are scheduled so that each makes progress. From gfx10.
    pub forward_progress: bool,
}

/// The registers that the hardware sets up, and the exceptions that trap.
#[bitfield(u32)]
#[derive(PartialEq, Eq, FromBytes, IntoBytes, Immutable, KnownLayout)]
pub struct Rsrc2 {
    /// The wave uses scratch.
    pub private_segment: bool,
    /// The number of the first system SGPR.
    #[bits(5)]
    pub user_sgpr_count: u8,
    /// Must be clear.
    pub trap_handler: bool,
    /// A system SGPR holds the work-group's X id.
    pub workgroup_id_x: bool,
    /// A system SGPR holds the work-group's Y id.
    pub workgroup_id_y: bool,
    /// A system SGPR holds the work-group's Z id.
    pub workgroup_id_z: bool,
    /// A system SGPR describes the wave's place in its work-group.
    pub workgroup_info: bool,
    /// Work-item ids that are set up: 0 is X, 1 is X and Y, 2 is all three.
    #[bits(2)]
    pub workitem_id: u8,
    /// Must be clear.
    pub exception_address_watch: bool,
    /// Must be clear.
    pub exception_memory: bool,
    /// Must be 0: the size comes from the dispatch packet.
    #[bits(9)]
    pub lds_blocks: u16,
    /// Arithmetic exceptions that trap, from bit 0: invalid, subnormal input, division by zero,
    /// overflow, underflow, inexact, integer division by zero.
    #[bits(7)]
    pub arithmetic_exceptions: u8,
    /// Must be clear.
    pub reserved: bool,
}

/// The user SGPRs that a kernel wants, in the order in which they are packed, and its wave size.
#[bitfield(u16)]
#[derive(PartialEq, Eq, FromBytes, IntoBytes, Immutable, KnownLayout)]
pub struct CodeProperties {
    /// Four SGPRs: the queue's scratch descriptor.
    pub private_segment_buffer: bool,
    /// Two SGPRs: the address of the dispatch packet.
    pub dispatch_ptr: bool,
    /// Two SGPRs: the address of the queue's `amd_queue_t`.
    pub queue_ptr: bool,
    /// Two SGPRs: the address of the arguments.
    pub kernarg_segment_ptr: bool,
    /// Two SGPRs: the packet's index in its queue.
    pub dispatch_id: bool,
    /// Two SGPRs: the base of the queue's scratch.
    pub flat_scratch_init: bool,
    /// One SGPR: the packet's private segment size.
    pub private_segment_size: bool,
    /// Must be 0.
    #[bits(3)]
    pub reserved0: u8,
    /// Waves have 32 lanes, not 64. From gfx10.
    pub wave32: bool,
    /// The stack can grow past the fixed private size.
    pub uses_dynamic_stack: bool,
    /// Must be 0.
    #[bits(4)]
    pub reserved1: u8,
}

/// The arguments that firmware copies into the last user SGPRs.
#[bitfield(u16)]
#[derive(PartialEq, Eq, FromBytes, IntoBytes, Immutable, KnownLayout)]
pub struct KernargPreload {
    /// Dwords to copy.
    #[bits(7)]
    pub length: u8,
    /// The first dword to copy.
    #[bits(9)]
    pub offset: u16,
}
