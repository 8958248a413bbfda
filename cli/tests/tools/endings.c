// Programs that end, or are interrupted, with work in flight. The ICD tests' prelude comes first.

#include <signal.h>

static void CL_CALLBACK never(cl_event event, cl_int status, void *data) { CHECK(status < 0); }

// A kernel that spins for ever, a read and a callback behind it, and a launch that a user event holds.
static void start_endless_work(void) {
    static cl_ulong value;
    cl_kernel spin = new_kernel("kernel void k(volatile global ulong *p, uint n) { while (*p != n); }");
    cl_mem number = new_number(0);
    OK(clSetEventCallback(append(queue, spin, number, 1, NULL), CL_COMPLETE, never, NULL));
    OK(clEnqueueReadBuffer(queue, number, CL_FALSE, 0, sizeof value, &value, NO_EVENTS));
    append(new_queue(devices[0], 0), spin, number, 0, NEW(clCreateUserEvent, context));
}

static atomic_int interruptions;
static void count(int signal) { interruptions++; }

static void *keep_interrupting(void *thread) {
    while (usleep(500), !pthread_kill(*(pthread_t *)thread, SIGINT)) {}
    return NULL;
}

static void press_ctrl_c_again_and_again(void (*handler)(int)) {
    static pthread_t own, other;
    own = pthread_self();
    CHECK(!sigaction(SIGINT, &(struct sigaction){.sa_handler = handler}, NULL));
    CHECK(!pthread_create(&other, NULL, keep_interrupting, &own));
}

CASE(exits) {
    start_endless_work();
    exit(7);
}

CASE(is_interrupted) {
    start_endless_work();
    press_ctrl_c_again_and_again(SIG_DFL);
    clFinish(queue);
}

CASE(handles_interruptions) {
    cl_kernel slow = new_kernel("kernel void k(volatile global ulong *p, uint n) { while (n--) ++*p; }");
    cl_mem number = new_number(0);
    press_ctrl_c_again_and_again(count);
    for (int round = 1; round <= 5 || interruptions < 50; round++) {
        cl_event done = append(queue, slow, number, 5000, NULL);
        OK(clWaitForEvents(1, &done));
        CHECK(number_in(queue, number) == 5000 * round);
    }
}

CASE(waits_too_long) {
    start_endless_work();
    GIVES(CL_OUT_OF_RESOURCES, clFinish(queue));
}
