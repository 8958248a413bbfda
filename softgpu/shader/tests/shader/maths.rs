//! Division, roots and the maths libraries, which lean on the approximate and the helper instructions.

use testkit::DeviceCode;

use crate::decoder::assert_agrees_on;
use crate::rig::Rig;

/// Evaluates OpenCL C expressions of `x` and `y` on pairs.
fn evaluate<T: zerocopy::IntoBytes + zerocopy::FromBytes + zerocopy::Immutable + Clone>(
    chip: &str,
    expressions: &[String],
    flags: &[String],
    pairs: &[[T; 2]],
) -> Vec<T> {
    let ty = if size_of::<T>() == 4 { "float" } else { "double" };
    let stores: String = expressions.iter().map(|expression| format!("*out++ = {expression};\n")).collect();
    let source = format!(
        "kernel void k(global {ty} *out, global {ty}2 *in) {{
            {ty} x = in[get_global_id(0)].x, y = in[get_global_id(0)].y;
            out += get_global_id(0) * {};
            {stores}
        }}",
        expressions.len()
    );
    let mut rig = Rig::new(chip, Default::default());
    let count = pairs.len() * expressions.len();
    let arguments = [rig.upload(&vec![T::new_zeroed(); count]), rig.upload(pairs)];
    let file = DeviceCode::opencl(&source).flags(flags).build(chip);
    assert_agrees_on(rig.chip, &file);
    let dispatch = rig.dispatch(&file, [pairs.len() as u32, 1, 1], [256, 1, 1], &arguments);
    rig.run(&dispatch).unwrap();
    rig.download(arguments[0], count)
}

macro_rules! exact_division_and_roots {
    ($name:ident, $float:ty, $bits:ident) => {
        #[test]
        fn $name() {
            let mut random = fastrand::Rng::with_seed(1);
            let fraction_bits = <$float>::MANTISSA_DIGITS - 1;
            // Half of the exponents lie at the ends of the range or in its middle, where scaling sets in.
            let mut value = || {
                let (bits, top) = (random.$bits(..), 2 * <$float>::MAX_EXP as $bits);
                let near = [0, top / 2, top][random.usize(..3)] + top + random.$bits(..64) - 32;
                let exponent = if random.bool() { near % top } else { random.$bits(..top) };
                let fraction =
                    [bits, bits, 0, !0, bits >> random.u32(..32)][random.usize(..5)] % (1 << fraction_bits);
                <$float>::from_bits(bits << ($bits::BITS - 1) | exponent << fraction_bits | fraction)
            };
            let pairs: Vec<_> = (0..400_000).map(|_| [value(), value()]).collect();
            let flags = ["-cl-fp32-correctly-rounded-divide-sqrt".into()];
            let expressions = ["x / y".into(), "__builtin_elementwise_sqrt(x)".into()];
            for chip in ["gfx1100", "gfx900"].into_iter().chain(testkit::swept_chips()) {
                let results = evaluate(chip, &expressions, &flags, &pairs);
                for (&[x, y], results) in pairs.iter().zip(results.chunks(2)) {
                    for (result, exact) in results.iter().zip([x / y, x.sqrt()]) {
                        let same = result.to_bits() == exact.to_bits() || result.is_nan() && exact.is_nan();
                        assert!(same, "{chip}: {result:e}, not {exact:e}, for {x:e} and {y:e}");
                    }
                }
            }
        }
    };
}

exact_division_and_roots!(floats_divide_and_root_exactly, f32, u32);
exact_division_and_roots!(doubles_divide_and_root_exactly, f64, u64);

/// A function's name, its arguments, its value, and the error in ulp that OpenCL C allows.
type Function = (&'static str, &'static str, fn(f64, f64) -> f64, f64);

