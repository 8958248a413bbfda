//! Why work was refused, or never completes.

use kfd::uapi;

/// An error from a queue or a wait.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The kernel's driver refused a call.
    #[error(transparent)]
    Driver(#[from] kfd::Error),
    /// All of the process's queues on the GPU have stopped.
    #[error(transparent)]
    Exception(#[from] kfd::Exception),
    /// A queue has stopped.
    #[error(transparent)]
    Queue(#[from] QueueError),
    /// The deadline passed first. The work may still complete.
    #[error("the deadline passed before the GPU was done")]
    TimedOut,
    /// A wait outlasted its limit, so the GPU was given up.
    #[error("a wait for it lasted longer than its limit")]
    Stalled,
    /// The GPU completes a queue's packets, but does not free their slots.
    #[error("the GPU's read index has stopped behind the packets that it completed")]
    ReadIndexStuck,
    /// A ring's size is not a power of two within the limits.
    #[error("a ring holds a power of two of packets, from 64 to 131072, and not {0}")]
    RingSize(usize),
    /// A wave needs more scratch than the hardware can address.
    #[error("a wave needs {needed} bytes of private memory, and the limit is {limit}")]
    ScratchLimit {
        /// The bytes for all lanes of one wave.
        needed: u64,
        /// The most that a wave can have.
        limit: u64,
    },
    /// The chip's copy engines serve only the kernel.
    #[error("{0} has no SDMA queues for programs")]
    NoSdma(&'static str),
}

/// The ring has no room now. The GPU makes room as it works.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the ring is full")]
pub struct RingFull;

/// Why one compute queue has stopped for good.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message says what it means")]
pub enum QueueError {
    #[error("a kernel trapped (abort, a failed assertion or __builtin_trap)")]
    Abort,
    #[error("a kernel executed s_trap")]
    Trap,
    #[error("a kernel raised an arithmetic exception")]
    Math,
    #[error("a kernel executed an illegal instruction")]
    IllegalInstruction,
    #[error("a kernel's memory access failed")]
    MemoryViolation,
    #[error("a kernel used an address outside every aperture")]
    ApertureViolation,
    #[error("a packet has bad dimensions")]
    Dimensions,
    #[error("a packet asks for too much local memory")]
    LocalMemory,
    #[error("a packet points at no valid kernel")]
    Code,
    #[error("a packet's format is not supported")]
    Packet,
    #[error("a packet's work-group is too large")]
    GroupSize,
    #[error("a kernel needs too many registers for its work-group")]
    Registers,
    #[error("a packet needs more scratch than the queue was given")]
    Scratch,
    #[error("the queue stopped with code {0:#x}")]
    Other(u64),
}

impl QueueError {
    /// The error in the word that the kernel ORs exceptions into.
    pub(crate) fn from_payload(payload: u64) -> Option<Self> {
        let has = |code: u32| 1 << (code - 1);
        let causes = [
            (has(uapi::EC_QUEUE_WAVE_MEMORY_VIOLATION), Self::MemoryViolation),
            (has(uapi::EC_QUEUE_WAVE_APERTURE_VIOLATION), Self::ApertureViolation),
            (has(uapi::EC_QUEUE_WAVE_ILLEGAL_INSTRUCTION), Self::IllegalInstruction),
            (has(uapi::EC_QUEUE_WAVE_MATH_ERROR), Self::Math),
            (has(uapi::EC_QUEUE_WAVE_ABORT), Self::Abort),
            (has(uapi::EC_QUEUE_WAVE_TRAP), Self::Trap),
            (has(uapi::EC_QUEUE_PACKET_DISPATCH_DIM_INVALID), Self::Dimensions),
            (has(uapi::EC_QUEUE_PACKET_DISPATCH_GROUP_SEGMENT_SIZE_INVALID), Self::LocalMemory),
            (has(uapi::EC_QUEUE_PACKET_DISPATCH_CODE_INVALID), Self::Code),
            (
                has(uapi::EC_QUEUE_PACKET_UNSUPPORTED) | has(uapi::EC_QUEUE_PACKET_VENDOR_UNSUPPORTED),
                Self::Packet,
            ),
            (has(uapi::EC_QUEUE_PACKET_DISPATCH_WORK_GROUP_SIZE_INVALID), Self::GroupSize),
            (has(uapi::EC_QUEUE_PACKET_DISPATCH_REGISTER_INVALID), Self::Registers),
        ];
        Self::first_of(payload, &causes)
    }

    /// The error that firmware left in the queue's inactive signal. ROCr's `DynamicQueueEventsHandler` has
    /// the codes.
    pub(crate) fn from_inactive_signal(value: u64) -> Option<Self> {
        let causes = [
            (2, Self::Dimensions),
            (4, Self::LocalMemory),
            (8, Self::Code),
            (32 | 256, Self::Packet),
            (64, Self::GroupSize),
            (128, Self::Registers),
            (0x401, Self::Scratch),
        ];
        Self::first_of(value, &causes)
    }

    fn first_of(bits: u64, causes: &[(u64, Self)]) -> Option<Self> {
        let cause = causes.iter().find(|(mask, _)| bits & mask != 0);
        (bits != 0).then(|| cause.map_or(Self::Other(bits), |&(_, error)| error))
    }
}
