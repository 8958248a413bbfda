// A kernel for each feature that is timed.

kernel void sleep(ulong ticks) {
    for (ulong start = __ockl_steadyctr_u64(); __ockl_steadyctr_u64() - start < ticks;)
        __builtin_amdgcn_s_sleep(64);
}

kernel void print(void) { printf("%c", ' '); }

kernel void put(write_only pipe uint p) {
    uint id = get_global_id(0);
    write_pipe(p, &id);
}

kernel void take(read_only pipe uint p) {
    uint id;
    read_pipe(p, &id);
}

kernel void spawn(global uint *count) { enqueue_kernel(get_default_queue(), 0, ndrange_1D(1), ^{ ++*count; }); }

#define EIGHT(F, n) F(n##0), F(n##1), F(n##2), F(n##3), F(n##4), F(n##5), F(n##6), F(n##7)
#define POINTER(n) global uint *p##n
kernel void many(EIGHT(POINTER, 0), EIGHT(POINTER, 1), EIGHT(POINTER, 2), EIGHT(POINTER, 3), EIGHT(POINTER, 4),
                 EIGHT(POINTER, 5), EIGHT(POINTER, 6), EIGHT(POINTER, 7)) {
    p77[get_global_id(0)] += *p00;
}
