//! Images: making them and asking about them. `image_transfer.rs` has their commands.

use std::ptr::NonNull;
use std::sync::Arc;

use cl_core::opencl::{self, HostMemory};
use cl_core::{ChannelOrder, Format, ImageError, ImageSpec, Pitches, Shape};
use ockl::image::{BASE_ALIGNMENT, Layout, ROW_ALIGNMENT};
use opencl_sys::*;

use crate::abi::{Answer, In, Out};
use crate::buffer::{Buffer, check_flags, check_host_pointer, inherit};
use crate::context::Context;
use crate::device_info::max_allocation;
use crate::handle::{Handle, Held, Kind, Object};
use crate::image_format::{SHAPES, format_of, name_of, suits};
use crate::status::{Result, created, require, status};

/// The one extension for images that adds nothing to the language.
pub const FROM_BUFFER: ockl::Capability =
    ockl::Capability { name: "cl_khr_image2d_from_buffer", version: [1, 0, 0] };

/// OpenCL counts these in texels, which may be single bytes.
pub const PITCH_ALIGNMENT: usize = ROW_ALIGNMENT;
pub const BASE_ADDRESS_ALIGNMENT: usize = BASE_ALIGNMENT;

pub struct Image {
    pub core: Arc<opencl::Image>,
    /// What it has in common with buffers.
    pub memory: Buffer,
    /// The image whose texels it shares.
    pub viewed: Option<Held<Image>>,
    /// As the program stated them, with the gaps filled in.
    pitches: Pitches,
    stated_levels: cl_uint,
}

impl Kind for Image {
    const INVALID: cl_int = CL_INVALID_MEM_OBJECT;
    const TAG: cl_int = CL_INVALID_IMAGE_DESCRIPTOR;
}

impl Image {
    pub fn spec(&self) -> &ImageSpec {
        self.core.layout().spec()
    }

    pub fn has_slices(&self) -> bool {
        self.spec().shape.largest()[2] > 1
    }

    /// Whether it has the shape that a kernel takes. The texture unit would misread another.
    pub fn suits(&self, parameter: &codeobj::Argument) -> bool {
        let shape = match parameter.type_name.as_deref().unwrap_or_default() {
            "image1d_t" => Shape::D1,
            "image1d_array_t" => Shape::D1Array,
            "image1d_buffer_t" => Shape::Buffer,
            "image2d_t" | "image2d_depth_t" => Shape::D2,
            "image2d_array_t" | "image2d_array_depth_t" => Shape::D2Array,
            "image3d_t" => Shape::D3,
            // A typedef hides it.
            _ => return true,
        };
        self.spec().shape == shape
    }

    /// Its size as the program sees it.
    pub fn size(&self) -> usize {
        self.pitches.slice * self.spec().size[2]
    }
}

fn spec_of(format: Format, description: &cl_image_desc) -> Result<ImageSpec> {
    let cl_image_desc { image_width: width, image_height: height, image_array_size: layers, .. } =
        *description;
    let shape = SHAPES.get(description.image_type).ok_or(CL_INVALID_IMAGE_DESCRIPTOR)?;
    let size = match shape {
        Shape::D1Array => [width, 1, layers],
        Shape::D2 => [width, height, 1],
        Shape::D2Array => [width, height, layers],
        Shape::D3 => [width, height, description.image_depth],
        _ => [width, 1, 1],
    };
    require(description.num_samples == 0, CL_INVALID_IMAGE_DESCRIPTOR)?;
    Ok(ImageSpec { shape, format, size, levels: description.num_mip_levels.max(1) as usize })
}

/// The pitches of the program's memory or buffer, for a size that is within the limits.
fn pitches_of(spec: &ImageSpec, description: &cl_image_desc, may_state: bool) -> Option<Pitches> {
    let (stated_row, has_slices) = (description.image_row_pitch, spec.shape.largest()[2] > 1);
    let stated =
        Pitches { row: stated_row, slice: if has_slices { description.image_slice_pitch } else { 0 } };
    let [width, rows, slices] = spec.size;
    let place = stated.place([width * spec.format.bytes(), rows, slices], isize::MAX as usize).ok()?;
    let is_valid = (may_state || stated == Pitches::default())
        && place.row_pitch.is_multiple_of(spec.format.bytes())
        && place.slice_pitch.is_multiple_of(place.row_pitch)
        && place.slice_pitch.checked_mul(slices).is_some();
    is_valid.then_some(Pitches { row: place.row_pitch, slice: place.slice_pitch })
}

