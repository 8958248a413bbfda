//! The instructions that a wave executes for each function, beside those with AMD's libraries.
//!
//! It fails if a function is over its limit, or if a reduction or a scan crosses no lanes.
//! An argument keeps the calls that contain it.

#[path = "../tests/library/cases/mod.rs"]
#[allow(dead_code)]
mod cases;
#[path = "../tests/compiler/rig.rs"]
#[allow(dead_code)]
mod rig;

use std::path::Path;
use std::process::ExitCode;

use cases::{Builder, Case, DOUBLE, FLOAT, HALF, INT, Reach, Suite, Type, ULONG, any};

/// How many times AMD's count a maths function may take. Other functions may take no more than AMD's.
const MATHS_LIMIT: f64 = 1.3;

fn main() -> ExitCode {
    let Some(rocm) = testkit::rocm() else { return ExitCode::SUCCESS };
    let mut over = 0;
    for options in cases::wave_options() {
        let mut library = [cases::plain::all(), queries(), cases::wave::of_ockl()]
            .into_iter()
            .flatten()
            .collect::<Vec<_>>();
        library.extend(cases::wave::of_sub_groups().into_iter().chain(cases::wave::of_work_groups()));
        over += compare(library, &rocm, options, 1.0);
    }
    over += compare([FLOAT, DOUBLE, HALF].into_iter().flat_map(maths).collect(), &rocm, "", MATHS_LIMIT);
    println!("{over} over their limits");
    ExitCode::from(u8::from(over > 0))
}

fn maths(ty: Type) -> impl Iterator<Item = Case> {
    cases::maths::FUNCTIONS.iter().map(move |function| {
        let [low, high] = function.3;
        function.case(ty, move |random| ty.round(low + random.f64() * (high - low)))
    })
}

/// The functions whose results the tests check in other ways.
fn queries() -> Vec<Case> {
    let sized =
        "global_offset global_id local_id group_id global_size local_size num_groups enqueued_local_size";
    let plain = "get_work_dim get_global_linear_id get_local_linear_id cyclectr_u64 steadyctr_u64";
    let of_pointers = "is_local_addr is_private_addr to_global to_local to_private";
    let calls = (sized.split(' ').map(|name| format!("__ockl_get_{name}(1)")))
        .chain(plain.split(' ').map(|name| format!("__ockl_{name}()")))
        .chain(of_pointers.split(' ').map(|name| format!("(ulong)__ockl_{name}((void *)a)")));
    calls.map(|call| Case::exact(call, ULONG, vec![any(ULONG)], Reach::Item, |_| None)).collect()
}

/// Prints the counts of whole kernels, which load the operands and store the result, and returns how many are over.
fn compare(mut cases: Vec<Case>, rocm: &Path, options: &str, limit: f64) -> usize {
    let filter = std::env::args().skip(1).find(|word| !word.starts_with('-')).unwrap_or_default();
    cases.retain(|case| case.amd_has_it && case.call.contains(&filter));
    cases.insert(0, Case::exact("a".into(), INT, vec![any(INT)], Reach::Item, |_| None));
    let suites = [Builder::Ours, Builder::Amd(rocm)].map(|builder| Suite::build(&cases, builder, options));
    println!("{}, wave{}{:>41}{:>8}", rig::target(), suites[0].wave_size, "ours", "AMD's");
    let code = testkit::disassemble(&suites[0].binary);
    let is_collective = |case: &Case| {
        ["_wfred_", "_wfscan_", "_reduce_", "_scan_"].iter().any(|word| case.call.contains(word))
    };
    let crosses_lanes = |index| {
        let kernel = code.split_once(&format!("<k{index}>:")).unwrap().1;
        kernel.split(">:").next().unwrap().contains(" row_sh")
    };
    let is_over = |(index, case): &(usize, &Case)| {
        let [ours, amds] =
            suites.each_ref().map(|suite| suite.count(*index, &case.input(256, suite.wave_size)));
        let verdict = match ours > amds * limit {
            true => "  over",
            false if is_collective(case) && !crosses_lanes(*index) => "  crosses no lanes",
            false => "",
        };
        println!("  {:<7}{:<42}{ours:8.1}{amds:8.1}{verdict}", case.result.name, case.call);
        !verdict.is_empty()
    };
    cases.iter().enumerate().filter(is_over).count()
}

impl Suite {
    /// The mean for a wave.
    fn count(&self, index: usize, input: &cases::Input) -> f64 {
        let (kernel, grid) = self.launch_of(index, input).unwrap();
        let queue = rig::GPU.1.queue().unwrap();
        let mut rows = queue.upload(&input.rows).unwrap();
        let executed = || queue.finish().map(|()| rig::GPU.0.counters().wave_instructions).unwrap();
        let before = executed();
        // SAFETY: the software GPU stops a kernel that strays.
        unsafe { queue.launch(&kernel, grid, (&mut rows,)) }.unwrap();
        (executed() - before) as f64 / (input.rows.len() / self.wave_size) as f64
    }
}
