// OCKL's clocks. LLVM knows each generation's instruction.

ulong __ockl_cyclectr_u64(void) { return __builtin_readcyclecounter(); }
ulong __ockl_steadyctr_u64(void) { return __builtin_readsteadycounter(); }

// cl_khr_kernel_clock. Its clocks must not go back, and on some chips the cycle counter wraps within a millisecond.
#define CLOCK(scope)                                                                                  \
    OVERLOAD ulong clock_read_##scope(void) { return __ockl_steadyctr_u64(); }                        \
    OVERLOAD uint2 clock_read_hilo_##scope(void) { return as_uint2(__ockl_steadyctr_u64()); }

CLOCK(device) CLOCK(work_group) CLOCK(sub_group)
