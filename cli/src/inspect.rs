//! `barecl inspect`: the kernels in a file, and what they need of a GPU.

use std::error::Error;
use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use barecl::BinaryError;
use barecl::compiler::Linkable;
use barecl::profile::KernelFacts;
use codeobj::{Argument, ArgumentKind, CodeObject, Kernel};
use gfx_chip::Chip;

use crate::occupancy::{Group, Occupancy};

/// Show the kernels of a code object or a bundle: arguments, registers, memory and occupancy.
#[derive(clap::Args)]
pub struct Arguments {
    /// A code object, an offload bundle, or a compiled object or library.
    file: PathBuf,
}

pub fn run(Arguments { file }: Arguments) -> Result<ExitCode, Box<dyn Error>> {
    let about_file = |error: &dyn Error| format!("{}: {error}", file.display());
    let (bytes, mut out) = (fs::read(&file).map_err(|error| about_file(&error))?, io::stdout().lock());
    match Linkable::parse(&bytes) {
        Ok(Linkable { is_library, target, modules }) => {
            let kind = if is_library { "library" } else { "object" };
            writeln!(out, "{target}: compiled {kind}, yet to be linked; modules: {}", modules.len())?;
            return Ok(ExitCode::SUCCESS);
        }
        Err(BinaryError::NotLinkable) => {}
        Err(error) => return Err(about_file(&error).into()),
    }
    let mut status = ExitCode::SUCCESS;
    for object in CodeObject::parse_all(&bytes).map_err(|error| about_file(&error))? {
        match object {
            Ok(object) => describe(&object, &mut out)?,
            Err(error) => {
                eprintln!("barecl: {}", about_file(&error));
                status = ExitCode::FAILURE;
            }
        }
    }
    Ok(status)
}

fn describe(object: &CodeObject, out: &mut impl Write) -> io::Result<()> {
    let (target, contents) = (object.target(), object.contents());
    writeln!(
        out,
        "{target}: code object version {}, {} bytes loaded",
        object.version(),
        object.image_size()
    )?;
    // Of a family, the chip with the fewest registers.
    let runs_it = |chip: &&Chip| {
        chip.elf_mach == target.elf_mach
            || chip.generic.is_some_and(|family| family.elf_mach == target.elf_mach)
    };
    let chip = Chip::ALL.iter().filter(runs_it).min_by_key(|chip| chip.vgpr_bytes_per_cu);
    for kernel in contents.kernels() {
        writeln!(out, "\n  kernel {}", kernel.name.escape_debug())?;
        for (index, argument) in kernel.arguments.iter().enumerate() {
            let (label, Argument { size, offset, .. }) = (format!("argument {index}"), argument);
            writeln!(
                out,
                "    {label:<14}{} ({size} bytes at {offset})",
                declaration(argument).escape_debug()
            )?;
        }
        for (label, value) in facts(kernel, chip) {
            writeln!(out, "    {label:<14}{value}")?;
        }
    }
    for symbol in contents.symbols().iter().filter(|symbol| symbol.exported && !symbol.name.ends_with(".kd"))
    {
        writeln!(out, "\n  variable {} ({} bytes)", symbol.name.escape_debug(), symbol.size)?;
    }
    writeln!(out)
}

pub fn declaration(argument: &Argument) -> String {
    let is_pointer = matches!(argument.kind, ArgumentKind::GlobalBuffer | ArgumentKind::DynamicSharedPointer);
    let space =
        argument.address_space.filter(|_| is_pointer).map(|space| format!("{space:?}").to_lowercase());
    let words = [
        space.as_deref(),
        argument.is_const.then_some("const"),
        argument.is_volatile.then_some("volatile"),
        argument.type_name.as_deref().or(Some(if is_pointer { "pointer" } else { "value" })),
        argument.is_restrict.then_some("restrict"),
        argument.name.as_deref(),
    ];
    words.into_iter().flatten().collect::<Vec<_>>().join(" ")
}

fn facts(kernel: &Kernel, chip: Option<&Chip>) -> Vec<(&'static str, String)> {
    let group = match kernel.required_work_group_size {
        Some([x, y, z]) => format!("exactly {x} x {y} x {z}"),
        None => format!("up to {}", kernel.max_flat_work_group_size),
    };
    let registers = format!(
        "{} vector, {} scalar, {} spilled",
        kernel.vgpr_count,
        kernel.sgpr_count,
        kernel.vgpr_spill_count.saturating_add(kernel.sgpr_spill_count)
    );
    let stack = if kernel.uses_dynamic_stack { ", and a stack of unknown depth" } else { "" };
    let mut facts = vec![
        ("work-group", format!("{group}, in waves of {}", kernel.wave_size)),
        ("registers", registers),
        ("local memory", format!("{} bytes a work-group", kernel.group_segment_size)),
        ("scratch", format!("{} bytes a work-item{stack}", kernel.private_segment_size)),
    ];
    facts.extend(chip.map(|chip| {
        let items = kernel
            .required_work_group_size
            .map_or(kernel.max_flat_work_group_size, |size| size.into_iter().fold(1, u32::saturating_mul));
        let group = Group { items, local_bytes: kernel.group_segment_size };
        let Occupancy { waves, most, limit } =
            Occupancy::of(&KernelFacts::new(kernel, chip.name), chip, group);
        let limit = limit.map_or_default(|limit| format!(", limited by {limit}"));
        ("occupancy", format!("{waves} of {most} waves a SIMD on {}{limit}", chip.name))
    }));
    facts
}
