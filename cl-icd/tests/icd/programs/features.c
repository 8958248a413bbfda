// The optional features of OpenCL 3.0.

#include <CL/cl_ext.h>

static cl_kernel kernel_for(const char *standard, const char *source) {
    cl_program program = new_program(source);
    if (clBuildProgram(program, 0, NULL, standard, NULL, NULL)) fputs(build_log(program), stderr);
    return NEW(clCreateKernel, program, "k");
}

static void run(cl_kernel kernel, size_t items) {
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, &items, NO_EVENTS));
}

static cl_ulong device_number(cl_device_info name) {
    cl_ulong value = 0;
    OK(clGetDeviceInfo(devices[0], name, sizeof value, &value, NULL));
    return value;
}

static cl_command_queue new_default_device_queue(cl_uint bytes) {
    cl_queue_properties flags = CL_QUEUE_ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
    cl_queue_properties properties[] = {CL_QUEUE_PROPERTIES, flags, CL_QUEUE_SIZE, bytes, 0};
    return NEW(clCreateCommandQueueWithProperties, context, devices[0], properties);
}

static cl_mem new_image(cl_mem_object_type type) {
    cl_uint sevens[] = {7, 7, 7, 7};
    cl_image_desc shape = {.image_type = type, .image_width = 1, .image_height = 1, .image_depth = 4};
    return NEW(clCreateImage, context, CL_MEM_COPY_HOST_PTR, &(cl_image_format){CL_R, CL_UNSIGNED_INT32}, &shape, sevens);
}

#define ATOMIC(order, scope) \
    "atomic_fetch_add_explicit((global atomic_uint *)p, 7, memory_order_" order ", memory_scope_" scope ");"

// Each kernel has two work-items, and leaves 14 in `*p`. A feature is there if its query has the bits of `mask`.
static const struct {
    const char *name;
    cl_device_info query;
    cl_ulong mask;
    const char *parameter, *body, *outside;
} features[] = {
    {"3d_image_writes", CL_DEVICE_IMAGE3D_MAX_DEPTH, -1, ", write_only image3d_t i",
     "write_imageui(i, (int4)0, (uint4)1); *p = 10 + get_image_depth(i);", ""},
    {"atomic_order_acq_rel", CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES, CL_DEVICE_ATOMIC_ORDER_ACQ_REL, "",
     ATOMIC("acq_rel", "work_group"), ""},
    {"atomic_order_seq_cst", CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES, CL_DEVICE_ATOMIC_ORDER_SEQ_CST, "",
     ATOMIC("seq_cst", "work_group"), ""},
    {"atomic_scope_device", CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES, CL_DEVICE_ATOMIC_SCOPE_DEVICE, "",
     ATOMIC("relaxed", "device"), ""},
    {"atomic_scope_all_devices", CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES, CL_DEVICE_ATOMIC_SCOPE_ALL_DEVICES, "",
     ATOMIC("relaxed", "all_devices"), ""},
    {"device_enqueue", CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES, CL_DEVICE_QUEUE_SUPPORTED, "",
     "queue_t q = get_default_queue();"
     "if (q != CLK_NULL_QUEUE) enqueue_kernel(q, 0, ndrange_1D(7), ^{ atom_inc(p); });", ""},
    {"generic_address_space", CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT, -1, "",
     "ulong own, *any = get_global_id(0) ? (ulong *)&own : p; if (to_global(any)) *any = 14;", ""},
    {"fp64", CL_DEVICE_DOUBLE_FP_CONFIG, -1, "", "*p = (1e15 + 7 * get_global_size(0)) - 1e15;", ""},
    {"images", CL_DEVICE_IMAGE_SUPPORT, -1, ", read_only image2d_t i", "atom_add(p, read_imageui(i, (int2)0).x);", ""},
    {"int64", CL_DEVICE_NATIVE_VECTOR_WIDTH_LONG, -1, "", "*p = (get_global_size(0) * 7ul << 40) >> 40;", ""},
    {"pipes", CL_DEVICE_PIPE_SUPPORT, -1, ", write_only pipe int q",
     "int packet = 0; if (!write_pipe(q, &packet)) atom_add(p, get_pipe_max_packets(q));", ""},
    {"program_scope_global_variables", CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE, -1, "",
     "atom_max(p, atomic_inc(pointer));", "global uint count = 13; global uint *global pointer = &count;"},
    {"read_write_images", CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS, -1, ", read_write image2d_t i",
     "write_imageui(i, (int2)0, (uint4)14); work_group_barrier(CLK_IMAGE_MEM_FENCE); *p = read_imageui(i, (int2)0).x;", ""},
    {"subgroups", CL_DEVICE_MAX_NUM_SUB_GROUPS, -1, "", "*p = sub_group_reduce_add(7);", ""},
    {"work_group_collective_functions", CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT, -1, "",
     "*p = work_group_reduce_add(7);", ""},
    {"integer_dot_product_input_4x8bit", CL_DEVICE_INTEGER_DOT_PRODUCT_CAPABILITIES_KHR,
     CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT_KHR, "", "*p = dot((uchar4)get_global_size(0), (uchar4)(1, 2, 3, 1));", ""},
    {"integer_dot_product_input_4x8bit_packed", CL_DEVICE_INTEGER_DOT_PRODUCT_CAPABILITIES_KHR,
     CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT_PACKED_KHR, "",
     "*p = dot_4x8packed_uu_uint(get_global_size(0) * 0x101, 0x0304);", ""},
};

