//! The GPUs that the kernel lists in sysfs (`kfd_topology.c`).

use core::ffi::CStr;

use gfx_chip::Chip;

use crate::sysfs::{Sysfs, property};
use crate::{Errno, Error, System, uapi};

const ROOT: &str = "/sys/devices/virtual/kfd/kfd/topology";
const NODES: &CStr = c"/sys/devices/virtual/kfd/kfd/topology/nodes";

/// The most GPUs that a process sees, as in the kernel.
pub const MAX_GPUS: usize = 64;
/// The most nodes, CPUs included.
const MAX_NODES: usize = 2048;
/// How often the topology may change during one scan before that is an error.
const MAX_SCANS: usize = 8;

/// One GPU, or one partition of a GPU. Counts cover all of its XCCs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Node {
    /// The node's number in sysfs.
    pub index: u32,
    /// The id that ioctls take. It is a hash, and may change at the next boot.
    pub gpu_id: u32,
    /// The chip's version: major × 10000 + minor × 100 + step.
    pub target_version: u32,
    /// The chip's serial number, or zero if it has none.
    pub unique_id: u64,
    /// The PCI device id.
    pub device_id: u32,
    /// The number in the name of `/dev/dri/renderD*`.
    pub render_minor: u32,
    /// Compute units.
    pub compute_units: u32,
    /// Shader engines.
    pub shader_engines: u32,
    /// Compute dies.
    pub xccs: u32,
    /// Waves that one compute unit holds.
    pub waves_per_cu: u32,
    /// Waves with scratch that one compute unit holds.
    pub scratch_slots_per_cu: u32,
    /// Local memory of one compute unit, in bytes.
    pub lds_bytes: u32,
    /// The highest shader clock, in MHz.
    pub max_clock_mhz: u32,
    /// Copy engines on the PCIe side.
    pub sdma_engines: u32,
    /// The `CAP_*` bits of [`uapi`].
    pub capability: u32,
    /// The command processor's firmware version.
    pub firmware: u32,
    /// The copy engines' firmware version.
    pub sdma_firmware: u32,
    /// The sizes of one XCC's save area and of its control stack, on kernels that state them.
    pub stated_save_area: Option<(u32, u32)>,
    /// Device memory in bytes. On an APU it is a part of system memory.
    pub vram_bytes: u64,
    /// Whether the CPU can see all of device memory.
    pub large_bar: bool,
    /// Whether the GPU can do atomics on host memory.
    pub host_atomics: bool,
    /// Whether the link to the host is xGMI and not PCIe.
    pub xgmi_to_host: bool,
}

impl Node {
    /// The facts about this node's chip.
    pub fn chip(&self) -> Result<&'static Chip, Error> {
        Chip::by_version(self.target_version).ok_or(Error::UnknownChip(self.target_version))
    }

    /// Whether the chip's SRAM is protected by ECC.
    pub fn sramecc(&self) -> bool {
        self.capability & uapi::CAP_SRAM_EDCSUPPORTED != 0
    }
}

/// One of a GPU's caches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cache {
    /// Its size.
    pub bytes: u64,
    /// The size of a line, which older kernels leave at zero.
    pub line_bytes: u32,
}

impl Cache {
    /// The first that the kernel lists for `node`: a compute unit's data cache.
    pub(crate) fn first_of(system: &dyn System, node: &Node) -> Option<Self> {
        let mut sysfs = Sysfs::new(system);
        let text = sysfs.read(format_args!("{ROOT}/nodes/{}/caches/0/properties", node.index)).ok()?;
        Some(Self {
            bytes: u64::from(property::<u32>(text, "size")?) << 10,
            line_bytes: property(text, "cache_line_size")?,
        })
    }
}

/// The machine's GPUs.
#[derive(Clone, Debug, Default)]
pub struct Topology {
    /// The GPUs that this process may use, in the kernel's order.
    pub gpus: heapless::Vec<Node, MAX_GPUS>,
    /// How many more a container's device rules hide.
    pub hidden: usize,
}

