//! C's four ways to write a finite number that is not negative. With `point`, a bare point is kept.

use alloc::format;
use alloc::string::String;

const FRACTION_BITS: usize = 52;
const FRACTION_DIGITS: usize = FRACTION_BITS / 4;

/// The value of a half, a float or a double.
pub(super) fn widen(value: u64, bits: u32) -> f64 {
    match bits {
        16 => half::f16::from_bits(value as u16).into(),
        32 => f32::from_bits(value as u32).into(),
        _ => f64::from_bits(value),
    }
}

pub(super) fn fixed(value: f64, precision: usize, point: bool) -> String {
    format!("{value:.precision$}{}", if point && precision == 0 { "." } else { "" })
}

pub(super) fn scientific(value: f64, precision: usize, point: bool) -> String {
    let (digits, exponent) = decimal(value, precision);
    format!("{digits}{}e{exponent:+03}", if point && precision == 0 { "." } else { "" })
}

pub(super) fn general(value: f64, precision: usize, point: bool) -> String {
    let decimals = precision.max(1) - 1;
    let exponent = decimal(value, decimals).1;
    let text = match decimals.checked_add_signed(-exponent) {
        Some(decimals) if exponent >= -4 => fixed(value, decimals, point),
        _ => scientific(value, decimals, point),
    };
    let (digits, exponent) = text.split_at(text.find('e').unwrap_or(text.len()));
    if point || !digits.contains('.') {
        return text;
    }
    format!("{}{exponent}", digits.trim_end_matches('0').trim_end_matches('.'))
}

/// Without the `0x`. With no precision, it has as many digits as the value needs.
pub(super) fn hexadecimal(value: f64, precision: Option<usize>, point: bool) -> String {
    let (biased, fraction) = (value.to_bits() >> FRACTION_BITS, value.to_bits() % (1 << FRACTION_BITS));
    let exponent = if value == 0.0 { 0 } else { biased.max(1) as i32 - 1023 };
    let mut significand = u64::from(biased != 0) << FRACTION_BITS | fraction;
    let needed = FRACTION_DIGITS.saturating_sub(fraction.trailing_zeros() as usize / 4);
    let precision = precision.unwrap_or(needed);
    if precision < FRACTION_DIGITS {
        // To the nearest, and ties to even.
        let dropped = 4 * (FRACTION_DIGITS - precision);
        significand += (1 << (dropped - 1)) - 1 + (significand >> dropped & 1);
    }
    let digits = format!("{significand:014x}");
    let point = if point || precision > 0 { "." } else { "" };
    format!("{}{point}{:0<precision$.precision$}p{exponent:+}", &digits[..1], &digits[1..])
}

fn decimal(value: f64, precision: usize) -> (String, isize) {
    let text = format!("{value:.precision$e}");
    let (digits, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    (digits.into(), exponent.parse().unwrap_or(0))
}
