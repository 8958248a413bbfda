//! `barecl run`, with NumPy as the judge of its files.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::json;
use tempfile::TempDir;
use testkit::DeviceCode;

use crate::{Ran, barecl, finish};

const KERNELS: &str = "
    #pragma OPENCL EXTENSION cl_khr_fp16 : enable
    kernel void saxpy(float a, global const float *x, global float *y) { y[get_global_id(0)] += a * x[get_global_id(0)]; }
    kernel void kinds(global half2 *h, int3 v, local ulong *l, global ulong *out, global int *none) {
        l[get_local_linear_id()] = v.x * v.z * get_global_linear_id();
        barrier(CLK_LOCAL_MEM_FENCE);
        out[get_global_linear_id()] = l[3 - get_local_linear_id()] + !none;
        if (!get_global_linear_id()) *h /= (half2)(4, 0);
    }
    kernel void wild(global int *p) { p[1L << 40] = 1; }";

fn workplace() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("k.cl"), KERNELS).unwrap();
    folder
}

fn run(folder: &TempDir, line: &str) -> Ran {
    finish(barecl(folder, "gfx1100", "run --options=-cl-std=CL3.0").args(line.split(' ')))
}

fn numpy(folder: &Path, program: &str) {
    testkit::run(
        Command::new("/usr/bin/python3")
            .args(["-c", &format!("from numpy import *\n{program}")])
            .current_dir(folder),
    );
}

#[test]
fn values_lists_and_local_memory_come_from_the_command_line() {
    let folder = workplace();
    let ran = run(&folder, "k.cl saxpy -2.5 range:1000 zeros:1000 --repeat 3");
    ran.assert_says(
        0,
        &[
            "y: float[1000] = 0, -2.5, -5, -7.5, -10, -12.5, -15, -17.5, ...\n",
            "median of 3",
            "on software gfx1100",
        ],
    );
    assert!(!ran.stdout.contains("x:"), "{ran:?}");

    let report =
        run(&folder, "k.cl kinds 1,2 int:-2,0,-5 4 zeros:4 null --grid 2,2 --group 2,2 --print out --json")
            .json();
    assert_eq!(report["buffers"][0]["values"], json!([0.25, "inf"]));
    assert_eq!(report["buffers"][1]["values"], json!([31, 21, 11, 1]));
}

#[test]
fn numpys_files_are_read_however_they_were_saved_and_results_keep_their_shape() {
    let folder = workplace();
    let x = "arange(24, dtype='>f4').reshape(2, 3, 4).T";
    numpy(
        folder.path(),
        &format!(
            "save('x', {x}); save('y', ones((4, 3, 2), 'f4')); save('wide', ones(24)); ones(24, 'f4').tofile('raw')"
        ),
    );
    run(&folder, "k.cl saxpy 2 @x.npy @y.npy --save y=y.npy --repeat 2").assert_says(0, &[]);
    run(&folder, "k.cl saxpy 3 @x.npy @raw --save 2=out.bin").assert_says(0, &[]);
    numpy(
        folder.path(),
        &format!(
            "assert array_equal(load('y.npy'), 2 * {x} + 1) and array_equal(fromfile('out.bin', 'f4'), 3 * {x}.ravel() + 1)"
        ),
    );

    run(&folder, "k.cl saxpy 2 @wide.npy @y.npy").assert_says(
        1,
        &["argument 1 (global const float* x): wide.npy: it holds '<f8', and the kernel takes float"],
    );
    let whole = fs::read(folder.path().join("y.npy")).unwrap();
    for len in [0, 20, 128, whole.len() - 1] {
        fs::write(folder.path().join("cut.npy"), &whole[..len]).unwrap();
        run(&folder, "k.cl saxpy 2 @cut.npy zeros:24").assert_says(1, &["cut.npy: "]);
    }
}

#[test]
fn a_code_object_runs_on_a_machine_with_no_gpu() {
    let folder = workplace();
    let hip = DeviceCode::hip(
        r#"extern "C" __attribute__((global)) void scale(short *p, int by) { p[__builtin_amdgcn_workitem_id_x()] *= by; }"#,
    );
    fs::write(folder.path().join("hip.hsaco"), hip.build("gfx1100")).unwrap();
    run(&folder, "hip.hsaco scale 1,2 3").assert_says(1, &["say its type"]);
    let ran = finish(
        barecl(&folder, "", "sim --gpu none --")
            .arg(crate::BARECL)
            .args("run hip.hsaco scale short:1,2 int:3".split(' ')),
    );
    ran.assert_says(0, &["This machine has no AMD GPU", "0: short[2] = 3, 6\n"]);
}

#[test]
fn mistakes_are_named_and_spare_the_output() {
    let folder = workplace();
    fs::write(folder.path().join("old"), "kept").unwrap();
    fs::write(folder.path().join("odd"), "12345").unwrap();
    for (line, expected) in [
        (
            "k.cl saxpy 1 2",
            "saxpy(float a, global const float* x, global float* y) takes 3 arguments, and 2 were given",
        ),
        ("k.cl absent", r#"no kernel "absent"; it has "saxpy""#),
        ("absent.cl k", "cannot read absent.cl"),
        ("old k", "old: "),
        ("k.cl saxpy one 1 1", r#""one" is no float"#),
        ("k.cl saxpy 1,2 1 1", "argument 0 has 4 bytes, and 8 were given"),
        ("k.cl saxpy 1 @odd 1", "no multiple of a float's 4 bytes"),
        ("k.cl saxpy 1 zeros:99999999999999999 1", "no memory"),
        ("k.cl saxpy 1 1 1 --save a=old", r#""a" is not the name or the number of a buffer"#),
        ("k.cl saxpy 1 1 1 --grid 1,1,1,1", "at most three"),
        ("k.cl saxpy 1 1 1 --group 1,1", "--group needs 1 sizes"),
        ("k.cl wild 1 --save p=old", r#"in flight: "wild""#),
    ] {
        run(&folder, line).assert_says(1, &[expected]);
    }
    assert_eq!(fs::read(folder.path().join("old")).unwrap(), b"kept");
}
