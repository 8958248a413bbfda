//! The three helper instructions around the Newton iteration that divides floats.
//!
//! Read literally, the manual's pseudocode for them does not divide correctly near the ends of the range. The
//! departures here are the ones under which LLVM's sequence gives the correctly rounded quotient.

use half::f16;

use super::float::scale;
use super::kernel::{Flag, vector_ops};
use super::rounding::scaled_multiply_add;
use super::value::Float;

/// The power of two that operands are scaled by, and the gap in exponents from which a quotient counts as huge.
const fn limits<T: Float>() -> (i32, i32) {
    if T::FORMAT.bits == 64 { (128, 768) } else { (64, 96) }
}

/// Scales `operand`, which is the numerator or the denominator, to keep the iteration clear of subnormals. The
/// flag says that only one of the two is scaled, so that the quotient must be scaled back.
#[inline(always)]
fn prescale<T: Float>(operand: T, denominator: T, numerator: T) -> (T, bool) {
    let (step, huge_gap) = limits::<T>();
    if numerator.magnitude() == 0 || denominator.magnitude() == 0 {
        // The manual leaves the flag clear. tinygrad's tests, which are compared with cards, see it set.
        return (T::from_raw(T::FORMAT.invalid()), true);
    }
    let min_normal = T::from_raw(T::FORMAT.min_normal()).widen();
    let tiny_reciprocal = denominator.widen().abs() * min_normal > 1.0;
    // By the same tests, a quotient in the lowest normal binade counts as tiny too.
    let tiny_quotient = numerator.widen().abs() / (2.0 * min_normal) < denominator.widen().abs();
    let only = |which: T, exponent| (if operand == which { exponent } else { 0 }, true);
    let (exponent, flag) = if numerator.exponent() - denominator.exponent() >= huge_gap {
        only(denominator, step)
    } else if denominator.exponent() == 0 {
        (step, false)
    } else if tiny_reciprocal && tiny_quotient {
        // The manual scales up here, which would overflow.
        only(denominator, -step)
    } else if tiny_reciprocal {
        (-step, false)
    } else if tiny_quotient {
        only(numerator, step)
    } else if numerator.exponent() <= T::FORMAT.fraction_bits as i32 + 1 {
        // The manual stops one exponent short for 32 bits, where the remainder can still be subnormal.
        (step, false)
    } else {
        (0, false)
    };
    (if exponent == 0 { operand } else { scale(operand, exponent) }, flag)
}

/// The last step of the iteration, undoing [`prescale`]. The manual names only the upward direction.
fn scaled_back<T: Float>(a: T, b: T, quotient: T) -> T {
    let step = limits::<T>().0;
    let exponent = if quotient.exponent() > T::FORMAT.bias() { step } else { -step };
    T::from_raw(scaled_multiply_add(T::TY, [a, b, quotient].map(T::raw), exponent))
}

/// Replaces the quotient where the operands are special, and sets its sign.
#[inline(always)]
fn fix_up<T: Float>(quotient: T, denominator: T, numerator: T) -> T {
    let format = T::FORMAT;
    let (top, bottom, infinity) = (numerator.magnitude(), denominator.magnitude(), format.infinity());
    let signed = |magnitude| T::from_raw((numerator.raw() ^ denominator.raw()) & format.sign() | magnitude);
    let underflows =
        numerator.exponent() - denominator.exponent() < -format.bias() - format.fraction_bits as i32;
    if numerator.nan() {
        numerator.quieted()
    } else if denominator.nan() {
        denominator.quieted()
    } else if top == bottom && (top == 0 || top == infinity) {
        T::from_raw(format.invalid())
    } else if bottom == 0 || top == infinity {
        signed(infinity)
    } else if bottom == infinity || top == 0 || (underflows && format.bits > 16) {
        signed(0)
    } else {
        // An iteration that overflowed ends in a NaN.
        signed(quotient.magnitude().min(infinity))
    }
}

vector_ops! {
    simd v_div_scale_f32(a: f32, denominator: f32, numerator: f32) -> (f32, bool) {
        prescale(a, denominator, numerator)
    }
    simd v_div_scale_f64(a: f64, denominator: f64, numerator: f64) -> (f64, bool) {
        prescale(a, denominator, numerator)
    }
    simd v_div_fmas_f32(a: f32, b: f32, c: f32, scaled: Flag) -> f32 [keeps_subnormals: true] {
        if scaled.0 { scaled_back(a, b, c) } else { a.mul_add(b, c) }
    }
    simd v_div_fmas_f64(a: f64, b: f64, c: f64, scaled: Flag) -> f64 [keeps_subnormals: true] {
        if scaled.0 { scaled_back(a, b, c) } else { a.mul_add(b, c) }
    }
    simd v_div_fixup_f32(a: f32, denominator: f32, numerator: f32) -> f32 [own_nans: true] {
        fix_up(a, denominator, numerator)
    }
    simd v_div_fixup_f64(a: f64, denominator: f64, numerator: f64) -> f64 [own_nans: true] {
        fix_up(a, denominator, numerator)
    }
    lane v_div_fixup_f16(a: f16, denominator: f16, numerator: f16) -> f16 [own_nans: true] {
        fix_up(a, denominator, numerator)
    }
}
