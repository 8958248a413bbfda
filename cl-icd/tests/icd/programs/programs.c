// Programs, kernels and their arguments.

static void check_appends(cl_kernel kernel) {
    cl_mem number = new_number(4);
    append(queue, kernel, number, 2, NULL);
    CHECK(number_in(queue, number) == 42);
}

CASE(source_as_people_save_it_builds) {
    check_appends(new_kernel("\xef\xbb\xbf// Gr\xc3\xbc\xc3\x9f" "e, and Latin-1: \xfc\r\n#define A \\\r\n 1\r\n" APPEND));
    const char *pieces[] = {"// counted with its terminator\n", APPEND "left out"};
    size_t lengths[] = {strlen(pieces[0]) + 1, strlen(APPEND)};
    check_appends(kernel_of(NEW(clCreateProgramWithSource, context, 2, pieces, lengths)));
}

CASE(an_error_has_the_users_line_number) {
    cl_program program = new_program("kernel void k(void) {\r\n\r\n  missing = 1;\r\n}");
    GIVES(CL_BUILD_PROGRAM_FAILURE, clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    CHECK(strstr(build_log(program), ":3:3: error: use of undeclared identifier 'missing'"));
    GIVES(CL_INVALID_BUILD_OPTIONS, clBuildProgram(program, 0, NULL, "; touch file", NULL, NULL));
    OK(clBuildProgram(program, 0, NULL, "-D \"missing=int found\"", NULL, NULL));
}

CASE(arguments_are_kept_replaced_and_checked) {
    cl_kernel kernel = new_kernel(
        "kernel void k(char c, local char *a, local long *b, long8 v, global ulong *out, global int *null) {"
        "  a[c] = 1, b[c] = 2; barrier(CLK_LOCAL_MEM_FENCE); *out = a[c] + 10 * b[c] + 100 * v.s7 + !!null; }");
    cl_mem first = new_number(0), second = new_number(0);
#define LAUNCH() clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){1}, NULL, NO_EVENTS)
    SET(kernel, 0, cl_char, 40);
    OK(clSetKernelArg(kernel, 2, 41 * 8, NULL));
    OK(clSetKernelArg(kernel, 1, 41, NULL));
    SET(kernel, 3, cl_long8, .s[7] = 3);
    SET(kernel, 4, cl_mem, first);
    GIVES(CL_INVALID_KERNEL_ARGS, LAUNCH());
    OK(clSetKernelArg(kernel, 5, sizeof(cl_mem), NULL));
    OK(LAUNCH());
    SET(kernel, 3, cl_long8, .s[7] = 4);
    SET(kernel, 4, cl_mem, second);
    OK(LAUNCH());
    CHECK(number_in(queue, first) == 321 && number_in(queue, second) == 421);

    GIVES(CL_INVALID_ARG_SIZE, clSetKernelArg(kernel, 0, 4, &(int){0}));
    GIVES(CL_INVALID_ARG_INDEX, clSetKernelArg(kernel, 6, 4, &(int){0}));
    GIVES(CL_INVALID_MEM_OBJECT, clSetKernelArg(kernel, 4, sizeof queue, &queue));
    cl_ulong local_bytes;
    OK(clGetDeviceInfo(devices[0], CL_DEVICE_LOCAL_MEM_SIZE, sizeof local_bytes, &local_bytes, NULL));
    OK(clSetKernelArg(kernel, 1, local_bytes, NULL));
    GIVES(CL_OUT_OF_RESOURCES, LAUNCH());
    OK(clSetKernelArg(kernel, 1, 41, NULL));
    OK(clReleaseMemObject(second));
    GIVES(CL_INVALID_KERNEL_ARGS, LAUNCH());
}

CASE(a_kernel_may_ask_for_1024_work_items) {
    cl_kernel large = new_kernel("kernel __attribute__((reqd_work_group_size(32, 32, 1))) void k(global ulong *p) {"
                                 "  atom_add(p, get_local_size(0) * get_local_size(1)); }");
    cl_mem number = new_number(0);
    SET(large, 0, cl_mem, number);
    OK(clEnqueueNDRangeKernel(queue, large, 2, NULL, (size_t[]){64, 32}, (size_t[]){32, 32}, NO_EVENTS));
    CHECK(number_in(queue, number) == 2048 * 1024);
    GIVES(CL_INVALID_WORK_GROUP_SIZE, clEnqueueNDRangeKernel(queue, large, 2, NULL, (size_t[]){64, 32}, (size_t[]){16, 16}, NO_EVENTS));

    // Any other kernel takes the size that the device states.
    size_t most;
    cl_kernel usual = new_kernel("kernel void k(global ulong *p) { *p = get_local_size(0); }");
    OK(clGetDeviceInfo(devices[0], CL_DEVICE_MAX_WORK_GROUP_SIZE, sizeof most, &most, NULL));
    SET(usual, 0, cl_mem, number);
    OK(clEnqueueNDRangeKernel(queue, usual, 1, NULL, &most, &most, NO_EVENTS));
    CHECK(number_in(queue, number) == 256);
}

CASE(bad_handles_get_their_codes) {
    cl_mem number = new_number(0);
    cl_int code;
    GIVES(CL_INVALID_COMMAND_QUEUE, clFinish((void *)context));
    GIVES(CL_INVALID_MEM_OBJECT, clEnqueueFillBuffer(queue, NULL, "", 1, 0, 1, NO_EVENTS));
    GIVES(CL_INVALID_SAMPLER, clSetKernelArg(new_kernel("kernel void k(sampler_t s) {}"), 0, sizeof(cl_sampler), NULL));
    GIVES(CL_INVALID_KERNEL, clReleaseKernel((void *)number));
    GIVES(CL_INVALID_EVENT_WAIT_LIST, clEnqueueMarkerWithWaitList(queue, 1, (void *)&number, NULL));
    GIVES(CL_INVALID_VALUE, clEnqueueSVMUnmap(queue, &code, NO_EVENTS));
    CHECK(!clCreateProgramWithIL(context, "", 1, &code) && code == CL_INVALID_OPERATION);
    context = NEW(clCreateContext, NULL, 1, devices, NULL, NULL);
    GIVES(CL_INVALID_CONTEXT, clEnqueueCopyBuffer(queue, number, new_number(0), 0, 0, 8, NO_EVENTS));
}

CASE(stale_handles_get_their_codes) {
    cl_program program = new_program(APPEND);
    cl_kernel kernel = new_kernel(APPEND), live = new_kernel(APPEND);
    cl_mem number = new_number(0);
    cl_event event = append(queue, kernel, number, 1, NULL);
    cl_command_queue other = new_queue(devices[0], 0);
    cl_context spare = NEW(clCreateContext, NULL, 1, devices, NULL, NULL);
    OK(clReleaseProgram(program) | clReleaseKernel(kernel) | clReleaseMemObject(number) | clReleaseEvent(event));
    OK(clReleaseCommandQueue(other) | clReleaseContext(spare));
    // An allocator would give these the same addresses.
    for (int i = 0; i < 100; i++) {
        new_program(APPEND), new_queue(devices[0], 0), append(queue, live, new_number(0), 1, NULL);
        NEW(clCloneKernel, live), NEW(clCreateContext, NULL, 1, devices, NULL, NULL);
    }
    GIVES(CL_INVALID_PROGRAM, clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    GIVES(CL_INVALID_KERNEL, clRetainKernel(kernel));
    GIVES(CL_INVALID_MEM_OBJECT, clSetKernelArg(live, 0, sizeof number, &number));
    GIVES(CL_INVALID_EVENT, clWaitForEvents(1, &event));
    GIVES(CL_INVALID_COMMAND_QUEUE, clFinish(other));
    GIVES(CL_INVALID_CONTEXT, clReleaseContext(spare));

    // The queue's reference is not the program's to release.
    number = new_number(5);
    OK(clReleaseContext(context));
    GIVES(CL_INVALID_CONTEXT, clReleaseContext(context));
    CHECK(number_in(queue, number) == 5);
}

CASE(save_binary) {
    cl_program program = new_program(APPEND);
    size_t size;
    OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    OK(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL));
    unsigned char *binary = malloc(size);
    OK(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL));
    CHECK(fwrite(binary, size, 1, fopen("binary", "w")) == 1);
}