// Prints the features that are not there.
CASE(each_feature_runs_if_its_macro_and_its_queries_say_so) {
    cl_name_version listed[64];
    size_t bytes;
    OK(clGetDeviceInfo(devices[0], CL_DEVICE_OPENCL_C_FEATURES, sizeof listed, listed, &bytes));
    CHECK(sizeof features / sizeof *features == 17);
    new_default_device_queue(16 << 10);
    for (int f = 0; f < 17; f++) {
        char macro[64], source[1024];
        int is_listed = 0;
        snprintf(macro, sizeof macro, "__opencl_c_%s", features[f].name);
        fprintf(stderr, "%s\n", macro);
        for (size_t i = 0; i < bytes / sizeof *listed; i++) is_listed |= !strcmp(listed[i].name, macro);
        CHECK(is_listed == !!(device_number(features[f].query) & features[f].mask));

        snprintf(source, sizeof source,
                 "#ifdef %s\n%s kernel void k(global ulong *p%s) { %s }\n#else\nkernel void k(global ulong *p) { *p = 1; }\n#endif",
                 macro, features[f].outside, features[f].parameter, features[f].body);
        cl_kernel kernel = kernel_for("-cl-std=CL3.0", source);
        cl_mem result = new_number(0);
        SET(kernel, 0, cl_mem, result);
        if (is_listed && strstr(features[f].parameter, "pipe"))
            SET(kernel, 1, cl_mem, NEW(clCreatePipe, context, 0, sizeof(int), 7, NULL));
        else if (is_listed && *features[f].parameter)
            SET(kernel, 1, cl_mem, new_image(strstr(features[f].parameter, "3d") ? CL_MEM_OBJECT_IMAGE3D : CL_MEM_OBJECT_IMAGE2D));
        run(kernel, 2);
        CHECK(number_in(queue, result) == (is_listed ? 14 : 1));
        if (!is_listed) puts(features[f].name);
    }
}

