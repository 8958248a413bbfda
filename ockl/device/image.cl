// OCKL's image functions. A TSHARP points to twelve words and an SSHARP to eight: see ockl/src/image.

typedef constant uint *TSHARP;
typedef constant uint *SSHARP;
typedef uint8 __attribute__((aligned(16))) Resource;

#define T_SHARP *(constant Resource *)i
#define V_SHARP *(constant uint4 *)i
#define S_SHARP *(constant uint4 *)s

// LLVM would emit these instructions for chips that lack them.
#define LACKING(what) __attribute__((error("this GPU has " what)))
#if defined __gfx942__ || defined __gfx950__ || defined __gfx9_4_generic__
#define BASIC(name) LACKING("no image instructions")
#else
#define BASIC(name) __asm("llvm.amdgcn." name)
#endif
#ifdef __gfx90a__
#define EXTENDED(name) LACKING("no instructions that gather, or that sample by level or gradient")
#define AT_LEVEL_0 "image.sample."
#else
#define EXTENDED BASIC
#define AT_LEVEL_0 "image.sample.lz."
#endif

#define TYPES1(T) T
#define TYPES2(T) T, T
#define TYPES3(T) T, T, T
#define FIRST1(v) v.x
#define FIRST2(v) v.x, v.y
#define FIRST3(v) v.x, v.y, v.z
#define SLOPES1(v) v
#define SLOPES2 FIRST2
#define SLOPES3 FIRST3

// Each calls F with a function's suffix, its texel, LLVM's name for that, and the mask of its channels.
#define COLOR(F, ...) F(, float4, "v4f32", 15, __VA_ARGS__) F(h, half4, "v4f16", 15, __VA_ARGS__)
#define DEPTH(F, ...) F(, float, "f32", 1, __VA_ARGS__)

// Queries

INLINE int field(constant uint *words, uint first, uint width) {
    return words[first / 32] >> first % 32 & (1 << width) - 1;
}

INLINE int width_of(TSHARP i) { return i[10]; }
INLINE int height_of(TSHARP i) { return field(i, 78, 14) + 1; }
INLINE int slices_of(TSHARP i) { return field(i, 128, 13) + 1; }
#ifdef __GFX12__
INLINE int levels_of(TSHARP i) { return field(i, 111, 5) + 1; }
#else
INLINE int levels_of(TSHARP i) { return field(i, 112, 4) + 1; }
#endif

#define WITH_HEIGHT(F, ...) \
    F(2D, __VA_ARGS__) F(2Da, __VA_ARGS__) F(2Dad, __VA_ARGS__) F(2Dd, __VA_ARGS__) F(3D, __VA_ARGS__) \
    F(CM, __VA_ARGS__) F(CMa, __VA_ARGS__)
#define WITH_LEVELS(F, ...) F(1D, __VA_ARGS__) F(1Da, __VA_ARGS__) WITH_HEIGHT(F, __VA_ARGS__)
#define ALL_SHAPES(F, ...) F(1Db, __VA_ARGS__) WITH_LEVELS(F, __VA_ARGS__)
#define QUERY(S, name, value) int __ockl_image_##name##_##S(TSHARP i) { return value; }

ALL_SHAPES(QUERY, channel_data_type, i[8])
ALL_SHAPES(QUERY, channel_order, i[9])
ALL_SHAPES(QUERY, width, width_of(i))
WITH_HEIGHT(QUERY, height, height_of(i))
WITH_LEVELS(QUERY, num_mip_levels, levels_of(i))
QUERY(3D, depth, slices_of(i))
QUERY(1Da, array_size, slices_of(i))
QUERY(2Da, array_size, slices_of(i))
QUERY(2Dad, array_size, slices_of(i))
QUERY(CMa, array_size, (uint)slices_of(i) / 6)

// Loads and stores

#define BUFFER(h, P, type, ...)                                                                       \
    P load##h##_1Db(uint4, int, int, int, int) BASIC("struct.buffer.load.format." type);              \
    void store##h##_1Db(P, uint4, int, int, int, int) BASIC("struct.buffer.store.format." type);      \
    P __ockl_image_load##h##_1Db(TSHARP i, int c) { return load##h##_1Db(V_SHARP, c, 0, 0, 0); }      \
    void __ockl_image_store##h##_1Db(TSHARP i, int c, P p) { store##h##_1Db(p, V_SHARP, c, 0, 0, 0); }

