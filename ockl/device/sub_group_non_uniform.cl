// Reductions and scans among any of a sub-group's work-items, and in clusters.
//
// The idle lanes are given the identity, and work with the others. LLVM enables them for just the
// instructions between these two intrinsics, so nothing between may branch or pass through memory.

uint fill_idle_lanes(uint x, uint none) __asm("llvm.amdgcn.set.inactive.i32");
uint computed_in_all_lanes(uint x) __asm("llvm.amdgcn.strict.wwm.i32");

#define WAKE(x, none) MOVE_OR(fill_idle_lanes, x, none)
#define RESULT(x) MOVE(computed_in_all_lanes, x)

#ifdef __GFX9__
#define SWAP_ROWS 0x401f // as ds_swizzle_b32 writes "lane ^ 16"
#define ACROSS_ROWS(T, x) MOVE(__builtin_amdgcn_ds_swizzle, x, SWAP_ROWS)
#else
#define ACROSS_ROWS(T, x) FROM_OTHER_ROW(x, (T)0, 0)
#endif

// Each step doubles the clusters. Those beyond a constant `size` are dropped as dead.
#define DOUBLE_TO(lanes, other)                                                                       \
    x = combine(op, other, x);                                                                        \
    doubled = RESULT(x);                                                                              \
    result = size >= lanes ? doubled : result

#define AMONG_ACTIVE(T, ...)                                                                          \
    INLINE OVERLOAD T reduce_clusters(Operation op, T x, T none, uint size) {                         \
        T result = x, doubled;                                                                        \
        x = WAKE(x, none);                                                                            \
        DOUBLE_TO(2, DPP(x, (T)0, SWAP_NEIGHBOURS));                                                  \
        DOUBLE_TO(4, DPP(x, (T)0, SWAP_PAIRS));                                                       \
        DOUBLE_TO(8, DPP(x, (T)0, MIRROR_HALF_ROW));                                                  \
        DOUBLE_TO(16, DPP(x, (T)0, MIRROR_ROW));                                                      \
        DOUBLE_TO(32, ACROSS_ROWS(T, x));                                                             \
        if (WAVE == 32) return result;                                                                \
        T upper_half = FROM_LANE(x, 32);                                                              \
        x = FROM_LANE(x, 0);                                                                          \
        DOUBLE_TO(64, upper_half);                                                                    \
        return result;                                                                                \
    }                                                                                                 \
    INLINE OVERLOAD T reduce_active(Operation op, T x, T none) { return reduce_clusters(op, x, none, WAVE); } \
    INLINE OVERLOAD T scan_active(Operation op, T x, T none, bool inclusive) {                        \
        x = scan(op, WAKE(x, none), none, inclusive);                                                 \
        return RESULT(x);                                                                             \
    }

WIDE_TYPES(AMONG_ACTIVE)

#define FUNCTIONS(name, OP, T)                                                                        \
    REDUCE_AND_SCANS(name, OP, T, sub_group_non_uniform, reduce_active, scan_active)                  \
    OVERLOAD T sub_group_clustered_reduce_##name(T x, uint size) {                                    \
        return reduce_clusters(OP, x, identity(OP, x), size);                                         \
    }
#define ON_NUMBERS(T, ...) SUMS_AND_ENDS(FUNCTIONS, T) FUNCTIONS(mul, MUL, T)
#define ON_BITS(T, ...) BITWISE(FUNCTIONS, T)

ALL_TYPES(ON_NUMBERS)
INTEGERS(ON_BITS)

// A truth is one bit a lane, so a ballot holds them all. This joins those of the active ones of `lanes`.
INLINE int join_truths(Operation op, int truth, ulong lanes) {
    if (op == AND) return (ballot(!truth) & lanes) == 0;
    ulong true_lanes = ballot(truth) & lanes;
    return op == OR ? true_lanes != 0 : __builtin_popcountl(true_lanes) & 1;
}

#define LOGICAL(name, OP, ...)                                                                        \
    OVERLOAD int sub_group_non_uniform_reduce_logical_##name(int x) { return join_truths(OP, x, ~0ul); } \
    OVERLOAD int sub_group_non_uniform_scan_inclusive_logical_##name(int x) {                         \
        return join_truths(OP, x, (2ul << lane()) - 1);                                               \
    }                                                                                                 \
    OVERLOAD int sub_group_non_uniform_scan_exclusive_logical_##name(int x) {                         \
        return join_truths(OP, x, (1ul << lane()) - 1);                                               \
    }                                                                                                 \
    OVERLOAD int sub_group_clustered_reduce_logical_##name(int x, uint size) {                        \
        return join_truths(OP, x, ~0ul >> (64 - size) << (lane() & -size));                           \
    }

BITWISE(LOGICAL)
