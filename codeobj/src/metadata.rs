//! The metadata note, read in one pass. Keys are those of "Code Object V3 Metadata" and its later
//! versions in LLVM's `AMDGPUUsage.rst`; unknown ones are stepped over.
//!
//! Words are matched by guards, which compare many bytes at once. A pattern would compare them one by one.

use alloc::string::String;
use alloc::vec::Vec;

use crate::msgpack::{Expected, Reader};
use crate::{
    Access, AddressSpace, Argument, ArgumentKind, Error, HiddenArgument, HiddenKind, Kernel, KernelProblem,
    KernelRole, PrintfFormat,
};

/// What the notes say. Linking several objects leaves one note for each.
#[derive(Default)]
pub(crate) struct Metadata<'a> {
    /// The kernels, still without their descriptors.
    pub kernels: Vec<Kernel>,
    /// For each kernel, the name of its descriptor.
    pub descriptor_symbols: Vec<&'a [u8]>,
    pub printf_formats: Vec<PrintfFormat>,
}

enum Stop {
    Expected(&'static str),
    Error(Error),
}

impl From<Expected> for Stop {
    fn from(expected: Expected) -> Self {
        Stop::Expected(expected.0)
    }
}

impl<'a> Metadata<'a> {
    pub fn read_note(&mut self, note: &'a [u8]) -> Result<(), Error> {
        let mut reader = Reader { rest: note };
        self.read(&mut reader).map_err(|stop| match stop {
            Stop::Expected(expected) => Error::Metadata { offset: note.len() - reader.rest.len(), expected },
            Stop::Error(error) => error,
        })
    }

    fn read(&mut self, reader: &mut Reader<'a>) -> Result<(), Stop> {
        let (mut has_kernels, mut has_version) = (false, false);
        for _ in 0..reader.map()? {
            match reader.word()? {
                word if word == b"amdhsa.kernels" => {
                    has_kernels = true;
                    let count = reader.array()? as usize;
                    self.kernels.reserve(count.min(reader.rest.len() / size_of::<Kernel>()));
                    for _ in 0..count {
                        self.read_kernel(reader)?;
                    }
                }
                word if word == b"amdhsa.printf" => {
                    for _ in 0..reader.array()? {
                        let format = PrintfFormat::parse(reader.word()?);
                        self.printf_formats.push(format.ok_or(Expected("a printf format"))?);
                    }
                }
                word if word == b"amdhsa.version" => {
                    has_version = reader.array()? == 2 && reader.u32()? == 1 && reader.u32().is_ok();
                    require(has_version, "metadata version 1")?;
                }
                _ => reader.skip()?,
            }
        }
        Ok(require(has_kernels && has_version, "amdhsa.kernels and amdhsa.version")?)
    }

    fn read_kernel(&mut self, reader: &mut Reader<'a>) -> Result<(), Stop> {
        let mut kernel = Kernel::default();
        let mut layout = Layout::default();
        let (mut symbol, mut kernarg_size, mut group_size, mut private_size) = (None, None, None, None);
        for _ in 0..reader.map()? {
            match reader.word()? {
                word if word == b".name" => kernel.name = reader.string()?,
                word if word == b".symbol" => symbol = Some(reader.word()?),
                word if word == b".args" => read_arguments(reader, &mut kernel, &mut layout)?,
                word if word == b".kernarg_segment_size" => kernarg_size = Some(reader.u32()?),
                word if word == b".kernarg_segment_align" => kernel.kernarg_align = reader.u32()?,
                word if word == b".group_segment_fixed_size" => group_size = Some(reader.u32()?),
                word if word == b".private_segment_fixed_size" => private_size = Some(reader.u32()?),
                word if word == b".uses_dynamic_stack" => kernel.uses_dynamic_stack = reader.flag()?,
                word if word == b".wavefront_size" => kernel.wave_size = reader.u32()?,
                word if word == b".max_flat_workgroup_size" => {
                    kernel.max_flat_work_group_size = reader.u32()?
                }
                word if word == b".reqd_workgroup_size" => {
                    kernel.required_work_group_size = read_size(reader)?
                }
                word if word == b".workgroup_size_hint" => kernel.work_group_size_hint = read_size(reader)?,
                word if word == b".vec_type_hint" => kernel.vec_type_hint = Some(reader.string()?),
                word if word == b".uniform_work_group_size" => {
                    kernel.uniform_work_group_size = reader.flag()?
                }
                word if word == b".sgpr_count" => kernel.sgpr_count = reader.u32()?,
                word if word == b".vgpr_count" => kernel.vgpr_count = reader.u32()?,
                word if word == b".agpr_count" => kernel.agpr_count = reader.u32()?,
                word if word == b".sgpr_spill_count" => kernel.sgpr_spill_count = reader.u32()?,
                word if word == b".vgpr_spill_count" => kernel.vgpr_spill_count = reader.u32()?,
                word if word == b".device_enqueue_symbol" => {
                    kernel.device_enqueue_symbol = Some(reader.string()?)
                }
                word if word == b".kind" => kernel.role = role(reader.word()?)?,
                _ => reader.skip()?,
            }
        }
        require(!kernel.name.is_empty(), "a kernel's .name")?;
        kernel.kernarg_size = kernarg_size.ok_or(Expected("a kernel's .kernarg_segment_size"))?;
        kernel.group_segment_size = group_size.ok_or(Expected("a kernel's .group_segment_fixed_size"))?;
        kernel.private_segment_size =
            private_size.ok_or(Expected("a kernel's .private_segment_fixed_size"))?;
        if let Some(problem) = layout.problem(kernel.kernarg_size) {
            return Err(Stop::Error(Error::Kernel { name: kernel.name, problem }));
        }
        self.descriptor_symbols.push(symbol.ok_or(Expected("a kernel's .symbol"))?);
        self.kernels.push(kernel);
        Ok(())
    }
}

/// Checks arguments as they are read. Keys are sorted, so the kernel's name and size come only later.
#[derive(Default)]
struct Layout {
    last_offset: u32,
    end: u64,
    first_problem: Option<KernelProblem>,
}

impl Layout {
    fn place(&mut self, offset: u32, size: u32, well_shaped: bool) {
        if !well_shaped {
            self.first_problem.get_or_insert(KernelProblem::ArgumentShape(offset));
        } else if u64::from(offset) < self.end {
            self.first_problem.get_or_insert(KernelProblem::ArgumentPlace(offset));
        }
        (self.last_offset, self.end) = (offset, u64::from(offset) + u64::from(size));
    }

