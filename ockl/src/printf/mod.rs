//! The host's side of `printf`.
//!
//! A buffer starts with two 32-bit words: the bytes of records so far, and the room for records. A record is
//! the 32-bit id of a format in the code object's metadata, and then the arguments.

mod conversion;
mod number;

use alloc::vec::Vec;

use codeobj::PrintfFormat;

use conversion::Conversion;

/// The bytes at the start of a buffer that hold no record.
pub const HEADER_BYTES: usize = 8;

/// Writes the `header` of an empty buffer of `buffer_bytes`. The rest of the buffer can hold anything.
///
/// # Panics
///
/// If `header` is shorter than [`HEADER_BYTES`].
pub fn begin(header: &mut [u8], buffer_bytes: usize) {
    let room = u32::try_from(buffer_bytes.saturating_sub(HEADER_BYTES)).unwrap_or(u32::MAX);
    header[..HEADER_BYTES].copy_from_slice(&(u64::from(room) << 32).to_le_bytes());
}

/// How much of a buffer is in use, header included, going by its header. A stray write can make that more
/// than the buffer has.
pub fn used_bytes(mut header: &[u8]) -> usize {
    HEADER_BYTES + take_word(&mut header).unwrap_or(0) as usize
}

/// Appends to `out` what a launch printed into `buffer`. It stops at a record that makes no sense.
pub fn format(buffer: &[u8], formats: &[PrintfFormat], out: &mut Vec<u8>) {
    let mut records = buffer.get(HEADER_BYTES..used_bytes(buffer).min(buffer.len())).unwrap_or_default();
    while format_record(&mut records, formats, out).is_some() {}
}

fn format_record(records: &mut &[u8], formats: &[PrintfFormat], out: &mut Vec<u8>) -> Option<()> {
    let id = take_word(records)?;
    let format = formats.iter().find(|format| format.id == id)?;
    let arguments = format.argument_sizes.iter().map(|&size| records.split_off(..size as usize));
    print(&unescape(&format.format), arguments.collect::<Option<Vec<_>>>()?.into_iter(), out);
    Some(())
}

/// A conversion that is malformed, or has no argument, is printed as it stands.
fn print<'a>(mut format: &[u8], mut arguments: impl Iterator<Item = &'a [u8]>, out: &mut Vec<u8>) {
    while let Some(&byte) = format.split_off_first() {
        let mut rest = format;
        if byte != b'%' {
            out.push(byte);
        } else if let Some(rest) = format.strip_prefix(b"%") {
            out.push(byte);
            format = rest;
        } else if let Some((conversion, argument)) =
            Conversion::parse(&mut rest).and_then(|conversion| Some((conversion, arguments.next()?)))
        {
            conversion.print(argument, out);
            format = rest;
        } else {
            out.push(byte);
        }
    }
}

/// Undoes the escapes of LLVM's metadata.
fn unescape(mut format: &[u8]) -> Vec<u8> {
    const ESCAPES: [(&[u8], u8); 7] =
        [(b"\\a", 7), (b"\\b", 8), (b"\\f", 12), (b"\\n", 10), (b"\\r", 13), (b"\\v", 11), (b"\\72", b':')];
    let next = || {
        let escape = ESCAPES.iter().find_map(|&(escape, byte)| Some((byte, format.strip_prefix(escape)?)));
        let (byte, rest) = escape.or_else(|| format.split_first().map(|(&byte, rest)| (byte, rest)))?;
        format = rest;
        Some(byte)
    };
    core::iter::from_fn(next).collect()
}

fn take_word(bytes: &mut &[u8]) -> Option<u32> {
    Some(u32::from_le_bytes(bytes.split_off(..4)?.try_into().ok()?))
}
