//! The disk cache, watched through a clang that counts its runs.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::thread;
use std::time::Duration;

use cl_compiler::{Clang, Settings};
use cl_core::Compiler;
use tempfile::TempDir;

use crate::rig::{expect, result, storing, target};

struct Watched {
    work: TempDir,
    settings: Settings,
}

impl Watched {
    fn new() -> Self {
        let work = tempfile::tempdir().unwrap();
        let (clang, cache) = (work.path().join("clang"), work.path().join("cache"));
        let settings =
            Settings { clang: Some(clang), cache_directory: Some(cache), ..Settings::from_environment() };
        let watched = Self { work, settings };
        watched.install_clang("");
        watched
    }

    fn install_clang(&self, comment: &str) {
        let script = self
            .write("script", &format!("#!/bin/sh\n# {comment}\necho >>\"$0.runs\"\nexec clang-22 \"$@\""));
        // Another thread's child could inherit a file that this process had open, which would then be busy.
        testkit::run(Command::new("install").arg(script).arg(self.path("clang")));
    }

    fn path(&self, name: &str) -> PathBuf {
        self.work.path().join(name)
    }

    /// Returns once the clock that stamps files has moved on.
    fn write(&self, name: &str, text: &str) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        thread::sleep(Duration::from_millis(25));
        path
    }

    /// The binary, and whether it came with no run of clang. Each call stands for a new process.
    fn build(&self, source: &str, options: &str) -> (Vec<u8>, bool) {
        let _ = fs::remove_file(self.path("clang.runs"));
        let binary = expect(Clang::new(self.settings.clone()).build(target(), source.as_bytes(), options));
        (binary, !self.path("clang.runs").exists())
    }

    fn value(&self, source: &str, options: &str) -> (i32, bool) {
        let (binary, was_cached) = self.build(source, options);
        (result(&binary), was_cached)
    }

    fn entries(&self) -> Vec<PathBuf> {
        let list = |directory: &Path| fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path());
        list(&self.path("cache")).flat_map(|shard| list(&shard).collect::<Vec<_>>()).collect()
    }
}

#[test]
fn a_result_is_reused_until_source_options_or_tools_change() {
    let (watched, source) = (Watched::new(), storing("V"));
    assert_eq!(watched.value(&source, "-DV=1"), (1, false));
    assert_eq!(watched.value(&source, " -D V=1"), (1, true));
    assert_eq!(watched.value(&source, "-DV=2"), (2, false));
    assert_eq!(watched.value(&storing("V + 2"), "-DV=1"), (3, false));
    watched.install_clang("a newer one");
    assert_eq!(watched.value(&source, "-DV=1"), (1, false));
    assert_eq!(fs::metadata(watched.path("cache")).unwrap().permissions().mode() & 0o777, 0o700);
}

#[test]
fn a_plain_loop_takes_one_run_of_clang() {
    let watched = Watched::new();
    let source = "kernel void k(global int *p, uint n) { for (uint i = 0; i < n; i++) ((global volatile int *)p)[i] = i; }";
    // The first build makes the device library.
    watched.build(source, "");
    watched.build(source, "-DAGAIN");
    assert_eq!(fs::read_to_string(watched.path("clang.runs")).unwrap(), "\n");
}

#[test]
fn a_changed_header_or_one_that_now_hides_it_is_noticed() {
    let watched = Watched::new();
    let source = format!("#include \"outer.h\"\n{}", storing("V"));
    let options = format!("-I {0}/early -I '{0}/la\\te \"dir' -I {0}/last", watched.work.path().display());
    watched.write("la\\te \"dir/outer.h", "#include \"sub/v.h\"");
    for (header, value) in [("last", 1), ("last", 2), ("early", 3), ("la\\te \"dir", 4), ("la\\te \"dir", 5)]
    {
        watched.write(&format!("{header}/sub/v.h"), &format!("#define V {value}"));
        assert_eq!(watched.value(&source, &options), (value, false));
        assert_eq!(watched.value(&source, &options), (value, true));
    }
}

#[test]
fn source_that_asks_for_the_time_or_about_files_is_built_each_time() {
    let watched = Watched::new();
    let header = watched.write("time.h", "#define V sizeof(__TIME__)");
    let asking =
        format!("\n#if __has_include(\"{}\")\n1\n#else\n0\n#endif\n", watched.path("new.h").display());
    for source in [format!("#include \"{}\"\n{}", header.display(), storing("V")), storing(&asking)] {
        watched.build(&source, "");
        assert!(!watched.build(&source, "").1);
    }
}

#[test]
fn damaged_entries_are_replaced() {
    let (watched, source) = (Watched::new(), storing("get_global_size(0)"));
    let (expected, _) = watched.build(&source, "");
    let damages: [fn(&mut Vec<u8>); 3] = [Vec::clear, |bytes| bytes.truncate(100), |bytes| bytes[200] ^= 1];
    for damage in damages {
        for entry in watched.entries() {
            let mut bytes = fs::read(&entry).unwrap();
            damage(&mut bytes);
            fs::write(entry, bytes).unwrap();
        }
        assert!(watched.build(&source, "") == (expected.clone(), false));
        assert!(watched.build(&source, "").1);
    }
}

#[test]
fn racing_builds_all_get_the_result() {
    let (watched, source) = (Watched::new(), storing("6"));
    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| assert_eq!(watched.value(&source, "").0, 6));
        }
    });
    assert_eq!(watched.value(&source, ""), (6, true));
}

#[test]
fn only_its_user_can_read_the_cache() {
    let watched = Watched::new();
    watched.build(&storing("8"), "");
    let (entries, mode) =
        (watched.entries(), |path: &Path| fs::metadata(path).unwrap().permissions().mode() & 0o777);
    assert_eq!(mode(&watched.path("cache")), 0o700);
    assert!(!entries.is_empty() && entries.iter().all(|entry| mode(entry) == 0o600));
}

#[test]
fn a_cache_that_others_can_write_or_that_cannot_be_made_is_not_used() {
    let (mut watched, source) = (Watched::new(), storing("8"));
    watched.build(&source, "");
    fs::set_permissions(watched.path("cache"), Permissions::from_mode(0o777)).unwrap();
    assert_eq!(watched.value(&source, ""), (8, false));
    watched.settings.cache_directory = Some(watched.path("script/beneath a file"));
    assert_eq!(watched.value(&source, ""), (8, false));
}

#[test]
fn old_entries_make_room_and_other_files_stay() {
    let mut watched = Watched::new();
    watched.settings.cache_bytes = 16 * 50_000;
    fs::DirBuilder::new().create(watched.path("cache")).unwrap();
    fs::set_permissions(watched.path("cache"), Permissions::from_mode(0o700)).unwrap();
    for shard in 0..16 {
        watched.write(&format!("cache/{shard:x}/notes"), "");
        fs::write(watched.path(&format!("cache/{shard:x}/{shard:064x}")), [0; 50_000]).unwrap();
    }
    watched.write("tick", "");
    watched.build(&storing("1"), "");
    assert!(watched.build(&storing("1"), "").1);
    let entries = watched.entries();
    let total: u64 = entries.iter().map(|entry| fs::metadata(entry).unwrap().len()).sum();
    assert!(total <= watched.settings.cache_bytes, "{total}");
    assert_eq!(entries.iter().filter(|entry| entry.ends_with("notes")).count(), 16);
}
