//! The built-in functions that our library supplies, maths aside.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::process::Command;

use cl_core::{Compiler, Grid};

use crate::rig::{CLANG, build, expect, run, target};

pub const OPENCL_C_H: &str = "/usr/lib/llvm-22/lib/clang/22/include/opencl-c.h";

/// The name and the parameters' types of each overload that clang's header declares for our features.
fn declared(standard: &str) -> BTreeSet<(String, Vec<String>)> {
    let offered: String = ockl::extensions(target().chip)
        .chain(ockl::features(target().chip))
        .map(|x| format!(",+{}", x.name))
        .collect();
    let mut clang = Command::new("clang-22");
    clang.args([
        "--target=amdgcn-amd-amdhsa",
        "-nogpulib",
        "-fsyntax-only",
        "-xcl",
        "-cl-no-stdinc",
        standard,
    ]);
    clang.args(["-Xclang", &format!("-cl-ext=-all{offered}"), "-Xclang", "-ast-dump", OPENCL_C_H]);
    let mut functions: Vec<(String, Vec<String>)> = Vec::new();
    for line in testkit::run(&mut clang).lines() {
        let mut quoted = line.split('\'');
        let (before, ty) = (quoted.next().unwrap(), quoted.next().unwrap_or_default());
        if line[1..].starts_with("-FunctionDecl") {
            functions.push((before.split_whitespace().last().unwrap().into(), Vec::new()));
        } else if before.contains("-ParmVarDecl") {
            functions.last_mut().unwrap().1.push(ty.into());
        }
    }
    // Only this header has mip levels for read-write images. The declarations that programs get do not.
    let is_offered = |(name, types): &(String, Vec<String>)| {
        name != "printf" && !(types.len() > 3 && types[0].contains("read_write"))
    };
    functions.into_iter().filter(is_offered).collect()
}

/// The mangled names that some bitcode defines (`--defined-only`) or needs (`--undefined-only`).
fn symbols(bitcode: impl AsRef<std::ffi::OsStr>, which: &str) -> BTreeSet<String> {
    let list = testkit::run(Command::new("llvm-nm-22").args(["-j", "--extern-only", which]).arg(bitcode));
    list.lines().map(String::from).collect()
}

fn bitcode(source: &str, options: &str) -> std::path::PathBuf {
    let object = expect(CLANG.compile(target(), source.as_bytes(), &[], options));
    testkit::file(cl_core::compiler::Linkable::parse(&object).unwrap().modules[0])
}

fn name_of(symbol: &str) -> &str {
    let Some(rest) = symbol.strip_prefix("_Z") else { return symbol };
    let name = rest.trim_start_matches(|c: char| c.is_ascii_digit());
    &name[..rest[..rest.len() - name.len()].parse().unwrap()]
}

/// Making machine code of them all would take minutes, so this resolves the symbols as the linker would.
#[test]
fn every_overload_that_clang_declares_is_defined() {
    let libclc = symbols("/usr/lib/clc/amdgcn-amd-amdhsa.bc", "--defined-only");
    let defined = |part: &ockl::Part| {
        let options = ["-mcpu=gfx1100", "-c", "-emit-llvm", "-DCODE_OBJECT_VERSION=6", "-Wall", "-Werror"];
        let mut clang = Command::new("clang-22");
        let output = tempfile::NamedTempFile::new().unwrap();
        clang.args(["--target=amdgcn-amd-amdhsa", "-nogpulib"]).args(part.language).args(options);
        clang.args(["-Wno-unused-function", "-O1", "-Xclang", "-disable-llvm-passes"]);
        testkit::run(clang.arg(testkit::file(part.text.as_bytes())).arg("-o").arg(output.path()));
        symbols(output.path(), "--defined-only")
    };
    let parts: Vec<_> = ockl::PARTS
        .iter()
        .filter(|part| part.role != ockl::Role::Controls)
        .map(|part| (part, defined(part)))
        .collect();
    for (part, own) in &parts {
        let unlisted: Vec<_> =
            own.iter().filter(|symbol| !symbol.starts_with("__") && !part.defines(name_of(symbol))).collect();
        assert!(unlisted.is_empty(), "a program would get libclc's {unlisted:?}");
    }
    for standard in ["-cl-std=CL1.2", "-cl-std=CL3.0"] {
        let mut source = String::from("#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n");
        for (index, (name, types)) in declared(standard).iter().enumerate() {
            let arguments: Vec<_> = (0..types.len()).map(|at| format!("a{at}")).collect();
            let parameters: Vec<_> =
                types.iter().zip(&arguments).map(|(ty, a)| format!("{ty} {a}")).collect();
            writeln!(
                source,
                "void f{index}({}) {{ {name}({}); }}",
                parameters.join(","),
                arguments.join(",")
            )
            .unwrap();
        }
        let needed = symbols(bitcode(&source, &format!("{standard} -w")), "--undefined-only");
        assert!(needed.len() > 10_000, "{}", needed.len());
        let is_defined = |symbol: &&String| {
            let ours: Vec<_> = parts.iter().filter(|(part, _)| part.defines(name_of(symbol))).collect();
            let reaches_libclc =
                ours.is_empty() || ours.iter().any(|(part, _)| part.role == ockl::Role::OverLibclc);
            ours.iter().any(|(_, own)| own.contains(*symbol)) || reaches_libclc && libclc.contains(*symbol)
        };
        let missing: Vec<_> = needed.iter().filter(|symbol| !is_defined(symbol)).collect();
        assert!(missing.is_empty(), "{standard}: {missing:?}");
    }
}

