//! C and Python programs that reach the ICD through the system's loader, as users' programs do.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

const PRELUDE: &str = include_str!("programs/prelude.h");
/// Stands for [`testkit::usual_chip`].
const GPU: &str = "*";
/// Linux 6.1, an APU with a large BAR, and a machine that delays and drops what it may.
const PROFILES: &[&str] = &[GPU, "gfx906+linux=6.1+no-sdma+no-atomics", "gfx1201+apu+hostile"];

/// `program` with only this ICD, these software GPUs, and a limit on its time.
fn with_icd(gpus: &str, program: impl AsRef<Path>) -> Command {
    let (mut command, gpus) = (Command::new("timeout"), gpus.replace(GPU, testkit::usual_chip()));
    command
        .arg("300")
        .arg(program.as_ref())
        .env("OCL_ICD_VENDORS", testkit::icd())
        .env("BARECL_SOFTGPU", gpus);
    command.env("XDG_CACHE_HOME", Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache"));
    command
}

fn c_program(source: &str) -> PathBuf {
    testkit::host_program(&format!("{PRELUDE}#line 1\n{source}"), &["-lOpenCL", "-lpthread"])
}

/// Runs a case, which checks its own results. The software GPU prints any rule that is broken.
#[track_caller]
fn succeed(command: &mut Command) -> (String, String) {
    let Output { status, stdout, stderr } = command.output().unwrap();
    let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(status.success() && !stderr.contains("software GPU:"), "{command:?}: {status}\n{stdout}{stderr}");
    (stdout, stderr)
}

/// Makes a test of each named case of a C file, which runs on each of the listed machines.
macro_rules! cases {
    ($($file:ident: $($case:ident on $machines:expr),* ;)*) => {$(
        mod $file {
            use super::*;
            pub const SOURCE: &str = include_str!(concat!("programs/", stringify!($file), ".c"));
            $(#[test]
            fn $case() {
                for gpus in $machines {
                    succeed(with_icd(gpus, c_program(SOURCE)).arg(stringify!($case)));
                }
            })*
        }
    )*};
}

cases! {
    events:
        a_failed_user_event_cancels_what_waits_for_it on PROFILES,
        a_user_event_holds_more_than_a_ring_and_more_scratch on &PROFILES[..2],
        a_read_completes_after_a_flush_with_no_further_call on PROFILES,
        a_write_reads_its_source_only_when_its_turn_comes on PROFILES,
        out_of_order_commands_pass_held_ones_but_not_barriers on PROFILES,
        a_shared_buffer_does_not_order_queues on [GPU],
        a_command_buffer_keeps_its_arguments_and_follows_its_wait_list on ["gfx1100", "gfx1100,gfx1100"],
        callbacks_may_enqueue_and_release on PROFILES,
        times_are_on_the_hosts_clock on ["gfx1100+clock=25000+drift=50000", "gfx1103+apu"],
        threads_share_a_context_and_a_queue on PROFILES;
    buffers:
        boxes_are_read_written_and_copied on PROFILES,
        maps_show_and_change_the_buffer on PROFILES,
        a_destructor_waits_for_commands_on_the_hosts_memory on [GPU],
        a_box_of_very_many_slices_is_copied on ["gfx1201"],
        buffers_move_between_gpus on ["*,gfx1103+apu", "gfx1100+hostile,gfx1100", "gfx942,gfx1010"],
        sub_devices_share_buffers_and_programs on [GPU, "gfx1103+apu+linux=6.1"];
    images:
        sizes_and_formats_past_the_limits_get_their_codes on [GPU],
        maps_show_the_programs_memory_with_its_pitch on PROFILES,
        an_image_over_a_buffer_shares_its_bytes on [GPU, "gfx1010"],
        images_move_between_gpus on ["gfx1100,gfx1103+apu", "gfx906,gfx1201"],
        a_chip_without_images_offers_none on ["gfx942"],
        a_sampler_blends_mip_levels_that_the_host_and_a_kernel_wrote on PROFILES.iter().chain(&["gfx90a"]);
    programs:
        source_as_people_save_it_builds on [GPU],
        an_error_has_the_users_line_number on [GPU],
        arguments_are_kept_replaced_and_checked on PROFILES,
        an_argument_follows_its_handle_to_a_new_buffer on [GPU],
        a_kernel_may_ask_for_1024_work_items on [GPU],
        sub_group_queries_agree_with_the_kernel on [GPU],
        bad_handles_get_their_codes on [GPU],
        stale_handles_get_their_codes on [GPU];
    features:
        shared_memory_holds_pointers_and_takes_every_command on PROFILES,
        a_pipe_is_no_buffer on [GPU],
        a_full_device_queue_refuses_and_a_parent_ends_after_its_children on PROFILES;
}

#[test]
fn all_17_features_run_and_their_macros_and_queries_agree() {
    for (gpu, expected) in [("gfx1100", ""), ("gfx942", "3d_image_writes\nimages\nread_write_images\n")] {
        let mut command = with_icd(gpu, c_program(features::SOURCE));
        let (absent, _) = succeed(command.arg("each_feature_runs_if_its_macro_and_its_queries_say_so"));
        assert_eq!(absent, expected);
    }
}

#[test]
fn binaries_run_with_no_compiler_and_source_says_what_to_install() {
    let (folder, program) = (tempfile::tempdir().unwrap(), c_program(programs::SOURCE));
    succeed(with_icd(GPU, &program).arg("save_binary").current_dir(&folder));
    let mut without = with_icd(GPU, &program);
    without
        .arg("load_binary")
        .current_dir(&folder)
        .env("BARECL_CLANG", "/nonexistent")
        .env("XDG_CACHE_HOME", folder.path());
    let (log, _) = succeed(&mut without);
    assert!(log.contains("clang-22"), "{log}");
}

#[test]
fn printf_keeps_its_place_among_the_programs_output() {
    for gpus in PROFILES {
        let (text, _) = succeed(with_icd(gpus, c_program(programs::SOURCE)).arg("print"));
        assert_eq!(text, "before\n0: 1.50,-2.00 ff text\nbetween\n1: 1.50,-2.00 ff text\nafter\n");
    }
}

#[test]
fn a_fault_fails_the_event_and_is_explained_once() {
    let (_, errors) = succeed(with_icd(GPU, c_program(programs::SOURCE)).arg("fault"));
    assert_eq!(errors.matches("BareCL: the device is lost: page fault").count(), 1, "{errors}");
}

#[test]
fn clinfo_is_clean() {
    let (text, errors) = succeed(&mut with_icd("gfx1100,gfx1103", "clinfo"));
    assert!(
        text.contains("gfx1103 (software)") && !text.contains(": error ") && errors.is_empty(),
        "{text}{errors}"
    );
    assert_eq!(text.matches("OpenCL 3.0 BareCL\n").count(), 3, "{text}");
}

#[test]
fn listing_takes_no_gpu_and_only_a_gpu_that_cannot_be_opened_is_remarked_on() {
    for (gpus, devices, remark) in [
        ("gfx1100+vm-taken", 1, ""),
        ("gfx900+version=80003,gfx1100", 1, ""),
        ("none", 0, ""),
        ("gfx900+version=80003", 0, ""),
        ("gfx1100+kfd-denied", 0, "BareCL: cannot open /dev/kfd: permission denied"),
        ("gfx9999", 0, "BareCL: BARECL_SOFTGPU: "),
    ] {
        let (text, errors) = succeed(with_icd(gpus, "clinfo").arg("--list"));
        assert!(
            text.starts_with("Platform #0: BareCL") && text.matches("Device #").count() == devices,
            "{gpus}: {text}"
        );
        assert!(errors.starts_with(remark) && errors.is_empty() == remark.is_empty(), "{gpus}: {errors}");
    }
}

#[test]
fn pyopencl_computes_right_results() {
    // Debian's package is for Debian's interpreter.
    let mut python = with_icd(GPU, "/usr/bin/python3");
    python.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/icd/programs/arrays.py"));
    assert_eq!(succeed(python.env("PYOPENCL_NO_CACHE", "1")).0, "right\n");
}
