//! Each language builds, and the bytes say nothing of the machine that built them.

use std::process::Command;

use testkit::DeviceCode;

fn holds(bytes: &[u8], text: &str) -> bool {
    bytes.windows(text.len()).any(|window| window == text.as_bytes())
}

#[test]
fn code_objects_hold_no_path_and_no_compiler_revision() {
    let sources = [
        DeviceCode::opencl("kernel void k(global float *p) { p[get_global_id(0)] = sin(*p); barrier(3); }"),
        DeviceCode::hip(r#"extern "C" __global__ void k(int *p) { *p = 1; }"#),
        DeviceCode::c("#include <gpuintrin.h>\n__gpu_kernel void k(int *p) { *p = __gpu_thread_id(0); }"),
    ];
    for source in sources {
        let bundle = source.build_bundle(&["gfx90a:xnack+", "gfx11-generic"]);
        assert!(bundle.starts_with(b"__CLANG_OFFLOAD_BUNDLE__") && holds(&bundle, "k.kd"));
        for trace in ["clang version", "LLD", "testkit", "/usr", ".tmp"] {
            assert!(!holds(&bundle, trace), "{source:?} leaves {trace}");
        }
    }
}

#[test]
fn assembly_gives_its_machine_code() {
    let object = DeviceCode::assembly("s_endpgm").build("gfx1100");
    assert_eq!(testkit::text_section(&object), 0xbfb0_0000_u32.to_le_bytes());
}

#[test]
fn a_host_program_runs() {
    let program = testkit::host_program("#include <stdio.h>\nint main() { puts(WORD); }", &["-DWORD=\"hi\""]);
    assert_eq!(testkit::run(&mut Command::new(program)), "hi\n");
}
