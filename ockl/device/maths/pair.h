// Twice the precision, as the sum of a number and a far smaller one: `hi` and `lo`.

typedef WIDE(float2, double2) Pair;

#define PAIR(F, high, low) (F)(low, high)

// A constant, from two doubles.
#define CONSTANT(high, low) PAIR(Pair, (Real)high, (Real)(high - (Real)high + low))
#define LN_2 CONSTANT(0x1.62e42fefa39efp-1, 0x1.abc9e3b39803fp-56)
#define LOG10_2 CONSTANT(0x1.34413509f79ffp-2, -0x1.9dc1da994fd21p-59)
#define LOG2_E CONSTANT(0x1.71547652b82fep+0, 0x1.777d0ffda0d24p-56)
#define LOG10_E CONSTANT(0x1.bcb7b1526e50ep-2, 0x1.95355baaafad3p-57)
#define TWO_THIRDS CONSTANT(0x1.5555555555555p-1, 0x1.5555555555555p-55)

#define EXACT(F)                                                                                      \
    INLINE OVERLOAD F##2 exact_product(F a, F b) { return PAIR(F##2, a * b, __builtin_elementwise_fma(a, b, -(a * b))); } \
    INLINE OVERLOAD F##2 exact_sum(F a, F b) {                                                        \
        F sum = a + b, of_b = sum - a;                                                                \
        return PAIR(F##2, sum, (a - (sum - of_b)) + (b - of_b));                                          \
    }

EXACT(float) EXACT(double)

// In these two, `large` is zero or has an exponent no less than that of `small`.
INLINE OVERLOAD Pair plus(Real large, Real small) { return PAIR(Pair, large + small, small - (large + small - large)); }

INLINE OVERLOAD Pair plus(Pair large, Pair small) {
    Pair sum = plus(large.hi, small.hi);
    sum.lo += large.lo + small.lo;
    return sum;
}

INLINE OVERLOAD Pair times(Pair a, Real b) {
    Pair product = exact_product(a.hi, b);
    product.lo = FMA(a.lo, b, product.lo);
    return product;
}

INLINE OVERLOAD Pair times(Pair a, Pair b) {
    Pair product = times(a, b.hi);
    product.lo = FMA(a.hi, b.lo, product.lo);
    return product;
}

INLINE Pair over(Real a, Pair b) {
    Real inverse = near_reciprocal(b.hi), guess = a * inverse;
    return plus(guess, FMA(-guess, b.lo, FMA(-guess, b.hi, a)) * inverse);
}

INLINE Real rounded(Pair x) { return x.hi + x.lo; }
