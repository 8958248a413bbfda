//! Random C expressions, compiled by clang both for the GPU and for the host.
//!
//! Read the disassembly before blaming the core for a new seed. Clang 22.1.8 drops the masks of a 64-bit
//! `(a & 0xffffff) * (b & 0xffffff) + c`, so that is left out. More rarely it loses the sign of a zero `f32`
//! product that is narrowed to `f16`, or takes the sign for an `f16` `round` from the wrong register.

use std::fmt::Write;
use std::process::Command;

use fastrand::Rng;
use testkit::DeviceCode;

use crate::decoder::assert_agrees_on;
use crate::rig::Rig;

const FUNCTIONS: usize = 400;
const INPUTS: usize = 128;
const FLAGS: [&str; 4] = ["-w", "-fwrapv", "-ffp-contract=off", "-fno-math-errno"];

const INTEGERS: [&str; 8] = ["i8", "u8", "i16", "u16", "i32", "u32", "i64", "u64"];
const FLOATS: [&str; 3] = ["f16", "f32", "f64"];
const PAIRS: [&str; 3] = ["i16x2", "u16x2", "f16x2"];

/// Types, and helpers that keep clear of everything that C or IEEE 754 leaves open.
const PRELUDE: &str = "
    typedef signed char i8; typedef unsigned char u8; typedef short i16; typedef unsigned short u16;
    typedef int i32; typedef unsigned u32; typedef long i64; typedef unsigned long u64;
    typedef _Float16 f16; typedef float f32; typedef double f64;
    #define PAIR(T) typedef T T##x2 __attribute__((ext_vector_type(2)));
    PAIR(i16) PAIR(u16) PAIR(f16)
    #define INLINE static inline __attribute__((always_inline))
    #define FLOAT(F, U) \\
        INLINE F to_##F(U x) { F f = __builtin_bit_cast(F, x); return f != f ? (F)__builtin_nan(\"\") : f; } \\
        INLINE U of_##F(F x) { return x != x ? 1 : __builtin_bit_cast(U, x); } \\
        INLINE F tame_##F(F x, F low, F high) { return x > low && x < high ? x : 0; }
    FLOAT(f16, u16) FLOAT(f32, u32) FLOAT(f64, u64)
    #define E(name) __builtin_elementwise_##name
    #define DIVIDE(T, a, op, b) ({ T divisor = b; (T)(a op (divisor == 0 || divisor == (T)-1 ? 3 : divisor)); })
";

fn pick<'a>(random: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[random.usize(..choices.len())]
}

