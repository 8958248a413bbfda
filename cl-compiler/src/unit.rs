//! One translation unit of the user's: what clang needs to read it, and what it depends on.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::process::Command;

use cl_core::{BuildError, Built};
use memchr::memmem;
use serde_json::json;

use crate::controls::chip_of;
use crate::includes::{self, Snapshot};
use crate::job::{Job, failed, front_end};
use crate::mentions::Mentions;
use crate::options::CompileOptions;

/// Tells clang what the device offers.
pub(crate) fn language_arguments(target: &str) -> Vec<String> {
    let chip = chip_of(target);
    let offered: Vec<_> = match chip {
        Some(chip) => ockl::extensions(chip).chain(ockl::features(chip)).collect(),
        None => [ockl::EXTENSIONS, ockl::FEATURES].concat(),
    };
    let list: String = offered.iter().map(|capability| format!(",+{}", capability.name)).collect();
    let images = chip.is_some_and(|chip| chip.has_images).then_some("-D__IMAGE_SUPPORT__=1");
    let extensions = format!("-cl-ext=-all{list}");
    ["-xcl", "-D__OPENCL_VERSION__=300", "-Xclang", &extensions]
        .into_iter()
        .chain(images)
        .map(String::from)
        .collect()
}

/// A result, and if it may be kept, the files that it depends on.
pub(crate) type Outcome = Result<(Built, Option<Snapshot>), BuildError>;

pub(crate) struct Unit<'a> {
    job: &'a Job<'a>,
    source: &'a [u8],
    options: &'a CompileOptions,
    /// The source is standard input, so that its lines keep their numbers and it includes from the working
    /// directory.
    arguments: Vec<OsString>,
    pub mentions: Mentions,
}

impl<'a> Unit<'a> {
    pub fn new(
        job: &'a Job<'a>,
        source: &'a [u8],
        headers: &[(&str, &[u8])],
        options: &'a CompileOptions,
    ) -> Result<Self, BuildError> {
        let mut arguments = embed_headers(job, headers)?;
        arguments.extend(language_arguments(job.target).iter().chain(&options.arguments).map(OsString::from));
        arguments.push("-".into());
        let mentions = match Mentions::in_source(options.texts(source)) {
            Some(mentions) => mentions,
            // One more process costs far less than loading every library.
            None => {
                arguments.extend(offer_own_headers(job)?);
                let text = job.run(job.clang().args(&arguments).arg("-E"), source)?.binary;
                Mentions::in_preprocessed(after_prelude(&text))
            }
        };
        Ok(Self { job, source, options, arguments, mentions })
    }

    pub fn run(&self, clang: &mut Command) -> Outcome {
        let (job, list) = (self.job, self.job.new_path());
        clang.args(&self.arguments).args(front_end("-header-include-file", &list));
        let declarations = declarations(&self.mentions);
        let header = (!declarations.is_empty()).then(|| job.write(declarations.as_bytes())).transpose()?;
        if let Some(header) = &header {
            clang.arg("-include").arg(header);
        }
        let built = job.run(clang, self.source)?;
        let is_volatile = self.options.texts(self.source).any(includes::is_volatile);
        let snapshot = |list: Vec<u8>| {
            let mut included = includes::parse_list(&list);
            included
                .retain(|path| header.as_ref().is_none_or(|header| header.as_os_str().as_bytes() != path));
            includes::snapshot(&included, &self.options.include_directories, job.began)
        };
        Ok((built, fs::read(list).ok().filter(|_| !is_volatile).and_then(snapshot)))
    }
}

/// As system headers, they are not listed among the files that a build depends on.
fn offer_own_headers(job: &Job) -> Result<[OsString; 2], BuildError> {
    let directory = job.new_path();
    let header = directory.join(ockl::regions::HEADER_NAME);
    let written = fs::create_dir_all(header.parent().unwrap_or(&directory))
        .and_then(|()| fs::write(&header, ockl::regions::HEADER));
    written.map_err(|error| failed("cannot write a temporary file", error))?;
    Ok(["-isystem".into(), directory.into()])
}

/// The preprocessor's output without clang's own header, which declares `printf`.
fn after_prelude(text: &[u8]) -> &[u8] {
    &text[memmem::find(text, b"\n# 1 \"<stdin>\" 2").unwrap_or(0)..]
}

pub(crate) fn is_of_ockl(name: &str) -> bool {
    ["__ockl_", "__oclc_", "__barecl_"].iter().any(|start| name.starts_with(start))
}

/// What the program sees before its first line.
fn declarations(mentions: &Mentions) -> String {
    let mut text = String::new();
    if mentions.any(ockl::needs_additions) {
        text += &format!("#line 1 \"additions.h\"\n{}", ockl::ADDITIONS);
    }
    if mentions.any(is_of_ockl) {
        // It is for the program to enable `half`.
        text +=
            &format!("#line 1 \"ockl.h\"\n{}#pragma OPENCL EXTENSION cl_khr_fp16 : disable\n", ockl::HEADER);
    }
    text
}

/// Lays the headers over the working directory, in clang's eyes only. So no name can make us write a file.
fn embed_headers(job: &Job, headers: &[(&str, &[u8])]) -> Result<Vec<OsString>, BuildError> {
    let (mut names, mut roots) = (BTreeSet::new(), Vec::new());
    // Of headers with one name, the first counts.
    for (name, text) in headers.iter().filter(|(name, _)| !name.is_empty() && names.insert(name)) {
        // Clang resolves `..` only in absolute names.
        let name = std::path::absolute(name).unwrap_or_else(|_| name.into());
        roots.push(
            json!({"type": "file", "name": name.to_string_lossy(), "external-contents": job.write(text)?.to_string_lossy()}),
        );
    }
    if roots.is_empty() {
        return Ok(Vec::new());
    }
    let overlay = json!({"version": 0, "use-external-names": false, "roots": roots});
    Ok(vec!["-ivfsoverlay".into(), job.write(overlay.to_string().as_bytes())?.into(), "-I.".into()])
}
