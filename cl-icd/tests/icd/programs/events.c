// Order, user events, callbacks and times.

CASE(a_failed_user_event_cancels_what_waits_for_it) {
    cl_kernel kernel = new_kernel(APPEND);
    cl_mem number = new_number(1);
    cl_event user = NEW(clCreateUserEvent, context), read;
    cl_ulong untouched = 77;
    cl_event first = append(queue, kernel, number, 2, user);
    cl_event second = append(new_queue(devices[0], 0), kernel, number, 3, first);
    OK(clEnqueueReadBuffer(queue, number, CL_FALSE, 0, 8, &untouched, 1, &second, &read));
    CHECK(status_of(first) == CL_QUEUED && status_of(user) == CL_SUBMITTED);

    OK(clSetUserEventStatus(user, -1234));
    GIVES(CL_INVALID_OPERATION, clSetUserEventStatus(user, CL_COMPLETE));
    GIVES(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, clWaitForEvents(1, &read));
    OK(clFinish(queue));
    CHECK(status_of(user) == -1234 && status_of(first) < 0 && status_of(second) < 0 && untouched == 77);
    CHECK(status_of(append(queue, kernel, number, 4, user)) < 0);
    GIVES(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST,
          clEnqueueReadBuffer(queue, number, CL_TRUE, 0, 8, &untouched, 1, &user, NULL));
    append(queue, kernel, number, 5, NULL);
    CHECK(number_in(queue, number) == 15 && untouched == 77);
}

CASE(a_user_event_holds_more_than_a_ring_and_more_scratch) {
    cl_kernel add = new_kernel("kernel void k(global ulong *p, uint n) { *p += n; }");
    cl_kernel spill = new_kernel("kernel void k(global ulong *p, uint n) {"
                                 "  volatile uint stack[500];"
                                 "  for (uint i = 0; i < 500; i++) stack[i] = i;"
                                 "  *p *= stack[n]; }");
    cl_mem number = new_number(0);
    cl_event user = NEW(clCreateUserEvent, context);
    for (int i = 0; i < 5000; i++) OK(clReleaseEvent(append(queue, add, number, 1, i ? NULL : user)));
    cl_event last = append(queue, spill, number, 3, NULL);
    CHECK(status_of(last) == CL_QUEUED && number_in(new_queue(devices[0], 0), number) == 0);
    OK(clSetUserEventStatus(user, CL_COMPLETE));
    CHECK(number_in(queue, number) == 15000);
}

CASE(a_read_completes_after_a_flush_with_no_further_call) {
    for (size_t size = 16; size <= 16 << 20; size *= 1024) {
        volatile unsigned char *bytes = calloc(size, 1);
        cl_mem buffer = NEW(clCreateBuffer, context, 0, size, NULL);
        OK(clEnqueueFillBuffer(queue, buffer, "\7", 1, 0, size, NO_EVENTS));
        OK(clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, size, (void *)bytes, NO_EVENTS));
        OK(clFlush(queue));
        while (bytes[0] != 7 || bytes[size - 1] != 7) usleep(1000);
    }
}

CASE(a_write_reads_its_source_only_when_its_turn_comes) {
    cl_mem first = new_number(0), second = new_number(0);
    cl_event user = NEW(clCreateUserEvent, context);
    cl_ulong source = 1, passed = 0;
    OK(clEnqueueWriteBuffer(queue, first, CL_FALSE, 0, 8, &source, 1, &user, NULL));
    source = 2;
    OK(clSetUserEventStatus(user, CL_COMPLETE));
    OK(clEnqueueReadBuffer(queue, first, CL_FALSE, 0, 8, &passed, NO_EVENTS));
    OK(clEnqueueWriteBuffer(queue, second, CL_FALSE, 0, 8, &passed, NO_EVENTS));
    CHECK(number_in(queue, second) == 2);
}

