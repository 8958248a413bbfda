//! `barecl run`: one launch, with arguments from the command line and from files.

mod array;
mod operand;
mod scalar;

use std::error::Error;
use std::fs;
use std::io::{self, Write};
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use barecl::{
    Argument, Backend, Buffer, Bytes, Device, DeviceType, Event, Grid, Kernel, Local, Program, Queue,
    RawPointer,
};
use serde_json::{Value, json};

use crate::output::{print_json, time};
use array::Array;
use operand::Operand;

/// How many numbers of a changed buffer are shown unasked.
const PREVIEW: usize = 8;

/// Launch one kernel from OpenCL C or from a code object.
#[derive(clap::Args)]
#[command(
    after_help = "Each ARG is what its parameter takes, after TYPE: where the kernel does not name the type:
  a value          2.5     1,2,3,4     @struct.bin
  a buffer         1,2,3   zeros:N     range:N     @array.npy     @raw.bin     null
  local memory     N
N counts elements. A list that starts with a minus sign needs its TYPE, as in float:-1,2.

Examples:
  barecl run saxpy.cl saxpy 2.5 range:1000 zeros:1000
  barecl run saxpy.cl saxpy 2.5 @x.npy @y.npy --save y=result.npy --repeat 100
  barecl run hip.hsaco scale float:@in.bin int:64 --grid 64 --group 32 --print 0"
)]
pub struct Arguments {
    /// OpenCL C, whose name ends in .cl, or a code object or a bundle
    file: PathBuf,
    /// The kernel's name
    kernel: String,
    /// The kernel's arguments
    #[arg(value_name = "ARG", allow_negative_numbers = true)]
    operands: Vec<String>,
    /// Work-items in one to three dimensions [default: one for each element of the first buffer]
    #[arg(long, value_name = "X[,Y[,Z]]", value_delimiter = ',')]
    grid: Vec<usize>,
    /// The work-group's size, in as many dimensions
    #[arg(long, value_name = "X[,Y[,Z]]", value_delimiter = ',')]
    group: Vec<usize>,
    /// OpenCL's build options
    #[arg(long, allow_hyphen_values = true, default_value = "")]
    options: String,
    /// Write a buffer, by its name or its number from 0, to an .npy or a raw file
    #[arg(long, value_name = "ARG=FILE")]
    save: Vec<String>,
    /// Show all of a buffer
    #[arg(long, value_name = "ARG")]
    print: Vec<String>,
    /// Launch this many times, each with the buffers as they were given
    #[arg(long, value_name = "N", default_value = "1")]
    repeat: NonZero<u32>,
    /// Give up on a launch after this many seconds
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<u32>,
    /// Which GPU, by its number from 0
    #[arg(long, value_name = "N")]
    device: Option<usize>,
    /// Print the results as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: Arguments) -> Result<ExitCode, Box<dyn Error>> {
    Backend::get_or_software()?;
    let device =
        arguments.device.map_or_else(Device::first, |index| Device::choose(DeviceType::Any, index))?;
    let kernel = load(device, &arguments.file, &arguments.options)?.kernel(&arguments.kernel)?;
    let operands = operand::parse_all(kernel.facts(), &arguments.operands)?;
    let buffer_named = |name: &str| operand::find_buffer(kernel.facts(), &operands, name);
    let printed = arguments.print.iter().map(|name| buffer_named(name)).collect::<Result<Vec<_>, _>>()?;
    let mut saved = Vec::new();
    for request in &arguments.save {
        let (name, path) =
            request.split_once('=').ok_or_else(|| format!("--save takes ARG=FILE, not {request:?}"))?;
        saved.push((buffer_named(name)?, Path::new(path)));
    }

    let (mut times, results) = launch_repeatedly(&device.queue()?, &kernel, &operands, &arguments)?;
    let mut buffers = Vec::new();
    for (index, result) in results.iter().enumerate() {
        let (Some(result), Some(given)) = (result, operands[index].array()) else { continue };
        saved.iter().filter(|(at, _)| *at == index).try_for_each(|(_, path)| result.save(path))?;
        if printed.contains(&index) || result.bytes != given.bytes {
            let numbers = result.numbers().take(if printed.contains(&index) { usize::MAX } else { PREVIEW });
            buffers.push(json!({
                "argument": index,
                "name": kernel.facts().arguments[index].name,
                "type": result.scalar.name,
                "length": result.len(),
                "values": Value::from_iter(numbers),
            }));
        }
    }
    times.sort_unstable();
    let [min, median, max] =
        [0, (times.len() - 1) / 2, times.len() - 1].map(|at| times[at].as_nanos() as u64);
    let report = json!({
        "device": device.to_string(),
        "software": device.is_software(),
        "launches": times.len(),
        "min_ns": min,
        "median_ns": median,
        "max_ns": max,
        "buffers": buffers,
    });
    if arguments.json { print_json(&report) } else { describe(&report) }?;
    Ok(ExitCode::SUCCESS)
}

