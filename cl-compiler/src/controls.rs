//! The values of OCKL's five controls, and of one for device enqueue.

use gfx_chip::Chip;

use crate::options::{CompileOptions, UNSAFE_MATH};

/// Each control's macro in `controls.cl`, and the options that turn it on.
const SWITCHES: &[(&str, &[&str])] = &[
    ("FINITE_ONLY", &["-cl-finite-math-only", "-cl-fast-relaxed-math"]),
    ("UNSAFE_MATH", UNSAFE_MATH),
    ("FLUSH_TO_ZERO", &["-cl-denorms-are-zero"]),
    ("ROUNDED_SQRT", &["-cl-fp32-correctly-rounded-divide-sqrt"]),
    ("DEBUG_INFO", &["-g"]),
];

/// Clang's options that define them.
pub(crate) fn definitions(target: &str, options: &CompileOptions) -> impl Iterator<Item = String> {
    let switch = |(name, causes): &(&str, &[&str])| format!("-D{name}={}", u8::from(options.has_any(causes)));
    SWITCHES.iter().map(switch).chain([format!("-DISA_VERSION={}", isa_version(target))])
}

/// Major × 1000 + minor × 100 + step. An unknown target has 0.
fn isa_version(target: &str) -> u32 {
    chip_of(target).map_or(0, |chip| chip.version / 10_000 * 1000 + chip.version % 10_000)
}

/// The chip of a target id, or the first of its family.
pub(crate) fn chip_of(target: &str) -> Option<&'static Chip> {
    let name = target.split(':').next().unwrap_or_default();
    Chip::ALL.iter().find(|chip| chip.name == name || chip.generic.is_some_and(|family| family.name == name))
}
