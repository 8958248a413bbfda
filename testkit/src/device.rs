//! Device code, built by upstream LLVM.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use crate::cache::{OUTPUT, cached, file, run};

const LIBCLC: &str = "/usr/lib/clc/amdgcn-amd-amdhsa.bc";

static CLANG_VERSION: LazyLock<String> = LazyLock::new(|| run(Command::new("clang-22").arg("--version")));

#[derive(Clone, Copy, Debug)]
enum Language {
    OpenCl,
    Hip,
    C,
    Assembly,
}

/// A source file and its options. A target is a chip or a generic family, with features if wanted:
/// `gfx1100`, `gfx11-generic`, `gfx90a:xnack+`.
#[derive(Clone, Debug)]
pub struct DeviceCode {
    language: Language,
    source: String,
    flags: Vec<String>,
}

impl DeviceCode {
    /// OpenCL C 3.0 at `-O3`, linked with our device library and then libclc.
    pub fn opencl(source: &str) -> Self {
        Self::new(Language::OpenCl, source)
    }

    /// HIP at `-O3`, with `__global__`, `__device__`, `__shared__` and `__constant__` but no headers.
    pub fn hip(source: &str) -> Self {
        Self::new(Language::Hip, source)
    }

    /// Freestanding C at `-O3`, which can include `gpuintrin.h`.
    pub fn c(source: &str) -> Self {
        Self::new(Language::C, source)
    }

    /// Assembly, without the C preprocessor.
    pub fn assembly(source: &str) -> Self {
        Self::new(Language::Assembly, source)
    }

    fn new(language: Language, source: &str) -> Self {
        Self { language, source: source.to_owned(), flags: Vec::new() }
    }

    /// Adds a clang option after the defaults. The cache does not look into files that it names.
    pub fn flag(self, flag: impl AsRef<str>) -> Self {
        self.flags([flag])
    }

    /// Adds several clang options.
    pub fn flags(mut self, flags: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.flags.extend(flags.into_iter().map(|flag| flag.as_ref().to_owned()));
        self
    }

    /// The code object for `target`. It holds no path and no compiler revision.
    pub fn build(&self, target: &str) -> Vec<u8> {
        let mut arguments = match self.language {
            Language::OpenCl => {
                let mut arguments = words("-x cl -cl-std=CL3.0 -O3 -mllvm -amdgpu-internalize-symbols");
                for library in [self.device_library(target).to_str().unwrap(), LIBCLC] {
                    arguments
                        .extend(["-Xclang", "-mlink-builtin-bitcode", "-Xclang", library].map(String::from));
                }
                [for_target(target), arguments].concat()
            }
            Language::Hip => {
                let mut arguments = words(&format!(
                    "-x hip -O3 --offload-arch={target} --offload-device-only --no-gpu-bundle-output \
                     -nogpulib -nogpuinc -fuse-cuid=none"
                ));
                let spaces = ["global", "device", "shared", "constant"];
                arguments.extend(spaces.map(|space| format!("-D__{space}__=__attribute__(({space}))")));
                arguments
            }
            Language::C => [for_target(target), words("-x c -O3 -ffreestanding")].concat(),
            Language::Assembly => [for_target(target), words("-x assembler")].concat(),
        };
        arguments.extend_from_slice(&self.flags);
        fs::read(clang(&self.source, &arguments)).unwrap()
    }

    /// An uncompressed offload bundle with a code object for each of `targets`.
    pub fn build_bundle(&self, targets: &[&str]) -> Vec<u8> {
        bundle(&targets.iter().map(|&target| (target, self.build(target))).collect::<Vec<_>>(), None)
    }

    /// Our device library as bitcode, for the ABI that this file's options choose.
    fn device_library(&self, target: &str) -> PathBuf {
        let version = self.flags.iter().rev().find_map(|flag| flag.strip_prefix("-mcode-object-version="));
        let version = version.unwrap_or("6");
        let mut arguments = for_target(target);
        arguments.extend(words(&format!(
            "-x cl -cl-std=CL2.0 -O3 -Wall -Werror -c -emit-llvm -fvisibility=hidden \
             -mcode-object-version={version} -DCODE_OBJECT_VERSION={version}"
        )));
        arguments.extend(self.flags.iter().filter(|flag| flag.ends_with("wavefrontsize64")).cloned());
        clang(ockl::BASE, &arguments)
    }
}

fn words(line: &str) -> Vec<String> {
    line.split_whitespace().map(String::from).collect()
}

fn for_target(target: &str) -> Vec<String> {
    words(&format!("-target amdgcn-amd-amdhsa -mcpu={target} -nogpulib"))
}

fn clang(source: &str, arguments: &[String]) -> PathBuf {
    cached((&*CLANG_VERSION, source, arguments), |dir| {
        fs::write(dir.join("source"), source).unwrap();
        run(Command::new("clang-22").args(arguments).args(["source", "-o", OUTPUT]).current_dir(dir));
        if fs::read(dir.join(OUTPUT)).unwrap().starts_with(b"\x7fELF") {
            run(Command::new("llvm-objcopy-22").args(["--remove-section=.comment", OUTPUT]).current_dir(dir));
        }
    })
}

/// Packs code objects, each under its target, as clang's bundler does for HIP. With `compressed_version`
/// (1 to 3) the bundle is compressed, under that version of the header.
pub fn bundle(entries: &[(&str, Vec<u8>)], compressed_version: Option<u32>) -> Vec<u8> {
    if compressed_version == Some(1) {
        // The bundler no longer writes this version, nor zlib.
        let size_and_hash = &bundle(entries, Some(2))[12..24];
        let data = miniz_oxide::deflate::compress_to_vec_zlib(&bundle(entries, None), 6);
        return [b"CCOB\x01\0\0\0", size_and_hash, &data].concat();
    }
    let make = |dir: &Path| {
        let mut bundler = Command::new("clang-offload-bundler-22");
        bundler.args(["--type=o", "--bundle-align=8", "--output", OUTPUT]).current_dir(dir);
        bundler.args(["--targets=host-x86_64-unknown-linux-gnu", "--input=/dev/null"]);
        for (target, object) in entries {
            bundler
                .arg(format!("--targets=hipv4-amdgcn-amd-amdhsa--{target}"))
                .arg("--input")
                .arg(file(object));
        }
        if let Some(version) = compressed_version {
            bundler.arg("--compress").env("COMPRESSED_BUNDLE_FORMAT_VERSION", version.to_string());
        }
        run(&mut bundler);
    };
    fs::read(cached((&*CLANG_VERSION, entries, compressed_version), make)).unwrap()
}

/// The machine code in a code object's `.text`.
pub fn text_section(code_object: &[u8]) -> Vec<u8> {
    let make = |dir: &Path| {
        let mut objcopy = Command::new("llvm-objcopy-22");
        run(objcopy.args(["-Obinary", "--only-section=.text"]).arg(file(code_object)).arg(dir.join(OUTPUT)));
    };
    fs::read(cached(("text", code_object), make)).unwrap()
}

/// What `llvm-objdump -d` prints for a code object.
pub fn disassemble(code_object: &[u8]) -> String {
    run(Command::new("llvm-objdump-22").arg("-d").arg(file(code_object)))
}
