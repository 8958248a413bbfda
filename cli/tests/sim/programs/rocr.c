// Uses ROCr through its public interface, and checks every result.
// Usage: rocr CODE_OBJECT all|compare|images|wild-store|trap|bad-group

#include <hsa/hsa_ext_image.h>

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
    size_t size;
    void *file = read_file(argv[1], &size);
    start_rocr(64);
    load(file, size);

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
