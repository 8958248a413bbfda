//! Scalar integer operations. A `bool` in the result is the new SCC; without one SCC stays.

use super::integer::found;
use super::value::{Outcome, Ty, Value};

/// A scalar operation.
#[derive(Debug)]
pub struct ScalarOp {
    pub src: [Ty; 2],
    pub dst: Ty,
    /// Takes both sources and SCC; gives the result and SCC.
    pub run: fn(u64, u64, bool) -> (u64, bool),
}

macro_rules! scalar_ops {
    ($($name:ident($a:ident: $first:ty $(, $b:ident: $second:ty)? $(; $scc:ident)?) -> $outcome:ty $body:block)*) => {$(
        pub static $name: ScalarOp = ScalarOp {
            src: [<$first as Value>::TY, [$(<$second as Value>::TY,)? Ty::None][0]],
            dst: <$outcome as Outcome>::TY,
            run: |a, _b, scc| {
                let $a = <$first>::from_raw(a);
                $(let $b = <$second>::from_raw(_b);)?
                $(let $scc = scc;)?
                let outcome: $outcome = $body;
                let (raw, flag) = outcome.split();
                (raw, if <$outcome as Outcome>::HAS_FLAG { flag } else { scc })
            },
        };
    )*};
}

/// Defines the 32-bit and the 64-bit form of operations that set SCC if their result is not zero.
macro_rules! both_widths {
    ($($narrow:ident $wide:ident |$($parameter:ident),*| $result:expr;)*) => {
        scalar_ops! {$(
            $narrow($($parameter: u32),*) -> (u32, bool) { tested($result) }
            $wide($($parameter: u64),*) -> (u64, bool) { tested($result) }
        )*}
    };
}

fn tested<T: Value>(result: T) -> (T, bool) {
    (result, result.raw() != 0)
}

/// The field that `spec` describes: its offset is in the low bits, its width from bit 16.
fn field(a: u64, spec: u32, offset_mask: u32, signed: bool) -> u64 {
    let (offset, spare) = (spec & offset_mask, 64 - (spec >> 16 & 0x7f).min(64));
    match (spare, signed) {
        (64, _) => 0,
        (_, true) => (a as i64 >> offset << spare >> spare) as u64,
        (_, false) => a >> offset << spare >> spare,
    }
}

fn shift_add(a: u32, shift: u32, b: u32) -> (u32, bool) {
    let sum = (u64::from(a) << shift) + u64::from(b);
    (sum as u32, sum >> 32 != 0)
}

/// Sets `pattern` at every `stride` bits for each group of four bits that is not zero.
fn for_quads(a: u64, pattern: u64, stride: u32) -> u64 {
    (0..16).filter(|quad| a >> (4 * quad) & 0xf != 0).map(|quad| pattern << (stride * quad)).sum()
}

both_widths! {
    s_not_b32 s_not_b64 |a| !a;
    s_and_b32 s_and_b64 |a, b| a & b;
    s_or_b32 s_or_b64 |a, b| a | b;
    s_xor_b32 s_xor_b64 |a, b| a ^ b;
    s_nand_b32 s_nand_b64 |a, b| !(a & b);
    s_nor_b32 s_nor_b64 |a, b| !(a | b);
    s_xnor_b32 s_xnor_b64 |a, b| !(a ^ b);
    s_and_not0_b32 s_and_not0_b64 |a, b| !a & b;
    s_or_not0_b32 s_or_not0_b64 |a, b| !a | b;
    s_and_not1_b32 s_and_not1_b64 |a, b| a & !b;
    s_or_not1_b32 s_or_not1_b64 |a, b| a | !b;
    s_quadmask_b32 s_quadmask_b64 |a| Value::from_raw(for_quads(a.raw(), 1, 1));
    s_wqm_b32 s_wqm_b64 |a| Value::from_raw(for_quads(a.raw(), 0xf, 4));
}

