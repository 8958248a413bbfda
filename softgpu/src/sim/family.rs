//! The program and the processes that it starts: launch, signals, exit.

use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering::SeqCst};
use std::time::Duration;
use std::{fs, io, process, ptr, thread};

use rustix::io::Errno;
use rustix::process::{Pid, Signal, WaitOptions, WaitStatus};

use super::SimError;
use super::remote::Thread;
use super::seccomp::{Filter, Listener};

const FORWARDED: [i32; 6] =
    [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM, libc::SIGUSR1, libc::SIGUSR2];

/// The program's process id, or 0 once it has ended.
static PROGRAM: AtomicI32 = AtomicI32::new(0);
/// Whether the processes that are left should be killed.
static ABANDONED: AtomicBool = AtomicBool::new(false);

/// Starts the program under the filter. Its first stopped call waits until the listener is served.
pub fn launch(mut command: Command) -> Result<Listener, SimError> {
    // Orphans stay our descendants, so that we may read their memory and can wait for them.
    rustix::process::set_child_subreaper(Some(rustix::process::getpid())).map_err(io::Error::from)?;
    let (ours, theirs) = UnixStream::pair()?;
    let filter = Filter::new();
    let prepare = move || {
        rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?;
        filter.install(theirs.as_fd())
    };
    // SAFETY: `prepare` neither allocates nor locks.
    let child = unsafe { command.pre_exec(prepare) }.spawn();
    match (child, Listener::receive_from(&ours)) {
        (Ok(child), Some(listener)) => {
            PROGRAM.store(child.id() as i32, SeqCst);
            forward_signals();
            Ok(listener)
        }
        (Err(source), Some(_)) => Err(SimError::Program { program: command.get_program().into(), source }),
        (child, None) => Err(SimError::Seccomp(child.err().unwrap_or_else(|| Errno::MFILE.into()))),
    }
}

/// We must outlive the program, whose signal handlers may still use the GPU.
fn forward_signals() {
    extern "C" fn forward(signal: i32, info: *mut libc::siginfo_t, _: *mut libc::c_void) {
        // SAFETY: with SA_SIGINFO the kernel passes a valid `siginfo_t`.
        let from_terminal = unsafe { (*info).si_code } == libc::SI_KERNEL;
        match (Pid::from_raw(PROGRAM.load(SeqCst)), Signal::from_named_raw(signal)) {
            // The terminal has sent its keys' signals to the program too.
            (Some(_), Some(Signal::INT | Signal::QUIT)) if from_terminal => {}
            (Some(program), Some(signal)) => _ = rustix::process::kill_process(program, signal),
            _ => ABANDONED.store(true, SeqCst),
        }
    }

    // SAFETY: all zeros is an empty `sigaction`.
    let mut action: libc::sigaction = unsafe { std::mem::zeroed() };
    action.sa_sigaction = forward as *const () as usize;
    action.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART;
    for signal in FORWARDED {
        // SAFETY: the handler uses only atomics and one raw system call.
        unsafe { libc::sigaction(signal, &action, ptr::null_mut()) };
    }
}

/// Waits for the program and everything that it started, and returns the program's status as a shell gives
/// it. They are all killed once `should_stop` says so.
pub fn wait(mut should_stop: impl FnMut() -> bool) -> u8 {
    const PAUSE: Duration = Duration::from_millis(2);

    let mut program_status = 0;
    loop {
        match rustix::process::wait(WaitOptions::NOHANG) {
            Ok(Some((child, status))) => {
                if PROGRAM.compare_exchange(child.as_raw_pid(), 0, SeqCst, SeqCst).is_ok() {
                    program_status = shell_status(status);
                }
            }
            Ok(None) => {
                if should_stop() || ABANDONED.load(SeqCst) {
                    kill_children();
                }
                thread::sleep(PAUSE);
            }
            Err(_) => return program_status,
        }
    }
}

fn shell_status(status: WaitStatus) -> u8 {
    status.terminating_signal().map(|signal| 128 + signal).or(status.exit_status()).unwrap_or(0) as u8
}

/// Their children become ours, and die in the next round. Only this thread reaps, so no id is stale.
fn kill_children() {
    let processes = fs::read_dir("/proc").into_iter().flatten().flatten();
    let ids = processes.filter_map(|entry| entry.file_name().to_str()?.parse::<u32>().ok());
    let children = ids.filter(|&id| Thread(id).parent_id() == Some(process::id()));
    for child in children.filter_map(|id| Pid::from_raw(id as i32)) {
        _ = rustix::process::kill_process(child, Signal::KILL);
    }
}

/// Handing over a descriptor cannot be retried once a signal has interrupted it.
pub fn leave_signals_to_the_main_thread() {
    // SAFETY: the set is a local, for which all zeros is valid, and only this thread's mask changes.
    unsafe {
        let mut set = std::mem::zeroed();
        FORWARDED.into_iter().for_each(|signal| _ = libc::sigaddset(&mut set, signal));
        libc::pthread_sigmask(libc::SIG_BLOCK, &set, ptr::null_mut());
    }
}
