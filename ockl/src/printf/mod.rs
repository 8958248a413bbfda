//! The host's side of `printf`.
//!
//! A buffer starts with two 32-bit words: the bytes of records so far, and the room for records. A record is
//! the 32-bit id of a format in the code object's metadata, and then the arguments.

mod conversion;
mod number;

use alloc::vec::Vec;

use codeobj::PrintfFormat;

use conversion::Conversion;

/// In a program with this symbol, the hidden argument for host calls is a buffer for `printf`.
pub const MARKER: &str = "__barecl_printf_1";

/// The bytes at the start of a buffer that hold no record.
pub const HEADER_BYTES: usize = 8;

/// How much text is gathered before it is passed on. With wide fields, a full buffer stands for gigabytes.
const HELD_BYTES: usize = 32 << 10;

/// What `device/printf.cl` fills a record with before the arguments are stored.
const UNWRITTEN: [u8; 4] = 0x9d3f_6ac1_u32.to_le_bytes();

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

/// Gives `sink` what a launch printed into `buffer`, in one piece unless it is long. It stops at a record that
/// makes no sense.
pub fn format(buffer: &[u8], formats: &[PrintfFormat], sink: &mut dyn FnMut(&[u8])) {
    let mut records = buffer.get(HEADER_BYTES..used_bytes(buffer).min(buffer.len())).unwrap_or_default();
    let mut out = Vec::new();
    while format_record(&mut records, formats, &mut out, sink).is_some() {
        flush(&mut out, HELD_BYTES, sink);
    }
    flush(&mut out, 0, sink);
}

fn flush(out: &mut Vec<u8>, most_held: usize, sink: &mut dyn FnMut(&[u8])) {
    if out.len() > most_held {
        sink(out);
        out.clear();
    }
}

fn format_record(
    records: &mut &[u8],
    formats: &[PrintfFormat],
    out: &mut Vec<u8>,
    sink: &mut dyn FnMut(&[u8]),
) -> Option<()> {
    let id = take_word(records)?;
    let format = formats.iter().find(|format| format.id == id)?;
    let sizes: Vec<_> = format.argument_sizes.iter().map(|&size| size as usize).collect();
    let mut record = records.split_off(..sizes.iter().sum())?;
    let text = unescape(&format.format);
    let sizes = stored_sizes(record, &sizes, &text).unwrap_or(sizes);
    let mut arguments = sizes.iter().filter_map(|&size| record.split_off(..size));
    for piece in pieces(&text) {
        match piece.conversion.and_then(|conversion| Some((conversion, arguments.next()?))) {
            Some((conversion, argument)) => conversion.print(argument, out),
            None => out.extend(piece.text),
        }
        // Only a huge record is split, so that other threads' text comes between lines.
        flush(out, 2 * HELD_BYTES, sink);
    }
    Some(())
}

/// LLVM 22 states room for a string's terminator, but stores none if the length is a multiple of four. Later
/// arguments then come a word early. From the last store backwards, each string's end shows which kind it is.
fn stored_sizes(record: &[u8], stated: &[usize], format: &[u8]) -> Option<Vec<usize>> {
    let is_string: Vec<_> = pieces(format).filter_map(|piece| Some(piece.conversion?.is_string())).collect();
    let unwritten = record.rchunks_exact(4).take_while(|word| *word == UNWRITTEN).count();
    let walk = |missing_words: usize| {
        let (mut rest, mut sizes) = (&record[..record.len() - 4 * missing_words], stated.to_vec());
        for (index, size) in sizes.iter_mut().enumerate().rev() {
            if is_string.get(index) == Some(&true) && *size > 4 && *rest.last()? != 0 {
                *size -= 4;
            }
            rest = &rest[..rest.len().checked_sub(*size)?];
        }
        rest.is_empty().then_some(sizes)
    };
    (1..=unwritten.min(is_string.len())).rev().find_map(walk)
}

/// A conversion or a character, and what is printed for it if it takes or gets no argument.
struct Piece<'a> {
    text: &'a [u8],
    conversion: Option<Conversion<'a>>,
}

fn pieces(mut format: &[u8]) -> impl Iterator<Item = Piece<'_>> {
    core::iter::from_fn(move || {
        let (whole, first) = (format, format.split_off(..1)?);
        let (mut rest, mut piece) = (format, Piece { text: first, conversion: None });
        if first == b"%" {
            if let Some(rest) = format.strip_prefix(b"%") {
                format = rest;
            } else if let conversion @ Some(_) = Conversion::parse(&mut rest) {
                (format, piece) = (rest, Piece { text: &whole[..whole.len() - rest.len()], conversion });
            }
        }
        Some(piece)
    })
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
