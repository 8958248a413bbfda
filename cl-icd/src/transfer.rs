//! The commands that read, write, copy, fill, map and migrate buffers.

use std::ptr::NonNull;

use cl_core::opencl::{HostMemory, Mapping, Placement, Region};
use opencl_sys::*;

use crate::abi::{In, Out};
use crate::buffer::Buffer;
use crate::event::Event;
use crate::handle::{Handle, Object};
use crate::queue::{Events, Queue};
use crate::status::{Result, created, require, status};

/// The largest of OpenCL's types.
const MAX_PATTERN_BYTES: usize = 128;

/// One side of a transfer, as the program states it.
enum Side {
    Offset(usize),
    /// An origin, a row pitch and a slice pitch. A pitch of zero leaves no gap.
    Box(In<[usize; 3]>, usize, usize),
}

impl Side {
    /// Where `region` lies, which must be within `size` bytes.
    fn place(self, region @ [width, rows, _]: Region, size: usize) -> Result<Placement> {
        let place = || match self {
            Self::Offset(offset) => Some(Placement::packed(offset, region)),
            Self::Box(origin, row_pitch, slice_pitch) => {
                let ([x, y, z], row_pitch) = (origin.read()?, if row_pitch == 0 { width } else { row_pitch });
                let least = rows.checked_mul(row_pitch)?;
                let slice_pitch = if slice_pitch == 0 { least } else { slice_pitch };
                let offset =
                    z.checked_mul(slice_pitch)?.checked_add(y.checked_mul(row_pitch)?)?.checked_add(x)?;
                let is_valid =
                    row_pitch >= width && slice_pitch >= least && slice_pitch.is_multiple_of(row_pitch);
                is_valid.then_some(Placement { offset, row_pitch, slice_pitch })
            }
        };
        require(!region.contains(&0), CL_INVALID_VALUE)?;
        place().filter(|place| place.end(region).is_some_and(|end| end <= size)).ok_or(CL_INVALID_VALUE)
    }
}

pub fn buffer_of<'a>(queue: &Queue, buffer: Handle<Buffer>) -> Result<&'a Object<Buffer>> {
    let buffer = buffer.get()?;
    require(buffer.pipe.is_none(), CL_INVALID_MEM_OBJECT)?;
    require(buffer.context == queue.context, CL_INVALID_CONTEXT).map(|()| buffer)
}

/// Like [`buffer_of`], for images too.
fn memory_of<'a>(queue: &Queue, memory: Handle<Buffer>) -> Result<&'a Buffer> {
    let memory = crate::memory::common(memory)?;
    require(memory.pipe.is_none(), CL_INVALID_MEM_OBJECT)?;
    require(memory.context == queue.context, CL_INVALID_CONTEXT).map(|()| memory)
}

fn with_host(
    command_type: cl_command_type,
    queue: Handle<Queue>,
    (buffer, side): (Handle<Buffer>, Side),
    (host, host_side): (Option<NonNull<u8>>, Side),
    region: Option<Region>,
    blocking: cl_bool,
    events: Events,
) -> cl_int {
    status(|| {
        let queue = queue.get()?;
        let (buffer, region) = (buffer_of(queue, buffer)?, region.ok_or(CL_INVALID_VALUE)?);
        let place = side.place(region, buffer.core.size())?;
        let host = HostMemory {
            base: host.ok_or(CL_INVALID_VALUE)?,
            place: host_side.place(region, isize::MAX as usize)?,
        };
        move_box(command_type, queue, (buffer, place), host, region, blocking, events)
    })
}

/// Reads or writes a box that lies within its buffer or image.
pub fn move_box(
    command_type: cl_command_type,
    queue: &Object<Queue>,
    (buffer, place): (&Buffer, Placement),
    host: HostMemory,
    region: Region,
    blocking: cl_bool,
    events: Events,
) -> Result {
    if matches!(command_type, CL_COMMAND_READ_BUFFER | CL_COMMAND_READ_BUFFER_RECT | CL_COMMAND_READ_IMAGE) {
        buffer.check_host_read()?;
        // SAFETY: the program leaves its memory to the command until that is complete.
        queue.command(command_type, events, |waits| unsafe {
            queue.core.read(&buffer.core, place, host, region, blocking != 0, waits)
        })
    } else {
        buffer.check_host_write()?;
        // SAFETY: as above.
        queue.command(command_type, events, |waits| unsafe {
            queue.core.write(&buffer.core, place, host, region, blocking != 0, waits)
        })
    }
}

