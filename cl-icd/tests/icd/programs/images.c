// Images and samplers.

#include <CL/cl_ext.h>

static const cl_image_format WORDS = {CL_R, CL_UNSIGNED_INT32};
static const size_t CORNER[4];

static cl_image_desc flat(size_t width, size_t height) {
    return (cl_image_desc){CL_MEM_OBJECT_IMAGE2D, width, height};
}

static cl_int refusal(cl_mem_flags flags, cl_image_format format, cl_image_desc description, void *host) {
    cl_int code;
    CHECK(!clCreateImage(context, flags, &format, &description, host, &code));
    return code;
}

static size_t limit(cl_device_info name) {
    size_t value = 0;
    OK(clGetDeviceInfo(devices[0], name, sizeof value, &value, NULL));
    return value;
}

static int offers(const char *extension) {
    char names[4096];
    OK(clGetDeviceInfo(devices[0], CL_DEVICE_EXTENSIONS, sizeof names, names, NULL));
    return strstr(names, extension) != NULL;
}

static void launch(cl_command_queue on, cl_kernel kernel, size_t width, size_t height) {
    OK(clEnqueueNDRangeKernel(on, kernel, 2, NULL, (size_t[]){width, height}, NULL, NO_EVENTS));
}

// Mip levels need OpenCL C 2.0 or later.
static cl_kernel modern_kernel(const char *source) {
    cl_program program = new_program(source);
    OK(clBuildProgram(program, 0, NULL, "-cl-std=CL2.0", NULL, NULL));
    return NEW(clCreateKernel, program, "k");
}

#define DOUBLE \
    "kernel void k(read_only image2d_t from, write_only image2d_t to) {" \
    "  int2 at = (int2)(get_global_id(0), get_global_id(1)); write_imageui(to, at, 2 * read_imageui(from, at)); }"

CASE(sizes_and_formats_past_the_limits_get_their_codes) {
    size_t side = limit(CL_DEVICE_IMAGE2D_MAX_WIDTH), depth = limit(CL_DEVICE_IMAGE3D_MAX_DEPTH);
    size_t layers = limit(CL_DEVICE_IMAGE_MAX_ARRAY_SIZE);
    cl_image_desc largest[] = {
        flat(side, 1), flat(1, side), {CL_MEM_OBJECT_IMAGE3D, 1, 1, depth}, {CL_MEM_OBJECT_IMAGE1D_ARRAY, 1, 0, 0, layers},
    };
    for (int i = 0; i < 4; i++) {
        OK(clReleaseMemObject(NEW(clCreateImage, context, 0, &WORDS, &largest[i], NULL)));
        (&largest[i].image_width)[i]++;
        GIVES(CL_INVALID_IMAGE_SIZE, refusal(0, WORDS, largest[i], NULL));
    }
    cl_image_desc huge = {CL_MEM_OBJECT_IMAGE3D, side, side, depth}, deep = flat(4, 4), pitched = flat(4, 4);
    deep.num_mip_levels = 4, pitched.image_row_pitch = 12;
    GIVES(CL_MEM_OBJECT_ALLOCATION_FAILURE, refusal(0, WORDS, huge, NULL));
    GIVES(CL_INVALID_IMAGE_DESCRIPTOR, refusal(0, WORDS, flat(0, 4), NULL));
    GIVES(CL_INVALID_IMAGE_DESCRIPTOR, refusal(0, WORDS, deep, NULL));
    GIVES(CL_INVALID_IMAGE_DESCRIPTOR, refusal(CL_MEM_COPY_HOST_PTR, WORDS, pitched, &side));
    GIVES(CL_INVALID_HOST_PTR, refusal(CL_MEM_USE_HOST_PTR, WORDS, flat(4, 4), NULL));
    GIVES(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, refusal(0, (cl_image_format){CL_R, 7}, flat(4, 4), NULL));
    GIVES(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, refusal(0, (cl_image_format){CL_R, CL_UNORM_SHORT_565}, flat(4, 4), NULL));
    GIVES(CL_IMAGE_FORMAT_NOT_SUPPORTED, refusal(0, (cl_image_format){CL_RGx, CL_FLOAT}, flat(4, 4), NULL));
    GIVES(CL_IMAGE_FORMAT_NOT_SUPPORTED, refusal(CL_MEM_WRITE_ONLY, (cl_image_format){CL_sRGBA, CL_UNORM_INT8}, flat(4, 4), NULL));

    cl_mem number = new_number(0);
    cl_image_desc over = {CL_MEM_OBJECT_IMAGE1D_BUFFER, 3, .buffer = number}, small = flat(4, 4);
    GIVES(CL_INVALID_IMAGE_SIZE, refusal(0, WORDS, over, NULL));
    cl_mem image = NEW(clCreateImage, context, CL_MEM_READ_ONLY, &WORDS, &small, NULL);
    cl_uint words[20];
    GIVES(CL_INVALID_VALUE, clEnqueueReadImage(queue, image, 1, CORNER, (size_t[]){5, 4, 1}, 0, 0, words, NO_EVENTS));
    GIVES(CL_INVALID_MEM_OBJECT, clEnqueueReadBuffer(queue, image, 1, 0, 4, words, NO_EVENTS));
    GIVES(CL_MEM_COPY_OVERLAP, clEnqueueCopyImage(queue, image, image, CORNER, (size_t[]){1, 1, 0}, (size_t[]){2, 2, 1}, NO_EVENTS));
    cl_kernel kernel = new_kernel(DOUBLE);
    GIVES(CL_INVALID_MEM_OBJECT, clSetKernelArg(kernel, 0, sizeof number, &number));
    GIVES(CL_INVALID_ARG_VALUE, clSetKernelArg(kernel, 1, sizeof image, &image));
}

