// Uses ROCr through its public interface, and checks every result.
// Usage: rocr CODE_OBJECT all|compare|images|wild-store|trap|bad-group

#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>
#include <hsa/hsa_ext_image.h>

static hsa_agent_t cpu, gpu;
static hsa_amd_memory_pool_t host_pool, device_pool;
static hsa_executable_t executable;
static hsa_queue_t *queue;
static hsa_signal_t done;

static hsa_status_t take_agent(hsa_agent_t agent, void *unused) {
    hsa_device_type_t type;
    OK(hsa_agent_get_info(agent, HSA_AGENT_INFO_DEVICE, &type));
    *(type == HSA_DEVICE_TYPE_GPU ? &gpu : &cpu) = agent;
    return HSA_STATUS_SUCCESS;
}

static hsa_status_t take_pool(hsa_amd_memory_pool_t pool, void *found) {
    hsa_amd_segment_t segment;
    uint32_t flags = 0;
    OK(hsa_amd_memory_pool_get_info(pool, HSA_AMD_MEMORY_POOL_INFO_SEGMENT, &segment));
    if (segment == HSA_AMD_SEGMENT_GLOBAL)
        OK(hsa_amd_memory_pool_get_info(pool, HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS, &flags));
    if (flags & (found == &host_pool ? HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_KERNARG_INIT
                                     : HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED))
        *(hsa_amd_memory_pool_t *)found = pool;
    return HSA_STATUS_SUCCESS;
}

static void on_queue_error(hsa_status_t status, hsa_queue_t *source, void *unused) {
    const char *text;
    OK(hsa_status_string(status, &text));
    fprintf(stderr, "queue error: %s\n", text);
    _Exit(3);
}

static hsa_status_t on_system_event(const hsa_amd_event_t *event, void *unused) {
    EXPECT(event->event_type == HSA_AMD_GPU_MEMORY_FAULT_EVENT);
    fprintf(stderr, "memory fault at %#lx\n", event->memory_fault.virtual_address);
    _Exit(4);
}

static void *allocate(hsa_amd_memory_pool_t pool, size_t size) {
    void *memory;
    OK(hsa_amd_memory_pool_allocate(pool, size, 0, &memory));
    OK(hsa_amd_agents_allow_access(1, &gpu, NULL, memory));
    return memory;
}

static void finish(void) {
    while (hsa_signal_wait_scacquire(done, HSA_SIGNAL_CONDITION_EQ, 0, UINT64_MAX, HSA_WAIT_STATE_BLOCKED)) {}
    hsa_signal_store_relaxed(done, 1);
}

static void copy(void *to, hsa_agent_t to_agent, const void *from, hsa_agent_t from_agent, size_t size) {
    OK(hsa_amd_memory_async_copy(to, to_agent, from, from_agent, size, 0, NULL, done));
    finish();
}

static void launch(const char *name, uint32_t groups, uint16_t group, const void *arguments, size_t size) {
    hsa_executable_symbol_t symbol;
    OK(hsa_executable_get_symbol_by_name(executable, name, &gpu, &symbol));
    hsa_kernel_dispatch_packet_t packet = {
        .workgroup_size_x = group, .workgroup_size_y = 1, .workgroup_size_z = 1,
        .grid_size_x = groups * group, .grid_size_y = 1, .grid_size_z = 1,
        .kernarg_address = allocate(host_pool, 512), .completion_signal = done,
    };
#define INFO(key, field) OK(hsa_executable_symbol_get_info(symbol, HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_##key, &packet.field))
    INFO(OBJECT, kernel_object);
    INFO(PRIVATE_SEGMENT_SIZE, private_segment_size);
    INFO(GROUP_SEGMENT_SIZE, group_segment_size);

    struct { uint32_t groups[3]; uint16_t group[3]; } hidden = {{groups, 1, 1}, {group, 1, 1}};
    memset(packet.kernarg_address, 0, 512);
    memcpy(packet.kernarg_address, arguments, size);
    memcpy((char *)packet.kernarg_address + size, &hidden, 18);

    uint64_t index = hsa_queue_add_write_index_relaxed(queue, 1);
    uint32_t *slot = (uint32_t *)queue->base_address + index % queue->size * 16;
    memcpy(slot + 1, (uint32_t *)&packet + 1, 60);
    uint32_t header = HSA_PACKET_TYPE_KERNEL_DISPATCH | 1 << HSA_PACKET_HEADER_BARRIER |
                      HSA_FENCE_SCOPE_SYSTEM << HSA_PACKET_HEADER_SCACQUIRE_FENCE_SCOPE |
                      HSA_FENCE_SCOPE_SYSTEM << HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE;
    __atomic_store_n(slot, header | 1 << 16, __ATOMIC_RELEASE);
    hsa_signal_store_screlease(queue->doorbell_signal, index);
    finish();
    OK(hsa_amd_memory_pool_free(packet.kernarg_address));
}