/// Reads or writes, as `COMMAND` says.
pub extern "C" fn linear<const COMMAND: cl_command_type>(
    queue: Handle<Queue>,
    buffer: Handle<Buffer>,
    blocking: cl_bool,
    offset: usize,
    size: usize,
    host: Option<NonNull<u8>>,
    count: cl_uint,
    list: In<Handle<Event>>,
    out: Out<Handle<Event>>,
) -> cl_int {
    let (buffer, host) = ((buffer, Side::Offset(offset)), (host, Side::Offset(0)));
    with_host(COMMAND, queue, buffer, host, Some([size, 1, 1]), blocking, Events(count, list, out))
}

/// Reads or writes a box, as `COMMAND` says.
pub extern "C" fn rectangular<const COMMAND: cl_command_type>(
    queue: Handle<Queue>,
    buffer: Handle<Buffer>,
    blocking: cl_bool,
    origin: In<[usize; 3]>,
    host_origin: In<[usize; 3]>,
    region: In<Region>,
    row_pitch: usize,
    slice_pitch: usize,
    host_row_pitch: usize,
    host_slice_pitch: usize,
    host: Option<NonNull<u8>>,
    count: cl_uint,
    list: In<Handle<Event>>,
    out: Out<Handle<Event>>,
) -> cl_int {
    let buffer = (buffer, Side::Box(origin, row_pitch, slice_pitch));
    let host = (host, Side::Box(host_origin, host_row_pitch, host_slice_pitch));
    with_host(COMMAND, queue, buffer, host, region.read(), blocking, Events(count, list, out))
}

fn between_buffers(
    command_type: cl_command_type,
    queue: Handle<Queue>,
    (from, from_side): (Handle<Buffer>, Side),
    (to, to_side): (Handle<Buffer>, Side),
    region: Option<Region>,
    events: Events,
) -> cl_int {
    status(|| {
        let queue = queue.get()?;
        let (from, to) = (&buffer_of(queue, from)?.core, &buffer_of(queue, to)?.core);
        let region = region.ok_or(CL_INVALID_VALUE)?;
        let (from_place, to_place) =
            (from_side.place(region, from.size())?, to_side.place(region, to.size())?);
        let shares_pitch =
            from_place.row_pitch == to_place.row_pitch || from_place.slice_pitch == to_place.slice_pitch;
        require(shares_pitch || !std::sync::Arc::ptr_eq(from, to), CL_INVALID_VALUE)?;
        require(!from.overlaps(from_place, to, to_place, region), CL_MEM_COPY_OVERLAP)?;
        queue.command(command_type, events, |waits| {
            queue.core.copy(to, to_place, from, from_place, region, waits)
        })
    })
}

pub extern "C" fn copy(
    queue: Handle<Queue>,
    from: Handle<Buffer>,
    to: Handle<Buffer>,
    from_offset: usize,
    to_offset: usize,
    size: usize,
    count: cl_uint,
    list: In<Handle<Event>>,
    out: Out<Handle<Event>>,
) -> cl_int {
    let (from, to) = ((from, Side::Offset(from_offset)), (to, Side::Offset(to_offset)));
    between_buffers(CL_COMMAND_COPY_BUFFER, queue, from, to, Some([size, 1, 1]), Events(count, list, out))
}

pub extern "C" fn copy_rectangle(
    queue: Handle<Queue>,
    from: Handle<Buffer>,
    to: Handle<Buffer>,
    from_origin: In<[usize; 3]>,
    to_origin: In<[usize; 3]>,
    region: In<Region>,
    from_row_pitch: usize,
    from_slice_pitch: usize,
    to_row_pitch: usize,
    to_slice_pitch: usize,
    count: cl_uint,
    list: In<Handle<Event>>,
    out: Out<Handle<Event>>,
) -> cl_int {
    let from = (from, Side::Box(from_origin, from_row_pitch, from_slice_pitch));
    let to = (to, Side::Box(to_origin, to_row_pitch, to_slice_pitch));
    between_buffers(CL_COMMAND_COPY_BUFFER_RECT, queue, from, to, region.read(), Events(count, list, out))
}

/// The pattern of a fill, of which `start` and `size` must be multiples.
pub fn check_pattern<'a>(pattern: In<u8>, period: usize, start: usize, size: usize) -> Result<&'a [u8]> {
    let is_whole =
        period.is_power_of_two() && period <= MAX_PATTERN_BYTES && (start | size).is_multiple_of(period);
    require(is_whole, CL_INVALID_VALUE)?;
    pattern.slice(period).ok_or(CL_INVALID_VALUE)
}

/// Whether a map with these flags lets the host write, unless there are none.
pub fn is_map_for_writing(flags: cl_map_flags) -> Result<Option<bool>> {
    let is_valid = flags == CL_MAP_WRITE_INVALIDATE_REGION || flags & !(CL_MAP_READ | CL_MAP_WRITE) == 0;
    require(is_valid, CL_INVALID_VALUE).map(|()| (flags != 0).then_some(flags != CL_MAP_READ))
}