/// What a call asks for, once its own arguments are seen to be valid.
struct Request<'a> {
    context: &'a Object<Context>,
    flags: cl_mem_flags,
    layout: Layout,
    pitches: Pitches,
}

impl Request<'_> {
    /// The image that `make` gives for whether kernels only read it. It has no parent and no host memory.
    fn image(&self, make: impl FnOnce(bool) -> cl_core::Result<Arc<opencl::Image>>) -> Result<Image> {
        require(suits(self.layout.spec().format, self.flags), CL_IMAGE_FORMAT_NOT_SUPPORTED)?;
        let core = make(self.flags & CL_MEM_READ_ONLY != 0).map_err(|error| self.context.report(error))?;
        let memory = Buffer::plain(core.memory().clone(), self.context, self.flags);
        Ok(Image { core, memory, viewed: None, pitches: self.pitches, stated_levels: 0 })
    }

    fn alone(self, host: Option<NonNull<u8>>) -> Result<Image> {
        let spec = self.layout.spec();
        require(
            spec.shape != Shape::Buffer && (host.is_none() || spec.levels == 1),
            CL_INVALID_IMAGE_DESCRIPTOR,
        )?;
        let texel_bytes = spec.size.iter().product::<usize>() * spec.format.bytes();
        // Only the padding of rows may go beyond the limit.
        let fits = self.context.devices.iter().any(|device| texel_bytes <= max_allocation(device));
        require(fits, CL_MEM_OBJECT_ALLOCATION_FAILURE)?;
        let place =
            opencl::Placement { offset: 0, row_pitch: self.pitches.row, slice_pitch: self.pitches.slice };
        let (contents, is_used) =
            (host.map(|base| HostMemory { base, place }), self.flags & CL_MEM_USE_HOST_PTR != 0);
        // SAFETY: the program's memory holds the image, and with CL_MEM_USE_HOST_PTR stays until the destructors.
        let mut image = self.image(|is_read_only| unsafe {
            opencl::Image::new(&self.context.core, self.layout, is_read_only, contents, is_used)
        })?;
        image.memory.host_address = host.filter(|_| is_used).map_or(0, |start| start.addr().get());
        Ok(image)
    }

    fn over(mut self, buffer: &Object<Buffer>, chip: &gfx_chip::Chip) -> Result<Image> {
        let (spec, offset) = (*self.layout.spec(), buffer.core.offset());
        let is_flat = matches!(spec.shape, Shape::Buffer | Shape::D2) && spec.levels == 1;
        require(is_flat, CL_INVALID_IMAGE_DESCRIPTOR)?;
        if spec.shape == Shape::D2 {
            require(ockl::image::has_free_pitch(chip), CL_INVALID_OPERATION)?;
            let is_aligned = self.pitches.row.is_multiple_of(PITCH_ALIGNMENT * spec.format.bytes())
                && offset.is_multiple_of(BASE_ADDRESS_ALIGNMENT);
            require(is_aligned, CL_INVALID_IMAGE_FORMAT_DESCRIPTOR)?;
            self.layout = Layout::with_pitch(chip, spec, self.pitches.row).or(Err(CL_INVALID_IMAGE_SIZE))?;
        }
        require(self.layout.bytes() <= buffer.core.size(), CL_INVALID_IMAGE_SIZE)?;
        let mut image =
            self.image(|is_read_only| opencl::Image::over(&buffer.core, self.layout, is_read_only))?;
        (image.memory.host_address, image.memory.parent) = (buffer.host_address, Some(buffer.hold()));
        Ok(image)
    }

    fn viewing(mut self, other: &Object<Image>, chip: &gfx_chip::Chip) -> Result<Image> {
        let (spec, theirs) = (*self.layout.spec(), other.spec());
        let linear = |format: Format| match format.order {
            ChannelOrder::Srgba => Format { order: ChannelOrder::Rgba, ..format },
            ChannelOrder::Sbgra => Format { order: ChannelOrder::Bgra, ..format },
            ChannelOrder::Depth => Format { order: ChannelOrder::R, ..format },
            _ => format,
        };
        let is_alike = spec.shape == Shape::D2 && ImageSpec { format: theirs.format, ..spec } == *theirs;
        require(
            is_alike && linear(spec.format) == linear(theirs.format),
            CL_INVALID_IMAGE_FORMAT_DESCRIPTOR,
        )?;
        let row_pitch = other.core.layout().level(0).row_pitch;
        self.layout = Layout::with_pitch(chip, spec, row_pitch).or(Err(CL_INVALID_IMAGE_DESCRIPTOR))?;
        self.pitches = other.pitches;
        let mut image = self.image(|is_read_only| other.core.view(self.layout, is_read_only))?;
        (image.memory.host_address, image.viewed) = (other.memory.host_address, Some(other.hold()));
        Ok(image)
    }
}