const FUNCTIONS: [Function; 14] = [
    ("sin", "x", |x, _| x.sin(), 4.0),
    ("cos", "x", |x, _| x.cos(), 4.0),
    ("tan", "x", |x, _| x.tan(), 5.0),
    ("exp", "x", |x, _| x.exp(), 3.0),
    ("exp2", "x", |x, _| x.exp2(), 3.0),
    ("log", "x", |x, _| x.ln(), 3.0),
    ("log1p", "x", |x, _| x.ln_1p(), 2.0),
    ("cbrt", "x", |x, _| x.cbrt(), 2.0),
    ("rsqrt", "x", |x, _| x.sqrt().recip(), 2.0),
    ("tanh", "x", |x, _| x.tanh(), 5.0),
    ("asin", "x", |x, _| x.asin(), 4.0),
    ("atan2", "x, y", f64::atan2, 6.0),
    ("pow", "x, y", f64::powf, 16.0),
    ("fmod", "x, y", |x, y| x % y, 0.0),
];

/// Checks the functions in both precisions. `call` spells a call from the name, the arguments and the width.
fn check_library(chip: &str, flags: &[String], call: impl Fn(&str, &str, u32) -> String) {
    let mut random = fastrand::Rng::with_seed(2);
    let mut value =
        || (random.f64() - 0.4) * f64::from(random.i32(-8..8) * [1, 1, 12][random.usize(..3)]).exp2();
    let doubles: Vec<[f64; 2]> = (0..2000).map(|_| [value(), value()]).collect();
    let floats: Vec<_> = doubles.iter().map(|pair| pair.map(|x| x as f32)).collect();
    let calls = |width| FUNCTIONS.map(|(name, arguments, ..)| call(name, arguments, width));
    let of_floats = evaluate(chip, &calls(32), flags, &floats);
    let of_doubles = evaluate(chip, &calls(64), flags, &doubles);
    for (n, (&float, &double)) in of_floats.iter().zip(&of_doubles).enumerate() {
        let (name, _, function, allowed) = FUNCTIONS[n % FUNCTIONS.len()];
        let ([x, y], [a, b]) = (doubles[n / FUNCTIONS.len()], floats[n / FUNCTIONS.len()]);
        let (wide, narrow) = (function(x, y), function(a.into(), b.into()) as f32);
        // The host's own result may be off by one, unless the function is exact.
        let close = |distance: u64| distance as f64 <= allowed + allowed.min(1.0);
        let fine =
            close(float.to_bits().abs_diff(narrow.to_bits()).into()) || float.is_nan() && narrow.is_nan();
        // OpenCL C lets single precision flush, and libclc's `exp` does.
        let flushed = narrow.is_subnormal() && float == 0.0;
        assert!(fine || flushed, "{chip}: {name}({a:e}, {b:e}) gave {float:e}, not {narrow:e}");
        let fine = close(double.to_bits().abs_diff(wide.to_bits())) || double.is_nan() && wide.is_nan();
        assert!(fine, "{chip}: {name}({x:e}, {y:e}) gave {double:e}, not {wide:e}");
    }
}

#[test]
fn libclc_keeps_its_error_bounds() {
    for chip in ["gfx1100", "gfx90a"].into_iter().chain(testkit::swept_chips()) {
        check_library(chip, &[], |name, arguments, _| format!("{name}({arguments})"));
    }
}

#[test]
fn amds_library_keeps_its_error_bounds() {
    let Some(rocm) = testkit::rocm() else { return };
    let libraries = "ocml oclc_isa_version_1100 oclc_finite_only_off oclc_unsafe_math_off oclc_daz_opt_off \
        oclc_correctly_rounded_sqrt_on";
    let link = |name| {
        let path = format!("{}/lib/amdgcn/bitcode/{name}.bc", rocm.display());
        ["-Xclang", "-mlink-builtin-bitcode", "-Xclang", &path].map(String::from)
    };
    check_library(
        "gfx1100",
        &libraries.split(' ').flat_map(link).collect::<Vec<_>>(),
        |name, arguments, width| {
            let parameters = arguments.replace(['x', 'y'], if width == 32 { "float" } else { "double" });
            let (function, ty) = (format!("__ocml_{name}_f{width}"), parameters.split(',').next().unwrap());
            format!("({{ {ty} {function}({parameters}); {function}({arguments}); }})")
        },
    );
}
