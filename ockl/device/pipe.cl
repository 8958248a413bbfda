// Pipes: what clang calls for OpenCL's pipe functions. `ockl::pipe` has the host's side.
//
// OpenCL makes a pipe's contents visible only where commands synchronise. So a reservation moves an end at
// once, and a commit has nothing left to do.

typedef struct {
    uint capacity;
    // They count to twice the capacity, which tells a full pipe from an empty one.
    atomic_uint ends[2];
    char packets[] __attribute__((aligned(128)));
} Pipe;

typedef enum { read, write } Side;
// The first packet's place, and how many there are.
typedef uint2 Reservation;
#define REFUSED ((Reservation)(~0u))

#define ALWAYS __attribute__((always_inline))

INLINE uint wrap(uint place, uint period) { return place >= period ? place - period : place; }

INLINE uint end_of(global Pipe *p, Side side) {
    return __opencl_atomic_load(&p->ends[side], memory_order_relaxed, memory_scope_device);
}

INLINE uint held(global Pipe *p, uint read_end, uint write_end) {
    return wrap(write_end + 2 * p->capacity - read_end, 2 * p->capacity);
}

// Takes as many packets as there are, from `least` to `most`.
INLINE Reservation take(global Pipe *p, Side side, uint least, uint most) {
    uint start = end_of(p, side), other = end_of(p, !side), count;
    do {
        count = side == read ? held(p, start, other) : p->capacity - held(p, other, start);
        count = __builtin_elementwise_min(count, most);
        if (count < least) return REFUSED;
    } while (!__opencl_atomic_compare_exchange_strong(&p->ends[side], &start, wrap(start + count, 2 * p->capacity),
                                                      memory_order_relaxed, memory_order_relaxed, memory_scope_device));
    return (Reservation)(wrap(start, p->capacity), count);
}

INLINE uint rank_among_active_lanes(void) {
    uint2 active = as_uint2(__builtin_amdgcn_read_exec());
    return __builtin_amdgcn_mbcnt_hi(active.y, __builtin_amdgcn_mbcnt_lo(active.x, 0));
}

INLINE Reservation take_for_wave(global Pipe *p, Side side, uint least, uint most) {
    Reservation taken = REFUSED;
    if (rank_among_active_lanes() == 0) taken = take(p, side, least, most);
    return (Reservation)(__builtin_amdgcn_readfirstlane(taken.x), __builtin_amdgcn_readfirstlane(taken.y));
}

INLINE int move(global Pipe *p, Side side, Reservation taken, uint index, void *packet, uint bytes) {
    if (taken.x == REFUSED.x || index >= taken.y) return -1;
    global char *place = p->packets + (ulong)wrap(taken.x + index, p->capacity) * bytes;
    if (side == read) __builtin_memcpy(packet, place, bytes);
    else __builtin_memcpy(place, packet, bytes);
    return 0;
}

#define ID(reservation) __builtin_astype(as_ulong(reservation), reserve_id_t)
#define RESERVATION(id) as_uint2(__builtin_astype(id, ulong))

#define SIDE(side, access)                                                                                            \
    /* One lane takes for all, as lanes that competed would each cost a round. */                                     \
    ALWAYS int __##side##_pipe_2(global Pipe *p, void *packet, uint bytes, uint align) {                              \
        uint rank = rank_among_active_lanes(), lanes = __builtin_popcountl(__builtin_amdgcn_read_exec());             \
        return move(p, side, take_for_wave(p, side, 1, lanes), rank, packet, bytes);                                  \
    }                                                                                                                 \
    ALWAYS int __##side##_pipe_4(global Pipe *p, reserve_id_t id, uint index, void *packet, uint bytes, uint align) { \
        return move(p, side, RESERVATION(id), index, packet, bytes);                                                  \
    }                                                                                                                 \
    reserve_id_t __reserve_##side##_pipe(global Pipe *p, uint count, uint bytes, uint align) {                        \
        return ID(take(p, side, count, count));                                                                       \
    }                                                                                                                 \
    reserve_id_t __sub_group_reserve_##side##_pipe(global Pipe *p, uint count, uint bytes, uint align) {              \
        return ID(take_for_wave(p, side, count, count));                                                              \
    }                                                                                                                 \
    reserve_id_t __work_group_reserve_##side##_pipe(global Pipe *p, uint count, uint bytes, uint align) {             \
        Reservation taken = get_local_linear_id() == 0 ? take(p, side, count, count) : REFUSED;                       \
        return ID(work_group_broadcast(as_ulong(taken), 0, 0, 0));                                                    \
    }                                                                                                                 \
    void __commit_##side##_pipe(global Pipe *p, reserve_id_t id, uint bytes, uint align) {}                           \
    void __sub_group_commit_##side##_pipe(global Pipe *p, reserve_id_t id, uint bytes, uint align) {}                 \
    void __work_group_commit_##side##_pipe(global Pipe *p, reserve_id_t id, uint bytes, uint align) {}                \
    uint __get_pipe_max_packets_##access(global Pipe *p, uint bytes, uint align) { return p->capacity; }              \
    uint __get_pipe_num_packets_##access(global Pipe *p, uint bytes, uint align) {                                    \
        return held(p, end_of(p, read), end_of(p, write));                                                            \
    }

SIDE(read, ro)
SIDE(write, wo)

OVERLOAD bool is_valid_reserve_id(reserve_id_t id) { return RESERVATION(id).x != REFUSED.x; }
