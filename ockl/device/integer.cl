// OCKL's bit counts, bit fields, and saturating and wide arithmetic.

#define ZEROS(T, suffix)                                                                              \
    T __ockl_clz_##suffix(T x) { return __builtin_clzg(x, (int)(8 * sizeof x)); }                     \
    T __ockl_ctz_##suffix(T x) { return __builtin_ctzg(x, (int)(8 * sizeof x)); }

ZEROS(uchar, u8) ZEROS(ushort, u16) ZEROS(uint, u32) ZEROS(ulong, u64)

uint __ockl_popcount_u32(uint x) { return __builtin_popcountg(x); }
ulong __ockl_popcount_u64(ulong x) { return __builtin_popcountg(x); }

#define ARITHMETIC(T, suffix, WIDE)                                                                   \
    T __ockl_add_sat_##suffix(T a, T b) { return __builtin_elementwise_add_sat(a, b); }               \
    T __ockl_sub_sat_##suffix(T a, T b) { return __builtin_elementwise_sub_sat(a, b); }               \
    T __ockl_mul_hi_##suffix(T a, T b) { return (WIDE)a * b >> 8 * sizeof a; }

ARITHMETIC(int, i32, long) ARITHMETIC(uint, u32, ulong)
ARITHMETIC(long, i64, __int128_t) ARITHMETIC(ulong, u64, __uint128_t)

int __ockl_mul24_i32(int a, int b) { return (uint)(a << 8 >> 8) * (uint)(b << 8 >> 8); }
uint __ockl_mul24_u32(uint a, uint b) { return (a & 0xffffff) * (b & 0xffffff); }

uint __ockl_bfm_u32(uint width, uint offset) { return ((1u << width) - 1) << offset; }
int __ockl_bfe_i32(int x, uint offset, uint width) { return __builtin_amdgcn_sbfe(x, offset, width); }
uint __ockl_bfe_u32(uint x, uint offset, uint width) { return __builtin_amdgcn_ubfe(x, offset, width); }
uint __ockl_bitalign_u32(uint high, uint low, uint bits) { return __builtin_amdgcn_alignbit(high, low, bits); }
uint __ockl_bytealign_u32(uint high, uint low, uint bytes) { return __builtin_amdgcn_alignbyte(high, low, bytes); }
