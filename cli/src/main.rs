//! The `barecl` command.

mod build;
mod doctor;
mod info;
mod inspect;
mod occupancy;
mod ockl;
mod output;
mod profile;
mod run;
mod selftest;
mod sim;

use std::error::Error;
use std::io::{self, Write};
use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use clap_complete::Shell;

/// Compute kernels on AMD GPUs, straight through /dev/kfd.
#[derive(Parser)]
#[command(
    name = "barecl",
    version,
    after_help = "Examples:
  barecl doctor                                       is a GPU usable, and if not, why?
  barecl run saxpy.cl saxpy 2.5 range:1000 zeros:1000 launch a kernel
  barecl profile -o trace.json -- python3 train.py    find the slow kernels
  barecl build k.cl --target gfx1100 -o k.hsaco       compile with no GPU
  barecl sim --gpu gfx942 -- ./program                run any program with no GPU"
)]
enum Command {
    Info(info::Arguments),
    Doctor(doctor::Arguments),
    Selftest(selftest::Arguments),
    Build(build::Arguments),
    Inspect(inspect::Arguments),
    Ockl(ockl::Arguments),
    Run(run::Arguments),
    Profile(profile::Arguments),
    Sim(sim::Arguments),
    /// Print a shell's completions for this command.
    #[command(after_help = "Example:\n  source <(barecl completions bash)")]
    Completions {
        shell: Shell,
    },
}

fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Info(arguments) => info::run(arguments),
        Command::Doctor(arguments) => doctor::run(arguments),
        Command::Selftest(arguments) => selftest::run(arguments),
        Command::Build(arguments) => build::run(arguments),
        Command::Inspect(arguments) => inspect::run(arguments),
        Command::Ockl(arguments) => ockl::run(arguments),
        Command::Run(arguments) => run::run(arguments),
        Command::Profile(arguments) => profile::run(arguments),
        Command::Sim(arguments) => Ok(sim::run(arguments)),
        Command::Completions { shell } => complete(shell),
    };
    outcome.unwrap_or_else(|error| {
        eprintln!("barecl: {error}");
        ExitCode::FAILURE
    })
}

fn complete(shell: Shell) -> Result<ExitCode, Box<dyn Error>> {
    // The generator panics if it cannot write.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Command::command(), "barecl", &mut script);
    io::stdout().write_all(&script)?;
    Ok(ExitCode::SUCCESS)
}
