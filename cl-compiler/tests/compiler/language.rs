//! What source sees, and how its mistakes are reported.

use cl_compiler::{Clang, Settings};
use cl_core::{BuildError, Compiler, Grid};

use crate::rig::{CLANG, build, expect, failure, result, run, storing, target};

#[test]
fn each_version_of_the_language_says_which_it_is() {
    let source = storing("__OPENCL_VERSION__ * 1000 + __OPENCL_C_VERSION__ + __ENDIAN_LITTLE__ - 1");
    assert_eq!(result(&build(&source, "")), 300_120);
    for (name, version) in [("1.0", 100), ("1.1", 110), ("1.2", 120), ("2.0", 200), ("3.0", 300)] {
        assert_eq!(result(&build(&source, &format!("-cl-std=CL{name}"))), 300_000 + version);
    }
}

#[test]
fn the_macros_are_exactly_the_extensions_and_features_on_offer() {
    let chip = crate::rig::target().chip;
    let capabilities = ockl::extensions(chip).chain(ockl::features(chip)).map(|offer| offer.name);
    let offered: Vec<_> = capabilities.chain(["__IMAGE_SUPPORT__"]).collect();
    let header = std::fs::read_to_string(crate::builtins::OPENCL_C_H).unwrap();
    let mut names: Vec<_> = header.split(|c: char| !c.is_alphanumeric() && c != '_').collect();
    let families = ["cl_khr_", "cl_amd_", "cl_ext_", "cl_intel_", "__opencl_c_"];
    names.retain(|name| families.iter().any(|start| name.starts_with(start)));
    names.retain(|&name| name != "__opencl_c_named_address_space_builtins");
    names.extend(&offered);
    let check = |name| {
        format!("#if defined({name}) != {}\n#error {name}\n#endif\n", u8::from(offered.contains(&name)))
    };
    build(&names.into_iter().map(check).collect::<String>(), "-cl-std=CL3.0");
}

#[test]
fn source_builds_the_same_however_it_was_saved() {
    let plain = "// note\n#define V \\\n 7\nkernel void k(global int *p) {\n *p = V + __LINE__;\n}\n";
    let expected = build(plain, "");
    assert_eq!(result(&expected), 12);
    for saved in [
        plain.replace('\n', "\r\n").into_bytes(),
        format!("\u{feff}{plain}").into_bytes(),
        plain.replace("note", "größer, 核").into_bytes(),
        [b"// Latin-1 \xe4\xf6", plain.as_bytes()].concat(),
        plain.trim_end().into(),
        format!("{plain}\0").into_bytes(),
    ] {
        assert!(expect(CLANG.build(target(), &saved, "")) == expected, "{}", saved.escape_ascii());
    }
}

#[test]
fn errors_have_the_users_line_numbers_and_names() {
    let log = failure(CLANG.build(target(), b"kernel void k() {\r\n\r\n  oops;\r\n}", ""));
    assert!(
        log.contains(":3:3: error: use of undeclared identifier 'oops'") && log.contains("|   oops;"),
        "{log}"
    );
    let log =
        failure(CLANG.build(target(), format!("int absent(void); {}", storing("absent()")).as_bytes(), ""));
    assert!(log.contains("undefined") && log.contains("absent") && !log.contains("/barecl-"), "{log}");
}

#[test]
fn a_pointer_of_another_type_is_only_a_warning() {
    let source = b"kernel void k(global int *p) { global int2 *pair = p; *pair = (int2)(1, 2); }";
    let built = CLANG.build(target(), source, "").unwrap();
    assert!(
        built.log.contains("warning: incompatible pointer types") && run(&built.binary, 1, &[0, 0]) == [1, 2]
    );
    assert!(failure(CLANG.build(target(), source, "-Werror")).contains("error: incompatible pointer types"));
}

#[test]
fn a_built_in_is_ours_however_its_name_is_spelled() {
    // libclc's get_global_id adds the count of groups, and `clz` brings libclc in.
    for (definition, options) in [
        ("#define ID get_glo\\ \r\nbal_id\n#define ADD atomic_fetch_\\\nadd", ""),
        ("#define ID get_global ## _id\n#define ADD atomic_fetch ## _add", ""),
        ("", "-DID=get_global_id -DADD=atomic_fetch_add"),
    ] {
        let source = format!(
            "{definition}\nkernel void k(global atomic_ulong *p) {{ ADD(p + ID(0), (long)clz((uint)ID(0))); }}"
        );
        assert_eq!(run(&build(&source, &format!("-cl-std=CL3.0 {options}")), 2, &[0u64; 4]), [32, 31, 0, 0]);
    }
}

