//! Floating point that the host's instructions cannot give: directed rounding, and the choice of NaN.

use rustc_apfloat::ieee::{Double, Half, Quad, Single};
use rustc_apfloat::{Float, FloatConvert, Round, Status};

use super::value::Ty;

/// A rounding mode, numbered as in the MODE register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    NearestEven,
    Up,
    Down,
    TowardZero,
}

impl Rounding {
    pub fn from_field(field: u32) -> Self {
        [Self::NearestEven, Self::Up, Self::Down, Self::TowardZero][field as usize % 4]
    }

    fn direction(self) -> Round {
        match self {
            Self::NearestEven => Round::NearestTiesToEven,
            Self::Up => Round::TowardPositive,
            Self::Down => Round::TowardNegative,
            Self::TowardZero => Round::TowardZero,
        }
    }
}

/// An operation whose result depends on the rounding mode.
#[derive(Clone, Copy, Debug)]
pub enum Exact {
    Add,
    Subtract,
    SubtractReversed,
    Multiply,
    MultiplyAdd,
    Convert,
    Scale,
}

impl Exact {
    /// Computes in quadruple precision, then narrows. Rounding twice in one direction equals rounding once.
    pub fn evaluate(self, inputs: [(Ty, u64); 3], dst: Ty, rounding: Rounding) -> u64 {
        let [a, b, c] = inputs.map(|(ty, raw)| widen(ty, raw));
        let round = rounding.direction();
        let result = match self {
            Self::Add => a.add_r(b, round).value,
            Self::Subtract => a.sub_r(b, round).value,
            Self::SubtractReversed => b.sub_r(a, round).value,
            Self::Multiply => a.mul_r(b, round).value,
            Self::MultiplyAdd => a.mul_add_r(b, c, round).value,
            Self::Convert => a,
            Self::Scale => a.scalbn(b.to_i128(32).value.clamp(-4096, 4096) as i32),
        };
        narrow(result, dst, round)
    }
}

/// `(a * b + c) * 2^scale`, rounded to nearest once.
#[cold]
pub fn scaled_multiply_add(ty: Ty, inputs: [u64; 3], scale: i32) -> u64 {
    let [a, b, c] = inputs.map(|raw| widen(ty, raw));
    let sum = a.mul_add_r(b, c, Round::TowardZero);
    let rounded_to_odd = sum.value.to_bits() | u128::from(sum.status.contains(Status::INEXACT));
    narrow(Quad::from_bits(rounded_to_odd).scalbn(scale), ty, Round::NearestTiesToEven)
}

/// The NaN of an operation that gave one: the first NaN among the inputs, quieted, or else the invalid NaN.
pub fn resulting_nan(inputs: [(Ty, u64); 3], dst: Ty) -> u64 {
    let Some(to) = dst.format() else { return 0 };
    let propagated = inputs.into_iter().find_map(|(ty, raw)| {
        let from = ty.format().filter(|format| format.is_nan(raw))?;
        let sign = if raw & from.sign() != 0 { to.sign() } else { 0 };
        let payload = raw << (64 - from.fraction_bits) >> (64 - to.fraction_bits);
        Some(sign | to.infinity() | to.quiet() | payload)
    });
    propagated.unwrap_or(to.invalid())
}

fn widen(ty: Ty, raw: u64) -> Quad {
    fn float<F: Float + FloatConvert<Quad>>(bits: u64) -> Quad {
        F::from_bits(bits.into()).convert(&mut false).value
    }
    match ty {
        Ty::F16 => float::<Half>(raw & 0xffff),
        Ty::F32 => float::<Single>(raw & 0xffff_ffff),
        Ty::F64 => float::<Double>(raw),
        Ty::I16 => Quad::from_i128((raw as i16).into()).value,
        Ty::U16 => Quad::from_i128((raw as u16).into()).value,
        Ty::I32 => Quad::from_i128((raw as i32).into()).value,
        _ => Quad::from_i128(raw.into()).value,
    }
}

fn narrow(value: Quad, ty: Ty, round: Round) -> u64 {
    fn float<F: Float>(value: impl FloatConvert<F>, round: Round) -> u64 {
        value.convert_r(round, &mut false).value.to_bits() as u64
    }
    match ty {
        Ty::F16 => float::<Half>(value, round),
        Ty::F32 => float::<Single>(value, round),
        _ => float::<Double>(value, round),
    }
}
