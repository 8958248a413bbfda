// What clang's own declarations lack or get wrong.

// Clang 22 crashes when a queue is compared with its definition, a plain 0.
#ifdef CLK_NULL_QUEUE
#undef CLK_NULL_QUEUE
#define CLK_NULL_QUEUE __builtin_astype(0ul, queue_t)
#endif

__attribute__((overloadable)) ulong clock_read_device(void), clock_read_work_group(void), clock_read_sub_group(void);
__attribute__((overloadable)) uint2 clock_read_hilo_device(void), clock_read_hilo_work_group(void),
    clock_read_hilo_sub_group(void);
