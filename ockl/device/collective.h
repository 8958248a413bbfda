// Reductions and scans in a wave. OCKL, sub-groups and work-groups all use these.
//
// They need the active lanes to be the lowest ones, as they are in a work-group's last wave. The operation is
// always a constant, and `none` is its identity.

typedef enum { ADD, MUL, LEAST, GREATEST, AND, OR, XOR } Operation;

// Each calls F with an operation's name in OpenCL and OCKL, and its Operation.
#define SUMS_AND_ENDS(F, ...) F(add, ADD, __VA_ARGS__) F(min, LEAST, __VA_ARGS__) F(max, GREATEST, __VA_ARGS__)
#define BITWISE(F, ...) F(and, AND, __VA_ARGS__) F(or, OR, __VA_ARGS__) F(xor, XOR, __VA_ARGS__)

#define IDENTITY(T, lowest, highest)                                                                  \
    INLINE OVERLOAD T identity(Operation op, T model) {                                               \
        return op == MUL ? (T)1 : op == AND ? (T)-1 : op == LEAST ? (T)highest : op == GREATEST ? (T)lowest : (T)0; \
    }

IDENTITY(char, CHAR_MIN, CHAR_MAX) IDENTITY(uchar, 0, UCHAR_MAX) IDENTITY(short, SHRT_MIN, SHRT_MAX)
IDENTITY(ushort, 0, USHRT_MAX) IDENTITY(int, INT_MIN, INT_MAX) IDENTITY(uint, 0, UINT_MAX)
IDENTITY(long, LONG_MIN, LONG_MAX) IDENTITY(ulong, 0, ULONG_MAX)
IDENTITY(half, -INFINITY, INFINITY) IDENTITY(float, -INFINITY, INFINITY) IDENTITY(double, -INFINITY, INFINITY)

// Sums and products wrap, so they are unsigned. Narrow integers are promoted to int.
#define COMBINE_INTEGERS(T, ...)                                                                      \
    INLINE OVERLOAD T combine(Operation op, T a, T b) {                                               \
        switch (op) {                                                                                 \
        case ADD: return (ulong)a + (ulong)b;                                                         \
        case MUL: return (ulong)a * (ulong)b;                                                         \
        case LEAST: return MIN(a, b);                                                                 \
        case GREATEST: return MAX(a, b);                                                              \
        case AND: return a & b;                                                                       \
        case OR: return a | b;                                                                        \
        case XOR: return a ^ b;                                                                       \
        }                                                                                             \
    }
#define COMBINE_FLOATS(T, ...)                                                                        \
    INLINE OVERLOAD T combine(Operation op, T a, T b) {                                               \
        return op == ADD ? a + b : op == MUL ? a * b : op == LEAST ? MIN(a, b) : MAX(a, b);           \
    }

WIDE_INTEGERS(COMBINE_INTEGERS)
FLOATS(COMBINE_FLOATS)

// Four doubling steps along each row.
#define ALONG_ROWS(direction)                                                                         \
    x = combine(op, DPP(x, none, direction + 1), x);                                                  \
    x = combine(op, DPP(x, none, direction + 2), x);                                                  \
    x = combine(op, DPP(x, none, direction + 4), x);                                                  \
    x = combine(op, DPP(x, none, direction + 8), x)

// What the generations differ in.
//   JOIN_ROW_STARTS: from a total at the start of each row, that of 32 lanes. In wave32 every lane gets it,
//     and in wave64 lanes 0 and 32 do.
//   JOIN_ROW_SCANS: from an inclusive scan of each row, the wave's scan.
#ifdef __GFX9__

#define JOIN_ROW_STARTS(T)                                                                            \
    T lowered = DPP(x, none, WAVE_DOWN_1);                                                            \
    x = combine(op, DPP(lowered, none, MIRROR_ROW), x)

#define JOIN_ROW_SCANS(T)                                                                             \
    x = combine(op, DPP_IN(ODD_ROWS, x, none, FROM_PREVIOUS_ROW_END), x);                             \
    x = combine(op, DPP_IN(UPPER_ROWS, x, none, FROM_LANE_31), x);                                    \
    T exclusive = DPP(x, none, WAVE_UP_1);                                                            \
    return inclusive ? x : exclusive

#else

#define JOIN_ROW_STARTS(T)                                                                            \
    T own = WAVE == 32 ? DPP(x, (T)0, FROM_ROW_START) : x;                                            \
    x = combine(op, own, FROM_OTHER_ROW(own, none, 0))

#define JOIN_ROW_SCANS(T)                                                                             \
    T other_end = FROM_OTHER_ROW(x, (T)0, 15), carry = DPP_IN(ODD_ROWS, other_end, none, IN_PLACE);   \
    T exclusive = DPP(x, none, ROW_UP + 1), whole = combine(op, carry, x);                            \
    x = inclusive ? whole : combine(op, exclusive, carry);                                            \
    if (WAVE == 32) return x;                                                                         \
    T lower_half = FROM_LANE(whole, 31);                                                              \
    if (sizeof x == 8) return in_upper_half() ? combine(op, lower_half, x) : x;                       \
    return combine(op, DPP_IN(UPPER_ROWS, lower_half, none, IN_PLACE), x)

#endif

#define ALGORITHMS(T, ...)                                                                            \
    INLINE OVERLOAD T reduce(Operation op, T x, T none) {                                             \
        ALONG_ROWS(ROW_DOWN);                                                                         \
        JOIN_ROW_STARTS(T);                                                                           \
        if (WAVE == 32) return x;                                                                     \
        T upper_half = FROM_LANE(x, 32);                                                              \
        return combine(op, FROM_LANE(x, 0), ballot(true) >> 32 & 1 ? upper_half : none);              \
    }                                                                                                 \
    INLINE OVERLOAD T scan(Operation op, T x, T none, bool inclusive) {                               \
        ALONG_ROWS(ROW_UP);                                                                           \
        JOIN_ROW_SCANS(T);                                                                            \
    }

WIDE_TYPES(ALGORITHMS)

// OpenCL's three functions of one operation, from a `reduce` and a `scan`.
#define REDUCE_AND_SCANS(name, OP, T, prefix, reduce, scan)                                           \
    OVERLOAD T prefix##_reduce_##name(T x) { return reduce(OP, x, identity(OP, x)); }                 \
    OVERLOAD T prefix##_scan_inclusive_##name(T x) { return scan(OP, x, identity(OP, x), true); }     \
    OVERLOAD T prefix##_scan_exclusive_##name(T x) { return scan(OP, x, identity(OP, x), false); }
