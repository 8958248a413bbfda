// Dot products of four bytes, on the chip's instructions where it has them.

#define WIDEN(word, is_signed, byte) \
    (is_signed ? (int)(char)(word >> 8 * byte) : (int)(uchar)(word >> 8 * byte))

// With `saturates`, only the addition of `start` can overflow.
INLINE int dot4(bool a_signed, uint a, bool b_signed, uint b, int start, bool saturates) {
    bool is_unsigned = !a_signed && !b_signed;
#define ON_CHIP(builtin, ...) (saturates ? builtin(__VA_ARGS__, start, true) : builtin(__VA_ARGS__, start, false))
#if __has_builtin(__builtin_amdgcn_udot4)
    if (is_unsigned) return ON_CHIP(__builtin_amdgcn_udot4, a, b);
#endif
#if __has_builtin(__builtin_amdgcn_sudot4)
    if (a_signed && b_signed) return ON_CHIP(__builtin_amdgcn_sudot4, true, a, true, b);
    return ON_CHIP(__builtin_amdgcn_sudot4, true, a_signed ? a : b, false, a_signed ? b : a);
#else
#if __has_builtin(__builtin_amdgcn_sdot4)
    if (a_signed && b_signed) return ON_CHIP(__builtin_amdgcn_sdot4, a, b);
    // Flipping its top bit makes an unsigned byte a signed one that is 128 less.
    uint with_sign = a_signed ? a : b, without = a_signed ? b : a, tops = 0x80808080;
    int sum = __builtin_amdgcn_sdot4(with_sign, without ^ tops, -__builtin_amdgcn_sdot4(with_sign, tops, 0, false), false);
#else
    int sum = 0;
    for (int byte = 0; byte < 4; byte++) sum += WIDEN(a, a_signed, byte) * WIDEN(b, b_signed, byte);
#endif
    if (!saturates) return (uint)sum + (uint)start;
    return is_unsigned ? __builtin_elementwise_add_sat((uint)sum, (uint)start) : __builtin_elementwise_add_sat(sum, start);
#endif
}

#define DOT(R, A, B, signs, a_signed, b_signed)                                                                      \
    OVERLOAD R dot_4x8packed_##signs##_##R(uint a, uint b) { return dot4(a_signed, a, b_signed, b, 0, false); }      \
    OVERLOAD R dot_acc_sat_4x8packed_##signs##_##R(uint a, uint b, R c) { return dot4(a_signed, a, b_signed, b, c, true); } \
    OVERLOAD R dot(A a, B b) { return dot_4x8packed_##signs##_##R(as_uint(a), as_uint(b)); }                         \
    OVERLOAD R dot_acc_sat(A a, B b, R c) { return dot_acc_sat_4x8packed_##signs##_##R(as_uint(a), as_uint(b), c); }

DOT(uint, uchar4, uchar4, uu, false, false)
DOT(int, char4, char4, ss, true, true)
DOT(int, uchar4, char4, us, false, true)
DOT(int, char4, uchar4, su, true, false)
