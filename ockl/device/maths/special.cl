// The error functions and gamma.

// Beyond these the results underflow or overflow.
#define ERFC_LIMIT PICK(4, 11, 28)
#define GAMMA_LIMIT PICK(20, 50, 200)

INLINE Real erfc_of_size(Real x) {
    x = at_most(ABS(x), ERFC_LIMIT);
    Real inverse = WIDE(ROUGH_RECIPROCAL(x + 4), quotient(1, x + 4));
    return exp_of_pair(exact_product(x, -x)) * (POLYNOMIAL(ERFC_FACTOR, FMA(2 * x, inverse, -1)) * inverse);
}

UNARY(erf) {
    Real size = ABS(x), small = size * POLYNOMIAL(ERF_FACTOR, size * size), large = 1 - erfc_of_size(x);
    return WITH_SIGN((T)(size < 1 ? small : large), x);
}

UNARY(erfc) { return x < 0 ? 2 - erfc_of_size(x) : erfc_of_size(x); }

// Both signs come from gamma(1 + |x|), whose power of two is kept apart, since it may overflow.
UNARY(tgamma) {
    Real size = at_most(ABS(x), GAMMA_LIMIT);
    Pair log = times(long_log1p(size), exact_sum(size, (Real)0.5f)), exponent = exact_sum(log.hi, -size);
    exponent.lo += log.lo;
    int twos;
    Real factorial = exp_mantissa(exponent, &twos) * POLYNOMIAL(GAMMA_FACTOR, quotient(size - 4, size + 4));
    if (size < WIDE(0x1p-25f, 0x1p-54)) factorial = 1;
    if (x < 0) return is_whole(x) ? NAN : SCALE((Real)-M_PI / factorial / sine(half_turns(x)), -twos);
    Real gamma = SCALE(factorial / WITH_SIGN(size, x), twos);
    return is_whole(x) ? RINT(gamma) : gamma;
}
