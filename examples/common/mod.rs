//! How the examples check their results and end.

use std::error::Error;
use std::fmt::Debug;
use std::process::ExitCode;

pub type Outcome = Result<(), Box<dyn Error>>;

/// Prints an error as a sentence, where returning it from `main` would print its `Debug` form.
pub fn exit(outcome: Outcome) -> ExitCode {
    let report = |error: &_| eprintln!("{}: {error}", env!("CARGO_CRATE_NAME"));
    outcome.inspect_err(report).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

/// Compares the GPU's results with the CPU's.
pub fn compare<T: PartialEq + Debug>(results: &[T], expected: impl IntoIterator<Item = T>) -> Outcome {
    let expected: Vec<_> = expected.into_iter().collect();
    if let Some(i) = (0..results.len().max(expected.len())).find(|&i| results.get(i) != expected.get(i)) {
        return Err(
            format!("result {i} is {:?}, but the CPU has {:?}", results.get(i), expected.get(i)).into()
        );
    }
    println!("All {} results match the CPU's.", results.len());
    Ok(())
}

/// Compares pairs of the GPU's result and the CPU's, which rounding may set apart.
#[allow(dead_code, reason = "most examples are exact")]
pub fn compare_within(tolerance: f32, pairs: impl IntoIterator<Item = (f32, f32)>) -> Outcome {
    let forgive = |(result, expected): (f32, f32)| {
        (result, if (result - expected).abs() <= tolerance { result } else { expected })
    };
    let (results, expected): (Vec<_>, Vec<_>) = pairs.into_iter().map(forgive).unzip();
    compare(&results, expected)
}