    fn problem(&self, kernarg_size: u32) -> Option<KernelProblem> {
        let overruns = self.end > kernarg_size.into();
        self.first_problem.or(overruns.then_some(KernelProblem::ArgumentPlace(self.last_offset)))
    }
}

fn read_arguments(reader: &mut Reader<'_>, kernel: &mut Kernel, layout: &mut Layout) -> Result<(), Stop> {
    /// More than the ABI has kinds of, so that a false count cannot reserve much.
    const MOST_HIDDEN: u32 = 32;

    for left in (1..=reader.array()?).rev() {
        let mut details = None;
        let (offset, size, kind) = match read_bare_argument(reader) {
            Some(head) => head,
            None => read_argument(reader, details.insert(no_details()))?,
        };
        let holds_integer = |bytes: u32| size == bytes && offset & (bytes - 1) == 0;
        let well_shaped = if let Some(kind) = kind.strip_prefix(b"hidden_").and_then(hidden_kind) {
            if kernel.hidden_arguments.is_empty() {
                kernel.hidden_arguments.reserve(left.min(MOST_HIDDEN) as usize);
            }
            kernel.hidden_arguments.push(HiddenArgument { offset, kind });
            holds_integer(kind.size())
        } else if kind == b"hidden_none" {
            true
        } else {
            require(kernel.hidden_arguments.is_empty(), "hidden arguments to come last")?;
            let (kind, argument) = (argument_kind(kind)?, details.unwrap_or_else(no_details));
            let well_shaped = match kind {
                ArgumentKind::ByValue => true,
                ArgumentKind::DynamicSharedPointer => {
                    holds_integer(4) && argument.pointee_align.is_power_of_two()
                }
                _ => holds_integer(8),
            };
            kernel.arguments.push(Argument { offset, size, kind, ..argument });
            well_shaped
        };
        layout.place(offset, size, well_shaped);
    }
    Ok(())
}

fn no_details() -> Argument {
    Argument { pointee_align: 1, ..Argument::default() }
}

/// An argument's offset, size and kind.
type Head<'a> = (u32, u32, &'a [u8]);

/// Reads an argument that has those three keys alone, in LLVM's order, as most have. It leaves any other.
#[inline(always)]
fn read_bare_argument<'a>(reader: &mut Reader<'a>) -> Option<Head<'a>> {
    let mut ahead = Reader { rest: reader.rest };
    let offset = ahead.literal(b"\x83\xa7.offset").then(|| ahead.u32())?.ok()?;
    let size = ahead.literal(b"\xa5.size").then(|| ahead.u32())?.ok()?;
    let kind = ahead.literal(b"\xab.value_kind").then(|| ahead.word())?.ok()?;
    *reader = ahead;
    Some((offset, size, kind))
}

fn read_argument<'a>(reader: &mut Reader<'a>, details: &mut Argument) -> Result<Head<'a>, Expected> {
    let (mut offset, mut size, mut kind) = (None, None, None);
    for _ in 0..reader.map()? {
        match reader.word()? {
            word if word == b".offset" => offset = Some(reader.u32()?),
            word if word == b".size" => size = Some(reader.u32()?),
            word if word == b".value_kind" => kind = Some(reader.word()?),
            key => read_argument_detail(reader, key, details)?,
        }
    }
    let (Some(offset), Some(size), Some(kind)) = (offset, size, kind) else {
        return Err(Expected("an argument's .offset, .size and .value_kind"));
    };
    Ok((offset, size, kind))
}

