//! OCKL's functions that look at one lane only.

use super::*;

fn case(name: &str, result: Type, operands: &[Type], reference: impl Fn([u64; 3]) -> u64 + 'static) -> Case {
    let call = format!("__ockl_{name}_{}({})", result.suffix(), &"a, b, c"[..3 * operands.len() - 2]);
    let operands = operands.iter().copied().map(any).collect();
    let case = Case::exact(call, result, operands, Reach::Item, move |view| Some(reference(view.operands())));
    Case { groups: 4, ..case }
}

/// A function of `count` integers of its own type.
fn integers(name: &str, ty: Type, count: usize, reference: impl Fn([i128; 3]) -> i128 + 'static) -> Case {
    case(name, ty, &vec![ty; count], move |operands| {
        ty.wrap(reference(operands.map(|bits| ty.integer(bits))))
    })
}

pub fn all() -> Vec<Case> {
    [bits(), arithmetic(), media()].into_iter().flatten().collect()
}

fn bits() -> Vec<Case> {
    let mut cases = Vec::new();
    for ty in [UCHAR, USHORT, UINT, ULONG] {
        cases.push(integers("clz", ty, 1, move |[a, ..]| (a.leading_zeros() + ty.bits - 128).into()));
        cases.push(integers("ctz", ty, 1, move |[a, ..]| a.trailing_zeros().min(ty.bits).into()));
    }
    cases.extend([UINT, ULONG].map(|ty| integers("popcount", ty, 1, |[a, ..]| a.count_ones().into())));
    cases.extend([INT, UINT].map(|ty| {
        case("bfe", ty, &[ty, UINT, UINT], move |[a, offset, width]| {
            let field = Type { bits: width as u32 % 32, ..ty };
            let shifted = ty.integer(a) >> (offset % 32);
            if field.bits == 0 { 0 } else { ty.wrap(field.integer(field.wrap(shifted))) }
        })
    }));
    cases.extend([
        integers("bfm", UINT, 2, |[width, offset, _]| ((1 << (width % 32)) - 1) << (offset % 32)),
        integers("bitalign", UINT, 3, |[high, low, bits]| (high << 32 | low) >> (bits % 32)),
        integers("bytealign", UINT, 3, |[high, low, bytes]| (high << 32 | low) >> (bytes % 4 * 8)),
    ]);
    cases
}

fn arithmetic() -> Vec<Case> {
    let mut cases = Vec::new();
    for ty in [INT, UINT, LONG, ULONG] {
        let (lowest, highest) = ty.integer_range();
        cases.push(integers("add_sat", ty, 2, move |[a, b, _]| (a + b).clamp(lowest, highest)));
        cases.push(integers("sub_sat", ty, 2, move |[a, b, _]| (a - b).clamp(lowest, highest)));
        cases.push(integers("mul_hi", ty, 2, move |[a, b, _]| a.wrapping_mul(b) >> ty.bits));
    }
    for ty in [INT, UINT] {
        let factor = move |value| Type { bits: 24, ..ty }.integer(value as u64 & 0xff_ffff);
        cases.push(integers("mul24", ty, 2, move |[a, b, _]| factor(a) * factor(b)));
    }
    cases
}

/// The sum of the absolute differences of the fields of 32 bits.
fn differences(a: u64, b: u64, width: usize, skips_zeros: bool) -> u64 {
    let fields = (0..32).step_by(width).map(|at| [a, b].map(|value| value >> at & ((1 << width) - 1)));
    fields.filter(|&[_, b]| b != 0 || !skips_zeros).map(|[a, b]| a.abs_diff(b)).sum()
}

fn media() -> Vec<Case> {
    let mut cases = Vec::new();
    for ty in [HALF, FLOAT, INT, UINT] {
        for (place, name) in ["min3", "median3", "max3"].into_iter().enumerate() {
            cases.push(case(name, ty, &[ty; 3], move |mut values| {
                let key = |bits| if ty.is_float() { ty.float(bits) } else { ty.integer(bits) as f64 };
                values.sort_by(|&a, &b| key(a).total_cmp(&key(b)));
                values[place]
            }));
        }
    }
    for (name, width, skips_zeros, shift) in [
        ("sad", 8, false, 0),
        ("sadw", 16, false, 0),
        ("sadd", 32, false, 0),
        ("sadhi", 8, false, 16),
        ("msad", 8, true, 0),
    ] {
        let sum =
            move |[a, b, c]: [u64; 3]| ((differences(a, b, width, skips_zeros) << shift) + c) % (1 << 32);
        cases.push(case(name, UINT, &[UINT; 3], sum));
    }
    for (name, skips_zeros) in [("qsad", false), ("mqsad", true)] {
        cases.push(case(name, ULONG, &[ULONG, UINT, ULONG], move |[a, b, c]| {
            let sum = |at: u32| {
                (differences(a >> (8 * at), b, 8, skips_zeros) + (c >> (16 * at) & 0xffff)) & 0xffff
            };
            (0..4).map(|at| sum(at) << (16 * at)).sum()
        }));
    }
    cases.push(case("lerp", UINT, &[UINT; 3], |[a, b, c]| {
        [0, 8, 16, 24].map(|at| (((a >> at & 255) + (b >> at & 255) + (c >> at & 1)) / 2) << at).iter().sum()
    }));
    for byte in 0..4 {
        let unpack = move |[a, ..]: [u64; 3]| FLOAT.round((a >> (8 * byte) & 255) as f64);
        cases.push(case(&format!("unpack{byte}"), FLOAT, &[UINT], unpack));
    }
    // The manuals do not say how this rounds, so its operands are whole.
    let whole = || (FLOAT, each(|random| FLOAT.round(random.i32(-50..300).into())));
    let call = "__ockl_pack_u32((float4)(a, b, c, a - b))".into();
    cases.push(Case::exact(call, UINT, vec![whole(), whole(), whole()], Reach::Item, |view| {
        let [a, b, c] = view.operands().map(|bits| FLOAT.float(bits));
        Some(u32::from_le_bytes([a, b, c, a - b].map(|value| value as u8)).into())
    }));
    cases
}
