//! Which machine to simulate, and its text form.

use std::ops::RangeInclusive;
use std::str::FromStr;
use std::time::Duration;

use gfx_chip::Chip;
use kfd::uapi;

use crate::model::{MODELS, Model, Traits};

/// A machine: GPUs separated by commas, each a chip with options after `+`.
///
/// `gfx1100+large-bar+linux=6.1,gfx1103` is an example, and `none` is a machine with the driver but no GPU.
/// `docs/software-gpu.md` lists the options. Those that concern the whole machine may follow any GPU.
#[derive(Clone, Debug)]
pub struct Config {
    pub(crate) gpus: Vec<GpuConfig>,
    pub(crate) linux: Linux,
    pub(crate) no_kfd: bool,
    pub(crate) no_kfd_node: bool,
    pub(crate) kfd_denied: bool,
    pub(crate) no_userptr: bool,
    pub(crate) no_svm: bool,
    pub(crate) no_lost_interrupts: bool,
    pub(crate) cpu_nodes: u32,
    pub(crate) signal_events: u32,
    pub(crate) hostile: Option<u64>,
    pub(crate) threads: Option<u32>,
    pub(crate) strict_caches: bool,
    pub(crate) record: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct GpuConfig {
    pub chip: &'static Chip,
    pub model: &'static Model,
    pub traits: Traits,
    /// What the topology says, which need not be the chip's.
    pub target_version: u32,
    pub large_bar: bool,
    pub apu: bool,
    pub carve_out: bool,
    pub no_atomics: bool,
    pub no_sdma: bool,
    pub no_mmio: bool,
    pub vm_taken: bool,
    pub hidden: bool,
    pub denied: bool,
    pub no_render_node: bool,
    pub clock_khz: Option<u32>,
    pub drift_ppm: i32,
    pub wraps_after: Option<Duration>,
    pub vram_mib: Option<u64>,
    pub compute_units: Option<u32>,
    pub xccs: u32,
    pub stall_after: Option<u64>,
    pub reset_after: Option<u64>,
}

/// The kernel's release, oldest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Linux {
    V6_1,
    V6_12,
    V6_12Late,
    Current,
}

impl Linux {
    /// The minor version of KFD's interface.
    pub fn interface(self) -> u32 {
        match self {
            Self::V6_1 => 11,
            Self::V6_12 | Self::V6_12Late => 17,
            Self::Current => 18,
        }
    }
}

/// Why a text describes no machine.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ConfigError {
    /// There is no such chip.
    #[error("there is no software GPU `{0}`; the chips are {choices}", choices = chip_names())]
    Chip(String),
    /// An option has an unknown name, or has a value and takes none.
    #[error("the software GPU has no option `{0}`")]
    Option(String),
    /// An option's value is missing or out of range.
    #[error("the software GPU's option `{option}` needs {expected}")]
    Value {
        /// The option as it was given.
        option: String,
        /// What it takes.
        expected: String,
    },
    /// There are more GPUs than Linux serves.
    #[error("a machine has at most {} GPUs", kfd::MAX_GPUS)]
    TooManyGpus,
}

fn chip_names() -> String {
    Chip::ALL.iter().map(|chip| chip.name).collect::<Vec<_>>().join(", ")
}

impl FromStr for Config {
    type Err = ConfigError;

    fn from_str(text: &str) -> Result<Self, ConfigError> {
        let mut config = Self {
            gpus: Vec::new(),
            linux: Linux::Current,
            no_kfd: false,
            no_kfd_node: false,
            kfd_denied: false,
            no_userptr: false,
            no_svm: false,
            no_lost_interrupts: false,
            cpu_nodes: 1,
            signal_events: uapi::SIGNAL_EVENT_LIMIT - 1,
            hostile: None,
            threads: None,
            strict_caches: false,
            record: false,
        };
        for item in text.split(',') {
            let mut words = item.split('+').map(str::trim);
            let mut gpu = words.next().filter(|&name| name != "none").map(GpuConfig::new).transpose()?;
            for option in words.map(Setting) {
                let is_known =
                    config.apply(option)? || gpu.as_mut().map_or(Ok(false), |gpu| gpu.apply(option))?;
                if !is_known {
                    return Err(ConfigError::Option(option.0.into()));
                }
            }
            config.gpus.extend(gpu);
        }
        if config.gpus.len() > kfd::MAX_GPUS { Err(ConfigError::TooManyGpus) } else { Ok(config) }
    }
}

impl Config {
    /// The same machine with the `record` option.
    #[must_use]
    pub fn recording(self) -> Self {
        Self { record: true, ..self }
    }

