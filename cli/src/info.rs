//! `barecl info`: what the kernel says of each GPU. It takes none of them.

use std::error::Error;
use std::io::{self, Write};
use std::process::ExitCode;

use barecl::Backend;
use barecl::cl_core::Device;

pub fn run() -> Result<ExitCode, Box<dyn Error>> {
    let Backend { platform, is_software, .. } = Backend::get()?;
    let (driver, mut out) = (platform.driver(), io::stdout().lock());
    let source = if is_software { "Software GPUs" } else { "/dev/kfd" };
    writeln!(out, "{source}, interface {}", driver.version())?;
    if !driver.reports_queue_errors() {
        writeln!(
            out,
            "This kernel or firmware drops the report of __builtin_trap on gfx1100 to gfx1103: use a timeout."
        )?;
    }
    for (index, device) in platform.devices().enumerate() {
        match device {
            Ok(device) => {
                writeln!(out, "\nGPU {index}: {}", device.chip())?;
                for (name, value) in facts(device) {
                    writeln!(out, "  {name:<16}{value}")?;
                }
            }
            Err(error) => writeln!(out, "\nGPU {index}: {error}")?,
        }
    }
    // A script can tell from the status whether kernels can run.
    platform.first_device()?;
    Ok(ExitCode::SUCCESS)
}

fn facts(device: Device) -> Vec<(&'static str, String)> {
    let (node, chip) = (device.node(), device.chip());
    let kind = if device.is_apu() { "APU" } else { "card" };
    let bar = if node.large_bar { "all" } else { "not" };
    vec![
        ("Kind", format!("{kind}, PCI device {:#06x}", node.device_id)),
        ("Serial", if node.unique_id == 0 { "none".into() } else { format!("GPU-{:016x}", node.unique_id) }),
        ("Node", format!("{}, /dev/dri/renderD{}", node.index, node.render_minor)),
        ("Compute units", format!("{} in {} shader engines", node.compute_units, node.shader_engines)),
        ("Shader clock", format!("up to {} MHz", node.max_clock_mhz)),
        ("Steady counter", format!("{} MHz", device.counter_hz() as f64 / 1e6)),
        ("Wave size", chip.default_wave_size.to_string()),
        ("Device memory", format!("{} MiB, {bar} visible to the CPU", node.vram_bytes >> 20)),
        ("Local memory", format!("{} KiB for a work-group", chip.max_lds_per_group >> 10)),
        ("Host atomics", if node.host_atomics { "yes" } else { "no" }.into()),
        ("Copy engines", node.sdma_engines.to_string()),
        ("Firmware", format!("{:#x}, SDMA {:#x}", node.firmware, node.sdma_firmware)),
    ]
}
