//! Vector operations on floats.
//!
//! Those on `f16` compute in `f64` and narrow. That rounds sums, products and fused multiply-adds correctly.
//! Approximate instructions (reciprocal, root, logarithm, power, sine) give the nearest value, which lies within
//! the hardware's error bound but need not be the hardware's value.

use std::f64::consts::TAU;

use half::{bf16, f16};

use super::kernel::{Control, vector_ops};
use super::rounding::Exact::{Add, Multiply, MultiplyAdd, Scale, Subtract, SubtractReversed};
use super::value::{Float, Value};

/// Whether `classes` has the bit of `a`'s class: two kinds of NaN, then the numbers in ascending order.
#[inline(always)]
fn in_classes<T: Float>(a: T, classes: u32) -> bool {
    let steps = [1, T::FORMAT.min_normal(), T::FORMAT.infinity()];
    let size: u32 = steps.iter().fold(0, |size, &step| size + u32::from(a.magnitude() >= step));
    let number = if a.negative() { 5u32.wrapping_sub(size) } else { 6u32.wrapping_add(size) };
    classes.wrapping_shr(if a.nan() { (!a.signalling()).into() } else { number }) & 1 != 0
}

#[inline(always)]
fn via_f64<T: Float>(a: T, function: impl Fn(f64) -> f64) -> T {
    T::narrow(function(a.widen()))
}

/// The 32-bit transcendental unit flushes subnormals in every mode, which is why LLVM scales around it.
#[inline(always)]
fn flushing(a: f32, function: impl Fn(f64) -> f64) -> f32 {
    via_f64(a.flushed(), function).flushed()
}

/// The multiply-add that rounds its product. Like LLVM, this takes it to flush subnormals in every mode.
#[inline(always)]
fn unfused<T: Float>(a: T, b: T, c: T) -> T {
    let product = via_f64(a.flushed(), |a| a * b.flushed().widen()).flushed();
    via_f64(product, |product| product + c.flushed().widen()).flushed()
}

/// The fractional part. It stays below 1 also where the difference rounds to 1, as OpenCL's `fract` needs.
#[inline(always)]
fn fraction<T: Float>(a: T) -> T {
    let fraction = via_f64(a, |a| a - a.floor());
    if fraction.raw() == T::FORMAT.one() { T::from_raw(T::FORMAT.one() - 1) } else { fraction }
}

/// The mantissa in `[0.5, 1)` and its exponent. Zeros, infinities and NaNs come back as they are, with 0.
fn decompose<T: Float>(a: T) -> (T, i32) {
    let (mantissa, exponent) = libm::frexp(a.widen());
    (T::narrow(mantissa), exponent)
}

#[inline(always)]
pub fn scale<T: Float>(a: T, exponent: i32) -> T {
    via_f64(a, |a| libm::scalbn(a, exponent))
}

/// The sine of an angle in turns. Reducing first makes whole and half turns exact.
fn sine(turns: f64) -> f64 {
    let reduced = turns - turns.round_ties_even();
    let folded = if reduced.abs() > 0.25 { 0.5f64.copysign(reduced) - reduced } else { reduced };
    if turns == 0.0 { turns } else { (folded * TAU).sin() }
}

fn cosine(turns: f64) -> f64 {
    sine(0.25 - (turns - turns.round_ties_even()).abs())
}

fn dot<T: Copy + Into<f64>>(a: [T; 2], b: [T; 2], c: f64) -> f64 {
    c + a[0].into() * b[0].into() + a[1].into() * b[1].into()
}

/// The face of a cube map that a direction points at, the coordinates on it, and twice the major axis.
fn cube(x: f32, y: f32, z: f32) -> [f32; 4] {
    if z.abs() >= x.abs() && z.abs() >= y.abs() {
        if z < 0.0 { [5.0, -x, -y, 2.0 * z] } else { [4.0, x, -y, 2.0 * z] }
    } else if y.abs() >= x.abs() {
        if y < 0.0 { [3.0, x, -z, 2.0 * y] } else { [2.0, x, z, 2.0 * y] }
    } else if x < 0.0 {
        [1.0, z, -y, 2.0 * x]
    } else {
        [0.0, -z, -y, 2.0 * x]
    }
}

/// The first 1201 bits of 2/π.
#[rustfmt::skip]
const TWO_OVER_PI: [u64; 19] = [
    0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041, 0xfe5163abdebbc561, 0xb7246e3a424dd2e0,
    0x06492eea09d1921c, 0xfe1deb1cb129a73e, 0xe88235f52ebb4484, 0xe99c7026b45f7e41, 0x3991d639835339f4,
    0x9c845f8bbdf9283b, 0x1ff897ffde05980f, 0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d,
    0x7527bac7ebe5f17b, 0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b0000,
];

