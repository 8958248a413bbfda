// OCKL's media operations. LLVM makes one instruction of each, pack aside.

#define ENDS(T, suffix)                                                                               \
    T __ockl_min3_##suffix(T a, T b, T c) { return MIN(MIN(a, b), c); }                               \
    T __ockl_max3_##suffix(T a, T b, T c) { return MAX(MAX(a, b), c); }

ENDS(half, f16) ENDS(float, f32) ENDS(int, i32) ENDS(uint, u32)

#define MEDIAN(a, b, c) MAX(MIN(a, b), MIN(MAX(a, b), c))

half __ockl_median3_f16(half a, half b, half c) { return __builtin_amdgcn_fmed3h(a, b, c); }
float __ockl_median3_f32(float a, float b, float c) { return __builtin_amdgcn_fmed3f(a, b, c); }
int __ockl_median3_i32(int a, int b, int c) { return MEDIAN(a, b, c); }
uint __ockl_median3_u32(uint a, uint b, uint c) { return MEDIAN(a, b, c); }

uint __ockl_lerp_u32(uint a, uint b, uint carries) { return __builtin_amdgcn_lerp(a, b, carries); }

uint __ockl_sad_u32(uint a, uint b, uint sum) { return __builtin_amdgcn_sad_u8(a, b, sum); }
uint __ockl_sadw_u32(uint a, uint b, uint sum) { return __builtin_amdgcn_sad_u16(a, b, sum); }
uint __ockl_sadd_u32(uint a, uint b, uint sum) { return MAX(a, b) - MIN(a, b) + sum; }
uint __ockl_sadhi_u32(uint a, uint b, uint sum) { return __builtin_amdgcn_sad_hi_u8(a, b, sum); }
uint __ockl_msad_u32(uint a, uint b, uint sum) { return __builtin_amdgcn_msad_u8(a, b, sum); }
ulong __ockl_qsad_u64(ulong a, uint b, ulong sums) { return __builtin_amdgcn_qsad_pk_u16_u8(a, b, sums); }
ulong __ockl_mqsad_u64(ulong a, uint b, ulong sums) { return __builtin_amdgcn_mqsad_pk_u16_u8(a, b, sums); }

uint __ockl_pack_u32(float4 values) {
    uint bytes = 0;
    for (int i = 0; i < 4; i++) bytes = __builtin_amdgcn_cvt_pk_u8_f32(values[i], i, bytes);
    return bytes;
}

#define UNPACK(i) float __ockl_unpack##i##_f32(uint bytes) { return bytes >> 8 * i & 0xff; }

UNPACK(0) UNPACK(1) UNPACK(2) UNPACK(3)
