//! Chooses between the machine's GPUs and software ones, once for a process.

use std::io::{self, Write};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use cl_core::{Error, Platform, Result};

use crate::profile::Recorder;

/// The environment variable that asks for software GPUs, such as `gfx1100` or `gfx1100,gfx1103`.
pub const SOFTGPU_VARIABLE: &str = "BARECL_SOFTGPU";
/// `barecl sim` sets this, so that its GPUs are reported as software ones. It changes nothing else.
pub const SIM_VARIABLE: &str = "BARECL_SIM";
/// The environment variable with every device's [limit on a wait](cl_core::Device::set_wait_limit), in seconds.
pub const WAIT_LIMIT_VARIABLE: &str = "BARECL_WAIT_LIMIT";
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

static CHOSEN: Memo = Memo(Mutex::new(None));
/// A platform is never closed, so a call that finds no GPU to choose must not open another.
static OPENED: Memo = Memo(Mutex::new(None));

struct Memo(Mutex<Option<Backend>>);

impl Memo {
    fn get_or_make(&self, make: impl FnOnce() -> Result<Backend>) -> Result<Backend> {
        let mut kept = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        match *kept {
            Some(backend) if !backend.platform.driver().is_forked() => Ok(backend),
            _ => Ok(*kept.insert(make()?)),
        }
    }
}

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
        CHOSEN.get_or_make(|| {
            let (limit, backend) = (wait_limit()?, open()?);
            backend.platform.devices().flatten().for_each(|device| device.set_wait_limit(limit));
            backend.platform.print_to(sink);
            Recorder::get().inspect(|recorder| recorder.follow(backend));
            Ok(backend)
        })
    }

    fn from_environment() -> Result<Self> {
        let all = Self::with_every_gpu()?;
        let Some(list) = std::env::var_os(Platform::VISIBLE_VARIABLE) else { return Ok(all) };
        Ok(Self { platform: all.platform.select(&list.to_string_lossy())?, ..all })
    }

    fn with_every_gpu() -> Result<Self> {
        if let Some(gpus) = std::env::var_os(SOFTGPU_VARIABLE).filter(|gpus| !gpus.is_empty()) {
            return OPENED.get_or_make(|| Self::software(&gpus.to_string_lossy()));
        }
        let is_software = std::env::var_os(SIM_VARIABLE).is_some();
        let backend =
            OPENED.get_or_make(|| Ok(Self { platform: Platform::open(&kfd::Linux)?, is_software }))?;
        match backend.platform.driver().nodes() {
            [] => Err(backend.platform.driver().explain_absence().into()),
            _ => Ok(backend),
        }
    }

    #[cfg(feature = "softgpu")]
    fn software(gpus: &str) -> Result<Self> {
        let config =
            gpus.parse::<softgpu::Config>().map_err(|problem| bad_setting(SOFTGPU_VARIABLE, problem))?;
        let machine = Box::leak(Box::new(softgpu::Machine::new(config)));
        // The driver sees only that the GPU was reset, as it would on a card.
        machine.on_violation(|violation| eprintln!("software GPU: {violation}"));
        Recorder::get().inspect(|recorder| recorder.count_on(machine));
        Ok(Self { platform: Platform::open(machine)?, is_software: true })
    }

    #[cfg(not(feature = "softgpu"))]
    fn software(_gpus: &str) -> Result<Self> {
        Err(bad_setting(SOFTGPU_VARIABLE, "this program was built without barecl's `softgpu` feature"))
    }
}

fn print(text: &[u8]) {
    let mut out = io::stdout().lock();
    // As in C, text that cannot be written is lost.
    let _ = out.write_all(text).and_then(|()| out.flush());
}

fn wait_limit() -> Result<Option<Duration>> {
    let Some(text) = std::env::var_os(WAIT_LIMIT_VARIABLE).filter(|text| !text.is_empty()) else {
        return Ok(None);
    };
    let seconds = text.to_str().and_then(|text| text.parse().ok()).filter(|&seconds| seconds > 0.0);
    match seconds.map(Duration::try_from_secs_f64) {
        Some(Ok(limit)) => Ok(Some(limit)),
        _ => Err(bad_setting(WAIT_LIMIT_VARIABLE, format!("{text:?} is not a positive number of seconds"))),
    }
}

fn bad_setting(name: &'static str, problem: impl ToString) -> Error {
    Error::Setting { name, problem: problem.to_string() }
}
