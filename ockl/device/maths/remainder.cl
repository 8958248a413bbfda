// Remainders, which are exact.

// The bits of the quotient that each step finds. `near_reciprocal` has more, and so has an int.
#define STEP WIDE(20, 29)

// What is left of |x| after the most whole multiples of |y|, and the low bits of their count.
INLINE Real left_over(Real x, Real y, uint *count) {
    x = ABS(x), y = ABS(y), *count = 0;
    if (!(x < INFINITY && y > 0)) return NAN;
    if (x < y) return x;
    Real rest = MANTISSA(x), divisor = MANTISSA(y), inverse = near_reciprocal(divisor);
    int bits = EXPONENT(x) - EXPONENT(y);
    do {
        int step = MIN(bits, STEP);
        rest = SCALE(rest, step);
        Real multiple = RINT(rest * inverse);
        rest = FMA(-multiple, divisor, rest);
        *count = (*count << step) + (int)multiple;
        bits -= step;
    } while (bits > 0);
    *count -= rest < 0;
    return SCALE(rest < 0 ? rest + divisor : rest, EXPONENT(y));
}

BINARY(fmod, T) {
    uint count;
    return WITH_SIGN((T)left_over(x, y, &count), x);
}

// The same for the nearest multiple, of two equally near the even one.
INLINE T nearest_remainder(Real x, Real y, int *quotient) {
    uint count;
    Real rest = left_over(x, y, &count);
    bool is_over = 2 * rest > ABS(y) || (2 * rest == ABS(y) && count & 1);
    count = (count + is_over) & 0x7f;
    *quotient = (sign_word(x) ^ sign_word(y)) >> 31 ? -count : count;
    return flipped(is_over ? rest - ABS(y) : rest, sign_word(x));
}

BINARY(remainder, T) {
    int quotient;
    return nearest_remainder(x, y, &quotient);
}

#define REMQUO(N, SPACE, T)                                                                           \
    OVERLOAD T##N remquo(T##N x, T##N y, SPACE int##N *result) {                                      \
        int##N quotients;                                                                             \
        FOR_ELEMENTS(N) AT(T, x) = nearest_remainder(AT(T, x), AT(T, y), &AT(int, quotients));        \
        *result = quotients;                                                                          \
        return x;                                                                                     \
    }

SPACES(REMQUO, T)
