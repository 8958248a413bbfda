//! One compiler and one software GPU for all tests. `BARECL_SOFTGPU` chooses the chip.

use std::path::Path;
use std::sync::LazyLock;

use cl_compiler::{Clang, Settings};
use cl_core::{BuildError, Built, Compiler, Device, Element, Grid, Kernel, Platform};
use codeobj::Target;
use softgpu::Machine;

pub static CLANG: LazyLock<Clang> = LazyLock::new(|| {
    let cache_directory = Some(Path::new(env!("CARGO_TARGET_TMPDIR")).join("programs"));
    Clang::new(Settings { cache_directory, ..Settings::from_environment() })
});

pub type Gpu = (&'static Machine, Device);

pub static GPU: LazyLock<Gpu> = LazyLock::new(|| open("+strict-caches"));

pub fn open(options: &str) -> Gpu {
    let config = format!("{}+threads=4{options}", testkit::usual_chip()).parse().unwrap();
    let machine = &*Box::leak(Box::new(Machine::new(config)));
    (machine, Platform::open(machine).unwrap().first_device().unwrap())
}

pub fn target() -> Target {
    GPU.1.target().unwrap()
}

#[track_caller]
pub fn expect(outcome: Result<Built, BuildError>) -> Vec<u8> {
    match outcome {
        Ok(built) => built.binary,
        Err(error) => panic!("{error}"),
    }
}

#[track_caller]
pub fn failure(outcome: Result<Built, BuildError>) -> String {
    match outcome {
        Err(BuildError::Failed { log }) => log,
        other => panic!("expected a failure, not {:?}", other.map(|built| built.log)),
    }
}

#[track_caller]
pub fn build(source: &str, options: &str) -> Vec<u8> {
    expect(CLANG.build(target(), source.as_bytes(), options))
}

/// Runs the kernel `k`, whose one argument is `data`.
pub fn run<T: Element + Clone, const N: usize>(
    binary: &[u8],
    grid: impl Into<Grid<N>>,
    data: &[T],
) -> Vec<T> {
    launch(&GPU, &GPU.1.load(binary).unwrap().kernel("k").unwrap(), grid, data)
}

pub fn launch<T: Element + Clone, const N: usize>(
    gpu: &Gpu,
    kernel: &Kernel,
    grid: impl Into<Grid<N>>,
    data: &[T],
) -> Vec<T> {
    let (machine, queue) = (gpu.0, gpu.1.queue().unwrap());
    let mut buffer = queue.upload(data).unwrap();
    // SAFETY: the software GPU stops a kernel that strays.
    unsafe { queue.launch(kernel, grid, (&mut buffer,)) }.unwrap();
    let result = queue.download(&buffer);
    let violations: Vec<_> = machine.violations().iter().map(ToString::to_string).collect();
    assert!(violations.is_empty(), "{violations:#?}");
    result.unwrap()
}

/// What one work-item writes to `*p`.
pub fn result(binary: &[u8]) -> i32 {
    run(binary, 1, &[0])[0]
}

/// A kernel that writes `value` to `*p`.
pub fn storing(value: &str) -> String {
    format!("kernel void k(global int *p) {{ *p = {value}; }}")
}
