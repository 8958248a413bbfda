// The ICD's side, through the system's loader.

#include <pthread.h>

static cl_program program;
static cl_kernel add;
static cl_mem x, y;

#define ADD SET(add, 0, x); SET(add, 1, y); RUN(add, 64)

static cl_program load(const char *path) {
    size_t size;
    const unsigned char *file = read_file(path, &size);
    return built(NEW(clCreateProgramWithBinary, context, 1, &device, &size, &file, NULL));
}

static void first_result(void) {
    static float host[2][FIRST_COUNT];
    float a = 3;
    cl_kernel saxpy = NEW(clCreateKernel, program, "saxpy");
    fill_first(host[0], host[1]);
    x = NEW(clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, sizeof *host, host[0]);
    y = NEW(clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, sizeof *host, host[1]);
    SET(saxpy, 0, a); SET(saxpy, 1, x); SET(saxpy, 2, y);
    RUN(saxpy, FIRST_COUNT);
    OK(clEnqueueReadBuffer(queue, y, CL_TRUE, 0, sizeof *host, host[1], NO_EVENTS));
    end_with_first(host[1]);
}

static void transfers(void) {
    size_t sizes[] = {SIZES};
    for (size_t n = 0, size; n < COUNT(sizes); n++) {
        if (size = sizes[n], !WANTS("upload %zu", size) && !WANTS("download %zu", size)) continue;
        void *host = memset(malloc(size), 1, size);
        cl_mem buffer = new_buffer(size);
        if (WANTS("upload %zu", size)) MEASURE(1, OK(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, size, host, NO_EVENTS)), );
        if (WANTS("download %zu", size)) MEASURE(1, OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, size, host, NO_EVENTS)), );
        OK(clReleaseMemObject(buffer));
    }
}

static void replay(void) {
#define EXTENSION(result, name, ...) result (*name)(__VA_ARGS__) = clGetExtensionFunctionAddressForPlatform(platform, #name)
    EXTENSION(void *, clCreateCommandBufferKHR, cl_uint, cl_command_queue *, void *, cl_int *);
    EXTENSION(cl_int, clCommandNDRangeKernelKHR, void *, void *, void *, cl_kernel, cl_uint, size_t *, size_t *, size_t *,
              cl_uint, void *, void *, void *);
    EXTENSION(cl_int, clFinalizeCommandBufferKHR, void *);
    EXTENSION(cl_int, clEnqueueCommandBufferKHR, cl_uint, void *, void *, cl_uint, void *, void *);
    void *list = NEW(clCreateCommandBufferKHR, 1, &queue, NULL);
    for (int i = 0; i < BATCH; i++) OK(clCommandNDRangeKernelKHR(list, NULL, NULL, add, 1, NULL, &(size_t){64}, NULL, NO_EVENTS, NULL));
    OK(clFinalizeCommandBufferKHR(list));
    MEASURE(BATCH, OK(clEnqueueCommandBufferKHR(0, NULL, list, NO_EVENTS)); break, FINISH);
}

// Each feature at a size: bytes, work-items, events or kernels.
static void features(size_t size, size_t count) {
    cl_program all = load(words[5]);
    cl_kernel print = NEW(clCreateKernel, all, "print"), put = NEW(clCreateKernel, all, "put");
    cl_kernel take = NEW(clCreateKernel, all, "take"), spawn = NEW(clCreateKernel, all, "spawn");
    size_t rows = size / 1000, origin[3] = {0}, box[] = {1000, rows, 1}, texels[] = {250, rows, 1};
    cl_image_desc shape = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 250, .image_height = rows};
    cl_mem buffer = new_buffer(2 * size), pipe = NEW(clCreatePipe, context, 0, 4, count, NULL);
    cl_mem image = NEW(clCreateImage, context, 0, &(cl_image_format){CL_RGBA, CL_UNORM_INT8}, &shape, NULL);
    cl_queue_properties on_device = CL_QUEUE_ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
    NEW(clCreateCommandQueueWithProperties, context, device, (cl_queue_properties[]){CL_QUEUE_PROPERTIES, on_device, 0});
    cl_command_queue other = NEW(clCreateCommandQueue, context, device, 0);
    cl_event *events = calloc(count, sizeof *events);
    void *host = memset(malloc(size), 1, size);
    SET(put, 0, pipe); SET(take, 0, pipe); SET(spawn, 0, y);

    if (WANTS("image %zu", size))
        MEASURE(1, OK(clEnqueueWriteImage(queue, image, CL_FALSE, origin, texels, 0, 0, host, NO_EVENTS));
                   OK(clEnqueueReadImage(queue, image, CL_TRUE, origin, texels, 0, 0, host, NO_EVENTS)), );
    if (WANTS("map %zu", size))
        MEASURE(1, void *map = NEW(clEnqueueMapBuffer, queue, buffer, CL_TRUE, CL_MAP_WRITE, 0, size, NO_EVENTS);
                   OK(clEnqueueUnmapMemObject(queue, buffer, map, NO_EVENTS)); FINISH, );
    if (WANTS("rectangle %zu", size))
        MEASURE(1, OK(clEnqueueWriteBufferRect(queue, buffer, CL_FALSE, origin, origin, box, 2000, 0, 0, 0, host, NO_EVENTS));
                   OK(clEnqueueReadBufferRect(queue, buffer, CL_TRUE, origin, origin, box, 2000, 0, 0, 0, host, NO_EVENTS)), );
    if (WANTS("wait list %zu", count))
        MEASURE(1, for (size_t i = 0; i < count; i++) OK(clEnqueueMarkerWithWaitList(other, 0, NULL, events + i));
                   OK(clEnqueueMarkerWithWaitList(queue, count, events, NULL)); FINISH,
                for (size_t i = 0; i < count; i++) OK(clReleaseEvent(events[i])));
    if (WANTS("printf %zu", count)) MEASURE(1, RUN(print, count); FINISH, );
    if (WANTS("pipe %zu", count)) MEASURE(1, RUN(put, count); RUN(take, count); FINISH, );
    if (WANTS("enqueue %zu", count)) MEASURE(1, RUN(spawn, count); FINISH, );
}