/// `bad_description` is the error for a bad size or pitch, which OpenCL 1.2 changed.
fn new(
    (context, properties, flags): (Handle<Context>, &[cl_mem_properties], cl_mem_flags),
    format: In<cl_image_format>,
    description: Option<cl_image_desc>,
    host: Option<NonNull<u8>>,
    bad_description: cl_int,
) -> Result<Handle<Image>> {
    let context = context.get()?;
    let chip = context.core.image_chip().ok_or(CL_INVALID_OPERATION)?;
    require(properties.len() <= 1, CL_INVALID_PROPERTY)?;
    check_flags(flags)?;
    let format = format_of(format.read().ok_or(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR)?)?;
    let description = description.ok_or(CL_INVALID_IMAGE_DESCRIPTOR)?;
    let (spec, parent) = (spec_of(format, &description)?, Handle::<Buffer>::of(description.buffer));
    let layout = Layout::new(chip, spec).map_err(|error| match error {
        ImageError::Size { given: 0, .. } | ImageError::Levels { .. } => bad_description,
        other => context.report(other.into()),
    })?;
    let pitches =
        pitches_of(&spec, &description, host.is_some() || !parent.is_null()).ok_or(bad_description)?;
    let mut request = Request { context, flags, layout, pitches };
    let mut image = if parent.is_null() {
        check_host_pointer(flags, host)?;
        request.alone(host)?
    } else {
        let memory = crate::memory::common(parent).or(Err(CL_INVALID_IMAGE_DESCRIPTOR))?;
        require(*memory.context == *context && memory.pipe.is_none(), CL_INVALID_IMAGE_DESCRIPTOR)?;
        request.flags = inherit(memory.flags, flags)?;
        require(host.is_none(), CL_INVALID_HOST_PTR)?;
        match parent.cast().get() {
            Ok(other) => request.viewing(other, chip)?,
            Err(_) => request.over(parent.get()?, chip)?,
        }
    };
    (image.memory.properties, image.stated_levels) = (properties.into(), description.num_mip_levels);
    Ok(Handle::new(image))
}

pub extern "C" fn create_with_properties(
    context: Handle<Context>,
    properties: In<cl_mem_properties>,
    flags: cl_mem_flags,
    format: In<cl_image_format>,
    description: In<cl_image_desc>,
    host: Option<NonNull<u8>>,
    code: Out<cl_int>,
) -> Handle<Image> {
    let memory = (context, properties.terminated(2), flags);
    created(code, || new(memory, format, description.read(), host, CL_INVALID_IMAGE_DESCRIPTOR))
}

pub extern "C" fn create(
    context: Handle<Context>,
    flags: cl_mem_flags,
    format: In<cl_image_format>,
    description: In<cl_image_desc>,
    host: Option<NonNull<u8>>,
    code: Out<cl_int>,
) -> Handle<Image> {
    created(code, || {
        new((context, &[], flags), format, description.read(), host, CL_INVALID_IMAGE_DESCRIPTOR)
    })
}

fn describe(image_type: cl_mem_object_type, size: [usize; 3], pitches: [usize; 2]) -> Option<cl_image_desc> {
    Some(cl_image_desc {
        image_type,
        image_width: size[0],
        image_height: size[1],
        image_depth: size[2],
        image_array_size: 0,
        image_row_pitch: pitches[0],
        image_slice_pitch: pitches[1],
        num_mip_levels: 0,
        num_samples: 0,
        buffer: std::ptr::null_mut(),
    })
}

pub extern "C" fn create_2d(
    context: Handle<Context>,
    flags: cl_mem_flags,
    format: In<cl_image_format>,
    width: usize,
    height: usize,
    row_pitch: usize,
    host: Option<NonNull<u8>>,
    code: Out<cl_int>,
) -> Handle<Image> {
    let description = describe(CL_MEM_OBJECT_IMAGE2D, [width, height, 1], [row_pitch, 0]);
    created(code, || new((context, &[], flags), format, description, host, CL_INVALID_IMAGE_SIZE))
}

