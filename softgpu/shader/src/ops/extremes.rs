//! Minima, maxima and medians of floats, in their three ways of treating NaNs.

use half::f16;

use super::kernel::{Ieee, vector_ops};
use super::value::Float;

/// Picks `a` or `b` as the minimum and maximum instructions do: a quiet NaN loses.
#[inline(always)]
fn pick<T: Float>(a: T, b: T, a_wins: bool, ieee: Ieee) -> T {
    let ordinary = if b.nan() | a_wins { a } else { b };
    let second = if ieee.0 & b.signalling() { b.quieted() } else { ordinary };
    if ieee.0 & a.signalling() { a.quieted() } else { second }
}

#[inline(always)]
pub fn min<T: Float>(a: T, b: T, ieee: Ieee) -> T {
    pick(a, b, (a < b) | ((a == b) & a.negative()), ieee)
}

#[inline(always)]
pub fn max<T: Float>(a: T, b: T, ieee: Ieee) -> T {
    pick(a, b, (a > b) | ((a == b) & b.negative()), ieee)
}

fn median<T: Float>(a: T, b: T, c: T, ieee: Ieee) -> T {
    let largest = max(max(a, b, ieee), c, ieee);
    if a.nan() || b.nan() || c.nan() {
        min(min(a, b, ieee), c, ieee)
    } else if largest == a {
        max(b, c, ieee)
    } else if largest == b {
        max(a, c, ieee)
    } else {
        max(a, b, ieee)
    }
}

#[inline(always)]
fn quiet<T: Float>(a: T) -> T {
    if a.nan() { a.quieted() } else { a }
}

/// Every NaN loses.
#[inline(always)]
fn min_number<T: Float>(a: T, b: T) -> T {
    quiet(min(a, b, Ieee(false)))
}

#[inline(always)]
fn max_number<T: Float>(a: T, b: T) -> T {
    quiet(max(a, b, Ieee(false)))
}

/// The NaN that wins where every NaN does: a signalling one first.
fn winning_nan<T: Float>(a: T, b: T) -> Option<T> {
    let first = |test: fn(T) -> bool| [a, b].into_iter().find(|&value| test(value));
    first(T::signalling).or(first(T::nan)).map(T::quieted)
}

fn minimum<T: Float>(a: T, b: T) -> T {
    winning_nan(a, b).unwrap_or(min_number(a, b))
}

fn maximum<T: Float>(a: T, b: T) -> T {
    winning_nan(a, b).unwrap_or(max_number(a, b))
}