CASE(maps_show_the_programs_memory_with_its_pitch) {
    cl_uint host[5][10], numbers[5][7];
    for (int i = 0; i < 50; i++) host[i / 10][i % 10] = 1, numbers[i / 10][i % 10 % 7] = i / 10 * 7 + i % 10 % 7;
    cl_image_desc packed = flat(7, 5), pitched = packed;
    pitched.image_row_pitch = sizeof host[0];
    cl_mem from = NEW(clCreateImage, context, CL_MEM_COPY_HOST_PTR, &WORDS, &packed, numbers);
    cl_mem to = NEW(clCreateImage, context, CL_MEM_USE_HOST_PTR, &WORDS, &pitched, host);
    cl_kernel kernel = new_kernel(DOUBLE);
    SET(kernel, 0, cl_mem, from);
    SET(kernel, 1, cl_mem, to);
    launch(queue, kernel, 7, 5);

    size_t pitch, origin[] = {2, 1, 0}, region[] = {5, 3, 1};
    cl_uint *shown = NEW(clEnqueueMapImage, queue, to, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, origin, region, &pitch, NULL, NO_EVENTS);
    CHECK(shown == &host[1][2] && pitch == sizeof host[0] && host[3][6] == 2 * 27 && host[3][7] == 1);
    host[2][3] = 99;
    OK(clEnqueueUnmapMemObject(queue, to, shown, NO_EVENTS));
    OK(clEnqueueReadImage(queue, to, CL_TRUE, CORNER, (size_t[]){7, 5, 1}, 0, 0, numbers, NO_EVENTS));
    for (int i = 0; i < 35; i++) CHECK(numbers[i / 7][i % 7] == (i == 17 ? 99 : 2 * i));
}

CASE(an_image_over_a_buffer_shares_its_bytes) {
    if (!offers("cl_khr_image2d_from_buffer")) {
        GIVES(CL_INVALID_OPERATION, refusal(0, WORDS, (cl_image_desc){CL_MEM_OBJECT_IMAGE2D, 1, 1, .buffer = new_number(0)}, NULL));
        return;
    }
    size_t row = limit(CL_DEVICE_IMAGE_PITCH_ALIGNMENT), size = 3 * row * 4;
    cl_uint *words = malloc(size);
    for (size_t i = 0; i < 3 * row; i++) words[i] = i;
    cl_mem buffers[2];
    cl_kernel kernel = new_kernel(DOUBLE);
    for (int i = 0; i < 2; i++) {
        cl_image_desc description = flat(7, 3);
        description.buffer = buffers[i] = NEW(clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, size, words);
        description.image_row_pitch = 7 * 4;
        GIVES(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, refusal(0, WORDS, description, NULL));
        description.image_row_pitch = row * 4;
        SET(kernel, i, cl_mem, NEW(clCreateImage, context, 0, &WORDS, &description, NULL));
    }
    launch(queue, kernel, 7, 3);
    OK(clEnqueueReadBuffer(queue, buffers[1], CL_TRUE, 0, size, words, NO_EVENTS));
    for (size_t i = 0; i < 3 * row; i++) CHECK(words[i] == (i % row < 7 ? 2 * i : i));
}

