// ROCr's side.

static void first_result(void) {
    enum { BYTES = FIRST_COUNT * sizeof(float) };
    float *host = allocate(host_pool, 2 * BYTES), *x = allocate(device_pool, BYTES), *y = allocate(device_pool, BYTES);
    fill_first(host, host + FIRST_COUNT);
    copy(x, gpu, host, cpu, BYTES);
    copy(y, gpu, host + FIRST_COUNT, cpu, BYTES);
    struct { float a, *x, *y; } arguments = {3, x, y};
    launch("saxpy.kd", FIRST_COUNT / 256, 256, &arguments, sizeof arguments);
    copy(host, cpu, y, gpu, BYTES);
    end_with_first(host);
}

int main(int count, char **arguments) {
    size_t size;
    void *file = read_file((words = arguments)[3], &size), *memory;
    start_rocr(4 * BATCH);
    load(file, size);
    if (WANTS("first result")) first_result();

    void *buffers[] = {allocate(device_pool, 256), allocate(device_pool, 256)};
    hsa_kernel_dispatch_packet_t packet = prepare("add.kd", 1, 64, buffers, sizeof buffers);
    if (WANTS("launch")) MEASURE(BATCH, if (turn == 0) hsa_signal_store_relaxed(done, BATCH); submit(&packet), finish());
    if (WANTS("allocate on the device"))
        MEASURE(BATCH, OK(hsa_amd_memory_pool_allocate(device_pool, 4096, 0, &memory)); OK(hsa_amd_memory_pool_free(memory)), );
    if (WANTS("allocate on the host"))
        MEASURE(BATCH, OK(hsa_amd_memory_pool_allocate(host_pool, 4096, 0, &memory)); OK(hsa_amd_memory_pool_free(memory)), );
    if (WANTS("load 2")) MEASURE(1, load(file, size), OK(hsa_executable_destroy(executable)));
    file = read_file(words[4], &size);
    if (WANTS("load 500")) MEASURE(1, load(file, size), OK(hsa_executable_destroy(executable)));
}
