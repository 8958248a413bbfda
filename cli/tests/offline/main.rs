//! `barecl build`, `barecl ockl` and `barecl inspect`.

use std::fs;
use std::path::Path;
use std::process::Command;

use testkit::DeviceCode;

/// Whether it succeeded, and all that it printed.
fn barecl(directory: &Path, arguments: &[&str]) -> (bool, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_barecl"));
    command.args(arguments).current_dir(directory);
    let output =
        command.env("BARECL_CACHE", Path::new(env!("CARGO_TARGET_TMPDIR")).join("programs")).output();
    let output = output.unwrap();
    (output.status.success(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[test]
fn a_bundle_is_built_that_clangs_bundler_and_inspect_both_read() {
    let work = tempfile::tempdir().unwrap();
    let (work, sources) = (work.path(), work.path().join("my sources"));
    fs::create_dir(&sources).unwrap();
    fs::write(work.join("size.h"), "#error the header beside the source comes first").unwrap();
    fs::write(sources.join("size.h"), "#define SIZE 64").unwrap();
    let source = "\u{feff}#include \"size.h\"
        __attribute__((reqd_work_group_size(SIZE, 1, 1))) kernel void put(global const T *in, global T *out) {
            *out = *in;
        }";
    fs::write(sources.join("k.cl"), source).unwrap();
    let build = ["build", "my sources/k.cl", "--target", "gfx90a:xnack+,gfx11-generic", "-o", "out"];
    let options = ["--options", "-DT=float -cl-kernel-arg-info"];
    assert_eq!(barecl(work, &[&build[..], &options].concat()), (true, String::new()));

    let mut bundler = Command::new("clang-offload-bundler-22");
    let listed = testkit::run(bundler.args(["--list", "--type=o", "--input=out"]).current_dir(work));
    assert!(listed.contains("amdhsa--gfx90a:xnack+") && listed.contains("amdhsa--gfx11-generic"), "{listed}");
    let (succeeded, text) = barecl(work, &["inspect", "out"]);
    assert!(succeeded, "{text}");
    for expected in
        ["gfx90a:xnack+: code object", "gfx11-generic:", "global const float* in", "exactly 64 x 1 x 1"]
    {
        assert!(text.contains(expected), "{expected:?} is not in {text}");
    }
}

#[test]
fn clang_builds_c_with_the_files_that_ockl_writes() {
    let work = tempfile::tempdir().unwrap();
    let arguments = ["ockl", "--target", "gfx1100", "-o", "library"];
    assert_eq!(barecl(work.path(), &arguments), (true, String::new()));
    let library = work.path().join("library").display().to_string();
    let source = "#include <ockl.h>
        __attribute__((amdgpu_kernel)) void k(int *p) { *p = __ockl_wfred_add_i32(p[__ockl_get_global_id(0)]); }";
    let flags =
        ["-I", &library, "-Xclang", "-mlink-builtin-bitcode", "-Xclang", &format!("{library}/ockl.bc")];
    assert!(testkit::disassemble(&DeviceCode::c(source).flags(flags).build("gfx1100")).contains("_dpp"));
}

#[test]
fn mistakes_are_named_and_write_nothing() {
    let work = tempfile::tempdir().unwrap();
    fs::write(work.path().join("k.cl"), "kernel void k() {\n  oops;\n}").unwrap();
    for (arguments, expected) in [
        ("build k.cl --target gfx1100 -o out", "k.cl:2:3: error: use of undeclared identifier 'oops'"),
        ("build k.cl --target gfx9999 -o out", "the known targets are"),
        ("build k.cl --target gfx1100:xnack+ -o out", "invalid target ID"),
        ("build k.cl --target gfx1100 -o out --options -fplugin=x", "invalid build options"),
        ("build absent.cl --target gfx1100 -o out", "cannot read absent.cl"),
        ("inspect k.cl", "k.cl: "),
    ] {
        let (succeeded, text) = barecl(work.path(), &arguments.split(' ').collect::<Vec<_>>());
        assert!(!succeeded && text.contains(expected) && !text.contains("<stdin>"), "{arguments}: {text}");
        assert!(!work.path().join("out").exists());
    }
}

#[test]
fn occupancy_is_what_llvm_works_out() {
    let kernel = |last| {
        format!(
            "__attribute__((amdgpu_kernel, amdgpu_flat_work_group_size(256, 256))) void k{last}() {{ asm(\"\" ::: \"v{last}\"); }}\n"
        )
    };
    let group = |(items, bytes, scalar)| {
        format!(
            "__attribute__((amdgpu_kernel, amdgpu_flat_work_group_size({items}, {items}))) void g{items}_{bytes}_{scalar}(int i) {{
                static volatile char __attribute__((address_space(3), loader_uninitialized)) shared[{bytes}];
                shared[i] = 1;
                asm(\"\" ::: \"s{scalar}\");
            }}\n"
        )
    };
    let groups = [
        (64, 4096, 9),
        (256, 20480, 9),
        (256, 65536, 9),
        (128, 4, 9),
        (768, 4, 9),
        (256, 4, 83),
        (256, 4, 99),
    ];
    let code = DeviceCode::c(
        &([3, 27, 50, 70, 100, 130, 200, 255].map(kernel).concat() + &groups.map(group).concat()),
    );
    let numbers_after = |text: &str, label: &str| -> Vec<u32> {
        text.split(label)
            .skip(1)
            .map(|rest| rest.split_whitespace().next().unwrap().parse().unwrap())
            .collect()
    };
    for target in ["gfx906", "gfx90a", "gfx1010", "gfx1030", "gfx1100", "gfx1102", "gfx1201"] {
        let assembly = String::from_utf8(code.clone().flag("-S").build(target)).unwrap();
        let (_, text) =
            barecl(Path::new("."), &["inspect", testkit::file(&code.build(target)).to_str().unwrap()]);
        let expected = numbers_after(&assembly, "; Occupancy:");
        assert_eq!((expected.len(), numbers_after(&text, "  occupancy")), (15, expected), "{target}");
    }
}

#[test]
fn a_bundle_for_all_runs_on_every_chip() {
    let work = tempfile::tempdir().unwrap();
    let source = "kernel void k(global uint *out) { out[get_global_id(0)] = get_global_id(0) * 3; }";
    fs::write(work.path().join("k.cl"), source).unwrap();
    assert_eq!(
        barecl(work.path(), &["build", "k.cl", "--target", "all", "-o", "out"]),
        (true, String::new())
    );
    let bundle = fs::read(work.path().join("out")).unwrap();
    assert_eq!(codeobj::CodeObject::parse_all(&bundle).unwrap().len(), testkit::TARGETS.len());

    let chips: Vec<_> = gfx_chip::Chip::ALL.iter().map(|chip| chip.name).collect();
    let machine = Box::leak(Box::new(softgpu::Machine::new(chips.join(",").parse().unwrap())));
    let run = |device: barecl::Result<barecl::cl_core::Device>| {
        let (kernel, queue) = (device.clone()?.load(&bundle)?.kernel("k")?, device?.queue()?);
        let mut out = queue.zeroed::<u32>(3)?;
        // SAFETY: each work-item writes its own element.
        unsafe { queue.launch(&kernel, 3, (&mut out,)) }?;
        queue.download(&out)
    };
    let results: Vec<_> = barecl::Platform::open(machine).unwrap().devices().map(run).collect();
    assert_eq!((results, machine.violations()), (vec![Ok(vec![0, 3, 6]); chips.len()], vec![]));
}
