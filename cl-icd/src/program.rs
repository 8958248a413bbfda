//! Programs: making, building and asking about them.

use std::borrow::Cow;
use std::ffi::c_char;
use std::sync::Arc;

use cl_core::opencl::{self, BuildFailure, BuildStatus};
use cl_core::{BinaryKind, BuildError};
use codeobj::KernelRole;
use opencl_sys::*;

use crate::abi::{Answer, In, Out, UserData};
use crate::context::{self, Context};
use crate::device::Device;
use crate::handle::{Handle, Held, Kind, Object};
use crate::platform::COMPILER;
use crate::status::{Result, created, require, status};

type Notify = Option<extern "C" fn(Handle<Program>, UserData)>;

pub struct Program {
    pub core: opencl::Program,
    pub context: Held<Context>,
    /// The places in the context of its devices.
    pub devices: Vec<usize>,
    /// Each kernel object holds a clone.
    pub attachment: Arc<()>,
}

impl Kind for Program {
    const INVALID: cl_int = CL_INVALID_PROGRAM;
}

impl Program {
    fn new(context: &Object<Context>, core: opencl::Program, devices: Vec<usize>) -> Held<Self> {
        Object::new(Self { core, context: context.hold(), devices, attachment: Arc::new(()) })
    }

    pub fn place_of(&self, device: Handle<Device>) -> Result<usize> {
        Some(self.context.place_of(device)?)
            .filter(|place| self.devices.contains(place))
            .ok_or(CL_INVALID_DEVICE)
    }

    pub fn kernel_names(&self) -> Result<Vec<String>> {
        let executable = self.core.any_executable().ok_or(CL_INVALID_PROGRAM_EXECUTABLE)?;
        let kernels = executable
            .kernels()
            .iter()
            .filter(|kernel| kernel.role == KernelRole::Normal && kernel.device_enqueue_symbol.is_none());
        Ok(kernels.map(|kernel| kernel.name.clone()).collect())
    }

    /// The devices of a build, which must have no kernel objects to pull from under.
    fn targets(&self, count: cl_uint, devices: In<Handle<Device>>) -> Result<Vec<usize>> {
        let listed = places(count, devices, |device| self.place_of(device))?;
        require(Arc::strong_count(&self.attachment) == 1, CL_INVALID_OPERATION)?;
        Ok(if count == 0 { self.devices.clone() } else { listed })
    }
}

fn places(
    count: cl_uint,
    devices: In<Handle<Device>>,
    place_of: impl Fn(Handle<Device>) -> Result<usize>,
) -> Result<Vec<usize>> {
    devices.list(count).ok_or(CL_INVALID_VALUE)?.iter().copied().map(place_of).collect()
}

fn text<'a>(text: In<c_char>) -> Cow<'a, str> {
    String::from_utf8_lossy(text.bytes().unwrap_or_default())
}

/// The codes of one of the three ways to build.
struct Codes {
    options: cl_int,
    no_compiler: cl_int,
    failure: cl_int,
    no_input: cl_int,
}

impl Codes {
    /// Calls `notify` if the build was attempted, and gives its code.
    fn conclude(
        self,
        program: &Object<Program>,
        outcome: std::result::Result<(), BuildFailure>,
        notify: Notify,
        data: UserData,
    ) -> Result {
        let outcome = outcome.map_err(|failure| match failure {
            BuildFailure::Compiler(BuildError::InvalidOptions(_)) => self.options,
            BuildFailure::Compiler(BuildError::NoCompiler(_)) => self.no_compiler,
            BuildFailure::Compiler(BuildError::Failed { .. })
            | BuildFailure::Load(cl_core::Error::CodeObject(_)) => self.failure,
            BuildFailure::Load(error) => program.context.report(error),
            BuildFailure::Busy => CL_INVALID_OPERATION,
            BuildFailure::NoInput => self.no_input,
        });
        if let Some(notify) = notify.filter(|_| outcome.is_ok() || outcome == Err(self.failure)) {
            notify(program.handle(), data);
        }
        outcome
    }
}

pub extern "C" fn create_with_source(
    context: Handle<Context>,
    count: cl_uint,
    strings: In<In<c_char>>,
    lengths: In<usize>,
    code: Out<cl_int>,
) -> Handle<Program> {
    created(code, || {
        let (context, lengths, mut source) = (context.get()?, lengths.slice(count as usize), Vec::new());
        for (index, string) in
            strings.list(count).filter(|_| count > 0).ok_or(CL_INVALID_VALUE)?.iter().enumerate()
        {
            let bytes = match lengths.map_or(0, |lengths| lengths[index]) {
                0 => string.bytes(),
                // Programs often count the terminator, or the whole of an array.
                len => string.cast::<u8>().slice(len).and_then(|bytes| bytes.split(|&byte| byte == 0).next()),
            };
            source.extend_from_slice(bytes.ok_or(CL_INVALID_VALUE)?);
        }
        let core = opencl::Program::from_source(&context.core, source);
        Ok(Program::new(context, core, (0..context.devices.len()).collect()).into())
    })
}

