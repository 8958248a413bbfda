//! The three ways to build, and what is kept of each.

use std::sync::LazyLock;

use borsh::BorshSerialize;
use cl_core::compiler::Linkable;
use cl_core::{BuildError, Built, Compiler};
use codeobj::Target;
use ockl::{Part, Role};

use crate::Settings;
use crate::back_end::code_object;
use crate::cache::{Cache, Digest, digest};
use crate::includes::{self, Snapshot};
use crate::job::{Job, front_end};
use crate::library::{self, Library};
use crate::mentions::Mentions;
use crate::options::{CompileOptions, LinkOptions, WAVE64};
use crate::toolchain::Toolchain;
use crate::unit::{self, Outcome, Unit, is_of_ockl};

/// The most bytes in the inputs of one build.
const LARGEST_INPUT: usize = 1 << 30;

/// Changes when this crate would build anything differently, even within one version.
static RECIPE: LazyLock<Digest> = LazyLock::new(|| {
    let code = [
        ockl::ADDITIONS,
        include_str!("back_end.rs"),
        include_str!("clang.rs"),
        include_str!("controls.rs"),
        include_str!("half_product.rs"),
        include_str!("hoisting.rs"),
        include_str!("job.rs"),
        include_str!("library.rs"),
        include_str!("unit.rs"),
        ockl::HEADER,
        ockl::regions::HEADER,
    ];
    digest(&(env!("CARGO_PKG_VERSION"), code, *library::IDENTITY))
});

/// The compiler that runs clang and lld. Making one touches no file.
#[derive(Debug)]
pub struct Clang {
    settings: Settings,
    library: Library,
}

impl Clang {
    /// A compiler with these settings.
    pub fn new(settings: Settings) -> Self {
        Self { settings, library: Library::default() }
    }

    /// A compiler with [`Settings::from_environment`].
    pub fn from_environment() -> Self {
        Self::new(Settings::from_environment())
    }

    /// Like [`Compiler::build`], for any target id that clang takes, such as `gfx11-generic`.
    pub fn build_for(&self, target: &str, source: &[u8], options: &str) -> Result<Built, BuildError> {
        let options = CompileOptions::parse(options)?;
        check_size([source])?;
        self.cached(target, &("build", source, &options.arguments), |job, cache| {
            let unit = Unit::new(job, source, &[], &options)?;
            let libraries = self.library.arguments(job, cache, &options, &unit.mentions)?;
            code_object(job, &options, |clang| unit.run(clang.args(&libraries)))
        })
    }

    /// OCKL as one bitcode file, for programs in other languages. [`ockl::HEADER`] declares its functions, and
    /// its controls follow `options`.
    pub fn ockl_for(&self, target: &str, options: &str) -> Result<Built, BuildError> {
        let options = CompileOptions::parse(options)?;
        self.cached(target, &("ockl", &options.arguments), |job, cache| {
            let mut clang = job.clang();
            clang.args(["-xc", "-O3", "-emit-llvm", "-"]).args(options.has(WAVE64).then_some(WAVE64));
            for part in ockl::PARTS.iter().filter(|part| part.names.split(' ').any(is_of_ockl)) {
                let bitcode = self.library.part(job, cache, &options, part)?;
                clang.args(front_end("-mlink-bitcode-file", job.write(&bitcode)?));
            }
            Ok((job.run(&mut clang, b"")?, Some(Snapshot::new())))
        })
    }

    fn cached(
        &self,
        target: &str,
        inputs: &impl BorshSerialize,
        make: impl FnOnce(&Job, Option<&Cache>) -> Outcome,
    ) -> Result<Built, BuildError> {
        let tools = Toolchain::find(&self.settings)?;
        let cache = Cache::open(&self.settings);
        let key = digest(&(*RECIPE, tools.identity, target, unit::language_arguments(target), inputs));
        if let Some((binary, log, snapshot)) = cache.as_ref().and_then(|cache| cache.get(&key))
            && includes::is_current(&snapshot)
        {
            return Ok(Built { binary, log });
        }
        let (built, snapshot) = make(&Job::new(&tools, target)?, cache.as_ref())?;
        if let (Some(cache), Some(snapshot)) = (cache, snapshot) {
            cache.put(&key, &(&built.binary, &built.log, snapshot));
        }
        Ok(built)
    }
}

impl Compiler for Clang {
    fn is_available(&self) -> bool {
        Toolchain::find(&self.settings).is_ok()
    }

    fn build(&self, target: Target, source: &[u8], options: &str) -> Result<Built, BuildError> {
        self.build_for(&target.to_string(), source, options)
    }

    fn compile(
        &self,
        target: Target,
        source: &[u8],
        headers: &[(&str, &[u8])],
        options: &str,
    ) -> Result<Built, BuildError> {
        let (target, options) = (&target.to_string(), CompileOptions::parse_for_linking(options)?);
        let header_texts = || headers.iter().map(|&(_, text)| text);
        check_size(header_texts().chain([source]))?;
        self.cached(target, &("compile", source, headers, &options.arguments), |job, cache| {
            let unit = Unit::new(job, source, headers, &options)?;
            let mut clang = job.clang();
            // Optimising waits for the link, when the built-in functions are there.
            clang.args(["-emit-llvm", "-Xclang", "-disable-llvm-passes"]);
            let is_needed =
                |part: &&Part| part.role == Role::Controls && unit.mentions.any(|name| part.defines(name));
            clang.args(self.library.linking(job, cache, &options, ockl::PARTS.iter().filter(is_needed))?);
            let (Built { binary, log }, snapshot) = unit.run(&mut clang)?;
            let binary = Linkable { is_library: false, target, modules: vec![&binary] }.to_bytes();
            Ok((Built { binary, log }, snapshot.filter(|_| !header_texts().any(includes::is_volatile))))
        })
    }

    fn link(&self, device: Target, inputs: &[&[u8]], options: &str) -> Result<Built, BuildError> {
        let (target, options) = (&device.to_string(), LinkOptions::parse(options)?);
        check_size(inputs.iter().copied())?;
        let mut modules = Vec::new();
        for (index, input) in inputs.iter().enumerate() {
            let refuse = |error| BuildError::Failed { log: format!("error: input {index}: {error}\n") };
            modules.extend(Linkable::parse_for(input, device).map_err(refuse)?.modules);
        }
        if options.create_library {
            let binary = Linkable { is_library: true, target, modules }.to_bytes();
            return Ok(Built { binary, log: String::new() });
        }
        let Some((first, others)) = modules.split_first() else {
            return Err(BuildError::Failed { log: "error: there is nothing to link\n".into() });
        };
        self.cached(target, &("link", &modules), |job, cache| {
            let (options, mut arguments) = (CompileOptions::parse("")?, Vec::new());
            for module in others {
                arguments.extend(front_end("-mlink-bitcode-file", job.write(module)?));
            }
            arguments.extend(self.library.arguments(job, cache, &options, &Mentions::Anything)?);
            code_object(job, &options, |clang| {
                Ok((
                    job.run(clang.args(["-xir", "-O3", "-"]).args(&arguments), first)?,
                    Some(Snapshot::new()),
                ))
            })
        })
    }
}

fn check_size<'a>(inputs: impl IntoIterator<Item = &'a [u8]>) -> Result<(), BuildError> {
    if inputs.into_iter().map(<[u8]>::len).sum::<usize>() > LARGEST_INPUT {
        return Err(BuildError::Failed { log: "error: the program is larger than 1 GiB\n".into() });
    }
    Ok(())
}
