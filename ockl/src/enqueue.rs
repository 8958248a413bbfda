//! The host's side of device enqueue: the log that `device/enqueue.cl` writes.
//!
//! A log is a [`Header`], [`MAX_EVENTS`] of [`Event`], and then the commands.

use alloc::vec::Vec;

use zerocopy::{FromBytes, Immutable, IntoBytes};

/// A program whose kernels write this log has a symbol of this name.
pub const MARKER: &str = "__barecl_enqueue_1";
/// How many events a launch and its descendants can hold at once.
pub const MAX_EVENTS: usize = 4096;
/// The alignment of a block's local arguments, which the compiler does not state.
pub const LOCAL_ALIGNMENT: u32 = 128;
/// Where the commands start.
pub const COMMANDS_OFFSET: usize = size_of::<Header>() + MAX_EVENTS * size_of::<Event>();

/// The start of a log.
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Header {
    /// The bytes of commands so far.
    pub used: u32,
    /// No event has been used but the first this many.
    pub events_tried: u32,
    /// The bytes that commands can take.
    pub room: u64,
    /// What `get_default_queue` returns.
    pub default_queue: u64,
}

/// A `clk_event_t`.
#[derive(Clone, Copy, Debug, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Event {
    /// At zero it is free.
    pub references: u32,
    /// Positive until it is over, and then zero or an error.
    pub status: i32,
    /// Where its two times go once it is over, or zero. This holds a reference.
    pub times: u64,
    /// Once its command is over, the time from that one's start to its end and to its completion.
    pub nanoseconds: [u64; 2],
}

/// A block's runtime handle, which the loader fills in.
#[derive(Clone, Copy, Debug, IntoBytes, Immutable)]
#[repr(C)]
pub struct Handle {
    /// The address of its kernel's descriptor.
    pub descriptor: u64,
    /// A work-item's scratch.
    pub private_bytes: u32,
    /// A work-group's fixed local memory.
    pub local_bytes: u32,
}

/// What a command runs.
#[derive(Clone, Copy, Debug, FromBytes)]
#[repr(C)]
pub struct Range {
    /// The address of the kernel's descriptor, or zero for a marker.
    pub descriptor: u64,
    /// The first global id.
    pub offset: [u64; 3],
    /// The work-items.
    pub size: [u32; 3],
    /// The work-group, with a zero if the host is to choose.
    pub group: [u32; 3],
}

/// A block or a marker that a kernel has enqueued.
#[derive(Clone, Debug)]
pub struct Command {
    /// What it runs.
    pub range: Range,
    /// How many dimensions that has.
    pub dimensions: u32,
    /// The completion action of the kernel that enqueued it.
    pub parent: usize,
    /// Its event, on which it holds a reference.
    pub event: Option<usize>,
    /// The events that it waits for, on each of which it holds a reference.
    pub waits: Vec<u32>,
    /// The sizes of its local arguments.
    pub local_bytes: Vec<u32>,
    /// The block, with its captures.
    pub block: Vec<u8>,
}

impl Command {
    /// Takes a command from the front of `log`, unless that is cut short.
    pub fn take(log: &mut &[u8]) -> Option<Self> {
        let (range, rest) = Range::read_from_prefix(log).ok()?;
        let ([dimensions, parent, event, waits, locals, block_bytes], mut rest) =
            <[u32; 6]>::read_from_prefix(rest).ok()?;
        let mut words = |count: u32| {
            let words = rest.split_off(..4 * count as usize)?.as_chunks().0;
            Some(words.iter().map(|&word| u32::from_le_bytes(word)).collect())
        };
        let (waits, local_bytes) = (words(waits)?, words(locals)?);
        let block = rest.split_off(..block_bytes as usize)?.into();
        *log = log.get((log.len() - rest.len()).next_multiple_of(8)..)?;
        let event = (event != u32::MAX).then_some(event as usize);
        Some(Self { range, dimensions, parent: parent as usize, event, waits, local_bytes, block })
    }
}
