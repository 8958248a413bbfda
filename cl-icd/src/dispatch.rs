//! The table through which the loader reaches every entry point.

use std::mem::transmute_copy;
use std::ops::Deref;

use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::*;

use crate::context::Context;
use crate::device::Device;
use crate::event::Event;
use crate::handle::{release, retain};
use crate::kernel::Kernel;
use crate::program::Program;
use crate::queue::Queue;
use crate::sampler::Sampler;
use crate::unsupported::{fail, refuse};
use crate::{
    buffer, context, device, device_info, device_queue, event, image, image_format, image_transfer, kernel,
    launch, memory, pipe, platform, program, queue, sampler, svm, transfer, unsupported,
};

pub struct Table(pub cl_icd_dispatch);

// SAFETY: it never changes, and the entries that are raw pointers are null.
unsafe impl Sync for Table {}

impl Deref for Table {
    type Target = cl_icd_dispatch;

    fn deref(&self) -> &cl_icd_dispatch {
        &self.0
    }
}

/// Makes functions that turn an entry point into an entry of the table, once the number of its arguments and
/// their sizes are seen to match the header's.
macro_rules! entries {
    ($($name:ident($($ours:ident $theirs:ident),*);)*) => {$(
        const fn $name<$($ours, $theirs,)* R, R2>(
            entry: extern "C" fn($($ours),*) -> R,
        ) -> Option<unsafe extern "C" fn($($theirs),*) -> R2> {
            assert!($(size_of::<$ours>() <= size_of::<usize>() && size_of::<$ours>() >= size_of::<$theirs>() &&)* size_of::<R>() == size_of::<R2>());
            // SAFETY: our types are integers and transparent pointers, which C passes as it does the header's.
            Some(unsafe { transmute_copy(&entry) })
        }
    )*};
}

entries! {
    of0();
    of1(A A2);
    of2(A A2, B B2);
    of3(A A2, B B2, C C2);
    of4(A A2, B B2, C C2, D D2);
    of5(A A2, B B2, C C2, D D2, E E2);
    of6(A A2, B B2, C C2, D D2, E E2, F F2);
    of7(A A2, B B2, C C2, D D2, E E2, F F2, G G2);
    of8(A A2, B B2, C C2, D D2, E E2, F F2, G G2, H H2);
    of9(A A2, B B2, C C2, D D2, E E2, F F2, G G2, H H2, I I2);
    of10(A A2, B B2, C C2, D D2, E E2, F F2, G G2, H H2, I I2, J J2);
    of11(A A2, B B2, C C2, D D2, E E2, F F2, G G2, H H2, I I2, J J2, K K2);
    of12(A A2, B B2, C C2, D D2, E E2, F F2, G G2, H H2, I I2, J J2, K K2, L L2);
    of13(A A2, B B2, C C2, D D2, E E2, F F2, G G2, H H2, I I2, J J2, K K2, L L2, M M2);
    of14(A A2, B B2, C C2, D D2, E E2, F F2, G G2, H H2, I I2, J J2, K K2, L L2, M M2, N N2);
}

/// An entry for a function that takes only its first arguments.
const fn ignoring<Entry>(entry: *const ()) -> Entry {
    assert!(size_of::<Entry>() == size_of::<*const ()>());
    // SAFETY: an entry is an optional pointer to a function, and only C calls it.
    unsafe { transmute_copy(&entry) }
}

const NO_QUEUE_FEATURE: *const () = refuse::<Queue, CL_INVALID_OPERATION> as _;
const NO_PROGRAM_FEATURE: *const () = refuse::<Program, CL_INVALID_OPERATION> as _;
const NO_SUCH_MEMORY: *const () = fail::<CL_INVALID_MEM_OBJECT> as _;
const NO_EXTENSION: *const () = fail::<CL_INVALID_OPERATION> as _;