// The hardware takes the first `n` of `at`, which is made of the parameters that follow. AMD's manual says
// `load_mip` and its library `load_lod`.
#define TEXELS(h, P, type, mask, S, dim, n, at, ...)                                                  \
    P load##h##_##S(int, TYPES##n(int), uint8, int, int) BASIC("image.load." dim "." type ".i32.v8i32"); \
    P load_mip##h##_##S(int, TYPES##n(int), int, uint8, int, int)                                     \
        BASIC("image.load.mip." dim "." type ".i32.v8i32");                                           \
    void store##h##_##S(P, int, TYPES##n(int), uint8, int, int)                                       \
        BASIC("image.store." dim "." type ".i32.v8i32");                                              \
    void store_mip##h##_##S(P, int, TYPES##n(int), int, uint8, int, int)                              \
        BASIC("image.store.mip." dim "." type ".i32.v8i32");                                          \
    P __ockl_image_load##h##_##S(TSHARP i, __VA_ARGS__) {                                             \
        return load##h##_##S(mask, FIRST##n((at)), T_SHARP, 0, 0);                                    \
    }                                                                                                 \
    P __ockl_image_load##h##_lod_##S(TSHARP i, __VA_ARGS__, int l) {                                  \
        return load_mip##h##_##S(mask, FIRST##n((at)), l, T_SHARP, 0, 0);                             \
    }                                                                                                 \
    P __ockl_image_load##h##_mip_##S(TSHARP i, __VA_ARGS__, int l) {                                  \
        return load_mip##h##_##S(mask, FIRST##n((at)), l, T_SHARP, 0, 0);                             \
    }                                                                                                 \
    void __ockl_image_store##h##_##S(TSHARP i, __VA_ARGS__, P p) {                                    \
        store##h##_##S(p, mask, FIRST##n((at)), T_SHARP, 0, 0);                                       \
    }                                                                                                 \
    void __ockl_image_store##h##_lod_##S(TSHARP i, __VA_ARGS__, int l, P p) {                         \
        store_mip##h##_##S(p, mask, FIRST##n((at)), l, T_SHARP, 0, 0);                                \
    }

COLOR(BUFFER, )
COLOR(TEXELS, 1D, "1d", 1, (int2)c, int c)
COLOR(TEXELS, 1Da, "1darray", 2, c, int2 c)
COLOR(TEXELS, 2D, "2d", 2, c, int2 c)
DEPTH(TEXELS, 2Dd, "2d", 2, c, int2 c)
COLOR(TEXELS, 2Da, "2darray", 3, c, int4 c)
DEPTH(TEXELS, 2Dad, "2darray", 3, c, int4 c)
COLOR(TEXELS, 3D, "3d", 3, c, int4 c)
COLOR(TEXELS, CM, "cube", 3, (int3)(c, f), int2 c, int f)
// The shifts let the product be one of 24 bits.
COLOR(TEXELS, CMa, "cube", 3, (int3)(c.xy, (c.z << 8 >> 8) * 6 + f), int4 c, int f)

// Samples

// The hardware rounds coordinates to 1/256 of a texel, which could carry the nearest texel over an edge. So
// for that filter the first `axes` coordinates move to the start of their texel.
INLINE float3 snap(float3 c, int axes, TSHARP i, SSHARP s) {
    bool is_unnormalized = field(s, 15, 1), is_linear = field(s, 84, 1);
    int3 size = (int3)(width_of(i), height_of(i), slices_of(i));
#pragma unroll
    for (int axis = 0; axis < axes; axis++) {
        float scale = is_unnormalized ? 1 : (float)(uint)size[axis];
        float snapped = __builtin_floorf(c[axis] * scale) * __builtin_amdgcn_rcpf(scale);
        c[axis] = is_linear ? c[axis] : snapped;
    }
    return c;
}

// Where only the hardware knows the level, the sampler's bit 27 has it truncate instead.
INLINE uint4 truncating(SSHARP s) { return S_SHARP | (uint4)(!field(s, 84, 1) << 27, 0, 0, 0); }