    fn apply(&mut self, option: Setting) -> Result<bool, ConfigError> {
        match (option.0, option.name()) {
            ("no-kfd", _) => self.no_kfd = true,
            ("no-kfd-node", _) => self.no_kfd_node = true,
            ("kfd-denied", _) => self.kfd_denied = true,
            ("no-userptr", _) => self.no_userptr = true,
            ("no-svm", _) => self.no_svm = true,
            ("no-lost-interrupts", _) => self.no_lost_interrupts = true,
            ("strict-caches", _) => self.strict_caches = true,
            ("record", _) => self.record = true,
            ("hostile", _) => self.hostile = Some(1),
            ("linux=6.1", _) => self.linux = Linux::V6_1,
            ("linux=6.12", _) => self.linux = Linux::V6_12,
            ("linux=6.12-late", _) => self.linux = Linux::V6_12Late,
            ("linux=current", _) => self.linux = Linux::Current,
            (_, "linux") => return Err(option.needs("6.1, 6.12, 6.12-late or current".into())),
            (_, "hostile") => self.hostile = Some(option.number(0..=u64::MAX)?),
            (_, "cpus") => self.cpu_nodes = option.number(1..=64)?,
            (_, "events") => self.signal_events = option.number(0..=uapi::SIGNAL_EVENT_LIMIT - 1)?,
            (_, "threads") => self.threads = Some(option.number(1..=1024)?),
            _ => return Ok(false),
        }
        Ok(true)
    }
}

impl GpuConfig {
    fn new(name: &str) -> Result<Self, ConfigError> {
        let found = Chip::by_name(name).zip(MODELS.iter().find(|model| model.chip == name));
        let (chip, model) = found.ok_or_else(|| ConfigError::Chip(name.into()))?;
        Ok(Self {
            chip,
            model,
            traits: Traits::of(chip),
            target_version: chip.version,
            large_bar: false,
            apu: model.vram_mib.is_none(),
            carve_out: false,
            no_atomics: false,
            no_sdma: false,
            no_mmio: false,
            vm_taken: false,
            hidden: false,
            denied: false,
            no_render_node: false,
            clock_khz: None,
            drift_ppm: 0,
            wraps_after: None,
            vram_mib: None,
            compute_units: None,
            xccs: model.xccs,
            stall_after: None,
            reset_after: None,
        })
    }

    fn apply(&mut self, option: Setting) -> Result<bool, ConfigError> {
        match (option.0, option.name()) {
            ("large-bar", _) => self.large_bar = true,
            ("apu", _) => self.apu = true,
            ("carve-out", _) => (self.apu, self.carve_out) = (true, true),
            ("no-atomics", _) => self.no_atomics = true,
            ("no-sdma", _) => self.no_sdma = true,
            ("no-mmio", _) => self.no_mmio = true,
            ("vm-taken", _) => self.vm_taken = true,
            ("hidden", _) => self.hidden = true,
            ("denied", _) => self.denied = true,
            ("no-render-node", _) => self.no_render_node = true,
            (_, "clock") => self.clock_khz = Some(option.number(1..=10_000_000)?),
            (_, "drift") => self.drift_ppm = option.number(-100_000..=100_000)?,
            (_, "wrap") => {
                self.wraps_after = Some(Duration::from_millis(option.number(1..=u32::MAX.into())?))
            }
            (_, "vram") => self.vram_mib = Some(option.number(1..=1 << 20)?),
            (_, "cus") => self.compute_units = Some(option.number(1..=512)?),
            (_, "xccs") => self.xccs = option.number(1..=self.model.xccs)?,
            (_, "version") => self.target_version = option.number(0..=u32::MAX)?,
            (_, "stall-after") => self.stall_after = Some(option.number(0..=u64::MAX)?),
            (_, "reset-after") => self.reset_after = Some(option.number(0..=u64::MAX)?),
            _ => return Ok(false),
        }
        Ok(true)
    }
}

/// One option: `name` or `name=value`.
#[derive(Clone, Copy)]
struct Setting<'t>(&'t str);

impl<'t> Setting<'t> {
    fn name(self) -> &'t str {
        self.0.split_once('=').map_or(self.0, |(name, _)| name)
    }

    fn number<T: FromStr + PartialOrd + std::fmt::Display>(
        self,
        range: RangeInclusive<T>,
    ) -> Result<T, ConfigError> {
        let value = self.0.split_once('=').and_then(|(_, value)| value.parse().ok());
        value
            .filter(|value| range.contains(value))
            .ok_or_else(|| self.needs(format!("a number from {} to {}", range.start(), range.end())))
    }

    fn needs(self, expected: String) -> ConfigError {
        ConfigError::Value { option: self.0.into(), expected }
    }
}
