//! Another process's memory, descriptors and signals.

use std::ffi::OsString;
use std::fs::{self, File};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use rustix::io::Errno;
use rustix::process::Pid;

use crate::kernel::{UserMemory, Vicinity};

/// One of the program's threads, while it waits for our answer.
#[derive(Clone, Copy)]
pub struct Thread(pub u32);

/// Tells open files apart: the device and the inode.
pub type FileId = (u64, u64);

impl Thread {
    pub fn memory(self) -> Result<UserMemory, Errno> {
        Ok(UserMemory::new(Pid::from_raw(self.0 as i32).ok_or(Errno::SRCH)?, Vicinity::Elsewhere))
    }

    /// The path at `address`, unless it is unreadable or longer than any of ours.
    pub fn read_path(self, address: u64) -> Option<PathBuf> {
        const LONGEST: usize = 256;
        const PAGE: usize = 4096;

        // The string can end just before an unmapped page.
        let mut bytes = vec![0; LONGEST];
        let (near, far) = bytes.split_at_mut(LONGEST.min(PAGE - address as usize % PAGE));
        self.memory().ok()?.read(address, near).ok()?;
        if !near.contains(&0) {
            self.memory().ok()?.read(address.wrapping_add(near.len() as u64), far).ok()?;
        }
        bytes.truncate(bytes.iter().position(|&byte| byte == 0)?);
        Some(OsString::from_vec(bytes).into())
    }

    /// The file behind one of the thread's descriptors.
    pub fn file(self, fd: i32) -> Option<FileId> {
        fs::metadata(format!("/proc/{}/fd/{fd}", self.0)).ok().map(|file| (file.dev(), file.ino()))
    }

    pub fn process_id(self) -> Option<u32> {
        field(&self.status()?, "Tgid:")?.parse().ok()
    }

    pub fn parent_id(self) -> Option<u32> {
        field(&self.status()?, "PPid:")?.parse().ok()
    }

    /// Whether a signal is waiting that this thread could take.
    pub fn has_signal(self) -> bool {
        let status = self.status().unwrap_or_default();
        let mask = |name| field(&status, name).and_then(|hex| u64::from_str_radix(hex, 16).ok()).unwrap_or(0);
        (mask("SigPnd:") | mask("ShdPnd:")) & !mask("SigBlk:") != 0
    }

    fn status(self) -> Option<String> {
        // The thread's name need not be UTF-8.
        fs::read(format!("/proc/{}/status", self.0)).ok().map(String::from_utf8_lossy_owned)
    }
}

/// A process's memory, which ends at `exit` or `exec`. KFD's state lives exactly as long.
pub struct AddressSpace(File);

impl AddressSpace {
    pub fn of(thread: Thread) -> Option<Self> {
        // This file stays bound to the address space that it was opened on.
        File::open(format!("/proc/{}/mem", thread.0)).ok().map(Self)
    }

    pub fn is_alive(&self) -> bool {
        // A live address space gives a byte or an error here; a dead one, the end of the file.
        rustix::io::pread(&self.0, &mut [0], 0) != Ok(0)
    }
}

fn field<'a>(status: &'a str, name: &str) -> Option<&'a str> {
    status.lines().find_map(|line| line.strip_prefix(name)).map(str::trim)
}
