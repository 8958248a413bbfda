//! Chooses between the machine's GPUs and software ones, once for a process.

use std::io::{self, Write};
use std::sync::{Mutex, PoisonError};

use cl_core::{Error, Platform, Result};

use crate::profile::Recorder;

/// The environment variable that asks for software GPUs, such as `gfx1100` or `gfx1100,gfx1103`.
pub const SOFTGPU_VARIABLE: &str = "BARECL_SOFTGPU";
/// `barecl sim` sets this, so that its GPUs are reported as software ones. It changes nothing else.
pub const SIM_VARIABLE: &str = "BARECL_SIM";
/// What stands in on a machine with no AMD GPU.
const STAND_IN: &str = "gfx1100";

/// The process's [`Platform`], and what is behind it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Backend {
    /// The GPUs.
    pub platform: Platform,
    /// Whether they are software GPUs.
    pub is_software: bool,
}

static CHOSEN: Mutex<Option<Backend>> = Mutex::new(None);

impl Backend {
    /// The machine's GPUs, or the software ones that `BARECL_SOFTGPU` names. Of either, only those that
    /// `ROCR_VISIBLE_DEVICES` selects, if it is set. A forked child starts afresh.
    pub fn get() -> Result<Self> {
        Self::get_printing_to(print)
    }

    /// Like [`get`](Self::get), but if this is the first call, kernels print to `sink` and not to Rust's stdout.
    pub fn get_printing_to(sink: fn(&[u8])) -> Result<Self> {
        Self::choose(sink, Self::from_environment)
    }

    /// Like [`get`](Self::get), but a machine with no AMD GPU at all gets a software one, and a line on
    /// standard error says so. A GPU that is there but cannot be opened is still an error.
    pub fn get_or_software() -> Result<Self> {
        Self::choose(print, || match Self::from_environment() {
            Err(Error::Driver(kfd::Error::NoGpu)) if cfg!(feature = "softgpu") => {
                eprintln!(
                    "This machine has no AMD GPU, so a software {STAND_IN} runs the kernels on the CPU."
                );
                Self::software(STAND_IN)
            }
            other => other,
        })
    }

    fn choose(sink: fn(&[u8]), open: impl FnOnce() -> Result<Self>) -> Result<Self> {
        let mut chosen = CHOSEN.lock().unwrap_or_else(PoisonError::into_inner);
        match *chosen {
            Some(backend) if !backend.platform.driver().is_forked() => Ok(backend),
            _ => {
                let backend = open()?;
                backend.platform.print_to(sink);
                Recorder::get().inspect(|recorder| recorder.follow(backend));
                Ok(*chosen.insert(backend))
            }
        }
    }

    fn from_environment() -> Result<Self> {
        let all = Self::with_every_gpu()?;
        let Some(list) = std::env::var_os(Platform::VISIBLE_VARIABLE) else { return Ok(all) };
        Ok(Self { platform: all.platform.select(&list.to_string_lossy())?, ..all })
    }

    fn with_every_gpu() -> Result<Self> {
        if let Some(gpus) = std::env::var_os(SOFTGPU_VARIABLE).filter(|gpus| !gpus.is_empty()) {
            return Self::software(&gpus.to_string_lossy());
        }
        let platform = Platform::open(&kfd::Linux)?;
        match platform.driver().nodes() {
            [] => Err(platform.driver().explain_absence().into()),
            _ => Ok(Self { platform, is_software: std::env::var_os(SIM_VARIABLE).is_some() }),
        }
    }

    #[cfg(feature = "softgpu")]
    fn software(gpus: &str) -> Result<Self> {
        let config = gpus.parse::<softgpu::Config>().map_err(bad_setting)?;
        let machine = Box::leak(Box::new(softgpu::Machine::new(config)));
        // The driver sees only that the GPU was reset, as it would on a card.
        machine.on_violation(|violation| eprintln!("software GPU: {violation}"));
        Recorder::get().inspect(|recorder| recorder.count_on(machine));
        Ok(Self { platform: Platform::open(machine)?, is_software: true })
    }

    #[cfg(not(feature = "softgpu"))]
    fn software(_gpus: &str) -> Result<Self> {
        Err(bad_setting("this program was built without barecl's `softgpu` feature"))
    }
}

fn print(text: &[u8]) {
    let mut out = io::stdout().lock();
    // As in C, text that cannot be written is lost.
    let _ = out.write_all(text).and_then(|()| out.flush());
}

fn bad_setting(problem: impl ToString) -> Error {
    Error::Setting { name: SOFTGPU_VARIABLE, problem: problem.to_string() }
}
