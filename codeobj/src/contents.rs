//! The kernels, variables and `printf` formats of a code object.

use alloc::string::String;
use alloc::vec::Vec;

use crate::Kernel;
use crate::index::Index;

/// What a code object offers. It borrows nothing from the file.
#[derive(Clone, Debug)]
pub struct Contents {
    kernels: Vec<Kernel>,
    kernels_by_name: Index,
    symbols: Symbols,
    printf_formats: Vec<PrintfFormat>,
}

/// A global variable, or other named data.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Symbol {
    /// Its name; mangled for C++.
    pub name: String,
    /// Where it starts in the image.
    pub offset: u64,
    /// Its size in bytes. It ends inside the image.
    pub size: u64,
    /// Whether it is a dynamic symbol. The others are gone from a stripped file.
    pub exported: bool,
}

/// One `printf` call in OpenCL C.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PrintfFormat {
    /// The number that starts each of the call's records.
    pub id: u32,
    /// The bytes that each argument takes in a record.
    pub argument_sizes: Vec<u32>,
    /// The format as LLVM stores it: a colon is `\72`, and control characters are C escapes.
    pub format: Vec<u8>,
}

impl Contents {
    pub(crate) fn new(kernels: Vec<Kernel>, symbols: Symbols, printf_formats: Vec<PrintfFormat>) -> Self {
        let kernels_by_name = Index::by_name(kernels.len(), &|at| kernels[at].name.as_bytes());
        Self { kernels, kernels_by_name, symbols, printf_formats }
    }

    /// The kernels, in the file's order.
    pub fn kernels(&self) -> &[Kernel] {
        &self.kernels
    }

    /// The place in [`Self::kernels`] of the kernel called `name`.
    pub fn kernel_index(&self, name: &str) -> Option<usize> {
        self.kernels_by_name.find_name(name.as_bytes(), &|at| self.kernels[at].name.as_bytes())
    }

    /// The kernel called `name`.
    pub fn kernel(&self, name: &str) -> Option<&Kernel> {
        self.kernel_index(name).map(|at| &self.kernels[at])
    }

    /// The named data, kernel descriptors included.
    pub fn symbols(&self) -> &[Symbol] {
        &self.symbols.all
    }

    /// The data called `name`. If several have the name, an exported one wins.
    pub fn symbol(&self, name: &str) -> Option<&Symbol> {
        self.symbols.find(name.as_bytes())
    }

    /// The formats of the `printf` calls.
    pub fn printf_formats(&self) -> &[PrintfFormat] {
        &self.printf_formats
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Symbols {
    all: Vec<Symbol>,
    by_name: Index,
}

impl Symbols {
    pub fn new(all: Vec<Symbol>) -> Self {
        Self { by_name: Index::by_name(all.len(), &|at| all[at].name.as_bytes()), all }
    }

    pub fn find(&self, name: &[u8]) -> Option<&Symbol> {
        self.by_name.find_name(name, &|at| self.all[at].name.as_bytes()).map(|at| &self.all[at])
    }
}

impl PrintfFormat {
    /// Reads `id:count:size...:format`. The count is of all the arguments, and only those with a conversion have a size.
    pub(crate) fn parse(text: &[u8]) -> Option<Self> {
        let mut fields = text.split(|&byte| byte == b':');
        let format = fields.next_back()?.to_vec();
        let mut numbers = fields.map(|field| str::from_utf8(field).ok()?.parse::<u32>().ok());
        let (id, _count) = (numbers.next()??, numbers.next()??);
        Some(Self { id, argument_sizes: numbers.collect::<Option<_>>()?, format })
    }
}
