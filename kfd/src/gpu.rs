//! One GPU: its render node, and the process's address space on it.

use gfx_chip::Chip;

use crate::queue::DoorbellSlice;
use crate::uapi::{self, Apertures};
use crate::{Access, Driver, Errno, Error, Fd, MAX_GPUS, Memory, Mutex, Node, driver, sysfs};

/// A GPU's open render node. The GPU is still free for another runtime in this process.
///
/// The descriptor is never closed, as the kernel gives a process the GPU through only one open file.
#[derive(Clone, Copy)]
pub struct RenderNode<'d> {
    driver: &'d Driver,
    node: &'d Node,
    chip: &'static Chip,
    pub(crate) fd: Fd,
    counter_hz: u64,
    is_apu: bool,
}

impl Driver {
    /// Opens the render node of one of this driver's [`nodes`](Self::nodes).
    pub fn open_render_node<'d>(&'d self, node: &'d Node) -> Result<RenderNode<'d>, Error> {
        let (chip, minor) = (node.chip()?, node.render_minor);
        let fd = sysfs::open(self.system, format_args!("/dev/dri/renderD{minor}"), Access::ReadWrite)
            .map_err(|errno| Error::OpenRenderNode { minor, errno })?;
        let mut info = uapi::DeviceInfo::default();
        let request = uapi::AmdgpuInfo {
            return_pointer: (&raw mut info).expose_provenance() as u64,
            return_size: size_of_val(&info) as u32,
            query: uapi::AMDGPU_INFO_DEV_INFO,
            ..Default::default()
        };
        // SAFETY: the kernel writes at most `return_size` bytes to `info`. On failure nothing keeps `fd`.
        unsafe { driver::ioctl(self.system, fd, request).inspect_err(|_| self.system.close(fd)) }?;
        Ok(RenderNode {
            driver: self,
            node,
            chip,
            fd,
            counter_hz: u64::from(info.gpu_counter_freq) * 1000,
            is_apu: info.ids_flags & uapi::AMDGPU_IDS_FLAGS_FUSION != 0,
        })
    }
}

impl<'d> RenderNode<'d> {
    /// The driver that opened this node.
    #[inline]
    pub fn driver(&self) -> &'d Driver {
        self.driver
    }

    /// What the topology says of this GPU.
    pub fn node(&self) -> &'d Node {
        self.node
    }

    /// The facts about this GPU's chip.
    pub fn chip(&self) -> &'static Chip {
        self.chip
    }

    /// The rate of the counter behind timestamps. It differs between GPUs.
    pub fn counter_hz(&self) -> u64 {
        self.counter_hz
    }

    /// A compute unit's data cache, if the kernel lists it.
    pub fn data_cache(&self) -> Option<crate::Cache> {
        crate::Cache::first_of(self.driver.system, self.node)
    }

    /// Whether the GPU is part of the CPU and shares its memory.
    pub fn is_apu(&self) -> bool {
        self.is_apu
    }

    /// Takes the GPU for this process, until the process ends.
    pub fn acquire(self) -> Result<Gpu<'d>, Error> {
        let (driver, gpu_id) = (self.driver, self.node.gpu_id);
        let apertures = self.apertures()?;
        // SAFETY: the request takes an open render node, and touches no memory.
        match unsafe { driver.ioctl(uapi::AcquireVm { drm_fd: self.fd.0 as u32, gpu_id }) } {
            Err(Error::Call { errno: Errno::BUSY, .. }) => return Err(Error::InUse),
            other => other?,
        };
        // The policies are libhsakmt's. Each buffer's flags decide its caching, but recent kernels set up
        // the apertures and unaligned access in this call.
        let policy = uapi::SetMemoryPolicy {
            gpu_id,
            default_policy: uapi::CACHE_POLICY_NONCOHERENT,
            alternate_policy: uapi::CACHE_POLICY_COHERENT,
            ..Default::default()
        };
        // SAFETY: the request touches no memory.
        unsafe { driver.ioctl(policy) }?;
        if driver.reports_queue_errors() {
            let mode_mask = uapi::RUNTIME_ENABLE_MODE_ENABLE_MASK;
            // SAFETY: the request has no debugger list to point at.
            match unsafe { driver.ioctl(uapi::RuntimeEnable { mode_mask, ..Default::default() }) } {
                // EBUSY means that it is on already, as it is for the process's second GPU.
                Ok(_) | Err(Error::Call { errno: Errno::BUSY, .. }) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(Gpu { render: self, apertures, doorbells: Mutex::default() })
    }

    fn apertures(&self) -> Result<Apertures, Error> {
        let mut all = [Apertures::default(); MAX_GPUS];
        // SAFETY: with no room the kernel only counts, and then it fills at most `all`.
        unsafe {
            // The kernel refuses room for more nodes than it has, so ask first.
            let mut request = self.driver.ioctl(uapi::GetProcessAperturesNew::default())?;
            request.num_of_nodes = request.num_of_nodes.min(MAX_GPUS as u32);
            request.kfd_process_device_apertures_ptr = all.as_mut_ptr().expose_provenance() as u64;
            self.driver.ioctl(request)?;
        }
        all.into_iter().find(|found| found.gpu_id == self.node.gpu_id).ok_or(Error::BadTopology("gpu_id"))
    }
}

/// A GPU that this process has acquired.
pub struct Gpu<'d> {
    render: RenderNode<'d>,
    apertures: Apertures,
    pub(crate) doorbells: Mutex<Option<DoorbellSlice>>,
}

impl<'d> core::ops::Deref for Gpu<'d> {
    type Target = RenderNode<'d>;

    #[inline]
    fn deref(&self) -> &RenderNode<'d> {
        &self.render
    }
}

impl Gpu<'_> {
    /// Where local, scratch and global memory lie in the GPU's address space.
    pub fn apertures(&self) -> &Apertures {
        &self.apertures
    }

    /// How many bytes of device memory can still be allocated.
    pub fn available_memory(&self) -> Result<u64, Error> {
        let request = uapi::AvailableMemory { gpu_id: self.node().gpu_id, ..Default::default() };
        // SAFETY: the request only reports.
        Ok(unsafe { self.driver().ioctl(request) }?.available)
    }

    /// Makes trapping waves jump to the start of `code`, which is never freed. They get `data` in registers.
    ///
    /// # Safety
    ///
    /// `code` holds a second-level trap handler for this chip, and `data` is what that expects.
    pub unsafe fn set_trap_handler(&self, code: Memory<'_>, data: u64) -> Result<(), Error> {
        let request = uapi::SetTrapHandler {
            tba_addr: code.address(),
            tma_addr: data,
            gpu_id: self.node().gpu_id,
            ..Default::default()
        };
        // SAFETY: the caller vouches for the code, and it stays mapped.
        unsafe { self.driver().ioctl(request) }?;
        core::mem::forget(code);
        Ok(())
    }
}
