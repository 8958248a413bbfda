//! `barecl selftest`: known answers from the simplest up, and a report that a card's owner can paste.

mod checks;

use std::error::Error;
use std::io::{self, Write};
use std::process::ExitCode;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use barecl::{Backend, Device};
use serde_json::{Value, json};

use crate::output::{plain, print_json};
use checks::{CHECKS, Check, Verdict};

/// Check every GPU against known answers, measure it, and print a report to paste. It needs no compiler.
#[derive(clap::Args)]
pub struct Arguments {
    /// The deadline of each check
    #[arg(long, value_name = "SECONDS", default_value = "30")]
    timeout: u32,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(Arguments { timeout, json }: Arguments) -> Result<ExitCode, Box<dyn Error>> {
    let devices = Device::all().map_err(|error| format!("{error}; `barecl doctor` says more"))?;
    let test = |&device: &Device| {
        let (mut gpu, checks) =
            (crate::info::facts(*device), check_all(device, Duration::from_secs(timeout.into())));
        gpu["name"] = device.to_string().into();
        gpu["checks"] = checks.into();
        gpu
    };
    let gpus: Vec<_> = devices.iter().map(test).collect();
    let has_passed = gpus.iter().flat_map(checks_of).all(|check| check["result"] != "FAILED");
    let report = json!({
        "barecl": env!("CARGO_PKG_VERSION"),
        "linux": rustix::system::uname().release().to_string_lossy(),
        "interface": Backend::get()?.platform.driver().version().to_string(),
        "software": devices[0].is_software(),
        "passed": has_passed,
        "gpus": gpus,
    });
    if json { print_json(&report) } else { describe(&report) }?;
    Ok(if has_passed { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn checks_of(gpu: &Value) -> &[Value] {
    gpu["checks"].as_array().map_or(&[], Vec::as_slice)
}

fn check_all(device: Device, timeout: Duration) -> Vec<Value> {
    let mut is_stuck = false;
    let run = |(number, &(name, check)): (usize, &(&str, Check))| {
        eprintln!("[{}/{}] {}: {name}", number + 1, CHECKS.len(), device.chip());
        let start = Instant::now();
        let (result, detail) = match (!is_stuck).then(|| within(timeout, device, check)) {
            None => ("not run", "an earlier check has not ended".into()),
            Some(Ok(Ok(Verdict::Passed(detail)))) => ("passed", detail),
            Some(Ok(Ok(Verdict::Skipped(reason)))) => ("skipped", reason.into()),
            Some(Ok(Err(problem))) => ("FAILED", problem),
            Some(Err(_)) => {
                is_stuck = true;
                ("FAILED", format!("no end after {:.1?}", start.elapsed()))
            }
        };
        json!({"name": name, "result": result, "detail": detail})
    };
    CHECKS.iter().enumerate().map(run).collect()
}

/// The check gets a thread, so that even a system call that hangs meets the deadline.
fn within(
    timeout: Duration,
    device: Device,
    check: Check,
) -> Result<Result<Verdict, String>, RecvTimeoutError> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || sender.send(check(device).map_err(|error| error.to_string())));
    receiver.recv_timeout(timeout)
}

fn describe(report: &Value) -> io::Result<()> {
    let mut out = io::stdout().lock();
    let [release, linux, interface] = ["barecl", "linux", "interface"].map(|name| plain(&report[name]));
    writeln!(out, "```\nBareCL {release} on Linux {linux}, interface {interface}")?;
    if report["software"] == true {
        writeln!(out, "These are software GPUs. Their times are not a real card's.")?;
    }
    for gpu in report["gpus"].as_array().into_iter().flatten() {
        writeln!(out, "\n{}", plain(&gpu["name"]))?;
        crate::info::write_facts(&mut out, gpu)?;
        writeln!(out)?;
        for check in checks_of(gpu) {
            let [name, result, detail] = ["name", "result", "detail"].map(|name| plain(&check[name]));
            writeln!(out, "  {name:<16}{result:<9}{detail}")?;
        }
    }
    writeln!(
        out,
        "\n{}\n```",
        if report["passed"] == true { "No check failed." } else { "Some checks FAILED." }
    )
}
