//! A run's totals, whose size does not grow with its length, and the report of them.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use barecl::profile::KernelFacts;
use barecl::regions::{self, Timings};
use gfx_chip::Chip;
use serde_json::{Value, json};

use crate::occupancy::{Group, Occupancy};

#[derive(Default)]
pub struct Summary {
    pub notes: BTreeSet<String>,
    /// Their descriptions, and whether they are software.
    pub devices: BTreeSet<(String, bool)>,
    kernels: BTreeMap<KernelFacts, Kernel>,
    /// Times and bytes.
    transfers: BTreeMap<&'static str, (Times, u64)>,
    /// The same, by step and by whether it failed.
    builds: BTreeMap<(String, bool), (Times, u64)>,
}

#[derive(Default)]
pub struct Kernel {
    times: Times,
    groups: BTreeSet<Group>,
    pub regions: BTreeMap<String, Timings>,
    pub lost_samples: u64,
    counts: Option<Counts>,
}

/// A software GPU's own.
#[derive(Default)]
struct Counts {
    nanoseconds: u64,
    instructions: [u64; softgpu::CLASSES.len()],
    bytes: [u64; 3],
}

/// In nanoseconds.
#[derive(Default)]
struct Times {
    calls: u64,
    total: u64,
    squares: u128,
    min: Option<u64>,
    max: u64,
}

impl Times {
    fn add(&mut self, time: &Range<u64>) {
        let length = time.end - time.start;
        (self.calls, self.total) = (self.calls + 1, self.total + length);
        self.squares += u128::from(length).pow(2);
        (self.min, self.max) = (Some(self.min.unwrap_or(length).min(length)), self.max.max(length));
    }

    /// `row`, with these.
    fn after(&self, mut row: Value) -> Value {
        let calls = u128::from(self.calls);
        let deviation = (calls * self.squares - u128::from(self.total).pow(2)).isqrt() / calls;
        for (name, value) in [
            ("calls", self.calls),
            ("total_ns", self.total),
            ("mean_ns", self.total / self.calls),
            ("deviation_ns", deviation as u64),
            ("min_ns", self.min.unwrap_or(0)),
            ("max_ns", self.max),
        ] {
            row[name] = value.into();
        }
        row
    }
}

impl Kernel {
    pub fn add_launch(&mut self, time: &Range<u64>, group: Group) {
        self.times.add(time);
        self.groups.insert(group);
    }

    pub fn add_counts(&mut self, nanoseconds: u64, instructions: &[u64], bytes: [u64; 3]) {
        let counts = self.counts.get_or_insert_default();
        counts.nanoseconds += nanoseconds;
        counts.instructions.iter_mut().zip(instructions).for_each(|(sum, more)| *sum += more);
        counts.bytes.iter_mut().zip(bytes).for_each(|(sum, more)| *sum += more);
    }

    fn report(&self, facts: &KernelFacts) -> Value {
        let occupancies = Chip::by_name(&facts.chip)
            .into_iter()
            .flat_map(|chip| self.groups.iter().map(|&group| Occupancy::of(facts, chip, group)));
        let occupancy = occupancies.min_by_key(|occupancy| occupancy.waves);
        let counts = self.counts.as_ref().map(
            |Counts { nanoseconds, instructions, bytes: [loaded, stored, local] }| {
                json!({
                    "clock_ns": nanoseconds,
                    "instructions": Value::from_iter(softgpu::CLASSES.into_iter().zip(*instructions)),
                    "bytes_loaded": loaded,
                    "bytes_stored": stored,
                    "local_bytes": local,
                })
            },
        );
        self.times.after(json!({
            "name": facts.name,
            "chip": facts.chip,
            "vector_registers": facts.vgpr_count,
            "scalar_registers": facts.sgpr_count,
            "local_bytes": self.groups.iter().map(|group| group.local_bytes).max(),
            "scratch_bytes": facts.private_segment_size,
            "occupancy": occupancy.map(|Occupancy { waves, most, limit }| json!({"waves": waves, "most": most, "limit": limit})),
            "software_gpu": counts,
        }))
    }
}

fn ranks<T: Into<Value>>(regions::Summary { min, median, p99, max }: regions::Summary<T>) -> Value {
    json!({"min": min.into(), "median": median.into(), "p99": p99.into(), "max": max.into()})
}

impl Summary {
    pub fn kernel(&mut self, facts: &KernelFacts) -> &mut Kernel {
        self.kernels.entry(facts.clone()).or_default()
    }

    pub fn add_transfer(&mut self, kind: &'static str, time: &Range<u64>, bytes: u64) {
        let (times, total) = self.transfers.entry(kind).or_default();
        times.add(time);
        *total += bytes;
    }

    pub fn add_build(&mut self, step: String, has_failed: bool, time: &Range<u64>, bytes: u64) {
        let (times, total) = self.builds.entry((step, has_failed)).or_default();
        times.add(time);
        *total += bytes;
    }

    pub fn report(&self) -> Value {
        let mut kernels: Vec<_> = self.kernels.iter().filter(|(_, kernel)| kernel.times.calls > 0).collect();
        kernels.sort_by_key(|(_, kernel)| Reverse(kernel.times.total));
        let (mut notes, mut regions) = (self.notes.clone(), Vec::new());
        if self.devices.iter().any(|(_, is_software)| *is_software) {
            notes.insert("A software GPU ran this. Its times are not a real card's.".into());
        }
        for (facts, kernel) in &kernels {
            if kernel.lost_samples > 0 {
                let (count, name) = (kernel.lost_samples, &facts.name);
                notes.insert(format!(
                    "{count} passes through regions of {name:?} found no room, and are left out."
                ));
            }
            regions.extend(kernel.regions.iter().map(|(name, timings)| {
                let (nanoseconds, cycles) = (ranks(timings.nanoseconds()), ranks(timings.cycles()));
                json!({"kernel": facts.name, "name": name, "count": timings.count(), "ns": nanoseconds, "cycles": cycles})
            }));
        }
        let transfers = self.transfers.iter().map(|(kind, (times, bytes))| {
            let rate =
                (u128::from(*bytes) * 1_000_000_000).checked_div(times.total.into()).map(|rate| rate as u64);
            times.after(json!({"kind": kind, "bytes": bytes, "bytes_per_second": rate}))
        });
        let builds = self.builds.iter().map(|((step, has_failed), (times, bytes))| {
            times.after(json!({"step": step, "failed": has_failed, "input_bytes": bytes}))
        });
        json!({
            "format": 1,
            "notes": notes,
            "devices": Value::from_iter(self.devices.iter().map(|(name, is_software)| json!({"name": name, "software": is_software}))),
            "kernels": Value::from_iter(kernels.iter().map(|(facts, kernel)| kernel.report(facts))),
            "regions": regions,
            "transfers": Value::from_iter(transfers),
            "builds": Value::from_iter(builds),
        })
    }
}
