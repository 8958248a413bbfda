//! The seam's real side: raw Linux system calls.

use core::ffi::{CStr, c_void};
use core::mem::MaybeUninit;
use core::ptr::NonNull;

use rustix::fd::{BorrowedFd, IntoRawFd};
use rustix::fs::{Mode, OFlags, RawDir};
use rustix::ioctl::{Ioctl, IoctlOutput, Opcode};
use rustix::mm;

use crate::system::{Access, Advice, Errno, Fd, MapRequest, System};

/// The running kernel.
#[derive(Clone, Copy, Debug)]
pub struct Linux;

struct RawIoctl(u32, *mut u8);

// SAFETY: the request and its argument are vouched for by the caller of `System::ioctl`.
unsafe impl Ioctl for RawIoctl {
    type Output = ();
    const IS_MUTATING: bool = true;

    fn opcode(&self) -> Opcode {
        self.0 as Opcode
    }

    fn as_ptr(&mut self) -> *mut c_void {
        self.1.cast()
    }

    unsafe fn output_from_ptr(_: IoctlOutput, _: *mut c_void) -> Result<(), Errno> {
        Ok(())
    }
}

// SAFETY: every call goes to Linux unchanged.
unsafe impl System for Linux {
    fn open(&self, path: &CStr, access: Access) -> Result<Fd, Errno> {
        let access = match access {
            Access::Read => OFlags::RDONLY,
            Access::ReadWrite => OFlags::RDWR,
        };
        Ok(Fd(rustix::fs::open(path, access | OFlags::CLOEXEC, Mode::empty())?.into_raw_fd()))
    }

    unsafe fn close(&self, fd: Fd) {
        // SAFETY: the caller gives up an open descriptor.
        unsafe { rustix::io::close(fd.0) }
    }

    unsafe fn read(&self, fd: Fd, buffer: &mut [u8]) -> Result<usize, Errno> {
        // SAFETY: the caller keeps the descriptor open.
        rustix::io::read(unsafe { BorrowedFd::borrow_raw(fd.0) }, buffer)
    }

    fn list(&self, path: &CStr, visit: &mut dyn FnMut(&CStr)) -> Result<(), Errno> {
        let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::CLOEXEC;
        let mut buffer = [MaybeUninit::uninit(); 2048];
        let mut entries = RawDir::new(rustix::fs::open(path, flags, Mode::empty())?, &mut buffer);
        while let Some(entry) = entries.next() {
            visit(entry?.file_name());
        }
        Ok(())
    }

    unsafe fn ioctl(&self, fd: Fd, request: u32, argument: *mut u8) -> Result<(), Errno> {
        // SAFETY: the caller vouches for the descriptor, the request and its argument.
        unsafe { rustix::ioctl::ioctl(BorrowedFd::borrow_raw(fd.0), RawIoctl(request, argument)) }
    }

    unsafe fn map(&self, request: MapRequest) -> Result<NonNull<u8>, Errno> {
        let MapRequest { address, len, protection, flags, file } = request;
        // SAFETY: the caller keeps the descriptor open and owns whatever a fixed mapping replaces.
        let mapped = unsafe {
            match file {
                Some((fd, offset)) => {
                    mm::mmap(address.cast(), len, protection, flags, BorrowedFd::borrow_raw(fd.0), offset)
                }
                None => mm::mmap_anonymous(address.cast(), len, protection, flags),
            }
        }?;
        NonNull::new(mapped.cast()).ok_or(Errno::NOMEM)
    }

    unsafe fn unmap(&self, address: NonNull<u8>, len: usize) -> Result<(), Errno> {
        // SAFETY: the caller gives up the range.
        unsafe { mm::munmap(address.as_ptr().cast(), len) }
    }

    unsafe fn advise(&self, address: NonNull<u8>, len: usize, advice: Advice) -> Result<(), Errno> {
        // SAFETY: the caller owns the range and accepts the advice.
        unsafe { mm::madvise(address.as_ptr().cast(), len, advice) }
    }
}