vector_ops! {
    simd v_min_f32(a: f32, b: f32, ieee: Ieee) -> f32 [own_nans: true] { min(a, b, ieee) }
    simd v_min_f64(a: f64, b: f64, ieee: Ieee) -> f64 [own_nans: true] { min(a, b, ieee) }
    lane v_min_f16(a: f16, b: f16, ieee: Ieee) -> f16 [own_nans: true] { min(a, b, ieee) }
    simd v_max_f32(a: f32, b: f32, ieee: Ieee) -> f32 [own_nans: true] { max(a, b, ieee) }
    simd v_max_f64(a: f64, b: f64, ieee: Ieee) -> f64 [own_nans: true] { max(a, b, ieee) }
    lane v_max_f16(a: f16, b: f16, ieee: Ieee) -> f16 [own_nans: true] { max(a, b, ieee) }
    simd v_min3_f32(a: f32, b: f32, c: f32, i: Ieee) -> f32 [own_nans: true] { min(min(a, b, i), c, i) }
    lane v_min3_f16(a: f16, b: f16, c: f16, i: Ieee) -> f16 [own_nans: true] { min(min(a, b, i), c, i) }
    simd v_max3_f32(a: f32, b: f32, c: f32, i: Ieee) -> f32 [own_nans: true] { max(max(a, b, i), c, i) }
    lane v_max3_f16(a: f16, b: f16, c: f16, i: Ieee) -> f16 [own_nans: true] { max(max(a, b, i), c, i) }
    simd v_maxmin_f32(a: f32, b: f32, c: f32, i: Ieee) -> f32 [own_nans: true] { min(max(a, b, i), c, i) }
    lane v_maxmin_f16(a: f16, b: f16, c: f16, i: Ieee) -> f16 [own_nans: true] { min(max(a, b, i), c, i) }
    simd v_minmax_f32(a: f32, b: f32, c: f32, i: Ieee) -> f32 [own_nans: true] { max(min(a, b, i), c, i) }
    lane v_minmax_f16(a: f16, b: f16, c: f16, i: Ieee) -> f16 [own_nans: true] { max(min(a, b, i), c, i) }
    lane v_med3_f32(a: f32, b: f32, c: f32, i: Ieee) -> f32 [own_nans: true] { median(a, b, c, i) }
    lane v_med3_f16(a: f16, b: f16, c: f16, i: Ieee) -> f16 [own_nans: true] { median(a, b, c, i) }

    simd v_min_num_f32(a: f32, b: f32) -> f32 [own_nans: true] { min_number(a, b) }
    simd v_max_num_f32(a: f32, b: f32) -> f32 [own_nans: true] { max_number(a, b) }
    simd v_min_num_f64(a: f64, b: f64) -> f64 [own_nans: true] { min_number(a, b) }
    simd v_max_num_f64(a: f64, b: f64) -> f64 [own_nans: true] { max_number(a, b) }
    lane v_min_num_f16(a: f16, b: f16) -> f16 [own_nans: true] { min_number(a, b) }
    lane v_max_num_f16(a: f16, b: f16) -> f16 [own_nans: true] { max_number(a, b) }
    lane v_min3_num_f32(a: f32, b: f32, c: f32) -> f32 [own_nans: true] { min_number(min_number(a, b), c) }
    lane v_max3_num_f32(a: f32, b: f32, c: f32) -> f32 [own_nans: true] { max_number(max_number(a, b), c) }
    lane v_minmax_num_f32(a: f32, b: f32, c: f32) -> f32 [own_nans: true] { max_number(min_number(a, b), c) }
    lane v_maxmin_num_f32(a: f32, b: f32, c: f32) -> f32 [own_nans: true] { min_number(max_number(a, b), c) }
    lane v_med3_num_f32(a: f32, b: f32, c: f32) -> f32 { median(a, b, c, Ieee(false)) }
    lane v_min3_num_f16(a: f16, b: f16, c: f16) -> f16 [own_nans: true] { min_number(min_number(a, b), c) }
    lane v_max3_num_f16(a: f16, b: f16, c: f16) -> f16 [own_nans: true] { max_number(max_number(a, b), c) }
    lane v_minmax_num_f16(a: f16, b: f16, c: f16) -> f16 [own_nans: true] { max_number(min_number(a, b), c) }
    lane v_maxmin_num_f16(a: f16, b: f16, c: f16) -> f16 [own_nans: true] { min_number(max_number(a, b), c) }
    lane v_med3_num_f16(a: f16, b: f16, c: f16) -> f16 { median(a, b, c, Ieee(false)) }

    lane v_minimum_f32(a: f32, b: f32) -> f32 [own_nans: true] { minimum(a, b) }
    lane v_maximum_f32(a: f32, b: f32) -> f32 [own_nans: true] { maximum(a, b) }
    lane v_minimum_f64(a: f64, b: f64) -> f64 [own_nans: true] { minimum(a, b) }
    lane v_maximum_f64(a: f64, b: f64) -> f64 [own_nans: true] { maximum(a, b) }
    lane v_minimum_f16(a: f16, b: f16) -> f16 [own_nans: true] { minimum(a, b) }
    lane v_maximum_f16(a: f16, b: f16) -> f16 [own_nans: true] { maximum(a, b) }
    lane v_minimum3_f32(a: f32, b: f32, c: f32) -> f32 [own_nans: true] { minimum(minimum(a, b), c) }
    lane v_maximum3_f32(a: f32, b: f32, c: f32) -> f32 [own_nans: true] { maximum(maximum(a, b), c) }
    lane v_minimummaximum_f32(a: f32, b: f32, c: f32) -> f32 [own_nans: true] { maximum(minimum(a, b), c) }
    lane v_maximumminimum_f32(a: f32, b: f32, c: f32) -> f32 [own_nans: true] { minimum(maximum(a, b), c) }
    lane v_minimum3_f16(a: f16, b: f16, c: f16) -> f16 [own_nans: true] { minimum(minimum(a, b), c) }
    lane v_maximum3_f16(a: f16, b: f16, c: f16) -> f16 [own_nans: true] { maximum(maximum(a, b), c) }
    lane v_minimummaximum_f16(a: f16, b: f16, c: f16) -> f16 [own_nans: true] { maximum(minimum(a, b), c) }
    lane v_maximumminimum_f16(a: f16, b: f16, c: f16) -> f16 [own_nans: true] { minimum(maximum(a, b), c) }
}
