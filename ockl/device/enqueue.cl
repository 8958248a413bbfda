// Device-side enqueue. Kernels only append commands to a log, which the host reads once they have ended. That
// suits all three wait flags. `ockl::enqueue` has the same layouts.

#define MAX_EVENTS 4096
// Blocks are compiled for clang's default work-group.
#define MAX_GROUP 256
#define MAX_LOCAL_BYTES 65536
#define LOCAL_ALIGNMENT 128

typedef struct {
    atomic_uint references;
    int status;
    atomic_ulong times;
    ulong nanoseconds[2];
} Event;

typedef struct {
    atomic_uint used, events_tried;
    ulong room, default_queue;
    Event events[MAX_EVENTS];
    char commands[];
} Log;

// Behind it come the events to wait for, the sizes of local arguments, and the block.
typedef struct {
    ulong descriptor, offset[3];
    uint size[3], group[3];
    uint dimensions, parent, event, waits, locals, block_bytes;
} Command;

// The loader fills it in.
typedef struct {
    ulong descriptor;
    uint private_bytes, local_bytes;
} Handle;

// Its name tells the host that the program logs in this way.
constant char __barecl_enqueue_1 = 0;

#define HIDDEN(index) (((constant ulong *)__builtin_amdgcn_implicitarg_ptr())[index])
#define RELAXED memory_order_relaxed, memory_scope_device
#define NUMBER(opaque) __builtin_astype(opaque, ulong)
#define NO_EVENT (~0u)

INLINE global Log *the_log(void) {
    __asm volatile("" : : "s"(&__barecl_enqueue_1));
    return (global Log *)HIDDEN(13);
}

// OpenCL names the cause only in programs that were built with -g.
int __oclc_debug_info(void);
INLINE int failure(int cause) { return __oclc_debug_info() ? cause : CLK_ENQUEUE_FAILURE; }

// An event's handle is its place plus one, so that zeroed memory holds none.
INLINE uint place_of(clk_event_t event) { return NUMBER(event) - 1; }
INLINE clk_event_t handle_of(uint place) { return __builtin_astype(place == NO_EVENT ? ~0ul : place + 1ul, clk_event_t); }
INLINE global Event *state_of(clk_event_t event) { return &the_log()->events[place_of(event)]; }

static uint new_event(uint references) {
    global Log *log = the_log();
    // Others move the shared cursor too, so only the start comes from it, and it stays ahead of every place in use.
    uint start = __opencl_atomic_fetch_add(&log->events_tried, 1, RELAXED);
    for (uint step = 0; step < MAX_EVENTS; step++) {
        uint place = (start + step) % MAX_EVENTS, unused = 0;
        global Event *event = &log->events[place];
        if (__opencl_atomic_compare_exchange_strong(&event->references, &unused, references, memory_order_acquire, RELAXED)) {
            event->status = CL_SUBMITTED;
            return place;
        }
    }
    return NO_EVENT;
}

OVERLOAD bool is_valid_event(clk_event_t event) {
    return the_log() && NUMBER(event) - 1 < MAX_EVENTS && __opencl_atomic_load(&state_of(event)->references, RELAXED);
}

OVERLOAD clk_event_t create_user_event(void) { return handle_of(the_log() ? new_event(1) : NO_EVENT); }

OVERLOAD void retain_event(clk_event_t event) {
    if (is_valid_event(event)) __opencl_atomic_fetch_add(&state_of(event)->references, 1, RELAXED);
}

OVERLOAD void release_event(clk_event_t event) {
    if (is_valid_event(event))
        __opencl_atomic_fetch_sub(&state_of(event)->references, 1, memory_order_release, memory_scope_device);
}

OVERLOAD void set_user_event_status(clk_event_t event, int status) {
    if (is_valid_event(event)) state_of(event)->status = status;
}

