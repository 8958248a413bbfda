//! A checked code object, and the image that it loads as.

use alloc::borrow::Cow;
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::fmt;
use core::ops::{Range, RangeInclusive};

use crate::contents::Symbols;
use crate::elf::{self, Elf, Relocation, Segment};
use crate::index::Index;
use crate::metadata::Metadata;
use crate::{CodeTarget, Contents, Error, Kernel, KernelDescriptor, KernelProblem, Target, bundle, check};

pub(crate) const VERSIONS: RangeInclusive<u32> = 4..=6;

/// Machine code and data for one target.
#[derive(Clone)]
pub struct CodeObject<'a> {
    file: Cow<'a, [u8]>,
    parsed: Parsed,
}

#[derive(Clone)]
struct Parsed {
    version: u32,
    target: CodeTarget,
    segments: Vec<Segment>,
    relocations: Vec<Relocation>,
    image_size: u64,
    image_align: u64,
    contents: Arc<Contents>,
}

impl<'a> CodeObject<'a> {
    /// The code in `file` that best suits `device`. The file is a code object or an offload bundle.
    pub fn select(file: &'a [u8], device: Target) -> Result<Self, Error> {
        let file = bundle::expand(file)?;
        Self::parse_part(&file, bundle::best_entry(&file, device)?)
    }

    /// A lone code object, whatever its target.
    pub fn parse(file: &'a [u8]) -> Result<Self, Error> {
        Self::parse_part(&Cow::Borrowed(file), 0..file.len())
    }

    /// Each entry of a bundle but the host's, or the lone code object in `file`.
    pub fn parse_all(file: &'a [u8]) -> Result<Vec<Result<Self, Error>>, Error> {
        let file = bundle::expand(file)?;
        Ok(bundle::entries(&file)?.into_iter().map(|entry| Self::parse_part(&file, entry.range)).collect())
    }

    fn parse_part(file: &Cow<'a, [u8]>, part: Range<usize>) -> Result<Self, Error> {
        let file = match file {
            Cow::Borrowed(file) => Cow::Borrowed(&file[part]),
            Cow::Owned(file) => Cow::Owned(file[part].to_vec()),
        };
        Ok(Self { parsed: Parsed::new(&file)?, file })
    }

    /// The ELF file, without the bundle that it came in.
    pub fn bytes(&self) -> &[u8] {
        &self.file
    }

    /// The code-object version: 4, 5 or 6.
    pub fn version(&self) -> u32 {
        self.parsed.version
    }

    /// What the code was built for.
    pub fn target(&self) -> CodeTarget {
        self.parsed.target
    }

    /// The kernels, variables and `printf` formats.
    pub fn contents(&self) -> &Contents {
        &self.parsed.contents
    }

    /// The contents, to keep after the file is gone.
    pub fn shared_contents(&self) -> Arc<Contents> {
        self.parsed.contents.clone()
    }

    /// Bytes of GPU memory that the image needs. They cover what each descriptor asks to be prefetched.
    pub fn image_size(&self) -> usize {
        self.parsed.image_size as usize
    }

    /// The alignment of the image's GPU address: a power of two, and at least 4096.
    pub fn image_align(&self) -> u64 {
        self.parsed.image_align
    }

    /// Writes what must be in GPU memory at `base` to the first [`Self::image_size`] bytes of `image`.
    /// It writes all of them and reads none, so `image` may be write-combined memory.
    pub fn write_image(&self, base: u64, image: &mut [u8]) -> Result<(), Error> {
        if !base.is_multiple_of(self.image_align()) || base.checked_add(self.parsed.image_size).is_none() {
            return Err(Error::BadBase(base));
        }
        let image = image.get_mut(..self.image_size()).ok_or(Error::BufferTooSmall(self.image_size()))?;
        let mut written = 0;
        for segment in &self.parsed.segments {
            image[written..segment.offset].fill(0);
            written = segment.offset + segment.file_range.len();
            image[segment.offset..written].copy_from_slice(&self.file[segment.file_range.clone()]);
        }
        image[written..].fill(0);
        self.parsed.relocations.iter().for_each(|relocation| relocation.apply(base, image));
        Ok(())
    }
}

impl fmt::Debug for CodeObject<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kernels = self.contents().kernels().len();
        write!(f, "CodeObject(version {}, {}, {kernels} kernels)", self.version(), self.target())
    }
}

impl Parsed {
    fn new(file: &[u8]) -> Result<Self, Error> {
        let (version, target) = elf::identify(file)?;
        if !VERSIONS.contains(&version) {
            return Err(Error::UnsupportedVersion(version));
        }
        let chip = target.oldest_chip().ok_or(Error::UnknownProcessor(target.elf_mach))?;
        let elf = Elf::parse(file)?;
        let symbols = Symbols::new(elf.data_symbols()?);
        let relocations = elf.relocations()?;
        let mut metadata = Metadata::default();
        if elf.for_each_metadata_note(|note| metadata.read_note(note))? == 0 {
            return Err(Error::Damaged("it has no metadata note"));
        }

        let mut image_size = elf.image_size;
        for (kernel, name) in metadata.kernels.iter_mut().zip(metadata.descriptor_symbols) {
            check::attach_descriptor(kernel, symbols.find(name), &elf, chip)
                .map_err(|problem| Error::Kernel { name: kernel.name.clone(), problem })?;
            let entry = kernel.descriptor.entry(kernel.descriptor_offset);
            image_size = image_size.max(entry + u64::from(kernel.descriptor.prefetch_bytes(chip.generation)));
        }
        if let Some(kernel) = relocated_descriptor(&metadata.kernels, &relocations) {
            return Err(Error::Kernel {
                name: kernel.name.clone(),
                problem: KernelProblem::RelocatedDescriptor,
            });
        }
        let contents = Arc::new(Contents::new(metadata.kernels, symbols, metadata.printf_formats));
        let Elf { segments, image_align, .. } = elf;
        Ok(Self { version, target, segments, relocations, image_size, image_align, contents })
    }
}

fn relocated_descriptor<'k>(kernels: &'k [Kernel], relocations: &[Relocation]) -> Option<&'k Kernel> {
    if relocations.is_empty() {
        return None;
    }
    let by_end = Index::by_number(
        kernels.iter().map(|kernel| kernel.descriptor_offset + size_of::<KernelDescriptor>() as u64),
    );
    let overlapped = |relocation: &Relocation| {
        let end = (relocation.offset + relocation.len()) as u64;
        by_end.first_from(relocation.offset as u64 + 1).filter(|&at| kernels[at].descriptor_offset < end)
    };
    relocations.iter().find_map(overlapped).map(|at| &kernels[at])
}
