//! The AQL packets that a queue takes.

use zerocopy::{FromZeros, transmute};

use crate::Signal;
use crate::layout::{self, BarrierPacket, DispatchPacket, Header, Pm4Packet};

/// One AQL packet, ready for a ring.
///
/// The constructors give a packet that starts when all earlier ones on its queue are done, sees what the
/// CPU and other engines wrote before, and shows them what it wrote. For anything weaker, convert a struct
/// of [`layout`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Packet(pub(crate) [u32; 16]);

/// What a kernel dispatch packet says.
#[derive(Clone, Copy, Debug)]
pub struct Dispatch {
    /// The address of the kernel's descriptor.
    pub descriptor: u64,
    /// The address of the arguments: aligned to 16 bytes at least, and unchanged until completion.
    pub arguments: u64,
    /// How many of the three sizes count. The others are 1.
    pub dimensions: u16,
    /// Work-items in the grid, none fewer than in a group.
    pub grid: [u32; 3],
    /// Work-items in a group.
    pub group: [u16; 3],
    /// Local memory of a group in bytes, fixed and dynamic.
    pub local_bytes: u32,
    /// Private memory of a work-item in bytes.
    pub private_bytes: u32,
}

/// The header of an in-order packet with system-scope fences on both sides.
pub(crate) const fn ordered(packet_type: u8) -> Header {
    Header::new()
        .with_packet_type(packet_type)
        .with_barrier(true)
        .with_acquire_scope(layout::FENCE_SCOPE_SYSTEM)
        .with_release_scope(layout::FENCE_SCOPE_SYSTEM)
}

impl Packet {
    /// The most signals that one barrier packet waits for.
    pub const MAX_DEPENDENCIES: usize = 5;

    /// Runs a kernel.
    #[inline]
    pub fn dispatch(dispatch: &Dispatch) -> Self {
        Self::from(DispatchPacket {
            header: const { ordered(layout::PACKET_TYPE_KERNEL_DISPATCH) },
            setup: dispatch.dimensions,
            workgroup_size_x: dispatch.group[0],
            workgroup_size_y: dispatch.group[1],
            workgroup_size_z: dispatch.group[2],
            grid_size_x: dispatch.grid[0],
            grid_size_y: dispatch.grid[1],
            grid_size_z: dispatch.grid[2],
            private_segment_size: dispatch.private_bytes,
            group_segment_size: dispatch.local_bytes,
            kernel_object: dispatch.descriptor,
            kernarg_address: dispatch.arguments,
            ..FromZeros::new_zeroed()
        })
    }

    /// Holds the queue until `dependencies` are complete. They must not be reset until it is.
    pub fn barrier(dependencies: [Option<&Signal>; Self::MAX_DEPENDENCIES]) -> Self {
        Self::from(BarrierPacket {
            header: const { ordered(layout::PACKET_TYPE_BARRIER_AND) },
            dep_signal: dependencies.map(|signal| signal.map_or(0, Signal::handle)),
            ..FromZeros::new_zeroed()
        })
    }

    /// The same packet, which completes `signal` and leaves its timestamps there.
    #[inline]
    #[must_use]
    pub fn signalling(self, signal: &Signal) -> Self {
        // Every kind of packet ends in its completion signal.
        Self::from(BarrierPacket { completion_signal: signal.handle(), ..transmute!(self.0) })
    }
}

macro_rules! packet_from {
    ($($layout:ty),*) => {$(
        impl From<$layout> for Packet {
            #[inline]
            fn from(packet: $layout) -> Self {
                Self(transmute!(packet))
            }
        }
    )*};
}

packet_from!(DispatchPacket, BarrierPacket, Pm4Packet);
