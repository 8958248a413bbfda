//! The device library, run on the software GPU and compared with the CPU and with AMD's libraries.

#[allow(dead_code, reason = "the benchmark uses the rest")]
mod cases;
mod contention;
mod environment;
#[path = "../compiler/rig.rs"]
#[allow(dead_code)]
mod rig;

use std::collections::BTreeSet;

use cases::{Builder, Case, Suite};

/// Checks each case against its reference, and if AMD has the function, against AMD's results too.
fn check(cases: &[Case], options: &str) {
    let suite = Suite::build(cases, Builder::Ours, options);
    let amd = testkit::rocm().map(|rocm| Suite::build(cases, Builder::Amd(&rocm), options));
    let mut problems = Vec::new();
    for (index, case) in cases.iter().enumerate() {
        for &items in case.reach.group_sizes() {
            let input = case.input(items, suite.wave_size);
            let ours = suite.run(index, &input).expect("we have every function");
            let theirs = amd.as_ref().filter(|_| case.is_exact).and_then(|amd| amd.run(index, &input));
            if let Err(problem) = case.judge(&input, &ours, theirs.as_deref()) {
                problems.push(problem);
                break;
            }
        }
    }
    assert!(problems.is_empty(), "with {options:?}:\n{}", problems.join("\n"));
}

fn check_in_each_wave_size(cases: &[Case]) {
    for options in cases::wave_options() {
        check(cases, options);
    }
}

#[test]
fn ockls_functions_of_one_lane() {
    check_in_each_wave_size(&cases::plain::all());
}

#[test]
fn ockls_wavefront_functions() {
    check_in_each_wave_size(&cases::wave::of_ockl());
}

#[test]
fn sub_group_functions() {
    check_in_each_wave_size(&cases::wave::of_sub_groups());
}

#[test]
fn work_group_functions() {
    check_in_each_wave_size(&cases::wave::of_work_groups());
}

#[test]
fn atomic_functions() {
    check(&cases::atomic::of_opencl_1(), "");
    check(&cases::atomic::of_c11(), "");
}

#[test]
fn lanes_are_crossed_rightly_without_optimisation() {
    let mut cases = cases::wave::of_sub_groups();
    cases.extend(cases::wave::of_work_groups());
    cases.retain(|case| {
        case.call.contains("_min") && case.result == cases::LONG || case.call.contains("shuffle_xor")
    });
    cases.iter_mut().for_each(|case| case.amd_has_it = false);
    check(&cases, "-cl-opt-disable");
}

#[test]
fn every_function_of_ockl_has_a_case() {
    let source = "#include <ockl.h>";
    let names_in = |text: &str| -> BTreeSet<String> {
        let calls = text
            .split('(')
            .filter_map(|before| before.rsplit(|c: char| !c.is_alphanumeric() && c != '_').next());
        calls
            .filter(|name| name.starts_with("__ockl_") && !name.contains("image"))
            .map(String::from)
            .collect()
    };
    let mut clang = std::process::Command::new("clang-22");
    clang.args(["-E", "-xc", "-I../ockl/device"]).arg(testkit::file(source.as_bytes()));
    let declared = names_in(&testkit::run(&mut clang));
    let cases = cases::plain::all().into_iter().chain(cases::wave::of_ockl());
    let calls: String = cases
        .map(|case| case.call)
        .chain(environment::SOURCES.map(String::from))
        .collect::<Vec<_>>()
        .join(" ");
    assert_eq!(declared.len(), 144);
    assert_eq!(declared.difference(&names_in(&calls)).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn float_maths_keeps_its_error_limits() {
    check(&cases::maths::all(cases::FLOAT), "");
}

#[test]
fn double_maths_keeps_its_error_limits() {
    check(&cases::maths::all(cases::DOUBLE), "");
}

#[test]
fn half_maths_keeps_its_error_limits() {
    check(&cases::maths::all(cases::HALF), "");
}

#[test]
fn maths_needs_no_optimisation() {
    check(&cases::maths::all(cases::FLOAT), "-cl-opt-disable");
}
