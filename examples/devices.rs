//! Lists the GPUs, and what OpenCL C can use on each.

use barecl::{Backend, Device};

fn main() -> Result<(), String> {
    let devices =
        Backend::get_or_software().and_then(|_| Device::all()).map_err(|error| error.to_string())?;
    for (index, device) in devices.iter().enumerate() {
        println!("Device {index}: {device}, up to {} MHz", device.node().max_clock_mhz);
        println!("  OpenCL C 3.0: {}", device.supports_language(3, 0));
        for name in ["cl_khr_fp16", "cl_khr_fp64", "cl_khr_subgroups", "__opencl_c_images"] {
            println!("  {name}: {}", device.supports(name));
        }
    }
    Ok(())
}
