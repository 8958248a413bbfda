//! What can go wrong between a process and the kernel's driver.

use core::fmt;

use crate::{Errno, Version};

/// An error from the kernel's driver, with its cause and, where there is one, the fix.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The machine has no AMD GPU at all.
    #[error("this machine has no AMD GPU")]
    NoGpu,
    /// An AMD GPU is on the PCI bus, but the kernel offers none for compute.
    #[error(
        "an AMD GPU is present, but the kernel offers none for compute: load the amdgpu module, and look \
         for lines with `kfd` in dmesg"
    )]
    NotBound,
    /// The container's device rules hide every GPU.
    #[error("this container may use none of the machine's AMD GPUs: run it with `--device /dev/dri`")]
    Hidden,
    /// `/dev/kfd` cannot be opened.
    #[error("cannot open /dev/kfd: {}", OpenFailure(*.0, "/dev/kfd"))]
    OpenKfd(Errno),
    /// A GPU's render node cannot be opened.
    #[error("cannot open /dev/dri/renderD{minor}: {}", OpenFailure(*.errno, "/dev/dri"))]
    OpenRenderNode {
        /// The number in the node's name.
        minor: u32,
        /// Why not.
        errno: Errno,
    },
    /// The kernel's interface is older than Linux 6.1's, or of another major version.
    #[error("the kernel's compute interface is version {0}; BareCL needs 1.11 (Linux 6.1) or a later 1.x")]
    Interface(Version),
    /// The GPU topology in sysfs cannot be read.
    #[error("cannot read the GPU topology in /sys/devices/virtual/kfd: {}", Reason(*.0))]
    ReadTopology(Errno),
    /// The GPU topology in sysfs makes no sense.
    #[error("the GPU topology in /sys/devices/virtual/kfd has no usable `{0}`")]
    BadTopology(&'static str),
    /// The chip is not in the table of chips.
    #[error("the GPU is an unknown chip, gfx{}{:x}{:x}", .0 / 10000, .0 / 100 % 100, .0 % 100)]
    UnknownChip(u32),
    /// Another runtime in this process has the GPU.
    #[error("another runtime in this process (ROCm, or a second copy of BareCL) already uses the GPU")]
    InUse,
    /// The process was forked after it opened the driver.
    #[error("this GPU object belongs to the process before fork; open the device again in the child")]
    Forked,
    /// There is not enough memory of the kind asked for.
    #[error("cannot allocate {bytes} bytes of {kind} memory")]
    OutOfMemory {
        /// The size asked for.
        bytes: usize,
        /// Which memory ran out.
        kind: &'static str,
    },
    /// The kernel gave addresses that the GPU cannot use.
    #[error("address {0:#x} is outside the GPU's address space")]
    OutsideAperture(u64),
    /// A system call failed.
    #[error("{call} failed: {}", Reason(*.errno))]
    Call {
        /// The system call, or the ioctl's name.
        call: &'static str,
        /// What it returned.
        errno: Errno,
    },
}

impl Error {
    /// What the system call returned, if one failed.
    pub fn errno(self) -> Option<Errno> {
        match self {
            Self::OpenKfd(errno)
            | Self::ReadTopology(errno)
            | Self::OpenRenderNode { errno, .. }
            | Self::Call { errno, .. } => Some(errno),
            _ => None,
        }
    }

    pub(crate) fn call(call: &'static str) -> impl Fn(Errno) -> Self {
        move |errno| Self::Call { call, errno }
    }
}

/// An errno by name, as there is no `strerror` without libc.
struct Reason(Errno);

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = match self.0 {
            Errno::PERM => "EPERM",
            Errno::NOENT => "ENOENT",
            Errno::INTR => "EINTR",
            Errno::AGAIN => "EAGAIN",
            Errno::IO => "EIO",
            Errno::NOMEM => "ENOMEM",
            Errno::ACCESS => "EACCES",
            Errno::FAULT => "EFAULT",
            Errno::BUSY => "EBUSY",
            Errno::NODEV => "ENODEV",
            Errno::INVAL => "EINVAL",
            Errno::NOSPC => "ENOSPC",
            Errno::OPNOTSUPP => "EOPNOTSUPP",
            other => return write!(f, "errno {}", other.raw_os_error()),
        };
        f.write_str(name)
    }
}

/// Why a device file did not open, and the `--device` that a container needs for it.
struct OpenFailure(Errno, &'static str);

impl fmt::Display for OpenFailure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(errno, device) = *self;
        match errno {
            Errno::ACCESS => f.write_str(
                "permission denied (EACCES); join the group that owns it, usually `render`, and log in again",
            ),
            Errno::NOENT | Errno::PERM => {
                write!(f, "{}; a container needs `--device {device}`", Reason(errno))
            }
            Errno::INVAL => f.write_str("EINVAL; the driver may be resetting a GPU, so try again"),
            _ => Reason(errno).fmt(f),
        }
    }
}