// If the event is not over yet, the host writes the times when it is, and then releases it.
OVERLOAD void capture_event_profiling_info(clk_event_t event, clk_profiling_info name, global void *times) {
    if (!is_valid_event(event) || !times) return;
    global Event *state = state_of(event);
    if (state->status <= CL_COMPLETE) __builtin_memcpy(times, state->nanoseconds, sizeof state->nanoseconds);
    else if (!__opencl_atomic_exchange(&state->times, (ulong)times, RELAXED)) retain_event(event);
}

OVERLOAD queue_t get_default_queue(void) { return __builtin_astype(the_log() ? the_log()->default_queue : 0, queue_t); }

INLINE int append(queue_t queue, Command command, const clk_event_t *waits, clk_event_t *made,
                  const private size_t *local_sizes, const char *block) {
    global Log *log = the_log();
    if (!log || !NUMBER(queue)) return failure(CLK_INVALID_QUEUE);
    if (!waits != !command.waits) return failure(CLK_INVALID_EVENT_WAIT_LIST);
    for (uint i = 0; i < command.waits; i++)
        if (!is_valid_event(waits[i])) return failure(CLK_INVALID_EVENT_WAIT_LIST);

    command.parent = HIDDEN(14);
    // The command holds a reference of its own.
    command.event = made ? new_event(2) : NO_EVENT;
    if (made && command.event == NO_EVENT) return failure(CLK_EVENT_ALLOCATION_FAILURE);

    // A refusal takes nothing, so the commands have no gaps.
    ulong bytes = (sizeof(Command) + 4ul * command.waits + 4ul * command.locals + command.block_bytes + 7) & ~7ul;
    uint start = __opencl_atomic_load(&log->used, RELAXED);
    do {
        if (bytes > log->room - start) {
            if (made) __opencl_atomic_store(&log->events[command.event].references, 0, memory_order_release, memory_scope_device);
            return failure(CLK_DEVICE_QUEUE_FULL);
        }
    } while (!__opencl_atomic_compare_exchange_strong(&log->used, &start, start + bytes, memory_order_relaxed, RELAXED));

    global Command *logged = (global Command *)(log->commands + start);
    *logged = command;
    global uint *word = (global uint *)(logged + 1);
    for (uint i = 0; i < command.waits; i++) {
        retain_event(waits[i]);
        *word++ = place_of(waits[i]);
    }
    for (uint i = 0; i < command.locals; i++) *word++ = local_sizes[i];
    __builtin_memcpy(word, block, command.block_bytes);
    if (made) *made = handle_of(command.event);
    return CLK_SUCCESS;
}

OVERLOAD int enqueue_marker(queue_t queue, uint count, const clk_event_t *waits, clk_event_t *made) {
    if (!count) return failure(CLK_INVALID_EVENT_WAIT_LIST);
    return append(queue, (Command){.waits = count}, waits, made, 0, 0);
}

INLINE ulong group_items(const ndrange_t *range) {
    ulong items = 1;
    for (uint axis = 0; axis < 3; axis++)
        if (axis < range->workDimension) items *= __builtin_elementwise_min(range->localWorkSize[axis], 1ul << 16);
    return items;
}

