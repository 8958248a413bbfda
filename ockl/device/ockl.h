// OCKL: what an AMD GPU can do that OpenCL C, HIP and C have no words for.
//
// Programs that BareCL builds see these declarations without asking. Others include this file and link
// ockl.bc; `barecl ockl` writes both.

#ifndef __OCKL_H
#define __OCKL_H

#ifdef __OPENCL_C_VERSION__
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#define __OCKL_HALF half
#define __OCKL_IN(space, number) __##space
#else
#define __OCKL_HALF _Float16
#define __OCKL_IN(space, number) __attribute__((__address_space__(number)))
#endif

#if defined(__cplusplus) || defined(__OPENCL_C_VERSION__)
#define __OCKL_BOOL bool
#else
#define __OCKL_BOOL _Bool
#endif

#ifdef __HIP__
#define __OCKL extern "C" __attribute__((device, __convergent__))
#elif defined(__cplusplus)
#define __OCKL extern "C" __attribute__((__convergent__))
#else
#define __OCKL __attribute__((__convergent__))
#endif

typedef float __ockl_float4 __attribute__((__ext_vector_type__(4)));

// Leading zeros, trailing zeros and ones. Zero has as many zeros as bits.
__OCKL unsigned char __ockl_clz_u8(unsigned char);
__OCKL unsigned short __ockl_clz_u16(unsigned short);
__OCKL unsigned __ockl_clz_u32(unsigned);
__OCKL unsigned long __ockl_clz_u64(unsigned long);
__OCKL unsigned char __ockl_ctz_u8(unsigned char);
__OCKL unsigned short __ockl_ctz_u16(unsigned short);
__OCKL unsigned __ockl_ctz_u32(unsigned);
__OCKL unsigned long __ockl_ctz_u64(unsigned long);
__OCKL unsigned __ockl_popcount_u32(unsigned);
__OCKL unsigned long __ockl_popcount_u64(unsigned long);

// Saturating sums, the high half of a product, and the product of 24-bit factors.
__OCKL int __ockl_add_sat_i32(int, int);
__OCKL unsigned __ockl_add_sat_u32(unsigned, unsigned);
__OCKL long __ockl_add_sat_i64(long, long);
__OCKL unsigned long __ockl_add_sat_u64(unsigned long, unsigned long);
__OCKL int __ockl_sub_sat_i32(int, int);
__OCKL unsigned __ockl_sub_sat_u32(unsigned, unsigned);
__OCKL long __ockl_sub_sat_i64(long, long);
__OCKL unsigned long __ockl_sub_sat_u64(unsigned long, unsigned long);
__OCKL int __ockl_mul_hi_i32(int, int);
__OCKL unsigned __ockl_mul_hi_u32(unsigned, unsigned);
__OCKL long __ockl_mul_hi_i64(long, long);
__OCKL unsigned long __ockl_mul_hi_u64(unsigned long, unsigned long);
__OCKL int __ockl_mul24_i32(int, int);
__OCKL unsigned __ockl_mul24_u32(unsigned, unsigned);

// The shader's clock, which has only 20 bits on gfx10.3 and gfx11, and the clock of constant rate.
__OCKL unsigned long __ockl_cyclectr_u64(void);
__OCKL unsigned long __ockl_steadyctr_u64(void);

// The count of active lanes below this one, and votes among the active lanes.
__OCKL unsigned __ockl_activelane_u32(void);
__OCKL __OCKL_BOOL __ockl_wfany_i32(int);
__OCKL __OCKL_BOOL __ockl_wfall_i32(int);
__OCKL __OCKL_BOOL __ockl_wfsame_i32(int);

// The value in one active lane, which all lanes must name alike.
__OCKL unsigned __ockl_wfbcast_u32(unsigned, unsigned __lane);
__OCKL unsigned long __ockl_wfbcast_u64(unsigned long, unsigned __lane);

// __ockl_wfred_{add,min,max,and,or,xor}_TYPE and __ockl_wfscan_*. No active lane may lie above an idle one.
#define __OCKL_WAVE(T, name) \
    __OCKL T __ockl_wfred##name(T); __OCKL T __ockl_wfscan##name(T, __OCKL_BOOL __inclusive);
#define __OCKL_NUMBER(T, type) __OCKL_WAVE(T, _add##type) __OCKL_WAVE(T, _min##type) __OCKL_WAVE(T, _max##type)
#define __OCKL_BITS(T, type) __OCKL_WAVE(T, _and##type) __OCKL_WAVE(T, _or##type) __OCKL_WAVE(T, _xor##type)
__OCKL_NUMBER(__OCKL_HALF, _f16)
__OCKL_NUMBER(float, _f32)
__OCKL_NUMBER(double, _f64)
__OCKL_NUMBER(int, _i32) __OCKL_BITS(int, _i32)
__OCKL_NUMBER(long, _i64) __OCKL_BITS(long, _i64)
__OCKL_NUMBER(unsigned, _u32) __OCKL_BITS(unsigned, _u32)
__OCKL_NUMBER(unsigned long, _u64) __OCKL_BITS(unsigned long, _u64)

