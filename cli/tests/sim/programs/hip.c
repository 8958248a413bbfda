// Uses HIP through its C interface, and checks every result.
// Usage: hip CODE_OBJECT all|compare

static void spill(void) {
    static uint32_t out[4096];
    uint32_t *on_gpu, stride = 7;
    OK(hipMalloc(&on_gpu, sizeof out));
    OK(hipModuleLaunchKernel(kernel("spill"), 64, 1, 1, 64, 1, 1, 0, NULL, (void *[]){&on_gpu, &stride}, NULL));
    OK(hipMemcpy(out, on_gpu, sizeof out, TO_HOST));
    for (uint32_t i = 0; i < COUNT(out); i++) EXPECT(out[i] == i * 64 + i * 7 % 64);
}

static void geometry(void) {
    static uint32_t out[5 * 4][3 * 16];
    uint32_t *on_gpu;
    OK(hipMalloc(&on_gpu, sizeof out));
    OK(hipModuleLaunchKernel(kernel("geometry"), 3, 5, 1, 16, 4, 1, 0, NULL, (void *[]){&on_gpu}, NULL));
    OK(hipMemcpy(out, on_gpu, sizeof out, TO_HOST));
    for (uint32_t y = 0; y < COUNT(out); y++)
        for (uint32_t x = 0; x < COUNT(*out); x++) EXPECT(out[y][x] == (3 << 24 | 5 << 16 | 16 << 8 | y));
}

static void copies_and_memsets(void) {
    static const size_t sizes[] = {1, 3, 255, 4097, 65539, 1000003, 5000011};
    for (size_t n = 0; n < COUNT(sizes); n++) {
        size_t size = sizes[n], padded = size + 9;
        uint8_t *in = malloc(size), *out = malloc(padded), *first, *second;
        for (size_t i = 0; i < size; i++) in[i] = pattern(i, n);
        OK(hipMalloc(&first, padded));
        OK(hipMalloc(&second, padded));
        OK(hipMemset(second, 0xa5, padded));
        OK(hipMemcpy(first + n % 4, in, size, TO_DEVICE));
        OK(hipMemcpy(second + 1, first + n % 4, size, ON_DEVICE));
        OK(hipMemcpy(out, second, padded, TO_HOST));
        EXPECT(out[0] == 0xa5 && memcmp(out + 1, in, size) == 0);
        for (size_t i = size + 1; i < padded; i++) EXPECT(out[i] == 0xa5);
        OK(hipFree(first));
        OK(hipFree(second));
    }
}

// One stream computes, and a second, held back by an event, sums the results.
static void streams_and_events(void) {
    enum { GROUPS = 200, N = GROUPS * 128, ROUNDS = 20 };
    void *producer, *consumer, *start, *stop;
    float *x, *y, a = 2;
    uint32_t *sums, *on_gpu, n = N;
    OK(hipStreamCreate(&producer));
    OK(hipStreamCreate(&consumer));
    OK(hipEventCreate(&start));
    OK(hipEventCreate(&stop));
    OK(hipHostMalloc(&x, N * 4, 0));
    OK(hipHostMalloc(&sums, GROUPS * 4, 0));
    OK(hipMalloc(&y, N * 4));
    OK(hipMalloc(&on_gpu, GROUPS * 4));
    for (int i = 0; i < N; i++) x[i] = i;

    OK(hipEventRecord(start, producer));
    OK(hipMemcpyAsync(y, x, N * 4, TO_DEVICE, producer));
    for (int round = 0; round < ROUNDS; round++)
        OK(hipModuleLaunchKernel(kernel("saxpy"), GROUPS, 1, 1, 128, 1, 1, 0, producer, (void *[]){&y, &x, &a, &n}, NULL));
    OK(hipEventRecord(stop, producer));
    OK(hipStreamWaitEvent(consumer, stop, 0));
    OK(hipModuleLaunchKernel(kernel("sum_groups"), GROUPS, 1, 1, 128, 1, 1, 0, consumer, (void *[]){&on_gpu, &y}, NULL));
    OK(hipMemcpyAsync(sums, on_gpu, GROUPS * 4, TO_HOST, consumer));
    OK(hipStreamSynchronize(consumer));

    for (int i = 0; i < N; i++) {
        union { float value; uint32_t bits; } expected = {i * (2 * ROUNDS + 1)};
        sums[i / 128] -= expected.bits;
    }
    for (int group = 0; group < GROUPS; group++) EXPECT(sums[group] == 0);
    float milliseconds;
    OK(hipEventSynchronize(stop));
    OK(hipEventElapsedTime(&milliseconds, start, stop));
    EXPECT(milliseconds > 0);
    OK(hipStreamDestroy(producer));
    OK(hipStreamDestroy(consumer));
}

int main(int argc, char **argv) {
    EXPECT(argc == 3);
    size_t size;
    OK(hipModuleLoadData(&module, read_file(argv[1], &size)));
    spill();
    geometry();
    if (!strcmp(argv[2], "all")) {
        copies_and_memsets();
        streams_and_events();
    }
    OK(hipDeviceSynchronize());
    OK(hipModuleUnload(module));
    puts("right");
}
