// What the optional parts share.

#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable

#define OVERLOAD __attribute__((overloadable))
#define INLINE static inline __attribute__((always_inline))

// Of floats, these give the operand that is not NaN.
#define MIN __builtin_elementwise_min
#define MAX __builtin_elementwise_max

// Each calls F with the vector width, which is empty for a scalar.
#define VECTORS(F, ...) F(2, __VA_ARGS__) F(3, __VA_ARGS__) F(4, __VA_ARGS__) F(8, __VA_ARGS__) F(16, __VA_ARGS__)
#define WIDTHS(F, ...) F(, __VA_ARGS__) VECTORS(F, __VA_ARGS__)

// A list of F(i, ...) for each element's index.
#define EACH2(F, ...) F(0, __VA_ARGS__), F(1, __VA_ARGS__)
#define EACH3(F, ...) EACH2(F, __VA_ARGS__), F(2, __VA_ARGS__)
#define EACH4(F, ...) EACH3(F, __VA_ARGS__), F(3, __VA_ARGS__)
#define EACH8(F, ...) EACH4(F, __VA_ARGS__), F(4, __VA_ARGS__), F(5, __VA_ARGS__), F(6, __VA_ARGS__), F(7, __VA_ARGS__)
#define EACH16(F, ...)                                                                               \
    EACH8(F, __VA_ARGS__), F(8, __VA_ARGS__), F(9, __VA_ARGS__), F(10, __VA_ARGS__), F(11, __VA_ARGS__), \
        F(12, __VA_ARGS__), F(13, __VA_ARGS__), F(14, __VA_ARGS__), F(15, __VA_ARGS__)

// The vector forms of a function whose scalar form is defined, element by element.
#define CALL_X(i, name) name(x[i])
#define CALL_XY(i, name) name(x[i], y[i])
#define SPLIT_X(N, T, name) OVERLOAD T##N name(T##N x) { return (T##N)(EACH##N(CALL_X, name)); }
#define SPLIT_XY(N, T, Y, name) OVERLOAD T##N name(T##N x, Y##N y) { return (T##N)(EACH##N(CALL_XY, name)); }
