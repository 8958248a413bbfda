//! The types of operands, and their Rust counterparts.

use half::{bf16, f16};

/// How an instruction reads or writes an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ty {
    None,
    U16,
    I16,
    F16,
    Bf16,
    U32,
    I32,
    F32,
    U16x2,
    F16x2,
    Bf16x2,
    U64,
    I64,
    F64,
}

impl Ty {
    pub const fn bits(self) -> u32 {
        match self {
            Self::None => 0,
            Self::U16 | Self::I16 | Self::F16 | Self::Bf16 => 16,
            Self::U32 | Self::I32 | Self::F32 | Self::U16x2 | Self::F16x2 | Self::Bf16x2 => 32,
            Self::U64 | Self::I64 | Self::F64 => 64,
        }
    }

    pub const fn registers(self) -> u8 {
        self.bits().div_ceil(32) as u8
    }

    pub const fn is_pair(self) -> bool {
        matches!(self, Self::U16x2 | Self::F16x2 | Self::Bf16x2)
    }

    /// The layout of an IEEE float, or `None` for other types.
    pub const fn format(self) -> Option<Format> {
        match self {
            Self::F16 => Some(f16::FORMAT),
            Self::F32 => Some(f32::FORMAT),
            Self::F64 => Some(f64::FORMAT),
            _ => None,
        }
    }
}

/// The fields of an IEEE float.
#[derive(Clone, Copy, Debug)]
pub struct Format {
    pub bits: u32,
    pub fraction_bits: u32,
}

impl Format {
    pub const fn sign(self) -> u64 {
        1 << (self.bits - 1)
    }

    pub const fn min_normal(self) -> u64 {
        1 << self.fraction_bits
    }

    /// The exponent field's mask, which is also positive infinity.
    pub const fn infinity(self) -> u64 {
        self.sign() - self.min_normal()
    }

    pub const fn quiet(self) -> u64 {
        self.min_normal() >> 1
    }

    pub const fn bias(self) -> i32 {
        (self.infinity() >> (self.fraction_bits + 1)) as i32
    }

    pub const fn one(self) -> u64 {
        (self.bias() as u64) << self.fraction_bits
    }

    /// The NaN that an invalid operation gives.
    pub const fn invalid(self) -> u64 {
        self.sign() | self.infinity() | self.quiet()
    }

    pub const fn magnitude(self, bits: u64) -> u64 {
        bits & (self.sign() - 1)
    }

    pub const fn is_nan(self, bits: u64) -> bool {
        self.magnitude(bits) > self.infinity()
    }

    /// Turns a subnormal into a zero of its sign.
    pub const fn flush(self, bits: u64) -> u64 {
        if bits & self.infinity() == 0 { bits & self.sign() } else { bits }
    }
}

/// A value in one lane's registers. Bits above its width are ignored on the way in.
pub trait Value: Copy {
    const TY: Ty;
    fn from_raw(raw: u64) -> Self;
    fn raw(self) -> u64;
}

macro_rules! values {
    ($($type:ty: $ty:ident, |$raw:ident| $from:expr, |$value:ident| $to:expr;)*) => {$(
        impl Value for $type {
            const TY: Ty = Ty::$ty;

            #[inline(always)]
            fn from_raw($raw: u64) -> Self {
                $from
            }

            #[inline(always)]
            fn raw(self) -> u64 {
                let $value = self;
                $to
            }
        }
    )*};
}

