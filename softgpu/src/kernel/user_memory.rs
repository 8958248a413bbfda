//! A process's memory by its CPU addresses, as the kernel reaches it: a bad address is an error.

use std::ptr::{self, NonNull};

use kfd::Errno;
use kfd::uapi::PAGE_SIZE;
use rustix::mm::{self, MsyncFlags};
use rustix::process::Pid;
use zerocopy::{FromBytes, Immutable, IntoBytes};

/// Whether the device runs inside the process that it serves.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Vicinity {
    Here,
    #[cfg_attr(not(feature = "sim"), expect(dead_code))]
    Elsewhere,
}

#[derive(Clone, Copy)]
pub struct UserMemory {
    process: Pid,
    vicinity: Vicinity,
}

impl UserMemory {
    pub fn new(process: Pid, vicinity: Vicinity) -> Self {
        Self { process, vicinity }
    }

    pub fn read(self, address: u64, bytes: &mut [u8]) -> Result<(), Errno> {
        let [local, remote] = spans(bytes.as_mut_ptr(), address, bytes.len());
        // SAFETY: the only memory written is `bytes`.
        whole(
            unsafe { libc::process_vm_readv(self.process.as_raw_pid(), &local, 1, &remote, 1, 0) },
            bytes.len(),
        )
    }

    pub fn write(self, address: u64, bytes: &[u8]) -> Result<(), Errno> {
        let [local, remote] = spans(bytes.as_ptr().cast_mut(), address, bytes.len());
        // SAFETY: the address came through an ioctl, whose caller lets the kernel write there.
        whole(
            unsafe { libc::process_vm_writev(self.process.as_raw_pid(), &local, 1, &remote, 1, 0) },
            bytes.len(),
        )
    }

    pub fn get<T: FromBytes + IntoBytes>(self, address: u64) -> Result<T, Errno> {
        let mut value = T::new_zeroed();
        self.read(address, value.as_mut_bytes()).map(|()| value)
    }

    pub fn get_array<T: FromBytes + IntoBytes + Clone>(
        self,
        address: u64,
        count: u32,
    ) -> Result<Vec<T>, Errno> {
        /// The most that `kmalloc` gives.
        const MAX_BYTES: usize = 4 << 20;
        if count as usize * size_of::<T>() > MAX_BYTES {
            return Err(Errno::NOMEM);
        }
        let mut values = vec![T::new_zeroed(); count as usize];
        self.read(address, values.as_mut_slice().as_mut_bytes()).map(|()| values)
    }

    pub fn put<T: IntoBytes + Immutable + ?Sized>(self, address: u64, value: &T) -> Result<(), Errno> {
        self.write(address, value.as_bytes())
    }

    /// A pointer to these addresses, if they are our own.
    pub fn pointer(self, address: u64) -> Option<NonNull<u8>> {
        NonNull::new(ptr::with_exposed_provenance_mut(address as usize))
            .filter(|_| self.vicinity == Vicinity::Here)
    }

    /// Whether whole pages are mapped. Of another process's, only the first and the last are tried.
    pub fn is_mapped(self, address: u64, len: u64) -> bool {
        match self.pointer(address) {
            Some(start) => {
                // SAFETY: an asynchronous `msync` only checks the range.
                unsafe { mm::msync(start.as_ptr().cast(), len as usize, MsyncFlags::ASYNC) }.is_ok()
            }
            None => {
                [0, len - PAGE_SIZE as u64].iter().all(|&at| self.get::<u8>(address.wrapping_add(at)).is_ok())
            }
        }
    }

    /// Like [`is_mapped`](Self::is_mapped), and our own pages must also be writable.
    pub fn is_writable(self, address: u64, len: u64) -> bool {
        let populate = |start: NonNull<u8>, len| {
            // SAFETY: faulting pages in changes no byte.
            unsafe { mm::madvise(start.as_ptr().cast(), len, mm::Advice::LinuxPopulateWrite) }.is_ok()
        };
        // Before Linux 5.14 the advice is unknown, and fails even for no bytes.
        self.is_mapped(address, len)
            && self.pointer(address).is_none_or(|start| populate(start, len as usize) || !populate(start, 0))
    }
}

fn spans(local: *mut u8, remote: u64, iov_len: usize) -> [libc::iovec; 2] {
    [local, ptr::with_exposed_provenance_mut(remote as usize)]
        .map(|base| libc::iovec { iov_base: base.cast(), iov_len })
}

fn whole(moved: isize, wanted: usize) -> Result<(), Errno> {
    (moved == wanted as isize).ok_or(Errno::FAULT)
}
