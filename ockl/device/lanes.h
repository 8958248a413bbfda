// Moving values between the lanes of a wave.

#define WAVE __builtin_amdgcn_wavefrontsize()

#define NARROW_INTEGERS(F, ...) F(char, __VA_ARGS__) F(uchar, __VA_ARGS__) F(short, __VA_ARGS__) F(ushort, __VA_ARGS__)
#define WIDE_INTEGERS(F, ...) F(int, __VA_ARGS__) F(uint, __VA_ARGS__) F(long, __VA_ARGS__) F(ulong, __VA_ARGS__)
#define FLOATS(F, ...) F(half, __VA_ARGS__) F(float, __VA_ARGS__) F(double, __VA_ARGS__)
#define INTEGERS(F, ...) NARROW_INTEGERS(F, __VA_ARGS__) WIDE_INTEGERS(F, __VA_ARGS__)
#define WIDE_TYPES(F, ...) WIDE_INTEGERS(F, __VA_ARGS__) FLOATS(F, __VA_ARGS__)
#define ALL_TYPES(F, ...) INTEGERS(F, __VA_ARGS__) FLOATS(F, __VA_ARGS__)

// The active lanes in which `is_true` holds.
INLINE ulong ballot(bool is_true) { return __builtin_amdgcn_ballot_w64(is_true); }
INLINE bool in_any_lane(bool is_true) { return ballot(is_true) != 0; }
INLINE bool in_all_lanes(bool is_true) { return ballot(!is_true) == 0; }

// How many of `lanes` lie below this one.
INLINE uint count_below(ulong lanes) {
    uint low = __builtin_amdgcn_mbcnt_lo(lanes, 0);
    return WAVE == 32 ? low : __builtin_amdgcn_mbcnt_hi(lanes >> 32, low);
}

INLINE uint lane(void) { return count_below(~0ul); }
INLINE bool in_upper_half(void) { return __builtin_amdgcn_mbcnt_lo(1u << 31, 0); }

// Lanes trade 32 bits at a time. Every type travels as two words, and LLVM drops a word that is not used.
#define WORDS(T, U, ...)                                                                              \
    INLINE OVERLOAD uint2 words(T x) { return as_uint2((ulong)as_##U(x)); }                           \
    INLINE OVERLOAD T like(T model, uint2 words) { return as_##T((U)as_ulong(words)); }

WORDS(char, uchar) WORDS(uchar, uchar) WORDS(short, ushort) WORDS(ushort, ushort) WORDS(half, ushort)
WORDS(int, uint) WORDS(uint, uint) WORDS(float, uint) WORDS(long, ulong) WORDS(ulong, ulong) WORDS(double, ulong)

// F on each word of v, or on each pair of words of v and w.
#define MOVE(F, v, ...) like(v, (uint2)(F(words(v).x __VA_OPT__(, __VA_ARGS__)), F(words(v).y __VA_OPT__(, __VA_ARGS__))))
#define MOVE_OR(F, v, w, ...) \
    like(v, (uint2)(F(words(v).x, words(w).x __VA_OPT__(, __VA_ARGS__)), F(words(v).y, words(w).y __VA_OPT__(, __VA_ARGS__))))

#define FROM_FIRST_LANE(x) MOVE(__builtin_amdgcn_readfirstlane, x)
#define FROM_LANE(x, uniform_lane) MOVE(__builtin_amdgcn_readlane, x, uniform_lane)

// DPP's patterns, as the instruction set's manuals number them. A row is 16 lanes.
enum {
    SWAP_NEIGHBOURS = 0xb1,
    SWAP_PAIRS = 0x4e,
    IN_PLACE = 0xe4,
    ROW_DOWN = 0x100, // plus the distance, towards lane 0
    ROW_UP = 0x110,
    MIRROR_ROW = 0x140,
    MIRROR_HALF_ROW = 0x141,
#ifdef __GFX9__
    WAVE_DOWN_1 = 0x130,
    WAVE_UP_1 = 0x138,
    FROM_PREVIOUS_ROW_END = 0x142,
    FROM_LANE_31 = 0x143,
#else
    FROM_ROW_START = 0x150,
#endif
};

enum { ALL_ROWS = 0xf, ODD_ROWS = 0xa, UPPER_ROWS = 0xc };

// A lane gets `none` if its source is idle or out of range, or if it is not in `rows`. The hardware can
// supply a zero by itself, which saves a register and a move.
#define DPP_WORD(x, none, pattern, rows)                                                              \
    (none == 0 ? __builtin_amdgcn_update_dpp(0u, x, pattern, rows, 0xf, true)                         \
               : __builtin_amdgcn_update_dpp(none, x, pattern, rows, 0xf, false))
#define DPP_IN(rows, x, none, pattern) MOVE_OR(DPP_WORD, x, none, pattern, rows)
#define DPP(x, none, pattern) DPP_IN(ALL_ROWS, x, none, pattern)

// From gfx10: the value at one place, 0 or 15, in the other row of the same 32 lanes.
#define OTHER_ROW_WORD(x, none, place)                                                                \
    (none == 0 ? __builtin_amdgcn_permlanex16(0, x, place * 0x11111111u, place * 0x11111111u, false, true) \
               : __builtin_amdgcn_permlanex16(none, x, place * 0x11111111u, place * 0x11111111u, false, false))
#define FROM_OTHER_ROW(x, none, place) MOVE_OR(OTHER_ROW_WORD, x, none, place)
