//! OpenCL's build options. Clang sees only what is on these lists, so no option can load or write a file.

use cl_core::BuildError;

/// Options for compiling that clang takes as they are.
const FOR_COMPILING: &[&str] = &[
    "-cl-single-precision-constant",
    "-cl-fp32-correctly-rounded-divide-sqrt",
    "-cl-mad-enable",
    "-cl-uniform-work-group-size",
    "-cl-kernel-arg-info",
    "-w",
    "-Werror",
    "-g",
];

/// Options that relax arithmetic, which the linker accepts too.
const FOR_ARITHMETIC: &[&str] = &[
    "-cl-denorms-are-zero",
    "-cl-no-signed-zeros",
    "-cl-unsafe-math-optimizations",
    "-cl-finite-math-only",
    "-cl-fast-relaxed-math",
];

/// Each allows results beyond OpenCL's error limits.
pub(crate) const UNSAFE_MATH: &[&str] = &["-cl-unsafe-math-optimizations", "-cl-fast-relaxed-math"];

/// Ours: waves of 64 lanes on chips that default to 32. Modules that differ in it could not be linked.
pub(crate) const WAVE64: &str = "-mwavefrontsize64";

const STANDARDS: &[&str] = &["CL1.0", "CL1.1", "CL1.2", "CL2.0", "CL3.0"];

/// The options of `clBuildProgram` and `clCompileProgram`.
#[derive(Debug)]
pub struct CompileOptions {
    /// What clang is given.
    pub arguments: Vec<String>,
    pub(crate) include_directories: Vec<String>,
}

impl CompileOptions {
    /// Checks options without building anything.
    pub fn parse(options: &str) -> Result<Self, BuildError> {
        let (mut arguments, mut include_directories) = (Vec::new(), Vec::new());
        let (mut standard, mut level) = ("CL1.2", "-O3");
        let words = split(options)?;
        let mut words = words.iter().map(String::as_str);
        while let Some(word) = words.next() {
            let mut value = || {
                let value = Some(&word[2..]).filter(|joined| !joined.is_empty()).or_else(|| words.next());
                value.ok_or_else(|| invalid(format!("{word} needs a value")))
            };
            match word {
                "-cl-opt-disable" => level = "-O0",
                // These two allow what clang does anyway.
                "-cl-strict-aliasing" | "-cl-no-subgroup-ifp" => {}
                _ if FOR_COMPILING.contains(&word) || FOR_ARITHMETIC.contains(&word) || word == WAVE64 => {
                    arguments.push(word.into());
                }
                _ if word.starts_with("-D") || word.starts_with("-U") => {
                    arguments.push(format!("{}{}", &word[..2], macro_definition(value()?)?));
                }
                _ if word.starts_with("-I") => include_directories.push(plain_path(value()?)),
                _ => match word.strip_prefix("-cl-std=") {
                    Some(name) if STANDARDS.contains(&name) => standard = name,
                    Some(_) => return Err(invalid(format!("{word} is none of {}", STANDARDS.join(", ")))),
                    None => return Err(invalid(format!("{word:?} is not an option of OpenCL's compiler"))),
                },
            }
        }
        if !arguments.iter().any(|word| word == "-Werror") {
            // Programs have long relied on these conversions, of which older compilers only warn.
            arguments.extend(
                ["-Wno-error=incompatible-pointer-types", "-Wno-error=int-conversion"].map(String::from),
            );
        }
        arguments.extend([format!("-cl-std={standard}"), level.into()]);
        arguments.extend(include_directories.iter().map(|directory| format!("-I{directory}")));
        Ok(Self { arguments, include_directories })
    }

    /// The options of `clCompileProgram`.
    pub(crate) fn parse_for_linking(options: &str) -> Result<Self, BuildError> {
        Some(Self::parse(options)?)
            .filter(|options| !options.has(WAVE64))
            .ok_or_else(|| invalid(format!("{WAVE64} is only for a program that is built in one step")))
    }

    pub(crate) fn has(&self, option: &str) -> bool {
        self.arguments.iter().any(|word| word == option)
    }

    pub(crate) fn has_any(&self, options: &[&str]) -> bool {
        options.iter().any(|option| self.has(option))
    }

    /// The text of the `-D` options, and then `source`.
    pub(crate) fn texts<'a>(&'a self, source: &'a [u8]) -> impl Iterator<Item = &'a [u8]> {
        self.arguments.iter().filter_map(|word| word.strip_prefix("-D")).map(str::as_bytes).chain([source])
    }
}

/// The options of `clLinkProgram`. Those for arithmetic are permissions, of which no use is made.
#[derive(Debug)]
pub struct LinkOptions {
    pub(crate) create_library: bool,
}

impl LinkOptions {
    /// Checks options without linking anything.
    pub fn parse(options: &str) -> Result<Self, BuildError> {
        let (mut create_library, mut enable_link_options) = (false, false);
        for word in split(options)? {
            match word.as_str() {
                "-create-library" => create_library = true,
                "-enable-link-options" => enable_link_options = true,
                // The specification has spelled the first in both ways.
                "-cl-no-signed-zeroes" | "-cl-no-subgroup-ifp" => {}
                word if FOR_ARITHMETIC.contains(&word) => {}
                word => return Err(invalid(format!("{word:?} is not an option of OpenCL's linker"))),
            }
        }
        if enable_link_options && !create_library {
            return Err(invalid("-enable-link-options needs -create-library".into()));
        }
        Ok(Self { create_library })
    }
}

/// Quotes and backslashes group words as in a shell. Nothing is expanded.
fn split(options: &str) -> Result<Vec<String>, BuildError> {
    if options.contains('\0') {
        return Err(invalid("they hold a NUL".into()));
    }
    // NUL stands in for `#`, which would start a comment.
    let words = shlex::split(&options.replace('\r', " ").replace('#', "\0"));
    let words = words.ok_or_else(|| invalid("a quote or an escape is not closed".into()))?;
    Ok(words.iter().map(|word| word.replace('\0', "#")).collect())
}

fn macro_definition(text: &str) -> Result<&str, BuildError> {
    let starts_as_a_name = text.starts_with(|first: char| first.is_alphabetic() || first == '_');
    starts_as_a_name.then_some(text).ok_or_else(|| invalid(format!("{text:?} does not name a macro")))
}

/// Clang gives a meaning to a leading `@`, `=` or `-`.
fn plain_path(path: &str) -> String {
    if path.starts_with(['/', '.']) { path.into() } else { format!("./{path}") }
}

fn invalid(problem: String) -> BuildError {
    BuildError::InvalidOptions(problem)
}
