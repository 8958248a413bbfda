// Trigonometric functions and their inverses.

// An angle as quarter turns, of which only the low two bits count, and at most about half of one in radians.
typedef struct { uint quarters; Real rest; } Angle;

// Payne and Hanek's reduction. The instruction gives 53 bits of 2 / pi at a time, from the first that can
// affect the result. Over 60 bits of the product may cancel, so every rounding error is kept.
static Angle reduce_large(double x) {
    // The instruction scales its results up where they would underflow.
    double scaled = x >= 0x1p945 ? x * 0x1p-128 : x;
    double2 parts[4];
    _Pragma("unroll") for (int i = 0; i < 4; i++) parts[i] = exact_product(scaled, __builtin_amdgcn_trig_preop(x, i));
    double2 first = exact_sum(parts[0].hi - 4 * RINT(parts[0].hi / 4), parts[0].lo);
    double2 second = exact_sum(first.hi, parts[1].hi);
    double quarters = RINT(second.hi), sum = second.hi - quarters, errors = parts[2].lo + parts[3].hi;
    const double terms[] = {first.lo, second.lo, parts[1].lo, parts[2].hi};
    _Pragma("unroll") for (int i = 0; i < 4; i++) {
        double2 step = exact_sum(sum, terms[i]);
        sum = step.hi;
        errors += step.lo;
    }
    return (Angle){as_uint2(quarters + 0x1.8p52).x, __builtin_fma(sum, M_PI_2, errors * M_PI_2)};
}

// The angle |x|.
INLINE Angle reduce(Real x) {
    x = ABS(x);
    if (BITS > 16 && __builtin_expect(x >= WIDE(0x1p17f, 0x1p30), false)) return reduce_large(x);
    const Real quarter_turn[] = {
        M_PI_2, WIDE(-0x1.777a5cp-25, 0x1.1a62633145c07p-54), WIDE(-0x1.ee59dap-50, -0x1.f1976b7ed8fbcp-110)};
    Whole n = nearest(x, M_2_PI);
    _Pragma("unroll") for (int i = 0; i < PICK(2, 3, 3); i++) x = FMA(-n.value, quarter_turn[i], x);
    return (Angle){n.bits, x};
}

// The angle pi |x|.
INLINE Angle half_turns(Real x) {
    x = FMA(TRUNC(ABS(x) / 2), -2, ABS(x));
    Whole n = nearest(x, 2);
    return (Angle){n.bits, FMA(n.value, -0.5f, x) * (Real)M_PI};
}

INLINE Real sine_near_zero(Real x) { return FMA(x * x * x, POLYNOMIAL(SIN_TAIL, x * x), x); }
INLINE Real cosine_near_zero(Real x) { return FMA(x * x, POLYNOMIAL(COS_TAIL, x * x), 1); }

INLINE Real sine(Angle angle) {
    Real sine = sine_near_zero(angle.rest), cosine = cosine_near_zero(angle.rest);
    return flipped(angle.quarters & 1 ? cosine : sine, angle.quarters << 30);
}

INLINE Real cosine(Angle angle) { return sine((Angle){angle.quarters + 1, angle.rest}); }

UNARY(sin) { return flipped(sine(reduce(x)), sign_word(x)); }
UNARY(cos) { return cosine(reduce(x)); }

UNARY(tan) {
    Angle angle = reduce(x);
    Real sine = sine_near_zero(angle.rest), cosine = cosine_near_zero(angle.rest);
    bool is_steep = angle.quarters & 1;
    return flipped(quotient(is_steep ? -cosine : sine, is_steep ? sine : cosine), sign_word(x));
}

// Adding zero makes +0 of -0, which gives all three the signs that OpenCL asks for at multiples of a half.
INLINE Real sine_of_half_turns(Real x) { return flipped(sine(half_turns(x)) + 0, sign_word(x)); }
INLINE Real cosine_of_half_turns(Real x) { return cosine(half_turns(x)) + 0; }

UNARY(sinpi) { return sine_of_half_turns(x); }
UNARY(cospi) { return cosine_of_half_turns(x); }
UNARY(tanpi) { return sine_of_half_turns(x) / cosine_of_half_turns(x); }

INLINE T sine_and_cosine(T x, T *other) {
    Angle angle = reduce(x);
    *other = cosine(angle);
    return flipped(sine(angle), sign_word(x));
}

#define SINCOS(N, SPACE, T)                                                                           \
    OVERLOAD T##N sincos(T##N x, SPACE T##N *result) {                                                \
        T##N cosines;                                                                                 \
        FOR_ELEMENTS(N) AT(T, x) = sine_and_cosine(AT(T, x), &AT(T, cosines));                        \
        *result = cosines;                                                                            \
        return x;                                                                                     \
    }

SPACES(SINCOS, T)

// asin|x| up to 0.5. Beyond, it is half of acos|x|, which is asin(sqrt((1 - |x|) / 2)).
INLINE Real folded_asin(Real x, bool is_small) {
    Real square = is_small ? x * x : FMA(ABS(x), -0.5f, 0.5f), size = is_small ? ABS(x) : ROOT(square);
    return FMA(size * square, POLYNOMIAL(ASIN_TAIL, square), size);
}

// A `half_turn` says what unit an angle is wanted in.
#define IN_UNITS(radians) (Real)(radians * (half_turn / M_PI))

INLINE T arcsine(T x, double half_turn) {
    bool is_small = ABS(x) < (T)0.5f;
    Real angle = folded_asin(x, is_small);
    return WITH_SIGN((T)(is_small ? angle * IN_UNITS(1) : FMA(IN_UNITS(-2), angle, half_turn / 2)), x);
}

UNARY(asin) { return arcsine(x, M_PI); }
UNARY(asinpi) { return arcsine(x, 1); }

UNARY(acos) {
    bool is_small = ABS(x) < (T)0.5f;
    Real angle = WITH_SIGN(folded_asin(x, is_small), x);
    return is_small ? (Real)M_PI_2 - angle : FMA(2, angle, x < 0 ? M_PI : 0);
}

// The angle whose tangent, or cotangent if it `is_steep`, is a ratio from 0 to 1.
INLINE Real slope_angle(Real ratio, bool is_steep, double half_turn) {
    Real angle = FMA(ratio * ratio * ratio, POLYNOMIAL(ATAN_TAIL, ratio * ratio), ratio);
    return is_steep ? FMA(IN_UNITS(-1), angle, half_turn / 2) : angle * IN_UNITS(1);
}

INLINE T arctangent(T x, double half_turn) {
    Real size = ABS(x), inverse = WIDE(ROUGH_RECIPROCAL(size), 1 / size);
    return WITH_SIGN((T)slope_angle(size > 1 ? inverse : size, size > 1, half_turn), x);
}

UNARY(atan) { return arctangent(x, M_PI); }
UNARY(atanpi) { return arctangent(x, 1); }

INLINE T angle_of_point(T x, T y) {
    bool is_steep = ABS(y) > ABS(x);
    Real less = ABS(is_steep ? x : y), more = ABS(is_steep ? y : x);
    // Two zeros or two infinities have no quotient.
    Real ratio = less == more ? (Real)(y != 0) : less / more, angle = slope_angle(ratio, is_steep, M_PI);
    return WITH_SIGN((T)(__builtin_signbit(x) ? (Real)M_PI - angle : angle), y);
}

// Its first operand is the ordinate.
BINARY(atan2, T) { return angle_of_point(y, x); }
