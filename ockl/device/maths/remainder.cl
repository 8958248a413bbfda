// Remainders, which are exact.

// The bits of the quotient that each step finds. `near_reciprocal` has more, and so has an int.
#define STEP WIDE(20, 29)

// |x| is count * |y| + rest * 2^twos, and |y| is divisor * 2^twos. The count keeps only its low bits. Scaling
// comes last, because it may flush the rest to zero.
typedef struct { Real rest, divisor; int twos; uint count; } Division;

INLINE Division divide(Real x, Real y) {
    x = ABS(x), y = ABS(y);
    if (!(x < INFINITY && y > 0)) return (Division){NAN};
    if (x < y) return (Division){x, y};
    Real rest = MANTISSA(x), divisor = MANTISSA(y), inverse = near_reciprocal(divisor);
    int bits = EXPONENT(x) - EXPONENT(y);
    uint count = 0;
    do {
        int step = MIN(bits, STEP);
        rest = SCALE(rest, step);
        Real multiple = RINT(rest * inverse);
        rest = FMA(-multiple, divisor, rest);
        count = (count << step) + (int)multiple;
        bits -= step;
    } while (bits > 0);
    return (Division){rest < 0 ? rest + divisor : rest, divisor, EXPONENT(y), count - (rest < 0)};
}

BINARY(fmod, T) {
    Division whole = divide(x, y);
    return WITH_SIGN((T)SCALE(whole.rest, whole.twos), x);
}

// What is left after the nearest multiple, of two equally near the even one.
INLINE T nearest_remainder(Real x, Real y, int *quotient) {
    Division whole = divide(x, y);
    bool is_over = 2 * whole.rest > whole.divisor || (2 * whole.rest == whole.divisor && whole.count & 1);
    int count = (whole.count + is_over) & 0x7f;
    *quotient = (sign_word(x) ^ sign_word(y)) >> 31 ? -count : count;
    return flipped(SCALE(is_over ? whole.rest - whole.divisor : whole.rest, whole.twos), sign_word(x));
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
