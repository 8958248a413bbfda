//! The files that a build read, and those that it would have read if they had existed.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use memchr::memmem;

use crate::cache::{Digest, digest};

/// With more paths than this to check, a result is not worth keeping.
const MOST_PATHS: usize = 4096;

/// Paths, each with the digest of the file there, if there is one. Relative paths stay relative, so a change
/// of working directory is noticed.
pub(crate) type Snapshot = Vec<(Vec<u8>, Option<Digest>)>;

pub(crate) fn is_current(snapshot: &Snapshot) -> bool {
    snapshot.iter().all(|(path, then)| read(as_path(path)).map(|text| digest(&text)) == *then)
}

/// Whether `text` can build differently although no file that it includes has changed.
pub(crate) fn is_volatile(text: &[u8]) -> bool {
    ["__DATE__", "__TIME__", "__TIMESTAMP__", "__has_include", "__has_embed", "incbin"]
        .iter()
        .any(|word| memmem::find(text, word.as_bytes()).is_some())
}

/// Records the `included` files of a build that began at the change time `began`, and each place in the
/// search where a new file would hide one of them. There is no snapshot if the result should not be kept.
pub(crate) fn snapshot(included: &[Vec<u8>], search: &[String], began: (i64, i64)) -> Option<Snapshot> {
    let included: Vec<_> = included.iter().map(|path| Path::new(".").join(as_path(path))).collect();
    let mut directories: BTreeSet<_> = search.iter().map(|path| Path::new(".").join(path)).collect();
    directories.insert(".".into());
    directories.extend(included.iter().filter_map(|path| Some(path.parent()?.into())));

    let mut paths: BTreeSet<_> = included.iter().cloned().collect();
    for file in &included {
        for name in directories.iter().filter_map(|directory| file.strip_prefix(directory).ok()) {
            paths.extend(directories.iter().map(|directory| directory.join(name)));
        }
        if paths.len() > MOST_PATHS {
            return None;
        }
    }
    let record = |path: &Path| {
        let text = read(path);
        // A file that changed during the build may not be what clang saw.
        let settled =
            |file: fs::Metadata| file.is_dir() || file.is_file() && (file.ctime(), file.ctime_nsec()) < began;
        let steady = fs::metadata(path).map_or(true, settled) && !text.as_deref().is_some_and(is_volatile);
        steady.then(|| (path.as_os_str().as_bytes().into(), text.map(|text| digest(&text))))
    };
    paths.iter().map(|path| record(path)).collect()
}

/// The paths in the output of clang's `-header-include-file`: one a line, escaped as in a C string.
pub(crate) fn parse_list(list: &[u8]) -> Vec<Vec<u8>> {
    let unescape = |line: &[u8]| {
        let mut bytes = line.iter().copied();
        let next = || match bytes.next()? {
            b'\\' => bytes.next().map(|byte| if byte == b'n' { b'\n' } else { byte }),
            byte => Some(byte),
        };
        std::iter::from_fn(next).collect()
    };
    list.split(|&byte| byte == b'\n').filter(|line| !line.is_empty()).map(unescape).collect()
}

fn as_path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

fn read(path: &Path) -> Option<Vec<u8>> {
    let is_plain = fs::metadata(path).is_ok_and(|file| file.is_file() && file.len() < u32::MAX.into());
    is_plain.then(|| fs::read(path).ok())?
}
