//! Reads sysfs files without an allocator.

use core::ffi::CStr;
use core::fmt::{self, Write};
use core::str::FromStr;

use crate::retry::retry;
use crate::uapi::PAGE_SIZE;
use crate::{Access, Errno, Fd, System};

/// Opens the file whose path is formatted from `path`.
pub(crate) fn open(system: &dyn System, path: fmt::Arguments, access: Access) -> Result<Fd, Errno> {
    let mut text = heapless::String::<128>::new();
    write!(text, "{path}\0").map_err(|_| Errno::NAMETOOLONG)?;
    let path = CStr::from_bytes_with_nul(text.as_bytes()).map_err(|_| Errno::INVAL)?;
    // A GPU whose files do not open is left out for good.
    let mut fd = Fd(-1);
    retry(true, &mut || system.open(path, access).map(|opened| fd = opened)).map(|()| fd)
}

/// A reader of one file at a time.
pub(crate) struct Sysfs<'s> {
    system: &'s dyn System,
    page: [u8; PAGE_SIZE],
}

impl<'s> Sysfs<'s> {
    pub fn new(system: &'s dyn System) -> Self {
        Self { system, page: [0; PAGE_SIZE] }
    }

    /// A file's text. sysfs gives all of a file, a page at most, in the first read.
    pub fn read(&mut self, path: fmt::Arguments) -> Result<&str, Errno> {
        let fd = open(self.system, path, Access::Read)?;
        // SAFETY: `fd` was just opened.
        let read = rustix::io::retry_on_intr(|| unsafe { self.system.read(fd, &mut self.page) });
        // SAFETY: `fd` is ours, and this is its last use.
        unsafe { self.system.close(fd) };
        Ok(str::from_utf8(&self.page[..read?]).map_err(|_| Errno::ILSEQ)?.trim_ascii())
    }
}

/// The value of `key` among lines of the form `key decimal`.
pub(crate) fn property<T: FromStr>(text: &str, key: &str) -> Option<T> {
    text.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix(' '))?.parse().ok()
}