values! {
    u16: U16, |raw| raw as u16, |value| value.into();
    i16: I16, |raw| raw as i16, |value| (value as u16).into();
    u32: U32, |raw| raw as u32, |value| value.into();
    i32: I32, |raw| raw as i32, |value| (value as u32).into();
    u64: U64, |raw| raw, |value| value;
    i64: I64, |raw| raw as i64, |value| value as u64;
    f16: F16, |raw| f16::from_bits(raw as u16), |value| value.to_bits().into();
    bf16: Bf16, |raw| bf16::from_bits(raw as u16), |value| value.to_bits().into();
    f32: F32, |raw| f32::from_bits(raw as u32), |value| value.to_bits().into();
    f64: F64, |raw| f64::from_bits(raw), |value| value.to_bits();
    [u16; 2]: U16x2, |raw| [raw, raw >> 16].map(u16::from_raw), |pair| pair[0].raw() | pair[1].raw() << 16;
    [f16; 2]: F16x2, |raw| [raw, raw >> 16].map(f16::from_raw), |pair| pair[0].raw() | pair[1].raw() << 16;
    [bf16; 2]: Bf16x2, |raw| [raw, raw >> 16].map(bf16::from_raw), |pair| pair[0].raw() | pair[1].raw() << 16;
}

/// What an operation gives: a value, a flag (a lane's mask bit, or SCC), or both.
pub trait Outcome: Copy {
    const TY: Ty;
    const HAS_FLAG: bool;
    fn split(self) -> (u64, bool);
}

impl<T: Value> Outcome for T {
    const TY: Ty = T::TY;
    const HAS_FLAG: bool = false;

    #[inline(always)]
    fn split(self) -> (u64, bool) {
        (self.raw(), false)
    }
}

impl<T: Value> Outcome for (T, bool) {
    const TY: Ty = T::TY;
    const HAS_FLAG: bool = true;

    #[inline(always)]
    fn split(self) -> (u64, bool) {
        (self.0.raw(), self.1)
    }
}

impl Outcome for bool {
    const TY: Ty = Ty::None;
    const HAS_FLAG: bool = true;

    #[inline(always)]
    fn split(self) -> (u64, bool) {
        (0, self)
    }
}

/// `f16`, `f32` and `f64`, for operations that are alike on all three.
pub trait Float: Value + PartialOrd {
    const FORMAT: Format;

    /// The exact value.
    fn widen(self) -> f64;

    /// Rounds to nearest even, once.
    fn narrow(value: f64) -> Self;

    #[inline(always)]
    fn nan(self) -> bool {
        self.partial_cmp(&self).is_none()
    }

    #[inline(always)]
    fn signalling(self) -> bool {
        self.nan() & (self.raw() & Self::FORMAT.quiet() == 0)
    }

    #[inline(always)]
    fn quieted(self) -> Self {
        Self::from_raw(self.raw() | Self::FORMAT.quiet())
    }

    #[inline(always)]
    fn negative(self) -> bool {
        self.raw() & Self::FORMAT.sign() != 0
    }

    #[inline(always)]
    fn magnitude(self) -> u64 {
        Self::FORMAT.magnitude(self.raw())
    }

    /// The biased exponent field.
    #[inline(always)]
    fn exponent(self) -> i32 {
        (self.magnitude() >> Self::FORMAT.fraction_bits) as i32
    }

    #[inline(always)]
    fn flushed(self) -> Self {
        Self::from_raw(Self::FORMAT.flush(self.raw()))
    }
}

impl Float for f16 {
    const FORMAT: Format = Format { bits: 16, fraction_bits: 10 };

    #[inline]
    fn widen(self) -> f64 {
        self.to_f32_const().into()
    }

    #[inline]
    fn narrow(value: f64) -> Self {
        // The `half` crate rounds an `f64` twice. Making the first rounding one to odd keeps the second exact.
        let nearest = value as f32;
        let toward_zero = nearest.to_bits() - u32::from(f64::from(nearest).abs() > value.abs());
        f16::from_f32_const(f32::from_bits(toward_zero | u32::from(f64::from(nearest) != value)))
    }
}

impl Float for f32 {
    const FORMAT: Format = Format { bits: 32, fraction_bits: 23 };

    #[inline(always)]
    fn widen(self) -> f64 {
        self.into()
    }

    #[inline(always)]
    fn narrow(value: f64) -> Self {
        value as f32
    }
}

impl Float for f64 {
    const FORMAT: Format = Format { bits: 64, fraction_bits: 52 };

    #[inline(always)]
    fn widen(self) -> f64 {
        self
    }

    #[inline(always)]
    fn narrow(value: f64) -> Self {
        value
    }
}
