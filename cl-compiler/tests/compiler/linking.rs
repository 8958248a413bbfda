//! Separate compiling and linking.

use cl_core::{BinaryKind, Compiler};
use codeobj::CodeObject;

use crate::rig::{CLANG, expect, failure, result, storing, target};

fn compile(source: &str, options: &str) -> Vec<u8> {
    expect(CLANG.compile(target(), source.as_bytes(), &[], options))
}

#[test]
fn objects_and_libraries_link_into_one_program() {
    let main = format!("int twice(int); extern constant int seven; {}", storing("twice(seven) + own()"));
    let main = compile(&format!("static int own(void) {{ return 100; }} {main}"), "-cl-kernel-arg-info");
    let twice =
        "static int own(void) { return 2; } int twice(int x) { return mul24(x, own()) + get_global_id(0); }";
    let (twice, seven) =
        (compile(twice, "-cl-opt-disable"), compile("constant int seven = 7;", "-cl-std=CL3.0"));
    let other = compile("kernel void other(void) {}", "");
    let inner = expect(CLANG.link(target(), &[&twice, &other], "-create-library -enable-link-options"));
    let library = expect(CLANG.link(target(), &[&inner, &seven], "-create-library"));
    let program = expect(CLANG.link(target(), &[&library, &main], "-cl-no-signed-zeroes"));

    let kinds = [&main, &library, &program].map(|bytes| BinaryKind::of(bytes, target()).unwrap());
    assert_eq!(kinds, [BinaryKind::Object, BinaryKind::Library, BinaryKind::Executable]);
    assert_eq!(result(&program), 114);
    let contents = CodeObject::parse(&program).unwrap().shared_contents();
    assert_eq!(contents.kernel("k").unwrap().arguments[0].name.as_deref(), Some("p"));
    assert!(contents.kernel("other").is_some());
}

#[test]
fn a_kernel_calls_a_kernel_of_another_object() {
    let callee = compile("kernel void callee(global int *p) { *p = 5; }", "");
    let caller = compile("kernel void callee(global int *); kernel void k(global int *p) { callee(p); }", "");
    assert_eq!(result(&expect(CLANG.link(target(), &[&caller, &callee], ""))), 5);
}

#[test]
fn a_link_that_cannot_work_says_why() {
    let main = compile(&format!("int f(void); {}", storing("f()")), "");
    let f = compile("int f(void) { return 1; }", "");
    let executable = expect(CLANG.link(target(), &[&main, &f], ""));
    let cases: [(&[&[u8]], &str); 5] = [
        (&[&main], "undefined"),
        (&[&main, &f, &f], "multiply defined"),
        (&[&main, &f[..f.len() - 1]], "input 1: the compiled object or library is damaged"),
        (&[&executable], "not a compiled object"),
        (&[], "nothing to link"),
    ];
    for (inputs, expected) in cases {
        let log = failure(CLANG.link(target(), inputs, ""));
        assert!(log.contains(expected), "{log}");
    }
}

#[test]
fn embedded_headers_go_by_any_name_and_come_before_files() {
    let work = tempfile::tempdir().unwrap();
    std::fs::write(work.path().join("a.h"), "#error the embedded one comes first").unwrap();
    let absolute = format!("{}/not written.h", work.path().display());
    let source = format!(
        "#include <a.h>\n#include \"deep/b.h\"\n#include \"../up.h\"\n#include \"{absolute}\"\n{}",
        storing("A + B + C + D + E")
    );
    for a in [1, 2] {
        let first = format!("#define A {a}");
        let headers: [(&str, &[u8]); 6] = [
            ("a.h", first.as_bytes()),
            ("a.h", b"#error the first of a name counts"),
            ("deep/b.h", b"#include \"c.h\"\n#define B 10"),
            ("deep/c.h", b"#define C 100"),
            ("../up.h", b"#define D 1000"),
            (&absolute, b"#define E 10000"),
        ];
        let options = format!("-I {}", work.path().display());
        let object = expect(CLANG.compile(target(), source.as_bytes(), &headers, &options));
        assert_eq!(result(&expect(CLANG.link(target(), &[&object], ""))), 11_110 + a);
    }
    assert!(!std::path::Path::new(&absolute).exists());
    let log = failure(CLANG.compile(target(), b"#include \"bad.h\"", &[("bad.h", b"\n\noops")], ""));
    assert!(log.contains("bad.h:3:1: error"), "{log}");
}
