// Exponentials and hyperbolic functions.

// Beyond this every result is zero or infinite, and up to it no step overflows.
#define EXP_LIMIT WIDE(200, 1200)

// These two are for |x| up to ln(2) / 2.
INLINE Real expm1_near_zero(Real x) { return FMA(x * x, POLYNOMIAL(EXP_TAIL, x), x); }
INLINE Real exp_near_zero(Real x) { return WIDE(ROUGH_EXP2(x * LOG2_E.hi), 1 + expm1_near_zero(x)); }

// A power of any base is 2^twos * base^rest.
typedef struct { int twos; Real rest; } Split;

INLINE Split split(Real x, Pair log_of_2) {
    Whole n = nearest(x, 1 / log_of_2.hi);
    return (Split){n.bits, FMA(-n.value, log_of_2.lo, FMA(-n.value, log_of_2.hi, x))};
}

INLINE Real clamped(Real x) { return WITH_SIGN(at_most(ABS(x), EXP_LIMIT), x); }

// exp(x) * 2^twos.
INLINE Real scaled_exp(Real x, int twos) {
    if (BITS == 16) return ROUGH_EXP2(FMA(x, LOG2_E.hi, twos));
    Split parts = split(clamped(x), LN_2);
    return SCALE(exp_near_zero(parts.rest), parts.twos + twos);
}

// exp(x) / 2^*twos, which is near 1.
INLINE Real exp_mantissa(Pair x, int *twos) {
    Split parts = split(x.hi, LN_2);
    *twos = parts.twos;
    return exp_near_zero(parts.rest + x.lo);
}

INLINE Real exp_of_pair(Pair x) {
    if (BITS == 16) return scaled_exp(x.hi, 0);
    int twos;
    Real mantissa = exp_mantissa(x, &twos);
    return SCALE(mantissa, twos);
}

// For x up to EXP_LIMIT in size. The power of two is halved, because it may overflow where the result does not.
INLINE Real exp_minus_one(Real x) {
    if (BITS == 16) return ABS(x) < 0x1p-8f ? x * FMA(x, 0.5f, 1) : scaled_exp(x, 0) - 1;
    Split parts = split(x, LN_2);
    Real tail = expm1_near_zero(parts.rest), power = SCALE(0.5f, parts.twos);
    return parts.twos == 0 ? tail : 2 * FMA(power, tail, power - 0.5f);
}

#if BITS == 64

UNARY(exp) { return scaled_exp(x, 0); }

UNARY(exp2) {
    x = clamped(x);
    Whole n = nearest(x, 1);
    return SCALE(exp_near_zero((x - n.value) * M_LN2), n.bits);
}

UNARY(exp10) {
    Split parts = split(clamped(x), LOG10_2);
    return SCALE(exp_near_zero(parts.rest * M_LN10), parts.twos);
}

#else

// LLVM builds these on the hardware's instruction, with care for subnormals.
UNARY(exp) { return BITS == 16 ? scaled_exp(x, 0) : __builtin_elementwise_exp(x); }
UNARY(exp2) { return __builtin_elementwise_exp2(x); }
UNARY(exp10) { return BITS == 16 ? ROUGH_EXP2(x * (float)(M_LN10 / M_LN2)) : __builtin_elementwise_exp10(x); }

#endif

UNARY(expm1) {
    if (BITS == 16) return exp_minus_one(x);
    return WITH_SIGN(exp_minus_one(at_most(x < -40 ? -40 : x, WIDE(89, 710))), x);
}

// Half of exp(size) and of exp(-size). Where the second is too small to matter it is merely small.
INLINE Real rising(Real size) { return scaled_exp(size, -1); }

INLINE Real falling(Real size) {
    return BITS == 16 ? rising(-size) : quotient(0.25f, MIN(rising(size), (Real)0x1p40f));
}

UNARY(cosh) { return rising(ABS(x)) + falling(ABS(x)); }

UNARY(sinh) {
    if (BITS == 16) return ABS(x) < 0x1p-6h ? x : (T)(rising(x) - falling(x));
    Real size = ABS(x), square = x * x;
    Real small = FMA(size * square, POLYNOMIAL(SINH_TAIL, square), size);
    return WITH_SIGN(size < 1 ? small : rising(size) - falling(size), x);
}

UNARY(tanh) {
    if (BITS == 16) return ABS(x) < 0x1p-6h ? x : (T)FMA(-2, ROUGH_RECIPROCAL(scaled_exp(2.0f * x, 0) + 1), 1);
    Real growth = exp_minus_one(2 * at_most(ABS(x), 20));
    return WITH_SIGN(quotient(growth, growth + 2), x);
}
