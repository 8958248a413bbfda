//! The one seam: the system calls through which everything above reaches a GPU.

use core::ffi::CStr;
use core::ptr::NonNull;

pub use rustix::io::Errno;
pub use rustix::mm::{Advice, MapFlags, ProtFlags};

/// A file descriptor, meaningful only to the [`System`] that opened it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Fd(pub i32);

/// How a file is opened. Descriptors always close on `exec`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// For sysfs.
    Read,
    /// For device nodes.
    ReadWrite,
}

/// The arguments of `mmap`.
#[derive(Clone, Copy, Debug)]
pub struct MapRequest {
    /// Where to map with [`MapFlags::FIXED`], else null.
    pub address: *mut u8,
    /// Length in bytes.
    pub len: usize,
    /// The CPU's access.
    pub protection: ProtFlags,
    /// Sharing and placement. A request without a file is anonymous.
    pub flags: MapFlags,
    /// The file and the offset in it. Doorbell offsets use all 64 bits.
    pub file: Option<(Fd, u64)>,
}

/// The kernel, at the level of system calls. [`Linux`](crate::Linux) is the real one.
///
/// Calls return Linux's errors unchanged; retrying is the caller's job.
///
/// # Safety
///
/// An implementation must keep the promises of Linux and its amdgpu driver: a successful `map` gives
/// memory that stays valid until `unmap`, an ioctl writes only through its argument, and the GPU touches
/// only memory that was mapped to it.
pub unsafe trait System: Sync {
    /// Opens a file by its absolute path.
    fn open(&self, path: &CStr, access: Access) -> Result<Fd, Errno>;

    /// Closes a descriptor.
    ///
    /// # Safety
    ///
    /// `fd` came from [`open`](Self::open), and is not used again.
    unsafe fn close(&self, fd: Fd);

    /// Reads from the descriptor's position, and returns the count of bytes.
    ///
    /// # Safety
    ///
    /// `fd` is open.
    unsafe fn read(&self, fd: Fd, buffer: &mut [u8]) -> Result<usize, Errno>;

    /// Calls `visit` with each name in a directory, in no particular order.
    fn list(&self, path: &CStr, visit: &mut dyn FnMut(&CStr)) -> Result<(), Errno>;

    /// Makes an ioctl.
    ///
    /// # Safety
    ///
    /// `fd` is open. `argument` points to as many bytes as `request` encodes, pointers inside it are valid
    /// as the request needs them, and what the request makes the GPU do breaks none of Rust's rules.
    unsafe fn ioctl(&self, fd: Fd, request: u32, argument: *mut u8) -> Result<(), Errno>;

    /// Maps memory.
    ///
    /// # Safety
    ///
    /// The file, if any, is open. A fixed mapping replaces only memory that the caller owns.
    unsafe fn map(&self, request: MapRequest) -> Result<NonNull<u8>, Errno>;

    /// Unmaps memory.
    ///
    /// # Safety
    ///
    /// The caller owns the range, and does not use it again.
    unsafe fn unmap(&self, address: NonNull<u8>, len: usize) -> Result<(), Errno>;

    /// Gives `madvise` advice.
    ///
    /// # Safety
    ///
    /// The caller owns the range, and tolerates the advice's effect on it.
    unsafe fn advise(&self, address: NonNull<u8>, len: usize, advice: Advice) -> Result<(), Errno>;
}