static void saxpy(void) {
    enum { N = 10007 };
    float *x = allocate(host_pool, N * 4), *y = allocate(host_pool, N * 4), *on_gpu = allocate(device_pool, N * 4);
    for (int i = 0; i < N; i++) x[i] = i, y[i] = 3;
    copy(on_gpu, gpu, y, cpu, N * 4);
    struct { float *y, *x, a; uint32_t n; } arguments = {on_gpu, x, 2, N};
    // More than the ring holds.
    for (int round = 0; round < 70; round++) launch("saxpy.kd", (N + 255) / 256, 256, &arguments, sizeof arguments);
    hsa_amd_profiling_dispatch_time_t time;
    OK(hsa_amd_profiling_get_dispatch_time(gpu, done, &time));
    EXPECT(time.start < time.end);
    copy(y, cpu, on_gpu, gpu, N * 4);
    for (int i = 0; i < N; i++) EXPECT(y[i] == 140 * i + 3);
}

static void spill(void) {
    struct { uint32_t *out; uint64_t stride; } arguments = {allocate(host_pool, 4096 * 4), 7};
    launch("spill.kd", 64, 64, &arguments, sizeof arguments);
    for (uint32_t i = 0; i < 4096; i++) EXPECT(arguments.out[i] == i * 64 + i * 7 % 64);
}

// Asynchronous copies between host and device use SDMA where there is a queue. The rest are ROCr's shaders.
static void copies_and_fills(void) {
    static const size_t sizes[] = {1, 3, 255, 4097, 65539, 1000003};
    for (size_t n = 0; n < COUNT(sizes); n++) {
        size_t size = sizes[n], dwords = size / 4 + 3;
        uint8_t *in = allocate(host_pool, size), *out = allocate(host_pool, dwords * 4), *plain = malloc(size);
        uint8_t *first = allocate(device_pool, dwords * 4), *second = allocate(device_pool, dwords * 4);
        for (size_t i = 0; i < size; i++) in[i] = pattern(i, n);
        OK(hsa_amd_memory_fill(second, 0xa5a5a5a5, dwords));
        copy(first + n % 4, gpu, in, cpu, size);
        copy(second + 1, gpu, first + n % 4, gpu, size);
        copy(out, cpu, second, gpu, dwords * 4);
        EXPECT(out[0] == 0xa5 && memcmp(out + 1, in, size) == 0);
        for (size_t i = size + 1; i < dwords * 4; i++) EXPECT(out[i] == 0xa5);
        OK(hsa_memory_copy(plain, second + 1, size));
        EXPECT(memcmp(plain, in, size) == 0);
        void *all[] = {in, out, first, second};
        for (size_t i = 0; i < COUNT(all); i++) OK(hsa_amd_memory_pool_free(all[i]));
    }
}

static void print_words(uint64_t handle, int count) {
    for (int i = 0; i < count; i++) printf(" %x", ((uint32_t *)handle)[i]);
    puts("");
}

// An image of some geometry and format, with as much of `size` as that has. The rest of `size` becomes 1.
static hsa_ext_image_descriptor_t describe(int geometry, int order, int type, size_t size[3]) {
    hsa_ext_image_descriptor_t image = {geometry, size[0], .format = {type, order}};
#define IS(name) (geometry == HSA_EXT_IMAGE_GEOMETRY_##name)
    if (IS(1D) || IS(1DA) || IS(1DB)) size[1] = 1;
    else image.height = size[1];
    if (IS(1DA) || IS(2DA) || IS(2DADEPTH)) image.array_size = size[2];
    else if (IS(3D)) image.depth = size[2];
    else size[2] = 1;
    return image;
}

#define LINEAR(pitch) HSA_ACCESS_PERMISSION_RW, HSA_EXT_IMAGE_DATA_LAYOUT_LINEAR, pitch, 0

// Every linear image that ROCr makes of a few sizes, with the least row pitch that it takes from the fourth number on.
static void print_images(void) {
    static const size_t sizes[][4] = {{67, 21, 5, 128}, {16384, 16384, 8192}, {3, 2, 1, 1024}};
    void *data = allocate(device_pool, 4096);
    for (int n = 0; n < 8 * 20 * 16 * 3; n++) {
        int geometry = n % 8, order = n / 8 % 20, type = n / 160 % 16;
        size_t size[4];
        memcpy(size, sizes[n / 2560], sizeof size);
        hsa_ext_image_descriptor_t descriptor = describe(geometry, order, type, size);
        hsa_ext_image_data_info_t info;
        hsa_ext_image_t image;
        uint32_t capability;
        OK(hsa_ext_image_get_capability(gpu, geometry, &descriptor.format, &capability));
        if (!capability || (size[3] == 1024 && geometry != HSA_EXT_IMAGE_GEOMETRY_2D)) continue;
        while (size[3] < 2048 && hsa_ext_image_data_get_info_with_layout(gpu, &descriptor, LINEAR(size[3]), &info))
            size[3] += 128;
        if (size[3] == 2048) {
            printf("refused %x %zx\n", geometry, size[0]);
            continue;
        }
        OK(hsa_ext_image_create_with_layout(gpu, &descriptor, data, LINEAR(size[3]), &image));
        printf("image %x %x %x %zx %zx %zx %zx %zx %zx", geometry, order, type, size[0], size[1], size[2], size[3],
               info.size, (size_t)data);
        print_words(image.handle, 11);
        OK(hsa_ext_image_destroy(gpu, image));
    }
}

