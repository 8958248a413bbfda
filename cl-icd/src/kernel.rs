//! Kernels: making and asking about them. `launch.rs` sets their arguments.

use std::cell::UnsafeCell;
use std::collections::BTreeMap;
use std::ffi::c_char;
use std::sync::Arc;

use cl_core::opencl;
use codeobj::{Access, AddressSpace, ArgumentKind};
use kfd::Mutex;
use opencl_sys::*;

use crate::abi::{Answer, In, Out};
use crate::bound::Bound;
use crate::context::Context;
use crate::device::Device;
use crate::handle::{Handle, Held, Kind, Object};
use crate::program::Program;
use crate::status::{Result, code_of, created, require, status};

pub struct Kernel {
    /// Only calls that set an argument change these two, and OpenCL forbids other calls on the kernel meanwhile.
    core: UnsafeCell<opencl::Kernel>,
    /// One for each argument.
    bound: UnsafeCell<Box<[Bound]>>,
    pub context: Held<Context>,
    /// The size of each device queue among the arguments, by its index.
    pub queue_bytes: Mutex<BTreeMap<usize, u32>>,
    program: Held<Program>,
    _attachment: Arc<()>,
}

// SAFETY: see the field.
unsafe impl Sync for Kernel {}

impl Kind for Kernel {
    const INVALID: cl_int = CL_INVALID_KERNEL;
}

impl Kernel {
    fn new(program: &Object<Program>, core: opencl::Kernel) -> Held<Self> {
        Object::new(Self {
            bound: UnsafeCell::new(vec![Bound::default(); core.facts().arguments.len()].into()),
            core: core.into(),
            context: program.context.clone(),
            queue_bytes: Mutex::default(),
            program: program.hold(),
            _attachment: program.attachment.clone(),
        })
    }

    fn named(program: &Object<Program>, name: &str) -> Result<Held<Self>> {
        let core = program.core.kernel(name).map_err(|error| match code_of(&error) {
            CL_INVALID_KERNEL_NAME => CL_INVALID_KERNEL_NAME,
            _ => program.context.report(error),
        })?;
        Ok(Self::new(program, core.ok_or(CL_INVALID_KERNEL_DEFINITION)?))
    }

    /// Null stands for a program's only device.
    fn facts_on(&self, device: Handle<Device>) -> Result<&codeobj::Kernel> {
        let device = match self.program.devices[..] {
            [only] if device.is_null() => only,
            _ => self.program.place_of(device)?,
        };
        Ok(self.core().on(device).ok_or(CL_INVALID_DEVICE)?.facts())
    }

    #[inline(always)]
    pub fn core(&self) -> &opencl::Kernel {
        // SAFETY: see the field.
        unsafe { &*self.core.get() }
    }

    #[inline(always)]
    pub fn bound(&self, index: usize) -> Option<&Bound> {
        // SAFETY: see the field.
        unsafe { &*self.bound.get() }.get(index)
    }

    /// Has `set` change the argument at `index`, which is then `bound` unless that fails.
    ///
    /// # Safety
    ///
    /// The caller is a call that sets an argument, and holds nothing of [`core`](Self::core).
    #[inline(always)]
    pub unsafe fn change(
        &self,
        index: usize,
        bound: Bound,
        set: impl FnOnce(&mut opencl::Kernel) -> Result,
    ) -> Result {
        // SAFETY: as the caller vouches.
        let (core, all) = unsafe { (&mut *self.core.get(), &mut *self.bound.get()) };
        let place = all.get_mut(index).ok_or(CL_INVALID_ARG_INDEX)?;
        set(core).map(|()| *place = bound)
    }
}

pub extern "C" fn create(program: Handle<Program>, name: In<c_char>, code: Out<cl_int>) -> Handle<Kernel> {
    created(code, || {
        let program = program.get()?;
        program.core.any_executable().ok_or(CL_INVALID_PROGRAM_EXECUTABLE)?;
        Ok(Kernel::named(program, &String::from_utf8_lossy(name.bytes().ok_or(CL_INVALID_VALUE)?))?.into())
    })
}