impl Topology {
    /// Reads the topology. It is empty where the driver is not loaded.
    pub fn scan(system: &dyn System) -> Result<Self, Error> {
        let mut sysfs = Sysfs::new(system);
        let generation = |sysfs: &mut Sysfs| {
            sysfs.read(format_args!("{ROOT}/generation_id")).map(|text| text.parse::<u64>().ok())
        };
        for _ in 0..MAX_SCANS {
            let before = match generation(&mut sysfs) {
                Err(Errno::NOENT) => return Ok(Self::default()),
                other => other.map_err(Error::ReadTopology)?,
            };
            let topology = Self::scan_once(system, &mut sysfs);
            if generation(&mut sysfs) == Ok(before) {
                return topology;
            }
        }
        Err(Error::BadTopology("generation_id"))
    }

    fn scan_once(system: &dyn System, sysfs: &mut Sysfs) -> Result<Self, Error> {
        // Marking the listed numbers puts them in order, which the listing is not.
        let mut listed = [false; MAX_NODES];
        let mut mark = |name: &CStr| {
            let index = name.to_str().ok().and_then(|name| name.parse::<usize>().ok());
            if let Some(mark) = index.and_then(|index| listed.get_mut(index)) {
                *mark = true;
            }
        };
        system.list(NODES, &mut mark).map_err(Error::ReadTopology)?;

        let mut topology = Self::default();
        let mut is_cpu = [false; MAX_NODES];
        let mut gpus = heapless::Vec::<_, MAX_GPUS>::new();
        for index in (0..MAX_NODES).filter(|&index| listed[index]) {
            match sysfs.read(format_args!("{ROOT}/nodes/{index}/gpu_id")).map(str::parse::<u32>) {
                Ok(Ok(0)) => is_cpu[index] = true,
                Ok(Ok(gpu_id)) => {
                    gpus.push((index as u32, gpu_id)).map_err(|_| Error::BadTopology("nodes"))?
                }
                Ok(Err(_)) => return Err(Error::BadTopology("gpu_id")),
                Err(Errno::PERM) => topology.hidden += 1,
                Err(errno) => return Err(Error::ReadTopology(errno)),
            }
        }
        for (index, gpu_id) in gpus {
            topology.gpus.extend([read_gpu(sysfs, index, gpu_id, &is_cpu)?]);
        }
        Ok(topology)
    }

    /// Why there is no GPU, for when [`gpus`](Self::gpus) is empty.
    pub fn explain_absence(&self, system: &dyn System) -> Error {
        if self.hidden > 0 {
            Error::Hidden
        } else if amd_gpu_on_pci_bus(system) {
            Error::NotBound
        } else {
            Error::NoGpu
        }
    }
}

fn read_gpu(sysfs: &mut Sysfs, index: u32, gpu_id: u32, is_cpu: &[bool]) -> Result<Node, Error> {
    let text = sysfs.read(format_args!("{ROOT}/nodes/{index}/properties")).map_err(Error::ReadTopology)?;
    let (mut node, banks, links) = parse_gpu(text)?;
    (node.index, node.gpu_id) = (index, gpu_id);

    for bank in 0..banks {
        let text = sysfs.read(format_args!("{ROOT}/nodes/{index}/mem_banks/{bank}/properties"));
        let text = text.map_err(Error::ReadTopology)?;
        if let Some(heap @ (uapi::MEM_HEAP_TYPE_FB_PUBLIC | uapi::MEM_HEAP_TYPE_FB_PRIVATE)) =
            property(text, "heap_type")
        {
            node.vram_bytes = node.vram_bytes.saturating_add(property(text, "size_in_bytes").unwrap_or(0));
            node.large_bar = heap == uapi::MEM_HEAP_TYPE_FB_PUBLIC;
        }
    }

    for link in 0..links {
        let text = match sysfs.read(format_args!("{ROOT}/nodes/{index}/io_links/{link}/properties")) {
            // The link leads to a GPU that is hidden.
            Err(Errno::PERM) => continue,
            other => other.map_err(Error::ReadTopology)?,
        };
        if property(text, "node_to").and_then(|to: u32| is_cpu.get(to as usize)) == Some(&true) {
            let no_atomics = uapi::IOLINK_FLAGS_NO_ATOMICS_32_BIT | uapi::IOLINK_FLAGS_NO_ATOMICS_64_BIT;
            node.host_atomics = property(text, "flags").is_some_and(|flags: u32| flags & no_atomics == 0);
            node.xgmi_to_host = property(text, "type") == Some(uapi::IOLINK_TYPE_XGMI);
            break;
        }
    }
    Ok(node)
}

