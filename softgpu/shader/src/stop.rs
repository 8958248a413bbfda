//! The ways in which a work-group ends early.

use crate::Access;

/// Why a work-group did not run to its end.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Stop {
    /// The device refused an address.
    #[error("page fault at {address:#x} ({access:?}), pc {pc:#x}")]
    PageFault {
        /// The first address refused.
        address: u64,
        /// What the wave tried.
        access: Access,
        /// The instruction's address.
        pc: u64,
    },
    /// A wave halted, and every other wave has ended, halted or waits for it. Hardware stays so until the queue
    /// is destroyed, and reports nothing beyond the interrupts that the wave sent.
    #[error("a wave halted at pc {pc:#x}")]
    Halted {
        /// Where the first halted wave would resume.
        pc: u64,
    },
    /// The device asked for the stop.
    #[error("the work-group was killed")]
    Killed,
    /// The core cannot execute this instruction, though hardware may.
    #[error("instruction `{name}` at pc {pc:#x} is not supported (words {words:08x?})")]
    Unsupported {
        /// The mnemonic, or the encoding and opcode number where the tables have none.
        name: String,
        /// The instruction's address.
        pc: u64,
        /// Its machine code.
        words: Vec<u32>,
    },
    /// The kernel or its dispatch did something that hardware would get wrong silently.
    #[error("{}: {detail}, pc {pc:#x}", rule.name())]
    Rule {
        /// Which rule.
        rule: Rule,
        /// The registers, addresses or sizes involved.
        detail: String,
        /// The instruction's address.
        pc: u64,
    },
}

/// A rule that the core enforces.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rule {
    /// An access to local memory beyond the size in the packet.
    LdsOutOfRange,
    /// An access to private memory beyond the size in the packet.
    ScratchOutOfRange,
    /// Instruction prefetch would reach an unmapped page.
    PrefetchUnmapped,
    /// A register was used before the wait that covers its load.
    LoadOutstanding,
    /// A load may have hit a line that another compute unit has since written.
    StaleVectorCache,
    /// An atomic on memory whose link carries none.
    AtomicUnsupported,
    /// A vector register beyond those that the descriptor allocates.
    RegisterOutOfRange,
    /// The dispatch or its descriptor cannot be launched.
    InvalidDispatch,
    /// An image, buffer or sampler descriptor that is invalid, or does not suit its instruction.
    ImageDescriptor,
}

impl Rule {
    /// The rule's stable name.
    pub const fn name(self) -> &'static str {
        match self {
            Self::LdsOutOfRange => "lds-out-of-range",
            Self::ScratchOutOfRange => "scratch-out-of-range",
            Self::PrefetchUnmapped => "prefetch-unmapped",
            Self::LoadOutstanding => "load-outstanding",
            Self::StaleVectorCache => "stale-vector-cache",
            Self::AtomicUnsupported => "atomic-unsupported",
            Self::RegisterOutOfRange => "register-out-of-range",
            Self::InvalidDispatch => "invalid-dispatch",
            Self::ImageDescriptor => "image-descriptor",
        }
    }
}