CASE(shared_memory_holds_pointers_and_takes_every_command) {
    cl_kernel sum = kernel_for("-cl-std=CL2.0",
        "kernel void k(global ulong *node, global ulong *total) { for (; node; node = (global ulong *)node[0]) *total += node[1]; }");
    for (cl_svm_mem_flags grain = 0; grain <= CL_MEM_SVM_FINE_GRAIN_BUFFER; grain += CL_MEM_SVM_FINE_GRAIN_BUFFER) {
        cl_ulong (*nodes)[2] = clSVMAlloc(context, grain, 100 * sizeof *nodes, 0), *totals = clSVMAlloc(context, grain, 16, 0);
        cl_ulong thousand = 1000, seen[2];
        CHECK(nodes && totals);
        if (!grain) OK(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_WRITE, nodes, 100 * sizeof *nodes, NO_EVENTS));
        for (int i = 0; i < 100; i++) nodes[i][0] = i < 99 ? (cl_ulong)nodes[i + 1] : 0, nodes[i][1] = i;
        if (!grain) OK(clEnqueueSVMUnmap(queue, nodes, NO_EVENTS));
        OK(clEnqueueSVMMemFill(queue, totals, &thousand, sizeof thousand, 16, NO_EVENTS));
        OK(clSetKernelArgSVMPointer(sum, 0, nodes[10]));
        OK(clSetKernelArgSVMPointer(sum, 1, totals + 1));
        run(sum, 1);
        OK(clEnqueueSVMMemcpy(queue, CL_TRUE, seen, totals, 16, NO_EVENTS));
        CHECK(seen[0] == 1000 && seen[1] == 1000 + 4950 - 45);
        GIVES(CL_INVALID_VALUE, clEnqueueSVMMemFill(queue, totals + 1, &thousand, sizeof thousand, 16, NO_EVENTS));
        OK(clEnqueueSVMFree(queue, 2, (void *[]){nodes, totals}, NULL, NULL, NO_EVENTS));
        OK(clFinish(queue));
        GIVES(CL_INVALID_VALUE, clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_READ, totals, 8, NO_EVENTS));
    }
    cl_ulong has_atomics = device_number(CL_DEVICE_SVM_CAPABILITIES) & CL_DEVICE_SVM_ATOMICS;
    CHECK(!has_atomics == !clSVMAlloc(context, CL_MEM_SVM_FINE_GRAIN_BUFFER | CL_MEM_SVM_ATOMICS, 8, 0));
}

CASE(a_pipe_is_no_buffer) {
    cl_mem pipe = NEW(clCreatePipe, context, 0, sizeof(cl_ulong), 64, NULL), total = new_number(0);
    cl_kernel put = kernel_for("-cl-std=CL2.0",
        "kernel void k(write_only pipe ulong p) { ulong id = get_global_id(0); write_pipe(p, &id); }");
    cl_kernel take = kernel_for("-cl-std=CL2.0",
        "kernel void k(read_only pipe ulong p, global ulong *total) { ulong id; if (!read_pipe(p, &id)) atom_add(total, id); }");
    GIVES(CL_INVALID_MEM_OBJECT, clSetKernelArg(take, 0, sizeof total, &total));
    GIVES(CL_INVALID_MEM_OBJECT, clSetKernelArg(take, 1, sizeof pipe, &pipe));
    CHECK(clEnqueueReadBuffer(queue, pipe, CL_TRUE, 0, 1, &(char){0}, NO_EVENTS) < 0);
    SET(put, 0, cl_mem, pipe);
    SET(take, 0, cl_mem, pipe);
    SET(take, 1, cl_mem, total);
    run(put, 50);
    run(take, 64);
    CHECK(number_in(queue, total) == 49 * 50 / 2);
}

CASE(a_full_device_queue_refuses_and_a_parent_ends_after_its_children) {
    cl_kernel parent = kernel_for("-cl-std=CL2.0 -g",
        "kernel void k(global long *children, global long *refusal) {"
        "    int status;"
        "    while (!(status = enqueue_kernel(get_default_queue(), 0, ndrange_1D(1), ^{ atom_add(children, 1001); }))) --*children;"
        "    *refusal = status;"
        "}");
    cl_mem children = new_number(0), refusal = new_number(0);
    cl_command_queue on_device = new_default_device_queue(4096), profiled = new_queue(devices[0], CL_QUEUE_PROFILING_ENABLE);
    cl_ulong end, complete;
    cl_event event;
    SET(parent, 0, cl_mem, children);
    SET(parent, 1, cl_mem, refusal);
    GIVES(CL_INVALID_COMMAND_QUEUE, clEnqueueNDRangeKernel(on_device, parent, 1, NULL, &(size_t){1}, NULL, NO_EVENTS));
    OK(clEnqueueNDRangeKernel(profiled, parent, 1, NULL, &(size_t){1}, NULL, 0, NULL, &event));
    OK(clWaitForEvents(1, &event));
    cl_long count = number_in(queue, children);
    CHECK(count >= 10000 && count % 1000 == 0 && (cl_long)number_in(queue, refusal) == -161);
    OK(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL));
    OK(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_COMPLETE, sizeof complete, &complete, NULL));
    CHECK(end < complete);
}
