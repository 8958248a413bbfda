// The stores of half values. libclc's round what is too small for a half to zero, whatever the mode.

// The nearest half is the result, or else its neighbour, whose bits differ by one.
#define ROUNDINGS(T)                                                                       \
    INLINE OVERLOAD half directed(T x, bool is_outwards) {                                 \
        half nearest = x;                                                                  \
        T got = __builtin_elementwise_abs((T)nearest), want = __builtin_elementwise_abs(x); \
        short step = is_outwards ? got < want : -(got > want);                             \
        return as_half((short)(as_short(nearest) + step));                                 \
    }                                                                                      \
    INLINE OVERLOAD half rounded(T x) { return x; }                                        \
    INLINE OVERLOAD half rounded_rte(T x) { return x; }                                    \
    INLINE OVERLOAD half rounded_rtz(T x) { return directed(x, false); }                   \
    INLINE OVERLOAD half rounded_rtp(T x) { return directed(x, x > 0); }                   \
    INLINE OVERLOAD half rounded_rtn(T x) { return directed(x, x < 0); }

ROUNDINGS(float)
ROUNDINGS(double)

#define STORE(i, to, mode) (to)[i] = rounded##mode(x[i])
#define STORE_VECTOR(N, T, space, mode)                                                    \
    OVERLOAD void vstore_half##N##mode(T##N x, size_t at, space half *p) { EACH##N(STORE, p + N * at, mode); } \
    OVERLOAD void vstorea_half##N##mode(T##N x, size_t at, space half *p) {                \
        p = (space half *)((space half##N *)p + at);                                       \
        EACH##N(STORE, p, mode);                                                           \
    }
#define STORES(T, space, mode)                                                             \
    OVERLOAD void vstore_half##mode(T x, size_t at, space half *p) { p[at] = rounded##mode(x); } \
    VECTORS(STORE_VECTOR, T, space, mode)
#define MODES(T, space) \
    STORES(T, space, ) STORES(T, space, _rte) STORES(T, space, _rtz) STORES(T, space, _rtp) STORES(T, space, _rtn)
#define SPACES(T) MODES(T, global) MODES(T, local) MODES(T, private) MODES(T, generic)

SPACES(float)
SPACES(double)