__attribute__((always_inline)) int __enqueue_kernel_events_varargs(
    queue_t queue, int flags, const private ndrange_t *range, uint count, const clk_event_t *waits, clk_event_t *made,
    const void *kernel_handle, const void *block, uint locals, const private size_t *local_sizes) {
    const global Handle *handle = (const global Handle *)kernel_handle;
    Command command = {handle->descriptor, .dimensions = range->workDimension, .waits = count, .locals = locals,
                       .block_bytes = *(const uint *)block};
    bool is_valid = command.dimensions - 1 < 3 && group_items(range) <= MAX_GROUP;
    for (uint axis = 0; axis < 3; axis++) {
        bool is_used = axis < command.dimensions;
        ulong offset = is_used ? range->globalWorkOffset[axis] : 0, size = is_used ? range->globalWorkSize[axis] : 1;
        is_valid &= size <= UINT_MAX && offset + size >= offset;
        command.offset[axis] = offset;
        command.size[axis] = size;
        command.group[axis] = is_used ? range->localWorkSize[axis] : 1;
    }
    if (!is_valid) return failure(CLK_INVALID_NDRANGE);

    ulong local_bytes = handle->local_bytes;
    for (uint i = 0; i < locals; i++) {
        if (!local_sizes[i]) return failure(CLK_INVALID_ARG_SIZE);
        local_bytes = ((local_bytes + LOCAL_ALIGNMENT - 1) & -LOCAL_ALIGNMENT) + local_sizes[i];
        if (local_sizes[i] > MAX_LOCAL_BYTES || local_bytes > MAX_LOCAL_BYTES) return failure(CLK_OUT_OF_RESOURCES);
    }
    return append(queue, command, waits, made, local_sizes, block);
}

int __enqueue_kernel_basic(queue_t queue, int flags, const private ndrange_t *range, const void *handle, const void *block) {
    return __enqueue_kernel_events_varargs(queue, flags, range, 0, 0, 0, handle, block, 0, 0);
}

int __enqueue_kernel_basic_events(queue_t queue, int flags, const private ndrange_t *range, uint count,
                                  const clk_event_t *waits, clk_event_t *made, const void *handle, const void *block) {
    return __enqueue_kernel_events_varargs(queue, flags, range, count, waits, made, handle, block, 0, 0);
}

int __enqueue_kernel_varargs(queue_t queue, int flags, const private ndrange_t *range, const void *handle,
                             const void *block, uint locals, const private size_t *local_sizes) {
    return __enqueue_kernel_events_varargs(queue, flags, range, 0, 0, 0, handle, block, locals, local_sizes);
}

uint __get_kernel_work_group_size_impl(const void *handle, const void *block) { return MAX_GROUP; }

uint __get_kernel_preferred_work_group_size_multiple_impl(const void *handle, const void *block) {
    return __builtin_amdgcn_wavefrontsize();
}

// With no local size, these answer for the largest work-group.
uint __get_kernel_max_sub_group_size_for_ndrange_impl(const ndrange_t *range, const void *handle, const void *block) {
    return __builtin_elementwise_min((uint)group_items(range) ?: MAX_GROUP, __builtin_amdgcn_wavefrontsize());
}

uint __get_kernel_sub_group_count_for_ndrange_impl(const ndrange_t *range, const void *handle, const void *block) {
    return (((uint)group_items(range) ?: MAX_GROUP) - 1) / __builtin_amdgcn_wavefrontsize() + 1;
}

OVERLOAD ndrange_t ndrange_1D(size_t offset, size_t size, size_t group) { return (ndrange_t){1, {offset}, {size}, {group}}; }
OVERLOAD ndrange_t ndrange_1D(size_t size, size_t group) { return ndrange_1D(0, size, group); }
OVERLOAD ndrange_t ndrange_1D(size_t size) { return ndrange_1D(0, size, 0); }

#define ELEMENT(i, array) array[i]
#define RANGES(N)                                                                                          \
    OVERLOAD ndrange_t ndrange_##N##D(const size_t offset[N], const size_t size[N], const size_t group[N]) { \
        return (ndrange_t){N, {EACH##N(ELEMENT, offset)}, {EACH##N(ELEMENT, size)}, {EACH##N(ELEMENT, group)}}; \
    }                                                                                                      \
    OVERLOAD ndrange_t ndrange_##N##D(const size_t size[N], const size_t group[N]) {                       \
        return (ndrange_t){N, {0}, {EACH##N(ELEMENT, size)}, {EACH##N(ELEMENT, group)}};                   \
    }                                                                                                      \
    OVERLOAD ndrange_t ndrange_##N##D(const size_t size[N]) { return (ndrange_t){N, {0}, {EACH##N(ELEMENT, size)}}; }

RANGES(2)
RANGES(3)