scalar_ops! {
    s_mov_b32(a: u32) -> u32 { a }
    s_mov_b64(a: u64) -> u64 { a }
    s_cselect_b32(a: u32, b: u32; scc) -> u32 { if scc { a } else { b } }
    s_cselect_b64(a: u64, b: u64; scc) -> u64 { if scc { a } else { b } }
    s_sext_i32_i8(a: u32) -> i32 { (a as i8).into() }
    s_sext_i32_i16(a: u32) -> i32 { (a as i16).into() }
    s_pack_ll_b32_b16(a: u32, b: u32) -> u32 { a & 0xffff | b << 16 }
    s_pack_lh_b32_b16(a: u32, b: u32) -> u32 { a & 0xffff | b & !0xffff }
    s_pack_hl_b32_b16(a: u32, b: u32) -> u32 { a >> 16 | b << 16 }
    s_pack_hh_b32_b16(a: u32, b: u32) -> u32 { a >> 16 | b & !0xffff }
    s_set_gpr_idx_idx(index: u32, m0: u32) -> u32 { m0 & !0xff | index & 0xff }
    s_set_gpr_idx_mode(operands: u32, m0: u32) -> u32 { m0 & !0xf000 | operands << 12 & 0xf000 }

    s_brev_b32(a: u32) -> u32 { a.reverse_bits() }
    s_brev_b64(a: u64) -> u64 { a.reverse_bits() }
    s_ctz_i32_b32(a: u32) -> u32 { found(a.trailing_zeros(), 32) }
    s_ctz_i32_b64(a: u64) -> u32 { found(a.trailing_zeros(), 64) }
    s_ff0_i32_b32(a: u32) -> u32 { found(a.trailing_ones(), 32) }
    s_ff0_i32_b64(a: u64) -> u32 { found(a.trailing_ones(), 64) }
    s_clz_i32_u32(a: u32) -> u32 { found(a.leading_zeros(), 32) }
    s_clz_i32_u64(a: u64) -> u32 { found(a.leading_zeros(), 64) }
    s_cls_i32(a: i32) -> u32 { found((a ^ a >> 31).leading_zeros(), 32) }
    s_cls_i32_i64(a: i64) -> u32 { found((a ^ a >> 63).leading_zeros(), 64) }
    s_bcnt0_i32_b32(a: u32) -> (u32, bool) { tested(a.count_zeros()) }
    s_bcnt0_i32_b64(a: u64) -> (u32, bool) { tested(a.count_zeros()) }
    s_bcnt1_i32_b32(a: u32) -> (u32, bool) { tested(a.count_ones()) }
    s_bcnt1_i32_b64(a: u64) -> (u32, bool) { tested(a.count_ones()) }
    s_bitset0_b32(bit: u32, old: u32) -> u32 { old & !1u32.wrapping_shl(bit) }
    s_bitset0_b64(bit: u32, old: u64) -> u64 { old & !1u64.wrapping_shl(bit) }
    s_bitset1_b32(bit: u32, old: u32) -> u32 { old | 1u32.wrapping_shl(bit) }
    s_bitset1_b64(bit: u32, old: u64) -> u64 { old | 1u64.wrapping_shl(bit) }
    s_bitreplicate_b64_b32(a: u32) -> u64 { (0..32).map(|bit| (u64::from(a >> bit & 1) * 3) << (2 * bit)).sum() }
    s_bfm_b32(width: u32, offset: u32) -> u32 { (!u32::MAX.wrapping_shl(width)).wrapping_shl(offset) }
    s_bfm_b64(width: u32, offset: u32) -> u64 { (!u64::MAX.wrapping_shl(width)).wrapping_shl(offset) }
    s_bfe_u32(a: u32, spec: u32) -> (u32, bool) { tested(field(a.into(), spec, 31, false) as u32) }
    s_bfe_i32(a: i32, spec: u32) -> (u32, bool) { tested(field(a as u64, spec, 31, true) as u32) }
    s_bfe_u64(a: u64, spec: u32) -> (u64, bool) { tested(field(a, spec, 63, false)) }
    s_bfe_i64(a: i64, spec: u32) -> (u64, bool) { tested(field(a as u64, spec, 63, true)) }

    s_lshl_b32(a: u32, count: u32) -> (u32, bool) { tested(a.wrapping_shl(count)) }
    s_lshl_b64(a: u64, count: u32) -> (u64, bool) { tested(a.wrapping_shl(count)) }
    s_lshr_b32(a: u32, count: u32) -> (u32, bool) { tested(a.wrapping_shr(count)) }
    s_lshr_b64(a: u64, count: u32) -> (u64, bool) { tested(a.wrapping_shr(count)) }
    s_ashr_i32(a: i32, count: u32) -> (i32, bool) { tested(a.wrapping_shr(count)) }
    s_ashr_i64(a: i64, count: u32) -> (i64, bool) { tested(a.wrapping_shr(count)) }
    s_lshl1_add_u32(a: u32, b: u32) -> (u32, bool) { shift_add(a, 1, b) }
    s_lshl2_add_u32(a: u32, b: u32) -> (u32, bool) { shift_add(a, 2, b) }
    s_lshl3_add_u32(a: u32, b: u32) -> (u32, bool) { shift_add(a, 3, b) }
    s_lshl4_add_u32(a: u32, b: u32) -> (u32, bool) { shift_add(a, 4, b) }

    s_add_u32(a: u32, b: u32) -> (u32, bool) { a.overflowing_add(b) }
    s_sub_u32(a: u32, b: u32) -> (u32, bool) { a.overflowing_sub(b) }
    s_add_i32(a: i32, b: i32) -> (i32, bool) { a.overflowing_add(b) }
    s_sub_i32(a: i32, b: i32) -> (i32, bool) { a.overflowing_sub(b) }
    s_addc_u32(a: u32, b: u32; carry) -> (u32, bool) { a.carrying_add(b, carry) }
    s_subb_u32(a: u32, b: u32; borrow) -> (u32, bool) { a.borrowing_sub(b, borrow) }
    s_add_nc_u64(a: u64, b: u64) -> u64 { a.wrapping_add(b) }
    s_sub_nc_u64(a: u64, b: u64) -> u64 { a.wrapping_sub(b) }
    s_mul_u64(a: u64, b: u64) -> u64 { a.wrapping_mul(b) }
    s_abs_i32(a: i32) -> (i32, bool) { tested(a.wrapping_abs()) }
    s_absdiff_i32(a: i32, b: i32) -> (i32, bool) { tested(a.wrapping_sub(b).wrapping_abs()) }
    s_mul_i32(a: i32, b: i32) -> i32 { a.wrapping_mul(b) }
    s_mul_hi_u32(a: u32, b: u32) -> u32 { ((u64::from(a) * u64::from(b)) >> 32) as u32 }
    s_mul_hi_i32(a: i32, b: i32) -> i32 { ((i64::from(a) * i64::from(b)) >> 32) as i32 }
    s_min_i32(a: i32, b: i32) -> (i32, bool) { (a.min(b), a < b) }
    s_min_u32(a: u32, b: u32) -> (u32, bool) { (a.min(b), a < b) }
    // The manual sets SCC for equal sources too. tinygrad's emulator, which is compared with cards, does not.
    s_max_i32(a: i32, b: i32) -> (i32, bool) { (a.max(b), a > b) }
    s_max_u32(a: u32, b: u32) -> (u32, bool) { (a.max(b), a > b) }

    s_cmp_eq_i32(a: i32, b: i32) -> bool { a == b }
    s_cmp_lg_i32(a: i32, b: i32) -> bool { a != b }
    s_cmp_gt_i32(a: i32, b: i32) -> bool { a > b }
    s_cmp_ge_i32(a: i32, b: i32) -> bool { a >= b }
    s_cmp_lt_i32(a: i32, b: i32) -> bool { a < b }
    s_cmp_le_i32(a: i32, b: i32) -> bool { a <= b }
    s_cmp_eq_u32(a: u32, b: u32) -> bool { a == b }
    s_cmp_lg_u32(a: u32, b: u32) -> bool { a != b }
    s_cmp_gt_u32(a: u32, b: u32) -> bool { a > b }
    s_cmp_ge_u32(a: u32, b: u32) -> bool { a >= b }
    s_cmp_lt_u32(a: u32, b: u32) -> bool { a < b }
    s_cmp_le_u32(a: u32, b: u32) -> bool { a <= b }
    s_cmp_eq_u64(a: u64, b: u64) -> bool { a == b }
    s_cmp_lg_u64(a: u64, b: u64) -> bool { a != b }
    s_bitcmp0_b32(a: u32, bit: u32) -> bool { a.wrapping_shr(bit) & 1 == 0 }
    s_bitcmp1_b32(a: u32, bit: u32) -> bool { a.wrapping_shr(bit) & 1 == 1 }
    s_bitcmp0_b64(a: u64, bit: u32) -> bool { a.wrapping_shr(bit) & 1 == 0 }
    s_bitcmp1_b64(a: u64, bit: u32) -> bool { a.wrapping_shr(bit) & 1 == 1 }
}
