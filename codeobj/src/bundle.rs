//! Clang offload bundles, as `ClangOffloadBundler.rst` describes them.

use alloc::borrow::Cow;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::ops::Range;

use crate::elf::{self, Budget};
use crate::{Error, Target, limits};

const MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
const COMPRESSED_MAGIC: &[u8] = b"CCOB";

/// One device's part of a file.
pub(crate) struct Entry<'a> {
    /// Its id in a bundle, such as `hipv4-amdgcn-amd-amdhsa--gfx1100`.
    id: Option<&'a [u8]>,
    pub range: Range<usize>,
}

/// `file`, expanded if it is a compressed bundle.
pub(crate) fn expand(file: &[u8]) -> Result<Cow<'_, [u8]>, Error> {
    if !file.starts_with(COMPRESSED_MAGIC) {
        return Ok(Cow::Borrowed(file));
    }
    #[cfg(feature = "std")]
    return crate::compressed::expand(file).map(Cow::Owned);
    #[cfg(not(feature = "std"))]
    Err(Error::CompressionNeedsStd)
}

/// A bundle's entries without the host's, or a lone code object as one entry.
pub(crate) fn entries(file: &[u8]) -> Result<Vec<Entry<'_>>, Error> {
    let Some(mut table) = file.strip_prefix(MAGIC) else {
        elf::identify(file)?;
        return Ok(alloc::vec![Entry { id: None, range: 0..file.len() }]);
    };
    let cut_short = || Error::Damaged("the offload bundle is cut short");
    let count = read_integer(&mut table, 8).ok_or_else(cut_short)?;
    Error::check_limit("the number of bundle entries", count, limits::BUNDLE_ENTRIES)?;
    let (mut budget, mut entries) = (Budget(file.len()), Vec::new());
    for _ in 0..count {
        let (id, range) = read_entry(&mut table).ok_or_else(cut_short)?;
        budget.spend(file.get(range.clone()).ok_or_else(cut_short)?)?;
        if !id.starts_with(b"host-") {
            entries.push(Entry { id: Some(id), range });
        }
    }
    Ok(entries)
}

fn read_entry<'a>(table: &mut &'a [u8]) -> Option<(&'a [u8], Range<usize>)> {
    let mut next = || usize::try_from(read_integer(table, 8)?).ok();
    let (start, size, id_length) = (next()?, next()?, next()?);
    Some((table.split_off(..id_length)?, start..start.checked_add(size)?))
}

/// Takes a little-endian integer of `width` bytes from the front.
pub(crate) fn read_integer(bytes: &mut &[u8], width: usize) -> Option<u64> {
    Some(bytes.split_off(..width)?.iter().rfold(0, |value, &byte| value << 8 | u64::from(byte)))
}

/// Where in `file` the best code for `device` is. The ELF headers decide, since an id is only a label.
pub(crate) fn best_entry(file: &[u8], device: Target) -> Result<Range<usize>, Error> {
    let entries = entries(file)?;
    let fit = |entry: &Entry<'_>| {
        let (version, target) = elf::identify(&file[entry.range.clone()]).ok()?;
        Some(((crate::code_object::VERSIONS.contains(&version), target.fit(device)?), entry.range.clone()))
    };
    // Reversed, so that the first of equals wins.
    let best = entries.iter().rev().filter_map(fit).max_by_key(|(fit, _)| *fit);
    best.map(|(_, range)| range).ok_or_else(|| Error::WrongTarget { holds: describe(file, &entries), device })
}

fn describe(file: &[u8], entries: &[Entry<'_>]) -> String {
    const LONGEST_ID: usize = 80;

    let name = |entry: &Entry<'_>| {
        let id = entry.id.map(|id| String::from_utf8_lossy(&id[..id.len().min(LONGEST_ID)]));
        match (elf::identify(&file[entry.range.clone()]), id) {
            (Ok((_, target)), Some(id)) if target.oldest_chip().is_none() => id.into_owned(),
            (Ok((_, target)), _) => target.to_string(),
            (Err(_), id) => id.unwrap_or_default().into_owned() + " (not a code object)",
        }
    };
    if entries.is_empty() { "no GPU".into() } else { entries.iter().map(name).collect::<Vec<_>>().join(", ") }
}
