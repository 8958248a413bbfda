// The marks of timed regions. src/regions.rs has the host's view of the buffer.

typedef struct {
    ulong name, ticks, cycles;
} Pass;

typedef struct {
    atomic_ulong tried;
    ulong room;
    Pass passes[];
} Buffer;

// Its name tells the host that the heap's hidden argument is for such a buffer.
constant char __barecl_regions_1 = 0;
#define HIDDEN_HEAP 12

// Keeps the region's memory accesses, and the scheduler's choice of instructions, on their side of a mark.
INLINE void settle(void) {
    __builtin_amdgcn_sched_barrier(0);
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    __builtin_amdgcn_sched_barrier(0);
}

// A counter's value can come late. Using it makes the wave wait.
INLINE ulong arrived(ulong counter) {
    __asm volatile("" : : "s"(counter) : "memory");
    return counter;
}

// The steady counter's readings enclose the cycle counter's, so that the host can bound the cycles.
ulong2 __barecl_region_begin(void) {
    settle();
    ulong ticks = arrived(__builtin_readsteadycounter());
    ulong cycles = arrived(__builtin_readcyclecounter());
    __builtin_amdgcn_sched_barrier(0);
    return (ulong2)(ticks, cycles);
}

void __barecl_region_end(ulong2 start, ulong name) {
    settle();
    ulong cycles = arrived(__builtin_readcyclecounter());
    ulong ticks = arrived(__builtin_readsteadycounter());

    __asm volatile("" : : "s"(&__barecl_regions_1));
    global Buffer *buffer = ((global Buffer *constant *)__builtin_amdgcn_implicitarg_ptr())[HIDDEN_HEAP];
    uint lane = __builtin_amdgcn_mbcnt_hi(~0u, __builtin_amdgcn_mbcnt_lo(~0u, 0));
    if (!buffer || lane != __builtin_amdgcn_readfirstlane(lane)) return;
    ulong place = __opencl_atomic_fetch_add(&buffer->tried, 1, memory_order_relaxed, memory_scope_device);
    if (place < buffer->room) buffer->passes[place] = (Pass){name, ticks - start.x, cycles - start.y};
}
