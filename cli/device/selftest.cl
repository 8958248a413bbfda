// The kernels of `barecl selftest`. cli/src/selftest/checks.rs has their known answers.

kernel void count(global uint *total, uint step) { *total += step; }

// Each group of 256 reverses its ids through local memory, and all add theirs up.
kernel void mirror(global uint *out, global uint *total) {
    local uint ids[256];
    ids[get_local_id(0)] = get_global_id(0);
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = ids[255 - get_local_id(0)];
    atomic_add(total, get_global_id(0));
}

kernel void spill(global uint *out) {
    volatile uint stack[100];
    uint id = get_global_id(0);
    for (uint i = 0; i < 100; i++) stack[i] = id * i;
    out[id] = stack[id % 100] + stack[99];
}

// Waits for the steady counter, though not for ever, and says how far it went and whether the cycle counter moved.
kernel void clocks(global ulong *out, ulong ticks) {
    ulong start = __ockl_steadyctr_u64(), cycles = __ockl_cyclectr_u64();
    for (uint i = 0; i < 1 << 24 && out[0] < ticks; i++) {
        out[0] = __ockl_steadyctr_u64() - start;
        out[1] |= __ockl_cyclectr_u64() != cycles;
    }
}

#ifdef __IMAGE_SUPPORT__
kernel void transpose(read_only image2d_t in, write_only image2d_t out) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    write_imageui(out, at.yx, read_imageui(in, at) + 1);
}
#endif
