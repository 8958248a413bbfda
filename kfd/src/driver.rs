//! The process's one connection to `/dev/kfd`.

use core::fmt;
use core::ptr;
use core::sync::atomic::{AtomicBool, Ordering};

use crate::address_space::AddressSpace;
use crate::event::EventPage;
use crate::retry::retry;
use crate::uapi::{self, PAGE_SIZE, Request};
use crate::{
    Access, Advice, Errno, Error, Fd, MapFlags, MapRequest, Mutex, Node, ProtFlags, System, Topology, sysfs,
};

/// The requests that are tried again while the kernel is short of memory, as their failure leaks or loses the GPU.
const OUTLAST_SHORTAGE: [u32; 7] = [
    uapi::AmdgpuInfo::CODE,
    uapi::UnmapMemoryFromGpu::CODE,
    uapi::FreeMemoryOfGpu::CODE,
    uapi::UpdateQueue::CODE,
    uapi::DestroyQueue::CODE,
    uapi::WaitEvents::CODE,
    uapi::DestroyEvent::CODE,
];

/// The version of the kernel's compute interface.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version {
    /// Changes when the interface breaks.
    pub major: u32,
    /// Grows with each addition.
    pub minor: u32,
}

impl Version {
    const LINUX_6_1: Self = Self { major: 1, minor: 11 };
    const RUNTIME_ENABLE: Self = Self { major: 1, minor: 13 };
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}

/// An open `/dev/kfd`.
///
/// The kernel's state belongs to the process and outlives the descriptor, so keep one `Driver` for as long
/// as the process runs. It closes nothing when dropped. Opening it takes no GPU from another runtime.
pub struct Driver {
    pub(crate) system: &'static dyn System,
    pub(crate) fd: Fd,
    version: Version,
    topology: Topology,
    /// True, in a page that `fork` wipes.
    live: &'static AtomicBool,
    pub(crate) addresses: Mutex<AddressSpace>,
    pub(crate) event_page: Mutex<Option<EventPage>>,
}

impl Driver {
    /// Opens the driver and reads the topology, which may have no GPU.
    pub fn open(system: &'static dyn System) -> Result<Self, Error> {
        let fd = sysfs::open(system, format_args!("/dev/kfd"), Access::ReadWrite).map_err(|errno| {
            match Topology::scan(system) {
                Ok(topology) if topology.gpus.is_empty() && topology.hidden == 0 => {
                    topology.explain_absence(system)
                }
                _ => Error::OpenKfd(errno),
            }
        })?;
        // SAFETY: on failure nothing has kept the descriptor.
        Self::with_descriptor(system, fd).inspect_err(|_| unsafe { system.close(fd) })
    }

    fn with_descriptor(system: &'static dyn System, fd: Fd) -> Result<Self, Error> {
        // SAFETY: the request only reports.
        let version = unsafe { ioctl(system, fd, uapi::GetVersion::default()) }?;
        let version = Version { major: version.major_version, minor: version.minor_version };
        if version.major != 1 || version < Version::LINUX_6_1 {
            return Err(Error::Interface(version));
        }
        Ok(Self {
            system,
            fd,
            version,
            topology: Topology::scan(system)?,
            live: flag_wiped_on_fork(system)?,
            addresses: Mutex::default(),
            event_page: Mutex::default(),
        })
    }

    /// The version of the kernel's interface.
    pub fn version(&self) -> Version {
        self.version
    }

    /// The GPUs that this process may use.
    pub fn nodes(&self) -> &[Node] {
        &self.topology.gpus
    }

    /// Why there is no GPU, for when [`nodes`](Self::nodes) is empty.
    pub fn explain_absence(&self) -> Error {
        self.topology.explain_absence(self.system)
    }

    /// Whether this is a forked child of the process that opened the driver.
    ///
    /// The child must touch nothing that came from the driver. Calls that reach the kernel give
    /// [`Error::Forked`], and destructors do nothing.
    #[inline]
    pub fn is_forked(&self) -> bool {
        !self.live.load(Ordering::Relaxed)
    }

    /// Whether the kernel reports traps and bad packets to a queue's owner.
    ///
    /// Like libhsakmt, this asks for the reports only where every GPU's firmware supports them.
    pub fn reports_queue_errors(&self) -> bool {
        let supported = |node: &Node| node.capability & uapi::CAP_TRAP_DEBUG_FIRMWARE_SUPPORTED != 0;
        self.version >= Version::RUNTIME_ENABLE && self.nodes().iter().all(supported)
    }

    /// Whether faulting accesses are replayed, on the chips that can. It holds for the whole process.
    pub fn xnack(&self) -> Result<bool, Error> {
        // SAFETY: a negative mode only asks.
        match unsafe { self.ioctl(uapi::SetXnackMode { xnack_enabled: -1 }) } {
            // The kernel was built without shared virtual memory, which replay needs.
            Err(Error::Call { errno: Errno::PERM, .. }) => Ok(false),
            mode => Ok(mode?.xnack_enabled > 0),
        }
    }

    /// Makes an ioctl on `/dev/kfd`, and returns its argument as the kernel left it.
    ///
    /// # Safety
    ///
    /// As for [`System::ioctl`].
    pub unsafe fn ioctl<R: Request>(&self, request: R) -> Result<R, Error> {
        if self.is_forked() {
            return Err(Error::Forked);
        }
        // SAFETY: the descriptor is never closed, and the caller vouches for the request.
        unsafe { ioctl(self.system, self.fd, request) }
    }
}

/// Makes an ioctl until it is not interrupted. The kernel keeps its progress in the argument.
///
/// # Safety
///
/// As for [`System::ioctl`].
pub(crate) unsafe fn ioctl<R: Request>(system: &dyn System, fd: Fd, mut request: R) -> Result<R, Error> {
    // SAFETY: `request` has the size that its code states; the caller vouches for the rest.
    let mut call = || unsafe { system.ioctl(fd, R::CODE, request.as_mut_bytes().as_mut_ptr()) };
    retry(OUTLAST_SHORTAGE.contains(&R::CODE), &mut call).map(|()| request).map_err(Error::call(R::NAME))
}

fn flag_wiped_on_fork(system: &dyn System) -> Result<&'static AtomicBool, Error> {
    let request = MapRequest {
        address: ptr::null_mut(),
        len: PAGE_SIZE,
        protection: ProtFlags::READ | ProtFlags::WRITE,
        flags: MapFlags::PRIVATE,
        file: None,
    };
    // SAFETY: the page is new and, once it is a flag, never unmapped. Zero is a valid flag, before and after a wipe.
    let flag = unsafe {
        let page = system.map(request).map_err(Error::call("mmap"))?;
        if let Err(errno) = system.advise(page, PAGE_SIZE, Advice::LinuxWipeOnFork) {
            let _ = system.unmap(page, PAGE_SIZE);
            return Err(Error::Call { call: "madvise", errno });
        }
        page.cast::<AtomicBool>().as_ref()
    };
    flag.store(true, Ordering::Relaxed);
    Ok(flag)
}
