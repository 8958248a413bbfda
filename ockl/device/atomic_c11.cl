// The atomics of OpenCL C 2.0 and 3.0.
//
// Each operation is written once, on a generic pointer. After inlining LLVM recovers the address space, and
// folds the order and the scope. It would not do so for a volatile access, so `volatile` is cast away.

// Of all atomics, PCIe carries only add, exchange and compare-exchange. So at the widest scope LLVM must be
// told that the memory may be the host's or another GPU's, and it then makes loops of the others.
#define AT_SCOPE(builtin, ...)                                                                        \
    if (scope == memory_scope_all_svm_devices) {                                                      \
        [[clang::atomic(fine_grained_memory, remote_memory)]] {                                       \
            return __opencl_atomic_##builtin(__VA_ARGS__, memory_scope_all_svm_devices);              \
        }                                                                                             \
    }                                                                                                 \
    return __opencl_atomic_##builtin(__VA_ARGS__, scope)

#define LIST(...) __VA_ARGS__
#define ORDER_AND_SCOPE memory_order order, memory_scope scope

// The three public forms of a function that takes one order.
#define FORMS(R, name, core, PARAMETERS, ARGUMENTS)                                                   \
    OVERLOAD R name##_explicit(LIST PARAMETERS, ORDER_AND_SCOPE) { return core(LIST ARGUMENTS, order, scope); } \
    OVERLOAD R name##_explicit(LIST PARAMETERS, memory_order order) {                                 \
        return core(LIST ARGUMENTS, order, memory_scope_device);                                      \
    }                                                                                                 \
    OVERLOAD R name(LIST PARAMETERS) { return core(LIST ARGUMENTS, memory_order_seq_cst, memory_scope_device); }

#define SPACES(F, ...) F(global, __VA_ARGS__) F(local, __VA_ARGS__) F(generic, __VA_ARGS__)

// An operation on an atomic T with an operand of type V.
#define UPDATE_IN(SPACE, T, V, op) \
    FORMS(T, atomic_##op, op##_##T, (volatile SPACE atomic_##T *p, V value), ((atomic_##T *)p, value))
#define UPDATE(T, op)                                                                                 \
    INLINE T op##_##T(atomic_##T *p, T value, ORDER_AND_SCOPE) { AT_SCOPE(op, p, value, order); } \
    SPACES(UPDATE_IN, T, T, op)

#define ACCESS_IN(SPACE, T)                                                                           \
    OVERLOAD void atomic_init(volatile SPACE atomic_##T *p, T value) { __opencl_atomic_init(p, value); } \
    FORMS(T, atomic_load, load_##T, (volatile SPACE atomic_##T *p), ((atomic_##T *)p))                \
    FORMS(void, atomic_store, store_##T, (volatile SPACE atomic_##T *p, T value), ((atomic_##T *)p, value))

// The weak form is the strong one, since the instruction never fails without cause.
#define COMPARE(T, SPACE, EXPECTED, name)                                                             \
    OVERLOAD bool name##_explicit(volatile SPACE atomic_##T *p, EXPECTED T *expected, T value,        \
                                  memory_order success, memory_order failure, memory_scope scope) {   \
        return compare_##T((atomic_##T *)p, expected, value, success, failure, scope);                              \
    }                                                                                                 \
    OVERLOAD bool name##_explicit(volatile SPACE atomic_##T *p, EXPECTED T *expected, T value,        \
                                  memory_order success, memory_order failure) {                       \
        return compare_##T((atomic_##T *)p, expected, value, success, failure, memory_scope_device);                \
    }                                                                                                 \
    OVERLOAD bool name(volatile SPACE atomic_##T *p, EXPECTED T *expected, T value) {                 \
        return compare_##T((atomic_##T *)p, expected, value, memory_order_seq_cst, memory_order_seq_cst, memory_scope_device); \
    }
#define COMPARE_IN(SPACE, T, name) \
    COMPARE(T, SPACE, global, name) COMPARE(T, SPACE, local, name) COMPARE(T, SPACE, private, name)
#define COMPARES(T, name) COMPARE_IN(global, T, name) COMPARE_IN(local, T, name) COMPARE(T, generic, generic, name)

#define ANY_TYPE(T)                                                                                   \
    INLINE T load_##T(atomic_##T *p, ORDER_AND_SCOPE) { return __opencl_atomic_load(p, order, scope); } \
    INLINE void store_##T(atomic_##T *p, T value, ORDER_AND_SCOPE) {                         \
        __opencl_atomic_store(p, value, order, scope);                                                \
    }                                                                                                 \
    INLINE bool compare_##T(atomic_##T *p, T *expected, T value, memory_order success,       \
                            memory_order failure, memory_scope scope) {                               \
        return __opencl_atomic_compare_exchange_strong(p, expected, value, success, failure, scope);  \
    }                                                                                                 \
    SPACES(ACCESS_IN, T)                                                                              \
    UPDATE(T, exchange)                                                                               \
    COMPARES(T, atomic_compare_exchange_strong) COMPARES(T, atomic_compare_exchange_weak)

#define OPERATIONS(F, ...)                                                                            \
    F(__VA_ARGS__, fetch_add) F(__VA_ARGS__, fetch_sub) F(__VA_ARGS__, fetch_min) F(__VA_ARGS__, fetch_max) \
    F(__VA_ARGS__, fetch_and) F(__VA_ARGS__, fetch_or) F(__VA_ARGS__, fetch_xor)
#define INTEGER(T) ANY_TYPE(T) OPERATIONS(UPDATE, T)

INTEGER(int) INTEGER(uint) INTEGER(long) INTEGER(ulong)
ANY_TYPE(float) ANY_TYPE(double)

// Pointer-sized atomics also take operands of the other signedness.
#define MIXED(T, V, op) SPACES(UPDATE_IN, T, V, op)
OPERATIONS(MIXED, ulong, long)
OPERATIONS(MIXED, long, ulong)

#define FLAG_IN(SPACE, ...)                                                                           \
    FORMS(bool, atomic_flag_test_and_set, exchange_int, (volatile SPACE atomic_flag *p), ((atomic_int *)p, 1)) \
    FORMS(void, atomic_flag_clear, store_int, (volatile SPACE atomic_flag *p), ((atomic_int *)p, 0))
SPACES(FLAG_IN)
