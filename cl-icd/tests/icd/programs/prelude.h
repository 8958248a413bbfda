// What the C test programs share. Each runs the case that its argument names.

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define CHECK(condition) \
    ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(1)))
#define GIVES(code, call) \
    ({ cl_int got_ = (call); if (got_ != (code)) fprintf(stderr, "got %d\n", got_); CHECK(got_ == (code)); })
#define OK(call) GIVES(CL_SUCCESS, call)
// Calls a function whose last argument is where its status goes.
#define NEW(function, ...) ({ cl_int code_; __auto_type made_ = function(__VA_ARGS__, &code_); OK(code_); made_; })
#define SET(kernel, index, type, value) OK(clSetKernelArg(kernel, index, sizeof(type), &(type){value}))
#define NO_EVENTS 0, NULL, NULL

static cl_device_id devices[2];
static cl_context context;
static cl_command_queue queue;

static struct { const char *name; void (*run)(void); } cases[32];
static int case_count;
#define CASE(title) \
    static void title(void); \
    __attribute__((constructor)) static void add_##title(void) { \
        cases[case_count].name = #title, cases[case_count++].run = title; \
    } \
    static void title(void)

// Appends a digit to each element, so that a result shows which commands ran, and in what order.
#define APPEND "kernel void k(global ulong *p, uint digit) { p[get_global_id(0)] = p[get_global_id(0)] * 10 + digit; }"

static inline cl_command_queue new_queue(cl_device_id device, cl_command_queue_properties flags) {
    return NEW(clCreateCommandQueueWithProperties, context, device, (cl_queue_properties[]){CL_QUEUE_PROPERTIES, flags, 0});
}

static inline cl_program new_program(const char *source) {
    return NEW(clCreateProgramWithSource, context, 1, &source, NULL);
}

static inline const char *build_log(cl_program program) {
    static char log[1 << 16];
    OK(clGetProgramBuildInfo(program, devices[0], CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL));
    return log;
}

// Builds a program, and returns its kernel `k`.
static inline cl_kernel kernel_of(cl_program program) {
    if (clBuildProgram(program, 0, NULL, NULL, NULL, NULL)) fputs(build_log(program), stderr);
    cl_kernel kernel = NEW(clCreateKernel, program, "k");
    OK(clReleaseProgram(program));
    return kernel;
}

static inline cl_kernel new_kernel(const char *source) { return kernel_of(new_program(source)); }

static inline cl_mem new_number(cl_ulong value) {
    return NEW(clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, sizeof value, &value);
}

static inline cl_ulong number_in(cl_command_queue on, cl_mem buffer) {
    cl_ulong value;
    OK(clEnqueueReadBuffer(on, buffer, CL_TRUE, 0, sizeof value, &value, NO_EVENTS));
    return value;
}

// Runs one work-item of a kernel like APPEND, after `wait` unless that is null.
static inline cl_event append(cl_command_queue on, cl_kernel kernel, cl_mem buffer, cl_uint digit, cl_event wait) {
    cl_event event;
    SET(kernel, 0, cl_mem, buffer);
    SET(kernel, 1, cl_uint, digit);
    OK(clEnqueueNDRangeKernel(on, kernel, 1, NULL, &(size_t){1}, NULL, !!wait, wait ? &wait : NULL, &event));
    return event;
}

static inline cl_int status_of(cl_event event) {
    cl_int status;
    OK(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
    return status;
}

int main(int count, char **arguments) {
    cl_platform_id platform;
    cl_uint device_count;
    CHECK(count == 2);
    OK(clGetPlatformIDs(1, &platform, NULL));
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_GPU, 2, devices, &device_count));
    context = NEW(clCreateContext, NULL, device_count, devices, NULL, NULL);
    queue = new_queue(devices[0], 0);
    for (int i = 0; i < case_count; i++)
        if (!strcmp(cases[i].name, arguments[1])) return cases[i].run(), 0;
    CHECK(!"there is such a case");
}
