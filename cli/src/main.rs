//! The `barecl` command.

mod build;
mod info;
mod inspect;
mod ockl;
mod sim;

use std::error::Error;
use std::process::ExitCode;

use clap::Parser;

/// Compute kernels on AMD GPUs, straight through /dev/kfd.
#[derive(Parser)]
#[command(name = "barecl", version)]
enum Command {
    /// List the GPUs. Set BARECL_SOFTGPU=gfx1100 to see a software one.
    Info,
    Build(build::Arguments),
    Inspect(inspect::Arguments),
    Ockl(ockl::Arguments),
    Sim(sim::Arguments),
}

fn main() -> ExitCode {
    let outcome: Result<ExitCode, Box<dyn Error>> = match Command::parse() {
        Command::Info => info::run(),
        Command::Build(arguments) => build::run(arguments),
        Command::Inspect(arguments) => inspect::run(arguments),
        Command::Ockl(arguments) => ockl::run(arguments),
        Command::Sim(arguments) => Ok(sim::run(arguments)),
    };
    outcome.unwrap_or_else(|error| {
        eprintln!("barecl: {error}");
        ExitCode::FAILURE
    })
}