CASE(out_of_order_commands_pass_held_ones_but_not_barriers) {
    cl_command_queue loose = new_queue(devices[0], CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    cl_kernel kernel = new_kernel(APPEND);
    cl_mem number = new_number(0);
    cl_event early = NEW(clCreateUserEvent, context), late = NEW(clCreateUserEvent, context), marker;
    append(loose, kernel, number, 3, late);
    cl_event passing = append(loose, kernel, number, 1, NULL);
    OK(clEnqueueMarkerWithWaitList(loose, 0, NULL, &marker));
    cl_event past_marker = append(loose, kernel, number, 2, passing);
    OK(clWaitForEvents(1, &past_marker));

    OK(clEnqueueBarrierWithWaitList(loose, NO_EVENTS));
    cl_event fourth = append(loose, kernel, number, 4, early);
    append(loose, kernel, number, 5, fourth);
    OK(clSetUserEventStatus(early, CL_COMPLETE));
    CHECK(status_of(marker) > CL_COMPLETE && status_of(fourth) > CL_COMPLETE && number_in(queue, number) == 12);
    OK(clSetUserEventStatus(late, CL_COMPLETE));
    OK(clFinish(loose));
    CHECK(status_of(marker) == CL_COMPLETE && number_in(queue, number) == 12345);
}

CASE(a_shared_buffer_does_not_order_queues) {
    cl_command_queue other = new_queue(devices[0], 0);
    cl_kernel kernel = new_kernel(APPEND);
    cl_mem number = new_number(0);
    cl_event user = NEW(clCreateUserEvent, context);
    append(queue, kernel, number, 2, user);
    append(other, kernel, number, 1, NULL);
    OK(clFinish(other));
    OK(clSetUserEventStatus(user, CL_COMPLETE));
    CHECK(number_in(queue, number) == 12);
}

static struct { cl_kernel kernel; cl_mem number; cl_event done; } chain;

static void next_link(cl_event event, cl_int status, void *digit) {
    CHECK(status == CL_COMPLETE);
    OK(clReleaseEvent(event));
    if ((size_t)digit == 9) return OK(clSetUserEventStatus(chain.done, CL_COMPLETE));
    cl_event next = append(queue, chain.kernel, chain.number, (size_t)digit + 1, NULL);
    OK(clSetEventCallback(next, CL_COMPLETE, next_link, (char *)digit + 1));
}

CASE(callbacks_may_enqueue_and_release) {
    chain.kernel = new_kernel(APPEND), chain.number = new_number(0), chain.done = NEW(clCreateUserEvent, context);
    cl_event start = NEW(clCreateUserEvent, context);
    OK(clSetEventCallback(append(queue, chain.kernel, chain.number, 1, start), CL_COMPLETE, next_link, (void *)1));
    OK(clSetUserEventStatus(start, CL_COMPLETE));
    OK(clWaitForEvents(1, &chain.done));
    CHECK(number_in(queue, chain.number) == 123456789);
}

static cl_ulong raw_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_RAW, &now);
    return now.tv_sec * 1000000000ul + now.tv_nsec;
}

// With 5% of drift left in, the later commands would be 25 ms out.
CASE(times_are_on_the_hosts_clock) {
    cl_command_queue timed = new_queue(devices[0], CL_QUEUE_PROFILING_ENABLE);
    cl_kernel kernel = new_kernel(APPEND);
    cl_mem number = new_number(0);
    cl_ulong before[3], after[3], device_time, host_time, slack = 10000000;
    cl_event events[3];
    for (int i = 0; i < 3; i++) {
        before[i] = raw_now();
        if (i == 1) OK(clEnqueueReadBuffer(timed, number, CL_FALSE, 0, 8, &host_time, 0, NULL, &events[i]));
        else events[i] = append(timed, kernel, number, 1, NULL);
        OK(clFinish(timed));
        after[i] = raw_now();
        usleep(500000);
    }
    for (int i = 0; i < 3; i++) {
        cl_ulong times[5];
        for (int moment = 0; moment < 5; moment++) {
            OK(clGetEventProfilingInfo(events[i], CL_PROFILING_COMMAND_QUEUED + moment, 8, &times[moment], NULL));
            CHECK(moment == 0 || times[moment - 1] <= times[moment]);
        }
        CHECK(before[i] - slack <= times[0] && times[2] < times[3] && times[4] <= after[i] + slack);
    }
    cl_ulong start = raw_now();
    OK(clGetDeviceAndHostTimer(devices[0], &device_time, &host_time));
    CHECK(start <= host_time && host_time == device_time && host_time <= raw_now());
    GIVES(CL_PROFILING_INFO_NOT_AVAILABLE,
          clGetEventProfilingInfo(append(queue, kernel, number, 1, NULL), CL_PROFILING_COMMAND_END, 8, &start, NULL));
}