static void *launch_batch(void *unused) {
    cl_kernel own = NEW(clCloneKernel, add);
    for (int i = 0; i < BATCH / 4; i++) RUN(own, 64);
    OK(clReleaseKernel(own));
    return NULL;
}

// The cases that have a twin with fewer objects.
static void crowds(void) {
    static cl_command_queue queues[32];
    pthread_t threads[4];
    if (WANTS("launch from 4 threads"))
        MEASURE(BATCH, for (int i = 0; i < 4; i++) OK(pthread_create(threads + i, NULL, launch_batch, NULL));
                   for (int i = 0; i < 4; i++) OK(pthread_join(threads[i], NULL)); break, FINISH);
    // Starting the threads costs more than their launches, so the twin starts as many.
    if (WANTS("launch from 4 threads in turn"))
        MEASURE(BATCH, for (int i = 0; i < 4; i++) {
                       OK(pthread_create(threads, NULL, launch_batch, NULL)); OK(pthread_join(*threads, NULL));
                   }
                   break, FINISH);
    if (WANTS("launch with 64 arguments")) {
        cl_kernel many = NEW(clCreateKernel, load(words[5]), "many");
        MEASURE(BATCH, for (int i = 0; i < 64; i++) SET(many, i, y); RUN(many, 64), FINISH);
    }
    if (WANTS("launch among 100000 objects") || WANTS("allocate among 100000 objects")) {
        for (int i = 0; i < 100000; i++) { new_buffer(256 + i % 7 * 256); OK(clEnqueueMarker(queue, &(cl_event){0})); }
        FINISH;
        // The ring replaces the events that are held.
        for (int i = 0; i < 4 * BATCH; i++) { ADD; }
        if (WANTS("launch among 100000 objects")) MEASURE(BATCH, ADD, FINISH);
        if (WANTS("allocate among 100000 objects")) MEASURE(BATCH, OK(clReleaseMemObject(new_buffer(4096))), );
    }
    if (WANTS("launch on 32 queues")) {
        for (int i = 0; i < 32; i++) queues[i] = NEW(clCreateCommandQueue, context, device, 0);
        MEASURE(BATCH, queue = queues[turn % 32]; ADD, for (int i = 0; i < 32; i++) OK(clFinish(queues[i])));
    }
}

int main(int count, char **arguments) {
    words = arguments;
    start_opencl();
    if (WANTS("first result from source")) {
        size_t size;
        const char *source = read_file("kernels.cl", &size);
        program = built(NEW(clCreateProgramWithSource, context, 1, &source, &size));
        first_result();
    }
    program = load(words[3]);
    if (WANTS("first result")) first_result();

    add = NEW(clCreateKernel, program, "add"), x = new_buffer(4 << 20), y = new_buffer(4 << 20);
    ADD;
    if (WANTS("launch")) MEASURE(BATCH, ADD, FINISH);
    if (WANTS("launch with other buffers")) MEASURE(BATCH, cl_mem z = x; x = y; y = z; ADD, FINISH);
    if (WANTS("launch and wait")) MEASURE(BATCH, ADD; FINISH, );
    if (WANTS("replay")) replay();
    if (WANTS("allocate on the device")) MEASURE(BATCH, OK(clReleaseMemObject(new_buffer(4096))), );
    if (WANTS("copy")) MEASURE(1, OK(clEnqueueCopyBuffer(queue, x, y, 0, 0, 4 << 20, NO_EVENTS)); FINISH, );
    if (WANTS("fill")) MEASURE(1, OK(clEnqueueFillBuffer(queue, y, "\1", 1, 0, 4 << 20, NO_EVENTS)); FINISH, );
    if (WANTS("wait")) {
        cl_kernel sleep = NEW(clCreateKernel, load(words[5]), "sleep");
        cl_ulong one_second = 100000000;
        SET(sleep, 0, one_second);
        MEASURE(1, RUN(sleep, 1); FINISH, );
    }
    transfers();
    if (wants("|image")) features(3000, 10), features(12345000, 1000);
    crowds();
}
