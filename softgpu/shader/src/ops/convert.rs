//! Vector conversions. Like Rust's casts, those to integers saturate and turn a NaN into 0.

use half::{bf16, f16};

use super::kernel::vector_ops;
use super::rounding::Exact::Convert;
use super::value::{Float, Value};

#[inline(always)]
fn pack<T: Value>(low: T, high: T) -> u32 {
    (low.raw() | high.raw() << 16) as u32
}

fn half_toward_zero(a: f32) -> f16 {
    let nearest = f16::from_f32_const(a);
    f16::from_bits(nearest.to_bits() - u16::from(nearest.to_f32_const().abs() > a.abs()))
}

fn signed_norm(a: impl Float) -> i16 {
    (a.widen().clamp(-1.0, 1.0) * 32767.0).round_ties_even() as i16
}

fn unsigned_norm(a: impl Float) -> u16 {
    (a.widen() * 65535.0).round_ties_even() as u16
}

vector_ops! {
    simd v_cvt_f32_i32(a: i32) -> f32 [exact: Some(Convert)] { a as f32 }
    simd v_cvt_f32_u32(a: u32) -> f32 [exact: Some(Convert)] { a as f32 }
    simd v_cvt_f64_i32(a: i32) -> f64 { a.into() }
    simd v_cvt_f64_u32(a: u32) -> f64 { a.into() }
    lane v_cvt_f16_i16(a: i16) -> f16 [exact: Some(Convert)] { f16::narrow(a.into()) }
    lane v_cvt_f16_u16(a: u16) -> f16 [exact: Some(Convert)] { f16::narrow(a.into()) }
    simd v_cvt_f32_ubyte0(a: u32) -> f32 { (a as u8).into() }
    simd v_cvt_f32_ubyte1(a: u32) -> f32 { ((a >> 8) as u8).into() }
    simd v_cvt_f32_ubyte2(a: u32) -> f32 { ((a >> 16) as u8).into() }
    simd v_cvt_f32_ubyte3(a: u32) -> f32 { ((a >> 24) as u8).into() }
    lane v_cvt_off_f32_i4(a: i32) -> f32 { (a << 28 >> 28) as f32 / 16.0 }

    simd v_cvt_i32_f32(a: f32) -> i32 { a as i32 }
    simd v_cvt_u32_f32(a: f32) -> u32 { a as u32 }
    lane v_cvt_i32_f64(a: f64) -> i32 { a as i32 }
    lane v_cvt_u32_f64(a: f64) -> u32 { a as u32 }
    lane v_cvt_i16_f16(a: f16) -> i16 { a.widen() as i16 }
    lane v_cvt_u16_f16(a: f16) -> u16 { a.widen() as u16 }
    lane v_cvt_nearest_i32_f32(a: f32) -> i32 { (a + 0.5).floor() as i32 }
    lane v_cvt_floor_i32_f32(a: f32) -> i32 { a.floor() as i32 }
    lane v_cvt_norm_i16_f16(a: f16) -> i16 { signed_norm(a) }
    lane v_cvt_norm_u16_f16(a: f16) -> u16 { unsigned_norm(a) }

    simd v_cvt_f32_f64(a: f64) -> f32 [exact: Some(Convert)] { a as f32 }
    simd v_cvt_f64_f32(a: f32) -> f64 { a.into() }
    lane v_cvt_f16_f32(a: f32) -> f16 [exact: Some(Convert)] { f16::from_f32_const(a) }
    lane v_cvt_f32_f16(a: f16) -> f32 { a.to_f32_const() }

    simd v_cvt_i32_i16(a: i16) -> i32 { a.into() }
    simd v_cvt_u32_u16(a: u16) -> u32 { a.into() }

    lane v_pack_b32_f16(a: f16, b: f16) -> u32 { pack(a, b) }
    lane v_cvt_pk_rtz_f16_f32(a: f32, b: f32) -> [f16; 2] { [a, b].map(half_toward_zero) }
    lane v_cvt_pk_f16_f32(a: f32, b: f32) -> [f16; 2] { [a, b].map(f16::from_f32_const) }
    lane v_cvt_pk_bf16_f32(a: f32, b: f32) -> [bf16; 2] { [a, b].map(bf16::from_f32_const) }
    lane v_cvt_f32_bf16(a: bf16) -> f32 [own_nans: true] { f32::from_raw(a.raw() << 16) }
    lane v_ashr_pk_i8_i32(a: i32, b: i32, count: u32) -> u16 {
        u16::from_le_bytes([a, b].map(|value| value.wrapping_shr(count).clamp(-0x80, 0x7f) as u8))
    }
    lane v_ashr_pk_u8_i32(a: i32, b: i32, count: u32) -> u16 {
        u16::from_le_bytes([a, b].map(|value| value.wrapping_shr(count).clamp(0, 0xff) as u8))
    }
    lane v_cvt_pk_i16_f32(a: f32, b: f32) -> u32 { pack(a as i16, b as i16) }
    lane v_cvt_pk_u16_f32(a: f32, b: f32) -> u32 { pack(a as u16, b as u16) }
    lane v_cvt_pk_norm_i16_f32(a: f32, b: f32) -> u32 { pack(signed_norm(a), signed_norm(b)) }
    lane v_cvt_pk_norm_u16_f32(a: f32, b: f32) -> u32 { pack(unsigned_norm(a), unsigned_norm(b)) }
    lane v_cvt_pk_norm_i16_f16(a: f16, b: f16) -> u32 { pack(signed_norm(a), signed_norm(b)) }
    lane v_cvt_pk_norm_u16_f16(a: f16, b: f16) -> u32 { pack(unsigned_norm(a), unsigned_norm(b)) }
    lane v_cvt_pk_u16_u32(a: u32, b: u32) -> u32 { pack(a.min(0xffff), b.min(0xffff)) }
    lane v_cvt_pk_i16_i32(a: i32, b: i32) -> u32 {
        pack(a.clamp(-0x8000, 0x7fff) as i16, b.clamp(-0x8000, 0x7fff) as i16)
    }
    lane v_cvt_pk_u8_f32(a: f32, byte: u32, bytes: u32) -> u32 {
        let mut bytes = bytes.to_le_bytes();
        bytes[byte as usize % 4] = a as u8;
        u32::from_le_bytes(bytes)
    }
    lane v_sat_pk_u8_i16(a: u32) -> u16 {
        u16::from_le_bytes([a as i16, (a >> 16) as i16].map(|half| half.clamp(0, 0xff) as u8))
    }
}