static void print_samplers(void) {
    for (int n = 0; n < 2 * 2 * 5; n++) {
        hsa_ext_sampler_t sampler;
        OK(hsa_ext_sampler_create(gpu, &(hsa_ext_sampler_descriptor_t){n % 2, n / 2 % 2, n / 4}, &sampler));
        printf("sampler %x %x %x", n % 2, n / 2 % 2, n / 4);
        print_words(sampler.handle, 4);
        OK(hsa_ext_sampler_destroy(gpu, sampler));
    }
}

// ROCr's own kernels fill and read the images, and those of images.cl run in between.
static void shift_images(void) {
    struct { hsa_ext_image_t from; hsa_ext_sampler_t sampler; hsa_ext_image_t to; } arguments;
    hsa_ext_sampler_descriptor_t sampling = {.address_mode = HSA_EXT_SAMPLER_ADDRESSING_MODE_CLAMP_TO_EDGE};
    OK(hsa_ext_sampler_create(gpu, &sampling, &arguments.sampler));
    for (int geometry = 0; geometry < 6; geometry++) {
        size_t size[] = {67, 9, 5};
        hsa_ext_image_descriptor_t descriptor =
            describe(geometry, HSA_EXT_IMAGE_CHANNEL_ORDER_RG, HSA_EXT_IMAGE_CHANNEL_TYPE_UNSIGNED_INT16, size);
        if (hsa_ext_image_create_with_layout(gpu, &descriptor, allocate(device_pool, 32768), LINEAR(512), &arguments.from)) {
            printf("refused %x %zx\n", geometry, size[0]);
            continue;
        }
        OK(hsa_ext_image_create_with_layout(gpu, &descriptor, allocate(device_pool, 32768), LINEAR(512), &arguments.to));
        size_t rows = size[1] * size[2];
        uint16_t *in = allocate(host_pool, 32768), *out = allocate(host_pool, 32768);
        for (size_t i = 0; i < 2 * 67 * rows; i++) in[i] = 3 * i;
        hsa_ext_image_region_t all = {.range = {67, size[1], size[2]}};
        if (geometry == HSA_EXT_IMAGE_GEOMETRY_1DA) all.range = (hsa_dim3_t){67, rows, 1};
        OK(hsa_ext_image_import(gpu, in, 0, 0, arguments.from, &all));
        char name[16];
        sprintf(name, "shift%d.kd", geometry);
        launch(name, rows, 67, &arguments, sizeof arguments);
        OK(hsa_ext_image_export(gpu, arguments.to, out, 0, 0, &all));
        for (size_t i = 0; i < 2 * 67 * rows; i++) EXPECT(out[i] == in[i / 2 % 67 == 66 ? i : i + 2] + 1);
    }
}

int main(int argc, char **argv) {
    EXPECT(argc == 3);
    OK(hsa_init());
    OK(hsa_amd_register_system_event_handler(on_system_event, NULL));
    OK(hsa_iterate_agents(take_agent, NULL));
    OK(hsa_amd_agent_iterate_memory_pools(cpu, take_pool, &host_pool));
    OK(hsa_amd_agent_iterate_memory_pools(gpu, take_pool, &device_pool));
    OK(hsa_queue_create(gpu, 64, HSA_QUEUE_TYPE_MULTI, on_queue_error, NULL, UINT32_MAX, UINT32_MAX, &queue));
    OK(hsa_amd_profiling_set_profiler_enabled(queue, 1));
    OK(hsa_signal_create(1, 0, NULL, &done));

    size_t size;
    void *file = read_file(argv[1], &size);
    hsa_code_object_reader_t reader;
    OK(hsa_code_object_reader_create_from_memory(file, size, &reader));
    OK(hsa_executable_create_alt(HSA_PROFILE_FULL, HSA_DEFAULT_FLOAT_ROUNDING_MODE_DEFAULT, NULL, &executable));
    OK(hsa_executable_load_agent_code_object(executable, gpu, reader, NULL, NULL));
    OK(hsa_executable_freeze(executable, NULL));

    if (!strcmp(argv[2], "all")) {
        saxpy();
        spill();
        copies_and_fills();
    } else if (!strcmp(argv[2], "images")) {
        print_images();
        print_samplers();
        shift_images();
    } else if (!strcmp(argv[2], "compare")) {
        spill();
        copy(allocate(device_pool, 64), gpu, allocate(host_pool, 64), cpu, 64);
    } else {
        uint64_t arguments[] = {0x123456000, !strcmp(argv[2], "trap")};
        launch("crash.kd", 1, strcmp(argv[2], "bad-group") ? 1 : 2048, arguments, sizeof arguments);
    }

    OK(hsa_signal_destroy(done));
    OK(hsa_executable_destroy(executable));
    OK(hsa_queue_destroy(queue));
    OK(hsa_shut_down());
    puts("right");
}
