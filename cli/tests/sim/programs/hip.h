// HIP's C interface, as its package has no headers. It is pasted behind check.h.

enum { TO_DEVICE = 1, TO_HOST = 2, ON_DEVICE = 3 };
int hipMalloc(void *pointer, size_t size);
int hipHostMalloc(void *pointer, size_t size, unsigned flags);
int hipFree(void *memory);
int hipMemset(void *memory, int value, size_t size);
int hipMemcpy(void *to, const void *from, size_t size, int kind);
int hipMemcpyAsync(void *to, const void *from, size_t size, int kind, void *stream);
int hipModuleLoadData(void **module, const void *image);
int hipModuleUnload(void *module);
int hipModuleGetFunction(void **function, void *module, const char *name);
int hipModuleLaunchKernel(void *function, unsigned groups_x, unsigned groups_y, unsigned groups_z, unsigned x,
                          unsigned y, unsigned z, unsigned local, void *stream, void **arguments, void **extra);
int hipStreamCreate(void **stream);
int hipStreamDestroy(void *stream);
int hipStreamSynchronize(void *stream);
int hipStreamWaitEvent(void *stream, void *event, unsigned flags);
int hipEventCreate(void **event);
int hipEventRecord(void *event, void *stream);
int hipEventSynchronize(void *event);
int hipEventElapsedTime(float *milliseconds, void *start, void *stop);
int hipDeviceSynchronize(void);

static void *module;

static void *kernel(const char *name) {
    void *function;
    OK(hipModuleGetFunction(&function, module, name));
    return function;
}