#[test]
fn asynchronous_copies_are_whole_in_a_short_group() {
    let source = "kernel void k(global int3 *p) {
        local int3 tile[50];
        p += 100 * get_group_id(0);
        event_t event = async_work_group_strided_copy(tile, p, 50, 2, 0);
        wait_group_events(1, &event);
        event = async_work_group_copy(p, tile, 50, 0);
        wait_group_events(1, &event);
    }";
    let data: Vec<[i32; 4]> = (0..200).map(|at| [at, -at, 2 * at, 7]).collect();
    let copied = |at: usize| data[if at % 100 < 50 { at + at % 100 } else { at }];
    let expected: Vec<_> = (0..200).map(copied).collect();
    assert_eq!(run(&build(source, "-cl-std=CL3.0"), Grid::from(64 + 7).group([64]), &data), expected);
    assert_eq!(run(&build(source, ""), Grid::from(128).group([64]), &data), expected);
}

#[test]
fn stores_of_halves_round_as_they_are_told() {
    let source = "kernel void k(global float *p) {
        size_t id = get_global_id(0);
        T x = p[3 * id];
        global half *out = (global half *)(p + 3 * id + 1);
        ulong own[2];
        vstore_half(x, 0, out);
        vstore_half_rtz(x, 1, out);
        vstore_half3_rtp((T3)(0, 0, x), 1, (private half *)own);
        vstorea_half3_rtn((T3)(0, 0, x), 0, (private half *)own);
        vstore_half(vload_half(5, (private half *)own), 2, out);
        vstore_half(vload_half(2, (private half *)own), 3, out);
    }";
    // To nearest, to zero, upwards and downwards.
    let cases: [(f32, [u16; 4]); 9] = [
        (1e-30, [0, 0, 1, 0]),
        (-1e-30, [0x8000, 0x8000, 0x8000, 0x8001]),
        (-0.0, [0x8000; 4]),
        (1.0, [0x3c00; 4]),
        (1.0001, [0x3c00, 0x3c00, 0x3c01, 0x3c00]),
        (-0.9999, [0xbc00, 0xbbff, 0xbbff, 0xbc00]),
        (65505.0, [0x7bff, 0x7bff, 0x7c00, 0x7bff]),
        (-1e30, [0xfc00, 0xfbff, 0xfbff, 0xfc00]),
        (f32::INFINITY, [0x7c00; 4]),
    ];
    let row = |x: f32, [a, b, c, d]: [u16; 4]| [x.to_bits() as u16, (x.to_bits() >> 16) as u16, a, b, c, d];
    for options in ["-DT=float -DT3=float3", "-DT=double -DT3=double3 -cl-std=CL3.0"] {
        let rows = run(&build(source, options), cases.len(), &cases.map(|(x, _)| row(x, [7; 4])));
        assert_eq!(rows, cases.map(|(x, halves)| row(x, halves)), "{options}");
    }
}

