//! A run in Chrome's Trace Event Format, written as it is read.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufWriter, Write};

use barecl::profile::Entry;
use serde_json::{Value, json};

use super::reading::{Command, Log, Subject};

pub struct Timeline {
    out: BufWriter<File>,
    separator: &'static str,
    /// The process whose journals are being read, from one. Its real id could come twice.
    process: u32,
    tracks: HashMap<(u32, String), usize>,
    arrows: u64,
}

fn microseconds(nanoseconds: u64) -> f64 {
    nanoseconds as f64 / 1e3
}

impl Timeline {
    pub fn new(file: File) -> io::Result<Self> {
        let mut out = BufWriter::new(file);
        write!(out, r#"{{"displayTimeUnit":"ns","otherData":{{"barecl_format":1}},"traceEvents":["#)?;
        Ok(Self { out, separator: "\n", process: 0, tracks: HashMap::new(), arrows: 0 })
    }

    pub fn finish(mut self) -> io::Result<()> {
        writeln!(self.out, "\n]}}").and_then(|()| self.out.flush())
    }

    pub fn add_entry(&mut self, entry: &Entry) -> io::Result<()> {
        match entry {
            Entry::Process { id, program, .. } => {
                self.process += 1;
                let name = format!("{program} ({id})");
                self.event(json!({"ph": "M", "name": "process_name", "args": {"name": name}}))
            }
            Entry::Build { step, start, end, input_bytes, has_failed } => {
                let track = self.track("builds".into())?;
                self.slice(
                    track,
                    "build",
                    step,
                    *start,
                    *end,
                    json!({"bytes": input_bytes, "failed": has_failed}),
                )
            }
            _ => Ok(()),
        }
    }

    /// `log` is the process's `number`th.
    pub fn add_command(
        &mut self,
        Command { subject, record, called, time }: &Command,
        log: &Log,
        number: usize,
    ) -> io::Result<()> {
        let queue = match record.queue {
            0 => format!("node {}, library's queue {number}", log.device),
            queue => format!("node {}, queue {queue}", log.device),
        };
        let (category, name, details) = match subject {
            Subject::Kernel(facts) => {
                let details = json!({"work_items": record.amount, "group_items": record.group_items, "local_bytes": record.local_bytes});
                ("kernel", facts.name.as_str(), details)
            }
            Subject::Transfer { kind, .. } => ("transfer", *kind, json!({"bytes": record.amount})),
        };
        if let Subject::Transfer { is_streamed: true, .. } = subject {
            let track = self.track(format!("{queue}: large transfers"))?;
            return self.slice(track, category, name, time.start, time.end, details);
        }
        let (calls, work) = (self.track(format!("{queue}: calls"))?, self.track(queue)?);
        let called = *called;
        self.slice(calls, "call", name, called, called + 1, json!({}))?;
        self.slice(work, category, name, time.start, time.end, details)?;
        self.arrows += 1;
        for (phase, track, time) in [("s", calls, called), ("f", work, time.start)] {
            let (time, id) = (microseconds(time), self.arrows);
            self.event(json!({"ph": phase, "bp": "e", "cat": "launch", "name": "launch", "id": id, "tid": track, "ts": time}))?;
        }
        Ok(())
    }

    fn track(&mut self, name: String) -> io::Result<usize> {
        let key = (self.process, name);
        if let Some(&track) = self.tracks.get(&key) {
            return Ok(track);
        }
        // Perfetto takes a thread whose id is its process's for the main one.
        let track = 1_000_000 + self.tracks.len();
        self.event(json!({"ph": "M", "name": "thread_name", "tid": track, "args": {"name": key.1}}))?;
        self.tracks.insert(key, track);
        Ok(track)
    }

    fn slice(
        &mut self,
        track: usize,
        category: &str,
        name: &str,
        start: u64,
        end: u64,
        details: Value,
    ) -> io::Result<()> {
        let (start, length) = (microseconds(start), microseconds(end - start));
        self.event(json!({"ph": "X", "cat": category, "name": name, "tid": track, "ts": start, "dur": length, "args": details}))
    }

    fn event(&mut self, mut event: Value) -> io::Result<()> {
        event["pid"] = self.process.into();
        write!(self.out, "{}{event}", std::mem::replace(&mut self.separator, ",\n"))
    }
}
