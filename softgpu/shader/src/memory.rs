//! Global memory, reached through the windows that the device hands out.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::sync::{Mutex, PoisonError};

use zerocopy::Unalign;

use crate::{Access, Bus, CacheOp, Refusal, Rule, Stop, Window};

const REMEMBERED_WINDOWS: usize = 8;
const NO_WINDOW: Window = Window { start: 0, len: 0, host: None };

/// Makes atomics indivisible on windows that have no host address.
static REMOTE_ATOMICS: Mutex<()> = Mutex::new(());

/// Why a step failed. It becomes a [`Stop`] or an exception once its instruction is known.
#[derive(Debug)]
pub enum Fault {
    Page {
        address: u64,
        access: Access,
    },
    /// An address outside every aperture, or a misaligned atomic. The wave enters the trap handler.
    Violation(u64),
    Rule(Rule, Box<str>),
    Killed,
}

impl Fault {
    pub fn rule(rule: Rule, detail: String) -> Self {
        Self::Rule(rule, detail.into())
    }

    fn refused(refusal: Refusal, address: u64, access: Access) -> Self {
        match refusal {
            Refusal::PageFault => Self::Page { address, access },
            Refusal::NoAtomics => {
                Self::rule(Rule::AtomicUnsupported, format!("the link to {address:#x} carries no atomics"))
            }
            Refusal::Kill => Self::Killed,
        }
    }

    /// The stop for a fault at `pc`. A violation comes here only from instruction fetch.
    pub fn at(self, pc: u64) -> Stop {
        match self {
            Self::Page { address, access } => Stop::PageFault { address, access, pc },
            Self::Violation(address) => Stop::PageFault { address, access: Access::Execute, pc },
            Self::Rule(rule, detail) => Stop::Rule { rule, detail: detail.into(), pc },
            Self::Killed => Stop::Killed,
        }
    }
}

/// The bus, with the windows that are still valid.
pub struct Memory<'a> {
    bus: &'a mut dyn Bus,
    /// For each kind of access, the newest first.
    windows: [[Window; REMEMBERED_WINDOWS]; 4],
}

impl<'a> Memory<'a> {
    pub fn new(bus: &'a mut dyn Bus) -> Self {
        Self { bus, windows: [[NO_WINDOW; REMEMBERED_WINDOWS]; 4] }
    }

    /// The bus, for the calls that leave windows valid.
    pub fn bus(&mut self) -> &mut dyn Bus {
        self.bus
    }

    pub fn poll(&mut self) -> Result<(), Stop> {
        self.forget_windows();
        self.bus.poll().ok_or(Stop::Killed)
    }

    pub fn cache_op(&mut self, op: CacheOp) {
        self.forget_windows();
        self.bus.cache_op(op);
    }

    fn forget_windows(&mut self) {
        self.windows.as_flattened_mut().fill(NO_WINDOW);
    }

    /// The window that holds `address`.
    #[inline(always)]
    pub fn window(&mut self, address: u64, access: Access) -> Result<Window, Fault> {
        match self.windows[access as usize]
            .iter()
            .find(|window| address.wrapping_sub(window.start) < window.len)
        {
            Some(&window) => Ok(window),
            None => self.translate(address, access),
        }
    }

    #[cold]
    fn translate(&mut self, address: u64, access: Access) -> Result<Window, Fault> {
        // Addresses have 48 bits, sign-extended. The hole between the two halves holds only the apertures.
        if !matches!(address as i64 >> 47, 0 | -1) {
            return Err(Fault::Violation(address));
        }
        let window = self
            .bus
            .translate(address, access)
            .map_err(|refusal| Fault::refused(refusal, address, access))?;
        if address.wrapping_sub(window.start) >= window.len {
            return Err(Fault::Page { address, access });
        }
        let windows = &mut self.windows[access as usize];
        windows.rotate_right(1);
        windows[0] = window;
        Ok(window)
    }

