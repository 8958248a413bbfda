//! The calls that take any `cl_mem`. Images are a kind of their own, so that calls for buffers refuse them for free.

use opencl_sys::*;

use crate::abi::{Answer, Out, UserData};
use crate::buffer::Buffer;
use crate::handle::{self, Handle, Object};
use crate::image::Image;
use crate::image_format::SHAPES;
use crate::status::{Result, status};

pub fn as_image<'a>(memory: Handle<Buffer>) -> Option<&'a Object<Image>> {
    memory.cast().get().ok()
}

/// A buffer, or what an image has in common with one.
pub fn common<'a>(memory: Handle<Buffer>) -> Result<&'a Buffer> {
    as_image(memory).map_or_else(|| Ok(&**memory.get()?), |image| Ok(&image.memory))
}

pub extern "C" fn retain(memory: Handle<Buffer>) -> cl_int {
    as_image(memory).map_or_else(|| handle::retain(memory), |image| handle::retain(image.handle()))
}

pub extern "C" fn release(memory: Handle<Buffer>) -> cl_int {
    if as_image(memory).is_some() { handle::release::<Image>(memory.cast()) } else { handle::release(memory) }
}

fn of_image(image: &Object<Image>, name: cl_mem_info) -> Option<Answer> {
    Some(match name {
        CL_MEM_TYPE => Answer::uint(SHAPES.of(image.spec().shape)),
        CL_MEM_SIZE => Answer::size(image.size()),
        CL_MEM_MAP_COUNT => Answer::uint(image.core.map_count() as u32),
        CL_MEM_REFERENCE_COUNT => image.reference_count(),
        CL_MEM_ASSOCIATED_MEMOBJECT => image.viewed.as_ref()?.handle().answer(),
        CL_MEM_OFFSET => Answer::size(0),
        _ => return None,
    })
}

pub extern "C" fn info(
    memory: Handle<Buffer>,
    name: cl_mem_info,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    status(|| {
        match as_image(memory).and_then(|image| of_image(image, name)) {
            Some(answer) => answer,
            None if name == CL_MEM_REFERENCE_COUNT => memory.get()?.reference_count(),
            None => common(memory)?.answer(name)?,
        }
        .send(room, value, size)
    })
}

pub extern "C" fn on_destruction(
    handle: Handle<Buffer>,
    callback: Option<extern "C" fn(Handle<Buffer>, UserData)>,
    data: UserData,
) -> cl_int {
    status(|| {
        let (memory, callback) = (common(handle)?, callback.ok_or(CL_INVALID_VALUE)?);
        memory.core.on_drop(Box::new(move || callback(handle, data)));
        Ok(())
    })
}
