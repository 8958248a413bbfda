//! `barecl profile`: runs a program, and reports its kernels, transfers, builds and regions.

mod reading;
mod summary;
mod tables;
mod timeline;

use std::error::Error;
use std::ffi::OsString;
use std::io::{self, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{Command, ExitCode};
use std::sync::Arc;

use barecl::trace::stamp;

use crate::output::create;
use summary::Summary;
use timeline::Timeline;

/// Run a program that uses BareCL, and report its kernels, transfers, builds and timed regions.
///
/// The report goes to standard error, and the exit status is the program's.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  barecl profile -- python3 train.py
  barecl profile -o trace.json --json report.json -- ./simulate --steps 100")]
pub struct Arguments {
    /// Write a timeline in the Chrome trace format, which Perfetto opens
    #[arg(short, long, value_name = "TRACE")]
    output: Option<PathBuf>,
    /// Write the report to FILE as JSON, in place of the tables
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    program: Vec<OsString>,
}

/// A stamp and the host's clock at one moment: of a few tries, the one that was interrupted least.
fn read_clocks() -> (u64, u64) {
    let read = |_| (stamp(), barecl::now().as_nanos() as u64, stamp());
    let tries = (0..5).map(read).min_by_key(|(before, _, after)| after.abs_diff(*before));
    tries.map(|(before, time, after)| (before.midpoint(after), time)).unwrap_or_default()
}

pub fn run(Arguments { output, json, program }: Arguments) -> Result<ExitCode, Box<dyn Error>> {
    // A path that cannot be written should not cost a whole run.
    let mut timeline = output.as_deref().map(|path| Timeline::new(create(path)?)).transpose()?;
    let json = json.as_deref().map(create).transpose()?;
    let journals = tempfile::Builder::new().prefix("barecl-profile-").tempdir()?;

    // Ctrl-C ends the program, and the report still comes.
    signal_hook::flag::register(signal_hook::consts::SIGINT, Arc::default())?;
    let before = read_clocks();
    let status = Command::new(&program[0])
        .args(&program[1..])
        .env(barecl::profile::VARIABLE, journals.path())
        .status()
        .map_err(|error| format!("cannot run {}: {error}", program[0].display()))?;

    let stamps = [before, read_clocks()].into();

    let mut summary = Summary::default();
    if let Some(signal) = status.signal() {
        summary.notes.insert(format!("Signal {signal} ended the program. This is what it had recorded."));
    }
    reading::read_all(journals.path(), &stamps, &mut summary, &mut timeline)?;
    timeline.map_or(Ok(()), Timeline::finish)?;
    match json {
        Some(mut file) => file.write_all(format!("{:#}\n", summary.report()).as_bytes())?,
        None => tables::write(&mut io::stderr().lock(), &summary.report())?,
    }
    Ok(ExitCode::from(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8))
}