pub fn check_migration(flags: cl_mem_migration_flags) -> Result {
    require(
        flags & !(CL_MIGRATE_MEM_OBJECT_HOST | CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED) == 0,
        CL_INVALID_VALUE,
    )
}

pub extern "C" fn fill(
    queue: Handle<Queue>,
    buffer: Handle<Buffer>,
    pattern: In<u8>,
    period: usize,
    offset: usize,
    size: usize,
    count: cl_uint,
    list: In<Handle<Event>>,
    out: Out<Handle<Event>>,
) -> cl_int {
    status(|| {
        let queue = queue.get()?;
        let buffer = &buffer_of(queue, buffer)?.core;
        let pattern = check_pattern(pattern, period, offset, size)?;
        let end = offset.checked_add(size).filter(|&end| end <= buffer.size()).ok_or(CL_INVALID_VALUE)?;
        queue.command(CL_COMMAND_FILL_BUFFER, Events(count, list, out), |waits| {
            queue.core.fill(buffer, offset..end, pattern, waits)
        })
    })
}

/// Whether a map with these flags may write, and whether it discards what was there.
pub fn map_access(buffer: &Buffer, flags: cl_map_flags) -> Result<(bool, bool)> {
    let discards = flags == CL_MAP_WRITE_INVALIDATE_REGION;
    // No flag at all is taken as all that the buffer allows.
    let is_write = is_map_for_writing(flags)?.unwrap_or(buffer.check_host_write().is_ok());
    if flags & CL_MAP_READ != 0 || !is_write {
        buffer.check_host_read()?;
    }
    if is_write {
        buffer.check_host_write()?;
    }
    Ok((is_write, discards))
}

pub extern "C" fn map(
    queue: Handle<Queue>,
    buffer: Handle<Buffer>,
    blocking: cl_bool,
    flags: cl_map_flags,
    offset: usize,
    size: usize,
    count: cl_uint,
    list: In<Handle<Event>>,
    out: Out<Handle<Event>>,
    code: Out<cl_int>,
) -> Option<NonNull<u8>> {
    created(code, || {
        let queue = queue.get()?;
        let buffer = buffer_of(queue, buffer)?;
        let (range, (is_write, discards)) = (buffer.range(offset, size)?, map_access(buffer, flags)?);
        let mapping = Mapping { range, is_write };
        let mut pointer = None;
        queue.command(CL_COMMAND_MAP_BUFFER, Events(count, list, out), |waits| {
            // SAFETY: OpenCL has the program keep its maps apart, and leave them alone while their commands run.
            let (start, event) =
                unsafe { queue.core.map(&buffer.core, mapping, discards, blocking != 0, waits) }?;
            pointer = Some(start);
            Ok(event)
        })?;
        Ok(pointer)
    })
}

pub extern "C" fn unmap(
    queue: Handle<Queue>,
    buffer: Handle<Buffer>,
    pointer: *const u8,
    count: cl_uint,
    list: In<Handle<Event>>,
    out: Out<Handle<Event>>,
) -> cl_int {
    status(|| {
        let queue = queue.get()?;
        let (image, buffer) = (crate::memory::as_image(buffer), &memory_of(queue, buffer)?.core);
        // SAFETY: OpenCL has the program keep its maps apart, and leave them alone while their commands run.
        queue.command(CL_COMMAND_UNMAP_MEM_OBJECT, Events(count, list, out), |waits| unsafe {
            match image {
                Some(image) => queue.core.unmap_image(&image.core, pointer, waits),
                None => queue.core.unmap(buffer, pointer, waits),
            }
        })
    })
}

pub extern "C" fn migrate(
    queue: Handle<Queue>,
    buffer_count: cl_uint,
    buffers: In<Handle<Buffer>>,
    flags: cl_mem_migration_flags,
    count: cl_uint,
    list: In<Handle<Event>>,
    out: Out<Handle<Event>>,
) -> cl_int {
    status(|| {
        let queue = queue.get()?;
        let buffers = buffers.list(buffer_count).filter(|_| buffer_count > 0).ok_or(CL_INVALID_VALUE)?;
        let buffers =
            buffers.iter().map(|&buffer| Ok(&*memory_of(queue, buffer)?.core)).collect::<Result<Vec<_>>>()?;
        check_migration(flags)?;
        // The host holds no copy, and undefined contents need no move.
        let moved = if flags == 0 { &buffers[..] } else { &[] };
        queue.command(CL_COMMAND_MIGRATE_MEM_OBJECTS, Events(count, list, out), |waits| {
            queue.core.migrate(moved, waits)
        })
    })
}
