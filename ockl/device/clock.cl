// OCKL's clocks. LLVM knows each generation's instruction.

ulong __ockl_cyclectr_u64(void) { return __builtin_readcyclecounter(); }
ulong __ockl_steadyctr_u64(void) { return __builtin_readsteadycounter(); }
