//! Each atomic function on a cell of the work-item's own, in global and in local memory.

use super::*;

const CELLS: [(&str, &str); 2] = [("global", "p + 3"), ("local", "cells + __builtin_amdgcn_workitem_id_x()")];

/// What a cell that held `a` holds afterwards.
fn updated(operation: &str, ty: Type, [a, b, c]: [u64; 3]) -> u64 {
    let [x, y] = [a, b].map(|bits| ty.integer(bits));
    ty.wrap(match operation {
        "add" => x + y,
        "sub" => x - y,
        "inc" => x + 1,
        "dec" => x - 1,
        "min" => x.min(y),
        "max" => x.max(y),
        "and" => x & y,
        "or" => x | y,
        "xor" => x ^ y,
        "cmpxchg" if a == b => c.into(),
        "cmpxchg" => x,
        _ => y,
    })
}

/// `call` works on `cell`, which points to a `cell_type`, and must give what that held.
fn in_both_spaces(operation: &'static str, ty: Type, cell_type: &str, call: &str) -> [Case; 2] {
    CELLS.map(|(space, address)| {
        let name = ty.name;
        let call = format!(
            "({{ volatile {space} {name} *plain = ({space} {name} *)({address}); *plain = a; \
             volatile {space} {cell_type} *cell = (volatile {space} {cell_type} *)plain; \
             {call} == a ? *plain : 0xbad; }})"
        );
        // Floats are compared by their bits, so they get no zeros.
        let value = move |random: &mut Rng| ty.random(random) | u64::from(ty.is_float()) << (ty.bits - 12);
        let is_number = move |bits: &u64| !ty.is_float() || !ty.float(*bits).is_nan();
        let first = move |random: &mut Rng| std::iter::repeat_with(|| value(random)).find(is_number).unwrap();
        let often_equal = move |random: &mut Rng, rows: &[Row], _| {
            rows.iter().map(|row| if random.bool() { row[0] } else { first(random) }).collect()
        };
        let operands = vec![(ty, each(first)), (ty, Box::new(often_equal) as Draw), any(ty)];
        Case::exact(call, ty, operands, Reach::Item, move |view| {
            Some(updated(operation, ty, view.operands()))
        })
    })
}

const UPDATES: [&str; 7] = ["add", "sub", "min", "max", "and", "or", "xor"];

pub fn of_opencl_1() -> Vec<Case> {
    let mut cases = Vec::from(in_both_spaces("xchg", FLOAT, "float", "atomic_xchg(cell, b)"));
    let others = [("xchg", ", b"), ("inc", ""), ("dec", ""), ("cmpxchg", ", b, c")];
    for (prefix, types) in [("atomic", &[INT, UINT][..]), ("atom", &[INT, UINT, LONG, ULONG])] {
        for (operation, more) in UPDATES.map(|operation| (operation, ", b")).into_iter().chain(others) {
            let call = format!("{prefix}_{operation}(cell{more})");
            cases.extend(types.iter().flat_map(|&ty| in_both_spaces(operation, ty, ty.name, &call)));
        }
    }
    cases
}

pub fn of_c11() -> Vec<Case> {
    let mut calls = vec![
        ("xchg", "atomic_exchange(cell, b)".to_owned()),
        ("xchg", "({ __auto_type old = atomic_load(cell); atomic_store(cell, b); old; })".into()),
        ("xchg", "({ atomic_init(cell, b); a; })".into()),
    ];
    for strength in ["strong", "weak"] {
        let call = format!("atomic_compare_exchange_{strength}(cell, &b, c)");
        calls.push(("cmpxchg", format!("({{ bool is_equal = a == b; {call} == is_equal ? b : c; }})")));
    }
    let of_floats = calls.len();
    calls.extend(UPDATES.map(|operation| (operation, format!("atomic_fetch_{operation}(cell, b)"))));
    let mut cases = Vec::new();
    for ty in [INT, UINT, LONG, ULONG, FLOAT, DOUBLE] {
        for (operation, call) in &calls[..if ty.is_float() { of_floats } else { calls.len() }] {
            cases.extend(in_both_spaces(operation, ty, &format!("atomic_{}", ty.name), call));
        }
    }
    // AMD's library names its overloads for generic pointers as an older clang did.
    cases.into_iter().map(Case::only_ours).collect()
}
