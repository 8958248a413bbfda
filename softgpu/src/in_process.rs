//! The front end for a driver in this process: [`kfd::System`], with the kernel's real mapping offsets.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{CStr, CString};
use std::os::fd::AsRawFd;
use std::ptr::NonNull;
use std::sync::Arc;

use kfd::{Access, Advice, Errno, Fd, Linux, MapFlags, MapRequest, System};
use parking_lot::Mutex;
use rustix::process::{Pid, getpid};

use crate::kernel::{Caller, File, Offsets, Process, UserMemory, Vicinity};
use crate::{Holdings, Machine};

/// Far from real descriptors, so that mixing the two up fails.
const FIRST_FD: i32 = 1 << 24;

pub struct InProcess {
    owner: Pid,
    process: Mutex<Option<Arc<Process>>>,
    descriptors: Mutex<BTreeMap<i32, Descriptor>>,
    mappings: Mutex<Mappings>,
    /// How many calls pass before one fails, and its error.
    pub failure: Mutex<Option<(u64, Errno)>>,
}

#[derive(Default)]
struct Mappings {
    /// Where those start that the CPU may touch.
    accessible: BTreeSet<usize>,
    bytes: usize,
}

enum Descriptor {
    Device(Arc<File>),
    /// What is left to read of a sysfs file.
    Text(Result<Vec<u8>, Errno>),
}

impl InProcess {
    pub fn new() -> Self {
        Self {
            owner: getpid(),
            process: Mutex::default(),
            descriptors: Mutex::default(),
            mappings: Mutex::default(),
            failure: Mutex::default(),
        }
    }

    pub fn holdings(&self) -> Holdings {
        let events = self.process.lock().as_ref().map_or(0, |process| process.events.count());
        let (descriptors, mappings) = (self.descriptors.lock().len(), self.mappings.lock());
        let (mappings, reserved_bytes) = (mappings.accessible.len(), mappings.bytes);
        Holdings { descriptors, mappings, reserved_bytes, events, ..Holdings::default() }
    }

    fn note_map(&self, start: NonNull<u8>, request: &MapRequest) {
        if !self.is_forked() {
            let mut mappings = self.mappings.lock();
            mappings.accessible.extend((!request.protection.is_empty()).then_some(start.addr().get()));
            mappings.bytes += if request.flags.contains(MapFlags::FIXED) { 0 } else { request.len };
        }
    }

    fn note_unmap(&self, start: usize, len: usize) {
        if !self.is_forked() {
            let mut mappings = self.mappings.lock();
            mappings.accessible.extract_if(start..start + len, |_| true).for_each(drop);
            mappings.bytes = mappings.bytes.saturating_sub(len);
        }
    }

    /// A forked child has none of the machine's threads, and its locks may be held for good.
    fn is_forked(&self) -> bool {
        getpid() != self.owner
    }
}

impl Drop for InProcess {
    fn drop(&mut self) {
        if self.is_forked() {
            // The buffers are the parent's.
            std::mem::forget(self.process.get_mut().take());
        }
    }
}

impl Caller for InProcess {
    fn file(&self, fd: i32) -> Option<Arc<File>> {
        match self.descriptors.lock().get(&fd)? {
            Descriptor::Device(file) => Some(Arc::clone(file)),
            Descriptor::Text(_) => None,
        }
    }

    fn is_interrupted(&self) -> bool {
        false
    }
}

impl Machine {
    /// Starts a call that can fail.
    fn admit(&self) -> Result<(), Errno> {
        if self.in_process.is_forked() {
            return Err(Errno::BADF);
        }
        let mut failure = self.in_process.failure.lock();
        let Some((calls, errno)) = failure.take() else { return Ok(()) };
        *failure = Some((calls.checked_sub(1).ok_or(errno)?, errno));
        Ok(())
    }

    fn count_call(&self) {
        if !self.in_process.is_forked() {
            self.platform.log.counters.lock().other_calls += 1;
        }
    }

    fn admit_and_count(&self) -> Result<(), Errno> {
        self.count_call();
        self.admit()
    }

    fn process(&self) -> Result<Arc<Process>, Errno> {
        let mut process = self.in_process.process.lock();
        if let Some(process) = &*process {
            return Ok(Arc::clone(process));
        }
        let memory = UserMemory::new(self.in_process.owner, Vicinity::Here);
        Ok(Arc::clone(process.insert(Arc::new(Process::new(&self.platform, memory, Offsets::Real)?))))
    }
}

