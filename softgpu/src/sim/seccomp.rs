//! Seccomp user notification: the kernel stops a few of the program's system calls and asks us to answer.

use std::io::{self, IoSlice, IoSliceMut};
use std::mem::{MaybeUninit, offset_of};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd};

use libc::{BPF_ABS, BPF_ALU, BPF_AND, BPF_JEQ, BPF_JMP, BPF_JSET, BPF_K, BPF_LD, BPF_RET, BPF_W, c_long};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage,
    SendFlags,
};

/// `AUDIT_ARCH_X86_64`. KFD refuses 32-bit programs, so their calls go through untouched.
const ARCH: u32 = 0xc000_003e;

/// Calls that are always stopped, since a filter cannot read the path.
const BY_PATH: [c_long; 10] = [
    libc::SYS_newfstatat,
    libc::SYS_statx,
    libc::SYS_open,
    libc::SYS_openat,
    libc::SYS_openat2,
    libc::SYS_stat,
    libc::SYS_lstat,
    libc::SYS_access,
    libc::SYS_faccessat,
    libc::SYS_faccessat2,
];

/// The BPF program that chooses the calls to stop.
pub struct Filter(Vec<libc::sock_filter>);

impl Filter {
    pub fn new() -> Self {
        let op = |code: u32, k, jt, jf| libc::sock_filter { code: code as u16, jt, jf, k };
        let load = |offset: usize| op(BPF_LD | BPF_W | BPF_ABS, offset as u32, 0, 0);
        let argument = |n: usize| load(offset_of!(libc::seccomp_data, args) + 8 * n);
        let [allow, stop] = [libc::SECCOMP_RET_ALLOW, libc::SECCOMP_RET_USER_NOTIF]
            .map(|verdict| op(BPF_RET | BPF_K, verdict, 0, 0));
        // Each of these guards the one instruction after it.
        let if_equal = |value| op(BPF_JMP | BPF_JEQ | BPF_K, value, 0, 1);
        let unless_equal = |value| op(BPF_JMP | BPF_JEQ | BPF_K, value, 1, 0);
        let if_set = |flag: i32| op(BPF_JMP | BPF_JSET | BPF_K, flag as u32, 0, 1);

        let mut program = vec![load(offset_of!(libc::seccomp_data, arch)), unless_equal(ARCH), allow];
        program.push(load(offset_of!(libc::seccomp_data, nr)));
        let mut case = |call: c_long, body: &[libc::sock_filter]| {
            program.push(op(BPF_JMP | BPF_JEQ | BPF_K, call as u32, 0, body.len() as u8));
            program.extend(body);
        };
        for call in BY_PATH {
            case(call, &[stop]);
        }
        case(libc::SYS_fstat, &[stop]);
        case(libc::SYS_mmap, &[argument(3), if_set(libc::MAP_ANONYMOUS), allow, stop]);
        let ioctl_type = op(BPF_ALU | BPF_AND | BPF_K, 0xff00, 0, 0);
        let [kfd, drm] = b"Kd".map(|kind| if_equal(u32::from(kind) << 8));
        case(libc::SYS_ioctl, &[argument(1), ioctl_type, kfd, stop, drm, stop, allow]);
        program.push(allow);
        Self(program)
    }

    /// Puts the calling process under the filter for good, and sends the listener over `socket`. It only
    /// makes system calls, so it can run between `fork` and `exec`.
    pub fn install(&self, socket: BorrowedFd<'_>) -> io::Result<()> {
        rustix::thread::set_no_new_privs(true)?;
        let program = libc::sock_fprog { len: self.0.len() as u16, filter: self.0.as_ptr().cast_mut() };
        // Without WAIT_KILLABLE_RECV a signal would restart an ioctl that we are already carrying out.
        let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
        // SAFETY: `program` describes `self.0`, which the kernel only reads.
        let fd = unsafe { libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &program) };
        if fd < 0 {
            return Err(io::Error::last_os_error());
        }
        // SAFETY: the kernel has just made this descriptor, and nothing else knows it.
        let listener = unsafe { OwnedFd::from_raw_fd(fd as i32) };
        let (rights, mut space) =
            ([listener.as_fd()], [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))]);
        let mut control = SendAncillaryBuffer::new(&mut space);
        control.push(SendAncillaryMessage::ScmRights(&rights));
        rustix::net::sendmsg(socket, &[IoSlice::new(&[0])], &mut control, SendFlags::empty())?;
        Ok(())
    }
}

