//! The host's side of a pipe: a header, and then the packets. `device/pipe.cl` does the rest.

/// Where the packets start, which suits the alignment of every type.
pub const HEADER_BYTES: usize = 128;
/// The most packets in a pipe. Sums of its counters must fit in 32 bits.
pub const MAX_PACKETS: u32 = 1 << 30;

/// The size and the header of an empty pipe, unless that has no packets or too many.
pub fn empty(packet_bytes: usize, capacity: usize) -> Option<(usize, [u8; HEADER_BYTES])> {
    let mut header = [0; HEADER_BYTES];
    let count = u32::try_from(capacity).ok().filter(|count| (1..=MAX_PACKETS).contains(count))?;
    header[..4].copy_from_slice(&count.to_le_bytes());
    Some((packet_bytes.checked_mul(capacity)?.checked_add(HEADER_BYTES)?, header))
}
