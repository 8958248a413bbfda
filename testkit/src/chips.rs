//! The chips that tests build for and run on.

use std::env;
use std::sync::LazyLock;

/// The fewest targets whose code runs on every chip.
pub const TARGETS: [&str; 8] = [
    "gfx9-generic",
    "gfx908",
    "gfx90a",
    "gfx9-4-generic",
    "gfx10-1-generic",
    "gfx10-3-generic",
    "gfx11-generic",
    "gfx12-generic",
];

/// One chip for each way of encoding instructions and starting waves.
pub const ONE_OF_EACH_KIND: [&str; 7] =
    ["gfx900", "gfx90a", "gfx942", "gfx1010", "gfx1030", "gfx1100", "gfx1201"];

/// The chips on which to repeat a test beyond its usual ones: those that `BARECL_SOFTGPU` names.
pub fn swept_chips() -> impl Iterator<Item = &'static str> {
    static GPUS: LazyLock<String> = LazyLock::new(|| env::var("BARECL_SOFTGPU").unwrap_or_default());
    GPUS.split_terminator(',').filter_map(|gpu| gpu.split('+').next())
}

/// The swept chips, or else [`ONE_OF_EACH_KIND`].
pub fn each_kind() -> Vec<&'static str> {
    let swept = Vec::from_iter(swept_chips());
    if swept.is_empty() { ONE_OF_EACH_KIND.into() } else { swept }
}

/// The chip for a test that needs no particular one: the first that is swept, or else gfx1100.
pub fn usual_chip() -> &'static str {
    swept_chips().next().unwrap_or("gfx1100")
}

/// Machines for the software GPU. In a sweep, the [`usual_chip`] replaces the first chip of each.
pub fn profiles(machines: &[&str]) -> Vec<String> {
    let retarget = |machine: &&str| {
        let (own, rest) = machine.split_at(machine.find(['+', ',']).unwrap_or(machine.len()));
        format!("{}{rest}", swept_chips().next().unwrap_or(own))
    };
    machines.iter().map(retarget).collect()
}
