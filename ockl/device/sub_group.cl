// Sub-groups, which are waves: cl_khr_subgroups with its extended types, and shuffles.

OVERLOAD uint get_sub_group_local_id(void) { return lane(); }
OVERLOAD uint get_sub_group_id(void) { return wave_in_group(); }
OVERLOAD uint get_sub_group_size(void) { return own_wave_items(); }
OVERLOAD uint get_max_sub_group_size(void) { return most_wave_items(); }
OVERLOAD uint get_num_sub_groups(void) { return waves_for(group_items()); }
OVERLOAD uint get_enqueued_num_sub_groups(void) { return waves_for(enqueued_items()); }

OVERLOAD void sub_group_barrier(cl_mem_fence_flags flags, memory_scope scope) {
    atomic_work_item_fence(flags, memory_order_release, scope);
    __builtin_amdgcn_wave_barrier();
    atomic_work_item_fence(flags, memory_order_acquire, scope);
}

OVERLOAD void sub_group_barrier(cl_mem_fence_flags flags) { sub_group_barrier(flags, memory_scope_sub_group); }

OVERLOAD int sub_group_any(int predicate) { return in_any_lane(predicate); }
OVERLOAD int sub_group_all(int predicate) { return in_all_lanes(predicate); }

#define ARITHMETIC(T, ...) SUMS_AND_ENDS(REDUCE_AND_SCANS, T, sub_group, reduce, scan)
ALL_TYPES(ARITHMETIC)

// The hardware minds no idle lane here, so the non-uniform broadcast is the same.
#define ELEMENT(i, name) name(x[i], lane)
#define BROADCAST_VECTOR(N, T, name) \
    OVERLOAD T##N name(T##N x, uint lane) { return (T##N)(EACH##N(ELEMENT, name)); }
#define BROADCAST(T, name)                                                                            \
    OVERLOAD T name(T x, uint lane) { return FROM_LANE(x, lane); }                                    \
    VECTORS(BROADCAST_VECTOR, T, name)

ALL_TYPES(BROADCAST, sub_group_broadcast)
ALL_TYPES(BROADCAST, sub_group_non_uniform_broadcast)

uint wave_shuffle(uint x, uint source) __asm("llvm.amdgcn.wave.shuffle.i32");

INLINE uint shuffle_word(uint x, uint source) {
#ifdef __GFX10__
    // No instruction crosses between the halves of gfx10's wave64, so each source is fetched in turn.
    if (WAVE == 64) {
        uint result = 0;
        for (ulong waiting = ballot(true); waiting;) {
            uint next = __builtin_amdgcn_readlane(source, __builtin_ctzl(waiting));
            uint value = __builtin_amdgcn_readlane(x, next % 64);
            result = source == next ? value : result;
            waiting &= ballot(source != next);
        }
        return result;
    }
#endif
    return wave_shuffle(x, source);
}

#define SHUFFLES(T, ...)                                                                              \
    OVERLOAD T sub_group_shuffle(T x, uint source) { return MOVE(shuffle_word, x, source); }          \
    OVERLOAD T sub_group_shuffle_xor(T x, uint mask) { return sub_group_shuffle(x, lane() ^ mask); }  \
    OVERLOAD T sub_group_shuffle_up(T x, uint delta) { return sub_group_shuffle(x, lane() - delta); } \
    OVERLOAD T sub_group_shuffle_down(T x, uint delta) { return sub_group_shuffle(x, lane() + delta); }

ALL_TYPES(SHUFFLES)
