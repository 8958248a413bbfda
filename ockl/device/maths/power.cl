// Logarithms, powers and roots.

// Of a finite x above zero, with a dozen bits to spare: a power magnifies its error. It is ln(2) for each
// power of two, and 2 atanh((m - 1) / (m + 1)) for the m that remains, which is near 1.
INLINE Pair long_log(Real x) {
    int twos = EXPONENT(x) - (MANTISSA(x) < (Real)M_SQRT1_2);
    Real m = SCALE(x, -twos);
    Pair ratio = over(m - 1, plus((Real)1, m)), square = times(ratio, ratio);
    Pair series = plus(TWO_THIRDS.hi, square.hi * POLYNOMIAL(ATANH_TAIL, square.hi));
    series.lo += TWO_THIRDS.lo;
    Pair sum = plus(times(LN_2, twos), plus(2 * ratio, times(times(square, ratio), series)));
    return plus(sum.hi, sum.lo);
}

INLINE Pair long_log1p(Real x) {
    Pair sum = exact_sum((Real)1, x), result = long_log(sum.hi);
    result.lo += quotient(sum.lo, sum.hi);
    return result;
}

// `usual` is the logarithm if that is finite. The hardware knows the other answers.
INLINE Real or_at_ends(Real usual, Real x) { return x > 0 && x < INFINITY ? usual : ROUGH_LOG2(MANTISSA(x)); }

#if BITS == 64

UNARY(log) { return or_at_ends(long_log(x).hi, x); }
UNARY(log2) { return or_at_ends(rounded(times(long_log(x), LOG2_E)), x); }
UNARY(log10) { return or_at_ends(rounded(times(long_log(x), LOG10_E)), x); }

#else

UNARY(log) { return BITS == 16 ? ROUGH_LOG2(x) * LN_2.hi : __builtin_elementwise_log(x); }
UNARY(log2) { return __builtin_elementwise_log2(x); }
UNARY(log10) { return BITS == 16 ? ROUGH_LOG2(x) * LOG10_2.hi : __builtin_elementwise_log10(x); }

#endif

UNARY(log1p) {
    Real sum = (Real)1 + x;
    if (BITS == 16) return ABS(x) < 0x1p-12h ? x : (T)(ROUGH_LOG2(sum) * LN_2.hi);
    return ABS(x) < WIDE(0x1p-24f, 0x1p-53) ? x : or_at_ends(rounded(long_log1p(x)), sum);
}

// |x|^y as exp(y ln|x|), which makes NaN of 0^0, infinity^0 and 1^infinity.
INLINE T power_of_size(Real x, Pair y) {
    x = ABS(x);
    if (BITS == 16) return ROUGH_EXP2(y.hi * ROUGH_LOG2(x));
    Pair log = long_log(x);
    Real estimate = y.hi * or_at_ends(log.hi, x);
    Real extreme = estimate < 0 ? 0 : estimate * INFINITY;
    return ABS(estimate) < EXP_LIMIT ? exp_of_pair(times(log, y)) : extreme;
}

INLINE bool is_whole(T x) { return TRUNC(x) == x; }

// A float cannot hold every int.
INLINE Pair pair_of(int n) { return PICK(PAIR(Pair, n, 0), plus((Real)(n & -256), (Real)(n & 255)), PAIR(Pair, n, 0)); }

BINARY(powr, T) { return x < 0 ? (T)NAN : power_of_size(x, PAIR(Pair, y, 0)); }

// The commonest exponent by far. LLVM settles this after inlining.
#define IS_SQUARE(y) (__builtin_constant_p(y) && y == 2)

BINARY(pow, T) {
    if (IS_SQUARE(y)) return x * x;
    if (y == 0 || x == 1 || (x == -1 && IS_INFINITE(y))) return 1;
    T size = power_of_size(x, PAIR(Pair, y, 0));
    if (!is_whole(y)) return x < 0 && !IS_INFINITE(x) ? (T)NAN : size;
    return is_whole(y / 2) ? size : WITH_SIGN(size, x);
}

BINARY(pown, int) {
    if (IS_SQUARE(y)) return x * x;
    T size = power_of_size(x, pair_of(y));
    return y == 0 ? 1 : y & 1 ? WITH_SIGN(size, x) : size;
}

BINARY(rootn, int) {
    T size = power_of_size(x, over(1, pair_of(y)));
    return y & 1 ? WITH_SIGN(size, x) : y == 0 || x < 0 ? (T)NAN : size;
}

// The hardware's estimate, and Newton's steps from it.
UNARY(cbrt) {
    const float third = 1.0f / 3;
    int twos = BITS == 16 ? 0 : EXPONENT(x) * 21846 >> 16;
    Real size = SCALE(ABS(x), -3 * twos);
    float estimate = ROUGH_EXP2(ROUGH_LOG2(size) * third);
    if (BITS == 16) return WITH_SIGN((T)estimate, x);
    Real root = estimate, slope = ROUGH_RECIPROCAL(estimate * estimate) * third;
    for (int step = 0; step < BITS / 32; step++) root = FMA(FMA(-root * root, root, size), slope, root);
    // Where subnormals count as zero, the sum flushes them.
    return x == 0 || IS_INFINITE(x) ? x + x : WITH_SIGN(SCALE(root, twos), x);
}

BINARY(hypot, T) {
    int twos = BITS == 16 ? 0 : EXPONENT(MAX(ABS(x), ABS(y)));
    Real a = SCALE(x, -twos), b = SCALE(y, -twos);
    T length = SCALE(ROOT(FMA(a, a, b * b)), twos);
    return IS_INFINITE(x) | IS_INFINITE(y) ? (T)INFINITY : length;
}
