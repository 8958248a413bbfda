//! Atomics that many work-items use at once. The software GPU runs the work-groups on four host threads.

use cl_core::Grid;

use crate::rig::{build, launch, open, run};

const GROUPS: usize = 64;
const GROUP: usize = 128;

const ORDERS: [&str; 5] = ["relaxed", "acquire", "release", "acq_rel", "seq_cst"];

/// Each scope, and which cells a work-item shares with the others in it.
const SCOPES: [(&str, &str); 4] = [
    ("sub_group", "sub_group_broadcast(id, 0) / 32"),
    ("work_group", "get_group_id(0)"),
    ("device", "0"),
    ("all_devices", "0"),
];

/// A ticket is what an addition returned. If all tickets differ, their sum is known.
const SOURCE: &str = "
    #define ATOMIC(name, ...) atomic_##name##_explicit(__VA_ARGS__, order, scope)
    static inline __attribute__((always_inline))
    void contend(global atomic_ulong *p, ulong id, memory_order order, memory_scope scope) {
        ulong ticket = ATOMIC(fetch_add, p, 1ul), seen = 0;
        ATOMIC(fetch_sub, p + 1, ticket);
        ATOMIC(fetch_xor, p + 2, ticket + 1);
        ATOMIC(fetch_max, p + 3, ticket);
        ATOMIC(fetch_or, p + 4, ticket);
        ATOMIC(fetch_add, p + 5, ticket - ATOMIC(exchange, p + 6, ticket));
        if (id % 32 == 0)
            while (!atomic_compare_exchange_weak_explicit(p + 7, &seen, seen + 32, order, memory_order_relaxed, scope)) {}
    }
    kernel void k(global atomic_ulong *p) {
        ulong id = get_global_id(0), rows = get_global_size(0) / 32;";

#[test]
fn no_update_is_lost_at_any_order_and_scope() {
    let rows = GROUPS * GROUP / 32;
    let mut calls = Vec::new();
    for (scope, row) in SCOPES {
        // The last order and scope are known only at run time.
        let literals = ORDERS.map(|order| format!("memory_order_{order}, memory_scope_{scope}"));
        let variables = format!("rows ? memory_order_acq_rel : 0, rows ? memory_scope_{scope} : 0");
        for arguments in literals.into_iter().chain([variables]) {
            calls.push(format!("contend(p + 8 * ({} * rows + {row}), id, {arguments});", calls.len()));
        }
    }
    let binary = build(&format!("{SOURCE}{} }}", calls.concat()), "-cl-std=CL3.0");
    // LLVM's loops of compare-exchange start from a plain load. It may be stale, which strict caches forbid.
    let gpu = open("");
    let kernel = gpu.1.load(&binary).unwrap().kernel("k").unwrap();
    let cells = launch(
        &gpu,
        &kernel,
        Grid::from(GROUPS * GROUP).group([GROUP]),
        &vec![[0u64; 8]; calls.len() * rows],
    );
    for (call, cells) in calls.iter().zip(cells.chunks(rows)) {
        assert_eq!(cells.iter().map(|row| row[0]).sum::<u64>(), (GROUPS * GROUP) as u64, "{call}");
        for &[count, ref rest @ ..] in cells.iter().filter(|row| row[0] > 0) {
            // The exchanges form a chain, so their differences add up to the last value.
            let (sum, last) = (count * (count - 1) / 2, rest[5]);
            assert_eq!(*rest, [sum.wrapping_neg(), count, count - 1, count - 1, last, last, count], "{call}");
        }
    }
}

/// Each group reads the slots before they are written, so its caches hold stale zeros.
#[test]
fn a_release_and_an_acquire_hand_data_to_the_last_group() {
    let source = "kernel void k(global int *p) {
        int group = get_group_id(0), lane = get_local_id(0), arrived = 0;
        int before = p[64 + lane];
        if (lane == group) {
            p[64 + lane] = before + lane;
            arrived = atomic_fetch_add_explicit((global atomic_int *)p, 1, ORDER, SCOPE);
        }
        if (arrived == 31)
            for (int slot = 0; slot < 32; slot++) p[1] += p[64 + (slot ^ lane)];
    }";
    for (order, scope) in [("acq_rel", "device"), ("seq_cst", "all_devices")] {
        let options = format!("-cl-std=CL3.0 -DORDER=memory_order_{order} -DSCOPE=memory_scope_{scope}");
        assert_eq!(run(&build(source, &options), Grid::from(1024).group([32]), &[0; 96])[..2], [32, 496]);
    }
}
