//! Repeats the system calls whose failure says nothing about the next try.

use rustix::thread::{Timespec, nanosleep};

use crate::Errno;

/// Together about a second.
const PAUSES: u32 = 1000;
const PAUSE: Timespec = Timespec { tv_sec: 0, tv_nsec: 1_000_000 };

/// Makes `call` until it is not interrupted. If it `outlasts_shortage`, the kernel also gets time to find memory.
pub(crate) fn retry(
    outlasts_shortage: bool,
    call: &mut dyn FnMut() -> Result<(), Errno>,
) -> Result<(), Errno> {
    let mut pauses = if outlasts_shortage { PAUSES } else { 0 };
    loop {
        match call() {
            Err(Errno::INTR | Errno::AGAIN) => {}
            Err(Errno::NOMEM) if pauses > 0 => {
                pauses -= 1;
                // A pause that is cut short only brings the next try sooner.
                let _ = nanosleep(&PAUSE);
            }
            result => return result,
        }
    }
}