/// Fills each `A` in a template with an operand of type `ty`, `N` with an integer, and `F` with a float.
fn expression(random: &mut Rng, ty: &str, depth: u32) -> String {
    let (float, pair) = (ty.starts_with('f'), ty.ends_with("x2"));
    let bits: u32 = ty[1..].trim_end_matches("x2").parse().unwrap();
    #[rustfmt::skip]
    let templates: &[&str] = match (depth, pair, float) {
        (0, true, _) => &["(T){H, H}"],
        (0, _, false) => &["V", "V", "V", "V >> 16", "V >> 32", "K"],
        (0, _, true) => &["to_T(V)", "to_T(V >> 16)", "(i8)V", "(i8)V * 0.375f", "0.5", "-4.0", "1.7", "0.15915494309189532"],
        (_, true, false) => &[
            "A + A", "A - A", "A * A", "A * A + A", "A << (A & 15)", "A >> (A & 15)", "E(min)(A, A)", "E(max)(A, A)",
            "E(add_sat)(A, A)", "E(sub_sat)(A, A)", "A.yx", "A.yy + A", "A + (T)3", "A * (T){1, 9}", "(T){H, H}",
        ],
        (_, true, true) => &[
            "A + A", "A - A", "A * A", "E(fma)(A, A, A)", "-A * A.yx", "A * (T)2", "A + (T){1, 0}", "(T){H, H}",
            "E(maxnum)(A, A) + (T)0", "E(minnum)(A, A) + (T)0",
        ],
        (_, _, false) => &[
            "A + A", "A - A", "A * A", "A * A + A", "A & A", "A | A", "A ^ A", "~A", "A & ~A", "A + A + A",
            "A << (A & M)", "A >> (A & M)", "A << C", "A >> C", "A >> C & 0x3f", "E(min)(A, A)", "E(max)(A, A)",
            "E(min)(E(max)(A, (T)3), (T)100)", "E(max)(E(max)(A, A), A)", "E(add_sat)(A, A)", "E(sub_sat)(A, A)",
            "DIVIDE(T, A, /, A)", "DIVIDE(T, A, %, A)", "A / 7", "E(popcount)(A)", "E(bitreverse)(A)",
            "__builtin_clzg((uB)A, B)", "__builtin_ctzg((uB)A, B)", "__builtin_rotateleftB(A, A)",
            "__builtin_bswap32(A)", "(__int128)(i64)A * (i64)A >> B", "(u32)((A & 0xffffff) * (A & 0xffffff))",
            "A R A ? A : A", "N R N", "F R F ? A : A", "!(F R F)", "__builtin_isfpclass(F, 0x1e8)", "N", "N",
            "tame_f32(F, 0, 120)", "(i32)tame_f32(F, -2e9, 2e9)", "(u64)tame_f64(F, 0, 1e19)",
            "(i64)tame_f32(F, -9e18, 9e18)", "(i16)tame_f16(F, -30000, 30000)",
        ],
        (_, _, true) => &[
            "A + A", "A - A", "A * A", "A / A", "E(fma)(A, A, A)", "E(sqrt)(A)", "-A", "E(abs)(A) * A", "E(floor)(A)",
            "E(ceil)(A)", "E(trunc)(A)", "E(roundeven)(A)", "E(round)(A)", "E(minnum)(A, A) + (T)0",
            "E(maxnum)(A, A) + (T)0", "E(minnum)(E(maxnum)(A, (T)0), (T)1) + (T)0", "E(minimum)(A, A)",
            "__builtin_ldexp(A, (i8)N)", "A R A ? A : A", "F", "F", "(i32)N", "(u8)N", "(i16)N",
        ],
    };
    let mut text = String::new();
    for symbol in pick(random, templates).replace("DIVIDE", "#").replace("E(", "@(").chars() {
        let below = depth.saturating_sub(1);
        text += &match symbol {
            'A' => expression(random, ty, below),
            'H' => expression(random, &ty[..3], below),
            'N' | 'F' => {
                let ty = pick(random, if symbol == 'N' { &INTEGERS } else { &FLOATS });
                expression(random, ty, below)
            }
            'T' => ty.into(),
            'B' => bits.to_string(),
            'M' => (bits - 1).to_string(),
            'C' => random.u32(..bits).to_string(),
            'K' => format!("{}l", random.i64(..) >> random.u32(1..64)),
            'V' => pick(random, &["a", "b", "c"]).into(),
            'R' => pick(random, &["<", "<=", "==", "!=", ">", ">="]).into(),
            '#' => "DIVIDE".into(),
            '@' => "E".into(),
            other => other.into(),
        };
    }
    format!("(({ty})({text}))")
}

/// Defines `all(out, a, b, c)`, which stores the bits of every expression.
fn program(random: &mut Rng) -> String {
    let mut source = format!("{PRELUDE} INLINE void all(u64 *restrict out, u64 a, u64 b, u64 c) {{\n");
    for n in 0..FUNCTIONS {
        let ty = pick(random, &[&INTEGERS[..], &FLOATS, &FLOATS, &PAIRS].concat());
        let value = expression(random, ty, 1 + n as u32 % 3);
        let bits = match ty {
            "f16x2" => "of_f16(x.x) | (u64)of_f16(x.y) << 16".into(),
            "i16x2" | "u16x2" => "__builtin_bit_cast(u32, x)".into(),
            "f16" | "f32" | "f64" => format!("of_{ty}(x)"),
            _ => "x".into(),
        };
        writeln!(source, "{{ {ty} x = {value}; out[{n}] = {bits}; }}").unwrap();
    }
    source + "}\n"
}

