// Adds up `values`. Each work-group sums its share in local memory, and adds that to `total` atomically.
// The group's size is a power of two, and `partial` has an element for each of its work-items.
kernel void reduce(global const uint *values, ulong count, local ulong *partial, volatile global ulong *total) {
    uint item = get_local_id(0);
    ulong sum = 0;
    for (size_t i = get_global_id(0); i < count; i += get_global_size(0)) sum += values[i];
    partial[item] = sum;

    for (uint active = get_local_size(0) / 2; active > 0; active /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (item < active) partial[item] += partial[item + active];
    }
    if (item == 0) atom_add(total, partial[0]);
}
