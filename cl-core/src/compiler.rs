//! What a compiler of OpenCL C must offer, and the binaries that it makes.
//!
//! An executable is a plain code object or offload bundle. Objects and libraries are LLVM bitcode in this
//! container, whose integers are little-endian and 32 bits wide:
//!
//! | Field | Content |
//! |---|---|
//! | magic | the 8 bytes `BareCLbc` |
//! | version | 1 |
//! | checksum | the CRC-32 (IEEE) of all that follows |
//! | kind | 1 for an object, 2 for a library |
//! | target | a length, then a target id such as `gfx90a:sramecc+:xnack-` |
//! | modules | up to the end: a length, then that much bitcode. An object has one. |

use alloc::string::{String, ToString};
use alloc::vec::Vec;

use codeobj::{CodeObject, Target};

const MAGIC: &[u8] = b"BareCLbc";
const VERSION: u32 = 1;
const OBJECT: u32 = 1;
const LIBRARY: u32 = 2;

/// Turns OpenCL C into binaries. Options are those of `clBuildProgram` and its kin, in one string.
pub trait Compiler: Send + Sync {
    /// Whether the tools that it needs are installed.
    fn is_available(&self) -> bool;

    /// Compiles and links `source` into an executable.
    fn build(&self, target: Target, source: &[u8], options: &str) -> Result<Built, BuildError>;

    /// Compiles `source` into an object. It can include each of `headers` by its name.
    fn compile(
        &self,
        target: Target,
        source: &[u8],
        headers: &[(&str, &[u8])],
        options: &str,
    ) -> Result<Built, BuildError>;

    /// Links objects and libraries into an executable, or with `-create-library` into a library.
    fn link(&self, target: Target, inputs: &[&[u8]], options: &str) -> Result<Built, BuildError>;
}

/// What a [`Compiler`] made.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Built {
    /// An executable, an object or a library.
    pub binary: Vec<u8>,
    /// The compiler's warnings.
    pub log: String,
}

/// Why a [`Compiler`] made nothing. The message serves as the build log.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BuildError {
    /// An option is unknown or malformed.
    #[error("invalid build options: {0}")]
    InvalidOptions(String),
    /// There is no compiler. The text says what to install.
    #[error("no OpenCL C compiler: {0}")]
    NoCompiler(String),
    /// The program did not compile or link.
    #[error("{log}")]
    Failed {
        /// What the tools said.
        log: String,
    },
}

/// What a program's binary is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinaryKind {
    /// A code object or a bundle, ready to load.
    Executable,
    /// One compiled source, yet to be linked.
    Object,
    /// Several objects, yet to be linked.
    Library,
}

impl BinaryKind {
    /// The kind of `bytes`, if they are whole and suit `target`.
    pub fn of(bytes: &[u8], target: Target) -> Result<Self, BinaryError> {
        if !bytes.starts_with(MAGIC) {
            CodeObject::select(bytes, target)?;
            return Ok(Self::Executable);
        }
        Ok(if Linkable::parse_for(bytes, target)?.is_library { Self::Library } else { Self::Object })
    }
}

/// Why a binary was refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum BinaryError {
    /// It is no executable for this GPU.
    #[error(transparent)]
    Executable(#[from] codeobj::Error),
    /// It does not start as an object or a library does.
    #[error("not a compiled object or library")]
    NotLinkable,
    /// It was cut short or changed.
    #[error("the compiled object or library is damaged")]
    Damaged,
    /// Another release of BareCL made it.
    #[error("the compiled object or library has format {0}, and only {VERSION} is known; compile it again")]
    Version(u32),
    /// It was compiled for another GPU.
    #[error("the compiled object or library is for {holds}, not for {device}")]
    WrongTarget {
        /// The target that it names.
        holds: String,
        /// The target that was asked for.
        device: Target,
    },
}

/// An object or a library.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Linkable<'a> {
    /// Whether it was made with `-create-library`.
    pub is_library: bool,
    /// The target id that it was compiled for.
    pub target: &'a str,
    /// Its LLVM bitcode.
    pub modules: Vec<&'a [u8]>,
}

impl<'a> Linkable<'a> {
    /// Reads a container, whatever its target.
    pub fn parse(bytes: &'a [u8]) -> Result<Self, BinaryError> {
        let mut rest = bytes.strip_prefix(MAGIC).ok_or(BinaryError::NotLinkable)?;
        match take_word(&mut rest).ok_or(BinaryError::Damaged)? {
            VERSION => Self::parse_checked(rest).ok_or(BinaryError::Damaged),
            other => Err(BinaryError::Version(other)),
        }
    }

    /// Reads a container that must be for `device`.
    pub fn parse_for(bytes: &'a [u8], device: Target) -> Result<Self, BinaryError> {
        let linkable = Self::parse(bytes)?;
        if linkable.target != device.to_string() {
            return Err(BinaryError::WrongTarget { holds: linkable.target.into(), device });
        }
        Ok(linkable)
    }

    fn parse_checked(mut rest: &'a [u8]) -> Option<Self> {
        take_word(&mut rest).filter(|&checksum| checksum == crc32fast::hash(rest))?;
        let kind = take_word(&mut rest)?;
        let target = str::from_utf8(take_field(&mut rest)?).ok()?;
        let mut modules = Vec::new();
        while !rest.is_empty() {
            modules.push(take_field(&mut rest)?);
        }
        let is_library = kind == LIBRARY;
        (is_library || kind == OBJECT && modules.len() == 1).then_some(Self { is_library, target, modules })
    }

    /// The container's bytes.
    ///
    /// # Panics
    ///
    /// If a module has 4 GiB or more.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut body = Vec::from(if self.is_library { LIBRARY } else { OBJECT }.to_le_bytes());
        for field in [self.target.as_bytes()].iter().chain(&self.modules) {
            body.extend(u32::try_from(field.len()).expect("a module is under 4 GiB").to_le_bytes());
            body.extend_from_slice(field);
        }
        [MAGIC, &VERSION.to_le_bytes(), &crc32fast::hash(&body).to_le_bytes(), &body].concat()
    }
}

fn take_word(bytes: &mut &[u8]) -> Option<u32> {
    Some(u32::from_le_bytes(bytes.split_off(..4)?.try_into().ok()?))
}

fn take_field<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = take_word(bytes)? as usize;
    bytes.split_off(..length)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn target(name: &str) -> Target {
        Target { chip: gfx_chip::Chip::by_name(name).unwrap(), xnack: false, sramecc: false }
    }

    fn library() -> Linkable<'static> {
        Linkable { is_library: true, target: "gfx1100", modules: alloc::vec![b"first", b"second"] }
    }

    #[test]
    fn a_container_is_read_back_on_its_own_target_only() {
        let bytes = library().to_bytes();
        assert_eq!(Linkable::parse(&bytes), Ok(library()));
        assert_eq!(BinaryKind::of(&bytes, target("gfx1100")), Ok(BinaryKind::Library));
        assert!(matches!(BinaryKind::of(&bytes, target("gfx1101")), Err(BinaryError::WrongTarget { .. })));
    }

    #[test]
    fn every_cut_and_every_flipped_bit_is_noticed() {
        let bytes = library().to_bytes();
        for bit in 0..bytes.len() * 8 {
            let mut changed = bytes.clone();
            changed[bit / 8] ^= 1 << (bit % 8);
            assert!(BinaryKind::of(&changed, target("gfx1100")).is_err());
            assert!(BinaryKind::of(&bytes[..bit / 8], target("gfx1100")).is_err());
        }
    }
}
