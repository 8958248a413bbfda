//! BareCL beside ROCr and HIP on one software GPU, and that GPU beside PoCL and Oclgrind.
//!
//! An argument keeps only the rows whose label has it. The exit status is 1 if a count is over its limit.

mod rows;
mod rust_api;
mod subject;

use std::env;
use std::process::ExitCode;

use rows::{Row, Target};
use subject::Bench;

fn number(value: f64) -> String {
    let decimals = if value >= 100.0 || value.fract() == 0.0 { 0 } else { 2 - value.log10().floor() as i32 };
    format!("{value:.0$}", decimals as usize)
}

fn main() -> ExitCode {
    let words: Vec<_> = env::args().skip(1).filter(|word| word != "--bench").collect();
    if let [flag, words @ ..] = &words[..]
        && flag == "--subject"
    {
        rust_api::serve(words);
        return ExitCode::SUCCESS;
    }
    let mut rows = rows::all();
    rows.retain(|row| words.iter().all(|word| row.label.contains(word)));
    let probes = rows.iter().flat_map(|row| [Some(&row.ours), row.peer.as_ref()]).flatten();
    let (mut bench, mut status) = (Bench::new(probes), ExitCode::SUCCESS);

    println!("| What | BareCL | Beside | Ratio | Target |\n|---|---|---|---|---|");
    for Row { label, ours, peer, target } in &rows {
        let (value, other) = (bench.measure(ours), peer.as_ref().map(|peer| (peer, bench.measure(peer))));
        let ratio = other.map(|(_, other)| if other == value { 1.0 } else { other / value });
        let (goal, is_met) = match *target {
            Target::None => (String::new(), true),
            Target::AtMost(limit) => (format!("≤ {limit}"), value <= limit),
            Target::AtLeast(limit) => (format!("≥ {limit}"), value >= limit),
            Target::Ratio(least) => (format!("ratio ≥ {least}"), ratio.is_some_and(|ratio| ratio >= least)),
        };
        if !is_met && matches!(target, Target::AtMost(_)) && ours.metric.is_count() {
            status = ExitCode::FAILURE;
        }
        let beside =
            other.map_or_default(|(peer, value)| format!("{}: {}", peer.name_beside(ours), number(value)));
        let ratio = ratio.filter(|ratio| ratio.is_finite()).map_or_default(number);
        let (unit, verdict) = (ours.metric.unit(), if is_met { "" } else { ", **missed**" });
        println!("| {label}, {unit} | {} | {beside} | {ratio} | {goal}{verdict} |", number(value));
    }
    status
}
