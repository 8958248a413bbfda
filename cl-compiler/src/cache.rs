//! Values on disk, found by a digest of what they were made from.
//!
//! An entry is the SHA-256 of its key and value, and then the value. It appears by a rename, so that readers
//! see all of it or nothing. Any failure is a miss: the cache never fails a build.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use borsh::{BorshDeserialize, BorshSerialize};
use digest_io::IoWrapper;
use sha2::{Digest as _, Sha256};

use crate::Settings;

/// Entries are spread over directories by their first hex digit. Each is trimmed alone, so a write lists few.
const SHARDS: u64 = 16;
const TEMPORARY_PREFIX: &str = ".new-";

pub(crate) type Digest = [u8; 32];

pub(crate) fn digest(value: &(impl BorshSerialize + ?Sized)) -> Digest {
    let mut hasher = IoWrapper(Sha256::new());
    // Only a slice of 4 GiB can fail, and callers refuse input long before that.
    value.serialize(&mut hasher).expect("a value under 4 GiB");
    hasher.0.finalize().into()
}

pub(crate) struct Cache<'a> {
    directory: &'a Path,
    shard_bytes: u64,
}

impl<'a> Cache<'a> {
    /// The cache, unless it is off, or someone else could plant code in it.
    pub fn open(settings: &'a Settings) -> Option<Self> {
        let directory = settings.cache_directory.as_deref()?;
        create_private(directory).ok()?;
        let facts = fs::metadata(directory).ok()?;
        let private = facts.uid() == rustix::process::geteuid().as_raw() && facts.mode() & 0o022 == 0;
        private.then_some(Self { directory, shard_bytes: settings.cache_bytes / SHARDS })
    }

    pub fn get<T: BorshDeserialize>(&self, key: &Digest) -> Option<T> {
        let (mut file, mut entry) = (File::open(self.path(key)).ok()?, Vec::new());
        (&mut file).take(self.shard_bytes).read_to_end(&mut entry).ok()?;
        let (checksum, value) = entry.split_first_chunk()?;
        if *checksum != digest(&(key, value)) {
            return None;
        }
        // Marks it as used. A read-only cache still serves.
        let _ = file.set_modified(SystemTime::now());
        borsh::from_slice(value).ok()
    }

    pub fn put(&self, key: &Digest, value: &impl BorshSerialize) {
        let _ = self.try_put(key, value);
    }

    fn try_put(&self, key: &Digest, value: &impl BorshSerialize) -> io::Result<()> {
        let value = borsh::to_vec(value)?;
        let entry = [&digest(&(key, &value))[..], &value].concat();
        if entry.len() as u64 > self.shard_bytes {
            return Ok(());
        }
        let (shard, path) = (self.shard(key), self.path(key));
        create_private(&shard)?;
        let mut file = tempfile::Builder::new().prefix(TEMPORARY_PREFIX).tempfile_in(&shard)?;
        file.write_all(&entry)?;
        file.as_file().set_modified(SystemTime::now())?;
        file.persist(path)?;
        self.trim(&shard)
    }

    /// Removes the entries that were used longest ago, and with them what killed writers left.
    fn trim(&self, shard: &Path) -> io::Result<()> {
        let describe = |entry: io::Result<fs::DirEntry>| {
            let entry = entry.ok().filter(|entry| entry.file_name().to_str().is_some_and(is_ours))?;
            let facts = entry.metadata().ok()?;
            Some((facts.modified().ok()?, facts.len(), entry))
        };
        let mut entries: Vec<_> = fs::read_dir(shard)?.filter_map(describe).collect();
        entries.sort_unstable_by_key(|&(used, ..)| std::cmp::Reverse(used));
        let mut total = 0;
        for (_, bytes, entry) in entries {
            total += bytes;
            if total > self.shard_bytes {
                // Another process may be trimming too.
                let _ = fs::remove_file(entry.path());
            }
        }
        Ok(())
    }

    fn shard(&self, key: &Digest) -> PathBuf {
        self.directory.join(format!("{:x}", key[0] >> 4))
    }

    fn path(&self, key: &Digest) -> PathBuf {
        self.shard(key).join(key.iter().map(|byte| format!("{byte:02x}")).collect::<String>())
    }
}

/// The user may have chosen a directory that holds other things.
fn is_ours(name: &str) -> bool {
    name.starts_with(TEMPORARY_PREFIX)
        || name.len() == 2 * size_of::<Digest>() && name.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn create_private(directory: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(directory)
}
