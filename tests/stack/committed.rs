//! The device code that is committed, so that building needs only cargo, is what its sources build.

use std::fs;
use std::path::{Path, PathBuf};

use testkit::{DeviceCode, TARGETS, assert_current};

fn path(file: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(file)
}

fn source(file: &str) -> String {
    fs::read_to_string(path(file)).unwrap()
}

#[test]
fn the_built_in_kernels_are_current() {
    let built = DeviceCode::opencl(&source("cl-core/device/transfer.cl")).build_bundle(&TARGETS);
    let deflated = miniz_oxide::deflate::compress_to_vec(&built, 9);
    assert_current(path("cl-core/device/transfer.hsaco.deflate"), &deflated);
}

#[test]
fn the_trap_handlers_are_current() {
    for chip in ["gfx900", "gfx942", "gfx1010", "gfx1030", "gfx1100", "gfx1200"] {
        let built = DeviceCode::assembly(&source("hsa-queue/device/trap.s")).flag("-c").build(chip);
        assert_current(path(&format!("hsa-queue/device/trap_{chip}.bin")), &testkit::text_section(&built));
    }
}

#[test]
fn the_examples_kernels_are_current() {
    for (name, code) in [
        ("saxpy", DeviceCode::opencl(&source("examples/kernels/saxpy.cl"))),
        ("reduce", DeviceCode::opencl(&source("examples/kernels/reduce.cl"))),
        ("squares", DeviceCode::c(&source("examples/kernels/squares.c"))),
    ] {
        let built = code.flag("-Wl,--strip-all").build_bundle(&TARGETS);
        assert_current(path(&format!("examples/kernels/{name}.hsaco")), &built);
    }
}
