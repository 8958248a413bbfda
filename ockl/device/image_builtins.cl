// OpenCL's image built-ins and literal samplers. It follows image.cl in one translation unit.

#pragma OPENCL EXTENSION cl_khr_mipmap_image : enable
#pragma OPENCL EXTENSION cl_khr_mipmap_image_writes : enable

#define WORDS(object) __builtin_astype(object, constant uint *)

// Literal samplers: the same words as Sampling::descriptor gives for clCreateSampler.

#ifdef __GFX12__
#define ALL_LEVELS 4095 << 13
#else
#define ALL_LEVELS 4095 << 12
#endif
#define SAMPLER(clamp, is_unnormalized, is_linear) \
    {clamp * 0111 | is_unnormalized << 15, ALL_LEVELS, is_linear * 5 << 20 | 1 << 26, 0}
#define BY_COORDINATES(clamp, is_linear) SAMPLER(clamp, 1, is_linear), SAMPLER(clamp, 0, is_linear)
#define BY_ADDRESSING(is_linear)                                                                      \
    {BY_COORDINATES(0, is_linear), BY_COORDINATES(2, is_linear), BY_COORDINATES(6, is_linear),        \
     BY_COORDINATES(0, is_linear), BY_COORDINATES(1, is_linear)}

static constant uint4 literal_samplers[2][10] = {BY_ADDRESSING(0), BY_ADDRESSING(1)};

// Clang calls this for each literal. One that names no filter takes the nearest texel.
constant void *__translate_sampler_initializer(int literal) {
    return &literal_samplers[(literal & CLK_FILTER_LINEAR) != 0][(literal & 15) % 10];
}

// Queries. The descriptor has HSA's numbers.

static constant ushort channel_orders[] = {
    CLK_A, CLK_R, CLK_Rx, CLK_RG, CLK_RGx, CLK_RA, CLK_RGB, CLK_RGBx, CLK_RGBA, CLK_BGRA, CLK_ARGB, CLK_ABGR,
    CLK_sRGB, CLK_sRGBx, CLK_sRGBA, CLK_sBGRA, CLK_INTENSITY, CLK_LUMINANCE, CLK_DEPTH, CLK_DEPTH_STENCIL,
};
// The last is CLK_UNORM_INT_101010_2, which OpenCL C 2.0 does not name.
static constant ushort channel_types[] = {
    CLK_SNORM_INT8, CLK_SNORM_INT16, CLK_UNORM_INT8, CLK_UNORM_INT16, CLK_UNORM_INT24, CLK_UNORM_SHORT_555,
    CLK_UNORM_SHORT_565, CLK_UNORM_INT_101010, CLK_SIGNED_INT8, CLK_SIGNED_INT16, CLK_SIGNED_INT32,
    CLK_UNSIGNED_INT8, CLK_UNSIGNED_INT16, CLK_UNSIGNED_INT32, CLK_HALF_FLOAT, CLK_FLOAT, 0x10E0,
};

#define GET_FOR(access, I, R, name, ...) \
    OVERLOAD R get_image_##name(access I image) { TSHARP i = WORDS(image); return __VA_ARGS__; }
#define GET(...) GET_FOR(read_only, __VA_ARGS__) GET_FOR(write_only, __VA_ARGS__) GET_FOR(read_write, __VA_ARGS__)

#define HAS_WIDTH(I)                                                                                  \
    GET(I, int, width, width_of(i))                                                                   \
    GET(I, int, channel_data_type, channel_types[__ockl_image_channel_data_type_1D(i)])               \
    GET(I, int, channel_order, channel_orders[__ockl_image_channel_order_1D(i)])
#define HAS_LEVELS(I) HAS_WIDTH(I) GET(I, int, num_mip_levels, levels_of(i))
#define HAS_HEIGHT(I) HAS_LEVELS(I) GET(I, int, height, height_of(i))
#define IS_FLAT(I) HAS_HEIGHT(I) GET(I, int2, dim, (int2)(width_of(i), height_of(i)))
#define HAS_LAYERS(I) GET(I, size_t, array_size, slices_of(i))

