// An OpenCL program that knows nothing of profiles. With an argument, it crashes at its end.

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <signal.h>
#include <stdio.h>

static float numbers[1 << 18];

int main(int count, char **arguments) {
    const char *source = "#include <barecl/regions.h>\n"
                         "kernel void twice(global float *p, local float *l) {"
                         "    BARECL_BEGIN(work); p[get_global_id(0)] *= 2; BARECL_END(work);"
                         "}"
                         "kernel void plain(global float *p) { p[get_global_id(0)] += 1; }";
    cl_platform_id platform;
    cl_device_id device;
    clGetPlatformIDs(1, &platform, NULL);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_GPU, 1, &device, NULL);
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue first = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
    cl_command_queue second = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    clBuildProgram(program, 0, NULL, NULL, NULL, NULL);
    cl_mem buffer = clCreateBuffer(context, 0, sizeof numbers, NULL, NULL);
    cl_kernel twice = clCreateKernel(program, "twice", NULL), plain = clCreateKernel(program, "plain", NULL);
    clSetKernelArg(twice, 0, sizeof buffer, &buffer);
    clSetKernelArg(twice, 1, 40000, NULL);
    clSetKernelArg(plain, 0, sizeof buffer, &buffer);

    clEnqueueFillBuffer(first, buffer, numbers, 4, 0, 1000, 0, NULL, NULL);
    clEnqueueWriteBuffer(first, buffer, CL_TRUE, 0, sizeof numbers, numbers, 0, NULL, NULL);
    // More than a ring holds.
    for (int i = 0; i < 2500; i++) clEnqueueNDRangeKernel(first, plain, 1, NULL, &(size_t){64}, NULL, 0, NULL, NULL);
    clFinish(first);
    for (int i = 0; i < 2; i++) clEnqueueNDRangeKernel(second, twice, 1, NULL, &(size_t){128}, &(size_t){64}, 0, NULL, NULL);
    clEnqueueReadBuffer(second, buffer, CL_TRUE, 0, 12, numbers, 0, NULL, NULL);
    printf("%g\n", numbers[0]);
    fflush(stdout);
    return count > 1 ? raise(SIGKILL) : 7;
}