fn check(seed: u64, chip: &str, flags: &[&str]) {
    let mut random = Rng::with_seed(seed);
    let source = program(&mut random);
    let inputs: Vec<u64> =
        (0..3 * INPUTS).map(|_| (random.i64(..) >> [0, 0, 31, 56, 62][random.usize(..5)]) as u64).collect();
    let list: Vec<String> = inputs.iter().map(|input| format!("{input}ul")).collect();
    let host = format!(
        "{source} int printf(const char *, ...); volatile u64 in[] = {{{}}};
        int main() {{
            for (u64 i = 0, out[{FUNCTIONS}]; i < {INPUTS}; i++) {{
                all(out, in[3 * i], in[3 * i + 1], in[3 * i + 2]);
                for (int n = 0; n < {FUNCTIONS}; n++) printf(\"%lu\\n\", out[n]);
            }}
        }}",
        list.join(",")
    );
    let (host_source, host) =
        (testkit::file(host.as_bytes()), format!("{}/expressions-{seed}", env!("CARGO_TARGET_TMPDIR")));
    let options = ["-O0", "-Xclang", "-ffloat16-excess-precision=none", "-o", &host, "-x", "c"];
    testkit::run(Command::new("clang-22").args(FLAGS).args(options).arg(host_source).arg("-lm"));
    let expected: Vec<u64> =
        testkit::run(&mut Command::new(host)).lines().map(|line| line.parse().unwrap()).collect();

    // With one item in each group the inputs are uniform, and the scalar unit does what it can.
    for (index, group) in [("workitem", INPUTS), ("workgroup", 1)] {
        let kernel = format!(
            "{source} __attribute__((amdgpu_kernel, visibility(\"protected\")))
            void k(u64 *restrict out, const u64 *restrict in) {{
                u32 i = __builtin_amdgcn_{index}_id_x();
                all(out + {FUNCTIONS} * i, in[3 * i], in[3 * i + 1], in[3 * i + 2]);
            }}"
        );
        let mut rig = Rig::new(chip, Default::default());
        let arguments = [rig.upload(&vec![0u64; expected.len()]), rig.upload(&inputs)];
        let file = DeviceCode::c(&kernel).flags(FLAGS).flags(flags).build(chip);
        assert_agrees_on(rig.chip, &file);
        let dispatch = rig.dispatch(&file, [INPUTS as u32, 1, 1], [group as u32, 1, 1], &arguments);
        rig.run(&dispatch).unwrap();
        let results = rig.download::<u64>(arguments[0], FUNCTIONS * INPUTS);
        for (n, (result, expected)) in results.iter().zip(&expected).enumerate() {
            let line =
                || source.lines().find(|line| line.contains(&format!("out[{}]", n % FUNCTIONS))).unwrap();
            let inputs = &inputs[n / FUNCTIONS * 3..][..3];
            assert!(
                result == expected,
                "{chip}, seed {seed}, {index}: {result:x}, not {expected:x}, for {inputs:x?} in {}",
                line()
            );
        }
    }
}

#[test]
fn wave32_computes_what_the_host_does() {
    check(1, "gfx1100", &[]);
}

#[test]
fn wave64_computes_what_the_host_does() {
    check(2, "gfx1100", &["-mwavefrontsize64"]);
}

#[test]
fn scalar_floats_compute_what_the_host_does() {
    check(3, "gfx1151", &[]);
}

#[test]
fn other_generations_compute_what_the_host_does() {
    let usual = ["gfx900", "gfx950", "gfx1030", "gfx1201"];
    for (seed, chip) in (4..).zip(usual.into_iter().chain(testkit::swept_chips())) {
        check(seed, chip, &[]);
    }
}
