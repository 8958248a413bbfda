//! The buffer that a launch's timed regions fill: a [`Header`], and a [`Pass`] each time that a wave leaves one.

use zerocopy::{FromBytes, Immutable, IntoBytes};

/// What a kernel includes for the marks.
pub const HEADER_NAME: &str = "barecl/regions.h";
/// Its text.
pub const HEADER: &str = include_str!("../device/regions.h");
/// The macro that turns the marks on.
pub const SWITCH: &str = "BARECL_REGIONS";
/// A program whose kernels fill this buffer has a symbol of this name.
pub const MARKER: &str = "__barecl_regions_1";

/// The start of the buffer.
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Header {
    /// How many passes there were, with those that found no room.
    pub tried: u64,
    /// How many fit.
    pub room: u64,
}

/// One wave's way through a region.
#[derive(Clone, Copy, Debug, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Pass {
    /// The address of the region's name, in the program's image.
    pub name: u64,
    /// How far the steady counter went.
    pub ticks: u64,
    /// How far the cycle counter went. Only as many bits count as it has.
    pub cycles: u64,
}
