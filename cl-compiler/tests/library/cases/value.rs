//! OpenCL C's scalar types. A value is its bits, with zeros above.

use fastrand::Rng;
use half::f16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Signed,
    Unsigned,
    Float,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Type {
    pub name: &'static str,
    pub kind: Kind,
    pub bits: u32,
}

macro_rules! types {
    ($($constant:ident $name:literal $kind:ident $bits:literal),*) => {
        $(pub const $constant: Type = Type { name: $name, kind: Kind::$kind, bits: $bits };)*
        pub const TYPES: &[Type] = &[$($constant),*];
    };
}

types!(
    CHAR "char" Signed 8, UCHAR "uchar" Unsigned 8, SHORT "short" Signed 16, USHORT "ushort" Unsigned 16,
    INT "int" Signed 32, UINT "uint" Unsigned 32, LONG "long" Signed 64, ULONG "ulong" Unsigned 64,
    HALF "half" Float 16, FLOAT "float" Float 32, DOUBLE "double" Float 64
);

impl Type {
    pub fn is_float(self) -> bool {
        self.kind == Kind::Float
    }

    /// Its name in OCKL, such as `i32`.
    pub fn suffix(self) -> String {
        format!("{}{}", ["i", "u", "f"][self.kind as usize], self.bits)
    }

    pub fn wrap(self, value: i128) -> u64 {
        value as u64 & u64::MAX >> (64 - self.bits)
    }

    pub fn integer(self, bits: u64) -> i128 {
        let unused = 128 - self.bits;
        if self.kind == Kind::Signed { i128::from(bits) << unused >> unused } else { bits.into() }
    }

    pub fn integer_range(self) -> (i128, i128) {
        let lowest = if self.kind == Kind::Signed { -1 << (self.bits - 1) } else { 0 };
        (lowest, lowest + (1 << self.bits) - 1)
    }

    pub fn float(self, bits: u64) -> f64 {
        match self.bits {
            16 => f16::from_bits(bits as u16).into(),
            32 => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(bits),
        }
    }

    pub fn round(self, value: f64) -> u64 {
        match self.bits {
            16 => f16::from_f64_const(value).to_bits().into(),
            32 => (value as f32).to_bits().into(),
            _ => value.to_bits(),
        }
    }

    /// A float's bits of fraction, and its greatest exponent.
    pub fn format(self) -> (i32, i32) {
        [(10, 15), (23, 127), (52, 1023)][self.bits as usize / 32]
    }

    /// Floats are equal by value, and NaN equals NaN.
    pub fn same(self, a: u64, b: u64) -> bool {
        let floats = || [a, b].map(|bits| self.float(bits));
        a == b || self.is_float() && matches!(floats(), [a, b] if a == b || a.is_nan() && b.is_nan())
    }

    pub fn show(self, bits: u64) -> String {
        if self.is_float() { format!("{:e}", self.float(bits)) } else { format!("{bits:#x}") }
    }

    /// Any value but NaN, often one at an edge.
    pub fn random(self, random: &mut Rng) -> u64 {
        let (bits, sign) = (random.u64(..), 1i128 << (self.bits - 1));
        let value = self.wrap(match random.u32(..8) {
            0 => [0, 1, -1, sign, sign - 1, sign + 1][random.usize(..6)],
            1 => (1 << random.u32(..self.bits)) - i128::from(random.bool()),
            2 => (bits >> random.u32(..64)).into(),
            3 => (bits & random.u64(..) & 0xff00_ffff_00ff_00ff).into(),
            _ => bits.into(),
        });
        let is_nan = self.is_float() && self.float(value).is_nan();
        if is_nan { self.round(f64::INFINITY.copysign(self.float(value))) } else { value }
    }
}
