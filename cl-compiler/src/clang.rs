//! The three ways to build, and what is kept of each.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;
use std::sync::LazyLock;

use borsh::BorshSerialize;
use cl_core::compiler::Linkable;
use cl_core::{BuildError, Built, Compiler};
use codeobj::Target;
use serde_json::json;

use crate::Settings;
use crate::cache::{Cache, Digest, digest};
use crate::includes::{self, Snapshot};
use crate::job::{Job, front_end};
use crate::library::{self, Library};
use crate::mentions::Mentions;
use crate::options::{CompileOptions, LinkOptions};
use crate::toolchain::Toolchain;

/// The most bytes in the inputs of one build.
const LARGEST_INPUT: usize = 1 << 30;

/// What clang gets when it makes machine code.
const CODE_ARGUMENTS: &[&str] = &["-mllvm", "-amdgpu-internalize-symbols"];

/// Tells clang what the device offers.
static LANGUAGE_ARGUMENTS: LazyLock<Vec<String>> = LazyLock::new(|| {
    let offered = ockl::EXTENSIONS.iter().chain(ockl::FEATURES);
    let list: String = offered.map(|capability| format!(",+{}", capability.name)).collect();
    ["-xcl", "-D__OPENCL_VERSION__=300", "-Xclang", &format!("-cl-ext=-all{list}")].map(String::from).into()
});

/// Changes when this crate would build anything differently, even within one version.
static RECIPE: LazyLock<Digest> = LazyLock::new(|| {
    let code = [include_str!("clang.rs"), include_str!("job.rs"), include_str!("library.rs")];
    digest(&(env!("CARGO_PKG_VERSION"), code, &*LANGUAGE_ARGUMENTS, *library::IDENTITY))
});

/// The compiler that runs clang and lld. Making one touches no file.
#[derive(Debug)]
pub struct Clang {
    settings: Settings,
    library: Library,
}

/// A result, and if it may be kept, the files that it depends on.
type Outcome = Result<(Built, Option<Snapshot>), BuildError>;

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
            let definitions = options.arguments.iter().filter_map(|word| word.strip_prefix("-D"));
            let mentions = Mentions::in_source(definitions.map(str::as_bytes).chain([source]));
            let mut clang = job.clang();
            clang.args(CODE_ARGUMENTS).args(self.library.arguments(job, cache, &mentions)?);
            let (object, snapshot) = run_on_source(job, &mut clang, source, &options)?;
            Ok((job.finish(object)?, snapshot))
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
        let key = digest(&(*RECIPE, tools.identity, target, inputs));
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
        let (target, options) = (&target.to_string(), CompileOptions::parse(options)?);
        let header_texts = || headers.iter().map(|&(_, text)| text);
        check_size(header_texts().chain([source]))?;
        self.cached(target, &("compile", source, headers, &options.arguments), |job, _| {
            let mut clang = job.clang();
            // Optimising waits for the link, when the built-in functions are there.
            clang.args(["-emit-llvm", "-Xclang", "-disable-llvm-passes"]);
            embed_headers(job, &mut clang, headers)?;
            let (Built { binary, log }, snapshot) = run_on_source(job, &mut clang, source, &options)?;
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
            let mut clang = job.clang();
            clang.args(["-xir", "-O3", "-"]).args(CODE_ARGUMENTS);
            for module in others {
                clang.args(front_end("-mlink-bitcode-file", &job.write(module)?));
            }
            clang.args(self.library.arguments(job, cache, &Mentions::Anything)?);
            Ok((job.finish(job.run(&mut clang, first)?)?, Some(Snapshot::new())))
        })
    }
}

fn check_size<'a>(inputs: impl IntoIterator<Item = &'a [u8]>) -> Result<(), BuildError> {
    if inputs.into_iter().map(<[u8]>::len).sum::<usize>() > LARGEST_INPUT {
        return Err(BuildError::Failed { log: "error: the program is larger than 1 GiB\n".into() });
    }
    Ok(())
}

/// The source is standard input, so that its lines keep their numbers and it includes from the working
/// directory.
fn run_on_source(job: &Job, clang: &mut Command, source: &[u8], options: &CompileOptions) -> Outcome {
    let list = job.new_path();
    clang.args(&*LANGUAGE_ARGUMENTS).args(&options.arguments).arg("-");
    let built = job.run(clang.args(front_end("-header-include-file", &list)), source)?;
    let mut texts = options.arguments.iter().map(String::as_bytes).chain([source]);
    let list = fs::read(list).ok().filter(|_| !texts.any(includes::is_volatile));
    let snapshot = |list: Vec<u8>| {
        includes::snapshot(&includes::parse_list(&list), &options.include_directories, job.began)
    };
    Ok((built, list.and_then(snapshot)))
}

/// Lays the headers over the working directory, in clang's eyes only. So no name can make us write a file.
fn embed_headers(job: &Job, clang: &mut Command, headers: &[(&str, &[u8])]) -> Result<(), BuildError> {
    let (mut names, mut roots) = (BTreeSet::new(), Vec::new());
    // Of headers with one name, the first counts.
    for (name, text) in headers.iter().filter(|(name, _)| !name.is_empty() && names.insert(name)) {
        roots.push(
            json!({"type": "file", "name": name, "external-contents": job.write(text)?.to_string_lossy()}),
        );
    }
    if !roots.is_empty() {
        let overlay = json!({"version": 0, "use-external-names": false, "roots": roots});
        clang.arg("-ivfsoverlay").arg(job.write(overlay.to_string().as_bytes())?).arg("-I.");
    }
    Ok(())
}
