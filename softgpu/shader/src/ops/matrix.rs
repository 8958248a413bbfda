//! Products of 16 x 16 matrices that lie across a wave (WMMA), in the layout of gfx11.
//!
//! Lane `n` holds row `n` of the left factor and column `n` of the right one, and each further 16 lanes must hold
//! a copy. Sums are computed in `f64` and rounded once, where the hardware's order of additions is not documented.

use half::{bf16, f16};

use super::value::{Float, Ty, Value};
use crate::row::{File, LANES, Row};
use crate::step::Part;

const SIDE: usize = 16;

/// The types of a product's elements.
#[derive(Clone, Copy, Debug)]
pub struct Matrix {
    /// `U32` stands for integers of `input_bits`.
    input: Ty,
    input_bits: usize,
    pub output: Ty,
}

pub const F32_OF_F16: Matrix = Matrix { input: Ty::F16, input_bits: 16, output: Ty::F32 };
pub const F32_OF_BF16: Matrix = Matrix { input: Ty::Bf16, ..F32_OF_F16 };
pub const F16: Matrix = Matrix { output: Ty::F16, ..F32_OF_F16 };
pub const BF16: Matrix = Matrix { output: Ty::Bf16, ..F32_OF_BF16 };
pub const I32_OF_BYTES: Matrix = Matrix { input: Ty::U32, input_bits: 8, output: Ty::I32 };
pub const I32_OF_NIBBLES: Matrix = Matrix { input_bits: 4, ..I32_OF_BYTES };

impl Matrix {
    pub fn input_registers(self) -> u8 {
        (SIDE * self.input_bits / 32) as u8
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Product {
    pub matrix: Matrix,
    pub dst: u16,
    pub factors: [u16; 2],
    pub addend: u16,
    /// 0 if one row stands for all of the addend's.
    pub addend_stride: u16,
    /// Two bits for each source. On float factors they negate the even and the odd elements, and on integer ones
    /// the first means signed. On the addend they negate it and take its magnitude.
    pub switches: [[bool; 2]; 3],
    pub part: Part,
    pub clamp: bool,
}

fn number(ty: Ty, bits: u32) -> f64 {
    match ty {
        Ty::F16 => f16::from_raw(bits.into()).widen(),
        Ty::Bf16 => bf16::from_raw(bits.into()).into(),
        Ty::F32 => f32::from_bits(bits).into(),
        _ => (bits as i32).into(),
    }
}

impl Product {
    /// Writes every lane, whatever EXEC holds.
    pub fn run(&self, files: &mut [File]) {
        let groups = files.len() * LANES / SIDE;
        let mut results = [[Row::ZERO; SIDE / 2]; 2];
        for (half, file) in files.iter().enumerate() {
            for (register, result) in results[half].iter_mut().enumerate().take(SIDE / groups) {
                *result = Row::from_fn(|lane| {
                    let row = register * groups + (half * LANES + lane) / SIDE;
                    let left = |k| self.factor(file, 0, lane / SIDE * SIDE + row, k);
                    let sum: f64 = (0..SIDE).map(|k| left(k) * self.factor(file, 1, lane, k)).sum();
                    let bits = self.encode(sum + self.addend(file, register as u16, lane));
                    self.part.insert(file[self.dst + register as u16].0[lane], bits)
                });
            }
        }
        for (file, results) in files.iter_mut().zip(results) {
            for (row, result) in (self.dst..).zip(results).take(SIDE / groups) {
                file[row] = result;
            }
        }
    }

    fn factor(&self, file: &File, which: usize, lane: usize, k: usize) -> f64 {
        let (Matrix { input, input_bits, .. }, switches) = (self.matrix, self.switches[which]);
        let bits = file[self.factors[which] + (k * input_bits / 32) as u16].0[lane] >> (k * input_bits % 32);
        let spare = 32 - input_bits;
        match input {
            Ty::U32 if switches[0] => ((bits << spare) as i32 >> spare).into(),
            Ty::U32 => (bits << spare >> spare).into(),
            _ if switches[k % 2] => -number(input, bits),
            _ => number(input, bits),
        }
    }

    fn addend(&self, file: &File, register: u16, lane: usize) -> f64 {
        let shift = self.part.shift() * u32::from(self.addend_stride);
        let value =
            number(self.matrix.output, file[self.addend + register * self.addend_stride].0[lane] >> shift);
        let [negate, absolute] = self.switches[2];
        let value = if absolute { value.abs() } else { value };
        if negate { -value } else { value }
    }

    fn encode(&self, sum: f64) -> u32 {
        // Which NaN the host gives depends on how the compiler ordered the operands.
        let sum = if sum.is_nan() { -f64::NAN } else { sum };
        match self.matrix.output {
            Ty::F16 => f16::narrow(sum).to_bits().into(),
            Ty::Bf16 => bf16::from_f64(sum).to_bits().into(),
            Ty::F32 => (sum as f32).to_bits(),
            _ if self.clamp => sum as i32 as u32,
            _ => sum as i64 as u32,
        }
    }
}
