//! The trap handler, without which a trap is ignored and an illegal instruction hangs its queue silently.

use gfx_chip::{Chip, Generation};
use kfd::{Gpu, Usage};

use crate::Error;

/// Built from `device/trap_gfx11.s`.
const GFX11: &[u8] = include_bytes!("../device/trap_gfx11.bin");

/// Makes traps on `gpu` stop their queue with a [`QueueError`](crate::QueueError). Call it once, before
/// making queues.
///
/// The report arrives only where the [kernel passes it on](kfd::Driver::reports_queue_errors).
pub fn install_trap_handler(gpu: &Gpu) -> Result<(), Error> {
    let code = handler_for(gpu.chip())?;
    let mut memory = gpu.allocate_host(code.len(), Usage::Executable)?;
    memory.write(0, code);
    // SAFETY: the code is the handler for this generation.
    Ok(unsafe { gpu.set_trap_handler(memory.into_memory()) }?)
}

/// Whether kernels can run on `chip`, which takes a trap handler for it.
pub fn check_supported(chip: &Chip) -> Result<(), Error> {
    handler_for(chip).map(drop)
}

fn handler_for(chip: &Chip) -> Result<&'static [u8], Error> {
    match chip.generation {
        Generation::Gfx11 => Ok(GFX11),
        _ => Err(Error::UnsupportedChip(chip.name)),
    }
}
