//! Why a call was refused, or its work never completes.

use alloc::string::String;

/// The result of this crate's calls.
pub type Result<T, E = Error> = core::result::Result<T, E>;

/// An error, with its cause.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// There is no usable GPU, memory ran out, or the kernel's driver refused a call.
    #[error(transparent)]
    Driver(#[from] kfd::Error),
    /// The GPU cannot do what was asked.
    #[error(transparent)]
    Hardware(hsa_queue::Error),
    /// The code object is damaged, or not for this GPU.
    #[error(transparent)]
    CodeObject(#[from] codeobj::Error),
    /// OpenCL C did not build. The message is the build log.
    #[error(transparent)]
    Build(#[from] crate::BuildError),
    /// The machine has GPUs, but not the one asked for.
    #[error("there is no {kind} number {index}, as the machine has {count}")]
    NoSuchDevice {
        /// What was asked for.
        kind: &'static str,
        /// Which of those, from zero.
        index: usize,
        /// How many there are.
        count: usize,
    },
    /// There can be no such image or sampler, or the image has no such part.
    #[cfg(feature = "images")]
    #[error(transparent)]
    Image(#[from] ockl::image::Error),
    /// The device does no more work for this process.
    #[error(
        "the device is lost: {cause}{suspects} (firmware {firmware:#x}, SDMA firmware {sdma_firmware:#x})"
    )]
    DeviceLost {
        /// The first fault.
        cause: hsa_queue::Error,
        /// What it was doing.
        suspects: alloc::sync::Arc<crate::Suspects>,
        /// The command processor's firmware version.
        firmware: u32,
        /// The copy engines' firmware version.
        sdma_firmware: u32,
    },
    /// The GPU was not done in time. The command may still complete.
    #[error(
        "timed out waiting for packet {packet}; the GPU has taken {read} of the queue's {written} \
         (firmware {firmware:#x})"
    )]
    TimedOut {
        /// The command's index in its hardware queue.
        packet: u64,
        /// How many packets the GPU has taken from that queue.
        read: u64,
        /// How many it was given.
        written: u64,
        /// The command processor's firmware version.
        firmware: u32,
    },
    /// A user event was not set in time, or the command still waits on the host. It may still complete.
    #[error("timed out while the event still waits on the host, as it does behind an unset user event")]
    TimedOutOnHost,
    /// The user event was cancelled, or the command waited for one that was. Or a kernel's descendant failed.
    #[error("cancelled by a user event, or by a failure in a kernel's device queue")]
    Cancelled,
    /// Only commands are timed.
    #[error("a user event has no time on the GPU")]
    NotTimed,
    /// A setting, such as an environment variable, makes no sense.
    #[error("{name}: {problem}")]
    Setting {
        /// The setting's name.
        name: &'static str,
        /// What is wrong with its value.
        problem: String,
    },
    /// The program has no such kernel.
    #[error("the program has no kernel {name:?}; it has {known}")]
    NoSuchKernel {
        /// The name asked for.
        name: String,
        /// The first few of the program's kernels.
        known: String,
    },
    /// The program has no such variable.
    #[error("the program has no global variable {0:?}")]
    NoSuchGlobal(String),
    /// A kernel cannot be launched like this.
    #[error("kernel {kernel:?}: {problem}")]
    Launch {
        /// The kernel's name.
        kernel: String,
        /// What is wrong.
        problem: LaunchProblem,
    },
    /// Objects of different devices, or events of different platforms, were mixed.
    #[error("a buffer, kernel or event belongs to another device than the queue")]
    WrongDevice,
    /// A range does not lie within its buffer.
    #[error("elements {start}..{end} are not within a buffer of {len}")]
    OutOfBounds {
        /// The first element asked for.
        start: usize,
        /// The end of the range.
        end: usize,
        /// The buffer's length.
        len: usize,
    },
    /// A pipe cannot have that many packets.
    #[error("a pipe has room for 1 to 1073741824 packets, not {0}")]
    PipeSize(usize),
    /// No map of the buffer gave this address.
    #[error("the address is not that of a mapping")]
    NotMapped,
    /// The two sides of a transfer differ in size.
    #[error("the source has {source_bytes} bytes, but the destination has {destination_bytes}")]
    SizeMismatch {
        /// The source's size.
        source_bytes: usize,
        /// The destination's size.
        destination_bytes: usize,
    },
}

impl From<hsa_queue::Error> for Error {
    fn from(error: hsa_queue::Error) -> Self {
        match error {
            hsa_queue::Error::Driver(error) => Self::Driver(error),
            other => Self::Hardware(other),
        }
    }
}

/// What is wrong with a launch. Arguments are numbered from zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message says what it means")]
pub enum LaunchProblem {
    #[error("it takes {expected} arguments, and {given} were given")]
    ArgumentCount { expected: usize, given: usize },
    #[error("argument {index} has {expected} bytes, and {given} were given")]
    ArgumentSize { index: usize, expected: usize, given: usize },
    #[error("argument {index} is {expected}, and {given} was given")]
    ArgumentKind { index: usize, expected: &'static str, given: &'static str },
    #[error("a work-group needs {needed} bytes of local memory, and the limit is {limit}")]
    LocalMemory { needed: u64, limit: u32 },
    #[error("a work-group of {group:?} is empty or exceeds the kernel's limit of {limit} work-items")]
    GroupSize { group: [usize; 3], limit: u32 },
    #[error("it requires a work-group of {required:?}, and {given:?} was given")]
    RequiredGroup { required: [u32; 3], given: [usize; 3] },
    #[error("it was built for whole work-groups, and {size:?} is no multiple of {group:?}")]
    UnevenGrid { size: [u32; 3], group: [u32; 3] },
    #[error("a grid has at most 4294967295 work-items in each dimension")]
    GridSize,
    #[error("this chip runs at most {limit} work-groups in a grid's second or third dimension")]
    GroupCount { limit: u32 },
    #[error("a grid's offset and size together must fit in 64 bits")]
    GridOffset,
    #[error("argument {index} is not set, or its buffer was released")]
    ArgumentUnset { index: usize },
    #[error("it calls printf, and Platform::print_to was not called")]
    NoPrinter,
    #[error("it calls printf or enqueues kernels, so a command list cannot hold it")]
    NotRecordable,
    #[error("it needs {0}, which BareCL does not provide")]
    Unsupported(&'static str),
}
