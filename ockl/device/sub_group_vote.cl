// Votes and ballots among a sub-group's active work-items.

OVERLOAD int sub_group_elect(void) { return count_below(ballot(true)) == 0; }
OVERLOAD int sub_group_non_uniform_any(int predicate) { return in_any_lane(predicate); }
OVERLOAD int sub_group_non_uniform_all(int predicate) { return in_all_lanes(predicate); }

#define WITH_THE_FIRST(T, ...)                                                                        \
    OVERLOAD T sub_group_broadcast_first(T x) { return FROM_FIRST_LANE(x); }                          \
    OVERLOAD int sub_group_non_uniform_all_equal(T x) { return in_all_lanes(x == FROM_FIRST_LANE(x)); }

ALL_TYPES(WITH_THE_FIRST)

INLINE ulong lowest(uint count) { return ~0ul >> (64 - count); }
INLINE uint4 to_mask(ulong lanes) { return (uint4)(as_uint2(lanes), 0, 0); }

// Bits beyond the largest sub-group do not count.
INLINE ulong in_sub_group(uint4 mask) { return as_ulong(mask.xy) & lowest(most_wave_items()); }

OVERLOAD uint4 sub_group_ballot(int predicate) { return to_mask(ballot(predicate)); }
OVERLOAD int sub_group_ballot_bit_extract(uint4 mask, uint lane) { return as_ulong(mask.xy) >> lane & 1; }
OVERLOAD int sub_group_inverse_ballot(uint4 mask) { return sub_group_ballot_bit_extract(mask, lane()); }
OVERLOAD uint sub_group_ballot_bit_count(uint4 mask) { return __builtin_popcountl(in_sub_group(mask)); }
OVERLOAD uint sub_group_ballot_find_lsb(uint4 mask) { return __builtin_ctzg(in_sub_group(mask), -1); }
OVERLOAD uint sub_group_ballot_find_msb(uint4 mask) { return 63 - __builtin_clzg(in_sub_group(mask), 64); }
OVERLOAD uint sub_group_ballot_exclusive_scan(uint4 mask) { return count_below(as_ulong(mask.xy)); }

OVERLOAD uint sub_group_ballot_inclusive_scan(uint4 mask) {
    return sub_group_ballot_exclusive_scan(mask) + sub_group_inverse_ballot(mask);
}

OVERLOAD uint4 get_sub_group_eq_mask(void) { return to_mask(1ul << lane()); }
OVERLOAD uint4 get_sub_group_lt_mask(void) { return to_mask((1ul << lane()) - 1); }
OVERLOAD uint4 get_sub_group_le_mask(void) { return to_mask((2ul << lane()) - 1); }
OVERLOAD uint4 get_sub_group_ge_mask(void) { return to_mask(~0ul << lane() & lowest(most_wave_items())); }
OVERLOAD uint4 get_sub_group_gt_mask(void) { return to_mask(~1ul << lane() & lowest(most_wave_items())); }
