// What the OpenCL subjects share. It is pasted behind measure.h.

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>

// Calls a function whose last argument is where its status goes.
#define NEW(function, ...) ({ cl_int code; __auto_type made = function(__VA_ARGS__, &code); OK(code); made; })
#define SET(kernel, index, value) OK(clSetKernelArg(kernel, index, sizeof(value), &(value)))
#define NO_EVENTS 0, NULL, NULL
#define RUN(kernel, items) OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){items}, NULL, NO_EVENTS))
#define FINISH OK(clFinish(queue))

static cl_platform_id platform;
static cl_device_id device;
static cl_context context;
static cl_command_queue queue;

static void start_opencl(void) {
    OK(clGetPlatformIDs(1, &platform, NULL));
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    context = NEW(clCreateContext, NULL, 1, &device, NULL, NULL);
    queue = NEW(clCreateCommandQueue, context, device, 0);
}

static inline cl_program built(cl_program program) {
    OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    return program;
}

static inline cl_mem new_buffer(size_t size) { return NEW(clCreateBuffer, context, 0, size, NULL); }
