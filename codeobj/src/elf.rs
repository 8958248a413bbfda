//! The ELF side of a code object: header, segments, notes, symbols and relocations.

use alloc::string::String;
use alloc::vec::Vec;
use core::ops::Range;

use object::LittleEndian as LE;
use object::elf::{self, FileHeader64, ProgramHeader64, Rela64};
use object::read::elf::{FileHeader, ProgramHeader, Rela, SectionHeader, SectionTable, Sym, SymbolTable};

use crate::{CodeTarget, Error, Symbol, limits};

type Header = FileHeader64<LE>;

const OS_ABI_HSA: u8 = 64;
const NOTE_METADATA: u32 = 32;
const PAGE: u64 = 4096;
const SYMBOLS_CUT_SHORT: &str = "a symbol table is cut short";

/// The bytes of a file that one loadable segment puts in the image.
#[derive(Clone, Debug)]
pub(crate) struct Segment {
    pub offset: usize,
    pub file_range: Range<usize>,
    executable: bool,
}

/// A word of the image that is known only once the image has an address.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Relocation {
    pub offset: usize,
    /// The bytes of the 64-bit result that are stored.
    part: (u8, u8),
    value: u64,
    adds_base: bool,
}

impl Relocation {
    pub fn len(&self) -> usize {
        usize::from(self.part.1 - self.part.0)
    }

    pub fn apply(&self, base: u64, image: &mut [u8]) {
        let value = self.value.wrapping_add(if self.adds_base { base } else { 0 }).to_le_bytes();
        image[self.offset..][..self.len()].copy_from_slice(&value[self.part.0.into()..self.part.1.into()]);
    }
}

/// Counts the bytes that a file's tables refer to. A file could name the same bytes again and again, to
/// make the work grow with the square of its size.
pub(crate) struct Budget(pub usize);

impl Budget {
    pub fn spend<'a, T>(&mut self, items: &'a [T]) -> Result<&'a [T], Error> {
        self.0 = self.0.checked_sub(size_of_val(items)).ok_or(Error::Damaged("parts of the file overlap"))?;
        Ok(items)
    }
}

/// The code-object version and target in an ELF header. The version may be one that is not supported.
pub(crate) fn identify(file: &[u8]) -> Result<(u32, CodeTarget), Error> {
    let header = header(file)?;
    // The ABI version of code object version 2 is 0.
    Ok((u32::from(header.e_ident.abi_version) + 2, CodeTarget::from_elf_flags(header.e_flags(LE).0)))
}

fn header(file: &[u8]) -> Result<&Header, Error> {
    if file.starts_with(&elf::ELFMAG) && file.len() < size_of::<Header>() {
        return Err(Error::Damaged("the ELF header is cut short"));
    }
    let is_ours = |header: &&Header| {
        header.is_little_endian()
            && header.e_machine(LE) == elf::EM_AMDGPU
            && header.e_ident.os_abi.0 == OS_ABI_HSA
    };
    Header::parse(file).ok().filter(is_ours).ok_or(Error::NotACodeObject)
}

/// A linked code object whose segments have been checked. The image starts at ELF address 0.
pub(crate) struct Elf<'a> {
    file: &'a [u8],
    program_headers: &'a [ProgramHeader64<LE>],
    sections: SectionTable<'a, Header>,
    dynamic_symbols: SymbolTable<'a, Header>,
    pub segments: Vec<Segment>,
    pub image_size: u64,
    pub image_align: u64,
}