pub extern "C" fn create_all(
    program: Handle<Program>,
    room: cl_uint,
    kernels: Out<Handle<Kernel>>,
    count: Out<cl_uint>,
) -> cl_int {
    status(|| {
        let program = program.get()?;
        let all = program.kernel_names()?.into_iter().map(|name| Kernel::named(program, &name));
        // A kernel that differs between devices is left out.
        let all = all
            .filter(|kernel| !matches!(kernel, Err(CL_INVALID_KERNEL_DEFINITION | CL_INVALID_KERNEL_NAME)))
            .collect::<Result<Vec<_>>>()?;
        require(kernels.is_null() || room as usize >= all.len(), CL_INVALID_VALUE)?;
        count.set(all.len() as u32);
        kernels.set_all(all.into_iter().map(Handle::from));
        Ok(())
    })
}

pub extern "C" fn clone(kernel: Handle<Kernel>, code: Out<cl_int>) -> Handle<Kernel> {
    created(code, || {
        let kernel = kernel.get()?;
        let clone = Kernel::new(&kernel.program, kernel.core().clone());
        clone.queue_bytes.lock().clone_from(&kernel.queue_bytes.lock());
        Ok(clone.into())
    })
}

fn attributes(facts: &codeobj::Kernel) -> String {
    let sizes = |name, sizes: Option<[u32; 3]>| sizes.map(|[x, y, z]| format!("{name}({x},{y},{z})"));
    let attributes = [
        sizes("reqd_work_group_size", facts.required_work_group_size),
        sizes("work_group_size_hint", facts.work_group_size_hint),
        facts.vec_type_hint.as_ref().map(|hint| format!("vec_type_hint({hint})")),
    ];
    attributes.into_iter().flatten().collect::<Vec<_>>().join(" ")
}

pub extern "C" fn info(
    kernel: Handle<Kernel>,
    name: cl_kernel_info,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    status(|| {
        let kernel = kernel.get()?;
        let facts = kernel.core().facts();
        match name {
            CL_KERNEL_FUNCTION_NAME => Answer::text(&facts.name),
            CL_KERNEL_NUM_ARGS => Answer::uint(facts.arguments.len() as u32),
            CL_KERNEL_REFERENCE_COUNT => kernel.reference_count(),
            CL_KERNEL_CONTEXT => kernel.context.handle().answer(),
            CL_KERNEL_PROGRAM => kernel.program.handle().answer(),
            CL_KERNEL_ATTRIBUTES => Answer::text(attributes(facts)),
            _ => return Err(CL_INVALID_VALUE),
        }
        .send(room, value, size)
    })
}

