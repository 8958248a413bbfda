//! OpenCL's names for image formats and types, and `clGetSupportedImageFormats`.

use cl_core::{ChannelOrder, ChannelType, Format, Shape};
use opencl_sys::*;

use crate::abi::Out;
use crate::buffer::check_flags;
use crate::context::Context;
use crate::handle::Handle;
use crate::status::{Result, require, status};

/// Pairs of OpenCL's name for something, and ours.
pub struct Names<T: 'static>(pub &'static [(cl_uint, T)]);

impl<T: Copy + PartialEq> Names<T> {
    pub fn get(&self, name: cl_uint) -> Option<T> {
        self.0.iter().find(|pair| pair.0 == name).map(|pair| pair.1)
    }

    pub fn of(&self, value: T) -> cl_uint {
        self.0.iter().find(|pair| pair.1 == value).expect("OpenCL made it, and so has a name for it").0
    }
}

pub const SHAPES: Names<Shape> = Names(&[
    (CL_MEM_OBJECT_IMAGE1D, Shape::D1),
    (CL_MEM_OBJECT_IMAGE1D_ARRAY, Shape::D1Array),
    (CL_MEM_OBJECT_IMAGE1D_BUFFER, Shape::Buffer),
    (CL_MEM_OBJECT_IMAGE2D, Shape::D2),
    (CL_MEM_OBJECT_IMAGE2D_ARRAY, Shape::D2Array),
    (CL_MEM_OBJECT_IMAGE3D, Shape::D3),
]);

const ORDERS: Names<ChannelOrder> = Names(&[
    (CL_R, ChannelOrder::R),
    (CL_A, ChannelOrder::A),
    (CL_RG, ChannelOrder::Rg),
    (CL_RA, ChannelOrder::Ra),
    (CL_RGB, ChannelOrder::Rgb),
    (CL_RGBA, ChannelOrder::Rgba),
    (CL_BGRA, ChannelOrder::Bgra),
    (CL_ARGB, ChannelOrder::Argb),
    (CL_ABGR, ChannelOrder::Abgr),
    (CL_sRGBA, ChannelOrder::Srgba),
    (CL_sBGRA, ChannelOrder::Sbgra),
    (CL_INTENSITY, ChannelOrder::Intensity),
    (CL_LUMINANCE, ChannelOrder::Luminance),
    (CL_DEPTH, ChannelOrder::Depth),
]);

const TYPES: Names<ChannelType> = Names(&[
    (CL_SNORM_INT8, ChannelType::Snorm8),
    (CL_SNORM_INT16, ChannelType::Snorm16),
    (CL_UNORM_INT8, ChannelType::Unorm8),
    (CL_UNORM_INT16, ChannelType::Unorm16),
    (CL_UNORM_SHORT_555, ChannelType::Unorm555),
    (CL_UNORM_SHORT_565, ChannelType::Unorm565),
    (CL_UNORM_INT_101010, ChannelType::Unorm101010),
    (CL_UNORM_INT_101010_2, ChannelType::Unorm1010102),
    (CL_SIGNED_INT8, ChannelType::Signed8),
    (CL_SIGNED_INT16, ChannelType::Signed16),
    (CL_SIGNED_INT32, ChannelType::Signed32),
    (CL_UNSIGNED_INT8, ChannelType::Unsigned8),
    (CL_UNSIGNED_INT16, ChannelType::Unsigned16),
    (CL_UNSIGNED_INT32, ChannelType::Unsigned32),
    (CL_HALF_FLOAT, ChannelType::Half),
    (CL_FLOAT, ChannelType::Float),
]);

/// The format, if the hardware has its parts. What OpenCL does not define is told from what is only missing.
pub fn format_of(named: cl_image_format) -> Result<Format> {
    let (order, channel_type) = (named.image_channel_order, named.image_channel_data_type);
    let is_packed = (CL_UNORM_SHORT_565..=CL_UNORM_INT_101010).contains(&channel_type);
    let is_defined = (CL_R..=CL_ABGR).contains(&order)
        && (CL_SNORM_INT8..=CL_UNORM_INT_101010_2).contains(&channel_type)
        && (!is_packed || [CL_RGB, CL_RGBx].contains(&order))
        && (channel_type != CL_UNORM_INT_101010_2 || order == CL_RGBA);
    require(is_defined, CL_INVALID_IMAGE_FORMAT_DESCRIPTOR)?;
    let parts = ORDERS.get(order).zip(TYPES.get(channel_type)).ok_or(CL_IMAGE_FORMAT_NOT_SUPPORTED)?;
    Ok(Format::new(parts.0, parts.1))
}

pub fn name_of(format: Format) -> cl_image_format {
    cl_image_format {
        image_channel_order: ORDERS.of(format.order),
        image_channel_data_type: TYPES.of(format.channel_type),
    }
}

/// Whether kernels can use the format as `flags` allow.
pub fn suits(format: Format, flags: cl_mem_flags) -> bool {
    format.is_writable() || flags & (CL_MEM_READ_ONLY | CL_MEM_KERNEL_READ_AND_WRITE) == CL_MEM_READ_ONLY
}

pub extern "C" fn supported(
    context: Handle<Context>,
    flags: cl_mem_flags,
    image_type: cl_mem_object_type,
    room: cl_uint,
    formats: Out<cl_image_format>,
    count: Out<cl_uint>,
) -> cl_int {
    status(|| {
        let has_images = context.get()?.core.image_chip().is_some();
        check_flags(flags & !CL_MEM_KERNEL_READ_AND_WRITE)?;
        let shape = SHAPES.get(image_type).ok_or(CL_INVALID_VALUE)?;
        require(formats.is_null() || room > 0, CL_INVALID_VALUE)?;
        let all = || Format::all().filter(|&format| has_images && format.fits(shape) && suits(format, flags));
        formats.set_all(all().take(room as usize).map(name_of));
        count.set(all().count() as u32);
        Ok(())
    })
}