CASE(images_move_between_gpus) {
    cl_image_desc description = flat(67, 3);
    cl_uint texels[3 * 67];
    cl_mem images[2] = {NEW(clCreateImage, context, 0, &WORDS, &description, NULL), NEW(clCreateImage, context, 0, &WORDS, &description, NULL)};
    size_t region[] = {67, 3, 1};
    OK(clEnqueueFillImage(queue, images[0], (cl_uint[4]){5}, CORNER, region, NO_EVENTS));
    OK(clFinish(queue));
    cl_kernel kernel = new_kernel(DOUBLE);
    for (int i = 0; i < 4; i++) {
        cl_command_queue on = new_queue(devices[1 - i % 2], 0);
        SET(kernel, 0, cl_mem, images[i % 2]);
        SET(kernel, 1, cl_mem, images[1 - i % 2]);
        launch(on, kernel, 67, 3);
        OK(clFinish(on));
    }
    OK(clEnqueueReadImage(queue, images[0], CL_TRUE, CORNER, region, 0, 0, texels, NO_EVENTS));
    for (int i = 0; i < 3 * 67; i++) CHECK(texels[i] == 80);
}

CASE(a_sampler_blends_mip_levels_that_the_host_and_a_kernel_wrote) {
    cl_image_desc description = flat(9, 5);
    description.num_mip_levels = 3;
    if (!offers("cl_khr_mipmap_image")) {
        GIVES(CL_INVALID_IMAGE_DESCRIPTOR, refusal(0, WORDS, description, NULL));
        return;
    }
    cl_mem image = NEW(clCreateImage, context, 0, &(cl_image_format){CL_R, CL_FLOAT}, &description, NULL);
    OK(clEnqueueFillImage(queue, image, (float[4]){100}, (size_t[]){0, 0, 1}, (size_t[]){4, 2, 1}, NO_EVENTS));
    GIVES(CL_INVALID_MIP_LEVEL, clEnqueueFillImage(queue, image, (float[4]){0}, (size_t[]){0, 0, 3}, (size_t[]){1, 1, 1}, NO_EVENTS));
    cl_kernel write = modern_kernel("#pragma OPENCL EXTENSION cl_khr_mipmap_image_writes : enable\n"
                                    "kernel void k(write_only image2d_t i) { write_imagef(i, (int2)(get_global_id(0), 0), 2, 200.f); }");
    SET(write, 0, cl_mem, image);
    launch(queue, write, 2, 1);

    cl_sampler_properties properties[] = {CL_SAMPLER_MIP_FILTER_MODE_KHR, CL_FILTER_LINEAR, 0};
    cl_sampler sampler = NEW(clCreateSamplerWithProperties, context, properties);
    cl_kernel read = modern_kernel("#pragma OPENCL EXTENSION cl_khr_mipmap_image : enable\n"
                                   "kernel void k(image2d_t i, sampler_t s, global ulong *p) {"
                                   "  *p = read_imagef(i, s, (float2)0.6f, 1.25f).x + 1000 * get_image_num_mip_levels(i); }");
    cl_mem number = new_number(0);
    SET(read, 0, cl_mem, image);
    SET(read, 1, cl_sampler, sampler);
    SET(read, 2, cl_mem, number);
    launch(queue, read, 1, 1);
    OK(clReleaseSampler(sampler));
    OK(clReleaseMemObject(image));
    CHECK(number_in(queue, number) == 3125);
}

CASE(a_chip_without_images_offers_none) {
    cl_uint formats;
    char version[64];
    OK(clGetDeviceInfo(devices[0], CL_DEVICE_OPENCL_C_VERSION, sizeof version, version, NULL));
    OK(clGetSupportedImageFormats(context, 0, CL_MEM_OBJECT_IMAGE2D, 0, NULL, &formats));
    CHECK(!limit(CL_DEVICE_IMAGE_SUPPORT) && !limit(CL_DEVICE_IMAGE2D_MAX_WIDTH) && !formats && strstr(version, "1.2"));
    GIVES(CL_INVALID_OPERATION, refusal(0, WORDS, flat(4, 4), NULL));
    cl_program program = new_program(DOUBLE);
    GIVES(CL_BUILD_PROGRAM_FAILURE, clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    CHECK(strstr(build_log(program), "this GPU has no image instructions"));
}
