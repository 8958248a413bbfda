//! The maths functions, against the `libm` crate in double precision.

use std::f64::consts::{FRAC_PI_2, PI};

use super::*;

type Reference = fn(f64, f64, f64) -> f64;

/// A call, its reference, the error in ulp that OpenCL C allows in half and in the wider types, and the
/// operands that the benchmark gives it.
pub struct Function(pub &'static str, Reference, [f64; 2], pub [f64; 2]);

const WIDE: [f64; 2] = [-10.0, 10.0];
const UNIT: [f64; 2] = [-1.0, 1.0];
const POSITIVE: [f64; 2] = [0.01, 10.0];

pub const FUNCTIONS: &[Function] = &[
    Function("exp(a)", |a, _, _| libm::exp(a), [2.0, 3.0], WIDE),
    Function("exp2(a)", |a, _, _| libm::exp2(a), [2.0, 3.0], WIDE),
    Function("exp10(a)", |a, _, _| 10f64.powf(a), [2.0, 3.0], WIDE),
    Function("expm1(a)", |a, _, _| libm::expm1(a), [2.0, 3.0], WIDE),
    Function("log(a)", |a, _, _| libm::log(a), [2.0, 3.0], POSITIVE),
    Function("log2(a)", |a, _, _| libm::log2(a), [2.0, 3.0], POSITIVE),
    Function("log10(a)", |a, _, _| libm::log10(a), [2.0, 3.0], POSITIVE),
    Function("log1p(a)", |a, _, _| libm::log1p(a), [2.0, 2.0], POSITIVE),
    Function("pow(a, b)", |a, b, _| libm::pow(a, b), [4.0, 16.0], POSITIVE),
    Function("sqrt(a)", |a, _, _| a.sqrt(), [1.0, 3.0], POSITIVE),
    Function("rsqrt(a)", |a, _, _| a.sqrt().recip(), [1.0, 2.0], POSITIVE),
    Function("cbrt(a)", |a, _, _| libm::cbrt(a), [2.0, 2.0], WIDE),
    Function("hypot(a, b)", |a, b, _| libm::hypot(a, b), [2.0, 4.0], WIDE),
    Function("sin(a)", |a, _, _| libm::sin(a), [2.0, 4.0], WIDE),
    Function("cos(a)", |a, _, _| libm::cos(a), [2.0, 4.0], WIDE),
    Function("tan(a)", |a, _, _| libm::tan(a), [2.5, 5.0], WIDE),
    Function("asin(a)", |a, _, _| libm::asin(a), [2.0, 4.0], UNIT),
    Function("acos(a)", |a, _, _| libm::acos(a), [2.0, 4.0], UNIT),
    Function("atan(a)", |a, _, _| libm::atan(a), [2.0, 5.0], WIDE),
    Function("atan2(a, b)", |a, b, _| libm::atan2(a, b), [2.0, 6.0], WIDE),
    Function("sinh(a)", |a, _, _| libm::sinh(a), [2.0, 4.0], WIDE),
    Function("cosh(a)", |a, _, _| libm::cosh(a), [2.0, 4.0], WIDE),
    Function("tanh(a)", |a, _, _| libm::tanh(a), [2.0, 5.0], WIDE),
    Function("erf(a)", |a, _, _| libm::erf(a), [4.0, 16.0], WIDE),
    Function("erfc(a)", |a, _, _| libm::erfc(a), [4.0, 16.0], WIDE),
    Function("tgamma(a)", |a, _, _| libm::tgamma(a), [4.0, 16.0], POSITIVE),
    Function("fmod(a, b)", |a, b, _| libm::fmod(a, b), [0.0, 0.0], WIDE),
    Function("remainder(a, b)", |a, b, _| libm::remainder(a, b), [0.0, 0.0], WIDE),
    Function("fma(a, b, c)", f64::mul_add, [0.5, 0.5], WIDE),
];

/// Relatives of the above, which the benchmark leaves out. `b` and `c` also serve as variables, and `T` is
/// their type.
const RELATIVES: &[Function] = &[
    Function("powr(a, b)", powr, [4.0, 16.0], WIDE),
    Function("pown(a, convert_int_sat(b))", |a, b, _| libm::pow(a, (b as i32).into()), [4.0, 16.0], WIDE),
    Function("rootn(a, -2)", |a, _, _| (a + 0.0).sqrt().recip(), [4.0, 16.0], WIDE),
    Function("pow(a, (T)0.5f)", |a, _, _| libm::pow(a, 0.5), [4.0, 16.0], WIDE),
    Function("pow(a, (T)2)", |a, _, _| a * a, [4.0, 16.0], WIDE),
    Function("rootn(a, 3)", |a, _, _| libm::cbrt(a), [4.0, 16.0], WIDE),
    Function("sinpi(a)", |a, _, _| sinpi(a), [2.0, 4.0], WIDE),
    Function("cospi(a)", |a, _, _| cospi(a), [2.0, 4.0], WIDE),
    Function("tanpi(a)", |a, _, _| sinpi(a) / cospi(a), [2.0, 6.0], WIDE),
    Function("asinpi(a)", |a, _, _| libm::asin(a) / PI, [2.0, 5.0], WIDE),
    Function("atanpi(a)", |a, _, _| libm::atan(a) / PI, [2.0, 5.0], WIDE),
    Function("sincos(a, &b)", |a, _, _| libm::sin(a), [2.0, 4.0], WIDE),
    Function("(sincos(a, &b), b)", |a, _, _| libm::cos(a), [2.0, 4.0], WIDE),
    Function("({ int n; remquo(a, b, &n); n % 8; })", quotient_bits, [0.0, 0.0], WIDE),
    Function("fmod((T3)(0, 0, a), (T3)b).z", |a, b, _| libm::fmod(a, b), [0.0, 0.0], WIDE),
];

/// A zero has the operand's sign.
fn sinpi(a: f64) -> f64 {
    let near = libm::remainder(a, 2.0);
    let folded = if near.abs() > 0.5 { near.signum() - near } else { near };
    if folded == 0.0 { 0f64.copysign(a) } else { libm::sin(PI * folded) }
}

fn cospi(a: f64) -> f64 {
    let size = libm::remainder(a, 2.0).abs();
    if size < 0.25 { libm::cos(PI * size) } else { libm::sin(PI * (0.5 - size)) }
}

fn powr(a: f64, b: f64, _: f64) -> f64 {
    if (b * a.ln()).is_nan() { f64::NAN } else { libm::pow(a.abs(), b) }
}

fn quotient_bits(a: f64, b: f64, _: f64) -> f64 {
    (libm::remquo(a, b).1 % 8).into()
}

/// With the operands that libclc gets wrong.
const EDGES: &[f64] =
    &[0.0, 0.5, 1.0, 2.0, 3.0, 9.5, 50.5, 100.0, 140.0, 200.5, 1e300, PI, f64::INFINITY, f64::NAN];

fn operand(ty: Type, random: &mut Rng) -> u64 {
    let (digits, top) = ty.format();
    let size = match random.u32(..9) {
        0 => EDGES[random.usize(..EDGES.len())],
        1 | 2 => return ty.random(random),
        3 => random.f64() * f64::from(top + digits + 2),
        4 => 1.0 + (random.f64() - 0.5) * f64::from(-random.i32(0..digits)).exp2(),
        5 => f64::from(random.u32(..) >> random.u32(8..32)) * [FRAC_PI_2, 0.5][random.usize(..2)],
        _ => random.f64() * f64::from(random.i32(-4..6)).exp2(),
    };
    ty.round(if random.bool() { size } else { -size })
}

/// How far `got` is from `exact`, in units of the last place. Infinity counts as the next power of two.
fn error(ty: Type, got: f64, exact: f64) -> f64 {
    let (digits, top) = ty.format();
    let rounded = ty.float(ty.round(exact));
    if got.is_nan() || exact.is_nan() || exact.is_infinite() || exact == 0.0 && got == 0.0 {
        let is_same = got.to_bits() == rounded.to_bits() || got.is_nan() && exact.is_nan();
        return if is_same { 0.0 } else { f64::INFINITY };
    }
    if got == rounded && got.is_infinite() {
        return 0.0;
    }
    let got = if got.is_infinite() { f64::from(top + 1).exp2().copysign(got) } else { got };
    libm::scalbn((got - exact).abs(), digits - libm::ilogb(exact).max(1 - top))
}

impl Function {
    pub fn case(&self, ty: Type, draw: impl Fn(&mut Rng) -> u64 + Copy + 'static) -> Case {
        let &Self(call, reference, limits, _) = self;
        let limit = limits[usize::from(ty != HALF)];
        let judge = Box::new(move |view: &View, got| {
            let [a, b, c] = view.operands().map(|bits| ty.float(bits));
            let exact = reference(a, b, c);
            let error = error(ty, ty.float(got), exact);
            if error <= limit { Ok(true) } else { Err(format!("{error:.2} ulp from {exact:e}")) }
        });
        let operands = call.split(',').take(3).map(|_| (ty, each(draw))).collect();
        let (reach, is_exact) = (Reach::Item, false);
        Case {
            call: call.replace('T', ty.name),
            result: ty,
            operands,
            reach,
            amd_has_it: true,
            is_exact,
            groups: 1,
            judge,
        }
    }
}

/// `BARECL_MATHS_GROUPS` asks for more work-groups of 256 operands.
pub fn all(ty: Type) -> Vec<Case> {
    let groups = std::env::var("BARECL_MATHS_GROUPS").map_or(48, |groups| groups.parse().unwrap());
    let case = |function: &Function| Case {
        groups,
        ..function.case(ty, move |random| operand(ty, random)).only_ours()
    };
    FUNCTIONS.iter().chain(RELATIVES).map(case).collect()
}
