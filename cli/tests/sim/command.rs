//! The command itself: what it serves, and how runs end.

use std::path::PathBuf;
use std::process::Command;
use std::{fs, io::Write};

use crate::run::{barecl_sim, c_program, sim};

fn probe(flags: &[&str]) -> PathBuf {
    c_program(include_str!("programs/probe.c"), flags)
}

#[test]
fn dynamic_and_static_programs_see_the_machine() {
    for program in [probe(&[]), probe(&["-static"])] {
        let run = sim("gfx1100+linux=6.1,gfx1103+cpus=3", &[&program, &"version"]).assert_right();
        assert_eq!((run.stdout.as_str(), run.count("ioctls")), ("interface 1.11, 5 nodes\nright\n", 2));
    }
}

#[test]
fn a_static_program_runs_in_an_empty_root() {
    let root = tempfile::tempdir().unwrap();
    fs::copy(probe(&["-static"]), root.path().join("probe")).unwrap();
    let succeeds = |program, arguments: &[&str]| {
        Command::new(program).args(arguments).output().is_ok_and(|output| output.status.success())
    };
    let run = if succeeds("unshare", &["--map-root-user", "true"]) {
        sim("gfx1100", &[&"unshare", &"--map-root-user", &"--root", &root.path(), &"/probe", &"version"])
    } else if succeeds("chroot", &["/", "true"]) {
        sim("gfx1100", &[&"chroot", &root.path(), &"/probe", &"version"])
    } else {
        let message =
            "\n*** LEFT OUT: a_static_program_runs_in_an_empty_root needs root or user namespaces\n";
        return std::io::stderr().write_all(message.as_bytes()).unwrap();
    };
    assert_eq!(run.assert_right().stdout, "interface 1.18, 2 nodes\nright\n");
}

#[test]
fn the_kernels_state_follows_the_address_space() {
    for case in ["fork", "exec"] {
        sim("gfx1100", &[&probe(&[]), &case]).assert_right();
    }
}

#[test]
fn a_signal_ends_a_wait_for_events() {
    sim("gfx1100", &[&probe(&[]), &"wait-for-signal"]).assert_right();
}

#[test]
fn the_programs_status_is_passed_on() {
    assert_eq!(sim("gfx1100", &[&"sh", &"-c", &"exit 42"]).status, 42);
    assert_eq!(sim("gfx1100", &[&"sh", &"-c", &"kill -TERM $$"]).status, 128 + 15);
}

#[test]
fn a_broken_rule_ends_the_run_with_its_name() {
    // The program would sleep for ever, and its parent would hide its status.
    let run = sim("gfx1100", &[&"sh", &"-c", &"$0 bad-padding; true", &probe(&[])]);
    assert_eq!(run.status, 123);
    assert!(run.stderr.contains("broken rule: padding-not-zero: SET_EVENT has 0x7"), "{}", run.stderr);
}

#[test]
fn an_absent_or_forbidden_device_gives_linuxs_error() {
    for (option, error) in [("no-kfd", "No such file"), ("kfd-denied", "Permission denied")] {
        let run = sim(&format!("gfx1100+{option}"), &[&probe(&[]), &"version"]);
        assert!(run.status == 2 && run.stderr.contains(error), "{run:?}");
    }
}

#[test]
fn bad_arguments_are_explained() {
    let cases: [(&[&str], _, _); 5] = [
        (&["--gpu", "gfx9000", "true"], 2, "there is no software GPU `gfx9000`"),
        (&["--stats", "/no/such/folder/stats", "true"], 125, "/no/such/folder/stats: No such file"),
        (&["--", "/no/such/program"], 127, "cannot run /no/such/program"),
        (&["--", "/"], 126, "cannot run /"),
        (&[], 2, "PROGRAM"),
    ];
    for (arguments, status, message) in cases {
        let output = barecl_sim().args(arguments).output().unwrap();
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.code() == Some(status) && stderr.contains(message),
            "{arguments:?}: {output:?}"
        );
    }
}