// SAFETY: mappings are real ones, an ioctl writes only where Linux would, and the GPU reaches memory only
// through its page tables.
unsafe impl System for Machine {
    fn open(&self, path: &CStr, access: Access) -> Result<Fd, Errno> {
        self.admit_and_count()?;
        if self.platform.chaos.one_in(16) {
            return Err(Errno::INTR);
        }
        let path = path.to_str().map_err(|_| Errno::NOENT)?;
        let descriptor = match self.platform.sysfs.files.get(path) {
            Some(_) if access == Access::ReadWrite => return Err(Errno::ACCESS),
            Some(text) => Descriptor::Text(text.clone().map(String::into_bytes)),
            None => Descriptor::Device(self.process()?.open(path)?),
        };
        let mut descriptors = self.in_process.descriptors.lock();
        let fd = descriptors.last_key_value().map_or(FIRST_FD, |(last, _)| last + 1);
        descriptors.insert(fd, descriptor);
        Ok(Fd(fd))
    }

    unsafe fn close(&self, fd: Fd) {
        self.count_call();
        if !self.in_process.is_forked() {
            self.in_process.descriptors.lock().remove(&fd.0);
        }
    }

    unsafe fn read(&self, fd: Fd, buffer: &mut [u8]) -> Result<usize, Errno> {
        self.admit_and_count()?;
        match self.in_process.descriptors.lock().get_mut(&fd.0).ok_or(Errno::BADF)? {
            Descriptor::Device(_) => Err(Errno::INVAL),
            Descriptor::Text(Err(errno)) => Err(*errno),
            Descriptor::Text(Ok(rest)) => {
                let len = rest.len().min(buffer.len());
                buffer[..len].copy_from_slice(rest.drain(..len).as_slice());
                Ok(len)
            }
        }
    }

    fn list(&self, path: &CStr, visit: &mut dyn FnMut(&CStr)) -> Result<(), Errno> {
        self.admit_and_count()?;
        let names = self.platform.sysfs.list(path.to_str().map_err(|_| Errno::NOENT)?)?;
        names.into_iter().flat_map(CString::new).for_each(|name| visit(&name));
        Ok(())
    }

    unsafe fn ioctl(&self, fd: Fd, request: u32, argument: *mut u8) -> Result<(), Errno> {
        self.admit()?;
        let file = self.in_process.file(fd.0).ok_or(Errno::BADF)?;
        self.process()?.ioctl(&self.in_process, &file, request, argument.expose_provenance() as u64)
    }

    unsafe fn map(&self, request: MapRequest) -> Result<NonNull<u8>, Errno> {
        let Some((fd, offset)) = request.file else {
            // A child may still allocate.
            if !self.in_process.is_forked() {
                self.admit_and_count()?;
            }
            // SAFETY: the caller's promises are those that Linux needs.
            return unsafe { Linux.map(request) }.inspect(|&start| self.in_process.note_map(start, &request));
        };
        self.admit_and_count()?;
        let file = self.in_process.file(fd.0).ok_or(Errno::BADF)?;
        let offset = self.process()?.check_map(
            &file,
            offset,
            request.len as u64,
            request.protection,
            request.flags,
        )?;
        // SAFETY: as above, and `file` keeps its memory's descriptor open.
        unsafe {
            let start =
                Linux.map(MapRequest { file: Some((Fd(file.memory.as_raw_fd()), offset)), ..request })?;
            if file.is_kfd() {
                Linux.advise(start, request.len, Advice::LinuxDontFork)?;
            }
            self.in_process.note_map(start, &request);
            Ok(start)
        }
    }

    unsafe fn unmap(&self, address: NonNull<u8>, len: usize) -> Result<(), Errno> {
        self.count_call();
        self.in_process.note_unmap(address.addr().get(), len);
        // SAFETY: the caller's promises are those that Linux needs.
        unsafe { Linux.unmap(address, len) }
    }

    unsafe fn advise(&self, address: NonNull<u8>, len: usize, advice: Advice) -> Result<(), Errno> {
        self.admit_and_count()?;
        // SAFETY: the caller's promises are those that Linux needs.
        unsafe { Linux.advise(address, len, advice) }
    }
}
