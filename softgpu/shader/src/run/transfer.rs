//! Memory instructions. Loads and stores go a row at a time where they can, and otherwise a lane at a time, which
//! is also where every fault is found.

use super::Machine;
use super::buffer::Buffer;
use super::rows::{Reach, Region};
use crate::memory::Fault;
use crate::row::{self, File, LANES, Row, ZEROS};
use crate::simd::Simd;
use crate::step::{Action, Scalar, ScalarLoad, Space, Transfer, Width};
use crate::wave::{Wave, register};
use crate::{Access, Rule};

/// Where the bytes of one lane's access lie.
#[derive(Clone, Copy)]
pub(super) enum Place {
    Global(u64),
    Local(usize),
    /// Outside a buffer, where loads give zero and stores are dropped.
    Nowhere,
}

/// The address of a byte of a lane's private memory. The lanes of a wave take turns word by word.
#[inline(always)]
fn private_offset(offset: u32, lane: usize, wave: &Wave) -> u32 {
    (offset & !3).wrapping_mul((wave.halves * LANES) as u32).wrapping_add(4 * lane as u32 + offset % 4)
}

impl Machine<'_> {
    #[inline(always)]
    pub(super) fn transfer(
        &mut self,
        simd: Simd,
        transfer: &Transfer,
        wave: &mut Wave,
        half: usize,
    ) -> Result<(), Fault> {
        let lanes = wave.lanes(register::EXEC, half);
        let private = self.as_private(transfer, wave);
        let transfer = private.as_ref().unwrap_or(transfer);
        if lanes == 0 || self.transfer_row(simd, transfer, wave, half, lanes).is_some() {
            return Ok(());
        }
        self.transfer_lanes(transfer, wave, half, lanes)
    }

    /// Up to gfx10, code reaches the wave's scratch slot through a buffer. That is private memory like any other.
    #[inline(always)]
    fn as_private(&self, transfer: &Transfer, wave: &Wave) -> Option<Transfer> {
        let Space::Buffer { descriptor, indices: ZEROS } = transfer.space else { return None };
        let (buffer, lanes) =
            (Buffer::new(self.chip.generation, wave, descriptor), (wave.halves * LANES) as u32);
        let start =
            buffer.base.wrapping_add(wave.read(transfer.base)).wrapping_sub(wave.pair(register::SLOT));
        let is_private = buffer.is_like_scratch(lanes)
            && start <= self.dispatch.scratch.wave_size.into()
            && (start as u32).is_multiple_of(4 * lanes)
            && !matches!(transfer.action, Action::Atomic { .. });
        is_private.then(|| Transfer {
            space: Space::Private { origin: register::SLOT },
            base: Scalar::Constant(start / u64::from(lanes)),
            ..*transfer
        })
    }

    /// Does the access in one go, or gives `None`.
    #[inline(always)]
    fn transfer_row(
        &mut self,
        simd: Simd,
        transfer: &Transfer,
        wave: &mut Wave,
        half: usize,
        lanes: u32,
    ) -> Option<()> {
        let (data, width, access) = match transfer.action {
            Action::Load { dst, width } => (dst, width, Access::Read),
            Action::Store { src, width } => (src, width, Access::Write),
            Action::Atomic { .. } => return None,
        };
        let mut base = wave.read(transfer.base).wrapping_add_signed(transfer.offset.into());
        let file = &mut wave.files[half];
        let mut space = transfer.space;
        if transfer.pair {
            let tops = &file[transfer.row + 1];
            let top = tops.0[lanes.trailing_zeros() as usize % LANES];
            if lanes & !simd.equal(tops, &Row::splat(top)) != 0 {
                return None;
            }
            if space == Space::Flat {
                space = self.aperture(u64::from(top) << 32);
            }
            if space == Space::Global {
                base = base.wrapping_add(u64::from(top) << 32);
            }
        }
        let mut offsets = file[transfer.row];
        let region = match space {
            Space::Global => self.global_region(base, &offsets, lanes, access)?,
            Space::Local => {
                Region { host: self.lds.as_mut_ptr(), length: self.lds.len() as u64, start: base as i64 }
            }
            Space::Private { origin } => {
                let offsets = offsets.map(|offset| offset.wrapping_add(base as u32));
                return self.transfer_private_row(
                    simd,
                    wave,
                    half,
                    (origin, &offsets),
                    (data, width, access),
                );
            }
            Space::Flat | Space::Buffer { .. } => return None,
        };
        let reach = Reach::new(simd, region, &mut offsets, lanes, width.bytes.into())?;
        // SAFETY: the reach was just made for this size and this kind of access.
        unsafe { move_row(&reach, file, (data, width, access)) };
        Some(())
    }

    /// The window of the first active lane.
    #[inline(always)]
    fn global_region(&mut self, base: u64, offsets: &Row, lanes: u32, access: Access) -> Option<Region> {
        if self.caches.is_some() {
            return None;
        }
        let first = base.wrapping_add(offsets.0[lanes.trailing_zeros() as usize % LANES].into());
        let window = self.memory.window(first, access).ok()?;
        Some(Region {
            host: window.host?.as_ptr(),
            length: window.len,
            start: base.wrapping_sub(window.start) as i64,
        })
    }

    #[inline(always)]
    fn transfer_private_row(
        &mut self,
        simd: Simd,
        wave: &mut Wave,
        half: usize,
        (origin, offsets): (u8, &Row),
        (data, width, access): (u16, Width, Access),
    ) -> Option<()> {
        let lanes = wave.lanes(register::EXEC, half);
        let piece = Width { bytes: width.bytes.min(4), ..width };
        let last = self.private_size.checked_sub(width.bytes.into())?;
        let aligned = simd.equal(&offsets.map(|offset| offset & (u32::from(piece.bytes) - 1)), &Row::ZERO);
        if lanes & !(aligned & simd.within(offsets, 0, last)) != 0 {
            return None;
        }
        let mut offsets = Row::from_fn(|lane| private_offset(offsets.0[lane], half * LANES + lane, wave));
        let word_stride = private_offset(4, 0, wave);
        let extent = u32::from(width.registers() - 1) * word_stride + u32::from(piece.bytes);
        let region = self.global_region(wave.pair(origin), &offsets, lanes, access)?;
        let mut reach = Reach::new(simd, region, &mut offsets, lanes, extent)?;
        for n in 0..width.registers().into() {
            // SAFETY: the reach was just made for this kind of access, with room for all the pieces.
            unsafe { move_row(&reach, &mut wave.files[half], (data + n, piece, access)) };
            reach.advance(word_stride);
        }
        Some(())
    }

    /// The space that a flat address lies in.
    #[inline(always)]
    fn aperture(&self, address: u64) -> Space {
        match address >> 32 {
            top if top == self.dispatch.lds_aperture >> 32 => Space::Local,
            top if top == self.dispatch.scratch_aperture >> 32 => {
                Space::Private { origin: register::flat_scratch(self.chip) }
            }
            _ => Space::Global,
        }
    }

    #[inline(never)]
    fn transfer_lanes(
        &mut self,
        transfer: &Transfer,
        wave: &mut Wave,
        half: usize,
        lanes: u32,
    ) -> Result<(), Fault> {
        for lane in row::each(lanes) {
            let word = |wave: &Wave, row: u16| wave.files[half][row].0[lane];
            let size = transfer.action.bytes() as usize;
            let mut bytes = [[0; 4]; 4];
            let (dst, width) = match transfer.action {
                Action::Load { dst, width } => {
                    self.each_piece(transfer, wave, half * LANES + lane, |machine, place, range| {
                        machine.load(
                            place,
                            &mut bytes.as_flattened_mut()[range],
                            wave.index,
                            transfer.coherent,
                        )
                    })?;
                    (dst, width)
                }
                Action::Store { src, width } => {
                    bytes = [0, 1, 2, 3].map(|n| (word(wave, src + n) >> width.part.shift()).to_le_bytes());
                    self.each_piece(transfer, wave, half * LANES + lane, |machine, place, range| {
                        machine.store(place, &bytes.as_flattened()[range], wave.index)
                    })?;
                    continue;
                }
                Action::Atomic { op, ty, src, dst } => {
                    let top = |row: u16| if size == 8 { u64::from(word(wave, row + 1)) << 32 } else { 0 };
                    let [a, b] = src.map(|row| u64::from(word(wave, row)) | top(row));
                    let (place, _) = self.locate(transfer, wave, half * LANES + lane, 0, size)?;
                    let old = self.update(place, size, wave.index, |old| op.apply(ty, old, a, b))?;
                    bytes.as_flattened_mut()[..8].copy_from_slice(&old.to_le_bytes());
                    let Some(dst) = dst else { continue };
                    (dst, crate::step::bytes(size as u8))
                }
            };
            for (row, bytes) in (dst..).zip(bytes).take(width.registers().into()) {
                let register = &mut wave.files[half][row].0[lane];
                *register = width.part.insert(*register, width.extend(u32::from_le_bytes(bytes)));
            }
        }
        Ok(())
    }

    /// Calls `visit` for each run of a lane's bytes that lies in one place.
    fn each_piece(
        &mut self,
        transfer: &Transfer,
        wave: &Wave,
        lane: usize,
        mut visit: impl FnMut(&mut Self, Place, std::ops::Range<usize>) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let (mut done, size) = (0, transfer.action.bytes() as usize);
        while done < size {
            let (place, length) = self.locate(transfer, wave, lane, done as u32, size - done)?;
            visit(self, place, done..done + length)?;
            done += length;
        }
        Ok(())
    }

    /// Where a lane's access lies from `skip` bytes on, and how many of the `size` bytes left lie there.
    fn locate(
        &self,
        transfer: &Transfer,
        wave: &Wave,
        lane: usize,
        skip: u32,
        size: usize,
    ) -> Result<(Place, usize), Fault> {
        let word = |row: u16| wave.files[lane / LANES][row].0[lane % LANES];
        let own = u64::from(word(transfer.row))
            | if transfer.pair { u64::from(word(transfer.row + 1)) << 32 } else { 0 };
        let unbased = own.wrapping_add_signed(transfer.offset.into()).wrapping_add(skip.into());
        let address = unbased.wrapping_add(wave.read(transfer.base));
        let within = |limit: u32, rule, memory: &str| {
            let offset = address as u32;
            if offset as usize + size <= limit as usize {
                return Ok(offset);
            }
            let detail = format!(
                "lane {lane} of wave {} accesses {size} bytes at {offset:#x} of {limit} bytes of {memory}",
                wave.index
            );
            Err(Fault::rule(rule, detail))
        };
        // The aperture is chosen before the instruction's offset is added.
        Ok(match if transfer.space == Space::Flat { self.aperture(own) } else { transfer.space } {
            Space::Global | Space::Flat => (Place::Global(address), size),
            Space::Local => (
                Place::Local(within(self.lds.len() as u32, Rule::LdsOutOfRange, "local memory")? as usize),
                size,
            ),
            Space::Private { .. } if matches!(transfer.action, Action::Atomic { .. }) => {
                return Err(Fault::Violation(address));
            }
            Space::Private { origin } => {
                let offset = within(self.private_size, Rule::ScratchOutOfRange, "private memory")?;
                let address = wave.pair(origin).wrapping_add(private_offset(offset, lane, wave).into());
                (Place::Global(address), size.min(4 - offset as usize % 4))
            }
            Space::Buffer { descriptor, indices } => {
                let size = if matches!(transfer.action, Action::Atomic { .. }) { size } else { size.min(4) };
                let address = Buffer::new(self.chip.generation, wave, descriptor)
                    .seen_by(wave.read(transfer.base) as u32, indices != ZEROS)
                    .address(word(indices), unbased as u32, size as u32, lane as u32);
                (address.map_or(Place::Nowhere, Place::Global), size)
            }
        })
    }

    pub(super) fn load(
        &mut self,
        place: Place,
        bytes: &mut [u8],
        wave: usize,
        coherent: bool,
    ) -> Result<(), Fault> {
        match place {
            Place::Global(address) => {
                self.memory.read(address, bytes, Access::Read)?;
                match &mut self.caches {
                    Some(caches) if coherent => caches.refreshed(wave, address, bytes),
                    Some(caches) => caches.loaded(wave, address, bytes, &mut self.memory)?,
                    None => {}
                }
            }
            Place::Local(offset) => bytes.copy_from_slice(&self.lds[offset..][..bytes.len()]),
            Place::Nowhere => bytes.fill(0),
        }
        Ok(())
    }

    pub(super) fn store(&mut self, place: Place, bytes: &[u8], wave: usize) -> Result<(), Fault> {
        match place {
            Place::Global(address) => {
                self.memory.write(address, bytes)?;
                if let Some(caches) = &mut self.caches {
                    caches.refreshed(wave, address, bytes);
                }
            }
            Place::Local(offset) => self.lds[offset..][..bytes.len()].copy_from_slice(bytes),
            Place::Nowhere => {}
        }
        Ok(())
    }

    fn update(
        &mut self,
        place: Place,
        size: usize,
        wave: usize,
        change: impl Fn(u64) -> u64,
    ) -> Result<u64, Fault> {
        match place {
            Place::Global(address) => {
                let old = self.memory.update(address, size, &change)?;
                if let Some(caches) = &mut self.caches {
                    caches.refreshed(wave, address, &change(old).to_le_bytes()[..size]);
                }
                Ok(old)
            }
            Place::Local(offset) if !offset.is_multiple_of(size) => Err(Fault::Violation(offset as u64)),
            Place::Local(_) | Place::Nowhere => {
                let mut bytes = [0; 8];
                self.load(place, &mut bytes[..size], wave, false)?;
                let old = u64::from_le_bytes(bytes);
                self.store(place, &change(old).to_le_bytes()[..size], wave)?;
                Ok(old)
            }
        }
    }

    pub(super) fn scalar_load(&mut self, load: &ScalarLoad, wave: &mut Wave) -> Result<(), Fault> {
        let offset = wave.read(load.register_offset).wrapping_add_signed(load.offset.into());
        let (mut base, mut present) = (wave.pair(load.base), u64::from(load.width.bytes));
        let unit = present.min(4);
        if load.buffer {
            let buffer = Buffer::new(self.chip.generation, wave, load.base);
            base = buffer.base;
            present = present.min(buffer.bytes().saturating_sub(offset & !(unit - 1)) & !(unit - 1));
        }
        let mut words = [[0; 4]; 16];
        let bytes = &mut words.as_flattened_mut()[..present as usize];
        self.memory.read(base.wrapping_add(offset) & !(unit - 1), bytes, Access::Read)?;
        for (register, word) in
            wave.scalars[load.dst.into()..].iter_mut().zip(&words[..load.width.registers().into()])
        {
            *register = load.width.extend(u32::from_le_bytes(*word));
        }
        Ok(())
    }
}

/// Loads or stores the registers from `data` on.
///
/// # Safety
/// `reach` must be valid for the access and have room for the width.
#[inline(always)]
unsafe fn move_row(reach: &Reach, file: &mut File, (data, width, access): (u16, Width, Access)) {
    // SAFETY: the caller's promise.
    unsafe {
        if access == Access::Read { reach.load(file, data, width) } else { reach.store(file, data, width) }
    }
}
