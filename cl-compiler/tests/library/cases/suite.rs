//! Builds and runs the kernels of many cases.

use std::path::Path;
use std::process::Command;

use cl_core::{Grid, Kernel, Program};

use super::{Case, Input, Row, STRIDE};
use crate::rig::{GPU, build, launch, target};

#[derive(Clone, Copy)]
pub enum Builder<'a> {
    Ours,
    /// The same clang, with the device libraries of this ROCm and none of ours.
    Amd(&'a Path),
}

impl Builder<'_> {
    pub fn build(self, source: &str, options: &str) -> Vec<u8> {
        let options = format!("-cl-std=CL2.0 {options}");
        let Self::Amd(rocm) = self else { return build(source, &options) };
        let output = tempfile::NamedTempFile::new().unwrap();
        let mut clang = Command::new("clang-22");
        clang.args(["--target=amdgcn-amd-amdhsa", "-xcl", "-O3", "-include../ockl/device/ockl.h"]);
        clang.args([
            "-mllvm",
            "-amdgpu-internalize-symbols",
            "-Xclang",
            "-target-feature",
            "-Xclang",
            "-real-true16",
        ]);
        clang.arg(format!("-mcpu={}", target())).args(options.split_whitespace());
        clang.arg(format!("--rocm-device-lib-path={}/lib/amdgcn/bitcode", rocm.display()));
        testkit::run(clang.arg(testkit::file(source.as_bytes())).arg("-o").arg(output.path()));
        std::fs::read(output).unwrap()
    }
}

/// The build options for each size of wave that the chip has.
pub fn wave_options() -> &'static [&'static str] {
    if target().chip.default_wave_size == 32 { &["", "-mwavefrontsize64"] } else { &[""] }
}

/// A kernel finds its row with no library's help, so that only the call differs between builds.
const PRELUDE: &str = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable
    #define ROW (__builtin_amdgcn_workgroup_id_x() * STRIDE + __builtin_amdgcn_workitem_id_x())
    #define LOW(mask) ({ uint4 m = mask; m.z | m.w ? 0xbad : as_ulong(m.xy); })\n";

pub struct Suite {
    pub binary: Vec<u8>,
    program: Program,
    pub wave_size: usize,
}

impl Suite {
    pub fn build(cases: &[Case], builder: Builder, options: &str) -> Self {
        let mut source = format!("#define STRIDE {STRIDE}\n{PRELUDE}kernel void k() {{}}\n");
        for (index, case) in cases.iter().enumerate() {
            if case.amd_has_it || matches!(builder, Builder::Ours) {
                source += &kernel(index, case);
            }
        }
        let binary = builder.build(&source, options);
        let program = GPU.1.load(&binary).unwrap();
        Self { wave_size: program.kernels()[0].wave_size as usize, binary, program }
    }

    /// There is none for a function that the library lacks.
    pub fn launch_of(&self, index: usize, input: &Input) -> Option<(Kernel, Grid<1>)> {
        let grid = Grid::from(input.rows.len() / STRIDE * input.items).group([input.items]);
        Some((self.program.kernel(&format!("k{index}")).ok()?, grid))
    }

    pub fn run(&self, index: usize, input: &Input) -> Option<Vec<Row>> {
        self.launch_of(index, input).map(|(kernel, grid)| launch(&GPU, &kernel, grid, &input.rows))
    }
}

fn kernel(index: usize, case: &Case) -> String {
    let load = |(column, (name, (ty, _))): (usize, (char, &(super::Type, _)))| {
        format!("{0} {name} = *(global {0} *)(p + {column}); ", ty.name)
    };
    let loads: String = ('a'..).zip(&case.operands).enumerate().map(load).collect();
    let guard = if case.reach == super::Reach::ActiveLanes { "if (p[3])" } else { "" };
    let Case { result, call, .. } = case;
    format!(
        "kernel void k{index}(global ulong *p) {{ local ulong cells[STRIDE]; p += 4 * ROW; {loads}{guard} *(global {} *)p = {call}; }}\n",
        result.name
    )
}
