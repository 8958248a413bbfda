//! The topology in sysfs. An input is files, each as `#`, the end of its path, `:` and its text.

use std::ffi::{CStr, CString};
use std::ptr::NonNull;

use kfd::{Access, Advice, Errno, Fd, MapRequest, SaveArea, System, Topology};

use super::{Parser, allocation};

/// A CPU, a GPU, and one that a container hides.
const SAMPLE: &str = "#generation_id:3#0/gpu_id:0#2/gpu_id:!#1/gpu_id:4321\
    #1/properties:simd_count 1216\nmem_banks_count 1\nio_links_count 2\nmax_waves_per_simd 8\n\
    lds_size_in_kb 64\narray_count 32\nsimd_arrays_per_engine 1\nsimd_per_cu 4\nmax_slots_scratch_cu 32\n\
    gfx_target_version 90402\ndrm_render_minor 128\nnum_xcc 8\ncwsr_size 23203840\nctl_stack_size 12288\n\
    unique_id 81985529216486895\ncapability 67108864\n\
    #1/mem_banks/0/properties:heap_type 1\nsize_in_bytes 206141652992\n\
    #1/io_links/0/properties:!#1/io_links/1/properties:type 2\nnode_to 0\nflags 1\n\
    #visible:GPU-0123,0x1,02";

pub const TOPOLOGY: Parser = Parser {
    samples: || vec![SAMPLE.into()],
    check: |input| {
        let sysfs = Files::new(input);
        let Ok(topology) = allocation::within(0, || Topology::scan(&sysfs)) else { return false };
        for node in &topology.gpus {
            assert!(
                0 < node.xccs
                    && node.xccs <= node.shader_engines
                    && node.shader_engines <= node.compute_units
            );
            let areas = gfx_chip::Chip::ALL.iter().flat_map(|chip| SaveArea::new(node, chip));
            areas.for_each(|area| assert!((1..1 << 32).contains(&area.total_bytes())));
        }
        let ids: Vec<_> = topology.gpus.iter().map(|node| node.unique_id).collect();
        let list = sysfs.find(b"visible").map(|file| String::from_utf8_lossy(sysfs.files[file].1));
        assert!(kfd::select_visible(&list.unwrap_or_default(), &ids).iter().all(|&gpu| gpu < ids.len()));
        !ids.is_empty()
    },
};

struct Files<'a> {
    files: Vec<(&'a [u8], &'a [u8])>,
    nodes: Vec<CString>,
}

impl<'a> Files<'a> {
    fn new(input: &'a [u8]) -> Self {
        let named = |file: &'a [u8]| {
            let colon = file.iter().position(|&byte| byte == b':')?;
            Some((&file[..colon], &file[colon + 1..]))
        };
        let files: Vec<_> = input.split(|&byte| byte == b'#').filter_map(named).collect();
        let nodes = files.iter().filter_map(|(path, _)| CString::new(path.strip_suffix(b"/gpu_id")?).ok());
        Self { nodes: nodes.collect(), files }
    }

    fn find(&self, path: &[u8]) -> Option<usize> {
        self.files.iter().position(|file| file.0 == path)
    }
}

// SAFETY: it maps nothing, and has no GPU.
unsafe impl System for Files<'_> {
    fn open(&self, path: &CStr, _: Access) -> Result<Fd, Errno> {
        let path = path.to_bytes().strip_prefix(b"/sys/devices/virtual/kfd/kfd/topology/").unwrap();
        self.find(path.strip_prefix(b"nodes/").unwrap_or(path)).map(|at| Fd(at as i32)).ok_or(Errno::NOENT)
    }

    unsafe fn close(&self, _: Fd) {}

    unsafe fn read(&self, fd: Fd, buffer: &mut [u8]) -> Result<usize, Errno> {
        match self.files[fd.0 as usize].1 {
            b"!" => Err(Errno::PERM),
            mut text => Ok(std::io::Read::read(&mut text, buffer).unwrap()),
        }
    }

    fn list(&self, _: &CStr, visit: &mut dyn FnMut(&CStr)) -> Result<(), Errno> {
        self.nodes.iter().for_each(|name| visit(name));
        Ok(())
    }

    unsafe fn ioctl(&self, _: Fd, _: u32, _: *mut u8) -> Result<(), Errno> {
        unreachable!("a scan only reads")
    }

    unsafe fn map(&self, _: MapRequest) -> Result<NonNull<u8>, Errno> {
        unreachable!("a scan only reads")
    }

    unsafe fn unmap(&self, _: NonNull<u8>, _: usize) -> Result<(), Errno> {
        unreachable!("a scan only reads")
    }

    unsafe fn advise(&self, _: NonNull<u8>, _: usize, _: Advice) -> Result<(), Errno> {
        unreachable!("a scan only reads")
    }
}
