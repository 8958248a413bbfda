//! `barecl run`, `profile`, `doctor` and `selftest`.

mod doctor;
mod endings;
mod profile;
mod run;
mod selftest;

use std::path::Path;
use std::process::Command;

use serde_json::Value;

const BARECL: &str = env!("CARGO_BIN_EXE_barecl");

#[derive(Debug)]
struct Ran {
    status: i32,
    stdout: String,
    stderr: String,
}

impl Ran {
    #[track_caller]
    fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }

    #[track_caller]
    fn assert_says(&self, status: i32, texts: &[&str]) {
        let says = |text: &&str| self.stdout.contains(text) || self.stderr.contains(text);
        assert!(self.status == status && texts.iter().all(says), "not {status} and {texts:?}: {self:#?}");
    }
}

/// The command with the words of `line`, in `folder`, on these software GPUs or on none.
fn barecl(folder: impl AsRef<Path>, gpus: &str, line: &str) -> Command {
    let mut command = Command::new("timeout");
    command.args(["--kill-after=5", "300", BARECL]).args(line.split_whitespace()).current_dir(folder);
    command
        .env("BARECL_SOFTGPU", gpus)
        .env("BARECL_CACHE", Path::new(env!("CARGO_TARGET_TMPDIR")).join("programs"));
    command
}

fn finish(command: &mut Command) -> Ran {
    let output = command.output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Ran { status: output.status.code().unwrap(), stdout, stderr }
}

#[test]
fn help_has_examples_and_bash_takes_the_completions() {
    for line in ["--help", "run --help", "profile --help", "build --help", "sim --help"] {
        finish(&mut barecl(".", "", line)).assert_says(0, &["Example"]);
    }
    let script = r#"source <("$0" completions bash); COMP_WORDS=(barecl se); COMP_CWORD=1; _barecl barecl se barecl; echo $COMPREPLY"#;
    assert_eq!(finish(Command::new("bash").args(["-c", script, BARECL])).stdout, "selftest\n");
}

#[test]
fn info_is_json_too() {
    let info = finish(&mut barecl(".", "gfx942,gfx1103+denied", "info --json")).json();
    assert!(
        info["software"] == true && info["gpus"][0]["chip"] == "gfx942" && info["gpus"][0]["wave_size"] == 64
    );
    assert!(info["gpus"][1]["error"].as_str().unwrap().contains("permission denied"), "{info}");
}
