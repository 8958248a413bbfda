//! The programs that are measured, and the tools that measure them.
//!
//! A subject takes a number of repeats and a list of cases. It runs each case once more than that, to warm up. A
//! repeat lies between two `getppid` calls, for strace, and between `begin_count` and `end_count`, for callgrind.
//! Then it prints a line: `@`, the case, how many times it did the work, and nanoseconds of wall and of CPU time.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use serde_json::Value;
use tempfile::TempDir;
use testkit::{DeviceCode, host_program};

const BARECL: &str = env!("CARGO_BIN_EXE_barecl");
const KERNELS: &str = include_str!("programs/kernels.cl");
const MEASURE: &str =
    concat!(include_str!("../../tests/sim/programs/check.h"), include_str!("programs/measure.h"));
const OPENCL: &str = include_str!("programs/opencl.h");
const STARTS: usize = 15;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Subject {
    Raw,
    Rust,
    /// The Rust API under `barecl profile`.
    Profiled,
    Icd,
    Bare,
    /// The command, whose case is its arguments.
    Cli,
    Rocr,
    Hip,
    /// The software GPU in the process, with this many threads.
    Software(u32),
    Pocl,
    Oclgrind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Metric {
    Instructions,
    SystemCalls,
    Nanoseconds,
    Microseconds,
    PercentOfCore,
    Packets,
    LaneInstructions,
    /// Billions of those in a second.
    LaneRate,
    ProcessMilliseconds,
    ResidentKib,
    RequestedMib,
}

impl Metric {
    pub fn unit(self) -> &'static str {
        match self {
            Self::Instructions => "instructions",
            Self::SystemCalls => "system calls",
            Self::Nanoseconds => "ns",
            Self::Microseconds => "µs",
            Self::PercentOfCore => "% of a core",
            Self::Packets => "packets",
            Self::LaneInstructions => "GPU lane-instructions",
            Self::LaneRate => "G lane-instructions/s",
            Self::ProcessMilliseconds => "ms",
            Self::ResidentKib => "KiB resident",
            Self::RequestedMib => "MiB asked of the driver",
        }
    }

    /// Whether a busy machine leaves it as it is.
    pub fn is_count(self) -> bool {
        matches!(self, Self::Instructions | Self::SystemCalls)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Probe {
    pub subject: Subject,
    pub case: String,
    pub metric: Metric,
}

impl Probe {
    pub fn name_beside(&self, ours: &Self) -> String {
        match self.subject {
            Subject::Rocr => "ROCr".into(),
            Subject::Hip => "HIP".into(),
            Subject::Pocl => "PoCL".into(),
            Subject::Oclgrind => "Oclgrind".into(),
            Subject::Software(_) => "one thread".into(),
            Subject::Rust if ours.subject == Subject::Profiled => "unprofiled".into(),
            Subject::Rust if ours.subject == Subject::Icd => "Rust API".into(),
            _ => self.case.clone(),
        }
    }
}

/// One line of a subject's output.
struct Repeat {
    case: String,
    times: f64,
    wall: f64,
    busy: f64,
}

pub struct Bench {
    folder: TempDir,
    /// The cases that are wanted of each subject, so that one run can serve them all.
    wanted: HashMap<(Subject, Metric), BTreeSet<String>>,
    known: HashMap<Probe, f64>,
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn words<const N: usize>(words: [&dyn AsRef<std::ffi::OsStr>; N]) -> Vec<OsString> {
    words.map(|word| word.as_ref().into()).into()
}

fn linked_with_rocm(library: &str, source: &str) -> PathBuf {
    testkit::rocm_program(&testkit::rocm().expect("scripts/bench sets BARECL_ROCM"), library, source)
}

impl Bench {
    pub fn new<'a>(probes: impl Iterator<Item = &'a Probe>) -> Self {
        let mut bench =
            Self { folder: tempfile::tempdir().unwrap(), wanted: HashMap::new(), known: HashMap::new() };
        for Probe { subject, case, metric } in probes {
            bench.wanted.entry((*subject, *metric)).or_default().insert(case.clone());
        }
        let kernel =
            |n| format!("kernel void k{n}(global uint *x, uint a) {{ x[get_global_id(0)] += a * {n}; }}\n");
        let features = cl_compiler::Clang::from_environment()
            .build_for("gfx1100", include_bytes!("programs/features.cl"), "-cl-std=CL3.0")
            .unwrap();
        for (name, bytes) in [
            ("kernels.cl", KERNELS.into()),
            ("kernels", DeviceCode::opencl(KERNELS).build("gfx1100")),
            ("large", DeviceCode::opencl(&String::from_iter((0..500).map(kernel))).build("gfx1100")),
            ("features", features.binary),
        ] {
            fs::write(bench.path(name), bytes).unwrap();
        }
        bench
    }

    pub fn measure(&mut self, probe: &Probe) -> f64 {
        if !self.known.contains_key(probe) {
            let values = match probe.metric {
                Metric::Instructions
                | Metric::SystemCalls
                | Metric::Nanoseconds
                | Metric::Microseconds
                | Metric::PercentOfCore => self.of_all_cases(probe.subject, probe.metric),
                _ => vec![(probe.case.clone(), self.of_one_case(probe))],
            };
            self.known.extend(values.into_iter().map(|(case, value)| (Probe { case, ..*probe }, value)));
        }
        *self.known.get(probe).unwrap_or_else(|| panic!("the subject did not run {probe:?}"))
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// A count is the least of its repeats, as waits add to it. A time is their median.
    fn of_all_cases(&self, subject: Subject, metric: Metric) -> Vec<(String, f64)> {
        let cases = Vec::from_iter(self.wanted[&(subject, metric)].iter().map(String::as_str));
        let (log, repeats) =
            (tempfile::tempdir().unwrap(), if metric == Metric::PercentOfCore { 1 } else { 7 });
        let log = log.path().join("log").display().to_string();
        let tool = match metric {
            Metric::Instructions => words([
                &"valgrind",
                &"--tool=callgrind",
                &"--fair-sched=yes",
                &"--separate-threads=yes",
                &"--zero-before=begin_count",
                &"--dump-before=end_count",
                &format!("--callgrind-out-file={log}"),
            ]),
            Metric::SystemCalls => words([&"strace", &"-o", &log]),
            _ => Vec::new(),
        };
        let all = parse(&self.run(subject, &tool, repeats, &cases.join("|")));
        let trace = fs::read_to_string(&log).unwrap_or_default();
        let calls: Vec<_> =
            trace.split("getppid(").skip(1).step_by(2).map(|part| part.lines().count() - 1).collect();
        let value = |(index, repeat): (usize, &Repeat)| match metric {
            Metric::Instructions => {
                let dump = fs::read_to_string(format!("{log}.{}-01", index + 1)).unwrap();
                let total = dump.lines().find_map(|line| line.strip_prefix("totals: ")).unwrap();
                total.parse::<f64>().unwrap() / repeat.times
            }
            Metric::SystemCalls => calls[index] as f64 / repeat.times,
            Metric::PercentOfCore => 100.0 * repeat.busy / repeat.wall,
            Metric::Microseconds => repeat.wall / repeat.times / 1e3,
            _ => repeat.wall / repeat.times,
        };
        let of_case = |case: &str| {
            let values: Vec<_> =
                all.iter().enumerate().filter(|(_, repeat)| repeat.case == case).skip(1).map(value).collect();
            assert!(!values.is_empty(), "{subject:?} has no case {case:?}");
            (
                case.into(),
                if metric.is_count() { values.into_iter().fold(f64::MAX, f64::min) } else { median(values) },
            )
        };
        cases.into_iter().map(of_case).collect()
    }

    fn of_one_case(&self, Probe { subject, case, metric }: &Probe) -> f64 {
        let stats = |subject, repeats| {
            self.run(subject, &[], repeats, case);
            serde_json::from_slice::<Value>(&fs::read(self.path("stats")).unwrap()).unwrap()
        };
        let for_one_repeat = |subject, names: &[&str]| {
            let total = |stats: Value| names.iter().map(|name| stats[name].as_f64().unwrap()).sum::<f64>();
            // Start-up's count varies by a few packets, which this many repeats round away.
            ((total(stats(subject, 32)) - total(stats(subject, 0))) / 32.0).round()
        };
        let of_process = |field: usize| {
            let launcher = words([&host_program(include_str!("programs/launcher.c"), &["-static"])]);
            let once = |_| {
                let output = self.run(*subject, &launcher, 0, case);
                output.lines().last().unwrap().split(' ').nth(field).unwrap().parse().unwrap()
            };
            median((0..if *subject == Subject::Profiled { 1 } else { STARTS }).map(once).collect())
        };
        match metric {
            Metric::Packets => for_one_repeat(*subject, &["packets", "sdma_copies"]),
            Metric::LaneInstructions => for_one_repeat(*subject, &["lane_instructions"]),
            Metric::LaneRate => {
                let times = parse(&self.run(*subject, &[], 7, case)).into_iter().map(|repeat| repeat.wall);
                for_one_repeat(Subject::Software(0), &["lane_instructions"]) / median(times.collect())
            }
            Metric::RequestedMib => {
                stats(*subject, 0)["allocated_bytes"].as_f64().unwrap() / f64::from(1 << 20)
            }
            Metric::ProcessMilliseconds => of_process(0) / 1e6,
            _ => of_process(1),
        }
    }

    /// Runs `subject` under `tool`, and returns its output.
    fn run(&self, subject: Subject, tool: &[OsString], repeats: usize, cases: &str) -> String {
        let opencl = |main: &str| host_program(&[MEASURE, OPENCL, main].concat(), &["-lOpenCL", "-lpthread"]);
        let (own, devices) = (env::current_exe().unwrap(), || opencl(include_str!("programs/devices.c")));
        let mut program = match subject {
            Subject::Raw | Subject::Rust | Subject::Profiled => {
                words([&own, &"--subject", &format!("{subject:?}")])
            }
            Subject::Icd => words([&opencl(include_str!("programs/opencl.c"))]),
            Subject::Bare => {
                words([&Path::new(env!("CARGO_MANIFEST_DIR")).join("../examples/bare/target/release/bare")])
            }
            Subject::Cli => [BARECL].into_iter().chain(cases.split(' ')).map(OsString::from).collect(),
            Subject::Rocr => {
                let source = [
                    MEASURE,
                    include_str!("../../tests/sim/programs/rocr.h"),
                    include_str!("programs/rocr.c"),
                ];
                words([&linked_with_rocm("hsa-runtime64", &source.concat())])
            }
            Subject::Hip => {
                let source =
                    [MEASURE, include_str!("../../tests/sim/programs/hip.h"), include_str!("programs/hip.c")];
                words([&linked_with_rocm("amdhip64", &source.concat())])
            }
            Subject::Software(_) | Subject::Pocl => words([&devices()]),
            Subject::Oclgrind => {
                words([&"env", &"IS_SLOW=1", &"oclgrind", &"--num-threads", &"1", &devices()])
            }
        };
        if subject != Subject::Cli {
            program.extend(words([
                &repeats.to_string(),
                &format!("|{cases}|"),
                &"kernels",
                &"large",
                &"features",
            ]));
        }
        // One thread leaves the other core to the subject.
        let simulator = words([&BARECL, &"sim", &"--gpu", &"gfx1100+threads=1", &"--stats", &"stats", &"--"]);
        let around = match subject {
            Subject::Software(threads @ 1..) => {
                words([&"env", &format!("BARECL_SOFTGPU=gfx1100+threads={threads}")])
            }
            Subject::Pocl => words([&"env", &"OCL_ICD_VENDORS=pocl.icd", &"POCL_MAX_PTHREAD_COUNT=1"]),
            Subject::Oclgrind => Vec::new(),
            _ => simulator,
        };
        let profiler =
            if subject == Subject::Profiled { words([&BARECL, &"profile", &"--"]) } else { Vec::new() };
        // The launcher's peak then covers the reading of the journals too.
        let layers = if tool.len() == 1 { [tool, &profiler] } else { [&profiler, tool] };
        let line = [&around, layers[0], layers[1], &program].concat();
        let mut command = Command::new(&line[0]);
        command.args(&line[1..]).current_dir(&self.folder).env_remove("BARECL_SOFTGPU");
        command.env("OCL_ICD_VENDORS", testkit::icd()).env("XDG_CACHE_HOME", self.folder.path());
        testkit::run(&mut command)
    }
}

fn parse(output: &str) -> Vec<Repeat> {
    let repeat = |line: &str| {
        let fields: Vec<_> = line.strip_prefix('@')?.split('\t').collect();
        let [times, wall, busy] = [1, 2, 3].map(|field| fields[field].parse().unwrap());
        Some(Repeat { case: fields[0].into(), times, wall, busy })
    };
    output.lines().filter_map(repeat).collect()
}
