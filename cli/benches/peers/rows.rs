//! What is measured, beside what, and the target.

use crate::subject::Metric::{self, *};
use crate::subject::Probe;
use crate::subject::Subject::{self, *};

pub enum Target {
    None,
    AtMost(f64),
    AtLeast(f64),
    /// The peer's figure over ours.
    Ratio(f64),
}

pub struct Row {
    pub label: String,
    pub ours: Probe,
    pub peer: Option<Probe>,
    pub target: Target,
}

type Side<'a> = (Subject, &'a str);

#[derive(Default)]
struct Rows(Vec<Row>);

pub fn all() -> Vec<Row> {
    let mut rows = Rows::default();
    rows.starts();
    rows.launches();
    rows.memory_and_code();
    rows.transfers();
    rows.software_gpu();
    rows.features();
    rows.crowds();
    rows.0
}

impl Rows {
    fn add(&mut self, label: &str, metric: Metric, ours: Side, peer: Option<Side>, target: Target) {
        let probe = |(subject, case): Side| Probe { subject, case: case.into(), metric };
        self.0.push(Row { label: label.into(), ours: probe(ours), peer: peer.map(probe), target });
    }

    /// Two subjects on one case.
    fn beside(
        &mut self,
        label: &str,
        metric: Metric,
        (ours, peer): (Subject, Subject),
        case: &str,
        target: Target,
    ) {
        self.add(label, metric, (ours, case), Some((peer, case)), target);
    }

    fn starts(&mut self) {
        for (metric, ratio) in [(ProcessMilliseconds, 10.0), (ResidentKib, 8.0), (RequestedMib, 2.0)] {
            self.beside(
                "First result: examples/bare",
                metric,
                (Bare, Rocr),
                "first result",
                Target::Ratio(ratio),
            );
        }
        for (source, case) in [("a binary", "first result"), ("a warm cache", "first result from source")] {
            let label = format!("First result: ICD, from {source}");
            self.add(
                &label,
                ProcessMilliseconds,
                (Icd, case),
                Some((Hip, "first result")),
                Target::Ratio(50.0),
            );
        }
    }

    fn launches(&mut self) {
        for (name, subject, peer, limit) in
            [("raw", Raw, Rocr, 66.0), ("Rust API", Rust, Hip, 250.0), ("ICD", Icd, Hip, 380.0)]
        {
            let label = format!("Launch: {name}");
            self.beside(&label, Instructions, (subject, peer), "launch", Target::AtMost(limit));
            self.beside(&label, SystemCalls, (subject, peer), "launch", Target::AtMost(0.0));
            self.beside(&label, Nanoseconds, (subject, peer), "launch", Target::None);
        }
        self.beside(
            "Launch: Rust API, profiled",
            Instructions,
            (Profiled, Rust),
            "launch",
            Target::AtMost(400.0),
        );
        self.add(
            "Launch: ICD, swapping its buffers",
            Instructions,
            (Icd, "launch with other buffers"),
            Some((Icd, "launch")),
            Target::None,
        );
        let (many, few) = ((Profiled, "a million launches"), Some((Profiled, "launch")));
        self.add("Launch: a million, profiled", ResidentKib, many, few, Target::None);
        for (name, subject) in [("Rust API", Rust), ("ICD", Icd)] {
            let label = format!("Launch: {name}, replayed in a list of 256");
            self.add(&label, Instructions, (subject, "replay"), None, Target::AtMost(40.0));
        }
        self.beside("Launch and wait: ICD", Microseconds, (Icd, Hip), "launch and wait", Target::Ratio(2.0));
        self.add("Waiting for a 1 s kernel", PercentOfCore, (Icd, "wait"), None, Target::AtMost(1.0));
    }

    fn memory_and_code(&mut self) {
        for place in ["device", "host"] {
            let (label, case) =
                (format!("Allocate and free 4 KiB: {place}"), format!("allocate on the {place}"));
            self.beside(&label, Instructions, (Rust, Rocr), &case, Target::AtMost(400.0));
            self.beside(&label, SystemCalls, (Rust, Rocr), &case, Target::AtMost(0.0));
        }
        self.beside(
            "Allocate and free 4 KiB: ICD",
            Instructions,
            (Icd, Rocr),
            "allocate on the device",
            Target::None,
        );
        for kernels in [2, 500] {
            self.beside(
                &format!("Load {kernels} kernels"),
                Instructions,
                (Rust, Rocr),
                &format!("load {kernels}"),
                Target::Ratio(2.0),
            );
        }
    }