/// A system call that is waiting for its answer.
#[derive(Clone, Copy, Debug)]
pub struct Call {
    id: u64,
    /// The calling thread.
    pub thread: u32,
    pub number: c_long,
    pub arguments: [u64; 6],
}

/// What becomes of a stopped call.
pub enum Answer {
    /// The real kernel carries it out.
    Continue,
    /// It returns 0.
    Done,
    /// It returns a new descriptor for this file.
    File { file: OwnedFd, close_on_exec: bool },
}

/// Our end of a filter.
pub struct Listener(OwnedFd);

impl Listener {
    /// The listener that [`Filter::install`] has already sent over `socket`, if it got that far.
    pub fn receive_from(socket: impl AsFd) -> Option<Self> {
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut control = RecvAncillaryBuffer::new(&mut space);
        let flags = RecvFlags::CMSG_CLOEXEC | RecvFlags::DONTWAIT;
        rustix::net::recvmsg(socket, &mut [IoSliceMut::new(&mut [0])], &mut control, flags).ok()?;
        let RecvAncillaryMessage::ScmRights(mut rights) = control.drain().next()? else { return None };
        rights.next().map(Self)
    }

    /// Waits for a call. There is none once every process under the filter is gone.
    pub fn next_call(&self) -> Option<Call> {
        loop {
            // SAFETY: the struct holds only integers. The kernel requires it zeroed.
            let mut call: libc::seccomp_notif = unsafe { std::mem::zeroed() };
            // SAFETY: this request fills in a `seccomp_notif`.
            match unsafe { self.ioctl(libc::SECCOMP_IOCTL_NOTIF_RECV, &mut call) } {
                Ok(()) => {
                    let (number, arguments) = (call.data.nr.into(), call.data.args);
                    return Some(Call { id: call.id, thread: call.pid, number, arguments });
                }
                Err(Errno::INTR | Errno::NOENT) if !self.is_deserted() => {}
                Err(_) => return None,
            }
        }
    }

    fn is_deserted(&self) -> bool {
        let mut fds = [PollFd::new(&self.0, PollFlags::empty())];
        poll(&mut fds, Some(&Timespec::default())).is_ok() && fds[0].revents().contains(PollFlags::HUP)
    }

    /// Whether the caller still waits, which also shows that its thread id has not been reused.
    pub fn is_pending(&self, call: &Call) -> bool {
        // SAFETY: this request reads a 64-bit id.
        unsafe { self.ioctl(libc::SECCOMP_IOCTL_NOTIF_ID_VALID, &mut { call.id }) }.is_ok()
    }

    pub fn answer(&self, call: &Call, answer: Result<Answer, Errno>) {
        let mut response = libc::seccomp_notif_resp { id: call.id, val: 0, error: 0, flags: 0 };
        match answer {
            Ok(Answer::Continue) => response.flags = libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32,
            Ok(Answer::Done) => {}
            Ok(Answer::File { file, close_on_exec }) => match self.send_file(call, &file, close_on_exec) {
                Ok(()) => return,
                Err(errno) => response.error = -errno.raw_os_error(),
            },
            Err(errno) => response.error = -errno.raw_os_error(),
        }
        // SAFETY: this request reads a `seccomp_notif_resp`.
        let mut send = || unsafe { self.ioctl(libc::SECCOMP_IOCTL_NOTIF_SEND, &mut response) };
        // Any other failure means that the caller has died.
        while send() == Err(Errno::INTR) {}
    }

    fn send_file(&self, call: &Call, file: &OwnedFd, close_on_exec: bool) -> Result<(), Errno> {
        let mut request = libc::seccomp_notif_addfd {
            id: call.id,
            flags: libc::SECCOMP_ADDFD_FLAG_SEND as u32,
            srcfd: file.as_raw_fd() as u32,
            newfd: 0,
            newfd_flags: if close_on_exec { libc::O_CLOEXEC as u32 } else { 0 },
        };
        // SAFETY: this request reads a `seccomp_notif_addfd`.
        unsafe { self.ioctl(libc::SECCOMP_IOCTL_NOTIF_ADDFD, &mut request) }
    }

    /// # Safety
    ///
    /// `T` is the type that `request` takes.
    unsafe fn ioctl<T>(&self, request: libc::Ioctl, argument: &mut T) -> Result<(), Errno> {
        // SAFETY: the caller vouches for the type, and the reference for the memory.
        let result = unsafe { libc::ioctl(self.0.as_raw_fd(), request, std::ptr::from_mut(argument)) };
        super::checked(result as isize).map(drop)
    }
}
