//! The device code that is committed, so that building needs only cargo, is what its sources build.

use std::fs;
use std::path::{Path, PathBuf};

use testkit::{DeviceCode, assert_current};

fn path(file: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(file)
}

fn source(file: &str) -> String {
    fs::read_to_string(path(file)).unwrap()
}

#[test]
fn the_built_in_kernels_are_current() {
    let built = DeviceCode::opencl(&source("cl-core/device/transfer.cl")).build("gfx11-generic");
    assert_current(path("cl-core/device/transfer.hsaco"), &built);
}

#[test]
fn the_trap_handler_is_current() {
    let built = DeviceCode::assembly(&source("hsa-queue/device/trap_gfx11.s")).flag("-c").build("gfx1100");
    assert_current(path("hsa-queue/device/trap_gfx11.bin"), &testkit::text_section(&built));
}

#[test]
fn the_examples_kernels_are_current() {
    for (name, code) in [
        ("saxpy", DeviceCode::opencl(&source("examples/kernels/saxpy.cl"))),
        ("reduce", DeviceCode::opencl(&source("examples/kernels/reduce.cl"))),
        ("squares", DeviceCode::c(&source("examples/kernels/squares.c"))),
    ] {
        let built = code.build_bundle(&["gfx1100", "gfx11-generic"]);
        assert_current(path(&format!("examples/kernels/{name}.hsaco")), &built);
    }
}
