//! Read-modify-write operations on memory.

use half::{bf16, f16};

use super::extremes::{max, min};
use super::kernel::Ieee;
use super::value::{Float, Ty, Value};

/// How an atomic changes memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Atomic {
    Swap,
    CompareSwap,
    Add,
    Subtract,
    SubtractReversed,
    SubtractSaturating,
    /// Leaves the value as it is where it would wrap.
    SubtractIfEnough,
    Increment,
    Decrement,
    Min,
    Max,
    And,
    Or,
    Xor,
    MaskOr,
    Wrap,
}

fn add_pairs<T: Value>(old: u64, a: u64, add: fn(T, T) -> T) -> u64 {
    [0, 16]
        .into_iter()
        .map(|shift| add(T::from_raw(old >> shift), T::from_raw(a >> shift)).raw() << shift)
        .sum()
}

impl Atomic {
    /// Whether it takes a second value.
    pub fn is_binary(self) -> bool {
        matches!(self, Self::CompareSwap | Self::MaskOr | Self::Wrap)
    }

    /// The new contents. All values are zero-extended; the caller cuts the result to the type's width.
    pub fn apply(self, ty: Ty, old: u64, a: u64, b: u64) -> u64 {
        let ordered = |raw: u64| match ty {
            Ty::I32 => i128::from(raw as i32),
            Ty::I64 => i128::from(raw as i64),
            _ => i128::from(raw),
        };
        match self {
            _ if ty == Ty::F32 => self.apply_float([old, a, b].map(f32::from_raw)).raw(),
            _ if ty == Ty::F64 => self.apply_float([old, a, b].map(f64::from_raw)).raw(),
            // Pairs are only ever added.
            _ if ty == Ty::F16x2 => add_pairs(old, a, |old: f16, a| old + a),
            _ if ty == Ty::Bf16x2 => add_pairs(old, a, |old: bf16, a| old + a),
            Self::Swap => a,
            Self::CompareSwap if old == b => a,
            Self::CompareSwap => old,
            Self::Add => old.wrapping_add(a),
            Self::Subtract => old.wrapping_sub(a),
            Self::SubtractReversed => a.wrapping_sub(old),
            Self::SubtractSaturating => old.saturating_sub(a),
            Self::SubtractIfEnough => old.checked_sub(a).unwrap_or(old),
            Self::Increment if old >= a => 0,
            Self::Increment => old + 1,
            Self::Decrement if old == 0 || old > a => a,
            Self::Decrement => old - 1,
            Self::Min => ordered(old).min(ordered(a)) as u64,
            Self::Max => ordered(old).max(ordered(a)) as u64,
            Self::And => old & a,
            Self::Or => old | a,
            Self::Xor => old ^ a,
            Self::MaskOr => old & !a | b,
            Self::Wrap => old.checked_sub(a).unwrap_or(old.wrapping_add(b)),
        }
    }

    fn apply_float<T: Float>(self, [old, a, b]: [T; 3]) -> T {
        match self {
            Self::Add => T::narrow(old.widen() + a.widen()),
            Self::Min => min(old, a, Ieee(false)),
            Self::Max => max(old, a, Ieee(false)),
            Self::CompareSwap if old == b => a,
            _ => old,
        }
    }
}
