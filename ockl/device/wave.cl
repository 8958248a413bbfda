// OCKL's wavefront functions.

uint __ockl_activelane_u32(void) { return count_below(ballot(true)); }

bool __ockl_wfany_i32(int x) { return in_any_lane(x); }
bool __ockl_wfall_i32(int x) { return in_all_lanes(x); }

bool __ockl_wfsame_i32(int x) {
    ulong lanes = ballot(x);
    return lanes == 0 || lanes == ballot(true);
}

uint __ockl_wfbcast_u32(uint x, uint lane) { return FROM_LANE(x, lane); }
ulong __ockl_wfbcast_u64(ulong x, uint lane) { return FROM_LANE(x, lane); }

#define FUNCTIONS(name, OP, T, suffix)                                                                \
    T __ockl_wfred_##name##_##suffix(T x) { return reduce(OP, x, identity(OP, x)); }                  \
    T __ockl_wfscan_##name##_##suffix(T x, bool inclusive) { return scan(OP, x, identity(OP, x), inclusive); }

#define FLOAT(T, suffix) SUMS_AND_ENDS(FUNCTIONS, T, suffix)
#define INTEGER(T, suffix) SUMS_AND_ENDS(FUNCTIONS, T, suffix) BITWISE(FUNCTIONS, T, suffix)

FLOAT(half, f16) FLOAT(float, f32) FLOAT(double, f64)
INTEGER(int, i32) INTEGER(uint, u32) INTEGER(long, i64) INTEGER(ulong, u64)