fn load(device: Device, file: &Path, options: &str) -> Result<Program, Box<dyn Error>> {
    let binary = if file.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("cl")) {
        let built = device.compile(crate::build::include(file)?, &format!("-cl-kernel-arg-info {options}"));
        let built = built.map_err(|error| crate::build::as_users_log(&error.to_string()))?;
        eprint!("{}", crate::build::as_users_log(&built.log));
        built.binary
    } else {
        fs::read(file).map_err(|error| format!("cannot read {}: {error}", file.display()))?
    };
    Ok(device.load(&binary).map_err(|error| format!("{}: {error}", file.display()))?)
}

type Results = Vec<Option<Array>>;

/// Returns each launch's time, and each buffer after the last.
fn launch_repeatedly(
    queue: &Queue,
    kernel: &Kernel,
    operands: &[Operand],
    Arguments { grid, group, repeat, timeout, .. }: &Arguments,
) -> Result<(Vec<Duration>, Results), Box<dyn Error>> {
    let elements = operands.iter().find_map(Operand::array).map_or(1, Array::elements);
    let grid = if grid.is_empty() { &[elements] } else { &grid[..] };
    let allocate =
        |operand: &Operand| operand.array().map(|array| queue.allocate(array.bytes.len())).transpose();
    let mut buffers = operands.iter().map(allocate).collect::<Result<Vec<Option<Buffer<u8>>>, _>>()?;
    let mut times = Vec::new();
    for _ in 0..repeat.get() {
        let mut values = Vec::<Box<dyn Argument>>::new();
        for (operand, buffer) in operands.iter().zip(&mut buffers) {
            values.push(match (operand, buffer) {
                (Operand::Buffer(array), Some(buffer)) => {
                    queue.write(&mut *buffer, &array.bytes)?;
                    Box::new(buffer)
                }
                (Operand::Value(bytes), _) => Box::new(Bytes(bytes)),
                (Operand::Local(bytes), _) => Box::new(Local::array::<u8>(*bytes)),
                _ => Box::new(RawPointer(0)),
            });
        }
        let values: Vec<_> = values.iter().map(Box::as_ref).collect();
        let launch = [launch::<1>, launch::<2>, launch::<3>].into_iter().nth(grid.len() - 1);
        let event =
            launch.ok_or("a grid has at most three dimensions")?(queue, kernel, grid, group, &values)?;
        timeout.map_or(Ok(()), |seconds| event.wait_timeout(Duration::from_secs(seconds.into())))?;
        times.push(event.duration()?);
    }
    queue.finish()?;
    let mut results = Vec::new();
    for (operand, buffer) in operands.iter().zip(&buffers) {
        let bytes = buffer.as_ref().map(|buffer| queue.download(buffer)).transpose()?;
        results.push(operand.array().zip(bytes).map(|(given, bytes)| given.with_bytes(bytes)));
    }
    Ok((times, results))
}

fn launch<const N: usize>(
    queue: &Queue,
    kernel: &Kernel,
    grid: &[usize],
    group: &[usize],
    values: &[&dyn Argument],
) -> Result<Event, Box<dyn Error>> {
    let mut grid = Grid::<N>::new(grid.try_into()?);
    if !group.is_empty() {
        grid = grid.group(
            group
                .try_into()
                .map_err(|_| format!("the grid has {N} dimensions, so --group needs {N} sizes"))?,
        );
    }
    // SAFETY: the user answers for the kernel. Of this process, it can reach only what the library has mapped.
    Ok(unsafe { queue.launch(kernel, grid, values) }?)
}

fn describe(report: &Value) -> io::Result<()> {
    let (mut out, plain) = (io::stdout().lock(), crate::output::plain);
    for buffer in report["buffers"].as_array().into_iter().flatten() {
        let values: Vec<_> = buffer["values"].as_array().into_iter().flatten().map(plain).collect();
        let name = plain(if buffer["name"].is_null() { &buffer["argument"] } else { &buffer["name"] });
        let more = if buffer["length"] == values.len() { "" } else { ", ..." };
        writeln!(
            out,
            "{name}: {}[{}] = {}{more}",
            plain(&buffer["type"]),
            buffer["length"],
            values.join(", ")
        )?;
    }
    let [min, median, max] = ["min_ns", "median_ns", "max_ns"].map(|name| time(&report[name]));
    let spread = match report["launches"].as_u64() {
        Some(1) => String::new(),
        _ => format!(" (median of {}, from {min} to {max})", report["launches"]),
    };
    writeln!(out, "{median}{spread} on {}", plain(&report["device"]))
}
