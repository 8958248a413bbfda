//! Which code runs on which device. The hardware checks none of this.

use core::fmt;

use gfx_chip::{Chip, GenericFamily};

/// A device, as far as choosing code goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    /// The chip.
    pub chip: &'static Chip,
    /// Whether the process runs with XNACK on. Ignored if the chip lacks it.
    pub xnack: bool,
    /// Whether SRAM ECC is on. Ignored if the chip lacks it.
    pub sramecc: bool,
}

/// What code needs of a device's XNACK or SRAM ECC setting.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Feature {
    /// It runs either way, or the chip has no such setting.
    Any,
    /// It must be off.
    Off,
    /// It must be on.
    On,
}

/// What a code object was built for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CodeTarget {
    /// The ELF machine number of a chip or of a generic family.
    pub elf_mach: u8,
    /// The version of generic code; 0 otherwise.
    pub generic_version: u8,
    /// The XNACK setting that the code needs.
    pub xnack: Feature,
    /// The SRAM ECC setting that the code needs.
    pub sramecc: Feature,
}

impl Target {
    fn features(self) -> [Feature; 2] {
        let feature = |supported, on| match (supported, on) {
            (false, _) => Feature::Any,
            (true, false) => Feature::Off,
            (true, true) => Feature::On,
        };
        [feature(self.chip.supports_sramecc, self.sramecc), feature(self.chip.supports_xnack, self.xnack)]
    }
}

impl CodeTarget {
    pub(crate) fn from_elf_flags(flags: u32) -> Self {
        let feature = |shift: u32| match flags >> shift & 3 {
            2 => Feature::Off,
            3 => Feature::On,
            _ => Feature::Any,
        };
        let [elf_mach, _, _, generic_version] = flags.to_le_bytes();
        Self { elf_mach, generic_version, xnack: feature(8), sramecc: feature(10) }
    }

    /// Whether this code can be loaded on `device`.
    pub fn runs_on(&self, device: Target) -> bool {
        self.fit(device).is_some()
    }

    /// How well the code suits `device`, if it runs there. More is better: the exact chip before its
    /// family, then the code that was tuned for more of the settings, then the newer generic version.
    pub(crate) fn fit(&self, device: Target) -> Option<impl Ord + Copy + use<>> {
        let exact = self.elf_mach == device.chip.elf_mach;
        let generic = device.chip.generic.is_some_and(|family| {
            family.elf_mach == self.elf_mach && self.generic_version >= family.min_version
        });
        let mut settings = 0_u8;
        for (needed, actual) in [self.sramecc, self.xnack].into_iter().zip(device.features()) {
            match needed {
                Feature::Any => {}
                _ if needed == actual => settings += 1,
                _ => return None,
            }
        }
        (exact || generic).then_some((exact, settings, self.generic_version))
    }

    /// The chip, or for generic code the family's oldest, which has the family's limits.
    pub(crate) fn oldest_chip(&self) -> Option<&'static Chip> {
        Chip::ALL.iter().find(|chip| {
            chip.elf_mach == self.elf_mach
                || chip.generic.is_some_and(|family| family.elf_mach == self.elf_mach)
        })
    }
}

fn write_features(f: &mut fmt::Formatter<'_>, features: [Feature; 2]) -> fmt::Result {
    ["sramecc", "xnack"].into_iter().zip(features).try_for_each(|(name, feature)| match feature {
        Feature::Any => Ok(()),
        Feature::Off => write!(f, ":{name}-"),
        Feature::On => write!(f, ":{name}+"),
    })
}

/// The target id that clang takes, such as `gfx90a:sramecc+:xnack-`.
impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.chip.name)?;
        write_features(f, self.features())
    }
}

/// The target id that clang was given, such as `gfx9-generic:xnack+`.
impl fmt::Display for CodeTarget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (Chip::by_elf_mach(self.elf_mach), GenericFamily::by_elf_mach(self.elf_mach)) {
            (Some(chip), _) => f.write_str(chip.name)?,
            (_, Some(family)) if self.generic_version == 0 => write!(f, "{} (version 0)", family.name)?,
            (_, Some(family)) => f.write_str(family.name)?,
            _ => write!(f, "unsupported processor {:#04x}", self.elf_mach)?,
        }
        write_features(f, [self.sramecc, self.xnack])
    }
}
