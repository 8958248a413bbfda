//! Build options.

use cl_compiler::{CompileOptions, LinkOptions};

use super::{Parser, allocation};

pub const OPTIONS: Parser = Parser {
    samples: || {
        let samples = [
            r#"-DA -D B=20 "-DC=1 + 2" -D 'F(x)=#x' -UGONE -DS=\"é\" -I dir -I/usr/a\ b -cl-std=CL3.0"#,
            "-w -Werror -g -cl-opt-disable -cl-mad-enable -mwavefrontsize64\r\n-cl-fast-relaxed-math",
            "-create-library -enable-link-options -cl-finite-math-only",
        ];
        samples.map(Vec::from).into()
    },
    check: |bytes| {
        let text = String::from_utf8_lossy(bytes);
        let parse = || (CompileOptions::parse(&text), LinkOptions::parse(&text));
        let (compiling, linking) = allocation::within(4096 + 128 * text.len(), parse);
        for argument in compiling.iter().flat_map(|options| &options.arguments) {
            assert!(is_harmless(argument), "clang would get {argument:?}");
        }
        compiling.is_ok() || linking.is_ok()
    },
};

/// Whether it is a whole option, which makes clang load or write no file.
fn is_harmless(argument: &str) -> bool {
    let is_plain =
        |value: &str| !value.is_empty() && !value.starts_with(['@', '=', '-']) && !value.contains('\0');
    match argument.split_at_checked(2) {
        Some(("-D" | "-U" | "-I", value)) => is_plain(value),
        Some(("-g" | "-w", "") | ("-O", "0" | "3") | ("-m", "wavefrontsize64")) => true,
        _ => ["-cl-", "-Werror", "-Wno-error="].iter().any(|start| argument.starts_with(start)),
    }
}
