// OCKL's bit counts, bit fields, and saturating and wide arithmetic.

#define ZEROS(T, suffix)                                                                              \
    T __ockl_clz_##suffix(T x) { return __builtin_clzg(x, (int)(8 * sizeof x)); }                     \
    T __ockl_ctz_##suffix(T x) { return __builtin_ctzg(x, (int)(8 * sizeof x)); }

ZEROS(uchar, u8) ZEROS(ushort, u16) ZEROS(uint, u32) ZEROS(ulong, u64)

uint __ockl_popcount_u32(uint x) { return __builtin_popcountg(x); }
ulong __ockl_popcount_u64(ulong x) { return __builtin_popcountg(x); }

#define SATURATING(T, suffix)                                                                         \
    T __ockl_add_sat_##suffix(T a, T b) { return __builtin_elementwise_add_sat(a, b); }               \
    T __ockl_sub_sat_##suffix(T a, T b) { return __builtin_elementwise_sub_sat(a, b); }

SATURATING(int, i32) SATURATING(uint, u32) SATURATING(long, i64) SATURATING(ulong, u64)

int __ockl_mul_hi_i32(int a, int b) { return (long)a * b >> 32; }
uint __ockl_mul_hi_u32(uint a, uint b) { return (ulong)a * b >> 32; }
ulong __ockl_mul_hi_u64(ulong a, ulong b) { return (__uint128_t)a * b >> 64; }

// LLVM would extend both signs to 128 bits. Long multiplication with signed upper digits is shorter.
long __ockl_mul_hi_i64(long a, long b) {
    long middle = (a >> 32) * (uint)b + __ockl_mul_hi_u32(a, b);
    long other = (b >> 32) * (uint)a + (uint)middle;
    return (a >> 32) * (b >> 32) + (middle >> 32) + (other >> 32);
}

int __ockl_mul24_i32(int a, int b) { return (uint)(a << 8 >> 8) * (uint)(b << 8 >> 8); }
uint __ockl_mul24_u32(uint a, uint b) { return (a & 0xffffff) * (b & 0xffffff); }

uint __ockl_bfm_u32(uint width, uint offset) { return ((1u << width) - 1) << offset; }
int __ockl_bfe_i32(int x, uint offset, uint width) { return __builtin_amdgcn_sbfe(x, offset, width); }
uint __ockl_bfe_u32(uint x, uint offset, uint width) { return __builtin_amdgcn_ubfe(x, offset, width); }
uint __ockl_bitalign_u32(uint high, uint low, uint bits) { return __builtin_amdgcn_alignbit(high, low, bits); }
uint __ockl_bytealign_u32(uint high, uint low, uint bytes) { return __builtin_amdgcn_alignbyte(high, low, bytes); }