CASE(load_binary) {
    static unsigned char binary[1 << 16];
    size_t size = fread(binary, 1, sizeof binary, fopen("binary", "r")), half = size / 2;
    const unsigned char *start = binary;
    cl_int status, code;
    check_appends(kernel_of(NEW(clCreateProgramWithBinary, context, 1, devices, &size, &start, NULL)));
    CHECK(!clCreateProgramWithBinary(context, 1, devices, &half, &start, &status, &code));
    CHECK(status == CL_INVALID_BINARY && code == CL_INVALID_BINARY);

    cl_program program = new_program(APPEND);
    GIVES(CL_COMPILER_NOT_AVAILABLE, clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    puts(build_log(program));
}

#define ASK(kernel, name, input, answer) \
    clGetKernelSubGroupInfo(kernel, devices[0], CL_KERNEL_##name, sizeof input, &input, sizeof answer, &answer, NULL)

CASE(sub_group_queries_agree_with_the_kernel) {
    cl_program program = new_program(
        "kernel void k(global ulong *p) { *p = 100 * get_num_sub_groups() + get_max_sub_group_size(); }"
        "__attribute__((reqd_work_group_size(16, 8, 1))) kernel void fixed() {}");
    OK(clBuildProgram(program, 0, NULL, "-cl-std=CL3.0", NULL, NULL));
    cl_kernel kernel = NEW(clCreateKernel, program, "k"), fixed = NEW(clCreateKernel, program, "fixed");
    cl_mem number = new_number(0);
    SET(kernel, 0, cl_mem, number);
    size_t groups[][2] = {{3, 5}, {13, 5}, {64, 4}}, count, wave, line, plane[2], four[4] = {1, 1, 1, 1};
    for (int i = 0; i < 3; i++) {
        OK(ASK(kernel, SUB_GROUP_COUNT_FOR_NDRANGE, groups[i], count));
        OK(ASK(kernel, MAX_SUB_GROUP_SIZE_FOR_NDRANGE, groups[i], wave));
        OK(clEnqueueNDRangeKernel(queue, kernel, 2, NULL, groups[i], groups[i], NO_EVENTS));
        CHECK(number_in(queue, number) == 100 * count + wave);
    }
    OK(ASK(kernel, MAX_NUM_SUB_GROUPS, four, line));
    CHECK(line == count);
    OK(ASK(kernel, LOCAL_SIZE_FOR_SUB_GROUP_COUNT, count, plane));
    CHECK(plane[0] == 256 && plane[1] == 1);
    count = 128 / wave;
    OK(ASK(fixed, LOCAL_SIZE_FOR_SUB_GROUP_COUNT, count, plane));
    OK(ASK(fixed, LOCAL_SIZE_FOR_SUB_GROUP_COUNT, count, line));
    CHECK(plane[0] == 16 && plane[1] == 8 && line == 0);
    count = SIZE_MAX;
    OK(ASK(kernel, LOCAL_SIZE_FOR_SUB_GROUP_COUNT, count, plane));
    CHECK(plane[0] == 0 && plane[1] == 0);
    GIVES(CL_INVALID_VALUE, ASK(kernel, SUB_GROUP_COUNT_FOR_NDRANGE, four, count));
    GIVES(CL_INVALID_VALUE, ASK(kernel, LOCAL_SIZE_FOR_SUB_GROUP_COUNT, plane, line));
}

CASE(print) {
    cl_kernel kernel = new_kernel("kernel void k(global ulong *p, uint n) {"
                                  "  printf(\"%u: %.2v2hlf %lx %s\\n\", n, (float2)(1.5f, -2), *p, \"text\"); }");
    cl_mem number = new_number(255);
    for (int n = 0; n < 2; n++) {
        puts(n ? "between" : "before");
        OK(clWaitForEvents(1, &(cl_event){append(queue, kernel, number, n, NULL)}));
    }
    puts("after");
}

CASE(fault) {
    cl_kernel kernel = new_kernel(APPEND);
    cl_mem number = new_number(0);
    cl_event wild = append(queue, kernel, NULL, 1, NULL);
    GIVES(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, clWaitForEvents(1, &wild));
    CHECK(status_of(wild) == CL_OUT_OF_RESOURCES);
    GIVES(CL_OUT_OF_RESOURCES, clFinish(queue));
    GIVES(CL_OUT_OF_RESOURCES, clEnqueueFillBuffer(queue, number, "", 1, 0, 1, NO_EVENTS));
}

// The allocator hands a released buffer's handle to the next one.
CASE(an_argument_follows_its_handle_to_a_new_buffer) {
    cl_kernel kernel = new_kernel(APPEND);
    SET(kernel, 1, cl_uint, 7);
    for (cl_ulong start = 0; start < 20; start++) {
        cl_mem buffer = new_number(start);
        SET(kernel, 0, cl_mem, buffer);
        OK(clSetKernelArgSVMPointer(kernel, 0, NULL));
        for (int turn = 0; turn < 2; turn++) {
            SET(kernel, 0, cl_mem, buffer);
            OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){1}, NULL, NO_EVENTS));
        }
        CHECK(number_in(queue, buffer) == 100 * start + 77);
        OK(clReleaseMemObject(buffer));
        GIVES(CL_INVALID_KERNEL_ARGS, clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){1}, NULL, NO_EVENTS));
        buffer = new_number(start);
        SET(kernel, 0, cl_mem, buffer);
        OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){1}, NULL, NO_EVENTS));
        CHECK(number_in(queue, buffer) == 10 * start + 7);
        OK(clReleaseMemObject(buffer));
    }
}