impl<'a> Elf<'a> {
    pub fn parse(file: &'a [u8]) -> Result<Self, Error> {
        let header = header(file)?;
        match header.e_type(LE) {
            elf::ET_DYN => {}
            elf::ET_REL => return Err(Error::NotLinked),
            _ => return Err(Error::NotACodeObject),
        }
        let program_headers =
            header.program_headers(LE, file).map_err(cut("the program headers are cut short"))?;
        let sections = header.sections(LE, file).map_err(cut("the section headers are cut short"))?;
        let dynamic_symbols = sections.symbols(LE, file, elf::SHT_DYNSYM).map_err(cut(SYMBOLS_CUT_SHORT))?;
        let mut elf = Self {
            file,
            program_headers,
            sections,
            dynamic_symbols,
            segments: Vec::new(),
            image_size: 0,
            image_align: PAGE,
        };
        for segment in program_headers.iter().filter(|segment| segment.p_type(LE) == elf::PT_LOAD) {
            elf.add_segment(segment)?;
        }
        // Zero-filled memory takes no room in the file, so its size needs a second witness.
        let section_ends =
            elf.loaded_sections().map(|section| section.sh_addr(LE).saturating_add(section.sh_size(LE)));
        if elf.image_size > section_ends.max().unwrap_or(0).saturating_add(PAGE) {
            return Err(Error::Damaged("the segments are larger than their sections"));
        }
        Ok(elf)
    }

    fn add_segment(&mut self, segment: &ProgramHeader64<LE>) -> Result<(), Error> {
        let (start, size, align) = (segment.p_vaddr(LE), segment.p_memsz(LE), segment.p_align(LE).max(1));
        let bytes = segment.data(LE, self.file).map_err(cut("a segment is cut short"))?;
        Error::check_limit("the number of segments", self.segments.len() as u64 + 1, limits::SEGMENTS)?;
        Error::check_limit("the image's size", start.saturating_add(size), limits::IMAGE_SIZE)?;
        Error::check_limit("the image's alignment", align, limits::IMAGE_ALIGN)?;
        if start < self.image_size || bytes.len() as u64 > size || !align.is_power_of_two() {
            return Err(Error::Damaged("a segment overlaps another, or has an impossible size or alignment"));
        }
        let file_start = if bytes.is_empty() { 0 } else { segment.p_offset(LE) as usize };
        self.segments.push(Segment {
            offset: start as usize,
            file_range: file_start..file_start + bytes.len(),
            executable: segment.p_flags(LE).0 & elf::PF_X.0 != 0,
        });
        (self.image_size, self.image_align) = (start + size, self.image_align.max(align));
        Ok(())
    }

    fn loaded_sections(&self) -> impl Iterator<Item = &'a elf::SectionHeader64<LE>> + use<'a> {
        self.sections.iter().filter(|section| section.sh_flags(LE).0 & elf::SHF_ALLOC.0 != 0)
    }

