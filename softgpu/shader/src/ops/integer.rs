//! Vector operations on integers and bits.

use super::kernel::{Clamp, Control, Flag, LaneId, vector_ops};

/// The low 24 bits, signed.
#[inline(always)]
fn i24(a: i32) -> i64 {
    (a << 8 >> 8).into()
}

/// The low 24 bits.
#[inline(always)]
fn u24(a: u32) -> i64 {
    (a & 0xff_ffff).into()
}

/// Narrows an exact result: it saturates under the clamp bit, and wraps otherwise.
macro_rules! fit {
    ($type:ty, $exact:expr, $clamp:expr) => {{
        let exact: i64 = $exact;
        (if $clamp.0 { exact.clamp(<$type>::MIN.into(), <$type>::MAX.into()) } else { exact }) as $type
    }};
}

#[inline(always)]
fn add(a: u32, b: u32, carry: bool, clamp: Clamp) -> (u32, bool) {
    let sum = a.wrapping_add(b).wrapping_add(carry.into());
    // As a mask from the top bits, the carry vectorises better than as a comparison.
    let carry = (a & b | (a | b) & !sum) as i32 >> 31;
    (sum | (carry & -i32::from(clamp.0)) as u32, carry < 0)
}

#[inline(always)]
fn subtract(a: u32, b: u32, borrow: bool, clamp: Clamp) -> (u32, bool) {
    let difference = a.wrapping_sub(b).wrapping_sub(borrow.into());
    let borrow = (!a & b | (!a | b) & difference) as i32 >> 31;
    (difference & !(borrow & -i32::from(clamp.0)) as u32, borrow < 0)
}

#[inline(always)]
fn median<T: Ord + Copy>(a: T, b: T, c: T) -> T {
    a.min(b).max(a.max(b).min(c))
}

/// A count of bits, or all ones if the search reached the end of the `width` bits.
#[inline(always)]
pub fn found(count: u32, width: u32) -> u32 {
    if count == width { u32::MAX } else { count }
}

/// The low `width` bits set, for a width below 32.
#[inline(always)]
fn ones(width: u32) -> u32 {
    !u32::MAX.wrapping_shl(width)
}

/// The sum of the absolute differences of bytes. `masked` leaves out those that are zero in `b`.
pub fn byte_differences(a: u32, b: u32, masked: bool) -> u32 {
    let pairs = a.to_le_bytes().into_iter().zip(b.to_le_bytes());
    pairs.filter(|&(_, b)| !masked || b != 0).map(|(a, b)| u32::from(a.abs_diff(b))).sum()
}

/// Byte differences against four windows of `a`, each added to 16 bits of `sums`.
fn sliding_differences(a: u64, b: u32, sums: u64, masked: bool) -> u64 {
    let sum =
        |n: u32| byte_differences((a >> (8 * n)) as u32, b, masked).wrapping_add((sums >> (16 * n)) as u32);
    (0..4).map(|n| u64::from(sum(n) as u16) << (16 * n)).sum()
}

/// The dot product of fields of `width` bits. Bits 0 and 1 of `signed` make those of `a` and `b` signed.
#[inline(always)]
fn dot(a: u32, b: u32, width: u32, signed: u8) -> i64 {
    let field = |value: u32, n: u32, signed: bool| {
        let top = value << (n * width);
        if signed { top as i32 >> (32 - width) } else { (top >> (32 - width)) as i32 }
    };
    (0..32 / width).map(|n| field(a, n, signed & 1 != 0) * field(b, n, signed & 2 != 0)).sum::<i32>().into()
}

/// Any function of three bits, given by its eight results.
#[inline(always)]
fn by_truth_table(a: u32, b: u32, c: u32, table: u8) -> u32 {
    let choose = |mask: u32, clear: u32, set: u32| !mask & clear | mask & set;
    let of_c = |row: u8| {
        choose(c, u32::from(table >> row & 1).wrapping_neg(), u32::from(table >> row >> 1 & 1).wrapping_neg())
    };
    choose(a, choose(b, of_c(0), of_c(2)), choose(b, of_c(4), of_c(6)))
}

fn permuted_byte(data: u64, selector: u8) -> u8 {
    match selector {
        0..8 => (data >> (8 * selector)) as u8,
        8..12 => ((data >> (16 * (selector - 8))) as i16 >> 15) as u8,
        12 => 0,
        _ => 0xff,
    }
}

#[inline(always)]
fn join(high: u32, low: u32) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

