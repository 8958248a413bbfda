// OpenCL C 1's atomics, which are relaxed and reach the whole device.

#define AS_ATOMIC(T, SPACE, p) (volatile SPACE atomic_##T *)p
#define RELAXED memory_order_relaxed, memory_scope_device

#define UPDATE(T, SPACE, name, builtin)                                                               \
    OVERLOAD T name(volatile SPACE T *p, T value) {                                                   \
        return __opencl_atomic_##builtin(AS_ATOMIC(T, SPACE, p), value, RELAXED);                     \
    }

#define OPERATIONS(T, SPACE, prefix)                                                                  \
    UPDATE(T, SPACE, prefix##add, fetch_add)                                                          \
    UPDATE(T, SPACE, prefix##sub, fetch_sub)                                                          \
    UPDATE(T, SPACE, prefix##min, fetch_min)                                                          \
    UPDATE(T, SPACE, prefix##max, fetch_max)                                                          \
    UPDATE(T, SPACE, prefix##and, fetch_and)                                                          \
    UPDATE(T, SPACE, prefix##or, fetch_or)                                                            \
    UPDATE(T, SPACE, prefix##xor, fetch_xor)                                                          \
    UPDATE(T, SPACE, prefix##xchg, exchange)                                                          \
    OVERLOAD T prefix##inc(volatile SPACE T *p) { return prefix##add(p, (T)1); }                      \
    OVERLOAD T prefix##dec(volatile SPACE T *p) { return prefix##sub(p, (T)1); }                      \
    OVERLOAD T prefix##cmpxchg(volatile SPACE T *p, T expected, T value) {                            \
        __opencl_atomic_compare_exchange_strong(AS_ATOMIC(T, SPACE, p), &expected, value,             \
                                                memory_order_relaxed, RELAXED);                       \
        return expected;                                                                              \
    }

#define IN(SPACE)                                                                                     \
    OPERATIONS(int, SPACE, atomic_) OPERATIONS(uint, SPACE, atomic_)                                  \
    OPERATIONS(int, SPACE, atom_) OPERATIONS(uint, SPACE, atom_)                                      \
    OPERATIONS(long, SPACE, atom_) OPERATIONS(ulong, SPACE, atom_)                                    \
    UPDATE(float, SPACE, atomic_xchg, exchange)

IN(global)
IN(local)
