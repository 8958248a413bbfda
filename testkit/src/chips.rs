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

/// The chips on which to repeat a test beyond its usual ones: those in `BARECL_CHIPS`, separated by commas.
pub fn swept_chips() -> impl Iterator<Item = &'static str> {
    static CHIPS: LazyLock<String> = LazyLock::new(|| env::var("BARECL_CHIPS").unwrap_or_default());
    CHIPS.split_terminator(',')
}
