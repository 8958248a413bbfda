//! `barecl info`: what the kernel says of each GPU. It takes none of them.

use std::error::Error;
use std::io::{self, Write};
use std::process::ExitCode;

use barecl::Backend;
use barecl::cl_core::Device;
use serde_json::{Value, json};

use crate::output::{plain, print_json};

/// List the GPUs. Set BARECL_SOFTGPU=gfx1100 to see a software one.
#[derive(clap::Args)]
pub struct Arguments {
    /// Print them as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(Arguments { json }: Arguments) -> Result<ExitCode, Box<dyn Error>> {
    let Backend { platform, is_software, .. } = Backend::get()?;
    let (interface, mut out) = (platform.driver().version().to_string(), io::stdout().lock());
    let with_serial = |device: Device| {
        let (mut gpu, id) = (facts(device), device.node().unique_id);
        gpu["serial"] = (id != 0).then(|| format!("GPU-{id:016x}")).into();
        gpu
    };
    let gpus = platform
        .devices()
        .map(|device| device.map_or_else(|error| json!({"error": error.to_string()}), with_serial));
    if json {
        print_json(
            &json!({"software": is_software, "interface": interface, "gpus": Value::from_iter(gpus)}),
        )?;
    } else {
        writeln!(out, "{}, interface {interface}", if is_software { "Software GPUs" } else { "/dev/kfd" })?;
        for (index, gpu) in gpus.enumerate() {
            writeln!(out, "\nGPU {index}: {}", plain(gpu.get("error").unwrap_or(&gpu["chip"])))?;
            if let Some(serial) = gpu.get("serial") {
                writeln!(out, "  {:<16}{}", "Serial", plain(serial))?;
                write_facts(&mut out, &gpu)?;
            }
        }
    }
    // A script can tell from the status whether kernels can run.
    platform.first_device()?;
    Ok(ExitCode::SUCCESS)
}

/// None of these tells one owner's card from another's.
pub fn facts(device: Device) -> Value {
    let (node, chip) = (device.node(), device.chip());
    json!({
        "chip": chip.name,
        "kind": if device.is_apu() { "APU" } else { "card" },
        "pci_device": format!("{:#06x}", node.device_id),
        "node": node.index,
        "render_node": format!("/dev/dri/renderD{}", node.render_minor),
        "compute_units": node.compute_units,
        "shader_engines": node.shader_engines,
        "max_clock_mhz": node.max_clock_mhz,
        "counter_hz": device.counter_hz(),
        "wave_size": chip.default_wave_size,
        "memory_mib": node.vram_bytes >> 20,
        "large_bar": node.large_bar,
        "local_memory_kib": chip.max_lds_per_group >> 10,
        "host_atomics": node.host_atomics,
        "copy_engines": node.sdma_engines,
        "firmware": format!("{:#x}", node.firmware),
        "sdma_firmware": format!("{:#x}", node.sdma_firmware),
    })
}

pub fn write_facts(out: &mut impl Write, facts: &Value) -> io::Result<()> {
    let fact = |name: &str| plain(&facts[name]);
    let bar = if facts["large_bar"] == true { "all" } else { "not" };
    let lines = [
        ("Kind", format!("{}, PCI device {}", fact("kind"), fact("pci_device"))),
        ("Node", format!("{}, {}", fact("node"), fact("render_node"))),
        ("Compute units", format!("{} in {} shader engines", fact("compute_units"), fact("shader_engines"))),
        ("Shader clock", format!("up to {} MHz", fact("max_clock_mhz"))),
        ("Steady counter", format!("{} Hz", fact("counter_hz"))),
        ("Wave size", fact("wave_size")),
        ("Device memory", format!("{} MiB, {bar} visible to the CPU", fact("memory_mib"))),
        ("Local memory", format!("{} KiB for a work-group", fact("local_memory_kib"))),
        ("Host atomics", if facts["host_atomics"] == true { "yes" } else { "no" }.into()),
        ("Copy engines", fact("copy_engines")),
        ("Firmware", format!("{}, SDMA {}", fact("firmware"), fact("sdma_firmware"))),
    ];
    lines.iter().try_for_each(|(label, value)| writeln!(out, "  {label:<16}{value}"))
}