vector_ops! {
    simd v_mov_b32(a: u32) -> u32 { a }
    simd v_mov_b64(a: u64) -> u64 { a }
    simd v_bitop3_b32(a: u32, b: u32, c: u32, table: Control) -> u32 { by_truth_table(a, b, c, table.0) }
    lane v_bitop3_b16(a: u16, b: u16, c: u16, table: Control) -> u16 {
        by_truth_table(a.into(), b.into(), c.into(), table.0) as u16
    }
    lane v_prng_b32(a: u32) -> u32 { (a << 1) ^ ((a >> 31) * 197) }
    simd v_cndmask_b32(a: u32, b: u32, flag: Flag) -> u32 { if flag.0 { b } else { a } }
    simd v_not_b32(a: u32) -> u32 { !a }
    simd v_and_b32(a: u32, b: u32) -> u32 { a & b }
    simd v_or_b32(a: u32, b: u32) -> u32 { a | b }
    simd v_xor_b32(a: u32, b: u32) -> u32 { a ^ b }
    simd v_xnor_b32(a: u32, b: u32) -> u32 { !(a ^ b) }
    simd v_xor3_b32(a: u32, b: u32, c: u32) -> u32 { a ^ b ^ c }
    simd v_or3_b32(a: u32, b: u32, c: u32) -> u32 { a | b | c }
    simd v_and_or_b32(a: u32, b: u32, c: u32) -> u32 { a & b | c }
    simd v_bfi_b32(mask: u32, a: u32, b: u32) -> u32 { mask & a | !mask & b }
    simd v_bfe_u32(a: u32, offset: u32, width: u32) -> u32 { a.wrapping_shr(offset) & ones(width) }
    simd v_bfe_i32(a: i32, offset: u32, width: u32) -> i32 {
        let spare = width.wrapping_neg();
        if width.is_multiple_of(32) { 0 } else { a.wrapping_shr(offset).wrapping_shl(spare).wrapping_shr(spare) }
    }
    lane v_bfm_b32(width: u32, offset: u32) -> u32 { ones(width).wrapping_shl(offset) }
    lane v_bfrev_b32(a: u32) -> u32 { a.reverse_bits() }
    simd v_clz_i32_u32(a: u32) -> u32 { found(a.leading_zeros(), 32) }
    lane v_ctz_i32_b32(a: u32) -> u32 { found(a.trailing_zeros(), 32) }
    lane v_cls_i32(a: i32) -> u32 { found((a ^ a >> 31).leading_zeros(), 32) }
    simd v_bcnt_u32_b32(a: u32, b: u32) -> u32 { a.count_ones().wrapping_add(b) }
    simd v_mbcnt_lo_u32_b32(mask: u32, b: u32, lane: LaneId) -> u32 {
        (if lane.0 < 32 { mask & ones(lane.0) } else { mask }).count_ones().wrapping_add(b)
    }
    simd v_mbcnt_hi_u32_b32(mask: u32, b: u32, lane: LaneId) -> u32 {
        (if lane.0 < 32 { 0 } else { mask & ones(lane.0) }).count_ones().wrapping_add(b)
    }

    simd v_lshlrev_b32(count: u32, a: u32) -> u32 { a.wrapping_shl(count) }
    simd v_lshrrev_b32(count: u32, a: u32) -> u32 { a.wrapping_shr(count) }
    simd v_ashrrev_i32(count: u32, a: i32) -> i32 { a.wrapping_shr(count) }
    simd v_lshlrev_b64(count: u32, a: u64) -> u64 { a.wrapping_shl(count) }
    simd v_lshrrev_b64(count: u32, a: u64) -> u64 { a.wrapping_shr(count) }
    simd v_ashrrev_i64(count: u32, a: i64) -> i64 { a.wrapping_shr(count) }
    simd v_lshl_or_b32(a: u32, count: u32, c: u32) -> u32 { a.wrapping_shl(count) | c }
    simd v_lshl_add_u32(a: u32, count: u32, c: u32) -> u32 { a.wrapping_shl(count).wrapping_add(c) }
    simd v_lshl_add_u64(a: u64, count: u32, c: u64) -> u64 { (a << (count % 8)).wrapping_add(c) }
    simd v_add_lshl_u32(a: u32, b: u32, count: u32) -> u32 { a.wrapping_add(b).wrapping_shl(count) }
    simd v_alignbit_b32(high: u32, low: u32, bits: u32) -> u32 { (join(high, low) >> (bits % 32)) as u32 }
    lane v_alignbyte_b32(high: u32, low: u32, bytes: u32) -> u32 { (join(high, low) >> (bytes % 4 * 8)) as u32 }
    simd v_perm_b32(high: u32, low: u32, selectors: u32) -> u32 {
        u32::from_le_bytes(selectors.to_le_bytes().map(|selector| permuted_byte(join(high, low), selector)))
    }

    simd v_add_nc_u32(a: u32, b: u32, clamp: Clamp) -> u32 { add(a, b, false, clamp).0 }
    simd v_sub_nc_u32(a: u32, b: u32, clamp: Clamp) -> u32 { subtract(a, b, false, clamp).0 }
    simd v_subrev_nc_u32(b: u32, a: u32, clamp: Clamp) -> u32 { subtract(a, b, false, clamp).0 }
    simd v_add_co_u32(a: u32, b: u32, clamp: Clamp) -> (u32, bool) { add(a, b, false, clamp) }
    simd v_sub_co_u32(a: u32, b: u32, clamp: Clamp) -> (u32, bool) { subtract(a, b, false, clamp) }
    simd v_subrev_co_u32(b: u32, a: u32, clamp: Clamp) -> (u32, bool) { subtract(a, b, false, clamp) }
    simd v_add_co_ci_u32(a: u32, b: u32, carry: Flag, clamp: Clamp) -> (u32, bool) { add(a, b, carry.0, clamp) }
    simd v_sub_co_ci_u32(a: u32, b: u32, borrow: Flag, clamp: Clamp) -> (u32, bool) {
        subtract(a, b, borrow.0, clamp)
    }
    simd v_subrev_co_ci_u32(b: u32, a: u32, borrow: Flag, clamp: Clamp) -> (u32, bool) {
        subtract(a, b, borrow.0, clamp)
    }
    simd v_add_nc_i32(a: i32, b: i32, clamp: Clamp) -> i32 { fit!(i32, i64::from(a) + i64::from(b), clamp) }
    simd v_sub_nc_i32(a: i32, b: i32, clamp: Clamp) -> i32 { fit!(i32, i64::from(a) - i64::from(b), clamp) }
    simd v_add3_u32(a: u32, b: u32, c: u32) -> u32 { a.wrapping_add(b).wrapping_add(c) }
    simd v_xad_u32(a: u32, b: u32, c: u32) -> u32 { (a ^ b).wrapping_add(c) }

    simd v_mul_lo_u32(a: u32, b: u32) -> u32 { a.wrapping_mul(b) }
    simd v_mul_hi_u32(a: u32, b: u32) -> u32 { ((u64::from(a) * u64::from(b)) >> 32) as u32 }
    simd v_mul_hi_i32(a: i32, b: i32) -> i32 { ((i64::from(a) * i64::from(b)) >> 32) as i32 }
    simd v_mul_u32_u24(a: u32, b: u32, clamp: Clamp) -> u32 { fit!(u32, u24(a) * u24(b), clamp) }
    simd v_mul_i32_i24(a: i32, b: i32, clamp: Clamp) -> i32 { fit!(i32, i24(a) * i24(b), clamp) }
    simd v_mul_hi_u32_u24(a: u32, b: u32) -> u32 { ((u24(a) * u24(b)) >> 32) as u32 }
    lane v_mul_hi_i32_i24(a: i32, b: i32) -> i32 { ((i24(a) * i24(b)) >> 32) as i32 }
    simd v_mad_u32_u24(a: u32, b: u32, c: u32, clamp: Clamp) -> u32 {
        fit!(u32, u24(a) * u24(b) + i64::from(c), clamp)
    }
    simd v_mad_i32_i24(a: i32, b: i32, c: i32, clamp: Clamp) -> i32 {
        fit!(i32, i24(a) * i24(b) + i64::from(c), clamp)
    }
    simd v_mad_u64_u32(a: u32, b: u32, c: u64, clamp: Clamp) -> (u64, bool) {
        let sum = (u64::from(a) * u64::from(b)).wrapping_add(c);
        (if clamp.0 & (sum < c) { u64::MAX } else { sum }, sum < c)
    }
    simd v_mad_i64_i32(a: i32, b: i32, c: i64, clamp: Clamp) -> (i64, bool) {
        let product = i64::from(a) * i64::from(b);
        let (sum, overflow) = product.overflowing_add(c);
        // The flag is bit 64 of the exact sum.
        (if clamp.0 { product.saturating_add(c) } else { sum }, (sum < 0) != overflow)
    }

    simd v_min_u32(a: u32, b: u32) -> u32 { a.min(b) }
    simd v_min_i32(a: i32, b: i32) -> i32 { a.min(b) }
    simd v_max_u32(a: u32, b: u32) -> u32 { a.max(b) }
    simd v_max_i32(a: i32, b: i32) -> i32 { a.max(b) }
    simd v_min3_u32(a: u32, b: u32, c: u32) -> u32 { a.min(b).min(c) }
    simd v_min3_i32(a: i32, b: i32, c: i32) -> i32 { a.min(b).min(c) }
    simd v_max3_u32(a: u32, b: u32, c: u32) -> u32 { a.max(b).max(c) }
    simd v_max3_i32(a: i32, b: i32, c: i32) -> i32 { a.max(b).max(c) }
    simd v_med3_u32(a: u32, b: u32, c: u32) -> u32 { median(a, b, c) }
    simd v_med3_i32(a: i32, b: i32, c: i32) -> i32 { median(a, b, c) }
    lane v_maxmin_u32(a: u32, b: u32, c: u32) -> u32 { a.max(b).min(c) }
    lane v_maxmin_i32(a: i32, b: i32, c: i32) -> i32 { a.max(b).min(c) }
    lane v_minmax_u32(a: u32, b: u32, c: u32) -> u32 { a.min(b).max(c) }
    lane v_minmax_i32(a: i32, b: i32, c: i32) -> i32 { a.min(b).max(c) }

    simd v_cmp_u16(a: u16, b: u16, condition: Control) -> bool { condition.accepts(a, b) }
    simd v_cmp_i16(a: i16, b: i16, condition: Control) -> bool { condition.accepts(a, b) }
    simd v_cmp_u32(a: u32, b: u32, condition: Control) -> bool { condition.accepts(a, b) }
    simd v_cmp_i32(a: i32, b: i32, condition: Control) -> bool { condition.accepts(a, b) }
    simd v_cmp_u64(a: u64, b: u64, condition: Control) -> bool { condition.accepts(a, b) }
    simd v_cmp_i64(a: i64, b: i64, condition: Control) -> bool { condition.accepts(a, b) }

    simd v_mov_b16(a: u16) -> u16 { a }
    simd v_cndmask_b16(a: u16, b: u16, flag: Flag) -> u16 { if flag.0 { b } else { a } }
    lane v_not_b16(a: u16) -> u16 { !a }
    simd v_and_b16(a: u16, b: u16) -> u16 { a & b }
    simd v_or_b16(a: u16, b: u16) -> u16 { a | b }
    simd v_xor_b16(a: u16, b: u16) -> u16 { a ^ b }
    simd v_lshlrev_b16(count: u16, a: u16) -> u16 { a.wrapping_shl(count.into()) }
    simd v_lshrrev_b16(count: u16, a: u16) -> u16 { a.wrapping_shr(count.into()) }
    simd v_ashrrev_i16(count: u16, a: i16) -> i16 { a.wrapping_shr(count.into()) }
    simd v_add_nc_u16(a: u16, b: u16, clamp: Clamp) -> u16 { fit!(u16, i64::from(a) + i64::from(b), clamp) }
    simd v_sub_nc_u16(a: u16, b: u16, clamp: Clamp) -> u16 { fit!(u16, i64::from(a) - i64::from(b), clamp) }
    lane v_subrev_u16(b: u16, a: u16, clamp: Clamp) -> u16 { fit!(u16, i64::from(a) - i64::from(b), clamp) }
    lane v_add_nc_i16(a: i16, b: i16, clamp: Clamp) -> i16 { fit!(i16, i64::from(a) + i64::from(b), clamp) }
    lane v_sub_nc_i16(a: i16, b: i16, clamp: Clamp) -> i16 { fit!(i16, i64::from(a) - i64::from(b), clamp) }
    simd v_mul_lo_u16(a: u16, b: u16) -> u16 { a.wrapping_mul(b) }
    simd v_mad_u16(a: u16, b: u16, c: u16, clamp: Clamp) -> u16 {
        fit!(u16, i64::from(a) * i64::from(b) + i64::from(c), clamp)
    }
    lane v_mad_i16(a: i16, b: i16, c: i16, clamp: Clamp) -> i16 {
        fit!(i16, i64::from(a) * i64::from(b) + i64::from(c), clamp)
    }
    lane v_mad_u32_u16(a: u16, b: u16, c: u32, clamp: Clamp) -> u32 {
        fit!(u32, i64::from(a) * i64::from(b) + i64::from(c), clamp)
    }
    lane v_mad_i32_i16(a: i16, b: i16, c: i32, clamp: Clamp) -> i32 {
        fit!(i32, i64::from(a) * i64::from(b) + i64::from(c), clamp)
    }
    simd v_min_u16(a: u16, b: u16) -> u16 { a.min(b) }
    simd v_min_i16(a: i16, b: i16) -> i16 { a.min(b) }
    simd v_max_u16(a: u16, b: u16) -> u16 { a.max(b) }
    simd v_max_i16(a: i16, b: i16) -> i16 { a.max(b) }
    lane v_min3_u16(a: u16, b: u16, c: u16) -> u16 { a.min(b).min(c) }
    lane v_min3_i16(a: i16, b: i16, c: i16) -> i16 { a.min(b).min(c) }
    lane v_max3_u16(a: u16, b: u16, c: u16) -> u16 { a.max(b).max(c) }
    lane v_max3_i16(a: i16, b: i16, c: i16) -> i16 { a.max(b).max(c) }
    lane v_med3_u16(a: u16, b: u16, c: u16) -> u16 { median(a, b, c) }
    lane v_med3_i16(a: i16, b: i16, c: i16) -> i16 { median(a, b, c) }

    lane v_lerp_u8(a: u32, b: u32, round: u32) -> u32 {
        let mean = |n: u32| (((a >> n & 0xff) + (b >> n & 0xff) + (round >> n & 1)) >> 1) << n;
        mean(0) | mean(8) | mean(16) | mean(24)
    }
    lane v_sad_u8(a: u32, b: u32, c: u32, clamp: Clamp) -> u32 {
        add(byte_differences(a, b, false), c, false, clamp).0
    }
    lane v_sad_hi_u8(a: u32, b: u32, c: u32, clamp: Clamp) -> u32 {
        add(byte_differences(a, b, false) << 16, c, false, clamp).0
    }
    lane v_msad_u8(a: u32, b: u32, c: u32, clamp: Clamp) -> u32 {
        add(byte_differences(a, b, true), c, false, clamp).0
    }
    lane v_sad_u16(a: u32, b: u32, c: u32, clamp: Clamp) -> u32 {
        add((a & 0xffff).abs_diff(b & 0xffff) + (a >> 16).abs_diff(b >> 16), c, false, clamp).0
    }
    lane v_sad_u32(a: u32, b: u32, c: u32, clamp: Clamp) -> u32 { add(a.abs_diff(b), c, false, clamp).0 }
    lane v_qsad_pk_u16_u8(a: u64, b: u32, sums: u64) -> u64 { sliding_differences(a, b, sums, false) }
    lane v_mqsad_pk_u16_u8(a: u64, b: u32, sums: u64) -> u64 { sliding_differences(a, b, sums, true) }
    lane v_mqsad_u32_u8(a: u64, b: u32, sum: u32, word: Control, clamp: Clamp) -> u32 {
        add(byte_differences((a >> (8 * word.0)) as u32, b, true), sum, false, clamp).0
    }

    lane v_dot2_u32_u16(a: [u16; 2], b: [u16; 2], c: u32, clamp: Clamp) -> u32 {
        fit!(u32, (0..2).map(|n| i64::from(a[n]) * i64::from(b[n])).sum::<i64>() + i64::from(c), clamp)
    }
    lane v_dot2_i32_i16(a: [u16; 2], b: [u16; 2], c: i32, clamp: Clamp) -> i32 {
        let product = |n: usize| i64::from(a[n] as i16) * i64::from(b[n] as i16);
        fit!(i32, product(0) + product(1) + i64::from(c), clamp)
    }
    lane v_dot4_i32_i8(a: i32, b: i32, c: i32, clamp: Clamp) -> i32 {
        fit!(i32, dot(a as u32, b as u32, 8, 0b11) + i64::from(c), clamp)
    }
    lane v_dot8_i32_i4(a: i32, b: i32, c: i32, clamp: Clamp) -> i32 {
        fit!(i32, dot(a as u32, b as u32, 4, 0b11) + i64::from(c), clamp)
    }
    lane v_dot4_u32_u8(a: u32, b: u32, c: u32, clamp: Clamp) -> u32 {
        fit!(u32, dot(a, b, 8, 0) + i64::from(c), clamp)
    }
    lane v_dot8_u32_u4(a: u32, b: u32, c: u32, clamp: Clamp) -> u32 {
        fit!(u32, dot(a, b, 4, 0) + i64::from(c), clamp)
    }
    lane v_dot4_i32_iu8(a: u32, b: u32, c: i32, signed: Control, clamp: Clamp) -> i32 {
        fit!(i32, dot(a, b, 8, signed.0) + i64::from(c), clamp)
    }
    lane v_dot8_i32_iu4(a: u32, b: u32, c: i32, signed: Control, clamp: Clamp) -> i32 {
        fit!(i32, dot(a, b, 4, signed.0) + i64::from(c), clamp)
    }
}
