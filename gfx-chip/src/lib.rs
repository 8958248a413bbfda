//! Facts about AMD GPU chips, in one table.
//!
//! Names, ELF numbers, families and features are those of LLVM's `AMDGPUUsage.rst`. Versions and register
//! file sizes are those of Linux's `kfd_device.c` and `kfd_queue.c`.
//!
//! ```
//! use gfx_chip::{Chip, Generation};
//!
//! let chip = Chip::by_version(90010).unwrap();
//! assert_eq!((chip.name, chip.generation), ("gfx90a", Generation::Gfx9));
//! ```

#![no_std]
#![forbid(unsafe_code)]

use core::fmt;

/// An instruction-set generation, oldest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Generation {
    /// Vega and CDNA.
    Gfx9,
    /// RDNA 1.
    Gfx10_1,
    /// RDNA 2.
    Gfx10_3,
    /// RDNA 3 and 3.5.
    Gfx11,
    /// RDNA 4.
    Gfx12,
}

/// A generic target: one code object that runs on several chips.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct GenericFamily {
    /// The name that `-mcpu` takes, such as `gfx11-generic`.
    pub name: &'static str,
    /// The machine number in the low byte of the ELF flags.
    pub elf_mach: u8,
    /// The oldest version of the family's code that runs on this chip.
    pub min_version: u8,
}

/// What is true of every GPU with one instruction set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Chip {
    /// The name that `-mcpu` takes, such as `gfx90a`.
    pub name: &'static str,
    /// KFD's `gfx_target_version`: major × 10000 + minor × 100 + step, in decimal.
    pub version: u32,
    /// The instruction-set generation.
    pub generation: Generation,
    /// The machine number in the low byte of the ELF flags.
    pub elf_mach: u8,
    /// The generic target whose code also runs here, if there is one.
    pub generic: Option<GenericFamily>,
    /// Whether the chip can replay faulting accesses, so that code is built with or without that.
    pub supports_xnack: bool,
    /// Whether the chip can protect its SRAM with ECC, so that code is built with or without that.
    pub supports_sramecc: bool,
    /// Lanes in a wave unless the compiler is told otherwise. Chips with 32 also run 64.
    pub default_wave_size: u32,
    /// Bytes of vector registers in a compute unit, as a queue's save area counts them.
    pub vgpr_bytes_per_cu: u32,
    /// The most vector registers that a work-item can have. It is 512, and counts the accumulation
    /// registers, where both kinds share one file.
    pub max_vgprs: u32,
    /// The most local memory that one work-group can have, in bytes.
    pub max_lds_per_group: u32,
    /// Whether waves run privileged, which makes `s_trap 2` do nothing.
    pub privileged_waves: bool,
    /// Whether the hardware gives a wave its flat scratch base, with no user SGPRs for it.
    pub architected_flat_scratch: bool,
    /// Whether all three work-item ids arrive in `v0`, ten bits each.
    pub packed_work_item_ids: bool,
    /// Whether the chip has image instructions.
    pub has_images: bool,
    /// Whether a program can have queues on the copy engines. ROCr makes none on gfx1013.
    pub has_user_sdma: bool,
    /// Whether an AQL queue takes an end-of-pipe buffer. libhsakmt gives gfx942 none.
    pub takes_end_of_pipe_buffer: bool,
    /// The most work-groups in a grid's second or third dimension.
    pub max_groups_in_y_and_z: u32,
}

