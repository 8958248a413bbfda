//! `barecl build`: OpenCL C to a code object or a bundle, with no GPU.

use std::error::Error;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use barecl::{BuildError, Built};
use cl_compiler::Clang;
use gfx_chip::Chip;

const ALL: &str = "all";

/// Compile OpenCL C for one or more GPUs. Several targets give an offload bundle.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  barecl build k.cl --target gfx90a,gfx11-generic --options '-D N=4' -o k.hsaco"
)]
pub struct Arguments {
    /// The OpenCL C source.
    file: PathBuf,
    /// Chips or families, such as gfx1100, gfx11-generic or gfx90a:xnack+; or `all`, which runs on every chip.
    #[arg(long, required = true, value_delimiter = ',', value_parser = parse_target_or_all)]
    target: Vec<String>,
    /// Where to write the result.
    #[arg(short, long)]
    output: PathBuf,
    /// OpenCL's build options, such as "-cl-std=CL3.0 -D N=4".
    #[arg(long, allow_hyphen_values = true, default_value = "")]
    options: String,
}

pub fn run(Arguments { file, target, output, options }: Arguments) -> Result<ExitCode, Box<dyn Error>> {
    let (clang, source) = (Clang::from_environment(), include(&file)?);
    let show = |log: &str| eprint!("{}", as_users_log(log));
    let mut objects: Vec<(&str, Vec<u8>)> = Vec::new();
    let everywhere = Chip::ALL
        .iter()
        .map(|chip| chip.portable_target() as &str)
        .filter(|_| target.iter().any(|it| it == ALL));
    for target in target.iter().map(String::as_str).filter(|&target| target != ALL).chain(everywhere) {
        if objects.iter().any(|&(built, _)| built == target) {
            continue;
        }
        match clang.build_for(target, source.as_bytes(), &options) {
            Ok(Built { binary, log }) => {
                show(&log);
                objects.push((target, binary));
            }
            Err(BuildError::Failed { log }) => {
                show(&log);
                return Err(format!("{} did not build for {target}", file.display()).into());
            }
            Err(other) => return Err(other.into()),
        }
    }
    let bytes = if objects.len() == 1 { objects.remove(0).1 } else { bundle(&objects) };
    fs::write(&output, bytes).map_err(|error| format!("cannot write {}: {error}", output.display()))?;
    Ok(ExitCode::SUCCESS)
}

/// A log without the mention of what [`include`] wrote.
pub fn as_users_log(log: &str) -> String {
    log.replace("In file included from <stdin>:1:\n", "")
}

/// Source that includes `file`, so that messages name it and it finds the headers beside it.
pub fn include(file: &Path) -> Result<String, String> {
    let refuse = |problem: &str| format!("cannot read {}: {problem}", file.display());
    if !fs::metadata(file).map_err(|error| refuse(&error.to_string()))?.is_file() {
        return Err(refuse("it is not a regular file"));
    }
    let name = file.to_str().filter(|name| !name.contains(['"', '\\', '\n', '\r']));
    let name =
        name.ok_or_else(|| refuse("its name must be UTF-8, with no quote, backslash or line break"))?;
    Ok(format!("#include \"{name}\"\n"))
}

fn parse_target_or_all(target: &str) -> Result<String, String> {
    if target == ALL { Ok(target.into()) } else { parse_target(target) }
}

pub fn parse_target(target: &str) -> Result<String, String> {
    let processor = target.split(':').next().unwrap_or_default();
    let families = Chip::ALL.iter().filter_map(|chip| Some(chip.generic?.name));
    let mut known: Vec<_> = Chip::ALL.iter().map(|chip| chip.name).chain(families).collect();
    if known.contains(&processor) {
        return Ok(target.into());
    }
    known.sort_unstable();
    known.dedup();
    Err(format!("the known targets are {}", known.join(", ")))
}

/// An uncompressed bundle, as clang's `ClangOffloadBundler.rst` describes it. Tools expect a host entry.
fn bundle(objects: &[(&str, Vec<u8>)]) -> Vec<u8> {
    const MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
    const ALIGN: usize = 8;
    let word = |value: usize| (value as u64).to_le_bytes();

    let mut entries = vec![("host-x86_64-unknown-linux-gnu-".to_owned(), &[][..])];
    entries.extend(objects.iter().map(|(id, code)| (format!("hipv4-amdgcn-amd-amdhsa--{id}"), &code[..])));
    let table_bytes = MAGIC.len() + 8 + entries.iter().map(|(id, _)| 3 * 8 + id.len()).sum::<usize>();
    let (mut table, mut file) = ([MAGIC, &word(entries.len())].concat(), vec![0; table_bytes]);
    for (id, code) in entries {
        file.resize(file.len().next_multiple_of(ALIGN), 0);
        table.extend([file.len(), code.len(), id.len()].map(word).as_flattened());
        table.extend(id.bytes());
        file.extend(code);
    }
    file[..table_bytes].copy_from_slice(&table);
    file
}
