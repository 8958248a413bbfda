// The work-group functions.
//
// Each wave leaves its total in its slot. The first wave reduces or scans the slots, and leaves each wave's
// answer in that wave's slot. Outside those two barriers a wave touches only its own slot, so the next call
// needs no third barrier. The order is fixed, so sums of floats are the same in every run.

#define MEMBER(T, ...) T a_##T;
typedef union { WIDE_TYPES(MEMBER) } Slot;

local Slot *__work_group_slots(void);

#define BROADCAST_SLOT 0
#define SLOT(T, index) __work_group_slots()[index].a_##T
#define WAVE_SLOT(T, wave) SLOT(T, 1 + wave)

#define ACROSS_WAVES(T, ...)                                                                          \
    /* The total of all waves, or of those before this one. Lanes with `has_total` hold this one's. */ \
    INLINE OVERLOAD T across_waves(Operation op, T total, T none, bool has_total, bool only_before) { \
        uint wave = wave_in_group();                                                                  \
        if (has_total) WAVE_SLOT(T, wave) = total;                                                    \
        barrier(CLK_LOCAL_MEM_FENCE);                                                                 \
        uint item = get_local_linear_id();                                                            \
        if (item < waves_for(group_items())) {                                                        \
            T x = WAVE_SLOT(T, item);                                                                 \
            WAVE_SLOT(T, item) = only_before ? scan(op, x, none, false) : reduce(op, x, none);        \
        }                                                                                             \
        barrier(CLK_LOCAL_MEM_FENCE);                                                                 \
        return WAVE_SLOT(T, wave);                                                                    \
    }                                                                                                 \
    INLINE OVERLOAD T spread(Operation op, T total, T none) {                                         \
        return group_items() <= WAVE ? total : across_waves(op, total, none, lane() == 0, false);     \
    }                                                                                                 \
    INLINE OVERLOAD T reduce_group(Operation op, T x, T none) { return spread(op, reduce(op, x, none), none); } \
    INLINE OVERLOAD T scan_group(Operation op, T x, T none, bool inclusive) {                         \
        T in_wave = scan(op, x, none, inclusive);                                                     \
        if (group_items() <= WAVE) return in_wave;                                                    \
        /* No wave comes after a short one, so its total is not missed. */                            \
        T total = inclusive ? in_wave : combine(op, in_wave, x);                                      \
        return combine(op, across_waves(op, total, none, lane() == WAVE - 1, true), in_wave);         \
    }                                                                                                 \
    INLINE OVERLOAD T broadcast(T x, bool is_source) {                                                \
        if (is_source) SLOT(T, BROADCAST_SLOT) = x;                                                   \
        barrier(CLK_LOCAL_MEM_FENCE);                                                                 \
        x = SLOT(T, BROADCAST_SLOT);                                                                  \
        barrier(CLK_LOCAL_MEM_FENCE);                                                                 \
        return x;                                                                                     \
    }

WIDE_TYPES(ACROSS_WAVES)

OVERLOAD int work_group_any(int predicate) { return spread(OR, (int)in_any_lane(predicate), 0); }
OVERLOAD int work_group_all(int predicate) { return !work_group_any(!predicate); }

INLINE bool is_at(uint dimension, uint id) { return (uint)get_local_id(dimension) == id; }

#define FUNCTIONS(T, ...)                                                                             \
    SUMS_AND_ENDS(REDUCE_AND_SCANS, T, work_group, reduce_group, scan_group)                          \
    OVERLOAD T work_group_broadcast(T value, size_t x) { return broadcast(value, is_at(0, x)); }      \
    OVERLOAD T work_group_broadcast(T value, size_t x, size_t y) {                                    \
        return broadcast(value, is_at(0, x) && is_at(1, y));                                          \
    }                                                                                                 \
    OVERLOAD T work_group_broadcast(T value, size_t x, size_t y, size_t z) {                          \
        return broadcast(value, is_at(0, x) && is_at(1, y) && is_at(2, z));                           \
    }

WIDE_TYPES(FUNCTIONS)