pub extern "C" fn create_3d(
    context: Handle<Context>,
    flags: cl_mem_flags,
    format: In<cl_image_format>,
    width: usize,
    height: usize,
    depth: usize,
    row_pitch: usize,
    slice_pitch: usize,
    host: Option<NonNull<u8>>,
    code: Out<cl_int>,
) -> Handle<Image> {
    // This call wants at least two slices.
    let size = [width, height, if depth > 1 { depth } else { 0 }];
    let description = describe(CL_MEM_OBJECT_IMAGE3D, size, [row_pitch, slice_pitch]);
    created(code, || new((context, &[], flags), format, description, host, CL_INVALID_IMAGE_SIZE))
}

pub extern "C" fn info(
    image: Handle<Image>,
    name: cl_image_info,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    status(|| {
        let image = image.get()?;
        let ImageSpec { shape, format, size: [width, height, slices], .. } = *image.spec();
        let only_if = |has_it: bool, size: usize| Answer::size(if has_it { size } else { 0 });
        match name {
            CL_IMAGE_FORMAT => {
                let named = name_of(format);
                Answer::of(&[named.image_channel_order, named.image_channel_data_type])
            }
            CL_IMAGE_ELEMENT_SIZE => Answer::size(format.bytes()),
            CL_IMAGE_ROW_PITCH => Answer::size(image.pitches.row),
            CL_IMAGE_SLICE_PITCH => only_if(image.has_slices(), image.pitches.slice),
            CL_IMAGE_WIDTH => Answer::size(width),
            CL_IMAGE_HEIGHT => only_if(shape.largest()[1] > 1, height),
            CL_IMAGE_DEPTH => only_if(shape == Shape::D3, slices),
            CL_IMAGE_ARRAY_SIZE => only_if(image.has_slices() && shape != Shape::D3, slices),
            CL_IMAGE_BUFFER => image.memory.parent_handle().answer(),
            CL_IMAGE_NUM_MIP_LEVELS => Answer::uint(image.stated_levels),
            CL_IMAGE_NUM_SAMPLES => Answer::uint(0),
            _ => return Err(CL_INVALID_VALUE),
        }
        .send(room, value, size)
    })
}

/// What `clGetDeviceInfo` says of images. A chip without them has zeros.
pub fn limit(chip: &gfx_chip::Chip, name: cl_device_info) -> Result<Answer> {
    let uint = |value: usize| Answer::uint(if chip.has_images { value as u32 } else { 0 });
    let size =
        |shape: Shape, axis: usize| Answer::size(if chip.has_images { shape.largest()[axis] } else { 0 });
    let if_free = |value: usize| uint(if ockl::image::has_free_pitch(chip) { value } else { 0 });
    Ok(match name {
        CL_DEVICE_IMAGE_SUPPORT => Answer::bool(chip.has_images),
        // Only the room for arguments limits these.
        CL_DEVICE_MAX_READ_IMAGE_ARGS
        | CL_DEVICE_MAX_WRITE_IMAGE_ARGS
        | CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS
        | CL_DEVICE_MAX_SAMPLERS => uint(128),
        CL_DEVICE_IMAGE_PITCH_ALIGNMENT => if_free(PITCH_ALIGNMENT),
        CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT => if_free(BASE_ADDRESS_ALIGNMENT),
        CL_DEVICE_IMAGE2D_MAX_WIDTH => size(Shape::D2, 0),
        CL_DEVICE_IMAGE2D_MAX_HEIGHT => size(Shape::D2, 1),
        CL_DEVICE_IMAGE3D_MAX_WIDTH => size(Shape::D3, 0),
        CL_DEVICE_IMAGE3D_MAX_HEIGHT => size(Shape::D3, 1),
        CL_DEVICE_IMAGE3D_MAX_DEPTH => size(Shape::D3, 2),
        CL_DEVICE_IMAGE_MAX_BUFFER_SIZE => size(Shape::Buffer, 0),
        CL_DEVICE_IMAGE_MAX_ARRAY_SIZE => size(Shape::D2Array, 2),
        _ => return Err(CL_INVALID_VALUE),
    })
}