impl Chip {
    /// Every known chip, in order of version.
    pub const ALL: &'static [Chip] = &[
        Chip::gfx9("gfx900", 90000, 0x2c),
        Chip::gfx9("gfx902", 90002, 0x2d),
        Chip::gfx9("gfx904", 90004, 0x2e),
        Chip { supports_sramecc: true, ..Chip::gfx9("gfx906", 90006, 0x2f) },
        Chip::cdna("gfx908", 90008, 0x30),
        Chip::gfx9("gfx909", 90009, 0x31),
        Chip { packed_work_item_ids: true, max_vgprs: 512, ..Chip::cdna("gfx90a", 90010, 0x3f) },
        Chip::gfx9("gfx90c", 90012, 0x32),
        Chip { takes_end_of_pipe_buffer: false, ..Chip::gfx9_4("gfx942", 90402, 0x4c) },
        Chip { max_lds_per_group: 160 << 10, ..Chip::gfx9_4("gfx950", 90500, 0x4f) },
        Chip::gfx10_1("gfx1010", 100100, 0x33),
        Chip::gfx10_1("gfx1011", 100101, 0x34),
        Chip::gfx10_1("gfx1012", 100102, 0x35),
        Chip { has_user_sdma: false, ..Chip::gfx10_1("gfx1013", 100103, 0x42) },
        Chip::gfx10_3("gfx1030", 100300, 0x36),
        Chip::gfx10_3("gfx1031", 100301, 0x37),
        Chip::gfx10_3("gfx1032", 100302, 0x38),
        Chip::gfx10_3("gfx1033", 100303, 0x39),
        Chip::gfx10_3("gfx1034", 100304, 0x3e),
        Chip::gfx10_3("gfx1035", 100305, 0x3d),
        Chip::gfx10_3("gfx1036", 100306, 0x45),
        Chip::gfx11_0("gfx1100", 110000, 0x41).with_more_vgprs(),
        Chip::gfx11_0("gfx1101", 110001, 0x46).with_more_vgprs(),
        Chip::gfx11_0("gfx1102", 110002, 0x47),
        Chip::gfx11_0("gfx1103", 110003, 0x44),
        Chip::gfx11("gfx1150", 110500, 0x43),
        Chip::gfx11("gfx1151", 110501, 0x4a).with_more_vgprs(),
        Chip::gfx11("gfx1152", 110502, 0x55),
        Chip::gfx11("gfx1153", 110503, 0x58),
        Chip::gfx12("gfx1200", 120000, 0x48),
        Chip::gfx12("gfx1201", 120001, 0x4e),
    ];

    /// The chip called `name`, such as `gfx1100`.
    pub fn by_name(name: &str) -> Option<&'static Chip> {
        Self::ALL.iter().find(|chip| chip.name == name)
    }

    /// The chip with KFD's `gfx_target_version`.
    pub fn by_version(version: u32) -> Option<&'static Chip> {
        Self::ALL.iter().find(|chip| chip.version == version)
    }

    /// The chip with an ELF machine number. A generic family's number names no chip.
    pub fn by_elf_mach(elf_mach: u8) -> Option<&'static Chip> {
        Self::ALL.iter().find(|chip| chip.elf_mach == elf_mach)
    }

    /// Whether the chip has instructions for dot products of bytes.
    pub const fn has_dot_products(&self) -> bool {
        matches!(self.version, 90006 | 90008 | 90010 | 90402 | 90500 | 100101 | 100102 | 100300..)
    }

    /// The target whose code runs here and on the most other chips: its generic family's, or else its own.
    pub fn portable_target(&self) -> &'static str {
        self.generic.map_or(self.name, |family| family.name)
    }

    /// The width of the shader clock's counter that `__builtin_readcyclecounter` reads.
    pub const fn cycle_counter_bits(&self) -> u32 {
        if matches!(self.generation, Generation::Gfx11) { 20 } else { 64 }
    }

    const fn gfx9(name: &'static str, version: u32, elf_mach: u8) -> Chip {
        Chip {
            name,
            version,
            generation: Generation::Gfx9,
            elf_mach,
            generic: family("gfx9-generic", 0x51),
            supports_xnack: true,
            supports_sramecc: false,
            default_wave_size: 64,
            vgpr_bytes_per_cu: 0x4_0000,
            max_vgprs: 256,
            max_lds_per_group: 64 << 10,
            privileged_waves: false,
            architected_flat_scratch: false,
            packed_work_item_ids: false,
            has_images: true,
            has_user_sdma: true,
            takes_end_of_pipe_buffer: true,
            max_groups_in_y_and_z: u32::MAX,
        }
    }

    const fn cdna(name: &'static str, version: u32, elf_mach: u8) -> Chip {
        Chip {
            generic: None,
            supports_sramecc: true,
            vgpr_bytes_per_cu: 0x8_0000,
            ..Chip::gfx9(name, version, elf_mach)
        }
    }

    const fn gfx9_4(name: &'static str, version: u32, elf_mach: u8) -> Chip {
        Chip {
            generic: family("gfx9-4-generic", 0x5f),
            architected_flat_scratch: true,
            packed_work_item_ids: true,
            has_images: false,
            max_vgprs: 512,
            ..Chip::cdna(name, version, elf_mach)
        }
    }

    const fn gfx10_1(name: &'static str, version: u32, elf_mach: u8) -> Chip {
        Chip {
            generation: Generation::Gfx10_1,
            generic: family("gfx10-1-generic", 0x52),
            default_wave_size: 32,
            ..Chip::gfx9(name, version, elf_mach)
        }
    }

    const fn gfx10_3(name: &'static str, version: u32, elf_mach: u8) -> Chip {
        Chip {
            generation: Generation::Gfx10_3,
            generic: family("gfx10-3-generic", 0x53),
            supports_xnack: false,
            ..Chip::gfx10_1(name, version, elf_mach)
        }
    }

    const fn gfx11(name: &'static str, version: u32, elf_mach: u8) -> Chip {
        Chip {
            generation: Generation::Gfx11,
            generic: family("gfx11-generic", 0x54),
            architected_flat_scratch: true,
            packed_work_item_ids: true,
            ..Chip::gfx10_3(name, version, elf_mach)
        }
    }

    const fn gfx11_0(name: &'static str, version: u32, elf_mach: u8) -> Chip {
        Chip { privileged_waves: true, ..Chip::gfx11(name, version, elf_mach) }
    }

    const fn gfx12(name: &'static str, version: u32, elf_mach: u8) -> Chip {
        Chip {
            generation: Generation::Gfx12,
            generic: family("gfx12-generic", 0x59),
            // Both ids share one register.
            max_groups_in_y_and_z: u16::MAX as u32,
            ..Chip::gfx11(name, version, elf_mach).with_more_vgprs()
        }
    }

    const fn with_more_vgprs(self) -> Chip {
        Chip { vgpr_bytes_per_cu: 0x6_0000, ..self }
    }
}

const fn family(name: &'static str, elf_mach: u8) -> Option<GenericFamily> {
    Some(GenericFamily { name, elf_mach, min_version: 1 })
}

impl GenericFamily {
    /// The family with an ELF machine number.
    pub fn by_elf_mach(elf_mach: u8) -> Option<GenericFamily> {
        Chip::ALL.iter().filter_map(|chip| chip.generic).find(|family| family.elf_mach == elf_mach)
    }
}

impl fmt::Display for Chip {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name)
    }
}
