//! Input and output modifiers.

use half::f16;

use crate::ops::value::{Float, Ty, Value};
use crate::row::{self, File, Row};
use crate::simd::Simd;
use crate::step::{Finish, Part, Prepare};

/// Turns the subnormals of a register, or of a pair with `top` as its second, into zeros.
#[inline(always)]
fn flush(ty: Ty, top: &mut Row, bottom: &mut Row) {
    let Some(format) = ty.format() else { return };
    let shift = format.bits.saturating_sub(32);
    let (exponent, sign) = ((format.infinity() >> shift) as u32, (format.sign() >> shift) as u32);
    *bottom = Row::from_fn(|lane| if top.0[lane] & exponent == 0 { 0 } else { bottom.0[lane] });
    *top = top.map(|bits| if bits & exponent == 0 { bits & sign } else { bits });
}

impl Prepare {
    #[inline(always)]
    pub fn apply(&self, file: &mut File) {
        let pair = u16::from(self.ty.bits() == 64);
        let mut bottom = file[self.src];
        let mut top = file[self.src + pair].map(|bits| bits >> self.part.shift() & !self.clear ^ self.flip);
        if self.flush {
            flush(self.ty, &mut top, &mut bottom);
        }
        if self.widen {
            top = top.map(|bits| f16::from_bits(bits as u16).to_f32_const().to_bits());
        }
        file[self.dst] = bottom;
        file[self.dst + pair] = top;
    }
}

impl Finish {
    #[inline(always)]
    pub fn apply(&self, simd: Simd, file: &mut File, lanes: u32) {
        if self.scale != 0 || self.clamp {
            match self.ty {
                Ty::F16 => self.scale_and_clamp::<f16>(file, lanes),
                Ty::F32 => self.scale_and_clamp::<f32>(file, lanes),
                _ => self.scale_and_clamp::<f64>(file, lanes),
            }
        }
        let pair = u16::from(self.ty.bits() == 64);
        let (mut bottom, mut top) = (file[self.src], file[self.src + pair]);
        if self.flush {
            flush(self.ty, &mut top, &mut bottom);
        }
        if pair != 0 {
            simd.merge(&mut file[self.dst], &bottom, lanes);
        }
        write_part(simd, &mut file[self.dst + pair], &top, self.part, lanes);
    }

    #[inline(never)]
    fn scale_and_clamp<T: Float>(&self, file: &mut File, lanes: u32) {
        for lane in row::each(lanes) {
            let raw = u64::from(file[self.src].0[lane]) | u64::from(file[self.src + 1].0[lane]) << 32;
            let mut value = T::from_raw(raw);
            if self.scale != 0 && !value.nan() {
                // Adding zero makes a negative zero positive, as the hardware does here.
                value = T::narrow(libm::scalbn(value.widen(), self.scale.into()) + 0.0);
            }
            if self.clamp && (self.clamps_nan || !value.nan()) {
                value = T::narrow(if value.widen() > 0.0 { value.widen().min(1.0) } else { 0.0 });
            }
            let raw = Value::raw(value);
            (file[self.src].0[lane], file[self.src + 1].0[lane]) = (raw as u32, (raw >> 32) as u32);
        }
    }
}

/// Writes the low bits of `new` into a part of the given lanes.
#[inline(always)]
pub fn write_part(simd: Simd, row: &mut Row, new: &Row, part: Part, lanes: u32) {
    if part == Part::Whole {
        simd.merge(row, new, lanes);
    } else {
        let merged = Row::from_fn(|lane| part.insert(row.0[lane], new.0[lane]));
        simd.merge(row, &merged, lanes);
    }
}
