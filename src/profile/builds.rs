//! A compiler that turns timed regions on, and records how long it takes.

use cl_core::{BuildError, Built, Compiler};
use codeobj::Target;

use super::{Entry, Recorder};

/// The compiler of a profiled process.
#[derive(Debug)]
pub struct Profiled<C>(pub C);

fn timed(
    step: &str,
    input_bytes: usize,
    run: impl FnOnce() -> Result<Built, BuildError>,
) -> Result<Built, BuildError> {
    let now = || cl_core::now().as_nanos() as u64;
    let (start, outcome, end) = (now(), run(), now());
    let entry = Entry::Build {
        step: step.into(),
        start,
        end,
        input_bytes: input_bytes as u64,
        has_failed: outcome.is_err(),
    };
    Recorder::get().inspect(|recorder| recorder.add(&entry));
    outcome
}

fn with_regions(options: &str) -> String {
    format!("-D {} {options}", ockl::regions::SWITCH)
}

impl<C: Compiler> Compiler for Profiled<C> {
    fn is_available(&self) -> bool {
        self.0.is_available()
    }

    fn build(&self, target: Target, source: &[u8], options: &str) -> Result<Built, BuildError> {
        timed("build", source.len(), || self.0.build(target, source, &with_regions(options)))
    }

    fn compile(
        &self,
        target: Target,
        source: &[u8],
        headers: &[(&str, &[u8])],
        options: &str,
    ) -> Result<Built, BuildError> {
        timed("compile", source.len(), || self.0.compile(target, source, headers, &with_regions(options)))
    }

    fn link(&self, target: Target, inputs: &[&[u8]], options: &str) -> Result<Built, BuildError> {
        timed("link", inputs.iter().map(|input| input.len()).sum(), || self.0.link(target, inputs, options))
    }
}
