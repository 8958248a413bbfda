//! Machine code, around the faults of LLVM 22's back end.
//!
//! Most programs take one run of clang. One that shows signs of a fault is built again in two halves, and its IR
//! is mended between them.

use std::process::Command;

use cl_core::BuildError;

use crate::job::Job;
use crate::library::UNOPTIMISED;
use crate::options::{CompileOptions, UNSAFE_MATH, WAVE64};
use crate::unit::Outcome;
use crate::{half_product, hoisting};

const ARGUMENTS: &[&str] = &[
    "-mllvm",
    "-amdgpu-internalize-symbols",
    // With this rewrite LLVM 22 drops the masks of a 64-bit `(a & 0xffffff) * (b & 0xffffff) + c`.
    "-mllvm",
    "-amdgpu-codegenprepare-mul24=0",
];

/// LLVM 22 would make `sqrt(x)` of `pow(x, 0.5)` and `rootn(x, 2)`, which differ at -0 and -∞.
const EXACT_CALLS: &[&str] = &["-mllvm", "-amdgpu-simplify-libcall=0"];

/// The last pass before control flow is structured at which clang can stop.
const MIDPOINT: &str = "amdgpu-unify-divergent-exit-nodes";

/// Makes a code object of the program that `compile` gives to clang.
pub(crate) fn code_object(
    job: &Job,
    options: &CompileOptions,
    compile: impl Fn(&mut Command) -> Outcome,
) -> Outcome {
    let clang = |action: &str| {
        let mut clang = job.clang();
        clang.args(ARGUMENTS).args(if options.has_any(UNSAFE_MATH) { &[][..] } else { EXACT_CALLS });
        clang.args(["-mllvm", &format!("-{action}-after={MIDPOINT}")]);
        clang
    };
    let (mut object, mut snapshot) = compile(&mut clang("print")).map_err(|error| match error {
        BuildError::Failed { log } => BuildError::Failed { log: messages_and_ir(&log).0 },
        other => other,
    })?;
    let functions;
    (object.log, functions) = messages_and_ir(&object.log);
    let has_half_product = half_product::may_be_in(&object.binary);
    if has_half_product || hoisting::may_be_in(&functions) {
        let stopped;
        (stopped, snapshot) = compile(clang("stop").arg("-S"))?;
        let mut ir = hoisting::isolate_jumps(&module_in(&String::from_utf8_lossy(&stopped.binary)));
        if has_half_product {
            ir = half_product::hide_operands(&ir);
        }
        let mut clang = clang("start");
        clang.args(UNOPTIMISED).args(options.has(WAVE64).then_some(WAVE64));
        let level = if options.has("-O0") { "-O0" } else { "-O3" };
        object.binary = job.run(clang.args(["-xir", level, "-"]), ir.as_bytes())?.binary;
    }
    Ok((job.finish(object)?, snapshot))
}

/// LLVM prints functions only to the stream that has its messages.
fn messages_and_ir(log: &str) -> (String, String) {
    let (mut messages, mut ir, mut is_ir) = (String::new(), String::new(), false);
    for line in log.split_inclusive('\n') {
        is_ir |= line.starts_with("*** IR Dump ");
        if is_ir { &mut ir } else { &mut messages }.push_str(line);
        is_ir &= line != "}\n";
    }
    (messages, ir)
}

/// A stopped back end writes YAML, whose first document is the indented IR.
fn module_in(yaml: &str) -> String {
    let lines = yaml.lines().skip(1).take_while(|&line| line != "...");
    lines.flat_map(|line| [line.strip_prefix("  ").unwrap_or(line), "\n"]).collect()
}
