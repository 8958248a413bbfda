//! Reads the journals of a run, one item at a time.

use std::collections::{HashMap, VecDeque};
use std::error::Error;
use std::fs;
use std::io::Read;
use std::ops::Range;
use std::path::Path;

use barecl::profile::{Entry, KernelFacts, Reader};
use barecl::regions::Sample;
use barecl::trace::{Record, interpolate};
use borsh::BorshDeserialize;
use zerocopy::IntoBytes;

use super::summary::Summary;
use super::timeline::Timeline;
use crate::occupancy::Group;

/// Pairs of a counter and nanoseconds of the host's clock.
type Readings = VecDeque<(u64, u64)>;

/// A kernel or a transfer, with its times on the host's clock.
pub struct Command<'a> {
    pub subject: Subject<'a>,
    pub record: Record,
    pub called: u64,
    pub time: Range<u64>,
}

pub enum Subject<'a> {
    Kernel(&'a KernelFacts),
    Transfer { kind: &'static str, is_streamed: bool },
}

/// One hardware queue's journal.
pub struct Log {
    file: String,
    pub device: u32,
    counter_hz: u64,
}

/// What it takes to understand one process's commands.
#[derive(Default)]
struct Process {
    logs: Vec<Log>,
    clocks: HashMap<u32, Readings>,
    kernels: HashMap<u32, KernelFacts>,
    subject_at: HashMap<u64, u32>,
}

/// `stamps` pairs the CPU's counter with the host's clock, before the run and after it.
pub fn read_all(
    directory: &Path,
    stamps: &Readings,
    summary: &mut Summary,
    timeline: &mut Option<Timeline>,
) -> Result<(), Box<dyn Error>> {
    let mut paths =
        fs::read_dir(directory)?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>()?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == Reader::EXTENSION));
    paths.sort();
    if paths.is_empty() {
        summary
            .notes
            .insert("The program did not use BareCL. `barecl doctor` checks that OpenCL finds it.".into());
    }
    for path in paths {
        let mut process = Process::default();
        let mut entries = open(&path, summary)?;
        while let Some(entry) = entries.next(Entry::deserialize_reader)? {
            timeline.as_mut().map_or(Ok(()), |timeline| timeline.add_entry(&entry))?;
            process.take(entry, summary)?;
        }
        for (number, log) in process.logs.iter().enumerate() {
            let mut records = open(&directory.join(&log.file), summary)?;
            let mut record = Record::default();
            while records.next(|items| items.read_exact(record.as_mut_bytes()))?.is_some() {
                let Some(command) = process.understand(record, log, stamps) else { continue };
                timeline.as_mut().map_or(Ok(()), |timeline| timeline.add_command(&command, log, number))?;
                match command.subject {
                    Subject::Kernel(facts) => {
                        let group = Group { items: record.group_items, local_bytes: record.local_bytes };
                        summary.kernel(facts).add_launch(&command.time, group);
                    }
                    Subject::Transfer { kind, .. } => {
                        summary.add_transfer(kind, &command.time, record.amount)
                    }
                }
            }
        }
    }
    Ok(())
}

fn open(path: &Path, summary: &mut Summary) -> std::io::Result<Reader> {
    let reader = Reader::open(path)?;
    if reader.is_cut {
        summary.notes.insert(
            "The temporary directory filled up, so the end of the run is missing. Set TMPDIR.".into(),
        );
    }
    Ok(reader)
}

impl Process {
    fn take(&mut self, entry: Entry, summary: &mut Summary) -> Result<(), String> {
        match entry {
            Entry::Process { release, .. } if release == env!("CARGO_PKG_VERSION") => {}
            Entry::Process { release, program, .. } => {
                return Err(format!(
                    "{program:?} uses BareCL {release}; profile it with that release's command"
                ));
            }
            Entry::Log { file, device, description, counter_hz, is_software } => {
                summary.devices.insert((description, is_software));
                self.logs.push(Log { file, device, counter_hz });
            }
            Entry::Clock { device, ticks, time } => {
                let samples = self.clocks.entry(device).or_default();
                // Two threads' readings can pass each other.
                if samples.back().is_none_or(|last| last.0 < ticks && last.1 < time) {
                    samples.push_back((ticks, time));
                }
            }
            Entry::Kernel { subject, address, facts } => {
                self.kernels.insert(subject, facts);
                self.subject_at.insert(address, subject);
            }
            Entry::Build { step, start, end, input_bytes, has_failed } => {
                summary.add_build(step, has_failed, &(start..end), input_bytes);
            }
            Entry::Region { subject, name, samples } => {
                if let Some(facts) = self.kernels.get(&subject) {
                    let timings = summary.kernel(facts).regions.entry(name).or_default();
                    for (nanoseconds, cycles, is_exact) in samples {
                        timings.add(Sample { nanoseconds, cycles, is_exact });
                    }
                }
            }
            Entry::LostSamples { subject, count } => {
                self.kernels
                    .get(&subject)
                    .into_iter()
                    .for_each(|facts| summary.kernel(facts).lost_samples += count);
            }
            Entry::Counts { address, nanoseconds, instructions, bytes } => {
                if let Some(facts) =
                    self.subject_at.get(&address).and_then(|subject| self.kernels.get(subject))
                {
                    summary.kernel(facts).add_counts(nanoseconds, &instructions, bytes);
                }
            }
        }
        Ok(())
    }

    /// There is nothing to say of a record whose entries were lost.
    fn understand(&self, record: Record, log: &Log, stamps: &Readings) -> Option<Command<'_>> {
        let transfer = |kind, is_streamed| Subject::Transfer { kind, is_streamed };
        let subject = match record.subject {
            Record::UPLOAD => transfer("upload", false),
            Record::DOWNLOAD => transfer("download", false),
            Record::COPY => transfer("copy", false),
            Record::FILL => transfer("fill", false),
            Record::STREAMED_UPLOAD => transfer("upload", true),
            Record::STREAMED_DOWNLOAD => transfer("download", true),
            kernel => Subject::Kernel(self.kernels.get(&kernel)?),
        };
        // Between two readings the stated rate is not used.
        let of_stamp = |stamp| interpolate(stamps, 1, stamp);
        let [start, end] = if matches!(subject, Subject::Transfer { is_streamed: true, .. }) {
            [record.start, record.end].map(of_stamp)
        } else {
            let readings = self.clocks.get(&log.device)?;
            [record.start, record.end].map(|ticks| interpolate(readings, log.counter_hz, ticks))
        };
        // The clocks are read a moment apart, which can put a prompt start before its call.
        Some(Command {
            subject,
            record,
            called: of_stamp(record.enqueued).min(start),
            time: start..end.max(start),
        })
    }
}
