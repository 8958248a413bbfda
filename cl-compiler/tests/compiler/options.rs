//! Build options.

use std::assert_matches;
use std::fs;

use cl_core::{BuildError, Compiler};
use codeobj::{CodeObject, Kernel};

use crate::rig::{CLANG, build, failure, result, run, storing, target};

fn facts(source: &str, options: &str) -> Kernel {
    CodeObject::parse(&build(source, options)).unwrap().contents().kernels()[0].clone()
}

#[test]
fn macros_are_defined_in_every_spelling_and_never_expanded_by_a_shell() {
    let options =
        "-DA -D B=20 \"-DC=100 + 200\"\t-D 'F(x)=(x * 1000)'\r\n-DGONE -UGONE -DS=\\\"$HOME;`id`\\\"";
    let source = format!("#ifndef GONE\n{}\n#endif", storing("A + B + C + F(4) + sizeof(S) * 10000"));
    assert_eq!(result(&build(&source, options)), 114_321);
}

#[test]
fn include_paths_can_hold_spaces_and_are_searched_in_order() {
    let work = tempfile::tempdir().unwrap();
    for (directory, value) in [("first one", 1), ("sécond", 2)] {
        fs::create_dir(work.path().join(directory)).unwrap();
        fs::write(work.path().join(directory).join("v.h"), format!("#define V {value}")).unwrap();
    }
    let (source, root) = (format!("#include <v.h>\n{}", storing("V")), work.path().display());
    assert_eq!(result(&build(&source, &format!("-I \"{root}/first one\" -I{root}/sécond"))), 1);
    assert_eq!(result(&build(&source, &format!("-I{root}/sécond -I{root}/first\\ one"))), 2);
}

#[test]
fn anything_else_is_an_invalid_option() {
    for options in [
        "-fplugin=x.so",
        "-Xclang -load",
        "-o out",
        "-MF out",
        "@file",
        "-D @file",
        "file.cl",
        "-D",
        "-I",
        "-cl-std=CL4.0",
        "-cl-std=clc++",
        "-DA='open",
        "-DA=\0",
        "-create-library",
        "-w # -invalid",
    ] {
        let outcome = CLANG.build(target(), b"", options);
        assert_matches!(outcome, Err(BuildError::InvalidOptions(_)), "{options}");
    }
    for options in ["-DA", "-enable-link-options", "-cl-opt-disable"] {
        assert_matches!(CLANG.link(target(), &[], options), Err(BuildError::InvalidOptions(_)), "{options}");
    }
}

#[test]
fn every_standard_option_builds_a_working_kernel() {
    let options = "-cl-single-precision-constant -cl-denorms-are-zero -cl-fp32-correctly-rounded-divide-sqrt
        -cl-opt-disable -cl-strict-aliasing -cl-uniform-work-group-size -cl-no-subgroup-ifp -cl-mad-enable
        -cl-no-signed-zeros -cl-unsafe-math-optimizations -cl-finite-math-only -cl-fast-relaxed-math
        -w -Werror -cl-kernel-arg-info -g";
    let source =
        "kernel void k(global float *p) { p += get_global_id(0); *p = rint(sqrt(*p) + cos(*p * 0)); }";
    for option in options.split_whitespace().chain([options]) {
        let built = CLANG.build(target(), source.as_bytes(), option).unwrap();
        assert_eq!(built.log, "", "{option}");
        assert_eq!(run(&built.binary, 2, &[4.0f32, 81.0]), [3.0, 10.0], "{option}");
    }
}

#[test]
fn options_have_their_effects() {
    let source = storing("sizeof(1.0)");
    assert_eq!(result(&build(&source, "")), 8);
    assert_eq!(result(&build(&source, "-cl-single-precision-constant")), 4);
    assert_eq!(result(&build(&storing("__FAST_RELAXED_MATH__"), "-cl-fast-relaxed-math")), 1);

    assert_eq!(facts(&source, "").arguments[0].name, None);
    assert_eq!(facts(&source, "-cl-kernel-arg-info").arguments[0].name.as_deref(), Some("p"));

    assert!(facts(&source, "").uniform_work_group_size);
    assert!(!facts(&source, "-cl-std=CL3.0").uniform_work_group_size);
    assert!(facts(&source, "-cl-std=CL3.0 -cl-uniform-work-group-size").uniform_work_group_size);

    assert_eq!(facts(&source, "").private_segment_size, 0);
    assert_ne!(facts(&source, "-cl-opt-disable").private_segment_size, 0);
}

#[test]
fn warnings_are_logged_silenced_or_fatal() {
    let build = |options| CLANG.build(target(), b"\n#warning mind this\n", options);
    // The second time is from the cache.
    for _ in 0..2 {
        assert!(build("").unwrap().log.contains(":2:2: warning: mind this"));
    }
    assert_eq!(build("-w").unwrap().log, "");
    assert!(failure(build("-Werror")).contains("error: mind this"));
}