    /// Calls `visit` with the address, the host address and the range within `length` of each window's share.
    #[inline(always)]
    fn pieces(
        &mut self,
        address: u64,
        length: usize,
        access: Access,
        mut visit: impl FnMut(&mut dyn Bus, u64, Option<*mut u8>, std::ops::Range<usize>) -> Result<(), Refusal>,
    ) -> Result<(), Fault> {
        let mut done = 0;
        while done < length {
            let address = address.wrapping_add(done as u64);
            let window = self.window(address, access)?;
            let offset = address.wrapping_sub(window.start);
            let end = done + (window.len - offset).min((length - done) as u64) as usize;
            let host = window.host.map(|host| host.as_ptr().wrapping_add(offset as usize));
            visit(self.bus, address, host, done..end)
                .map_err(|refusal| Fault::refused(refusal, address, access))?;
            done = end;
        }
        Ok(())
    }

    /// Checks that a range allows an access.
    pub fn probe(&mut self, address: u64, length: u64, access: Access) -> Result<(), Fault> {
        self.pieces(address, length as usize, access, |_, _, _, _| Ok(()))
    }

    #[inline]
    pub fn read(&mut self, address: u64, bytes: &mut [u8], access: Access) -> Result<(), Fault> {
        self.pieces(address, bytes.len(), access, |bus, address, host, range| {
            let Some(host) = host else { return bus.read(address, &mut bytes[range]) };
            // SAFETY: the piece lies in a window that the bus vouches for, which no reference covers.
            unsafe { copy(host, bytes[range.clone()].as_mut_ptr(), range.len()) };
            Ok(())
        })
    }

    pub fn write(&mut self, address: u64, bytes: &[u8]) -> Result<(), Fault> {
        self.pieces(address, bytes.len(), Access::Write, |bus, address, host, range| {
            let Some(host) = host else { return bus.write(address, &bytes[range]) };
            // SAFETY: as in `read`, and the window allows writes.
            unsafe { copy(bytes[range.clone()].as_ptr(), host, range.len()) };
            Ok(())
        })
    }

    /// Changes 4 or 8 bytes in one step, and gives their old value.
    pub fn update(&mut self, address: u64, size: usize, change: impl Fn(u64) -> u64) -> Result<u64, Fault> {
        if !address.is_multiple_of(size as u64) {
            return Err(Fault::Violation(address));
        }
        let mut old = 0;
        self.pieces(address, size, Access::Atomic, |bus, address, host, range| {
            old = match host {
                _ if range.len() != size => return Err(Refusal::PageFault),
                Some(host) if size == 4 => {
                    // SAFETY: the window allows atomics, and its host address is aligned like its GPU address.
                    let word = unsafe { AtomicU32::from_ptr(host.cast()) };
                    word.update(SeqCst, SeqCst, |old| change(old.into()) as u32).into()
                }
                // SAFETY: as above.
                Some(host) => unsafe { AtomicU64::from_ptr(host.cast()) }.update(SeqCst, SeqCst, &change),
                None => {
                    let _alone = REMOTE_ATOMICS.lock().unwrap_or_else(PoisonError::into_inner);
                    let mut bytes = [0; 8];
                    bus.read(address, &mut bytes[..size])?;
                    let old = u64::from_le_bytes(bytes);
                    bus.write(address, &change(old).to_le_bytes()[..size])?;
                    old
                }
            };
            Ok(())
        })?;
        Ok(old)
    }
}

/// Copies bytes. A word or a pair moves in exactly one access, which atomic loads and stores rely on.
///
/// # Safety
/// As for [`std::ptr::copy_nonoverlapping`].
#[inline]
unsafe fn copy(from: *const u8, to: *mut u8, length: usize) {
    // SAFETY: the caller's promise.
    unsafe {
        match length {
            4 => to.cast::<Unalign<u32>>().write_volatile(from.cast::<Unalign<u32>>().read_volatile()),
            8 => to.cast::<Unalign<u64>>().write_volatile(from.cast::<Unalign<u64>>().read_volatile()),
            _ => to.copy_from_nonoverlapping(from, length),
        }
    }
}
