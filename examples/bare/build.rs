//! Links a static program with no C runtime.

fn main() {
    for argument in ["-nostartfiles", "-nostdlib", "-static", "-no-pie"] {
        println!("cargo::rustc-link-arg-bins={argument}");
    }
    println!("cargo::rustc-link-arg-bins={}/discard.ld", env!("CARGO_MANIFEST_DIR"));
}
