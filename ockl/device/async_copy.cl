// Copies between global and local memory. The group's work-items share the elements and copy at once, so
// waiting is a barrier. libclc's skip elements in a group that is shorter than the others.

static uint group_size(void) { return get_local_size(0) * get_local_size(1) * get_local_size(2); }

// A vector of three is copied as one of four.
#define ROOM_
#define ROOM_2 2
#define ROOM_3 4
#define ROOM_4 4
#define ROOM_8 8
#define ROOM_16 16
#define JOIN(a, b) a##b
#define VECTOR(T, N) JOIN(T, N)

#define DIRECTION(T, STORED, TO, FROM, to_stride, from_stride)                                        \
    OVERLOAD event_t async_work_group_strided_copy(TO T *to, const FROM T *from, size_t count,        \
                                                   size_t stride, event_t event) {                    \
        for (size_t i = get_local_linear_id(); i < count; i += group_size())                          \
            ((TO STORED *)to)[i * to_stride] = ((const FROM STORED *)from)[i * from_stride];          \
        return event;                                                                                 \
    }                                                                                                 \
    OVERLOAD event_t async_work_group_copy(TO T *to, const FROM T *from, size_t count, event_t event) { \
        return async_work_group_strided_copy(to, from, count, 1, event);                              \
    }

#define BOTH_WAYS(N, T)                                                                               \
    DIRECTION(T##N, VECTOR(T, ROOM_##N), local, global, 1, stride)                                    \
    DIRECTION(T##N, VECTOR(T, ROOM_##N), global, local, stride, 1)

#define TYPE(T) WIDTHS(BOTH_WAYS, T)

TYPE(char) TYPE(uchar) TYPE(short) TYPE(ushort) TYPE(int) TYPE(uint) TYPE(long) TYPE(ulong)
TYPE(half) TYPE(float) TYPE(double)

OVERLOAD void wait_group_events(int count, generic event_t *events) {
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
}

OVERLOAD void wait_group_events(int count, private event_t *events) {
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
}