pub extern "C" fn argument_info(
    kernel: Handle<Kernel>,
    index: cl_uint,
    name: cl_kernel_arg_info,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    status(|| {
        let argument =
            kernel.get()?.core().facts().arguments.get(index as usize).ok_or(CL_INVALID_ARG_INDEX)?;
        let text =
            |text: &Option<String>| text.as_ref().map(Answer::text).ok_or(CL_KERNEL_ARG_INFO_NOT_AVAILABLE);
        let bit = |is_set, bit: u32| if is_set { u64::from(bit) } else { 0 };
        let answer = match name {
            CL_KERNEL_ARG_ADDRESS_QUALIFIER => Answer::uint(match (argument.kind, argument.address_space) {
                (ArgumentKind::ByValue | ArgumentKind::Sampler | ArgumentKind::Queue, _) => {
                    CL_KERNEL_ARG_ADDRESS_PRIVATE
                }
                (ArgumentKind::DynamicSharedPointer, _) => CL_KERNEL_ARG_ADDRESS_LOCAL,
                (ArgumentKind::GlobalBuffer, Some(AddressSpace::Constant)) => CL_KERNEL_ARG_ADDRESS_CONSTANT,
                _ => CL_KERNEL_ARG_ADDRESS_GLOBAL,
            }),
            CL_KERNEL_ARG_ACCESS_QUALIFIER => Answer::uint(match argument.access {
                Some(Access::ReadOnly) => CL_KERNEL_ARG_ACCESS_READ_ONLY,
                Some(Access::WriteOnly) => CL_KERNEL_ARG_ACCESS_WRITE_ONLY,
                Some(Access::ReadWrite) => CL_KERNEL_ARG_ACCESS_READ_WRITE,
                None => CL_KERNEL_ARG_ACCESS_NONE,
            }),
            CL_KERNEL_ARG_TYPE_QUALIFIER => Answer::ulong(
                bit(argument.is_const, CL_KERNEL_ARG_TYPE_CONST)
                    | bit(argument.kind == ArgumentKind::Pipe, CL_KERNEL_ARG_TYPE_PIPE)
                    | bit(argument.is_restrict, CL_KERNEL_ARG_TYPE_RESTRICT)
                    | bit(argument.is_volatile, CL_KERNEL_ARG_TYPE_VOLATILE),
            ),
            CL_KERNEL_ARG_TYPE_NAME => text(&argument.type_name)?,
            CL_KERNEL_ARG_NAME => text(&argument.name)?,
            _ => return Err(CL_INVALID_VALUE),
        };
        answer.send(room, value, size)
    })
}

pub extern "C" fn group_info(
    kernel: Handle<Kernel>,
    device: Handle<Device>,
    name: cl_kernel_work_group_info,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    status(|| {
        let kernel = kernel.get()?;
        let facts = kernel.facts_on(device)?;
        match name {
            CL_KERNEL_WORK_GROUP_SIZE => Answer::size(facts.max_flat_work_group_size as usize),
            CL_KERNEL_COMPILE_WORK_GROUP_SIZE => {
                Answer::of(&facts.required_work_group_size.unwrap_or_default().map(u64::from))
            }
            CL_KERNEL_LOCAL_MEM_SIZE => Answer::ulong(
                u64::from(facts.group_segment_size).saturating_add(kernel.core().argument_local_bytes()),
            ),
            CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => Answer::size(facts.wave_size as usize),
            CL_KERNEL_PRIVATE_MEM_SIZE => Answer::ulong(facts.private_segment_size.into()),
            _ => return Err(CL_INVALID_VALUE),
        }
        .send(room, value, size)
    })
}

pub extern "C" fn sub_group_info(
    kernel: Handle<Kernel>,
    device: Handle<Device>,
    name: cl_kernel_sub_group_info,
    input_bytes: usize,
    input: In<usize>,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    const WORD: usize = size_of::<usize>();
    let dimensions = |bytes| (1..=3).find(|count| count * WORD == bytes).ok_or(CL_INVALID_VALUE);
    let inputs = || input.slice(dimensions(input_bytes)?).ok_or(CL_INVALID_VALUE);
    status(|| {
        let sub_groups = opencl::SubGroups(kernel.get()?.facts_on(device)?);
        match name {
            CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE => Answer::size(sub_groups.largest(inputs()?)),
            CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE => Answer::size(sub_groups.count(inputs()?)),
            CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT => {
                let &[count] = inputs()? else { return Err(CL_INVALID_VALUE) };
                // The room for the answer says how many dimensions are wanted.
                let dimensions = if value.is_null() && room == 0 { 3 } else { dimensions(room)? };
                Answer::of(&sub_groups.group_of(count, dimensions).unwrap_or_default()[..dimensions])
            }
            CL_KERNEL_MAX_NUM_SUB_GROUPS => Answer::size(sub_groups.most()),
            // Only SPIR-V can ask for a count.
            CL_KERNEL_COMPILE_NUM_SUB_GROUPS => Answer::size(0),
            _ => return Err(CL_INVALID_VALUE),
        }
        .send(room, value, size)
    })
}
