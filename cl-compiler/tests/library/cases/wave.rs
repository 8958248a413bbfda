//! The functions that cross lanes: OCKL's, and those of sub-groups and work-groups.

use super::*;

#[derive(Clone, Copy)]
struct Operation {
    name: &'static str,
    ty: Type,
}

impl Operation {
    fn all(names: &[&'static str], types: &[Type]) -> Vec<Self> {
        let all = names.iter().flat_map(|&name| types.iter().map(move |&ty| Self { name, ty }));
        all.filter(|op| !op.ty.is_float() || ["add", "mul", "min", "max"].contains(&op.name)).collect()
    }

    /// Floats are such that sums and products are exact in any order.
    fn operand(self) -> (Type, Draw) {
        let Self { name, ty } = self;
        let draw = move |random: &mut Rng| match (name, ty.is_float()) {
            ("add", true) => ty.round(f64::from(random.i32(-8..=8)) / 4.0),
            ("mul", true) => {
                ty.round([[1.0, -1.0], [2.0, -0.5]][usize::from(random.u32(..12) == 0)][random.usize(..2)])
            }
            ("mul", false) => ty.random(random) | u64::from(random.u32(..16) != 0),
            ("and", _) => (0..5).fold(0, |bits, _| bits | ty.wrap(random.u64(..).into())),
            ("or", _) => (0..5).fold(!0, |bits, _| bits & ty.wrap(random.u64(..).into())),
            // Edges everywhere would make every result the same.
            ("min" | "max", _) if random.u32(..16) != 0 => {
                ty.wrap(random.u64(..).into()) & !(1 << (ty.bits - 2))
            }
            _ => ty.random(random),
        };
        if name.starts_with("logical") { predicate() } else { (ty, each(draw)) }
    }

    /// Joins the active work-items whose places are `included`.
    fn over(self, view: &View, included: impl Fn(usize) -> bool) -> Option<u64> {
        let Self { name, ty } = self;
        let values = view.active().filter(|&(at, _)| included(at)).map(|(_, bits)| bits);
        if ty.is_float() {
            let values = values.map(|bits| ty.float(bits));
            return Some(ty.round(match name {
                "add" => values.sum(),
                "mul" => values.product(),
                "min" => values.fold(f64::INFINITY, f64::min),
                _ => values.fold(f64::NEG_INFINITY, f64::max),
            }));
        }
        let (mut values, (lowest, highest)) = (values.map(|bits| ty.integer(bits)), ty.integer_range());
        Some(ty.wrap(match name {
            "add" => values.sum(),
            "mul" => values.fold(1, i128::wrapping_mul),
            "min" => values.fold(highest, i128::min),
            "max" => values.fold(lowest, i128::max),
            "and" => values.fold(-1, |a, b| a & b),
            "or" => values.fold(0, |a, b| a | b),
            "xor" => values.fold(0, |a, b| a ^ b),
            "logical_and" => values.all(|a| a != 0).into(),
            "logical_or" => values.any(|a| a != 0).into(),
            _ => values.filter(|&a| a != 0).count() as i128 % 2,
        }))
    }

    /// The reduction, the inclusive scan and the exclusive scan.
    fn cases(self, calls: [String; 3], reach: Reach) -> impl Iterator<Item = Case> {
        let includes: [fn(usize, usize) -> bool; 3] = [|_, _| true, |at, own| at <= own, |at, own| at < own];
        calls.into_iter().zip(includes).map(move |(call, includes)| {
            let reference = move |view: &View| self.over(view, |at| includes(at, view.own));
            Case::exact(call, self.ty, vec![self.operand()], reach, reference)
        })
    }

    fn opencl_cases(self, prefix: &str, reach: Reach) -> impl Iterator<Item = Case> + use<> {
        let forms = ["reduce", "scan_inclusive", "scan_exclusive"];
        self.cases(forms.map(|form| format!("{prefix}_{form}_{}(a)", self.name)), reach)
    }
}

const WIDE: &[Type] = &[INT, UINT, LONG, ULONG, HALF, FLOAT, DOUBLE];

/// In a wave, all are true, or none, or nearly so, or half.
fn predicate() -> (Type, Draw) {
    let draw = |random: &mut Rng, rows: &[Row], _| {
        let share =
            [0.0, 1.0, 1.0 / rows.len() as f32, 1.0 - 1.0 / rows.len() as f32, 0.5][random.usize(..5)];
        rows.iter().map(|_| u64::from(random.f32() < share) << random.u32(..32)).collect()
    };
    (INT, Box::new(draw))
}

fn active_places(rows: &[Row]) -> Vec<u64> {
    (0..).zip(rows).filter(|(_, row)| row[3] != 0).map(|(at, _)| at).collect()
}

fn broadcast(call: &str, ty: Type, reach: Reach) -> Case {
    let source =
        |random: &mut Rng, rows: &[Row], _| vec![random.choice(active_places(rows)).unwrap(); rows.len()];
    let operands = vec![any(ty), (UINT, Box::new(source) as Draw)];
    Case::exact(call.into(), ty, operands, reach, |view| Some(view.rows[view.operands()[1] as usize][0]))
}

/// `holds` gets the counts of true and of active work-items.
fn vote(name: &str, reach: Reach, holds: fn(usize, usize) -> bool) -> Case {
    let reference = move |view: &View| {
        Some(holds(view.active().filter(|&(_, a)| a != 0).count(), view.active().count()).into())
    };
    Case { groups: 8, ..Case::exact(format!("{name}(a) != 0"), INT, vec![predicate()], reach, reference) }
}

fn any_and_all([any, all]: [&str; 2], reach: Reach) -> [Case; 2] {
    [vote(any, reach, |trues, _| trues > 0), vote(all, reach, |trues, active| trues == active)]
}

fn query(call: &str, reach: Reach, reference: impl Fn(&View) -> usize + 'static) -> Case {
    Case::exact(call.into(), ULONG, Vec::new(), reach, move |view| Some(reference(view) as u64))
}

pub fn of_ockl() -> Vec<Case> {
    let mut cases = Vec::from(any_and_all(["__ockl_wfany_i32", "__ockl_wfall_i32"], Reach::ActiveLanes));
    cases.extend([
        vote("__ockl_wfsame_i32", Reach::ActiveLanes, |trues, active| trues == 0 || trues == active),
        broadcast("__ockl_wfbcast_u32(a, b)", UINT, Reach::ActiveLanes),
        broadcast("__ockl_wfbcast_u64(a, b)", ULONG, Reach::ActiveLanes),
        query("__ockl_activelane_u32()", Reach::ActiveLanes, |view| {
            view.active().filter(|&(at, _)| at < view.own).count()
        }),
    ]);
    for op in Operation::all(&["add", "min", "max", "and", "or", "xor"], WIDE) {
        let name = format!("{}_{}", op.name, op.ty.suffix());
        let scan = |inclusive| format!("__ockl_wfscan_{name}(a, {inclusive})");
        cases.extend(op.cases([format!("__ockl_wfred_{name}(a)"), scan(true), scan(false)], Reach::Wave));
    }
    cases
}

pub fn of_work_groups() -> Vec<Case> {
    let mut cases = Vec::from(any_and_all(["work_group_any", "work_group_all"], Reach::Group));
    for op in Operation::all(&["add", "min", "max"], WIDE) {
        cases.extend(op.opencl_cases("work_group", Reach::Group));
    }
    for ids in ["b", "b, 0", "b, 0, 0"] {
        cases.extend(
            WIDE.iter().map(|&ty| broadcast(&format!("work_group_broadcast(a, {ids})"), ty, Reach::Group)),
        );
    }
    cases
}

pub fn of_sub_groups() -> Vec<Case> {
    let mut cases = Vec::from(any_and_all(["sub_group_any", "sub_group_all"], Reach::Wave));
    cases.push(query("get_sub_group_local_id()", Reach::Wave, |view| view.own));
    cases.push(query("get_sub_group_size()", Reach::Wave, |view| view.rows.len()));
    cases.push(query("get_sub_group_id()", Reach::Group, |view| view.own / view.wave_size));
    cases.push(query("get_max_sub_group_size()", Reach::Group, |view| view.rows.len().min(view.wave_size)));
    for call in ["get_num_sub_groups()", "get_enqueued_num_sub_groups()"] {
        cases.push(query(call, Reach::Group, |view| view.rows.len().div_ceil(view.wave_size)));
    }
    for op in Operation::all(&["add", "min", "max"], TYPES) {
        cases.extend(op.opencl_cases("sub_group", Reach::Wave));
    }
    cases.extend(TYPES.iter().map(|&ty| broadcast("sub_group_broadcast(a, b)", ty, Reach::Wave)));
    cases.iter_mut().for_each(|case| case.amd_has_it = WIDE.contains(&case.result));
    cases.extend([shuffles(), ballots(), among_active()].into_iter().flatten().map(Case::only_ours));
    cases
}

fn shuffles() -> Vec<Case> {
    type Source = fn(usize, usize) -> usize;
    let forms: [(&str, Source); 4] = [
        ("", |_, b| b),
        ("_xor", |own, b| own ^ b),
        ("_up", usize::wrapping_sub),
        ("_down", |own, b| own + b),
    ];
    let mut cases = Vec::new();
    for &ty in TYPES {
        for (form, source) in forms {
            let lane = |random: &mut Rng, rows: &[Row], _| {
                rows.iter().map(|_| random.u64(..rows.len() as u64)).collect()
            };
            let reference = move |view: &View| {
                let row = view.rows.get(source(view.own, view.operands()[1] as usize))?;
                (row[3] != 0).then_some(row[0])
            };
            let operands = vec![any(ty), (UINT, Box::new(lane) as Draw)];
            cases.push(Case::exact(
                format!("sub_group_shuffle{form}(a, b)"),
                ty,
                operands,
                Reach::ActiveLanes,
                reference,
            ));
        }
        let name = ty.name;
        let vector = format!("sub_group_non_uniform_broadcast(({name}3)(0, 1, a), b).z");
        cases.push(broadcast(&vector, ty, Reach::ActiveLanes));
        let first = |view: &View| Some(view.active().next()?.1);
        cases.push(Case::exact(
            "sub_group_broadcast_first(a)".into(),
            ty,
            vec![any(ty)],
            Reach::ActiveLanes,
            first,
        ));
    }
    cases
}

fn ballots() -> Vec<Case> {
    let reach = Reach::ActiveLanes;
    let mut cases = Vec::from(any_and_all(["sub_group_non_uniform_any", "sub_group_non_uniform_all"], reach));
    cases.push(query("sub_group_elect()", reach, |view| view.active().all(|(at, _)| at >= view.own).into()));
    for ty in TYPES {
        let call = format!("sub_group_non_uniform_all_equal(({})(a ? 5 : 6))", ty.name);
        cases.push(Case { call, ..vote("", reach, |trues, active| trues == 0 || trues == active) });
    }
    cases.push(Case::exact("LOW(sub_group_ballot(a))".into(), ULONG, vec![predicate()], reach, |view| {
        Some(view.active().map(|(at, a)| u64::from(a != 0) << at).sum())
    }));
    type Relation = fn(&usize, &usize) -> bool;
    let relations: [(&str, Relation); 5] =
        [("eq", usize::eq), ("ge", usize::ge), ("gt", usize::gt), ("le", usize::le), ("lt", usize::lt)];
    for (name, holds) in relations {
        cases.push(query(&format!("LOW(get_sub_group_{name}_mask())"), Reach::Group, move |view| {
            let lanes = 0..view.rows.len().min(view.wave_size);
            lanes.filter(|lane| holds(lane, &(view.own % view.wave_size))).map(|lane| 1 << lane).sum()
        }));
    }
    // Each gets the mask's bits within the largest sub-group, and the caller's lane.
    type Reader = fn(u64, usize) -> Option<u32>;
    let readers: [(&str, &str, Reader); 7] = [
        ("inverse_ballot", "", |mask, own| Some((mask >> own) as u32 & 1)),
        ("ballot_bit_extract", ", get_sub_group_local_id() / 2", |mask, own| {
            Some((mask >> (own / 2)) as u32 & 1)
        }),
        ("ballot_bit_count", "", |mask, _| Some(mask.count_ones())),
        ("ballot_inclusive_scan", "", |mask, own| Some((mask << (63 - own)).count_ones())),
        ("ballot_exclusive_scan", "", |mask, own| Some((mask & ((1 << own) - 1)).count_ones())),
        ("ballot_find_lsb", "", |mask, _| (mask != 0).then_some(mask.trailing_zeros())),
        ("ballot_find_msb", "", |mask, _| mask.checked_ilog2()),
    ];
    cases.extend(readers.map(|(name, more, read)| {
        let call = format!("sub_group_{name}((uint4)(as_uint2(a), 7, 9){more})");
        Case::exact(call, UINT, vec![any(ULONG)], Reach::Group, move |view| {
            let lanes = view.rows.len().min(view.wave_size);
            read(view.operands()[0] & u64::MAX >> (64 - lanes), view.own % view.wave_size).map(u64::from)
        })
    }));
    cases
}

fn among_active() -> Vec<Case> {
    let mut operations = Operation::all(&["add", "mul", "min", "max", "and", "or", "xor"], TYPES);
    operations.extend(Operation::all(&["logical_and", "logical_or", "logical_xor"], &[INT]));
    let mut cases = Vec::new();
    for (index, op) in operations.into_iter().enumerate() {
        cases.extend(op.opencl_cases("sub_group_non_uniform", Reach::ActiveLanes));
        // The sizes take turns, and the reduction above stands for a whole wave.
        let size = 1 << (index % 6);
        let call = format!("sub_group_clustered_reduce_{}(a, {size})", op.name);
        let reference = move |view: &View| op.over(view, |at| at / size == view.own / size);
        cases.push(Case::exact(call, op.ty, vec![op.operand()], Reach::ActiveLanes, reference));
    }
    cases
}
