//! The commands that read, write, copy, fill and map images.

use std::ptr::NonNull;

use cl_core::opencl::{HostMemory, Memory, Placement, Region};
use cl_core::{Area, Pitches, Shape};
use opencl_sys::*;

use crate::abi::{In, Out};
use crate::buffer::Buffer;
use crate::event::Event;
use crate::handle::{Handle, Object};
use crate::image::Image;
use crate::queue::{Events, Queue};
use crate::status::{Result, created, require, status};
use crate::transfer::{buffer_of, map_access, move_box};

/// A part of an image, as a command names it.
struct Part<'a> {
    image: &'a Image,
    area: Area,
    place: Placement,
    region: Region,
}

impl Part<'_> {
    fn new(queue: &Queue, image: Handle<Image>, origin: In<usize>, region: In<[usize; 3]>) -> Result<Self> {
        require(queue.context.devices[queue.device].core.gpu.chip().has_images, CL_INVALID_OPERATION)?;
        let image = image.get()?;
        require(image.memory.context == queue.context, CL_INVALID_CONTEXT)?;
        let spec = image.spec();
        let coordinates = spec.shape.largest().iter().filter(|&&most| most > 1).count();
        // A mip level follows the coordinates, even where that makes four.
        let stated =
            origin.slice(if spec.levels > 1 { coordinates.max(2) + 1 } else { 3 }).ok_or(CL_INVALID_VALUE)?;
        let (mut origin, mut size) = ([0; 4], region.read().ok_or(CL_INVALID_VALUE)?);
        origin[..stated.len()].copy_from_slice(stated);
        let level = if spec.levels > 1 { std::mem::take(&mut origin[coordinates]) } else { 0 };
        require(level < spec.levels, CL_INVALID_MIP_LEVEL)?;
        if spec.shape == Shape::D1Array {
            origin.swap(1, 2);
            size.swap(1, 2);
        }
        let area = Area { level, origin: [origin[0], origin[1], origin[2]], size };
        let (place, region) = area.within(image.core.layout()).or(Err(CL_INVALID_VALUE))?;
        Ok(Self { image, area, place, region })
    }

    fn side(&self) -> (&Memory, Placement) {
        (&self.image.memory.core, self.place)
    }
}

/// Reads or writes, as `COMMAND` says.
pub extern "C" fn with_host<const COMMAND: cl_command_type>(
    queue: Handle<Queue>,
    image: Handle<Image>,
    blocking: cl_bool,
    origin: In<usize>,
    region: In<[usize; 3]>,
    row: usize,
    slice: usize,
    host: Option<NonNull<u8>>,
    count: cl_uint,
    list: In<Handle<Event>>,
    out: Out<Handle<Event>>,
) -> cl_int {
    status(|| {
        let queue = queue.get()?;
        let Part { image, place, region, .. } = Part::new(queue, image, origin, region)?;
        let pitches = Pitches { row, slice: if image.has_slices() { slice } else { 0 } };
        let host_place = pitches.place(region, isize::MAX as usize).or(Err(CL_INVALID_VALUE))?;
        let host = HostMemory { base: host.ok_or(CL_INVALID_VALUE)?, place: host_place };
        move_box(COMMAND, queue, (&image.memory, place), host, region, blocking, Events(count, list, out))
    })
}

fn copy_box(
    command_type: cl_command_type,
    queue: &Object<Queue>,
    [(from, from_place), (to, to_place)]: [(&Memory, Placement); 2],
    region: Region,
    events: Events,
) -> Result {
    require(!from.overlaps(from_place, to, to_place, region), CL_MEM_COPY_OVERLAP)?;
    queue
        .command(command_type, events, |waits| queue.core.copy(to, to_place, from, from_place, region, waits))
}

pub extern "C" fn copy(
    queue: Handle<Queue>,
    from: Handle<Image>,
    to: Handle<Image>,
    from_origin: In<usize>,
    to_origin: In<usize>,
    region: In<[usize; 3]>,
    count: cl_uint,
    list: In<Handle<Event>>,
    out: Out<Handle<Event>>,
) -> cl_int {
    status(|| {
        let queue = queue.get()?;
        require(from.get()?.spec().format == to.get()?.spec().format, CL_IMAGE_FORMAT_MISMATCH)?;
        let (from, to) =
            (Part::new(queue, from, from_origin, region)?, Part::new(queue, to, to_origin, region)?);
        // The program's rows are the slices of a 1D array, and may be the other image's rows.
        let as_stated = |part: &Part| match part.image.spec().shape {
            Shape::D1Array => Placement { row_pitch: part.place.slice_pitch, ..part.place },
            _ => part.place,
        };
        let [_, rows, slices] = region.read().ok_or(CL_INVALID_VALUE)?;
        let sides = [&from, &to].map(|part| (part.side().0, as_stated(part)));
        copy_box(
            CL_COMMAND_COPY_IMAGE,
            queue,
            sides,
            [from.region[0], rows, slices],
            Events(count, list, out),
        )
    })
}

