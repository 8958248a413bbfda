//! Answers the program's stopped system calls.

use std::collections::{HashMap, HashSet};
use std::mem::offset_of;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::{process, thread};

use parking_lot::Mutex;
use rustix::fs::{OFlags, makedev};
use rustix::io::Errno;
use rustix::mm::{MapFlags, ProtFlags};

use super::guest::Guest;
use super::mirror::{self, Mirror};
use super::remote::{AddressSpace, FileId, Thread};
use super::seccomp::{Answer, Call, Listener};
use crate::kernel::{File, Sysfs};
use crate::machine::Platform;

type DeviceFile = (Arc<Guest>, Arc<File>);

pub struct Server {
    listener: Listener,
    platform: Arc<Platform>,
    mirror: Mirror,
    /// By process id.
    guests: Mutex<HashMap<u32, Arc<Guest>>>,
    /// Every device file handed out, to any process.
    device_files: Mutex<HashSet<FileId>>,
    /// Threads that are not inside an ioctl.
    free_threads: AtomicUsize,
}

impl Server {
    /// Serves calls on threads of its own until every process under the filter is gone.
    pub fn start(listener: Listener, platform: Arc<Platform>, mirror: Mirror) -> Arc<Self> {
        let server = Arc::new(Self {
            listener,
            platform,
            mirror,
            guests: Mutex::default(),
            device_files: Mutex::default(),
            free_threads: AtomicUsize::new(0),
        });
        server.add_thread();
        server
    }

    /// Stops the queues and frees the memory of processes that have exited or called `exec`.
    pub fn forget_the_dead(&self) {
        let dead: Vec<_> = self.guests.lock().extract_if(|_, guest| !guest.is_alive()).collect();
        // Outside the lock, since this waits for the device's threads.
        drop(dead);
    }

    fn count_call(&self) {
        self.platform.log.counters.lock().other_calls += 1;
    }

    fn add_thread(self: &Arc<Self>) {
        self.free_threads.fetch_add(1, SeqCst);
        let server = Arc::clone(self);
        thread::spawn(move || {
            super::family::leave_signals_to_the_main_thread();
            while let Some(call) = server.listener.next_call() {
                // An unanswered call would leave the program waiting for ever.
                let answer = catch_unwind(AssertUnwindSafe(|| server.serve(&call)));
                server.listener.answer(&call, answer.unwrap_or_else(|_| process::abort()));
            }
        });
    }

    fn serve(self: &Arc<Self>, call: &Call) -> Result<Answer, Errno> {
        match call.number {
            libc::SYS_ioctl => self.ioctl(call),
            libc::SYS_mmap => self.mmap(call),
            libc::SYS_fstat => self.fstat(call, call.arguments[1]),
            libc::SYS_newfstatat if Thread(call.thread).read_path(call.arguments[1]) == Some("".into()) => {
                self.fstat(call, call.arguments[2])
            }
            libc::SYS_open | libc::SYS_stat | libc::SYS_lstat | libc::SYS_access => {
                self.by_path(call, &call.arguments)
            }
            // The directory descriptor does not matter to an absolute path.
            _ => self.by_path(call, &call.arguments[1..]),
        }
    }

    /// `arguments` start with the path.
    fn by_path(&self, call: &Call, arguments: &[u64]) -> Result<Answer, Errno> {
        let Some(path) = Thread(call.thread).read_path(arguments[0]).and_then(|path| mirror::resolve(&path))
        else {
            return Ok(Answer::Continue);
        };
        self.count_call();
        let caller = Thread(call.thread).memory()?;
        match call.number {
            libc::SYS_open | libc::SYS_openat => return self.open(call, &path, arguments[1] as u32),
            libc::SYS_openat2 => return self.open(call, &path, caller.get(arguments[1])?),
            libc::SYS_statx => caller.write(arguments[3], &self.mirror.statx(&path, arguments[2] as u32)?)?,
            libc::SYS_stat | libc::SYS_lstat | libc::SYS_newfstatat => {
                caller.write(arguments[1], &self.mirror.stat(&path)?)?
            }
            _ => self.mirror.access(&path, arguments[1] as u32)?,
        }
        Ok(Answer::Done)
    }