pub extern "C" fn create_with_binary(
    context: Handle<Context>,
    count: cl_uint,
    devices: In<Handle<Device>>,
    lengths: In<usize>,
    binaries: In<In<u8>>,
    statuses: Out<cl_int>,
    code: Out<cl_int>,
) -> Handle<Program> {
    created(code, || {
        let context = context.get()?;
        let devices = places(count, devices, |device| context.place_of(device))?;
        let (lengths, binaries) =
            lengths.list(count).zip(binaries.list(count)).filter(|_| count > 0).ok_or(CL_INVALID_VALUE)?;
        let mut core = opencl::Program::empty(&context.core);
        let take = |index: usize| {
            let binary = binaries[index]
                .slice(lengths[index])
                .filter(|binary| !binary.is_empty())
                .ok_or(CL_INVALID_VALUE)?;
            require(
                core.set_binary(devices[index], binary).map_err(|error| context.report(error))?,
                CL_INVALID_BINARY,
            )
        };
        let outcomes: Vec<_> = (0..devices.len()).map(take).collect();
        statuses.set_all(outcomes.iter().map(|outcome| outcome.err().unwrap_or(CL_SUCCESS)));
        outcomes.into_iter().collect::<Result>()?;
        Ok(Program::new(context, core, devices).into())
    })
}

/// No device has any.
pub extern "C" fn create_with_built_in_kernels(
    context: Handle<Context>,
    count: cl_uint,
    devices: In<Handle<Device>>,
    _names: In<c_char>,
    code: Out<cl_int>,
) -> Handle<Program> {
    created(code, || {
        context
            .get()
            .and_then(|context| places(count, devices, |device| context.place_of(device)))
            .and(Err(CL_INVALID_VALUE))
    })
}

pub extern "C" fn build(
    program: Handle<Program>,
    count: cl_uint,
    devices: In<Handle<Device>>,
    options: In<c_char>,
    notify: Notify,
    data: UserData,
) -> cl_int {
    status(|| {
        let program = program.get()?;
        data.check(&notify)?;
        let outcome = program.core.build(*COMPILER, &program.targets(count, devices)?, &text(options));
        Codes {
            options: CL_INVALID_BUILD_OPTIONS,
            no_compiler: CL_COMPILER_NOT_AVAILABLE,
            failure: CL_BUILD_PROGRAM_FAILURE,
            no_input: CL_INVALID_BINARY,
        }
        .conclude(program, outcome, notify, data)
    })
}

pub extern "C" fn compile(
    program: Handle<Program>,
    count: cl_uint,
    devices: In<Handle<Device>>,
    options: In<c_char>,
    header_count: cl_uint,
    headers: In<Handle<Program>>,
    names: In<In<c_char>>,
    notify: Notify,
    data: UserData,
) -> cl_int {
    status(|| {
        let program = program.get()?;
        data.check(&notify)?;
        let (headers, names) =
            headers.list(header_count).zip(names.list(header_count)).ok_or(CL_INVALID_VALUE)?;
        require(names.iter().all(|name| !name.is_null()), CL_INVALID_VALUE)?;
        let names: Vec<_> = names.iter().copied().map(text).collect();
        let mut sources = Vec::new();
        for (name, header) in names.iter().zip(headers) {
            sources.push((&name[..], header.get()?.core.source().ok_or(CL_INVALID_OPERATION)?));
        }
        let outcome =
            program.core.compile(*COMPILER, &program.targets(count, devices)?, &sources, &text(options));
        Codes {
            options: CL_INVALID_COMPILER_OPTIONS,
            no_compiler: CL_COMPILER_NOT_AVAILABLE,
            failure: CL_COMPILE_PROGRAM_FAILURE,
            no_input: CL_INVALID_OPERATION,
        }
        .conclude(program, outcome, notify, data)
    })
}

