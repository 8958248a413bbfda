//! Feeds the texture unit from a wave's registers and memory, a lane at a time.

use gfx_chip::Generation;
use half::f16;

use super::Machine;
use super::buffer::Buffer;
use super::transfer::Place;
use crate::memory::Fault;
use crate::row::{self, LANES, ZEROS};
use crate::step::Part;
use crate::texture::{
    Data, Fetch, Format, FormattedAccess, ImageAccess, Lod, Operation, Sample, Sampler, Surface, Texel,
    refusal,
};
use crate::wave::{Wave, register};

/// One active lane of a wave.
struct Lane<'a> {
    wave: &'a mut Wave,
    number: usize,
}

impl Lane<'_> {
    fn word(&self, row: u16) -> u32 {
        self.wave.files[self.number / LANES][row].0[self.number % LANES]
    }

    fn set(&mut self, row: u16, part: Part, value: u32) {
        let word = &mut self.wave.files[self.number / LANES][row].0[self.number % LANES];
        *word = part.insert(*word, value);
    }

    fn receive(&mut self, data: Data, format: &Format, texel: Texel) {
        for (channel, row, part) in data.places() {
            self.set(
                row,
                part,
                if part == Part::Whole { texel[channel] } else { format.narrow(texel[channel]) },
            );
        }
    }

    /// The channels that a store leaves out are zero, and on gfx12 the first one.
    fn send(&self, data: Data, format: &Format, generation: Generation) -> Texel {
        let value = |row, part: Part| match part {
            Part::Whole => self.word(row),
            half => format.widen((self.word(row) >> half.shift()) as u16),
        };
        let mut texel = [if generation == Generation::Gfx12 { value(data.first, data.part) } else { 0 }; 4];
        data.places().for_each(|(channel, row, part)| texel[channel] = value(row, part));
        texel
    }
}

fn each_lane(wave: &mut Wave, mut visit: impl FnMut(Lane) -> Result<(), Fault>) -> Result<(), Fault> {
    for half in 0..wave.halves {
        for lane in row::each(wave.lanes(register::EXEC, half)) {
            visit(Lane { wave, number: half * LANES + lane })?;
        }
    }
    Ok(())
}

fn descriptor<const N: usize>(wave: &Wave, first: u8) -> [u32; N] {
    std::array::from_fn(|n| wave.word(first + n as u8))
}

impl Machine<'_> {
    #[inline(never)]
    pub(super) fn image(&mut self, access: &ImageAccess, wave: &mut Wave) -> Result<(), Fault> {
        let (generation, is_store) = (self.chip.generation, access.operation == Operation::Store);
        // With no lane active, the registers need hold no descriptor.
        if wave.mask(register::EXEC) == 0 {
            return Ok(());
        }
        let Some(surface) = Surface::new(generation, descriptor(wave, access.resource))? else {
            return each_lane(wave, |mut lane| {
                access.data.places().filter(|_| !is_store).for_each(|(_, row, part)| lane.set(row, part, 0));
                Ok(())
            });
        };
        let (stated, dimension) = (access.dimension, surface.dimension);
        if stated != dimension
            && (generation != Generation::Gfx9 || stated.has_layers() != dimension.has_layers())
        {
            return Err(refusal(format!("the instruction does not suit the T# of a {dimension:?} image")));
        }
        if access.has_sampler() {
            let mut sampler = Sampler::new(generation, descriptor(wave, access.sampler))?;
            sampler.is_unnormalized |= access.is_unnormalized;
            return each_lane(wave, |lane| self.sample(access, &surface, &sampler, lane));
        }
        each_lane(wave, |lane| {
            let mut body = access.address(dimension, |row| lane.word(row)).body.into_iter().map(u64::from);
            let mut next_if = |is_there: bool| if is_there { body.next().unwrap_or(0) } else { 0 };
            let has_slices = dimension.axes() == 3 || dimension.has_layers();
            let at = [true, dimension.axes() > 1, has_slices].map(&mut next_if);
            let level = surface.levels().get(next_if(access.lod == Lod::Given) as usize);
            let address = level.and_then(|level| surface.address(level, at));
            self.move_texel(lane, address, &surface.format, access.data, [is_store, access.coherent])
        })
    }

    fn sample(
        &mut self,
        access: &ImageAccess,
        surface: &Surface,
        sampler: &Sampler,
        mut lane: Lane,
    ) -> Result<(), Fault> {
        let (dimension, format, wave) = (surface.dimension, &surface.format, lane.wave.index);
        let address = access.address(dimension, |row| lane.word(row));
        let float = |is_half| {
            move |word| if is_half { f16::from_bits(word as u16).to_f32() } else { f32::from_bits(word) }
        };
        let sample =
            Sample { surface, sampler, position: address.body.map(float(access.has_half_addresses)) };
        let lod = match access.lod {
            Lod::Zero => 0.0,
            Lod::Given => sample.position[dimension.axes() + usize::from(dimension.has_layers())],
            Lod::Gradients { are_halves } => {
                sample.lod_of(address.gradients.map(|slope| slope.map(float(are_halves))))
            }
        };
        let fetch: &mut Fetch = &mut |address| self.fetch(address, format, wave, access.coherent);
        let texel = match access.operation {
            Operation::Gather => sample.gather(lod, access.gathered, fetch)?,
            _ => sample.filter(lod, fetch)?,
        };
        lane.receive(access.data, format, texel);
        Ok(())
    }

    #[inline(never)]
    pub(super) fn formatted(&mut self, access: &FormattedAccess, wave: &mut Wave) -> Result<(), Fault> {
        if wave.mask(register::EXEC) == 0 {
            return Ok(());
        }
        let format = Format::of_buffer(self.chip.generation, wave.word(access.descriptor + 3))?;
        let buffer = Buffer::new(self.chip.generation, wave, access.descriptor)
            .seen_by(wave.read(access.base) as u32, access.indices != ZEROS);
        each_lane(wave, |lane| {
            let offset = lane.word(access.offsets).wrapping_add_signed(access.offset);
            let address =
                buffer.address(lane.word(access.indices), offset, format.bytes() as u32, lane.number as u32);
            self.move_texel(lane, address, &format, access.data, [access.is_store, access.coherent])
        })
    }

    /// With no address, a load gives zeros before the selectors, and a store is dropped.
    fn move_texel(
        &mut self,
        mut lane: Lane,
        address: Option<u64>,
        format: &Format,
        data: Data,
        [is_store, coherent]: [bool; 2],
    ) -> Result<(), Fault> {
        let wave = lane.wave.index;
        if is_store {
            let stored = format.encode(lane.send(data, format, self.chip.generation))?.to_le_bytes();
            self.counts.bytes_stored += format.bytes() as u64;
            return self.store(
                address.map_or(Place::Nowhere, Place::Global),
                &stored[..format.bytes()],
                wave,
            );
        }
        let stored = address.map_or(Ok(0), |address| self.fetch(address, format, wave, coherent))?;
        lane.receive(data, format, format.select(format.decode(stored)));
        Ok(())
    }

    fn fetch(&mut self, address: u64, format: &Format, wave: usize, coherent: bool) -> Result<u128, Fault> {
        let mut bytes = [0; 16];
        self.counts.bytes_loaded += format.bytes() as u64;
        self.load(Place::Global(address), &mut bytes[..format.bytes()], wave, coherent)?;
        Ok(u128::from_le_bytes(bytes))
    }
}
