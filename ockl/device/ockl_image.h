
// OCKL's image functions. An image is the address of its twelve words, and a sampler that of its eight. In
// OpenCL C, `__builtin_astype(image, constant uint *)` gives them.
//
// A name ends in its shape: 1D, 2D, 3D or CM for a cube map, then `a` for an array, `b` for a buffer and `d` for
// depth. An `h` behind the verb means halves. Integer texels pass as the bits of floats.

#ifndef __OCKL_IMAGE_H
#define __OCKL_IMAGE_H

typedef int __ockl_int2 __attribute__((__ext_vector_type__(2)));
typedef int __ockl_int4 __attribute__((__ext_vector_type__(4)));
typedef float __ockl_float2 __attribute__((__ext_vector_type__(2)));
typedef __OCKL_HALF __ockl_half4 __attribute__((__ext_vector_type__(4)));
typedef __OCKL_IN(constant, 4) unsigned *__ockl_image_t;
typedef __OCKL_IN(constant, 4) unsigned *__ockl_sampler_t;

// P is the texel, and the last parameters are the coordinates.
#define __OCKL_TEXELS(h, P, S, ...)                                       \
    __OCKL P __ockl_image_load##h##_##S(__ockl_image_t, __VA_ARGS__);     \
    __OCKL void __ockl_image_store##h##_##S(__ockl_image_t, __VA_ARGS__, P);
#define __OCKL_LEVELS(h, P, S, ...)                                                   \
    __OCKL_TEXELS(h, P, S, __VA_ARGS__)                                               \
    __OCKL P __ockl_image_load##h##_mip_##S(__ockl_image_t, __VA_ARGS__, int __level); \
    __OCKL P __ockl_image_load##h##_lod_##S(__ockl_image_t, __VA_ARGS__, int __level); \
    __OCKL void __ockl_image_store##h##_lod_##S(__ockl_image_t, __VA_ARGS__, int __level, P);
#define __OCKL_SAMPLES(h, P, S, C)                                                    \
    __OCKL P __ockl_image_sample##h##_##S(__ockl_image_t, __ockl_sampler_t, C);       \
    __OCKL P __ockl_image_sample##h##_lod_##S(__ockl_image_t, __ockl_sampler_t, C, float __level);
#define __OCKL_GRADIENTS(h, P, S, C, G) \
    __OCKL_SAMPLES(h, P, S, C)          \
    __OCKL P __ockl_image_sample##h##_grad_##S(__ockl_image_t, __ockl_sampler_t, C, G __dx, G __dy);
#define __OCKL_COLOR(F, ...) F(, __ockl_float4, __VA_ARGS__) F(h, __ockl_half4, __VA_ARGS__)

// Loads and stores. An array's layer is the coordinate behind those of a texel.
__OCKL_COLOR(__OCKL_TEXELS, 1Db, int)
__OCKL_COLOR(__OCKL_LEVELS, 1D, int)
__OCKL_COLOR(__OCKL_LEVELS, 1Da, __ockl_int2)
__OCKL_COLOR(__OCKL_LEVELS, 2D, __ockl_int2)
__OCKL_COLOR(__OCKL_LEVELS, 2Da, __ockl_int4)
__OCKL_COLOR(__OCKL_LEVELS, 3D, __ockl_int4)
__OCKL_COLOR(__OCKL_LEVELS, CM, __ockl_int2, int __face)
__OCKL_COLOR(__OCKL_LEVELS, CMa, __ockl_int4, int __face)
__OCKL_LEVELS(, float, 2Dd, __ockl_int2)
__OCKL_LEVELS(, float, 2Dad, __ockl_int4)

// Samples. A cube map takes a direction, and then the layer.
__OCKL_COLOR(__OCKL_GRADIENTS, 1D, float, float)
__OCKL_COLOR(__OCKL_GRADIENTS, 1Da, __ockl_float2, float)
__OCKL_COLOR(__OCKL_GRADIENTS, 2D, __ockl_float2, __ockl_float2)
__OCKL_COLOR(__OCKL_GRADIENTS, 2Da, __ockl_float4, __ockl_float2)
__OCKL_COLOR(__OCKL_GRADIENTS, 3D, __ockl_float4, __ockl_float4)
__OCKL_COLOR(__OCKL_SAMPLES, CM, __ockl_float4)
__OCKL_COLOR(__OCKL_SAMPLES, CMa, __ockl_float4)
__OCKL_GRADIENTS(, float, 2Dd, __ockl_float2, __ockl_float2)
__OCKL_GRADIENTS(, float, 2Dad, __ockl_float4, __ockl_float2)

// One channel of the four texels that a linear filter reads: (0, 1), (1, 1), (1, 0) and (0, 0).
__OCKL __ockl_float4 __ockl_image_gather4r_2D(__ockl_image_t, __ockl_sampler_t, __ockl_float2);
__OCKL __ockl_float4 __ockl_image_gather4g_2D(__ockl_image_t, __ockl_sampler_t, __ockl_float2);
__OCKL __ockl_float4 __ockl_image_gather4b_2D(__ockl_image_t, __ockl_sampler_t, __ockl_float2);
__OCKL __ockl_float4 __ockl_image_gather4a_2D(__ockl_image_t, __ockl_sampler_t, __ockl_float2);

// Queries. Channel types and orders have HSA's numbers.
#define __OCKL_QUERY(name, S) __OCKL int __ockl_image_##name##_##S(__ockl_image_t);
#define __OCKL_ROW(S) __OCKL_QUERY(channel_data_type, S) __OCKL_QUERY(channel_order, S) __OCKL_QUERY(width, S)
#define __OCKL_CHAIN(S) __OCKL_ROW(S) __OCKL_QUERY(num_mip_levels, S)
#define __OCKL_PLANE(S) __OCKL_CHAIN(S) __OCKL_QUERY(height, S)
__OCKL_ROW(1Db) __OCKL_CHAIN(1D) __OCKL_PLANE(2D) __OCKL_PLANE(2Dd) __OCKL_PLANE(CM)
__OCKL_CHAIN(1Da) __OCKL_QUERY(array_size, 1Da)
__OCKL_PLANE(2Da) __OCKL_QUERY(array_size, 2Da)
__OCKL_PLANE(2Dad) __OCKL_QUERY(array_size, 2Dad)
__OCKL_PLANE(CMa) __OCKL_QUERY(array_size, CMa)
__OCKL_PLANE(3D) __OCKL_QUERY(depth, 3D)

#endif
