//! A program's source, and what has been made of it for each device.

use alloc::string::{String, ToString};
use alloc::sync::Arc;
use alloc::vec;
use alloc::vec::Vec;

use codeobj::Target;
use kfd::Mutex;

use super::{Context, Kernel};
use crate::{BinaryKind, BuildError, Built, Compiler, Error, Result};

/// Source or binaries, for some devices of a context.
pub struct Program {
    context: Arc<Context>,
    source: Option<Vec<u8>>,
    /// One for each device of the context.
    builds: Mutex<Vec<Build>>,
}

/// The outcome of the last build, compilation or link for one device.
#[derive(Clone, Default)]
pub struct Build {
    /// How it ended.
    pub status: BuildStatus,
    /// The options that it was given.
    pub options: String,
    /// What the compiler and the loader said.
    pub log: String,
    /// What it made, or what the program was made from.
    pub binary: Option<(BinaryKind, Arc<[u8]>)>,
    /// The executable on the device.
    pub loaded: Option<crate::Program>,
}

/// How a build ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs, reason = "the names say it all")]
pub enum BuildStatus {
    #[default]
    NotBuilt,
    InProgress,
    Succeeded,
    Failed,
}

/// Why a build, compilation or link did not succeed. The devices' logs say more.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BuildFailure {
    /// The compiler made nothing.
    #[error(transparent)]
    Compiler(#[from] BuildError),
    /// What it made cannot be loaded.
    #[error(transparent)]
    Load(#[from] Error),
    /// Another thread is building the program.
    #[error("the program is being built")]
    Busy,
    /// The program has no source, or an input has no suitable binary for a device.
    #[error("there is nothing to build from")]
    NoInput,
}

impl Program {
    /// A program of OpenCL C.
    pub fn from_source(context: &Arc<Context>, source: Vec<u8>) -> Self {
        let mut program = Self::empty(context);
        program.source = Some(source);
        program
    }

    /// A program that is yet to get binaries, or to be linked.
    pub fn empty(context: &Arc<Context>) -> Self {
        Self {
            context: context.clone(),
            source: None,
            builds: Mutex::new(vec![Build::default(); context.devices.len()]),
        }
    }

    /// Takes a stored binary for one device, and says whether it is whole and suits that device.
    pub fn set_binary(&mut self, device: usize, binary: &[u8]) -> Result<bool> {
        let kind = BinaryKind::of(binary, self.context.devices[device].gpu.target()?).ok();
        self.builds.get_mut()[device].binary = kind.map(|kind| (kind, binary.into()));
        Ok(kind.is_some())
    }

    /// The OpenCL C, if the program was made from that.
    pub fn source(&self) -> Option<&[u8]> {
        self.source.as_deref()
    }

    /// What the program has for one device.
    pub fn build_for(&self, device: usize) -> Build {
        self.builds.lock()[device].clone()
    }

    /// Makes and loads an executable for each of `devices`. An executable binary needs no compiler.
    pub fn build(
        &self,
        compiler: &dyn Compiler,
        devices: &[usize],
        options: &str,
    ) -> Result<(), BuildFailure> {
        let binary = |device: usize| self.build_for(device).binary;
        if self.source.is_none() && devices.iter().any(|&device| binary(device).is_none()) {
            return Err(BuildFailure::NoInput);
        }
        self.make(devices, options, &|device, target| match (&self.source, binary(device)) {
            (Some(source), _) => compiler.build(target, source, options),
            (None, Some((BinaryKind::Executable, binary))) => {
                Ok(Built { binary: binary.to_vec(), log: String::new() })
            }
            // Options for the compiler have nothing left to act on.
            (None, binary) => {
                compiler.link(target, &binary.iter().map(|(_, bytes)| &bytes[..]).collect::<Vec<_>>(), "")
            }
        })
    }

    /// Makes an object for each of `devices`.
    pub fn compile(
        &self,
        compiler: &dyn Compiler,
        devices: &[usize],
        headers: &[(&str, &[u8])],
        options: &str,
    ) -> Result<(), BuildFailure> {
        let source = self.source().ok_or(BuildFailure::NoInput)?;
        self.make(devices, options, &|_, target| compiler.compile(target, source, headers, options))
    }

    /// Links `inputs` into this program, for those of `devices` for which all have an object or a library. It is
    /// an error if only some of them do.
    pub fn link(
        &self,
        compiler: &dyn Compiler,
        devices: &[usize],
        inputs: &[&Self],
        options: &str,
    ) -> Result<(), BuildFailure> {
        let linkable = |input: &&Self, device| {
            input.build_for(device).binary.filter(|(kind, _)| *kind != BinaryKind::Executable)
        };
        let binaries =
            |device| inputs.iter().filter_map(|input| Some(linkable(input, device)?.1)).collect::<Vec<_>>();
        let devices: Vec<_> =
            devices.iter().copied().filter(|&device| !binaries(device).is_empty()).collect();
        if devices.is_empty() || devices.iter().any(|&device| binaries(device).len() != inputs.len()) {
            return Err(BuildFailure::NoInput);
        }
        self.make(&devices, options, &|device, target| {
            compiler.link(
                target,
                &binaries(device).iter().map(|binary| &binary[..]).collect::<Vec<_>>(),
                options,
            )
        })
    }

    /// Has `produce` make a binary for each of `devices`, and returns the first failure.
    fn make(
        &self,
        devices: &[usize],
        options: &str,
        produce: &dyn Fn(usize, Target) -> Result<Built, BuildError>,
    ) -> Result<(), BuildFailure> {
        let mut builds = self.builds.lock();
        if devices.iter().any(|&device| builds[device].status == BuildStatus::InProgress) {
            return Err(BuildFailure::Busy);
        }
        devices.iter().for_each(|&device| builds[device].status = BuildStatus::InProgress);
        drop(builds);

        let mut outcome = Ok(());
        for &device in devices {
            let gpu = self.context.devices[device].gpu;
            let mut build =
                Build { status: BuildStatus::Failed, options: options.into(), ..Build::default() };
            let mut attempt = || {
                let target = gpu.target()?;
                let Built { binary, log } = produce(device, target)?;
                build.log = log;
                let kind = BinaryKind::of(&binary, target)
                    .map_err(|error| BuildError::Failed { log: error.to_string() })?;
                build.loaded = (kind == BinaryKind::Executable).then(|| gpu.load(&binary)).transpose()?;
                (build.status, build.binary) = (BuildStatus::Succeeded, Some((kind, binary.into())));
                Ok::<_, BuildFailure>(())
            };
            if let Err(failure) = attempt() {
                build.log += &failure.to_string();
                // A stored binary outlives a failure to load it.
                build.binary = self.build_for(device).binary.filter(|_| self.source.is_none());
                outcome = outcome.and(Err(failure));
            }
            // What is built for a device serves its sub-devices too.
            let whole = &self.context.devices[device];
            for (place, (part, own)) in
                self.context.devices.iter().zip(self.builds.lock().iter_mut()).enumerate()
            {
                if place == device || whole.contains(part) && !devices.contains(&place) {
                    *own = build.clone();
                }
            }
        }
        outcome
    }

    /// The executable of some device. All have the same kernels.
    pub fn any_executable(&self) -> Option<crate::Program> {
        self.builds.lock().iter().find_map(|build| build.loaded.clone())
    }

    /// The kernel called `name` on every device that has an executable. It is `None` if no device does, or if
    /// their kernels take different arguments.
    pub fn kernel(&self, name: &str) -> Result<Option<Kernel>> {
        let loaded: Vec<_> = self.builds.lock().iter().map(|build| build.loaded.clone()).collect();
        let variants =
            loaded.into_iter().map(|program| program.map(|program| program.kernel(name)).transpose());
        Ok(Kernel::new(variants.collect::<Result<_>>()?))
    }
}