    fn transfers(&mut self) {
        for direction in ["upload", "download"] {
            for (name, bytes) in [
                ("64 B", 64),
                ("64 KiB", 64 << 10),
                ("1 MiB", 1 << 20),
                ("64 MiB", 64 << 20),
                ("1 GiB", 1 << 30),
            ] {
                let (label, case) = (format!("ICD {direction} of {name}"), format!("{direction} {bytes}"));
                if bytes <= 64 << 10 {
                    self.beside(&label, Instructions, (Icd, Hip), &case, Target::Ratio(2.0));
                }
                self.beside(&label, SystemCalls, (Icd, Hip), &case, Target::Ratio(1.0));
                self.beside(&label, Packets, (Icd, Hip), &case, Target::Ratio(1.0));
                self.beside(&label, Microseconds, (Icd, Hip), &case, Target::None);
            }
        }
        for case in ["copy", "fill"] {
            self.beside(
                &format!("Built-in {case} of 4 MiB"),
                LaneInstructions,
                (Icd, Hip),
                case,
                Target::Ratio(1.0),
            );
        }
    }

    fn software_gpu(&mut self) {
        self.add("Software GPU: sgemm", LaneRate, (Software(1), "sgemm"), None, Target::AtLeast(4.0));
        for case in ["saxpy", "sgemm", "reduction"] {
            let label = format!("Software GPU: a work-item of {case}");
            self.beside(&label, Nanoseconds, (Software(1), Oclgrind), case, Target::Ratio(100.0));
            self.beside(&label, Nanoseconds, (Software(1), Pocl), case, Target::None);
        }
        let label = "Software GPU: a work-item of sgemm on two threads";
        self.beside(label, Nanoseconds, (Software(2), Software(1)), "sgemm", Target::Ratio(1.8));
        self.add("Software GPU: idle", PercentOfCore, (Software(1), "idle"), None, Target::AtMost(1.0));
    }

    fn features(&mut self) {
        let (bytes, counts) = ([3000, 12_345_000], [10, 1000]);
        for (what, case, sizes) in [
            ("bytes to an image and back", "image", bytes),
            ("bytes mapped and unmapped", "map", bytes),
            ("bytes to a rectangle and back", "rectangle", bytes),
            ("events in a wait list", "wait list", counts),
            ("calls of printf", "printf", counts),
            ("packets through a pipe", "pipe", counts),
            ("kernels from a device queue", "enqueue", counts),
        ] {
            for size in sizes {
                let (label, case) =
                    (format!("Feature: {size} {what} through the ICD"), format!("{case} {size}"));
                // The Rust API has no maps, and only images have rectangles.
                let peer = (!case.starts_with("map") && !case.starts_with("rectangle"))
                    .then_some((Rust, case.as_str()));
                self.add(&label, Microseconds, (Icd, &case), peer, Target::None);
            }
        }
        for line in [
            "info",
            "inspect large",
            "build kernels.cl --target gfx1100 -o built",
            "run kernels.cl add zeros:100 zeros:100",
            "run kernels.cl add range:3000000 zeros:3000000",
        ] {
            self.add(
                &format!("Feature: barecl {line}"),
                ProcessMilliseconds,
                (Cli, line),
                None,
                Target::None,
            );
        }
    }

    fn crowds(&mut self) {
        for (case, twin) in [
            ("launch among 100000 objects", "launch"),
            ("allocate among 100000 objects", "allocate on the device"),
            ("launch on 32 queues", "launch"),
            ("launch with 64 arguments", "launch"),
        ] {
            self.add(
                &format!("Crowd: ICD {case}"),
                Instructions,
                (Icd, case),
                Some((Icd, twin)),
                Target::None,
            );
        }
        let case = "launch from 4 threads";
        self.add(
            &format!("Crowd: ICD {case}"),
            Nanoseconds,
            (Icd, case),
            Some((Icd, "launch from 4 threads in turn")),
            Target::None,
        );
    }
}
