//! The report as text.

use std::io::{self, Write};

use serde_json::Value;

use crate::output::{Column, plain, table, time};

/// The cell for the value at a JSON pointer.
fn at(pointer: &str, show: fn(&Value) -> String) -> impl Fn(&Value) -> String + use<> {
    let pointer = pointer.to_owned();
    move |row| show(row.pointer(&pointer).unwrap_or(&Value::Null))
}

pub fn write(out: &mut impl Write, report: &Value) -> io::Result<()> {
    let rows = |name: &str| report[name].as_array().map_or(&[][..], Vec::as_slice);
    writeln!(out)?;
    for device in rows("devices") {
        writeln!(out, "Device: {}", plain(&device["name"]))?;
    }
    for note in rows("notes") {
        writeln!(out, "{}", plain(note))?;
    }

    let (calls, total, mean, name) =
        (at("/calls", plain), at("/total_ns", time), at("/mean_ns", time), at("/name", plain));
    let times: [Column; _] = [("calls", &calls), ("total", &total), ("mean", &mean)];
    let kernels: [Column; _] = [
        ("deviation", &at("/deviation_ns", time)),
        ("VGPRs", &at("/vector_registers", plain)),
        ("SGPRs", &at("/scalar_registers", plain)),
        ("LDS", &at("/local_bytes", plain)),
        ("scratch", &at("/scratch_bytes", plain)),
        ("occupancy", &|row| format!("{}/{}", row["occupancy"]["waves"], row["occupancy"]["most"])),
        ("limited by", &at("/occupancy/limit", plain)),
        ("kernel", &name),
    ];
    table(out, "Kernels", rows("kernels"), &[&times[..], &kernels].concat())?;

    let cycles = |value: &Value| if value.is_null() { "wrapped".into() } else { plain(value) };
    let ranks = ["min", "median", "p99", "max"];
    let cells = [("ns", time as fn(&Value) -> String), ("cycles", cycles)]
        .map(|(unit, show)| ranks.map(|rank| at(&format!("/{unit}/{rank}"), show)));
    let headings = ranks.into_iter().chain(["cycles: min"]).chain(ranks.into_iter().skip(1));
    let (count, region) =
        (at("/count", plain), |row: &Value| format!("{}: {}", plain(&row["kernel"]), plain(&row["name"])));
    let mut columns: Vec<Column> = vec![("count", &count)];
    columns.extend(headings.zip(cells.as_flattened()).map(|(heading, cell)| (heading, cell as _)));
    columns.push(("region", &region));
    table(out, "Regions, for one wave", rows("regions"), &columns)?;

    let rate = |row: &Value| {
        row["bytes_per_second"].as_f64().map_or("-".into(), |rate| format!("{:.3}", rate / 1e9))
    };
    let transfers: [Column; _] =
        [("bytes", &at("/bytes", plain)), ("GB/s", &rate), ("kind", &at("/kind", plain))];
    table(out, "Transfers", rows("transfers"), &[&times[..], &transfers].concat())?;

    let step = |row: &Value| plain(&row["step"]) + if row["failed"] == true { ", failed" } else { "" };
    let builds: [Column; _] = [("bytes", &at("/input_bytes", plain)), ("step", &step)];
    table(out, "Builds", rows("builds"), &[&times[..], &builds].concat())?;

    let classes = softgpu::CLASSES.map(|class| (class, format!("/software_gpu/instructions/{class}")));
    let bytes = [("bytes loaded", "bytes_loaded"), ("stored", "bytes_stored"), ("local", "local_bytes")]
        .map(|(heading, key)| (heading, format!("/software_gpu/{key}")));
    let cells: Vec<_> =
        classes.into_iter().chain(bytes).map(|(heading, pointer)| (heading, at(&pointer, plain))).collect();
    let mut columns: Vec<Column> = cells.iter().map(|(heading, cell)| (*heading, cell as _)).collect();
    columns.push(("kernel", &name));
    let counted: Vec<_> =
        rows("kernels").iter().filter(|row| !row["software_gpu"].is_null()).cloned().collect();
    table(
        out,
        "Exact counts of the software GPU: waves' instructions by class, and bytes",
        &counted,
        &columns,
    )
}
