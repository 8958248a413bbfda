//! The files and device nodes through which a program finds GPUs (`kfd_topology.c`).

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use kfd::{Errno, uapi};

use crate::Config;
use crate::config::Linux;
use crate::gpu::Gpu;
use crate::machine::Platform;

const TOPOLOGY: &str = "/sys/devices/virtual/kfd/kfd/topology";
const AMD: u64 = 0x1002;

const CAP_DOORBELL_TYPE_2: u32 = 2 << 12;
const CAP_TRAP_DEBUG_SUPPORT: u32 = 1 << 15;

type Properties = Vec<(&'static str, u64)>;

#[derive(Default)]
pub struct Sysfs {
    /// Each file's text, or the error that reading it gives.
    pub files: BTreeMap<String, Result<String, Errno>>,
    /// Each device node's GPU (`None` for `/dev/kfd`), or the error that opening it gives.
    pub devices: BTreeMap<String, Result<Option<usize>, Errno>>,
}

impl Sysfs {
    pub const DRM_MAJOR: u32 = 226;

    /// The minor number of the render node of the GPU at this position.
    pub fn render_minor(gpu: usize) -> u32 {
        128 + gpu as u32
    }

    pub fn new(config: &Config, gpus: &[Arc<Gpu>]) -> Self {
        let mut sysfs = Self::default();
        for gpu in gpus {
            let device = format!("/sys/bus/pci/devices/0000:{:02x}:00.0", bus(gpu));
            sysfs.files.insert(format!("{device}/vendor"), Ok(format!("{AMD:#x}\n")));
            sysfs.files.insert(format!("{device}/class"), Ok("0x030000\n".into()));
        }
        if config.no_kfd {
            return sysfs;
        }
        if !config.no_kfd_node {
            sysfs
                .devices
                .insert("/dev/kfd".into(), if config.kfd_denied { Err(Errno::ACCESS) } else { Ok(None) });
        }
        sysfs.add("generation_id", false, format!("{}\n", gpus.len() + 1));
        sysfs.add(
            "system_properties",
            false,
            text(&[("platform_oem", 0), ("platform_id", 0), ("platform_rev", 0)]),
        );
        (0..config.cpu_nodes.into()).for_each(|node| sysfs.add_cpu(config, node, gpus));
        gpus.iter().for_each(|gpu| sysfs.add_gpu(config, gpu));
        sysfs
    }

    /// The names in a directory, in an order that is no help.
    pub fn list(&self, directory: &str) -> Result<Vec<&str>, Errno> {
        let prefix = format!("{}/", directory.trim_end_matches('/'));
        let paths = self.files.keys().chain(self.devices.keys());
        let names: BTreeSet<_> =
            paths.filter_map(|path| path.strip_prefix(&prefix)?.split('/').next()).collect();
        if names.is_empty() { Err(Errno::NOENT) } else { Ok(names.into_iter().rev().collect()) }
    }

    fn add(&mut self, path: &str, is_hidden: bool, text: String) {
        self.files.insert(format!("{TOPOLOGY}/{path}"), if is_hidden { Err(Errno::PERM) } else { Ok(text) });
    }

    fn add_node(
        &mut self,
        node: u64,
        is_hidden: bool,
        gpu_id: u32,
        properties: &Properties,
        heap: (u32, u64),
    ) {
        let bank = [
            ("heap_type", heap.0.into()),
            ("size_in_bytes", heap.1),
            ("flags", 0),
            ("width", 128),
            ("mem_clk_max", 1000),
        ];
        self.add(&format!("nodes/{node}/gpu_id"), is_hidden, format!("{gpu_id}\n"));
        self.add(
            &format!("nodes/{node}/name"),
            is_hidden,
            if gpu_id == 0 { "\n" } else { "ip discovery\n" }.into(),
        );
        self.add(&format!("nodes/{node}/properties"), is_hidden, text(properties));
        self.add(&format!("nodes/{node}/mem_banks/0/properties"), is_hidden, text(&bank));
    }

    fn add_link(&mut self, config: &Config, gpu: &Gpu, [from, to]: [u64; 2], position: usize) {
        let no_atomics = uapi::IOLINK_FLAGS_NO_ATOMICS_32_BIT | uapi::IOLINK_FLAGS_NO_ATOMICS_64_BIT;
        let flags = uapi::IOLINK_FLAGS_ENABLED | if gpu.config.no_atomics { no_atomics } else { 0 };
        let mut link = vec![
            ("type", uapi::IOLINK_TYPE_PCIEXPRESS.into()),
            ("version_major", 0),
            ("version_minor", 0),
            ("node_from", from),
            ("node_to", to),
            ("weight", 20),
            ("min_latency", 0),
            ("max_latency", 0),
            ("min_bandwidth", 312),
            ("max_bandwidth", 32000),
            ("recommended_transfer_size", 0),
        ];
        link.extend((config.linux >= Linux::V6_12).then_some(("recommended_sdma_engine_id_mask", 0)));
        link.push(("flags", flags.into()));
        self.add(&format!("nodes/{from}/io_links/{position}/properties"), gpu.config.hidden, text(&link));
    }

    fn add_cpu(&mut self, config: &Config, node: u64, gpus: &[Arc<Gpu>]) {
        // The CPU has a link only to memory that it can see.
        let linked: Vec<_> =
            gpus.iter().filter(|gpu| cpu_of(config, gpu) == node && gpu.is_large_bar()).collect();
        for (position, gpu) in linked.iter().enumerate() {
            self.add_link(config, gpu, [node, node_of(config, gpu)], position);
        }
        let mut properties = vec![
            ("cpu_cores_count", 1),
            ("simd_count", 0),
            ("mem_banks_count", 1),
            ("caches_count", 0),
            ("io_links_count", linked.len() as u64),
            ("p2p_links_count", 0),
            ("cpu_core_id_base", node),
        ];
        properties
            .extend(["gfx_target_version", "vendor_id", "device_id", "drm_render_minor"].map(|key| (key, 0)));
        properties.push(("max_engine_clk_ccompute", 3000));
        let heap = (uapi::MEM_HEAP_TYPE_SYSTEM, Platform::RAM_BYTES / u64::from(config.cpu_nodes));
        self.add_node(node, false, 0, &properties, heap);
    }

    fn add_gpu(&mut self, config: &Config, gpu: &Gpu) {
        let node = node_of(config, gpu);
        let heap =
            if gpu.is_large_bar() { uapi::MEM_HEAP_TYPE_FB_PUBLIC } else { uapi::MEM_HEAP_TYPE_FB_PRIVATE };
        self.add_node(node, gpu.config.hidden, gpu.id, &gpu_properties(config, gpu), (heap, gpu.vram_bytes));
        self.add_link(config, gpu, [node, cpu_of(config, gpu)], 0);
        for (position, (level, kib)) in CACHES.into_iter().enumerate() {
            const DATA_CACHE_OF_A_GPU: u64 = 0b1001;
            let cache = [
                ("processor_id_low", simd_id_base(gpu)),
                ("level", level),
                ("size", kib),
                ("cache_line_size", 128),
                ("type", DATA_CACHE_OF_A_GPU),
            ];
            self.add(&format!("nodes/{node}/caches/{position}/properties"), gpu.config.hidden, text(&cache));
        }
        // libdrm tells GPUs apart by the card's name here.
        let (major, minor) = (Self::DRM_MAJOR, Self::render_minor(gpu.index));
        let card = format!("/sys/dev/char/{major}:{minor}/device/drm/card{}/dev", gpu.index);
        self.files.insert(card, Ok(format!("{major}:{}\n", gpu.index)));
        if !gpu.config.no_render_node {
            let opened = match (gpu.config.hidden, gpu.config.denied) {
                (true, _) => Err(Errno::PERM),
                (_, true) => Err(Errno::ACCESS),
                _ => Ok(Some(gpu.index)),
            };
            self.devices.insert(format!("/dev/dri/renderD{minor}"), opened);
        }
    }
}

/// The level and the size in KiB of each cache that is listed.
const CACHES: [(u64, u64); 2] = [(1, 32), (2, 2048)];

fn gpu_properties(config: &Config, gpu: &Gpu) -> Properties {
    let (chip, model, traits) = (gpu.config.chip, gpu.config.model, gpu.config.traits);
    let arrays = gpu.shader_engines * traits.arrays_per_engine;
    let has_debugging = config.linux > Linux::V6_1;
    let capability = [
        (true, CAP_DOORBELL_TYPE_2),
        (has_debugging, CAP_TRAP_DEBUG_SUPPORT),
        (has_debugging && traits.reports_exceptions, uapi::CAP_TRAP_DEBUG_FIRMWARE_SUPPORTED),
        (chip.supports_sramecc, uapi::CAP_SRAM_EDCSUPPORTED),
    ];
    let mut counts = vec![
        ("cpu_cores_count", 0),
        ("simd_count", gpu.compute_units * traits.simds_per_cu),
        ("mem_banks_count", 1),
        ("caches_count", CACHES.len() as u32),
        ("io_links_count", 1),
        ("p2p_links_count", 0),
        ("cpu_core_id_base", 0),
        ("simd_id_base", simd_id_base(gpu) as u32),
        ("max_waves_per_simd", traits.waves_per_simd),
        ("lds_size_in_kb", chip.max_lds_per_group >> 10),
        ("gds_size_in_kb", 0),
        ("num_gws", 0),
        ("wave_front_size", chip.default_wave_size),
        ("array_count", arrays),
        ("simd_arrays_per_engine", traits.arrays_per_engine),
        ("cu_per_simd_array", gpu.compute_units.div_ceil(arrays)),
        ("simd_per_cu", traits.simds_per_cu),
        ("max_slots_scratch_cu", traits.scratch_slots_per_cu),
        ("gfx_target_version", gpu.config.target_version),
        ("vendor_id", AMD as u32),
        ("device_id", model.device_id),
        ("location_id", bus(gpu) << 8),
        ("domain", 0),
        ("drm_render_minor", Sysfs::render_minor(gpu.index)),
        ("hive_id", 0),
        ("num_sdma_engines", model.sdma_engines),
        ("num_sdma_xgmi_engines", 0),
        ("num_sdma_queues_per_engine", traits.sdma_queues),
        ("num_cp_queues", 8),
        ("max_engine_clk_fcompute", Gpu::SHADER_MHZ),
        ("local_mem_size", 0),
        ("fw_version", traits.firmware),
        ("capability", capability.into_iter().filter_map(|(has, bit)| has.then_some(bit)).sum()),
        ("sdma_fw_version", 21),
        ("max_engine_clk_ccompute", 3000),
    ];
    if config.linux >= Linux::V6_12 || gpu.xccs > 1 {
        counts.extend([("debug_prop", 0), ("num_xcc", gpu.xccs)]);
    }
    if config.linux >= Linux::V6_12Late {
        let area = gpu.demanded_save_area;
        counts.extend([("cwsr_size", area.context), ("ctl_stack_size", area.control_stack)]);
    }
    let unique_id = if gpu.config.apu { 0 } else { 0xf00d_0000_0000_0000 | u64::from(gpu.id) };
    counts.into_iter().map(|(key, value)| (key, value.into())).chain([("unique_id", unique_id)]).collect()
}

fn text(properties: &[(&str, u64)]) -> String {
    properties.iter().map(|(key, value)| format!("{key} {value}\n")).collect()
}

fn node_of(config: &Config, gpu: &Gpu) -> u64 {
    u64::from(config.cpu_nodes) + gpu.index as u64
}

fn cpu_of(config: &Config, gpu: &Gpu) -> u64 {
    gpu.index as u64 % u64::from(config.cpu_nodes)
}

fn bus(gpu: &Gpu) -> u32 {
    3 + gpu.index as u32
}

fn simd_id_base(gpu: &Gpu) -> u64 {
    0x8000_1000 + 0x1000 * gpu.index as u64
}