// Where a direction meets a cube: from 1 to 2 on the face, and the face plus eight for each cube before it.
INLINE float3 on_cube(float4 c, float faces_before) {
    float scale = __builtin_amdgcn_rcpf(__builtin_fabsf(__builtin_amdgcn_cubema(c.x, c.y, c.z)));
    return (float3)(__builtin_fmaf(__builtin_amdgcn_cubesc(c.x, c.y, c.z), scale, 1.5f),
                    __builtin_fmaf(__builtin_amdgcn_cubetc(c.x, c.y, c.z), scale, 1.5f),
                    __builtin_amdgcn_cubeid(c.x, c.y, c.z) + faces_before);
}

// As for TEXELS, with coordinates of type C of which `axes` count texels.
#define SAMPLES(h, P, type, mask, S, dim, n, at, C, axes)                                             \
    P sample##h##_##S(int, TYPES##n(float), uint8, uint4, bool, int, int)                             \
        BASIC(AT_LEVEL_0 dim "." type ".f32.v8i32.v4i32");                                            \
    P sample_l##h##_##S(int, TYPES##n(float), float, uint8, uint4, bool, int, int)                    \
        EXTENDED("image.sample.l." dim "." type ".f32.v8i32.v4i32");                                  \
    INLINE P sample_whole##h##_##S(TSHARP i, SSHARP s, float3 c) {                                    \
        return sample##h##_##S(mask, FIRST##n(c), T_SHARP, S_SHARP, false, 0, 0);                     \
    }                                                                                                 \
    P __ockl_image_sample##h##_##S(TSHARP i, SSHARP s, C c) {                                         \
        return sample_whole##h##_##S(i, s, snap(at, axes, i, s));                                     \
    }                                                                                                 \
    P __ockl_image_sample##h##_lod_##S(TSHARP i, SSHARP s, C c, float l) {                            \
        float3 place = at;                                                                            \
        return sample_l##h##_##S(mask, FIRST##n(place), l, T_SHARP, truncating(s), false, 0, 0);      \
    }

#define WITH_GRADIENTS(h, P, type, mask, S, dim, n, at, C, axes, G)                                   \
    SAMPLES(h, P, type, mask, S, dim, n, at, C, axes)                                                 \
    P sample_d##h##_##S(int, TYPES##axes(float), TYPES##axes(float), TYPES##n(float), uint8, uint4, bool, int, int) \
        EXTENDED("image.sample.d." dim "." type ".f32.f32.v8i32.v4i32");                              \
    P __ockl_image_sample##h##_grad_##S(TSHARP i, SSHARP s, C c, G dx, G dy) {                        \
        float3 place = at;                                                                            \
        return sample_d##h##_##S(mask, SLOPES##axes(dx), SLOPES##axes(dy), FIRST##n(place), T_SHARP, \
                                 truncating(s), false, 0, 0);                                         \
    }

#define LAYER __builtin_rintf
COLOR(WITH_GRADIENTS, 1D, "1d", 1, (float3)c, float, 1, float)
COLOR(WITH_GRADIENTS, 1Da, "1darray", 2, (float3)(c.x, LAYER(c.y), 0), float2, 1, float)
COLOR(WITH_GRADIENTS, 2D, "2d", 2, c.xyy, float2, 2, float2)
DEPTH(WITH_GRADIENTS, 2Dd, "2d", 2, c.xyy, float2, 2, float2)
COLOR(WITH_GRADIENTS, 2Da, "2darray", 3, (float3)(c.xy, LAYER(c.z)), float4, 2, float2)
DEPTH(WITH_GRADIENTS, 2Dad, "2darray", 3, (float3)(c.xy, LAYER(c.z)), float4, 2, float2)
COLOR(WITH_GRADIENTS, 3D, "3d", 3, c.xyz, float4, 3, float4)
COLOR(SAMPLES, CM, "cube", 3, on_cube(c, -0.0f), float4, 0)
COLOR(SAMPLES, CMa, "cube", 3, on_cube(c, 8 * LAYER(c.w)), float4, 0)

float4 gather(int, float, float, uint8, uint4, bool, int, int) EXTENDED("image.gather4.lz.2d.v4f32.f32.v8i32.v4i32");

#define GATHER(channel, mask)                                                                         \
    float4 __ockl_image_gather4##channel##_2D(TSHARP i, SSHARP s, float2 c) {                         \
        float3 place = snap(c.xyy, 2, i, s);                                                          \
        return gather(mask, place.x, place.y, T_SHARP, S_SHARP, false, 0, 0);                         \
    }

GATHER(r, 1) GATHER(g, 2) GATHER(b, 4) GATHER(a, 8)