    fn open(&self, call: &Call, path: &Path, flags: u32) -> Result<Answer, Errno> {
        let flags = OFlags::from_bits_retain(flags);
        let file = match self.mirror.device(path) {
            None => self.mirror.open(path, flags)?,
            Some(_) if flags.contains(OFlags::DIRECTORY) => return Err(Errno::NOTDIR),
            Some(device) => {
                let (id, memfd) = self.guest_or_attach(call)?.open(device)?;
                self.device_files.lock().insert(id);
                memfd
            }
        };
        Ok(Answer::File { file, close_on_exec: flags.contains(OFlags::CLOEXEC) })
    }

    fn guest_or_attach(&self, call: &Call) -> Result<Arc<Guest>, Errno> {
        self.forget_the_dead();
        let caller = Thread(call.thread);
        let process_id = caller.process_id().ok_or(Errno::SRCH)?;
        let mut guests = self.guests.lock();
        if let Some(guest) = guests.get(&process_id) {
            return Ok(Arc::clone(guest));
        }
        let memory = AddressSpace::of(caller).filter(|_| self.listener.is_pending(call));
        let guest = Arc::new(Guest::new(&self.platform, Thread(process_id), memory.ok_or(Errno::SRCH)?)?);
        guests.insert(process_id, Arc::clone(&guest));
        Ok(guest)
    }

    /// The device file behind a descriptor, or `None` if the descriptor is something else.
    fn device_file(&self, call: &Call, fd: u64) -> Result<Option<DeviceFile>, Errno> {
        let caller = Thread(call.thread);
        let Some(id) = caller.file(fd as i32).filter(|id| self.device_files.lock().contains(id)) else {
            return Ok(None);
        };
        let guest_of = |process_id| self.guests.lock().get(&process_id).cloned();
        let guest = guest_of(call.thread).or_else(|| guest_of(caller.process_id()?));
        // As KFD does, refuse a descriptor that came through `fork` or `exec`.
        let guest = guest.filter(|guest| guest.is_alive()).ok_or(Errno::BADF)?;
        let file = guest.file(id).ok_or(Errno::BADF)?;
        Ok(Some((guest, file)))
    }

    fn ioctl(self: &Arc<Self>, call: &Call) -> Result<Answer, Errno> {
        let Some((guest, file)) = self.device_file(call, call.arguments[0])? else {
            return Ok(Answer::Continue);
        };
        // This one may wait for an event that only another call can set.
        if self.free_threads.fetch_sub(1, SeqCst) == 1 {
            self.add_thread();
        }
        let result = guest.ioctl(&file, call, &self.listener);
        self.free_threads.fetch_add(1, SeqCst);
        result.map(|()| Answer::Done)
    }

    /// libdrm finds out which GPU a descriptor belongs to by its device number.
    fn fstat(&self, call: &Call, buffer: u64) -> Result<Answer, Errno> {
        let file = self.device_file(call, call.arguments[0]).ok().flatten();
        let Some(gpu) = file.and_then(|(_, file)| file.gpu) else { return Ok(Answer::Continue) };
        self.count_call();
        let (minor, caller) = (Sysfs::render_minor(gpu), Thread(call.thread).memory()?);
        caller.write(buffer, &self.mirror.stat(format!("/dev/dri/renderD{minor}").as_ref())?)?;
        caller.put(buffer + offset_of!(libc::stat, st_rdev) as u64, &makedev(Sysfs::DRM_MAJOR, minor))?;
        Ok(Answer::Done)
    }

    /// The device's offsets are offsets in the memfd, so a mapping that it allows can simply go through.
    fn mmap(&self, call: &Call) -> Result<Answer, Errno> {
        let [_, length, protection, flags, fd, offset] = call.arguments;
        if let Some((guest, file)) = self.device_file(call, fd)? {
            let (protection, flags) =
                (ProtFlags::from_bits_retain(protection as u32), MapFlags::from_bits_retain(flags as u32));
            self.count_call();
            guest.process.check_map(&file, offset, length, protection, flags)?;
        }
        Ok(Answer::Continue)
    }
}
