// The device's side of printf. LLVM turns each call into a call of this, and stores.

typedef struct {
    uint used, room;
    char records[];
} Buffer;

#define UNWRITTEN 0x9d3f6ac1u

// LLVM lists printf's hidden argument for every kernel of a program that prints, but that of host calls only for
// the kernels that read it. This name tells the host that the latter is for the buffer.
constant char __barecl_printf_1 = 0;
#define HIDDEN_HOST_CALLS (CODE_OBJECT_VERSION == 4 ? 3 : 10)

// Room for a record, or null if there is none. A refusal takes nothing, so the records have no gaps.
global char *__printf_alloc(uint bytes) {
    __asm volatile("" : : "s"(&__barecl_printf_1));
    global Buffer *buffer = ((global Buffer *constant *)__builtin_amdgcn_implicitarg_ptr())[HIDDEN_HOST_CALLS];
    if (!buffer) return 0;
    global atomic_uint *used = (global atomic_uint *)&buffer->used;
    uint start = __opencl_atomic_load(used, memory_order_relaxed, memory_scope_device);
    do {
        if (bytes > buffer->room - start) return 0;
    } while (!__opencl_atomic_compare_exchange_strong(used, &start, start + bytes, memory_order_relaxed,
                                                      memory_order_relaxed, memory_scope_device));
    // LLVM 22 can ask for more than it stores, and the host must see where the stores end.
    global uint *record = (global uint *)(buffer->records + start);
    for (uint word = 0; word < bytes / 4; word++) record[word] = UNWRITTEN;
    return (global char *)record;
}
