// Transfers, maps, and buffers on several devices.

static unsigned char *random_bytes(size_t size) {
    unsigned char *bytes = malloc(size);
    for (size_t i = 0; i < size; i++) bytes[i] = rand();
    return bytes;
}

typedef struct { size_t origin[3], row, slice; } Place;

static void copy_box(unsigned char *to, Place t, const unsigned char *from, Place f, const size_t region[3]) {
    for (size_t z = 0; z < region[2]; z++)
        for (size_t y = 0; y < region[1]; y++)
            memcpy(to + t.origin[0] + (t.origin[1] + y) * t.row + (t.origin[2] + z) * t.slice,
                   from + f.origin[0] + (f.origin[1] + y) * f.row + (f.origin[2] + z) * f.slice, region[0]);
}

static void check_equal(cl_mem buffer, const unsigned char *model, size_t size) {
    unsigned char *bytes = malloc(size);
    OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, size, bytes, NO_EVENTS));
    CHECK(!memcmp(bytes, model, size));
    free(bytes);
}

CASE(boxes_are_read_written_and_copied) {
    size_t regions[][3] = {{1, 1, 1}, {3, 300, 2}, {37, 5, 4}, {4100, 3, 1}, {300001, 2, 1}};
    for (int i = 0; i < 5; i++) {
        size_t *region = regions[i];
        Place a = {{3, 1, 1}, region[0] + 5}, b = {{1, 2, 0}, region[0] + 18};
        a.slice = a.row * (region[1] + 1), b.slice = b.row * (region[1] + 2);
        size_t size = b.slice * (region[2] + 1);
        unsigned char *host = random_bytes(size), *first = random_bytes(size), *second = random_bytes(size);
        cl_mem one = NEW(clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, size, first);
        cl_mem two = NEW(clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, size, second);

        OK(clEnqueueWriteBufferRect(queue, one, i % 2, a.origin, b.origin, region, a.row, a.slice, b.row, b.slice, host, NO_EVENTS));
        copy_box(first, a, host, b, region);
        OK(clEnqueueCopyBufferRect(queue, one, two, a.origin, b.origin, region, a.row, a.slice, b.row, b.slice, NO_EVENTS));
        copy_box(second, b, first, a, region);
        check_equal(one, first, size);
        check_equal(two, second, size);

        memcpy(host, first, size);
        OK(clEnqueueReadBufferRect(queue, two, i % 2, a.origin, b.origin, region, a.row, a.slice, b.row, b.slice, host, NO_EVENTS));
        copy_box(first, b, second, a, region);
        OK(clFinish(queue));
        CHECK(!memcmp(host, first, size));
        GIVES(CL_MEM_COPY_OVERLAP, clEnqueueCopyBufferRect(queue, one, one, a.origin, a.origin, region, a.row, a.slice, a.row, a.slice, NO_EVENTS));
        GIVES(CL_INVALID_VALUE, clEnqueueReadBufferRect(queue, one, 1, (size_t[]){0, 0, -1}, b.origin, region, 0, 0, 0, 0, host, NO_EVENTS));
    }
}

static cl_mem part_of(cl_mem buffer, size_t origin, size_t size) {
    return NEW(clCreateSubBuffer, buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){origin, size});
}

// gfx12 cannot number so many work-groups.
CASE(a_box_of_very_many_slices_is_copied) {
    size_t region[] = {1, 1, 70001}, size = 3 * 70002;
    Place a = {{1, 0, 1}, 2, 2}, b = {{2, 0, 0}, 3, 3};
    unsigned char *first = random_bytes(size), *second = random_bytes(size);
    cl_mem one = NEW(clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, size, first);
    cl_mem two = NEW(clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, size, second);
    OK(clEnqueueCopyBufferRect(queue, one, two, a.origin, b.origin, region, a.row, a.slice, b.row, b.slice, NO_EVENTS));
    copy_box(second, b, first, a, region);
    check_equal(two, second, size);
}

CASE(maps_show_and_change_the_buffer) {
    cl_kernel kernel = new_kernel(APPEND);
    cl_mem_flags kinds[] = {CL_MEM_USE_HOST_PTR, CL_MEM_COPY_HOST_PTR, CL_MEM_COPY_HOST_PTR | CL_MEM_ALLOC_HOST_PTR};
    for (int i = 0; i < 3; i++) {
        cl_ulong host[32] = {[16] = 1, [17] = 8};
        cl_mem whole = NEW(clCreateBuffer, context, kinds[i], sizeof host, host), part = part_of(whole, 128, 16);
        append(queue, kernel, part, 2, NULL);
        cl_ulong *mapped = NEW(clEnqueueMapBuffer, queue, part, CL_FALSE, CL_MAP_READ | CL_MAP_WRITE, 0, 16, NO_EVENTS);
        OK(clFinish(queue));
        CHECK(mapped[0] == 12 && mapped[1] == 8 && (mapped == &host[16]) == (i == 0));
        mapped[0] = 5;
        GIVES(CL_INVALID_VALUE, clEnqueueUnmapMemObject(queue, part, mapped + 1, NO_EVENTS));
        OK(clEnqueueUnmapMemObject(queue, part, mapped, NO_EVENTS));
        GIVES(CL_INVALID_VALUE, clEnqueueUnmapMemObject(queue, part, mapped, NO_EVENTS));
        append(queue, kernel, part, 6, NULL);
        mapped = NEW(clEnqueueMapBuffer, queue, whole, CL_TRUE, CL_MAP_READ, 0, sizeof host, NO_EVENTS);
        CHECK(mapped[15] == 0 && mapped[16] == 56 && mapped[17] == 8);
    }
}