fn read_argument_detail(
    reader: &mut Reader<'_>,
    key: &[u8],
    argument: &mut Argument,
) -> Result<(), Expected> {
    match key {
        word if word == b".name" => argument.name = Some(reader.string()?),
        word if word == b".type_name" => argument.type_name = Some(reader.string()?),
        word if word == b".pointee_align" => argument.pointee_align = reader.u32()?,
        word if word == b".address_space" => argument.address_space = Some(address_space(reader.word()?)?),
        word if word == b".access" => argument.access = Some(access(reader.word()?)?),
        word if word == b".actual_access" => argument.actual_access = Some(access(reader.word()?)?),
        word if word == b".is_const" => argument.is_const = reader.flag()?,
        word if word == b".is_restrict" => argument.is_restrict = reader.flag()?,
        word if word == b".is_volatile" => argument.is_volatile = reader.flag()?,
        _ => reader.skip()?,
    }
    Ok(())
}

/// Three sizes, of which all zero means none.
fn read_size(reader: &mut Reader<'_>) -> Result<Option<[u32; 3]>, Expected> {
    require(reader.array()? == 3, "three sizes")?;
    let size = [reader.u32()?, reader.u32()?, reader.u32()?];
    Ok((size != [0; 3]).then_some(size))
}

fn require(holds: bool, expected: &'static str) -> Result<(), Expected> {
    holds.ok_or(Expected(expected))
}

fn argument_kind(name: &[u8]) -> Result<ArgumentKind, Stop> {
    Ok(match name {
        word if word == b"by_value" => ArgumentKind::ByValue,
        word if word == b"global_buffer" => ArgumentKind::GlobalBuffer,
        word if word == b"dynamic_shared_pointer" => ArgumentKind::DynamicSharedPointer,
        word if word == b"sampler" => ArgumentKind::Sampler,
        word if word == b"image" => ArgumentKind::Image,
        word if word == b"pipe" => ArgumentKind::Pipe,
        word if word == b"queue" => ArgumentKind::Queue,
        _ => return Err(Stop::Error(Error::UnknownArgumentKind(String::from_utf8_lossy(name).into_owned()))),
    })
}

fn hidden_kind(name: &[u8]) -> Option<HiddenKind> {
    if let [stem @ .., b'_', axis @ b'x'..=b'z'] = name {
        let dimension = axis - b'x';
        return match stem {
            _ if stem == b"block_count" => Some(HiddenKind::BlockCount(dimension)),
            _ if stem == b"group_size" => Some(HiddenKind::GroupSize(dimension)),
            _ if stem == b"remainder" => Some(HiddenKind::Remainder(dimension)),
            _ if stem == b"global_offset" => Some(HiddenKind::GlobalOffset(dimension)),
            _ => None,
        };
    }
    Some(match name {
        word if word == b"grid_dims" => HiddenKind::GridDims,
        word if word == b"printf_buffer" => HiddenKind::PrintfBuffer,
        word if word == b"hostcall_buffer" => HiddenKind::HostcallBuffer,
        word if word == b"multigrid_sync_arg" => HiddenKind::MultigridSync,
        word if word == b"heap_v1" => HiddenKind::Heap,
        word if word == b"default_queue" => HiddenKind::DefaultQueue,
        word if word == b"completion_action" => HiddenKind::CompletionAction,
        word if word == b"dynamic_lds_size" => HiddenKind::DynamicLdsSize,
        word if word == b"private_base" => HiddenKind::PrivateBase,
        word if word == b"shared_base" => HiddenKind::SharedBase,
        word if word == b"queue_ptr" => HiddenKind::QueuePtr,
        _ => return None,
    })
}

fn address_space(name: &[u8]) -> Result<AddressSpace, Expected> {
    Ok(match name {
        word if word == b"private" => AddressSpace::Private,
        word if word == b"global" => AddressSpace::Global,
        word if word == b"constant" => AddressSpace::Constant,
        word if word == b"local" => AddressSpace::Local,
        word if word == b"generic" => AddressSpace::Generic,
        word if word == b"region" => AddressSpace::Region,
        _ => return Err(Expected("an address space")),
    })
}

fn access(name: &[u8]) -> Result<Access, Expected> {
    Ok(match name {
        word if word == b"read_only" => Access::ReadOnly,
        word if word == b"write_only" => Access::WriteOnly,
        word if word == b"read_write" => Access::ReadWrite,
        _ => return Err(Expected("an access qualifier")),
    })
}

fn role(name: &[u8]) -> Result<KernelRole, Expected> {
    Ok(match name {
        word if word == b"normal" => KernelRole::Normal,
        word if word == b"init" => KernelRole::Init,
        word if word == b"fini" => KernelRole::Fini,
        _ => return Err(Expected("a kind of kernel")),
    })
}
