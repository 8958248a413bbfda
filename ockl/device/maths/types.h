// The maths functions are compiled three times, with BITS as 16, 32 and 64. T is the type of their operands, and
// Real the one that they work in. Float has so many bits to spare that half needs few of the corrections.

#pragma OPENCL FP_CONTRACT OFF

#if BITS == 16
#define T half
#define PICK(for_half, for_float, for_double) for_half
#elif BITS == 32
#define T float
#define PICK(for_half, for_float, for_double) for_float
#else
#define T double
#define PICK(for_half, for_float, for_double) for_double
#endif

#define WIDE(for_float, for_double) PICK(for_float, for_float, for_double)

typedef WIDE(float, double) Real;

#define FMA(a, b, c) __builtin_elementwise_fma((Real)(a), (Real)(b), (Real)(c))
#define ABS __builtin_elementwise_abs
#define TRUNC __builtin_elementwise_trunc
#define RINT __builtin_elementwise_roundeven
#define WITH_SIGN(x, model) __builtin_elementwise_copysign(x, (__typeof__(x))(model))
#define IS_INFINITE __builtin_isinf
#define SCALE WIDE(__builtin_ldexpf, __builtin_ldexp)

// x is MANTISSA(x) * 2^EXPONENT(x), with a mantissa from 0.5 to 1. Zero, infinity and NaN have the exponent 0.
#define MANTISSA WIDE(__builtin_amdgcn_frexp_mantf, __builtin_amdgcn_frexp_mant)
#define EXPONENT WIDE(__builtin_amdgcn_frexp_expf, __builtin_amdgcn_frexp_exp)

// The hardware's functions of a float. They may be an ulp off, and take subnormals for zero.
#define ROUGH_EXP2 __builtin_amdgcn_exp2f
#define ROUGH_LOG2 __builtin_amdgcn_logf
#define ROUGH_RECIPROCAL __builtin_amdgcn_rcpf
#define ROOT WIDE(__builtin_amdgcn_sqrtf, __builtin_sqrt)

#define LIST(...) __VA_ARGS__
#define UNPACK(list) LIST list
#define POLYNOMIAL(coefficients, x)                                                                   \
    ({                                                                                                \
        const Real terms[] = {UNPACK(coefficients)};                                                  \
        Real at = x, total = terms[0];                                                                \
        _Pragma("unroll") for (int i = 1; i < sizeof terms / sizeof *terms; i++) total = FMA(total, at, terms[i]); \
        total;                                                                                        \
    })

// These start the definition of a scalar function, and define its vector forms.
#define UNARY(name)                                                                                   \
    OVERLOAD T name(T x);                                                                             \
    VECTORS(SPLIT_X, T, name) OVERLOAD T name(T x)
#define BINARY(name, Y)                                                                               \
    OVERLOAD T name(T x, Y y);                                                                        \
    VECTORS(SPLIT_XY, T, Y, name) OVERLOAD T name(T x, Y y)

// For a function that also stores a result.
#define SPACES(F, ...) \
    WIDTHS(F, global, __VA_ARGS__) WIDTHS(F, local, __VA_ARGS__) WIDTHS(F, private, __VA_ARGS__) WIDTHS(F, generic, __VA_ARGS__)
#define FOR_ELEMENTS(N) _Pragma("unroll") for (int i = 0; i < MAX(N + 0, 1); i++)
#define AT(type, vector) ((private type *)&vector)[i]

// Unlike MIN, this keeps NaN.
INLINE Real at_most(Real x, Real limit) { return x > limit ? limit : x; }

// Changes the sign where the top bit of `flip` is set.
INLINE OVERLOAD float flipped(float x, uint flip) { return as_float(as_uint(x) ^ (flip & 1u << 31)); }
INLINE OVERLOAD double flipped(double x, uint flip) { return as_double(as_uint2(x) ^ (uint2)(0, flip & 1u << 31)); }
INLINE uint sign_word(Real x) { return WIDE(as_uint(x), as_uint2(x).y); }

// The integer nearest to a product under 2^22, and its low bits. A conversion would be undefined for NaN.
typedef struct { Real value; int bits; } Whole;

INLINE Whole nearest(Real x, Real factor) {
    const Real shift = WIDE(0x1.8p23f, 0x1.8p52);
    Real shifted = FMA(x, factor, shift);
    return (Whole){shifted - shift, WIDE(as_uint(shifted) - as_uint(shift), as_uint2(shifted).x)};
}

// Good to 23 bits in float and 45 in double. The instruction gives a double only 23.
INLINE Real near_reciprocal(Real x) {
    Real guess = WIDE(ROUGH_RECIPROCAL, __builtin_amdgcn_rcp)(x);
    return WIDE(guess, FMA(FMA(-x, guess, 1), guess, guess));
}

// For a divisor that is far from zero and from infinity.
INLINE Real quotient(Real x, Real y) {
    Real inverse = near_reciprocal(y), guess = x * inverse;
    return BITS == 16 ? guess : FMA(FMA(-y, guess, x), inverse, guess);
}