#[test]
fn old_atomics_count_every_work_item() {
    let source = "kernel void k(global T *p) {
        T id = get_global_id(0), seen = 0, was;
        local T sum;
        if (get_local_id(0) == 0) sum = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        atom_add(&sum, id); atom_sub(p + 1, id); atom_inc(p + 2); atom_dec(p + 3);
        atom_min(p + 4, id - 5); atom_max(p + 5, id - 5); atom_and(p + 6, ~id); atom_or(p + 7, id);
        atom_xor(p + 8, id + 1); atom_xchg(p + 9, (T)9);
        while ((was = atom_cmpxchg(p + 10, seen, seen + 2)) != seen) seen = was;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (get_local_id(0) == 0) atom_add(p, sum);
    }";
    let start = [0, 0, 0, 0, 0, 0, 255, 0, 0, 0, 0];
    let expected = [8128, -8128, 128, -128, -5, 122, 128, 127, 128, 9, 256];
    let grid = Grid::from(128).group([64]);
    assert_eq!(run(&build(source, "-DT=int"), grid, &start), expected);
    assert_eq!(run(&build(source, "-DT=long"), grid, &start.map(i64::from)), expected.map(i64::from));
}

#[test]
fn new_atomics_count_every_work_item() {
    let source = "kernel void k(global atomic_int *p) {
        int id = get_global_id(0), seen = 0;
        local atomic_float last;
        local atomic_flag flag;
        if (id == 0) { atomic_init(&last, 1.5f); atomic_flag_clear(&flag); }
        work_group_barrier(CLK_LOCAL_MEM_FENCE);
        atomic_fetch_add(p, id);
        atomic_fetch_min_explicit(p + 1, id - 5, memory_order_acq_rel);
        atomic_fetch_or_explicit(p + 2, id, memory_order_relaxed, memory_scope_work_group);
        while (!atomic_compare_exchange_weak(p + 3, &seen, seen + 2)) {}
        if (!atomic_flag_test_and_set(&flag)) atomic_fetch_sub(p + 4, 1);
        if (atomic_exchange(&last, 2.5f) == 1.5f) atomic_store(p + 5, atomic_load(p + 5) + 3);
    }";
    for options in ["-cl-std=CL3.0", "-cl-std=CL2.0", "-cl-std=CL3.0 -cl-opt-disable"] {
        let grid = Grid::from(40).group([40]);
        assert_eq!(run(&build(source, options), grid, &[0; 6]), [780, -5, 63, 80, -1, 3], "{options}");
    }
}

#[test]
fn only_the_widest_scope_avoids_atomics_that_pcie_lacks() {
    let code = |scope| {
        let call = format!("atomic_fetch_or_explicit(p, 1, memory_order_relaxed, (memory_scope){scope})");
        testkit::disassemble(&build(
            &format!("kernel void k(global atomic_int *p) {{ {call}; }}"),
            "-cl-std=CL3.0",
        ))
    };
    assert!(code("__OPENCL_MEMORY_SCOPE_DEVICE").contains("global_atomic_or"));
    assert!(code("__OPENCL_MEMORY_SCOPE_ALL_SVM_DEVICES").contains("global_atomic_cmpswap"));
}

/// Each group reads the slots before they are written, so its caches hold stale zeros.
#[test]
fn fences_hand_data_to_the_last_group() {
    let source = "kernel void k(global int *p) {
        int group = get_group_id(0), lane = get_local_id(0);
        global int *slots = p + 64;
        local int arrived;
        int before = slots[lane];
        if (lane == group) { slots[lane] = before + lane; RELEASE; arrived = atomic_inc(p); }
        barrier(CLK_LOCAL_MEM_FENCE);
        if (arrived == 31) { ACQUIRE; atomic_add(p + 1, slots[lane]); }
    }";
    let fence = |order| {
        format!("atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE,memory_order_{order},memory_scope_device)")
    };
    let old = |name| format!("{name}(CLK_GLOBAL_MEM_FENCE)");
    for (release, acquire) in [
        (old("mem_fence"), old("mem_fence")),
        (old("write_mem_fence"), old("read_mem_fence")),
        (fence("release"), fence("acquire")),
    ] {
        let binary = build(source, &format!("-cl-std=CL3.0 -DRELEASE={release} -DACQUIRE={acquire}"));
        assert_eq!(run(&binary, Grid::from(1024).group([32]), &[0; 96])[..2], [32, 496], "{release}");
    }
}
