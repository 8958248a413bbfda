//! Runs an unmodified program with software GPUs behind `/dev/kfd`, the render nodes and sysfs.
//!
//! The program is our child, under a seccomp filter that hands us the calls that could concern a GPU. It
//! needs no privilege and no help from the program's loader. See `docs/sim.md`.

mod family;
mod guest;
mod mirror;
mod remote;
mod seccomp;
mod server;

use std::io;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use rustix::io::Errno;

use crate::{Machine, Violation};

/// Why a run gave no exit status.
#[derive(Debug, thiserror::Error)]
pub enum SimError {
    /// The program did what a real GPU would not survive, and was killed.
    #[error("broken rule: {0}")]
    BrokenRule(Violation),
    /// The program could not be started.
    #[error("cannot run {}: {source}", program.display())]
    Program {
        /// The program as it was named.
        program: PathBuf,
        /// What `exec` said.
        source: io::Error,
    },
    /// The kernel refused the filter.
    #[error(
        "cannot install a seccomp listener: {0}; it needs Linux 5.19, and no other listener above this process"
    )]
    Seccomp(io::Error),
    /// Some other preparation failed.
    #[error("cannot set up the simulation: {0}")]
    Setup(#[from] io::Error),
}

/// Runs `command` on `machine` until it and all its descendants have ended. Returns its exit status, or 128
/// plus the signal that killed it.
///
/// This takes over the calling process: it reaps every child, and passes terminating signals on to the
/// program. Call it once, from the main thread of a process that does nothing else.
pub fn run(machine: &Machine, mut command: Command) -> Result<u8, SimError> {
    // ROCr's signals need atomics, which cannot reach another process's own memory. This puts them in GTT.
    const PREFER_GTT: &str = "HSA_USERPTR_FOR_PAGED_MEM";
    if std::env::var_os(PREFER_GTT).is_none() {
        command.env(PREFER_GTT, "0");
    }
    static BROKEN: AtomicBool = AtomicBool::new(false);
    machine.on_violation(|_| BROKEN.store(true, SeqCst));

    let directory = tempfile::Builder::new().prefix("barecl-sim-").tempdir()?;
    let mirror = mirror::Mirror::new(&machine.platform.sysfs, directory.path())?;
    let server = server::Server::start(family::launch(command)?, Arc::clone(&machine.platform), mirror);
    let status = family::wait(|| {
        server.forget_the_dead();
        BROKEN.load(SeqCst)
    });
    server.forget_the_dead();
    machine.violations().into_iter().next().map_or(Ok(status), |broken| Err(SimError::BrokenRule(broken)))
}

/// The result of a C library call that returns -1 on failure.
fn checked(result: isize) -> Result<usize, Errno> {
    usize::try_from(result).map_err(|_| errno(io::Error::last_os_error()))
}

fn errno(error: io::Error) -> Errno {
    Errno::from_io_error(&error).unwrap_or(Errno::IO)
}
