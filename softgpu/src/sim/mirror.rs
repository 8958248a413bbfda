//! The machine's sysfs files and device nodes as a real directory tree, so that the kernel itself can serve
//! reading, seeking and listing.

use std::collections::HashMap;
use std::ffi::CString;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{fs, io};

use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;

use crate::kernel::Sysfs;

const KFD_SYSFS: &str = "/sys/devices/virtual/kfd";
const PCI_DEVICES: &str = "/sys/bus/pci/devices";

/// The paths that the simulation replaces, which hides the host's own GPUs, and what each stands for.
const REPLACED: [(&str, &str); 5] = [
    ("/dev/kfd", "/dev/kfd"),
    (PCI_DEVICES, PCI_DEVICES),
    ("/dev/dri", "/dev/dri"),
    (KFD_SYSFS, KFD_SYSFS),
    ("/sys/class/kfd", KFD_SYSFS),
];

/// The machine's name for a path that the program used, if the simulation replaces that path.
pub fn resolve(path: &Path) -> Option<PathBuf> {
    let drm_devices = format!("/sys/dev/char/{}:", Sysfs::DRM_MAJOR);
    if path.as_os_str().as_encoded_bytes().starts_with(drm_devices.as_bytes()) {
        return Some(path.into());
    }
    REPLACED.iter().find_map(|(prefix, meaning)| {
        Some(Path::new(meaning).components().chain(path.strip_prefix(prefix).ok()?.components()).collect())
    })
}

pub struct Mirror {
    root: PathBuf,
    devices: Vec<String>,
    /// We do not see `read`, so a file that Linux would refuse to read is refused when it is opened.
    unreadable: HashMap<PathBuf, Errno>,
}

impl Mirror {
    pub fn new(sysfs: &Sysfs, root: &Path) -> io::Result<Self> {
        let devices = sysfs.devices.keys().cloned().collect();
        let mut mirror = Self { root: root.into(), devices, unreadable: HashMap::new() };
        for (path, text) in &sysfs.files {
            fs::write(mirror.make_room_for(path)?, text.as_deref().unwrap_or_default())?;
            mirror.unreadable.extend(text.as_ref().err().map(|&errno| (path.into(), errno)));
        }
        // `stat` then shows a character device that anyone may use.
        for device in &mirror.devices {
            symlink("/dev/null", mirror.make_room_for(device)?)?;
        }
        Ok(mirror)
    }

    fn make_room_for(&self, path: &str) -> io::Result<PathBuf> {
        let place = self.place_of(path.as_ref());
        fs::create_dir_all(place.parent().unwrap_or(&self.root))?;
        Ok(place)
    }

    fn place_of(&self, path: &Path) -> PathBuf {
        self.root.join(path.strip_prefix("/").unwrap_or(path))
    }

    /// The device node that `path` names, if any.
    pub fn device(&self, path: &Path) -> Option<&str> {
        self.devices.iter().map(String::as_str).find(|&device| path == Path::new(device))
    }

    pub fn open(&self, path: &Path, flags: OFlags) -> Result<OwnedFd, Errno> {
        if flags.intersects(OFlags::WRONLY | OFlags::RDWR | OFlags::CREATE | OFlags::TRUNC) {
            return Err(if self.place_of(path).exists() { Errno::ACCESS } else { Errno::NOENT });
        }
        match self.unreadable.get(path) {
            Some(&errno) => Err(errno),
            None => rustix::fs::open(
                self.place_of(path),
                flags & OFlags::DIRECTORY | OFlags::CLOEXEC,
                Mode::empty(),
            ),
        }
    }

    pub fn access(&self, path: &Path, mode: u32) -> Result<(), Errno> {
        rustix::fs::access(self.place_of(path), rustix::fs::Access::from_bits_retain(mode))
    }

    /// The bytes of the kernel's `struct stat`.
    pub fn stat(&self, path: &Path) -> Result<Vec<u8>, Errno> {
        let (place, mut bytes) = (self.c_place_of(path)?, vec![0_u8; size_of::<libc::stat>()]);
        // SAFETY: the path ends in NUL, and the buffer has the size that the call fills.
        super::checked(unsafe { libc::syscall(libc::SYS_stat, place.as_ptr(), bytes.as_mut_ptr()) } as isize)?;
        Ok(bytes)
    }

    /// The bytes of the kernel's `struct statx`.
    pub fn statx(&self, path: &Path, mask: u32) -> Result<Vec<u8>, Errno> {
        let (place, mut bytes) = (self.c_place_of(path)?, vec![0_u8; size_of::<rustix::fs::Statx>()]);
        // SAFETY: the path ends in NUL, and the buffer has the size that the call fills.
        let result = unsafe {
            libc::syscall(libc::SYS_statx, libc::AT_FDCWD, place.as_ptr(), 0, mask, bytes.as_mut_ptr())
        };
        super::checked(result as isize).map(|_| bytes)
    }

    fn c_place_of(&self, path: &Path) -> Result<CString, Errno> {
        CString::new(self.place_of(path).into_os_string().into_vec()).map_err(|_| Errno::INVAL)
    }
}
