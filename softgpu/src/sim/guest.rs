//! One process that has opened a software GPU.

use std::collections::HashMap;
use std::os::fd::OwnedFd;
use std::sync::Arc;

use parking_lot::Mutex;
use rustix::io::Errno;

use super::remote::{AddressSpace, FileId, Thread};
use super::seccomp::{Call, Listener};
use crate::kernel::{Caller, File, Offsets, Process};
use crate::machine::Platform;

pub struct Guest {
    pub process: Process,
    address_space: AddressSpace,
    /// We do not see `close`, so files stay open for as long as the address space lives.
    files: Mutex<HashMap<FileId, Arc<File>>>,
}

impl Guest {
    pub fn new(
        platform: &Arc<Platform>,
        main_thread: Thread,
        address_space: AddressSpace,
    ) -> Result<Self, Errno> {
        // A memfd refuses Linux's doorbell offsets, which are negative as file positions.
        let process = Process::new(platform, main_thread.memory()?, Offsets::Backing)?;
        Ok(Self { process, address_space, files: Mutex::default() })
    }

    pub fn is_alive(&self) -> bool {
        self.address_space.is_alive()
    }

    /// Opens a device node, and returns the memfd that stands for it in the program.
    pub fn open(&self, path: &str) -> Result<(FileId, OwnedFd), Errno> {
        let file = self.process.open(path)?;
        let memfd = rustix::io::fcntl_dupfd_cloexec(&file.memory, 0)?;
        let id = rustix::fs::fstat(&memfd).map(|stat| (stat.st_dev, stat.st_ino))?;
        self.files.lock().insert(id, file);
        Ok((id, memfd))
    }

    pub fn file(&self, id: FileId) -> Option<Arc<File>> {
        self.files.lock().get(&id).cloned()
    }

    pub fn ioctl(&self, file: &File, call: &Call, listener: &Listener) -> Result<(), Errno> {
        let caller = Stopped { guest: self, call, listener };
        self.process.ioctl(&caller, file, call.arguments[1] as u32, call.arguments[2])
    }
}

/// A thread that waits for the answer to an ioctl.
struct Stopped<'s> {
    guest: &'s Guest,
    call: &'s Call,
    listener: &'s Listener,
}

impl Caller for Stopped<'_> {
    fn file(&self, fd: i32) -> Option<Arc<File>> {
        self.guest.file(Thread(self.call.thread).file(fd)?)
    }

    fn is_interrupted(&self) -> bool {
        Thread(self.call.thread).has_signal() || !self.listener.is_pending(self.call)
    }
}