static void *count_up(void *original) {
    cl_kernel kernel = NEW(clCloneKernel, original);
    cl_mem number = new_number(0);
    cl_ulong seen[100];
    for (int i = 0; i < 100; i++) {
        OK(clReleaseEvent(append(queue, kernel, number, 3, NULL)));
        OK(clEnqueueReadBuffer(queue, number, i % 10 == 0, 0, 8, &seen[i], NO_EVENTS));
    }
    OK(clFinish(queue));
    for (int i = 0; i < 100; i++) CHECK(seen[i] == 3 * (i + 1));
    return NULL;
}

CASE(threads_share_a_context_and_a_queue) {
    cl_kernel add = new_kernel("kernel void k(global ulong *p, uint n) { *p += n; }");
    pthread_t threads[4];
    for (int i = 0; i < 4; i++) CHECK(!pthread_create(&threads[i], NULL, count_up, add));
    for (int i = 0; i < 4; i++) CHECK(!pthread_join(threads[i], NULL));
}

CASE(a_command_buffer_keeps_its_arguments_and_follows_its_wait_list) {
    cl_platform_id platform;
    OK(clGetPlatformIDs(1, &platform, NULL));
#define EXTENSION(result, name, ...) result (*name)(__VA_ARGS__) = clGetExtensionFunctionAddressForPlatform(platform, #name)
    EXTENSION(void *, clCreateCommandBufferKHR, cl_uint, cl_command_queue *, void *, cl_int *);
    EXTENSION(cl_int, clCommandNDRangeKernelKHR, void *, void *, void *, cl_kernel, cl_uint, size_t *, size_t *, size_t *,
              cl_uint, cl_uint *, cl_uint *, void *);
    EXTENSION(cl_int, clCommandCopyBufferKHR, void *, void *, void *, cl_mem, cl_mem, size_t, size_t, size_t, cl_uint,
              cl_uint *, cl_uint *, void *);
    EXTENSION(cl_int, clFinalizeCommandBufferKHR, void *);
    EXTENSION(cl_int, clEnqueueCommandBufferKHR, cl_uint, void *, void *, cl_uint, cl_event *, cl_event *);
    EXTENSION(cl_int, clReleaseCommandBufferKHR, void *);

    // With two GPUs, the buffers are on the other one at each replay.
    cl_command_queue other = new_queue(devices[!!devices[1]], 0);
    cl_kernel kernel = new_kernel(APPEND);
    cl_mem number = new_number(0), copy = new_number(0);
    void *list = NEW(clCreateCommandBufferKHR, 1, &queue, NULL);
    cl_uint point;
    SET(kernel, 0, cl_mem, number);
    SET(kernel, 1, cl_uint, 1);
    OK(clCommandNDRangeKernelKHR(list, NULL, NULL, kernel, 1, NULL, &(size_t){1}, NULL, 0, NULL, &point, NULL));
    GIVES(-1139, clCommandCopyBufferKHR(list, NULL, NULL, number, copy, 0, 0, 8, 1, &(cl_uint){point + 1}, NULL, NULL));
    OK(clCommandCopyBufferKHR(list, NULL, NULL, number, copy, 0, 0, 8, 1, &point, NULL, NULL));
    GIVES(CL_INVALID_OPERATION, clEnqueueCommandBufferKHR(0, NULL, list, NO_EVENTS));
    OK(clFinalizeCommandBufferKHR(list));

    cl_event user = NEW(clCreateUserEvent, context), last = user;
    for (int digit = 2; digit < 5; digit++) {
        cl_event appended = append(other, kernel, number, digit, last);
        OK(clEnqueueCommandBufferKHR(0, NULL, list, 1, &appended, &last));
    }
    OK(clReleaseCommandBufferKHR(list));
    CHECK(status_of(last) == CL_QUEUED);
    OK(clSetUserEventStatus(user, CL_COMPLETE));
    CHECK(number_in(queue, copy) == 213141);
}
