//! `barecl profile`.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs;

use serde_json::{Value, json};
use testkit::{DeviceCode, icd};

use crate::{BARECL, Ran, barecl, finish};

/// What the program printed, the report and the trace's events.
fn profile(gpus: &str, program: &[&dyn AsRef<OsStr>]) -> (Ran, Value, Vec<Value>) {
    let folder = tempfile::tempdir().unwrap();
    let ran = finish(
        barecl(&folder, gpus, "profile -o trace --json report --")
            .args(program)
            .env("OCL_ICD_VENDORS", icd()),
    );
    let read = |name| serde_json::from_slice::<Value>(&fs::read(folder.path().join(name)).unwrap());
    let [report, trace] =
        ["report", "trace"].map(|name| read(name).unwrap_or_else(|error| panic!("{error}: {ran:?}")));
    (ran, report, trace["traceEvents"].as_array().unwrap().clone())
}

fn opencl_program() -> std::path::PathBuf {
    testkit::host_program(include_str!("program.c"), &["-lOpenCL"])
}

#[track_caller]
fn row<'a>(rows: &'a Value, key: &str, name: &str) -> &'a Value {
    rows.as_array()
        .unwrap()
        .iter()
        .find(|row| row[key] == name)
        .unwrap_or_else(|| panic!("no {name} in {rows:#}"))
}

#[test]
fn an_opencl_program_is_reported_whole_even_if_it_crashes() {
    let program = opencl_program();
    for (arguments, status) in [(&[&program as _][..], 7), (&[&program as _, &"crash" as _], 128 + 9)] {
        let (ran, report, _) = profile("gfx1100", arguments);
        assert_eq!((ran.status, ran.stdout.as_str()), (status, "10000\n"));
        assert_eq!(report["notes"].to_string().contains("Signal 9"), status != 7);
        assert!(report["notes"].to_string().contains("not a real card's"));

        let [plain, twice] = ["plain", "twice"].map(|name| row(&report["kernels"], "name", name));
        assert!(plain["calls"] == 2500 && twice["calls"] == 2 && twice["local_bytes"] == 40000, "{report:#}");
        assert_eq!(twice["occupancy"], json!({"waves": 2, "most": 16, "limit": "local memory"}));
        let (counts, waves) = (&plain["software_gpu"], 2500 * 2);
        assert!(counts["bytes_loaded"] == waves * 128 && counts["bytes_stored"] == waves * 128, "{counts}");
        assert_eq!(counts["instructions"]["vector memory"], 2 * waves);
        assert_eq!(row(&report["regions"], "name", "work")["count"], 8);

        let bytes = |kind| row(&report["transfers"], "kind", kind)["bytes"].as_u64().unwrap();
        // The program's code is uploaded too.
        assert!(
            (1 << 20..17 << 16).contains(&bytes("upload"))
                && bytes("download") == 12
                && bytes("fill") == 1000
        );
        assert_eq!(row(&report["builds"], "step", "build")["calls"], 1);
    }
}

#[test]
fn the_trace_has_a_track_for_each_queue_and_an_arrow_from_each_call() {
    let (_, _, events) = profile("gfx1100", &[&opencl_program()]);
    let of = |phase: &'static str| events.iter().filter(move |event| event["ph"] == phase);
    let tracks: HashMap<_, _> =
        of("M").map(|event| (&event["tid"], event["args"]["name"].as_str().unwrap())).collect();
    let place = |event: &Value| (event["tid"].clone(), event["ts"].clone());
    let slices: HashMap<_, _> = of("X").map(|event| (place(event), event)).collect();
    let (mut ends, mut kernels) = (HashMap::new(), HashMap::new());
    for (from, to) in of("s").zip(of("f")) {
        let (call, work, time) =
            (slices[&place(from)], slices[&place(to)], |value: &Value| value.as_f64().unwrap());
        assert!(
            from["id"] == to["id"] && call["name"] == work["name"] && time(&call["ts"]) <= time(&work["ts"])
        );
        let last_end = ends.insert(&work["tid"], time(&work["ts"]) + time(&work["dur"]));
        assert!(last_end.is_none_or(|end| end <= time(&work["ts"]) + 0.001), "{work} overlaps");
        if work["cat"] == "kernel" {
            *kernels.entry((work["name"].as_str().unwrap(), tracks[&work["tid"]])).or_insert(0) += 1;
        }
    }
    // Calls are stamped by another counter than builds and kernels, and must fall between those.
    let built = of("X").find(|event| event["cat"] == "build").unwrap();
    let built = built["ts"].as_f64().unwrap() + built["dur"].as_f64().unwrap();
    let calls: Vec<_> =
        of("s").zip(of("f")).map(|(from, to)| [from, to].map(|end| end["ts"].as_f64().unwrap())).collect();
    assert!(
        calls.iter().all(|[call, _]| *call > built)
            && calls.iter().filter(|[call, start]| call < start).count() > 2000
    );
    assert_eq!(kernels, [(("plain", "node 1, queue 1"), 2500), (("twice", "node 1, queue 2"), 2)].into());
}

