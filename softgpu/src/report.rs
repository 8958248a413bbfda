//! What a machine tells about the program that ran on it.

use std::fmt;
use std::sync::Arc;

use codeobj::KernelDescriptor;
use hsa_queue::layout::{AmdQueue, PACKET_SIZE};
use kfd::uapi::{CreateQueue, SaveAreaHeader};
use parking_lot::Mutex;

use crate::{Access, Rule};

/// A broken rule.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{rule}: {detail}")]
pub struct Violation {
    /// Which rule.
    pub rule: Rule,
    /// The addresses, sizes or fields involved.
    pub detail: String,
}

/// Makes a [`Violation`] from a rule's variant and a format string.
macro_rules! violation {
    ($rule:ident, $($detail:tt)*) => {
        $crate::Violation { rule: $crate::Rule::$rule, detail: format!($($detail)*) }
    };
}

/// Returns early with a [`Violation`] unless the condition holds.
macro_rules! require {
    ($condition:expr, $($violation:tt)*) => {{
        let holds: bool = $condition;
        if !holds {
            return Err($crate::report::violation!($($violation)*).into());
        }
    }};
}

pub(crate) use {require, violation};

/// Something that stops work on real hardware too, and that the driver is expected to cope with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// An address is unmapped, or its page lacks the permission. All the process's queues on the GPU stop.
    Page {
        /// The exact address.
        address: u64,
        /// What was tried.
        access: Access,
    },
    /// A wave halted, as it does after a trap, and its queue stopped.
    Halted {
        /// Where it would resume.
        pc: u64,
    },
    /// The command processor refused a packet, and its queue stopped.
    Packet {
        /// One of KFD's `EC_QUEUE_PACKET_*` codes.
        code: u32,
    },
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Page { address, access } => write!(f, "page fault at {address:#x} ({access:?})"),
            Self::Halted { pc } => write!(f, "a wave halted at pc {pc:#x}"),
            Self::Packet { code } => write!(f, "a packet was refused with exception code {code}"),
        }
    }
}

/// Totals since the machine was made.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counters {
    /// Ioctls on `/dev/kfd` and the render nodes.
    pub ioctls: u64,
    /// Other system calls that reached the machine.
    pub other_calls: u64,
    /// Kernel dispatches that started.
    pub dispatches: u64,
    /// SDMA copy packets.
    pub sdma_copies: u64,
    /// Shader instructions, once for each wave, without waits, no-ops and cache operations.
    pub wave_instructions: u64,
    /// The same, once for each active lane.
    pub lane_instructions: u64,
    /// AQL packets that were taken.
    pub packets: u64,
    /// Interrupts that a hostile machine lost.
    pub lost_interrupts: u64,
    /// Interrupts that it raised twice.
    pub repeated_interrupts: u64,
    /// Times that it preempted a queue.
    pub preemptions: u64,
    /// The sizes of all the buffers that were allocated.
    pub allocated_bytes: u64,
    /// Buffers that are allocated now.
    pub live_allocations: u64,
    /// Queues that exist now.
    pub live_queues: u64,
}

/// What the process that made a machine holds of it now, by which tests find leaks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Holdings {
    /// Open files.
    pub descriptors: usize,
    /// Mappings that the CPU may touch.
    pub mappings: usize,
    /// The size of all mappings, with those that only reserve addresses.
    pub reserved_bytes: usize,
    /// The kernel's buffers.
    pub buffers: u64,
    /// Events of all kinds.
    pub events: usize,
    /// Compute and SDMA queues.
    pub queues: u64,
}

/// What one dispatch did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DispatchReport {
    /// The address of the kernel's descriptor.
    pub descriptor: u64,
    /// What its waves executed.
    pub counts: softgpu_shader::Counts,
    /// The time on the host between the two timestamps that go in its signal.
    pub duration: std::time::Duration,
}

/// What the program gave the GPUs, kept under the `record` option.
#[derive(Clone, Debug, Default)]
pub struct Record {
    /// Every queue, in order of creation.
    pub queues: Vec<QueueRecord>,
    /// Every AQL packet, in the order in which they were launched.
    pub packets: Vec<PacketRecord>,
}

/// A queue as it was created.
#[derive(Clone, Debug)]
pub struct QueueRecord {
    /// The GPU's position in the configuration.
    pub gpu: usize,
    /// The ioctl's argument, as it was returned.
    pub parameters: CreateQueue,
    /// The allocation flags of the ring.
    pub ring_flags: u32,
    /// The allocation flags of the page with the write pointer.
    pub pointer_flags: u32,
    /// An AQL queue's `amd_queue_t`, and the header of its save area.
    pub aql: Option<(AmdQueue, SaveAreaHeader)>,
}

/// An AQL packet as it was launched.
#[derive(Clone, Debug)]
pub struct PacketRecord {
    /// The queue's position in [`Record::queues`].
    pub queue: usize,
    /// The packet.
    pub bytes: [u8; PACKET_SIZE],
    /// The firmware's copy of the queue's `amd_queue_t`.
    pub amd_queue: AmdQueue,
    /// A dispatch's kernel descriptor.
    pub descriptor: Option<KernelDescriptor>,
    /// A dispatch's arguments, as many bytes as its descriptor states, or a vendor packet's PM4 commands.
    pub payload: Vec<u8>,
}

pub(crate) type Listener<T> = Arc<dyn Fn(&T) + Send + Sync>;

/// Where a machine collects its reports.
#[derive(Default)]
pub(crate) struct Log {
    pub violations: Mutex<Vec<Violation>>,
    pub listeners: Mutex<Vec<Listener<Violation>>>,
    pub dispatch_listeners: Mutex<Vec<Listener<DispatchReport>>>,
    pub faults: Mutex<Vec<Fault>>,
    pub counters: Mutex<Counters>,
    pub record: Mutex<Record>,
}

impl Log {
    pub fn report(&self, violation: Violation) {
        self.violations.lock().push(violation.clone());
        tell(&self.listeners, &violation);
    }

    pub fn report_dispatch(&self, report: &DispatchReport) {
        tell(&self.dispatch_listeners, report);
    }
}

fn tell<T>(listeners: &Mutex<Vec<Listener<T>>>, news: &T) {
    // A listener may ask the machine questions, so no lock is held.
    let listeners = listeners.lock().clone();
    listeners.iter().for_each(|listener| listener(news));
}
