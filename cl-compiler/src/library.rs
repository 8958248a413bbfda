//! The bitcode that a program is linked with: our device library, and then libclc.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsString;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};
use std::{fs, panic, thread};

use cl_core::BuildError;
use ockl::{Part, Role};

use crate::cache::{Cache, Digest, digest};
use crate::controls;
use crate::job::{Job, failed, front_end};
use crate::mentions::{Mentions, mangled_names};
use crate::options::{CompileOptions, WAVE64};

const PART_ARGUMENTS: &[&str] = &[
    "-O3",
    "-emit-llvm",
    "-fvisibility=hidden",
    "-DCODE_OBJECT_VERSION=6",
    // LLVM inlines nothing into a caller that treats subnormals in another way.
    "-Xclang",
    "-fdenormal-fp-math-f32=dynamic",
];

/// What a program uses is optimised with it, so a part need not be.
pub(crate) const UNOPTIMISED: [&str; 2] = ["-Xclang", "-disable-llvm-passes"];

/// Changes when the device library does.
pub(crate) static IDENTITY: LazyLock<Digest> = LazyLock::new(|| {
    digest(&ockl::PARTS.iter().map(|part| (part.text, part.language, part.names)).collect::<Vec<_>>())
});

/// Makes each part of the library when a program first needs it.
#[derive(Debug, Default)]
pub(crate) struct Library {
    made: Mutex<HashMap<Digest, Arc<Vec<u8>>>>,
}

impl Library {
    /// Clang's arguments that link all that `mentions` can need. The first file to define a name wins.
    pub fn arguments(
        &self,
        job: &Job,
        cache: Option<&Cache>,
        options: &CompileOptions,
        mentions: &Mentions,
    ) -> Result<Vec<OsString>, BuildError> {
        let is_needed = |part: &&Part| part.role == Role::Base || mentions.any(|name| part.defines(name));
        let parts: Vec<_> = ockl::PARTS.iter().filter(is_needed).collect();
        let (arguments, names) = thread::scope(|scope| {
            let names = begin(scope, || self.libclc_names(job, cache));
            (self.linking(job, cache, options, parts.iter().copied()), names())
        });
        let (mut arguments, names) = (arguments?, names?);
        let names: BTreeSet<_> = str::from_utf8(&names).unwrap_or_default().lines().collect();
        if parts.iter().any(|part| part.role == Role::OverLibclc)
            || mentions.any(|name| names.contains(name) && !parts.iter().any(|part| part.defines(name)))
        {
            arguments.extend(front_end("-mlink-builtin-bitcode", &job.tools.libclc));
        }
        Ok(arguments)
    }

    /// Clang's arguments that link `parts` and no more.
    pub fn linking<'a>(
        &self,
        job: &Job,
        cache: Option<&Cache>,
        options: &CompileOptions,
        parts: impl IntoIterator<Item = &'a Part>,
    ) -> Result<Vec<OsString>, BuildError> {
        let made: Vec<_> = thread::scope(|scope| {
            let make = |part| begin(scope, move || (part, self.part(job, cache, options, part)));
            let begun: Vec<_> = parts.into_iter().map(make).collect();
            begun.into_iter().map(|finish| finish()).collect()
        });
        let mut arguments = Vec::new();
        for (part, bitcode) in made {
            let option =
                if part.role == Role::Late { "-mlink-bitcode-file" } else { "-mlink-builtin-bitcode" };
            arguments.extend(front_end(option, job.write(&bitcode?)?));
        }
        Ok(arguments)
    }

    /// The bitcode of a part, for a program with these options.
    pub fn part(
        &self,
        job: &Job,
        cache: Option<&Cache>,
        options: &CompileOptions,
        part: &Part,
    ) -> Result<Arc<Vec<u8>>, BuildError> {
        let mut arguments: Vec<_> = [part.language, PART_ARGUMENTS].concat();
        arguments.extend(options.has(WAVE64).then_some(WAVE64));
        // Code that works across lanes is right only once it is inlined and in registers.
        arguments.extend(if options.has("-O0") { &["-fno-inline-functions"][..] } else { &UNOPTIMISED });
        let mut arguments: Vec<_> = arguments.into_iter().map(String::from).collect();
        if part.role == Role::Controls {
            arguments.extend(controls::definitions(job.target, options));
        }
        let key = digest(&(job.tools.identity, include_str!("job.rs"), job.target, &arguments, part.text));
        self.keep(key, cache, || {
            Ok(job.run(job.clang().args(&arguments).arg("-"), part.text.as_bytes())?.binary)
        })
    }

    fn libclc_names(&self, job: &Job, cache: Option<&Cache>) -> Result<Arc<Vec<u8>>, BuildError> {
        self.keep(digest(&(job.tools.identity, "names")), cache, || {
            let libclc = fs::read(&job.tools.libclc).map_err(|error| failed("cannot read libclc", error))?;
            Ok(Vec::from_iter(mangled_names(&libclc)).join("\n").into_bytes())
        })
    }

    fn keep(
        &self,
        key: Digest,
        cache: Option<&Cache>,
        make: impl FnOnce() -> Result<Vec<u8>, BuildError>,
    ) -> Result<Arc<Vec<u8>>, BuildError> {
        let made = || self.made.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(bytes) = made().get(&key) {
            return Ok(bytes.clone());
        }
        let bytes = match cache.and_then(|cache| cache.get(&key)) {
            Some(bytes) => bytes,
            None => make().inspect(|bytes| cache.iter().for_each(|cache| cache.put(&key, bytes)))?,
        };
        Ok(made().entry(key).or_insert(Arc::new(bytes)).clone())
    }
}

/// Starts `work` on a thread, and returns what waits for it. If there is no thread to be had, that does the work.
fn begin<'scope, T: Send + 'scope>(
    scope: &'scope thread::Scope<'scope, '_>,
    work: impl FnOnce() -> T + Copy + Send + 'scope,
) -> impl FnOnce() -> T {
    let thread = thread::Builder::new().spawn_scoped(scope, work);
    move || match thread {
        Ok(thread) => thread.join().unwrap_or_else(|cause| panic::resume_unwind(cause)),
        Err(_) => work(),
    }
}
