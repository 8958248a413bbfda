//! `barecl doctor`: why there is no usable GPU, and how to mend it.

use std::error::Error;
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs};

use barecl::cl_core::Device;
use barecl::{Backend, BuildError};
use serde_json::{Value, json};

use crate::output::{plain, print_json};

const VENDORS: &str = "/etc/OpenCL/vendors";
const LIBRARY: &str = "libbarecl_icd.so";

/// Say why there is no usable GPU, and how to mend it. The exit status is 1 if there is none.
#[derive(clap::Args)]
pub struct Arguments {
    /// Print the findings as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Default)]
struct Findings(Vec<Value>);

impl Findings {
    fn add(&mut self, level: &str, subject: &str, text: impl ToString, fix: Option<String>) {
        self.0.push(json!({"level": level, "subject": subject, "text": text.to_string(), "fix": fix}));
    }

    fn problem(&mut self, subject: &str, error: &barecl::Error) {
        self.add(
            "problem",
            subject,
            error,
            if let barecl::Error::Driver(error) = error { fix_for(*error) } else { None },
        );
    }

    /// Says whether the device works.
    fn examine(&mut self, subject: &str, device: Device) -> bool {
        let patience = std::time::Duration::from_secs(10);
        if let Err(error) = device.queue().and_then(|queue| queue.wait_for([])?.wait_timeout(patience)) {
            self.problem(subject, &error);
            return false;
        }
        self.add("ok", subject, device, None);
        if device.has_understated_save_area() {
            let text = "this kernel gives queues too little room to save their waves, so the GPU can hang when it is shared";
            self.add("warning", subject, text, Some("install a newer kernel".into()));
        }
        true
    }

    /// Says whether any GPU works.
    fn examine_gpus(&mut self) -> bool {
        let Ok(Backend { platform, is_software, .. }) =
            Backend::get().inspect_err(|error| self.problem("driver", error))
        else {
            return false;
        };
        let (driver, mut is_usable) = (platform.driver(), false);
        let source = if is_software { "software GPUs" } else { "/dev/kfd" };
        self.add("ok", "driver", format!("{source}, interface {}", driver.version()), None);
        for (index, device) in platform.devices().enumerate() {
            let subject = format!("GPU {index}");
            let Ok(device) = device.inspect_err(|error| self.problem(&subject, error)) else { continue };
            is_usable |= self.examine(&subject, device);
            if device.chip().privileged_waves && !driver.reports_queue_errors() {
                let text = "this kernel or firmware drops the report of __builtin_trap, so a kernel that traps never ends";
                self.add(
                    "warning",
                    &subject,
                    text,
                    Some("install a newer kernel and firmware, or wait with a timeout".into()),
                );
            }
        }
        if platform.devices().next().is_none() {
            self.problem("driver", &driver.explain_absence().into());
        }
        is_usable
    }

    fn examine_compiler(&mut self) {
        match cl_compiler::Clang::from_environment().build_for("gfx1100", b"kernel void k(void) {}", "") {
            Ok(_) => self.add("ok", "compiler", "OpenCL C builds", None),
            Err(error @ BuildError::NoCompiler(_)) => {
                self.add("warning", "compiler", format!("{error}; binaries still run"), None)
            }
            Err(error) => {
                self.add("warning", "compiler", format!("an empty kernel does not build: {error}"), None)
            }
        }
    }