pub static DISPATCH: Table = Table(cl_icd_dispatch {
    clGetPlatformIDs: of3(platform::ids),
    clGetPlatformInfo: of5(platform::info),
    clGetDeviceIDs: of5(platform::device_ids),
    clUnloadCompiler: of0(platform::unload_compiler),
    clUnloadPlatformCompiler: of1(platform::unload_platform_compiler),
    clGetExtensionFunctionAddress: of1(platform::extension_function),
    clGetExtensionFunctionAddressForPlatform: of2(platform::extension_function_for),

    clGetDeviceInfo: of5(device_info::info),
    clCreateSubDevices: of5(device::partition),
    clRetainDevice: of1(retain::<Device>),
    clReleaseDevice: of1(release::<Device>),
    clGetDeviceAndHostTimer: of3(device::both_timers),
    clGetHostTimer: of2(device::host_timer),

    clCreateContext: of6(context::create),
    clCreateContextFromType: of5(context::create_from_type),
    clRetainContext: of1(retain::<Context>),
    clReleaseContext: of1(release::<Context>),
    clGetContextInfo: of5(context::info),
    clSetContextDestructorCallback: of3(context::on_destruction),

    clCreateCommandQueue: of4(queue::create),
    clCreateCommandQueueWithProperties: of4(queue::create_with_properties),
    clRetainCommandQueue: of1(device_queue::retain_either),
    clReleaseCommandQueue: of1(device_queue::release_either),
    clGetCommandQueueInfo: of5(device_queue::info_of_either),
    clSetDefaultDeviceCommandQueue: of3(device_queue::set_default),
    clFlush: of1(queue::flush),
    clFinish: of1(queue::finish),
    clEnqueueMarker: of2(queue::marker),
    clEnqueueBarrier: of1(queue::barrier),
    clEnqueueWaitForEvents: of3(queue::wait_for_events),
    clEnqueueMarkerWithWaitList: of4(queue::marker_with_list),
    clEnqueueBarrierWithWaitList: of4(queue::barrier_with_list),

    clCreateBuffer: of5(buffer::create),
    clCreateBufferWithProperties: of6(buffer::create_with_properties),
    clCreateSubBuffer: of5(buffer::create_part),
    clRetainMemObject: of1(memory::retain),
    clReleaseMemObject: of1(memory::release),
    clGetMemObjectInfo: of5(memory::info),
    clSetMemObjectDestructorCallback: of3(memory::on_destruction),

    clEnqueueReadBuffer: of9(transfer::linear::<CL_COMMAND_READ_BUFFER>),
    clEnqueueWriteBuffer: of9(transfer::linear::<CL_COMMAND_WRITE_BUFFER>),
    clEnqueueReadBufferRect: of14(transfer::rectangular::<CL_COMMAND_READ_BUFFER_RECT>),
    clEnqueueWriteBufferRect: of14(transfer::rectangular::<CL_COMMAND_WRITE_BUFFER_RECT>),
    clEnqueueCopyBuffer: of9(transfer::copy),
    clEnqueueCopyBufferRect: of13(transfer::copy_rectangle),
    clEnqueueFillBuffer: of9(transfer::fill),
    clEnqueueMapBuffer: of10(transfer::map),
    clEnqueueUnmapMemObject: of6(transfer::unmap),
    clEnqueueMigrateMemObjects: of7(transfer::migrate),

    clCreatePipe: of6(pipe::create),
    clGetPipeInfo: of5(pipe::info),

    clSVMAlloc: of4(svm::allocate),
    clSVMFree: of2(svm::free),
    clEnqueueSVMFree: of8(svm::enqueue_free),
    clEnqueueSVMMemcpy: of8(svm::copy),
    clEnqueueSVMMemFill: of8(svm::fill),
    clEnqueueSVMMap: of8(svm::map),
    clEnqueueSVMUnmap: of5(svm::unmap),
    clEnqueueSVMMigrateMem: of8(svm::migrate),
    clSetKernelArgSVMPointer: of3(svm::set_argument),
    clSetKernelExecInfo: of4(svm::set_kernel_info),

    clGetSupportedImageFormats: of6(image_format::supported),
    clCreateImage: of6(image::create),
    clCreateImage2D: of8(image::create_2d),
    clCreateImage3D: of10(image::create_3d),
    clCreateImageWithProperties: of7(image::create_with_properties),
    clGetImageInfo: of5(image::info),
    clEnqueueReadImage: of11(image_transfer::with_host::<CL_COMMAND_READ_IMAGE>),
    clEnqueueWriteImage: of11(image_transfer::with_host::<CL_COMMAND_WRITE_IMAGE>),
    clEnqueueCopyImage: of9(image_transfer::copy),
    clEnqueueCopyImageToBuffer: of9(image_transfer::copy_to_buffer),
    clEnqueueCopyBufferToImage: of9(image_transfer::copy_from_buffer),
    clEnqueueFillImage: of8(image_transfer::fill),
    clEnqueueMapImage: of12(image_transfer::map),

    clCreateSampler: of5(sampler::create),
    clCreateSamplerWithProperties: of3(sampler::create_with_properties),
    clRetainSampler: of1(retain::<Sampler>),
    clReleaseSampler: of1(release::<Sampler>),
    clGetSamplerInfo: of5(sampler::info),

    clCreateProgramWithSource: of5(program::create_with_source),
    clCreateProgramWithBinary: of7(program::create_with_binary),
    clCreateProgramWithBuiltInKernels: of5(program::create_with_built_in_kernels),
    clRetainProgram: of1(retain::<Program>),
    clReleaseProgram: of1(release::<Program>),
    clBuildProgram: of6(program::build),
    clCompileProgram: of9(program::compile),
    clLinkProgram: of9(program::link),
    clGetProgramInfo: of5(program::info),
    clGetProgramBuildInfo: of6(program::build_info),

    clCreateKernel: of3(kernel::create),
    clCreateKernelsInProgram: of4(kernel::create_all),
    clCloneKernel: of2(kernel::clone),
    clRetainKernel: of1(retain::<Kernel>),
    clReleaseKernel: of1(release::<Kernel>),
    clGetKernelInfo: of5(kernel::info),
    clGetKernelArgInfo: of6(kernel::argument_info),
    clGetKernelWorkGroupInfo: of6(kernel::group_info),
    clGetKernelSubGroupInfo: of8(kernel::sub_group_info),
    clGetKernelSubGroupInfoKHR: of8(kernel::sub_group_info),
    clSetKernelArg: of4(launch::set_argument),
    clEnqueueNDRangeKernel: of9(launch::range),
    clEnqueueTask: of5(launch::task),

    clWaitForEvents: of2(event::wait),
    clGetEventInfo: of5(event::info),
    clRetainEvent: of1(retain::<Event>),
    clReleaseEvent: of1(release::<Event>),
    clGetEventProfilingInfo: of5(event::profiling_info),
    clSetEventCallback: of4(event::on_status),
    clCreateUserEvent: of2(event::create_user),
    clSetUserEventStatus: of2(event::set_user_status),

    clCreateProgramWithIL: of4(unsupported::create_of_4),

    // Programs that share with OpenGL call these even though the extension is not listed.
    clCreateFromGLBuffer: of4(unsupported::create_of_4),
    clCreateFromGLTexture: of6(unsupported::create_of_6),
    clCreateFromGLTexture2D: of6(unsupported::create_of_6),
    clCreateFromGLTexture3D: of6(unsupported::create_of_6),
    clCreateFromGLRenderbuffer: of4(unsupported::create_of_4),
    clCreateEventFromGLsyncKHR: of3(unsupported::create_of_3),

    // OpenCL 1.1 removed this as unsafe with threads.
    clSetCommandQueueProperty: ignoring(NO_QUEUE_FEATURE),
    clEnqueueNativeKernel: ignoring(NO_QUEUE_FEATURE),
    clEnqueueAcquireGLObjects: ignoring(NO_QUEUE_FEATURE),
    clEnqueueReleaseGLObjects: ignoring(NO_QUEUE_FEATURE),
    clSetProgramReleaseCallback: ignoring(NO_PROGRAM_FEATURE),
    clSetProgramSpecializationConstant: ignoring(NO_PROGRAM_FEATURE),
    clGetGLObjectInfo: ignoring(NO_SUCH_MEMORY),
    clGetGLTextureInfo: ignoring(NO_SUCH_MEMORY),
    clGetGLContextInfoKHR: ignoring(NO_EXTENSION),
    clCreateSubDevicesEXT: ignoring(NO_EXTENSION),
    clRetainDeviceEXT: ignoring(NO_EXTENSION),
    clReleaseDeviceEXT: ignoring(NO_EXTENSION),

    // SAFETY: null is a value of every entry. The rest are for Direct3D and EGL, and for later versions.
    ..unsafe { std::mem::zeroed() }
});
