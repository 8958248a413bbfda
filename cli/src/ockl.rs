//! `barecl ockl`: OCKL for programs that are not OpenCL C.

use std::error::Error;
use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;

use cl_compiler::Clang;

use crate::build::parse_target;

/// Write ockl.h, barecl/regions.h and ockl.bc, for HIP or C that you compile with clang yourself.
#[derive(clap::Args)]
pub struct Arguments {
    /// The chip or family, such as gfx1100 or gfx11-generic.
    #[arg(long, value_parser = parse_target)]
    target: String,
    /// The directory to write to.
    #[arg(short, long, default_value = ".")]
    output: PathBuf,
    /// OpenCL's build options, which set the controls and the size of a wave.
    #[arg(long, allow_hyphen_values = true, default_value = "")]
    options: String,
}

pub fn run(Arguments { target, output, options }: Arguments) -> Result<ExitCode, Box<dyn Error>> {
    let bitcode = Clang::from_environment().ockl_for(&target, &options)?.binary;
    for (name, bytes) in [
        ("ockl.h", ockl::HEADER.as_bytes()),
        (ockl::regions::HEADER_NAME, ockl::regions::HEADER.as_bytes()),
        ("ockl.bc", &bitcode),
    ] {
        let path = output.join(name);
        let written =
            fs::create_dir_all(path.parent().unwrap_or(&output)).and_then(|()| fs::write(&path, bytes));
        written.map_err(|error| format!("cannot write {}: {error}", path.display()))?;
    }
    Ok(ExitCode::SUCCESS)
}
