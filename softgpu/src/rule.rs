//! The rules whose breach Linux would let pass, and hardware would answer with a hang or wrong results.

use std::fmt;

macro_rules! rules {
    ($($(#[$meta:meta])* $rule:ident = $name:literal,)*) => {
        /// A rule that the software GPU enforces. `docs/software-gpu.md` gives the source of each.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Rule {
            $($(#[$meta])* $rule,)*
            /// A rule of the shader core.
            Shader(softgpu_shader::Rule),
        }

        impl Rule {
            /// Every rule but the shader core's.
            pub const OF_THE_DEVICE: &[Rule] = &[$(Self::$rule),*];

            /// The rule's stable name.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$rule => $name,)*
                    Self::Shader(rule) => rule.name(),
                }
            }
        }
    };
}

rules! {
    /// An ioctl's padding is not zero.
    PaddingNotZero = "padding-not-zero",
    /// A compute queue is made before `SET_MEMORY_POLICY`, in which current kernels set up the apertures.
    MemoryPolicyUnset = "memory-policy-unset",
    /// A buffer asks for the doubled ring mapping of gfx7 and gfx8.
    DoubledRing = "doubled-ring",
    /// A doorbell page or the register page is mapped without `MAP_SHARED`.
    PrivateMapping = "private-mapping",
    /// The CPU maps VRAM that lies beyond a small BAR.
    CpuMapsPrivateVram = "cpu-maps-private-vram",
    /// A ring, a pointer, a signal or the event page lies in memory that the GPU caches.
    ControlMemoryCached = "control-memory-cached",
    /// A queue's buffers are not what later kernels demand, on a kernel that does not check.
    QueueBuffers = "queue-buffers",
    /// A live queue's buffer is unmapped, on a kernel that does not refuse that.
    QueueBufferUnmapped = "queue-buffer-unmapped",
    /// A write pointer is not in plain GTT.
    WritePointerNotGtt = "write-pointer-not-gtt",
    /// A compute queue has no end-of-pipe buffer in VRAM.
    EndOfPipeBuffer = "end-of-pipe-buffer",
    /// A save area's header is wrong, or out of the CPU's reach.
    SaveAreaHeader = "save-area-header",
    /// Preemption would write past the save area.
    SaveAreaTooSmall = "save-area-too-small",
    /// A queue's mask leaves an XCC no compute unit.
    CuMaskEmpty = "cu-mask-empty",
    /// A field of `amd_queue_t` is unset or wrong.
    QueueDescription = "queue-description",
    /// The scratch fields of `amd_queue_t` changed while the firmware held a copy.
    QueueChangedWhileConnected = "queue-changed-while-connected",
    /// A new AQL ring has a slot whose header is not INVALID.
    RingNotInvalid = "ring-not-invalid",
    /// More was submitted than the ring holds.
    RingOverrun = "ring-overrun",
    /// A doorbell was rung with a store of less than 64 bits.
    DoorbellWidth = "doorbell-width",
    /// A doorbell's value is ahead of the write pointer, or has wrapped.
    DoorbellValue = "doorbell-value",
    /// Work has been in a ring for seconds with no doorbell.
    DoorbellMissing = "doorbell-missing",
    /// A packet's reserved field is not zero.
    ReservedNotZero = "reserved-not-zero",
    /// A grid is smaller than its work-group.
    GridSmallerThanGroup = "grid-smaller-than-group",
    /// A packet was overwritten while its kernel could read it.
    PacketOverwritten = "packet-overwritten",
    /// The scratch fields of `amd_queue_t` are wrong or disagree.
    ScratchDescription = "scratch-description",
    /// Scratch has too few slots for one work-group, or slots outside its mapping.
    ScratchSlots = "scratch-slots",
    /// A signal is misaligned or of the wrong kind.
    BadSignal = "bad-signal",
    /// A kernel's descriptor or entry point is misaligned.
    CodeMisaligned = "code-misaligned",
    /// Code runs from cached memory that was mapped after the last invalidation.
    CodeNotInvalidated = "code-not-invalidated",
    /// Code or its descriptor has changed since it was cached.
    StaleCode = "stale-code",
    /// Kernel arguments are not aligned to 16 bytes.
    KernargMisaligned = "kernarg-misaligned",
    /// Kernel arguments changed before their dispatch completed.
    KernargChanged = "kernarg-changed",
    /// A PM4 command or the packet that jumps to it is malformed.
    Pm4Malformed = "pm4-malformed",
    /// An SDMA packet is unknown, is cut short, or has a field that overflows or is misaligned.
    SdmaMalformed = "sdma-malformed",
    /// An SDMA queue is made on a chip where those do not work.
    SdmaUnsupported = "sdma-unsupported",
    /// An SDMA submission is shorter than the first Vega chips take.
    SdmaSubmissionShort = "sdma-submission-short",
    /// An SDMA packet crosses the end of its ring.
    SdmaPacketWraps = "sdma-packet-wraps",
    /// An SDMA transfer of cached memory lacks the cache request before or after it.
    SdmaCacheRequest = "sdma-cache-request",
    /// An SDMA atomic goes to host memory over a link that carries none.
    SdmaAtomicUnsupported = "sdma-atomic-unsupported",
    /// The program did something that hardware may allow, and that the software GPU cannot do.
    NotEmulated = "not-emulated",
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
