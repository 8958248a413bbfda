//! `barecl sim`: runs a program with software GPUs behind `/dev/kfd`.

mod json;

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::{Command, ExitCode};

use softgpu::sim::SimError;
use softgpu::{Config, Machine};

use crate::output::create;

// The last three are those of `env` and `timeout`.
const BROKEN_RULE: u8 = 123;
const OWN_FAILURE: u8 = 125;
const CANNOT_RUN: u8 = 126;
const NOT_FOUND: u8 = 127;

/// Run a program with software GPUs behind /dev/kfd.
///
/// The exit status is the program's, or 123 if it broke one of the hardware's rules.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  barecl sim --gpu gfx942,gfx1100+linux=6.1 --stats counts.json -- ./hip-program"
)]
pub struct Arguments {
    /// The GPUs, each a chip with options after `+`: gfx1100+large-bar,gfx1103
    #[arg(long, value_name = "T[,T...]", default_value = "gfx1100")]
    gpu: Config,
    /// Write counts of ioctls, dispatches and instructions to FILE, as JSON
    #[arg(long, value_name = "FILE")]
    stats: Option<PathBuf>,
    /// Write every queue and packet to FILE, as JSON
    #[arg(long, value_name = "FILE")]
    record: Option<PathBuf>,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    program: Vec<OsString>,
}

pub fn run(arguments: Arguments) -> ExitCode {
    ExitCode::from(simulate(arguments).unwrap_or_else(|error| {
        eprintln!("barecl sim: {error}");
        match error {
            SimError::BrokenRule(_) => BROKEN_RULE,
            SimError::Program { source, .. } if source.kind() == io::ErrorKind::NotFound => NOT_FOUND,
            SimError::Program { .. } => CANNOT_RUN,
            SimError::Seccomp(_) | SimError::Setup(_) => OWN_FAILURE,
        }
    }))
}

fn simulate(arguments: Arguments) -> Result<u8, SimError> {
    // A path that cannot be written should not cost a whole run.
    let stats = arguments.stats.as_deref().map(create).transpose()?;
    let record = arguments.record.as_deref().map(create).transpose()?;
    let machine = Machine::new(if record.is_some() { arguments.gpu.recording() } else { arguments.gpu });
    let mut command = Command::new(&arguments.program[0]);
    command.args(&arguments.program[1..]).env(barecl::SIM_VARIABLE, "1");

    let outcome = softgpu::sim::run(&machine, command);
    for fault in machine.faults() {
        eprintln!("barecl sim: note: {fault}");
    }
    for (file, report) in
        [(stats, json::stats(&machine.counters())), (record, json::record(&machine.record()))]
    {
        file.map_or(Ok(()), |mut file| file.write_all(format!("{report:#}\n").as_bytes()))?;
    }
    outcome
}
