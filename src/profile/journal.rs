//! A file that grows through a window of shared memory, so that an append is a few stores and survives a crash.
//!
//! Its first page has two words: how many bytes of whole items follow that page, and whether any were lost.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Take};
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};

use kfd::uapi::PAGE_SIZE;
use memmap2::{MmapMut, MmapOptions};
use rustix::fs::{FallocateFlags, fallocate};
use zerocopy::IntoBytes;

const WINDOW_BYTES: usize = 256 << 10;

pub(super) struct Writer {
    file: File,
    header: MmapMut,
    window: MmapMut,
    /// Where the window starts among the items' bytes.
    window_start: u64,
    /// How much of it is used. After a failure that stays all of it.
    used: usize,
    has_failed: bool,
}

impl Writer {
    pub fn create(path: &Path) -> io::Result<Self> {
        let file = File::create_new(path)?;
        let (header, window) = (map(&file, 0, PAGE_SIZE)?, map(&file, PAGE_SIZE as u64, WINDOW_BYTES)?);
        Ok(Self { file, header, window, window_start: 0, used: 0, has_failed: false })
    }

    #[inline(always)]
    pub fn append(&mut self, item: &[u8]) {
        match self.window.get_mut(self.used..self.used + item.len()) {
            Some(room) => {
                room.copy_from_slice(item);
                self.used += item.len();
                self.commit();
            }
            None => self.append_across_windows(item),
        }
    }

    #[cold]
    fn append_across_windows(&mut self, mut item: &[u8]) {
        while !self.has_failed {
            let (part, rest) = item.split_at(item.len().min(WINDOW_BYTES - self.used));
            self.window[self.used..][..part.len()].copy_from_slice(part);
            (self.used, item) = (self.used + part.len(), rest);
            if item.is_empty() {
                return self.commit();
            }
            self.window_start += WINDOW_BYTES as u64;
            match map(&self.file, PAGE_SIZE as u64 + self.window_start, WINDOW_BYTES) {
                Ok(window) => (self.window, self.used) = (window, 0),
                Err(_) => self.has_failed = true,
            }
        }
        self.word(1).store(1, Ordering::Relaxed);
    }

    #[inline(always)]
    fn commit(&mut self) {
        let len = self.window_start + self.used as u64;
        self.word(0).store(len, Ordering::Release);
    }

    #[inline(always)]
    fn word(&mut self, index: usize) -> &AtomicU64 {
        // SAFETY: both words lie in the page, which is aligned and is reached in no other way.
        unsafe { AtomicU64::from_ptr(self.header.as_mut_ptr().cast::<u64>().add(index)) }
    }
}

fn map(file: &File, offset: u64, len: usize) -> io::Result<MmapMut> {
    // A store to a hole on a full disk would kill the program.
    fallocate(file, FallocateFlags::empty(), offset, len as u64)?;
    // SAFETY: the file is new, and `barecl profile` only reads it.
    unsafe { MmapOptions::new().offset(offset).len(len).populate().map_mut(file) }
}

/// The whole items of a journal.
#[derive(Debug)]
pub struct Reader {
    items: Take<BufReader<File>>,
    /// Whether the writer ran out of room.
    pub is_cut: bool,
}

impl Reader {
    /// The end of the name of a process's journal of [entries](super::Entry).
    pub const EXTENSION: &str = "entries";

    /// Opens a journal, whose writer may have crashed.
    pub fn open(path: &Path) -> io::Result<Self> {
        let (mut file, mut header) = (File::open(path)?, [0u64; 2]);
        // A process can die before it has a header.
        file.read(header.as_mut_bytes()).and_then(|_| file.seek(SeekFrom::Start(PAGE_SIZE as u64)))?;
        Ok(Self { items: BufReader::new(file).take(header[0]), is_cut: header[1] != 0 })
    }

    /// Has `read` take the next item, unless there is none.
    pub fn next<T>(
        &mut self,
        read: impl FnOnce(&mut Take<BufReader<File>>) -> io::Result<T>,
    ) -> io::Result<Option<T>> {
        if self.items.fill_buf()?.is_empty() { Ok(None) } else { read(&mut self.items).map(Some) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn items_of_any_size_come_back_whole_while_the_writer_lives() {
        let (folder, mut random) = (tempfile::tempdir().unwrap(), fastrand::Rng::with_seed(9));
        let (path, mut expected) = (folder.path().join("journal"), Vec::new());
        let mut writer = Writer::create(&path).unwrap();
        for len in [1, WINDOW_BYTES - 1, 48, 3 * WINDOW_BYTES, 0, 1000] {
            let item: Vec<u8> = std::iter::repeat_with(|| random.u8(..)).take(len).collect();
            writer.append(&item);
            expected.extend(item);
            let (mut reader, mut all) = (Reader::open(&path).unwrap(), Vec::new());
            reader.next(|items| items.read_to_end(&mut all)).unwrap();
            assert!(all == expected && !reader.is_cut);
        }
    }
}
