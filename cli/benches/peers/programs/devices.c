// Three kernels on any OpenCL device. Each repeat is timed for one work-item.

static const char *source =
    "kernel void saxpy(global const float *a, global const float *b, global float *c) {"
    "    size_t i = get_global_id(0);"
    "    c[i] = 2 * a[i] + b[i];"
    "}"
    "kernel void sgemm(global const float *a, global const float *b, global float *c) {"
    "    uint row = get_global_id(0) / 256, column = get_global_id(0) % 256;"
    "    float sum = 0;"
    "    for (uint k = 0; k < 256; k++) sum += a[row * 256 + k] * b[k * 256 + column];"
    "    c[get_global_id(0)] = sum;"
    "}"
    "kernel void reduction(global const float *a, global const float *b, global float *c) {"
    "    local float sums[256];"
    "    uint own = get_local_id(0);"
    "    sums[own] = a[get_global_id(0)];"
    "    for (uint step = 128; step; step /= 2) {"
    "        barrier(CLK_LOCAL_MEM_FENCE);"
    "        if (own < step) sums[own] += sums[own + step];"
    "    }"
    "    if (own == 0) c[get_group_id(0)] = sums[0];"
    "}";

int main(int count, char **arguments) {
    static float ones[1 << 22];
    struct { const char *name; size_t items; float first; } cases[] = {
        {"saxpy", 1 << 22, 3}, {"sgemm", 256 * 256, 256}, {"reduction", 1 << 20, 256}};
    words = arguments;
    start_opencl();
    cl_program program = built(NEW(clCreateProgramWithSource, context, 1, &source, NULL));
    for (size_t i = 0; i < COUNT(ones); i++) ones[i] = 1;
    cl_mem in = NEW(clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, sizeof ones, ones), out = new_buffer(sizeof ones);
    for (size_t n = 0; n < COUNT(cases); n++) {
        if (!WANTS("%s", cases[n].name)) continue;
        // An interpreter gets a part of the job.
        size_t items = cases[n].items / (getenv("IS_SLOW") ? 64 : 1), group = 256;
        cl_kernel kernel = NEW(clCreateKernel, program, name);
        float first;
        SET(kernel, 0, in); SET(kernel, 1, in); SET(kernel, 2, out);
        MEASURE(items, OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, &group, NO_EVENTS)); FINISH; break,
                OK(clEnqueueReadBuffer(queue, out, CL_TRUE, 0, sizeof first, &first, NO_EVENTS)); EXPECT(first == cases[n].first));
    }
    if (WANTS("idle")) MEASURE(1, sleep(1), );
}
