//! Why a file cannot be loaded.

use alloc::string::String;

use crate::{Target, limits};

/// Why a file cannot be loaded.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The file is of some other kind.
    #[error("not an AMDGPU HSA code object or a clang offload bundle")]
    NotACodeObject,
    /// The file is an object that has not been through the linker.
    #[error("the code object is not linked; build it without -c, or link it with `ld.lld -shared`")]
    NotLinked,
    /// The code object has this version.
    #[error("code object version {0} is not supported; build with -mcode-object-version=4, 5 or 6")]
    UnsupportedVersion(u32),
    /// The ELF flags hold this machine number, which is not in the chip table.
    #[error("the code object is for an unsupported processor (ELF machine number {0:#04x})")]
    UnknownProcessor(u8),
    /// No code in the file runs on the device.
    #[error("the file holds code for {holds}, but the device is {device}")]
    WrongTarget {
        /// The targets in the file, as a list to read.
        holds: String,
        /// The device that was asked for.
        device: Target,
    },
    /// The file's structure contradicts itself in the way described.
    #[error("damaged code object: {0}")]
    Damaged(&'static str),
    /// The metadata is not what the format requires.
    #[error("damaged code object: at byte {offset} of the metadata, expected {expected}")]
    Metadata {
        /// Where reading stopped, from the start of the note's data.
        offset: usize,
        /// What should have been there.
        expected: &'static str,
    },
    /// The metadata has an argument of this kind, which nobody here can fill in.
    #[error("a kernel has an argument of the unknown kind `{0}`")]
    UnknownArgumentKind(String),
    /// A kernel cannot be launched safely.
    #[error("damaged code object: kernel `{name}`: {problem}")]
    Kernel {
        /// The kernel's name.
        name: String,
        /// What is wrong with it.
        problem: KernelProblem,
    },
    /// The code refers to this symbol, and the file does not define it.
    #[error("the code object uses `{0}` but does not define it")]
    UndefinedSymbol(String),
    /// A dynamic relocation has this type.
    #[error("the code object has a dynamic relocation of the unsupported type {0}")]
    UnsupportedRelocation(u32),
    /// One of the [`limits`] is exceeded.
    #[error("{what} is {found}, over the limit of {limit}")]
    TooLarge {
        /// What was measured.
        what: &'static str,
        /// Its value in the file.
        found: u64,
        /// The most that is accepted.
        limit: u64,
    },
    /// The bundle is compressed, and this build cannot expand it.
    #[error("the offload bundle is compressed, which needs the `std` feature")]
    CompressionNeedsStd,
    /// The bundle is compressed in a way that is not known.
    #[error("the offload bundle has an unsupported compression (header version {version}, method {method})")]
    UnsupportedCompression {
        /// The header's version; 1 to 3 are known.
        version: u16,
        /// The method; 0 is zlib and 1 is zstd.
        method: u16,
    },
    /// The image cannot go at this GPU address.
    #[error("the image cannot be loaded at {0:#x}: the address is misaligned or too high")]
    BadBase(u64),
    /// The buffer for the image has fewer bytes than this.
    #[error("the buffer is smaller than the image's {0} bytes")]
    BufferTooSmall(usize),
}

impl Error {
    pub(crate) fn check_limit(what: &'static str, found: u64, limit: u64) -> Result<(), Error> {
        if found > limit { Err(Error::TooLarge { what, found, limit }) } else { Ok(()) }
    }
}

/// What is checked of each kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum KernelProblem {
    /// The metadata names a descriptor that is not in the file.
    #[error("its descriptor is missing")]
    NoDescriptor,
    /// The descriptor's address is not a multiple of 64.
    #[error("its descriptor is not aligned to 64 bytes")]
    MisalignedDescriptor,
    /// Loading would change the descriptor after it was checked.
    #[error("a relocation overwrites its descriptor")]
    RelocatedDescriptor,
    /// The entry's address is not a multiple of 256.
    #[error("its entry point is not aligned to 256 bytes")]
    MisalignedEntry,
    /// The entry is not in an executable segment.
    #[error("its entry point is outside the executable code")]
    EntryOutsideText,
    /// The metadata and the descriptor give different values.
    #[error("its {what} is {metadata} in the metadata but {descriptor} in the descriptor")]
    Disagreement {
        /// The quantity.
        what: &'static str,
        /// The metadata's value.
        metadata: u32,
        /// The descriptor's value.
        descriptor: u32,
    },
    /// The descriptor asks for this, which the chip does not have or the ABI forbids.
    #[error("its descriptor asks for {0}")]
    Impossible(&'static str),
    /// The largest or the required work-group size is out of range.
    #[error("its work-group size is 0, over 1024, or over its own maximum")]
    WorkGroupSize,
    /// The size or the alignment of the arguments is out of range.
    #[error(
        "its arguments take over {} bytes, or their alignment is not a power of two up to {}",
        limits::KERNARG_SIZE,
        limits::KERNARG_ALIGN
    )]
    KernargSegment,
    /// The argument at this offset is not after the one before it, or not inside the segment.
    #[error("the argument at offset {0} overlaps another or lies outside the kernarg segment")]
    ArgumentPlace(u32),
    /// The argument at this offset does not suit its kind.
    #[error("the argument at offset {0} has the wrong size or alignment for its kind")]
    ArgumentShape(u32),
}