/// A GPU's properties, and its counts of memory banks and of links.
fn parse_gpu(text: &str) -> Result<(Node, u32, u32), Error> {
    let optional = |key| property::<u32>(text, key);
    let required = |key| optional(key).ok_or(Error::BadTopology(key));
    // Sizes are products of these counts, and the bound keeps them from overflowing.
    let count = |key| optional(key).filter(|count| (1..=4096).contains(count)).ok_or(Error::BadTopology(key));

    let simds_per_cu = count("simd_per_cu")?;
    let node = Node {
        target_version: required("gfx_target_version")?,
        unique_id: property(text, "unique_id").unwrap_or(0),
        device_id: optional("device_id").unwrap_or(0),
        render_minor: required("drm_render_minor")?,
        compute_units: count("simd_count")? / simds_per_cu,
        shader_engines: count("array_count")? / count("simd_arrays_per_engine")?,
        xccs: count("num_xcc").unwrap_or(1),
        waves_per_cu: count("max_waves_per_simd")? * simds_per_cu,
        scratch_slots_per_cu: count("max_slots_scratch_cu")?,
        lds_bytes: count("lds_size_in_kb")? * 1024,
        max_clock_mhz: optional("max_engine_clk_fcompute").unwrap_or(0),
        sdma_engines: optional("num_sdma_engines").unwrap_or(0),
        capability: optional("capability").unwrap_or(0),
        firmware: optional("fw_version").unwrap_or(0),
        sdma_firmware: optional("sdma_fw_version").unwrap_or(0),
        stated_save_area: optional("cwsr_size").zip(optional("ctl_stack_size")).filter(|sizes| sizes.0 > 0),
        ..Node::default()
    };
    if node.shader_engines < node.xccs || node.compute_units < node.shader_engines {
        return Err(Error::BadTopology("array_count"));
    }
    Ok((node, optional("mem_banks_count").unwrap_or(0), optional("io_links_count").unwrap_or(0)))
}

fn amd_gpu_on_pci_bus(system: &dyn System) -> bool {
    let mut found = false;
    let mut sysfs = Sysfs::new(system);
    let mut visit = |name: &CStr| {
        let Ok(name) = name.to_str() else { return };
        let mut has = |file: &str, prefixes: &[&str]| {
            let text = sysfs.read(format_args!("/sys/bus/pci/devices/{name}/{file}"));
            text.is_ok_and(|text| prefixes.iter().any(|prefix| text.starts_with(prefix)))
        };
        // AMD's graphics vendor id, on a display controller or a processing accelerator.
        found |= has("vendor", &["0x1002"]) && has("class", &["0x03", "0x12"]);
    };
    system.list(c"/sys/bus/pci/devices", &mut visit).is_ok() && found
}

#[cfg(test)]
mod tests {
    extern crate std;

    use super::*;

    const GFX1100: &str = "cpu_cores_count 0\nsimd_count 192\nmem_banks_count 1\nio_links_count 1\n\
        max_waves_per_simd 16\nlds_size_in_kb 64\narray_count 12\nsimd_arrays_per_engine 2\nsimd_per_cu 2\n\
        max_slots_scratch_cu 32\ngfx_target_version 110000\ndrm_render_minor 128\n\
        unique_id 18446744073709551615\na_key_from_the_future 7";

    #[test]
    fn counts_are_derived_and_unknown_keys_ignored() {
        let (node, banks, links) = parse_gpu(GFX1100).unwrap();
        assert_eq!((node.compute_units, node.shader_engines, node.xccs, node.waves_per_cu), (96, 6, 1, 32));
        assert_eq!((node.chip().unwrap().name, node.stated_save_area, banks, links), ("gfx1100", None, 1, 1));
    }

    #[test]
    fn a_zero_divisor_is_named() {
        let text = GFX1100.replace("simd_per_cu 2", "simd_per_cu 0");
        assert_eq!(parse_gpu(&text), Err(Error::BadTopology("simd_per_cu")));
    }

    #[test]
    fn an_unknown_chip_is_named_in_hexadecimal() {
        let node = Node { target_version: 130010, ..Node::default() };
        assert_eq!(std::format!("{}", node.chip().unwrap_err()), "the GPU is an unknown chip, gfx130a");
    }
}