    fn examine_registration(&mut self) {
        let fix = Some(format!("echo /path/to/{LIBRARY} | sudo tee {VENDORS}/barecl.icd"));
        let ours: Vec<_> =
            registered_libraries().into_iter().filter(|library| library.ends_with(LIBRARY)).collect();
        match ours.iter().find(|library| library.is_relative() || library.exists()) {
            Some(library) => self.add("ok", "OpenCL", format!("{} is registered", library.display()), None),
            None if ours.is_empty() => self.add(
                "warning",
                "OpenCL",
                "the ICD is not registered, so OpenCL programs miss BareCL",
                fix,
            ),
            None => self.add(
                "warning",
                "OpenCL",
                format!("the registered {} is not there", ours[0].display()),
                fix,
            ),
        }
    }
}

/// What an error's own message does not say.
fn fix_for(error: kfd::Error) -> Option<String> {
    let node = match error {
        kfd::Error::NoGpu => {
            return Some(format!("to try BareCL without one, set {}=gfx1100", barecl::SOFTGPU_VARIABLE));
        }
        kfd::Error::NotBound => return Some("sudo modprobe amdgpu".into()),
        kfd::Error::UnknownChip(_) => {
            return Some("use a newer BareCL; docs/chips.md says how to add a chip".into());
        }
        kfd::Error::Hidden => None,
        kfd::Error::OpenKfd(_) => Some("/dev/kfd".into()),
        kfd::Error::OpenRenderNode { minor, .. } => Some(format!("/dev/dri/renderD{minor}")),
        _ => return None,
    };
    match node.zip(error.errno()) {
        Some((node, kfd::Errno::ACCESS)) => Some(how_to_join(Path::new(&node))),
        None | Some((_, kfd::Errno::NOENT | kfd::Errno::PERM)) => {
            Some("start the container with --device /dev/kfd --device /dev/dri".into())
        }
        Some(_) => None,
    }
}

fn how_to_join(node: &Path) -> String {
    let Ok(id) = fs::metadata(node).map(|file| file.gid()) else {
        return format!("sudo usermod -aG render $USER, if `ls -l {}` shows that group", node.display());
    };
    let name = uzers::get_group_by_gid(id).map_or(id.to_string(), |group| group.name().display().to_string());
    format!("sudo usermod -aG {name} $USER; for a container, --group-add {id}")
}

/// The libraries that the ICD loaders of Khronos and of ocl-icd would try.
fn registered_libraries() -> Vec<PathBuf> {
    let setting = |name| env::var_os(name).filter(|value| !value.is_empty());
    let place =
        PathBuf::from(setting("OCL_ICD_VENDORS").or(setting("OPENCL_VENDOR_PATH")).unwrap_or(VENDORS.into()));
    let files = fs::read_dir(&place)
        .map_or(vec![place], |entries| entries.flatten().map(|entry| entry.path()).collect());
    let library = |file: PathBuf| match file.extension().is_some_and(|extension| extension == "icd") {
        true => Some(fs::read_to_string(Path::new(VENDORS).join(file)).ok()?.trim().into()),
        false => Some(file),
    };
    let listed = setting("OCL_ICD_FILENAMES").unwrap_or_default();
    files.into_iter().filter_map(library).chain(env::split_paths(&listed)).collect()
}

pub fn run(Arguments { json }: Arguments) -> Result<ExitCode, Box<dyn Error>> {
    let mut findings = Findings::default();
    let is_usable = findings.examine_gpus();
    findings.examine_compiler();
    findings.examine_registration();
    if json {
        print_json(&json!({"usable": is_usable, "findings": findings.0}))?;
    } else {
        let mut out = io::stdout().lock();
        for finding in &findings.0 {
            let [level, subject, text] = ["level", "subject", "text"].map(|name| plain(&finding[name]));
            writeln!(out, "{level:<9}{subject}: {text}")?;
            finding["fix"].as_str().map_or(Ok(()), |fix| writeln!(out, "{:9}Fix: {fix}", ""))?;
        }
        writeln!(
            out,
            "\n{}",
            if is_usable {
                "Kernels can run. `barecl selftest` checks their results."
            } else {
                "No GPU is usable."
            }
        )?;
    }
    Ok(if is_usable { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_group_is_the_one_that_owns_the_node() {
        let stat = testkit::run(
            std::process::Command::new("stat")
                .args(["--printf=%G $USER; for a container, --group-add %g", "/"]),
        );
        assert_eq!(how_to_join(Path::new("/")), format!("sudo usermod -aG {stat}"));
    }
}