static void note_destruction(cl_mem buffer, void *flag) { *(atomic_int *)flag = 1; }

CASE(a_destructor_waits_for_commands_on_the_hosts_memory) {
    cl_ulong host = 4;
    atomic_int is_gone = 0;
    cl_mem buffer = NEW(clCreateBuffer, context, CL_MEM_USE_HOST_PTR, 8, &host);
    cl_event user = NEW(clCreateUserEvent, context);
    OK(clSetMemObjectDestructorCallback(buffer, note_destruction, &is_gone));
    OK(clReleaseEvent(append(queue, new_kernel(APPEND), buffer, 2, user)));
    NEW(clEnqueueMapBuffer, queue, buffer, CL_FALSE, CL_MAP_READ, 0, 8, NO_EVENTS);
    OK(clReleaseMemObject(buffer));
    CHECK(!is_gone);
    OK(clSetUserEventStatus(user, CL_COMPLETE));
    OK(clFinish(queue));
    CHECK(is_gone && host == 42);
}

CASE(buffers_move_between_gpus) {
    cl_command_queue far = new_queue(devices[1], 0);
    cl_kernel kernel = new_kernel(APPEND);
    cl_mem number = new_number(0);
    cl_event last = NULL;
    for (int digit = 1; digit <= 4; digit++) last = append(digit % 2 ? queue : far, kernel, number, digit, last);
    OK(clWaitForEvents(1, &last));
    CHECK(number_in(queue, number) == 1234);

    // The command that was enqueued first runs last.
    cl_event user = NEW(clCreateUserEvent, context);
    last = append(queue, kernel, number, 6, user);
    append(far, kernel, number, 5, NULL);
    OK(clFinish(far));
    OK(clSetUserEventStatus(user, CL_COMPLETE));
    OK(clEnqueueMigrateMemObjects(far, 1, &number, 0, 1, &last, NULL));
    CHECK(number_in(far, number) == 123456);

    // Each GPU writes its own half at the same time.
    size_t half = 1 << 20;
    unsigned char *model = random_bytes(2 * half);
    cl_mem whole = NEW(clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, 2 * half, model);
    for (int i = 0; i < 2; i++) {
        append(i ? far : queue, kernel, part_of(whole, i * half, half), 7, NULL);
        *(cl_ulong *)(model + i * half) = *(cl_ulong *)(model + i * half) * 10 + 7;
    }
    OK(clFinish(far));
    check_equal(whole, model, 2 * half);
}

// On a gfx1100 these are more than can have a hardware queue each.
CASE(sub_devices_share_buffers_and_programs) {
    cl_device_id all[17] = {devices[0]};
    cl_uint count, units;
    OK(clGetDeviceInfo(devices[0], CL_DEVICE_MAX_COMPUTE_UNITS, sizeof units, &units, NULL));
    cl_uint width = units > 48 ? (units + 15) / 16 : 3;
    OK(clCreateSubDevices(devices[0], (cl_device_partition_property[]){CL_DEVICE_PARTITION_EQUALLY, width, 0}, 16, all + 1, &count));
    OK(clGetDeviceInfo(all[count], CL_DEVICE_MAX_COMPUTE_UNITS, sizeof units, &units, NULL));
    CHECK(count >= 2 && units == width);
    context = NEW(clCreateContext, NULL, count + 1, all, NULL, NULL);
    cl_program program = new_program("kernel void k(global ulong *p, uint n) { *p = *p * 2 + n; }");
    OK(clBuildProgram(program, 1, all, NULL, NULL, NULL));
    cl_kernel kernel = NEW(clCreateKernel, program, "k");

    cl_mem number = new_number(0);
    cl_ulong expected = 0;
    cl_event events[16];
    for (cl_uint i = 0; i < count; expected = expected * 2 + i++)
        events[i] = append(new_queue(all[i + 1], 0), kernel, number, i, i ? events[i - 1] : NULL);
    cl_command_queue whole = new_queue(devices[0], 0);
    OK(clEnqueueBarrierWithWaitList(whole, count, events, NULL));
    CHECK(number_in(whole, number) == expected);
}