/// A 53-bit piece of 2/π, counted from the first bit that matters in reducing `a`.
fn two_over_pi_piece(a: f64, piece: u32) -> f64 {
    let skipped = (piece % 32 * 53) as i32 + (a.exponent() - 1077).max(0);
    let word = |n: usize| u128::from(TWO_OVER_PI.get(skipped as usize / 64 + n).copied().unwrap_or(0));
    let bits = (word(0) << 64 | word(1)) << (skipped % 64) >> (128 - 53);
    libm::scalbn(bits as f64, if a.exponent() >= 1968 { 128 } else { 0 } - 53 - skipped)
}

vector_ops! {
    simd v_add_f32(a: f32, b: f32) -> f32 [exact: Some(Add)] { a + b }
    simd v_add_f64(a: f64, b: f64) -> f64 [exact: Some(Add)] { a + b }
    lane v_add_f16(a: f16, b: f16) -> f16 [exact: Some(Add)] { via_f64(a, |a| a + b.widen()) }
    simd v_sub_f32(a: f32, b: f32) -> f32 [exact: Some(Subtract)] { a - b }
    lane v_sub_f16(a: f16, b: f16) -> f16 [exact: Some(Subtract)] { via_f64(a, |a| a - b.widen()) }
    simd v_subrev_f32(a: f32, b: f32) -> f32 [exact: Some(SubtractReversed)] { b - a }
    lane v_subrev_f16(a: f16, b: f16) -> f16 [exact: Some(SubtractReversed)] { via_f64(a, |a| b.widen() - a) }
    simd v_mul_f32(a: f32, b: f32) -> f32 [exact: Some(Multiply)] { a * b }
    simd v_mul_f64(a: f64, b: f64) -> f64 [exact: Some(Multiply)] { a * b }
    lane v_mul_f16(a: f16, b: f16) -> f16 [exact: Some(Multiply)] { via_f64(a, |a| a * b.widen()) }
    simd v_fma_f32(a: f32, b: f32, c: f32) -> f32 [exact: Some(MultiplyAdd)] { a.mul_add(b, c) }
    simd v_fma_f64(a: f64, b: f64, c: f64) -> f64 [exact: Some(MultiplyAdd)] { a.mul_add(b, c) }
    lane v_fma_f16(a: f16, b: f16, c: f16) -> f16 [exact: Some(MultiplyAdd)] {
        via_f64(a, |a| a * b.widen() + c.widen())
    }
    lane v_fma_mixlo_f16(a: f32, b: f32, c: f32) -> f16 [exact: Some(MultiplyAdd)] {
        f16::from_f32_const(a.mul_add(b, c))
    }
    simd v_mad_f32(a: f32, b: f32, c: f32) -> f32 { unfused(a, b, c) }
    lane v_mad_f16(a: f16, b: f16, c: f16) -> f16 { unfused(a, b, c) }
    lane v_mad_mixlo_f16(a: f32, b: f32, c: f32) -> f16 { f16::from_f32_const(unfused(a, b, c)) }
    lane v_mad_legacy_f32(a: f32, b: f32, c: f32) -> f32 {
        if a.flushed() == 0.0 || b.flushed() == 0.0 { unfused(0.0, 0.0, c) } else { unfused(a, b, c) }
    }
    lane v_mul_dx9_zero_f32(a: f32, b: f32) -> f32 { if a == 0.0 || b == 0.0 { 0.0 } else { a * b } }
    lane v_fma_dx9_zero_f32(a: f32, b: f32, c: f32) -> f32 { if a == 0.0 || b == 0.0 { c } else { a.mul_add(b, c) } }
    lane v_mullit_f32(a: f32, b: f32, c: f32) -> f32 { if b > f32::MIN && c > 0.0 { a * b } else { f32::MIN } }

    lane v_dot2_f32_f16(a: [f16; 2], b: [f16; 2], c: f32) -> f32 { via_f64(c, |c| dot(a, b, c)) }
    lane v_dot2_f32_bf16(a: [bf16; 2], b: [bf16; 2], c: f32) -> f32 { via_f64(c, |c| dot(a, b, c)) }
    lane v_dot2_f16_f16(a: [f16; 2], b: [f16; 2], c: f16) -> f16 { via_f64(c, |c| dot(a, b, c)) }
    lane v_dot2_bf16_bf16(a: [bf16; 2], b: [bf16; 2], c: bf16) -> bf16 { bf16::from_f64(dot(a, b, c.into())) }

    simd v_cmp_f32(a: f32, b: f32, condition: Control) -> bool { condition.accepts(a, b) }
    simd v_cmp_f64(a: f64, b: f64, condition: Control) -> bool { condition.accepts(a, b) }
    lane v_cmp_f16(a: f16, b: f16, condition: Control) -> bool { condition.accepts(a, b) }
    simd v_cmp_class_f32(a: f32, classes: u32) -> bool [keeps_subnormals: true] { in_classes(a, classes) }
    simd v_cmp_class_f64(a: f64, classes: u32) -> bool [keeps_subnormals: true] { in_classes(a, classes) }
    lane v_cmp_class_f16(a: f16, classes: f16) -> bool [keeps_subnormals: true] {
        in_classes(a, classes.raw() as u32)
    }

    simd v_trunc_f32(a: f32) -> f32 { a.trunc() }
    simd v_trunc_f64(a: f64) -> f64 { a.trunc() }
    lane v_trunc_f16(a: f16) -> f16 { via_f64(a, f64::trunc) }
    simd v_ceil_f32(a: f32) -> f32 { a.ceil() }
    lane v_ceil_f64(a: f64) -> f64 { a.ceil() }
    lane v_ceil_f16(a: f16) -> f16 { via_f64(a, f64::ceil) }
    simd v_floor_f32(a: f32) -> f32 { a.floor() }
    simd v_floor_f64(a: f64) -> f64 { a.floor() }
    lane v_floor_f16(a: f16) -> f16 { via_f64(a, f64::floor) }
    simd v_rndne_f32(a: f32) -> f32 { a.round_ties_even() }
    simd v_rndne_f64(a: f64) -> f64 { a.round_ties_even() }
    lane v_rndne_f16(a: f16) -> f16 { via_f64(a, f64::round_ties_even) }
    simd v_fract_f32(a: f32) -> f32 { fraction(a) }
    lane v_fract_f64(a: f64) -> f64 { fraction(a) }
    lane v_fract_f16(a: f16) -> f16 { fraction(a) }

    lane v_frexp_mant_f32(a: f32) -> f32 { decompose(a).0 }
    lane v_frexp_mant_f64(a: f64) -> f64 { decompose(a).0 }
    lane v_frexp_mant_f16(a: f16) -> f16 { decompose(a).0 }
    lane v_frexp_exp_i32_f32(a: f32) -> i32 { decompose(a).1 }
    lane v_frexp_exp_i32_f64(a: f64) -> i32 { decompose(a).1 }
    lane v_frexp_exp_i16_f16(a: f16) -> i16 { decompose(a).1 as i16 }
    simd v_ldexp_f32(a: f32, exponent: i32) -> f32 [exact: Some(Scale)] { scale(a, exponent) }
    simd v_ldexp_f64(a: f64, exponent: i32) -> f64 [exact: Some(Scale)] { scale(a, exponent) }
    lane v_ldexp_f16(a: f16, exponent: i16) -> f16 [exact: Some(Scale)] { scale(a, exponent.into()) }

    simd v_rcp_f32(a: f32) -> f32 { flushing(a, f64::recip) }
    simd v_rcp_f64(a: f64) -> f64 { a.recip() }
    lane v_rcp_f16(a: f16) -> f16 { via_f64(a, f64::recip) }
    simd v_sqrt_f32(a: f32) -> f32 { flushing(a, f64::sqrt) }
    lane v_sqrt_f64(a: f64) -> f64 { a.sqrt() }
    lane v_sqrt_f16(a: f16) -> f16 { via_f64(a, f64::sqrt) }
    simd v_rsq_f32(a: f32) -> f32 { flushing(a, |a| a.sqrt().recip()) }
    lane v_rsq_f64(a: f64) -> f64 { a.sqrt().recip() }
    lane v_rsq_f16(a: f16) -> f16 { via_f64(a, |a| a.sqrt().recip()) }
    lane v_exp_f32(a: f32) -> f32 { flushing(a, f64::exp2) }
    lane v_exp_f16(a: f16) -> f16 { via_f64(a, f64::exp2) }
    lane v_log_f32(a: f32) -> f32 { flushing(a, f64::log2) }
    lane v_log_f16(a: f16) -> f16 { via_f64(a, f64::log2) }
    lane v_sin_f32(a: f32) -> f32 { via_f64(a, sine) }
    lane v_sin_f16(a: f16) -> f16 { via_f64(a, sine) }
    lane v_cos_f32(a: f32) -> f32 { via_f64(a, cosine) }
    lane v_cos_f16(a: f16) -> f16 { via_f64(a, cosine) }
    lane v_trig_preop_f64(a: f64, piece: u32) -> f64 { two_over_pi_piece(a, piece) }

    lane v_cubeid_f32(x: f32, y: f32, z: f32) -> f32 { cube(x, y, z)[0] }
    lane v_cubesc_f32(x: f32, y: f32, z: f32) -> f32 { cube(x, y, z)[1] }
    lane v_cubetc_f32(x: f32, y: f32, z: f32) -> f32 { cube(x, y, z)[2] }
    lane v_cubema_f32(x: f32, y: f32, z: f32) -> f32 { cube(x, y, z)[3] }
}