#[test]
fn a_kernel_can_ask_for_a_group_of_1024() {
    let source = "__attribute__((reqd_work_group_size(1024, 1, 1)))
        kernel void k(global int *p) { atomic_max(p, (int)get_local_id(0)); }";
    assert_eq!(run(&build(source, ""), Grid::from(1024), &[0]), [1023]);
}

#[test]
fn masks_survive_a_wide_multiply_and_add() {
    let source = "kernel void k(global ulong *p) {
        p += get_global_id(0);
        p[0] = (p[0] & 0xffffff) * (p[1] & 0xffffff) + p[2];
    }";
    assert_eq!(run(&build(source, ""), 1, &[0xff00_0003_u64, 0xff00_0005, 1])[0], 16);
}

#[test]
fn a_product_keeps_the_sign_of_zero_as_a_half() {
    let source = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable
    kernel void k(global float4 *p) {
        float4 a = p[get_global_id(0)], b = p[1];
        vstore_half(a.x * b.x, 0, (global half *)p);
        ((global half *)p)[1] = a.y * b.y;
        ((global half2 *)p)[1] = convert_half2(a.zw * b.zw);
    }";
    let data = [-1.0f32, 0.0, -0.0, -3.0, 0.0, -2.0, 5.0, 0.5].map(f32::to_bits);
    let object = expect(CLANG.compile(target(), source.as_bytes(), &[], ""));
    for binary in [build(source, ""), build(source, "-g"), expect(CLANG.link(target(), &[&object], ""))] {
        assert_eq!(run(&binary, 1, &data)[..2], [0x8000_8000, 0xbe00_8000]);
    }
}

#[test]
fn paths_that_meet_keep_their_own_values() {
    let source = "#warning kept
    kernel void k(global int4 *p) {
        global int4 *row = p + get_global_id(0);
        int4 v = *row;
        int result;
        if (v.x == 0) { row->w = 1; result = v.y; }
        else if (v.x == 1) { row->z = 2; result = v.y * 3; }
        else if (v.x == 5) { row->y = 3; result = v.w; }
        else { p[4].x = 4; result = v.z; }
        row->x = result;
    }";
    let rows = [0, 1, 5, 2, 0].map(|path| [path, 10, 20, 40]);
    let object = expect(CLANG.compile(target(), source.as_bytes(), &[], ""));
    let built = CLANG.build(target(), source.as_bytes(), "").unwrap();
    assert!(built.log.contains("kept") && built.log.ends_with("1 warning generated.\n"), "{}", built.log);
    for binary in [built.binary, build(source, "-g"), expect(CLANG.link(target(), &[&object], ""))] {
        let results: Vec<_> = run(&binary, 4, &rows).iter().map(|row| row[0]).collect();
        assert_eq!(results, [10, 30, 40, 20, 4]);
    }
}

#[test]
fn a_queue_can_be_compared_with_the_null_queue() {
    let source = "int is_null(queue_t q) { return q == CLK_NULL_QUEUE; }\n";
    assert_eq!(
        result(&build(&(source.to_owned() + &storing("is_null(CLK_NULL_QUEUE)")), "-cl-std=CL3.0")),
        1
    );
}

#[test]
fn every_generation_builds() {
    let source = b"kernel void k(global half *h, global int *p) { *p = atomic_inc(p) + printf(\"%f\", sin(vload_half(0, h))); }";
    for target in ["gfx900", "gfx90a:xnack+", "gfx942", "gfx1010", "gfx1030", "gfx11-generic", "gfx1201"] {
        let built = CLANG.build_for(target, source, "").unwrap();
        let object = codeobj::CodeObject::parse(&built.binary).unwrap();
        assert_eq!((object.target().to_string(), object.contents().kernels().len()), (target.into(), 1));
        assert_eq!(built.log, "");
    }
}

#[test]
fn a_missing_tool_is_named_with_what_to_install() {
    let installed = || Settings { cache_directory: None, ..Settings::from_environment() };
    assert!(Clang::new(installed()).is_available());
    for (settings, expected) in [
        (Settings::default(), "clang 22 was not found"),
        (Settings { lld: Some("/absent/lld".into()), ..installed() }, "BARECL_LLD"),
        (Settings { libclc: Some("/absent/clc".into()), ..installed() }, "/absent/clc"),
    ] {
        let clang = Clang::new(settings);
        assert!(!clang.is_available());
        let Err(BuildError::NoCompiler(text)) = clang.build(target(), b"", "") else { panic!("{expected}") };
        assert!(text.contains(expected) && text.contains("apt install clang-22 lld-22 libclc-22"), "{text}");
    }
}
