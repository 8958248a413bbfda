//! `examples/bare` is small, needs nothing around it, and makes few system calls.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use crate::run::sim;

const RIGHT: &str = "4096 of 4096 results are right";

static BARE: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../examples/bare");
    let mut cargo = Command::new(env!("CARGO"));
    testkit::run(
        cargo.args(["build", "--locked", "--release", "--target-dir", "target"]).current_dir(&folder),
    );
    folder.join("target/release/bare")
});

#[test]
fn it_is_static_and_at_most_256_kib() {
    let size = fs::metadata(&*BARE).unwrap().len();
    assert!(size <= 256 << 10, "{size} bytes");
    let headers = testkit::run(Command::new("llvm-readelf-22").arg("--program-headers").arg(&*BARE));
    assert!(
        headers.contains("LOAD") && !headers.contains("INTERP") && !headers.contains("DYNAMIC"),
        "{headers}"
    );
}

#[test]
fn it_is_right_in_a_root_that_holds_nothing_else() {
    let root = tempfile::tempdir().unwrap();
    fs::copy(&*BARE, root.path().join("bare")).unwrap();
    for gpu in [
        "gfx1100",
        "gfx900+linux=6.1+large-bar",
        "gfx942",
        "gfx1151+apu+linux=6.12",
        "gfx1201+no-atomics+hostile",
    ] {
        let run = sim(gpu, &[&"unshare", &"--map-root-user", &"--root", &root.path(), &"/bare"]);
        assert!(run.status == 0 && run.stdout.contains(RIGHT), "{run:?}");
    }
}

#[test]
fn without_a_gpu_it_says_so_and_fails() {
    let run = sim("none", &[&*BARE]);
    assert!(run.status == 1 && run.stderr.contains("bare: this machine has no AMD GPU"), "{run:?}");
}

/// A wait that times out on a busy machine is made again, so the count is the least of a few runs.
#[test]
fn its_first_result_takes_at_most_100_system_calls_and_44_ioctls() {
    let counts = || {
        let trace = tempfile::NamedTempFile::new().unwrap();
        assert!(sim("gfx1100", &[&"strace", &"-o", &trace.path(), &*BARE]).stdout.contains(RIGHT));
        let trace = fs::read_to_string(trace).unwrap();
        let calls: Vec<_> = trace[..trace.find("\nwrite(1,").unwrap()].lines().collect();
        (calls.len(), calls.iter().filter(|call| call.starts_with("ioctl(")).count())
    };
    let is_within = |&(calls, ioctls): &(usize, usize)| calls <= 100 && (20..=44).contains(&ioctls);
    let found =
        std::iter::repeat_with(counts).take(20).inspect(|counts| println!("{counts:?}")).find(is_within);
    assert!(found.is_some());
}
