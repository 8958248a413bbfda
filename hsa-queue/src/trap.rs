//! The trap handler, without which a trap is ignored and an illegal instruction hangs its queue silently.

use core::sync::atomic::AtomicU32;

use gfx_chip::{Chip, Generation};
use kfd::Usage;
use kfd::uapi::PAGE_SIZE;

use crate::{Error, Monitor};

/// Where in the handler's page it leaves its report, well behind the code.
const REPORT: usize = PAGE_SIZE - 64;

/// Makes traps on `monitor`'s GPU stop their queue with a [`QueueError`](crate::QueueError). Call it once,
/// before making queues.
///
/// Where the kernel [drops the handler's interrupt](kfd::Driver::reports_queue_errors), the handler writes
/// to memory, and all the GPU's queues show the error. There `__builtin_trap` goes unreported on gfx1100
/// to gfx1103, as it does not enter the handler on those chips.
pub fn install_trap_handler(monitor: &Monitor) -> Result<(), Error> {
    let gpu = monitor.gpu();
    let mut memory = gpu.allocate_host(PAGE_SIZE, Usage::Executable)?;
    memory.write(0, handler_for(gpu.chip()));
    // SAFETY: the offset lies in the page.
    let report = unsafe { memory.start().add(REPORT) }.cast::<AtomicU32>();
    let data = if gpu.driver().reports_queue_errors() { 0 } else { report.addr().get() as u64 };
    // SAFETY: the code is the handler for this generation. Its page is never freed, and the word is aligned.
    unsafe {
        gpu.set_trap_handler(memory.into_memory(), data)?;
        monitor.watch_trap_report(report.as_ref());
    }
    Ok(())
}

/// Each is built from `device/trap.s`.
fn handler_for(chip: &Chip) -> &'static [u8] {
    match chip.generation {
        Generation::Gfx9 if chip.architected_flat_scratch => include_bytes!("../device/trap_gfx942.bin"),
        Generation::Gfx9 => include_bytes!("../device/trap_gfx900.bin"),
        Generation::Gfx10_1 => include_bytes!("../device/trap_gfx1010.bin"),
        Generation::Gfx10_3 => include_bytes!("../device/trap_gfx1030.bin"),
        Generation::Gfx11 => include_bytes!("../device/trap_gfx1100.bin"),
        Generation::Gfx12 => include_bytes!("../device/trap_gfx1200.bin"),
    }
}
