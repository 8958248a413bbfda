//! How long a build takes. It fails if saxpy is over a limit.

use std::process::ExitCode;
use std::time::{Duration, Instant};

use cl_compiler::{Clang, Settings};

const SAXPY: &str = include_str!("../../examples/kernels/saxpy.cl");
const MATHS: &str =
    "kernel void k(global float *p) { p[get_global_id(0)] = sin(p[0]) + convert_int_sat(p[1]); }";
const RUNS: usize = 15;

/// A name, a limit in milliseconds, and how to time one run.
type Case<'a> = (&'a str, Option<f64>, &'a dyn Fn(usize) -> Duration);

fn main() -> ExitCode {
    let caches = tempfile::tempdir().unwrap();
    // Each build has a new compiler, as a new process would.
    let build = |cache: &str, source: &str, options: &str| {
        let settings =
            Settings { cache_directory: Some(caches.path().join(cache)), ..Settings::from_environment() };
        let start = Instant::now();
        Clang::new(settings).build_for("gfx1100", source.as_bytes(), options).unwrap();
        start.elapsed()
    };
    let cases: [Case; 4] = [
        ("saxpy, with an empty cache", Some(150.0), &|run| build(&run.to_string(), SAXPY, "")),
        ("saxpy, as a new program", Some(150.0), &|run| build("0", SAXPY, &format!("-DRUN={run}"))),
        ("saxpy, from the cache", Some(2.0), &|_| build("0", SAXPY, "")),
        ("sin and a conversion, as a new program", None, &|run| build("0", MATHS, &format!("-DRUN={run}"))),
    ];
    let mut status = ExitCode::SUCCESS;
    for (name, limit, time) in cases {
        let before = work_of_children();
        let mut times: Vec<_> = (0..RUNS).map(time).collect();
        let ran_tools = work_of_children() > before;
        times.sort();
        let [least, median] = [0, RUNS / 2].map(|at| times[at].as_secs_f64() * 1e3);
        println!(
            "{name:<40}{median:8.2} ms (least {least:.2}), {}",
            if ran_tools { "with tools" } else { "no process" }
        );
        if ran_tools == name.contains("from the cache") {
            println!("  a build must start a process unless it comes from the cache");
            status = ExitCode::FAILURE;
        }
        if let Some(limit) = limit.filter(|&limit| median > limit) {
            println!("  that is over the limit of {limit} ms");
            status = ExitCode::FAILURE;
        }
    }
    status
}

/// The page faults of all finished child processes: `cminflt`, the eleventh field.
fn work_of_children() -> u64 {
    let stat = std::fs::read_to_string("/proc/self/stat").unwrap();
    stat.rsplit_once(')').unwrap().1.split_whitespace().nth(8).unwrap().parse().unwrap()
}