pub extern "C" fn link(
    context: Handle<Context>,
    count: cl_uint,
    devices: In<Handle<Device>>,
    options: In<c_char>,
    input_count: cl_uint,
    inputs: In<Handle<Program>>,
    notify: Notify,
    data: UserData,
    code: Out<cl_int>,
) -> Handle<Program> {
    // A link that fails still gives a program, which holds the log.
    let mut linked = Handle::default();
    code.set(status(|| {
        let context = context.get()?;
        data.check(&notify)?;
        let listed = places(count, devices, |device| context.place_of(device))?;
        let mut cores = Vec::new();
        for input in inputs.list(input_count).filter(|_| input_count > 0).ok_or(CL_INVALID_VALUE)? {
            cores.push(
                &input
                    .get()
                    .and_then(|input| {
                        require(*input.context == *context, CL_INVALID_PROGRAM).map(|()| input)
                    })?
                    .core,
            );
        }
        let devices = if count == 0 { (0..context.devices.len()).collect() } else { listed };
        let program = Program::new(context, opencl::Program::empty(&context.core), devices);
        let outcome = program.core.link(*COMPILER, &program.devices, &cores, &text(options));
        // The callback may retain and release it.
        let handle = Handle::from(program.clone());
        let outcome = Codes {
            options: CL_INVALID_LINKER_OPTIONS,
            no_compiler: CL_LINKER_NOT_AVAILABLE,
            failure: CL_LINK_PROGRAM_FAILURE,
            no_input: CL_INVALID_OPERATION,
        }
        .conclude(&program, outcome, notify, data);
        match outcome {
            Ok(()) | Err(CL_LINK_PROGRAM_FAILURE) => linked = handle,
            Err(_) => _ = crate::handle::release(handle),
        }
        outcome
    }));
    linked
}

pub extern "C" fn info(
    program: Handle<Program>,
    name: cl_program_info,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    status(|| {
        let program = program.get()?;
        let binaries = || {
            program.devices.iter().map(|&device| {
                program.core.build_for(device).binary.map(|(_, bytes)| bytes).unwrap_or_default()
            })
        };
        match name {
            CL_PROGRAM_REFERENCE_COUNT => program.reference_count(),
            CL_PROGRAM_CONTEXT => program.context.handle().answer(),
            CL_PROGRAM_NUM_DEVICES => Answer::uint(program.devices.len() as u32),
            CL_PROGRAM_DEVICES => {
                context::handles(program.devices.iter().map(|&device| &program.context.devices[device]))
            }
            CL_PROGRAM_SOURCE => Answer::text(program.core.source().unwrap_or_default()),
            CL_PROGRAM_IL => Answer(Vec::new()),
            CL_PROGRAM_BINARY_SIZES => {
                Answer::of(&binaries().map(|binary| binary.len()).collect::<Vec<_>>()[..])
            }
            CL_PROGRAM_BINARIES => {
                // The value is the program's own array of where each binary goes.
                let (places, needed) =
                    (value.contents::<Out<u8>>(), program.devices.len() * size_of::<usize>());
                require(places.is_null() || room >= needed, CL_INVALID_VALUE)?;
                let places = places.slice(program.devices.len()).unwrap_or_default();
                places
                    .iter()
                    .zip(binaries())
                    .for_each(|(place, binary)| place.set_all(binary.iter().copied()));
                size.set(needed);
                return Ok(());
            }
            CL_PROGRAM_NUM_KERNELS => Answer::size(program.kernel_names()?.len()),
            CL_PROGRAM_KERNEL_NAMES => Answer::text(program.kernel_names()?.join(";")),
            CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT | CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT => {
                Answer::bool(false)
            }
            _ => return Err(CL_INVALID_VALUE),
        }
        .send(room, value, size)
    })
}

pub extern "C" fn build_info(
    program: Handle<Program>,
    device: Handle<Device>,
    name: cl_program_build_info,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    status(|| {
        let program = program.get()?;
        let build = program.core.build_for(program.place_of(device)?);
        match name {
            CL_PROGRAM_BUILD_STATUS => Answer::of(&match build.status {
                BuildStatus::NotBuilt => CL_BUILD_NONE,
                BuildStatus::InProgress => CL_BUILD_IN_PROGRESS,
                BuildStatus::Succeeded => CL_BUILD_SUCCESS,
                BuildStatus::Failed => CL_BUILD_ERROR,
            }),
            CL_PROGRAM_BUILD_OPTIONS => Answer::text(build.options),
            CL_PROGRAM_BUILD_LOG => Answer::text(build.log),
            CL_PROGRAM_BINARY_TYPE => Answer::uint(match build.binary {
                None => CL_PROGRAM_BINARY_TYPE_NONE,
                Some((BinaryKind::Executable, _)) => CL_PROGRAM_BINARY_TYPE_EXECUTABLE,
                Some((BinaryKind::Object, _)) => CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT,
                Some((BinaryKind::Library, _)) => CL_PROGRAM_BINARY_TYPE_LIBRARY,
            }),
            CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE => {
                Answer::ulong(build.loaded.map_or(0, |program| program.variable_bytes()))
            }
            _ => return Err(CL_INVALID_VALUE),
        }
        .send(room, value, size)
    })
}