// Bit fields, and 32 bits from the pair (high, low). Counts wrap at 32 bits or 4 bytes.
__OCKL unsigned __ockl_bfm_u32(unsigned __width, unsigned __offset);
__OCKL int __ockl_bfe_i32(int, unsigned __offset, unsigned __width);
__OCKL unsigned __ockl_bfe_u32(unsigned, unsigned __offset, unsigned __width);
__OCKL unsigned __ockl_bitalign_u32(unsigned __high, unsigned __low, unsigned __bits);
__OCKL unsigned __ockl_bytealign_u32(unsigned __high, unsigned __low, unsigned __bytes);

// The least, middle and greatest of three.
__OCKL __OCKL_HALF __ockl_min3_f16(__OCKL_HALF, __OCKL_HALF, __OCKL_HALF);
__OCKL float __ockl_min3_f32(float, float, float);
__OCKL int __ockl_min3_i32(int, int, int);
__OCKL unsigned __ockl_min3_u32(unsigned, unsigned, unsigned);
__OCKL __OCKL_HALF __ockl_median3_f16(__OCKL_HALF, __OCKL_HALF, __OCKL_HALF);
__OCKL float __ockl_median3_f32(float, float, float);
__OCKL int __ockl_median3_i32(int, int, int);
__OCKL unsigned __ockl_median3_u32(unsigned, unsigned, unsigned);
__OCKL __OCKL_HALF __ockl_max3_f16(__OCKL_HALF, __OCKL_HALF, __OCKL_HALF);
__OCKL float __ockl_max3_f32(float, float, float);
__OCKL int __ockl_max3_i32(int, int, int);
__OCKL unsigned __ockl_max3_u32(unsigned, unsigned, unsigned);

// The mean of each pair of bytes, rounded up where the third operand's byte is odd.
__OCKL unsigned __ockl_lerp_u32(unsigned, unsigned, unsigned);

// The third operand plus the absolute differences of bytes (sad), of halves (sadw) or of the whole (sadd).
// sadhi adds them to the upper half, and msad skips the second operand's zero bytes. qsad and mqsad make
// four 16-bit sums, one for each of the first operand's first four byte offsets.
__OCKL unsigned __ockl_sad_u32(unsigned, unsigned, unsigned);
__OCKL unsigned __ockl_sadw_u32(unsigned, unsigned, unsigned);
__OCKL unsigned __ockl_sadd_u32(unsigned, unsigned, unsigned);
__OCKL unsigned __ockl_sadhi_u32(unsigned, unsigned, unsigned);
__OCKL unsigned __ockl_msad_u32(unsigned, unsigned, unsigned);
__OCKL unsigned long __ockl_qsad_u64(unsigned long, unsigned, unsigned long);
__OCKL unsigned long __ockl_mqsad_u64(unsigned long, unsigned, unsigned long);

// Floats to bytes with saturation, and back.
__OCKL unsigned __ockl_pack_u32(__ockl_float4);
__OCKL float __ockl_unpack0_f32(unsigned);
__OCKL float __ockl_unpack1_f32(unsigned);
__OCKL float __ockl_unpack2_f32(unsigned);
__OCKL float __ockl_unpack3_f32(unsigned);

// As OpenCL's functions of these names.
__OCKL unsigned __ockl_get_work_dim(void);
__OCKL unsigned long __ockl_get_global_offset(unsigned);
__OCKL unsigned long __ockl_get_global_id(unsigned);
__OCKL unsigned long __ockl_get_local_id(unsigned);
__OCKL unsigned long __ockl_get_group_id(unsigned);
__OCKL unsigned long __ockl_get_global_size(unsigned);
__OCKL unsigned long __ockl_get_local_size(unsigned);
__OCKL unsigned long __ockl_get_enqueued_local_size(unsigned);
__OCKL unsigned long __ockl_get_num_groups(unsigned);
__OCKL unsigned long __ockl_get_global_linear_id(void);
__OCKL unsigned long __ockl_get_local_linear_id(void);

// Where a generic pointer points. A cast to another space gives null.
#if !defined(__OPENCL_C_VERSION__) || defined(__opencl_c_generic_address_space)
__OCKL __OCKL_BOOL __ockl_is_local_addr(const void *);
__OCKL __OCKL_BOOL __ockl_is_private_addr(const void *);
__OCKL __OCKL_IN(global, 1) void *__ockl_to_global(void *);
__OCKL __OCKL_IN(local, 3) void *__ockl_to_local(void *);
__OCKL __OCKL_IN(private, 5) void *__ockl_to_private(void *);
#endif

// The build's options, as constants. The version of gfx90a is 9010, and that of gfx1100 is 11000.
__OCKL int __oclc_finite_only_opt(void);
__OCKL int __oclc_unsafe_math_opt(void);
__OCKL int __oclc_daz_opt(void);
__OCKL int __oclc_correctly_rounded_sqrt32(void);
__OCKL int __oclc_ISA_version(void);

#endif
