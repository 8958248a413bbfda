//! `ROCR_VISIBLE_DEVICES` selects the GPUs that it selects in ROCr.

use crate::run::{linked_with, sim};

/// The cards' serial numbers differ only in their last four digits, and the APU has none.
const GPUS: &str = "gfx1030,gfx1103,gfx900";

#[test]
fn barecl_and_rocr_see_the_same_gpus() {
    let Some(rocm) = testkit::rocm() else { return };
    let agents = linked_with(&rocm, "hsa-runtime64", include_str!("programs/agents.c"));
    for (list, expected) in [
        ("2,1,0", "gfx900 gfx1103 gfx1030"),
        (" 0x2 , 00", "gfx900 gfx1030"),
        ("1,1,0", "gfx1103"),
        ("0,3,1", "gfx1030"),
        ("2,-1,0", "gfx900"),
        ("1,2x", "gfx1103"),
        ("gpu-F00D00000000daa6,GPU-f00d000000009", "gfx900 gfx1030"),
        ("1,GPU-f00d,0", "gfx1103"),
        ("GPU-0", ""),
        ("", ""),
    ] {
        let variable = format!("ROCR_VISIBLE_DEVICES={list}");
        let theirs = sim(GPUS, &[&"env", &variable, &agents]);
        assert_eq!(theirs.stdout.split_whitespace().collect::<Vec<_>>().join(" "), expected, "{list:?}");
        let ours = sim(
            GPUS,
            &[&"env", &"-u", &barecl::SOFTGPU_VARIABLE, &variable, &env!("CARGO_BIN_EXE_barecl"), &"info"],
        );
        let chips =
            ours.stdout.lines().filter_map(|line| Some(line.strip_prefix("GPU ")?.split_once(": ")?.1));
        assert_eq!(chips.collect::<Vec<_>>().join(" "), expected, "{list:?}: {}", ours.stderr);
        assert_eq!(theirs.status, 0, "{}", theirs.stderr);
    }
}
