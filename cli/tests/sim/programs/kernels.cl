// The kernels that AMD's runtimes and ours all launch.

kernel void saxpy(global float *y, global const float *x, float a, uint n) {
    size_t i = get_global_id(0);
    if (i < n) y[i] = a * x[i] + y[i];
}

// The index is known only at run time, so the array lies in scratch.
kernel void spill(global uint *out, uint stride) {
    volatile uint table[64];
    uint id = get_global_id(0);
    for (uint i = 0; i < 64; i++) table[i] = id * 64 + i;
    out[id] = table[id * stride % 64];
}

kernel void sum_groups(global uint *sums, global const uint *values) {
    local uint shared[128];
    uint own = get_local_id(0);
    shared[own] = values[get_global_id(0)];
    for (uint half_size = 64; half_size > 0; half_size /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (own < half_size) shared[own] += shared[own + half_size];
    }
    if (own == 0) sums[get_group_id(0)] = shared[0];
}

// It reads every hidden argument that describes the grid.
kernel void geometry(global uint *out) {
    size_t x = get_global_id(0), y = get_global_id(1);
    out[y * get_global_size(0) + x] = get_work_dim() << 24 | get_num_groups(1) << 16 | get_local_size(0) << 8 | y;
}

kernel void crash(global uint *out, uint trap) {
    if (trap) __builtin_trap();
    *out = 1;
}