#[test]
fn times_agree_with_the_gpus_own_clock_at_odd_rates_and_across_a_wrap() {
    let folder = tempfile::tempdir().unwrap();
    let source = folder.path().join("spin.cl");
    let spin = "#include <barecl/regions.h>
        kernel void spin(ulong ticks) {
            BARECL_BEGIN(all);
            for (ulong start = __ockl_steadyctr_u64(); __ockl_steadyctr_u64() - start < ticks;) __builtin_amdgcn_s_sleep(9);
            BARECL_END(all);
        }";
    fs::write(&source, spin).unwrap();
    for (chip, khz) in [("gfx1103", 99_810), ("gfx906", 27_000), ("gfx1201", 25_001)] {
        // It is built beforehand, so that the kernel runs while the counters wrap.
        finish(&mut barecl(
            &folder,
            "",
            &format!("build spin.cl --options=-DBARECL_REGIONS --target {chip} -o spin"),
        ))
        .assert_says(0, &[]);
        let (gpu, ticks) = (format!("{chip}+clock={khz}+wrap=400"), (khz * 800).to_string());
        let (ran, report, _) =
            profile(&gpu, &[&BARECL, &"run", &folder.path().join("spin"), &"spin", &ticks]);
        let (kernel, region) = (&report["kernels"][0], &report["regions"][0]);
        let own = kernel["software_gpu"]["clock_ns"].as_f64().unwrap_or_else(|| panic!("{ran:?}"));
        let measured = kernel["total_ns"].as_f64().unwrap();
        assert!(own >= 8e8 && (measured / own - 1.0).abs() < 0.01, "{report:#}");
        let (time, cycles) = (region["ns"]["max"].as_f64().unwrap(), region["cycles"]["max"].as_f64());
        assert!((8e8..=own).contains(&time), "{report:#}");
        assert!(
            cycles.map_or(chip == "gfx1103", |cycles| (8e8..=time + 100.0).contains(&(cycles / 2.4))),
            "{report:#}"
        );
    }
}

#[test]
fn a_kernels_name_stays_text() {
    const NAME: &str = "a\"]},\t\u{1b}[2J\\";
    let stand_in = "q".repeat(NAME.len());
    let mut binary = DeviceCode::opencl(&format!("kernel void {stand_in}(void) {{}}")).build("gfx1100");
    while let Some(at) = binary.windows(NAME.len()).position(|bytes| bytes == stand_in.as_bytes()) {
        binary[at..][..NAME.len()].copy_from_slice(NAME.as_bytes());
    }
    let file = testkit::file(&binary);
    let (_, report, events) = profile("gfx1100", &[&BARECL, &"run", &file, &NAME]);
    assert!(report["kernels"][0]["name"] == NAME && events.iter().any(|event| event["name"] == NAME));
    let ran = finish(barecl(".", "gfx1100", "profile --").args([BARECL, "run"]).arg(file).arg(NAME));
    ran.assert_says(0, &[r#"a"]},\t\u{1b}[2J\"#, "Kernels", "Transfers"]);
}

#[test]
fn a_program_that_does_not_use_barecl_or_start_is_explained() {
    finish(&mut barecl(".", "", "profile -- false")).assert_says(1, &["did not use BareCL"]);
    finish(&mut barecl(".", "", "profile -- /nonexistent")).assert_says(1, &["cannot run /nonexistent"]);
    finish(&mut barecl(".", "", "profile -o /nonexistent/trace -- true"))
        .assert_says(1, &["/nonexistent/trace: "]);
}