    /// The file's bytes from `offset` in the image to the end of their segment.
    pub fn loaded_bytes(&self, offset: u64, must_execute: bool) -> Option<&'a [u8]> {
        let offset = usize::try_from(offset).ok()?;
        let segment = self.segments.iter().rfind(|segment| segment.offset <= offset)?;
        let bytes = self.file[segment.file_range.clone()].get(offset - segment.offset..)?;
        (segment.executable || !must_execute).then_some(bytes)
    }

    fn holds(&self, offset: u64, size: u64) -> bool {
        offset.checked_add(size).is_some_and(|end| end <= self.image_size)
    }

    /// Calls `read` with each metadata note, and returns how many there were.
    pub fn for_each_metadata_note(
        &self,
        mut read: impl FnMut(&'a [u8]) -> Result<(), Error>,
    ) -> Result<usize, Error> {
        let damaged = Error::Damaged("a note is cut short");
        let (mut budget, mut count) = (Budget(self.file.len()), 0);
        for segment in self.program_headers {
            let Some(notes) = segment.notes(LE, self.file).map_err(|_| damaged.clone())? else { continue };
            budget.spend(segment.data(LE, self.file).unwrap_or_default())?;
            for note in notes {
                let note = note.map_err(|_| damaged.clone())?;
                if note.name() == b"AMDGPU" && note.n_type(LE).0 == NOTE_METADATA {
                    read(note.desc())?;
                    count += 1;
                }
            }
        }
        Ok(count)
    }

    /// The data symbols, exported ones first. Those that are not exported include OpenCL C's variables and
    /// the descriptors of kernels with internal linkage.
    pub fn data_symbols(&self) -> Result<Vec<Symbol>, Error> {
        let all = self.sections.symbols(LE, self.file, elf::SHT_SYMTAB).map_err(cut(SYMBOLS_CUT_SHORT))?;
        let (mut budget, mut symbols) = (Budget(self.file.len()), Vec::new());
        for (table, exported) in [(&self.dynamic_symbols, true), (&all, false)] {
            for symbol in table.iter() {
                let wanted = match symbol.st_type() {
                    elf::STT_OBJECT => exported || symbol.is_local(),
                    kind => exported && kind == elf::STT_NOTYPE,
                };
                if !wanted || symbol.is_undefined(LE) || symbol.is_absolute(LE) {
                    continue;
                }
                let (name, offset, size) = (name(table, symbol)?, symbol.st_value(LE), symbol.st_size(LE));
                budget.spend(name.as_bytes())?;
                if !self.holds(offset, size) {
                    return Err(Error::Damaged("a symbol lies outside the image"));
                }
                symbols.push(Symbol { name: String::from(name), offset, size, exported });
            }
        }
        Ok(symbols)
    }

    pub fn relocations(&self) -> Result<Vec<Relocation>, Error> {
        let (mut budget, mut relocations) = (Budget(self.file.len()), Vec::new());
        for section in self.loaded_sections() {
            match section.sh_type(LE) {
                elf::SHT_RELA => {}
                elf::SHT_REL | elf::SHT_RELR | elf::SHT_CREL | elf::SHT_ANDROID_RELA => {
                    return Err(Error::Damaged("the dynamic relocations are packed, not plain RELA records"));
                }
                _ => continue,
            }
            let records =
                section.data_as_array(LE, self.file).map_err(cut("the relocations are cut short"))?;
            for record in budget.spend(records)? {
                relocations.extend(self.relocation(record)?);
            }
        }
        Ok(relocations)
    }

    fn relocation(&self, record: &Rela64<LE>) -> Result<Option<Relocation>, Error> {
        const NONE: u32 = 0;
        const ABS32_LO: u32 = 1;
        const ABS32_HI: u32 = 2;
        const ABS64: u32 = 3;
        const ABS32: u32 = 6;
        const RELATIVE64: u32 = 13;

        let kind = record.r_type(LE, false).0;
        let part = match kind {
            NONE => return Ok(None),
            ABS32_LO | ABS32 => (0, 4),
            ABS32_HI => (4, 8),
            ABS64 | RELATIVE64 => (0, 8),
            _ => return Err(Error::UnsupportedRelocation(kind)),
        };
        let (value, adds_base) = match record.symbol(LE, false) {
            _ if kind == RELATIVE64 => (0, true),
            None => (0, false),
            Some(index) => {
                let symbol =
                    self.dynamic_symbols.symbol(index).map_err(cut("a relocation names no symbol"))?;
                match (symbol.is_undefined(LE), symbol.is_weak()) {
                    (true, true) => (0, false),
                    (true, false) => {
                        return Err(Error::UndefinedSymbol(name(&self.dynamic_symbols, symbol)?.into()));
                    }
                    (false, _) => (symbol.st_value(LE), !symbol.is_absolute(LE)),
                }
            }
        };
        let (offset, value) = (record.r_offset(LE), value.wrapping_add_signed(record.r_addend(LE)));
        let relocation = Relocation { offset: offset as usize, part, value, adds_base };
        if !self.holds(offset, relocation.len() as u64) {
            return Err(Error::Damaged("a relocation lies outside the image"));
        }
        Ok(Some(relocation))
    }
}

fn name<'a>(table: &SymbolTable<'a, Header>, symbol: &elf::Sym64<LE>) -> Result<&'a str, Error> {
    let name = table.symbol_name(LE, symbol).ok().and_then(|name| str::from_utf8(name).ok());
    name.ok_or(Error::Damaged("a symbol's name is cut short or not UTF-8"))
}

fn cut<E>(what: &'static str) -> impl FnOnce(E) -> Error {
    move |_| Error::Damaged(what)
}
