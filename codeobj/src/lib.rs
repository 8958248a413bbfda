//! A reader for AMDGPU code objects (versions 4 to 6) and clang offload bundles.
//!
//! Bytes go in, at any alignment, and facts come out. Nothing here touches a device.
//!
//! ```
//! use codeobj::{CodeObject, Target};
//!
//! # let source = "kernel void clear(global int *p) { *p = 0; }";
//! # let file = testkit::DeviceCode::opencl(source).build_bundle(&["gfx90a", "gfx11-generic"]);
//! let chip = gfx_chip::Chip::by_name("gfx1100").unwrap();
//! let object = CodeObject::select(&file, Target { chip, xnack: false, sramecc: false })?;
//!
//! let gpu_address = 0x7f00_0000_0000;
//! let mut image = vec![0; object.image_size()];
//! object.write_image(gpu_address, &mut image)?;
//!
//! let clear = object.contents().kernel("clear").unwrap();
//! let kernel_object = gpu_address + clear.descriptor_offset;
//! assert_eq!((kernel_object % 64, clear.arguments.len()), (0, 1));
//! # Ok::<(), codeobj::Error>(())
//! ```
//!
//! A file that parses has been checked for what would hurt a GPU: see [`KernelProblem`]. The machine code
//! itself is not checked. Time and memory grow with the file's size, up to the [`limits`].

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;
#[cfg(feature = "std")]
extern crate std;

mod bundle;
mod check;
mod code_object;
#[cfg(feature = "std")]
mod compressed;
mod contents;
mod descriptor;
mod elf;
mod error;
mod index;
mod kernel;
mod metadata;
mod msgpack;
mod target;

pub use code_object::CodeObject;
pub use contents::{Contents, PrintfFormat, Symbol};
pub use descriptor::{CodeProperties, KernargPreload, KernelDescriptor, Rsrc1, Rsrc2};
pub use error::{Error, KernelProblem};
pub use kernel::{
    Access, AddressSpace, Argument, ArgumentKind, HiddenArgument, HiddenKind, Kernel, KernelRole,
};
pub use target::{CodeTarget, Feature, Target};

/// Input past these limits is refused.
pub mod limits {
    /// Bytes in a loaded image, zero-filled variables included.
    pub const IMAGE_SIZE: u64 = 1 << 32;
    /// The alignment that an image can ask for.
    pub const IMAGE_ALIGN: u64 = 2 << 20;
    /// Loadable segments in a code object.
    pub const SEGMENTS: u64 = 16;
    /// Bytes of arguments for one kernel, hidden ones included.
    pub const KERNARG_SIZE: u32 = 64 << 10;
    /// The alignment that a kernel's arguments can ask for.
    pub const KERNARG_ALIGN: u32 = 4096;
    /// Entries in an offload bundle.
    pub const BUNDLE_ENTRIES: u64 = 1024;

    /// Bytes that a compressed bundle of `compressed` bytes can expand to: 1024 times its size, but at
    /// least 64 MiB and at most 2 GiB.
    pub fn decompressed_size(compressed: usize) -> u64 {
        (compressed as u64).saturating_mul(1024).clamp(64 << 20, 2 << 30)
    }
}