HAS_WIDTH(image1d_buffer_t)
HAS_LEVELS(image1d_t)
HAS_LEVELS(image1d_array_t) HAS_LAYERS(image1d_array_t)
IS_FLAT(image2d_t)
IS_FLAT(image2d_depth_t)
IS_FLAT(image2d_array_t) HAS_LAYERS(image2d_array_t)
IS_FLAT(image2d_array_depth_t) HAS_LAYERS(image2d_array_depth_t)
HAS_HEIGHT(image3d_t)
GET(image3d_t, int, depth, slices_of(i))
GET(image3d_t, int4, dim, (int4)(width_of(i), height_of(i), slices_of(i), 0))

// Reads and writes. The format decides what the registers' bits mean, so integers pass as floats.

// Each calls F with the built-in's suffix and texel, and OCKL's.
#define COLOR_FORMS(F, ...)                                                                           \
    F(f, float4, , float4, __VA_ARGS__) F(i, int4, , float4, __VA_ARGS__) F(ui, uint4, , float4, __VA_ARGS__) \
    F(h, half4, h, half4, __VA_ARGS__)
#define DEPTH_FORMS(F, ...) F(f, float, , float, __VA_ARGS__)

// N is the width of the coordinates, and is empty for a scalar.
#define READ(access, t, T, h, P, I, S, N)                                                             \
    OVERLOAD T read_image##t(access I i, int##N c) { return as_##T(__ockl_image_load##h##_##S(WORDS(i), c)); }
#define WRITE(access, t, T, h, P, I, S, N)                                                            \
    OVERLOAD void write_image##t(access I i, int##N c, T p) { __ockl_image_store##h##_##S(WORDS(i), c, as_##P(p)); }
#define PLAIN(...) \
    READ(read_only, __VA_ARGS__) READ(read_write, __VA_ARGS__) WRITE(write_only, __VA_ARGS__) WRITE(read_write, __VA_ARGS__)

#define WRITE_LEVEL(t, T, h, P, I, S, N)                                                              \
    OVERLOAD void write_image##t(write_only I i, int##N c, int l, T p) {                              \
        __ockl_image_store##h##_lod_##S(WORDS(i), c, l, as_##P(p));                                   \
    }
#define READ_LEVEL(t, T, h, I, S, N, G)                                                               \
    OVERLOAD T read_image##t(read_only I i, sampler_t s, float##N c, float l) {                       \
        return as_##T(__ockl_image_sample##h##_lod_##S(WORDS(i), WORDS(s), c, l));                    \
    }                                                                                                 \
    OVERLOAD T read_image##t(read_only I i, sampler_t s, float##N c, G dx, G dy) {                    \
        return as_##T(__ockl_image_sample##h##_grad_##S(WORDS(i), WORDS(s), c, dx, dy));              \
    }

// Integer coordinates are at the start of their texel already.
#define SAMPLED(t, T, h, P, I, S, N, G)                                                               \
    PLAIN(t, T, h, P, I, S, N)                                                                        \
    WRITE_LEVEL(t, T, h, P, I, S, N)                                                                  \
    READ_LEVEL(t, T, h, I, S, N, G)                                                                   \
    OVERLOAD T read_image##t(read_only I i, sampler_t s, float##N c) {                                \
        return as_##T(__ockl_image_sample##h##_##S(WORDS(i), WORDS(s), c));                           \
    }                                                                                                 \
    OVERLOAD T read_image##t(read_only I i, sampler_t s, int##N c) {                                  \
        return as_##T(sample_whole##h##_##S(WORDS(i), WORDS(s), __builtin_convertvector(THREE##N(c), float3))); \
    }
#define THREE(c) (int3)c
#define THREE2(c) c.xyy
#define THREE4(c) c.xyz

COLOR_FORMS(PLAIN, image1d_buffer_t, 1Db, )
COLOR_FORMS(SAMPLED, image1d_t, 1D, , float)
COLOR_FORMS(SAMPLED, image1d_array_t, 1Da, 2, float)
COLOR_FORMS(SAMPLED, image2d_t, 2D, 2, float2)
DEPTH_FORMS(SAMPLED, image2d_depth_t, 2Dd, 2, float2)
COLOR_FORMS(SAMPLED, image2d_array_t, 2Da, 4, float2)
DEPTH_FORMS(SAMPLED, image2d_array_depth_t, 2Dad, 4, float2)
COLOR_FORMS(SAMPLED, image3d_t, 3D, 4, float4)