fn with_buffer(
    command_type: cl_command_type,
    queue: Handle<Queue>,
    (image, origin, region): (Handle<Image>, In<usize>, In<[usize; 3]>),
    (buffer, offset): (Handle<Buffer>, usize),
    events: Events,
) -> cl_int {
    status(|| {
        let queue = queue.get()?;
        let (buffer, part) = (buffer_of(queue, buffer)?, Part::new(queue, image, origin, region)?);
        require(part.image.memory.parent.as_deref() != Some(buffer), CL_INVALID_MEM_OBJECT)?;
        buffer.range(offset, part.region.iter().product())?;
        let mut sides = [part.side(), (&*buffer.core, Placement::packed(offset, part.region))];
        if command_type == CL_COMMAND_COPY_BUFFER_TO_IMAGE {
            sides.reverse();
        }
        copy_box(command_type, queue, sides, part.region, events)
    })
}

pub extern "C" fn copy_to_buffer(
    queue: Handle<Queue>,
    from: Handle<Image>,
    to: Handle<Buffer>,
    origin: In<usize>,
    region: In<[usize; 3]>,
    offset: usize,
    count: cl_uint,
    list: In<Handle<Event>>,
    out: Out<Handle<Event>>,
) -> cl_int {
    let events = Events(count, list, out);
    with_buffer(CL_COMMAND_COPY_IMAGE_TO_BUFFER, queue, (from, origin, region), (to, offset), events)
}

pub extern "C" fn copy_from_buffer(
    queue: Handle<Queue>,
    from: Handle<Buffer>,
    to: Handle<Image>,
    offset: usize,
    origin: In<usize>,
    region: In<[usize; 3]>,
    count: cl_uint,
    list: In<Handle<Event>>,
    out: Out<Handle<Event>>,
) -> cl_int {
    let events = Events(count, list, out);
    with_buffer(CL_COMMAND_COPY_BUFFER_TO_IMAGE, queue, (to, origin, region), (from, offset), events)
}

pub extern "C" fn fill(
    queue: Handle<Queue>,
    image: Handle<Image>,
    color: In<u32>,
    origin: In<usize>,
    region: In<[usize; 3]>,
    count: cl_uint,
    list: In<Handle<Event>>,
    out: Out<Handle<Event>>,
) -> cl_int {
    status(|| {
        let queue = queue.get()?;
        let Part { image, area, .. } = Part::new(queue, image, origin, region)?;
        let format = image.spec().format;
        // A depth is a single float.
        let words = match format.order {
            cl_core::ChannelOrder::Depth => color.read().map(|depth| [depth; 4]),
            _ => color.cast().read(),
        };
        let color = format.color_of(words.ok_or(CL_INVALID_VALUE)?);
        queue.command(CL_COMMAND_FILL_IMAGE, Events(count, list, out), |waits| {
            queue.core.fill_image(&image.core, area, color, waits)
        })
    })
}

pub extern "C" fn map(
    queue: Handle<Queue>,
    image: Handle<Image>,
    blocking: cl_bool,
    flags: cl_map_flags,
    origin: In<usize>,
    region: In<[usize; 3]>,
    row_pitch: Out<usize>,
    slice_pitch: Out<usize>,
    count: cl_uint,
    list: In<Handle<Event>>,
    out: Out<Handle<Event>>,
    code: Out<cl_int>,
) -> Option<NonNull<u8>> {
    created(code, || {
        let queue = queue.get()?;
        let Part { image, area, .. } = Part::new(queue, image, origin, region)?;
        require(!(row_pitch.is_null() || image.has_slices() && slice_pitch.is_null()), CL_INVALID_VALUE)?;
        let (is_write, discards) = map_access(&image.memory, flags)?;
        let mut pointer = None;
        queue.command(CL_COMMAND_MAP_IMAGE, Events(count, list, out), |waits| {
            // SAFETY: OpenCL has the program keep its maps apart, and leave them alone while their commands run.
            let (shown, event) = unsafe {
                queue.core.map_image(&image.core, area, [is_write, discards, blocking != 0], waits)
            }?;
            row_pitch.set(shown.place.row_pitch);
            slice_pitch.set(if image.has_slices() { shown.place.slice_pitch } else { 0 });
            pointer = Some(shown.base);
            Ok(event)
        })?;
        Ok(pointer)
    })
}
