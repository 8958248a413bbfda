//! One build's scratch directory, and the tools that run in it.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};

use cl_core::{BuildError, Built};
use rustix::io::Errno;
use tempfile::TempDir;

use crate::toolchain::Toolchain;

/// Variables that would change what the tools do behind the cache's back.
const MEDDLING_VARIABLES: &[&str] = &[
    "CCC_OVERRIDE_OPTIONS",
    "CC_PRINT_HEADERS",
    "CPATH",
    "C_INCLUDE_PATH",
    "LLD_REPRODUCE",
    "LLD_VERSION",
    "PWD",
];

/// What every run of clang gets.
const CLANG_ARGUMENTS: &[&str] = &[
    "--no-default-config",
    "--target=amdgcn-amd-amdhsa",
    "-nogpulib",
    "-nostdlibinc",
    "-fno-crash-diagnostics",
    "-fno-color-diagnostics",
    "-fno-ident",
    "-fdebug-compilation-dir=.",
    "-Qunused-arguments",
    "-c",
    // With 16-bit registers LLVM 22 can take the sign for a half's `round` from the wrong half of a register.
    "-Xclang",
    "-target-feature",
    "-Xclang",
    "-real-true16",
];

pub(crate) struct Job<'a> {
    pub tools: &'a Toolchain,
    /// A target id, such as `gfx90a:xnack-`.
    pub target: &'a str,
    directory: TempDir,
    files: AtomicUsize,
    /// The directory's first change time, which is on the clock that stamps the user's files.
    pub began: (i64, i64),
}

impl<'a> Job<'a> {
    pub fn new(tools: &'a Toolchain, target: &'a str) -> Result<Self, BuildError> {
        let create = || {
            let private = fs::Permissions::from_mode(0o700);
            let directory = tempfile::Builder::new().prefix("barecl-").permissions(private).tempdir()?;
            let facts = fs::metadata(directory.path())?;
            Ok(Self { tools, target, directory, files: 0.into(), began: (facts.ctime(), facts.ctime_nsec()) })
        };
        create().map_err(|error| failed("cannot make a temporary directory; set TMPDIR", error))
    }

    /// A path that nothing uses yet.
    pub fn new_path(&self) -> PathBuf {
        self.directory.path().join(self.files.fetch_add(1, Ordering::Relaxed).to_string())
    }

    pub fn write(&self, bytes: &[u8]) -> Result<PathBuf, BuildError> {
        let path = self.new_path();
        fs::write(&path, bytes).map_err(|error| failed("cannot write a temporary file", error))?;
        Ok(path)
    }

    pub fn clang(&self) -> Command {
        let mut clang = Command::new(&self.tools.clang);
        clang.args(CLANG_ARGUMENTS).arg(format!("-mcpu={}", self.target));
        clang
    }

    /// Runs a tool that takes `-o`, with `input` as its standard input.
    pub fn run(&self, command: &mut Command, input: &[u8]) -> Result<Built, BuildError> {
        let (input, output, log) = (self.write(input)?, self.new_path(), self.new_path());
        let tool = Path::new(command.get_program()).display().to_string();
        for variable in MEDDLING_VARIABLES {
            command.env_remove(variable);
        }
        let mut start = || {
            command.stdin(File::open(&input)?).stdout(Stdio::null()).stderr(File::create(&log)?);
            command.arg("-o").arg(&output).spawn()
        };
        let status = start().map_err(|error| failed(&format!("cannot run {tool}"), error))?.wait();
        let mut log = String::from_utf8_lossy_owned(fs::read(log).unwrap_or_default());
        match status {
            Ok(status) if status.success() => {}
            // The host program ignores SIGCHLD, or reaps all children. The tools leave output only on success.
            Err(error) if Errno::from_io_error(&error) == Some(Errno::CHILD) => {}
            Err(error) => return Err(failed(&format!("cannot wait for {tool}"), error)),
            Ok(status) => {
                if log.is_empty() || status.code().is_none() {
                    log += &format!("{tool} ended with {status}\n");
                }
                return Err(BuildError::Failed { log });
            }
        }
        match fs::read(output) {
            Ok(binary) => Ok(Built { binary, log }),
            Err(error) if log.is_empty() => Err(failed(&format!("{tool} made nothing"), error)),
            Err(_) => Err(BuildError::Failed { log }),
        }
    }

    /// Turns clang's relocatable output into a code object.
    pub fn finish(&self, object: Built) -> Result<Built, BuildError> {
        let mut lld = Command::new(&self.tools.lld);
        lld.args(["--no-undefined", "-shared", "--threads=1"]).arg(self.write(&object.binary)?);
        // Its messages name the temporary file, which means nothing to the user.
        let directory = format!("{}/", self.directory.path().display());
        let after_clang = |log: String| object.log.clone() + &log.replace(&directory, "object ");
        match self.run(&mut lld, b"") {
            Ok(Built { binary, log }) => Ok(Built { binary, log: after_clang(log) }),
            Err(error) => Err(BuildError::Failed { log: after_clang(error.to_string()) }),
        }
    }
}

/// An option of clang's front end that takes a path.
pub(crate) fn front_end(option: &str, path: impl AsRef<Path>) -> [OsString; 4] {
    ["-Xclang".into(), option.into(), "-Xclang".into(), path.as_ref().into()]
}

pub(crate) fn failed(what: &str, error: io::Error) -> BuildError {
    BuildError::Failed { log: format!("error: {what}: {error}\n") }
}
