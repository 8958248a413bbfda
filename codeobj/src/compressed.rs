//! Compressed offload bundles.
//!
//! After the magic number, the version and the method, a header holds the file's size (from version 2),
//! the expanded size, and the first half of the expanded bytes' MD5. Sizes have 32 bits, or 64 in version 3.

use alloc::vec::Vec;
use std::io::Read;

use crate::bundle::read_integer;
use crate::{Error, limits};

const ZLIB: u16 = 0;
const ZSTD: u16 = 1;

pub(crate) fn expand(file: &[u8]) -> Result<Vec<u8>, Error> {
    let cut_short = || Error::Damaged("the compressed offload bundle is cut short");
    let mut rest = file;
    let mut field = |width| read_integer(&mut rest, width).ok_or_else(cut_short);
    let (_magic, version, method) = (field(4)?, field(2)? as u16, field(2)? as u16);
    let (file_size, size) = match (version, method) {
        (1, ZLIB | ZSTD) => (file.len() as u64, field(4)?),
        (2, ZLIB | ZSTD) => (field(4)?, field(4)?),
        (3, ZLIB | ZSTD) => (field(8)?, field(8)?),
        _ => return Err(Error::UnsupportedCompression { version, method }),
    };
    let hash = field(8)?;
    let data = file.get(file.len() - rest.len()..file_size as usize).ok_or_else(cut_short)?;
    Error::check_limit("the bundle's expanded size", size, limits::decompressed_size(data.len()))?;

    // Both decoders grow their output as they go, so a false size reserves nothing.
    let expanded = match method {
        ZLIB => miniz_oxide::inflate::decompress_to_vec_zlib_with_limit(data, size as usize).ok(),
        _ => expand_zstd(data, size),
    };
    // LLVM writes zstd without a checksum, so only this hash can show damage.
    let is_intact =
        |bytes: &Vec<u8>| bytes.len() as u64 == size && md5::compute(bytes)[..8] == hash.to_le_bytes();
    expanded.filter(is_intact).ok_or(Error::Damaged("the compressed data does not match its size and hash"))
}

fn expand_zstd(data: &[u8], size: u64) -> Option<Vec<u8>> {
    // The decoder fills its window before it gives up a byte. zstd's ordinary levels use up to 8 MiB.
    let window = size.next_power_of_two().max(8 << 20);
    let decoder = ruzstd::decoding::StreamingDecoder::new_with_max_window_size(data, window).ok()?;
    let mut expanded = Vec::new();
    decoder.take(size + 1).read_to_end(&mut expanded).ok()?;
    Some(expanded)
}
